//! The kernel of a pass on a GPU. A workgroup transforms a few sequences, in stages that each thread does in its
//! registers. Between the stages, the elements cross over in workgroup memory.

use std::f64::consts::{FRAC_PI_2, TAU};

use super::board::Board;
use super::factors::{self, USUAL_RADIX};
use super::pass::{Pass, Prepared};
use super::stages::{self, Role, Stage, Stages};
use super::transform::{Kind, Transform};
use crate::codegen::{Access, Plan, Program, Routine, Takes, template};
use crate::dtype::DType;
use crate::engine::{Array, Job, Place};
use crate::error::Result;
use crate::hal::DeviceInfo;
use crate::layout::IndexMap;
use crate::runtime::Storage;
use crate::scalar::Scalar;

/// What a workgroup's elements usually take at most. Their two parts cross over in turn, so its memory need hold only half of
/// that. A compute unit can then hold twice the workgroups, whose loads hide each other's barriers.
const USUAL_BYTES: usize = 32 << 10;
/// The least that neighbouring threads should read or write together.
const SECTOR_BYTES: usize = 32;

/// The elements that a workgroup holds of this complex type.
fn capacity(info: &DeviceInfo, dtype: DType) -> usize {
    let bytes = info.usable_workgroup_memory().min(USUAL_BYTES);
    (bytes / dtype.size()).min(info.threads() * USUAL_RADIX)
}

/// The longest sequence of a pass that takes one at a time. To save a pass, it may take twice the usual memory.
fn reach_along(x: &Array) -> usize {
    let info = x.device().info();
    let has_room = info.usable_workgroup_memory() >= USUAL_BYTES + USUAL_BYTES / 4;
    capacity(info, x.dtype().to_complex()) << usize::from(has_room)
}

/// The longest sequence of a pass that takes several side by side.
pub(super) fn reach_across(x: &Array) -> usize {
    let dtype = x.dtype().to_complex();
    capacity(x.device().info(), dtype) / (SECTOR_BYTES / dtype.size())
}

/// Whether one pass does a whole transform. A real one is done as a complex one of half its length.
pub(super) fn fits(x: &Array, Transform { kind, axis, length, .. }: Transform) -> bool {
    let is_real = kind != kind.complex();
    let is_last = x.shape()[axis + 1..].iter().all(|&extent| extent == 1);
    let reach = if is_last { reach_along(x) } else { reach_across(x) };
    let complex_length = if is_real { length / 2 } else { length };
    (2..=reach).contains(&complex_length) && factors::is_smooth(length) && (!is_real || length % 2 == 0)
}

pub(super) fn whole(x: &Array, transform: Transform) -> Result<Array> {
    pending(x, Pass::whole(transform))
}

pub(super) fn pending(x: &Array, pass: Pass) -> Result<Array> {
    pass.pending(&[x], Stockham::PARAMS.len(), launch)
}

/// For a transform that [`fits`]: the inverse, not divided by the length, of its product with a dense vector.
pub(super) fn filtered(x: &Array, filter: &Array, transform: Transform) -> Result<Array> {
    Pass::whole(transform).pending(&[x, filter], Stockham::PARAMS.len(), launch)
}

#[derive(Clone, Hash)]
struct Stockham {
    /// From the inputs to an element.
    element: Program,
    first_input: usize,
    /// The type of the complex numbers.
    dtype: DType,
    /// An inverse is the forward transform between two conjugations, so the direction is a parameter.
    kind: Kind,
    /// The complex elements of a sequence, and the sequences of a workgroup.
    length: usize,
    count: usize,
    threads: usize,
    stages: Stages,
    /// Whether it goes there and back, with a filter as its direct operand.
    is_filtered: bool,
    /// Whether it is one of several passes, and whether it has earlier ones.
    is_partial: bool,
    has_earlier: bool,
    /// Whether the input ends before the sequences do, and whether the result does.
    pads: bool,
    cuts: bool,
}

impl Plan for Stockham {
    const PARAMS: &[&str] =
        &["sequences", "given", "kept", "earlier", "spacing", "sign", "scale0", "scale1", "step0", "step1"];
    const STORES_RESULTS: bool = true;

    fn own_threads(&self) -> Option<usize> {
        Some(self.threads)
    }

    fn routines(&self) -> Vec<Routine<'_>> {
        vec![Routine::new("element", &self.element, Takes::Inputs)]
    }

    template!(wgsl: Stockham, "fft/stockham.wgsl");
}

