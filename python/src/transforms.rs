//! Derivatives, `vmap` and `compile` of functions on flat lists. `gridstride/_transforms.py` takes collections apart.
//!
//! Such a function gets a list of arrays, and gives what its result was nested in with a list of that result's arrays.

use std::cell::{Cell, RefCell};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use gridstride::{Array, Arrays, Error, ErrorKind, Result};
use pyo3::prelude::*;

use crate::array::{Handle, arrays_of};
use crate::errors::exception;
use crate::fork::{ensure_not_forked, keep_if_forked};

thread_local! {
    /// That of the innermost transform. A compiled function must not hold it, where Python's collector cannot look.
    static FUNCTION: RefCell<Option<Py<PyAny>>> = const { RefCell::new(None) };
    /// What it raised, on its way past the crate.
    static RAISED: RefCell<Option<PyErr>> = const { RefCell::new(None) };
    static SCOPE: Cell<u64> = const { Cell::new(0) };
}

/// The number of the innermost call of `compile` or `vmap` on this thread, or 0.
pub fn scope() -> u64 {
    SCOPE.get()
}

fn in_new_scope<T>(work: impl FnOnce() -> T) -> T {
    static NEXT: AtomicU64 = AtomicU64::new(1);
    let outer = SCOPE.replace(NEXT.fetch_add(1, Relaxed));
    let result = work();
    SCOPE.set(outer);
    result
}

type Form = Option<Arc<Py<PyAny>>>;
type Given<'py> = Vec<Bound<'py, Handle>>;
/// The form of a function's result, its arrays, and their derivatives.
type Transformed = (Option<Py<PyAny>>, Vec<Handle>, Vec<Handle>);

struct Tree {
    arrays: Vec<Array>,
    form: Form,
}

impl Arrays for Tree {
    fn map_arrays(&self, f: &mut dyn FnMut(&Array) -> Array) -> Self {
        Self { arrays: self.arrays.map_arrays(f), form: self.form.clone() }
    }
}

/// Arguments for a function that the crate calls.
pub fn read_only(arrays: &[Array]) -> PyResult<Vec<Handle>> {
    arrays.iter().map(Handle::argument).collect()
}

#[expect(clippy::ptr_arg, reason = "the transforms pass the collection that they were given")]
fn trace(x: &Vec<Array>) -> Result<Tree> {
    let called = Python::attach(|py| {
        let function = FUNCTION.with_borrow(|function| function.as_ref().map_or(py.None(), |f| f.clone_ref(py)));
        let (form, results): (Py<PyAny>, Given<'_>) = function.bind(py).call1((read_only(x)?,))?.extract()?;
        Ok(Tree { arrays: arrays_of(&results)?, form: Some(Arc::new(form)) })
    });
    called.map_err(|raised| {
        RAISED.set(Some(raised));
        Error::new(ErrorKind::Argument, "the function raised an exception")
    })
}

fn transformed(
    function: Bound<'_, PyAny>,
    transform: impl FnOnce() -> Result<(Tree, Vec<Array>)> + Send,
) -> PyResult<Transformed> {
    let py = function.py();
    let outer = FUNCTION.replace(Some(function.unbind()));
    let outcome = py.detach(transform);
    drop(FUNCTION.replace(outer));
    let (y, derived) = outcome.map_err(|error| RAISED.take().unwrap_or_else(|| exception(error)))?;
    let handles = |arrays: &[Array]| arrays.iter().map(Handle::result).collect::<PyResult<Vec<_>>>();
    Ok((y.form.map(|form| form.clone_ref(py)), handles(&y.arrays)?, handles(&derived)?))
}

#[pyfunction]
pub fn value_and_grad(function: Bound<'_, PyAny>, x: Given<'_>) -> PyResult<Transformed> {
    let x = arrays_of(&x)?;
    transformed(function, move || gridstride::value_and_grad(trace, &x))
}

#[pyfunction]
pub fn jvp(function: Bound<'_, PyAny>, x: Given<'_>, v: Given<'_>) -> PyResult<Transformed> {
    let (x, v) = (arrays_of(&x)?, arrays_of(&v)?);
    transformed(function, move || gridstride::jvp(trace, &x, &v).map(|(y, tangents)| (y, tangents.arrays)))
}

#[pyfunction]
pub fn vmap(function: Bound<'_, PyAny>, x: Given<'_>) -> PyResult<Transformed> {
    let x = arrays_of(&x)?;
    transformed(function, move || Ok((in_new_scope(|| gridstride::vmap(trace, &x))?, Vec::new())))
}

type Tracer = fn(Vec<Array>) -> Result<Tree>;

/// The plans of one function, which every call must pass.
#[pyclass(frozen)]
pub struct Compiled(Arc<gridstride::Compiled<Vec<Array>, Tree, Tracer>>);

impl Drop for Compiled {
    fn drop(&mut self) {
        keep_if_forked(&self.0);
    }
}

#[pymethods]
impl Compiled {
    #[new]
    fn new() -> Self {
        Self(Arc::new(gridstride::compile(|x| trace(&x))))
    }

    fn call(&self, function: Bound<'_, PyAny>, x: Given<'_>) -> PyResult<Transformed> {
        ensure_not_forked()?;
        let x = arrays_of(&x)?;
        transformed(function, move || Ok((in_new_scope(|| self.0.call(x))?, Vec::new())))
    }
}
