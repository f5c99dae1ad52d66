//! One run of a user's kernel, checked against its signature before anything is queued.

use std::panic::Location;

use super::argument::Given;
use super::{Argument, ExecutionContext, mapping};
use crate::dtype::DType;
use crate::engine::Bindings;
use crate::error::{Result, ensure, error};
use crate::hal::DeviceInfo;
use crate::hal::program::{Binding, Parameter, Role, UserKernel};

/// A kernel with its arguments, which go by the names that its source gives them.
///
/// In WGSL, a kernel's parameters are the storage and uniform variables that it uses. Each member of a uniform struct
/// is one of its own, unless its name starts with `_`.
///
/// A kernel gets each array's elements in row-major order, from a copy on the device if the array is a view that lies
/// otherwise. To read the view `x` with no copy, it declares a parameter `x_layout` of the type `gs_layout`, which the
/// launch fills in: there are `x_layout.len` elements, and element `i` is `x[gs_index(x_layout, i)]`.
#[derive(Debug)]
#[must_use = "a launch does nothing until it is run"]
pub struct Launch<'a> {
    context: &'a ExecutionContext,
    kernel: &'a str,
    arguments: Vec<(&'a str, Argument<'a>)>,
    workgroup: Option<Vec<usize>>,
}

impl<'a> Launch<'a> {
    pub(super) fn new(context: &'a ExecutionContext, kernel: &'a str) -> Self {
        Self { context, kernel, arguments: Vec::new(), workgroup: None }
    }

    /// Gives a parameter an array or a number of its own type.
    ///
    /// An array that the kernel writes is passed as `&mut`. As with [`set`](crate::Array::set), no other array sees the
    /// write: this one gets a copy first if it shares its storage.
    pub fn arg(mut self, name: &'a str, value: impl Into<Argument<'a>>) -> Self {
        self.arguments.push((name, value.into()));
        self
    }

    /// As [`arg`](Launch::arg), but passes the bytes whatever the parameter's type is. That serves a struct of mixed
    /// types, a `typedef`, and bytes or halves that WGSL reads as `u32`. Past an array's end, its last word holds anything.
    pub fn arg_as_bytes(self, name: &'a str, value: impl Into<Argument<'a>>) -> Self {
        self.arg(name, Argument { untyped: true, ..value.into() })
    }

    /// Gives each workgroup memory for `len` elements. WGSL sizes its `var<workgroup>` itself, so there this is
    /// optional, and checks that the variable is large enough.
    pub fn local(self, name: &'a str, len: usize, dtype: DType) -> Self {
        self.arg(name, Given::Local(len, dtype))
    }

    /// Sets the threads of a workgroup along each dimension, which must divide those of the launch. The default is the
    /// workgroup that the source fixes, or else the driver's choice.
    pub fn workgroup(self, threads: impl AsRef<[usize]>) -> Self {
        Self { workgroup: Some(threads.as_ref().into()), ..self }
    }

    /// Queues a WGSL kernel on so many threads along one to three dimensions, `x` first. On an error nothing changes.
    ///
    /// Unless a workgroup was set, the threads are rounded up to whole workgroups. With no threads, nothing runs.
    /// OpenCL C has no bounds checks, so it needs [`run_trusted`](Launch::run_trusted).
    #[track_caller]
    pub fn run(self, threads: impl AsRef<[usize]>) -> Result<()> {
        if self.context.built.kernels.iter().any(|kernel| !kernel.is_wgsl) {
            let refusal = error!(Argument, "OpenCL C has no bounds checks, so it needs the unsafe run_trusted");
            return Err(refusal.blame(self.kernel, Location::caller()));
        }
        // SAFETY: the kernel is WGSL.
        unsafe { self.run_trusted(threads) }
    }

    /// As [`run`](Launch::run), for either language. OpenCL C runs on exactly these threads.
    ///
    /// # Safety
    /// With these arguments, a kernel in OpenCL C must have no undefined behaviour. Above all, it must stay within its
    /// arrays and local memory, and write through no pointer that it declares as `const`. A struct that is passed
    /// by value must have its own size, which not every driver checks. WGSL keeps its checks.
    #[track_caller]
    pub unsafe fn run_trusted(self, threads: impl AsRef<[usize]>) -> Result<()> {
        let (name, location) = (self.kernel, Location::caller());
        // SAFETY: the caller's promise is the same.
        let queued = unsafe { self.queue(threads.as_ref(), location) };
        queued.map_err(|error| error.or_blame(name, location))
    }

    unsafe fn queue(mut self, threads: &[usize], location: &'static Location<'static>) -> Result<()> {
        let (device, kernel) = (self.context.device(), self.context.kernel(self.kernel)?);
        let idle = threads.contains(&0);
        self.check_arguments(kernel, idle)?;
        let workgroup = self.checked_workgroup(device.info(), kernel, threads)?;
        if idle {
            return Ok(());
        }

        let parameters = &kernel.parameters;
        let mut bound = Bindings::new(device, self.arguments.iter().filter_map(|(_, argument)| argument.array()));
        let mut bindings: Vec<_> = parameters.iter().map(|_| Binding::Local(0)).collect();
        // Reads go first: their pending work may hold an array that is to be written, and lets go once it has run.
        self.arguments.sort_by_key(|(_, argument)| matches!(argument.given, Given::Written(_)));
        for (name, Argument { given, .. }) in self.arguments {
            let asks = |other: &Parameter| matches!(other.role, Role::Layout) && array_of(other) == Some(name);
            let mapped = parameters.iter().position(asks);
            let place = place_of(parameters, name)?;
            let (written, exclusive) = match parameters[place].role {
                Role::Array { written, exclusive, .. } => (written, exclusive),
                _ => (false, false),
            };
            let mut read = |array: &crate::Array| {
                bound.read(array, mapped.is_some() && mapping::can_express(array.layout()), exclusive)
            };
            let (binding, layout) = match given {
                Given::Numbers(_, bytes) => (Binding::Bytes(bytes), None),
                Given::Local(len, dtype) => (Binding::Local(len * dtype.size()), None),
                Given::Read(array) => read(&array).map(|(binding, layout)| (binding, Some(layout)))?,
                Given::Written(array) => {
                    let (binding, layout) = if written { bound.write(array) } else { read(array) }?;
                    (binding, Some(layout))
                }
            };
            bindings[place] = binding;
            if let Some((mapped, layout)) = mapped.zip(layout) {
                bindings[mapped] = Binding::Bytes(mapping::encode(&layout));
            }
        }
        // SAFETY: each binding has been checked against its parameter, and the caller answers for the kernel.
        unsafe { bound.launch(kernel, &bindings, threads, workgroup, location) }
    }

