//! Reductions to short vectors whose components share most of their work, like forces summed over all pairs.
//!
//! The short axis unrolls into a program with one result for each component, in which equal steps are one.

use std::sync::Arc;

use super::MAX_UNROLLED;
use super::kernel::{self, Method};
use crate::codegen::{Op, Step, Value};
use crate::engine::{Fused, Job, Place};
use crate::error::Result;
use crate::layout::{Dims, Layout};
use crate::runtime::Storage;

/// With fewer elements in all, or behind each result, the launches that join the components cost more than is saved.
const MIN_ELEMENTS: usize = 1 << 22;
const MIN_COUNT: usize = 64;
/// The search for equal steps is quadratic.
const MAX_STEPS: usize = 96;

/// Runs the reduction, if this way saves a third of its steps.
pub(super) fn run(method: Method, job: &Job<'_>, fused: &Fused, axes: &[usize]) -> Result<Option<Storage>> {
    let (shape, steps) = (&fused.shape, fused.program.steps.len());
    let count: usize = axes.iter().map(|&axis| shape[axis]).product();
    if fused.program.results.len() > 1
        || steps > MAX_STEPS
        || count < MIN_COUNT
        || count * job.layout.len() < MIN_ELEMENTS
    {
        return Ok(None);
    }
    let short = (0..shape.len()).filter(|axis| !axes.contains(axis) && (2..=MAX_UNROLLED).contains(&shape[*axis]));
    let pays = |(axis, unrolled): &(usize, Fused)| {
        3 * unrolled.program.steps.len() <= 2 * steps * shape[*axis] && kernel::fits(job, unrolled)
    };
    let Some((axis, unrolled)) = short.map(|axis| (axis, unroll(fused, axis))).find(pays) else { return Ok(None) };

    let axis = axis - axes.iter().filter(|&&reduced| reduced < axis).count();
    let component = Layout::dense(job.layout.narrow(axis, 0, 1)?.shape())?;
    let result = job.allocate(job.layout.shape(), job.dtype)?;
    for (k, storage) in kernel::passes(method, job, unrolled, axes, &component)?.into_iter().enumerate() {
        let place = Place { storage: Some(Arc::new(storage)), dtype: job.dtype, map: component.index_map() };
        let region = job.layout.narrow(axis, k, 1)?.index_map();
        job.invocation(Fused::loading(component.shape(), vec![place])).run_elementwise(&[&result], &region, false)?;
    }
    Ok(Some(result))
}

/// The same work with extent 1 on this axis, and a result for each position that it had there.
fn unroll(fused: &Fused, axis: usize) -> Fused {
    let mut shape = Dims::from_slice(&fused.shape);
    let extent = std::mem::replace(&mut shape[axis], 1);
    let mut unrolled = Fused::loading(&shape, Vec::new());
    (unrolled.constants, unrolled.choices) = (fused.constants.clone(), fused.choices.clone());
    for position in 0..extent {
        let inputs: Vec<_> = fused.inputs.iter().map(|place| input(&mut unrolled, place, axis, position)).collect();
        let mut values = Vec::<Value>::new();
        for step in &fused.program.steps {
            let op = match step.op {
                Op::Input(k) => Op::Input(inputs[usize::from(k)]),
                Op::Lookup(k, address) => Op::Lookup(inputs[usize::from(k)], values[usize::from(address)]),
                Op::Apply(form, arguments) => Op::Apply(form, arguments.map(|value| values[usize::from(value)])),
                same @ (Op::Constant(_) | Op::Argument(_)) => same,
            };
            values.push(match unrolled.program.steps.iter().position(|&known| known == Step { op, ..*step }) {
                Some(known) => known as Value,
                None => unrolled.program.push(op, step.dtype),
            });
        }
        unrolled.program.results.push(values[usize::from(fused.program.results[0])]);
    }
    unrolled
}

/// The number of the input that reads `place` at this position of the axis. Adds it if it is new.
fn input(fused: &mut Fused, place: &Place, axis: usize, position: usize) -> u16 {
    let mut map = place.map.clone();
    map.base += std::mem::take(&mut map.strides[axis]) * position as isize;
    let buffer = |place: &Place| (place.storage.as_ref().map(Arc::as_ptr), place.dtype);
    let known = fused.inputs.iter().position(|other| buffer(other) == buffer(place) && other.map == map);
    known.unwrap_or_else(|| {
        fused.inputs.push(Place { storage: place.storage.clone(), dtype: place.dtype, map });
        fused.inputs.len() - 1
    }) as u16
}
