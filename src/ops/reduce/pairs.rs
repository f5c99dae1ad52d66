//! Reductions over all pairs of lines of two arrays, such as distances. They tile as a matrix product does, and its
//! kernel runs them, with the fused work in place of the multiplication.

use super::{Partner, Reducer, without};
use crate::codegen::{Op, Plan, Program, Rendered, Routine, Takes, Text};
use crate::engine::{Fused, Job, Place};
use crate::error::Result;
use crate::layout::{Dims, Folded, IndexMap};
use crate::ops::fused::prologue;
use crate::ops::matmul::grid::{BATCH, COLUMNS, Extents, Grid, ROWS};
use crate::ops::matmul::tiled::{self, Tiled};
use crate::ops::matmul::tiles::{Product, Right};
use crate::runtime::Storage;

/// Shorter lines have too little to share. Longer ones would lose accuracy, since they are combined in order.
const LENGTHS: std::ops::RangeInclusive<usize> = 8..=2048;
/// With fewer lines on a side, or fewer pairs, the tiles or the device are half empty.
const MIN_LINES: usize = 32;
const MIN_PAIRS: usize = 1 << 16;
/// The program is repeated for each of a thread's results.
const MAX_STEPS: usize = 16;

#[derive(Clone, Hash)]
struct Pairs {
    tiled: Tiled,
    term: Program,
    combine: Program,
}

impl Plan for Pairs {
    const PARAMS: &[&str] = crate::ops::matmul::grid::params!("identity0", "identity1");
    const STORES_RESULTS: bool = true;

    fn own_threads(&self) -> Option<usize> {
        self.tiled.own_threads()
    }

    fn routines(&self) -> Vec<Routine<'_>> {
        let pair = Takes::Pair(self.combine.dtype(0));
        vec![Routine::new("term", &self.term, pair), Routine::new("combine", &self.combine, Takes::Values(2))]
    }

    fn wgsl(&self, io: &Text<'_>) -> Rendered {
        self.tiled.wgsl(io)
    }
}

/// Runs the reduction, if it is of this kind.
pub(super) fn run(reducer: &Reducer, job: &Job<'_>, fused: &Fused, axes: &[usize]) -> Result<Option<Storage>> {
    let (Fused { shape, program, inputs, .. }, dtype) = (fused, job.dtype);
    let is_plain = job.device.planner([true, false])
        && job.layout.len() >= MIN_PAIRS
        && reducer.partner(dtype) == Partner::None
        && inputs.len() == 2
        && inputs.iter().all(|input| input.storage.is_some() && input.dtype.register() == dtype)
        && program.steps.len() <= MAX_STEPS
        && !program.steps.iter().any(|step| matches!(step.op, Op::Lookup(..)));
    if !is_plain {
        return Ok(None);
    }
    let kept: Dims = (0..shape.len()).filter(|axis| !axes.contains(axis)).collect();
    let moves = |input: usize, axis: usize| inputs[input].map.strides[axis] != 0;
    // The columns are neighbours in the result.
    let right = usize::from(kept.iter().rfind(|&&axis| shape[axis] > 1).is_some_and(|&axis| moves(1, axis)));
    let sides = [1 - right, right];
    let mut groups = <[Dims; 3]>::default();
    for (place, &axis) in kept.iter().enumerate() {
        let group = match sides.map(|input| moves(input, axis)) {
            [true, false] => ROWS,
            [false, true] => COLUMNS,
            _ => BATCH,
        };
        groups[group].push(place);
    }
    let [batches, rows, columns] = groups.each_ref().map(|group| group.iter().map(|&k| shape[kept[k]]).product());
    let lines = Folded::new(shape, sides.map(|input| inputs[input].map.clone())).fold(&[axes]);
    let extents = Extents { batches, rows, columns, inner: lines.len(0) };
    if lines.ranks() != [1] || !LENGTHS.contains(&extents.inner) || rows.min(columns) < MIN_LINES {
        return Ok(None);
    }

    let mut stored = Fused::storing(&without(shape, axes), dtype);
    let mut term = prologue::join(Fused { inputs: Vec::new(), ..fused.clone() }, &mut stored);
    for step in &mut term.steps {
        if let Op::Input(input) = step.op {
            step.op = Op::Argument((usize::from(input) == right).into());
        }
    }
    let mut invocation = job.invocation(stored);
    let across_lines = |Place { map, .. }: &Place| IndexMap {
        base: map.base,
        strides: kept.iter().map(|&axis| map.strides[axis]).collect(),
    };
    invocation.direct = sides.map(|input| Place { map: across_lines(&inputs[input]), ..inputs[input].clone() }).into();
    let space = invocation.space(&job.layout.index_map()).fold(&groups.each_ref().map(|group| &group[..]));
    let space = space.with_group(extents.inner, |operand| lines.maps().get(operand).map_or(0, |map| map.strides[0]));

    let mut tiling = Product { extents, dtype, right: Right::Elements }.quickest_tiling(job.device)?;
    tiling.grid = Grid { part: extents.inner, parts: 1, ..tiling.grid };
    // Each term takes the place of one multiplication.
    invocation.own_cost += term.instructions() * extents.inner as u64;
    let (combine, identity) = (reducer.combine(&[dtype])?, reducer.identity(dtype).to_words(dtype));
    let plan = |tiled| Pairs { tiled, term, combine };
    let params = identity.map(|word| word as usize);
    Ok(tiled::launch((job, &mut invocation, &space), tiling, None, plan, &params)?.pop())
}
