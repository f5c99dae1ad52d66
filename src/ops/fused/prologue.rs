//! Fused work on both sides of a kernel: a prologue gives it its elements, and an epilogue takes its results.

use crate::codegen::{Op, Program};
use crate::engine::{Fused, Job};
use crate::error::Result;

/// Longer work before the kernel is stored first, since it is repeated for each of a thread's elements.
const MAX_STEPS: usize = 32;

/// What a kernel adds to the fused work in its block of parameters.
pub(in crate::ops) struct Extras {
    pub params: usize,
    pub axes: usize,
    /// Operands without a buffer.
    pub counters: usize,
}

/// Gives the epilogue the inputs and constants of the job's first operand, after its own. Returns that operand's program,
/// which now reads them there.
pub(in crate::ops) fn attach(job: &Job<'_>, epilogue: &mut Fused, extras: Extras) -> Result<Program> {
    let mut prologue = Fused::of(job.device, &job.operands[..1])?;
    if prologue.program.steps.len() > MAX_STEPS || !fit_together(job, &prologue, epilogue, extras) {
        prologue = Fused::loading(&prologue.shape, vec![job.stored(&job.operands[0])?]);
    }
    Ok(join(prologue, epilogue))
}

/// The same for any prologue, whose inputs' maps are over the same shape as the epilogue's.
pub(in crate::ops) fn join(mut prologue: Fused, epilogue: &mut Fused) -> Program {
    let (inputs, constants) = (epilogue.inputs.len() as u16, epilogue.constants.len() as u16);
    for step in &mut prologue.program.steps {
        match &mut step.op {
            Op::Input(k) | Op::Lookup(k, _) => *k += inputs,
            Op::Constant(k) => {
                *k += constants;
                // A kernel has parameters for the constants of its main program.
                epilogue.program.steps.push(*step);
            }
            Op::Argument(_) | Op::Apply(..) => {}
        }
    }
    epilogue.inputs.extend(prologue.inputs);
    epilogue.constants.extend(prologue.constants);
    epilogue.choices.extend(prologue.choices);
    // The CPU tells the argument from the inputs by its number.
    let argument = Op::Argument(epilogue.inputs.len() as u16);
    epilogue.program.steps.iter_mut().filter(|step| step.op == Op::Argument(0)).for_each(|step| step.op = argument);
    prologue.program
}

fn fit_together(job: &Job<'_>, prologue: &Fused, epilogue: &Fused, extras: Extras) -> bool {
    let operands =
        prologue.inputs.len() + epilogue.inputs.len() + epilogue.program.results.len() + job.operands.len() - 1;
    let own = extras.params + prologue.constants.len() + epilogue.constants.len();
    let words = (operands + extras.counters + 1) * (1 + prologue.shape.len() + extras.axes) + own;
    crate::ops::reduce::fits(job.device.info(), operands, words)
}
