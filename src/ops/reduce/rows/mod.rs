//! Softmax, normalisation and their kin in one pass over memory, for rows that fit in a GPU's registers or a CPU's cache.
//!
//! A row's lanes each hold some of its elements through all the [`stages`], and exchange only totals. The fused work
//! before and after runs in the same kernel. On a GPU, a longer row has a workgroup that loads it again for each stage.

mod host;
pub(super) mod stages;

use std::sync::Arc;

use super::count;
use super::statistics::{Origin, floats};
use crate::codegen::{Access, HostKernel, Plan, Program, Routine, Takes, template};
use crate::engine::{Algorithm, Call, Fused, Job, Work};
use crate::error::Result;
use crate::layout::Dims;
use crate::ops::fused::prologue::{self, Extras};
use crate::runtime::Storage;
use crate::scalar::Scalar;
use stages::Stage;

/// The most registers of a thread that hold elements.
const MAX_HELD: usize = 64;
/// The longest rows that are loaded again, and the same where there are enough of them to fill a device.
const MAX_STREAMED: [usize; 2] = [1 << 16, 1 << 18];
const MANY_ROWS: usize = 128;
/// The elements that a lane then has in flight.
const STREAMED: usize = 16;
/// The elements of a lane that pay for its exchanges.
const WORTH_A_LANE: usize = 16;
/// Neighbouring lanes whose loads fill a sector of the cache.
const COALESCING_LANES: usize = 8;

#[derive(Clone, Hash)]
struct Rows {
    /// From the inputs to an element.
    element: Program,
    stages: Vec<stages::Programs>,
    /// The loads of a lane, and the elements in each.
    loads: usize,
    width: usize,
    /// Whether those are only a turn of a loop along the row.
    is_streamed: bool,
    /// Whether there is one result for each row.
    reduces: bool,
    /// The size of the subgroups, within which lanes exchange totals with no barrier.
    subgroup: Option<usize>,
}

impl Plan for Rows {
    // `length` counts loads. Each number has two words.
    const PARAMS: &[&str] = &["rows", "length", "shift", "n0", "n1", "n2", "n3", "n4", "n5", "n6", "n7", "n8", "n9"];
    const STORES_RESULTS: bool = true;
    const ON_HOST: Option<HostKernel<Self>> = Some(host::run);

    fn routines(&self) -> Vec<Routine<'_>> {
        let stages = self.stages.iter().enumerate().flat_map(|(stage, programs)| {
            programs
                .iter()
                .map(move |(name, program)| Routine::new(format!("{name}{stage}"), program, Takes::Values(2)))
        });
        stages.chain([Routine::new("element", &self.element, Takes::Inputs)]).collect()
    }

    template!(wgsl: Rows, "reduce/rows.wgsl");
}

/// How rows are shared on one kind of device.
struct Planner {
    /// Whether it takes so many rows of this length, given their lanes and the words of an element.
    takes: fn([usize; 2], usize, usize) -> bool,
    takes_quads: bool,
    /// Given their length, and the rows that a workgroup has lanes for.
    rows_per_group: fn(usize, usize) -> usize,
}

const GPU: Planner = Planner {
    takes: |[rows, length], lanes, words| {
        (2..=lanes * MAX_HELD / words).contains(&length)
            || (lanes >= MAX_HELD && length <= MAX_STREAMED[usize::from(rows >= MANY_ROWS)])
    },
    takes_quads: true,
    rows_per_group: |_, rows| rows,
};

