//! Element types, and how they combine.

use std::fmt;
use std::str::FromStr;

use crate::error::{Error, Result, error};

/// The type of an array's elements.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum DType {
    /// `bool`, one byte each.
    Bool,
    /// `u8`.
    U8,
    /// `i32`.
    I32,
    /// `u32`.
    U32,
    /// `f32`.
    F32,
}

impl DType {
    /// Every type.
    pub const ALL: &'static [DType] = &[Self::Bool, Self::U8, Self::I32, Self::U32, Self::F32];

    /// NumPy's name for the type.
    pub const fn name(self) -> &'static str {
        match self {
            Self::Bool => "bool",
            Self::U8 => "uint8",
            Self::I32 => "int32",
            Self::U32 => "uint32",
            Self::F32 => "float32",
        }
    }

    /// Bytes per element, on the host and on every device.
    pub const fn size(self) -> usize {
        match self {
            Self::Bool | Self::U8 => 1,
            Self::I32 | Self::U32 | Self::F32 => 4,
        }
    }

    /// Whether this is a floating-point type.
    pub const fn is_float(self) -> bool {
        matches!(self, Self::F32)
    }

    /// The type that holds a value of this one inside a kernel.
    pub(crate) const fn register(self) -> Self {
        match self {
            Self::Bool | Self::U8 => Self::U32,
            wide => wide,
        }
    }

    /// The result type of a floating-point function of this type.
    pub(crate) const fn to_float(self) -> Self {
        if self.is_float() { self } else { Self::F32 }
    }

    /// The smallest and largest value of an integer type or `bool`.
    pub(crate) const fn integer_range(self) -> Option<(i64, i64)> {
        match self {
            Self::Bool => Some((0, 1)),
            Self::U8 => Some((0, u8::MAX as i64)),
            Self::I32 => Some((i32::MIN as i64, i32::MAX as i64)),
            Self::U32 => Some((0, u32::MAX as i64)),
            Self::F32 => None,
        }
    }

    /// The type in which these meet: a float if there is one, else the integer type that holds all the others.
    pub(crate) fn common(dtypes: impl Iterator<Item = Self> + Clone) -> Result<Self> {
        if let Some(float) = dtypes.clone().filter(|dtype| dtype.is_float()).max_by_key(|dtype| dtype.size()) {
            return Ok(float);
        }
        dtypes.into_iter().try_fold(Self::Bool, |a, b| match (a.integer_range(), b.integer_range()) {
            (Some(x), Some(y)) if x.0 <= y.0 && x.1 >= y.1 => Ok(a),
            (Some(x), Some(y)) if x.0 >= y.0 && x.1 <= y.1 => Ok(b),
            _ => Err(error!(Type, "{a} and {b} have no common type; convert one with astype")),
        })
    }
}

impl fmt::Display for DType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

impl FromStr for DType {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        Self::ALL.iter().copied().find(|dtype| dtype.name() == name).ok_or_else(|| {
            let names: Vec<_> = Self::ALL.iter().map(|dtype| dtype.name()).collect();
            error!(Type, "the type {name} is not supported; the types are {}", names.join(", "))
        })
    }
}

/// A Rust type that arrays can hold. Sealed.
pub trait Element:
    sealed::Bytes + Copy + PartialOrd + fmt::Debug + Into<crate::Scalar> + Send + Sync + 'static
{
    /// The matching run-time type.
    const DTYPE: DType;
}

/// A floating-point [`Element`]. Sealed.
pub trait Float: Element {}

impl Float for f32 {}

mod sealed {
    pub trait Bytes: Sized {
        fn to_bytes(values: &[Self]) -> &[u8];
        fn from_bytes(bytes: &[u8]) -> impl Iterator<Item = Self>;
    }
}

macro_rules! numbers {
    ($($rust:ty => $dtype:ident),*) => {$(
        impl Element for $rust {
            const DTYPE: DType = DType::$dtype;
        }

        impl sealed::Bytes for $rust {
            fn to_bytes(values: &[Self]) -> &[u8] {
                bytemuck::cast_slice(values)
            }

            fn from_bytes(bytes: &[u8]) -> impl Iterator<Item = Self> {
                bytes.as_chunks().0.iter().map(|&element| Self::from_ne_bytes(element))
            }
        }
    )*};
}

numbers!(u8 => U8, i32 => I32, u32 => U32, f32 => F32);

impl Element for bool {
    const DTYPE: DType = DType::Bool;
}

impl sealed::Bytes for bool {
    fn to_bytes(values: &[Self]) -> &[u8] {
        bytemuck::cast_slice(values)
    }

    fn from_bytes(bytes: &[u8]) -> impl Iterator<Item = Self> {
        bytes.iter().map(|&byte| byte != 0)
    }
}
