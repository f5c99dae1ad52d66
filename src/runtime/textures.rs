//! Storage as the source or target of a browser's texture copies.

use wasm_bindgen::JsValue;

use super::{Runtime, Storage};
use crate::error::{Result, error};
use crate::hal::Status;

impl Runtime {
    /// The `GPUDevice`, if the backend is WebGPU.
    pub fn webgpu_device(&self) -> Option<JsValue> {
        Some(self.hardware.textures()?.device())
    }

    /// Lets `copy` submit commands that read the storage's `GPUBuffer`.
    pub fn copy_out(&self, storage: &Storage, copy: &mut dyn FnMut(JsValue)) -> Result<Status> {
        let textures = self.hardware.textures().ok_or_else(|| error!(Device, "{} has no textures", self.info()))?;
        let mut status = storage.status();
        status.absorb(&textures.lend(storage.buffer(), copy)?);
        Ok(status)
    }

    /// Lets `copy` submit commands that fill the `GPUBuffer` of storage that nothing else holds.
    pub fn copy_in(&self, storage: &Storage, copy: &mut dyn FnMut(JsValue)) -> Result<()> {
        self.copy_out(storage, copy).map(|status| storage.depend_on(&status))
    }
}
