//! Closures over the parts.

use super::mesh::called;
use super::partition::{Partition, Split};
use super::{Kind, Sharded};
use crate::error::{ensure, error};
use crate::{Array, Arrays, Outcome, Result, broadcast_shapes};

impl Sharded {
    /// Applies `f` to each part, where its work fuses as usual. It must treat each position of the split axis by itself,
    /// and leave that axis in its place. It may change the others.
    #[track_caller]
    pub fn map<Y: Outcome<Arrays = Array>>(&self, f: impl Fn(&Array) -> Y) -> Result<Self> {
        called("map", || Self::map_with([self], &None::<Array>, |[x], _| f(x)))
    }

    /// As [`map`](Self::map), for several arrays that are split along the same axis, such as samples and their labels.
    ///
    /// Each part also gets the `shared` arrays on its device. Those are alike in every process, as a model's parameters
    /// are, and their gradients are summed over the parts, the small ones in one message. That is why `f` cannot hold an
    /// array itself that is being differentiated.
    #[track_caller]
    pub fn map_with<const N: usize, P: Arrays, Y: Outcome<Arrays = Array>>(
        operands: [&Self; N],
        shared: &P,
        f: impl Fn([&Array; N], &P) -> Y,
    ) -> Result<Self> {
        called("map_with", || {
            let first = operands.first().ok_or_else(|| error!(Argument, "needs at least one array"))?;
            let Some(Split { partition, .. }) = operands.iter().find_map(|x| x.as_split()) else {
                return first.replicated(f(operands.map(|x| &x.parts()[0]), shared).into_result()?);
            };
            let aligned = |x: &&Self| {
                let fits = x.shape().get(partition.axis) == Some(&partition.extent());
                ensure!(fits, Shape, "shape {:?} does not fit {partition}", x.shape());
                x.laid_as(&partition.along(x.shape(), partition.axis))
            };
            let splits = operands.iter().map(aligned).collect::<Result<Vec<_>>>()?;
            partition.each(&splits, shared, partition.axis, |own, shared| {
                f(std::array::from_fn(|k| &own[k]), shared).into_result()
            })
        })
    }

    /// Elementwise work on two arrays, which broadcast as usual. The smaller is first split as the larger is.
    #[track_caller]
    pub fn zip<Y: Outcome<Arrays = Array>>(&self, other: &Self, f: impl Fn(&Array, &Array) -> Y) -> Result<Self> {
        called("zip", || Self::zip_all([self, other], |[a, b]| f(a, b)))
    }

    /// As [`zip`](Self::zip), for any number of arrays.
    #[track_caller]
    pub fn zip_all<const N: usize, Y: Outcome<Arrays = Array>>(
        operands: [&Self; N],
        f: impl Fn([&Array; N]) -> Y,
    ) -> Result<Self> {
        called("zip_all", || {
            let shape = broadcast_shapes(operands.map(Self::shape))?;
            let place = |x: &Self, axis: usize| axis + shape.len() - x.shape().len();
            let spans = |x: &&Self| x.axis().is_some_and(|axis| x.shape()[axis] == shape[place(x, axis)]);
            let leader = operands.into_iter().filter(spans).rev().max_by_key(|x| x.len());
            let target =
                leader.and_then(|x| x.as_split().map(|split| (&split.partition, place(x, split.partition.axis))));
            let own_axis = |x: &Self| {
                let (partition, axis) = target?;
                (axis + x.shape().len()).checked_sub(shape.len()).filter(|&own| x.shape()[own] == partition.extent())
            };
            Self::aligned(operands.map(|x| (x, own_axis(x))), target, |arrays| f(arrays).into_result())
        })
    }

    pub(super) fn len(&self) -> usize {
        self.shape().iter().product()
    }

    /// Splits each operand along its given axis as the `target` is, or gives it whole to every part, and applies `f`. The
    /// result is split along the target's axis, or replicated if there is none.
    pub(super) fn aligned<const N: usize>(
        operands: [(&Self, Option<usize>); N],
        target: Option<(&Partition, usize)>,
        f: impl Fn([&Array; N]) -> Result<Array>,
    ) -> Result<Self> {
        let (first, _) = operands.first().ok_or_else(|| error!(Argument, "needs at least one array"))?;
        let Some((partition, axis)) = target else {
            let wholes = operands.iter().map(|(x, _)| x.gather()).collect::<Result<Vec<_>>>()?;
            return first.replicated(f(std::array::from_fn(|k| &wholes[k]))?);
        };
        let parts = partition.aligned(operands, f)?;
        Ok(Self(partition.holding(axis, parts)?.into()))
    }
}

impl Partition {
    /// What `f` gives for each of this process's parts, as in [`Sharded::aligned`].
    pub fn aligned<const N: usize>(
        &self,
        operands: [(&Sharded, Option<usize>); N],
        f: impl Fn([&Array; N]) -> Result<Array>,
    ) -> Result<Vec<Array>> {
        let (mut splits, mut wholes, mut places) = (Vec::new(), Vec::new(), Vec::new());
        for (x, axis) in operands {
            places.push(if axis.is_some() { Ok(splits.len()) } else { Err(wholes.len()) });
            match axis {
                Some(axis) => splits.push(x.laid_as(&self.along(x.shape(), axis))?),
                None => wholes.push(x.gather()?),
            }
        }
        self.results(&splits, &wholes, |own, wholes| {
            f(std::array::from_fn(|k| places[k].map_or_else(|place| &wholes[place], |place| &own[place])))
        })
    }

    /// The array of what `f` gives for each part, split along this axis.
    pub fn each<P: Arrays>(
        &self,
        splits: &[Split],
        shared: &P,
        axis: usize,
        f: impl Fn(&[Array], &P) -> Result<Array>,
    ) -> Result<Sharded> {
        Ok(Sharded(Kind::Split(self.holding(axis, self.results(splits, shared, f)?)?)))
    }

    fn results<P: Arrays>(
        &self,
        splits: &[Split],
        shared: &P,
        f: impl Fn(&[Array], &P) -> Result<Array>,
    ) -> Result<Vec<Array>> {
        let own = |place: usize| splits.iter().map(|split| split.parts[place].clone()).collect();
        let lent = self.mesh.lend((0..self.mesh.own().len()).map(own).collect(), shared)?;
        lent.parts.iter().map(|(own, shared)| lent.accept(f(own, shared)?)).collect()
    }
}
