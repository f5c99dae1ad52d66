//! Indices as positions on an axis. Each of the two functions is one step, since the host pays for every step of a call.

use std::panic::Location;

use smallvec::smallvec;

use crate::codegen::{Function, forms};
use crate::dtype::DType;
use crate::engine::{Array, FLAG_PARTS, Origin, Work};
use crate::error::{Result, ensure, error};
use crate::layout::Layout;
use crate::s;

/// With fewer indices to a part, one launch finds the worst of all.
const MIN_PART: usize = 32;

/// The nearest position to the index `a` on an axis of extent `b`.
static NEAREST: Function = Function {
    name: "position",
    forms: forms![
        I32 | I64(
            "i32(clamp(select(a, a + b, a < 0), {T}(0), b - 1))",
            "(int)clamp(a < 0 ? a + b : a, ({C})0, b - 1)",
            |a: T, b: T| (if a < 0 { a.wrapping_add(b) } else { a }).min(b.wrapping_sub(1)).max(0) as i32
        ),
        U32 | U64("i32(min(a, b - 1))", "(int)min(a, b - 1)", |a: T, b: T| a.min(b.wrapping_sub(1)) as i32),
    ],
};

/// A guard's flag: −1 if the index `a` is on an axis of extent `b`, and otherwise that extent.
static FAULT: Function = Function {
    name: "position",
    forms: forms![
        I32 | I64("select(i32(b), -1, a >= -b && a < b)", "a >= -b && a < b ? -1 : (int)b", |a: T, b: T| {
            if (b.wrapping_neg()..b).contains(&a) { -1 } else { b as i32 }
        }),
        U32 | U64("select(i32(b), -1, a < b)", "a < b ? -1 : (int)b", |a: T, b: T| if a < b { -1 } else { b as i32 }),
    ],
};

/// Indices as `i32` positions in `0..extent`, guarded against any that had to be clamped.
pub(crate) fn positions(
    indices: &Array,
    extent: usize,
    operation: &'static str,
    location: &'static Location<'static>,
) -> Result<Array> {
    let (dtype, device) = (indices.dtype(), indices.device());
    ensure!(!dtype.is_inexact() && dtype != DType::Bool, Type, "indices must be integers, not {dtype}");
    if indices.is_empty() {
        return indices.cast(DType::I32);
    }
    ensure!(extent > 0, Index, "an index is out of range for an empty axis");
    let extent = i32::try_from(extent).map_err(|_| error!(Limit, "an axis of extent {extent} is too long to index"))?;
    let extent = Array::literal(device, extent.into(), dtype.register())?.view()?.broadcast(indices.shape())?;
    let apply = |function| {
        let operands = smallvec![indices.view()?.clone(), extent.clone()];
        Array::pending(device, Work::Apply(function), operands, Layout::dense(indices.shape())?, DType::I32)
    };
    let failure = |extent| error!(Index, "an index is out of range for an axis of extent {extent}");
    apply(&NEAREST)?.guarded(flag(&apply(&FAULT)?), Origin { operation, location, failure })
}

/// The worst of the faults. A long vector's is left in parts, which overlap a little, since that spares a launch.
fn flag(faults: &Array) -> Array {
    let step = faults.len() / FLAG_PARTS;
    if faults.ndim() > 1 || step < MIN_PART {
        return faults.max(..);
    }
    faults.sliding_window_view([faults.len() - (FLAG_PARTS - 1) * step], 0).slice(s![..;step as isize]).max(1)
}
