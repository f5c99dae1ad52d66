//! The array class. `gridstride/_methods.py` adds the methods that only call functions.

use std::sync::Arc;

use gridstride::dynamic::{self, Value};
use gridstride::{Array, Layout};
use numpy::{PyArray1, PyArrayDescr, PyReadonlyArray1};
use pyo3::exceptions::{PyTypeError, PyValueError};
use pyo3::prelude::*;
use pyo3::types::PyTuple;

use crate::base::{Base, Part, Window};
use crate::device::{DeviceHandle, device_of};
use crate::dtype::{descriptor, dtype_of};
use crate::errors::exception;
use crate::fork::ensure_not_forked;
use crate::values::array_in;
use crate::waiting::{complete_apart, is_laborious, read};
use crate::{subscript, values};

/// An n-dimensional array on one device.
///
/// Operations only record their work, which runs, fused, when a result is read. Slices, transposes and most reshapes are
/// views, as in NumPy: a write to one shows in its base, and the reverse.
#[pyclass(frozen, weakref, name = "Array", module = "gridstride")]
pub struct Handle {
    base: Arc<Base>,
    window: Window,
    /// Whether NumPy would have a scalar here, which `+=` replaces and an index takes as an integer.
    #[pyo3(get, name = "_is_scalar")]
    pub is_scalar: bool,
}

impl Handle {
    /// An array that shares writes with no other.
    pub fn new(array: &Array) -> PyResult<Self> {
        Self::on_new_base(array, false)
    }

    /// The same for the result of some work, which is a scalar if it has rank 0.
    pub fn result(array: &Array) -> PyResult<Self> {
        Ok(Self { is_scalar: array.ndim() == 0, ..Self::new(array)? })
    }

    /// The same for a function that the crate calls, which cannot write to it.
    pub fn argument(array: &Array) -> PyResult<Self> {
        Self::on_new_base(array, true)
    }

    fn on_new_base(array: &Array, is_argument: bool) -> PyResult<Self> {
        let base = Arc::new(Base::new(array, is_argument).map_err(exception)?);
        Ok(Self { base, window: Window::default(), is_scalar: false })
    }

    fn sibling(&self, window: Window) -> Self {
        Self { base: self.base.clone(), window, is_scalar: false }
    }

    fn inspect<T>(&self, look: impl FnOnce(&Array) -> T) -> PyResult<T> {
        ensure_not_forked().map(|()| self.base.inspect(look))
    }

    fn measure<T>(&self, look: impl FnOnce(&Layout) -> T) -> PyResult<T> {
        self.inspect(|base| look(self.window.layout.as_ref().unwrap_or(base.layout())))
    }

    /// Its value at present.
    pub fn array(&self) -> PyResult<Array> {
        Ok(self.window.part_of(self.inspect(|base| self.window.elements(base))?.map_err(exception)?))
    }

    /// The same, and the means to make views of this array from views of that value.
    pub fn viewed(&self) -> PyResult<(Array, Viewer<'_>)> {
        let whole = self.window.part_of(self.inspect(Array::clone)?);
        Ok((self.window.elements(&whole).map_err(exception)?, Viewer { handle: self, whole }))
    }

    pub fn is_same_view(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.base, &other.base) && self.window == other.window
    }

    /// Writes a value to what a subscript picks, without the GIL.
    pub fn write(&self, py: Python<'_>, subscript: Vec<Value>, value: Value) -> PyResult<()> {
        self.base.refusal().map_or_else(ensure_not_forked, |refusal| Err(PyValueError::new_err(refusal)))?;
        let (base, window, is_long) = (self.base.clone(), self.window.clone(), is_laborious(array_in(&value)));
        complete_apart(py, is_long, async move { base.write(&window, &subscript, value) })?.map_err(exception)
    }
}

/// An array, with the value that its base had.
pub struct Viewer<'a> {
    handle: &'a Handle,
    whole: Array,
}

impl Viewer<'_> {
    /// A view of the base if `part` is one of that value, and otherwise an array of its own.
    pub fn view(&self, part: &Array) -> PyResult<Handle> {
        match dynamic::window_of(part, &self.whole) {
            None => Handle::new(part),
            layout => Ok(self.handle.sibling(Window { layout, part: self.handle.window.part })),
        }
    }
}

#[pymethods]
impl Handle {
    /// The extent of each axis.
    #[getter]
    fn shape<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyTuple>> {
        PyTuple::new(py, self.measure(Layout::clone)?.shape())
    }

    /// The number of axes.
    #[getter]
    fn ndim(&self) -> PyResult<usize> {
        self.measure(|layout| layout.shape().len())
    }

