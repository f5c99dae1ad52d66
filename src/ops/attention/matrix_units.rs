//! Attention over halves on a GPU's matrix units. The weights are rounded to halves, and all sums are `f32`.

use super::kernel::{self, PARAMS, Roles, Task, Tile};
use crate::codegen::{Plan, template};
use crate::dtype::DType;
use crate::engine::{Algorithm, Array, Call, Invocation, Job};
use crate::error::Result;
use crate::hal::MatrixUnits;
use crate::ops::matmul::octets::{OCTET, lies_in_octets};
use crate::ops::matmul::units;
use crate::runtime::Storage;

/// The extent of the units' matrices.
const BLOCK: usize = 16;
const WARPS: usize = 4;
const WARP: usize = 32;
/// A warp keeps its lines, and their sums, in registers.
const MAX_SIZE: usize = 128;

#[derive(Clone, Hash)]
struct Units {
    roles: Roles,
    dtype: DType,
    /// The blocks along a line, along the lines that a warp holds, and along those that are streamed at a time.
    chunks: usize,
    held: usize,
    streamed: usize,
}

impl Plan for Units {
    const PARAMS: &[&str] = PARAMS;

    fn own_threads(&self) -> Option<usize> {
        Some(WARPS * WARP)
    }

    template!(wgsl: Units, "attention/matrix_units.wgsl");
    template!(opencl: Units, "attention.cl");
}

pub(super) fn algorithm() -> Algorithm {
    let in_octets = |x: Array| if lies_in_octets(&x, x.ndim() - 1) { Ok(x) } else { x.copy() };
    Algorithm::with_name("matrix_units")
        .suitability(|call| if suits(call) { 0.8 } else { 0.0 })
        .implementation_for_gpus(move |call| kernel::implement(call, (OCTET, in_octets), launch))
}

fn suits(call: &Call<'_>) -> bool {
    let Some((heads, extents)) = kernel::extents(call) else { return false };
    let has_room = match units::of(call.device(), heads.dtype()) {
        Some(MatrixUnits::Cooperative { block, subgroup }) => {
            (block, subgroup) == (BLOCK, WARP) && call.device().info().workgroup_memory_bytes() >= 32 << 10
        }
        found => found.is_some(),
    };
    has_room
        && extents.size.max(extents.value_size) <= MAX_SIZE
        && heads.arrays.iter().take(4).all(|x| x.dtype() == heads.dtype())
}

fn launch(job: &Job<'_>, task: &Task) -> Result<Vec<Storage>> {
    let (dtype, chunks) = (job.operands[0].node.dtype, task.extents.size.max(task.extents.value_size).div_ceil(BLOCK));
    let is_cooperative = matches!(units::of(job.device, dtype), Some(MatrixUnits::Cooperative { .. }));
    // Larger tiles would leave too little workgroup memory, or too few registers, for a second workgroup.
    let is_roomy = !is_cooperative && chunks <= 4;
    let fills_tall_tiles =
        task.extents.matrices() * task.held() >= 4 * WARPS * BLOCK * job.device.runtime().tuning().units;
    let held = 1 + usize::from(is_roomy && fills_tall_tiles && !task.roles.has_slopes());
    let streamed = if is_roomy { 4 } else { 2 };
    let tile = Tile { held: WARPS * held * BLOCK, streamed: streamed * BLOCK, width: MAX_SIZE, for_each_unit: 2 };
    let adapt = |invocation: &mut Invocation<'_>, roles: &Roles| {
        invocation.own_cost /= 4;
        // An octet is a quad of words. Addresses still count halves.
        let halves = if roles.is_forward() { 3 } else { 4 };
        invocation.direct[..halves].iter_mut().for_each(|place| place.dtype = DType::U32);
    };
    task.launch(job, (Units { roles: task.roles, dtype, chunks, held, streamed }, tile), adapt)
}
