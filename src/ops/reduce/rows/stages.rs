//! Operations that reduce a row and use the result along that row, written as stages.

use crate::codegen::{Op, Program, Value};
use crate::dtype::DType;
use crate::error::{Error, Result};
use crate::ops::elementwise::function;

/// An expression of a stage. The numbers are the kernel's parameters, in the order of [`numbers`].
pub(super) enum Term {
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
}

use Term::{Apply, Count, IsFinite, Lowest, One, Own, Setting, Statistic, Zero};

pub(super) fn numbers(count: usize, setting: f64) -> [f64; 5] {
    [0.0, 1.0, count as f64, setting, f64::NEG_INFINITY]
}

/// Reduces a `term` of each element, turns the total into a `statistic`, and with that `update`s each element.
pub(super) struct Stage {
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

    const fn max(statistic: Term, update: Term) -> Self {
        Self { term: Own, combine: Apply("maximum", &[Own, Statistic]), identity: Lowest, statistic, update }
    }

    /// The programs' arguments are `Own`, `Statistic` and then the numbers.
    pub fn programs(&self, dtype: DType) -> Result<Programs> {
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
        };
        Ok(program.push(Op::Argument(argument), dtype))
    }
}

const CENTRED: Term = Apply("subtract", &[Own, Statistic]);
const SCALED: Term = Apply("multiply", &[Own, Statistic]);
const SQUARE: Term = Apply("multiply", &[Own, Own]);
const EXP: Term = Apply("exp", &[Own]);
const LOG: Term = Apply("log", &[Own]);
const MEAN: Term = Apply("divide", &[Own, Count]);
/// The setting is the divisor.
const VARIANCE: Term = Apply("divide", &[Own, Setting]);
/// The setting is epsilon.
const DEVIATION: Term = Apply("sqrt", &[Apply("add", &[MEAN, Setting])]);

const LESS_MEAN: Stage = Stage::sum(Own, MEAN, CENTRED);
/// Subtracting an infinity would give NaN.
const LESS_FINITE_MAX: Stage = Stage::max(Apply("select", &[IsFinite(&Own), Own, Zero]), CENTRED);

/// An operation's result is the elements after its last stage, or that one's statistic if the result lacks the axes.
pub(super) fn of_operation(name: &str) -> Option<[Stage; 2]> {
    Some(match name {
        "softmax" => [Stage::max(Own, Apply("exp", &[CENTRED])), Stage::sum(Own, Apply("divide", &[One, Own]), SCALED)],
        "log_softmax" => [LESS_FINITE_MAX, Stage::sum(EXP, LOG, CENTRED)],
        "logsumexp" => [LESS_FINITE_MAX, Stage::sum(EXP, Apply("add", &[LOG, Statistic]), Own)],
        "layer_norm" => [LESS_MEAN, Stage::sum(SQUARE, Apply("divide", &[One, DEVIATION]), SCALED)],
        "var" => [LESS_MEAN, Stage::sum(SQUARE, VARIANCE, Own)],
        "std" => [LESS_MEAN, Stage::sum(SQUARE, Apply("sqrt", &[VARIANCE]), Own)],
        _ => return None,
    })
}
