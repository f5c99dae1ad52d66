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

#[path = "wgpu/mod.rs"]
#[allow(clippy::duplicate_mod, reason = "it is compiled once for each version")]
mod shared;

use std::panic::{AssertUnwindSafe, catch_unwind};

pub use ::wgpu;
pub use shared::*;

use crate::error::error;
use crate::hal::wgpu_31::{self as backend, Raw};
use crate::{Device, Result};

/// A device for arrays on top of an application's own, which needs at least WebGPU's default limits for compute.
///
/// It submits to the device's queue, and uses whichever features the device was opened with: `i64` and `f64` need
/// `SHADER_INT64` and `SHADER_F64`, and matrix units `EXPERIMENTAL_COOPERATIVE_MATRIX`, `SHADER_F16`, `SUBGROUP` and the
/// adapter's own limit of workgroup memory. The application's handlers of errors and of a lost device stay in place.
pub fn adopt(device: &wgpu::Device) -> Result<Device> {
    // wgpu has no way to ask whether the queue is still there, and panics if it is not.
    let queue = catch_unwind(AssertUnwindSafe(|| device.queue()));
    let queue =
        queue.map_err(|_| error!(Argument, "the device's queue has been dropped; keep it until `adopt` returns"))?;
    backend::adopt(device, &queue).map(Device::over)
}
