//! The four transforms along one axis: their rule, their derivatives and the choice among their algorithms.

use super::options::FftNorm;
use super::{chain, factors, real, stockham};
use crate::dtype::DType;
use crate::engine::{Algorithm, Array, Attributes, Call, Implementation, Linearity, Operation, Output};
use crate::error::{Result, ensure};
use crate::layout::Dims;
use crate::runtime::MAX_ELEMENTS;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Kind {
    Forward,
    Inverse,
    FromReal,
    ToReal,
}

/// One transform of each line along an axis.
#[derive(Clone, Copy)]
pub(super) struct Transform {
    pub kind: Kind,
    pub axis: usize,
    /// On the real side, if it has one. A shorter input counts as padded with zeros.
    pub length: usize,
    /// The extent of the result, which for a complex transform may be only its start.
    pub kept: usize,
    pub scale: f64,
}

impl Kind {
    pub const ALL: [Self; 4] = [Self::Forward, Self::Inverse, Self::FromReal, Self::ToReal];

    pub fn name(self) -> &'static str {
        ["fft", "ifft", "rfft", "irfft"][self as usize]
    }

    pub fn is_inverse(self) -> bool {
        matches!(self, Self::Inverse | Self::ToReal)
    }

    /// The complex transform in the same direction.
    pub fn complex(self) -> Self {
        if self.is_inverse() { Self::Inverse } else { Self::Forward }
    }

    /// The one that undoes it.
    pub fn opposite(self) -> Self {
        [Self::Inverse, Self::Forward, Self::ToReal, Self::FromReal][self as usize]
    }

    /// The extent of the result for a transform of this length.
    pub fn extent(self, length: usize) -> usize {
        if self == Self::FromReal { length / 2 + 1 } else { length }
    }

    /// The type of the result for an input of this type.
    pub fn dtype(self, input: DType) -> DType {
        if self == Self::ToReal { input.to_complex().part() } else { input.to_complex() }
    }

    #[track_caller]
    pub fn call(self, x: &Array, axis: usize, length: Option<usize>, norm: FftNorm) -> Array {
        let attributes = Attributes::along(&[axis]).with("n", length).with("norm", norm.attribute());
        x.device().call(self.name(), [x], Some(&attributes))
    }

    pub fn operation(self) -> Operation {
        let rule = move |call: &Call<'_>| {
            let ([x], transform) = (call.exactly()?, Transform::of(self, call)?);
            let is_refused = self == Self::FromReal && x.dtype().is_complex();
            ensure!(!is_refused, Type, "needs real numbers, not {}; use fft, or take the real part", x.dtype());
            Ok(vec![Output::new(transform.shape(x), self.dtype(x.dtype()))])
        };
        let on_gpus = |name, suits: Suits, run| {
            let score = move |call: &Call<'_>| {
                let is_suited = Transform::of(self, call).is_ok_and(|transform| suits(&call.operands()[0], transform));
                if is_suited { 0.8 } else { 0.0 }
            };
            let algorithm = Algorithm::with_name(name).suitability(score);
            algorithm.implementation_for_gpus(move |call| self.implement(call, run))
        };
        // The earliest that suits a call wins.
        let operation =
            Operation::with_name(self.name(), rule).algorithm(on_gpus("stockham", stockham::fits, stockham::whole));
        let operation = match self == self.complex() {
            true => operation
                .algorithm(on_gpus("four_step", |_, transform| factors::is_smooth(transform.length), chain::passes))
                .algorithm(on_gpus("bluestein", |_, _| true, chain::bluestein)),
            false => operation
                .algorithm(on_gpus("half_length", |_, transform| transform.length % 2 == 0, real::at_half_length))
                .algorithm(on_gpus("full_length", |_, _| true, real::at_full_length)),
        };
        #[cfg(feature = "cpu")]
        let operation = operation.algorithm(
            (Algorithm::with_name("rustfft").suitability(|_| 0.8))
                .implementation_for(crate::Backend::Cpu, move |call| self.implement(call, super::host::transform)),
        );
        operation.linear(Linearity::Joint, move |call, _, gradient| self.gradient(call, gradient))
    }

    /// `run` gets an input with elements, in the working type and cut to the length.
    fn implement(self, call: &Call<'_>, run: Run) -> Result<Implementation> {
        let (x, transform, output) = (&call.operands()[0], Transform::of(self, call)?, call.output()?);
        let result = match x.is_empty() {
            true => Array::zeros(call.device(), output.shape(), output.dtype()),
            false => {
                let (axis, back) = (transform.axis, self.opposite());
                let used = x.part(axis, 0, x.shape()[axis].min(back.extent(transform.length)))?;
                run(&used.cast(back.dtype(x.dtype()))?, transform)?
            }
        };
        Ok(Implementation::composition([result]))
    }

    /// The adjoint is the opposite transform with the same factor, but for the frequencies that stand for two.
    fn gradient(self, call: &Call<'_>, gradient: &Array) -> Result<Array> {
        let (Transform { axis, length, .. }, norm) = (Transform::of(self, call)?, norm(call)?.swapped());
        let back = |x: &Array| self.opposite().call(x, axis, Some(length), norm).checked();
        let whole = match self {
            Self::FromReal => back(&real::weighted(gradient, axis, length, 0.5)?)?,
            Self::ToReal => real::weighted(&back(gradient)?, axis, length, 2.0)?,
            _ => back(gradient)?,
        };
        resized(&whole, axis, call.operands()[0].shape()[axis])
    }
}

