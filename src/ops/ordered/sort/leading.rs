//! The first few of a long row, without sorting it.
//!
//! The row is cut into blocks. The first `k` elements all lie in the `k` blocks whose own first elements come first, so
//! only those blocks are looked at again. They keep their order, and so do equal elements.

use crate::engine::{Algorithm, Array, Call, Implementation};
use crate::error::Result;
use crate::ops::concat;
use crate::ops::create::indices;
use crate::ops::gather::pick_along;

/// The elements for each one that is wanted, from which on both of the shorter problems are at most half as long.
const MIN_SHARE: usize = 64;

pub(super) fn algorithm(descending: bool) -> Algorithm {
    let suits = |call: &Call<'_>| {
        let (x, axis) = (&call.operands()[0], call.axes()[0]);
        !x.is_empty() && (1..=x.shape()[axis] / MIN_SHARE).contains(&call.outputs()[0].shape()[axis])
    };
    Algorithm::with_name("by_blocks").suitability(move |call| if suits(call) { 0.85 } else { 0.0 }).implementation(
        move |call| {
            let (x, axis) = (&call.operands()[0], call.axes()[0]);
            let rows = x.stop_gradient().moveaxis(axis, -1).checked()?;
            let places = first_places(&rows, call.output()?.shape()[axis], descending)?.moveaxis(-1, axis).checked()?;
            Ok(Implementation::composition([pick_along(x, &places, axis)?, places]))
        },
    )
}

fn first_places(rows: &Array, k: usize, descending: bool) -> Result<Array> {
    let (device, last) = (rows.device(), rows.ndim() - 1);
    let (length, with) = (rows.shape()[last], |more: &[usize]| [&rows.shape()[..last], more].concat());
    let size = (length / k).isqrt().next_power_of_two();
    let (count, rest) = (length / size, length % size);
    let blocks = rows.part(last, 0, count * size)?.reshape(with(&[count, size]));
    let leaders = match descending {
        true => blocks.max(-1),
        // NaN comes last here, but `min` lets it win.
        false if blocks.dtype().is_float() => {
            blocks.isnan().all(-1).select(f64::NAN, blocks.isnan().select(f64::INFINITY, &blocks).min(-1))
        }
        false => blocks.min(-1),
    };
    let first = |x: Array| if descending { x.top_k(k, -1) } else { x.bottom_k(k, -1) }.1.checked();
    let starts = first(leaders)?.sort(-1).expand_dims(-1) * size;
    let mut places = (starts + indices(device, size)?.0).reshape(with(&[k * size])).checked()?;
    if rest > 0 {
        places =
            concat([places, (indices(device, rest)?.0 + count * size).broadcast_to(with(&[rest]))], -1).checked()?;
    }
    pick_along(&places, &first(pick_along(rows, &places, last)?)?, last)
}
