//! Operands for the matrix units, which load octets: eight neighbouring halves at an aligned address.

use std::sync::Arc;

use smallvec::smallvec;

use super::tiles::{LINE_ALIGNMENT, MIN_ALIGNED_LINE};
use crate::codegen::{Access, Plan, template};
use crate::engine::{Array, Fused, Job, Work};
use crate::error::Result;
use crate::layout::{Dims, Layout};
use crate::runtime::Storage;

pub(in crate::ops) const OCTET: usize = 8;

/// Copies lines, and pads each with zeros.
#[derive(Clone, Hash)]
struct Octets;

impl Plan for Octets {
    const PARAMS: &[&str] = &["quads", "line_quads", "length"];
    const STORES_RESULTS: bool = true;

    template!(wgsl: Octets, "matmul/octets.wgsl");
}

pub(super) fn lies_by_columns(x: &Array) -> bool {
    let (strides, last) = (x.layout().index_map().strides, x.ndim() - 1);
    (1..strides[last].unsigned_abs()).contains(&strides[last - 1].unsigned_abs())
}

pub(in crate::ops) fn lies_in_octets(x: &Array, along: usize) -> bool {
    let (map, aligned) = (x.layout().index_map(), |offset: isize| offset.unsigned_abs().is_multiple_of(OCTET));
    let in_line = |(axis, &stride): (usize, &isize)| if axis == along { stride == 1 } else { aligned(stride) };
    x.shape()[along].is_multiple_of(OCTET) && aligned(map.base) && map.strides.iter().enumerate().all(in_line)
}

/// The same matrices in whole octets, perhaps with zeros after them, and whether the octets run along the rows. They
/// are copied only if they must be.
pub(super) fn in_octets(x: &Array) -> Result<(Array, bool)> {
    let x = x.worth_storing()?;
    let (by_rows, last) = (!lies_by_columns(&x), x.ndim() - 1);
    let along = if by_rows { last } else { last - 1 };
    if lies_in_octets(&x, along) {
        return Ok((x, by_rows));
    }
    let order: Vec<_> = (0..last - 1).chain([2 * last - 1 - along, along]).collect();
    let lines = x.permute_dims(&order[..]);
    let mut shape = Dims::from_slice(lines.shape());
    shape[last] = shape[last].next_multiple_of(if shape[last] < MIN_ALIGNED_LINE { OCTET } else { LINE_ALIGNMENT });
    let (work, operands) = (Work::Launch(Arc::new(copy)), smallvec![lines.view()?.clone()]);
    Ok((Array::pending(x.device(), work, operands, Layout::dense(shape)?, x.dtype())?.permute_dims(order), by_rows))
}

fn copy(job: &Job<'_>) -> Result<Storage> {
    let (shape, lines) = (job.layout.shape(), &job.operands[0]);
    let invocation = job.invocation(Fused::loading(shape, vec![job.stored(lines)?]));
    let (last, quads) = (shape.len() - 1, job.layout.len() / 4);
    let space = invocation.space(&job.layout.index_map()).fold(&[&(0..last).collect::<Dims>(), &[last]]);
    let result = invocation.allocate_result(shape)?;
    let params = [quads, shape[last] / 4, lines.layout.shape()[last]];
    let access = |operand: usize| [Access::Single, Access::Vector][operand];
    invocation.launch(Octets, &space, &[&result], access, &params, quads.div_ceil(job.threads))?;
    Ok(result)
}
