//! Mathematical functions. WGSL's built-in ones are inaccurate or undefined over part of their range, so its forms
//! call `shaders/math.wgsl`.

use std::f64::consts::LN_2;

use super::{Expr, host_math as host};

table! { methods MATHS:
    /// The absolute value. That of the lowest `i32` wraps.
    abs(a): Same = [
        F32("abs(a)", "fabs(a)", f32::abs),
        I32("abs(a)", "a < 0 ? as_int(-as_uint(a)) : a", i32::wrapping_abs),
        U32("a", "a", |a: u32| a),
    ];
    /// -1, 0 or 1, or NaN.
    sign(a): Number = [
        F32("sign_f32(a)", "sign_f32(a)", |a: f32| if a == 0.0 { 0.0 } else { a.signum() }),
        I32("sign(a)", "clamp(a, -1, 1)", i32::signum),
        U32("min(a, 1u)", "min(a, 1u)", |a: u32| a.min(1)),
    ];
    /// The square root.
    sqrt(a): Float = [F32("sqrt_f32(a)", "sqrt(a)", f32::sqrt)];
    /// The cube root.
    cbrt(a): Float = [F32("cbrt_f32(a)", "cbrt(a)", f32::cbrt)];
    /// `x * x`.
    square(x): Number = { x * x };
    /// `e^x`.
    exp(a): Float = [F32("exp_f32(a)", "exp(a)", f32::exp)];
    /// `e^x - 1`, accurate near 0.
    expm1(a): Float = [F32("expm1_f32(a)", "expm1(a)", f32::exp_m1)];
    /// The natural logarithm.
    log(a): Float = [F32("log_f32(a)", "log(a)", f32::ln)];
    /// `log(1 + x)`, accurate near 0.
    log1p(a): Float = [F32("log1p_f32(a)", "log1p(a)", f32::ln_1p)];
    /// The logarithm to base 2.
    log2(a): Float = [F32("log2_f32(a)", "log2(a)", f32::log2)];
    /// The logarithm to base 10.
    log10(a): Float = [F32("log10_f32(a)", "log10(a)", f32::log10)];
    /// The sine.
    sin(a): Float = [F32("sin_f32(a)", "sin(a)", f32::sin)];
    /// The cosine.
    cos(a): Float = [F32("cos_f32(a)", "cos(a)", f32::cos)];
    /// The tangent.
    tan(a): Float = [F32("tan_f32(a)", "tan(a)", f32::tan)];
    /// The inverse sine.
    asin(a): Float = [F32("asin_f32(a)", "asin(a)", f32::asin)];
    /// The inverse cosine.
    acos(a): Float = [F32("acos_f32(a)", "acos(a)", f32::acos)];
    /// The inverse tangent.
    atan(a): Float = [F32("atan_f32(a)", "atan(a)", f32::atan)];
    /// The angle of the point `(x, self)`.
    atan2(y, x): Float = [F32("atan2_f32(a, b)", "atan2(a, b)", f32::atan2)];
    /// The hyperbolic sine.
    sinh(a): Float = [F32("sinh_f32(a)", "sinh(a)", f32::sinh)];
    /// The hyperbolic cosine.
    cosh(a): Float = [F32("cosh_f32(a)", "cosh(a)", f32::cosh)];
    /// The hyperbolic tangent.
    tanh(a): Float = [F32("tanh_f32(a)", "tanh(a)", f32::tanh)];
    /// The inverse hyperbolic sine.
    asinh(a): Float = [F32("asinh_f32(a)", "asinh(a)", libm::asinhf)];
    /// The inverse hyperbolic cosine.
    acosh(a): Float = [F32("acosh_f32(a)", "acosh(a)", host::acosh_f32)];
    /// The inverse hyperbolic tangent.
    atanh(a): Float = [F32("atanh_f32(a)", "atanh(a)", libm::atanhf)];
    /// The error function.
    erf(a): Float = [F32("erf_f32(a)", "erf(a)", libm::erff)];
    /// Rounds down.
    floor(x): Same = { rounded(x, "round_down") };
    /// Rounds up.
    ceil(x): Same = { rounded(x, "round_up") };
    /// Rounds to the nearest integer, and ties to the even one.
    round(x): Same = { rounded(x, "round_to_even") };
    /// Rounds toward zero.
    trunc(x): Same = { rounded(x, "round_to_zero") };
    /// Which elements are NaN.
    isnan(a): Classify = [F32("u32(isnan_f32(a))", "isnan(a) != 0", |a: f32| u32::from(a.is_nan()))];
    /// Which elements are infinite.
    isinf(a): Classify = [F32("u32(isinf_f32(a))", "isinf(a) != 0", |a: f32| u32::from(a.is_infinite()))];
    /// Which elements are neither NaN nor infinite.
    isfinite(a): Classify = [F32("u32(isfinite_f32(a))", "isfinite(a) != 0", |a: f32| u32::from(a.is_finite()))];
    /// The larger of each pair, or NaN if either is.
    maximum(a, other): Same = [
        F32("maximum_f32(a, b)", "maximum_f32(a, b)", |a: f32, b: f32| if a > b || a.is_nan() { a } else { b }),
        I32("max(a, b)", "max(a, b)", i32::max),
        U32("max(a, b)", "max(a, b)", u32::max),
    ];
    /// The smaller of each pair, or NaN if either is.
    minimum(a, other): Same = [
        F32("minimum_f32(a, b)", "minimum_f32(a, b)", |a: f32, b: f32| if a < b || a.is_nan() { a } else { b }),
        I32("min(a, b)", "min(a, b)", i32::min),
        U32("min(a, b)", "min(a, b)", u32::min),
    ];
    /// Limits each element to a range.
    clip(x, low, high): Same = { x.zip("maximum", low).zip("minimum", high) };
    /// Raises to a power. A negative integer power is an error for a literal, and rounds toward zero for an array.
    pow(a, exponent): Number = [
        F32("pow_f32(a, b)", "pow(a, b)", f32::powf),
        I32("pow_i32(a, b)", "pow_i32(a, b)", host::pow_i32),
        U32("pow_u32(a, b)", "pow_u32(a, b)", u32::wrapping_pow),
    ];
    /// The remainder with this array's sign. `%` gives that with the divisor's.
    fmod(a, divisor): Number = [
        F32("fmod_f32(a, b)", "fmod(a, b)", |a: f32, b: f32| a % b),
        I32("fmod_i32(a, b)", "fmod_i32(a, b)", |a: i32, b: i32| a.checked_rem(b).unwrap_or(0)),
        U32("remainder_u32(a, b)", "remainder_u32(a, b)", |a: u32, b: u32| a % b.max(1)),
    ];
    /// `sqrt(x² + y²)`, without overflow on the way.
    hypot(x, y): Float = [F32("hypot_f32(a, b)", "hypot(a, b)", f32::hypot)];
    /// `log(e^x + e^y)`, without overflow on the way.
    logaddexp(x, y): Float = {
        let smaller_share = (-(x - y).map("abs")).map("exp");
        // Equal infinities have no difference.
        x.zip("equal", y).select(x + LN_2, x.zip("maximum", y) + smaller_share.map("log1p"))
    };
    /// This array's magnitudes with another's signs.
    copysign(a, sign): Float = [F32("copysign_f32(a, b)", "copysign(a, b)", f32::copysign)];
}

// Parts of other functions, which are no operations themselves.
table! { INTERNAL:
    erfc(a): Float = [F32("erfc_f32(a)", "erfc(a)", libm::erfcf)];
    round_down(a): Float = [F32("floor(a)", "floor(a)", f32::floor)];
    round_up(a): Float = [F32("ceil(a)", "ceil(a)", f32::ceil)];
    round_to_even(a): Float = [F32("round(a)", "rint(a)", f32::round_ties_even)];
    round_to_zero(a): Float = [F32("trunc(a)", "trunc(a)", f32::trunc)];
}

/// Integers are round already.
fn rounded(x: &Expr, rounding: &str) -> Expr {
    if x.0.dtype().is_float() { x.map(rounding) } else { x.clone() }
}
