//! Users' programs in OpenCL C.

use std::ffi::CString;
use std::ptr::{null, null_mut};
use std::sync::Mutex;

use opencl3::{command_queue as queue, kernel, program};

use super::device::OpenCl;
use super::objects::{Object, failure};
use super::signature;
use crate::error::{Result, error};
use crate::hal::program::{Binding, Built, Programs, Recipe, UserKernel};
use crate::hal::{Handle, Status};
use crate::scalar::Scalar;
use crate::sync::lock;

/// The lock covers a kernel's arguments, from setting them to the launch.
pub(super) type LockedKernel = Mutex<Object>;

impl Programs for OpenCl {
    fn build(&self, recipe: &Recipe<'_>) -> Result<Built> {
        let options = CString::new(format!("-cl-kernel-arg-info {}", recipe.options))
            .map_err(|_| error!(Argument, "the build options contain a NUL character"))?;
        let made = program::create_program_with_source(self.context.raw(), &[&whole_text(recipe)]);
        // SAFETY: the release function is that for programs.
        let made = unsafe { Object::own(made, program::release_program) }?;
        if let Err(code) = program::build_program(made.raw(), &[self.device.id()], &options, None, null_mut()) {
            let log = program::get_program_build_info(made.raw(), self.device.id(), program::CL_PROGRAM_BUILD_LOG);
            return Err(error!(Compile, "{}\n{}", failure(code), log.map(String::from).unwrap_or_default().trim_end()));
        }

        let present = program::get_program_info(made.raw(), program::CL_PROGRAM_KERNEL_NAMES).map_err(failure)?;
        let present = String::from(present);
        let present: Vec<_> = present.split(';').filter(|name| !name.is_empty()).collect();
        let make = |name: &str| {
            let c_name = CString::new(name).map_err(|_| error!(Device, "the driver gave a malformed kernel name"))?;
            // SAFETY: the release function is that for kernels.
            let kernel = unsafe { Object::own(kernel::create_kernel(made.raw(), &c_name), kernel::release_kernel) }?;
            Ok(UserKernel {
                info: signature::info(kernel.raw(), self.device.id(), name).map_err(failure)?,
                parameters: signature::parameters(kernel.raw()).map_err(failure)?,
                handle: Handle::new(LockedKernel::new(kernel)),
            })
        };
        let kernels = recipe.select(&present)?.into_iter().map(make).collect::<Result<_>>()?;
        Ok(Built { program: Handle::new(made), kernels })
    }

    unsafe fn launch(
        &self,
        kernel: &UserKernel,
        bindings: &[Binding],
        threads: &[usize],
        workgroup: Option<[usize; 3]>,
    ) -> Result<Status> {
        let locked = lock(kernel.handle.get::<LockedKernel>()?);
        for ((index, binding), parameter) in (0..).zip(bindings).zip(&kernel.parameters) {
            let buffer;
            let (size, value) = match binding {
                Binding::Buffer(handle, _) => {
                    buffer = handle.get::<Object>()?.raw();
                    (size_of_val(&buffer), (&raw const buffer).cast())
                }
                Binding::Bytes(bytes) => (bytes.len(), bytes.as_ptr().cast()),
                Binding::Local(bytes) => (*bytes, null()),
            };
            // SAFETY: the value has that size and the form that the parameter's role takes, and the lock is held.
            unsafe { kernel::set_kernel_arg(locked.raw(), index, size, value) }.map_err(|code| {
                error!(Argument, "the driver refused {size} bytes for `{}`: {}", parameter.name, failure(code))
            })?;
        }
        let (rank, local) = (threads.len() as u32, workgroup.as_ref().map_or(null(), |extents| extents.as_ptr()));
        // SAFETY: all arguments are set, both sizes have an extent for each dimension, and the caller answers for the
        // kernel.
        self.enqueued(unsafe {
            queue::enqueue_nd_range_kernel(
                self.queue.raw(),
                locked.raw(),
                rank,
                null(),
                threads.as_ptr(),
                local,
                0,
                null(),
            )
        })?;
        drop(locked);
        self.pace(lock(&self.batch))
    }
}

/// The sources after what they can use, marked so that the compiler counts lines as their author does.
fn whole_text(recipe: &Recipe<'_>) -> String {
    let mut text = String::from(include_str!("../../../kernels_cl/layout.cl"));
    for (name, value) in recipe.constants {
        text += &match *value {
            Scalar::Float(value) if f64::from(value as f32) == value => format!("#define {name} ({value:?}f)\n"),
            Scalar::Float(value) => format!("#define {name} ({value:?})\n"),
            whole => format!("#define {name} ({})\n", whole.to_i64()),
        };
    }
    for source in recipe.sources {
        let name = source.name.replace('\\', "/").replace(|c: char| c == '"' || c.is_control(), "_");
        text += &format!("#line 1 \"{name}\"\n{}\n", source.text);
    }
    text
}
