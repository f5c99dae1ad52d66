//! The reductions that have a kernel: how two partial results combine, as one program for every backend.

use crate::codegen::{Op, Program, Value};
use crate::dtype::DType;
use crate::error::Result;
use crate::ops::composed::accumulator;
use crate::ops::elementwise::function;
use crate::scalar::Scalar;

pub(super) struct Reducer {
    pub name: &'static str,
    /// The elementwise function that combines two values. It is associative and commutative.
    pub function: &'static str,
    start: Start,
    pub partner: Partner,
}

/// The `i32` that travels with each value.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Partner {
    None,
    /// It is the result.
    Index,
    /// For floats, whose values are then mantissas.
    Exponent,
}

#[derive(Clone, Copy)]
enum Start {
    Number(i64),
    Truth(bool),
    Lowest,
    Highest,
}

pub(super) static SUM: Reducer =
    Reducer { name: "sum", function: "add", start: Start::Number(0), partner: Partner::None };
pub(super) static PROD: Reducer =
    Reducer { name: "prod", function: "multiply", start: Start::Number(1), partner: Partner::Exponent };
pub(super) static MIN: Reducer =
    Reducer { name: "min", function: "minimum", start: Start::Highest, partner: Partner::None };
pub(super) static MAX: Reducer =
    Reducer { name: "max", function: "maximum", start: Start::Lowest, partner: Partner::None };
pub(super) static ARGMIN: Reducer =
    Reducer { name: "argmin", function: "minimum", start: Start::Highest, partner: Partner::Index };
pub(super) static ARGMAX: Reducer =
    Reducer { name: "argmax", function: "maximum", start: Start::Lowest, partner: Partner::Index };
pub(super) static ANY: Reducer =
    Reducer { name: "any", function: "bitwise_or", start: Start::Truth(false), partner: Partner::None };
pub(super) static ALL: Reducer =
    Reducer { name: "all", function: "bitwise_and", start: Start::Truth(true), partner: Partner::None };
/// For `logsumexp`.
pub(super) static SUM_APART: Reducer =
    Reducer { name: "sum_apart", function: "apart_add", start: Start::Number(0), partner: Partner::None };

impl Reducer {
    /// The partner of values of this type.
    pub fn partner(&self, dtype: DType) -> Partner {
        if self.partner == Partner::Exponent && !dtype.is_float() { Partner::None } else { self.partner }
    }

    /// Whether it picks an element, and so needs one.
    pub fn is_extreme(&self) -> bool {
        matches!(self.start, Start::Lowest | Start::Highest)
    }

    /// The type in which elements of this type are combined.
    pub fn working_type(&self, dtype: DType) -> DType {
        match self.start {
            Start::Number(_) => accumulator(dtype),
            Start::Truth(_) => DType::Bool,
            Start::Lowest | Start::Highest => dtype.unhalved(),
        }
    }

    /// The type of the result for elements of this type.
    pub fn result_type(&self, dtype: DType) -> DType {
        match self.working_type(dtype) {
            _ if self.partner == Partner::Index => DType::I32,
            working if working.is_float() => dtype,
            working => working,
        }
    }

    /// The value that changes nothing when it is combined with another.
    pub fn identity(&self, dtype: DType) -> Scalar {
        match (self.start, dtype.integer_range()) {
            (Start::Number(number), _) => Scalar::Int(number),
            (Start::Truth(truth), _) => Scalar::Bool(truth),
            (Start::Lowest, range) => range.map_or(f64::NEG_INFINITY.into(), |(low, _)| Scalar::whole(low)),
            (Start::Highest, range) => range.map_or(f64::INFINITY.into(), |(_, high)| Scalar::whole(high)),
        }
    }

    /// The program from two partial results to one. Its arguments are the first one's parts, then the second one's.
    /// The parts are a value and its partner, or else separate values.
    pub fn combine(&self, parts: &[DType]) -> Result<Program> {
        let (mut program, dtype) = (Program::default(), parts[0]);
        let given: Vec<_> = (0..).zip(parts.repeat(2)).map(|(k, dtype)| program.push(Op::Argument(k), dtype)).collect();
        if let (Partner::Exponent, &[a, a_exponent, b, b_exponent]) = (self.partner(dtype), &given[..]) {
            let [mantissa, carry] = program.mantissa_product([a, b])?;
            let sum = program.add_exponents([a_exponent, b_exponent])?;
            program.results = [mantissa, program.add_exponents([sum, carry])?][..].into();
            return Ok(program);
        }
        let mut apply = |name, arguments: &[Value], dtype| program.apply(function(name)?, arguments, dtype);
        let (Partner::Index, &[a, a_index, b, b_index]) = (self.partner, &given[..]) else {
            let pairs = given.iter().zip(&given[parts.len()..]);
            let results = pairs.map(|(&a, &b)| apply(self.function, &[a, b], dtype)).collect::<Result<_>>()?;
            return Ok(Program { results, ..program });
        };
        let best = apply(self.function, &[a, b], dtype)?;
        let mut is_best = |value| {
            let equal = apply("equal", &[value, best], DType::Bool)?;
            if !dtype.is_float() {
                return Ok(equal);
            }
            let nan = apply("isnan", &[value], DType::Bool)?;
            apply("bitwise_or", &[equal, nan], DType::Bool)
        };
        let (a_wins, b_wins) = (is_best(a)?, is_best(b)?);
        let earlier = apply("minimum", &[a_index, b_index], DType::I32)?;
        let if_a_wins = apply("select", &[b_wins, earlier, a_index], DType::I32)?;
        let index = apply("select", &[a_wins, if_a_wins, b_index], DType::I32)?;
        program.results = [best, index][..].into();
        Ok(program)
    }
}
