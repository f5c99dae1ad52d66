//! Users' programs in WGSL, translated with all their checks.

use std::ffi::CString;

use opencl3::program;

use super::device::OpenCl;
use super::objects::failure;
use super::program::{LockedKernel, kernel_named};
use super::{compiler, signature};
use crate::error::{Result, ensure, error};
use crate::hal::program::{Binding, Built, KernelInfo, Recipe, UserKernel};
use crate::hal::wgsl::to_opencl::{Argument, Options};
use crate::hal::wgsl::{Module, Signature, Slot};
use crate::hal::{Handle, Hardware};

/// As on every WebGPU device.
const MAX_UNIFORM_BYTES: u64 = 64 << 10;

/// How a WGSL kernel's parameters reach its OpenCL C.
pub(super) struct Translation {
    slots: Vec<Slot>,
    arguments: Vec<Argument>,
    workgroup: [usize; 3],
}

impl OpenCl {
    pub(super) fn build_wgsl(&self, recipe: &Recipe<'_>) -> Result<Built> {
        let (module, device) = (Module::new(recipe.sources)?, self.describe());
        let (overrides, present) = (module.overrides(recipe.constants)?, module.kernels());
        let mut text = String::from("#ifdef cl_khr_fp64\n#pragma OPENCL EXTENSION cl_khr_fp64 : enable\n#endif\n");
        // Overrides can differ between entry points in whether they have a value, so each is translated alone.
        let mut translated = Vec::new();
        for (number, name) in recipe.select(&present)?.into_iter().enumerate() {
            let signature = Signature::of(&module, name, &overrides, device, MAX_UNIFORM_BYTES)?;
            let (options, known_as) = (Options::for_user(format!("k{number}_"), device), format!("k{number}_run"));
            let (code, arguments) = module.kernel_in_opencl(name, &overrides, &known_as, &options)?;
            text += &code;
            translated.push((name, known_as, signature, arguments));
        }
        ensure!(!translated.is_empty(), Compile, "the program has no kernel");
        let options = CString::new(format!("{} {}", self.compiler.options.to_string_lossy(), recipe.options))
            .map_err(|_| error!(Argument, "the build options contain a NUL character"))?;
        let made =
            compiler::build(program::create_program_with_source(self.context.raw(), &[&text]), self.device, &options)?;

        let mut kernels = Vec::new();
        for (name, known_as, Signature { parameters, slots, workgroup, workgroup_memory_bytes }, arguments) in
            translated
        {
            let object = kernel_named(&made, &known_as)?;
            let info = signature::info(object.raw(), self.device.id(), name).map_err(failure)?;
            // Not every driver counts the memory, or tells the workgroup.
            let workgroup_memory_bytes = workgroup_memory_bytes.max(info.workgroup_memory_bytes);
            let info = KernelInfo { required_workgroup: Some(workgroup), workgroup_memory_bytes, ..info };
            let kernel =
                LockedKernel { object: object.into(), translation: Some(Translation { slots, arguments, workgroup }) };
            kernels.push(UserKernel { info, parameters, is_wgsl: true, handle: Handle::new(kernel) });
        }
        Ok(Built { program: Handle::new(made), kernels })
    }
}

impl Translation {
    /// The bindings and the threads that the OpenCL C takes, for a launch with these.
    pub fn launch(&self, device: &OpenCl, given: &[Binding], threads: &[usize]) -> Result<(Vec<Binding>, [usize; 3])> {
        let mut whole = self.workgroup;
        for (extent, &threads) in whole.iter_mut().zip(threads) {
            let rounded = threads.checked_next_multiple_of(*extent).filter(|&rounded| u32::try_from(rounded).is_ok());
            *extent = rounded
                .ok_or_else(|| error!(Limit, "{threads} threads in one dimension are more than a u32 can count"))?;
        }
        let bind = |argument: &Argument| {
            let (Argument::Buffer(place) | Argument::Bytes(place) | Argument::Length { of: place, .. }) = argument;
            let slot = self.slots.iter().find(|slot| slot.place == *place);
            let binding = slot.ok_or_else(|| error!(Argument, "a binding has no argument"))?.contents.binding(given)?;
            Ok(match (argument, binding) {
                (&Argument::Length { offset, stride, .. }, Binding::Buffer(_, bytes)) => {
                    let length = u32::try_from(bytes.saturating_sub(offset) / stride).unwrap_or(u32::MAX);
                    Binding::Bytes(length.to_ne_bytes().into())
                }
                (Argument::Buffer(_), Binding::Bytes(block)) => {
                    let buffer = device.allocate(block.len())?;
                    device.write(&buffer, &block)?;
                    Binding::Buffer(buffer, block.len())
                }
                (_, binding) => binding,
            })
        };
        Ok((self.arguments.iter().map(bind).collect::<Result<_>>()?, whole))
    }
}
