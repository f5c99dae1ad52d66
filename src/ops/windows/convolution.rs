//! `conv2d`: its rule, and the choice among its algorithms.

use super::direct::Combiner;
use super::geometry::{Geometry, image_shape};
use super::{Conv2d, MAX_TAPS, WALKS, for_kernel, has_few_long_windows, implicit_gemm, reduction_score};
use crate::engine::{Algorithm, Array, Attributes, Call, Implementation, Linearity, Operation, Output};
use crate::error::{Result, ensure, error};
use crate::hal::Backend;
use crate::layout::Index;

/// With fewer filters in a group, or fewer elements in a window, a tile of the product is nearly empty.
const MIN_FILTERS: usize = 8;
const MIN_TAPS: usize = 5;
/// On the CPU: the results and the taps that are worth a task of their own, and the tasks that occupy any processor.
const TASK_RESULTS: usize = 1 << 12;
const TASK_TAPS: usize = 256;
const TASKS: usize = 64;

impl Array {
    /// Slides filters `[filters, channels / groups, window height, window width]` over images
    /// `[images, channels, height, width]`, and gives `[images, filters, result height, result width]`.
    ///
    /// As in neural networks, the filters are not flipped. A bias and an activation that follow run in the same kernel.
    ///
    /// ```
    /// # use gridstride::{Array, Conv2d, DType, Device};
    /// # let device = Device::best()?;
    /// let image = Array::from_slice(&device, [1, 1, 2, 3], &[1.0_f32, 2.0, 3.0, 4.0, 5.0, 6.0]);
    /// let filter = Array::ones(&device, [1, 1, 3, 3], DType::F32);
    /// let y = (image.conv2d(&filter, Conv2d::new().padding(1).stride([2, 1])) - 15.0).relu();
    /// assert_eq!(y.to_vec::<f32>()?, [0.0, 6.0, 1.0]);
    /// # Ok::<(), gridstride::Error>(())
    /// ```
    #[track_caller]
    pub fn conv2d(&self, weights: &Array, options: Conv2d) -> Array {
        let Conv2d { stride, padding, dilation, groups } = options;
        let attributes = Attributes::of("stride", stride).with("padding", padding).with("dilation", dilation);
        self.device().call("conv2d", [self, weights], Some(&attributes.with("groups", groups)))
    }
}

pub(super) fn options(call: &Call<'_>) -> Result<Conv2d> {
    let [stride, padding, dilation] = ["stride", "padding", "dilation"].map(|name| call.attribute(name));
    Ok(Conv2d { stride: stride?, padding: padding?, dilation: dilation?, groups: call.attribute("groups")? })
}

pub(super) fn geometry(call: &Call<'_>) -> Result<Geometry> {
    let ([x, weights], options) = (call.exactly()?, &options(call)?);
    let (shape, groups) = (image_shape(x)?, options.groups);
    let &[filters, channels, height, width] = weights.shape() else {
        return Err(error!(
            Shape,
            "the weights' shape {:?} is not [filters, channels, height, width]",
            weights.shape()
        ));
    };
    ensure!(groups > 0, Argument, "the number of groups must be at least 1");
    ensure!(filters % groups == 0, Shape, "the filters of {:?} do not divide into {groups} groups", weights.shape());
    ensure!(
        channels.checked_mul(groups) == Some(shape[1]),
        Shape,
        "shape {shape:?} has {} channels, but the weights {:?} take {channels} in each of {groups} groups",
        shape[1],
        weights.shape()
    );
    Geometry::new(shape, [filters / groups, channels, height, width], options)
}

