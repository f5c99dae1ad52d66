//! Convolution and pooling on the CPU. A workgroup takes some filters of one group over a band of windows, and holds
//! only a patch of those windows' elements at a time.

use std::ops::Range;
use std::sync::Arc;

use bytemuck::{Pod, cast_slice, cast_slice_mut, pod_read_unaligned};

use super::direct::Combiner;
use super::geometry::{Geometry, params, pin};
use super::patch::Band;
use crate::codegen::{Access, BLOCK, HostKernel, HostOperands, Machine, Op, Plan, Program, Span, Tile};
use crate::engine::{Array, Fused, Job, Work};
use crate::error::Result;
use crate::runtime::Storage;
use crate::scalar::Scalar;

/// The windows, taps and filters of one call of `gemm`. Its three matrices fit in a second-level cache.
const SIDE: usize = 256;

/// The groups of the iteration space.
const FILTERS: usize = 0;
const WINDOWS: usize = 1;

#[derive(Clone, Hash)]
enum Method {
    /// Multiplies the weights by each patch. For floats.
    #[cfg(feature = "cpu")]
    Gemm,
    /// Runs this program on the totals and each tap in turn.
    Stepwise(Program),
}

impl Method {
    /// The filters and the windows of a workgroup.
    fn share(&self) -> [usize; 2] {
        if matches!(self, Self::Stepwise(_)) { [1, BLOCK] } else { [SIDE, SIDE] }
    }
}

impl Plan for Method {
    const PARAMS: &[&str] = params!["windows", "filter_step", "tap_step", "identity0", "identity1"];
    const ON_HOST: Option<HostKernel<Self>> = Some(run_on_host);
}

/// A [`Walk`](super::Walk).
pub(super) fn combine(combiner: Combiner, geometry: &Geometry, operands: &[&Array]) -> Result<Array> {
    let dtype = operands[0].dtype().unhalved();
    pending(Method::Stepwise(combiner.program(dtype)?), combiner.identity(dtype), geometry, operands)
}

/// A convolution of floats. `rows` has the weights of each filter.
#[cfg(feature = "cpu")]
pub(super) fn convolve(geometry: &Geometry, x: &Array, rows: &Array) -> Result<Array> {
    pending(Method::Gemm, 0.into(), geometry, &[x, rows])
}

fn pending(method: Method, identity: Scalar, &geometry: &Geometry, operands: &[&Array]) -> Result<Array> {
    let work = Work::Producer(Arc::new(move |job, epilogue| run(method.clone(), identity, &geometry, job, epilogue)));
    let operands = operands.iter().map(|operand| operand.unhalved()).collect::<Result<Vec<_>>>()?;
    super::pending(work, &geometry, 1, &operands.iter().collect::<Vec<_>>())
}

/// The job's operands are the images, then any weights as one row for each filter.
fn run(
    method: Method,
    identity: Scalar,
    geometry: &Geometry,
    job: &Job<'_>,
    mut epilogue: Fused,
) -> Result<Vec<Storage>> {
    // A machine numbers its inputs and its arguments alike.
    for step in epilogue.program.steps.iter_mut().filter(|step| matches!(step.op, Op::Argument(_))) {
        step.op = Op::Argument(epilogue.inputs.len() as u16);
    }
    let mut invocation = job.invocation(epilogue);
    invocation.direct = job.operands.iter().map(|operand| job.stored(operand)).collect::<Result<_>>()?;
    let steps: Vec<_> = invocation.direct.iter_mut().map(|place| pin(place, 4)).collect();
    let [filter_step, tap_step] = [0, 1].map(|k| steps.get(1).map_or(0, |weights| weights[k] as usize));
    let space = invocation.space(&job.layout.index_map()).fold(&[&[1], &[0, 2, 3]]);

    let results = invocation.allocate_results(job.layout.shape())?;
    let [height, width] = method.share();
    let groups = geometry.groups * geometry.filters.div_ceil(height) * geometry.pixels().div_ceil(width);
    let [low, high] = identity.to_words(job.dtype).map(|word| word as usize);
    let params: Vec<_> =
        [geometry.pixels(), filter_step, tap_step, low, high].into_iter().chain(geometry.params(&steps[0])).collect();
    invocation.launch(method, &space, &results.iter().collect::<Vec<_>>(), |_| Access::Single, &params, groups)?;
    Ok(results)
}

fn run_on_host(method: &Method, operands: &HostOperands<'_>, params: &[u32], group: usize) {
    // Only `gemm` does arithmetic in these types. A program needs only lanes of the right width.
    match operands.interface.operands[operands.interface.inputs].dtype.size() {
        8 => run_as::<f64>(method, operands, params, group),
        _ => run_as::<f32>(method, operands, params, group),
    }
}

