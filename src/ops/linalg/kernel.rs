//! Kernels that read and write [`Matrices`] by row and column.

use smallvec::SmallVec;

use super::matrices::Matrices;
use crate::codegen::{Access, Op, Plan};
use crate::engine::{Fused, Invocation, Job};
use crate::error::Result;
use crate::layout::Folded;

/// Makes a type the plan of a template, with the names that its parameters and its operands have there.
macro_rules! kernel {
    ($plan:tt, $path:tt, params: [$($param:literal),*], operands: [$($operand:literal),*]) => {
        impl $crate::codegen::Plan for $plan {
            const PARAMS: &[&str] = &[$($param),*];
            const STORES_RESULTS: bool = true;
            const IN_PLACE: bool = true;

            $crate::codegen::template!(wgsl: $plan, $path);
        }

        impl $plan {
            fn operand_name(&self, operand: impl std::borrow::Borrow<usize>) -> &'static str {
                [$($operand),*][*operand.borrow()]
            }
        }
    };
}

pub(super) use kernel;

/// The size of one launch.
#[derive(Clone, Copy)]
pub(super) struct Crew {
    pub groups: usize,
    /// In each workgroup.
    pub threads: usize,
    /// Roughly the multiplications of each thread.
    pub steps: usize,
}

impl Crew {
    /// A thread for each of so many items.
    pub fn for_each(job: &Job<'_>, items: usize, steps: usize) -> Self {
        Self { groups: items.div_ceil(job.threads), threads: job.threads, steps }
    }
}

/// The instructions around one multiplication.
const STEP_COST: u64 = 4;

/// Queues a kernel. What it writes may share storage with what it only reads, but not with its other outputs.
pub(super) fn launch<P: Plan>(
    job: &Job<'_>,
    plan: P,
    (read, written): (&[&Matrices], &[&Matrices]),
    params: &[usize],
    crew: Crew,
) -> Result<()> {
    let (invocation, space) = bind(job, read, written, crew);
    let outputs: SmallVec<[_; 5]> = written.iter().map(|output| &*output.storage).collect();
    invocation.launch(plan, &space, &outputs, |_| Access::Single, params, crew.groups)
}

/// The space has a group for each of the three axes.
fn bind<'a>(job: &Job<'a>, read: &[&Matrices], written: &[&Matrices], crew: Crew) -> (Invocation<'a>, Folded) {
    let shape = written[0].shape.map(|extent| extent.max(1));
    let mut fused = Fused::loading(&shape, Vec::new());
    fused.program.results = (0..).zip(written).map(|(k, y)| fused.program.push(Op::Argument(k), y.dtype)).collect();
    let mut invocation = job.invocation(fused);
    invocation.direct = read.iter().map(|x| x.place()).collect();
    invocation.threads = crew.threads;
    let each = STEP_COST * read.first().unwrap_or(&written[0]).dtype.relative_cost();
    let cost =
        [crew.groups, crew.threads, crew.steps].iter().fold(each, |cost, &count| cost.saturating_mul(count as u64));
    invocation.own_cost = cost / shape.iter().product::<usize>() as u64;
    let space = Folded::by_axis(&shape, read.iter().chain(written).map(|x| x.place().map));
    (invocation, space)
}
