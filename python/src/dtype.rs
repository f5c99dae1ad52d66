//! Element types, which in Python are NumPy's `dtype` objects.

use gridstride::{DType, Device};
use numpy::PyArrayDescr;
use pyo3::exceptions::PyTypeError;
use pyo3::intern;
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::{PyComplex, PyFloat, PyInt};

use crate::errors::exception;

/// In the order of `DType::ALL`.
static DESCRIPTORS: [PyOnceLock<Py<PyArrayDescr>>; DType::ALL.len()] = [const { PyOnceLock::new() }; DType::ALL.len()];

pub fn descriptor(py: Python<'_>, dtype: DType) -> PyResult<Py<PyArrayDescr>> {
    let place = DType::ALL.iter().position(|&known| known == dtype).unwrap_or_default();
    // NumPy knows `bfloat16` only once `ml_dtypes` has been imported.
    let unknown = |_| PyTypeError::new_err(format!("NumPy has no type {dtype}; import the package ml_dtypes first"));
    let make = || PyArrayDescr::new(py, dtype.name()).map(Bound::unbind).map_err(unknown);
    Ok(DESCRIPTORS[place].get_or_try_init(py, make)?.clone_ref(py))
}

/// From anything that `numpy.dtype` takes.
pub fn dtype_of(given: &Bound<'_, PyAny>) -> PyResult<DType> {
    let py = given.py();
    let described = PyArrayDescr::new(py, given)?;
    let is_it = |known: &PyOnceLock<Py<PyArrayDescr>>| known.get(py).is_some_and(|known| known.is(&described));
    if let Some(place) = DESCRIPTORS.iter().position(is_it) {
        return Ok(DType::ALL[place]);
    }
    let dtype = described.getattr(intern!(py, "name"))?.extract::<String>()?.parse().map_err(exception)?;
    // Asking for a name is slow, so the next call should find it above.
    descriptor(py, dtype).map(|_| dtype)
}

/// The same for an array on a device, where Python's own number types stand for the default ones.
pub fn dtype_on(given: &Bound<'_, PyAny>, device: &Device) -> PyResult<DType> {
    let (py, dtype) = (given.py(), dtype_of(given)?);
    let is_pythons =
        given.is(py.get_type::<PyFloat>()) || given.is(py.get_type::<PyInt>()) || given.is(py.get_type::<PyComplex>());
    Ok(if is_pythons { widest(device, dtype) } else { dtype })
}

/// The widest type of this one's kind that a device has.
pub fn widest(device: &Device, dtype: DType) -> DType {
    use DType::*;
    let (wide, narrow) = match dtype {
        I8 | I16 | I32 | I64 => (I64, I32),
        U8 | U16 | U32 | U64 => (U64, U32),
        F16 | BF16 | F32 | F64 => (F64, F32),
        C64 | C128 => (C128, C64),
        _ => (dtype, dtype),
    };
    if device.info().dtypes().contains(&wide) { wide } else { narrow }
}
