//! The places of the true elements of a vector, from their running count.

use std::sync::Arc;

use bytemuck::{cast_slice, cast_slice_mut};

use crate::codegen::{Access, BLOCK, HostKernel, HostOperands, Op, Plan, Span, Tile, template};
use crate::dtype::DType;
use crate::engine::{Algorithm, Fused, Job, Work};
use crate::error::Result;
use crate::layout::Layout;
use crate::runtime::Storage;

/// The groups of the iteration space.
const PLACE: usize = 0;
const RESULT: usize = 1;
const NOTHING: usize = 2;

/// The elements of a thread, whose loads are under way together, and of a workgroup on the CPU.
const EACH: usize = 4;
const HOST_PLACES: usize = 64 * BLOCK;

/// Its direct operand is the running count.
#[derive(Clone, Hash)]
struct Compact {
    each: usize,
}

impl Plan for Compact {
    const PARAMS: &[&str] = &["length", "count"];
    const ON_HOST: Option<HostKernel<Self>> = Some(run_on_host);

    template!(wgsl: Compact, "gather/compact.wgsl");
}

/// The elements of a workgroup, given its threads.
type Planner = fn(usize) -> usize;

pub(super) fn algorithm() -> Algorithm {
    let planners: [Planner; 2] = [|threads| EACH * threads, |_| HOST_PLACES];
    Algorithm::with_name("compact").suitability(|_| 0.85).planned(planners, |call, planner| {
        call.pending(Work::Launch(Arc::new(move |job| run(job, planner))), call.operands())
    })
}

fn run(job: &Job<'_>, planner: Planner) -> Result<Storage> {
    let (length, count) = (job.operands[0].layout.len(), job.layout.len());
    let mut fused = Fused::loading(&[length], Vec::new());
    fused.program.results = [fused.program.push(Op::Argument(0), DType::I32)][..].into();
    let mut invocation = job.invocation(fused);
    invocation.direct.push(job.stored(&job.operands[0])?);
    let space = invocation.space(&Layout::dense([])?.broadcast(&[length])?.index_map()).fold(&[&[0]]);
    let space = space.with_group(count, |operand| isize::from(operand == 1)).with_group(1, |_| 0);
    let (result, groups) = (invocation.allocate_result(&[count])?, length.div_ceil(planner(job.threads)));
    invocation.launch(Compact { each: EACH }, &space, &[&result], |_| Access::Single, &[length, count], groups)?;
    Ok(result)
}

fn run_on_host(_: &Compact, operands: &HostOperands<'_>, params: &[u32], group: usize) {
    let [length, count] = std::array::from_fn(|k| params[k] as usize);
    let (rows, first) = (Span { group: NOTHING, start: 0, len: 1 }, group * HOST_PLACES);
    let (mut counts, mut places) = ([0_u32; BLOCK + 1], [0_u32; BLOCK + 1]);
    for start in (first..length.min(first + HOST_PLACES)).step_by(BLOCK) {
        // With the count before the block, unless that is 0.
        let (own, earlier) = (BLOCK.min(length - start), start.min(1));
        let columns = Span { group: PLACE, start: start - earlier, len: own + earlier };
        operands.load(0, Tile { rows, columns }, cast_slice_mut(&mut counts[1 - earlier..=own]));
        let mut found = 0;
        // Each place is written and kept only if it counts, since a branch would often be guessed wrong.
        for (pair, place) in counts[..=own].windows(2).zip(start as u32..) {
            places[found] = place;
            found += usize::from(pair[1] > pair[0]);
        }
        let columns = Span::within(RESULT, count.min(counts[0] as usize), found, count);
        if columns.len > 0 {
            // SAFETY: the counts rise, so each block has results of its own.
            unsafe { operands.store(0, Tile { rows, columns }, cast_slice(&places[..columns.len])) };
        }
    }
}
