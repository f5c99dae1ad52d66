//! Devices. Each is opened once and stays open, so that all its names give the same one.

use std::sync::{Mutex, MutexGuard, PoisonError};

use gridstride::{DType, Device, DeviceInfo, Inventory};
use numpy::PyArrayDescr;
use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyString};

use crate::dtype::{descriptor, dtype_on, widest};
use crate::errors::exception;
use crate::fork::{ensure_not_forked, note_start};
use crate::waiting::complete;

/// By each name that was used. The default has the empty one.
static OPEN: Mutex<Vec<(String, Device)>> = Mutex::new(Vec::new());

pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

fn name_of(info: &DeviceInfo) -> String {
    match info.backend() {
        gridstride::Backend::Cpu => "cpu".into(),
        backend => format!("{backend}:{}", info.index()),
    }
}

fn open(py: Python<'_>, name: &str) -> PyResult<Device> {
    ensure_not_forked()?;
    if let Some((_, device)) = lock(&OPEN).iter().rfind(|(known, _)| known == name) {
        return Ok(device.clone());
    }
    note_start()?;
    let opened = py.detach(|| {
        let fresh = if name.is_empty() { Device::best() } else { Device::open(name) }?;
        let mut open = lock(&OPEN);
        let same = open.iter().find(|(_, known)| name_of(known.info()) == name_of(fresh.info()));
        let device = same.map_or(&fresh, |(_, known)| known).clone();
        open.insert(0, (name.into(), device.clone()));
        Ok(device)
    });
    opened.map_err(exception)
}

/// From a `Device`, a name, or nothing for the default.
pub fn device_of(py: Python<'_>, given: Option<&Bound<'_, PyAny>>) -> PyResult<Device> {
    let Some(given) = given else { return open(py, "") };
    if let Ok(handle) = given.cast::<DeviceHandle>() {
        return handle.get().device().cloned();
    }
    let wrong = |_| PyTypeError::new_err(format!("expected a Device or a name such as 'wgpu', found {given:?}"));
    open(py, given.cast::<PyString>().map_err(wrong)?.to_str()?)
}

/// Sets the device of new arrays, for all threads.
#[pyfunction]
#[pyo3(signature = (device, /))]
pub fn set_default_device(device: &Bound<'_, PyAny>) -> PyResult<()> {
    let device = device_of(device.py(), Some(device))?;
    let mut open = lock(&OPEN);
    // The earlier default stays open, under its own name.
    open.iter_mut().filter(|(name, _)| name.is_empty()).for_each(|(name, known)| *name = name_of(known.info()));
    open.sort_by(|a, b| a.0.cmp(&b.0));
    open.dedup();
    open.push((String::new(), device));
    Ok(())
}

#[pyfunction]
pub fn device_names(py: Python<'_>) -> PyResult<Vec<String>> {
    note_start()?;
    Ok(py.detach(|| Inventory::scan().devices().map(name_of).collect()))
}

/// A GPU or the CPU.
///
/// `Device()` is the default one. `Device("cpu")`, `Device("wgpu")` and `Device("opencl")` are the best of a backend,
/// `"wgpu:1"` picks by index and `"opencl:nvidia"` by name. Any `device` argument takes such a name too.
#[pyclass(frozen, eq, name = "Device", module = "gridstride")]
#[derive(PartialEq)]
pub struct DeviceHandle(pub Device);

impl DeviceHandle {
    pub fn device(&self) -> PyResult<&Device> {
        ensure_not_forked().map(|()| &self.0)
    }
}

#[pymethods]
impl DeviceHandle {
    #[new]
    #[pyo3(signature = (name=None, /))]
    fn new(py: Python<'_>, name: Option<&Bound<'_, PyAny>>) -> PyResult<Self> {
        device_of(py, name).map(Self)
    }

    /// The backend and the index, as in `"wgpu:0"`.
    #[getter]
    fn name(&self) -> String {
        name_of(self.0.info())
    }

    /// What the driver calls the hardware.
    #[getter]
    fn description(&self) -> &str {
        self.0.info().name()
    }

    #[getter]
    fn _dtype_names(&self) -> Vec<&'static str> {
        self.0.info().dtypes().iter().map(|dtype| dtype.name()).collect()
    }

    /// The default types of floats, complex numbers and integers.
    #[getter]
    fn _widest(&self, py: Python<'_>) -> PyResult<Vec<Py<PyArrayDescr>>> {
        [DType::F32, DType::C64, DType::I32].into_iter().map(|kind| descriptor(py, widest(&self.0, kind))).collect()
    }

    fn _dtype(&self, given: &Bound<'_, PyAny>) -> PyResult<Py<PyArrayDescr>> {
        descriptor(given.py(), dtype_on(given, &self.0)?)
    }

    /// Waits for the work that has been started, by `eval` or by a write.
    fn synchronize(&self, py: Python<'_>) -> PyResult<()> {
        let device = self.device()?;
        complete(py, async { device.wait_async().await })?.map_err(exception)
    }

    /// Gives the buffers that no array holds back to the driver.
    fn release_memory(&self, py: Python<'_>) -> PyResult<()> {
        self.device().map(|device| py.detach(|| device.release_memory()))
    }

    /// What it has done so far, and the memory that it holds.
    fn counters<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyDict>> {
        let counters = self.device()?.counters();
        let fields = [
            ("launches", counters.launches),
            ("kernels_compiled", counters.kernels_compiled),
            ("bytes_written", counters.bytes_written),
            ("bytes_uploaded", counters.bytes_uploaded),
            ("bytes_downloaded", counters.bytes_downloaded),
            ("bytes_in_use", counters.bytes_in_use),
            ("bytes_pooled", counters.bytes_pooled),
        ];
        pyo3::types::IntoPyDict::into_py_dict(fields, py)
    }

    fn __hash__(&self) -> usize {
        self.0.info().index() << 2 | self.0.info().backend() as usize
    }

    fn __repr__(&self) -> String {
        format!("Device('{}')", self.name())
    }
}
