//! The CPU's twins of the shaders' functions that Rust lacks. Narrower types convert to these and back.

/// Whether a truncating division must go one further to round down.
fn overshoots<T: PartialOrd + Default>(rest: T, divisor: T) -> bool {
    let zero = T::default();
    rest != zero && (rest < zero) != (divisor < zero)
}

pub(super) fn remainder(a: f64, b: f64) -> f64 {
    let rest = a % b;
    match rest {
        0.0 => rest.copysign(b),
        _ if overshoots(rest, b) => rest + b,
        _ => rest,
    }
}

pub(super) fn floor_divide(a: f64, b: f64) -> f64 {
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

pub(super) fn integer_power(base: i64, exponent: i64) -> i64 {
    if exponent < 0 && base.unsigned_abs() != 1 {
        return 0;
    }
    // The standard function takes 32 bits of the exponent at a time.
    let (high, low) = ((exponent.unsigned_abs() >> 32) as u32, exponent.unsigned_abs() as u32);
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
