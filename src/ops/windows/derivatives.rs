//! The derivatives of convolution and correlation, which are convolutions and correlations themselves, and the gradient
//! of `max_pool2d`. Pooling is otherwise differentiated as a reduction over a view.

use std::ops::Range;

use super::direct::{self, Combiner};
use super::geometry::{Geometry, image_shape};
use super::{Conv2d, MAX_TAPS, convolution, has_few_long_windows};
use crate::engine::{Array, Call};
use crate::error::Result;
use crate::layout::{Index, Layout};
use crate::ops::create::indices;
use crate::ops::gather::pick;

pub(super) fn of_convolution(call: &Call<'_>, operand: usize, gradient: &Array) -> Result<Array> {
    let [x, weights] = call.exactly()?;
    match operand {
        _ if x.is_empty() || weights.is_empty() => Ok(call.operands()[operand].zeros_like()),
        0 => by_images(&convolution::geometry(call)?, weights, gradient),
        _ => by_weights(x, weights, gradient, convolution::options(call)?),
    }
}

/// One axis of the images' gradient. Taps that are `period` apart reach the same pixels, so each of the first `phases`
/// taps leads a convolution of its own with stride 1, whose results lie a stride apart.
struct Phases {
    phases: usize,
    /// The taps of each phase, and their distance in the result's gradient.
    taps: usize,
    dilation: usize,
    padding: usize,
    /// The results of each phase.
    count: usize,
    /// Those that reach the image.
    kept: Range<usize>,
    /// Where the first of those and the image start, on a canvas that holds both.
    offset: usize,
    start: usize,
}

impl Phases {
    fn of(geometry: &Geometry, k: usize) -> Self {
        let Geometry { image, window, result, stride, padding, dilation, .. } = geometry;
        let (stride, dilation, padding) = (stride[k], dilation[k], padding[k]);
        let common = greatest_common_divisor(stride, dilation);
        let phases = (stride / common).min(window[k]);
        let taps = window[k].div_ceil(phases);
        let (reach, span) = ((taps - 1) * (dilation / common), (phases - 1) * dilation);
        let count = result[k] + reach;
        let before = padding.saturating_sub(span).div_ceil(stride);
        let end = count.min((padding + image[k]).div_ceil(stride));
        // Results that lie in the padding on both sides are not computed.
        let skipped = before.min(count - end).min(reach).min((count - 1) / 2);
        let origin = padding.min(before * stride);
        Self {
            phases,
            taps,
            dilation: dilation / common,
            padding: reach - skipped,
            count: count - 2 * skipped,
            kept: before - skipped..end - skipped,
            offset: before * stride - origin,
            start: padding - origin,
        }
    }
}

fn greatest_common_divisor(a: usize, b: usize) -> usize {
    if b == 0 { a } else { greatest_common_divisor(b, a % b) }
}

/// Slides the flipped filters over the gradient, with a filter for each channel and phase, and interleaves the phases.
pub(super) fn by_images(geometry: &Geometry, weights: &Array, gradient: &Array) -> Result<Array> {
    let Geometry { images, groups, channels, filters, image, window, stride, dilation, .. } = *geometry;
    let [y, x] = [0, 1].map(|k| Phases::of(geometry, k));
    if y.kept.is_empty() || x.kept.is_empty() {
        return Array::zeros(gradient.device(), [images, groups * channels, image[0], image[1]], gradient.dtype())
            .checked();
    }
    let spare = [(&y, 0), (&x, 1)].map(|(axis, k)| (0, axis.taps * axis.phases - window[k]));
    let weights = weights.pad([(0, 0), (0, 0), spare[0], spare[1]], 0);
    let weights = weights.reshape([groups, filters, channels, y.taps, y.phases, x.taps, x.phases]).flip([3, 5]);
    let weights = weights.permute_dims([0, 2, 4, 6, 1, 3, 5]);
    let weights = weights.reshape([groups * channels * y.phases * x.phases, filters, y.taps, x.taps]);
    let options = Conv2d::new().groups(groups).dilation([y.dilation, x.dilation]).padding([y.padding, x.padding]);
    let sums =
        gradient.conv2d(&weights, options).reshape([images, groups * channels, y.phases, x.phases, y.count, x.count]);
    let sums = sums.part(4, y.kept.start, y.kept.len())?.part(5, x.kept.start, x.kept.len())?;

    let spans = [(&y, 0), (&x, 1)].map(|(axis, k)| (axis.phases - 1) * dilation[k] + 1);
    let ends = [(&y, 0), (&x, 1)].map(|(axis, k)| axis.offset + (axis.kept.len() - 1) * stride[k] + 1);
    let [height, width] = [(&y, 0), (&x, 1)].map(|(axis, k)| (ends[k] + spans[k] - 1).max(axis.start + image[k]));
    let every = |start: usize, stop: usize, step: usize| Index::Range {
        start: Some(start as isize),
        stop: Some(stop as isize),
        step: step as isize,
    };
    let [down, across] =
        [(&y, 0), (&x, 1)].map(|(axis, k)| [every(axis.offset, ends[k], stride[k]), every(0, spans[k], dilation[k])]);
    let (slices, order) = ([Index::Ellipsis, down[0], across[0], down[1], across[1]], [0, 1, 2, 4, 3, 5].into());
    let place = |layout: &Layout| layout.windows(&spans, &[2, 3].into())?.slice(slices)?.permute(&order).map(Some);
    let mut canvas =
        Array::zeros(gradient.device(), [images, groups * channels, height, width], sums.dtype()).checked()?;
    canvas.write(&place, sums.permute_dims([0, 1, 4, 2, 5, 3]).checked()?)?;
    canvas.part(2, y.start, image[0])?.part(3, x.start, image[1])
}

