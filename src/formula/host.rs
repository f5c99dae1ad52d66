//! Arithmetic on literals alone, in 64-bit integers, `f64` and pairs of those.

use std::cmp::Ordering;

use num_complex::Complex64;

use super::operator::{Binary, Unary};
use crate::ops::{floor_divide, remainder};
use crate::{Error, ErrorKind, Result, Scalar};

/// The functions that constants are commonly built with, so that `sqrt(2 / pi)` stays a literal at full precision.
pub(super) fn function(name: &str, argument: Scalar) -> Option<Scalar> {
    let function = match name {
        "sqrt" => f64::sqrt,
        "exp" => f64::exp,
        "log" | "ln" => f64::ln,
        "log2" => f64::log2,
        "log10" => f64::log10,
        "sin" => f64::sin,
        "cos" => f64::cos,
        "tan" => f64::tan,
        _ => return None,
    };
    Some(Scalar::Float(function(argument.real().ok()?.to_f64())))
}

pub(super) fn unary(operator: Unary, operand: Scalar) -> Result<Scalar> {
    match (operator, operand.integer()) {
        (Unary::Plus, Some(value)) => Ok(Scalar::whole(value)),
        (Unary::Plus, None) => Ok(operand),
        (Unary::Minus, Some(value)) => integers(Binary::Subtract, 0, value),
        (Unary::Minus, None) if operand.is_complex() => Ok(Scalar::Complex(-operand.to_complex())),
        (Unary::Minus, None) => Ok(Scalar::Float(-operand.to_f64())),
        (Unary::Invert, Some(value)) => integers(Binary::Subtract, -1, value),
        (Unary::Invert, None) => Err(Error::new(ErrorKind::Type, "`~` is not defined for floats")),
    }
}

pub(super) fn binary(operator: Binary, left: Scalar, right: Scalar) -> Result<Scalar> {
    if left.is_complex() || right.is_complex() {
        return complex(operator, left.to_complex(), right.to_complex());
    } else if operator.is_comparison() {
        return Ok(Scalar::Bool(holds(operator, compare(left, right))));
    }
    match (operator, left, right) {
        (Binary::Matmul, ..) => Err(Error::new(ErrorKind::Type, "`@` needs arrays, not numbers")),
        (Binary::And, Scalar::Bool(a), Scalar::Bool(b)) => Ok(Scalar::Bool(a & b)),
        (Binary::Or, Scalar::Bool(a), Scalar::Bool(b)) => Ok(Scalar::Bool(a | b)),
        (Binary::Xor, Scalar::Bool(a), Scalar::Bool(b)) => Ok(Scalar::Bool(a ^ b)),
        _ => match (left.integer(), right.integer()) {
            (Some(a), Some(b)) => integers(operator, a, b),
            _ => floats(operator, left.to_f64(), right.to_f64()),
        },
    }
}

pub(super) fn compare(left: Scalar, right: Scalar) -> Option<Ordering> {
    match (left.integer(), right.integer()) {
        (Some(a), Some(b)) => Some(a.cmp(&b)),
        _ if left.is_complex() || right.is_complex() => {
            (left.to_complex() == right.to_complex()).then_some(Ordering::Equal)
        }
        _ => left.to_f64().partial_cmp(&right.to_f64()),
    }
}

fn holds(comparison: Binary, order: Option<Ordering>) -> bool {
    match comparison {
        Binary::Less => order.is_some_and(Ordering::is_lt),
        Binary::LessEqual => order.is_some_and(Ordering::is_le),
        Binary::Greater => order.is_some_and(Ordering::is_gt),
        Binary::GreaterEqual => order.is_some_and(Ordering::is_ge),
        Binary::Equal => order.is_some_and(Ordering::is_eq),
        _ => order.is_none_or(Ordering::is_ne),
    }
}

fn integers(operator: Binary, a: i128, b: i128) -> Result<Scalar> {
    let exact = match operator {
        Binary::Add => Some(a + b),
        Binary::Subtract => Some(a - b),
        Binary::Multiply => a.checked_mul(b),
        Binary::FloorDivide | Binary::Remainder if b == 0 => Some(0),
        Binary::FloorDivide => Some((a * b.signum()).div_euclid(b.abs())),
        Binary::Remainder => Some((a * b.signum()).rem_euclid(b.abs()) * b.signum()),
        Binary::And => Some(a & b),
        Binary::Or => Some(a | b),
        Binary::Xor => Some(a ^ b),
        Binary::LeftShift | Binary::RightShift if b < 0 => {
            return Err(Error::new(ErrorKind::Argument, format!("cannot shift by the negative count {b}")));
        }
        Binary::LeftShift => a.checked_mul(1 << b.min(65)),
        Binary::RightShift => Some(a >> b.min(64)),
        // Past 64 only 0, 1 and -1 have a power that fits, and for those the exponent's parity decides.
        Binary::Power if b >= 0 => a.checked_pow(b.min(64 + b % 2) as u32),
        _ => return floats(operator, a as f64, b as f64),
    };
    exact.filter(|&value| Scalar::whole(value).to_i128() == value).map(Scalar::whole).ok_or_else(|| {
        Error::new(ErrorKind::Limit, format!("{a} {} {b} overflows a 64-bit integer", operator.symbol()))
    })
}

fn floats(operator: Binary, a: f64, b: f64) -> Result<Scalar> {
    Ok(Scalar::Float(match operator {
        Binary::Add => a + b,
        Binary::Subtract => a - b,
        Binary::Multiply => a * b,
        Binary::Divide => a / b,
        Binary::FloorDivide => floor_divide(a, b),
        Binary::Remainder => remainder(a, b),
        Binary::Power => a.powf(b),
        _ => return Err(Error::new(ErrorKind::Type, format!("`{}` is not defined for floats", operator.symbol()))),
    }))
}

fn complex(operator: Binary, a: Complex64, b: Complex64) -> Result<Scalar> {
    let symbol = operator.symbol();
    Ok(Scalar::Complex(match operator {
        Binary::Add => a + b,
        Binary::Subtract => a - b,
        Binary::Multiply => a * b,
        Binary::Divide if b.im == 0.0 => a / b.re,
        Binary::Divide => a.fdiv(b),
        Binary::Power if b == f64::from(b.re as i8).into() => {
            if b.re < 0.0 { a.finv() } else { a }.powu(b.re.abs() as u32)
        }
        Binary::Power => a.powc(b),
        Binary::Equal | Binary::NotEqual => return Ok(Scalar::Bool((a == b) == (operator == Binary::Equal))),
        _ if operator.is_comparison() => {
            return Err(Error::new(ErrorKind::Type, format!("`{symbol}` needs an order, which complex numbers lack")));
        }
        _ => return Err(Error::new(ErrorKind::Type, format!("`{symbol}` is not defined for complex numbers"))),
    }))
}
