//! Arrays on an application's own device of wgpu 30, which Bevy 0.20 and egui 0.38 use.
//!
//! It has the functions of `wgpu_31`, for the types of this version. Buffers pass both ways with no copy, and textures
//! with one on the device. If the build has the feature `wgpu` too, [`Device::best`] and its kin open devices of version
//! 31, and only those from [`adopt`] work here.
//!
//! ```
//! use gridstride::interop::wgpu_30::{self as interop, wgpu};
//!
//! fn invert(gpu: &wgpu::Device, queue: &wgpu::Queue, picture: &wgpu::Texture) -> gridstride::Result<()> {
//!     let device = interop::adopt(gpu, queue)?; // once, in a real program
//!     interop::to_texture(&(interop::from_texture(&device, picture) ^ 255), picture)
//! }
//! ```

#[path = "wgpu/mod.rs"]
#[allow(clippy::duplicate_mod, reason = "it is compiled once for each version")]
mod shared;

pub use shared::*;
pub use wgpu30 as wgpu;

use crate::hal::wgpu_30::{self as backend, Raw};
use crate::{Device, Result};

/// A device for arrays on top of an application's own, which needs at least WebGPU's default limits for compute.
///
/// It submits to the device's queue, and uses whichever features the device was opened with: `i64` and `f64` need
/// `SHADER_INT64` and `SHADER_F64`. Matrix units go unused in this version. The application's handlers of errors and of
/// a lost device stay in place.
pub fn adopt(device: &wgpu::Device, queue: &wgpu::Queue) -> Result<Device> {
    backend::adopt(device, queue).map(Device::over)
}
