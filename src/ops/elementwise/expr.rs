//! Scalar expressions: the built-in elementwise functions without the registry.

use std::ops;

use smallvec::{SmallVec, smallvec};

use crate::dtype::DType;
use crate::engine::{Array, Call, Implementation, Operand};
use crate::error::{Result, error};

/// What an algorithm computes for each element, from its [operands](Call::expr) and numbers.
///
/// An expression broadcasts, converts and fuses as array operations do, but always means the built-in functions. So an
/// algorithm for `add` can use `+` without calling itself.
#[derive(Clone, Debug)]
#[must_use]
pub struct Expr(pub(in crate::ops) Array);

impl Call<'_> {
    /// An operand as an expression.
    pub fn expr(&self, operand: usize) -> Expr {
        let missing = || Array::failed(self.device(), error!(Argument, "there is no operand {operand}"));
        Expr(self.operands().get(operand).cloned().unwrap_or_else(missing))
    }
}

impl Implementation {
    /// One result, which fuses with the work around it.
    pub fn expression(result: Expr) -> Self {
        Self::composition([result.0])
    }
}

impl Expr {
    /// The elementwise function of this name, such as `tanh`, with one operand.
    pub fn map(&self, function: &str) -> Self {
        self.apply(function, smallvec![self.into()])
    }

    /// As `map`, for a row that may be only a part of others.
    pub(in crate::ops) fn map_internal(&self, function: &str) -> Self {
        self.or_failed(super::any_row(function).and_then(|row| row.apply(std::slice::from_ref(&self.0))))
    }

    /// As `zip`, for such a row.
    pub(in crate::ops) fn zip_internal(&self, function: &str, other: Self) -> Self {
        self.or_failed(super::any_row(function).and_then(|row| row.apply(&[self.0.clone(), other.0])))
    }

    /// The elementwise function of this name, such as `maximum` or `less`, with two operands.
    pub fn zip(&self, function: &str, other: impl Into<Operand>) -> Self {
        self.apply(function, smallvec![self.into(), other.into()])
    }

    /// `yes` where this is true, and `no` elsewhere.
    pub fn select(&self, yes: impl Into<Operand>, no: impl Into<Operand>) -> Self {
        self.apply("select", smallvec![self.into(), yes.into(), no.into()])
    }

    /// Converts as [`Array::astype`] does.
    pub fn astype(&self, dtype: DType) -> Self {
        self.or_failed(self.0.cast(dtype))
    }

    fn apply(&self, function: &str, operands: SmallVec<[Operand; 3]>) -> Self {
        let device = self.0.device();
        self.or_failed(super::row(function).and_then(|row| {
            let operands = row.literals().resolve(device, operands)?;
            operands.iter().try_for_each(|operand| operand.view().and_then(|_| device.ensure_holds(operand)))?;
            row.apply(&operands)
        }))
    }

    pub(in crate::ops) fn or_failed(&self, result: Result<Array>) -> Self {
        Self(result.unwrap_or_else(|error| Array::failed(self.0.device(), error)))
    }
}

impl From<Expr> for Operand {
    fn from(expr: Expr) -> Self {
        expr.0.into()
    }
}

impl From<&Expr> for Operand {
    fn from(expr: &Expr) -> Self {
        (&expr.0).into()
    }
}

macro_rules! operators {
    ($($operator:ident $method:ident $name:literal),*) => {$(
        operators!(@on Expr, $operator $method $name);
        operators!(@on &Expr, $operator $method $name);
    )*};
    (@on $expr:ty, $operator:ident $method:ident $name:literal) => {
        impl<T: Into<Operand>> ops::$operator<T> for $expr {
            type Output = Expr;

            fn $method(self, other: T) -> Expr {
                self.zip($name, other)
            }
        }

        impl ops::$operator<$expr> for f64 {
            type Output = Expr;

            fn $method(self, other: $expr) -> Expr {
                other.apply($name, smallvec![self.into(), other.clone().into()])
            }
        }
    };
}

operators!(Add add "add", Sub sub "subtract", Mul mul "multiply", Div div "divide");

impl ops::Neg for &Expr {
    type Output = Expr;

    fn neg(self) -> Expr {
        self.map("negative")
    }
}

impl ops::Neg for Expr {
    type Output = Expr;

    fn neg(self) -> Expr {
        -&self
    }
}
