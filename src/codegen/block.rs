//! Runs a program on the CPU a block at a time, so that each step is one tight loop over data in the cache.

use bytemuck::{cast_slice, cast_slice_mut};

use super::{HostOperands, Op, Program, Step, Value};
use crate::dtype::DType;

/// The most lanes in a block.
pub(crate) const BLOCK: usize = 1024;

/// Gives every lane of a block the value whose words, the low one first, start `words`.
pub(crate) fn fill_register(register: &mut [u64], words: &[u32], dtype: DType) {
    register.fill(u64::from(words[0]) | u64::from(words[dtype.words() - 1]) << 32);
}

/// A program with a block of lanes for each step.
pub(crate) struct Machine<'a> {
    program: &'a Program,
    /// Words this wide are aligned for every type.
    registers: Vec<Vec<u64>>,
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
        Self { program, registers: program.steps.iter().map(register).collect(), operands: None }
    }

    /// Computes the first `lanes` lanes. `fill` supplies the block of each input, or of each argument.
    pub fn run(&mut self, lanes: usize, mut fill: impl FnMut(usize, &mut [u8])) {
        let program = self.program;
        let bytes = |value: Value| lanes * program.dtype(value).register().size();
        for (value, step) in (0..).zip(&program.steps) {
            let (earlier, rest) = self.registers.split_at_mut(value.into());
            let out = &mut cast_slice_mut(&mut rest[0])[..bytes(value)];
            match step.op {
                Op::Constant(_) => {}
                Op::Input(k) | Op::Argument(k) => fill(k.into(), out),
                Op::Lookup(k, address) => {
                    let addresses = &cast_slice(&earlier[usize::from(address)])[..lanes];
                    self.operands.inspect(|operands| operands.look_up(k.into(), addresses, out));
                }
                Op::Apply(form, arguments) => {
                    form.run(out, arguments.map(|value| &cast_slice(&earlier[usize::from(value)])[..bytes(value)]));
                }
            }
        }
    }

    /// The block of one of the program's results.
    pub fn result(&self, k: usize) -> &[u8] {
        cast_slice(&self.registers[usize::from(self.program.results[k])])
    }
}
