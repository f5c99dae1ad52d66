//! Derivatives by a variable. The statements that lead from it to the expression run again, with the variable traced.
//!
//! `grad` and `jvp` take closures, which cannot wait for a mask's count in a browser, so this drives their tracer.

use super::indexing;
use super::limits::{MAX_DERIVATIVE_ORDER, MAX_REPEATED_STEPS};
use super::machine::Machine;
use super::program::{Derivative, Slot};
use super::value::{Bracket, Value};
use crate::engine::Tracer;
use crate::{Array, DType, Error, ErrorKind, Mode, Result};

#[derive(Default)]
pub(super) struct Derivatives {
    /// Innermost last.
    open: Vec<Open>,
    revisited_steps: usize,
}

struct Open {
    derivative: Derivative,
    tracer: Tracer,
    direction: Option<Array>,
    /// The first steps of the statements that have yet to run again, and of the expression, in reverse order.
    agenda: Vec<usize>,
    /// What the variables and the input held before.
    variables: Vec<(Slot, Option<Value>)>,
    input: Option<(usize, Value)>,
}

impl Machine<'_> {
    pub(super) fn begin_derivative(
        &mut self,
        derivative: Derivative,
        variable: Option<Slot>,
        length: usize,
    ) -> Result<()> {
        if self.derivatives.open.len() == MAX_DERIVATIVE_ORDER {
            return Err(Error::new(
                ErrorKind::Limit,
                format!("derivatives nest past the limit of {MAX_DERIVATIVE_ORDER}"),
            ));
        }
        let direction = derivative.takes_direction().then(|| self.pop());
        let (variable, input, value) = match variable {
            Some(slot) => {
                let input = self.input_slots.iter().position(|&own| own == variable);
                (variable, input, self.variables[slot].clone())
            }
            None => {
                let number = self.pop();
                let input = indexing::position(&self.inputs, &number, "inputs")?;
                (self.input_slots[input], Some(input), Some(self.inputs[input].clone()))
            }
        };
        let unbound = || Error::new(ErrorKind::Argument, "a derivative is taken by an input or an assigned name");
        let is_list = matches!(value, Some(Value::Sequence(_)));
        let mut x = value.ok_or_else(unbound)?.into_array(self.device, Some(DType::F32))?;
        let direction = direction.map(|value| value.into_array(self.device, Some(x.dtype()))).transpose()?;

        let is_forward = derivative == Derivative::Jvp;
        let mut tracer = Tracer::new(if is_forward { Mode::Forward } else { Mode::Reverse });
        let tangent = direction.as_ref().filter(|_| is_forward).map(|v| stretched(v, &x));
        tracer.watch(&mut x, tangent.as_ref())?;
        let mut agenda = self.agenda(variable, input.is_some(), length)?;
        if is_list && agenda.len() > 1 {
            // As an array it would mean something else to `+` and `*`.
            return Err(Error::new(
                ErrorKind::Type,
                "a derivative cannot follow a list through statements; make it an array",
            ));
        }
        self.next_step = agenda.pop().unwrap_or(self.next_step);
        let x = Value::Array(x);
        let variables = variable.map(|slot| (slot, self.variables[slot].replace(x.clone()))).into_iter().collect();
        let input = input.map(|input| (input, std::mem::replace(&mut self.inputs[input], x)));
        self.derivatives.open.push(Open { derivative, tracer, direction, agenda, variables, input });
        Ok(())
    }

    /// Finds the statements that depend on the variable, and on which the next `length` steps depend.
    fn agenda(&mut self, variable: Option<Slot>, is_input: bool, length: usize) -> Result<Vec<usize>> {
        let (steps, statements) = (&self.program.steps, &self.program.statements);
        // Slots are numbered in the order of their statements, which read only earlier ones.
        let first = variable.filter(|&slot| !statements[slot].is_empty()).unwrap_or(0);
        let reads = |range: &std::ops::Range<usize>| steps[range.clone()].iter().filter_map(|(step, _)| step.reads());
        let body = self.next_step..self.next_step + length;
        let end = reads(&body).flatten().max().map_or(0, |slot| slot + 1).max(first);
        let revisited = statements[first..end].iter().map(|statement| statement.len() + 1).sum::<usize>();
        let repeats = 3_usize.pow(self.derivatives.open.len() as u32);
        self.derivatives.revisited_steps =
            (revisited + length).saturating_mul(repeats).saturating_add(self.derivatives.revisited_steps);
        if self.derivatives.revisited_steps > MAX_REPEATED_STEPS {
            let message = format!("derivatives revisit more than the limit of {MAX_REPEATED_STEPS} steps");
            return Err(Error::new(ErrorKind::Limit, message));
        }

        let place = |read: Option<Slot>| read?.checked_sub(first);
        let (mut varies, mut needed) = (vec![false; end - first], vec![false; end - first]);
        for slot in first..end {
            let follows = |read: Option<Slot>| place(read).map_or(read.is_none() && is_input, |place| varies[place]);
            varies[slot - first] = Some(slot) == variable || reads(&statements[slot]).any(follows);
        }
        let mut agenda = vec![body.start];
        reads(&body).filter_map(place).for_each(|place| needed[place] = true);
        for slot in (first..end).rev().filter(|&slot| varies[slot - first] && Some(slot) != variable) {
            if needed[slot - first] {
                agenda.push(statements[slot].start);
                reads(&statements[slot]).filter_map(place).for_each(|place| needed[place] = true);
            }
        }
        Ok(agenda)
    }

    /// Ends a statement. Inside a derivative that is one that ran again, and the next on the agenda follows.
    pub(super) fn store(&mut self, slot: Slot, value: Value) {
        let old = self.variables[slot].replace(value);
        if let Some(open) = self.derivatives.open.last_mut() {
            open.variables.push((slot, old));
            self.next_step = open.agenda.pop().unwrap_or(self.next_step);
        }
    }

    pub(super) fn end_derivative(&mut self) -> Result<Value> {
        let mut y = [self.pop().into_array(self.device, Some(DType::F32))?];
        let Some(open) = self.derivatives.open.pop() else { return Ok(Value::None) };
        open.variables.into_iter().for_each(|(slot, old)| self.variables[slot] = old);
        open.input.into_iter().for_each(|(input, old)| self.inputs[input] = old);
        if open.derivative == Derivative::Jvp {
            return open.tracer.tangent(&mut y[0]).map(Value::Array);
        }
        let tape = open.tracer.into_tape(&mut y)?;
        let [y] = y;
        let gradients = match &open.direction {
            Some(v) => tape.pull_back(&[stretched(v, &y)]),
            None => tape.gradient(),
        };
        let gradient = Value::Array(gradients?.swap_remove(0));
        match open.derivative {
            Derivative::ValueAndGrad => Value::sequence(Bracket::Tuple, [Value::Array(y), gradient]),
            _ => Ok(gradient),
        }
    }
}

/// A direction of rank 0 stands for that number everywhere.
fn stretched(direction: &Array, like: &Array) -> Array {
    if direction.ndim() == 0 { direction.broadcast_to(like.shape()) } else { direction.clone() }
}