type Suits = fn(&Array, Transform) -> bool;
type Run = fn(&Array, Transform) -> Result<Array>;

fn norm(call: &Call<'_>) -> Result<FftNorm> {
    FftNorm::read(call.attribute("norm")?)
}

impl Transform {
    fn of(kind: Kind, call: &Call<'_>) -> Result<Self> {
        let (shape, axis) = (call.operands()[0].shape(), call.axes()[0]);
        let usual = if kind == Kind::ToReal { shape[axis].saturating_sub(1).saturating_mul(2) } else { shape[axis] };
        let length = checked_length(call.attribute("n")?, usual, shape, axis)?;
        Ok(Self::new(kind, axis, length, norm(call)?.scale(length, kind.is_inverse())))
    }

    pub fn new(kind: Kind, axis: usize, length: usize, scale: f64) -> Self {
        Self { kind, axis, length, kept: kind.extent(length), scale }
    }

    /// That of the result for this input.
    pub fn shape(&self, x: &Array) -> Dims {
        let mut shape = Dims::from_slice(x.shape());
        shape[self.axis] = self.kept;
        shape
    }
}

/// The length that was given, or else the usual one for this axis.
pub(super) fn checked_length(given: Option<usize>, usual: usize, shape: &[usize], axis: usize) -> Result<usize> {
    let length = given.unwrap_or(usual);
    ensure!(length > 0, Shape, "the transform along axis {axis} of shape {shape:?} would have the length 0");
    ensure!(length <= MAX_ELEMENTS, Limit, "the length {length} is past the limit of {MAX_ELEMENTS}");
    Ok(length)
}

/// Cut, or padded with zeros, to this extent.
pub(super) fn resized(x: &Array, axis: usize, extent: usize) -> Result<Array> {
    x.view()?;
    let mut widths = vec![(0, 0); x.ndim()];
    widths[axis].1 = extent.saturating_sub(x.shape()[axis]);
    if widths[axis].1 == 0 { x.part(axis, 0, extent) } else { x.pad(widths, 0).checked() }
}

/// 0, 1, 2 and so on as `i32`, shaped to broadcast along an axis of `x`.
pub(super) fn positions(x: &Array, axis: usize, count: usize) -> Result<Array> {
    along(&crate::ops::create::indices(x.device(), count)?.0, x, axis)
}

/// A vector, shaped to broadcast along an axis of `x`.
pub(super) fn along(vector: &Array, x: &Array, axis: usize) -> Result<Array> {
    vector.expand_dims((1..x.ndim() - axis).collect::<Vec<_>>()).checked()
}

/// `e^(i * step * k)` for each integer `k`, in a complex type.
pub(super) fn rotations(k: &Array, step: f64, dtype: DType) -> Array {
    let angles = k.astype(dtype.part()) * step;
    Array::complex(&angles.cos(), angles.sin())
}
