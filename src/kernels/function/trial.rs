//! Compiles a scalar function on its own, so that an error comes at once and counts the lines of the user's body.
//!
//! The `rest` of a function is all that follows its opening brace. Each of these gives the whole definition.

use crate::codegen::{Declaration, Dialect};
use crate::dtype::DType;
use crate::engine::Device;
use crate::error::Result;
#[cfg(not(target_arch = "wasm32"))]
use crate::hal::program::{Recipe, SourceFile};

/// Not every driver builds a program that has no kernel.
#[cfg(not(target_arch = "wasm32"))]
const IDLE_KERNEL: &str = "kernel void run(int unused) {}\n";

#[cfg(not(target_arch = "wasm32"))]
fn sources(function: &Declaration, dialect: Dialect, rest: &str) -> [SourceFile; 2] {
    let preamble = match dialect {
        Dialect::OpenCl => IDLE_KERNEL,
        Dialect::Wgsl if function.dtype == DType::F64 => "enable wgpu_f64;\n",
        Dialect::Wgsl => "",
    };
    let (name, text) = (&function.name, preamble.to_owned() + &function.opening(dialect));
    [
        SourceFile { name: format!("the declaration of {name}"), text },
        SourceFile { name: name.into(), text: rest.into() },
    ]
}

#[cfg(not(target_arch = "wasm32"))]
fn build(device: &Device, sources: &[SourceFile], dialect: Dialect) -> Result<()> {
    let recipe = Recipe { sources, is_wgsl: dialect.is_wgsl(), constants: &[], options: "", kernels: &[] };
    device.runtime().build(&recipe).map(drop)
}

#[cfg(not(target_arch = "wasm32"))]
pub(super) async fn compile(device: &Device, function: &Declaration, dialect: Dialect, rest: &str) -> Result<String> {
    build(device, &sources(function, dialect, rest), dialect).map(|()| function.opening(dialect) + rest)
}

/// From WGSL to OpenCL C.
#[cfg(all(feature = "opencl", not(target_arch = "wasm32")))]
pub(super) fn translate(device: &Device, function: &Declaration, rest: &str) -> Result<String> {
    use crate::hal::wgsl::Module;
    use crate::hal::wgsl::to_opencl::Options;

    let (name, sources) = (&function.name, sources(function, Dialect::Wgsl, rest));
    // With its length, one name cannot be the start of another.
    let options = Options::for_user(format!("u{}{name}_", name.len()), device.info());
    let text =
        Module::new(&sources)?.functions_in_opencl(&|found| found.strip_prefix("user_") == Some(name), &options)?;
    let translation = SourceFile { name: format!("the translation of {name}"), text: IDLE_KERNEL.to_owned() + &text };
    build(device, &[translation], Dialect::OpenCl).map(|()| text)
}

/// A browser reports a faulty kernel only with the results of a launch.
#[cfg(target_arch = "wasm32")]
pub(super) async fn compile(device: &Device, function: &Declaration, dialect: Dialect, rest: &str) -> Result<String> {
    use std::any::TypeId;

    use crate::hal::{Code, Source};
    use crate::runtime::{Kernel, Launch};

    #[derive(Hash)]
    struct Trial(TypeId, String);

    impl Kernel for Trial {
        fn source(&self, _: &crate::DeviceInfo) -> Result<Source> {
            Ok(Source {
                code: Code::Text(self.1.as_str().into()),
                trusted: false,
                threads: 1,
                read_buffers: 0,
                written_buffers: 1,
            })
        }
    }

    let (runtime, text) = (device.runtime(), function.opening(dialect) + rest);
    let trial = Trial(TypeId::of::<Trial>(), format!("{text}@compute @workgroup_size(1) fn run() {{}}"));
    let output = runtime.allocate(&[], DType::U32)?;
    let launch = Launch { inputs: &[], outputs: &[&output], params: &[0], groups: 1, cost: 0, bytes_written: 0 };
    runtime.launch(&trial, launch)?;
    drop(runtime.wait());
    output
        .status()
        .resolve()
        .await
        .map(|()| text)
        .map_err(|cause| crate::Error::new(cause.kind(), format!("{}: {cause}", function.name)))
}
