//! What formulas do with values, besides calling functions on them.

use super::limits::{MAX_SEQUENCE_DEPTH, MAX_SEQUENCE_ITEMS};
use super::spelling;
pub(super) use crate::engine::{Bracket, Sequence, Value};
use crate::{DType, Error, ErrorKind, Index, Result, Scalar};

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

    /// The items of a tuple, or else the value alone.
    pub(super) fn tuple_items(&self) -> &[Self] {
        match self {
            Self::Sequence(sequence) if sequence.bracket == Bracket::Tuple => &sequence.items,
            _ => std::slice::from_ref(self),
        }
    }

    /// The value of a name that is neither an input nor assigned. `variables` are those that are.
    pub(super) fn constant<'a>(name: &str, variables: impl Iterator<Item = &'a str>) -> Result<Self> {
        let float = |value| Self::Number(Scalar::Float(value));
        let constants = [
            ("e", float(std::f64::consts::E)),
            ("inf", float(f64::INFINITY)),
            ("nan", float(f64::NAN)),
            ("pi", float(std::f64::consts::PI)),
            ("newaxis", Self::None),
            ("float", Self::DType(DType::F32)),
            ("int", Self::DType(DType::I32)),
        ];
        if let Some((_, value)) = constants.iter().find(|(known, _)| *known == name) {
            return Ok(value.clone());
        }
        name.parse().map(Self::DType).map_err(|error| match name.trim_end_matches(|c: char| c.is_ascii_digit()) {
            "float" | "bfloat" | "int" | "uint" => error,
            _ => {
                let built_in =
                    constants.iter().map(|&(name, _)| name).chain(DType::ALL.iter().map(|dtype| dtype.name()));
                spelling::unknown("name", name, variables.map(String::from).chain(built_in.map(String::from)))
            }
        })
    }

    /// One of the `count` items that an assignment takes this value apart into.
    pub(super) fn unpacked(self, place: usize, count: usize) -> Result<Self> {
        let found = match &self {
            Self::Array(array) => array.shape().first().copied(),
            _ => self.items().map(<[Self]>::len),
        };
        match (found, self) {
            (Some(found), Self::Array(array)) if found == count => {
                Ok(Self::Array(array.slice([Index::At(place as isize)])))
            }
            (Some(found), Self::Sequence(sequence)) if found == count => Ok(sequence.items[place].clone()),
            (Some(found), _) => {
                Err(Error::new(ErrorKind::Shape, format!("cannot assign {found} items to {count} names")))
            }
            (None, other) => Err(Error::new(
                ErrorKind::Type,
                format!("{} has no items to assign to {count} names", other.description()),
            )),
        }
    }

    pub(super) fn attribute(self, name: &str) -> Result<Self> {
        match (&self, name) {
            (Self::Array(array), "T") => Ok(Self::Array(array.t())),
            (Self::Array(array), "mT") => Ok(Self::Array(array.matrix_transpose())),
            (Self::Sequence(Sequence { names: names @ [_, ..], items, .. }), _) => {
                let found = names.iter().zip(items.iter()).find(|&(known, _)| *known == name);
                found.map(|(_, item)| item.clone()).ok_or_else(|| spelling::unknown("attribute", name, *names))
            }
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
