//! Users' elementwise functions in WGSL.

use gridstride::dynamic::{self, Partial};
use gridstride::{Array, Error, ErrorKind, Operand};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

use crate::array::Handle;
use crate::device::DeviceHandle;
use crate::dtype::dtype_of;
use crate::errors::exception;
use crate::transforms::read_only;
use crate::values::{array_of, number};

/// `partial` gets the operands and the number of one, and gives the derivative by that.
#[pyfunction]
pub fn define(
    device: &DeviceHandle,
    signature: (String, Vec<String>),
    dtype: &Bound<'_, PyAny>,
    body: String,
    partial: Option<Py<PyAny>>,
) -> PyResult<()> {
    let (py, device, dtype) = (dtype.py(), device.device()?, dtype_of(dtype)?);
    let partial = partial.map(|partial| -> Partial {
        Box::new(move |operands: &[Array], place| {
            let call =
                |py: Python<'_>| partial.bind(py).call1((read_only(operands)?, place))?.cast::<Handle>()?.get().array();
            Python::attach(call)
                .map_err(|raised| Error::new(ErrorKind::Argument, format!("its derivative raised {raised}")))
        })
    });
    py.detach(|| dynamic::define(device, signature, dtype, body, partial)).map_err(|error| match error.kind() {
        // The text is the program's own.
        ErrorKind::Compile => PyValueError::new_err(error.message().to_owned()),
        _ => exception(error),
    })
}

#[pyfunction]
pub fn apply(py: Python<'_>, device: &DeviceHandle, name: &str, given: Vec<Bound<'_, PyAny>>) -> PyResult<Handle> {
    let device = device.device()?;
    let convert = |given| match number(given, true)? {
        Some(number) => Ok(Operand::from(number)),
        None => array_of(given, device).map(Operand::from),
    };
    let operands = given.iter().map(convert).collect::<PyResult<Vec<_>>>()?;
    Handle::new(&py.detach(|| device.apply(name, operands)))
}
