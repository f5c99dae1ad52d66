//! Rolls and pads as one gather, at positions that are expressions. It fuses, so a stencil over rolls is one kernel.

use smallvec::smallvec;

use crate::engine::{Algorithm, Array, Call, Implementation, Work};
use crate::error::Result;
use crate::layout::Layout;
use crate::ops::Expr;
use crate::ops::create::indices;
use crate::runtime::MAX_ELEMENTS;

/// For GPUs. The CPU copies whole rows faster than it gathers.
pub(super) fn algorithm(implement: fn(&Call<'_>) -> Result<Implementation>) -> Algorithm {
    let suits = |call: &Call<'_>| {
        let (x, shape) = (&call.operands()[0], call.output()?.shape());
        // A reflection's period is twice the extent, and positions are `i32`.
        let fits = shape.iter().all(|&extent| extent <= MAX_ELEMENTS / 2);
        Result::<_>::Ok(fits && !x.is_empty() && x.view()?.node.layout.len() <= MAX_ELEMENTS)
    };
    let score = move |call: &Call<'_>| if suits(call).unwrap_or(false) { 0.7 } else { 0.0 };
    Algorithm::with_name("lookup").suitability(score).implementation_for_gpus(implement)
}

/// Each position of one of the result's axes less `start`, shaped to broadcast against the result.
pub(super) fn positions(call: &Call<'_>, axis: usize, start: usize) -> Result<Expr> {
    let shape = call.output()?.shape();
    let later: Vec<_> = (1..shape.len() - axis).collect();
    Ok(Expr(indices(call.device(), shape[axis])?.0.expand_dims(later)) - start)
}

/// The operand at these positions of these axes, which are all in range.
pub(super) fn gather(call: &Call<'_>, moves: &[(usize, Expr)]) -> Result<Array> {
    let x = &call.operands()[0];
    if moves.is_empty() {
        return Ok(x.clone());
    }
    let (view, strides) = (x.view()?, x.layout().index_map().strides);
    let lines = moves.iter().try_fold(view.layout.clone(), |lines, &(axis, _)| lines.narrow(axis, 0, 1))?;
    let starts = Expr(indices(x.device(), view.node.layout.len())?.0.with_layout(lines)?);
    let addresses = moves.iter().fold(starts, |sum, (axis, positions)| sum + positions * strides[*axis] as i64).0;
    let operands = smallvec![view.clone(), addresses.view()?.clone()];
    Array::pending(x.device(), Work::Lookup, operands, Layout::dense(addresses.shape())?, x.dtype())
}
