//! Arithmetic, bitwise operations and comparisons, and Rust's operators for them.

use std::ops;

use num_complex::Complex64;

use super::host_math as host;
use super::maths::quotient;
use crate::dtype::DType;
use crate::engine::{Array, Operand};
use crate::error::ensure;

// Signed overflow is undefined in OpenCL C, so signed arithmetic goes through unsigned.
table! { OPERATORS:
    /// The sum, as `a + b`.
    add(a, b): Same = [
        F32 | F64 | C64 | C128 ("a + b", "a + b", |a: T, b: T| a + b),
        I32 | I64 ("a + b", "as_{C}(as_{UC}(a) + as_{UC}(b))", T::wrapping_add),
        U32 | U64 ("a + b", "a + b", T::wrapping_add),
    ] => |_| [1, 1];
    /// The difference, as `a - b`.
    subtract(a, b): Number = [
        F32 | F64 | C64 | C128 ("a - b", "a - b", |a: T, b: T| a - b),
        I32 | I64 ("a - b", "as_{C}(as_{UC}(a) - as_{UC}(b))", T::wrapping_sub),
        U32 | U64 ("a - b", "a - b", T::wrapping_sub),
    ] => |_| [1, -1];
    /// The product, as `a * b`.
    multiply(a, b): Same = [
        F32 | F64 ("a * b", "a * b", |a: T, b: T| a * b),
        C64 | C128 ("multiply_{T}(a, b)", "({C}2)(a.x * b.x - a.y * b.y, a.x * b.y + a.y * b.x)", |a: T, b: T| a * b),
        I32 | I64 ("a * b", "as_{C}(as_{UC}(a) * as_{UC}(b))", T::wrapping_mul),
        U32 | U64 ("a * b", "a * b", T::wrapping_mul),
    ] => |_| [b, a];
    /// The quotient in a float type, as `a / b`.
    divide(a, b): Float = [F32 | F64 ("divide_{T}(a, b)", "a / b", |a: T, b: T| a / b)] => |y| [1.0 / b, -y / b];
    /// The remainder with the sign of `b`, as `a % b`.
    remainder(a, b): Number = [
        F32 | F64 ("remainder_{T}(a, b)", "remainder_{T}(a, b)", |a: T, b: T| host::remainder(a.into(), b.into()) as T),
        I32 | I64 ("remainder_{T}(a, b)", "remainder_{T}(a, b)", |a: T, b: T| {
            host::integer_remainder(a.into(), b.into()) as T
        }),
        U32 | U64 ("remainder_{T}(a, b)", "remainder_{T}(a, b)", |a: T, b: T| a % b.max(1)),
    ] => |y| [1, -quotient(a, b, y)];
    /// The opposite, as `-a`.
    negative(a): Number = [
        F32 | F64 | C64 | C128 ("-a", "-a", |a: T| -a),
        I32 | I64 ("-a", "as_{C}(-as_{UC}(a))", T::wrapping_neg),
        U32 | U64 ("0 - a", "-a", T::wrapping_neg),
    ] => |_| [-1];
    /// The bits that both have, as `a & b`.
    bitwise_and(a, b): Same = [I32 | U32 | I64 | U64 ("a & b", "a & b", |a: T, b: T| a & b)];
    /// The bits that either has, as `a | b`.
    bitwise_or(a, b): Same = [I32 | U32 | I64 | U64 ("a | b", "a | b", |a: T, b: T| a | b)];
    /// The bits that differ, as `a ^ b`.
    bitwise_xor(a, b): Same = [I32 | U32 | I64 | U64 ("a ^ b", "a ^ b", |a: T, b: T| a ^ b)];
    /// The other bits, or the other truth value, as `~a`.
    invert(a): Same = [Bool ("a ^ 1u", "a ^ 1", |a: T| a ^ 1), I32 | U32 | I64 | U64 ("~a", "~a", |a: T| !a)];
    /// The bits moved up, as `a << b`.
    left_shift(a, b): Number = [
        I32 | U32 | I64 | U64 ("left_shift_{T}(a, b)", "left_shift_{T}(a, b)", |a: T, b: T| a.unbounded_shl(host::count(b))),
    ];
    /// The bits moved down, as `a >> b`.
    right_shift(a, b): Number = [
        I32 | U32 | I64 | U64 ("right_shift_{T}(a, b)", "right_shift_{T}(a, b)", |a: T, b: T| a.unbounded_shr(host::count(b))),
    ];
}

