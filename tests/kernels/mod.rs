//! Users' own kernels and scalar functions, device filters, several devices, and an application's wgpu device.

mod derivatives;
mod descriptions;
mod functions;
#[cfg(all(feature = "opencl3-0_12", feature = "wgpu-31"))]
mod interop;
#[cfg(feature = "wgpu-30")]
mod interop_30;
mod launches;
mod mistakes;
mod several_devices;
mod translation;

use std::sync::OnceLock;

use gridstride::{Backend, Device, ErrorKind, ExecutionContext, Launch, Program, Result};

use crate::common::{devices, fresh_devices};

fn program() -> Program {
    Program::new().opencl_file("tests/kernels/samples.cl").wgsl_file("tests/kernels/samples.wgsl").define("GROUP", 16)
}

fn build(program: Program, device: &Device) -> Result<ExecutionContext> {
    ExecutionContext::builder(program).device(device).build()
}

/// The sample kernels on OpenCL and on wgpu, as far as those are here.
fn contexts() -> &'static [ExecutionContext] {
    static CONTEXTS: OnceLock<Vec<ExecutionContext>> = OnceLock::new();
    CONTEXTS.get_or_init(|| devices()[1..].iter().map(|device| build(program(), device).unwrap()).collect())
}

fn context_on(backend: Backend) -> Option<&'static ExecutionContext> {
    contexts().iter().find(|context| context.device().info().backend() == backend)
}

/// As `contexts`, on devices whose counters no other test moves.
fn private_contexts() -> Vec<ExecutionContext> {
    fresh_devices()[1..].iter().map(|device| build(program(), device).unwrap()).collect()
}

#[track_caller]
fn run(launch: Launch<'_>, threads: impl AsRef<[usize]>) -> Result<()> {
    // SAFETY: the tests give the sample kernels arrays that cover their threads, or arguments that are refused.
    unsafe { launch.run_trusted(threads) }
}

#[track_caller]
fn assert_fails<T: std::fmt::Debug>(result: Result<T>, kind: ErrorKind, parts: &[&str]) {
    let error = result.unwrap_err();
    assert_eq!(error.kind(), kind, "{error}");
    assert!(parts.iter().all(|part| error.message().contains(part)), "{parts:?} is not in: {error}");
}
