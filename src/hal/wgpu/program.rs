//! Users' programs in WGSL. They keep all of wgpu's checks, and each launch is a submission of its own, so that one
//! which wgpu refuses spoils no other work.

use std::num::NonZero;
use std::sync::Mutex;

use super::commands::Commands;
use super::device::Wgpu;
use super::objects::Buffer;
use super::wgpu;
use crate::error::{ErrorKind, Result, ensure, error};
use crate::hal::program::{Binding, Built, KernelInfo, Programs, Recipe, UserKernel};
use crate::hal::wgsl::{Contents, Module, Signature, Slot};
use crate::hal::{Handle, Hardware, Status};
use crate::sync::lock;

pub(super) struct Pipeline {
    pub raw: wgpu::ComputePipeline,
    /// Each with its own buffer if it is a uniform.
    slots: Vec<(Slot, Option<Buffer>)>,
    groups: Vec<(u32, wgpu::BindGroupLayout)>,
    /// Covers the uniforms, from writing them to the submission.
    launching: Mutex<()>,
}

impl Programs for Wgpu {
    fn build(&self, recipe: &Recipe<'_>) -> Result<Built> {
        let module = Module::new(recipe.sources)?;
        let shader = self.shader(&module.text)?;
        let overrides = module.overrides(recipe.constants)?;
        let constants: Vec<_> = overrides.iter().map(|(key, value)| (&**key, *value)).collect();
        let max_uniform_bytes = self.gpu.device.limits().max_uniform_buffer_binding_size;
        let make = |name: &str| {
            let signature = Signature::of(&module, name, &overrides, self.describe(), max_uniform_bytes)?;
            self.user_kernel(&shader, name, &constants, signature)
        };
        let kernels = recipe.select(&module.kernels())?.into_iter().map(make).collect::<Result<_>>()?;
        Ok(Built { program: Handle::new(shader), kernels })
    }

    unsafe fn launch(
        &self,
        kernel: &UserKernel,
        bindings: &[Binding],
        threads: &[usize],
        workgroup: Option<[usize; 3]>,
    ) -> Result<Status> {
        self.gpu.alive()?;
        let pipeline = kernel.handle.get::<Pipeline>()?;
        let limit = self.gpu.device.limits().max_compute_workgroups_per_dimension;
        let mut grid = [1; 3];
        for ((groups, &threads), extent) in grid.iter_mut().zip(threads).zip(workgroup.unwrap_or([1; 3])) {
            let needed = threads.div_ceil(extent);
            ensure!(
                needed <= limit as usize,
                Limit,
                "{needed} workgroups in one dimension are past the limit of {limit}"
            );
            *groups = needed as u32;
        }

        self.flush();
        let alone = lock(&pipeline.launching);
        let resource = |(slot, uniform): &(Slot, Option<Buffer>)| {
            Resource::new(slot.contents.binding(bindings)?, uniform.as_ref())
        };
        let resources = pipeline.slots.iter().map(resource).collect::<Result<Vec<_>>>()?;
        let (submission, status) =
            self.gpu.submit(ErrorKind::Device, |commands| self.submit_launch(commands, pipeline, &resources, grid))?;
        drop(alone);
        self.submitter.queue().keep_pace(submission);
        Ok(status)
    }
}

impl Wgpu {
    fn shader(&self, text: &str) -> Result<wgpu::ShaderModule> {
        let descriptor =
            wgpu::ShaderModuleDescriptor { label: None, source: wgpu::ShaderSource::Wgsl(super::wgsl(text)) };
        let mut shader = None;
        let made = self
            .gpu
            .create_or(ErrorKind::Compile, || shader.insert(self.gpu.device.create_shader_module(descriptor)).clone());
        self.gpu.alive()?;
        made.map(|(shader, _)| shader).map_err(|cause| {
            // Only the module has the details, such as the feature that the device lacks.
            let report = shader.map(|shader| pollster::block_on(shader.get_compilation_info()));
            let details = report.and_then(|report| report.messages.into_iter().next());
            details.map_or(cause, |details| error!(Compile, "{}", details.message.trim()))
        })
    }

