//! What the modules for each version of wgpu share. It is compiled once for each, and the parent names the version.

mod buffers;
mod storage;
mod textures;

#[cfg(not(target_arch = "wasm32"))]
pub use buffers::to_buffer;
pub use buffers::{SharedBuffer, from_buffer, to_buffer_async};
#[cfg(not(target_arch = "wasm32"))]
pub use textures::to_texture;
pub use textures::{from_texture, to_texture_async};

use super::{Raw, wgpu};
use crate::{Device, Result};

/// The wgpu device behind one of ours.
pub fn device(device: &Device) -> Result<&wgpu::Device> {
    Ok(Raw::of(device.runtime().hardware())?.device())
}

/// Its queue. Work may wait in a batch until [`Device::ready`], a read or an export submits it.
pub fn queue(device: &Device) -> Result<wgpu::Queue> {
    Ok(Raw::of(device.runtime().hardware())?.queue().clone())
}

/// A context's compiled program.
#[cfg(not(target_arch = "wasm32"))]
pub fn module(context: &crate::ExecutionContext) -> Result<&wgpu::ShaderModule> {
    device(context.device()).and(Raw::module(&context.built))
}

/// One of a context's kernels, whose layout wgpu derived from the source.
#[cfg(not(target_arch = "wasm32"))]
pub fn pipeline<'a>(context: &'a crate::ExecutionContext, kernel: &str) -> Result<&'a wgpu::ComputePipeline> {
    device(context.device()).and(Raw::pipeline(context.kernel(kernel)?))
}
