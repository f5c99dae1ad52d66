//! The extents of a product, and its operands as a kernel gets them.

use super::grid::{Extents, sum_of_parts};
use crate::dtype::DType;
use crate::engine::{Array, Invocation, Job, Work};
use crate::error::{Result, error};
use crate::layout::{Dims, Folded, broadcast_shapes};

#[derive(Clone)]
pub(super) struct Sizes {
    pub batch: Dims,
    /// How many of the last batch axes share one right operand. Their left ones count as one tall matrix.
    pub stacked: usize,
    pub rows: usize,
    pub inner: usize,
    pub columns: usize,
}

impl Sizes {
    pub fn of(a: &Array, b: &Array) -> Result<Self> {
        let mismatch = |why| error!(Shape, "cannot multiply shapes {:?} and {:?}: {why}", a.shape(), b.shape());
        let ((a_batch, rows, inner), (b_batch, other_inner, columns)) = match (a.shape(), b.shape()) {
            ([], _) | (_, []) => return Err(mismatch("each needs an axis")),
            (&[k], &[l]) => ((&[][..], 1, k), (&[][..], l, 1)),
            (&[k], [batch @ .., l, n]) => ((&[][..], 1, k), (batch, *l, *n)),
            ([batch @ .., m, k], &[l]) => ((batch, *m, *k), (&[][..], l, 1)),
            ([left @ .., m, k], [right @ .., l, n]) => ((left, *m, *k), (right, *l, *n)),
        };
        if inner != other_inner {
            return Err(mismatch("the inner extents differ"));
        }
        let batch = broadcast_shapes([a_batch, b_batch].into_iter())
            .map_err(|_| mismatch("the leading axes do not broadcast"))?;
        let stacked = b_batch.iter().rev().position(|&extent| extent != 1).unwrap_or(batch.len());
        Ok(Self { batch, stacked, rows, inner, columns })
    }

    pub fn extents(&self) -> Extents {
        let (apart, stacked) = self.batch.split_at(self.batch.len() - self.stacked);
        let times = |count: usize, &extent: &usize| count.saturating_mul(extent);
        let (batches, rows) = (apart.iter().fold(1, times), stacked.iter().fold(self.rows, times));
        Extents { batches, rows, columns: self.columns, inner: self.inner }
    }

    /// The product, the sum of so many parts, as work for a kernel. The operands' matrices may be padded.
    pub fn pending(&self, work: Work, parts: usize, a: &Array, b: &Array) -> Result<Array> {
        self.pending_in(a.dtype().unhalved(), work, parts, (a, b, &[]))
    }

    /// As `pending`, for a kernel that stores this type, and reads `more` arrays that broadcast to the result.
    pub fn pending_in(
        &self,
        dtype: DType,
        work: Work,
        parts: usize,
        (a, b, more): (&Array, &Array, &[&Array]),
    ) -> Result<Array> {
        let with = |matrix: &[usize]| {
            let mut shape = Dims::from_slice(&self.batch);
            shape.extend_from_slice(matrix);
            shape
        };
        let view = |x: &Array| x.view()?.broadcast(&with(&x.shape()[x.ndim().saturating_sub(2)..]));
        let shape = with(&[self.rows, self.columns]);
        let views = [view(a), view(b)].into_iter().chain(more.iter().map(|x| x.view()?.broadcast(&shape)));
        sum_of_parts(a.device(), work, views.collect::<Result<_>>()?, parts, &shape, dtype)
    }

    /// Adds the job's operands to a kernel as direct ones, and returns its iteration space.
    pub fn bind(&self, job: &Job<'_>, invocation: &mut Invocation<'_>) -> Result<Folded> {
        let mut places = Vec::with_capacity(job.operands.len());
        for operand in job.operands {
            places.push(job.stored(operand)?);
        }
        let columns = job.layout.shape().len() - 1;
        // The axis of the parts.
        if places[0].map.strides.len() == columns {
            places.iter_mut().for_each(|place| place.map.strides.insert(0, 0));
        }
        let inner_strides = [0, 1].map(|side| std::mem::take(&mut places[side].map.strides[columns - side]));
        invocation.direct = places;
        let axes: Dims = (0..columns).collect();
        let (batch, rows) = axes.split_at(columns - 1 - self.stacked);
        let space = invocation.space(&job.layout.index_map()).fold(&[batch, rows, &[columns]]);
        let first = invocation.fused.inputs.len();
        Ok(space.with_group(self.inner, |operand| *inner_strides.get(operand.wrapping_sub(first)).unwrap_or(&0)))
    }
}

/// As [`Sizes::bind`], for a job whose operands all end in the inner axis: the rows, and then any that have a line for each
/// column. A line may be shorter than the axis, if its kernel knows how to step through it.
pub(in crate::ops) fn bind_lines(job: &Job<'_>, invocation: &mut Invocation<'_>) -> Result<Folded> {
    let (columns, rows) = (job.layout.shape().len() - 1, job.operands[0].layout.shape());
    let mut inner_strides = vec![0; invocation.fused.inputs.len()];
    for operand in job.operands {
        let mut place = job.stored(operand)?;
        let strides = &mut place.map.strides;
        inner_strides.extend(strides.pop());
        strides.extend(invocation.direct.is_empty().then_some(0));
        strides.insert_many(0, std::iter::repeat_n(0, columns + 1 - strides.len()));
        invocation.direct.push(place);
    }
    let axes: Dims = (0..columns).collect();
    let (parts, of_rows) = axes.split_at(columns + 1 - rows.len());
    let space = invocation.space(&job.layout.index_map()).fold(&[parts, of_rows, &[columns]]);
    Ok(space.with_group(rows[rows.len() - 1], |operand| *inner_strides.get(operand).unwrap_or(&0)))
}
