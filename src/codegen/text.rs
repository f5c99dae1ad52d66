//! An interface as the templates see it.

use super::fences::{Contact, Fences};
use super::{Access, Interface, Op, Plan, Program};
use crate::dtype::DType;
use crate::hal::Features;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Dialect {
    Wgsl,
    OpenCl,
}

impl Dialect {
    /// A constant on wasm, which keeps OpenCL C out of the module.
    pub const fn is_wgsl(self) -> bool {
        cfg!(target_arch = "wasm32") || matches!(self, Self::Wgsl)
    }

    /// The type of a variable that holds one element.
    pub(super) fn register(self, dtype: DType) -> &'static str {
        match self {
            Self::Wgsl => names(dtype.register()).0,
            Self::OpenCl => names(dtype.register()).1,
        }
    }

    /// The value in the parameter `{stem}{first}`, and for a 64-bit type in the next one too.
    pub fn decode(self, stem: &str, first: usize, dtype: DType) -> String {
        let (register, low, high) = (self.register(dtype), format!("{stem}{first}"), format!("{stem}{}", first + 1));
        match (self, dtype.words()) {
            (Self::Wgsl, 1) => format!("bitcast<{register}>({low})"),
            (Self::Wgsl, _) => format!("bitcast<{register}>(u64({low}) | (u64({high}) << 32u))"),
            (Self::OpenCl, 1) => format!("as_{register}({low})"),
            (Self::OpenCl, _) => format!("as_{register}(upsample({high}, {low}))"),
        }
    }
}

/// What buffers of a type are made of, in WGSL and in OpenCL C.
fn names(dtype: DType) -> (&'static str, &'static str) {
    match dtype {
        DType::Bool | DType::U8 => ("u32", "uchar"),
        DType::F16 | DType::BF16 => ("u32", "ushort"),
        DType::I32 => ("i32", "int"),
        DType::U32 => ("u32", "uint"),
        DType::I64 => ("i64", "long"),
        DType::F32 => ("f32", "float"),
        DType::F64 => ("f64", "double"),
    }
}

/// Writes code for the register type of this name, such as `i64`.
///
/// `{T}` stands for that name and `{C}` for its name in OpenCL C; `{U}` and `{UC}` likewise for the unsigned type of
/// its width; and `{BITS}` for that width.
pub(super) fn specialise(code: &str, register: &str) -> String {
    let (bits, unsigned, [signed_c, unsigned_c, float_c]) = match register.ends_with("64") {
        true => ("64", "u64", ["long", "ulong", "double"]),
        false => ("32", "u32", ["int", "uint", "float"]),
    };
    let c = match register.chars().next() {
        Some('i') => signed_c,
        Some('u') => unsigned_c,
        _ => float_c,
    };
    let meanings = [("{T}", register), ("{C}", c), ("{U}", unsigned), ("{UC}", unsigned_c), ("{BITS}", bits)];
    meanings.iter().fold(code.to_owned(), |code, (placeholder, meaning)| code.replace(placeholder, meaning))
}

pub(crate) struct Text<'a> {
    pub dialect: Dialect,
    pub params: Vec<String>,
    pub buffers: Vec<Buffer>,
    pub operands: Vec<Operand>,
    /// The axes of each group, innermost first.
    pub groups: Vec<Vec<usize>>,
    pub body: Body,
    interface: &'a Interface,
}

#[derive(Clone, Copy)]
pub(crate) struct Buffer {
    pub id: usize,
    pub element: &'static str,
    pub written: bool,
    /// Whether four elements share a word.
    pub packed: bool,
    /// For a two-byte float, the stem of the library's `_from_bits` and `_to_bits`. Two of those share a word.
    pub half: Option<&'static str>,
    /// Whether some operand takes vectors from it.
    pub wide: bool,
    /// Whether one of its elements can be stored alone only by atomics.
    pub atomic: bool,
}

pub(crate) struct Operand {
    pub id: usize,
    pub ty: &'static str,
    pub buffer: Option<Buffer>,
    pub access: Access,
    dtype: DType,
}

/// A program's statements, and which of their variables are its results.
pub(crate) struct Body {
    pub arguments: Vec<Variable>,
    pub statements: Vec<(Variable, String)>,
    pub results: Vec<Variable>,
}

#[derive(Clone)]
pub(crate) struct Variable {
    pub name: String,
    pub ty: &'static str,
}

impl<'a> Text<'a> {
    pub(super) fn new<P: Plan>(interface: &'a Interface, dialect: Dialect, features: &Features) -> Self {
        let buffers: Vec<_> = (interface.buffers.iter().enumerate())
            .map(|(id, slot)| Buffer {
                id,
                element: if dialect == Dialect::Wgsl { names(slot.dtype).0 } else { names(slot.dtype).1 },
                written: slot.written,
                packed: slot.dtype.size() == 1,
                half: slot.dtype.is_half().then_some(if slot.dtype == DType::F16 { "f16" } else { "bf16" }),
                wide: interface.operands.iter().any(|operand| operand.buffer == Some(id) && operand.access.is_vector()),
                atomic: features.stores_by_atomics(slot.dtype),
            })
            .collect();
        let operands = (interface.operands.iter().enumerate())
            .map(|(id, slot)| Operand {
                id,
                ty: dialect.register(slot.dtype),
                buffer: slot.buffer.map(|buffer| buffers[buffer]),
                access: slot.access,
                dtype: slot.dtype,
            })
            .collect();
        let mut axes = 0..;
        let groups = interface.ranks.iter().map(|&rank| axes.by_ref().take(rank).collect::<Vec<_>>());
        let groups = groups.map(|group| group.into_iter().rev().collect()).collect();
        let contact = Contact { arguments: true, results: !P::STORES_RESULTS };
        let body = Body::spell(&interface.program, dialect, &|k| format!("given{k}"), contact);
        Self { dialect, params: interface.parameter_names(P::PARAMS), buffers, operands, groups, body, interface }
    }

