//! Transforms on the CPU, a few lines at a time while those are in the cache.

use std::any::Any;
use std::sync::Mutex;

use bytemuck::{Pod, cast_slice};
use num_complex::Complex;
use rustfft::FftNum;
use rustfft::num_traits::AsPrimitive;

use super::factors::is_smooth;
use super::pass::{Pass, Prepared};
use super::plans::Planned;
use super::transform::{Kind, Transform};
use crate::codegen::{Access, HostKernel, HostOperands, Plan, Program, Register, Span, Tile};
use crate::dtype::DType;
use crate::engine::{Array, Job};
use crate::error::{Result, ensure};
use crate::runtime::Storage;
use crate::scalar::Scalar;
use crate::sync::lock;

/// The lanes that go through the fused work together.
const TILE_LANES: usize = 4096;
/// The elements that pay for setting up a workgroup.
const ELEMENTS_PER_GROUP: usize = 1 << 17;
/// Lines that lie side by side are taken so many at a time, to use whole lines of the cache.
const LINES_ACROSS: usize = 16;
/// The cache keeps a few plans in any case, as a loop there and back over two axes needs, and more while they are short.
const MIN_PLANS: usize = 4;
const MAX_PLANS: usize = 32;
const MAX_PLANNED_LENGTH: usize = 1 << 21;

/// What single precision is transformed in. A browser's module has `rustfft` for one type, which keeps it small.
#[cfg(not(target_arch = "wasm32"))]
type Single = f32;
#[cfg(target_arch = "wasm32")]
type Single = f64;

pub(super) fn transform(x: &Array, transform: Transform) -> Result<Array> {
    Pass::whole(transform).pending(&[x], Lines::PARAMS.len(), launch)
}

#[derive(Clone, Hash)]
struct Lines {
    /// From the inputs to an element.
    element: Program,
    kind: Kind,
    is_double: bool,
}

impl Plan for Lines {
    const PARAMS: &[&str] = &["lines", "length", "given", "batch", "per_group", "scale0", "scale1"];
    const ON_HOST: Option<HostKernel<Self>> = Some(|plan, operands, params, group| match plan.is_double {
        true => run::<f64, f64>(plan, operands, params, group),
        false => run::<f32, Single>(plan, operands, params, group),
    });
}

fn launch(job: &Job<'_>, pass: Pass, prepared: Prepared) -> Result<Vec<Storage>> {
    let Transform { kind, axis, length, scale, .. } = pass.transform;
    let (axes, across) = prepared.sequences(&pass);
    let invocation = job.invocation(prepared.fused);
    let space = invocation.space(&prepared.output).fold(&[&axes, &[pass.radix_axis()]]);
    let (lines, results) = (space.len(0), invocation.allocate_results(job.layout.shape())?);
    let least = if across == [false; 2] { 1 } else { (8 * ELEMENTS_PER_GROUP / length).clamp(1, LINES_ACROSS) };
    let batch = (TILE_LANES / length).max(least).min(lines);
    let per_group = ELEMENTS_PER_GROUP.div_ceil(length).next_multiple_of(batch);

    // Those crates abort where they find no memory. A large prime takes several padded copies.
    let threads = job.device.info().compute_units().map_or(1, u64::from).min(lines.div_ceil(per_group) as u64);
    let copies = if is_smooth(length) { 3 } else { 16 } * threads;
    let bytes = copies * length as u64 * job.dtype.to_complex().size() as u64;
    let has_room = job.device.runtime().free_bytes().is_none_or(|free| bytes <= free) && bytes <= isize::MAX as u64 / 2;
    ensure!(has_room, OutOfMemory, "a transform of length {length} needs {bytes} bytes more than its arrays");

    let [low, high] = Scalar::from(scale).to_words(DType::F64).map(|word| word as usize);
    let params = [lines, length, job.operands[0].layout.shape()[axis], batch, per_group, low, high];
    let plan = Lines { element: prepared.element, kind, is_double: job.dtype.part() == DType::F64 };
    let outputs: Vec<_> = results.iter().collect();
    invocation.launch(plan, &space, &outputs, |_| Access::Single, &params, lines.div_ceil(per_group))?;
    Ok(results)
}