/// The algorithm for an operation with these stages, in the calls that it `suits`. The stages can use one `setting`.
pub(super) fn algorithm(
    stages: &'static [Stage],
    origin: Origin,
    setting: fn(&Call<'_>) -> Result<f64>,
    suits: fn(&Call<'_>) -> bool,
) -> Algorithm {
    let planners = [&GPU, &host::PLANNER];
    let score = move |call: &Call<'_>, planner: &Planner| {
        let words = call.output().map_or(1, |output| output.dtype().words());
        let (len, length) = (call.operands()[0].len(), count(call));
        let fits = len > 0 && (planner.takes)([len / length, length], lanes(call), words);
        if fits && suits(call) { 0.8 } else { 0.0 }
    };
    Algorithm::with_name("single_pass").modes([]).planned_suitability(planners, score).planned(
        planners,
        move |call, planner| {
            let task = Task { stages, planner, axes: call.axes().into(), lanes: lanes(call), setting: setting(call)? };
            let work = Work::Producer(Arc::new(move |job, epilogue| task.run(job, epilogue)));
            call.pending_unhalved(work, [&floats(call, origin)?])
        },
    )
}

/// The threads that share a row: one, unless neighbours in the row are close in memory.
fn lanes(call: &Call<'_>) -> usize {
    let x = &call.operands()[0];
    let last = x.shape().iter().rposition(|&extent| extent > 1).filter(|axis| call.axes().contains(axis));
    if last.is_none_or(|axis| x.layout().index_map().strides[axis].unsigned_abs() > 2) {
        return 1;
    }
    let (wanted, coalescing) = (count(call).div_ceil(WORTH_A_LANE), (count(call) / 4).min(COALESCING_LANES));
    wanted.max(coalescing).min(call.device().info().threads()).next_power_of_two()
}

struct Task {
    stages: &'static [Stage],
    planner: &'static Planner,
    axes: Dims,
    lanes: usize,
    setting: f64,
}

impl Task {
    fn run(&self, job: &Job<'_>, mut fused: Fused) -> Result<Vec<Storage>> {
        let shape = Dims::from_slice(job.operands[0].layout.shape());
        let reduces = job.layout.shape().len() < shape.len();
        let mut output = job.layout.index_map();
        if reduces {
            for map in fused.inputs.iter_mut().map(|place| &mut place.map).chain([&mut output]) {
                self.axes.iter().for_each(|&axis| map.strides.insert(axis, 0));
            }
        }
        fused.shape = shape.clone();
        let element = prologue::attach(job, &mut fused, Extras { params: Rows::PARAMS.len(), axes: 2, counters: 0 })?;

        let invocation = job.invocation(fused);
        let kept: Dims = (0..shape.len()).filter(|axis| !self.axes.contains(axis)).collect();
        let space = invocation.space(&output).fold(&[&kept, &self.axes]);
        let (rows, count, inner) = (space.len(0), space.len(1), space.last_axis(1));
        let stores_quads = Access::of_quads(&space, space.maps().len() - 1, inner) == Access::Vector;
        let quads = self.planner.takes_quads && space.extents()[inner].is_multiple_of(4) && (reduces || stores_quads);
        let vectors = invocation.input_vectors(&space, inner).filter(|_| quads);
        let width = if vectors.is_some() { 4 } else { 1 };
        let access = |operand| match vectors.as_ref().map(|vectors| vectors.get(operand)) {
            Some(Some(&access)) => access,
            Some(None) if !reduces => Access::Vector,
            _ => Access::Single,
        };
        // Rounded, so that rows of similar lengths share a kernel.
        let lanes = self.lanes.min(job.threads);
        let loads = (count / width).div_ceil(lanes);
        let is_streamed = loads * width * job.dtype.words() > MAX_HELD;
        let loads =
            if is_streamed { STREAMED / width } else { loads.next_multiple_of((loads.next_power_of_two() / 8).max(1)) };

        let stages = self.stages.iter().map(|stage| stage.programs(job.dtype)).collect::<Result<_>>()?;
        let numbers = stages::numbers(count, self.setting).map(|number| Scalar::from(number).to_words(job.dtype));
        let mut params = vec![rows, count / width, lanes.ilog2() as usize];
        params.extend(numbers.as_flattened().iter().map(|&word| word as usize));
        let results = invocation.allocate_results(job.layout.shape())?;
        let subgroup =
            job.device.info().features.subgroup_size().filter(|&size| size <= job.threads && job.dtype.words() == 1);
        let (plan, groups) = (
            Rows { element, stages, loads, width, is_streamed, reduces, subgroup },
            rows.div_ceil((self.planner.rows_per_group)(count, job.threads / lanes)),
        );
        invocation.launch(plan, &space, &results.iter().collect::<Vec<_>>(), access, &params, groups)?;
        Ok(results)
    }
}
