//! The gradient of a view that has some elements several times, as overlapping windows do.

use smallvec::smallvec;

use super::tape::Share;
use crate::dtype::DType;
use crate::engine::{Array, Attributes, Output, Work};
use crate::error::Result;
use crate::layout::{Dims, Layout, sorted_axes};

/// The view is cut into pieces that have no element twice, each of which is added in place, unless there are more than
/// this many and they are too short to be worth a launch.
const FEW_PIECES: usize = 128;
const LONG_PIECE: usize = 1 << 14;
/// Otherwise it is added by index. That sorts, which takes several times the memory of so many elements.
const SORTED_PIECE: usize = 1 << 18;

/// The shares of the gradient of `whole`, given that of a region of it.
pub(super) fn put_back(gradient: &Array, region: &Layout, whole: &Output) -> Result<Vec<Share>> {
    let count = |piece: &Dims| region.shape().iter().zip(piece).map(|(all, own)| all.div_ceil(*own)).product::<usize>();
    // Keeping the longest axes whole suits many short windows, and keeping the nearest suits windows that overlap little.
    let longest = sorted_axes(0..region.shape().len(), |axis| -(region.shape()[axis] as isize));
    let nearest: Dims = region.storage_order().into_iter().rev().collect();
    let [one, other] = [&longest, &nearest].map(|order| largest_piece(region, order, |piece| !piece.repeats()));
    let piece = std::cmp::min_by_key(one?, other?, count);
    if count(&piece) <= FEW_PIECES || piece.iter().product::<usize>() >= LONG_PIECE {
        let share = |(value, region)| Share { operand: 0, value, region: Some(region) };
        return Ok(pieces(gradient, region, &piece)?.into_iter().map(share).collect());
    }
    let (device, all) = (&gradient.device, Layout::dense([whole.shape().iter().product()])?);
    let zeros = Output::new(all.shape(), whole.dtype().unhalved()).zeros(device)?;
    let piece = largest_piece(region, &longest, |piece| piece.len() <= SORTED_PIECE.max(all.len()))?;
    let addresses = Array::pending(device, Work::Iota, smallvec![], all, DType::I32)?;
    let share = |(value, region): (Array, Layout)| {
        let operands = [zeros.clone(), addresses.with_layout(region)?, value.unhalved()?];
        let sums = device.call("index_add", operands, Some(&Attributes::along(&[0])));
        Ok(Share::whole(0, sums.reshape(whole.shape())))
    };
    pieces(gradient, region, &piece)?.into_iter().map(share).collect()
}

/// The shape of a corner of the region that `suits`, with as much of each axis in turn as can be.
fn largest_piece(region: &Layout, order: &[usize], suits: impl Fn(&Layout) -> bool) -> Result<Dims> {
    let mut shape: Dims = smallvec![1; order.len()];
    for &axis in order {
        let (mut good, mut bad) = (1, region.shape()[axis] + 1);
        while bad - good > 1 {
            shape[axis] = good.midpoint(bad);
            let mut extents = shape.iter().enumerate();
            let corner = extents.try_fold(region.clone(), |corner, (axis, &extent)| corner.narrow(axis, 0, extent))?;
            *(if suits(&corner) { &mut good } else { &mut bad }) = shape[axis];
        }
        shape[axis] = good;
    }
    Ok(shape)
}

/// The gradient and its region, cut into pieces of at most this shape.
fn pieces(gradient: &Array, region: &Layout, shape: &[usize]) -> Result<Vec<(Array, Layout)>> {
    let mut pieces = vec![(gradient.clone(), region.clone())];
    for (axis, (&all, &own)) in region.shape().iter().zip(shape).enumerate().filter(|(_, (all, own))| own < all) {
        let cut = pieces.iter().flat_map(|(value, region)| {
            let spans = (0..all).step_by(own).map(move |start| (start, own.min(all - start)));
            spans.map(move |(start, count)| Ok((value.part(axis, start, count)?, region.narrow(axis, start, count)?)))
        });
        pieces = cut.collect::<Result<_>>()?;
    }
    Ok(pieces)
}
