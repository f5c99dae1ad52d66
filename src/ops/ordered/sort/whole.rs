//! Sorts short rows, as many to a workgroup as its memory holds.
//!
//! A bitonic network orders pairs of key and position, which are all distinct, so the result is stable. Rows are padded
//! to a power of two with pairs that come last. The elements themselves are fetched once their places are known.

use super::{Order, host, positions};
use crate::codegen::{Access, HostKernel, Op, Plan, Routine, template};
use crate::dtype::DType;
use crate::engine::{Fused, Job};
use crate::error::Result;
use crate::ops::ordered::keys::Keys;
use crate::ops::ordered::lines;
use crate::runtime::Storage;

/// The longest row whose keys and positions fit in the 16 KiB that every device has.
pub(super) fn capacity(dtype: DType) -> usize {
    2048 / dtype.words()
}

#[derive(Clone, Hash)]
pub(super) struct WholeRows {
    pub keys: Keys,
    capacity: usize,
}

impl Plan for WholeRows {
    // A padded row has 2^`shift` slots, and a workgroup `slots` of them.
    const PARAMS: &[&str] = &["rows", "length", "shift", "slots", "flip"];
    const ON_HOST: Option<HostKernel<Self>> = Some(host::sort_rows);

    fn routines(&self) -> Vec<Routine<'_>> {
        self.keys.routines()
    }

    template!(wgsl: WholeRows, "ordered/sort_rows.wgsl");
}

/// Gets the number of rows and their padded length. Gives the work that the kernel reads, and a workgroup's slots.
pub(super) type Planner = fn(&Job<'_>, usize, usize) -> Result<(Fused, usize)>;

pub(super) fn share(job: &Job<'_>, rows: usize, padded: usize) -> Result<(Fused, usize)> {
    // With fewer workgroups than this, each takes fewer rows.
    let enough = job.device.runtime().tuning().enough_groups.div_ceil(2);
    let even_share = (rows.saturating_mul(padded) / enough).next_power_of_two();
    let slots = even_share.clamp(padded.max(2 * job.threads), capacity(job.operands[0].node.dtype));
    Ok((lines::fused_with_room(job, &job.operands[0], 1)?, slots))
}

pub(super) fn sort(job: &Job<'_>, order: Order, planner: &super::Planner) -> Result<Vec<Storage>> {
    let (operand, shape) = (&job.operands[0], job.layout.shape());
    let (axis, capacity) = (shape.len() - 1, capacity(operand.node.dtype));
    let (rows, padded) = (job.layout.len() / shape[axis], shape[axis].next_power_of_two());
    let (mut fused, slots) = (planner.whole_rows)(job, rows, padded)?;
    let plan = WholeRows { keys: Keys::of(&fused.program)?, capacity };
    fused.program.results.truncate(order.gives_values.into());
    if order.gives_indices {
        fused.inputs.push(positions(shape));
        let position = fused.program.push(Op::Input(fused.inputs.len() as u16 - 1), DType::I32);
        fused.program.results.push(position);
    }
    let mut invocation = job.invocation(fused);
    invocation.own_cost *= u64::from(padded.ilog2() + 1).pow(2);
    let space = lines::space(&invocation, axis, &job.layout.index_map());
    let results = invocation.allocate_results(shape)?;
    let params = [rows, shape[axis], padded.ilog2() as usize, slots, order.flip()];
    invocation.launch(
        plan,
        &space,
        &results.iter().collect::<Vec<_>>(),
        |_| Access::Single,
        &params,
        rows.div_ceil(slots / padded),
    )?;
    Ok(results)
}
