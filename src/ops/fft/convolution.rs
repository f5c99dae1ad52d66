//! Correlation and convolution as a product of spectra.

use std::borrow::Borrow;

use super::factors::padded;
use super::options::Fft;
use super::transform::resized;
use crate::dtype::DType;
use crate::engine::Array;
use crate::error::{Result, ensure};
use crate::layout::Index;
use crate::ops::ConvolveMode;
use crate::ops::calculus::convolve_by;
use crate::runtime::MAX_ELEMENTS;

/// The direct products that take as long as one element of the three transforms does, for each doubling of their size.
const PRODUCTS_PER_LEVEL: f64 = 3.0;
/// So many direct products take as long as the launches of the transforms.
const FEW_PRODUCTS: f64 = 1e7;
/// The least length of a block of a long signal, in elements and in filters.
const MIN_BLOCK: usize = 1024;
const FILTERS_PER_BLOCK: usize = 4;

/// How [`Array::correlate_with`] and [`Array::convolve_with`] find their sums.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum ConvolveMethod {
    /// Each sum adds up its own products.
    #[default]
    Direct,
    /// By Fourier transforms, whose time hardly grows with the filter. Every sum has a rounding error on the scale of
    /// the largest, and one NaN may reach them all. It takes no integer result, since that could not be exact.
    Fft,
    /// By transforms where the result is no integer and those should be quicker, and otherwise directly.
    Auto,
}

impl Array {
    /// [`correlate`](Array::correlate), by this method.
    #[track_caller]
    pub fn correlate_with(&self, other: impl Borrow<Array>, method: ConvolveMethod) -> Array {
        let other = other.borrow();
        self.derive_with("correlate", [other], || correlate_by(self, other, method))
    }

    /// [`convolve`](Array::convolve), by this method.
    #[track_caller]
    pub fn convolve_with(&self, other: impl Borrow<Array>, mode: ConvolveMode, method: ConvolveMethod) -> Array {
        let other = other.borrow();
        self.derive_with("convolve", [other], || convolve_by(self, other, mode, &|a, b| correlate_by(a, b, method)))
    }
}

pub(in crate::ops) fn correlate_by(a: &Array, b: &Array, method: ConvolveMethod) -> Result<Array> {
    let dtype = DType::common([a.dtype(), b.dtype()].into_iter())?;
    ensure!(
        method != ConvolveMethod::Fft || dtype.is_inexact(),
        Type,
        "the method 'fft' would not give exact {dtype}; convert to floats"
    );
    let extents = || a.shape().iter().zip(b.shape()).map(|(&m, &n)| (m.min(n), m.max(n)));
    // Along the other axes, broadcasting does the sliding.
    let axes: Vec<_> =
        (0..).zip(extents()).filter(|(_, (short, _))| *short > 1).map(|(axis, _): (usize, _)| axis).collect();
    let products: f64 = extents().map(|(short, long)| short as f64 * (long - short + 1) as f64).product();
    let size: f64 = extents().map(|(_, long)| long as f64).product();
    let is_quicker = products > FEW_PRODUCTS + PRODUCTS_PER_LEVEL * size * size.log2();
    let is_wanted =
        method == ConvolveMethod::Fft || (method == ConvolveMethod::Auto && dtype.is_inexact() && is_quicker);
    if !is_wanted || axes.is_empty() || a.ndim() != b.ndim() || a.is_empty() || b.is_empty() {
        return a.correlate(b).checked();
    }

    // On each axis, flipping the shorter operand makes it a convolution.
    let (of_a, of_b): (Vec<usize>, Vec<usize>) = axes.iter().partition(|&&axis| a.shape()[axis] < b.shape()[axis]);
    let [x, y] = [a.flip(of_a), b.conjugated().flip(of_b)].map(|x| x.astype(dtype.unhalved()));
    match axes[..] {
        [axis] if x.shape()[axis] < y.shape()[axis] => in_blocks(&y, &x, axis),
        [axis] => in_blocks(&x, &y, axis),
        _ => convolve_valid(&x, &y, &axes),
    }?
    .cast(dtype)
}

/// The sums where the operands overlap fully. What wraps round in a product of spectra falls before those.
fn convolve_valid(x: &Array, y: &Array, axes: &[usize]) -> Result<Array> {
    x.view().and(y.view())?;
    let extents = |axis: usize| (x.shape()[axis], y.shape()[axis]);
    let lengths: Vec<_> =
        axes.iter().map(|&axis| extents(axis)).map(|(m, n)| padded(m.max(n)).next_multiple_of(2)).collect();
    let options = || Fft::along(axes).lengths(&lengths);
    let whole = match x.dtype().is_complex() {
        true => (x.fft(options()) * y.fft(options())).ifft(options()),
        false => (x.rfft(options()) * y.rfft(options())).irfft(options()),
    };
    axes.iter().try_fold(whole, |whole, &axis| {
        let (m, n) = extents(axis);
        whole.part(axis, m.min(n) - 1, m.abs_diff(n) + 1)
    })
}

/// The same along one axis, by overlap-save: a long signal is cut into blocks, which take one pass each way.
fn in_blocks(signal: &Array, filter: &Array, axis: usize) -> Result<Array> {
    let (long, short) = (signal.shape()[axis], filter.shape()[axis]);
    let block = short.saturating_mul(FILTERS_PER_BLOCK).clamp(MIN_BLOCK, MAX_ELEMENTS).next_power_of_two();
    if long < block.saturating_mul(2) {
        return convolve_valid(signal, filter, &[axis]);
    }
    let (sums, step, last) = (long - short + 1, block - short + 1, signal.ndim() - 1);
    let whole = resized(&signal.moveaxis(axis, -1), last, sums.next_multiple_of(step) + short - 1)?;
    let starts = Index::Range { start: None, stop: None, step: step as isize };
    let blocks = whole.sliding_window_view([block], -1).slice([Index::Ellipsis, starts, Index::ALL]);
    let parts = convolve_valid(&blocks, &filter.moveaxis(axis, -1).expand_dims(-2), &[last + 1])?;
    let joined = parts.reshape([&parts.shape()[..last], &[sums.next_multiple_of(step)]].concat());
    joined.part(last, 0, sums)?.moveaxis(-1, axis).checked()
}
