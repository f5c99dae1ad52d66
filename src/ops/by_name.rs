//! Calls of operations by name, from Rust and from formulas.

use std::panic::Location;
use std::sync::Arc;

use smallvec::SmallVec;

use super::convert::{arrays, for_comparison, neighbouring_type};
use crate::dtype::DType;
use crate::engine::{Arguments, Array, Attribute, Attributes, Awaited, Bracket, Caller, Device, Entry, Literals};
use crate::engine::{Operand, Operation, Parameter, Role, Sequence, Value, in_argument};
use crate::error::{Result, ensure, error};
use crate::layout::Axes;

impl Device {
    /// Calls an operation with one result by its name: any function that formulas have, or one that was added.
    /// Its attributes have their defaults.
    #[track_caller]
    pub fn apply(&self, operation: &str, operands: impl IntoIterator<Item: Into<Operand>>) -> Array {
        self.apply_with(operation, operands, [])
    }

    /// As [`apply`](Device::apply), for any number of results.
    #[track_caller]
    pub fn apply_all(&self, operation: &str, operands: impl IntoIterator<Item: Into<Operand>>) -> Result<Vec<Array>> {
        self.apply_all_with(operation, operands, [])
    }

    /// As [`apply`](Device::apply), with attributes by name. That reaches every option that formulas have.
    ///
    /// ```
    /// # use gridstride::{Array, DType, Device};
    /// # let device = Device::best()?;
    /// let x = Array::from_slice(&device, [2, 2], &[1, 2, 3, 4]);
    /// let rolled = device.apply_with("roll", [&x], [("shift", [1, 1].into()), ("axis", [0, 1].into())]);
    /// assert_eq!(rolled.to_vec::<i32>()?, [4, 3, 2, 1]);
    /// # Ok::<(), gridstride::Error>(())
    /// ```
    #[track_caller]
    pub fn apply_with<'a>(
        &self,
        operation: &str,
        operands: impl IntoIterator<Item: Into<Operand>>,
        attributes: impl IntoIterator<Item = (&'a str, Attribute)>,
    ) -> Array {
        let location = Location::caller();
        let only = |results: Vec<Array>| {
            let count = results.len();
            let several = |_| error!(Argument, "has {count} results; use apply_all").blame(operation, location);
            <[Array; 1]>::try_from(results).map_err(several)
        };
        match self.apply_all_with(operation, operands, attributes).and_then(only) {
            Ok([result]) => result,
            Err(error) => Array::failed(self, error),
        }
    }

    /// As [`apply_with`](Device::apply_with), for any number of results.
    #[track_caller]
    pub fn apply_all_with<'a>(
        &self,
        operation: &str,
        operands: impl IntoIterator<Item: Into<Operand>>,
        attributes: impl IntoIterator<Item = (&'a str, Attribute)>,
    ) -> Result<Vec<Array>> {
        let (location, operands) =
            (Location::caller(), operands.into_iter().map(|operand| operand.into().into()).collect());
        let _caller = Caller::enter(location);
        let outcome = self.apply_values(operation, operands, attributes.into_iter().collect());
        outcome.map_err(|error| error.or_blame(operation, location))
    }

    fn apply_values(
        &self,
        name: &str,
        mut operands: Vec<Value>,
        attributes: Vec<(&str, Attribute)>,
    ) -> Result<Vec<Array>> {
        for value in operands.iter().chain(attributes.iter().map(|(_, attribute)| &attribute.0)) {
            if let Value::Array(array) = value {
                array.view()?;
            }
        }
        let operation = self.operation_named(name).ok_or_else(|| error!(Argument, "there is no such operation"))?;
        let signature = &operation.signature;
        let mut parameters = SmallVec::<[&Parameter; 6]>::new();
        if !signature.is_plain() {
            // The operands go to the parameters that take any, whatever attributes lie between those.
            let takers = signature.parameters.iter().filter(|parameter| parameter.role != Role::Attribute);
            let last = takers.clone().next_back();
            if last.is_some_and(|last| last.role == Role::List) {
                operands = vec![Value::Sequence(Sequence::new(Bracket::List, operands))];
            }
            parameters.extend(
                takers.chain(last.filter(|last| last.role == Role::Rest).into_iter().cycle()).take(operands.len()),
            );
            ensure!(
                parameters.len() == operands.len(),
                Argument,
                "takes {signature}, but got {} operands",
                operands.len()
            );
        }
        for parameter in signature.bind(0, attributes.iter().map(|&(name, _)| name))? {
            let is_new = parameters.iter().all(|&earlier| !std::ptr::eq(earlier, parameter));
            ensure!(is_new, Argument, "got the argument `{}` twice", parameter.name());
            parameters.push(parameter);
        }
        operands.extend(attributes.into_iter().map(|(_, attribute)| attribute.0));
        let result = match start(self, &operation, &parameters, &mut operands)? {
            Started::Done(result) => result,
            Started::Waiting(result) => wait(result)?,
        };
        let results = result.items().unwrap_or(std::slice::from_ref(&result)).iter();
        Ok(results
            .filter_map(|result| if let Value::Array(array) = result { Some(array.clone()) } else { None })
            .collect())
    }
}

