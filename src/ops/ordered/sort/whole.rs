//! Sorts short rows, as many to a workgroup as its memory holds.
//!
//! A bitonic network orders pairs of key and position, which are all distinct, so the result is stable. Rows are padded
//! to a power of two with pairs that come last. The elements themselves are fetched once their places are known.

use super::{Order, give_positions, host};
use crate::codegen::{Access, HostKernel, Plan, template, Routine};
use crate::dtype::DType;
use crate::engine::{Fused, Job};
use crate::error::Result;
use crate::hal::{Backend, WORKGROUP};
use crate::ops::ordered::keys::Keys;
use crate::ops::ordered::lines;
use crate::runtime::Storage;

/// The elements that pay for setting up a CPU workgroup.
const HOST_ELEMENTS: usize = 1 << 13;
/// With fewer workgroups than this, each takes fewer rows.
const ENOUGH_GROUPS: usize = 512;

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

pub(super) fn sort(job: &Job<'_>, order: Order) -> Result<Storage> {
    let (operand, shape) = (&job.operands[0], job.layout.shape());
    let (axis, capacity) = (shape.len() - 1, capacity(operand.node.dtype));
    let (rows, padded) = (job.layout.len() / shape[axis], shape[axis].next_power_of_two());
    let (mut fused, slots) = if job.device.info().backend() == Backend::Cpu {
        (Fused::loading(shape, vec![job.stored(operand)?]), HOST_ELEMENTS)
    } else {
        let even_share = (rows.saturating_mul(padded) / ENOUGH_GROUPS).next_power_of_two();
        (Fused::of(job.device, job.operands)?, even_share.clamp(padded.max(2 * WORKGROUP), capacity))
    };
    let plan = WholeRows { keys: Keys::of(&fused.program)?, capacity };
    if order.gives_indices {
        give_positions(&mut fused);
    }
    let invocation = job.invocation(fused);
    let space = lines::space(&invocation, axis, &job.layout.index_map());
    let result = invocation.allocate_result(shape)?;
    let params = [rows, shape[axis], padded.ilog2() as usize, slots, order.flip()];
    invocation.launch(plan, &space, &[&result], |_| Access::Single, &params, rows.div_ceil(slots / padded))?;
    Ok(result)
}
