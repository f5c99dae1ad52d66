//! Runs the steps of a [`Program`].

use super::derivatives::Derivatives;
use super::error::{FormulaError, Span};
use super::limits::{MAX_REPEATED_STEPS, MAX_SEQUENCE_ITEMS};
use super::operator::Binary;
use super::program::{Program, Slot, Step};
use super::value::{Value, too_many_items};
use super::{arithmetic, call, indexing};
use crate::{Device, Error, ErrorKind, Index, Result};

/// One evaluation.
pub(super) struct Machine<'a> {
    pub(super) device: &'a Device,
    text: &'a str,
    pub(super) program: &'a Program,
    pub(super) next_step: usize,
    stack: Vec<Value>,
    pub(super) variables: Vec<Option<Value>>,
    /// Kept only for a program that has `I[k]`.
    pub(super) inputs: Vec<Value>,
    /// The variable of each of those, if the program names it.
    pub(super) input_slots: Vec<Option<Slot>>,
    pub(super) derivatives: Derivatives,
    /// Those of the inputs, for an error to suggest.
    input_names: Vec<String>,
    /// The `sumJs` and `prodJs` in progress, innermost last.
    terms: Vec<Term>,
    copied_items: usize,
}

struct Term {
    first_step: usize,
    j: usize,
}

impl<'a> Machine<'a> {
    pub(super) fn new(device: &'a Device, text: &'a str, program: &'a Program) -> Self {
        Self {
            device,
            text,
            program,
            next_step: 0,
            stack: Vec::with_capacity(4),
            variables: vec![None; program.statements.len()],
            inputs: Vec::new(),
            input_slots: Vec::new(),
            derivatives: Derivatives::default(),
            input_names: Vec::new(),
            terms: Vec::new(),
            copied_items: 0,
        }
    }

    pub(super) fn add_input(&mut self, name: &str, value: Value) -> Result<(), FormulaError> {
        self.input_names.push(name.into());
        let slot = self.program.slots.get(name).copied();
        if self.program.indexes_inputs {
            self.inputs.push(value.clone());
            self.input_slots.push(slot);
        }
        match slot.and_then(|slot| self.variables[slot].replace(value)) {
            Some(_) => {
                Err(FormulaError::new(ErrorKind::Argument, format!("two inputs are named `{name}`"), self.text, 0..0))
            }
            None => Ok(()),
        }
    }

    pub(super) async fn run<T>(mut self, finish: impl FnOnce(Value) -> Result<T>) -> Result<T, FormulaError> {
        let text = self.text;
        let locate = |error: Error, span: &Span| FormulaError::new(error.kind(), error.message(), text, span.clone());
        let mut last_span = &(0..0);
        while let Some((step, span)) = self.program.steps.get(self.next_step) {
            self.next_step += 1;
            self.execute(step, span).await.map_err(|error| locate(error, span))?;
            last_span = span;
        }
        finish(self.pop()).map_err(|error| locate(error, last_span))
    }

