//! The derivative rules of operations, and the modes of algorithms.

use std::panic::Location;
use std::sync::Arc;

use super::elementwise::Elementwise;
use super::tape::{Reverse, Share};
use super::trace::{Differentiable, Level, Mode, Results};
use crate::engine::{Algorithm, Array, Attributes, Call, Operand, Operation, Output};
use crate::error::{Result, ensure, error};

type ForwardRule = dyn Fn(&Call<'_>, usize, &Array) -> Result<Vec<Array>> + Send + Sync;
type ReverseRule = dyn Fn(&Call<'_>, usize, &[Array]) -> Result<Array> + Send + Sync;
type PartialRule = dyn Fn(&Call<'_>, usize) -> Result<Array> + Send + Sync;

/// A set of modes.
#[derive(Clone, Copy, Default)]
pub(in crate::engine) struct Modes(u8);

impl Modes {
    pub const ALL: Self = Self(u8::MAX);

    pub fn with(self, mode: Mode) -> Self {
        Self(self.0 | 1 << mode as u8)
    }

    /// One of these modes that is not among those.
    pub fn beyond(self, those: Self) -> Option<Mode> {
        [Mode::Forward, Mode::Reverse].into_iter().find(|&mode| self.0 & !those.0 & 1 << mode as u8 != 0)
    }
}

/// An operation of any of these kinds is its own forward rule, and its tape holds less.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Linearity {
    /// Linear in all its operands together. The reverse rule gets only their shapes.
    Joint,
    /// The same, but for the second operand, which holds indices.
    Indexed,
    /// Linear in each operand while the others stay.
    Each,
}

#[derive(Clone, Default)]
pub(in crate::engine) struct Rules {
    forward: Option<Arc<ForwardRule>>,
    reverse: Option<Arc<ReverseRule>>,
    partial: Option<Arc<PartialRule>>,
    linearity: Option<Linearity>,
}

impl Rules {
    pub fn serve(&self, mode: Mode) -> bool {
        self.is_own(mode) || self.partial.is_some()
    }

    fn is_own(&self, mode: Mode) -> bool {
        if mode == Mode::Forward { self.forward.is_some() || self.linearity.is_some() } else { self.reverse.is_some() }
    }
}

/// Derivative rules. In a mode that it has no rule for, an operation is differentiated through the parts of its
/// algorithm. Rules are written with array operations, so they fuse and have derivatives of their own.
///
/// A rule finds the results in [`Call::results`]. It is asked about each operand that the derivative depends on, and
/// what it gives is converted to the right type. A tangent is broadcast to its result's shape, and a gradient is summed
/// down to its operand's.
impl Operation {
    /// Sets the rule for [`Mode::Forward`]. It gets an operand's number and tangent, and gives what that adds to the
    /// tangent of each result.
    pub fn forward(
        mut self,
        rule: impl Fn(&Call<'_>, usize, &Array) -> Result<Vec<Array>> + Send + Sync + 'static,
    ) -> Self {
        self.derivatives.forward = Some(Arc::new(rule));
        self
    }

    /// Sets the rule for [`Mode::Reverse`]. It gets an operand's number and the gradient of each result, and gives that
    /// operand's gradient.
    pub fn reverse(
        mut self,
        rule: impl Fn(&Call<'_>, usize, &[Array]) -> Result<Array> + Send + Sync + 'static,
    ) -> Self {
        self.derivatives.reverse = Some(Arc::new(rule));
        self
    }

    /// Sets the rule for both modes of an elementwise operation with one result. It gets an operand's number, and gives
    /// the result's derivative by that operand.
    pub fn partial(mut self, rule: impl Fn(&Call<'_>, usize) -> Result<Array> + Send + Sync + 'static) -> Self {
        self.derivatives.partial = Some(Arc::new(rule));
        self
    }

    /// Sets both rules of a linear operation with one result, given the reverse one.
    pub(crate) fn linear(
        mut self,
        linearity: Linearity,
        reverse: impl Fn(&Call<'_>, usize, &Array) -> Result<Array> + Send + Sync + 'static,
    ) -> Self {
        self.derivatives.linearity = Some(linearity);
        self.reverse(move |call, operand, gradients| reverse(call, operand, &gradients[0]))
    }

    /// Leaves derivatives to the parts of the algorithm of this name, and the other algorithms out of them.
    pub(crate) fn differentiated_by(mut self, name: &str) -> Self {
        let others = self.algorithms.iter_mut().filter(|algorithm| &*algorithm.name != name);
        others.for_each(|algorithm| algorithm.modes = Modes::default());
        self
    }
}

impl Algorithm {
    /// Sets the modes in which it may be picked for arrays that are being differentiated. By default that is all.
    ///
    /// An algorithm that launches a kernel needs its operation to have a rule for a mode, or must leave the mode out.
    pub fn modes(mut self, modes: impl IntoIterator<Item = Mode>) -> Self {
        self.modes = modes.into_iter().fold(Modes::default(), Modes::with);
        self
    }
}

/// A call of an operation that has a rule for the newest level of its operands.
#[derive(Clone)]
struct Ruled {
    operation: Arc<Operation>,
    attributes: Option<Attributes>,
    location: &'static Location<'static>,
    /// The modes of the levels that were peeled off, this one included.
    modes: Modes,
}

impl Level {
    /// Carries out a call by its operation's rule for this level.
    pub(in crate::engine) fn apply_rule(
        self: &Arc<Self>,
        operation: Arc<Operation>,
        call: &Call<'_>,
        location: &'static Location<'static>,
        modes: Modes,
    ) -> Result<Results> {
        let ruled = Ruled { operation, attributes: call.attributes.cloned(), location, modes: modes.with(self.mode) };
        let rules = &ruled.operation.derivatives;
        let Some(rule) = rules.partial.as_ref().filter(|_| !rules.is_own(self.mode)) else {
            return self.pass(&ruled, call.operands());
        };
        let count = call.outputs().len();
        ensure!(count == 1, Derivative, "a partial derivative is for one result, not {count}");
        let partial = |operands: &[Array], results: &[Array], operand| {
            rule(&ruled.call(operands, results, call.outputs()), operand).map(Operand::from)
        };
        self.pass(&Elementwise { compute: &|operands| ruled.compute(operands), partial: &partial }, call.operands())
    }
}

impl Ruled {
    fn call<'a>(&'a self, operands: &'a [Array], results: &'a [Array], outputs: &'a [Output]) -> Call<'a> {
        Call {
            results,
            outputs,
            signature: &self.operation.signature,
            ..Call::new(&operands[0].device, operands, self.attributes.as_ref())
        }
    }

    /// Whether a linear operation is linear in this operand together with others.
    fn is_term(&self, operand: usize) -> bool {
        let linearity = self.operation.derivatives.linearity;
        linearity == Some(Linearity::Joint) || (linearity == Some(Linearity::Indexed) && operand != 1)
    }

    /// The operands with these arrays, or else zeros, in place of the terms.
    fn with_terms(&self, operands: &[Array], terms: &[Option<Array>]) -> Result<Vec<Array>> {
        let operand = |(place, operand): (usize, &Array)| match terms.get(place) {
            Some(Some(term)) => Ok(term.clone()),
            _ if self.is_term(place) => Output::of(operand).zeros(&operand.device),
            _ => Ok(operand.clone()),
        };
        operands.iter().enumerate().map(operand).collect()
    }
}

impl Differentiable for Ruled {
    fn compute(&self, operands: &[Array]) -> Result<Results> {
        let call = Call::new(&operands[0].device, operands, self.attributes.as_ref());
        call.run(self.operation.clone(), self.location, self.modes)
    }

    fn forward(&self, operands: &[Array], results: &[Array], tangents: &[Option<Array>]) -> Result<Results> {
        if self.is_term(0) {
            return self.compute(&self.with_terms(operands, tangents)?);
        }
        let outputs: Vec<_> = results.iter().map(Output::of).collect();
        let mut totals = vec![None; results.len()];
        for (operand, tangent) in tangents.iter().enumerate() {
            let Some(tangent) = tangent else { continue };
            let terms = match &self.operation.derivatives.forward {
                Some(rule) => rule(&self.call(operands, results, &outputs), operand, tangent)?,
                None => {
                    let mut changed = operands.to_vec();
                    changed[operand] = tangent.clone();
                    self.compute(&changed)?.into_vec()
                }
            };
            let (given, wanted) = (terms.len(), results.len());
            ensure!(given == wanted, Derivative, "the forward rule gave {given} tangents for {wanted} results");
            for (total, term) in totals.iter_mut().zip(terms) {
                *total = Some(term.added_to(total.take())?);
            }
        }
        Ok(totals.into_iter().flatten().collect())
    }

    fn reverse(&self, operands: &[Array], results: &[Array], varying: Vec<usize>) -> Result<Option<Box<Reverse>>> {
        let rules = &self.operation.derivatives;
        let rule = rules.reverse.clone().ok_or_else(|| error!(Derivative, "there is no rule for reverse mode"))?;
        let outputs: Vec<_> = results.iter().map(Output::of).collect();
        let results = if rules.linearity.is_some() { Vec::new() } else { results.to_vec() };
        let (ruled, operands) = (self.clone(), self.with_terms(operands, &[])?);
        Ok(Some(Box::new(move |gradients| {
            let call = ruled.call(&operands, &results, &outputs);
            let share = |&operand: &usize| {
                let gradient = rule(&call, operand, &gradients)?.summed_to(operands[operand].shape())?;
                call.device().ensure_holds(&gradient)?;
                Ok(Share::whole(operand, gradient))
            };
            let shares: Result<_> = varying.iter().map(share).collect();
            shares.map_err(|error| error.blame(&ruled.operation.name, ruled.location))
        })))
    }
}
