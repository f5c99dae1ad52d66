//! OpenCL's own objects, for a program that uses them directly.

use std::any::Any;

use opencl3::types::{cl_command_queue, cl_context, cl_device_id, cl_kernel, cl_program};

use super::device::OpenCl;
use super::objects::Object;
use super::program::LockedKernel;
use crate::error::{Result, error};
use crate::hal::Hardware;
use crate::hal::program::{Built, UserKernel};
use crate::sync::lock;

/// The OpenCL side of a device.
pub(crate) struct Raw<'a>(&'a OpenCl);

impl<'a> Raw<'a> {
    pub fn of(hardware: &'a dyn Hardware) -> Result<Self> {
        let opencl = (hardware as &dyn Any).downcast_ref();
        opencl.map(Self).ok_or_else(|| error!(Argument, "{} is not an OpenCL device", hardware.describe()))
    }

    pub fn device(&self) -> cl_device_id {
        self.0.device.id()
    }

    pub fn context(&self) -> cl_context {
        self.0.context.raw()
    }

    pub fn queue(&self) -> cl_command_queue {
        self.0.relay.stop().raw()
    }

    pub fn program(built: &Built) -> Result<cl_program> {
        built.program.get().map(Object::raw)
    }

    pub fn kernel(kernel: &UserKernel) -> Result<cl_kernel> {
        Ok(lock(&kernel.handle.get::<LockedKernel>()?.object).raw())
    }
}
