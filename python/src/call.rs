//! Calls of the declared functions, with Python's default types.

use gridstride::dynamic::{self, Bracket, Sequence, Value};
use gridstride::{Array, DType, Device};
use pyo3::IntoPyObjectExt;
use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use pyo3::types::PyTuple;
use smallvec::SmallVec;

use crate::array::Handle;
use crate::declarations::{Declaration, Habit, Parameter, Slot};
use crate::device::device_of;
use crate::dtype::{dtype_on, widest};
use crate::errors::{exception, exception_of_call};
use crate::promotion::{is_exact, promote};
use crate::values::{array_in, data, device_among, number, operand, option, to_python};
use crate::waiting::{complete_apart, is_laborious, read};

/// The converted arguments of a call. The items of a list of operands are spread out.
#[derive(Clone)]
struct Arguments {
    device: Device,
    values: SmallVec<[(Slot, Value); 4]>,
}

fn results_in(value: &Value) -> &[Value] {
    value.items().unwrap_or(std::slice::from_ref(value))
}

impl Arguments {
    fn push(&mut self, parameter: &Parameter, given: &Bound<'_, PyAny>) -> PyResult<()> {
        let device = &self.device;
        let value = match parameter.slot {
            Slot::Type(Some(kind)) if given.is_none() => Value::DType(widest(device, kind)),
            _ if given.is_none() && parameter.is_optional => Value::None,
            _ if given.is_none() => return Err(PyTypeError::new_err("it cannot be None")),
            Slot::Operand | Slot::Operands => match given.cast::<Handle>() {
                Ok(handle) => Value::Array(handle.get().array()?),
                Err(_) => {
                    let has_floats = self.arrays().any(|array| !is_exact(array.dtype()));
                    number(given, has_floats)?.map_or_else(|| operand(given, device, None), |x| Ok(Value::Number(x)))?
                }
            },
            Slot::Typed if given.is_instance_of::<Handle>() => data(given, device, 0)?,
            Slot::Type(_) | Slot::Typed => Value::DType(dtype_on(given, device)?),
            Slot::Data if self.values.is_empty() && device_among(given)?.is_none() => operand(given, device, None)?,
            Slot::Data => data(given, device, 0)?,
            Slot::Option => option(given, 0)?,
        };
        self.values.push((parameter.slot, value));
        Ok(())
    }

    fn arrays(&self) -> impl Iterator<Item = &Array> {
        self.values.iter().filter_map(|(_, value)| array_in(value))
    }

    fn operands(&mut self) -> SmallVec<[&mut Value; 4]> {
        let operands = self.values.iter_mut().filter(|(slot, _)| matches!(slot, Slot::Operand | Slot::Operands));
        operands.map(|(_, value)| value).filter(|value| !matches!(value, Value::None)).collect()
    }

    fn convert_exact_operands(&mut self, kind: impl Fn(DType) -> DType) {
        for operand in self.operands() {
            if let Some(array) = array_in(operand).filter(|array| is_exact(array.dtype())) {
                *operand = Value::Array(array.astype(widest(array.device(), kind(array.dtype()))));
            }
        }
    }

    fn run(self, py: Python<'_>, function: &'static Declaration) -> PyResult<Value> {
        let is_laborious = function.waits && is_laborious(self.arrays());
        let (device, mut given) = (self.device, self.values.into_iter().peekable());
        let mut values = SmallVec::<[Value; 4]>::new();
        if function.parameters.first().is_some_and(|first| first.slot == Slot::Operands) {
            let list = std::iter::from_fn(|| given.next_if(|(slot, _)| *slot == Slot::Operands));
            values.push(Value::Sequence(Sequence::new(Bracket::List, list.map(|(_, value)| value))));
        }
        values.extend(given.map(|(_, value)| value));
        let work = async move { dynamic::call(&device, &function.name, &function.keywords, &mut values).await };
        complete_apart(py, is_laborious, work)?.map_err(exception_of_call)
    }
}

