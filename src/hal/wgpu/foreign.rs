//! An application's own device, and wgpu objects on their way to and from it.

use std::any::Any;

use super::super::VERSION;
use super::adapter::describe;
use super::device::Wgpu;
use super::objects::{Buffer, Gpu};
use super::wgpu;
use crate::error::{ErrorKind, Result, ensure, error};
use crate::hal::{Handle, Hardware, Status};

/// Drives a device without touching its handlers of errors and of loss.
pub(crate) fn adopt(device: &wgpu::Device, queue: &wgpu::Queue) -> Result<Box<dyn Hardware>> {
    let (limits, floor) = (device.limits(), wgpu::Limits::defaults());
    macro_rules! ensure_at_least_default {
        ($($limit:ident),*) => {$(
            let (name, has, needs) = (stringify!($limit), limits.$limit, floor.$limit);
            ensure!(has >= needs, Limit, "the device's {name} is {has}, and must be at least WebGPU's {needs}");
        )*};
    }
    ensure_at_least_default!(
        max_compute_invocations_per_workgroup,
        max_compute_workgroup_size_x,
        max_compute_workgroup_storage_size,
        max_compute_workgroups_per_dimension,
        max_storage_buffers_per_shader_stage
    );
    let info = describe(device.adapter_info(), &limits, device.features(), [0, 1], cfg!(target_arch = "wasm32"));
    #[cfg(not(target_arch = "wasm32"))]
    let info = super::adapter::with_matrix_units(info, device.features(), || matrix_shapes(device));
    Ok(Box::new(Wgpu::new(Gpu::shared(device.clone(), queue.clone()), info)?))
}

/// Only an adapter knows them, and a device does not give its own. So this finds the same one again.
#[cfg(not(target_arch = "wasm32"))]
fn matrix_shapes(device: &wgpu::Device) -> Vec<wgpu::CooperativeMatrixProperties> {
    let backends = wgpu::Backends::VULKAN;
    let descriptor = wgpu::InstanceDescriptor { backends, ..wgpu::InstanceDescriptor::new_without_display_handle() };
    let adapters = pollster::block_on(wgpu::Instance::new(descriptor).enumerate_adapters(backends));
    let identity = |about: wgpu::AdapterInfo| (about.vendor, about.device, about.driver, about.driver_info);
    let same = adapters.iter().find(|adapter| identity(adapter.get_info()) == identity(device.adapter_info()));
    same.map(wgpu::Adapter::cooperative_matrix_properties).unwrap_or_default()
}

/// The wgpu side of a device.
pub(crate) struct Raw<'a>(&'a Wgpu);

impl<'a> Raw<'a> {
    pub fn of(hardware: &'a dyn Hardware) -> Result<Self> {
        let wgpu = (hardware as &dyn Any).downcast_ref();
        wgpu.map(Self)
            .ok_or_else(|| error!(Argument, "{} is not a wgpu device of version {VERSION}", hardware.describe()))
    }

    pub fn device(&self) -> &'a wgpu::Device {
        &self.0.gpu.device
    }

    pub fn queue(&self) -> &'a wgpu::Queue {
        &self.0.gpu.queue
    }

    /// A handle to a buffer that stays the application's.
    pub fn borrow(buffer: &wgpu::Buffer) -> Handle {
        Handle::new(Buffer { raw: buffer.clone(), valid: Status::default(), owned: false })
    }

    pub fn buffer(handle: &Handle) -> Result<&wgpu::Buffer> {
        Ok(&handle.get::<Buffer>()?.raw)
    }

    /// Submits commands on a buffer, after all work so far.
    pub fn submit(
        &self,
        handle: &Handle,
        record: impl FnOnce(&mut wgpu::CommandEncoder, &wgpu::Buffer),
    ) -> Result<Status> {
        let (gpu, buffer) = (&self.0.gpu, handle.get::<Buffer>()?);
        gpu.alive()?;
        self.0.flush();
        let (_, mut status) = gpu.submit(ErrorKind::Argument, |mut commands| {
            record(commands.encoder(), &buffer.raw);
            commands.submit()
        })?;
        status.absorb(&buffer.valid);
        Ok(status)
    }
}

#[cfg(not(target_arch = "wasm32"))]
impl Raw<'_> {
    pub fn module(built: &crate::hal::program::Built) -> Result<&wgpu::ShaderModule> {
        built.program.get()
    }

    pub fn pipeline(kernel: &crate::hal::program::UserKernel) -> Result<&wgpu::ComputePipeline> {
        Ok(&kernel.handle.get::<super::program::Pipeline>()?.raw)
    }
}
