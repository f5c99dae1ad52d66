//! Complex transforms of any length on a GPU, as chains of passes.

use std::f64::consts::PI;
use std::sync::Arc;

use smallvec::smallvec;

use super::pass::Pass;
use super::transform::{Kind, Transform, along, rotations};
use super::{factors, stockham};
use crate::dtype::DType;
use crate::engine::{Array, Fused, Work};
use crate::error::{Result, ensure};
use crate::hal::{Backend, DeviceKind};
use crate::layout::Layout;
use crate::ops::Expr;
use crate::ops::create::indices;
use crate::ops::gather::pick;
use crate::runtime::MAX_ELEMENTS;

/// By whichever way suits the length.
pub(super) fn any_length(x: &Array, transform: Transform) -> Result<Array> {
    if factors::is_smooth(transform.length) { passes(x, transform) } else { bluestein(x, transform) }
}

/// For a smooth length: one pass if that reaches, or else the four-step method with as few as do.
pub(super) fn passes(x: &Array, transform: Transform) -> Result<Array> {
    if transform.length == 1 {
        return (x * transform.scale).checked();
    } else if stockham::fits(x, transform) {
        return stockham::whole(x, transform);
    }
    let (mut x, mut earlier) = (x.clone(), 1);
    for radix in factors::balanced(transform.length, stockham::reach_across(&x)) {
        let is_last = radix * earlier == transform.length;
        let transform = if is_last { transform } else { Transform { kept: transform.length, scale: 1.0, ..transform } };
        x = stockham::pending(&x, Pass { transform, radix, earlier })?;
        earlier *= radix;
    }
    Ok(x)
}

/// Bluestein's method: between two products with a chirp, the transform is a convolution with that chirp's conjugate.
pub(super) fn bluestein(x: &Array, transform: Transform) -> Result<Array> {
    let Transform { kind, axis, length, kept, scale } = transform;
    ensure!(
        length <= MAX_ELEMENTS / 4,
        Limit,
        "the length {length} has a large prime factor, and is past the limit of {} for those",
        MAX_ELEMENTS / 4
    );
    let padded = factors::padded(2 * length - 1);
    let chirp = chirp(x, length, kind)?;
    let places = indices(x.device(), padded)?;
    let distances = places.zip("minimum", -&places + padded);
    let filter = Expr(pick(&chirp, &distances.zip("minimum", length - 1).0, 0)?).map("conj");
    let filter = distances.zip("less", length).select(filter, 0).0;
    let filter = passes(&filter, Transform::new(Kind::Forward, 0, padded, scale / padded as f64))?;

    let first = |count| along(&chirp.part(0, 0, count)?, x, axis);
    let (chirped, there) = ((x * first(x.shape()[axis])?).checked()?, Transform::new(Kind::Forward, axis, padded, 1.0));
    // Intel's OpenCL runtime for CPUs gives wrong values for the kernel that goes there and back.
    let info = x.device().info();
    let is_trusted = (info.backend(), info.kind()) != (Backend::OpenCl, DeviceKind::Emulated);
    let convolved = match is_trusted && stockham::fits(x, there) {
        true => stockham::filtered(&chirped, &filter, Transform { kept, ..there })?,
        false => {
            let spectrum = passes(&chirped, there)? * along(&filter, x, axis)?;
            passes(&spectrum.checked()?, Transform { kind: Kind::Inverse, kept, ..there })?
        }
    };
    (convolved * first(kept)?).checked()
}

/// `e^(∓πi n² / length)`, in storage: every element of a fused kernel would repeat its code.
fn chirp(x: &Array, length: usize, kind: Kind) -> Result<Array> {
    let period = Expr(Array::literal(x.device(), (2 * length).into(), DType::U32)?);
    let squares =
        indices(x.device(), length)?.astype(DType::U32).zip_internal("square_modulo", period).astype(DType::I32);
    let nearest = squares.zip("greater", length).select(&squares - 2 * length, &squares);
    let chirp = rotations(&nearest.0, if kind.is_inverse() { PI } else { -PI } / length as f64, x.dtype());
    let store = Work::Launch(Arc::new(|job| job.store(Fused::of(job.device, job.operands)?)));
    Array::pending(x.device(), store, smallvec![chirp.into_view()?], Layout::dense([length])?, x.dtype())
}
