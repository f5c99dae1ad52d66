//! The functions of complex numbers, in terms of real ones. A second operand may be real.
//!
//! The inverse functions follow Kahan, "Branch cuts for complex elementary functions" (1987), so the sign of a zero
//! picks the side of a cut. Infinite and NaN parts give what Annex G of the C standard says, as in NumPy.

use std::f64::consts::{LN_2, LOG2_E, LOG10_E};

use super::Expr;
use super::maths::one_less_square;
use crate::scalar::Scalar;

/// Up to this, a whole literal exponent means repeated multiplication, which is exact where it can be.
const MAX_MULTIPLIED: u32 = 128;
/// Past this real part, `tanh` is ±1 to the last digit of an `f64`, and the squares on the way still fit an `f32`.
const TANH_IS_FLAT: f64 = 20.0;

// A row without a derivative has that of the real function.
table! { HOLOMORPHIC:
    divide(z, w): Float = { if w.0.dtype().is_complex() { quotient(z, w) } else { by_parts(z, |part| part / w) } };
    pow(z, w): Float = { power(z, w) };
    sqrt(z): Float = { joined(square_root(z.parts())) };
    exp(z): Float = {
        let [x, y] = z.parts();
        (x.map("exp") * settled(&y, &x.map("isinf")).map("cos")).with_imag(imaginary_part_of_exp(&x, &y))
    };
    expm1(z): Float = {
        let [x, y] = z.parts();
        let angle = settled(&y, &x.map("isinf"));
        let re = x.map("expm1") * angle.map("cos") - 2.0 * (0.5 * angle).map("sin").map("square");
        re.with_imag(imaginary_part_of_exp(&x, &y))
    };
    log(z): Float = {
        let [x, y] = z.parts();
        let [larger, smaller] = ["maximum", "minimum"].map(|pick| x.map("abs").zip(pick, y.map("abs")));
        logarithm(&x, &y, smaller.map("square") - one_less_square(&larger))
    };
    log1p(z): Float = {
        let [x, y] = z.parts();
        logarithm(&(1.0 + &x), &y, &x * (2.0 + &x) + &y * &y)
    };
    log2(z): Float = { by_parts(&z.map("log"), |part| part * LOG2_E) };
    log10(z): Float = { by_parts(&z.map("log"), |part| part * LOG10_E) };
    sinh(z): Float = {
        let [x, y] = z.parts();
        let angle = settled(&y, &x.map("isinf").zip("bitwise_or", x.zip("equal", 0)));
        (x.map("sinh") * angle.map("cos")).with_imag(scaled(&x.map("cosh"), y.map("sin")))
    };
    cosh(z): Float = {
        let [x, y] = z.parts();
        let im = scaled(&x.map("sinh"), settled(&y, &x.zip("equal", 0)).map("sin"));
        (x.map("cosh") * settled(&y, &x.map("isinf")).map("cos")).with_imag(im)
    };
    tanh(z): Float = { hyperbolic_tangent(z) } => |y| [one_less_square(y)];
    sin(z): Float = { swapped(&swapped(z).map("sinh")) };
    cos(z): Float = { swapped(z).map("cosh").map("conj") };
    tan(z): Float = { swapped(&swapped(z).map("tanh")) };
    asin(z): Float = {
        let Inverse { roots: [[a, b], [c, d]], is_edge, height, size } = Inverse::of(z);
        z.map("real").zip("atan2", is_edge.select(height, a * c - b * d)).with_imag(size)
    } => |_| [slope_of_asin(z)];
    acos(z): Float = {
        let Inverse { roots: [[a, _], [c, _]], is_edge, height, size } = Inverse::of(z);
        let angle = is_edge.select(height, a).zip("atan2", is_edge.select(z.map("real"), c));
        is_edge.select(&angle, 2.0 * &angle).with_imag(-size)
    } => |_| [-slope_of_asin(z)];
    acosh(z): Float = {
        let [angle, size] = z.map("acos").parts();
        size.map("abs").with_imag(angle.zip("copysign", z.map("imag")))
    };
    asinh(z): Float = { swapped(&swapped(z).map("asin")) } => |_| [slope_of_asin(&swapped(z)).map("conj")];
    atanh(z): Float = {
        let [x, y] = z.parts();
        let to_pole = (1.0 - x.map("abs")).zip("hypot", &y);
        let excess = 4.0 * (x.map("abs") / &to_pole) / &to_pole;
        let re = excess.map("isinf").select(0.5 * (LN_2 - to_pole.map("log")), 0.25 * excess.map("log1p"));
        let re = z.map("isinf").zip("bitwise_or", x.zip("equal", 0)).select(0, re).zip("copysign", &x);
        let x = y.map("isinf").select(0, x);
        re.with_imag(0.5 * (y.zip("atan2", 1.0 + &x) + y.zip("atan2", 1.0 - x)))
    };
    atan(z): Float = { swapped(&swapped(z).map("atanh")) } => |_| [1.0 / (1.0 + z * z)];
}

