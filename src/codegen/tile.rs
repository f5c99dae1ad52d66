//! Moves rectangles of a CPU kernel's iteration space between buffers and blocks.

use std::convert::identity;
use std::ops::Range;

use bytemuck::{Pod, cast_slice, cast_slice_mut};

use super::lanes::{prefetch, vectorised};
use super::{Interface, Machine, Op, Program, Register, Value};
use crate::dtype::DType;
use crate::hal::HostBuffer;
use crate::halves;

/// A run of up to this many bytes ends before the processor learns to fetch it, so it is asked for some lines earlier.
const SHORT_RUN_BYTES: usize = 1024;
const LINES_AHEAD: usize = 2;

/// Consecutive positions in one group of axes.
#[derive(Clone, Copy)]
pub(crate) struct Span {
    pub group: usize,
    pub start: usize,
    pub len: usize,
}

impl Span {
    /// Up to `len` positions from `start`, short of `end`.
    pub fn within(group: usize, start: usize, len: usize, end: usize) -> Self {
        Self { group, start, len: len.min(end - start) }
    }
}

/// A rectangle, which a block holds row by row. It starts at position 0 of any other group.
#[derive(Clone, Copy)]
pub(crate) struct Tile {
    pub rows: Span,
    pub columns: Span,
}

impl Tile {
    pub fn lanes(self) -> usize {
        self.rows.len * self.columns.len
    }
}

/// Evenly spaced elements, and the evenly spaced lanes that hold them.
#[derive(Clone, Copy)]
struct Run {
    address: u32,
    stride: u32,
    lane: usize,
    lane_step: usize,
    len: usize,
}

impl Run {
    /// Each element's lane and address.
    fn pairs(self) -> impl Iterator<Item = (usize, usize)> {
        let address = move |k: usize| self.address.wrapping_add(self.stride.wrapping_mul(k as u32)) as usize;
        (0..self.len).map(move |k| (self.lane + k * self.lane_step, address(k)))
    }
}

/// The buffers and the parameter block of a running CPU kernel.
pub(crate) struct HostOperands<'a> {
    pub interface: &'a Interface,
    buffers: &'a [&'a HostBuffer],
    extents: &'a [u32],
    maps: &'a [u32],
    constants: &'a [u32],
}

impl<'a> HostOperands<'a> {
    /// `words` is what [`Interface::pack`] put after the plan's own parameters.
    pub(super) fn new(interface: &'a Interface, buffers: &'a [&'a HostBuffer], words: &'a [u32]) -> Self {
        let (extents, rest) = words.split_at(interface.rank());
        let (maps, constants) = rest.split_at(interface.operands.len() * (1 + extents.len()));
        Self { interface, buffers, extents, maps, constants }
    }

    /// A machine for the interface's program.
    pub fn machine(&self, lanes: usize) -> Machine<'_> {
        self.machine_for(&self.interface.program, lanes)
    }

    /// A machine for any program over the interface's inputs and constants.
    pub fn machine_for<'b>(&'b self, program: &'b Program, lanes: usize) -> Machine<'b> {
        let mut machine = Machine::new(program, self.constants, lanes);
        machine.operands = Some(self);
        machine
    }

