//! What an expression can evaluate to.

use std::sync::Arc;

use super::constant::Constant;
use super::host;
use super::limits::{MAX_SEQUENCE_DEPTH, MAX_SEQUENCE_ITEMS};
use crate::{Array, DType, Error, ErrorKind, Index, Result, Scalar};

#[derive(Clone, Default)]
pub(super) enum Value {
    Array(Array),
    Constant(Box<Constant>),
    Number(Scalar),
    Sequence(Sequence),
    Text(Arc<str>),
    DType(DType),
    /// A slice or `...`.
    Index(Index),
    #[default]
    None,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Bracket {
    List,
    Tuple,
}

/// A list or a tuple, shallow and small enough to walk recursively.
#[derive(Clone)]
pub(super) struct Sequence {
    pub(super) bracket: Bracket,
    pub(super) items: Arc<[Value]>,
    depth: usize,
    nested_items: usize,
}

impl Value {
    pub(super) fn sequence(bracket: Bracket, items: impl IntoIterator<Item = Value>) -> Result<Self> {
        let items: Arc<[Value]> = items.into_iter().collect();
        let (mut depth, mut nested_items) = (1, items.len());
        for item in items.iter() {
            if let Self::Sequence(inner) = item {
                depth = depth.max(inner.depth + 1);
                nested_items = nested_items.saturating_add(inner.nested_items);
            }
        }
        if depth > MAX_SEQUENCE_DEPTH {
            let message = format!("lists and tuples are nested too deeply: the limit is {MAX_SEQUENCE_DEPTH} levels");
            return Err(Error::new(ErrorKind::Limit, message));
        }
        if nested_items > MAX_SEQUENCE_ITEMS {
            return Err(too_many_items());
        }
        Ok(Self::Sequence(Sequence { bracket, items, depth, nested_items }))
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

    /// Saturates where `isize` is narrow: slices clamp, and every other use refuses so large a value.
    pub(super) fn integer(&self) -> Result<isize> {
        match self {
            Self::Number(number) => host::integer(*number),
            _ => None,
        }
        .map(|value| value.clamp(isize::MIN as i64, isize::MAX as i64) as isize)
        .ok_or_else(|| self.is_not("an integer"))
    }

    /// One integer, or a list or tuple of them.
    pub(super) fn integers(&self) -> Result<Vec<isize>> {
        match self {
            Self::Sequence(sequence) => sequence.items.iter().map(Self::integer).collect(),
            _ => Ok(vec![self.integer()?]),
        }
    }

    pub(super) fn is_not(&self, wanted: &str) -> Error {
        Error::new(ErrorKind::Type, format!("expected {wanted}, found {}", self.description()))
    }

    pub(super) fn description(&self) -> String {
        match self {
            Self::Array(_) | Self::Constant(_) => "an array".into(),
            Self::Number(Scalar::Float(value)) => format!("the float {value:?}"),
            Self::Number(Scalar::Int(value)) => format!("the integer {value}"),
            Self::Number(_) => "a bool".into(),
            Self::Sequence(Sequence { bracket: Bracket::List, .. }) => "a list".into(),
            Self::Sequence(_) => "a tuple".into(),
            Self::Text(_) => "a string".into(),
            Self::DType(dtype) => format!("the type {dtype}"),
            Self::Index(Index::Ellipsis) => "`...`".into(),
            Self::Index(_) => "a slice".into(),
            Self::None => "None".into(),
        }
    }
}

pub(super) fn too_many_items() -> Error {
    Error::new(ErrorKind::Limit, format!("lists and tuples have too many items: the limit is {MAX_SEQUENCE_ITEMS}"))
}
