//! Numbers on the host, at full precision until they meet an array.

use std::fmt;

use half::{bf16, f16};
use num_complex::{Complex32, Complex64};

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
    /// A complex number.
    Complex(Complex64),
}

impl Scalar {
    /// Of a complex number, that is its real part.
    pub(crate) fn to_f64(self) -> f64 {
        match self {
            Self::Bool(value) => f64::from(value),
            Self::Int(value) => value as f64,
            Self::Float(value) => value,
            Self::UInt(value) => value as f64,
            Self::Complex(value) => value.re,
        }
    }

    pub(crate) fn to_complex(self) -> Complex64 {
        if let Self::Complex(value) = self { value } else { self.to_f64().into() }
    }

    pub(crate) fn is_complex(self) -> bool {
        matches!(self, Self::Complex(_))
    }

    /// The number, unless it is complex.
    pub(crate) fn real(self) -> Result<Self> {
        ensure!(!self.is_complex(), Type, "expected a real number, found {self}");
        Ok(self)
    }

    /// Rounds toward zero and saturates; NaN gives 0.
    pub(crate) fn to_i128(self) -> i128 {
        match self {
            Self::Bool(value) => value.into(),
            Self::Int(value) => value.into(),
            Self::Float(value) => value as i128,
            Self::UInt(value) => value.into(),
            Self::Complex(value) => value.re as i128,
        }
    }

    /// The value of an integer or, as in Python, of a bool.
    pub(crate) fn integer(self) -> Option<i128> {
        (!matches!(self, Self::Float(_) | Self::Complex(_))).then(|| self.to_i128())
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
            Self::Complex(_) => dtype.to_complex(),
            _ => dtype,
        }
    }

    /// Converts to `dtype` as a cast does, but refuses a number of that type's own kind that it cannot hold, and a
    /// complex number for a real type.
    ///
    /// For a float type the result is a [`Float`](Scalar::Float): rounded once for `f16` and `bf16`, and otherwise
    /// with all the digits of an `f64`.
    pub fn convert(self, dtype: DType) -> Result<Self> {
        let (converted, fits) = match dtype.integer_range() {
            _ if dtype == DType::Bool => (Self::Bool(self.to_complex() != Complex64::ZERO), true),
            _ if dtype.is_complex() => {
                let value = self.to_complex();
                let fits = [value.re, value.im].iter().all(|&part| Self::Float(part).convert(dtype.part()).is_ok());
                (Self::Complex(value), fits)
            }
            _ if self.is_complex() => (self, false),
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

    /// The bits of a converted real value in a kernel's register, the low word first. Only 64-bit types need the second.
    pub(crate) fn to_words(self, dtype: DType) -> [u32; 2] {
        let bits = match dtype.register() {
            DType::F32 => (self.to_f64() as f32).to_bits().into(),
            DType::F64 => self.to_f64().to_bits(),
            _ => self.to_i128() as u64,
        };
        [bits as u32, (bits >> 32) as u32]
    }

    /// The element of this type that has these bytes. Each part of a complex number has that order.
    pub(crate) fn from_bytes(bytes: &[u8], dtype: DType, big_endian: bool) -> Self {
        if dtype.is_complex() {
            let (re, im) = bytes.split_at(bytes.len() / 2);
            let [re, im] = [re, im].map(|part| Self::from_bytes(part, dtype.part(), big_endian).to_f64());
            return Self::Complex(Complex64::new(re, im));
        }
        let append = |bits: u64, &byte: &u8| bits << 8 | u64::from(byte);
        let bits = if big_endian { bytes.iter().fold(0, append) } else { bytes.iter().rfold(0, append) };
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
            Self::Complex(value) => write!(f, "({:?}{:+?}j)", value.re, value.im),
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
conversions!(i8 => Int, i16 => Int, u16 => Int, f16 => Float, bf16 => Float, Complex64 => Complex);

impl From<Complex32> for Scalar {
    fn from(value: Complex32) -> Self {
        Self::Complex(Complex64::new(value.re.into(), value.im.into()))
    }
}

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
