//! Elementwise functions in float64, from their definitions.

use std::f64::consts::{FRAC_2_PI, FRAC_2_SQRT_PI, SQRT_2};

/// Takes up to three operands, and ignores the rest.
pub type Function = fn([f64; 3]) -> f64;

/// The function of this name that takes this many operands.
pub fn elementwise(name: &str, operands: usize) -> Result<Function, String> {
    Ok(match (name, operands) {
        ("add", 2) => |[x, y, _]| x + y,
        ("subtract", 2) => |[x, y, _]| x - y,
        ("multiply", 2) => |[x, y, _]| x * y,
        ("divide", 2) => |[x, y, _]| x / y,
        ("pow", 2) => |[x, y, _]| x.powf(y),
        ("less", 2) => |[x, y, _]| f64::from(x < y),
        ("less_equal", 2) => |[x, y, _]| f64::from(x <= y),
        ("greater", 2) => |[x, y, _]| f64::from(x > y),
        ("greater_equal", 2) => |[x, y, _]| f64::from(x >= y),
        ("maximum", 2) => |[x, y, _]| maximum(x, y),
        ("minimum", 2) => |[x, y, _]| minimum(x, y),
        ("atan2", 2) => |[x, y, _]| x.atan2(y),
        ("hypot", 2) => |[x, y, _]| x.hypot(y),
        ("fmod", 2) => |[x, y, _]| x % y,
        ("copysign", 2) => |[x, y, _]| x.copysign(y),
        ("logaddexp", 2) => |[x, y, _]| x.max(y) + (-(x - y).abs()).exp().ln_1p(),
        ("where", 3) => |[condition, x, y]| if condition == 0.0 { y } else { x },
        ("clip", 3) => |[x, low, high]| minimum(maximum(x, low), high),
        ("negative", 1) => |[x, ..]| -x,
        ("abs", 1) => |[x, ..]| x.abs(),
        ("sign", 1) => |[x, ..]| if x == 0.0 { 0.0 } else { x.signum() },
        ("square" | "quad", 1) => |[x, ..]| x * x,
        ("sqrt", 1) => |[x, ..]| x.sqrt(),
        ("cbrt", 1) => |[x, ..]| x.cbrt(),
        ("exp", 1) => |[x, ..]| x.exp(),
        ("expm1", 1) => |[x, ..]| x.exp_m1(),
        ("log" | "ln", 1) => |[x, ..]| x.ln(),
        ("log1p", 1) => |[x, ..]| x.ln_1p(),
        ("log2", 1) => |[x, ..]| x.log2(),
        ("log10", 1) => |[x, ..]| x.log10(),
        ("sin", 1) => |[x, ..]| x.sin(),
        ("cos", 1) => |[x, ..]| x.cos(),
        ("tan", 1) => |[x, ..]| x.tan(),
        ("asin", 1) => |[x, ..]| x.asin(),
        ("acos", 1) => |[x, ..]| x.acos(),
        ("atan", 1) => |[x, ..]| x.atan(),
        ("sinh", 1) => |[x, ..]| x.sinh(),
        ("cosh", 1) => |[x, ..]| x.cosh(),
        ("tanh", 1) => |[x, ..]| x.tanh(),
        ("asinh", 1) => |[x, ..]| x.asinh(),
        ("acosh", 1) => |[x, ..]| x.acosh(),
        ("atanh", 1) => |[x, ..]| x.atanh(),
        ("erf", 1) => |[x, ..]| erf(x),
        ("floor", 1) => |[x, ..]| x.floor(),
        ("ceil", 1) => |[x, ..]| x.ceil(),
        ("round", 1) => |[x, ..]| x.round_ties_even(),
        ("trunc", 1) => |[x, ..]| x.trunc(),
        ("relu", 1) => |[x, ..]| maximum(x, 0.0),
        ("leaky_relu", 1) => |[x, ..]| maximum(x, 0.01 * x),
        ("leaky_relu", 2) => |[x, slope, _]| if x < 0.0 { slope * x } else { x },
        ("sigmoid" | "sig", 1) => |[x, ..]| sigmoid(x),
        ("silu", 1) => |[x, ..]| x * sigmoid(x),
        ("gelu", 1) => |[x, ..]| x * (1.0 + erf(x / SQRT_2)) / 2.0,
        ("gelu_tanh", 1) => |[x, ..]| x * sigmoid(2.0 * FRAC_2_PI.sqrt() * (x + 0.044715 * x.powi(3))),
        ("gelu_sigmoid", 1) => |[x, ..]| x * sigmoid(1.702 * x),
        ("softplus", 1) => |[x, ..]| x.max(0.0) + (-x.abs()).exp().ln_1p(),
        ("softsign", 1) => |[x, ..]| x / (1.0 + x.abs()),
        _ => return Err(format!("the reference does not know {name}")),
    })
}

pub fn maximum(x: f64, y: f64) -> f64 {
    if x.is_nan() || x > y { x } else { y }
}

pub fn minimum(x: f64, y: f64) -> f64 {
    -maximum(-x, -y)
}

fn sigmoid(x: f64) -> f64 {
    1.0 / (1.0 + (-x).exp())
}

/// The series 2/√π · exp(−x²) · Σ 2ⁿ x²ⁿ⁺¹ / (2n + 1)!!, whose terms have one sign. Past 6 the function is 1.
fn erf(x: f64) -> f64 {
    let x = x.clamp(-6.0, 6.0);
    let (mut term, mut sum) = (x, x);
    for n in 1..120 {
        term *= 2.0 * x * x / f64::from(2 * n + 1);
        sum += term;
    }
    FRAC_2_SQRT_PI * (-x * x).exp() * sum
}