table! { methods NAMED:
    /// Division that rounds down: Python's `//`. Integers give 0 for a zero divisor.
    floor_divide(a, divisor): Number = [
        F32 | F64 ("floor_divide_{T}(a, b)", "floor_divide_{T}(a, b)", |a: T, b: T| {
            host::floor_divide(a.into(), b.into()) as T
        }),
        I32 | I64 ("floor_divide_{T}(a, b)", "floor_divide_{T}(a, b)", |a: T, b: T| {
            host::integer_floor_divide(a.into(), b.into()) as T
        }),
        U32 | U64 ("floor_divide_{T}(a, b)", "floor_divide_{T}(a, b)", |a: T, b: T| a.checked_div(b).unwrap_or(0)),
    ] => |_| [0, 0];
    /// `==`, element by element.
    equal(a, other): Compare = [
        F32 | F64 ("u32(equal_{T}(a, b))", "a == b", |a: T, b: T| u32::from(a == b)),
        I32 | U32 | I64 | U64 ("u32(a == b)", "a == b", |a: T, b: T| u32::from(a == b)),
    ];
    /// `<`, element by element.
    less(a, other): Compare = [
        F32 | F64 ("u32(less_{T}(a, b))", "a < b", |a: T, b: T| u32::from(a < b)),
        I32 | U32 | I64 | U64 ("u32(a < b)", "a < b", |a: T, b: T| u32::from(a < b)),
    ];
    /// `<=`, element by element.
    less_equal(a, other): Compare = [
        F32 | F64 ("u32(less_equal_{T}(a, b))", "a <= b", |a: T, b: T| u32::from(a <= b)),
        I32 | U32 | I64 | U64 ("u32(a <= b)", "a <= b", |a: T, b: T| u32::from(a <= b)),
    ];
    /// `!=`, element by element.
    not_equal(a, other): Compare = { a.zip("equal", other).map("invert") };
    /// `>`, element by element.
    greater(a, other): Compare = { other.zip("less", a) };
    /// `>=`, element by element.
    greater_equal(a, other): Compare = { other.zip("less_equal", a) };
    /// The number itself, as `+a`.
    positive(a): Number = { a.clone() };
    /// Where neither is zero.
    logical_and(a, other): Logical = { a.zip("bitwise_and", other) };
    /// Where either is not zero.
    logical_or(a, other): Logical = { a.zip("bitwise_or", other) };
    /// Where exactly one is not zero.
    logical_xor(a, other): Logical = { a.zip("bitwise_xor", other) };
    /// Where it is zero.
    logical_not(a): Logical = { a.map("invert") };
    /// `yes` where the condition is true, and `no` elsewhere: NumPy's `where`.
    select(condition, yes, no): Select = [
        F32 | F64 | I32 | U32 | I64 | U64 | C64 | C128 ("select(c, b, a != 0u)", "a ? b : c", |a: u32, b: T, c: T| {
            if a != 0 { b } else { c }
        }),
    ] => |_| [0, condition, condition.map("invert")];
}

/// The new value of an assignment's target.
#[track_caller]
fn updated(old: &Array, new: &Array, operation: &str) -> Array {
    new.derive(operation, || {
        ensure!(
            new.shape() == old.shape(),
            Shape,
            "a result of shape {:?} cannot update {:?}",
            new.shape(),
            old.shape()
        );
        let kind = |dtype: DType| (dtype.is_float(), dtype.is_complex(), dtype == DType::Bool);
        ensure!(
            kind(new.dtype()) == kind(old.dtype()),
            Type,
            "a result of {} cannot update {}",
            new.dtype(),
            old.dtype()
        );
        Ok(new.astype(old.dtype()))
    })
}

macro_rules! binary {
    ($($operator:ident $method:ident, $assign:ident $assign_method:ident, $name:literal;)*) => {$(
        binary!(@on Array, $operator $method $name);
        binary!(@on &Array, $operator $method $name);

        /// As in NumPy, the array keeps its shape and type, and it is an error if it cannot.
        impl<T: Into<Operand>> ops::$assign<T> for Array {
            #[track_caller]
            fn $assign_method(&mut self, other: T) {
                *self = updated(self, &ops::$operator::$method(&*self, other), $name);
            }
        }
    )*};
    (@on $array:ty, $operator:ident $method:ident $name:literal) => {
        impl<T: Into<Operand>> ops::$operator<T> for $array {
            type Output = Array;

            #[track_caller]
            fn $method(self, other: T) -> Array {
                self.device().clone().call($name, [Operand::from(self), other.into()], None)
            }
        }
    };
}

binary! {
    Add add, AddAssign add_assign, "add";
    Sub sub, SubAssign sub_assign, "subtract";
    Mul mul, MulAssign mul_assign, "multiply";
    Div div, DivAssign div_assign, "divide";
    Rem rem, RemAssign rem_assign, "remainder";
    BitAnd bitand, BitAndAssign bitand_assign, "bitwise_and";
    BitOr bitor, BitOrAssign bitor_assign, "bitwise_or";
    BitXor bitxor, BitXorAssign bitxor_assign, "bitwise_xor";
    Shl shl, ShlAssign shl_assign, "left_shift";
    Shr shr, ShrAssign shr_assign, "right_shift";
}

/// A number on the left has one type of each kind, or `(2.0 * &x).sqrt()` would be ambiguous.
macro_rules! number_on_the_left {
    ($number:ty, $array:ty: $($operator:ident $method:ident $name:literal),*) => {$(
        impl ops::$operator<$array> for $number {
            type Output = Array;

            #[track_caller]
            fn $method(self, array: $array) -> Array {
                array.device().clone().call($name, [Operand::from(self), array.into()], None)
            }
        }
    )*};
}

macro_rules! unary_and_reflected {
    ($($array:ty),*) => {$(
        number_on_the_left!(f64, $array: Add add "add", Sub sub "subtract", Mul mul "multiply", Div div "divide", Rem rem "remainder");
        number_on_the_left!(Complex64, $array: Add add "add", Sub sub "subtract", Mul mul "multiply", Div div "divide");
        number_on_the_left!(i64, $array: Add add "add", Sub sub "subtract", Mul mul "multiply", Div div "divide", Rem rem "remainder");

        impl ops::Neg for $array {
            type Output = Array;

            #[track_caller]
            fn neg(self) -> Array {
                self.device().clone().call("negative", [self], None)
            }
        }

        impl ops::Not for $array {
            type Output = Array;

            #[track_caller]
            fn not(self) -> Array {
                self.device().clone().call("invert", [self], None)
            }
        }
    )*};
}

unary_and_reflected!(Array, &Array);
