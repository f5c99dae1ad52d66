//! What a program can ask about types, by the names of the Array API standard.

use std::ops::RangeInclusive;

use half::{bf16, f16};

use super::{DType, Kind};
use crate::error::{Result, error};

/// The limits of a float type, from [`DType::finfo`].
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct FloatInfo {
    /// The distance from 1 to the next number.
    pub eps: f64,
    /// The largest finite number.
    pub max: f64,
    /// The smallest positive number that has all its digits.
    pub smallest_normal: f64,
}

/// The type in which arrays of these types meet, as in a sum of them.
pub fn result_type(dtypes: impl IntoIterator<Item = DType>) -> Result<DType> {
    DType::common(dtypes.into_iter().collect::<Vec<_>>().into_iter())
}

impl DType {
    /// The limits of a float type, or of a complex type's parts.
    pub fn finfo(self) -> Option<FloatInfo> {
        macro_rules! of {
            ($float:ty) => {
                [<$float>::EPSILON, <$float>::MAX, <$float>::MIN_POSITIVE].map(f64::from)
            };
        }
        let [eps, max, smallest_normal] = match self.part() {
            Self::F16 => of!(f16),
            Self::BF16 => of!(bf16),
            Self::F32 => of!(f32),
            Self::F64 => of!(f64),
            _ => return None,
        };
        Some(FloatInfo { eps, max, smallest_normal })
    }

    /// The values of an integer type.
    pub fn iinfo(self) -> Option<RangeInclusive<i128>> {
        self.integer_range().filter(|_| self != Self::Bool).map(|(low, high)| low..=high)
    }

    /// Whether the other type holds every value of this one.
    pub fn can_cast(self, to: Self) -> bool {
        match (self.integer_range(), to.integer_range(), to.finfo()) {
            (Some((low, high)), Some((lowest, highest)), _) => lowest <= low && high <= highest,
            (Some((_, high)), _, Some(float)) => high as f64 <= 2.0 / float.eps,
            _ => to.is_inexact() && Self::common_float([self, to].into_iter()) == to,
        }
    }

    /// Whether it is of a kind: `"bool"`, `"signed integer"`, `"unsigned integer"`, `"integral"`, `"real floating"`,
    /// `"complex floating"` or `"numeric"`.
    pub fn isdtype(self, kind: &str) -> Result<bool> {
        const KINDS: [(&str, &[Kind]); 7] = [
            ("bool", &[Kind::Bool]),
            ("signed integer", &[Kind::Signed]),
            ("unsigned integer", &[Kind::Unsigned]),
            ("integral", &[Kind::Signed, Kind::Unsigned]),
            ("real floating", &[Kind::Float]),
            ("complex floating", &[Kind::Complex]),
            ("numeric", &[Kind::Signed, Kind::Unsigned, Kind::Float, Kind::Complex]),
        ];
        let found = KINDS.iter().find(|(name, _)| *name == kind).map(|(_, kinds)| kinds.contains(&self.facts().kind));
        let names = || KINDS.map(|(name, _)| name).join("', '");
        found.ok_or_else(|| error!(Argument, "the kind '{kind}' is none of '{}'", names()))
    }
}