fn run_as<T: Pod + From<f32>>(method: &Method, operands: &HostOperands<'_>, params: &[u32], workgroup: usize) {
    let (geometry, steps) = Geometry::from_params(&params[5..]);
    let identity: T = pod_read_unaligned(&cast_slice(&params[3..5])[..size_of::<T>()]);
    let ([height, width], all_windows) = (method.share(), params[0] as usize);
    let (bands, blocks) = (all_windows.div_ceil(width), geometry.filters.div_ceil(height));
    let (group, block) = (workgroup / bands / blocks, workgroup / bands % blocks);
    let first = group * geometry.filters;
    let filters = Span::within(FILTERS, first + block * height, height, first + geometry.filters);
    let windows = Span::within(WINDOWS, workgroup % bands * width, width, all_windows);

    let stored = |k: usize| {
        let operand = Some(operands.interface.inputs + k).filter(|&k| k < operands.interface.first_output())?;
        // SAFETY: nothing writes to the buffers that a dispatch reads.
        Some((unsafe { operands.buffer(operand)?.elements::<T>() }, operands.address(operand, &[]) as isize))
    };
    let Some((images, base)) = stored(0) else { return };
    let channels = base + (group * geometry.channels) as isize * steps[1];
    let band = Band::new(&geometry, (images, channels, steps), identity, windows.start..windows.start + windows.len);
    let [filter_step, tap_step] = [1, 2].map(|k| params[k] as i32 as isize);
    let (elements, base) = stored(1).unwrap_or_default();
    let weights = Weights { elements, first: base + filters.start as isize * filter_step, filter_step, tap_step };

    let mut totals = vec![identity; filters.len * windows.len];
    match method {
        #[cfg(feature = "cpu")]
        Method::Gemm => multiply(&band, &weights, 0..geometry.taps(), windows.len, &mut totals),
        Method::Stepwise(program) => step(program, &band, &weights, 0..geometry.taps(), &mut totals),
    }
    let mut epilogue = operands.machine(windows.len);
    for (filter, totals) in (filters.start..).zip(totals.chunks(windows.len)) {
        let tile = Tile { rows: Span { start: filter, len: 1, ..filters }, columns: windows };
        epilogue.run(windows.len, |input, block| match input < operands.interface.inputs {
            true => operands.load(input, tile, block),
            false => block.copy_from_slice(cast_slice(totals)),
        });
        for result in 0..operands.interface.program.results.len() {
            // SAFETY: each filter's share of each band belongs to one workgroup, and the results are dense.
            unsafe { operands.store(result, tile, epilogue.result(result)) };
        }
    }
}

/// The weights of a workgroup's filters. A pooling has none.
struct Weights<'a, T> {
    elements: &'a [T],
    first: isize,
    #[cfg_attr(not(feature = "cpu"), allow(dead_code, reason = "only `gemm` takes several filters"))]
    filter_step: isize,
    tap_step: isize,
}

impl<T> Weights<'_, T> {
    fn address(&self, tap: usize) -> usize {
        (self.first + tap as isize * self.tap_step) as usize
    }
}

fn step<T: Pod>(program: &Program, band: &Band<'_, T>, weights: &Weights<'_, T>, taps: Range<usize>, totals: &mut [T]) {
    let mut machine = Machine::new(program, &[], totals.len());
    for tap in taps {
        machine.run(totals.len(), |argument, block| match (argument, cast_slice_mut(block)) {
            (0, block) => block.copy_from_slice(totals),
            (1, block) => band.read(tap, block),
            (_, block) => block.fill(weights.elements[weights.address(tap)]),
        });
        totals.copy_from_slice(&cast_slice(machine.result(0))[..totals.len()]);
    }
}

/// Adds to the totals, which have a row of `width` for each filter.
#[cfg(feature = "cpu")]
fn multiply<T: Pod + From<f32>>(
    band: &Band<'_, T>,
    weights: &Weights<'_, T>,
    taps: Range<usize>,
    width: usize,
    totals: &mut [T],
) {
    let depth = taps.len().div_ceil(taps.len().div_ceil(SIDE));
    let (mut patch, one) = (vec![T::zeroed(); depth * width], T::from(1.0));
    for first in taps.clone().step_by(depth) {
        let depth = depth.min(taps.end - first);
        (first..first + depth).zip(patch.chunks_mut(width)).for_each(|(tap, lanes)| band.read(tap, lanes));
        // SAFETY: the weights' steps come from a layout inside their buffer, which has these filters and taps. The
        // patch and the totals are dense and have the extents given, and `T` is `f32` or `f64`.
        unsafe {
            let left = weights.elements.as_ptr().add(weights.address(first));
            #[rustfmt::skip]
            gemm::gemm(
                totals.len() / width, width, depth, totals.as_mut_ptr(), 1, width as isize, true,
                left, weights.tap_step, weights.filter_step, patch.as_ptr(), 1, width as isize,
                one, one, false, false, false, gemm::Parallelism::None,
            );
        }
    }
}
