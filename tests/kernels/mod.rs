//! Users' own kernels and scalar functions, device filters, several devices, and an application's wgpu device.

mod derivatives;
mod descriptions;
mod functions;
#[cfg(all(feature = "opencl3-0_12", feature = "wgpu-31"))]
mod interop;
mod launches;
mod mistakes;
mod several_devices;

use std::sync::OnceLock;

use gridstride::{Device, ErrorKind, ExecutionContext, Launch, Program, Result};

fn program() -> Program {
    Program::new().opencl_file("tests/kernels/samples.cl").wgsl_file("tests/kernels/samples.wgsl").define("GROUP", 16)
}

fn build(program: Program, device: &Device) -> Result<ExecutionContext> {
    ExecutionContext::builder(program).device(device).build()
}

/// The sample kernels on OpenCL and on wgpu.
fn contexts() -> &'static [ExecutionContext; 2] {
    static CONTEXTS: OnceLock<[ExecutionContext; 2]> = OnceLock::new();
    CONTEXTS.get_or_init(|| [1, 2].map(|place| build(program(), &crate::common::devices()[place]).unwrap()))
}

/// As `contexts`, on devices whose counters no other test moves.
fn private_contexts() -> [ExecutionContext; 2] {
    ["opencl", "wgpu"].map(|name| build(program(), &Device::open(name).unwrap()).unwrap())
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
