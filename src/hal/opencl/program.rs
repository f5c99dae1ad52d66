//! Users' programs in OpenCL C, and the launches of those in either language.

use std::ffi::CString;
use std::ptr::null;
use std::sync::Mutex;

use opencl3::error_codes::{CL_INVALID_WORK_GROUP_SIZE, CL_OUT_OF_RESOURCES};
use opencl3::{command_queue, kernel, program};

use super::device::OpenCl;
use super::objects::{Buffer, Object, failure};
use super::source::Joined;
use super::translated::Translation;
use super::{compiler, signature};
use crate::error::{Error, Result, ensure, error};
use crate::hal::program::{Binding, Built, Programs, Recipe, UserKernel};
use crate::hal::{Handle, Status};
use crate::sync::lock;

pub(super) struct LockedKernel {
    /// The lock covers its arguments, from setting them to the launch.
    pub object: Mutex<Object>,
    pub translation: Option<Translation>,
}

pub(super) fn kernel_named(program: &Object, name: &str) -> Result<Object> {
    let name = CString::new(name).map_err(|_| error!(Device, "the driver gave a malformed kernel name"))?;
    // SAFETY: the release function is that for kernels.
    unsafe { Object::own(kernel::create_kernel(program.raw(), &name), kernel::release_kernel) }
}

impl Programs for OpenCl {
    fn build(&self, recipe: &Recipe<'_>) -> Result<Built> {
        if recipe.is_wgsl {
            return self.build_wgsl(recipe);
        }
        let options = CString::new(format!("-cl-kernel-arg-info {}", recipe.options))
            .map_err(|_| error!(Argument, "the build options contain a NUL character"))?;
        let joined = Joined::new(recipe);
        let made = program::create_program_with_source(self.context.raw(), &[&joined.text]);
        let made = compiler::build(made, self.device, &options)
            .map_err(|cause| Error::new(cause.kind(), joined.localised(cause.message())))?;

        let present = program::get_program_info(made.raw(), program::CL_PROGRAM_KERNEL_NAMES).map_err(failure)?;
        let present = String::from(present);
        let present: Vec<_> = present.split(';').filter(|name| !name.is_empty()).collect();
        let written: Vec<_> = present.iter().copied().map(signature::as_written).collect();
        let make = |name: &str| {
            let known_as = present.iter().copied().find(|known| signature::as_written(known) == name).unwrap_or(name);
            let kernel = kernel_named(&made, known_as)?;
            Ok(UserKernel {
                info: signature::info(kernel.raw(), self.device.id(), name).map_err(failure)?,
                parameters: signature::parameters(kernel.raw()).map_err(failure)?,
                is_wgsl: false,
                handle: Handle::new(LockedKernel { object: kernel.into(), translation: None }),
            })
        };
        let kernels = recipe.select(&written)?.into_iter().map(make).collect::<Result<_>>()?;
        Ok(Built { program: Handle::new(made), kernels })
    }

    unsafe fn launch(
        &self,
        kernel: &UserKernel,
        bindings: &[Binding],
        threads: &[usize],
        workgroup: Option<[usize; 3]>,
    ) -> Result<Status> {
        self.waiter.note_user();
        let LockedKernel { object, translation } = kernel.handle.get()?;
        let translated =
            translation.as_ref().map(|translation| translation.launch(self, bindings, threads)).transpose()?;
        let (bindings, threads) =
            translated.as_ref().map_or((bindings, threads), |(bindings, threads)| (bindings, threads));
        let (queue, locked) = (self.relay.queue(), lock(object));
        for (index, binding) in (0..).zip(bindings) {
            let buffer;
            let (size, value) = match binding {
                Binding::Buffer(handle, _) => {
                    buffer = handle.get::<Buffer>()?.object.raw();
                    (size_of_val(&buffer), (&raw const buffer).cast())
                }
                Binding::Bytes(bytes) => (bytes.len(), bytes.as_ptr().cast()),
                Binding::Local(bytes) => (*bytes, null()),
            };
            // SAFETY: the value has that size and the form that the parameter's role takes, and the lock is held.
            unsafe { kernel::set_kernel_arg(locked.raw(), index, size, value) }.map_err(|code| {
                let parameter = kernel.parameters.get(index as usize).filter(|_| !kernel.is_wgsl);
                let name = parameter.map_or("a binding".into(), |parameter| format!("`{}`", parameter.name));
                error!(Argument, "the driver refused {size} bytes for {name}: {}", failure(code))
            })?;
        }
        let (rank, local) = (threads.len() as u32, workgroup.as_ref().map_or(null(), |extents| extents.as_ptr()));
        // SAFETY: all arguments are set, both sizes have an extent for each dimension, and the caller answers for the
        // kernel.
        let command = unsafe {
            command_queue::enqueue_nd_range_kernel(
                queue.raw(),
                locked.raw(),
                rank,
                null(),
                threads.as_ptr(),
                local,
                0,
                null(),
            )
        };
        drop(locked);
        // Drivers can run more than the limit that they give for a kernel, so that only serves to explain a refusal.
        if let (Err(CL_INVALID_WORK_GROUP_SIZE | CL_OUT_OF_RESOURCES), Some(workgroup)) = (command, workgroup) {
            let (size, most) = (workgroup.iter().product::<usize>(), kernel.info.max_workgroup_size());
            ensure!(size <= most, Limit, "a workgroup of {size} threads is too large; this kernel's limit is {most}");
        }
        queue.enqueued(command)?;
        queue.pace(lock(&queue.batch)).map(|()| Status::default())
    }
}
