//! Joining arrays.

use std::borrow::Borrow;
use std::sync::Arc;

use super::Expr;
use super::composed::short;
use super::create::indices;
use super::gather::pick_for;
use crate::engine::{
    Algorithm, Array, Attributes, Call, Device, Fused, Implementation, Job, Linearity, Operation, Output, Value, Work,
};
use crate::error::{Result, ensure, error};
use crate::layout::{Axes, Dims};
use crate::runtime::{MAX_ELEMENTS, Storage};

/// A join that fuses reads every part for each element. That pays while launches cost more than elements do.
const MAX_FUSED_PARTS: usize = 4;
const MAX_FUSED_LEN: usize = 1 << 18;

/// Joins arrays along an existing axis, in their common type. The other extents must agree.
#[track_caller]
pub fn concat(arrays: impl IntoIterator<Item: Borrow<Array>>, axis: impl Into<Axes>) -> Array {
    join("concat", arrays, |device, arrays| concatenate(device, arrays, &axis.into()))
}

/// Joins arrays of one shape along a new axis, in their common type.
#[track_caller]
pub fn stack(arrays: impl IntoIterator<Item: Borrow<Array>>, axis: impl Into<Axes>) -> Array {
    join("stack", arrays, |device, arrays| {
        let first = arrays[0].shape();
        if let Some(other) = arrays.iter().find(|array| array.shape() != first) {
            return Err(error!(Shape, "shapes {first:?} and {:?} differ", other.shape()));
        }
        let axis = axis.into().single(first.len() + 1)?;
        concatenate(device, &arrays.iter().map(|array| array.expand_dims(axis)).collect::<Vec<_>>(), &axis.into())
    })
}

/// Joins arrays along their first axis. A vector counts as one row.
#[track_caller]
pub fn vstack(arrays: impl IntoIterator<Item: Borrow<Array>>) -> Array {
    let rows = |x: &Array| if x.ndim() < 2 { x.reshape([1, x.len()]) } else { x.clone() };
    join("vstack", arrays, |_, arrays| Ok(concat(arrays.iter().map(rows), 0)))
}

/// Joins arrays along their second axis, or vectors end to end.
#[track_caller]
pub fn hstack(arrays: impl IntoIterator<Item: Borrow<Array>>) -> Array {
    let with_axis = |x: &Array| if x.ndim() == 0 { x.expand_dims(0) } else { x.clone() };
    join("hstack", arrays, |_, arrays| Ok(concat(arrays.iter().map(with_axis), usize::from(arrays[0].ndim() > 1))))
}

/// Joins arrays along their second axis. A vector counts as one column.
#[track_caller]
pub fn column_stack(arrays: impl IntoIterator<Item: Borrow<Array>>) -> Array {
    let columns = |x: &Array| if x.ndim() < 2 { x.reshape([x.len(), 1]) } else { x.clone() };
    join("column_stack", arrays, |_, arrays| Ok(concat(arrays.iter().map(columns), 1)))
}

/// Runs `body` on at least one array, none of which has failed.
#[track_caller]
pub(super) fn join(
    name: &str,
    arrays: impl IntoIterator<Item: Borrow<Array>>,
    body: impl FnOnce(&Device, &[Array]) -> Result<Array>,
) -> Array {
    let arrays: Vec<Array> = arrays.into_iter().map(|array| array.borrow().clone()).collect();
    match arrays.iter().find(|array| array.view().is_err()).or(arrays.first()) {
        Some(array) => array.derive(name, || body(array.device(), &arrays)),
        None => Array::attempt(&Device::nowhere(), name, || Err(error!(Argument, "needs at least one array"))),
    }
}

fn concatenate(device: &Device, arrays: &[Array], axis: &Axes) -> Result<Array> {
    let axis = axis.single(arrays[0].ndim())?;
    let extent = |array: &Array| array.shape().get(axis).copied().unwrap_or(0);
    let starts =
        arrays.iter().scan(0_usize, |end, array| Some(std::mem::replace(end, end.saturating_add(extent(array)))));
    // Where each part starts, so that the gradient of one need not add up those before it.
    let attributes = Attributes::along(&[axis]).with("starts", starts.collect::<Vec<_>>());
    Ok(device.call("concat", arrays, Some(&attributes)))
}

