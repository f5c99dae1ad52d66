//! The scan kernel, which fused work feeds directly.
//!
//! A workgroup is a rectangle of lines × lanes. It walks its lines a tile at a time and carries their totals along. A
//! tile is one or four stripes, in each of which a lane has four neighbours. When the lines are too few to fill the
//! device or too long to add up accurately, they are cut into parts: one launch totals the parts, those totals are
//! scanned, and a last launch scans each part from its offset. No workgroup waits for another.

use super::{Running, host};
use crate::codegen::{Access, COPY, HostKernel, Plan, Program, Routine, Takes, template};
use crate::dtype::DType;
use crate::engine::{Fused, Invocation, Job};
use crate::error::Result;
use crate::layout::{Folded, Layout};
use crate::ops::ordered::lines::{self, LINE, POSITION, PerPart};
use crate::runtime::Storage;

/// The tiles that a workgroup walks in the time of two further launches.
const FEW_TILES: usize = 4;
/// The most tiles in a part, which bounds rounding errors.
const MAX_TILES: usize = 128;

#[derive(Clone, Hash)]
pub(super) struct Scan {
    pub running: Running,
    combine: Program,
    /// Whether it stores only the total of each part.
    pub totals: bool,
    /// Whether neighbours in a line are neighbours in memory, in the inputs and the result.
    pub along_rows: bool,
    stripes: usize,
}

impl Plan for Scan {
    // A block is the lines of one workgroup, and a span the positions of one part.
    const PARAMS: &[&str] = &["lines", "length", "block_lines", "lanes", "blocks", "parts", "span"];
    const ON_HOST: Option<HostKernel<Self>> = Some(host::run);

    fn routines(&self) -> Vec<Routine<'_>> {
        vec![Routine::new("combine", &self.combine, Takes::Values(2))]
    }

    template!(wgsl: Scan, "ordered/scan.wgsl");
}

/// How workgroups share the lines. On the CPU, `lanes` is the number of positions in a block.
pub(in crate::ops::ordered) struct Division {
    pub(super) along_rows: bool,
    pub(super) block_lines: usize,
    pub(super) lanes: usize,
    pub(super) stripes: usize,
    pub(super) span: usize,
}

/// Gets the number of lines, their length, and whether they lie along rows.
pub(in crate::ops::ordered) type Planner = fn(&Job<'_>, usize, usize, bool) -> Division;

/// The dense inclusive scan of fused work with one result, which leaves a binding free. It is stored as
/// `stored`, which is that result's type, or a half if that is `f32`.
pub(in crate::ops::ordered) fn scan(
    job: &Job<'_>,
    fused: Fused,
    axis: usize,
    running: Running,
    stored: DType,
    planner: Planner,
) -> Result<Storage> {
    let (shape, dtype) = (fused.shape.clone(), fused.program.dtype(fused.program.results[0]));
    let (mut invocation, output) = (job.invocation(fused), Layout::dense(&shape)?.index_map());
    let division = Division::new(job, planner, &lines::space(&invocation, axis, &output));
    let parts = shape[axis].div_ceil(division.span);
    let per_part = PerPart::new(&shape, axis, parts)?;
    let combine = running.combine(dtype)?;
    let plan = Scan { running, combine, totals: false, along_rows: division.along_rows, stripes: division.stripes };

    // The operand after the inputs is the totals in the first launch, and the offsets in the last.
    let inputs = invocation.fused.inputs.len();
    if parts > 1 {
        let space = per_part.extend(lines::space(&invocation, axis, &per_part.map), inputs);
        let totals = invocation.allocate_result(&per_part.shape)?;
        division.launch(&invocation, Scan { totals: true, ..plan.clone() }, &space, &totals)?;
        let totals = Fused::loading(&per_part.shape, vec![lines::dense(totals, &per_part.shape, dtype)?]);
        invocation.direct.push(per_part.place(scan(job, totals, axis, running, dtype, planner)?, dtype));
    }
    if stored != dtype {
        // A copy leaves the terms as they are, and only the store rounds.
        let program = &mut invocation.fused.program;
        program.results[0] = program.apply(&COPY, &[program.results[0]], stored)?;
    }
    let result = invocation.allocate_result(&shape)?;
    let space = lines::space(&invocation, axis, &output);
    let space = if parts > 1 { per_part.extend(space, inputs) } else { space };
    division.launch(&invocation, plan, &space, &result)?;
    Ok(result)
}

impl Division {
    fn new(job: &Job<'_>, planner: Planner, space: &Folded) -> Self {
        let (lines, length, axis) = (space.len(LINE), space.len(POSITION), space.last_axis(POSITION));
        let runs_along = |operand| space.nearest_axis(operand) == Some(axis);
        let moves_on_both = |operand: &usize| {
            let strides = &space.maps()[*operand].strides;
            strides[axis] != 0 && strides[..axis].iter().any(|&stride| stride != 0)
        };
        let along_rows = (0..space.maps().len()).filter(moves_on_both).all(runs_along);
        planner(job, lines, length, along_rows)
    }

    fn launch(&self, invocation: &Invocation<'_>, plan: Scan, space: &Folded, result: &Storage) -> Result<()> {
        let (lines, length, axis) = (space.len(LINE), space.len(POSITION), space.last_axis(POSITION));
        let (blocks, parts) = (lines.div_ceil(self.block_lines), length.div_ceil(self.span));
        // A lone line's last quad may run into the padding. What it reads there reaches no result.
        let quads = length % 4 == 0 || lines == 1;
        let vectors = invocation.input_vectors(space, axis).filter(|_| quads).unwrap_or_default();
        let output = space.maps().len() - 1;
        let stores_quads = quads && Access::of_quads(space, output, axis) == Access::Vector;
        let access = |operand| match vectors.get(operand) {
            Some(&access) => access,
            None if operand == output && stores_quads => Access::Vector,
            None => Access::Single,
        };
        let params = [lines, length, self.block_lines, self.lanes, blocks, parts, self.span];
        invocation.launch(plan, space, &[result], access, &params, blocks * parts)
    }
}

pub(super) fn divide(job: &Job<'_>, lines: usize, length: usize, along_rows: bool) -> Division {
    let (threads, enough) = (job.threads, job.device.runtime().tuning().enough_groups);
    let cover = |count: usize| count.min(threads).next_power_of_two();
    // Enough neighbours side by side for their loads to coalesce, whichever way those lie.
    let wanted = match along_rows {
        true => cover(length.div_ceil(if length <= 64 { 4 } else { 16 })),
        false => cover(length.div_ceil(16)).min(8),
    };
    let lanes = wanted.max(threads / cover(lines));
    let (block_lines, stripes) = (threads / lanes, if length > 4 * lanes { 4 } else { 1 });
    let tile = 4 * lanes * stripes;
    let (blocks, tiles) = (lines.div_ceil(block_lines), length.div_ceil(tile));
    // With a quarter of the workgroups, reading the input twice costs more than idle compute units do.
    let whole = tiles <= FEW_TILES || (blocks >= enough / 4 && tiles <= MAX_TILES);
    // Many short workgroups end more evenly than few long ones.
    let part_tiles = if whole { tiles } else { (blocks.saturating_mul(tiles) / (16 * enough)).clamp(1, MAX_TILES) };
    Division { along_rows, block_lines, lanes, stripes, span: part_tiles * tile }
}
