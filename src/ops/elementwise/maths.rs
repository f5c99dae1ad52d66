//! Mathematical functions. WGSL's built-in ones are inaccurate or undefined over part of their range, so its forms
//! call `shaders/library/math.wgsl`.

use std::f64::consts::{FRAC_2_SQRT_PI, LN_2, LOG2_E, LOG10_E, PI};

use libm::Libm;

use super::{Expr, host_math as host};

table! { methods MATHS:
    /// The absolute value, or a complex number's magnitude. That of the lowest signed integer wraps.
    abs(a): Part = [
        F32 | F64 ("abs(a)", "fabs(a)", T::abs),
        I32 | I64 ("abs(a)", "a < 0 ? as_{C}(-as_{UC}(a)) : a", T::wrapping_abs),
        U32 | U64 ("a", "a", |a: T| a),
    ] => |_| [a.map("sign")];
    /// -1, 0 or 1, or NaN. A complex number is divided by its magnitude.
    sign(a): Number = [
        F32 | F64 ("sign_{T}(a)", "sign_{T}(a)", |a: T| if a == 0.0 { 0.0 } else { a.signum() }),
        I32 | I64 ("{T}(a > 0) - {T}(a < 0)", "(a > 0) - (a < 0)", T::signum),
        U32 | U64 ("{T}(a != 0)", "a != 0", |a: T| a.min(1)),
    ] => |_| [0];
    /// The square root.
    sqrt(a): Float = [F32 | F64 ("sqrt_{T}(a)", "sqrt(a)", T::sqrt)] => |y| [0.5 / y];
    /// The cube root.
    cbrt(a): Float = [F32 | F64 ("cbrt_{T}(a)", "cbrt(a)", T::cbrt)] => |y| [(1.0 / 3.0) / (y * y)];
    /// `x * x`.
    square(x): Number = { x * x } => |_| [2.0 * x];
    /// `1 / x`, in a float type.
    reciprocal(x): Float = { 1.0 / x };
    /// Degrees as radians.
    radians(x): Float = { x * (PI / 180.0) };
    /// Radians as degrees.
    degrees(x): Float = { x * (180.0 / PI) };
    /// 2 to the power of each element.
    exp2(x): Float = { Expr(x.0.full_like(2)).zip("pow", x) } => |y| [LN_2 * y];
    /// The exponential function.
    exp(a): Float = [F32 ("exp_f32(a)", "exp(a)", host::exp), F64 ("exp_f64(a)", "exp_f64(a)", T::exp)] => |y| [y];
    /// The exponential function less 1, accurate near 0.
    expm1(a): Float = [F32 | F64 ("expm1_{T}(a)", "expm1(a)", T::exp_m1)] => |_| [a.map("exp")];
    /// The natural logarithm.
    log(a): Float = [F32 | F64 ("log_{T}(a)", "log(a)", T::ln)] => |_| [1.0 / a];
    /// The logarithm of 1 more than each element, accurate near 0.
    log1p(a): Float = [F32 | F64 ("log1p_{T}(a)", "log1p(a)", T::ln_1p)] => |_| [1.0 / (1.0 + a)];
    /// The logarithm to base 2.
    log2(a): Float = [F32 ("log2_f32(a)", "log2(a)", T::log2), F64 ("log2_f64(a)", "log2_f64(a)", T::log2)] => |_| [LOG2_E / a];
    /// The logarithm to base 10.
    log10(a): Float = [F32 | F64 ("log10_{T}(a)", "log10(a)", T::log10)] => |_| [LOG10_E / a];
    // For the `f64` nearest to a multiple of π / 2, glibc loses digits that `libm` keeps.
    /// The sine.
    sin(a): Float = [F32 ("sin_f32(a)", "sin(a)", T::sin), F64 ("sin_f64(a)", "sin(a)", libm::sin)]
        => |_| [a.map("cos")];
    /// The cosine.
    cos(a): Float = [F32 ("cos_f32(a)", "cos(a)", T::cos), F64 ("cos_f64(a)", "cos(a)", libm::cos)]
        => |_| [-a.map("sin")];
    /// The tangent.
    tan(a): Float = [F32 ("tan_f32(a)", "tan(a)", T::tan), F64 ("tan_f64(a)", "tan(a)", libm::tan)]
        => |y| [1.0 + y * y];
    /// The inverse sine.
    asin(a): Float = [F32 | F64 ("asin_{T}(a)", "asin(a)", T::asin)] => |_| [1.0 / one_less_square(a).map("sqrt")];
    /// The inverse cosine.
    acos(a): Float = [F32 | F64 ("acos_{T}(a)", "acos(a)", T::acos)] => |_| [-1.0 / one_less_square(a).map("sqrt")];
    /// The inverse tangent.
    atan(a): Float = [F32 | F64 ("atan_{T}(a)", "atan(a)", T::atan)] => |_| [a.map("fast_gaus")];
    /// The angle of the point with these heights and this `x`.
    atan2(y, x): Float = [F32 | F64 ("atan2_{T}(a, b)", "atan2(a, b)", T::atan2)]
        => |_| [over_squared_radius(x, y), -over_squared_radius(y, x)];
    /// The hyperbolic sine.
    sinh(a): Float = [F32 ("sinh_f32(a)", "sinh(a)", T::sinh), F64 ("sinh_f64(a)", "sinh_f64(a)", T::sinh)]
        => |_| [a.map("cosh")];
    /// The hyperbolic cosine.
    cosh(a): Float = [F32 ("cosh_f32(a)", "cosh(a)", T::cosh), F64 ("cosh_f64(a)", "cosh_f64(a)", T::cosh)]
        => |_| [a.map("sinh")];
    /// The hyperbolic tangent.
    tanh(a): Float = [F32 ("tanh_f32(a)", "tanh(a)", host::tanh), F64 ("tanh_f64(a)", "tanh(a)", T::tanh)]
        => |_| [4.0 * (2.0 * a).map("sigmoid") * (-2.0 * a).map("sigmoid")];
    /// The inverse hyperbolic sine.
    asinh(a): Float = [F32 | F64 ("asinh_{T}(a)", "asinh(a)", Libm::<T>::asinh)] => |_| [1.0 / a.zip("hypot", 1)];
    /// The inverse hyperbolic cosine.
    acosh(a): Float = [F32 | F64 ("acosh_{T}(a)", "acosh(a)", |a: T| host::acosh(a.into()) as T)]
        => |_| [1.0 / ((a - 1).map("sqrt") * (a + 1).map("sqrt"))];
    /// The inverse hyperbolic tangent.
    atanh(a): Float = [F32 | F64 ("atanh_{T}(a)", "atanh(a)", Libm::<T>::atanh)] => |_| [1.0 / one_less_square(a)];
    /// The error function.
    erf(a): Float = [F32 | F64 ("erf_{T}(a)", "erf(a)", Libm::<T>::erf)] => |_| [FRAC_2_SQRT_PI * a.map("gaus")];
    /// Rounds down.
    floor(x): Same = { rounded(x, "round_down") };
    /// Rounds up.
    ceil(x): Same = { rounded(x, "round_up") };
    /// Rounds to the nearest integer, and ties to the even one.
    round(x): Same = { rounded(x, "round_to_even") };
    /// Rounds toward zero.
    trunc(x): Same = { rounded(x, "round_to_zero") };
    /// Which elements are NaN.
    isnan(a): Classify = [F32 | F64 ("u32(isnan_{T}(a))", "isnan(a) != 0", |a: T| u32::from(a.is_nan()))];
    /// Which elements are infinite.
    isinf(a): Classify = [F32 | F64 ("u32(isinf_{T}(a))", "isinf(a) != 0", |a: T| u32::from(a.is_infinite()))];
    /// Which elements are neither NaN nor infinite.
    isfinite(a): Classify = [F32 | F64 ("u32(isfinite_{T}(a))", "isfinite(a) != 0", |a: T| u32::from(a.is_finite()))];
    /// Which elements have their sign bit set, as -0 has.
    signbit(a): Classify = [
        F32 | F64 ("u32(bitcast<{U}>(a) >> ({BITS}u - 1u))", "signbit(a) != 0", |a: T| u32::from(a.is_sign_negative())),
    ];
    /// The larger of each pair, or NaN if either is.
    maximum(a, other): Same = [
        F32 | F64 ("maximum_{T}(a, b)", "maximum_{T}(a, b)", |a: T, b: T| if a > b || a.is_nan() { a } else { b }),
        I32 | U32 | I64 | U64 ("max(a, b)", "max(a, b)", T::max),
    ] => |_| [share_of_larger(a, other), share_of_larger(other, a)];
    /// The smaller of each pair, or NaN if either is.
    minimum(a, other): Same = [
        F32 | F64 ("minimum_{T}(a, b)", "minimum_{T}(a, b)", |a: T, b: T| if a < b || a.is_nan() { a } else { b }),
        I32 | U32 | I64 | U64 ("min(a, b)", "min(a, b)", T::min),
    ] => |_| [share_of_larger(other, a), share_of_larger(a, other)];
    /// Limits each element to a range.
    clip(x, low, high): Same = { x.zip("maximum", low).zip("minimum", high) };
    /// Raises to a power. A negative integer power is an error for a literal, and rounds toward zero for an array.
    pow(a, exponent): Number = [
        // NVIDIA's OpenCL `pow` misses some powers of two by a bit.
        F32 ("pow_{T}(a, b)", "a == 2 ? exp2(b) : pow(a, b)", T::powf),
        F64 ("pow_{T}(a, b)", "pow_f64(a, b)", T::powf),
        I32 | U32 | I64 | U64 ("pow_{T}(a, b)", "pow_{T}(a, b)", |a: T, b: T| host::integer_power(a.into(), b.into()) as T),
    ] => |y| [power_by_base(a, exponent), y * a.zip("equal", 0).select(1, a).map("log")];
    /// The remainder with the dividend's sign. `%` gives that with the divisor's.
    fmod(a, divisor): Number = [
        F32 | F64 ("fmod_{T}(a, b)", "fmod(a, b)", |a: T, b: T| a % b),
        I32 | I64 ("fmod_{T}(a, b)", "fmod_{T}(a, b)", |a: T, b: T| a.checked_rem(b).unwrap_or(0)),
        U32 | U64 ("remainder_{T}(a, b)", "remainder_{T}(a, b)", |a: T, b: T| a % b.max(1)),
    ] => |y| [1, -quotient(a, divisor, y)];
    /// `sqrt(x² + y²)`, without overflow on the way.
    hypot(x, y): Float = [F32 | F64 ("hypot_{T}(a, b)", "hypot(a, b)", T::hypot)]
        => |r| [x / r.zip("equal", 0).select(1, r), y / r.zip("equal", 0).select(1, r)];
    /// `log(e^x + e^y)`, without overflow on the way.
    logaddexp(x, y): Float = {
        let smaller_share = (-(x - y).map("abs")).map("exp");
        // Equal infinities have no difference.
        x.zip("equal", y).select(x + LN_2, x.zip("maximum", y) + smaller_share.map("log1p"))
    } => |_| [difference(x, y).map("sigmoid"), difference(y, x).map("sigmoid")];
    /// The same magnitudes, with the signs of `sign`.
    copysign(a, sign): Float = [F32 | F64 ("copysign_{T}(a, b)", "copysign(a, b)", T::copysign)]
        => |y| [a.map("sign") * y.map("sign"), 0];
}

