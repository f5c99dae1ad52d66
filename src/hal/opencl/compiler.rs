//! OpenCL C to a kernel, through the cache on disk.

use std::ffi::CStr;
use std::ptr::null_mut;
use std::sync::Mutex;

use opencl3::device::{CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT, Device};
use opencl3::program;
use opencl3::types::cl_int;

use super::bundle;
use super::objects::{Object, failure};
use super::program::kernel_named;
use crate::error::{Result, error};
use crate::hal::disk_cache::{DiskCache, Shelf};
use crate::hal::{DeviceInfo, DeviceKind, HOPPER_ONLY};
use crate::sync::lock;

const PROGRAMS: Shelf = Shelf { folder: "programs", extension: "gridstride-cl" };

pub(super) struct Compiler {
    device: Device,
    pub options: &'static CStr,
    cache: Option<DiskCache>,
    /// The binary that the cache gave last, and its program. The kernels of a bundle share those.
    latest: Mutex<Option<(Vec<u8>, Object)>>,
}

impl Compiler {
    pub fn new(device: Device, info: &DeviceInfo) -> Self {
        let exact = device.single_fp_config().is_ok_and(|config| config & CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT != 0);
        let options =
            if exact { c"-cl-std=CL1.2 -w -cl-fp32-correctly-rounded-divide-sqrt" } else { c"-cl-std=CL1.2 -w" };
        let identity =
            format!("{} / {} / {} / {options:?}", info.name, info.driver, device.version().unwrap_or_default());
        // PoCL has a cache of its own, and compiles a second time when it is asked for a binary.
        Self {
            device,
            options,
            latest: Mutex::default(),
            cache: DiskCache::find(PROGRAMS, identity, info.kind != DeviceKind::Emulated),
        }
    }

    /// The kernel `run` of this source.
    pub fn kernel(&self, context: &Object, source: &str) -> Result<Object> {
        match self.cached(context, source) {
            Some(kernel) => Ok(kernel),
            None => kernel_named(&self.program(context, source, &[source])?, "run"),
        }
    }

    /// The kernels of several of our own sources. Those that are new come from one program, if that builds.
    pub fn bundled(&self, context: &Object, sources: &[&str]) -> Vec<Option<Object>> {
        let cached: Vec<_> = sources.iter().map(|source| self.cached(context, source)).collect();
        let mut new: Vec<_> =
            sources.iter().zip(&cached).filter(|(_, kernel)| kernel.is_none()).map(|(&source, _)| source).collect();
        new.sort_unstable();
        new.dedup();
        let program = (new.len() > 1).then(|| self.program(context, &bundle::of(&new), &new).ok()).flatten();
        let built = |source| kernel_named(program.as_ref()?, &bundle::kernel_name(source)).ok();
        sources.iter().zip(cached).map(|(source, cached)| cached.or_else(|| built(source))).collect()
    }

    fn cached(&self, context: &Object, source: &str) -> Option<Object> {
        let binary = self.cache.as_ref()?.load(source)?;
        let mut latest = lock(&self.latest);
        if latest.as_ref().is_none_or(|(known, _)| *known != binary) {
            // SAFETY: the context was made for this device, and the binary is undamaged and from the user's own folder.
            let program =
                unsafe { program::create_program_with_binary(context.raw(), &[self.device.id()], &[&binary]) };
            *latest = Some((binary, self.build(program).ok()?));
        }
        let (_, program) = latest.as_ref()?;
        kernel_named(program, "run").or_else(|_| kernel_named(program, &bundle::kernel_name(source))).ok()
    }

    /// Builds a text, and keeps its binary for each of the sources in it.
    fn program(&self, context: &Object, text: &str, sources: &[&str]) -> Result<Object> {
        let mut program = self.build(program::create_program_with_source(context.raw(), &[text]))?;
        if text.contains(HOPPER_ONLY) {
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
            sources.iter().for_each(|source| _ = cache.store(source, binary));
        }
        Ok(program)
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
