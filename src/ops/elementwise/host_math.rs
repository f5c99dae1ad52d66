//! The CPU's twins of the functions in `shaders/math.wgsl` that Rust lacks.

/// Whether a truncating division must go one further to round down.
fn overshoots<T: PartialOrd + Default>(rest: T, divisor: T) -> bool {
    let zero = T::default();
    rest != zero && (rest < zero) != (divisor < zero)
}

pub(super) fn remainder_f32(a: f32, b: f32) -> f32 {
    let rest = a % b;
    match rest {
        0.0 => rest.copysign(b),
        _ if overshoots(rest, b) => rest + b,
        _ => rest,
    }
}

pub(super) fn floor_divide_f32(a: f32, b: f32) -> f32 {
    if b == 0.0 {
        return a / b;
    }
    // With the exact remainder taken off, the quotient is an integer but for rounding.
    let rest = a % b;
    let quotient = (f64::from(a) - f64::from(rest)) / f64::from(b) - f64::from(overshoots(rest, b));
    if quotient == 0.0 { 0.0_f32.copysign(a / b) } else { quotient.round() as f32 }
}

pub(super) fn remainder_i32(a: i32, b: i32) -> i32 {
    let rest = a.checked_rem(b).unwrap_or(0);
    if overshoots(rest, b) { rest + b } else { rest }
}

pub(super) fn floor_divide_i32(a: i32, b: i32) -> i32 {
    if b == 0 { 0 } else { a.wrapping_div(b) - i32::from(overshoots(a.wrapping_rem(b), b)) }
}

pub(super) fn pow_i32(base: i32, exponent: i32) -> i32 {
    if exponent >= 0 || base.unsigned_abs() == 1 { base.wrapping_pow(exponent.unsigned_abs()) } else { 0 }
}

/// `libm` leaves the check of the domain to rounding, which lets some negative arguments through.
pub(super) fn acosh_f32(a: f32) -> f32 {
    if a < 1.0 { f32::NAN } else { libm::acoshf(a) }
}
