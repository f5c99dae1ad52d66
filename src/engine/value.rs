//! What an operation can be given by name, and the Rust types as which it reads that.

#![allow(missing_docs, reason = "only the hidden module `dynamic` exports the undocumented items")]

use std::fmt;
use std::sync::Arc;

use super::Array;
use crate::dtype::DType;
use crate::error::{Error, Result, error};
use crate::layout::Index;
use crate::scalar::Scalar;

/// An argument, or what an expression of a formula comes to.
#[derive(Clone, Default)]
pub enum Value {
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

/// An array that is made of literals alone. Its type is that of a new array, but beside `float64` it keeps its digits.
#[derive(Clone)]
pub struct Constant {
    pub array: Array,
    /// The same, from literals in `float64`. It stays pending unless it is used.
    pub precise: Array,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Bracket {
    List,
    Tuple,
}

/// A list or a tuple. Formulas keep it shallow and small enough to walk recursively.
#[derive(Clone)]
pub struct Sequence {
    pub bracket: Bracket,
    pub items: Arc<[Value]>,
    pub depth: usize,
    pub nested_items: usize,
    /// Of the items of a named tuple.
    pub names: &'static [&'static str],
}

impl Sequence {
    pub fn new(bracket: Bracket, items: impl IntoIterator<Item = Value>) -> Self {
        let items: Arc<[Value]> = items.into_iter().collect();
        let (mut depth, mut nested_items) = (1, items.len());
        for item in items.iter() {
            if let Value::Sequence(inner) = item {
                depth = depth.max(inner.depth + 1);
                nested_items = nested_items.saturating_add(inner.nested_items);
            }
        }
        Self { bracket, items, depth, nested_items, names: &[] }
    }
}

impl Value {
    pub fn tuple(arrays: impl IntoIterator<Item = Array>) -> Self {
        Self::Sequence(Sequence::new(Bracket::Tuple, arrays.into_iter().map(Self::Array)))
    }

    pub fn named_tuple(names: &'static [&'static str], items: impl IntoIterator<Item = Value>) -> Self {
        Self::Sequence(Sequence { names, ..Sequence::new(Bracket::Tuple, items) })
    }

    pub fn count(count: usize) -> Self {
        Self::Number(Scalar::Int(i64::try_from(count).unwrap_or(i64::MAX)))
    }

    /// The items of a list or a tuple.
    pub fn items(&self) -> Option<&[Self]> {
        if let Self::Sequence(sequence) = self { Some(&sequence.items) } else { None }
    }

    pub fn read<T: FromAttribute>(&self) -> Result<T> {
        T::read(self)
    }

    /// Whether no array of the program's is in it.
    pub fn is_literal(&self) -> bool {
        !matches!(self, Self::Array(_)) && self.items().unwrap_or_default().iter().all(Self::is_literal)
    }

    pub fn is_not(&self, wanted: &str) -> Error {
        error!(Type, "expected {wanted}, found {}", self.description())
    }

    pub fn description(&self) -> String {
        match self {
            Self::Array(_) | Self::Constant(_) => "an array".into(),
            Self::Number(Scalar::Float(value)) => format!("the float {value:?}"),
            Self::Number(number @ Scalar::Complex(_)) => format!("the complex number {number}"),
            Self::Number(Scalar::Bool(_)) => "a bool".into(),
            Self::Number(integer) => format!("the integer {integer}"),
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

/// As a formula writes it.
impl fmt::Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Number(Scalar::Bool(truth)) => f.write_str(if *truth { "True" } else { "False" }),
            Self::Number(Scalar::Float(number)) => write!(f, "{number:?}"),
            Self::Number(number) => number.fmt(f),
            Self::Sequence(list) => {
                write!(f, "[{}]", list.items.iter().map(Self::to_string).collect::<Vec<_>>().join(", "))
            }
            Self::Text(text) => write!(f, "'{text}'"),
            Self::DType(dtype) => dtype.fmt(f),
            _ => f.write_str(&self.description()),
        }
    }
}

/// The value of an [operation's](crate::Operation::attribute) attribute. It converts from a number, a `bool`, a
/// `&str`, a [`DType`] or an array, from a list of those, and from an `Option`.
#[derive(Clone)]
pub struct Attribute(pub(crate) Value);

impl fmt::Debug for Attribute {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(&self.0, f)
    }
}

macro_rules! attributes {
    ($($($rust:ty),+ => |$given:ident| $value:expr;)*) => {$($(
        impl From<$rust> for Attribute {
            fn from($given: $rust) -> Self {
                Self($value)
            }
        }
    )+)*};
}