/// Slides the gradient over the images, with the batch for channels. Stride and dilation swap their parts.
fn by_weights(x: &Array, weights: &Array, gradient: &Array, options: Conv2d) -> Result<Array> {
    let ([images, _, height, width], [_, channels, down, across]) = (image_shape(x)?, image_shape(weights)?);
    let x = x.reshape([images, options.groups, channels, height, width]).permute_dims([2, 1, 0, 3, 4]);
    let x = x.reshape([channels, options.groups * images, height, width]);
    let sums =
        x.conv2d(&gradient.permute_dims([1, 0, 2, 3]), options.stride(options.dilation).dilation(options.stride));
    Ok(sums.part(2, 0, down)?.part(3, 0, across)?.permute_dims([1, 0, 2, 3]))
}

/// The gradient of `max_pool2d`. Each pixel looks into the windows that hold it, and takes its share of those that it wins.
pub(super) fn of_maxima(call: &Call<'_>, geometry: &Geometry, gradient: &Array) -> Result<Array> {
    let x = call.operands()[0].stop_gradient();
    if x.is_empty() || gradient.is_empty() {
        return Ok(x.zeros_like());
    }
    // Two kernels may round pending work differently, and then no pixel would equal its window's largest.
    let x = x.worth_storing()?;
    x.eval()?;
    let largest = call.with_operands("max_pool2d", [x.clone()]).checked()?;
    let wins = |x: &Array, largest: &Array| x.equal(largest) | x.isnan();
    let walks = x.device().planner([true, false]) && geometry.taps() <= MAX_TAPS && !has_few_long_windows(geometry);
    let ties = match walks && !x.is_transformed() {
        true => direct::combine(Combiner::Ties, geometry, &[&x, &largest])?,
        false => wins(&geometry.windows(&x, f64::NEG_INFINITY.into()), &largest.expand_dims([4, 5])).sum([4, 5]),
    };
    let shares = gradient.unhalved()? / ties;

    // On each axis: for each of a pixel's windows from the last back, its number and whether there is one.
    let Geometry { image, window, result, stride, padding, .. } = *geometry;
    let along = |k: usize| {
        let pixels = indices(x.device(), image[k])?.0 + padding[k];
        let back = indices(x.device(), window[k].div_ceil(stride[k]))?.0.expand_dims(1);
        let number = pixels.floor_divide(stride[k]) - back;
        let is_one = number.greater_equal(0) & number.less(result[k]) & (pixels - &number * stride[k]).less(window[k]);
        Result::<_>::Ok([is_one.select(number, 0), is_one].map(|x| x.expand_dims([1 - k, 3 - k])))
    };
    let ([row, has_row], [column, has_column]) = (along(0)?, along(1)?);
    let places = (row * result[1] + column).checked()?;
    let seen =
        |all: &Array| pick(&all.reshape([x.shape()[0], x.shape()[1], result[0] * result[1]]).checked()?, &places, 2);
    let is_won = has_row & has_column & wins(&x.expand_dims([2, 3]), &seen(&largest)?);
    Ok(is_won.select(seen(&shares)?, 0).sum([2, 3]))
}

/// Where the operand is the longer, `g[p] = Σ gradient[p - k] * other[k]`; elsewhere `g[k] = Σ gradient[o] * other[o + k]`.
pub(super) fn deconvolve(call: &Call<'_>, operand: usize, gradient: &Array) -> Result<Array> {
    let (own, other) = (&call.operands()[operand], &call.operands()[1 - operand]);
    if own.is_empty() || other.is_empty() {
        return Ok(own.zeros_like());
    }
    let longer: Vec<_> = (0..own.ndim()).filter(|&axis| own.shape()[axis] > other.shape()[axis]).collect();
    let reach = |axis| if longer.contains(&axis) { other.shape()[axis] - 1 } else { 0 };
    let widths: Vec<_> = (0..own.ndim()).map(|axis| (reach(axis), reach(axis))).collect();
    Ok(gradient.pad(widths, 0).correlate(&other.flip(longer)))
}
