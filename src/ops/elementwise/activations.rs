//! Activation functions. Each is an expression, so one definition serves every backend. Below, `σ` is `sigmoid`.

use std::f64::consts::{FRAC_1_SQRT_2, FRAC_2_SQRT_PI, SQRT_2};

use crate::engine::Array;

const SELU_SCALE: f64 = 1.050_700_987_355_480_5;
const SELU_ALPHA: f64 = 1.673_263_242_354_377_2;

table! { methods ACTIVATIONS:
    /// `max(x, 0)`.
    relu(x): Number = { x.zip("maximum", 0) } => |y| [y.zip("greater", 0)];
    /// `x` where it is not negative, and `slope * x` elsewhere. The usual slope is 0.01.
    leaky_relu(x, slope): Float = { x.zip("less", 0).select(slope * x, x) };
    /// `1 / (1 + e^-x)`.
    sigmoid(x): Float = { 1.0 / (1.0 + (-x).map("exp")) } => |y| [y * (-x).map("sigmoid")];
    /// `x * sigmoid(x)`.
    silu(x): Float = { x * x.map("sigmoid") };
    /// The scaled exponential linear unit.
    selu(x): Float = {
        // The side that is not taken must stay finite, or its derivative would be NaN.
        let positive = x.zip("greater", 0);
        SELU_SCALE * positive.select(x, SELU_ALPHA * positive.select(0, x).map("expm1"))
    };
    /// `x` times the standard normal distribution function of `x`.
    gelu(x): Float = { x * (0.5 * (-FRAC_1_SQRT_2 * x).map("erfc")) };
    /// The approximation of `gelu` through `tanh`.
    gelu_tanh(x): Float = {
        // (1 + tanh(u)) / 2 is σ(2u), which keeps its digits for negative u.
        x * (SQRT_2 * FRAC_2_SQRT_PI * (x + 0.044715 * x * x * x)).map("sigmoid")
    };
    /// `x * sigmoid(1.702 * x)`.
    gelu_sigmoid(x): Float = { x * (1.702 * x).map("sigmoid") };
    /// `log(1 + e^x)`.
    softplus(x): Float = { x.zip("maximum", 0) + (-x.map("abs")).map("exp").map("log1p") } => |_| [x.map("sigmoid")];
    /// `x / (1 + |x|)`.
    softsign(x): Float = { x / (1.0 + x.map("abs")) } => |_| [(1.0 / (1.0 + x.map("abs"))).map("square")];
    /// `e^(-x²)`.
    gaus(x): Float = { (-(x * x)).map("exp") };
    /// `1 / (1 + x²)`.
    fast_gaus(x): Float = { 1.0 / (1.0 + x * x) };
    /// `x / sqrt(1 + x²)`.
    fast_tanh(x): Float = { x / x.zip("hypot", 1) } => |_| [x.map("fast_gaus") / x.zip("hypot", 1)];
    /// `tanh(x³)`.
    gatu(x): Float = { (x * x * x).map("tanh") };
    /// `x³ / (1 + |x³|)`.
    gasu(x): Float = {
        // The result is ±1 long before the cube overflows.
        let x = x.map("isinf").select(x, x.zip("maximum", -1e12).zip("minimum", 1e12));
        (&x * &x * &x).map("softsign")
    };
    /// The identity.
    idy(x): Same = { x.clone() };
}

/// Other names.
impl Array {
    /// [`log`](Array::log).
    #[track_caller]
    pub fn ln(&self) -> Array {
        self.log()
    }

    /// [`sigmoid`](Array::sigmoid).
    #[track_caller]
    pub fn sig(&self) -> Array {
        self.sigmoid()
    }

    /// [`square`](Array::square).
    #[track_caller]
    pub fn quad(&self) -> Array {
        self.square()
    }
}
