//! Element types, and how they combine.

mod inspection;

use std::fmt;
use std::str::FromStr;

use half::slice::HalfFloatSliceExt;
use half::{bf16, f16};
use num_complex::{Complex32, Complex64};

pub use self::inspection::{FloatInfo, result_type};
use crate::error::{Error, Result, error};

/// The type of an array's elements. Not every device has the 64-bit ones; see [`dtypes`](crate::DeviceInfo::dtypes).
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
    /// `i64`.
    I64,
    /// [`f16`](struct@f16): 11 significant bits, up to 65504. Each operation works in `f32` and rounds its result.
    F16,
    /// [`bf16`]: 8 significant bits, with the range of `f32`. Each operation works in `f32` and rounds its result.
    BF16,
    /// `f32`.
    F32,
    /// `f64`.
    F64,
    /// `i8`.
    I8,
    /// `i16`.
    I16,
    /// `u16`.
    U16,
    /// `u64`.
    U64,
    /// NumPy's `complex64`, and [`Complex32`] in Rust: two `f32`.
    C64,
    /// NumPy's `complex128`, and [`Complex64`] in Rust: two `f64`.
    C128,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Kind {
    Bool,
    Signed,
    Unsigned,
    Float,
    Complex,
}

/// What a GPU must have for a type, beyond plain WebGPU.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Capability {
    Int64,
    /// Kernels on `f64` work on its bits too, so this takes 64-bit integers as well.
    Float64,
}

/// How WGSL's buffers of 32-bit words hold a type.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Packing {
    /// As its register.
    None,
    /// Four to a word.
    Bytes,
    /// Two to a word. The libraries convert them with functions whose names have this stem.
    Halves(&'static str),
}

/// All that the rest of the crate may know of a type.
pub(crate) struct Facts {
    name: &'static str,
    pub kind: Kind,
    size: usize,
    /// The type that holds a value of it inside a kernel.
    register: DType,
    pub packing: Packing,
    /// What its buffers are made of, in WGSL and in OpenCL C.
    pub storage: [&'static str; 2],
    pub needs: Option<Capability>,
}

impl DType {
    /// Every type.
    pub const ALL: &'static [DType] = {
        use DType::*;
        &[Bool, U8, I32, U32, I64, F16, BF16, F32, F64, I8, I16, U16, U64, C64, C128]
    };

    #[inline]
    pub(crate) const fn facts(self) -> &'static Facts {
        use {Capability::*, DType as T, Kind::*, Packing as P};

