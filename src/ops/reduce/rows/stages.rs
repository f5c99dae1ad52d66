//! Operations that reduce a row and use the result along that row, written as stages.

use crate::codegen::{Op, Program, Value};
use crate::dtype::DType;
use crate::error::{Error, Result};
use crate::ops::elementwise::function;

/// An expression of a stage. The numbers are the kernel's parameters, in the order of [`numbers`].
enum Term {
    /// The element, or in `statistic` the total of the terms.
    Own,
    /// The latest statistic.
    Statistic,
    Zero,
    One,
    /// The number of elements in a row.
    Count,
    /// The number that the operation was called with.
    Setting,
    Lowest,
    Apply(&'static str, &'static [Term]),
    IsFinite(&'static Term),
    /// The power of two that brings a number near 1.
    Normaliser(&'static Term),
}

use Term::{Apply, Count, IsFinite, Lowest, Normaliser, One, Own, Setting, Statistic, Zero};

pub(super) fn numbers(count: usize, setting: f64) -> [f64; 5] {
    [0.0, 1.0, count as f64, setting, f64::NEG_INFINITY]
}

/// Reduces a `term` of each element, turns the total into a `statistic`, and with that `update`s each element.
pub struct Stage {
    term: Term,
    /// Combines `Own` with `Statistic`, which here is another total.
    combine: Term,
    identity: Term,
    statistic: Term,
    /// Only the last stage of an operation with one result a row may leave this as `Own`.
    update: Term,
}

/// A stage's five expressions, in their order and with their names.
pub(super) type Programs = [(&'static str, Program); 5];

impl Stage {
    const fn sum(term: Term, statistic: Term, update: Term) -> Self {
        Self { term, combine: Apply("add", &[Own, Statistic]), identity: Zero, statistic, update }
    }

    const fn max(term: Term, statistic: Term, update: Term) -> Self {
        Self { term, combine: Apply("larger", &[Own, Statistic]), identity: Lowest, statistic, update }
    }

    /// A sum of exponentials that keeps one term of 1 apart.
    const fn sum_apart(statistic: Term, update: Term) -> Self {
        let (term, combine) = (Apply("apart_exp", &[Own]), Apply("apart_add", &[Own, Statistic]));
        Self { term, combine, identity: Zero, statistic, update }
    }

    /// The programs' arguments are `Own`, `Statistic` and then the numbers.
    pub(super) fn programs(&self, dtype: DType) -> Result<Programs> {
        let compile = |name, term: &Term| {
            let mut program = Program::default();
            program.results = [term.push(&mut program, dtype)?][..].into();
            Ok::<_, Error>((name, program))
        };
        Ok([
            compile("term", &self.term)?,
            compile("combine", &self.combine)?,
            compile("identity", &self.identity)?,
            compile("statistic", &self.statistic)?,
            compile("update", &self.update)?,
        ])
    }
}

impl Term {
    fn push(&self, program: &mut Program, dtype: DType) -> Result<Value> {
        let argument = match self {
            Own => 0,
            Statistic => 1,
            Zero => 2,
            One => 3,
            Count => 4,
            Setting => 5,
            Lowest => 6,
            Apply(name, terms) => {
                let values: Vec<_> = terms.iter().map(|term| term.push(program, dtype)).collect::<Result<_>>()?;
                return program.apply(function(name)?, &values, dtype);
            }
            IsFinite(term) => {
                let value = term.push(program, dtype)?;
                return program.apply(function("isfinite")?, &[value], DType::Bool);
            }
            Normaliser(term) => {
                let value = term.push(program, dtype)?;
                return Ok(program.normaliser(value)?[0]);
            }
        };
        Ok(program.push(Op::Argument(argument), dtype))
    }
}

const CENTRED: Term = Apply("subtract", &[Own, Statistic]);
const SCALED: Term = Apply("multiply", &[Own, Statistic]);
const SQUARE: Term = Apply("multiply", &[Own, Own]);
const LOG: Term = Apply("apart_log", &[Own]);
const MEAN: Term = Apply("divide", &[Own, Count]);
/// The setting is the divisor.
const VARIANCE: Term = Apply("divide", &[Own, Setting]);
/// The setting is epsilon.
const DEVIATION: Term = Apply("sqrt", &[Apply("add", &[MEAN, Setting])]);

const LESS_MEAN: Stage = Stage::sum(Own, MEAN, CENTRED);
const OVER_DEVIATION: Stage = Stage::sum(SQUARE, Apply("divide", &[One, DEVIATION]), SCALED);
/// Subtracting an infinity would give NaN.
const LESS_FINITE_MAX: Stage = Stage::max(Own, Apply("select", &[IsFinite(&Own), Own, Zero]), CENTRED);
/// So that no square overflows, and only those underflow that do not count.
const NEAR_ONE: Stage = Stage::max(Apply("abs", &[Own]), Normaliser(&Own), SCALED);

// An operation's result is the elements after its last stage, or that one's statistic if the result lacks the axes.
pub const SOFTMAX: &[Stage] =
    &[Stage::max(Own, Own, Apply("exp", &[CENTRED])), Stage::sum(Own, Apply("divide", &[One, Own]), SCALED)];
pub const LOG_SOFTMAX: &[Stage] = &[LESS_FINITE_MAX, Stage::sum_apart(LOG, CENTRED)];
pub const LOGSUMEXP: &[Stage] = &[LESS_FINITE_MAX, Stage::sum_apart(Apply("add", &[LOG, Statistic]), Own)];
pub const LAYER_NORM: &[Stage] = &[LESS_MEAN, OVER_DEVIATION];
pub const RMS_NORM: &[Stage] = &[OVER_DEVIATION];
pub const VAR: &[Stage] = &[LESS_MEAN, Stage::sum(SQUARE, VARIANCE, Own)];
pub const STD: &[Stage] =
    &[LESS_MEAN, NEAR_ONE, Stage::sum(SQUARE, Apply("divide", &[Apply("sqrt", &[VARIANCE]), Statistic]), Own)];
pub const NORM: &[Stage] = &[NEAR_ONE, Stage::sum(SQUARE, Apply("divide", &[Apply("sqrt", &[Own]), Statistic]), Own)];
