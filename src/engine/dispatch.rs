//! Takes a call from its operands through the registry to its results.

use std::panic::Location;
use std::sync::Arc;

use smallvec::{SmallVec, smallvec};

use super::caller::{AtWork, Caller, Line, Nesting};
use super::derivatives::{Modes, Results};
use super::{Array, Attributes, Batch, Call, Choice, Device, Implementation, Level, Mode, Operand, Operation};
use crate::error::{Result, ensure, error};
use crate::layout::Axes;

impl Device {
    /// Calls a built-in operation, whatever a user has added under its name, and past its entry.
    #[track_caller]
    pub(crate) fn call_all(
        &self,
        name: &str,
        operands: impl IntoIterator<Item: Into<Operand>>,
        attributes: Option<&Attributes>,
    ) -> Result<Results> {
        let (operands, location) = (operands.into_iter().map(Into::into).collect(), Location::caller());
        self.dispatch_built_in(name, operands, attributes, location)
    }

    /// The same for one result.
    #[track_caller]
    pub(crate) fn call(
        &self,
        name: &str,
        operands: impl IntoIterator<Item: Into<Operand>>,
        attributes: Option<&Attributes>,
    ) -> Array {
        let only = |mut results: Results| results.pop().ok_or_else(|| error!(Argument, "{name} has no result"));
        self.call_all(name, operands, attributes).and_then(only).unwrap_or_else(|error| Array::failed(self, error))
    }

    fn dispatch_built_in(
        &self,
        name: &str,
        operands: SmallVec<[Operand; 3]>,
        attributes: Option<&Attributes>,
        location: Line,
    ) -> Result<Results> {
        match self.operation(name) {
            Ok(operation) => self.dispatch(name, operation, operands, attributes, location),
            // Such is the device of an array that had none to be on.
            Err(error) => failed_operand(&operands).and(Err(error.blame(name, location))),
        }
    }

    pub(crate) fn dispatch(
        &self,
        name: &str,
        operation: Arc<Operation>,
        operands: SmallVec<[Operand; 3]>,
        attributes: Option<&Attributes>,
        location: Line,
    ) -> Result<Results> {
        failed_operand(&operands)?;
        let run = || {
            let (_caller, _nesting) = (Caller::enter(location), Nesting::enter()?);
            let operands = operation.literals.resolve(self, operands)?;
            operands.iter().try_for_each(|operand| self.ensure_holds(operand))?;
            Call::new(self, &operands, attributes).run(operation, Caller::line(), Modes::default())
        };
        run().map_err(|error: crate::Error| error.blame(name, location))
    }
}

/// An operand's error keeps its own blame.
fn failed_operand(operands: &[Operand]) -> Result<()> {
    operands.iter().filter_map(Operand::array).try_for_each(|array| array.view().map(drop))
}

impl Array {
    /// Calls an operation along one of this array's axes.
    #[track_caller]
    pub(crate) fn call_along(&self, name: &str, axis: &Axes, attributes: Attributes) -> Array {
        self.derive(name, || {
            let mut attributes = attributes;
            attributes.axes = Some(smallvec![axis.single(self.ndim())?]);
            Ok(self.device().call(name, [self], Some(&attributes)))
        })
    }
}

impl Call<'_> {
    /// Applies the rule and the best algorithm that serves `modes`, and carries the operands' derivatives along.
    pub(super) fn run(
        self,
        operation: Arc<Operation>,
        location: &'static Location<'static>,
        mut modes: Modes,
    ) -> Result<Results> {
        let outputs = (operation.rule)(&Call { signature: &operation.signature, ..self })?;
        if let Some(lower) = operation.on_complex.filter(|_| self.operands.iter().any(|x| x.dtype().is_complex())) {
            let call = Call { signature: &operation.signature, outputs: &outputs, ..self };
            return Ok(smallvec![lower(&call, &operation.name)?.checked()?]);
        }
        let (constants, mut operands): (Vec<_>, _);
        operands = self.operands;
        let mut is_mapped = false;
        if operands.iter().any(Array::is_transformed) {
            if !outputs.iter().any(|output| output.dtype().is_inexact()) {
                constants = operands.iter().map(|x| x.stop_gradient().checked()).collect::<Result<_>>()?;
                operands = &constants;
            }
            let call = Call { operands, outputs: &outputs, signature: &operation.signature, ..self };
            if let Some(batch) = Batch::newest(operands) {
                if let Some(results) = batch.apply_rule(&operation, &call, location, modes)? {
                    return Ok(results);
                }
                is_mapped = true;
            } else if let Some(level) = Level::newest(operands).filter(|level| operation.derivatives.serve(level.mode))
            {
                return level.apply_rule(operation.clone(), &call, location, modes);
            }
            modes = operands.iter().flat_map(Array::levels).fold(modes, |modes, level| modes.with(level.mode));
        }
        let call = Call { operands, outputs: &outputs, ..self };
        let score = |modes| operation.score(&Call { signature: &operation.signature, ..call }, modes);
        // An algorithm that leaves out a mode launches a kernel, which a batch cannot follow either.
        let of_parts = is_mapped.then(|| score(modes.with(Mode::Reverse)).ok()).flatten();
        let (scores, winner) = of_parts.map_or_else(|| score(modes), Ok)?;
        let choice = Choice { operation, scores, winner, location };
        let call = Call { signature: &choice.operation.signature, ..call };
        let at_work = AtWork::enter(&choice);
        let Implementation(results) = choice.implement(&call)?;
        drop(at_work);

        for result in &results {
            call.device.ensure_holds(result)?;
            result.view()?.node.note(&choice);
        }
        let described = outputs.iter().map(|output| (output.shape(), output.dtype()));
        let agree = described.eq(results.iter().map(|result| (result.shape(), result.dtype())));
        ensure!(agree, Shape, "the algorithm {} gave {results:?} where the rule says {outputs:?}", choice.algorithm());
        Ok(results)
    }
}
