//! Arrays on an application's own wgpu device, and the wgpu objects behind ours. Any other backend gives an error.
//!
//! Buffers pass both ways with no copy, and textures with one on the device. Derivatives cannot follow an array out, so
//! one that is being differentiated gives an error.
//!
//! ```
//! use gridstride::interop::wgpu_31::{self as interop, wgpu};
//!
//! fn invert(gpu: &wgpu::Device, scene: &wgpu::Texture, screen: &wgpu::Texture) -> gridstride::Result<()> {
//!     let device = interop::adopt(gpu)?; // once, in a real program
//!     interop::to_texture(&(interop::from_texture(&device, scene) ^ 255), screen)
//! }
//! ```

mod buffers;
mod textures;

#[cfg(not(target_arch = "wasm32"))]
pub use buffers::to_buffer;
pub use buffers::{SharedBuffer, from_buffer, to_buffer_async};
#[cfg(not(target_arch = "wasm32"))]
pub use textures::to_texture;
pub use textures::{from_texture, to_texture_async};
pub use wgpu;

use crate::hal::wgpu::Raw;
use crate::{Device, Result};

/// A device for arrays on top of an application's own, which needs at least WebGPU's default limits for compute.
///
/// It submits to the device's queue, and uses whichever features the device was opened with: `i64` and `f64` need
/// `SHADER_INT64` and `SHADER_F64`. The application's handlers of errors and of a lost device stay in place.
pub fn adopt(device: &wgpu::Device) -> Result<Device> {
    Ok(Device::new(crate::hal::wgpu::adopt(device)?, crate::ops::built_in()))
}

/// The wgpu device behind one of ours.
pub fn device(device: &Device) -> Result<&wgpu::Device> {
    Ok(Raw::of(device.runtime().hardware())?.device())
}

/// Its queue. Work may wait in a batch until [`Device::ready`], a read or an export submits it.
pub fn queue(device: &Device) -> Result<wgpu::Queue> {
    self::device(device).map(wgpu::Device::queue)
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