/// `convolve` gets the images, and the weights as one row for each filter, in one type. Halves give `f32`.
fn implement(
    call: &Call<'_>,
    convolve: impl Fn(&Call<'_>, &Geometry, &Array, &Array) -> Result<Array>,
) -> Result<Implementation> {
    let ([x, weights], output, geometry) = (call.exactly()?, call.output()?, geometry(call)?);
    if output.shape().contains(&0) {
        return Ok(Implementation::composition([Array::zeros(call.device(), output.shape(), output.dtype())]));
    }
    let x = for_kernel(x, output.dtype())?;
    let rows = for_kernel(weights, output.dtype())?.reshape([weights.shape()[0], geometry.taps()]);
    Ok(Implementation::composition([convolve(call, &geometry, &x, &rows)?.cast(output.dtype())?]))
}

fn algorithm(name: &str, score: fn(&Call<'_>, &Geometry) -> f32) -> Algorithm {
    Algorithm::with_name(name).suitability(move |call| geometry(call).map_or(0.0, |geometry| score(call, &geometry)))
}

fn fills_tiles(geometry: &Geometry) -> bool {
    geometry.filters >= MIN_FILTERS && geometry.taps() >= MIN_TAPS
}

pub(super) fn with_parameters(operation: Operation) -> Operation {
    let operation = operation.operand("x").operand("w").attribute("stride", 1).attribute("padding", 0);
    operation.attribute("dilation", 1).attribute("groups", 1)
}

pub(super) fn operation() -> Operation {
    let rule = |call: &Call<'_>| {
        let dtype = call.common_type()?;
        Ok(vec![Output::new(geometry(call)?.result_shape(), dtype)])
    };
    let scores: [fn(&Call<'_>) -> f32; 2] = [
        // A GPU cuts long windows into parts. An empty image leaves it nothing to read.
        |call| if call.operands()[0].is_empty() { 0.7 } else { 0.9 },
        |call| if call.output().is_ok_and(|output| output.dtype().is_float()) { 0.7 } else { 0.0 },
    ];
    let implicit_gemm = Algorithm::with_name("implicit_gemm")
        .planned_suitability(scores, |call, score| {
            if geometry(call).is_ok_and(|found| fills_tiles(&found)) { score(call) } else { 0.0 }
        })
        .implementation_for_gpus(|call| {
            implement(call, |_, geometry, x, rows| implicit_gemm::convolve(geometry, x, rows))
        });
    #[cfg(feature = "cpu")]
    let implicit_gemm = implicit_gemm.implementation_for(Backend::Cpu, |call| {
        implement(call, |_, geometry, x, rows| super::host::convolve(geometry, x, rows))
    });
    let split_channels = algorithm("split_channels", |_, geometry| if parts(geometry) > 1 { 0.9 } else { 0.0 });
    let reduction = algorithm("reduction", |call, geometry| match geometry {
        sparse if !fills_tiles(sparse) && has_few_long_windows(sparse) => 0.85,
        _ => reduction_score(&call.operands()[0], geometry),
    });
    let direct = algorithm("direct", |_, _| 0.5).planned(WALKS, |call, walk| {
        implement(call, |_, geometry, x, rows| walk(Combiner::Products, geometry, &[x, rows]))
    });
    let operation = with_parameters(Operation::with_name("conv2d", rule))
        .description(
            "Slides filters over `[images, channels, height, width]`. The first three options take a number or a pair.",
        )
        .linear(Linearity::Each, super::derivatives::of_convolution)
        .algorithm(implicit_gemm)
        .algorithm(split_channels.implementation_for(Backend::Cpu, |call| implement(call, convolve_in_parts)))
        .algorithm(direct)
        .algorithm(reduction.implementation(|call| implement(call, reduce_windows)));
    #[cfg(not(target_arch = "wasm32"))]
    let operation =
        operation.algorithm(algorithm("matrix_units", super::matrix_units::score).implementation_for_gpus(|call| {
            implement(call, |_, geometry, x, rows| super::matrix_units::convolve(geometry, x, rows))
        }));
    operation
}

/// Into how many parts the CPU cuts the channels.
fn parts(geometry: &Geometry) -> usize {
    if geometry.groups > 1 || !fills_tiles(geometry) {
        return 1;
    }
    let tasks = geometry.filters.saturating_mul(geometry.pixels()).div_ceil(TASK_RESULTS).max(1);
    (TASKS / tasks).min(geometry.taps() / TASK_TAPS).max(geometry.taps().div_ceil(MAX_TAPS)).min(geometry.channels)
}

/// Convolves equal parts of the channels as groups, and sums those and what is left over.
fn convolve_in_parts(call: &Call<'_>, geometry: &Geometry, x: &Array, rows: &Array) -> Result<Array> {
    let Geometry { images, channels, filters, window: [height, width], result: [down, across], .. } = *geometry;
    let (options, parts) = (options(call)?, parts(geometry));
    // Parts that were rounded to halves would add their errors up.
    let (x, rows) = (&x.unhalved()?, rows.unhalved()?);
    let (part, weights) = (channels / parts, rows.reshape([filters, channels, height, width]));
    let cut = |start: usize, stop: usize| {
        let range = Index::Range { start: Some(start as isize), stop: Some(stop as isize), step: 1 };
        [x, &weights].map(|operand| operand.slice([Index::ALL, range]))
    };
    let [even, even_weights] = cut(0, parts * part);
    let grouped = even_weights.reshape([filters, parts, part, height, width]).permute_dims([1, 0, 2, 3, 4]);
    let partial = even.conv2d(&grouped.reshape([parts * filters, part, height, width]), options.groups(parts));
    let total = partial.reshape([images, parts, filters, down, across]).sum(1);
    let [rest, rest_weights] = cut(parts * part, channels);
    Ok(if parts * part == channels { total } else { total + rest.conv2d(&rest_weights, options) })
}

fn reduce_windows(_: &Call<'_>, geometry: &Geometry, x: &Array, rows: &Array) -> Result<Array> {
    let Geometry { images, groups, channels, filters, window: [height, width], result: [down, across], .. } = *geometry;
    let windows =
        geometry.windows(&x.unhalved()?, 0.into()).reshape([images, groups, 1, channels, down, across, height, width]);
    let products = windows * rows.unhalved()?.reshape([groups, filters, channels, 1, 1, height, width]);
    Ok(products.sum([3, 6, 7]).reshape(geometry.result_shape()))
}
