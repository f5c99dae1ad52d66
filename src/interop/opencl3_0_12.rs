//! The OpenCL objects behind a [`Device`] and an [`ExecutionContext`].
//!
//! Each stays valid while what it came from lives, and must not be released unless it was retained. Any other backend
//! gives an error.

pub use opencl3;
use opencl3::types::{cl_command_queue, cl_context, cl_device_id, cl_kernel, cl_program};

use crate::hal::opencl::Raw;
use crate::{Device, ExecutionContext, Result};

fn raw(device: &Device) -> Result<Raw<'_>> {
    Raw::of(device.runtime().hardware())
}

/// A device's identifier.
pub fn device(device: &Device) -> Result<cl_device_id> {
    Ok(raw(device)?.device())
}

/// A device's context.
pub fn context(device: &Device) -> Result<cl_context> {
    Ok(raw(device)?.context())
}

/// A device's queue, which runs its commands in order.
pub fn queue(device: &Device) -> Result<cl_command_queue> {
    Ok(raw(device)?.queue())
}

/// A context's built program.
pub fn program(context: &ExecutionContext) -> Result<cl_program> {
    raw(context.device()).and(Raw::program(&context.built))
}

/// One of a context's kernels. Nothing may set its arguments while any context of the same program launches it.
pub fn kernel(context: &ExecutionContext, name: &str) -> Result<cl_kernel> {
    raw(context.device()).and(Raw::kernel(context.kernel(name)?))
}