pub(super) fn operations() -> Vec<Operation> {
    let regions = Algorithm::with_name("regions").suitability(|_| 0.8).implementation(|call| {
        let (axis, dtype) = (call.axes()[0], call.output()?.dtype());
        let parts = call.operands().iter().filter(|part| !part.is_empty()).map(|part| part.cast(dtype));
        call.pending(Work::Launch(Arc::new(move |job| fill_regions(job, axis))), &parts.collect::<Result<Vec<_>>>()?)
    });
    let lookup = Algorithm::with_name("lookup").suitability(|call| {
        let len = call.output().map_or(0, |output| output.shape().iter().product());
        let is_near = |part: &Array| part.view().is_ok_and(|view| view.node.layout.len() <= MAX_ELEMENTS);
        let suits = call.operands().len() <= MAX_FUSED_PARTS && call.operands().iter().all(is_near);
        if suits && (1..=MAX_FUSED_LEN).contains(&len) { 0.85 } else { 0.0 }
    });
    let declared = |operation: Operation| operation.operand_list("arrays").attribute("axis", 0);
    vec![
        declared(Operation::with_name("concat", rule))
            .aliases(&["concatenate"])
            .description("Joins arrays along an axis. With `None` for that, they are flattened first.")
            .entry(|a| {
                let arrays = a.arrays("arrays")?;
                Ok(match a.get::<Option<isize>>("axis")? {
                    Some(axis) => concat(arrays, axis),
                    None => concat(arrays.iter().map(|array| array.reshape([-1])), 0),
                })
            })
            .algorithm(regions)
            .algorithm(lookup.implementation_for_gpus(by_lookup))
            .linear(Linearity::Joint, |call, part, gradient| {
                let (axis, starts) = (call.axes()[0], call.given("starts").and_then(Value::items).unwrap_or_default());
                let start = starts.get(part).ok_or_else(|| error!(Argument, "the parts' places are missing"))?;
                gradient.part(axis, start.read()?, call.operands()[part].shape()[axis])
            }),
        declared(Operation::shorthand("stack"))
            .description("Joins arrays of one shape along a new axis.")
            .entry(|a| Ok(stack(a.arrays("arrays")?, a.axis()?))),
        (short("vstack", |a| Ok(vstack(a.arrays("arrays")?))).operand_list("arrays|tup"))
            .description("Joins arrays along their first axis, with a vector as one row."),
        (short("hstack", |a| Ok(hstack(a.arrays("arrays")?))).operand_list("arrays|tup"))
            .description("Joins arrays along their second axis, or vectors end to end."),
        (short("column_stack", |a| Ok(column_stack(a.arrays("arrays")?))).operand_list("arrays|tup"))
            .description("Joins arrays along their second axis, with a vector as one column."),
    ]
}

fn rule(call: &Call<'_>) -> Result<Vec<Output>> {
    let (axis, first) = (call.axes()[0], call.operands()[0].shape());
    let mut shape = Dims::from_slice(first);
    for other in call.operands()[1..].iter().map(Array::shape) {
        let agree = other.len() == first.len() && (0..first.len()).all(|k| k == axis || other[k] == first[k]);
        ensure!(agree, Shape, "shapes {first:?} and {other:?} differ on another axis than {axis}");
        shape[axis] = shape[axis].saturating_add(other[axis]);
    }
    Ok(vec![Output::new(shape, call.common_type()?)])
}

/// Picks from every part at the nearest position that it has, and selects. That fuses with the work before and after.
fn by_lookup(call: &Call<'_>) -> Result<Implementation> {
    let (axis, output) = (call.axes()[0], call.output()?);
    let others: Vec<_> = (0..output.shape().len()).filter(|&other| other != axis).collect();
    let positions = Expr(indices(call.device(), output.shape()[axis])?.0.expand_dims(others));
    let (mut joined, mut start) = (None, 0);
    for part in call.operands().iter().filter(|part| !part.is_empty()) {
        let picked = match part.shape()[axis] {
            1 => part.broadcast_to(output.shape()),
            extent => pick_for(part, &(&positions - start).zip("maximum", 0).zip("minimum", extent - 1).0, axis, true)?,
        };
        let picked = picked.cast(output.dtype())?;
        joined = Some(match joined {
            Some(earlier) => positions.zip("less", start).select(earlier, picked).0,
            None => picked,
        });
        start += part.shape()[axis];
    }
    Ok(Implementation::composition(joined))
}

/// Each part's pending work writes straight to its region.
fn fill_regions(job: &Job<'_>, axis: usize) -> Result<Storage> {
    // Whatever the parts read runs first, so that a chain of joins does not hold all its results at once.
    let parts = job.operands.iter().map(|part| Fused::of(job.device, std::slice::from_ref(part)));
    let parts = parts.collect::<Result<Vec<_>>>()?;
    let storage = job.allocate(job.layout.shape(), job.dtype)?;
    let mut start = 0;
    for part in parts {
        let count = part.shape[axis];
        job.invocation(part).run_elementwise(
            &[&storage],
            &job.layout.narrow(axis, start, count)?.index_map(),
            false,
        )?;
        start += count;
    }
    Ok(storage)
}
