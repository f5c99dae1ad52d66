//! Metal compiles WGSL with fast-math. These tests do the same, through the OpenCL writer.

#[path = "../../../tests/accuracy.rs"]
mod accuracy;

/// The helpers of `accuracy`, with this one device.
mod common {
    use std::sync::LazyLock;

    pub use super::usual::{Random, assert_same, download, upload, wrap};
    use crate::Device;

    pub fn devices() -> &'static [Device] {
        static DEVICE: LazyLock<Option<Device>> = LazyLock::new(|| super::has_all().then(super::FastMath::open));
        DEVICE.as_slice()
    }
}

#[path = "../../../tests/common/mod.rs"]
#[allow(
    dead_code,
    unused_imports,
    unreachable_patterns,
    clippy::duplicate_mod,
    reason = "they serve all the tests of the public API"
)]
mod usual;

use std::sync::Mutex;

use super::{has_all, open};
use crate::error::Result;
use crate::formula::Formula;
use crate::hal::program::{Binding, Built, Recipe, Role, SourceFile};
use crate::hal::{Code, DeviceInfo, Dispatch, Features, Handle, Hardware, Sink, Source, Status};
use crate::sync::lock;
use crate::{Array, Device, ops};

/// Takes the kernels of a wgpu device, and runs them on OpenCL.
struct FastMath {
    info: DeviceInfo,
    opencl: Device,
    kernels: Mutex<Vec<(Built, usize)>>,
}

impl FastMath {
    fn open() -> Device {
        let mut info = open("wgpu").info().clone();
        info.features = Features { atomic_bytes: true, atomic_halves: true, ..Features::default() };
        Device::new(Box::new(Self { info, opencl: open("opencl"), kernels: Mutex::default() }), ops::built_in())
    }

    fn real(&self) -> &dyn Hardware {
        self.opencl.runtime().hardware()
    }
}

impl Hardware for FastMath {
    fn describe(&self) -> &DeviceInfo {
        &self.info
    }

    fn allocate(&self, bytes: usize) -> Result<Handle> {
        self.real().allocate(bytes)
    }

    fn write(&self, buffer: &Handle, data: &[u8]) -> Result<Status> {
        self.real().write(buffer, data)
    }

    fn read(&self, buffer: &Handle, start: usize, sink: Sink) {
        self.real().read(buffer, start, sink);
    }

    fn compile(&self, source: &Source) -> Result<Handle> {
        let Code::Text(text) = &source.code else { panic!("the kernel is not in WGSL") };
        let sources = &[SourceFile { name: "kernel".into(), text: text.to_string() }];
        let recipe = Recipe { sources, is_wgsl: true, constants: &[], options: "-cl-fast-relaxed-math", kernels: &[] };
        let built = self.real().programs().unwrap().build(&recipe)?;
        let handle = built.program.clone();
        lock(&self.kernels).push((built, source.threads));
        Ok(handle)
    }

    fn dispatch(&self, dispatch: Dispatch<'_>) -> Result<Status> {
        let kernels = lock(&self.kernels);
        let (built, threads) = kernels.iter().find(|(built, _)| built.program.is(dispatch.kernel)).unwrap();
        let (kernel, mut words) = (&built.kernels[0], dispatch.params.iter());
        let bindings = kernel.parameters.iter().map(|parameter| match parameter.role {
            Role::Array { .. } => {
                Binding::Buffer(dispatch.buffers[parameter.name[1..].parse::<usize>().unwrap()].clone(), 1 << 30)
            }
            Role::Local { .. } => Binding::Local(0),
            _ => Binding::Bytes(words.next().unwrap().to_ne_bytes().into()),
        });
        let (bindings, all) = (bindings.collect::<Vec<_>>(), [dispatch.groups as usize * threads]);
        // SAFETY: built-in kernels stay within their buffers.
        unsafe { self.real().programs().unwrap().launch(kernel, &bindings, &all, Some([*threads, 1, 1])) }
    }

    fn flush(&self) {
        self.real().flush();
    }

    fn wait(&self, sink: Sink) {
        self.real().wait(sink);
    }
}

#[test]
fn functions_and_fused_arithmetic_keep_their_values() {
    type Model = fn(f64) -> f64;
    const CASES: &[(&str, Model)] = &[
        ("log1p(x)", f64::ln_1p),
        ("expm1(x)", f64::exp_m1),
        ("exp(x)", f64::exp),
        ("log(x)", f64::ln),
        ("sin(x)", f64::sin),
        ("tanh(x)", f64::tanh),
        ("sqrt(x)", f64::sqrt),
        ("maximum(x, 1)", |x| if x < 1.0 { 1.0 } else { x }),
        ("(x + 1e8) - 1e8", |x| f64::from((x as f32 + 1e8) - 1e8)),
        ("x - x", |x| x * 0.0),
    ];
    if !has_all() {
        return;
    }
    let values = [5e-8, -3e-4, 0.5, -1.0, -2.0, std::f32::consts::PI, 100.0, 12345.678, 3e20, f32::INFINITY, f32::NAN];
    let device = FastMath::open();
    let x = Array::from_slice(&device, [values.len()], &values);
    for (text, model) in CASES {
        let results = Formula::parse(text).unwrap().evaluate(&device, [("x", &x)]).unwrap().to_vec::<f32>().unwrap();
        for (value, got) in values.into_iter().zip(results) {
            let want = model(value.into()) as f32;
            let is_close = want.is_finite() && (got - want).abs() <= 4.0 * f32::EPSILON * want.abs();
            assert!(
                is_close || got == want || (got.is_nan() && want.is_nan()),
                "{text} at {value} is {got}, not {want}"
            );
        }
    }
}