// Here, a row without a derivative is differentiated through its parts.
table! { OTHERS:
    abs(z): Part = { z.map("real").zip("hypot", z.map("imag")) };
    sign(z): Number = {
        let size = z.map("abs");
        let is_zero = size.zip("equal", 0);
        is_zero.select(0, z / is_zero.select(1, &size))
    };
    round(z): Same = { by_parts(z, |part| part.map("round")) };
    equal(z, w): Compare = {
        let ([a, b], [c, d]) = (z.parts(), w.parts());
        a.zip("equal", c).zip("bitwise_and", b.zip("equal", d))
    };
    isnan(z): Classify = { classified(z, "isnan", "bitwise_or") };
    isinf(z): Classify = { classified(z, "isinf", "bitwise_or") };
    isfinite(z): Classify = { classified(z, "isfinite", "bitwise_and") };
}

fn joined([re, im]: [Expr; 2]) -> Expr {
    re.with_imag(im)
}

fn by_parts(z: &Expr, function: impl Fn(Expr) -> Expr) -> Expr {
    joined(z.parts().map(function))
}

/// `i * conj(z)`, which turns the hyperbolic functions into the circular ones.
fn swapped(z: &Expr) -> Expr {
    z.map("imag").with_imag(z.map("real"))
}

fn classified(z: &Expr, test: &str, join: &str) -> Expr {
    z.map("real").map(test).zip(join, z.map("imag").map(test))
}

/// A product in which a zero stays zero, although the size has overflowed or is NaN.
fn scaled(size: &Expr, factor: Expr) -> Expr {
    factor.zip("equal", 0).select(size.zip("less", 0).select(-&factor, &factor), size * &factor)
}

/// An angle, with 0 for one that is not finite where the result does not depend on it.
fn settled(angle: &Expr, is_irrelevant: &Expr) -> Expr {
    angle.map("isfinite").select(angle, is_irrelevant.select(0, angle))
}

fn imaginary_part_of_exp(x: &Expr, y: &Expr) -> Expr {
    scaled(&x.map("exp"), settled(y, &x.map("isinf").zip("bitwise_and", x.zip("less", 0))).map("sin"))
}

/// What `asin` and `acos` share.
struct Inverse {
    /// The square roots of `1 - z` and `1 + z`.
    roots: [[Expr; 2]; 2],
    /// Where their products would be NaN, and the angle is that between the real part and the `height`.
    is_edge: Expr,
    height: Expr,
    /// The imaginary part of `asin`.
    size: Expr,
}

impl Inverse {
    fn of(z: &Expr) -> Self {
        let ([x, y], is_infinite) = (z.parts(), z.map("isinf"));
        let roots @ [[a, b], [c, d]] = &[square_root([1.0 - &x, -&y]), square_root([1.0 + &x, y.clone()])];
        let size = is_infinite.select(z.map("abs").zip("copysign", &y), (a * d - b * c).map("asinh"));
        let is_upright = x.zip("equal", 0);
        let (is_edge, height) = (is_infinite.zip("bitwise_or", &is_upright), is_upright.select(1, y.map("abs")));
        Self { roots: roots.clone(), is_edge, height, size }
    }
}

