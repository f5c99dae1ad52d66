//! Keeps a forked child away from its parent's devices.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use pyo3::exceptions::PyRuntimeError;
use pyo3::prelude::*;

static HAS_STARTED: AtomicBool = AtomicBool::new(false);
static IS_FORKED: AtomicBool = AtomicBool::new(false);

/// To be called before any driver is loaded.
pub fn note_start() -> PyResult<()> {
    ensure_not_forked().map(|()| HAS_STARTED.store(true, Relaxed))
}

/// A child has the drivers' and the CPU backend's state, but none of their threads, and would wait for those for ever.
#[pyfunction]
pub fn after_fork() {
    IS_FORKED.store(HAS_STARTED.load(Relaxed), Relaxed);
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    if is_forked() {
        skip_inherited_exit_handlers();
    }
}

/// In a child, those of NVIDIA's Vulkan driver crash or hang, and can take the parent's device with them.
#[cfg(all(target_os = "linux", target_env = "gnu"))]
#[allow(unsafe_code, reason = "only the C library has these")]
fn skip_inherited_exit_handlers() {
    use std::ffi::{c_int, c_void};
    use std::ptr::null_mut;

    // SAFETY: these are glibc's signatures.
    unsafe extern "C" {
        /// Only stores its arguments. Handlers run in reverse order.
        safe fn on_exit(handler: extern "C" fn(c_int, *mut c_void), argument: *mut c_void) -> c_int;
        safe fn _exit(status: c_int) -> !;
        fn fflush(stream: *mut c_void) -> c_int;
    }
    extern "C" fn leave(status: c_int, _: *mut c_void) {
        // SAFETY: a null pointer stands for all streams.
        unsafe { fflush(null_mut()) };
        _exit(status)
    }
    on_exit(leave, null_mut());
}

#[pyfunction]
pub fn is_forked() -> bool {
    IS_FORKED.load(Relaxed)
}

pub fn ensure_not_forked() -> PyResult<()> {
    let advice = "this process was forked after a device was opened, and cannot use any; \
                  start it with multiprocessing's 'spawn' or 'forkserver' method";
    if is_forked() { Err(PyRuntimeError::new_err(advice)) } else { Ok(()) }
}

/// For the drop of whatever holds storage. Freeing that takes locks and calls the driver, and a child can do neither.
pub fn keep_if_forked(holder: &impl Clone) {
    if is_forked() {
        std::mem::forget(holder.clone());
    }
}
