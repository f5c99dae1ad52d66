//! Cosine transforms, as real Fourier transforms of twice the length.

use std::f64::consts::{FRAC_1_SQRT_2, FRAC_PI_2, SQRT_2};

use super::options::{Fft, FftNorm};
use super::transform::{Kind, checked_length, positions, rotations};
use crate::engine::{Arguments, Array, Operation};
use crate::error::{Result, error};
use crate::ops::complex::by_parts;
use crate::ops::composed::short;

/// Which cosine transform, by SciPy's numbers.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum DctType {
    /// The usual one, as in JPEG.
    #[default]
    Two,
    /// Its transpose.
    Three,
}

impl Array {
    /// The discrete cosine transform, as in `scipy.fft`. See [`Fft`] for lengths and scaling.
    #[track_caller]
    pub fn dct(&self, dct_type: DctType, options: impl Into<Fft>) -> Array {
        let options = options.into();
        self.derive("dct", || over_axes(self, dct_type, &options, options.norm))
    }

    /// The inverse of [`dct`](Array::dct) with the same type and scaling.
    #[track_caller]
    pub fn idct(&self, dct_type: DctType, options: impl Into<Fft>) -> Array {
        let (options, other) = (options.into(), if dct_type == DctType::Two { DctType::Three } else { DctType::Two });
        self.derive("idct", || over_axes(self, other, &options, options.norm.swapped()))
    }
}

fn over_axes(x: &Array, dct_type: DctType, options: &Fft, norm: FftNorm) -> Result<Array> {
    options.resolve(x.ndim())?.into_iter().try_fold(x.clone(), |x, (axis, given)| {
        let length = checked_length(given, x.shape()[axis], x.shape(), axis)?;
        let used = x.part(axis, 0, length.min(x.shape()[axis]))?;
        let along = |part: &Array| part.derive("dct", || along(part, dct_type, axis, length, norm));
        by_parts(&used, along).checked()
    })
}

fn along(x: &Array, dct_type: DctType, axis: usize, length: usize, norm: FftNorm) -> Result<Array> {
    let (period, dtype) = (length.saturating_mul(2), x.dtype().to_complex());
    // Half a sample's shift, and the first term's own weight, which makes the matrix orthogonal.
    let turned = |z: &Array, step: f64, first: f64| {
        let k = positions(z, axis, z.shape()[axis])?;
        let turns = rotations(&k, step / length as f64, dtype);
        (z * if norm == FftNorm::Ortho { k.equal(0).select(first, turns) } else { turns }).checked()
    };
    match dct_type {
        DctType::Two => {
            let spectrum = Kind::FromReal.call(x, axis, Some(period), norm).part(axis, 0, length)?;
            Ok(2 * turned(&spectrum, -FRAC_PI_2, FRAC_1_SQRT_2)?.real())
        }
        DctType::Three => {
            Kind::ToReal.call(&turned(x, FRAC_PI_2, SQRT_2)?, axis, Some(period), norm.swapped()).part(axis, 0, length)
        }
    }
}

pub(super) fn operations() -> Vec<Operation> {
    let declared = |operation: Operation| {
        let operation = operation.operand("x").attribute("type", 2).attribute("n", None::<usize>);
        operation.attribute("axis", -1).attribute("norm", "backward")
    };
    vec![
        declared(short("dct", |a| entry(a, Array::dct)))
            .description("The cosine transform of type 2 or 3, as in `scipy.fft`."),
        declared(short("idct", |a| entry(a, Array::idct))).description("The inverse of `dct`."),
    ]
}

fn entry(a: &mut Arguments<'_>, method: fn(&Array, DctType, Fft) -> Array) -> Result<Array> {
    let dct_type = match a.get::<i64>("type")? {
        2 => DctType::Two,
        3 => DctType::Three,
        other => return Err(error!(Argument, "`type` must be 2 or 3, not {other}")),
    };
    Ok(method(&a.x()?, dct_type, Fft::of_one_axis(a)?))
}
