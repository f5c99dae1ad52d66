//! Runs a program on the CPU a block at a time, so that each step is one tight loop over data in the cache.

use std::ops::Range;

use bytemuck::cast_slice;
use smallvec::SmallVec;

use super::{HostOperands, Op, Program, Register, Step, Value};

/// The usual lanes in a block.
pub(crate) const BLOCK: usize = 1024;
/// The lanes of a block that go through all the steps together, and so stay in the first cache.
const STRIP: usize = 512;

/// Lends the block of an input or an argument, or else fills the register that it is given.
type Source<'s, 'b> = &'s mut dyn FnMut(usize, &mut Register) -> Option<&'b [u8]>;

/// A program with a register for each step.
pub(crate) struct Machine<'a> {
    program: &'a Program,
    /// Each with whether it holds the whole block, rather than each strip in turn.
    registers: Vec<(Register, bool)>,
    /// The whole block, if no step leaves anything for another.
    strip: usize,
    /// Where lookups read.
    pub(super) operands: Option<&'a HostOperands<'a>>,
}

impl<'a> Machine<'a> {
    /// For blocks of up to `lanes` lanes.
    pub fn new(program: &'a Program, constants: &[u32], lanes: usize) -> Self {
        let register = |(value, step): (Value, &Step)| {
            let mut register = Register::new(step.dtype);
            let is_whole = matches!(step.op, Op::Input(_) | Op::Argument(_)) || program.results.contains(&value);
            if let Op::Constant(k) = step.op {
                register.fill(if is_whole { lanes } else { lanes.min(STRIP) }, &constants[k.into()..]);
            }
            (register, is_whole)
        };
        let registers: Vec<_> = (0..).zip(&program.steps).map(register).collect();
        let strip = if registers.iter().all(|&(_, is_whole)| is_whole) { lanes.max(1) } else { STRIP };
        Self { program, registers, strip, operands: None }
    }

    /// Computes the first `lanes` lanes. `fill` supplies the block of each input, or of each argument.
    pub fn run(&mut self, lanes: usize, mut fill: impl FnMut(usize, &mut [u8])) {
        let mut source = |k, register: &mut Register| {
            fill(k, register.lanes(lanes));
            None
        };
        self.run_borrowing(lanes, &mut source, None);
    }

    /// As `run`, for a program whose results are all computed from blocks that `argument` lends.
    pub fn run_on<'b>(&mut self, lanes: usize, argument: impl Fn(usize) -> &'b [u8]) {
        // Most that join a reduction's terms are one step, which takes less time than going through the steps does.
        if let [a, b, last] = &self.program.steps[..]
            && let (Op::Argument(a), Op::Argument(b), Op::Apply(form, order)) = (a.op, b.op, last.op)
        {
            let blocks = [a, b].map(|k| argument(k.into()));
            return form.run(self.registers[2].0.lanes(lanes), order.map(|value| blocks[usize::from(value)]));
        }
        self.run_borrowing(lanes, &mut |k, _| Some(argument(k)), None);
    }

    /// As `run`, with fewer copies: `source` may lend a block rather than fill it, and the last step may write the
    /// only result to a `target`. Otherwise it returns the results, of which [`result`](Self::result) has those not lent.
    pub fn run_borrowing<'b>(
        &'b mut self,
        lanes: usize,
        source: Source<'_, 'b>,
        mut target: Option<&mut [u8]>,
    ) -> SmallVec<[&'b [u8]; 4]> {
        let Program { steps, results } = self.program;
        let mut lent = SmallVec::<[_; 16]>::new();
        for (step, (register, _)) in steps.iter().zip(&mut self.registers) {
            lent.push(if let Op::Input(k) | Op::Argument(k) = step.op { source(k.into(), register) } else { None });
        }
        for first in (0..lanes).step_by(self.strip) {
            self.run_strip(first..lanes.min(first + self.strip), lanes, &lent, target.as_deref_mut());
        }
        let mut blocks = SmallVec::new();
        for value in results.iter().map(|&value| usize::from(value)).filter(|_| target.is_none()) {
            let (register, _) = &self.registers[value];
            blocks.push(&lent[value].unwrap_or(register.bytes())[..lanes * register.lane_bytes]);
        }
        blocks
    }

    fn run_strip(&mut self, strip: Range<usize>, lanes: usize, lent: &[Option<&[u8]>], mut target: Option<&mut [u8]>) {
        let steps = &self.program.steps;
        let mut values = SmallVec::<[&[u8]; 16]>::new();
        for ((step, (register, is_whole)), lent) in steps.iter().zip(&mut self.registers).zip(lent) {
            let bytes = strip.start * register.lane_bytes..strip.end * register.lane_bytes;
            if let Some(lent) = lent {
                values.push(&lent[bytes]);
                continue;
            }
            let out = match target.take_if(|_| values.len() + 1 == steps.len()) {
                Some(target) => &mut target[bytes],
                None if *is_whole => &mut register.lanes(lanes)[bytes],
                None => register.lanes(strip.len()),
            };
            match step.op {
                Op::Constant(_) | Op::Input(_) | Op::Argument(_) => {}
                Op::Lookup(k, address) => {
                    let addresses = cast_slice(values[usize::from(address)]);
                    self.operands.inspect(|operands| operands.look_up(k.into(), addresses, out));
                }
                Op::Apply(form, arguments) => form.run(out, arguments.map(|value| values[usize::from(value)])),
            }
            values.push(out);
        }
    }

    /// Takes the register of a result in exchange for another.
    pub fn swap_result(&mut self, k: usize, register: &mut Register) {
        std::mem::swap(&mut self.registers[usize::from(self.program.results[k])].0, register);
    }

    /// The block of one of the program's results.
    pub fn result(&self, k: usize) -> &[u8] {
        self.registers[usize::from(self.program.results[k])].0.bytes()
    }
}
