//! The WebGPU objects behind a device.

use wasm_bindgen::JsValue;

use super::device::Wgpu;
use super::objects::Buffer;
use crate::error::Result;
use crate::hal::textures::Textures;
use crate::hal::{Handle, Hardware, Status};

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