// Parts of other functions, which are no operations themselves.
table! { INTERNAL:
    round_down(a): Float = [F32 | F64 ("floor(a)", "floor(a)", T::floor)] => |_| [0];
    round_up(a): Float = [F32 | F64 ("ceil(a)", "ceil(a)", T::ceil)] => |_| [0];
    round_to_even(a): Float = [
        F32 ("round(a)", "rint(a)", T::round_ties_even),
        F64 ("round_f64(a)", "rint(a)", T::round_ties_even),
    ] => |_| [0];
    round_to_zero(a): Float = [F32 ("trunc(a)", "trunc(a)", T::trunc), F64 ("trunc_f64(a)", "trunc(a)", T::trunc)]
        => |_| [0];
    // The upper half of the whole product.
    multiply_high(a, b): Same = [
        U32 ("multiply_high(a, b)", "mul_hi(a, b)", |a: T, b: T| ((u64::from(a) * u64::from(b)) >> 32) as T),
        U64 ("multiply_high_u64(a, b)", "mul_hi(a, b)", |a: T, b: T| ((u128::from(a) * u128::from(b)) >> 64) as T),
    ];
    square_modulo(a, modulus): Same = [
        U32 ("square_modulo(a, b)", "square_modulo(a, b)", |a: T, b: T| (u64::from(a).pow(2) % u64::from(b.max(1))) as T),
    ];
    // Cheaper than `maximum`, where a NaN reaches the result by another way.
    larger(a, b): Float = [F32 | F64 ("max(a, b)", "fmax(a, b)", |a: T, b: T| if a > b { a } else { b })];
    // A sum of exponentials whose largest term is 1 would round the others away. So that term is kept apart, as the
    // sign: a negative number, or -0, stands for 1 plus its magnitude.
    apart_exp(a): Float = [
        F32 ("apart_exp_f32(a)", "a == 0 ? -0.0f : exp(a)", |a: T| if a == 0.0 { -0.0 } else { host::exp(a) }),
        F64 ("apart_exp_f64(a)", "a == 0 ? -0.0 : exp(a)", |a: T| if a == 0.0 { -0.0 } else { a.exp() }),
    ];
    apart_add(a, b): Float = [F32 | F64 ("apart_add_{T}(a, b)", "apart_add_{T}(a, b)", |a: T, b: T| {
        let sum = a.abs() + b.abs() + T::from(a.is_sign_negative() & b.is_sign_negative());
        sum.copysign(T::from_bits(a.to_bits() | b.to_bits()))
    })];
    apart_log(a): Float = [F32 | F64 ("apart_log_{T}(a)", "apart_log_{T}(a)", |a: T| {
        if a.is_sign_negative() { -a } else { a - 1.0 }.ln_1p()
    })];
}