attributes! {
    bool, i32, u32, i64, u64, f32, f64 => |number| Value::Number(number.into());
    Scalar => |number| Value::Number(number);
    isize, usize => |count| Value::Number(Scalar::Int(count.try_into().unwrap_or(i64::MAX)));
    &str => |text| Value::Text(text.into());
    DType => |dtype| Value::DType(dtype);
    Array => |array| Value::Array(array);
    &Array => |array| Value::Array(array.clone());
}

impl<T: Into<Attribute>> From<Option<T>> for Attribute {
    fn from(given: Option<T>) -> Self {
        given.map_or(Self(Value::None), Into::into)
    }
}

impl<T: Into<Attribute> + Clone> From<&[T]> for Attribute {
    fn from(items: &[T]) -> Self {
        Self(Value::Sequence(Sequence::new(Bracket::List, items.iter().map(|item| item.clone().into().0))))
    }
}

impl<T: Into<Attribute> + Clone, const N: usize> From<[T; N]> for Attribute {
    fn from(items: [T; N]) -> Self {
        items[..].into()
    }
}

impl<T: Into<Attribute> + Clone> From<Vec<T>> for Attribute {
    fn from(items: Vec<T>) -> Self {
        items[..].into()
    }
}

/// A type as which [`Call::attribute`](crate::Call::attribute) reads. Sealed.
///
/// | Type | Reads |
/// |---|---|
/// | `usize`, `isize`, `i64` | An integer, which for `usize` cannot be negative |
/// | `f64`, [`Scalar`], `bool` | Any number |
/// | `String`, [`DType`] | A string; a type or its name |
/// | `Vec<T>` | A list, or one item alone |
/// | `[T; 2]` | A pair, or one item for both |
/// | `Option<T>` | Also `None` |
pub trait FromAttribute: sealed::Read {}

impl<T: sealed::Read> FromAttribute for T {}

mod sealed {
    pub trait Read: Sized {
        fn read(value: &super::Value) -> crate::Result<Self>;
    }
}

macro_rules! readers {
    ($($(<$item:ident>)? for $rust:ty = |$value:ident| $body:expr;)*) => {$(
        impl$(<$item: FromAttribute + Clone>)? sealed::Read for $rust {
            fn read($value: &Value) -> Result<Self> {
                $body
            }
        }
    )*};
}

readers! {
    for Value = |value| Ok(value.clone());
    for Scalar = |value| if let Value::Number(number) = value { Ok(*number) } else { Err(value.is_not("a number")) };
    for f64 = |value| Ok(value.read::<Scalar>()?.real()?.to_f64());
    for bool = |value| Ok(value.read::<f64>()? != 0.0);
    for i64 = |value| match value {
        Value::Number(whole @ (Scalar::Bool(_) | Scalar::Int(_) | Scalar::UInt(_))) => {
            whole.to_i128().try_into().map_err(|_| error!(Argument, "{whole} is too large"))
        }
        _ => Err(value.is_not("an integer")),
    };
    // Where `isize` is narrow this saturates: slices clamp, and every other use refuses so large a value.
    for isize = |value| Ok(value.read::<i64>()?.clamp(isize::MIN as i64, isize::MAX as i64) as isize);
    for usize = |value| {
        let whole = value.read::<i64>()?;
        let misfit = |_| if whole < 0 { error!(Argument, "{whole} is negative") } else { error!(Limit, "{whole} is too large") };
        whole.try_into().map_err(misfit)
    };
    for String = |value| if let Value::Text(text) = value { Ok(String::from(&**text)) } else { Err(value.is_not("a string")) };
    for DType = |value| match value {
        Value::DType(dtype) => Ok(*dtype),
        Value::Text(name) => name.parse(),
        _ => Err(value.is_not("a type, such as float32")),
    };
    <T> for Option<T> = |value| if let Value::None = value { Ok(None) } else { value.read().map(Some) };
    <T> for Vec<T> = |value| value.items().unwrap_or(std::slice::from_ref(value)).iter().map(Value::read).collect();
    <T> for [T; 2] = |value| match value.items().unwrap_or(std::slice::from_ref(value)) {
        [both] => both.read::<T>().map(|both| [both.clone(), both]),
        [first, second] => Ok([first.read()?, second.read()?]),
        items => Err(error!(Argument, "expected a number or a pair, found {} items", items.len())),
    };
}
