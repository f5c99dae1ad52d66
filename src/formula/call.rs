//! Calls of functions, which are the device's operations.

use std::sync::Arc;

use smallvec::SmallVec;

use super::value::Value;
use super::{constant, host, spelling};
use crate::engine::{Caller, Operation, Parameter};
use crate::ops::{self, Started};
use crate::{Device, Error, ErrorKind, Result};

/// The calls that the parser knows.
const KEYWORDS: [&str; 6] = ["grad", "value_and_grad", "jvp", "vjp", "sumJs", "prodJs"];

/// Finds the mistakes in a call that need no device: those with a built-in function that no user's can replace.
pub(super) fn check(name: &str, count: usize, keywords: &[Box<str>]) -> Result<()> {
    let operation = ops::reserved_in_formulas(name).filter(|operation| !operation.signature.is_plain());
    operation.map_or(Ok(()), |operation| bind(operation, count, keywords).map(drop))
}

fn bind<'a>(operation: &'a Operation, count: usize, keywords: &[Box<str>]) -> Result<SmallVec<[&'a Parameter; 6]>> {
    let bound = operation.signature.bind(count - keywords.len(), keywords.iter().map(|keyword| &**keyword));
    bound.map_err(|error| Error::new(error.kind(), format!("{} {}", operation.name(), error.message())))
}

/// The last of the values go by these keywords.
pub(super) async fn function(
    device: &Device,
    name: &str,
    values: &mut [Value],
    keywords: &[Box<str>],
) -> Result<Value> {
    let unknown =
        || spelling::unknown("function", name, device.operation_names().iter().map(String::as_str).chain(KEYWORDS));
    let operation = device.operation_in_formulas(name).ok_or_else(unknown)?;
    if operation.signature.is_plain() {
        if !keywords.is_empty() {
            return Err(Error::new(ErrorKind::Argument, format!("{name} takes no keyword arguments")));
        }
        if let [Value::Number(number)] = values
            && let Some(result) = host::function(name, *number)
        {
            return Ok(Value::Number(result));
        }
        return plain(device, &operation, values);
    }
    let parameters = bind(&operation, values.len(), keywords)?;
    let run = async |values: &mut [Value]| {
        let result = match ops::start(device, &operation, &parameters, values) {
            Ok(Started::Done(result)) => Ok(result),
            Ok(Started::Waiting(result)) => result.await,
            Err(error) => Err(error),
        };
        result.map_err(|error| error.or_blame(name, Caller::line()))?.within_limits()
    };
    // A function that makes an array from nothing has the type that it is told.
    let operand = parameters.iter().position(|parameter| parameter.name() == "x");
    let literals = operand.and_then(|operand| Some((operand, constant::literals(device, values)?)));
    let result = run(values).await?;
    let Some((operand, mut wide)) = literals else { return Ok(result) };
    let mut again = None;
    if constant::lost_digits(&result) {
        wide[operand] = std::mem::take(&mut wide[operand]).widened(device);
        again = Some(run(&mut wide).await);
    }
    Ok(constant::joined(result, again))
}

/// Calls the built-in operation behind an operator.
pub(super) fn operator(device: &Device, name: &str, values: &mut [Value]) -> Result<Value> {
    plain(device, &device.operation(name)?, values)
}

/// Calls an operation that takes only operands. Of literals alone, the result is a constant.
fn plain(device: &Device, operation: &Arc<Operation>, values: &mut [Value]) -> Result<Value> {
    let literals = constant::literals(device, values);
    let result = ops::on_operands(device, operation, values, None)?;
    let Some(literals) = literals else { return Ok(result) };
    let again = constant::lost_digits(&result).then(|| {
        let mut wide: Vec<_> = literals.into_iter().map(|value| value.widened(device)).collect();
        ops::on_operands(device, operation, &mut wide, None)
    });
    Ok(constant::joined(result, again))
}
