//! What a kernel computes at one position, as straight-line code.

use smallvec::SmallVec;

use super::{COPY, Form, Function, cast_to, form};
use crate::dtype::DType;
use crate::error::{Result, error};

/// The number of the step that computes a value.
pub(crate) type Value = u16;

/// Keeps an address between 0 and the last one of a table.
pub(crate) static CLAMP_ADDRESS: Function = Function {
    name: "clamp",
    forms: &[form!(I32, "max(min(a, b), 0)", "max(min(a, b), 0)", |a: i32, b: i32| a.min(b).max(0))],
};

#[derive(Clone, Copy, PartialEq, Hash)]
pub(crate) enum Op {
    /// The element of this operand.
    Input(u16),
    /// The constant that starts at this word of the constants among the parameters.
    Constant(u16),
    /// A value that the kernel hands in, such as a finished product or two partial sums.
    Argument(u16),
    /// The element of this operand's buffer at the address that a value holds.
    Lookup(u16, Value),
    /// Unused places repeat the last argument.
    Apply(&'static Form, [Value; 3]),
}

#[derive(Clone, Copy, PartialEq, Hash)]
pub(crate) struct Step {
    pub op: Op,
    pub dtype: DType,
}

#[derive(Clone, Default, Hash)]
pub(crate) struct Program {
    pub steps: Vec<Step>,
    pub results: SmallVec<[Value; 4]>,
}

impl Program {
    pub fn push(&mut self, op: Op, dtype: DType) -> Value {
        self.steps.push(Step { op, dtype });
        (self.steps.len() - 1) as Value
    }

    pub fn dtype(&self, value: Value) -> DType {
        self.steps[usize::from(value)].dtype
    }

    /// Adds a call with one to three arguments, whose result has this type.
    pub fn apply(&mut self, function: &Function, arguments: &[Value], dtype: DType) -> Result<Value> {
        let arguments: [Value; 3] = std::array::from_fn(|k| arguments[k.min(arguments.len() - 1)]);
        let taken = self.dtype(arguments[2]);
        let form = function.form(taken).ok_or_else(|| error!(Type, "{} does not take {taken}", function.name))?;
        if taken == dtype && form.dtype != dtype && !std::ptr::eq(function, &COPY) {
            // Arithmetic in a wider register can leave the type's range or precision.
            let wide = self.push(Op::Apply(form, arguments), form.dtype);
            return self.apply(cast_to(dtype), &[wide], dtype);
        }
        Ok(self.push(Op::Apply(form, arguments), dtype))
    }

    /// Adds a read from the buffer behind an input.
    pub fn look_up(&mut self, table: Value, address: Value) -> Result<Value> {
        match self.steps[usize::from(table)] {
            Step { op: Op::Input(operand), dtype } => Ok(self.push(Op::Lookup(operand, address), dtype)),
            _ => Err(error!(Argument, "only a stored array can be looked up")),
        }
    }

    /// For results that are only stored: a store rounds to a half anyway, so a last step that does so becomes a copy.
    pub fn leave_rounding_to_the_store(&mut self) {
        if let Some(Step { op: Op::Apply(form, _), dtype }) = self.steps.last_mut()
            && dtype.is_half()
            && cast_to(*dtype).form(DType::F32) == Some(*form)
            && let Some(copy) = COPY.form(DType::F32)
        {
            *form = copy;
        }
    }

    pub fn result_dtypes(&self) -> impl Iterator<Item = DType> {
        self.results.iter().map(|&value| self.dtype(value))
    }

    /// Whether some result is stored as part of a word, and so best in quads.
    pub fn has_narrow_results(&self) -> bool {
        self.result_dtypes().any(DType::is_packed)
    }

    /// Roughly the instructions of one run, for a GPU that is slow at `f64`.
    pub fn instructions(&self) -> u64 {
        const CALL: u64 = 32;
        let of_step = |step: &Step| {
            let is_call = matches!(step.op, Op::Apply(form, _) if form.wgsl.ends_with(')'));
            step.dtype.relative_cost() * if is_call { CALL } else { 1 }
        };
        self.steps.iter().map(of_step).sum()
    }

    /// The number of words that its constants take.
    pub fn constants(&self) -> usize {
        self.steps.iter().filter(|step| matches!(step.op, Op::Constant(_))).map(|step| step.dtype.words()).sum()
    }
}