/// Calls a function with one argument for each of its declared parameters.
#[pyfunction]
#[pyo3(signature = (name, *given, device=None))]
pub fn call(name: &str, given: &Bound<'_, PyTuple>, device: Option<&Bound<'_, PyAny>>) -> PyResult<Py<PyAny>> {
    let (py, function) = (given.py(), Declaration::named(name)?);
    let device = match device.is_none().then(|| device_among(given)).transpose()?.flatten() {
        Some(handle) => handle.0,
        None => device_of(py, device)?,
    };
    let (mut arguments, mut viewer) = (Arguments { device, values: SmallVec::new() }, None);
    let viewed = (function.habit == Habit::Views).then(|| given.get_item(0).ok()?.cast_into::<Handle>().ok()).flatten();
    if let Some(viewed) = &viewed {
        let (array, views) = viewed.get().viewed()?;
        arguments.values.push((Slot::Operand, Value::Array(array)));
        viewer = Some(views);
    }
    for (parameter, given) in function.parameters.iter().zip(given).skip(arguments.values.len()) {
        let pushed = match parameter.repeats || parameter.slot == Slot::Operands {
            true => given.try_iter().and_then(|mut items| items.try_for_each(|item| arguments.push(parameter, &item?))),
            false => arguments.push(parameter, &given),
        };
        pushed.map_err(|cause| in_argument(py, cause, function, parameter))?;
    }
    let wrap = if arguments.operands().is_empty() { Handle::new } else { Handle::result };
    let (result, keeps_int32) = in_default_types(py, function, arguments)?;
    if let Some(array) = results_in(&result).iter().find_map(array_in).filter(|_| function.habit == Habit::Factors) {
        read(py, array.clone(), |x| async move { dynamic::verify(&x).await })?.map_err(exception)?;
    }
    let one = |place: usize, value: &Value| {
        let is_plain = function.is_plain.get(place).or(function.is_plain.last()) == Some(&true);
        let Value::Array(array) = value else { return to_python(py, value) };
        array.check().map_err(exception_of_call)?;
        let handle = match &viewer {
            Some(viewer) => viewer.view(array),
            // The crate's type of indices becomes the default one.
            None if array.dtype() == DType::I32 && (is_plain || !keeps_int32) => {
                wrap(&array.astype(widest(array.device(), DType::I32)))
            }
            None => wrap(array),
        };
        handle?.into_py_any(py)
    };
    match result.items() {
        Some(items) => {
            let items = items.iter().enumerate().map(|(place, item)| one(place, item));
            PyTuple::new(py, items.collect::<PyResult<Vec<_>>>()?)?.into_py_any(py)
        }
        None => one(0, &result),
    }
}

/// The result, and whether an `int32` in it may be what the program asked for.
fn in_default_types(
    py: Python<'_>,
    function: &'static Declaration,
    mut arguments: Arguments,
) -> PyResult<(Value, bool)> {
    if arguments.values.iter().any(|(_, value)| matches!(value, Value::DType(_))) {
        // A number by itself would become a `float32` on its way to that type.
        if arguments.operands().len() == 1 {
            promote(&arguments.device.clone(), &mut arguments.operands());
        }
        return Ok((arguments.run(py, function)?, true));
    }
    let device = arguments.device.clone();
    if function.habit != Habit::KeepsTypes {
        promote(&device, &mut arguments.operands());
    }
    if function.habit == Habit::Accumulates {
        arguments.convert_exact_operands(|dtype| if dtype == DType::Bool { DType::I32 } else { dtype });
    }
    let has_int32 = function.habit != Habit::Counts && arguments.arrays().any(|array| array.dtype() == DType::I32);
    let is_all_exact = arguments.arrays().all(|array| is_exact(array.dtype())) && !arguments.operands().is_empty();
    let again = (is_all_exact && widest(&device, DType::F32) != DType::F32).then(|| arguments.clone());
    let result = arguments.run(py, function)?;
    // The crate's floats from integers are `float32`. Such a call has only recorded work, and is cheap to repeat.
    let is_narrow = |array: &Array| array.check().is_ok() && matches!(array.dtype(), DType::F32 | DType::C64);
    match again.filter(|_| results_in(&result).iter().filter_map(array_in).any(is_narrow)) {
        Some(mut again) => {
            again.convert_exact_operands(|_| DType::F32);
            Ok((again.run(py, function)?, false))
        }
        None => Ok((result, has_int32)),
    }
}

fn in_argument(py: Python<'_>, cause: PyErr, function: &Declaration, parameter: &Parameter) -> PyErr {
    if !cause.get_type(py).is(py.get_type::<PyTypeError>()) {
        return cause;
    }
    PyTypeError::new_err(format!("{}, argument `{}`: {}", function.name, parameter.name, cause.value(py)))
}