    async fn execute(&mut self, step: &Step, span: &Span) -> Result<()> {
        let device = self.device;
        let result = match step {
            Step::Number(number) => Value::Number(*number),
            Step::Text(text) => Value::Text(text.clone()),
            Step::None => Value::None,
            Step::Ellipsis => Value::Index(Index::Ellipsis),
            Step::Load(slot) => self.variables[*slot].clone().map_or_else(|| self.constant(span), Ok)?,
            Step::Take(slot) => self.variables[*slot].take().map_or_else(|| self.constant(span), Ok)?,
            Step::Store(slot) | Step::StoreAt(slot) => {
                let mut target = self.pop();
                if let Step::StoreAt(_) = step {
                    target = target.plain();
                    let (value, index) = (self.pop(), self.pop());
                    indexing::write(&mut target, &index, value).await?;
                }
                self.store(*slot, target);
                return Ok(());
            }
            Step::Unpack { place, count } => self.pop().plain().unpacked(*place, *count)?,
            Step::Input => {
                let index = self.pop();
                indexing::item(&self.inputs, &index, "inputs")?
            }
            Step::Unary(operator) => arithmetic::unary(device, *operator, self.pop())?,
            Step::Binary(operator) => self.combine(*operator)?,
            Step::Sequence(bracket, count) => {
                self.consume(*count, |items| Value::sequence(*bracket, items.iter_mut().map(std::mem::take)))?
            }
            Step::Slice => {
                let (step, stop, start) = (self.pop(), self.pop(), self.pop());
                indexing::slice(&start, &stop, &step)?
            }
            Step::Subscript => {
                let (index, target) = (self.pop(), self.pop().plain());
                self.count_copies(indexing::read(&target, &index).await?)?
            }
            Step::Attribute(name) => self.pop().plain().attribute(name)?,
            Step::Call { name, count, keywords } => {
                let start = self.stack.len().saturating_sub(*count);
                let result = call::function(device, name, &mut self.stack[start..], keywords).await;
                self.stack.truncate(start);
                result?
            }
            Step::BeginTerms => return self.begin_terms(),
            Step::TermIndex => Value::count(self.terms.last().map_or(0, |term| term.j)),
            Step::EndTerms(operator) => self.end_term(*operator)?,
            Step::BeginDerivative { derivative, variable, length } => {
                return self.begin_derivative(*derivative, *variable, *length);
            }
            Step::EndDerivative => self.end_derivative()?,
        };
        // Checked here, a failure is reported at the step that caused it.
        if let Value::Array(array) = &result {
            array.check()?;
        }
        self.stack.push(result);
        Ok(())
    }

    /// The parser emits the operands of each step before it, so the stack is never short.
    pub(super) fn pop(&mut self) -> Value {
        self.stack.pop().unwrap_or_default()
    }

    /// Hands the top `count` values to `user`, and then drops them.
    fn consume(&mut self, count: usize, user: impl FnOnce(&mut [Value]) -> Result<Value>) -> Result<Value> {
        let start = self.stack.len().saturating_sub(count);
        let result = user(&mut self.stack[start..]);
        self.stack.truncate(start);
        result
    }

    /// The value of the unbound name that starts `span`.
    fn constant(&self, span: &Span) -> Result<Value> {
        let written = &self.text[span.clone()];
        let inputs = self.input_names.iter().map(String::as_str);
        let assigned = self.program.steps[..self.next_step].iter().filter(|(step, _)| matches!(step, Step::Store(_)));
        let variables = inputs.chain(assigned.map(|(_, span)| &self.text[span.clone()]));
        Value::constant(written.split('[').next().unwrap_or(written).trim_end(), variables)
    }

    fn combine(&mut self, operator: Binary) -> Result<Value> {
        let (right, left) = (self.pop(), self.pop());
        self.count_copies(arithmetic::binary(self.device, operator, left, right)?)
    }

    /// A few bytes of text can copy a long list, so the copies share one allowance.
    fn count_copies(&mut self, result: Value) -> Result<Value> {
        if let Value::Sequence(sequence) = &result {
            self.copied_items += sequence.items.len();
        }
        if self.copied_items > MAX_SEQUENCE_ITEMS { Err(too_many_items()) } else { Ok(result) }
    }

    fn begin_terms(&mut self) -> Result<()> {
        let inputs = self.input_names.len();
        if inputs == 0 {
            return Err(Error::new(ErrorKind::Argument, "sumJs and prodJs need at least one input"));
        }
        if self.program.repeated_steps(inputs) > MAX_REPEATED_STEPS {
            let message = format!("sumJs and prodJs over {inputs} inputs pass the limit of {MAX_REPEATED_STEPS} steps");
            return Err(Error::new(ErrorKind::Limit, message));
        }
        self.terms.push(Term { first_step: self.next_step, j: 0 });
        Ok(())
    }

    /// The total so far, which waits on the stack below the next term.
    fn end_term(&mut self, operator: Binary) -> Result<Value> {
        let Some(Term { first_step, j }) = self.terms.pop() else { return Ok(self.pop()) };
        if j + 1 < self.input_names.len() {
            self.terms.push(Term { first_step, j: j + 1 });
            self.next_step = first_step;
        }
        if j == 0 { Ok(self.pop()) } else { self.combine(operator) }
    }
}
