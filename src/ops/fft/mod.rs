//! Fourier transforms, and what is made of them.
//!
//! Four operations work along one axis: `fft`, `ifft`, `rfft` and `irfft`. On a GPU, each is a chain of passes over
//! memory. Every pass is a node of its own, so it fuses with the work around it and frees the one before it.

mod board;
mod chain;
mod convolution;
mod cosine;
mod factors;
#[cfg(all(test, feature = "cpu", not(target_arch = "wasm32")))]
mod few_plans;
mod frequencies;
#[cfg(feature = "cpu")]
mod host;
mod methods;
mod options;
mod pass;
#[cfg(feature = "cpu")]
#[cfg_attr(target_arch = "wasm32", path = "few_plans.rs")]
mod plans;
mod real;
mod stages;
mod stockham;
mod transform;

pub use convolution::ConvolveMethod;
pub(super) use convolution::correlate_by;
pub use cosine::DctType;
pub use options::{Fft, FftNorm};

use crate::engine::Operation;

pub(super) fn operations() -> Vec<Operation> {
    [methods::operations(), cosine::operations(), frequencies::operations()].concat()
}
