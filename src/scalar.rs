//! Numbers on the host, at full precision until they meet an array.

use std::fmt;

use half::{bf16, f16};

use crate::dtype::DType;
use crate::error::{Result, ensure};
use crate::halves;

/// A literal. It takes the type of the array beside it.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum Scalar {
    /// A truth value.
    Bool(bool),
    /// An integer.
    Int(i64),
    /// A floating-point number.
    Float(f64),
    /// An integer past the range of `i64`. A smaller `u64` converts to [`Int`](Scalar::Int).
    UInt(u64),
}

impl Scalar {
    pub(crate) fn to_f64(self) -> f64 {
        match self {
            Self::Bool(value) => f64::from(value),
            Self::Int(value) => value as f64,
            Self::Float(value) => value,
            Self::UInt(value) => value as f64,
        }
    }

    /// Rounds toward zero and saturates; NaN gives 0.
    pub(crate) fn to_i128(self) -> i128 {
        match self {
            Self::Bool(value) => value.into(),
            Self::Int(value) => value.into(),
            Self::Float(value) => value as i128,
            Self::UInt(value) => value.into(),
        }
    }

    /// The value of an integer or, as in Python, of a bool.
    pub(crate) fn integer(self) -> Option<i128> {
        (!matches!(self, Self::Float(_))).then(|| self.to_i128())
    }

    /// An integer, which saturates at the ends of the 64-bit types.
    pub(crate) fn whole(value: i128) -> Self {
        let value = value.clamp(i64::MIN.into(), u64::MAX.into());
        i64::try_from(value).map_or(Self::UInt(value as u64), Self::Int)
    }

    /// The type that this literal takes beside an array of `dtype`.
    pub(crate) fn dtype_beside(self, dtype: DType) -> DType {
        match self {
            Self::Int(_) | Self::UInt(_) if dtype == DType::Bool => DType::I32,
            Self::Float(_) => dtype.to_float(),
            _ => dtype,
        }
    }

    /// Converts to `dtype` as a cast does, but refuses a number of that type's own kind that it cannot hold.
    ///
    /// For a float type the result is a [`Float`](Scalar::Float): rounded once for `f16` and `bf16`, and otherwise
    /// with all the digits of an `f64`.
    pub fn convert(self, dtype: DType) -> Result<Self> {
        let (converted, fits) = match dtype.integer_range() {
            _ if dtype == DType::Bool => (Self::Bool(self.to_f64() != 0.0), true),
            Some((low, high)) => {
                let value = self.to_i128().clamp(low, high);
                (Self::whole(value), value == self.to_i128() || matches!(self, Self::Float(_)))
            }
            None => {
                let value = self.to_f64();
                let rounded = match dtype {
                    DType::F16 => halves::round_f16(halves::odd_f32(value)).into(),
                    DType::BF16 => halves::round_bf16(halves::odd_f32(value)).into(),
                    DType::F32 => (value as f32).into(),
                    _ => value,
                };
                // Registers are wider than halves, so nothing would round those later.
                (Self::Float(if dtype.is_half() { rounded } else { value }), rounded.is_finite() == value.is_finite())
            }
        };
        ensure!(fits, Type, "the literal {self} does not fit in {dtype}");
        Ok(converted)
    }

    /// The bits of a converted value in a kernel's register, the low word first. Only 64-bit types need the second.
    pub(crate) fn to_words(self, dtype: DType) -> [u32; 2] {
        let bits = match dtype.register() {
            DType::F32 => (self.to_f64() as f32).to_bits().into(),
            DType::F64 => self.to_f64().to_bits(),
            _ => self.to_i128() as u64,
        };
        [bits as u32, (bits >> 32) as u32]
    }

    /// The element of this type that has these bits.
    pub(crate) fn from_bits(bits: u64, dtype: DType) -> Self {
        let unused = 64 - 8 * dtype.size();
        match dtype {
            DType::Bool => Self::Bool(bits != 0),
            DType::F16 => f16::from_bits(bits as u16).into(),
            DType::BF16 => bf16::from_bits(bits as u16).into(),
            DType::F32 => f32::from_bits(bits as u32).into(),
            DType::F64 => f64::from_bits(bits).into(),
            _ if dtype.facts().kind == crate::dtype::Kind::Signed => Self::Int((bits << unused) as i64 >> unused),
            _ => bits.into(),
        }
    }
}

impl fmt::Display for Scalar {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Bool(value) => value.fmt(f),
            Self::Int(value) => value.fmt(f),
            Self::UInt(value) => value.fmt(f),
            Self::Float(value) => fmt::Debug::fmt(value, f),
        }
    }
}

macro_rules! conversions {
    ($($rust:ty => $variant:ident),*) => {$(
        impl From<$rust> for Scalar {
            fn from(value: $rust) -> Self {
                Self::$variant(value.into())
            }
        }
    )*};
}

conversions!(bool => Bool, u8 => Int, i32 => Int, u32 => Int, i64 => Int, f32 => Float, f64 => Float);
conversions!(i8 => Int, i16 => Int, u16 => Int, f16 => Float, bf16 => Float);

impl From<u64> for Scalar {
    fn from(value: u64) -> Self {
        Self::whole(value.into())
    }
}

impl From<usize> for Scalar {
    fn from(value: usize) -> Self {
        i64::try_from(value).map_or(Self::Float(value as f64), Self::Int)
    }
}
