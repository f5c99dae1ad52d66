//! Lends buffers to JavaScript, which copies them to and from textures. wgpu could make those copies, but it panics
//! when the browser refuses an image or a canvas.

use wasm_bindgen::JsValue;

use super::{Handle, Status};
use crate::error::Result;

/// A device's WebGPU objects.
pub(crate) trait Textures {
    /// The `GPUDevice`.
    fn device(&self) -> JsValue;

    /// Gives `copy` the `GPUBuffer`. What it submits runs after all work so far, and is judged by the status.
    fn lend(&self, buffer: &Handle, copy: &mut dyn FnMut(JsValue)) -> Result<Status>;
}
