//! Sums by index into a long vector, in fixed point. Integers add to the same bits in any order, so atomics can take
//! the place of a sort.
//!
//! Each sum has limbs of 32 bits for the whole range of `f32`, and so is exact until it is rounded at the end. A limb is an
//! `i64`, which has room for every carry. The first starts at the largest term, so that most terms reach only that one.

use std::sync::Arc;

use crate::codegen::{Access, Plan, template};
use crate::dtype::DType;
use crate::engine::{Array, Call, Fused, Job, Work};
use crate::error::{Result, error};
use crate::layout::Layout;
use crate::ops::ordered::fused_with_room;
use crate::ops::scaled::power_of_two;
use crate::ops::{Expr, create};
use crate::runtime::Storage;
use crate::s;

/// One more counts infinities: positive ones in its low half, negative ones in its high half, and NaN in both.
const LIMBS: usize = 9;
const TERMS_PER_THREAD: usize = 8;
/// Threads would queue at fewer sums. With fewer terms for each, the limbs would take more memory than a sort.
const MIN_SUMS: usize = 1 << 14;
const MIN_TERMS_PER_SUM: usize = 4;

/// Its fused work gives the positions. Its direct operands are the terms, and the largest exponent field of a finite one.
#[derive(Clone, Hash)]
struct Limbs;

impl Plan for Limbs {
    const PARAMS: &[&str] = &["terms", "sums"];
    const ADDS: bool = true;

    template!(wgsl: Limbs, "gather/limbs.wgsl");
}

pub(super) fn score(call: &Call<'_>) -> f32 {
    let (x, terms, info) = (&call.operands()[0], call.operands()[1].len(), call.device().info());
    let bytes = (x.len() as u64).saturating_mul(8 * (LIMBS as u64 + 1));
    let is_possible = info.features.wide_atomics
        && [DType::I64, DType::F64].into_iter().all(|dtype| info.ensure_takes(dtype).is_ok())
        && x.dtype().register() == DType::F32
        && x.len() == x.shape()[call.axes()[0]]
        && (1..=info.max_buffer_bytes().min(u32::MAX.into())).contains(&bytes)
        && terms > 0;
    match (is_possible, x.len() >= MIN_SUMS && terms / MIN_TERMS_PER_SUM >= x.len()) {
        (true, true) => 0.88,
        (true, false) => 0.05,
        _ => 0.0,
    }
}

/// `x` plus the terms at these positions, all vectors.
pub(super) fn added(x: &Array, positions: &Array, terms: &Array) -> Result<Array> {
    let field = (terms.unhalved()?.bitcast(DType::I32) >> 23) & 0xff;
    let top = field.equal(0xff).select(0, field).max(..).maximum(1).checked()?;
    let zeros = Array::zeros(x.device(), [LIMBS + 1, x.len()], DType::I64);
    let operands = [zeros, positions.cast(DType::I64)?, terms.clone(), top.broadcast_to(terms.shape())];
    let operands = operands.into_iter().map(Array::into_view).collect::<Result<_>>()?;
    let layout = Layout::dense([LIMBS + 1, x.len()])?;
    let limbs = Array::pending(x.device(), Work::Launch(Arc::new(run)), operands, layout, DType::I64)?;

    // The largest term is below 2 to the power of `top - 126`.
    let exponents = Expr(top) - 126 - (create::indices(x.device(), LIMBS)? + 1) * 32;
    let units = power_of_two(&exponents, DType::F64).0.expand_dims(1);
    let (finite, infinities) = ((limbs.slice(s![..-1]).astype(DType::F64) * units).sum(0), limbs.slice(s![-1]));
    let (positive, negative) = (infinities.astype(DType::U32).greater(0), (infinities >> 32).greater(0));
    let sums = positive.select(f64::INFINITY, negative.select(f64::NEG_INFINITY, finite));
    (x.cast(DType::F64)? + (positive & negative).select(f64::NAN, sums)).cast(x.dtype())
}

fn run(job: &Job<'_>) -> Result<Storage> {
    let [zeros, positions, terms, top] = job.operands else { return Err(error!(Argument, "an operand is missing")) };
    let direct = vec![job.stored(terms)?, job.stored(top)?];
    let mut invocation = job.invocation(fused_with_room(job, positions, direct.len())?);
    invocation.direct = direct;
    let (result, terms) = (job.store(Fused::of(job.device, std::slice::from_ref(zeros))?)?, terms.layout.len());
    let space = invocation.space(&Layout::dense([])?.broadcast(&[terms])?.index_map());
    let (params, groups) = ([terms, job.layout.shape()[1]], terms.div_ceil(TERMS_PER_THREAD * job.threads));
    invocation.launch(Limbs, &space, &[&result], |_| Access::Single, &params, groups)?;
    Ok(result)
}
