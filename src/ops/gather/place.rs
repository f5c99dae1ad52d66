//! Writes a few rows into an array or a copy of it, at positions that are held on the device.

use std::sync::Arc;

use bytemuck::cast_slice_mut;

use crate::codegen::{Access, BLOCK, HostKernel, HostOperands, Plan, Span, Tile, template};
use crate::engine::{self, Array, Fused, Job, Work};
use crate::error::{Result, error};
use crate::layout::{Dims, IndexMap, Layout};
use crate::ops::ordered::fused_with_room;
use crate::runtime::Storage;

/// The groups of the iteration space. A row is all that lies at one position of the axis.
const COLUMN: usize = 0;
const ROW: usize = 1;

/// Its direct operand has the position of each row, to which `step` times the row's number is added.
#[derive(Clone, Hash)]
struct Place;

impl Plan for Place {
    const PARAMS: &[&str] = &["rows", "columns", "last", "step"];
    const ON_HOST: Option<HostKernel<Self>> = Some(run_on_host);

    template!(wgsl: Place, "gather/place.wgsl");
}

/// The workgroups for so many rows and columns, given the threads of one.
pub(super) type Planner = fn(usize, usize, usize) -> usize;

pub(super) fn groups_on_gpu(rows: usize, columns: usize, threads: usize) -> usize {
    (rows * columns).div_ceil(threads)
}

/// `x` with each of `rows` at its position of the axis. The `i32` positions are all different, but for any that are
/// negative, whose rows are left out.
pub(super) fn placed(x: &Array, rows: &Array, positions: &Array, axis: usize, planner: Planner) -> Result<Array> {
    let operands = [x, rows, positions].into_iter().map(|array| array.view().cloned());
    let work = Work::Launch(Arc::new(move |job| run(job, axis, planner)));
    Array::pending(x.device(), work, operands.collect::<Result<_>>()?, Layout::dense(x.shape())?, x.dtype())
}

fn run(job: &Job<'_>, axis: usize, planner: Planner) -> Result<Storage> {
    let [x, rows, positions] = job.operands else { return Err(error!(Argument, "an operand is missing")) };
    let (positions, rows) = (job.stored(positions)?, fused_with_room(job, rows, 1)?);
    let result = job.store(Fused::of(job.device, std::slice::from_ref(x))?)?;
    launch(job, (rows, positions), (&result, job.layout), axis, planner).map(|()| result)
}

/// Writes `rows` to the positions of an axis from `start` on, which is an `i32` of rank 0. Any outside are left out.
pub(super) fn in_place(x: &mut Array, rows: Array, start: Array, axis: usize) -> Result<()> {
    let planner = x.device().planner([groups_on_gpu as Planner, groups_on_host]);
    x.overwrite(rows, start, &|job, storage, layout| {
        let operands = (fused_with_room(job, &job.operands[0], 1)?, job.stored(&job.operands[1])?);
        launch(job, operands, (storage, layout), axis, planner)
    })
}

fn launch(
    job: &Job<'_>,
    (rows, mut positions): (Fused, engine::Place),
    (result, layout): (&Storage, &Layout),
    axis: usize,
    planner: Planner,
) -> Result<()> {
    let (shape, output, stride) = (rows.shape.clone(), layout.index_map(), positions.map.strides.first().copied());
    let mut invocation = job.invocation(rows);
    let along = |other| stride.filter(|_| other == axis).unwrap_or(0);
    positions.map = IndexMap { base: positions.map.base, strides: (0..shape.len()).map(along).collect() };
    invocation.direct.push(positions);
    let (whole, others) = (invocation.space(&output), (0..shape.len()).filter(|&other| other != axis));
    // Folding would drop the result's stride if there is only one row.
    let space = whole.fold(&[&others.collect::<Dims>()]).with_group(shape[axis], |k| whole.maps()[k].strides[axis]);
    let (rows, columns) = (space.len(ROW), space.len(COLUMN));
    let groups = planner(rows, columns, job.threads);
    let params = [rows, columns, layout.shape()[axis] - 1, stride.is_none().into()];
    invocation.launch(Place, &space, &[result], |_| Access::Single, &params, groups)
}

pub(super) fn groups_on_host(rows: usize, columns: usize, _: usize) -> usize {
    rows.div_ceil(BLOCK / columns.min(BLOCK)) * columns.div_ceil(BLOCK)
}

fn run_on_host(_: &Place, operands: &HostOperands<'_>, params: &[u32], group: usize) {
    let [rows, columns, last, step] = std::array::from_fn(|k| params[k] as usize);
    let (height, across) = (BLOCK / columns.min(BLOCK), columns.div_ceil(BLOCK));
    let rows = Span::within(ROW, group / across * height, height, rows);
    let tile = Tile { rows, columns: Span::within(COLUMN, group % across * BLOCK, BLOCK, columns) };
    let mut machine = operands.machine(tile.lanes());
    machine.run(tile.lanes(), |input, block| operands.load(input, tile, block));
    let mut positions = vec![0_i32; rows.len];
    let first_column = Tile { rows, columns: Span { len: 1, ..tile.columns } };
    operands.load(operands.interface.inputs, first_column, cast_slice_mut(&mut positions));
    let dtype = operands.interface.operands[operands.interface.first_output()].dtype;
    let numbers = rows.start..;
    let positions = positions.into_iter().zip(numbers).map(|(position, row)| i64::from(position) + (row * step) as i64);
    for (position, row) in positions.zip(machine.result(0).chunks(tile.columns.len * dtype.register().size())) {
        if let Ok(position) = usize::try_from(position)
            && position <= last
        {
            // SAFETY: no two rows have one position, and the result is dense.
            unsafe { operands.store(0, Tile { rows: Span { start: position, len: 1, ..rows }, ..tile }, row) };
        }
    }
}
