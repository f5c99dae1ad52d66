//! The derivatives of convolution and correlation, which are convolutions and correlations themselves. Pooling is
//! differentiated as a reduction over a view.

use super::Conv2d;
use super::geometry::image_shape;
use crate::engine::{Array, Call, Linearity, Operation};
use crate::error::Result;

pub(in crate::ops) fn attach(operation: Operation) -> Operation {
    match operation.name() {
        "conv2d" => operation.linear(Linearity::Each, |call, operand, gradient| {
            let ([x, weights], &options) = (call.exactly()?, call.settings()?);
            if x.is_empty() || weights.is_empty() {
                return Ok(call.operands()[operand].zeros_like());
            }
            if operand == 0 {
                by_images(x, weights, gradient, options)
            } else {
                by_weights(x, weights, gradient, options)
            }
        }),
        "correlate" => operation.linear(Linearity::Each, deconvolve),
        "max_pool2d" | "avg_pool2d" => operation.differentiated_by("reduction"),
        _ => operation,
    }
}

/// Spaces the gradient out to the windows' places, and slides the flipped filters over it, channels for filters.
fn by_images(x: &Array, weights: &Array, gradient: &Array, options: Conv2d) -> Result<Array> {
    let [filters, channels, height, width] = image_shape(weights)?;
    let (groups, mut spaced, mut padding) = (options.groups, gradient.clone(), [0; 2]);
    for (k, padding) in padding.iter_mut().enumerate() {
        let (axis, step) = (k + 2, if gradient.shape()[k + 2] > 1 { options.stride[k] } else { 1 });
        let mut shape = spaced.view()?.layout.shape().to_vec();
        shape[axis] *= step;
        spaced = zero_padded(&spaced.expand_dims(axis + 1), axis + 1, 0, step as isize - 1)?.reshape(&shape);
        let reach = (weights.shape()[axis] - 1) * options.dilation[k];
        let before = reach as isize - options.padding[k] as isize;
        let after = (x.shape()[axis] + options.padding[k]) as isize - shape[axis] as isize;
        // The kernel reads as much of the padding as both sides have in place.
        let both = before.min(after).max(0);
        (spaced, *padding) = (zero_padded(&spaced, axis, before - both, after - both)?, both as usize);
    }
    let flipped = weights.reshape([groups, filters / groups, channels, height, width]).permute_dims([0, 2, 1, 3, 4]);
    let flipped = flipped.flip([3, 4]).reshape([groups * channels, filters / groups, height, width]);
    Ok(spaced.conv2d(&flipped, options.stride(1).padding(padding)))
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

/// Adds zeros to the ends of an axis. A negative number of them drops elements.
fn zero_padded(x: &Array, axis: usize, before: isize, after: isize) -> Result<Array> {
    let mut widths = vec![(0, 0); x.view()?.layout.shape().len()];
    widths[axis] = (before.max(0) as usize, after.max(0) as usize);
    let extent = x.shape()[axis].saturating_add_signed(before + after);
    x.pad(widths, 0).part(axis, before.min(0).unsigned_abs(), extent)
}

/// Where the operand is the longer, `g[p] = Σ gradient[p - k] * other[k]`; elsewhere `g[k] = Σ gradient[o] * other[o + k]`.
fn deconvolve(call: &Call<'_>, operand: usize, gradient: &Array) -> Result<Array> {
    let (own, other) = (&call.operands()[operand], &call.operands()[1 - operand]);
    if own.is_empty() || other.is_empty() {
        return Ok(own.zeros_like());
    }
    let longer: Vec<_> = (0..own.ndim()).filter(|&axis| own.shape()[axis] > other.shape()[axis]).collect();
    let reach = |axis| if longer.contains(&axis) { other.shape()[axis] - 1 } else { 0 };
    let widths: Vec<_> = (0..own.ndim()).map(|axis| (reach(axis), reach(axis))).collect();
    Ok(gradient.pad(widths, 0).correlate(&other.flip(longer)))
}
