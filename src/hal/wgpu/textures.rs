//! Lends buffers to JavaScript, which copies them to and from textures. wgpu could make those copies, but it panics
//! when the browser refuses an image or a canvas.

use wasm_bindgen::JsValue;

use super::device::Wgpu;
use super::objects::Buffer;
use crate::error::Result;
use crate::hal::{Handle, Hardware, Status};

/// A device's WebGPU objects.
pub(crate) trait Textures {
    /// The `GPUDevice`.
    fn device(&self) -> JsValue;

    /// Gives `copy` the `GPUBuffer`. What it submits runs after all work so far, and is judged by the status.
    fn lend(&self, buffer: &Handle, copy: &mut dyn FnMut(JsValue)) -> Result<Status>;
}

impl Textures for Wgpu {
    fn device(&self) -> JsValue {
        self.gpu.device.as_webgpu().cloned().into()
    }

    fn lend(&self, buffer: &Handle, copy: &mut dyn FnMut(JsValue)) -> Result<Status> {
        self.gpu.alive()?;
        let buffer = buffer.get::<Buffer>()?;
        self.flush();
        let ((), copied) = self.gpu.create(|| copy(buffer.raw.as_webgpu().cloned().into()))?;
        let mut status = buffer.valid.clone();
        status.absorb(&copied);
        Ok(status)
    }
}
