//! Writes `naga`'s IR as OpenCL C 1.2, with WGSL's meaning.
//!
//! OpenCL C has no variables outside functions, so a kernel declares them all and passes them to every function.
//! Arithmetic is written lane by lane, so that each operation has one scalar formula. Every name that comes from the
//! source gets a prefix, and so cannot be a keyword, a built-in or a macro.

mod expressions;
mod kernel;
mod maths;
mod operators;
mod places;
mod statements;
mod types;
mod uniformity;

use std::collections::HashMap;
use std::ops::Range;

use naga::valid::{FunctionInfo, ModuleInfo};
use naga::{Constant, Function, Handle, Span};

pub(crate) use kernel::Argument;
use places::Place;
use statements::Body;
use types::{Type, Value};

use super::Module;
use crate::hal::DeviceInfo;

/// Functions that no formula is short enough for. Their names start with `gs_`.
const HELPERS: &str = include_str!("../../../../kernels_cl/library/wgsl.cl");

/// A construct that OpenCL C cannot express.
struct Unsupported {
    span: Span,
    message: String,
}

type Result<T> = std::result::Result<T, Unsupported>;

#[derive(Clone, Default)]
pub(crate) struct Options {
    /// Starts each name outside functions, so that several translations can be one program.
    pub prefix: String,
    /// Whether indices, divisors, loops, barriers and new workgroup memory get the checks that users' code needs.
    pub checked: bool,
    pub lacks_f64: bool,
    /// The bytes of the source that declare what the OpenCL C before the translation defines by the same names. Its
    /// functions take `BINDINGS` first, and so does the kernel.
    pub prelude: Range<usize>,
}

impl Options {
    /// For a user's code.
    pub fn for_user(prefix: String, device: &DeviceInfo) -> Self {
        let lacks_f64 = !device.extensions().iter().any(|name| name == "cl_khr_fp64");
        Self { prefix, checked: true, lacks_f64, prelude: 0..0 }
    }
}

impl Module<'_> {
    /// Translates one entry point as the kernel `name`, and says what its parameters take.
    pub fn kernel_in_opencl(
        &self,
        entry: &str,
        overrides: &[(String, f64)],
        name: &str,
        options: &Options,
    ) -> crate::Result<(String, Vec<Argument>)> {
        let (ir, analysis) = self.specialised(entry, overrides)?;
        let mut writer = Writer::new(&ir, &analysis, options, &|_| false);
        let written = writer.kernel(name).and_then(|(kernel, arguments)| Ok((writer.finish()? + &kernel, arguments)));
        written.map_err(|fault| self.error_at(fault.span, &fault.message))
    }

    /// Translates the functions that are `exported` under their own names. They can use no variable of the module.
    pub fn functions_in_opencl(&self, exported: &dyn Fn(&str) -> bool, options: &Options) -> crate::Result<String> {
        let written = Writer::new(&self.ir, &self.analysis, options, exported).finish();
        written.map_err(|fault| self.error_at(fault.span, &fault.message))
    }
}

struct Writer<'a> {
    ir: &'a naga::Module,
    analysis: &'a ModuleInfo,
    options: &'a Options,
    exported: &'a dyn Fn(&str) -> bool,
    /// The source of what is being written.
    span: Span,
    /// The arrays and structs that have names so far, and the definitions of those.
    names: Vec<(Type, String)>,
    definitions: String,
    /// The constants that have definitions among those.
    tables: HashMap<Handle<Constant>, Value>,
    /// For each of the module's variables, where it is, if the kernel has it.
    globals: Vec<Option<Place>>,
    /// The parameters that every function starts with, and the arguments for them.
    shared: Vec<[String; 2]>,
    /// For each function, whether it must be written.
    needed: Vec<bool>,
    uses_helpers: bool,
    /// What a thread's variables take so far, and the most that they may.
    private_bytes: usize,
    max_private_bytes: usize,
}

impl<'a> Writer<'a> {
    fn new(
        ir: &'a naga::Module,
        analysis: &'a ModuleInfo,
        options: &'a Options,
        exported: &'a dyn Fn(&str) -> bool,
    ) -> Self {
        Self {
            ir,
            analysis,
            options,
            exported,
            span: Span::UNDEFINED,
            names: Vec::new(),
            definitions: String::new(),
            tables: HashMap::new(),
            globals: vec![None; ir.global_variables.len()],
            shared: Vec::new(),
            needed: ir.functions.iter().map(|(_, function)| function.name.as_deref().is_some_and(exported)).collect(),
            uses_helpers: false,
            private_bytes: 0,
            max_private_bytes: kernel::MAX_PRIVATE_BYTES,
        }
    }

    fn unsupported<T>(&self, what: &str) -> Result<T> {
        Err(Unsupported { span: self.span, message: format!("OpenCL cannot run {what}") })
    }

    fn locate(&mut self, span: Span) {
        if span.is_defined() {
            self.span = span;
        }
    }

    fn is_in_prelude(&self, span: Span) -> bool {
        span.to_range().is_some_and(|range| self.options.prelude.contains(&range.start))
    }

    /// All that comes before a kernel.
    fn finish(mut self) -> Result<String> {
        let (ir, analysis, mut functions) = (self.ir, self.analysis, Vec::new());
        if self.options.checked {
            uniformity::check(ir, self.exported)?;
        }
        // A function comes after those that it calls.
        for (handle, function) in ir.functions.iter().rev() {
            if self.needed[handle.index()] && !self.is_in_prelude(ir.functions.get_span(handle)) {
                self.locate(ir.functions.get_span(handle));
                functions.push(self.function(handle, function, &analysis[handle])?);
            }
        }
        let helpers = if self.uses_helpers { HELPERS } else { "" };
        Ok(functions.iter().rev().fold(helpers.to_owned() + &self.definitions, |text, function| text + function))
    }

    fn function_name(&self, handle: Handle<Function>) -> String {
        let name = self.ir.functions[handle].name.as_deref();
        match name.filter(|name| (self.exported)(name) || self.is_in_prelude(self.ir.functions.get_span(handle))) {
            Some(name) => name.into(),
            None => identifier(&format!("{}f", self.options.prefix), handle.index(), name),
        }
    }

    fn function(&mut self, handle: Handle<Function>, function: &'a Function, info: &'a FunctionInfo) -> Result<String> {
        let result = match &function.result {
            Some(result) => self.name_of(&self.declared(result.ty)?)?,
            None => "void".into(),
        };
        let mut parameters: Vec<_> = self.shared.iter().map(|[parameter, _]| parameter.clone()).collect();
        let name = self.function_name(handle);
        // Some drivers leave the barriers and the local memory of a call unoptimised.
        let inline = if self.shared.is_empty() { "" } else { "__attribute__((always_inline)) " };
        let mut body = Body::new(self, function, info);
        for (place, argument) in function.arguments.iter().enumerate() {
            parameters.push(body.parameter(place, argument)?);
        }
        let parameters = if parameters.is_empty() { "void".into() } else { parameters.join(", ") };
        Ok(format!("static inline {inline}{result} {name}({parameters}) {{\n{}}}\n\n", body.write(&function.body)?))
    }
}

/// A name that is unique by its kind and number. It keeps what is plain of that in the source, for whoever reads it.
fn identifier(kind: &str, number: usize, name: Option<&str>) -> String {
    let plain = name.unwrap_or_default().chars().filter(|&c| c.is_ascii_alphanumeric() || c == '_').take(32);
    format!("{kind}{number}{}{}", if name.is_some() { "_" } else { "" }, plain.collect::<String>())
}