    fn user_kernel(
        &self,
        shader: &wgpu::ShaderModule,
        name: &str,
        constants: &[(&str, f64)],
        signature: Signature,
    ) -> Result<UserKernel> {
        let Signature { parameters, slots, workgroup, workgroup_memory_bytes } = signature;
        let mut groups: Vec<_> = slots.iter().map(|slot| slot.place.group).collect();
        groups.sort_unstable();
        groups.dedup();
        let ((raw, groups), _) = self.gpu.create_or(ErrorKind::Compile, || {
            let raw = self.gpu.device.create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
                label: Some(name),
                layout: None,
                module: shader,
                entry_point: Some(name),
                compilation_options: wgpu::PipelineCompilationOptions { constants, ..Default::default() },
                cache: None,
            });
            let groups = groups.into_iter().map(|group| (group, raw.get_bind_group_layout(group))).collect();
            (raw, groups)
        })?;
        let with_buffer = |slot: Slot| match slot.contents {
            Contents::Storage(_) => Ok((slot, None)),
            Contents::Uniform(bytes, _) => {
                let usage = wgpu::BufferUsages::UNIFORM | wgpu::BufferUsages::COPY_DST;
                Ok((slot, Some(self.gpu.buffer(bytes.next_multiple_of(16), usage)?)))
            }
        };
        let slots = slots.into_iter().map(with_buffer).collect::<Result<_>>()?;
        let about = self.gpu.device.adapter_info();
        let info = KernelInfo {
            name: name.into(),
            max_workgroup_size: workgroup.iter().product(),
            required_workgroup: Some(workgroup),
            preferred_workgroup_multiple: (about.subgroup_min_size == about.subgroup_max_size)
                .then_some(about.subgroup_max_size as usize),
            workgroup_memory_bytes,
            private_memory_bytes: None,
        };
        Ok(UserKernel {
            info,
            parameters,
            is_wgsl: true,
            handle: Handle::new(Pipeline { raw, slots, groups, launching: Mutex::default() }),
        })
    }

    fn submit_launch(
        &self,
        commands: Commands<'_>,
        pipeline: &Pipeline,
        resources: &[Resource],
        [x, y, z]: [u32; 3],
    ) -> wgpu::PollType {
        for Resource { buffer, contents, .. } in resources {
            contents.iter().for_each(|contents| self.gpu.queue.write_buffer(buffer, 0, contents));
        }
        commands.submit_pass(None, |pass| {
            pass.set_pipeline(&pipeline.raw);
            for (group, layout) in &pipeline.groups {
                let members = pipeline.slots.iter().zip(resources).filter(|((slot, _), _)| slot.place.group == *group);
                let entries = members.map(|((slot, _), Resource { buffer, size, .. })| wgpu::BindGroupEntry {
                    binding: slot.place.binding,
                    resource: wgpu::BindingResource::Buffer(wgpu::BufferBinding { buffer, offset: 0, size: *size }),
                });
                let descriptor =
                    wgpu::BindGroupDescriptor { label: None, layout, entries: &entries.collect::<Vec<_>>() };
                pass.set_bind_group(*group, &self.gpu.device.create_bind_group(&descriptor), &[]);
            }
            pass.dispatch_workgroups(x, y, z);
        })
    }
}

/// The buffer that a slot is bound to.
struct Resource {
    buffer: wgpu::Buffer,
    size: Option<NonZero<u64>>,
    /// What a uniform is filled with first.
    contents: Option<Vec<u8>>,
}

impl Resource {
    fn new(binding: Binding, uniform: Option<&Buffer>) -> Result<Self> {
        match (binding, uniform) {
            (Binding::Buffer(handle, bytes), _) => Ok(Self {
                buffer: handle.get::<Buffer>()?.raw.clone(),
                size: NonZero::new(bytes as u64),
                contents: None,
            }),
            (Binding::Bytes(block), Some(uniform)) => {
                Ok(Self { buffer: uniform.raw.clone(), size: None, contents: Some(block) })
            }
            _ => Err(error!(Argument, "an argument does not have its parameter's form")),
        }
    }
}
