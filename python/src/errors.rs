//! The crate's errors as Python's exceptions.

use gridstride::{Error, ErrorKind, dynamic};
use pyo3::exceptions::{
    PyIndexError, PyMemoryError, PyNotImplementedError, PyOverflowError, PyRuntimeError, PyTypeError, PyValueError,
};
use pyo3::{PyErr, import_exception};

import_exception!(numpy.exceptions, AxisError);
import_exception!(numpy.linalg, LinAlgError);

/// It has no location, since that is a line of these bindings and the traceback has the program's own.
pub fn exception(error: Error) -> PyErr {
    let message = error.message().to_owned();
    match error.kind() {
        ErrorKind::Argument if dynamic::is_failure_of_matrix(&error) => LinAlgError::new_err(message),
        ErrorKind::Shape | ErrorKind::Argument | ErrorKind::Limit | ErrorKind::Syntax => PyValueError::new_err(message),
        ErrorKind::Index => PyIndexError::new_err(message),
        ErrorKind::Type if message.contains("the literal ") => PyOverflowError::new_err(message),
        ErrorKind::Type => PyTypeError::new_err(message),
        ErrorKind::OutOfMemory => PyMemoryError::new_err(message),
        ErrorKind::Derivative => PyNotImplementedError::new_err(message),
        _ => PyRuntimeError::new_err(message),
    }
}

/// What a function finds out of range at its call is an axis. NumPy's class for that is an `IndexError` too.
pub fn exception_of_call(error: Error) -> PyErr {
    if error.kind() == ErrorKind::Index { AxisError::new_err(error.message().to_owned()) } else { exception(error) }
}

/// NumPy blames masks and index arrays of the wrong shapes on the index.
pub fn exception_of_subscript(error: Error) -> PyErr {
    if error.kind() == ErrorKind::Shape { PyIndexError::new_err(error.message().to_owned()) } else { exception(error) }
}
