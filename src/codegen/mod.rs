//! Scalar programs and index maps, turned into WGSL, OpenCL C, or a block program for the CPU.
//!
//! A kernel is a [`Plan`], which says how threads share the work, around an [`Interface`], which says what is loaded,
//! computed and stored at each position. Templates get the interface as functions (see `shaders/operands.wgsl`).

mod block;
mod cast;
mod fences;
mod function;
mod interface;
#[cfg_attr(target_arch = "wasm32", path = "small_lanes.rs")]
mod lanes;
mod library;
#[cfg(feature = "cpu")]
mod lines;
mod pairs;
mod program;
mod register;
mod routine;
mod text;
mod tile;
mod user;

use std::any::TypeId;
use std::hash::{Hash, Hasher};
use std::sync::Arc;

pub(crate) use block::{BLOCK, Machine};
pub(crate) use cast::{COPY, FROM_PARTS, FROM_REAL, REAL_PART, cast_to};
pub(crate) use function::{Form, Function, Lanewise, form, forms};
pub(crate) use interface::{Access, BufferSlot, Interface, OperandSlot};
pub(crate) use lanes::accumulate;
#[cfg(all(feature = "linalg", feature = "cpu"))]
pub(crate) use lanes::prefetch;
#[cfg(feature = "cpu")]
pub(crate) use lanes::vectorised;
#[cfg(feature = "cpu")]
pub(crate) use lines::Lines;
pub(crate) use program::{CLAMP_ADDRESS, Op, Program, Step, Value};
pub(crate) use register::Register;
pub(crate) use routine::{Routine, Takes};
pub(crate) use text::{Dialect, Text};
pub(crate) use tile::{HostOperands, Span, Tile};
pub(crate) use user::{BlockFunction, Declaration, UserCode};

use crate::error::{Result, error};
use crate::hal::{Backend, Code, DeviceInfo, Features, NativeKernel, Source};
use crate::runtime;

/// How a kernel's threads share its work. Its `Hash` covers everything that changes the code; sizes are parameters.
pub(crate) trait Plan: Hash + Clone + Send + Sync + 'static {
    /// The names of its own parameters, which come first in the block.
    const PARAMS: &'static [&'static str];

    /// Whether it stores the program's results as they are, and so does no arithmetic on them.
    const STORES_RESULTS: bool = false;

    /// Whether it reads and writes its outputs' elements as it likes, and not by `store`.
    const IN_PLACE: bool = false;

    /// Whether it adds to its outputs' elements with atomics, and not by `store`.
    const ADDS: bool = false;

    /// Its form for the CPU, if it has one.
    const ON_HOST: Option<HostKernel<Self>> = None;

    /// The threads of one of its workgroups on a GPU, unless it takes as many as its job allows.
    fn own_threads(&self) -> Option<usize> {
        None
    }

    /// The scalar programs that its template calls, besides `compute`.
    fn routines(&self) -> Vec<Routine<'_>> {
        Vec::new()
    }

    /// What follows the prelude in WGSL, unless it is for the CPU only.
    fn wgsl(&self, _: &Text<'_>) -> Rendered {
        Ok(None)
    }

    /// The same in OpenCL C, for the few kernels that are not translated from their WGSL.
    fn opencl(&self, _: &Text<'_>) -> Rendered {
        Ok(None)
    }
}

pub(crate) type Rendered = askama::Result<Option<String>>;

/// Does one workgroup's share of a plan, given the plan's own parameters and the group's number.
pub(crate) type HostKernel<P> = fn(&P, &HostOperands<'_>, &[u32], usize);

/// Defines [`Plan::wgsl`] or [`Plan::opencl`] from a template, in which the plan is `plan` and the [`Text`] is `io`.
macro_rules! template {
    ($dialect:ident: $plan:tt, $path:tt) => {
        fn $dialect(&self, io: &$crate::codegen::Text<'_>) -> $crate::codegen::Rendered {
            // askama writes paths relative to the file that names the derive, and rustc reads them relative to the
            // caller's. Unless the name is the caller's, the crate does not build as a dependency.
            use askama::Template as $plan;

            #[derive($plan)]
            #[template(path = $path, escape = "none")]
            #[allow(dead_code, reason = "some templates have no variants")]
            struct Page<'a> {
                plan: &'a self::$plan,
                io: &'a $crate::codegen::Text<'a>,
            }

            // Through `dyn`, since a copy of `String`'s code for each piece of text would bloat the wasm module.
            let mut text = String::new();
            let out: &mut dyn std::fmt::Write = std::hint::black_box(&mut text);
            askama::Template::render_into(&Page { plan: self, io }, out)?;
            Ok(Some(text))
        }
    };
}

pub(crate) use template;

/// The text that every kernel starts with.
struct Prelude;

impl Prelude {
    template!(wgsl: Prelude, "operands.wgsl");
    #[cfg(all(feature = "opencl", not(target_arch = "wasm32")))]
    template!(opencl: Prelude, "operands.cl");
}

fn written(rendered: Rendered) -> Result<String> {
    let text = rendered.map_err(|cause| error!(Compile, "cannot write the kernel: {cause}"))?;
    text.ok_or_else(|| error!(Compile, "the kernel is for the CPU only"))
}

