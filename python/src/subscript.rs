//! `x[key]` and `x[key] = value`.

use gridstride::dynamic::{self, Value};
use gridstride::{Array, Device, Index, Scalar};
use pyo3::exceptions::PyIndexError;
use pyo3::intern;
use pyo3::prelude::*;
use pyo3::types::{PyBool, PyEllipsis, PyInt, PyList, PySlice, PyTuple};
use smallvec::SmallVec;

use crate::array::Handle;
use crate::errors::exception_of_subscript;
use crate::values::{array_in, array_of, operand};
use crate::waiting::{self, complete_apart, is_laborious};

#[derive(Default)]
struct Subscript {
    items: Vec<Value>,
    /// Whether it has an index array that came from the host.
    has_list: bool,
}

impl Subscript {
    fn new(key: &Bound<'_, PyAny>, device: &Device) -> PyResult<Self> {
        let mut subscript = Self::default();
        match key.cast::<PyTuple>() {
            Ok(items) => items.iter().try_for_each(|item| subscript.push(&item, device))?,
            Err(_) => subscript.push(key, device)?,
        }
        Ok(subscript)
    }

    fn push(&mut self, item: &Bound<'_, PyAny>, device: &Device) -> PyResult<()> {
        let py = item.py();
        let index = if item.is_none() {
            Index::NewAxis
        } else if item.is_instance_of::<PyEllipsis>() {
            Index::Ellipsis
        } else if item.is_instance_of::<PySlice>() {
            let bound = |name| item.getattr(name).and_then(|end| (!end.is_none()).then(|| position(&end)).transpose());
            let (start, stop) = (bound(intern!(py, "start"))?, bound(intern!(py, "stop"))?);
            Index::Range { start, stop, step: bound(intern!(py, "step"))?.unwrap_or(1) }
        } else if let Some(position) = integer(item)? {
            Index::At(position)
        } else {
            return self.push_array(item, device);
        };
        self.items.push(Value::Index(index));
        Ok(())
    }

    fn push_array(&mut self, item: &Bound<'_, PyAny>, device: &Device) -> PyResult<()> {
        let wrong = |found: &dyn std::fmt::Display| {
            PyIndexError::new_err(format!(
                "an index is an integer, a slice, None, `...`, or an array of integers or truth values, not {found}"
            ))
        };
        let mut array = array_of(item, device).map_err(|cause| {
            let is_of_type = cause.is_instance_of::<pyo3::exceptions::PyTypeError>(item.py());
            if is_of_type { wrong(&item.get_type()) } else { cause }
        })?;
        if array.is_empty() && (item.is_instance_of::<PyList>() || item.is_instance_of::<PyTuple>()) {
            array = array.astype(gridstride::DType::I32);
        }
        if array.dtype().finfo().is_some() {
            return Err(wrong(&array.dtype()));
        }
        self.has_list |= !item.is_instance_of::<Handle>();
        self.items.push(Value::Array(array));
        Ok(())
    }

    fn arrays(&self) -> impl Iterator<Item = &Array> {
        self.items.iter().filter_map(array_in)
    }

    /// Its entries, if it has no arrays.
    fn slices(&self) -> Option<SmallVec<[Index; 4]>> {
        self.items.iter().map(|item| if let Value::Index(index) = item { Some(*index) } else { None }).collect()
    }
}

/// A scalar is read, so that it gives a view. Inside `compile` and `vmap` that fails, and it serves as an index array.
fn integer(item: &Bound<'_, PyAny>) -> PyResult<Option<isize>> {
    let Ok(handle) = item.cast::<Handle>().map(Bound::get) else {
        let is_array = item.is_instance_of::<PyBool>() || item.is_instance_of::<PyList>();
        return Ok(if is_array { None } else { position(item).ok() });
    };
    if !handle.is_scalar {
        return Ok(None);
    }
    Ok(match waiting::read(item.py(), handle.array()?, |x| async move { dynamic::item(&x).await })? {
        Ok(Scalar::Int(whole)) => whole.try_into().ok(),
        Ok(Scalar::UInt(whole)) => whole.try_into().ok(),
        _ => None,
    })
}

/// It saturates: a slice clamps its bounds, and no axis is that long.
fn position(given: &Bound<'_, PyAny>) -> PyResult<isize> {
    given.extract().or_else(|cause| match given.is_instance_of::<PyInt>() {
        true => Ok(if given.lt(0)? { -isize::MAX } else { isize::MAX }),
        false => Err(cause),
    })
}

pub fn read(x: &Handle, key: &Bound<'_, PyAny>) -> PyResult<Handle> {
    let (array, viewer) = x.viewed()?;
    let subscript = Subscript::new(key, array.device())?;
    if let Some(slices) = subscript.slices() {
        let part = array.slice(&slices[..]);
        // NumPy gives a scalar here, which no write changes: `x[0], x[1] = x[1], x[0]` swaps.
        let is_element = part.ndim() == 0 && !slices.contains(&Index::Ellipsis);
        return if is_element { Handle::result(&part) } else { viewer.view(&part) };
    }
    let picked = complete_apart(key.py(), is_laborious(subscript.arrays()), async move {
        let picked = dynamic::read_subscript(&array, &subscript.items).await?;
        if subscript.has_list {
            dynamic::verify(&picked).await?;
        }
        Ok(picked)
    });
    Handle::result(&picked?.map_err(exception_of_subscript)?)
}

pub fn write(x: &Handle, key: &Bound<'_, PyAny>, given: &Bound<'_, PyAny>) -> PyResult<()> {
    let (array, viewer) = x.viewed()?;
    let (subscript, value) =
        (Subscript::new(key, array.device())?, operand(given, array.device(), Some(array.dtype()))?);
    let Some(slices) = subscript.slices() else {
        drop((array, viewer));
        let written = x.write(key.py(), subscript.items, value);
        // A subscript that cannot be read either is to blame, and not the value.
        return written.map_err(|cause| read(x, key).err().unwrap_or(cause));
    };
    let part = viewer.view(&array.slice(&slices[..]))?;
    // Whatever else holds the storage would make the write copy it.
    drop((array, viewer));
    // This is how `x[i] += y` ends.
    if given.cast::<Handle>().is_ok_and(|given| given.get().is_same_view(&part)) {
        return Ok(());
    }
    part.write(key.py(), Vec::new(), value)
}
