//! A program that has been built for one device.

use std::fmt;
use std::sync::Arc;

use super::{Launch, Program};
use crate::discovery::{DeviceFilter, named_by_environment};
use crate::engine::Device;
use crate::error::{Result, error};
use crate::hal::program::{Built, UserKernel};
use crate::hal::{Backend, KernelInfo, PlatformInfo};

/// A [`Program`] built for one device, with its kernels ready to [launch](ExecutionContext::launch).
///
/// It never changes, is cheap to clone, and serves any number of threads at once. It keeps its device open, so an
/// [`Algorithm`](crate::Algorithm) should hold the program and build it on each call's device, which costs a look-up
/// after the first time.
///
/// ```
/// use gridstride::{Array, ExecutionContext, Program};
///
/// let source = "
///     @group(0) @binding(0) var<storage, read_write> x: array<f32>;
///     @group(0) @binding(1) var<uniform> factor: f32;
///
///     @compute @workgroup_size(64)
///     fn scale(@builtin(global_invocation_id) id: vec3u) {
///         if id.x < arrayLength(&x) { x[id.x] *= factor; }
///     }";
/// let context = ExecutionContext::builder(Program::new().wgsl(source)).build()?;
/// let mut x = Array::from_slice(context.device(), [3], &[1.0_f32, 2.0, 3.0]);
/// context.launch("scale").arg("x", &mut x).arg("factor", 10.0).run([3])?;
/// assert_eq!(x.sum(..).item::<f32>()?, 60.0);
/// # Ok::<(), gridstride::Error>(())
/// ```
#[derive(Clone)]
pub struct ExecutionContext {
    pub(crate) built: Arc<Built>,
    program: Program,
    device: Device,
}

impl ExecutionContext {
    /// Starts a context for a program.
    pub fn builder(program: Program) -> ExecutionContextBuilder {
        ExecutionContextBuilder { program, place: Place::Best(None) }
    }

    /// The platform of its device.
    pub fn platform(&self) -> &PlatformInfo {
        self.device.info().platform()
    }

    /// The device on which its kernels run, and on which their arrays must be.
    pub fn device(&self) -> &Device {
        &self.device
    }

    /// What it was built from.
    pub fn program(&self) -> &Program {
        &self.program
    }

    /// The names of its kernels.
    pub fn kernels(&self) -> impl ExactSizeIterator<Item = &str> {
        self.kernel_infos().map(KernelInfo::name)
    }

    /// What each kernel needs and allows.
    pub fn kernel_infos(&self) -> impl ExactSizeIterator<Item = &KernelInfo> {
        self.built.kernels.iter().map(|kernel| &kernel.info)
    }

    /// What one kernel needs and allows.
    pub fn kernel_info(&self, name: &str) -> Result<&KernelInfo> {
        self.kernel(name).map(|kernel| &kernel.info)
    }

    /// Starts a launch of a kernel. Any error is returned when that is [run](Launch::run).
    pub fn launch<'a>(&'a self, kernel: &'a str) -> Launch<'a> {
        Launch::new(self, kernel)
    }

    pub(crate) fn kernel(&self, name: &str) -> Result<&UserKernel> {
        self.built.kernels.iter().find(|kernel| kernel.info.name() == name).ok_or_else(|| {
            let known = self.kernels().collect::<Vec<_>>().join(", ");
            error!(Argument, "the context has no kernel named `{name}`; it has {known}")
        })
    }
}

impl fmt::Debug for ExecutionContext {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "ExecutionContext({:?} on {})", self.kernels().collect::<Vec<_>>(), self.device.info())
    }
}

/// Chooses the device of an [`ExecutionContext`]. The default is to open the one that `GRIDSTRIDE_DEVICE` names, or
/// else the best that runs one of the program's languages. A program in WGSL alone gets OpenCL only if no wgpu device
/// will do.
#[derive(Clone, Debug)]
#[must_use]
pub struct ExecutionContextBuilder {
    program: Program,
    place: Place,
}

#[derive(Clone, Debug)]
enum Place {
    On(Device),
    Best(Option<DeviceFilter>),
}

impl ExecutionContextBuilder {
    /// Uses a device that is open already, in place of any filter.
    pub fn device(self, device: &Device) -> Self {
        Self { place: Place::On(device.clone()), ..self }
    }

    /// Opens the best device that passes a filter and runs one of the program's languages.
    pub fn filter(self, filter: DeviceFilter) -> Self {
        Self { place: Place::Best(Some(filter)), ..self }
    }

    /// Compiles the program, and makes sure that it has each kernel that it names.
    pub async fn build_async(self) -> Result<ExecutionContext> {
        let Self { program, place } = self;
        program.check()?;
        let device = match place {
            Place::On(device) => device,
            Place::Best(None) if named_by_environment().is_some() => Device::best_async().await?,
            Place::Best(filter) => {
                let find = async |suits: fn(&Program, Backend) -> bool| {
                    let program = program.clone();
                    let runs_it =
                        DeviceFilter::new("a language of the program", move |device| suits(&program, device.backend()));
                    Device::find_async(&filter.iter().cloned().fold(runs_it, DeviceFilter::and)).await
                };
                match find(Program::is_native_to).await {
                    Err(_) if !program.is_native_to(Backend::OpenCl) => find(Program::runs_on).await?,
                    found => found?,
                }
            }
        };
        Ok(ExecutionContext { built: program.build_on(&device)?, program, device })
    }

    /// The blocking twin of [`build_async`](Self::build_async).
    pub fn build(self) -> Result<ExecutionContext> {
        crate::sync::block_on(self.build_async())
    }
}
