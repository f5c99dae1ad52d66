//! Takes a call from its operands through the registry to its results.

use std::panic::Location;
use std::sync::Arc;

use smallvec::{SmallVec, smallvec};

use super::caller::{AtWork, Caller, Nesting};
use super::derivatives::{Modes, Results};
use super::{Array, Call, Device, Implementation, Level, Operand, Operation, Options};
use crate::error::{Result, ensure, error};
use crate::layout::Axes;

impl Device {
    /// Calls an operation with one result by its name: an elementwise function, `matmul`, `dot`, or one that was added.
    #[track_caller]
    pub fn apply(&self, operation: &str, operands: impl IntoIterator<Item: Into<Operand>>) -> Array {
        self.call(operation, operands, None)
    }

    /// As [`apply`](Device::apply), for any number of results.
    #[track_caller]
    pub fn apply_all(&self, operation: &str, operands: impl IntoIterator<Item: Into<Operand>>) -> Result<Vec<Array>> {
        self.call_all(operation, operands, None)
    }

    #[track_caller]
    pub(crate) fn call_all(
        &self,
        name: &str,
        operands: impl IntoIterator<Item: Into<Operand>>,
        options: Option<&Options>,
    ) -> Result<Vec<Array>> {
        self.dispatch(name, operands.into_iter().map(Into::into).collect(), options, Location::caller())
            .map(SmallVec::into_vec)
    }

    #[track_caller]
    pub(crate) fn call(
        &self,
        name: &str,
        operands: impl IntoIterator<Item: Into<Operand>>,
        options: Option<&Options>,
    ) -> Array {
        let location = Location::caller();
        match self
            .dispatch(name, operands.into_iter().map(Into::into).collect(), options, location)
            .map(SmallVec::into_inner)
        {
            Ok(Ok([result])) => result,
            Ok(Err(all)) => {
                Array::failed(self, error!(Argument, "has {} results; use apply_all", all.len()).blame(name, location))
            }
            Err(error) => Array::failed(self, error),
        }
    }

    fn dispatch(
        &self,
        name: &str,
        operands: SmallVec<[Operand; 3]>,
        options: Option<&Options>,
        location: &'static Location<'static>,
    ) -> Result<Results> {
        // An operand's error keeps its own blame.
        operands.iter().filter_map(Operand::array).try_for_each(|array| array.view().map(drop))?;
        let run = || {
            let (_caller, _nesting) = (Caller::enter(location), Nesting::enter()?);
            let operation = self.operation(name)?;
            ensure!(
                operation.goes_by_name() || options.is_some(),
                Argument,
                "takes options, so it must be called as a method"
            );
            let operands = operation.literals.resolve(self, operands)?;
            operands.iter().try_for_each(|operand| self.ensure_holds(operand))?;
            Call::new(self, &operands, options).run(operation, Caller::line(), Modes::default())
        };
        run().map_err(|error: crate::Error| error.blame(name, location))
    }
}

impl Array {
    /// Calls an operation along one of this array's axes.
    #[track_caller]
    pub(crate) fn call_along(&self, name: &str, axis: &Axes, options: Options) -> Array {
        self.derive(name, || {
            let axes = smallvec![axis.single(self.ndim())?];
            Ok(self.device().call(name, [self], Some(&Options { axes, ..options })))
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
        let outputs = (operation.rule)(&self)?;
        let (constants, mut call): (Vec<_>, _);
        call = Call { outputs: &outputs, ..self };
        if let Some(level) = Level::newest(call.operands) {
            if !outputs.iter().any(|output| output.dtype().is_float()) {
                constants = call.operands.iter().map(Array::stop_gradient).collect();
                call.operands = &constants;
            } else if operation.derivatives.serve(level.mode) {
                return level.apply_rule(operation, &call, location, modes);
            }
            modes = call.operands.iter().flat_map(Array::levels).fold(modes, |modes, level| modes.with(level.mode));
        }
        let choice = operation.choose(&call, location, modes)?;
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
