//! Arrays, and the ways out of them.

use js_sys::{Function, Promise, Uint8Array};
use wasm_bindgen::prelude::*;

use super::device::DeviceHandle;
use super::values::{Outcome, Thrown, kernels, promise};
use crate::{Array, Result};

/// An array that was not known to have failed when it was made.
#[wasm_bindgen]
pub struct ArrayHandle(pub(super) Array);

impl ArrayHandle {
    pub(super) fn new(array: Array) -> Outcome<Self> {
        array.check()?;
        Ok(Self(array))
    }
}

#[wasm_bindgen]
impl ArrayHandle {
    pub fn shape(&self) -> Vec<usize> {
        self.0.shape().to_vec()
    }

    pub fn dtype(&self) -> String {
        self.0.dtype().name().into()
    }

    pub fn device(&self) -> DeviceHandle {
        DeviceHandle(self.0.device().clone())
    }

    #[wasm_bindgen(unchecked_return_type = "GPUDevice | undefined")]
    pub fn gpu(&self) -> JsValue {
        self.device().gpu()
    }

    /// Another handle, for a call that consumes one.
    pub fn share(&self) -> Self {
        Self(self.0.clone())
    }

    pub fn astype(&self, dtype: &str) -> Outcome<Self> {
        Self::new(self.0.astype(dtype.parse()?))
    }

    pub fn explain(&self) -> Outcome {
        Ok(kernels(&[self.0.explain()?]))
    }

    #[wasm_bindgen(unchecked_return_type = "Promise<Uint8Array<ArrayBuffer>>")]
    pub fn read(&self) -> Outcome<Promise> {
        let read = self.0.fetch::<u8>()?;
        Ok(promise(async { Ok(Uint8Array::from(&read.await?[..]).into()) }))
    }

    /// Calls `copy` with a `GPUBuffer` of the elements. Settles when that and the work before it are known to be valid.
    #[wasm_bindgen(unchecked_return_type = "Promise<void>")]
    pub fn lend(&self, copy: &Function) -> Outcome<Promise> {
        let storage = self.0.dense_storage()?;
        let status = lend(copy, |copy| self.0.device().runtime().copy_out(&storage, copy))?;
        let guards = self.0.check_guards()?;
        Ok(promise(async { Ok(status.resolve().await.and(guards.await).map(|()| JsValue::UNDEFINED)?) }))
    }
}

/// Lets `call` use a JavaScript function, and passes on what that throws.
pub(super) fn lend<T>(copy: &Function, call: impl FnOnce(&mut dyn FnMut(JsValue)) -> Result<T>) -> Outcome<T> {
    let mut thrown = None;
    let result = call(&mut |buffer| thrown = copy.call1(&JsValue::NULL, &buffer).err());
    thrown.map_or_else(|| Ok(result?), |exception| Err(Thrown(exception)))
}
