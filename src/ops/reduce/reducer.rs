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
    /// Whether an index travels with each value, and is the result.
    pub finds_index: bool,
}

#[derive(Clone, Copy)]
enum Start {
    Number(i64),
    Truth(bool),
    Lowest,
    Highest,
}

pub(super) static REDUCERS: [Reducer; 8] = [
    Reducer { name: "sum", function: "add", start: Start::Number(0), finds_index: false },
    Reducer { name: "prod", function: "multiply", start: Start::Number(1), finds_index: false },
    Reducer { name: "min", function: "minimum", start: Start::Highest, finds_index: false },
    Reducer { name: "max", function: "maximum", start: Start::Lowest, finds_index: false },
    Reducer { name: "argmin", function: "minimum", start: Start::Highest, finds_index: true },
    Reducer { name: "argmax", function: "maximum", start: Start::Lowest, finds_index: true },
    Reducer { name: "any", function: "bitwise_or", start: Start::Truth(false), finds_index: false },
    Reducer { name: "all", function: "bitwise_and", start: Start::Truth(true), finds_index: false },
];

impl Reducer {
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
            _ if self.finds_index => DType::I32,
            working if working.is_float() => dtype,
            working => working,
        }
    }

    /// The value that changes nothing when it is combined with another.
    pub fn identity(&self, dtype: DType) -> Scalar {
        match (self.start, dtype.integer_range()) {
            (Start::Number(number), _) => Scalar::Int(number),
            (Start::Truth(truth), _) => Scalar::Bool(truth),
            (Start::Lowest, range) => range.map_or(f64::NEG_INFINITY.into(), |(low, _)| low.into()),
            (Start::Highest, range) => range.map_or(f64::INFINITY.into(), |(_, high)| high.into()),
        }
    }

    /// The program from two partial results to one. Its arguments are the first one's parts, then the second one's.
    /// The parts are a value and its index, or else separate values.
    pub fn combine(&self, parts: &[DType]) -> Result<Program> {
        let (mut program, dtype) = (Program::default(), parts[0]);
        let given: Vec<_> = (0..).zip(parts.repeat(2)).map(|(k, dtype)| program.push(Op::Argument(k), dtype)).collect();
        let mut apply = |name, arguments: &[Value], dtype| program.apply(function(name)?, arguments, dtype);
        let (true, &[a, a_index, b, b_index]) = (self.finds_index, &given[..]) else {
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
