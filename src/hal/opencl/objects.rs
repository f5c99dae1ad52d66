//! Owned OpenCL objects and errors. `opencl3`'s own wrappers panic when a release fails, as it does on a lost device.

use std::ffi::c_void;
use std::sync::OnceLock;

use opencl3::error_codes::{CL_MEM_OBJECT_ALLOCATION_FAILURE, CL_OUT_OF_HOST_MEMORY, ClError};
use opencl3::types::cl_int;

use crate::error::{Error, error};

type Release = unsafe fn(*mut c_void) -> Result<(), cl_int>;

/// One reference to a context, queue, buffer, program, kernel or event.
pub(super) struct Object {
    raw: *mut c_void,
    release: Release,
}

// SAFETY: every OpenCL call is thread-safe but `clSetKernelArg`, which is made under the queue's lock for a built-in
// kernel, and under its own for a user's.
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

pub(super) struct Buffer {
    pub object: Object,
    /// Set once a launch has used it. Until then, a driver need not have found memory for it.
    pub accepted: OnceLock<()>,
}

/// A built-in kernel, which stays within its buffers.
pub(super) struct Kernel {
    pub object: Object,
    pub threads: usize,
    /// Set once it has been launched.
    pub accepted: OnceLock<()>,
}

pub(super) fn failure(code: cl_int) -> Error {
    match code {
        CL_MEM_OBJECT_ALLOCATION_FAILURE | CL_OUT_OF_HOST_MEMORY => error!(OutOfMemory, "OpenCL: {}", ClError(code)),
        _ => error!(Device, "OpenCL: {} ({code})", ClError(code)),
    }
}
