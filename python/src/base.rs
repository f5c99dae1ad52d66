//! The elements that an array and its views share.

use std::sync::{Mutex, PoisonError};

use gridstride::dynamic::{self, Value};
use gridstride::{Array, Layout, Result};

use crate::device::lock;
use crate::fork::keep_if_forked;
use crate::transforms::scope;

/// What a view shows of its base.
#[derive(Clone, Default, PartialEq)]
pub struct Window {
    /// All elements, if there is none.
    pub layout: Option<Layout>,
    pub part: Option<Part>,
}

/// Of a complex number.
#[derive(Clone, Copy, PartialEq)]
pub enum Part {
    Real,
    Imaginary,
}

impl Window {
    pub fn elements(&self, base: &Array) -> Result<Array> {
        self.layout.as_ref().map_or_else(|| Ok(base.clone()), |layout| dynamic::read_through(base, layout))
    }

    pub fn part_of(&self, z: Array) -> Array {
        match self.part {
            Some(Part::Real) => z.real().contiguous(),
            Some(Part::Imaginary) => z.imag().contiguous(),
            None => z,
        }
    }
}

/// Whoever holds its lock must not need the GIL meanwhile, since others wait for the lock with the GIL held.
pub struct Base {
    /// Always contiguous. So windows fit it, and it holds no larger array's storage, which a write would have to copy.
    array: Mutex<Array>,
    /// The call of `compile` or `vmap` in which it was made.
    scope: u64,
    is_argument: bool,
}

impl Base {
    pub fn new(array: &Array, is_argument: bool) -> Result<Self> {
        let array = array.contiguous();
        array.check().map(|()| Self { array: Mutex::new(array), scope: scope(), is_argument })
    }

    /// Why it cannot be written to. Such a write would be lost, or would leave it without values.
    pub fn refusal(&self) -> Option<&'static str> {
        let is_held = ![0, self.scope].contains(&scope());
        (self.is_argument.then_some("the arguments of a transformed function are read-only; copy this one first"))
            .or(is_held.then_some("inside compile and vmap, arrays from outside are read-only; return the new value"))
    }

    pub fn inspect<T>(&self, look: impl FnOnce(&Array) -> T) -> T {
        look(&lock(&self.array))
    }

    /// Writes a value to what a subscript picks from a window. A bad index is an error that changes nothing.
    pub fn write(&self, window: &Window, subscript: &[Value], mut value: Value) -> Result<()> {
        let mut array = lock(&self.array);
        if !subscript.is_empty() || window.part.is_some() {
            let mut shown = window.part_of(window.elements(&array)?);
            // A write to all of a dense array replaces it, and copies nothing.
            if !shown.layout().is_dense() {
                shown = shown.contiguous();
            }
            pollster::block_on(async {
                dynamic::write_subscript(&mut shown, subscript, value).await?;
                dynamic::verify(&shown).await
            })?;
            value = Value::Array(match window.part {
                Some(Part::Real) => Array::complex(&shown, window.elements(&array)?.imag()),
                Some(Part::Imaginary) => Array::complex(&window.elements(&array)?.real(), shown),
                None => shown,
            });
        }
        let layout = window.layout.as_ref().unwrap_or(array.layout()).clone();
        dynamic::write_through(&mut array, &layout, value)?;
        *array = array.contiguous();
        Ok(())
    }
}

impl Drop for Base {
    fn drop(&mut self) {
        keep_if_forked(self.array.get_mut().unwrap_or_else(PoisonError::into_inner));
    }
}
