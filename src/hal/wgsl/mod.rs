//! WGSL as `naga` reads it, for wgpu and for OpenCL.

mod module;
mod signature;
#[cfg(feature = "opencl")]
pub(crate) mod to_opencl;

pub(crate) use module::Module;
#[cfg(feature = "_wgpu-backend")]
pub(super) use signature::Contents;
pub(super) use signature::{Signature, Slot};