/// A [`Plan`] of any type, so that a binary holds the code around plans once.
pub(crate) trait AnyPlan {
    fn params(&self) -> &'static [&'static str];
    fn stores_results(&self) -> bool;
    fn is_in_place(&self) -> bool;
    fn adds(&self) -> bool;
    fn own_routines(&self) -> Vec<Routine<'_>>;
    fn body(&self, io: &Text<'_>) -> Rendered;
    fn on_host(&self, interface: Interface) -> Option<NativeKernel>;
    fn hash_into(&self, state: &mut dyn Hasher);
}

impl<P: Plan> AnyPlan for P {
    fn params(&self) -> &'static [&'static str] {
        P::PARAMS
    }

    fn stores_results(&self) -> bool {
        P::STORES_RESULTS
    }

    fn is_in_place(&self) -> bool {
        P::IN_PLACE
    }

    fn adds(&self) -> bool {
        P::ADDS
    }

    fn own_routines(&self) -> Vec<Routine<'_>> {
        self.routines()
    }

    fn body(&self, io: &Text<'_>) -> Rendered {
        if io.dialect.is_wgsl() { self.wgsl(io) } else { self.opencl(io) }
    }

    fn on_host(&self, interface: Interface) -> Option<NativeKernel> {
        let (run, plan) = (P::ON_HOST?, self.clone());
        Some(Arc::new(move |buffers, params, group| {
            let (own, shared) = params.split_at(P::PARAMS.len());
            run(&plan, &HostOperands::new(&interface, buffers, shared), own, group);
        }))
    }

    fn hash_into(&self, mut state: &mut dyn Hasher) {
        (TypeId::of::<P>(), self).hash(&mut state);
    }
}

pub(crate) struct Kernel<'a> {
    pub plan: &'a dyn AnyPlan,
    pub interface: Interface,
}

impl Hash for Kernel<'_> {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.plan.hash_into(state);
        self.interface.hash(state);
    }
}

impl Kernel<'_> {
    fn user_text(&self) -> String {
        user::definitions(
            self.plan.own_routines().iter().map(|routine| routine.program).chain([&self.interface.program]),
        )
    }

    fn wgsl(&self, features: &Features) -> Result<String> {
        let io = Text::new(self, Dialect::Wgsl, features);
        let (prelude, body) = (written(Prelude.wgsl(&io))?, written(self.plan.body(&io))?);
        let kernel = format!("{prelude}\n{body}\n{}", self.user_text());
        Ok(library::wgsl(&kernel, features) + &kernel)
    }

    #[cfg(all(feature = "opencl", not(target_arch = "wasm32")))]
    fn opencl(&self, features: &Features) -> Result<String> {
        let io = Text::new(self, Dialect::OpenCl, features);
        let body = match self.plan.body(&io).transpose().filter(|_| !features.translates_all) {
            Some(own) => written(own.map(Some))?,
            None => self.translated()?,
        };
        let kernel = format!("{}{}\n{body}", self.user_text(), written(Prelude.opencl(&io))?);
        Ok(library::opencl(&kernel)? + &kernel)
    }

    /// Its WGSL as OpenCL C. The WGSL prelude only declares there what the OpenCL one defines.
    #[cfg(all(feature = "opencl", not(target_arch = "wasm32")))]
    fn translated(&self) -> Result<String> {
        use crate::hal::program::SourceFile;
        use crate::hal::wgsl::Module;
        use crate::hal::wgsl::to_opencl::Options;

        let plain = Features { atomic_bytes: true, atomic_halves: true, ..Features::default() };
        let io = Text::new(self, Dialect::Wgsl, &plain).only_declaring();
        let prelude = written(Prelude.wgsl(&io))?;
        let kernel = format!("{prelude}\n{}", written(self.plan.body(&io))?);
        let library = library::wgsl(&kernel, &plain);
        let options = Options { prelude: library.len()..library.len() + prelude.len(), ..Options::default() };
        let source = [SourceFile { name: "the kernel".into(), text: library + &kernel }];
        Ok(Module::new(&source)?.kernel_in_opencl("run", &[], "run", &options)?.0)
    }
}

impl runtime::Kernel for Kernel<'_> {
    fn source(&self, device: &DeviceInfo) -> Result<Source> {
        let code = match device.backend() {
            Backend::Wgpu => Code::Text(self.wgsl(&device.features)?.into()),
            #[cfg(all(feature = "opencl", not(target_arch = "wasm32")))]
            Backend::OpenCl => Code::Text(self.opencl(&device.features)?.into()),
            _ => {
                let interface =
                    Interface { program: self.interface.program.clone().paired(), ..self.interface.clone() };
                Code::Native(
                    self.plan.on_host(interface).ok_or_else(|| error!(Compile, "the kernel is for GPUs only"))?,
                )
            }
        };
        let written_buffers = self.interface.buffers.iter().filter(|buffer| buffer.written).count();
        let trusted = self.user_text().is_empty();
        let read_buffers = self.interface.buffers.len() - written_buffers;
        Ok(Source { code, trusted, read_buffers, written_buffers, threads: self.interface.threads })
    }
}
