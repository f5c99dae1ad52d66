//! Special functions, most of which NumPy leaves to SciPy.

use std::f64::consts::{FRAC_2_SQRT_PI, PI};

use libm::Libm;

use super::Expr;
use crate::dtype::DType;

table! { methods SPECIAL:
    /// `sin(πx) / (πx)`, which is 1 at 0.
    sinc(x): Float = { sinc(x) };
    /// `1 - erf(x)`, accurate where that is small.
    erfc(a): Float = [F32 | F64 ("erfc_{T}(a)", "erfc(a)", Libm::<T>::erfc)] => |_| [-FRAC_2_SQRT_PI * a.map("gaus")];
    /// The inverse of `erf`.
    erfinv(x): Float = { erfinv(x) } => |y| [(y * y).map("exp") / FRAC_2_SQRT_PI];
    /// The logarithm of the magnitude of the gamma function.
    lgamma(a): Float = [F32 | F64 ("lgamma_{T}(a)", "lgamma(a)", Libm::<T>::lgamma)] => |_| [a.map("digamma")];
    /// The derivative of `lgamma`.
    digamma(x): Float = { digamma(x) };
}

fn by_width(x: &Expr, narrow: usize, wide: usize) -> usize {
    if x.0.dtype() == DType::F64 { wide } else { narrow }
}

/// The sum of each coefficient times its power of `x`, from the first power up.
fn power_series(x: &Expr, coefficients: &[f64]) -> Expr {
    let last = coefficients.len() - 1;
    coefficients[..last].iter().rfold(x * coefficients[last], |sum, &coefficient| (sum + coefficient) * x)
}

/// Near 0 it is a series, since the derivatives of the quotient cancel there.
fn sinc(x: &Expr) -> Expr {
    let is_small = x.map("abs").zip("less", 0.25);
    let (small, large) = (is_small.select(x, 0) * PI, is_small.select(1, x));
    let terms = (1..=by_width(x, 5, 8)).scan(1.0, |term, k| {
        *term /= -((2 * k * (2 * k + 1)) as f64);
        Some(*term)
    });
    let series = power_series(&small.map("square"), &terms.collect::<Vec<_>>()) + 1.0;
    // Whole turns come off exactly, before π rounds the angle.
    let whole = large.map("round");
    let sign = 1.0 - 2.0 * (&whole - 2.0 * (&whole * 0.5).map("round")).map("abs");
    is_small.select(series, sign * (PI * (&large - whole)).map("sin") / (PI * large))
}

/// Winitzki's approximation, which is good to 0.2%, and then Halley's method, which triples the digits at each step.
fn erfinv(x: &Expr) -> Expr {
    const SHAPE: f64 = 0.147;
    let (size, rest) = (x.map("abs"), 1.0 - x.map("abs"));
    let is_central = size.zip("less", 0.5);
    let log = is_central.select((-x.map("square")).map("log1p"), (&rest * (1.0 + &size)).map("log"));
    let (centre, excess) = (&log * 0.5 + 2.0 / (PI * SHAPE), log / -SHAPE);
    let start = (&excess / ((centre.map("square") + &excess).map("sqrt") + centre)).map("sqrt");
    let root = (0..by_width(x, 2, 3)).fold(start, |y, _| {
        let residual = is_central.select(y.map("erf") - &size, &rest - y.map("erfc"));
        let step = residual * y.map("square").map("exp") * (1.0 / FRAC_2_SQRT_PI);
        &y - &step / (&y * &step + 1.0)
    });
    rest.zip("equal", 0).select(f64::INFINITY, root).zip("copysign", x)
}

/// The asymptotic series, some steps further up. Negative arguments are reflected.
fn digamma(x: &Expr) -> Expr {
    /// The Bernoulli numbers B(2k), over 2k.
    const SERIES: [f64; 7] =
        [1.0 / 12.0, -1.0 / 120.0, 1.0 / 252.0, -1.0 / 240.0, 1.0 / 132.0, -691.0 / 32760.0, 1.0 / 12.0];
    let (is_negative, steps) = (x.zip("less", 0), by_width(x, 6, 10));
    let positive = is_negative.select(1.0 - x, x);
    let (shifted, first) = (&positive + steps, 1.0 / &positive);
    let inverse = 1.0 / &shifted;
    let tail = &inverse * 0.5 + power_series(&inverse.map("square"), &SERIES[..by_width(x, 3, 7)]);
    let value = shifted.map("log") - (1..steps).rfold(tail, |sum, k| sum + 1.0 / (&positive + k)) - first;
    // The side that is not taken must stay finite, or its derivative would be NaN.
    let turn = is_negative.select(x - x.map("round"), 0.25);
    let reflected = turn.zip("equal", 0).select(f64::NAN, &value - PI / (PI * &turn).map("tan"));
    is_negative.select(reflected, value)
}
