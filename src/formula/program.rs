//! A parsed formula: a flat list of steps for a stack machine. With no tree there is nothing to walk or drop
//! recursively, and evaluation can pause between any two steps.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::Arc;

use super::error::Span;
use super::operator::{Binary, Unary};
use super::value::Bracket;
use crate::Scalar;

/// The position of a value in the table of variables. Each assignment has its own.
pub(super) type Slot = usize;

#[derive(Clone, Debug)]
pub(super) enum Step {
    Number(Scalar),
    Text(Arc<str>),
    None,
    Ellipsis,
    /// Pushes a copy of a variable.
    Load(Slot),
    /// Moves a variable out at its last use, so that it does not keep a later write from happening in place.
    Take(Slot),
    Store(Slot),
    /// Pops an array, a value and an index, and stores the array with `[index] = value`.
    StoreAt(Slot),
    /// Pops what has `count` items, and pushes one of them.
    Unpack {
        place: usize,
        count: usize,
    },
    /// Pops `k` and pushes `I[k]`.
    Input,
    Unary(Unary),
    Binary(Binary),
    /// Pops this many items.
    Sequence(Bracket, usize),
    /// Pops a step, a stop and a start.
    Slice,
    /// Pops an index and what it indexes.
    Subscript,
    Attribute(Box<str>),
    /// Pops so many arguments, of which the last go by these keywords. The device tells what the name means.
    Call {
        name: Box<str>,
        count: usize,
        keywords: Box<[Box<str>]>,
    },
    /// Starts the body of `sumJs` or `prodJs`.
    BeginTerms,
    /// Pushes `j`.
    TermIndex,
    /// Combines this term with those before, and runs the body again if an input is left.
    EndTerms(Binary),
    /// Starts a derivative of the next `length` steps, by a variable or else by an input. Pops the direction, if it
    /// takes one, and then the number of that input.
    BeginDerivative {
        derivative: Derivative,
        variable: Option<Slot>,
        length: usize,
    },
    /// Pops what was differentiated, and pushes the derivative.
    EndDerivative,
}

impl Step {
    /// The variable that it reads and leaves in place, or `Some(None)` if it reads an input by its number.
    pub(super) fn reads(&self) -> Option<Option<Slot>> {
        match *self {
            Self::Load(slot) => Some(Some(slot)),
            Self::BeginDerivative { variable, .. } => Some(variable),
            Self::Input => Some(None),
            _ => None,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Derivative {
    Grad,
    ValueAndGrad,
    Vjp,
    Jvp,
}

impl Derivative {
    pub(super) fn takes_direction(self) -> bool {
        matches!(self, Self::Vjp | Self::Jvp)
    }
}

#[derive(Clone, Debug, Default)]
pub(super) struct Program {
    pub(super) steps: Vec<(Step, Span)>,
    /// Where an input of each name goes.
    pub(super) slots: HashMap<Box<str>, Slot>,
    /// For each slot, the steps of the statement that assigns it, if any.
    pub(super) statements: Vec<Range<usize>>,
    /// Whether `I[k]` occurs, so that the inputs must outlive assignments to their names.
    pub(super) indexes_inputs: bool,
    /// Entry `d` counts the steps inside `d + 1` levels of `sumJs` and `prodJs`.
    repeated_steps: Vec<usize>,
}

impl Program {
    pub(super) fn slot(&mut self, name: &str) -> Slot {
        *self.slots.entry(name.into()).or_insert_with(|| {
            self.statements.push(0..0);
            self.statements.len() - 1
        })
    }

    /// Derives what evaluation needs to know in advance, in one pass from the last step to the first.
    pub(super) fn analysed(mut self) -> Self {
        let mut read_later = self.behind_derivatives();
        let mut depth = 0;
        for (step, _) in self.steps.iter_mut().rev() {
            match *step {
                Step::Load(slot) => {
                    if depth == 0 && !read_later[slot] {
                        *step = Step::Take(slot);
                    }
                    read_later[slot] = true;
                }
                Step::Input | Step::BeginDerivative { variable: None, .. } => self.indexes_inputs = true,
                Step::EndTerms(_) => depth += 1,
                Step::BeginTerms => depth -= 1,
                _ => {}
            }
            if depth > 0 {
                self.repeated_steps.resize(self.repeated_steps.len().max(depth), 0);
                self.repeated_steps[depth - 1] += 1;
            }
        }
        self
    }

    /// Which variables a derivative's expression depends on. Their statements may run again, so their values must stay.
    fn behind_derivatives(&self) -> Vec<bool> {
        let (mut behind, mut depth) = (vec![false; self.statements.len()], 0);
        for (step, _) in self.steps.iter().rev() {
            // A statement ends in its store.
            depth = match *step {
                Step::Store(slot) | Step::StoreAt(slot) => usize::from(behind[slot]),
                Step::EndDerivative => depth + 1,
                _ => depth,
            };
            if let (1.., Some(Some(slot))) = (depth, step.reads()) {
                behind[slot] = true;
            }
            depth -= usize::from(matches!(step, Step::BeginDerivative { .. }));
        }
        behind
    }

    /// How many steps `sumJs` and `prodJs` come to with this many inputs.
    pub(super) fn repeated_steps(&self, inputs: usize) -> usize {
        self.repeated_steps.iter().rev().fold(0, |inner, &steps| steps.saturating_add(inner).saturating_mul(inputs))
    }
}
