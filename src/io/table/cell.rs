//! A table's cell, in two thirds of the memory that a [`Scalar`] takes.

use crate::Scalar;

#[derive(Clone, Copy)]
pub(super) enum Cell {
    Empty,
    Bool(bool),
    Int(i64),
    UInt(u64),
    Float(f64),
}

impl Cell {
    pub fn number(self) -> Option<Scalar> {
        Some(match self {
            Self::Empty => return None,
            Self::Bool(value) => Scalar::Bool(value),
            Self::Int(value) => Scalar::Int(value),
            Self::UInt(value) => Scalar::UInt(value),
            Self::Float(value) => Scalar::Float(value),
        })
    }
}

impl From<Option<Scalar>> for Cell {
    fn from(number: Option<Scalar>) -> Self {
        match number {
            None => Self::Empty,
            Some(Scalar::Bool(value)) => Self::Bool(value),
            Some(Scalar::Int(value)) => Self::Int(value),
            Some(Scalar::UInt(value)) => Self::UInt(value),
            Some(float) => Self::Float(float.to_f64()),
        }
    }
}
