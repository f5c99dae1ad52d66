//! Correlation in any number of dimensions.

use super::Conv2d;
use crate::engine::{Algorithm, Arguments, Array, Call, Implementation, Linearity, Operation, Output};
use crate::error::{Result, ensure};
use crate::layout::Dims;
use crate::ops::by_name::as_operands;
use crate::ops::composed::{accumulator, composed};
use crate::ops::matmul::working_type;

impl Array {
    /// Sums the products of two arrays of one rank, at each place where they overlap fully.
    ///
    /// On each axis the shorter operand slides along the longer, so the result's extent is their difference plus 1.
    /// Neither is flipped, and their order does not matter, except that a complex `other` is conjugated, as in
    /// NumPy. For a larger result, [`pad`](Array::pad) first.
    ///
    /// ```
    /// # use gridstride::{Array, Device};
    /// # let device = Device::best()?;
    /// let signal = Array::from_slice(&device, [4], &[1, 4, 9, 16]);
    /// assert_eq!(signal.correlate(&Array::from_slice(&device, [2], &[-1, 1])).to_vec::<i32>()?, [3, 5, 7]);
    /// # Ok::<(), gridstride::Error>(())
    /// ```
    #[track_caller]
    pub fn correlate(&self, other: &Array) -> Array {
        self.device().call("correlate", [self, other], None)
    }
}

pub(super) fn operation() -> Operation {
    let by_conv2d = Algorithm::with_name("by_conv2d")
        .suitability(|call| if as_convolution(call).is_some() { 0.7 } else { 0.0 })
        .implementation(|call| {
            let (shape, dtype) = (call.output()?.shape(), call.output()?.dtype());
            let convolve =
                |[images, filter]: [Array; 2]| images.conv2d(&filter, Conv2d::new()).astype(dtype).reshape(shape);
            Ok(Implementation::composition(as_convolution(call).map(convolve)))
        });
    composed("correlate", rule, reduce_windows)
        .operand("x|a")
        .operand("v|b")
        .keywords_only()
        .attribute("method", "direct")
        .entry(|a| {
            let (correlate, values) = (method(a)?, &mut [a.get("x")?, a.get("v")?]);
            let [x, y] = as_operands(a.device, a.operation, values)?;
            correlate(&x, &y)
        })
        .description(
            "Slides the shorter of two arrays of one rank along the longer, on each axis, and sums the products.",
        )
        .linear(Linearity::Each, super::derivatives::deconvolve)
        .algorithm(by_conv2d)
}

/// The correlation that the argument `method` asks for.
pub(in crate::ops) fn method(a: &mut Arguments<'_>) -> Result<fn(&Array, &Array) -> Result<Array>> {
    #[cfg(feature = "fft")]
    use crate::ops::fft::{ConvolveMethod, correlate_by};

    Ok(
        match a.choice(
            "method",
            &[
                "direct",
                "auto",
                #[cfg(feature = "fft")]
                "fft",
            ],
        )? {
            #[cfg(feature = "fft")]
            "fft" => |a, b| correlate_by(a, b, ConvolveMethod::Fft),
            #[cfg(feature = "fft")]
            "auto" => |a, b| correlate_by(a, b, ConvolveMethod::Auto),
            _ => |a, b| Ok(a.correlate(b)),
        },
    )
}

fn rule(call: &Call<'_>) -> Result<Output> {
    let [a, b] = call.exactly()?;
    ensure!(a.ndim() == b.ndim(), Shape, "shapes {:?} and {:?} differ in rank", a.shape(), b.shape());
    let shape: Dims = a.shape().iter().zip(b.shape()).map(|(m, n)| m.abs_diff(*n) + 1).collect();
    Ok(Output::new(shape, call.common_type()?))
}

/// The operands as images and one filter, if one of them lies inside the other and in its last two axes. In a
/// single volume, the planes under the filter count as channels.
fn as_convolution(call: &Call<'_>) -> Option<[Array; 2]> {
    let [a, b] = call.exactly().ok()?;
    let (signal, filter) = if a.len() >= b.len() { (a, b) } else { (b, a) };
    let planes = |x: &Array| {
        let [height, width] = [1, 0].map(|k| x.shape().iter().nth_back(k).copied().unwrap_or(1));
        [x.len() / (height * width), 1, height, width]
    };
    let inside = !filter.is_empty() && signal.shape().iter().zip(filter.shape()).all(|(long, short)| long >= short);
    if inside && signal.ndim() == 3 && filter.shape()[0] > 1 {
        // Converting the overlapping view would store each plane many times.
        let signal = signal.astype(working_type(call.output().ok()?.dtype()));
        let slabs = signal.sliding_window_view([filter.shape()[0]], [0]).permute_dims([0, 3, 1, 2]);
        return Some([slabs, filter.expand_dims(0)]);
    }
    (inside && planes(filter)[0] == 1).then(|| [signal, filter].map(|x| x.reshape(planes(x))))
}

fn reduce_windows(call: &Call<'_>) -> Result<Array> {
    let ([a, b], output) = (call.exactly()?, call.output()?);
    let overlap: Dims = a.shape().iter().zip(b.shape()).map(|(&m, &n)| m.min(n)).collect();
    // Only these axes need a second one, to run through the window.
    let axes: Vec<_> = (0..overlap.len()).filter(|&axis| overlap[axis] != 1).collect();
    let window: Dims = axes.iter().map(|&axis| overlap[axis]).collect();
    let windows = |x: &Array| x.cast(accumulator(output.dtype())).map(|x| x.sliding_window_view(&window, &axes[..]));
    let within: Vec<_> = (a.ndim()..).take(axes.len()).collect();
    (windows(a)? * windows(b)?).sum(within).cast(output.dtype())
}