    /// The operands that the program reads.
    pub fn inputs(&self) -> &[Operand] {
        &self.operands[..self.interface.inputs]
    }

    /// The operands that the kernel reads for itself.
    pub fn direct(&self) -> &[Operand] {
        &self.operands[self.interface.inputs..self.interface.first_output()]
    }

    pub fn readable(&self) -> &[Operand] {
        &self.operands[..self.interface.first_output()]
    }

    pub fn outputs(&self) -> &[Operand] {
        &self.operands[self.interface.first_output()..]
    }

    pub fn result_dtypes(&self) -> impl Iterator<Item = DType> {
        self.interface.program.result_dtypes()
    }

    /// Whether the kernel can load all of the program's inputs by quads.
    pub fn loads_quads(&self) -> bool {
        self.inputs().iter().all(Operand::has_quads)
    }

    pub fn stores_quads(&self) -> bool {
        self.outputs().iter().all(Operand::has_quads)
    }
}

impl Operand {
    pub fn has_quads(&self) -> bool {
        !matches!(self.access, Access::Single | Access::Staged)
    }

    pub fn is_float(&self) -> bool {
        self.dtype.is_float()
    }

    /// In OpenCL C.
    pub fn overflow_is_undefined(&self) -> bool {
        self.dtype.integer_range().is_some_and(|(low, _)| low < 0)
    }

    pub fn is_staged(&self) -> bool {
        self.access == Access::Staged
    }
}

impl Body {
    /// Spells a program, in which `argument` names what the kernel hands in.
    pub fn new(program: &Program, dialect: Dialect, argument: impl Fn(usize) -> String) -> Self {
        Self::spell(program, dialect, &argument, Contact { arguments: false, results: false })
    }

    /// As `new`, for the user's work, which must not mix with the kernel's own.
    pub fn fused(program: &Program, dialect: Dialect, argument: impl Fn(usize) -> String) -> Self {
        Self::spell(program, dialect, &argument, Contact { arguments: true, results: true })
    }

    fn spell(program: &Program, dialect: Dialect, argument: &dyn Fn(usize) -> String, contact: Contact) -> Self {
        // OpenCL C keeps the order of its arithmetic.
        let fences = dialect.is_wgsl().then(|| Fences::of(program, contact));
        let is_fenced =
            |value: usize| fences.as_ref().map_or((false, false), |all| (all.result[value], all.second[value]));
        let variable =
            |value: usize| Variable { name: format!("v{value}"), ty: dialect.register(program.steps[value].dtype) };
        let mut arguments = Vec::new();
        let statements = (program.steps.iter().enumerate())
            .map(|(value, step)| {
                let (fences_result, fences_second) = is_fenced(value);
                let expression = match step.op {
                    Op::Input(k) => format!("x.a{k}"),
                    Op::Lookup(k, address) if dialect == Dialect::Wgsl => format!("read{k}(u32(v{address}))"),
                    Op::Lookup(k, address) => format!("read{k}(BOUND, v{address})"),
                    Op::Constant(k) => dialect.decode("p.constant", k.into(), step.dtype),
                    Op::Argument(k) => {
                        arguments.push(Variable { name: argument(k.into()), ..variable(value) });
                        argument(k.into())
                    }
                    Op::Apply(form, values) => {
                        let spelling = if dialect == Dialect::Wgsl { form.wgsl } else { form.opencl };
                        let rename = |word: &str| match ["a", "b", "c"].iter().position(|&name| name == word) {
                            Some(1) if fences_second => format!("disguise_{}(v{})", variable(value).ty, values[1]),
                            Some(k) => format!("v{}", values[k]),
                            None => word.to_owned(),
                        };
                        words(&specialise(spelling, Dialect::Wgsl.register(form.dtype))).map(rename).collect()
                    }
                };
                let fenced = || format!("fence_{}({expression})", variable(value).ty);
                (variable(value), if fences_result { fenced() } else { expression })
            })
            .collect();
        Self { arguments, statements, results: program.results.iter().map(|&value| variable(value.into())).collect() }
    }
}

/// Splits code into identifiers or numbers, and whatever lies between them.
pub(super) fn words(code: &str) -> impl Iterator<Item = &str> {
    let in_word = |c: char| c.is_alphanumeric() || c == '_';
    let mut rest = code;
    std::iter::from_fn(move || {
        let kind = in_word(rest.chars().next()?);
        let word;
        (word, rest) = rest.split_at(rest.find(|c| in_word(c) != kind).unwrap_or(rest.len()));
        Some(word)
    })
}
