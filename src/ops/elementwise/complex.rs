//! The parts of complex numbers, and which rows of the tables take them.

use num_complex::Complex64;

use super::{Body, Expr, Partial, Row, Typing, complex_maths, find};
use crate::codegen::{FROM_PARTS, REAL_PART};
use crate::dtype::DType;
use crate::engine::{Array, Operand};
use crate::error::Result;
use crate::ops::complex::refusal;

table! { methods NAMED:
    /// The real part.
    real(z): Part = { if z.0.dtype().is_complex() { z.map_internal("real_part") } else { z.clone() } };
    /// The imaginary part.
    imag(z): Part = { if z.0.dtype().is_complex() { z.map_internal("imaginary_part") } else { Expr(z.0.zeros_like()) } };
    /// The complex conjugate.
    conj(z): Same = { if z.0.dtype().is_complex() { z.map("real").with_imag(-z.map("imag")) } else { z.clone() } };
    /// The angle from the positive real axis, between −π and π.
    angle(z): FloatPart = { z.map("imag").zip("atan2", z.map("real")) };
}

table! { FROM_REALS:
    /// The complex numbers with these real and imaginary parts.
    complex(re, im): Complex = (FROM_PARTS) => |_| [1, Complex64::I];
}

table! { INTERNAL:
    real_part(z): Part = (REAL_PART) => |_| [1];
    imaginary_part(z): Part = [C64 | C128 ("a.y", "a.y", |a: T| a.im)] => |_| [-Complex64::I];
}

/// The rows made of others whose bodies hold for complex numbers too.
const GENERAL: &str = "angle conj exp2 imag not_equal positive real reciprocal square";

/// A row's body and derivative for a complex working type.
pub(super) fn definition(row: &'static Row, working: DType) -> Result<(&'static Body, Option<Partial>)> {
    let is_general = match &row.body {
        Body::Primitive(function) => row.typing != Typing::Complex && function.form(working).is_some(),
        Body::Derived(_) => GENERAL.split(' ').any(|name| name == row.name),
    };
    if is_general {
        Ok((&row.body, row.partial))
    } else if let Ok(own) = find(complex_maths::HOLOMORPHIC.iter(), row.name) {
        Ok((&own.body, own.partial.or(row.partial)))
    } else {
        let own = find(complex_maths::OTHERS.iter(), row.name).map_err(|_| refusal(row.name, working))?;
        Ok((&own.body, own.partial))
    }
}

impl Expr {
    /// The complex number that has this real part.
    pub(in crate::ops) fn with_imag(&self, im: impl Into<Operand>) -> Self {
        self.zip("complex", im)
    }

    pub(in crate::ops) fn parts(&self) -> [Self; 2] {
        [self.map("real"), self.map("imag")]
    }
}

impl Array {
    /// The complex numbers with these real and imaginary parts: `complex128` from `f64`, and otherwise `complex64`.
    ///
    /// ```
    /// use gridstride::num_complex::Complex32;
    /// # use gridstride::{Array, Device};
    /// let x = Array::from_slice(&Device::best()?, [2], &[3.0_f32, -1.0]);
    /// let z = Array::complex(&x, 4.0) * Complex32::I;
    /// assert_eq!(z.to_vec::<Complex32>()?, [Complex32::new(-4.0, 3.0), Complex32::new(-4.0, -1.0)]);
    /// # Ok::<(), gridstride::Error>(())
    /// ```
    #[track_caller]
    pub fn complex(re: &Array, im: impl Into<Operand>) -> Array {
        re.device().call("complex", [re.into(), im.into()], None)
    }
}
