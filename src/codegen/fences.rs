//! Finds where WGSL must hide a float from the driver's compiler, so that fused steps give what stored ones would.
//!
//! Those compilers treat floats as real numbers: they reorder sums and products, factor them, and cancel `x - x`. A
//! fence is one integer instruction with a zero that is only known at run time. A product may still contract into the
//! sum after it, and squares may be added in any order, since neither loses digits.

use super::text::words;
use super::{Op, Program, Value};
use crate::dtype::DType;

/// Library functions that end by testing bits and selecting.
const SELECTING: [&str; 5] = ["exp_f32(", "divide_{T}(", "sqrt_f32(", "maximum_{T}(", "minimum_{T}("];

/// Which of a program's ends meet the kernel's own arithmetic.
#[derive(Clone, Copy)]
pub(super) struct Contact {
    pub arguments: bool,
    pub results: bool,
}

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    /// Loaded, selected by its bits, rounded to a half, or no float: a compiler knows nothing of it.
    Opaque,
    Sum,
    Product,
    /// A square, or a sum of them.
    Squares,
    Other,
}

pub(super) struct Fences {
    /// For each step, whether its result is fenced.
    pub result: Vec<bool>,
    /// For each step, whether its second argument is hidden once more, because it may be the first in disguise.
    pub second: Vec<bool>,
}

impl Fences {
    pub fn of(program: &Program, contact: Contact) -> Self {
        let count = program.steps.len();
        let mut fences = Self { result: vec![false; count], second: vec![false; count] };
        // For each step: the one whose value it has, its kind, and a set of the loads that it comes from.
        let (mut origins, mut kinds, mut sources) = (Vec::<usize>::new(), Vec::new(), Vec::<u128>::new());
        for (k, step) in program.steps.iter().enumerate() {
            let Op::Apply(form, arguments) = step.op else {
                let is_computed = contact.arguments && matches!(step.op, Op::Argument(_)) && step.dtype.is_inexact();
                origins.push(k);
                kinds.push(if is_computed { Kind::Other } else { Kind::Opaque });
                // Two lookups in one table may be one load.
                sources.push(1 << if let Op::Lookup(table, _) = step.op { 127 - table % 32 } else { k as u16 % 96 });
                continue;
            };
            let [a, b, _] = arguments.map(|value: Value| origins[usize::from(value)]);
            let text = if form.dtype.is_inexact() && form.user.is_none() { form.wgsl } else { "" };
            let is_copy = text == "a" || (text == "f32(a)" && form.dtype == DType::F32);
            let is_rounding = step.dtype.is_half() && form.wgsl.starts_with("round_");
            let kind = match text {
                _ if !step.dtype.is_inexact() || is_rounding => Kind::Opaque,
                _ if step.dtype == DType::F32 && SELECTING.iter().any(|name| text.starts_with(name)) => Kind::Opaque,
                "a * b" if a == b => Kind::Squares,
                "a * b" => Kind::Product,
                "a + b" if kinds[a] == Kind::Squares && kinds[b] == Kind::Squares => Kind::Squares,
                "a + b" | "a - b" => Kind::Sum,
                "a.x" | "a.y" if kinds[a] == Kind::Opaque => Kind::Opaque,
                _ => Kind::Other,
            };
            let is_safe = |argument: usize| match (text, kinds[argument]) {
                (_, Kind::Opaque) | ("a + b" | "a - b", Kind::Product) | ("a * b", Kind::Sum) => true,
                ("a + b", Kind::Squares) if kind == Kind::Squares => true,
                _ => is_copy || is_rounding,
            };
            for argument in arguments.map(|value| origins[usize::from(value)]) {
                fences.result[argument] |= !is_safe(argument);
            }
            let is_binary = words(form.wgsl).any(|word| word == "b") && program.steps[a].dtype.is_inexact();
            let may_cancel = is_binary && step.dtype.is_inexact() && !matches!(kind, Kind::Product | Kind::Squares);
            fences.second[k] = may_cancel && sources[a] & sources[b] != 0;
            origins.push(if is_copy { a } else { k });
            kinds.push(kind);
            sources.push(arguments.iter().fold(0, |all, &value| all | sources[usize::from(value)]));
        }
        for origin in program.results.iter().map(|&value| origins[usize::from(value)]).filter(|_| contact.results) {
            fences.result[origin] |= matches!(kinds[origin], Kind::Sum | Kind::Other);
        }
        fences
    }
}
