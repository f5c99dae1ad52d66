//! How often each of 0, 1, 2 and so on occurs in a vector, which `bincount` and `histogram` come down to.
//!
//! A workgroup counts one part of the vector into one window of the bins, and the parts' counts are then added up.
//! Atomics add integers to the same total in any order.

use std::sync::Arc;

use bytemuck::cast_slice;
use smallvec::smallvec;

use super::lines::{self, LINE, PART, POSITION, PerPart};
use crate::codegen::{Access, BLOCK, HostKernel, HostOperands, Plan, Span, Tile, template};
use crate::dtype::DType;
use crate::engine::{Algorithm, Array, Attributes, Call, Fused, Implementation, Job, Operation, Output, Work};
use crate::error::Result;
use crate::hal::MAX_THREADS;
use crate::layout::Layout;
use crate::ops::create;
use crate::runtime::Storage;
use crate::s;

/// The bins of a GPU's workgroup. A narrower window has several copies of each, so that threads seldom queue.
const WINDOW: usize = 2048;
const MAX_COPIES: usize = 32;
/// Each window reads the whole vector. With more of them, sorting it costs less.
const MAX_WINDOWS: usize = 8;
/// The loads that a GPU thread has under way together.
const IN_FLIGHT: usize = 8;

#[derive(Clone, Copy)]
struct Planner {
    max_bins: usize,
    window: usize,
    /// The elements that pay for a workgroup.
    elements: usize,
}

const GPU: Planner = Planner { max_bins: MAX_WINDOWS * WINDOW, window: WINDOW, elements: IN_FLIGHT * MAX_THREADS };
/// Its one window has as many counters as a cache holds.
const HOST: Planner = Planner { max_bins: 1 << 20, window: 1 << 20, elements: 1 << 16 };

impl Array {
    /// The `i32` counts of these `i32`s, which are from 0 to `bins`. That last value is not counted.
    #[track_caller]
    pub(in crate::ops) fn tally(&self, bins: usize) -> Array {
        self.device().call("tally", [self], Some(&Attributes::of("bins", bins)))
    }
}

pub(super) fn operation() -> Operation {
    let sorted = Algorithm::with_name("sorted").suitability(|_| 0.5).implementation(|call| {
        let ([values], bins) = (call.exactly()?, call.output()?.shape()[0]);
        let edges = create::indices(call.device(), bins.saturating_add(1))?;
        let places = values.sort_below(edges.0.len()).searchsorted(edges);
        Ok(Implementation::composition([places.slice(s![1..]) - places.slice(s![..-1])]))
    });
    let counters = Algorithm::with_name("counters").planned([GPU, HOST], by_counters).planned_suitability(
        [GPU, HOST],
        |call, planner| {
            let bins = call.output().map_or(0, |output| output.shape()[0]);
            if (1..=planner.max_bins).contains(&bins) && !call.operands()[0].is_empty() { 0.8 } else { 0.0 }
        },
    );
    let rule = |call: &Call<'_>| Ok(vec![Output::new([call.attribute("bins")?], DType::I32)]);
    Operation::with_name("tally", rule)
        .operand("x")
        .required_attribute("bins")
        .internal()
        .algorithm(sorted)
        .algorithm(counters)
}

fn by_counters(call: &Call<'_>, planner: Planner) -> Result<Implementation> {
    let ([values], bins) = (call.exactly()?, call.output()?.shape()[0]);
    let (least, window) = (planner.elements, bins.min(planner.window));
    // A part is longer than its counts, so that those take little memory.
    let enough = call.device().runtime().tuning().enough_groups;
    let span = (values.len() / enough).max(4 * bins).next_multiple_of(least);
    let layout = Layout::dense([values.len().div_ceil(span), bins])?;
    let work = Work::Launch(Arc::new(move |job| count(job, span, window)));
    let counts = Array::pending(call.device(), work, smallvec![values.view()?.clone()], layout, DType::I32)?;
    Ok(Implementation::composition([counts.sum(0)]))
}

#[derive(Clone, Hash)]
struct Tally {
    /// The inputs that are the same for every element, which a thread loads once.
    steady: Vec<usize>,
}

impl Plan for Tally {
    const PARAMS: &[&str] = &["length", "span", "bins", "window", "windows", "copies"];
    const ON_HOST: Option<HostKernel<Self>> = Some(count_on_host);

    template!(wgsl: Tally, "ordered/tally.wgsl");
}

fn count(job: &Job<'_>, span: usize, window: usize) -> Result<Storage> {
    let invocation = job.invocation(Fused::of(job.device, job.operands)?);
    let (length, parts, bins) = (invocation.fused.shape[0], job.layout.shape()[0], job.layout.shape()[1]);
    let counters = PerPart::new(&[length], 0, parts * bins)?;
    let space = counters.extend(lines::space(&invocation, 0, &counters.map), invocation.fused.inputs.len());
    let (windows, copies) = (bins.div_ceil(window), 1 << (WINDOW / window).clamp(1, MAX_COPIES).ilog2());
    let (counts, params) =
        (invocation.allocate_result(&counters.shape)?, [length, span, bins, window, windows, copies]);
    let is_steady = |&input: &usize| invocation.fused.inputs[input].map.strides[0] == 0;
    let plan = Tally { steady: (0..invocation.fused.inputs.len()).filter(is_steady).collect() };
    invocation.launch(plan, &space, &[&counts], |_| Access::Single, &params, parts * windows)?;
    Ok(counts)
}

fn count_on_host(_: &Tally, operands: &HostOperands<'_>, params: &[u32], part: usize) {
    let [length, span, bins] = std::array::from_fn(|k| params[k] as usize);
    let (mut machine, mut counts) = (operands.machine(BLOCK), vec![0_u32; bins + 1]);
    let (rows, end) = (Span { group: LINE, start: 0, len: 1 }, length.min((part + 1) * span));
    for start in (part * span..end).step_by(BLOCK) {
        let tile = Tile { rows, columns: Span::within(POSITION, start, BLOCK, end) };
        machine.run(tile.lanes(), |input, block| operands.load(input, tile, block));
        for &bin in &cast_slice::<_, u32>(machine.result(0))[..tile.lanes()] {
            counts[bins.min(bin as usize)] += 1;
        }
    }
    let columns = Span { group: PART, start: part * bins, len: bins };
    // SAFETY: each part belongs to one workgroup, and has counts of its own.
    unsafe { operands.store(0, Tile { rows, columns }, cast_slice(&counts)) };
}