    fn check_arguments(&mut self, kernel: &UserKernel, idle: bool) -> Result<()> {
        let (device, parameters) = (self.context.device(), &kernel.parameters);
        let mut given = vec![false; parameters.len()];
        let mut local_bytes = kernel.info.workgroup_memory_bytes();
        for Parameter { name, declared, role } in parameters {
            ensure!(!matches!(role, Role::Unsupported), Type, "`{name}` is {declared}, which a launch cannot pass");
        }
        for (name, argument) in &mut self.arguments {
            let place = place_of(parameters, name)?;
            ensure!(!std::mem::replace(&mut given[place], true), Argument, "`{name}` is given twice");
            if let Some(array) = argument.array() {
                array.check().and(array.ensure_constant())?;
                let (here, there) = (device.info(), array.device().info());
                ensure!(
                    array.device() == device,
                    Argument,
                    "`{name}` is on another device ({there}) than the context ({here}); move it with to_device"
                );
            }
            argument.fit(&parameters[place], idle)?;
            if let (&Given::Local(len, dtype), Role::Local { bytes: None, .. }) =
                (&argument.given, &parameters[place].role)
            {
                local_bytes = local_bytes.saturating_add(len.saturating_mul(dtype.size()));
            }
        }
        for (parameter @ Parameter { name, role, .. }, given) in parameters.iter().zip(given) {
            match role {
                Role::Local { bytes: Some(_), .. } => {}
                Role::Layout => {
                    let is_its = |other: &Parameter| {
                        matches!(other.role, Role::Array { .. }) && array_of(parameter) == Some(&other.name)
                    };
                    let suffix = mapping::SUFFIX;
                    ensure!(
                        parameters.iter().any(is_its),
                        Argument,
                        "`{name}` is no array's name followed by {suffix}"
                    );
                }
                _ => {
                    ensure!(given, Argument, "the argument `{name}` is missing; {}", signature(parameters));
                }
            }
        }
        let (device, room) = (device.info(), device.info().workgroup_memory_bytes());
        ensure!(
            local_bytes <= room,
            Limit,
            "{local_bytes} bytes of local memory are past the limit of {room} on {device}"
        );
        Ok(())
    }

    fn checked_workgroup(
        &self,
        device: &DeviceInfo,
        kernel: &UserKernel,
        threads: &[usize],
    ) -> Result<Option<[usize; 3]>> {
        let rank = threads.len();
        ensure!((1..=3).contains(&rank), Argument, "a launch has one to three dimensions, and {threads:?} has {rank}");
        let padded = |extents: &[usize]| std::array::from_fn(|axis| extents.get(axis).copied().unwrap_or(1));
        let required = kernel.info.required_workgroup();
        let workgroup = match (&self.workgroup, required) {
            (None, None) => return Ok(None),
            (None, Some(_)) if kernel.is_wgsl => return Ok(required),
            (None, Some(required)) => required,
            (Some(asked), _) => {
                let suits = asked.len() == rank && !asked.contains(&0);
                ensure!(suits, Argument, "the workgroup {asked:?} needs a positive extent for each of {threads:?}");
                padded(asked)
            }
        };
        device.ensure_allows_workgroup(workgroup)?;
        let required = required.unwrap_or(workgroup);
        ensure!(workgroup == required, Argument, "the source fixes the workgroup as {required:?}, not {workgroup:?}");
        let whole = padded(threads).into_iter().zip(workgroup).all(|(threads, extent)| threads % extent == 0);
        ensure!(whole, Argument, "the threads {threads:?} are no multiple of the workgroup {workgroup:?}");
        Ok(Some(workgroup))
    }
}

/// The name of the array whose index mapping a parameter asks for.
fn array_of(parameter: &Parameter) -> Option<&str> {
    parameter.name.strip_suffix(mapping::SUFFIX)
}

fn place_of(parameters: &[Parameter], name: &str) -> Result<usize> {
    let mut places = (0..parameters.len()).filter(|&place| parameters[place].name == name);
    let place =
        places.next().ok_or_else(|| error!(Argument, "there is no parameter `{name}`; {}", signature(parameters)))?;
    ensure!(places.next().is_none(), Argument, "two parameters are named `{name}`; rename one");
    Ok(place)
}

fn signature(parameters: &[Parameter]) -> String {
    let passed = parameters.iter().filter(|parameter| !matches!(parameter.role, Role::Layout));
    let passed: Vec<_> = passed.map(|Parameter { name, declared, .. }| format!("{name}: {declared}")).collect();
    format!("the kernel takes ({})", passed.join(", "))
}
