//! Matrix products, and rows by their numbers.

use super::mesh::called;
use super::partition::Partition;
use super::{Kind, Sharded};
use crate::engine::Caller;
use crate::error::ensure;
use crate::ops::positions;
use crate::{Array, Axes, Result, broadcast_shapes};

impl Sharded {
    /// As [`Array::matmul`]. The larger of the operands that are split stays where it is, and the other moves to suit it.
    ///
    /// If that split is along the axis that is summed over, the result is replicated. Otherwise it is split likewise.
    #[track_caller]
    pub fn matmul(&self, other: &Self) -> Result<Self> {
        called("matmul", || {
            let operands @ [a, b] = [self, other];
            let [left, right] = operands.map(Self::shape);
            ensure!(!left.is_empty() && !right.is_empty(), Shape, "an array of rank 0 has no axis to sum over");
            let inner = [left.len() - 1, right.len().saturating_sub(2)];
            ensure!(left[inner[0]] == right[inner[1]], Shape, "shapes {left:?} and {right:?} do not fit");
            let batches = [left, right].map(|shape| &shape[..shape.len().saturating_sub(2)]);
            let batch = broadcast_shapes(batches)?;
            let product = |[a, b]: [&Array; 2]| a.matmul(b).checked();

            let place = |side: usize, axis: usize| axis + batch.len() - batches[side].len();
            let leads = |&side: &usize| {
                let spans = |axis: usize| batches[side].get(axis).is_none_or(|&own| own == batch[place(side, axis)]);
                operands[side].axis().is_some_and(spans)
            };
            let leader = [1, 0].into_iter().filter(leads).max_by_key(|&side| operands[side].len());
            let Some((side, split)) = leader.and_then(|side| Some((side, operands[side].as_split()?))) else {
                return Self::aligned([(a, None), (b, None)], None, product);
            };
            let (partition, axis) = (&split.partition, split.partition.axis);
            if axis == inner[side] {
                // Halves add up in `f32` in one part, and so they do across parts.
                let wide = |[a, b]: [&Array; 2]| {
                    if partition.mesh.parts() > 1 { product([&a.unhalved()?, b]) } else { product([a, b]) }
                };
                let terms = partition.aligned([(a, Some(inner[0])), (b, Some(inner[1]))], wide)?;
                let sum = partition.mesh.sums(vec![terms])?.swap_remove(0);
                let [left, right] = operands.map(|x| Array::ones(sum.device(), [1], x.dtype()));
                return self.replicated(sum.cast(product([&left, &right])?.dtype())?);
            }
            let mut axes = [None; 2];
            let result_axis = if axis < batches[side].len() {
                let own = (place(side, axis) + batches[1 - side].len()).checked_sub(batch.len());
                axes[1 - side] = own.filter(|&own| batches[1 - side][own] == partition.extent());
                place(side, axis)
            } else {
                batch.len() + usize::from(side == 1 && left.len() > 1)
            };
            axes[side] = Some(axis);
            Self::aligned([(a, axes[0]), (b, axes[1])], Some((partition, result_axis)), product)
        })
    }

    /// As [`Array::take`], with indices that every process has alike. Along the split axis, as for a table of embeddings,
    /// the result is replicated.
    #[track_caller]
    pub fn take(&self, indices: &Array, axis: impl Into<Axes>) -> Result<Self> {
        called("take", || {
            let axis = axis.into().single(self.shape().len())?;
            let split = match &self.0 {
                Kind::Replicated(_, x) => return self.replicated(x.take(indices, axis)),
                Kind::Split(split) => split,
            };
            let partition @ Partition { mesh, axis: own, .. } = &split.partition;
            if *own != axis {
                let place = if *own < axis { *own } else { own + indices.ndim() - 1 };
                let take = |own: &[Array], indices: &Array| own[0].take(indices, axis).checked();
                return partition.each(std::slice::from_ref(split), indices, place, take);
            }
            if mesh.parts() == 1 {
                return self.replicated(split.gather()?.take(indices, axis));
            }
            indices.view()?;
            let wanted = positions(indices, partition.extent(), "take", Caller::line())?;
            let lent = mesh.lend(split.parts.iter().map(|part| vec![part.clone()]).collect(), &wanted)?;
            // Each part gives the rows that it has, and zeros for the others.
            let term = |((own, wanted), (_, range)): (&(Vec<Array>, Array), (_, std::ops::Range<usize>))| {
                let part =
                    if range.is_empty() { own[0].sum(Axes::kept(axis)).cast(self.dtype())? } else { own[0].clone() };
                let rows = part.take(&(wanted - range.start).clip(0, range.len().max(1) - 1), axis);
                let is_own = wanted.greater_equal(range.start) & wanted.less(range.end);
                let shape = [wanted.shape(), &vec![1; part.ndim() - axis - 1]].concat();
                is_own.reshape(shape).select(&rows, rows.zeros_like()).checked()
            };
            let terms = lent.parts.iter().zip(split.ranged()).map(term).collect::<Result<_>>()?;
            self.replicated(mesh.sums(vec![terms])?.swap_remove(0))
        })
    }
}