impl<T: FftNum + Pod> Planned<T> {
    /// Those crates' planners keep every plan, so each plan has one of its own.
    fn cached(kind: Kind, length: usize) -> Self {
        type Cached = (Kind, usize, Box<dyn Any + Send>);
        /// The latest comes last.
        static PLANS: Mutex<Vec<Cached>> = Mutex::new(Vec::new());
        let mut plans = lock(&PLANS);
        let place = plans.iter().position(|known| (known.0, known.1) == (kind, length) && known.2.is::<Self>());
        let known = place.and_then(|place| plans.remove(place).2.downcast::<Self>().ok());
        let is_long = |plans: &[Cached]| plans.iter().map(|known| known.1).sum::<usize>() > MAX_PLANNED_LENGTH;
        while plans.len() >= if is_long(&plans) { MIN_PLANS } else { MAX_PLANS } {
            plans.remove(0);
        }
        let plan = known.map_or_else(|| Self::new(kind, length), |plan| *plan);
        plans.push((kind, length, Box::new(plan.clone())));
        plan
    }
}

/// The arrays hold `S`, and the transform works in `T`.
fn run<S: Pod + AsPrimitive<T>, T: FftNum + Pod + AsPrimitive<S>>(
    plan: &Lines,
    operands: &HostOperands<'_>,
    params: &[u32],
    group: usize,
) {
    let [lines, length, given, batch, per_group] = std::array::from_fn(|k| params[k] as usize);
    let scale = T::from_f64(f64::from_bits(u64::from(params[6]) << 32 | u64::from(params[5]))).unwrap_or(T::one());
    let (planned, inputs) = (Planned::<T>::cached(plan.kind, length), operands.interface.inputs);
    let (source, target) = (Side::of(plan.kind.opposite(), length), Side::of(plan.kind, length));
    let is_in_place = plan.kind == plan.kind.complex();
    let mut read = vec![T::zero(); batch * source.numbers()];
    let mut written = vec![T::zero(); if is_in_place { 0 } else { batch * target.numbers() }];
    let (mut scratch, mut block) = (vec![Complex::new(T::zero(), T::zero()); planned.scratch_len()], Vec::new());
    let (mut prologue, mut epilogue) = (operands.machine_for(&plan.element, TILE_LANES), operands.machine(TILE_LANES));
    let (width, end) = (TILE_LANES / batch, lines.min((group + 1) * per_group));

    for first in (group * per_group..end).step_by(batch) {
        let rows = Span::within(0, first, batch, end);
        let tiles = |extent| {
            (0..extent).step_by(width).map(move |start| Tile { rows, columns: Span::within(1, start, width, extent) })
        };
        for tile in tiles(given) {
            let mut load = |input, register: &mut Register| operands.lend_or_load(input, tile, register);
            let elements: &[S] = cast_slice(prologue.run_borrowing(tile.lanes(), &mut load, None)[0]);
            for (line, part) in read.chunks_mut(source.numbers()).zip(elements.chunks(tile.columns.len * source.parts))
            {
                let places = line[tile.columns.start * source.parts..].iter_mut();
                places.zip(part).for_each(|(place, number)| *place = number.as_());
            }
        }
        let mut targets = written.chunks_mut(target.numbers());
        for line in read.chunks_mut(source.numbers()).take(rows.len) {
            line[given * source.parts..].fill(T::zero());
            planned.run(line, targets.next().unwrap_or_default(), &mut scratch);
        }
        for tile in tiles(target.extent) {
            block.clear();
            for line in if is_in_place { &read } else { &written }.chunks(target.numbers()).take(rows.len) {
                let part = &line[tile.columns.start * target.parts..][..tile.columns.len * target.parts];
                block.extend(part.iter().map(|&number| (number * scale).as_()));
            }
            let mut load = |k, register: &mut Register| {
                if k < inputs { operands.lend_or_load(k, tile, register) } else { Some(cast_slice(&block)) }
            };
            for (result, block) in epilogue.run_borrowing(tile.lanes(), &mut load, None).into_iter().enumerate() {
                // SAFETY: each line belongs to one workgroup, and the results are dense.
                unsafe { operands.store(result, tile, block) };
            }
        }
    }
}

/// The elements of a line that a transform gives, and the real numbers in each.
struct Side {
    extent: usize,
    parts: usize,
}

impl Side {
    fn of(kind: Kind, length: usize) -> Self {
        Self { extent: kind.extent(length), parts: if kind == Kind::ToReal { 1 } else { 2 } }
    }

    fn numbers(&self) -> usize {
        self.extent * self.parts
    }
}