/// By Smith's method, which squares nothing and so does not overflow on the way.
fn quotient(z: &Expr, w: &Expr) -> Expr {
    let ([a, b], [c, d]) = (z.parts(), w.parts());
    let is_steep = c.map("abs").zip("less", d.map("abs"));
    let ordered = |x: &Expr, y: &Expr| [is_steep.select(y, x), is_steep.select(x, y)];
    let ([u, v], [larger, smaller]) = (ordered(&a, &b), ordered(&c, &d));
    let ratio = smaller.zip("equal", 0).select(0, &smaller / &larger);
    let (divisor, im) = (larger + smaller * &ratio, &v - &u * &ratio);
    ((u + v * ratio) / &divisor).with_imag(is_steep.select(-&im, im) / divisor)
}

fn square_root([x, y]: [Expr; 2]) -> [Expr; 2] {
    // Halving first keeps the largest numbers from overflowing.
    let (half_x, half_y) = (0.5 * &x, 0.5 * y.map("abs"));
    let larger = y.map("isinf").select(&half_y, half_x.map("abs") + half_x.zip("hypot", &half_y)).map("sqrt");
    let smaller = (larger.zip("equal", 0).zip("bitwise_or", y.map("isinf"))).select(&larger, half_y / &larger);
    let is_left = x.zip("less", 0);
    [is_left.select(&smaller, &larger), is_left.select(larger, smaller).zip("copysign", y)]
}

/// That of `x + iy`, whose squared magnitude is 1 and an `excess`. Near the unit circle, the excess has the digits.
fn logarithm(x: &Expr, y: &Expr, excess: Expr) -> Expr {
    let is_near = excess.map("abs").zip("less", 0.5);
    is_near.select(0.5 * excess.map("log1p"), x.zip("hypot", y).map("log")).with_imag(y.zip("atan2", x))
}

/// `1 / sqrt(1 - z²)`, with no square to overflow.
fn slope_of_asin(z: &Expr) -> Expr {
    1.0 / ((1.0 - z).map("sqrt") * (1.0 + z).map("sqrt"))
}

fn hyperbolic_tangent(z: &Expr) -> Expr {
    let [x, y] = z.parts();
    let (within, angle) = (x.zip("maximum", -TANH_IS_FLAT).zip("minimum", TANH_IS_FLAT), settled(&y, &x.map("isinf")));
    let ([sinh, cosh], [sin, cos]) =
        (["sinh", "cosh"].map(|name| within.map(name)), ["sin", "cos"].map(|name| angle.map(name)));
    let divisor = &sinh * &sinh + &cos * &cos;
    let fading = (2.0 * (within.map("abs") - x.map("abs"))).map("exp");
    let unless_zero = |part: &Expr, value: Expr| part.zip("equal", 0).select(part, value);
    unless_zero(&x, sinh * cosh / &divisor).with_imag(unless_zero(&y, sin * cos / divisor * fading))
}

fn power(z: &Expr, w: &Expr) -> Expr {
    let literal = w.0.literal_value().filter(|number| !number.is_complex()).map(Scalar::to_f64);
    if let Some(whole) = literal.filter(|n| n.fract() == 0.0 && (1.0..=MAX_MULTIPLIED.into()).contains(&n.abs())) {
        let count = whole.abs() as u32;
        let step = |power: Expr, bit| if count >> bit & 1 == 1 { &power * &power * z } else { &power * &power };
        let power = (0..count.ilog2()).rev().fold(z.clone(), step);
        return if whole < 0.0 { 1.0 / power } else { power };
    }
    let vanishes = z.zip("equal", 0).zip("bitwise_and", w.map("real").zip("greater", 0));
    w.zip("equal", 0).select(1, vanishes.select(0, (z.map("log") * w).map("exp")))
}
