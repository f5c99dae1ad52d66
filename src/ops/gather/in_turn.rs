//! Sums by index into a vector on the CPU, where one thread that adds the terms in turn is done before a sort would be.

use std::ops::Add;
use std::sync::Arc;

use bytemuck::{Pod, cast_slice};

use crate::codegen::{Access, BLOCK, HostKernel, HostOperands, Plan, Program, Register, Span, Tile};
use crate::dtype::DType;
use crate::engine::{Array, Fused, Job, Work};
use crate::error::Result;
use crate::layout::Layout;
use crate::runtime::Storage;

#[derive(Clone, Hash)]
struct InTurn {
    /// Gives each term and its position.
    terms: Program,
}

impl Plan for InTurn {
    const PARAMS: &[&str] = &["terms", "extent"];
    const ON_HOST: Option<HostKernel<Self>> =
        Some(|plan, operands, params, _| match operands.interface.operands[operands.interface.first_output()].dtype {
            DType::F64 => add(plan, operands, params, f64::add),
            _ => add(plan, operands, params, u64::wrapping_add),
        });
}

/// `x` plus the terms at these positions, all vectors. The sums have 64 bits, so that long ones of `f32` lose nothing.
pub(super) fn added(x: &Array, positions: &Array, terms: &Array) -> Result<Array> {
    let wide = if x.dtype().is_float() { DType::F64 } else { DType::I64 };
    let operands = [x.cast(wide)?, terms.cast(wide)?, positions.clone()].into_iter().map(Array::into_view);
    let (work, layout) = (Work::Launch(Arc::new(run)), Layout::dense(x.shape())?);
    Array::pending(x.device(), work, operands.collect::<Result<_>>()?, layout, wide)?.cast(x.dtype())
}

fn run(job: &Job<'_>) -> Result<Storage> {
    let mut fused = Fused::of(job.device, &job.operands[1..])?;
    let (plan, terms) = (InTurn { terms: fused.program.clone() }, fused.shape[0]);
    fused.program.results.truncate(1);
    let (result, invocation) = (job.store(Fused::of(job.device, &job.operands[..1])?)?, job.invocation(fused));
    let space = invocation.space(&Layout::dense([])?.broadcast(&[terms])?.index_map()).fold(&[&[], &[0]]);
    invocation.launch(plan, &space, &[&result], |_| Access::Single, &[terms, job.layout.len()], 1)?;
    Ok(result)
}

fn add<T: Pod>(plan: &InTurn, operands: &HostOperands<'_>, params: &[u32], add: impl Fn(T, T) -> T) {
    let [terms, extent] = std::array::from_fn(|k| params[k] as usize);
    let Some(buffer) = operands.buffer(operands.interface.first_output()) else { return };
    // SAFETY: the launch has one workgroup.
    let sums = unsafe { buffer.elements_mut::<T>(0..extent) };
    let mut machine = operands.machine_for(&plan.terms, BLOCK);
    for start in (0..terms).step_by(BLOCK) {
        let tile = Tile { rows: Span { group: 0, start: 0, len: 1 }, columns: Span::within(1, start, BLOCK, terms) };
        let mut source = |input, register: &mut Register| operands.lend_or_load(input, tile, register);
        let blocks = machine.run_borrowing(tile.lanes(), &mut source, None);
        for (&term, &position) in cast_slice::<_, T>(blocks[0]).iter().zip(cast_slice::<_, u32>(blocks[1])) {
            if let Some(sum) = sums.get_mut(position as usize) {
                *sum = add(*sum, term);
            }
        }
    }
}
