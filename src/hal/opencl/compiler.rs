//! OpenCL C to a kernel, through the cache on disk.

use std::ffi::CStr;
use std::ptr::null_mut;

use opencl3::device::{CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT, Device};
use opencl3::types::cl_int;
use opencl3::{kernel, program};

use super::objects::{Object, failure};
use crate::error::{Result, error};
use crate::hal::disk_cache::{DiskCache, Shelf};
use crate::hal::{DeviceInfo, DeviceKind, HOPPER_ONLY};

const PROGRAMS: Shelf = Shelf { folder: "programs", extension: "gridstride-cl" };

pub(super) struct Compiler {
    device: Device,
    pub options: &'static CStr,
    cache: Option<DiskCache>,
}

impl Compiler {
    pub fn new(device: Device, info: &DeviceInfo) -> Self {
        let exact = device.single_fp_config().is_ok_and(|config| config & CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT != 0);
        let options =
            if exact { c"-cl-std=CL1.2 -w -cl-fp32-correctly-rounded-divide-sqrt" } else { c"-cl-std=CL1.2 -w" };
        let identity =
            format!("{} / {} / {} / {options:?}", info.name, info.driver, device.version().unwrap_or_default());
        // PoCL has a cache of its own, and compiles a second time when it is asked for a binary.
        Self { device, options, cache: DiskCache::find(PROGRAMS, identity, info.kind != DeviceKind::Emulated) }
    }

    /// The kernel `run` of this source.
    pub fn kernel(&self, context: &Object, source: &str) -> Result<Object> {
        let cached = self.cache.as_ref().and_then(|cache| cache.load(source)).and_then(|binary| {
            // SAFETY: the context was made for this device, and the binary is undamaged and from the user's own folder.
            let program =
                unsafe { program::create_program_with_binary(context.raw(), &[self.device.id()], &[&binary]) };
            self.build(program).and_then(|program| entry_point(&program)).ok()
        });
        if let Some(kernel) = cached {
            return Ok(kernel);
        }
        let mut program = self.build(program::create_program_with_source(context.raw(), &[source]))?;
        if source.contains(HOPPER_ONLY) {
            let binaries = program::get_program_info(program.raw(), program::CL_PROGRAM_BINARIES).map_err(failure)?;
            let ptx = super::nvidia::for_hopper(&Vec::<Vec<u8>>::from(binaries).concat())?;
            // SAFETY: the context was made for this device, whose binaries are PTX, which the driver checks.
            let edited = unsafe { program::create_program_with_binary(context.raw(), &[self.device.id()], &[&ptx]) };
            program = self.build(edited)?;
        }
        if let Some(cache) = &self.cache
            && let Ok(binaries) = program::get_program_info(program.raw(), program::CL_PROGRAM_BINARIES)
            && let [binary] = &Vec::<Vec<u8>>::from(binaries)[..]
            && !binary.is_empty()
        {
            _ = cache.store(source, binary);
        }
        entry_point(&program)
    }

    fn build(&self, created: Result<program::cl_program, cl_int>) -> Result<Object> {
        build(created, self.device, self.options)
    }
}

/// Takes over a new program and builds it. The error has the compiler's log.
pub(super) fn build(created: Result<program::cl_program, cl_int>, device: Device, options: &CStr) -> Result<Object> {
    // SAFETY: the release function is that for programs.
    let program = unsafe { Object::own(created, program::release_program) }?;
    if let Err(code) = program::build_program(program.raw(), &[device.id()], options, None, null_mut()) {
        let log = program::get_program_build_info(program.raw(), device.id(), program::CL_PROGRAM_BUILD_LOG);
        return Err(error!(Compile, "{}\n{}", failure(code), log.map(String::from).unwrap_or_default().trim_end()));
    }
    Ok(program)
}

fn entry_point(program: &Object) -> Result<Object> {
    // SAFETY: the release function is that for kernels. A kernel keeps its program alive.
    unsafe { Object::own(kernel::create_kernel(program.raw(), c"run"), kernel::release_kernel) }
}
