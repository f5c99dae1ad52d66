//! An interface as the templates see it.

use super::routine::Spelled;
use super::{Access, Interface, Kernel};
use crate::dtype::{DType, Kind, Packing};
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
        self.storage(dtype.register())
    }

    /// What buffers of a type are made of.
    fn storage(self, dtype: DType) -> &'static str {
        dtype.facts().storage[usize::from(!self.is_wgsl())]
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

/// Writes code for the register type of this name, such as `i64`.
///
/// `{T}` stands for that name and `{C}` for its name in OpenCL C; `{U}` and `{UC}` likewise for the unsigned type of
/// its width; and `{BITS}` for that width. For a complex type, all but `{T}` describe its parts.
pub(super) fn specialise(code: &str, register: &str) -> String {
    let is_wide = matches!(register, "i64" | "u64" | "f64" | "complex128");
    let (bits, unsigned, [signed_c, unsigned_c, float_c]) = match is_wide {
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
    pub threads: usize,
    pub params: Vec<String>,
    pub buffers: Vec<Buffer>,
    pub operands: Vec<Operand>,
    /// The axes of each group, innermost first.
    pub groups: Vec<Vec<usize>>,
    /// The fused work, and the plan's own routines.
    pub body: Spelled,
    routines: Vec<Spelled>,
    /// Whether those have their statements.
    pub defines_routines: bool,
    pub in_place: bool,
    pub adds: bool,
    interface: &'a Interface,
}

#[derive(Clone, Copy)]
pub(crate) struct Buffer {
    pub id: usize,
    pub element: &'static str,
    pub written: bool,
    /// Whether four elements share a word.
    pub packed: bool,
    pub signed: bool,
    /// For a two-byte type, the stem of the library's `_from_bits` and `_to_bits`. Two of those share a word.
    pub half: Option<&'static str>,
    /// For a complex type, that of its parts. A vector of four of those holds two elements.
    pub part: Option<&'static str>,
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

impl<'a> Text<'a> {
    pub(super) fn new(Kernel { plan, interface }: &'a Kernel<'_>, dialect: Dialect, features: &Features) -> Self {
        let buffers: Vec<_> = (interface.buffers.iter().enumerate())
            .map(|(id, slot)| Buffer {
                id,
                element: dialect.storage(slot.dtype),
                written: slot.written,
                packed: slot.dtype.facts().packing == Packing::Bytes,
                signed: slot.dtype.facts().kind == Kind::Signed,
                half: if let Packing::Halves(stem) = slot.dtype.facts().packing { Some(stem) } else { None },
                part: slot.dtype.is_complex().then(|| dialect.storage(slot.dtype.part())),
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
        let body = Spelled::compute(&interface.program, dialect, plan.stores_results());
        let routines = plan.own_routines().into_iter().map(|routine| routine.spelled(dialect)).collect();
        let params = interface.parameter_names(plan.params());
        let (threads, defines_routines, in_place) = (interface.threads, true, plan.is_in_place());
        Self {
            dialect,
            threads,
            params,
            buffers,
            operands,
            groups,
            body,
            routines,
            defines_routines,
            in_place,
            adds: plan.adds(),
            interface,
        }
    }

    #[cfg(all(feature = "opencl", not(target_arch = "wasm32")))]
    pub(super) fn only_declaring(self) -> Self {
        Self { defines_routines: false, ..self }
    }

    pub fn routines(&self) -> impl Iterator<Item = &Spelled> {
        [&self.body].into_iter().chain(&self.routines)
    }

    /// The type that a routine gives.
    pub fn type_of(&self, routine: &str) -> &'static str {
        self.routines().find(|found| found.name == routine).map_or("", |found| found.ty)
    }

    /// The operands that the program reads.
    pub fn inputs(&self) -> &[Operand] {
        &self.operands[..self.interface.inputs]
    }

    /// The operands that the kernel reads for itself.
    pub fn direct(&self) -> &[Operand] {
        &self.operands[self.interface.inputs..self.interface.first_output()]
    }

    /// The number of an operand's buffer, for inline PTX.
    #[cfg(not(target_arch = "wasm32"))]
    pub fn buffer_of(&self, operand: impl std::borrow::Borrow<usize>) -> usize {
        self.operands[*operand.borrow()].buffer.map_or(0, |buffer| buffer.id)
    }

    pub fn readable(&self) -> &[Operand] {
        if self.in_place { &self.operands } else { &self.operands[..self.interface.first_output()] }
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

    /// Whether the fused work reads what the kernel overwrites, so that a thread may load only its own elements.
    pub fn updates_in_place(&self) -> bool {
        self.inputs().iter().any(|input| input.buffer.is_some_and(|buffer| buffer.written))
    }

    pub fn stores_quads(&self) -> bool {
        self.outputs().iter().all(Operand::has_quads)
    }
}

impl Operand {
    pub fn has_quads(&self) -> bool {
        !matches!(self.access, Access::Single | Access::Staged)
    }

    /// The type of its parts, if it is complex.
    pub fn part(&self) -> Option<&'static str> {
        self.buffer?.part
    }

    /// Its own type, or that of its parts.
    #[cfg(feature = "linalg")]
    pub fn real_type(&self) -> &'static str {
        self.part().unwrap_or(self.ty)
    }

    #[cfg(feature = "linalg")]
    pub fn is_double(&self) -> bool {
        self.dtype.part() == DType::F64
    }

    pub fn register(&self) -> DType {
        self.dtype.register()
    }

    pub fn is_float(&self) -> bool {
        self.dtype.is_float()
    }

    /// In OpenCL C.
    pub fn overflow_is_undefined(&self) -> bool {
        self.dtype.facts().kind == Kind::Signed
    }

    /// Whether its quads are vectors that run forwards.
    pub fn is_dense(&self) -> bool {
        self.access == Access::Vector
    }

    pub fn is_staged(&self) -> bool {
        self.access == Access::Staged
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
