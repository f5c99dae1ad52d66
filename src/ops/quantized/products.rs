//! Products with quantized weights, whose kernels decode them as they load them.

use std::sync::Arc;

use super::{LOAD_BITS, Quantized};
use crate::codegen::{Access, Op, Plan, Rendered, Text, template};
use crate::dtype::DType;
use crate::engine::{
    Algorithm, Array, Call, Fused, Implementation, Invocation, Job, Mode, Operation, Output, Place, Work,
};
use crate::error::{Result, ensure, error};
use crate::layout::Folded;
use crate::ops::matmul::grid::{self, Extents, Grid, INNER, sum_of_parts};
use crate::ops::matmul::sizes::bind_lines;
use crate::ops::matmul::tiled::{self, Tiled};
use crate::ops::matmul::tiles::{Product, Right};
use crate::runtime::Storage;

const PARAMS: &[&str] = grid::params!("group");
const MAX_THREADS: usize = 128;
/// The rows that a workgroup of [`Streaming`] takes at most, and its columns.
const ROWS: usize = 4;
const COLUMNS: usize = 16;
/// With more rows, the tiled product is quicker, since it decodes each weight once.
const MAX_STREAMED_ROWS: usize = 24;
/// From so many rows on, the matrix units repay storing the weights as halves for the length of a call.
#[cfg(not(target_arch = "wasm32"))]
const MIN_EXPANDED_ROWS: usize = 25;

/// For a few rows, whose time is that of reading the codes.
#[derive(Clone, Hash)]
struct Streaming {
    bits: usize,
    rows: usize,
    threads: usize,
}

impl Plan for Streaming {
    const PARAMS: &[&str] = PARAMS;
    const STORES_RESULTS: bool = true;

    fn own_threads(&self) -> Option<usize> {
        Some(self.threads)
    }

    template!(wgsl: Streaming, "quantized/streaming.wgsl");
}

#[derive(Clone, Hash)]
struct Decoding(Tiled);

impl Plan for Decoding {
    const PARAMS: &[&str] = PARAMS;
    const STORES_RESULTS: bool = true;

    fn own_threads(&self) -> Option<usize> {
        self.0.own_threads()
    }

    fn wgsl(&self, io: &Text<'_>) -> Rendered {
        self.0.wgsl(io)
    }
}

fn operands<'a>(call: &Call<'a>) -> Result<(&'a Array, Quantized)> {
    let [x, codes, scales, offsets @ ..] = call.operands() else { return Err(error!(Argument, "needs weights")) };
    Ok((x, Quantized::from_parts(codes.clone(), scales.clone(), offsets.first().cloned(), call.attribute("bits")?)?))
}

fn extents(x: &Array, weights: &Quantized) -> Extents {
    let rows = x.shape().iter().rev().skip(1).product();
    Extents { batches: 1, rows, columns: weights.shape[0], inner: weights.shape[1] }
}

pub(super) fn operation() -> Operation {
    let rule = |call: &Call<'_>| {
        let (x, weights) = operands(call)?;
        let (own, other) = (x.shape(), weights.shape());
        let fits = other.len() == 2 && own.last() == other.last();
        ensure!(fits, Shape, "cannot multiply shape {own:?} by weights of {other:?}, which are [outputs, inputs]");
        Ok(vec![Output::new([&own[..own.len() - 1], &other[..1]].concat(), x.dtype().to_float())])
    };
    fn is_narrow_and_filled(x: &Array) -> bool {
        x.dtype().words() == 1 && !x.is_empty()
    }
    let kernel = |name, score: fn(usize) -> f32| {
        Algorithm::with_name(name).modes([Mode::Reverse]).suitability(move |call| match operands(call) {
            Ok((x, weights)) if x.dtype().is_float() && call.operands().iter().all(is_narrow_and_filled) => {
                score(extents(x, &weights).rows)
            }
            _ => 0.0,
        })
    };
    let expanded = Algorithm::with_name("expanded").suitability(|call| if suits_units(call) { 0.85 } else { 0.1 });
    let streaming = kernel("streaming", |rows| if rows <= MAX_STREAMED_ROWS { 0.8 } else { 0.2 });
    let operation = Operation::with_name("quantized_matmul", rule)
        .reverse(gradient)
        .algorithm(expanded.implementation(|call| Ok(Implementation::composition([by_expanding(call)?]))))
        .algorithm(streaming.implementation_for_gpus(|call| implement(call, stream)))
        .algorithm(kernel("tiled", |_| 0.7).implementation_for_gpus(|call| implement(call, by_tiles)));
    #[cfg(feature = "cpu")]
    let operation = operation.algorithm(kernel("panels", |_| 0.7).implementation_for(crate::Backend::Cpu, |call| {
        implement(call, |x, weights| {
            let parts: Vec<_> = [&weights.codes, &weights.scales].into_iter().chain(&weights.offsets).collect();
            crate::ops::matmul::panels::multiply(x, &parts, Some([weights.bits, weights.group()]))
        })
    }));
    operation
}

#[cfg_attr(target_arch = "wasm32", allow(unused_variables, reason = "WebGPU has no matrix units"))]
fn suits_units(call: &Call<'_>) -> bool {
    #[cfg(not(target_arch = "wasm32"))]
    if let Ok((x, weights)) = operands(call) {
        let sizes @ Extents { rows, columns, inner, .. } = extents(x, &weights);
        return rows >= MIN_EXPANDED_ROWS
            && (columns as u64).saturating_mul(2 * inner as u64) <= x.device().info().max_buffer_bytes()
            && crate::ops::matmul::units::suit(x.device(), x.dtype(), sizes);
    }
    false
}