        macro_rules! table {
            ($($dtype:ident: $name:literal $kind:ident $size:literal $register:ident, $packing:expr, $storage:expr, $needs:expr;)*) => {
                match self {$(
                    T::$dtype => &Facts { name: $name, kind: $kind, size: $size, register: T::$register, packing: $packing, storage: $storage, needs: $needs },
                )*}
            };
        }
        table! {
            Bool: "bool"     Bool     1 U32, P::Bytes,          ["u32", "uchar"],  None;
            U8:   "uint8"    Unsigned 1 U32, P::Bytes,          ["u32", "uchar"],  None;
            I8:   "int8"     Signed   1 I32, P::Bytes,          ["u32", "char"],   None;
            I16:  "int16"    Signed   2 I32, P::Halves("i16"),  ["u32", "ushort"], None;
            U16:  "uint16"   Unsigned 2 U32, P::Halves("u16"),  ["u32", "ushort"], None;
            I32:  "int32"    Signed   4 I32, P::None,           ["i32", "int"],    None;
            U32:  "uint32"   Unsigned 4 U32, P::None,           ["u32", "uint"],   None;
            I64:  "int64"    Signed   8 I64, P::None,           ["i64", "long"],   Some(Int64);
            U64:  "uint64"   Unsigned 8 U64, P::None,           ["u64", "ulong"],  Some(Int64);
            F16:  "float16"  Float    2 F32, P::Halves("f16"),  ["u32", "ushort"], None;
            BF16: "bfloat16" Float    2 F32, P::Halves("bf16"), ["u32", "ushort"], None;
            F32:  "float32"  Float    4 F32, P::None,           ["f32", "float"],  None;
            F64:  "float64"  Float    8 F64, P::None,           ["f64", "double"], Some(Float64);
            C64:  "complex64"  Complex 8  C64,  P::None,        ["complex64", "float2"],   None;
            C128: "complex128" Complex 16 C128, P::None,        ["complex128", "double2"], Some(Float64);
        }
    }

    /// NumPy's name for the type.
    pub const fn name(self) -> &'static str {
        self.facts().name
    }

    /// Bytes per element, on the host and on every device.
    pub const fn size(self) -> usize {
        self.facts().size
    }

    /// Whether this is a real floating-point type.
    pub const fn is_float(self) -> bool {
        matches!(self.facts().kind, Kind::Float)
    }

    /// Whether this is a complex type.
    pub const fn is_complex(self) -> bool {
        matches!(self.facts().kind, Kind::Complex)
    }

    /// Whether this is a float or a complex type, and so has derivatives.
    pub(crate) const fn is_inexact(self) -> bool {
        self.is_float() || self.is_complex()
    }

    /// The type of a complex number's parts, or else the type itself.
    pub(crate) const fn part(self) -> Self {
        match self {
            Self::C64 => Self::F32,
            Self::C128 => Self::F64,
            real => real,
        }
    }

    /// The complex type that this one is promoted to.
    pub(crate) const fn to_complex(self) -> Self {
        if matches!(self.part(), Self::F64) { Self::C128 } else { Self::C64 }
    }

    /// Whether this is a float that kernels hold in a wider one.
    pub(crate) const fn is_half(self) -> bool {
        self.is_float() && self.is_packed()
    }

    /// Whether an element is only part of a word.
    pub(crate) const fn is_packed(self) -> bool {
        !matches!(self.facts().packing, Packing::None)
    }

    /// The type in which sums and other work of several steps are done: `f32` for a half, or else the type itself.
    pub(crate) const fn unhalved(self) -> Self {
        if self.is_float() { self.register() } else { self }
    }

    /// The type that holds a value of this one inside a kernel.
    pub(crate) const fn register(self) -> Self {
        self.facts().register
    }

    /// The number of 32-bit words in its register.
    pub(crate) const fn words(self) -> usize {
        self.register().size() / size_of::<u32>()
    }

    /// What an instruction on it takes beside one on `f32`, on a consumer's GPU.
    pub(crate) fn relative_cost(self) -> u64 {
        match self.facts().needs {
            None => 1,
            Some(Capability::Int64) => 4,
            Some(Capability::Float64) => 32,
        }
    }

    /// The float type that takes as many registers.
    pub(crate) const fn float_of_its_register(self) -> Self {
        if self.part().words() == 2 { Self::F64 } else { Self::F32 }
    }

    /// The result type of a floating-point function of this type.
    pub(crate) const fn to_float(self) -> Self {
        if self.is_inexact() { self } else { Self::F32 }
    }

    /// The smallest and largest value of an integer type or `bool`.
    pub(crate) const fn integer_range(self) -> Option<(i128, i128)> {
        let values = 1 << (8 * self.part().size());
        match self.facts().kind {
            Kind::Bool => Some((0, 1)),
            Kind::Signed => Some((-values / 2, values / 2 - 1)),
            Kind::Unsigned => Some((0, values - 1)),
            Kind::Float | Kind::Complex => None,
        }
    }

    /// The integer type of this size and kind.
    pub(crate) fn integer_of_its_size(self, kind: Kind) -> Self {
        let found = Self::ALL.iter().find(|dtype| dtype.facts().kind == kind && dtype.size() == self.size());
        found.copied().unwrap_or(self)
    }

    /// The type in which these meet: a complex or a float type if there is one, else the narrowest integer type that
    /// holds them all. That has 64 bits only if one of them does, since a device may lack it.
    pub(crate) fn common(dtypes: impl Iterator<Item = Self> + Clone) -> Result<Self> {
        if dtypes.clone().any(Self::is_inexact) {
            return Ok(Self::common_float(dtypes));
        }
        let range = |dtype: &Self| dtype.integer_range().unwrap_or_default();
        let highest = dtypes.clone().max_by_key(|dtype| range(dtype).1).unwrap_or(Self::Bool);
        let lowest = dtypes.min_by_key(|dtype| range(dtype).0).unwrap_or(Self::Bool);
        let holds_both = |dtype: &Self| range(dtype).0 <= range(&lowest).0 && range(dtype).1 >= range(&highest).1;
        let found = [highest, Self::I16, Self::I32].into_iter().find(holds_both);
        found.ok_or_else(|| error!(Type, "{lowest} and {highest} have no common type; convert one with astype"))
    }

    /// The type that holds all the floats and complex types among these, or `f32` if there are none.
    pub(crate) fn common_float(dtypes: impl Iterator<Item = Self>) -> Self {
        let meet = |a: Self, b: Self| {
            let part = if [a.part(), b.part()].contains(&Self::F64) { Self::F64 } else { Self::F32 };
            match a.is_complex() || b.is_complex() {
                _ if a == b => a,
                true => part.to_complex(),
                false => part,
            }
        };
        dtypes.filter(|dtype| dtype.is_inexact()).reduce(meet).unwrap_or(Self::F32)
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

/// A Rust type that arrays can hold: an [`Element`], a [`Complex32`] or a [`Complex64`]. Sealed.
pub trait Storable:
    sealed::Bytes + Copy + PartialEq + fmt::Debug + Into<crate::Scalar> + Send + Sync + 'static
{
}

/// A real [`Storable`] type, and so one with an order. Sealed.
pub trait Element: Storable + PartialOrd {
    /// The matching run-time type.
    const DTYPE: DType;
}

/// A floating-point [`Element`]. Sealed.
pub trait Float: Element {}

impl Float for f16 {}
impl Float for bf16 {}
impl Float for f32 {}
impl Float for f64 {}

mod sealed {
    pub trait Bytes: Sized {
        const STORED_AS: super::DType;

        /// A type of the same size that any bits are valid for.
        type Plain: bytemuck::Pod + Send;

        fn to_bytes(values: &[Self]) -> &[u8];
        /// Converts in place.
        fn from_plain(values: Vec<Self::Plain>) -> Vec<Self>;
    }
}

macro_rules! storables {
    ($($rust:ty => $dtype:ident as $plain:ty $(, out by $to:ident)? $(, in by $from:expr)?;)*) => {$(
        impl Storable for $rust {}

        impl sealed::Bytes for $rust {
            const STORED_AS: DType = DType::$dtype;

            type Plain = $plain;

            fn to_bytes(values: &[Self]) -> &[u8] {
                bytemuck::cast_slice(values$(.$to())?)
            }

            fn from_plain(values: Vec<$plain>) -> Vec<Self> {
                values$(.into_iter().map($from).collect())?
            }
        }
    )*};
}

storables! {
    bool => Bool as u8, in by |byte| byte != 0;
    u8 => U8 as u8;
    i8 => I8 as i8;
    i16 => I16 as i16;
    u16 => U16 as u16;
    i32 => I32 as i32;
    u32 => U32 as u32;
    i64 => I64 as i64;
    u64 => U64 as u64;
    f16 => F16 as u16, out by reinterpret_cast, in by f16::from_bits;
    bf16 => BF16 as u16, out by reinterpret_cast, in by bf16::from_bits;
    f32 => F32 as f32;
    f64 => F64 as f64;
    Complex32 => C64 as Complex32;
    Complex64 => C128 as Complex64;
}

macro_rules! elements {
    ($($rust:ty),*) => {$(
        impl Element for $rust {
            const DTYPE: DType = <Self as sealed::Bytes>::STORED_AS;
        }
    )*};
}

elements!(bool, u8, i8, i16, u16, i32, u32, i64, u64, f16, bf16, f32, f64);
