//! Random arrays, each of whose elements depends only on the seed and its place in the whole.

use std::ops::Range;

use super::mesh::called;
use super::{Mesh, Sharded};
use crate::ops::{Distribution, random_at};
use crate::{Array, Axes, DType, Device, Result};

/// One key has so many counters.
const COUNTERS: usize = 1 << 31;

/// Random numbers that are the same however they are split. Up to 2³¹ elements they are those of [`Array`]'s methods.
impl Sharded {
    /// As [`Array::uniform`], split along an axis.
    #[track_caller]
    pub fn uniform(
        mesh: &Mesh,
        shape: impl AsRef<[usize]>,
        axis: impl Into<Axes>,
        seed: u64,
        dtype: DType,
    ) -> Result<Self> {
        called("uniform", || Self::random(mesh, shape.as_ref(), axis.into(), (Distribution::Uniform, seed, dtype)))
    }

    /// As [`Array::normal`], split along an axis.
    #[track_caller]
    pub fn normal(
        mesh: &Mesh,
        shape: impl AsRef<[usize]>,
        axis: impl Into<Axes>,
        seed: u64,
        dtype: DType,
    ) -> Result<Self> {
        called("normal", || Self::random(mesh, shape.as_ref(), axis.into(), (Distribution::Normal, seed, dtype)))
    }

    fn random(
        mesh: &Mesh,
        shape: &[usize],
        axis: Axes,
        (kind, seed, dtype): (Distribution, u64, DType),
    ) -> Result<Self> {
        let axis = axis.single(shape.len())?;
        Self::from_fn(mesh, shape, axis, |device, range| {
            let (counters, blocks) = places(device, shape, axis, range);
            Array::attempt(device, kind.name(), || random_at(kind, &counters, blocks.as_ref(), seed, dtype))
        })
    }
}

/// The `u32` counter of each element of a part. If the whole has too many for that, they come in blocks of whole slabs, and
/// each element has the number of its block too.
fn places(device: &Device, shape: &[usize], split: usize, positions: Range<usize>) -> (Array, Option<Array>) {
    let (mut counters, mut blocks) = (Array::scalar(device, 0_u32), None::<Array>);
    // The elements of a block and the blocks, among the axes so far.
    let (mut inner, mut count) = (1_usize, 1_usize);
    for (axis, &extent) in shape.iter().enumerate().rev() {
        let Range { start, end } = if axis == split { positions.clone() } else { 0..extent };
        let line: Vec<_> = (axis..shape.len()).map(|other| if other == axis { end - start } else { 1 }).collect();
        let fits = if blocks.is_some() { 1 } else { COUNTERS / inner.max(1) };
        let steps = Array::arange(device, 0, end - start, 1, DType::U32).reshape(line) + (start % fits) as u32;
        counters = &steps % fits as u32 * inner as u32 + counters;
        if extent > fits || blocks.is_some() {
            let own = (steps.floor_divide(fits as u32) + (start / fits) as u32) * count as u32;
            blocks = Some(blocks.map_or_else(|| own.clone(), |earlier| earlier + &own));
        }
        (inner, count) = (inner * extent.min(fits), count.wrapping_mul(extent.div_ceil(fits)));
    }
    (counters, blocks)
}
