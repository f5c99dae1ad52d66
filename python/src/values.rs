//! Python's objects as the crate's values, and back.

use gridstride::dynamic::{Bracket, Sequence, Value};
use gridstride::{Array, DType, Device, Scalar, num_complex::Complex64};
use pyo3::exceptions::{PyOverflowError, PyTypeError, PyValueError};
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::{IntoPyDict, PyBool, PyComplex, PyFloat, PyInt, PyList, PyRange, PyString, PyTuple, PyType};
use pyo3::{IntoPyObjectExt, intern};

use crate::array::Handle;
use crate::device::DeviceHandle;
use crate::dtype::descriptor;

/// As many as an array can have axes, and one for a list of arrays.
const MAX_DEPTH: usize = 33;

pub fn array_in(value: &Value) -> Option<&Array> {
    if let Value::Array(array) = value { Some(array) } else { None }
}

fn is_sequence(given: &Bound<'_, PyAny>) -> bool {
    given.is_instance_of::<PyTuple>() || given.is_instance_of::<PyList>()
}

fn deeper(depth: usize) -> PyResult<usize> {
    let too_deep = || PyValueError::new_err(format!("lists are nested over {MAX_DEPTH} deep"));
    Some(depth + 1).filter(|&depth| depth <= MAX_DEPTH).ok_or_else(too_deep)
}

/// The device of the first array in nested lists and tuples.
#[pyfunction]
pub fn device_among(given: &Bound<'_, PyAny>) -> PyResult<Option<DeviceHandle>> {
    fn search(given: &Bound<'_, PyAny>, depth: usize) -> PyResult<Option<DeviceHandle>> {
        if let Ok(handle) = given.cast::<Handle>() {
            return handle.get().device().map(Some);
        } else if !is_sequence(given) {
            return Ok(None);
        }
        let depth = deeper(depth)?;
        given.try_iter()?.find_map(|item| item.and_then(|item| search(&item, depth)).transpose()).transpose()
    }
    search(given, 0)
}

/// A Python or NumPy number. An integer past 64 bits is a float if `may_round`.
pub fn number(given: &Bound<'_, PyAny>, may_round: bool) -> PyResult<Option<Scalar>> {
    static GENERIC: PyOnceLock<Py<PyType>> = PyOnceLock::new();
    let py = given.py();
    Ok(Some(if let Ok(float) = given.cast::<PyFloat>() {
        Scalar::Float(float.value())
    } else if let Ok(truth) = given.cast::<PyBool>() {
        Scalar::Bool(truth.is_true())
    } else if given.is_instance_of::<PyInt>() {
        match given.extract().map(Scalar::Int).or_else(|_| given.extract().map(Scalar::UInt)) {
            Ok(whole) => whole,
            Err(_) if may_round => Scalar::Float(given.extract()?),
            Err(_) => return Err(PyOverflowError::new_err("an integer does not fit in 64 bits")),
        }
    } else if let Ok(complex) = given.cast::<PyComplex>() {
        Scalar::Complex(Complex64::new(complex.real(), complex.imag()))
    } else if given.is_instance(GENERIC.import(py, "numpy", "generic")?)? {
        // The item of a `longdouble` is another.
        let item = given.call_method0(intern!(py, "item"))?;
        return if item.get_type().is(given.get_type()) { Ok(None) } else { number(&item, may_round) };
    } else {
        return Ok(None);
    }))
}

fn converted(given: &Bound<'_, PyAny>, device: &Device, dtype: Option<DType>) -> PyResult<Array> {
    static ASARRAY: PyOnceLock<Py<PyAny>> = PyOnceLock::new();
    let py = given.py();
    let options = [("device", DeviceHandle(device.clone()))].into_py_dict(py)?;
    let dtype = dtype.map(|dtype| descriptor(py, dtype)).transpose()?;
    ASARRAY.import(py, "gridstride", "asarray")?.call((given, dtype), Some(&options))?.cast::<Handle>()?.get().array()
}

/// An array as it is, and anything else as `asarray` makes it.
pub fn array_of(given: &Bound<'_, PyAny>, device: &Device) -> PyResult<Array> {
    given.cast::<Handle>().map_or_else(|_| converted(given, device, None), |handle| handle.get().array())
}

/// The same, but a number stays one. What is to be written to an array of `dtype` goes straight to that type.
pub fn operand(given: &Bound<'_, PyAny>, device: &Device, dtype: Option<DType>) -> PyResult<Value> {
    if let Ok(handle) = given.cast::<Handle>() {
        return handle.get().array().map(Value::Array);
    }
    Ok(match number(given, dtype.is_some_and(|dtype| dtype.finfo().is_some()))? {
        Some(number) => Value::Number(number),
        None => Value::Array(converted(given, device, dtype)?),
    })
}

fn sequence(given: &Bound<'_, PyAny>, item: impl Fn(&Bound<'_, PyAny>) -> PyResult<Value>) -> PyResult<Value> {
    let items = given.try_iter()?.map(|given| item(&given?)).collect::<PyResult<Vec<_>>>()?;
    Ok(Value::Sequence(Sequence::new(
        if given.is_instance_of::<PyTuple>() { Bracket::Tuple } else { Bracket::List },
        items,
    )))
}

/// As `operand`, but lists stay lists, to which the crate gives the type of the arrays beside them.
pub fn data(given: &Bound<'_, PyAny>, device: &Device, depth: usize) -> PyResult<Value> {
    match is_sequence(given) {
        true => sequence(given, |item| data(item, device, deeper(depth)?)),
        false => operand(given, device, None),
    }
}

/// An argument that is needed on the host, such as a shape or an axis. An array is read for it.
pub fn option(given: &Bound<'_, PyAny>, depth: usize) -> PyResult<Value> {
    let py = given.py();
    if given.is_none() {
        Ok(Value::None)
    } else if is_sequence(given) || given.is_instance_of::<PyRange>() {
        sequence(given, |item| option(item, deeper(depth)?))
    } else if let Ok(text) = given.cast::<PyString>() {
        Ok(Value::Text(text.to_str()?.into()))
    } else if let Some(number) = number(given, true)? {
        Ok(Value::Number(number))
    } else if let Some(tolist) = given.getattr_opt(intern!(py, "tolist"))? {
        option(&tolist.call0()?, deeper(depth)?)
    } else {
        let wrong =
            |_| PyTypeError::new_err(format!("expected a number, a string or a tuple, found {}", given.get_type()));
        given.extract().map(|whole| Value::Number(Scalar::Int(whole))).map_err(wrong)
    }
}

/// For a result that is no array.
pub fn to_python(py: Python<'_>, value: &Value) -> PyResult<Py<PyAny>> {
    match value {
        Value::Number(Scalar::Bool(truth)) => truth.into_py_any(py),
        Value::Number(Scalar::Int(whole)) => whole.into_py_any(py),
        Value::Number(Scalar::UInt(whole)) => whole.into_py_any(py),
        Value::Number(Scalar::Float(float)) => float.into_py_any(py),
        Value::Number(Scalar::Complex(complex)) => PyComplex::from_doubles(py, complex.re, complex.im).into_py_any(py),
        Value::DType(dtype) => descriptor(py, *dtype)?.into_py_any(py),
        _ => Ok(py.None()),
    }
}
