//! Binary search in a sorted array.

use std::sync::Arc;

use bytemuck::cast_slice;

use super::keys::Keys;
use super::lines::{self, LINE, PART, POSITION};
use crate::codegen::{Access, BLOCK, HostKernel, HostOperands, Op, Plan, Routine, Span, Tile, template};
use crate::dtype::DType;
use crate::engine::{
    Algorithm, Array, Call, Fused, Implementation, Job, Literals, Operand, Operation, Output, Value, View, Work,
};
use crate::error::{Result, ensure};
use crate::layout::{Dims, IndexMap, Layout};
use crate::ops::Expr;
use crate::ops::integers::compare_inexactly;
use crate::runtime::Storage;
use crate::scalar::Scalar;

#[derive(Clone, Copy)]
struct Planner {
    /// The values, as the kernel takes them.
    values: fn(&Job<'_>, &View) -> Result<Fused>,
    /// The values of a workgroup, given its threads.
    per_group: fn(usize) -> usize,
}

const GPU: Planner =
    Planner { values: |job, values| lines::fused_with_room(job, values, 1), per_group: |threads| threads };
const HOST: Planner = Planner { values: lines::stored, per_group: |_| HOST_VALUES };
const HOST_VALUES: usize = 32 * BLOCK;

impl Array {
    /// For each of `values`, the number of this array's elements that come before it, as `i32`: the first place where
    /// it could be inserted. This array has one axis, and is in the order that [`sort`](Array::sort) gives.
    ///
    /// ```
    /// # use gridstride::{Array, Device};
    /// let edges = Array::from_slice(&Device::best()?, [4], &[1, 2, 2, 5]);
    /// let values = Array::from_slice(edges.device(), [3], &[0, 2, 9]);
    /// assert_eq!(edges.searchsorted(&values).to_vec::<i32>()?, [0, 1, 4]);
    /// assert_eq!(edges.searchsorted_right(&values).to_vec::<i32>()?, [0, 3, 4]);
    /// # Ok::<(), gridstride::Error>(())
    /// ```
    #[track_caller]
    pub fn searchsorted(&self, values: impl Into<Operand>) -> Array {
        self.device().call("searchsorted", [self.into(), values.into()], None)
    }

    /// As [`searchsorted`](Array::searchsorted), but the last such place: NumPy's `side='right'`.
    #[track_caller]
    pub fn searchsorted_right(&self, values: impl Into<Operand>) -> Array {
        self.device().call("searchsorted_right", [self.into(), values.into()], None)
    }
}

pub(super) fn operations() -> Vec<Operation> {
    let left = (operation("searchsorted", false)
        .operand("x|a")
        .operand("v")
        .attribute("side", "left")
        .attribute("sorter", None::<f64>))
    .description("For each of `v`, its first place in a sorted vector, or with `'right'` its last.")
    .entry(|a| {
        let name = if a.choice("side", &["left", "right"])? == "left" { "searchsorted" } else { "searchsorted_right" };
        let sorted = match a.optional_array("sorter", None)? {
            Some(order) => Value::Array(a.x()?.take(&order, 0)),
            None => a.get("x")?,
        };
        let operands = &mut [sorted, a.get("v")?];
        a.pass_on(name, operands)
    });
    let right = operation("searchsorted_right", true).unnamed_operands(&["x", "v"]);
    vec![left, right.description("`searchsorted` with `side='right'`.")]
}

fn operation(name: &str, right: bool) -> Operation {
    let rule = |call: &Call<'_>| {
        let [sorted, values] = call.exactly()?;
        ensure!(sorted.ndim() == 1, Shape, "the sorted array needs one axis, but has shape {:?}", sorted.shape());
        call.common_type()?;
        Ok(vec![Output::new(values.shape(), DType::I32)])
    };
    let bisection =
        Algorithm::with_name("bisection").suitability(|_| 0.8).planned([GPU, HOST], move |call, planner| {
            let ([sorted, values], dtype) = (call.exactly()?, call.common_type()?);
            if sorted.is_empty() {
                return call.pending(Work::Constant(Scalar::Int(0)), []);
            }
            let search = |values: &Array, right| {
                let operands =
                    [sorted.cast(values.dtype())?, values.clone()].map(|array| array.stop_gradient().into_view());
                let (work, layout) =
                    (Work::Launch(Arc::new(move |job| search(job, right, planner))), Layout::dense(values.shape())?);
                Array::pending(call.device(), work, operands.into_iter().collect::<Result<_>>()?, layout, DType::I32)
            };
            if !compare_inexactly(sorted, values) && !compare_inexactly(values, sorted) {
                return Ok(Implementation::composition([search(&values.cast(dtype)?, right)?]));
            }
            // The sorted type has nothing between a value and what that becomes in it, so only the side is left to choose.
            let near = match call.literal(1) {
                Some(literal) => Array::literal(call.device(), literal, sorted.dtype().register())?,
                None => values.cast(sorted.dtype().register())?,
            };
            let is_after = Expr(near.clone()).zip(if right { "less_equal" } else { "less" }, values);
            let places = is_after.select(search(&near, true)?, search(&near, false)?);
            Ok(Implementation::expression(call.expr(1).map("isnan").select(sorted.len(), places)))
        });
    Operation::with_name(name, rule).literals(Literals::Compared).algorithm(bisection)
}