fn launch(job: &Job<'_>, pass: Pass, prepared: Prepared) -> Result<Vec<Storage>> {
    let Pass { transform: Transform { kind, axis, length, kept, scale }, earlier, .. } = pass;
    let (axes, across) = prepared.sequences(&pass);
    let Prepared { fused, element, first_input, output } = prepared;
    let (dtype, given) = (job.dtype.to_complex(), job.operands[0].layout.shape()[axis]);
    let (info, is_real) = (job.device.info(), kind != kind.complex());
    let own_length = if is_real { pass.radix / 2 } else { pass.radix };
    // Smaller workgroups hide each other's barriers better, where they need not be wide.
    let room = capacity(info, dtype).min(job.threads * USUAL_RADIX) / if across == [false; 2] { 2 } else { 1 };
    let (count, is_filtered) = (1 << (room / own_length).clamp(1, job.threads).ilog2(), job.operands.len() > 1);
    let mut stages = stages::of(own_length, kind, is_filtered, across);
    if pass.radix == length && axes.iter().map(|&axis| fused.shape[axis]).product::<usize>() > count {
        stages::coalesce(&mut stages, own_length);
    }
    let plan = Stockham {
        element,
        first_input,
        dtype,
        kind: if is_real { kind } else { Kind::Forward },
        length: own_length,
        count,
        threads: stages::threads(&stages, count, job.threads),
        stages,
        is_filtered,
        is_partial: pass.radix < length,
        has_earlier: earlier > 1,
        pads: given < kind.opposite().extent(length),
        cuts: kept < kind.extent(length),
    };

    let mut invocation = job.invocation(fused);
    if plan.is_partial {
        // Each sequence's first position in its line of the input.
        let mut strides = vec![0; invocation.fused.shape.len()];
        (strides[axis], strides[axis + 2]) = (earlier as isize, 1);
        invocation.direct.push(Place {
            storage: None,
            dtype: DType::U32,
            map: IndexMap { base: 0, strides: strides.into() },
        });
    }
    for filter in &job.operands[1..] {
        let mut place = job.stored(filter)?;
        place.map.strides = invocation.fused.shape.iter().map(|_| 0).collect();
        invocation.direct.push(place);
    }
    invocation.own_cost = 32 * plan.stages.len() as u64 * dtype.relative_cost();
    let space = invocation.space(&output).fold(&[&axes, &[pass.radix_axis()]]);
    let words = |number: f64| Scalar::from(number).to_words(dtype.part()).map(|word| word as usize);
    let sign = if kind.is_inverse() { -1.0_f32 } else { 1.0 }.to_bits() as usize;
    let mut params = vec![space.len(0), given, kept, earlier, pass.later() * earlier, sign];
    params.extend([scale, step(pass.radix * earlier)].map(words).as_flattened());
    let (results, groups) = (invocation.allocate_results(job.layout.shape())?, space.len(0).div_ceil(plan.count));
    invocation.launch(plan, &space, &results.iter().collect::<Vec<_>>(), |_| Access::Single, &params, groups)?;
    Ok(results)
}

/// The angle of a quarter of a step, where so many steps make a turn.
fn step(steps: usize) -> f64 {
    FRAC_PI_2 / steps as f64
}

/// What the template needs to know.
impl Stockham {
    fn is_from_real(&self) -> bool {
        self.kind == Kind::FromReal
    }

    fn is_to_real(&self) -> bool {
        self.kind == Kind::ToReal
    }

    fn is_double(&self) -> bool {
        self.dtype == DType::C128
    }

    /// The items of a stage that each thread takes, of which the last may be past the end.
    fn rounds(&self, stage: &Stage) -> usize {
        (self.count * stage.items).div_ceil(self.threads)
    }

    /// The layout of each crossing from a stage to the next.
    fn boards(&self) -> Vec<Board> {
        let between =
            |pair: &[Stage]| Board::between(&pair[0], &pair[1], self.count, self.length, self.dtype.part().size());
        self.stages.windows(2).map(between).collect()
    }

    fn room(&self, boards: &[Board]) -> Option<usize> {
        boards.iter().map(|board| board.len).max()
    }

    /// Where a thread's item of some round has its element `r`, as a stage reads the board before it, or writes that
    /// after it.
    fn slot(&self, boards: &[Board], stage: &Stage, &[s, round, r]: &[usize; 3], writes: bool) -> String {
        let (crossing, name) = (s - usize::from(!writes), format!("{s}_{round}"));
        let slot = |position: &str| format!("slot{crossing}(sequence{name}, {position}{name})");
        let (position, offset) = if writes { ("place", r * stage.earlier) } else { ("item", r * stage.items) };
        let board = &boards[crossing];
        // Unless the offset can carry a position past a gap, the compiler need work out only one slot.
        let never_carries =
            writes || board.gap == 0 || offset.is_multiple_of(board.block) || self.length.is_power_of_two();
        match stage.role == Role::Mirrored {
            true => slot(["item", "mirror"][r]),
            false if never_carries => format!("{} + {}u", slot(position), board.slot(0, offset)),
            false => slot(&format!("{offset}u + {position}")),
        }
    }

    /// The radices of the stages' butterflies, and of those that they are made of.
    fn butterflies(&self) -> Vec<usize> {
        let has_butterflies = |stage: &&Stage| matches!(stage.role, Role::Butterflies | Role::Filtered);
        let mut radices: Vec<_> = self.stages.iter().filter(has_butterflies).map(|stage| stage.radix).collect();
        let mut next = 0;
        while let Some(&radix) = radices.get(next) {
            radices.extend(factors::halves(radix).into_iter().flatten());
            next += 1;
        }
        radices.sort_unstable();
        radices.dedup();
        radices
    }

    /// The cosine and the sine of `k / n` of a turn.
    fn cos_sin(&self, k: usize, n: usize) -> [String; 2] {
        let angle = TAU * (k % n) as f64 / n as f64;
        [libm::cos(angle), libm::sin(angle)].map(|value| format!("{value:?}"))
    }

    /// The arguments of `root` after the first, for so many steps in a turn.
    fn turn(&self, steps: usize) -> String {
        format!("{steps}u, {:?}", step(steps))
    }
}
