//! The CPU's twins of the shaders' functions that Rust lacks, or has only one at a time. Narrower types convert to these and back.

use std::f64::consts::{LN_2, LOG2_E};

/// Whether a truncating division must go one further to round down.
fn overshoots<T: PartialOrd + Default>(rest: T, divisor: T) -> bool {
    let zero = T::default();
    rest != zero && (rest < zero) != (divisor < zero)
}

pub(crate) fn remainder(a: f64, b: f64) -> f64 {
    let rest = a % b;
    match rest {
        0.0 => rest.copysign(b),
        _ if overshoots(rest, b) => rest + b,
        _ => rest,
    }
}

pub(crate) fn floor_divide(a: f64, b: f64) -> f64 {
    if b == 0.0 {
        return a / b;
    }
    // With the exact remainder taken off, the quotient is an integer but for rounding.
    let rest = a % b;
    let quotient = (a - rest) / b - f64::from(overshoots(rest, b));
    if quotient == 0.0 {
        0.0_f64.copysign(a / b)
    } else {
        quotient.floor() + f64::from(quotient - quotient.floor() > 0.5)
    }
}

pub(super) fn integer_remainder(a: i64, b: i64) -> i64 {
    let rest = a.checked_rem(b).unwrap_or(0);
    if overshoots(rest, b) { rest + b } else { rest }
}

pub(super) fn integer_floor_divide(a: i64, b: i64) -> i64 {
    if b == 0 { 0 } else { a.wrapping_div(b) - i64::from(overshoots(a.wrapping_rem(b), b)) }
}

/// The low 64 bits of the power.
pub(super) fn integer_power(base: i128, exponent: i128) -> u64 {
    if exponent < 0 && base.unsigned_abs() != 1 {
        return 0;
    }
    // The standard function takes 32 bits of the exponent at a time.
    let (base, high, low) = (base as u64, (exponent.unsigned_abs() >> 32) as u32, exponent.unsigned_abs() as u32);
    let power = base.wrapping_pow(low);
    if high == 0 {
        power
    } else {
        power.wrapping_mul(base.wrapping_pow(high).wrapping_pow(1 << 16).wrapping_pow(1 << 16))
    }
}

/// The count of a shift. As in NumPy, a negative one is past the width.
pub(super) fn count(count: impl TryInto<u32>) -> u32 {
    count.try_into().unwrap_or(u32::MAX)
}

/// `libm` leaves the check of the domain to rounding, which lets some negative arguments through.
pub(super) fn acosh(a: f64) -> f64 {
    if a < 1.0 { f64::NAN } else { libm::acosh(a) }
}

/// `(n, q)` such that `e^x` is `2^n (1 + q)`, for `|x|` up to 170. It has no branch and calls nothing, so a loop of it
/// vectorises.
#[inline(always)]
fn exp_parts(x: f32) -> (i32, f32) {
    // Adding this leaves the nearest integer in the low bits.
    const ROUNDER: f32 = (3 << 22) as f32;
    // So short that its multiples are exact.
    const LN_2_HEAD: f32 = 355.0 / 512.0;
    let rounded = x * LOG2_E as f32 + ROUNDER;
    let whole = rounded - ROUNDER;
    let r = (x - whole * LN_2_HEAD) - whole * (LN_2 - LN_2_HEAD as f64) as f32;
    let (r2, pair) = (r * r, |low: f32, high: f32| 1.0 / low + r * (1.0 / high));
    let series = pair(2.0, 6.0) + r2 * (pair(24.0, 120.0) + r2 * pair(720.0, 5040.0));
    (rounded.to_bits().wrapping_sub(ROUNDER.to_bits()) as i32, r + r2 * series)
}

#[inline(always)]
fn power_of_two(exponent: i32) -> f32 {
    f32::from_bits((exponent.wrapping_add(127) as u32) << 23)
}

#[inline(always)]
pub(super) fn exp(a: f32) -> f32 {
    let (n, excess) = exp_parts(a.clamp(-110.0, 110.0));
    // In two steps, each of which is within the range of an exponent.
    (1.0 + excess) * power_of_two(n >> 1) * power_of_two(n - (n >> 1))
}

#[inline(always)]
pub(super) fn tanh(a: f32) -> f32 {
    let (n, excess) = exp_parts(2.0 * a.abs().clamp(0.0, 10.0));
    let power = f64::from(power_of_two(n));
    let less_one = (power - 1.0) + power * f64::from(excess);
    ((less_one / (less_one + 2.0)) as f32).copysign(a)
}