#[derive(Clone, Hash)]
struct Search {
    keys: Keys,
}

impl Plan for Search {
    const PARAMS: &[&str] = &["values", "length", "right"];
    const ON_HOST: Option<HostKernel<Self>> = Some(search_on_host);

    fn routines(&self) -> Vec<Routine<'_>> {
        self.keys.routines()
    }

    template!(wgsl: Search, "ordered/search.wgsl");
}

/// The values form one line, and the sorted elements are its parts.
fn search(job: &Job<'_>, right: bool, planner: Planner) -> Result<Storage> {
    let (sorted, values, shape) = (&job.operands[0], &job.operands[1], job.layout.shape());
    let (mut fused, per_group) = ((planner.values)(job, values)?, (planner.per_group)(job.threads));
    let plan = Search { keys: Keys::of(&fused.program)? };
    fused.program.results[0] = fused.program.push(Op::Argument(0), DType::I32);
    let (mut invocation, mut elements) = (job.invocation(fused), job.stored(sorted)?);
    let stride = elements.map.strides[0];
    elements.map = IndexMap { base: elements.map.base, strides: shape.iter().map(|_| 0).collect() };
    invocation.direct.push(elements);

    let (count, length, direct) = (job.layout.len(), sorted.layout.len(), invocation.fused.inputs.len());
    invocation.own_cost *= u64::from(length.max(1).ilog2() + 1);
    let space = invocation.space(&job.layout.index_map()).fold(&[&[], &(0..shape.len()).collect::<Dims>()]);
    let space = space.with_group(length, |operand| if operand == direct { stride } else { 0 });
    let (result, params) = (invocation.allocate_result(shape)?, [count, length, right.into()]);
    invocation.launch(plan, &space, &[&result], |_| Access::Single, &params, count.div_ceil(per_group))?;
    Ok(result)
}

/// The keys of a short sorted array are computed once. In a long one, a block of values is searched for in step, so that each
/// round's keys are computed together.
fn search_on_host(plan: &Search, operands: &HostOperands<'_>, params: &[u32], group: usize) {
    let [count, length, right] = std::array::from_fn(|k| params[k] as usize);
    let (mut machine, mut wanted, mut probed) = (plan.keys.on_host(), Vec::new(), Vec::new());
    let (rows, width) =
        (Span { group: LINE, start: 0, len: 1 }, operands.interface.operands[0].dtype.register().size());
    let (own, mut table) = (group * HOST_VALUES..count.min((group + 1) * HOST_VALUES), Vec::new());
    let is_short = length <= own.len() * length.ilog2() as usize;
    for start in (0..if is_short { length } else { 0 }).step_by(BLOCK) {
        let columns = Span::within(PART, start, BLOCK, length);
        machine.extend(&mut table, columns.len, |block| operands.load(1, Tile { rows, columns }, block));
    }
    for start in own.step_by(BLOCK) {
        let columns = Span::within(POSITION, start, BLOCK, count);
        machine.load(&mut wanted, operands, 0, columns);
        let mut places = vec![0_u32; columns.len];
        for (place, &wanted) in places.iter_mut().zip(&wanted).filter(|_| is_short) {
            *place = match right {
                0 => table.partition_point(|&key| key < wanted),
                _ => table.partition_point(|&key| key <= wanted),
            } as u32;
        }
        for step in (0..=length.ilog2()).rev().map(|level| 1 << level).filter(|_| !is_short) {
            probed.clear();
            machine.extend(&mut probed, places.len(), |block| {
                for (element, &place) in block.chunks_mut(width).zip(&places) {
                    let columns = Span { group: PART, start: length.min(place as usize + step) - 1, len: 1 };
                    operands.load(1, Tile { rows, columns }, element);
                }
            });
            for ((place, probed), wanted) in places.iter_mut().zip(&probed).zip(&wanted) {
                if *place as usize + step <= length && (probed < wanted || (right != 0 && probed == wanted)) {
                    *place += step as u32;
                }
            }
        }
        // SAFETY: each value belongs to one workgroup, and the result is dense.
        unsafe { operands.store(0, Tile { rows, columns }, cast_slice(&places)) };
    }
}
