//! What formulas do with values, besides calling functions on them.

use super::limits::{MAX_SEQUENCE_DEPTH, MAX_SEQUENCE_ITEMS};
pub(super) use crate::engine::{Bracket, Sequence, Value};
use crate::{DType, Error, ErrorKind, Result, Scalar};

impl Value {
    pub(super) fn sequence(bracket: Bracket, items: impl IntoIterator<Item = Value>) -> Result<Self> {
        Self::Sequence(Sequence::new(bracket, items)).within_limits()
    }

    pub(super) fn within_limits(self) -> Result<Self> {
        match &self {
            Self::Sequence(sequence) if sequence.depth > MAX_SEQUENCE_DEPTH => {
                let message =
                    format!("lists and tuples are nested too deeply: the limit is {MAX_SEQUENCE_DEPTH} levels");
                Err(Error::new(ErrorKind::Limit, message))
            }
            Self::Sequence(sequence) if sequence.nested_items > MAX_SEQUENCE_ITEMS => Err(too_many_items()),
            _ => Ok(self),
        }
    }

    pub(super) fn count(count: usize) -> Self {
        Self::Number(Scalar::Int(i64::try_from(count).unwrap_or(i64::MAX)))
    }

    /// The value of a name that is neither an input nor assigned.
    pub(super) fn constant(name: &str) -> Result<Self> {
        let float = |value| Ok(Self::Number(Scalar::Float(value)));
        match name {
            "inf" => float(f64::INFINITY),
            "nan" => float(f64::NAN),
            "pi" => float(std::f64::consts::PI),
            "float" => Ok(Self::DType(DType::F32)),
            "int" => Ok(Self::DType(DType::I32)),
            _ => name.parse().map(Self::DType).map_err(|error| {
                let stem = name.trim_end_matches(|c: char| c.is_ascii_digit());
                match stem {
                    "float" | "bfloat" | "int" | "uint" => error,
                    _ => Error::new(ErrorKind::Argument, format!("unknown name `{name}`")),
                }
            }),
        }
    }

    pub(super) fn attribute(self, name: &str) -> Result<Self> {
        match (&self, name) {
            (Self::Array(array), "T") => Ok(Self::Array(array.t())),
            (Self::Array(array), "shape") => {
                Self::sequence(Bracket::Tuple, array.shape().iter().copied().map(Self::count))
            }
            (Self::Array(array), "ndim") => Ok(Self::count(array.ndim())),
            (Self::Array(array), "size") => Ok(Self::count(array.len())),
            (Self::Array(array), "dtype") => Ok(Self::DType(array.dtype())),
            // A scalar input stands in for an array of rank 0.
            (Self::Number(_), "T") => Ok(self),
            (Self::Number(_), "shape") => Self::sequence(Bracket::Tuple, []),
            _ => Err(Error::new(ErrorKind::Type, format!("{} has no attribute `{name}`", self.description()))),
        }
    }
}

pub(super) fn too_many_items() -> Error {
    Error::new(ErrorKind::Limit, format!("lists and tuples have too many items: the limit is {MAX_SEQUENCE_ITEMS}"))
}
