//! Scalar programs and index maps, turned into WGSL, OpenCL C, or a block program for the CPU.
//!
//! A kernel is a [`Plan`], which says how threads share the work, around an [`Interface`], which says what is loaded,
//! computed and stored at each position. Templates get the interface as functions (see `shaders/operands.wgsl`).

mod block;
mod cast;
mod fences;
mod function;
mod interface;
mod library;
#[cfg(not(target_arch = "wasm32"))]
mod pairs;
mod program;
mod register;
mod text;
mod tile;
mod user;

use std::hash::Hash;
use std::sync::Arc;

pub(crate) use block::{BLOCK, Machine};
pub(crate) use cast::{COPY, cast_to};
pub(crate) use function::{Form, Function, Lanewise, form, forms};
pub(crate) use interface::{Access, BufferSlot, Interface, OperandSlot};
pub(crate) use program::{CLAMP_ADDRESS, Op, Program, Step, Value};
pub(crate) use register::Register;
pub(crate) use text::{Body, Dialect, Text};
pub(crate) use tile::{HostOperands, Span, Tile};
pub(crate) use user::{BlockFunction, Declaration, UserCode};

use crate::error::{Result, error};
use crate::hal::{Backend, Code, DeviceInfo, Features, Source};
use crate::runtime;

/// How a kernel's threads share its work. Its `Hash` covers everything that changes the code; sizes are parameters.
pub(crate) trait Plan: Hash + Clone + Send + Sync + 'static {
    /// The names of its own parameters, which come first in the block.
    const PARAMS: &'static [&'static str];

    /// Whether it stores the program's results as they are, and so does no arithmetic on them.
    const STORES_RESULTS: bool = false;

    /// Its form for the CPU, if it has one.
    const ON_HOST: Option<HostKernel<Self>> = None;

    /// The threads of one of its workgroups on a GPU.
    fn threads(&self) -> usize {
        crate::hal::WORKGROUP
    }

    /// Its template in the text's dialect, if it has any.
    fn render(&self, _: &Text<'_>) -> askama::Result<String> {
        Err(askama::Error::custom("it is for the CPU only"))
    }
}

/// Does one workgroup's share of a plan, given the plan's own parameters and the group's number.
pub(crate) type HostKernel<P> = fn(&P, &HostOperands<'_>, &[u32], usize);

/// Defines [`Plan::render`] from twin templates, in which the plan is `plan` and the [`Text`] is `io`.
macro_rules! templates {
    ($plan:tt, $wgsl:tt, $opencl:tt) => {
        fn render(&self, io: &$crate::codegen::Text<'_>) -> askama::Result<String> {
            // askama writes paths relative to the file that names the derive, and rustc reads them relative to the
            // caller's. Unless the name is the caller's, the crate does not build as a dependency.
            use askama::Template as $plan;

            #[derive($plan)]
            #[template(path = $wgsl, escape = "none")]
            struct Wgsl<'a> {
                #[allow(dead_code, reason = "some plans have no variants")]
                plan: &'a self::$plan,
                io: &'a $crate::codegen::Text<'a>,
            }

            #[derive($plan)]
            #[template(path = $opencl, escape = "none")]
            struct OpenCl<'a> {
                #[allow(dead_code, reason = "some plans have no variants")]
                plan: &'a self::$plan,
                io: &'a $crate::codegen::Text<'a>,
            }

            // Through `dyn`, since a copy of `String`'s code for each piece of text would bloat the wasm module.
            let mut text = String::new();
            let out: &mut dyn std::fmt::Write = std::hint::black_box(&mut text);
            if io.dialect.is_wgsl() {
                askama::Template::render_into(&Wgsl { plan: self, io }, out)?;
            } else {
                askama::Template::render_into(&OpenCl { plan: self, io }, out)?;
            }
            Ok(text)
        }
    };
}

pub(crate) use templates;

/// The text that every kernel starts with. It is a template of its own, so that a binary holds its code only once.
struct Operands;

impl Operands {
    templates!(Operands, "operands.wgsl", "operands.cl");
}

impl Text<'_> {
    pub fn operands_text(&self) -> askama::Result<String> {
        Operands.render(self)
    }
}

#[derive(Clone, Hash)]
pub(crate) struct Kernel<P> {
    pub plan: P,
    pub interface: Interface,
}

impl<P: Plan> Kernel<P> {
    fn text(&self, dialect: Dialect, features: &Features) -> Result<Code> {
        let kernel = self.plan.render(&Text::new::<P>(&self.interface, dialect, features));
        let kernel = kernel.map_err(|cause| error!(Compile, "cannot write the kernel: {cause}"))?;
        // WGSL needs its directives first, and OpenCL C its definitions.
        let functions = self.interface.program.user_text();
        let kernel = if dialect.is_wgsl() { kernel + "\n" + &functions } else { functions + &kernel };
        Ok(Code::Text(library::link(&kernel, dialect, features).into()))
    }
}

impl<P: Plan> runtime::Kernel for Kernel<P> {
    fn source(&self, device: &DeviceInfo) -> Result<Source> {
        let code = match device.backend() {
            Backend::Wgpu => self.text(Dialect::Wgsl, &device.features)?,
            Backend::OpenCl => self.text(Dialect::OpenCl, &device.features)?,
            Backend::Cpu => {
                let Self { plan, interface } = self.clone();
                // Their loops would add too much to a browser's download.
                #[cfg(not(target_arch = "wasm32"))]
                let interface = Interface { program: interface.program.paired(), ..interface };
                let run = P::ON_HOST.ok_or_else(|| error!(Compile, "the kernel is for GPUs only"))?;
                Code::Native(Arc::new(move |buffers, params, group| {
                    let (own, shared) = params.split_at(P::PARAMS.len());
                    run(&plan, &HostOperands::new(&interface, buffers, shared), own, group);
                }))
            }
        };
        let written_buffers = self.interface.buffers.iter().filter(|buffer| buffer.written).count();
        let trusted = self.interface.program.user_text().is_empty();
        let read_buffers = self.interface.buffers.len() - written_buffers;
        Ok(Source { code, trusted, read_buffers, written_buffers, threads: self.plan.threads() })
    }
}