pub(in crate::ops) fn by_expanding(call: &Call<'_>) -> Result<Array> {
    let ((x, weights), dtype) = (operands(call)?, call.output()?.dtype());
    let expanded = if suits_units(call) { weights.dequantize().cast(dtype)? } else { weights.dequantize() };
    x.matmul(&expanded.t()).cast(dtype)
}

fn gradient(call: &Call<'_>, operand: usize, gradients: &[Array]) -> Result<Array> {
    let (x, weights) = operands(call)?;
    if operand == 0 {
        return Ok(gradients[0].matmul(&weights.dequantize()));
    }
    let (Extents { rows, columns, inner, .. }, levels) = (extents(x, &weights), weights.levels()?);
    let of_weights = gradients[0].unhalved()?.reshape([rows, columns]).t().matmul(&x.reshape([rows, inner]));
    let of_weights = of_weights.reshape(levels.shape());
    Ok(if operand == 2 { of_weights * levels } else { of_weights }.sum([-2, -1]))
}

/// `multiply` gives `f32`.
fn implement(call: &Call<'_>, multiply: fn(&Array, &Quantized) -> Result<Array>) -> Result<Implementation> {
    let (x, mut weights) = operands(call)?;
    let map = weights.codes.layout().index_map();
    if map.strides[1] != 1 || map.strides[0] % 4 != 0 || map.base % 4 != 0 {
        weights.codes = weights.codes.copy()?;
    }
    Ok(Implementation::composition([multiply(x, &weights)?.cast(call.output()?.dtype())?]))
}

fn stream(x: &Array, weights: &Quantized) -> Result<Array> {
    let (Extents { rows, inner, .. }, bits, group) = (extents(x, weights), weights.bits, weights.group());
    pending(x, weights, 1, move |job, invocation, space| {
        let plan = Streaming { bits, rows: rows.next_power_of_two().min(ROWS), threads: job.threads.min(MAX_THREADS) };
        invocation.own_cost += 4 * inner as u64;
        let first = invocation.fused.inputs.len();
        let quads = [Access::of_quads(space, first, space.last_axis(INNER)), Access::Vector];
        let grid = Grid { tile: [plan.rows, COLUMNS], part: inner, parts: 1 };
        grid::launch((job, invocation, space), plan, grid, (quads, grid::stores_quads(space)), &[group])
    })
}

fn by_tiles(x: &Array, weights: &Quantized) -> Result<Array> {
    let product = Product { extents: extents(x, weights), dtype: DType::F32, right: Right::Windows };
    let (tiling, bits, group) = (product.quickest_tiling(x.device())?, weights.bits, weights.group());
    pending(x, weights, tiling.grid.parts, move |job, invocation, space| {
        tiled::launch((job, invocation, space), tiling, None, |plan| Decoding(plan.decoding(bits)), &[group])
    })
}

/// The work of a kernel whose direct operands are `x` and the parts of the weights.
fn pending(
    x: &Array,
    weights: &Quantized,
    parts: usize,
    launch: impl Fn(&Job<'_>, &mut Invocation<'_>, &Folded) -> Result<Vec<Storage>> + Send + Sync + 'static,
) -> Result<Array> {
    let run = move |job: &Job<'_>, fused: Fused| {
        let mut invocation = job.invocation(fused);
        let space = bind_lines(job, &mut invocation)?;
        launch(job, &mut invocation, &space)
    };
    let work = Work::Producer(Arc::new(move |job, epilogue| {
        let operands = epilogue.inputs.len() + epilogue.program.results.len() + job.operands.len();
        let words = (operands + 1) * (epilogue.shape.len() + 4) + epilogue.constants.len() + PARAMS.len();
        if crate::ops::reduce::fits(job.device.info(), operands, words) {
            return run(job, epilogue);
        }
        let product = run(job, Fused::storing(job.layout.shape(), job.dtype))?.pop();
        finish_apart(job, product.map(Arc::new), epilogue)
    }));
    let operands = [x, &weights.codes, &weights.scales].into_iter().chain(&weights.offsets);
    let shape = [&x.shape()[..x.ndim() - 1], &weights.shape[..1]].concat();
    let views = operands.map(|operand| operand.view().cloned()).collect::<Result<_>>()?;
    sum_of_parts(x.device(), work, views, parts, &shape, DType::F32)
}

/// Runs an epilogue as a kernel of its own, on the stored product.
fn finish_apart(job: &Job<'_>, storage: Option<Arc<Storage>>, mut epilogue: Fused) -> Result<Vec<Storage>> {
    let (input, map) = (Op::Input(epilogue.inputs.len() as u16), job.layout.index_map());
    epilogue.program.steps.iter_mut().filter(|step| step.op == Op::Argument(0)).for_each(|step| step.op = input);
    epilogue.inputs.push(Place { storage, dtype: job.dtype, map: map.clone() });
    let mut invocation = job.invocation(epilogue);
    let results = invocation.allocate_results(job.layout.shape())?;
    invocation.run_elementwise(&results.iter().collect::<Vec<_>>(), &map, true)?;
    Ok(results)
}
