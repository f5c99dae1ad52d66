//! The CPU's transform of one line, as `rustfft` and `realfft` plan it.

use std::sync::Arc;

use bytemuck::{Pod, cast_slice_mut};
use num_complex::Complex;
use realfft::{ComplexToReal, RealFftPlanner, RealToComplex};
use rustfft::{FftDirection, FftNum, FftPlanner};

use super::transform::Kind;

#[derive(Clone)]
pub(super) enum Planned<T> {
    Complex(Arc<dyn rustfft::Fft<T>>),
    FromReal(Arc<dyn RealToComplex<T>>),
    ToReal(Arc<dyn ComplexToReal<T>>),
}

impl<T: FftNum + Pod> Planned<T> {
    pub fn new(kind: Kind, length: usize) -> Self {
        match kind {
            Kind::Forward => Self::Complex(FftPlanner::new().plan_fft(length, FftDirection::Forward)),
            Kind::Inverse => Self::Complex(FftPlanner::new().plan_fft(length, FftDirection::Inverse)),
            Kind::FromReal => Self::FromReal(RealFftPlanner::new().plan_fft_forward(length)),
            Kind::ToReal => Self::ToReal(RealFftPlanner::new().plan_fft_inverse(length)),
        }
    }

    pub fn scratch_len(&self) -> usize {
        match self {
            Self::Complex(plan) => plan.get_inplace_scratch_len(),
            Self::FromReal(plan) => plan.get_scratch_len(),
            Self::ToReal(plan) => plan.get_scratch_len(),
        }
    }

    /// Transforms one line. A complex one stays in place.
    pub fn run(&self, input: &mut [T], output: &mut [T], scratch: &mut [Complex<T>]) {
        match self {
            Self::Complex(plan) => plan.process_with_scratch(cast_slice_mut(input), scratch),
            // The lengths are right, which is all that it checks.
            Self::FromReal(plan) => _ = plan.process_with_scratch(input, cast_slice_mut(output), scratch),
            // It reports imaginary parts at the ends, and leaves them out as NumPy does.
            Self::ToReal(plan) => _ = plan.process_with_scratch(cast_slice_mut(input), output, scratch),
        }
    }
}
