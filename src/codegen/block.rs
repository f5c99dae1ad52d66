//! Runs a program on the CPU a block at a time, so that each step is one tight loop over data in the cache.

use bytemuck::{cast_slice, cast_slice_mut};
use smallvec::SmallVec;

use super::lookahead::Lookahead;
use super::{HostOperands, Op, Program, Step};
use crate::dtype::DType;

/// The most lanes in a block.
pub(crate) const BLOCK: usize = 1024;

/// Gives every lane of a block the value whose words, the low one first, start `words`.
pub(crate) fn fill_register(register: &mut [u64], words: &[u32], dtype: DType) {
    register.fill(u64::from(words[0]) | u64::from(words[dtype.words() - 1]) << 32);
}

/// Lends the block of an input or an argument, or else fills the one that it is given.
type Source<'s, 'b> = &'s mut dyn FnMut(usize, &mut [u8]) -> Option<&'b [u8]>;

/// A program with a block of lanes for each step.
pub(crate) struct Machine<'a> {
    program: &'a Program,
    /// Words this wide are aligned for every type.
    registers: Vec<Vec<u64>>,
    lookahead: Lookahead,
    /// Where lookups read.
    pub(super) operands: Option<&'a HostOperands<'a>>,
}

impl<'a> Machine<'a> {
    pub fn new(program: &'a Program, constants: &[u32], lanes: usize) -> Self {
        let register = |step: &Step| {
            let mut register = vec![0; (lanes * step.dtype.register().size()).div_ceil(size_of::<u64>())];
            if let Op::Constant(k) = step.op {
                fill_register(&mut register, &constants[k.into()..], step.dtype);
            }
            register
        };
        Self {
            program,
            registers: program.steps.iter().map(register).collect(),
            lookahead: Lookahead::new(program),
            operands: None,
        }
    }

    /// Computes the first `lanes` lanes. `fill` supplies the block of each input, or of each argument.
    pub fn run(&mut self, lanes: usize, mut fill: impl FnMut(usize, &mut [u8])) {
        let mut source = |k, block: &mut [u8]| {
            fill(k, block);
            None
        };
        self.run_borrowing(lanes, &mut source, None);
    }

    /// As `run`, with fewer copies: `source` may lend a block rather than fill it, and the last step may write to a
    /// `target`. It returns the results, of which [`result`](Self::result) has only those in neither place.
    pub fn run_borrowing<'b>(
        &'b mut self,
        lanes: usize,
        source: Source<'_, 'b>,
        mut target: Option<&'b mut [u8]>,
    ) -> SmallVec<[&'b [u8]; 4]> {
        let (steps, mut values) = (&self.program.steps, SmallVec::<[&[u8]; 16]>::new());
        self.lookahead.begin(target.as_deref());
        for (step, register) in steps.iter().zip(&mut self.registers) {
            let out = target.take_if(|_| values.len() + 1 == steps.len()).unwrap_or(cast_slice_mut(register));
            let (out, mut lent) = (&mut out[..lanes * step.dtype.register().size()], None);
            match step.op {
                Op::Constant(_) => {}
                Op::Input(k) | Op::Argument(k) => {
                    lent = source(k.into(), out);
                    lent.inspect(|lent| self.lookahead.note(&lent[..out.len()]));
                }
                Op::Lookup(k, address) => {
                    let addresses = cast_slice(values[usize::from(address)]);
                    self.operands.inspect(|operands| operands.look_up(k.into(), addresses, out));
                }
                Op::Apply(form, arguments) => {
                    self.lookahead.fetch_share();
                    form.run(out, arguments.map(|value| values[usize::from(value)]));
                }
            }
            values.push(lent.map_or(out, |lent| &lent[..out.len()]));
        }
        self.program.results.iter().map(|&value| values[usize::from(value)]).collect()
    }

    /// Takes the block of a result in exchange for another of the same length.
    pub fn swap_result(&mut self, k: usize, block: &mut Vec<u64>) {
        std::mem::swap(&mut self.registers[usize::from(self.program.results[k])], block);
    }

    /// The block of one of the program's results.
    pub fn result(&self, k: usize) -> &[u8] {
        cast_slice(&self.registers[usize::from(self.program.results[k])])
    }
}
