//! Compiles a scalar function on its own, so that an error comes at once and counts the lines of the user's body.
//!
//! The function is its `opening`, which has no line break, and the `rest`.

use crate::codegen::Declaration;
use crate::dtype::DType;
use crate::engine::Device;
use crate::error::Result;

#[cfg(not(target_arch = "wasm32"))]
pub(super) async fn compile(device: &Device, function: &Declaration, opening: &str, rest: &str) -> Result<()> {
    use crate::hal::Backend;
    use crate::hal::program::{Recipe, SourceFile};

    let name = &function.name;
    let preamble = match device.info().backend() {
        // Not every driver builds a program that has no kernel.
        Backend::OpenCl => "kernel void run(int unused) {}\n",
        _ if function.dtype == DType::F64 => "enable wgpu_f64;\n",
        _ => "",
    };
    let sources = &[
        SourceFile { name: format!("the declaration of {name}"), text: format!("{preamble}{opening}") },
        SourceFile { name: name.into(), text: rest.into() },
    ];
    device.runtime().build(&Recipe { sources, constants: &[], options: "", kernels: &[] }).map(drop)
}

/// A browser gives its verdict on a kernel with the results of a launch.
#[cfg(target_arch = "wasm32")]
pub(super) async fn compile(device: &Device, function: &Declaration, opening: &str, rest: &str) -> Result<()> {
    use crate::hal::{Code, Source};
    use crate::runtime::{Kernel, Launch};

    #[derive(Hash)]
    struct Trial(String);

    impl Kernel for Trial {
        fn source(&self, _: &crate::DeviceInfo) -> Result<Source> {
            Ok(Source {
                code: Code::Text(self.0.as_str().into()),
                trusted: false,
                threads: 1,
                read_buffers: 0,
                written_buffers: 1,
            })
        }
    }

    let (runtime, trial) =
        (device.runtime(), Trial(format!("{opening}{rest}@compute @workgroup_size(1) fn run() {{}}")));
    let output = runtime.allocate(&[], DType::U32)?;
    runtime.launch(&trial, Launch { inputs: &[], outputs: &[&output], params: &[0], groups: 1, bytes_written: 0 })?;
    drop(runtime.wait());
    output
        .status()
        .resolve()
        .await
        .map_err(|cause| crate::Error::new(cause.kind(), format!("{}: {cause}", function.name)))
}