/// Blocks. A browser cannot, so there the result must be ready.
pub(crate) fn wait<T>(result: impl Future<Output = Result<T>>) -> Result<T> {
    #[cfg(not(target_arch = "wasm32"))]
    return crate::sync::block_on(result);
    #[cfg(target_arch = "wasm32")]
    match std::pin::pin!(result).poll(&mut std::task::Context::from_waker(std::task::Waker::noop())) {
        std::task::Poll::Ready(result) => result,
        std::task::Poll::Pending => Err(error!(Argument, "waits for the size of its result; call an async method")),
    }
}

/// Calls a built-in operation for another language. The last of the values go by these keywords.
#[cfg(any(all(feature = "web", target_arch = "wasm32"), feature = "_dynamic"))]
pub(crate) async fn call_with_keywords(
    device: &Device,
    name: &str,
    keywords: impl Iterator<Item = &str> + Clone,
    values: &mut [Value],
) -> Result<Value> {
    let (operation, positional) = (device.operation(name)?, values.len().saturating_sub(keywords.clone().count()));
    let started = (operation.signature.bind(positional, keywords))
        .and_then(|parameters| start(device, &operation, &parameters, values));
    match started {
        Ok(Started::Done(result)) => Ok(result),
        Ok(Started::Waiting(result)) => result.await,
        Err(error) => Err(error),
    }
    .map_err(|error| error.or_blame(name, Caller::line()))
}

pub(crate) enum Started {
    /// An array, or a tuple of them.
    Done(Value),
    Waiting(Awaited),
}

/// Calls an operation with these values, which are left empty. Unless its signature is plain, each has its parameter.
#[track_caller]
pub(crate) fn start(
    device: &Device,
    operation: &Arc<Operation>,
    parameters: &[&Parameter],
    values: &mut [Value],
) -> Result<Started> {
    if operation.signature.is_plain() {
        return on_operands(device, operation, values, None).map(Started::Done);
    }
    let arguments = &mut Arguments { device, operation, parameters, values };
    Ok(Started::Done(match operation.signature.entry {
        Some(Entry::One(entry)) => Value::Array(entry(arguments)?),
        Some(Entry::Several(entry)) => {
            let results = entry(arguments)?;
            results.iter().try_for_each(Array::check)?;
            Value::tuple(results)
        }
        Some(Entry::Any(entry)) => {
            let result = entry(arguments)?;
            for item in result.items().unwrap_or(std::slice::from_ref(&result)) {
                if let Value::Array(array) = item {
                    array.check()?;
                }
            }
            result
        }
        Some(Entry::Waiting(entry)) => return entry(arguments).map(Started::Waiting),
        None => {
            let (mut operands, mut attributes) = (SmallVec::<[Value; 3]>::new(), Attributes::default());
            for parameter in &operation.signature.parameters {
                match (parameter.role, arguments.get::<Value>(parameter.name())?) {
                    (Role::Attribute, value) => attributes.set(parameter.name().to_owned().into(), value),
                    (_, value) => operands.push(value),
                }
            }
            on_operands(device, operation, &mut operands, Some(&attributes))?
        }
    }))
}

/// Goes straight to the rule. Lists among the operands take the type of the arrays beside them.
#[track_caller]
pub(crate) fn on_operands(
    device: &Device,
    operation: &Arc<Operation>,
    values: &mut [Value],
    attributes: Option<&Attributes>,
) -> Result<Value> {
    let (beside, mut operands) = (neighbouring_type(values), SmallVec::new());
    for value in values.iter_mut().map(std::mem::take) {
        let value =
            if operation.literals == Literals::Compared { for_comparison(device, value, beside) } else { value };
        operands.push(value.into_operand(device, beside)?);
    }
    let results = device.dispatch(operation.name(), operation.clone(), operands, attributes, Location::caller())?;
    Ok(results.into_inner().map_or_else(Value::tuple, |[result]| Value::Array(result)))
}

/// Two values as the arrays that an operation's rule would get for them.
pub(super) fn as_operands(device: &Device, operation: &Operation, values: &mut [Value; 2]) -> Result<[Array; 2]> {
    let beside = neighbouring_type(values);
    let operands = values.iter_mut().map(|value| std::mem::take(value).into_operand(device, beside));
    let arrays = operation.literals.resolve(device, operands.collect::<Result<_>>()?)?;
    Ok([arrays[0].clone(), arrays[1].clone()])
}

