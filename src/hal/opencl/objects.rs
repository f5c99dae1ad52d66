//! Owned OpenCL objects and errors. `opencl3`'s own wrappers panic when a release fails, as it does on a lost device.

use std::ffi::c_void;

use opencl3::error_codes::{CL_MEM_OBJECT_ALLOCATION_FAILURE, CL_OUT_OF_HOST_MEMORY, ClError};
use opencl3::types::cl_int;

use crate::error::{Error, error};

type Release = unsafe fn(*mut c_void) -> Result<(), cl_int>;

/// One reference to a context, queue, buffer, program, kernel or event.
pub(super) struct Object {
    raw: *mut c_void,
    release: Release,
}

// SAFETY: every OpenCL call is thread-safe but `clSetKernelArg`, which the device makes under its queue's lock.
unsafe impl Send for Object {}
// SAFETY: as for `Send`.
unsafe impl Sync for Object {}

impl Object {
    /// Takes over the result of a call that creates an object.
    ///
    /// # Safety
    /// `release` is the function for that kind of object.
    pub unsafe fn own(created: Result<*mut c_void, cl_int>, release: Release) -> Result<Self, Error> {
        created.map(|raw| Self { raw, release }).map_err(failure)
    }

    pub fn raw(&self) -> *mut c_void {
        self.raw
    }
}

impl Drop for Object {
    fn drop(&mut self) {
        // SAFETY: this is the reference that `own` took. The driver keeps an object alive for the work that uses it.
        _ = unsafe { (self.release)(self.raw) };
    }
}

pub(super) fn failure(code: cl_int) -> Error {
    match code {
        CL_MEM_OBJECT_ALLOCATION_FAILURE | CL_OUT_OF_HOST_MEMORY => error!(OutOfMemory, "OpenCL: {}", ClError(code)),
        _ => error!(Device, "OpenCL: {} ({code})", ClError(code)),
    }
}