    pub fn buffer(&self, operand: usize) -> Option<&'a HostBuffer> {
        self.interface.operands[operand].buffer.map(|buffer| self.buffers[buffer])
    }

    fn axes(&self, group: usize) -> Range<usize> {
        let start = self.interface.ranks[..group].iter().sum();
        start..start + self.interface.ranks[group]
    }

    /// The operand's base, then its strides.
    fn map(&self, operand: usize) -> &[u32] {
        &self.maps[operand * (1 + self.extents.len())..]
    }

    /// The operand's stride on a group's innermost axis.
    pub fn stride(&self, operand: usize, group: usize) -> u32 {
        self.map(operand)[self.axes(group).end]
    }

    /// The operand's address at these positions in these groups.
    pub fn address(&self, operand: usize, positions: &[(usize, usize)]) -> u32 {
        let map = self.map(operand);
        let mut address = map[0];
        for &(group, position) in positions {
            let (axes, mut rest) = (self.axes(group), position as u32);
            for axis in axes.clone().skip(1).rev() {
                address = address.wrapping_add((rest % self.extents[axis]).wrapping_mul(map[1 + axis]));
                rest /= self.extents[axis];
            }
            address = address.wrapping_add(rest.wrapping_mul(map[1 + axes.start]));
        }
        address
    }

    /// Whether a span lies along its group's innermost axis alone.
    fn is_even(&self, span: Span) -> bool {
        let extent = self.extents[self.axes(span.group).end - 1] as usize;
        span.start % extent + span.len <= extent
    }

    /// An operand's buffer and the bytes of a tile there, if those are just as a block would hold them.
    fn as_block(&self, operand: usize, Tile { rows, columns }: Tile) -> Option<(&'a HostBuffer, Range<usize>)> {
        let dtype = self.interface.operands[operand].dtype;
        let is_dense = |span: Span, step: usize| {
            span.len == 1 || (self.stride(operand, span.group) as usize == step && self.is_even(span))
        };
        let buffer = self
            .buffer(operand)
            .filter(|_| dtype == dtype.register() && is_dense(columns, 1) && is_dense(rows, columns.len))?;
        let first = self.address(operand, &[(rows.group, rows.start), (columns.group, columns.start)]) as usize;
        Some((buffer, first * dtype.size()..(first + rows.len * columns.len) * dtype.size()))
    }

    /// Lends a tile of an input, or else copies it into a register.
    pub fn lend_or_load(&self, operand: usize, tile: Tile, register: &mut Register) -> Option<&'a [u8]> {
        let Some((buffer, bytes)) = self.as_block(operand, tile) else {
            self.load(operand, tile, register.lanes(tile.lanes()));
            return None;
        };
        // SAFETY: nothing writes to the buffers that a dispatch reads.
        Some(unsafe { &buffer.elements()[bytes] })
    }

    /// Runs the interface's program on a tile, and stores the results.
    ///
    /// # Safety
    /// As for [`store`](Self::store).
    pub unsafe fn compute_tile(&self, machine: &mut Machine<'_>, tile: Tile) {
        let Program { steps, results } = &self.interface.program;
        let ends_in_result =
            results[..] == [steps.len() as Value - 1] && matches!(steps[steps.len() - 1].op, Op::Apply(..));
        let target = self.as_block(self.interface.first_output(), tile).filter(|_| ends_in_result);
        // SAFETY: only this dispatch uses the buffer, and only this workgroup these elements.
        let target = target.map(|(buffer, bytes)| unsafe { buffer.elements_mut(bytes) });
        let mut source = |input, register: &mut Register| self.lend_or_load(input, tile, register);
        for (result, block) in machine.run_borrowing(tile.lanes(), &mut source, target).into_iter().enumerate() {
            // SAFETY: the caller's promise is passed on.
            unsafe { self.store(result, tile, block) };
        }
    }

    /// Covers a tile with runs: along its rows, unless those are very short or the operand lies across them.
    fn runs(&self, operand: usize, tile: Tile, mut visit: impl FnMut(Run)) {
        let width = tile.columns.len;
        let lies_across = || self.stride(operand, tile.rows.group) == 1 && self.stride(operand, tile.columns.group) > 1;
        let down = width < tile.rows.len.min(8) || (tile.rows.len >= 8 && lies_across());
        let ((across, across_step), (along, lane_step)) = match down {
            true => ((tile.columns, 1), (tile.rows, width)),
            false => ((tile.rows, width), (tile.columns, 1)),
        };
        let extent = self.extents[self.axes(along.group).end - 1] as usize;
        let stride = self.stride(operand, along.group);
        // Most tiles cross the end of no axis, and need only one address worked out.
        if self.is_even(across) && self.is_even(along) {
            let first = self.address(operand, &[(across.group, across.start), (along.group, along.start)]);
            let spacing = self.stride(operand, across.group);
            let address = |line: usize| first.wrapping_add(spacing.wrapping_mul(line as u32));
            let size = self.interface.operands[operand].dtype.size();
            let is_short = cfg!(target_arch = "x86_64") && stride == 1 && along.len * size <= SHORT_RUN_BYTES;
            let short = self.buffer(operand).filter(|_| is_short);
            return (0..across.len).for_each(|line| {
                if let Some(buffer) = short {
                    prefetch(
                        buffer.as_ptr::<u8>().wrapping_add(address(line + LINES_AHEAD) as usize * size),
                        along.len * size,
                    );
                }
                visit(Run { address: address(line), stride, lane: line * across_step, lane_step, len: along.len });
            });
        }
        for line in 0..across.len {
            let mut done = 0;
            while done < along.len {
                let position = along.start + done;
                let len = (along.len - done).min(extent - position % extent);
                let address = self.address(operand, &[(across.group, across.start + line), (along.group, position)]);
                let lane = line * across_step + done * lane_step;
                visit(Run { address, stride, lane, lane_step, len });
                done += len;
            }
        }
    }

    /// Copies a tile of an input into a block.
    pub fn load(&self, operand: usize, tile: Tile, block: &mut [u8]) {
        let Some(buffer) = self.buffer(operand) else {
            let block: &mut [u32] = cast_slice_mut(block);
            return self
                .runs(operand, tile, |run| run.pairs().for_each(|(lane, address)| block[lane] = address as u32));
        };
        match self.interface.operands[operand].dtype {
            DType::Bool | DType::U8 => self.load_as::<u8, _>(buffer, operand, tile, block, u32::from),
            DType::I8 => self.load_as::<i8, _>(buffer, operand, tile, block, i32::from),
            DType::I16 => self.load_as::<i16, _>(buffer, operand, tile, block, i32::from),
            DType::U16 => self.load_as::<u16, _>(buffer, operand, tile, block, u32::from),
            DType::F16 => self.load_as(buffer, operand, tile, block, halves::f16_from_bits),
            DType::BF16 => self.load_as(buffer, operand, tile, block, halves::bf16_from_bits),
            DType::I32 | DType::U32 | DType::F32 => self.load_as(buffer, operand, tile, block, identity::<u32>),
            DType::I64 | DType::U64 | DType::F64 | DType::C64 => {
                self.load_as(buffer, operand, tile, block, identity::<u64>)
            }
            DType::C128 => self.load_as(buffer, operand, tile, block, identity::<[u64; 2]>),
        }
    }

    fn load_as<M: Pod, R: Pod>(
        &self,
        buffer: &HostBuffer,
        operand: usize,
        tile: Tile,
        block: &mut [u8],
        widen: impl Fn(M) -> R,
    ) {
        let block: &mut [R] = cast_slice_mut(block);
        // SAFETY: nothing writes to the buffers that a dispatch reads.
        let elements = unsafe { buffer.elements::<M>() };
        self.runs(operand, tile, |run| {
            let first = run.address as usize;
            match (run.stride as i32, run.lane_step) {
                (0, 1) => block[run.lane..][..run.len].fill(widen(elements[first])),
                (1, 1) => convert(&mut block[run.lane..], elements[first..][..run.len].iter(), &widen),
                (-1, 1) => convert(&mut block[run.lane..], elements[first + 1 - run.len..=first].iter().rev(), &widen),
                (2, 1) if first + 2 * run.len <= elements.len() => {
                    let pairs = elements[first..][..2 * run.len].as_chunks::<2>().0;
                    convert(&mut block[run.lane..], pairs.iter(), |[element, _]| widen(element));
                }
                (stride @ 2.., 1) => {
                    let reach = &elements[first..=first + (run.len - 1) * stride as usize];
                    convert(&mut block[run.lane..], reach.iter().step_by(stride as usize), &widen);
                }
                (1, step) => {
                    let lanes = block[run.lane..].iter_mut().step_by(step);
                    lanes.zip(&elements[first..][..run.len]).for_each(|(lane, &element)| *lane = widen(element));
                }
                _ => run.pairs().for_each(|(lane, address)| block[lane] = widen(elements[address])),
            }
        });
    }

    /// Copies the elements of an input's buffer at these addresses into a block.
    pub(super) fn look_up(&self, operand: usize, addresses: &[u32], block: &mut [u8]) {
        fn pick<M: Pod, R: Pod>(buffer: &HostBuffer, addresses: &[u32], block: &mut [u8], widen: impl Fn(M) -> R) {
            // SAFETY: nothing writes to the buffers that a dispatch reads.
            let elements = unsafe { buffer.elements::<M>() };
            convert(cast_slice_mut(block), addresses.iter(), |address| widen(elements[address as usize]));
        }
        let Some(buffer) = self.buffer(operand) else { return };
        match self.interface.operands[operand].dtype {
            DType::Bool | DType::U8 => pick::<u8, _>(buffer, addresses, block, u32::from),
            DType::I8 => pick::<i8, _>(buffer, addresses, block, i32::from),
            DType::I16 => pick::<i16, _>(buffer, addresses, block, i32::from),
            DType::U16 => pick::<u16, _>(buffer, addresses, block, u32::from),
            DType::F16 => pick(buffer, addresses, block, halves::f16_from_bits),
            DType::BF16 => pick(buffer, addresses, block, halves::bf16_from_bits),
            DType::I32 | DType::U32 | DType::F32 => pick(buffer, addresses, block, identity::<u32>),
            DType::I64 | DType::U64 | DType::F64 | DType::C64 => pick(buffer, addresses, block, identity::<u64>),
            DType::C128 => pick(buffer, addresses, block, identity::<[u64; 2]>),
        }
    }

    /// Copies a block to a tile of the output for one of the program's results.
    ///
    /// # Safety
    /// No other workgroup stores to the same elements.
    pub unsafe fn store(&self, result: usize, tile: Tile, block: &[u8]) {
        let operand = self.interface.first_output() + result;
        // SAFETY: the caller's promise is passed on.
        unsafe {
            match self.interface.operands[operand].dtype {
                DType::Bool | DType::U8 | DType::I8 => {
                    self.store_as(operand, tile, cast_slice(block), |value: u32| value as u8)
                }
                DType::I16 | DType::U16 => self.store_as(operand, tile, cast_slice(block), |value: u32| value as u16),
                DType::F16 => self.store_as(operand, tile, cast_slice(block), halves::f16_to_bits),
                DType::BF16 => self.store_as(operand, tile, cast_slice(block), halves::bf16_to_bits),
                DType::I32 | DType::U32 | DType::F32 => {
                    self.store_as(operand, tile, cast_slice(block), identity::<u32>)
                }
                DType::C128 => self.store_as(operand, tile, cast_slice(block), identity::<[u64; 2]>),
                DType::I64 | DType::U64 | DType::F64 | DType::C64 => {
                    self.store_as(operand, tile, cast_slice(block), identity::<u64>)
                }
            }
        }
    }

    /// # Safety
    /// As for `store`.
    unsafe fn store_as<R: Copy, M: Pod>(&self, operand: usize, tile: Tile, block: &[R], narrow: impl Fn(R) -> M) {
        let Some(buffer) = self.buffer(operand) else { return };
        // SAFETY: only this dispatch uses the buffer, and only this workgroup these elements.
        let elements = |first: usize, len: usize| unsafe { buffer.elements_mut::<M>(first..first + len) };
        self.runs(operand, tile, |run| match (run.stride, run.lane_step) {
            (1, 1) => convert(elements(run.address as usize, run.len), block[run.lane..].iter(), &narrow),
            _ => run.pairs().for_each(|(lane, address)| elements(address, 1)[0] = narrow(block[lane])),
        });
    }
}

fn convert<'a, A: Copy + 'a, B>(to: &mut [B], from: impl Iterator<Item = &'a A>, change: impl Fn(A) -> B) {
    vectorised(
        #[inline(always)]
        || to.iter_mut().zip(from).for_each(|(to, &from)| *to = change(from)),
    );
}