/// Integers are round already.
fn rounded(x: &Expr, rounding: &str) -> Expr {
    if x.0.dtype().is_float() { x.map_internal(rounding) } else { x.clone() }
}

/// `1 - x²`, which keeps its digits near ±1.
pub(super) fn one_less_square(x: &Expr) -> Expr {
    (1.0 - x) * (1.0 + x)
}

/// `x / (x² + y²)`, without overflow on the way, and 0 at the origin.
fn over_squared_radius(x: &Expr, y: &Expr) -> Expr {
    let radius = x.zip("hypot", y);
    let radius = radius.zip("equal", 0).select(1, &radius);
    x / &radius / radius
}

/// 1 where `x` is the larger, and half where they tie.
fn share_of_larger(x: &Expr, other: &Expr) -> Expr {
    x.zip("equal", other).select(0.5, x.zip("greater", other).astype(x.0.dtype()))
}

/// `n * x^(n - 1)`, where `x⁰` is constant at 0 too.
fn power_by_base(x: &Expr, n: &Expr) -> Expr {
    n * x.zip("equal", 0).zip("bitwise_and", n.zip("equal", 0)).select(1, x).zip("pow", n - 1)
}

/// The whole number of divisors that left this remainder.
pub(super) fn quotient(x: &Expr, divisor: &Expr, remainder: &Expr) -> Expr {
    ((x - remainder) / divisor).map("round")
}

/// `x - y`, which is 0 for equal infinities.
fn difference(x: &Expr, y: &Expr) -> Expr {
    x.zip("equal", y).zip("bitwise_and", x.map("isinf")).select(0, x - y)
}