/// What entries share.
impl Arguments<'_> {
    /// Calls a built-in operation on these values, past its entry.
    pub(super) fn pass_on(&self, operation: &str, values: &mut [Value]) -> Result<Array> {
        on_operands(self.device, &self.device.operation(operation)?, values, None)?.into_array(self.device, None)
    }

    /// The first operand, which most signatures call `x`.
    pub(super) fn x(&mut self) -> Result<Array> {
        self.array("x", None)
    }

    /// A literal takes the type `beside`, if it can.
    pub(super) fn array(&mut self, name: &str, beside: Option<DType>) -> Result<Array> {
        let device = self.device;
        self.convert(name, |value| value.into_array(device, beside))
    }

    /// As `array`, for an argument that can be `None`.
    pub(super) fn optional_array(&mut self, name: &str, beside: Option<DType>) -> Result<Option<Array>> {
        let device = self.device;
        self.convert(name, |value| {
            value.read::<Option<Value>>()?.map(|value| value.into_array(device, beside)).transpose()
        })
    }

    /// Several operands. Literals take the type of the arrays among them, unless that is a narrow integer.
    pub(super) fn together<const N: usize>(&mut self, names: [&str; N]) -> Result<[Array; N]> {
        let values = names.iter().map(|name| self.get(name)).collect::<Result<Vec<Value>>>()?;
        let beside = neighbouring_type(&values).filter(|dtype| dtype.is_float() || !dtype.is_packed());
        let array = |(name, value): (&str, Value)| {
            value.into_array(self.device, beside).map_err(|error| in_argument(name, &error))
        };
        let arrays = names.into_iter().zip(values).map(array).collect::<Result<Vec<_>>>()?;
        Ok(std::array::from_fn(|k| arrays[k].clone()))
    }

    /// As `array`, but leaves a number a literal. `None` stays so.
    pub(super) fn operand(&mut self, name: &str, beside: DType) -> Result<Option<Operand>> {
        let device = self.device;
        self.convert(name, |value| {
            value.read::<Option<Value>>()?.map(|value| value.into_operand(device, Some(beside))).transpose()
        })
    }

    /// The arguments of a parameter that takes all further ones.
    pub(super) fn further(&mut self, name: &str) -> Vec<Value> {
        let given = self.parameters.iter().zip(&mut *self.values).filter(|(parameter, _)| parameter.name() == name);
        given.map(|(_, value)| std::mem::take(value)).collect()
    }

    /// The same, each as an array of its own type.
    pub(super) fn further_arrays(&mut self, name: &str) -> Result<Vec<Array>> {
        self.further(name).into_iter().map(|value| value.into_array(self.device, None)).collect()
    }

    /// The operands of a list, or all the further ones.
    pub(super) fn arrays(&mut self, name: &str) -> Result<Vec<Array>> {
        let device = self.device;
        if self.operation.signature.parameters.iter().any(|parameter| parameter.role == Role::List) {
            return self.convert(name, |list| {
                arrays(device, list.items().ok_or_else(|| list.is_not("a list or tuple of arrays"))?)
            });
        }
        arrays(device, &self.further(name))
    }

    /// `axis`, which as `None` is all of them.
    pub(super) fn axes(&mut self) -> Result<Axes> {
        Ok(self.get::<Option<Vec<isize>>>("axis")?.map_or_else(|| Axes::from(..), Axes::from))
    }

    /// The same with `keepdims`.
    pub(super) fn reduced_axes(&mut self) -> Result<Axes> {
        let axes = self.axes()?;
        Ok(if self.get("keepdims")? { Axes::kept(axes) } else { axes })
    }

    /// `x` and its one `axis`. With `None` for that, `x` is flattened.
    pub(super) fn along(&mut self) -> Result<(Array, isize)> {
        let x = self.x()?;
        Ok(self.get::<Option<isize>>("axis")?.map_or_else(|| (x.reshape([-1]), 0), |axis| (x.clone(), axis)))
    }

    /// One `axis`, which as `None` is the first.
    pub(super) fn axis(&mut self) -> Result<isize> {
        Ok(self.get::<Option<isize>>("axis")?.unwrap_or(0))
    }

    /// The result of `work` on `x`, with NumPy's `dtype`: the type of both the elements and the result.
    pub(super) fn in_dtype(&mut self, x: &Array, work: impl FnOnce(&Array) -> Array) -> Result<Array> {
        Ok(match self.get::<Option<DType>>("dtype")? {
            Some(dtype) => work(&x.astype(dtype)).astype(dtype),
            None => work(x),
        })
    }

    /// A string that must be one of these.
    pub(super) fn choice(&mut self, name: &str, choices: &[&'static str]) -> Result<&'static str> {
        self.convert(name, |value| {
            let found = choices.iter().find(|&&choice| matches!(&value, Value::Text(text) if **text == *choice));
            found.copied().ok_or_else(|| value.is_not(&format!("one of '{}'", choices.join("', '"))))
        })
    }
}