    /// The number of elements.
    #[getter]
    fn size(&self) -> PyResult<usize> {
        self.measure(|layout| layout.shape().iter().product())
    }

    /// The type of the elements.
    #[getter]
    fn dtype(&self, py: Python<'_>) -> PyResult<Py<PyArrayDescr>> {
        let whole = self.inspect(Array::dtype)?;
        descriptor(py, if self.window.part.is_some() { dynamic::real_part(whole) } else { whole })
    }

    /// The device that holds it.
    #[getter]
    pub fn device(&self) -> PyResult<DeviceHandle> {
        self.inspect(|base| DeviceHandle(base.device().clone()))
    }

    fn __getitem__(&self, key: &Bound<'_, PyAny>) -> PyResult<Self> {
        subscript::read(self, key)
    }

    fn __setitem__(&self, key: &Bound<'_, PyAny>, value: &Bound<'_, PyAny>) -> PyResult<()> {
        subscript::write(self, key, value)
    }

    /// The same elements, which share no writes with these. Nothing is copied until one side is written to.
    fn copy(&self) -> PyResult<Self> {
        Self::new(&self.array()?)
    }

    /// The only element, as a Python number.
    fn item(&self, py: Python<'_>) -> PyResult<Py<PyAny>> {
        let number = read(py, self.array()?, |x| async move { dynamic::item(&x).await })?;
        values::to_python(py, &Value::Number(number.map_err(exception)?))
    }

    fn __str__(&self, py: Python<'_>) -> PyResult<String> {
        read(py, self.array()?, |x| async move { x.to_string_async().await })?.map_err(exception)
    }

    fn _bytes<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyArray1<u8>>> {
        let array = self.array()?;
        if dynamic::is_differentiated(&array) {
            return Err(PyTypeError::new_err(
                "an array that is being differentiated would lose its derivative on the host; \
                 use this library's functions on it, or stop_gradient",
            ));
        }
        let bytes = read(py, array, |x| async move { dynamic::bytes(&x).await })?;
        Ok(PyArray1::from_vec(py, bytes.map_err(exception)?))
    }

    fn _moved(&self, py: Python<'_>, device: &DeviceHandle) -> PyResult<Self> {
        let device = device.device()?.clone();
        Self::new(&read(py, self.array()?, |x| async move { x.to_device_async(&device).await })?.map_err(exception)?)
    }

    /// For a complex array.
    fn _part(&self, is_imaginary: bool) -> Self {
        let part = Some(if is_imaginary { Part::Imaginary } else { Part::Real });
        Self { is_scalar: self.is_scalar, ..self.sibling(Window { part, ..self.window.clone() }) }
    }

    #[getter]
    fn _is_contiguous(&self) -> bool {
        self.window.part.is_none() && self.window.layout.as_ref().is_none_or(dynamic::is_contiguous)
    }
}

#[pyfunction]
pub fn upload(
    bytes: PyReadonlyArray1<'_, u8>,
    shape: Vec<usize>,
    dtype: &Bound<'_, PyAny>,
    device: &Bound<'_, PyAny>,
) -> PyResult<Handle> {
    let (py, bytes) = (dtype.py(), bytes.as_slice()?);
    let (device, dtype) = (device_of(py, Some(device))?, dtype_of(dtype)?);
    Handle::new(&py.detach(|| Array::from_bytes(&device, shape, dtype, bytes)))
}

/// Whether two arrays are views of one base, so that a write to one may show in the other.
#[pyfunction]
#[pyo3(signature = (a, b, /))]
pub fn may_share_memory(a: &Handle, b: &Handle) -> bool {
    Arc::ptr_eq(&a.base, &b.base)
}

/// The kernels that reading an array would launch now, with their algorithms and their source. Runs nothing.
#[pyfunction]
#[pyo3(signature = (x, /))]
pub fn explain(py: Python<'_>, x: &Handle) -> PyResult<String> {
    let array = x.array()?;
    py.detach(|| array.explain().map(|explanation| explanation.to_string())).map_err(exception)
}

#[pyfunction]
pub fn evaluate(py: Python<'_>, arrays: Vec<Bound<'_, Handle>>) -> PyResult<()> {
    let arrays = arrays_of(&arrays)?;
    complete_apart(py, is_laborious(&arrays), async move { gridstride::eval(&arrays) })?.map_err(exception)
}

pub fn arrays_of(handles: &[Bound<'_, Handle>]) -> PyResult<Vec<Array>> {
    handles.iter().map(|handle| handle.get().array()).collect()
}
