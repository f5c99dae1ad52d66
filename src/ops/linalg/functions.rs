//! Powers and exponentials of matrices.

use super::solve::{self, inverse};
use super::stack::{epsilon, extents, implement, order_of, results, stacked_squares};
use crate::dtype::DType;
use crate::engine::{Algorithm, Array, Attributes, Call, Operation, Output};
use crate::error::{Result, error};
use crate::layout::Axes;
use crate::ops::Expr;
use crate::ops::by_name::wait;
use crate::ops::scaled::{exponent, power_of_two};

/// Each doubles the rounding errors, so after this many `f32` has no digits left.
const MAX_SQUARINGS: i32 = 24;

impl Array {
    /// The matrix times itself, so many times. A negative power is one of the inverse; any other keeps the type.
    #[track_caller]
    pub fn matrix_power(&self, power: i64) -> Array {
        self.derive("matrix_power", || {
            let order = order_of(self)?;
            let mut square = if power < 0 { inverse("matrix_power", self)? } else { self.clone() };
            let (mut product, mut rest) = (None::<Array>, power.unsigned_abs());
            while rest > 0 {
                if rest % 2 == 1 {
                    product = Some(product.map_or_else(|| square.clone(), |product| product.matmul(&square)));
                }
                rest /= 2;
                if rest > 0 {
                    square = square.matmul(&square);
                }
            }
            Ok(product.unwrap_or_else(|| self.identity_like(order, order).broadcast_to(self.shape())))
        })
    }

    /// The matrix exponential. Its relative error is about a rounding times the matrix's norm. A matrix whose 1-norm is 2²⁶ or more is an error at the next read.
    #[track_caller]
    pub fn expm(&self) -> Array {
        self.derive("expm", || {
            let (batch, a) = stacked_squares(self)?;
            results("expm", &[&a], Attributes::default()).map(|[exponential]| batch.restore(&exponential))
        })
    }
}

/// How many times to square, given how many each matrix needs.
type Rounds = fn(&Array) -> Result<i32>;

pub(super) fn operation() -> Operation {
    // A GPU would have to be waited for, so it takes every round, and a matrix that is done sits them out.
    let planners: [Rounds; 2] = [|_| Ok(MAX_SQUARINGS), |needed| wait(needed.max(..).item_async())];
    let algorithm = Algorithm::with_name("scaling_and_squaring")
        .suitability(|_| 0.5)
        .planned(planners, |call, rounds| implement(call, |call| Ok(vec![exponential(&call.operands()[0], rounds)?])));
    Operation::with_name("expm", |call: &Call<'_>| call.exactly().map(|[a]| vec![Output::of(a)])).algorithm(algorithm)
}

fn exponential(a: &Array, rounds: Rounds) -> Result<Array> {
    let norm = a.stop_gradient().abs().sum(Axes::kept(1)).max(Axes::kept(2));
    // That leaves a norm under 4, where these degrees are exact to the type's precision (Higham, 2005).
    let needed = (exponent(&Expr(norm)).0 - 1).maximum(0);
    let degree = if epsilon(a.dtype()) < epsilon(DType::F32) { 13 } else { 9 };
    let mut power = pade(&(a * power_of_two(&-&Expr(needed.clone()), a.dtype().part()).0), degree)?;
    for round in 0..rounds(&needed)?.min(MAX_SQUARINGS) {
        let is_due = needed.greater(round);
        // A square that is not wanted must not overflow, or its derivative would be NaN.
        let factor = is_due.select(&power, 0);
        power = is_due.select(factor.matmul(&factor), &power);
    }
    power.provided(&needed.less_equal(MAX_SQUARINGS), "expm", |_| {
        error!(Limit, "a matrix has a 1-norm past the limit of 2^{}", MAX_SQUARINGS + 2)
    })
}

/// The diagonal Padé approximant of an odd degree.
fn pade(a: &Array, degree: usize) -> Result<Array> {
    let mut coefficients = vec![1.0];
    for k in 0..degree {
        coefficients.push(coefficients[k] * (degree - k) as f64 / ((2 * degree - k) * (k + 1)) as f64);
    }
    let (square, mut power) = (a.matmul(a), a.identity_like(extents(a)[1], extents(a)[1]));
    let [mut even, mut odd] = [0, 1].map(|k| &power * coefficients[k]);
    for (k, pair) in coefficients.chunks(2).enumerate().skip(1) {
        power = if k == 1 { square.clone() } else { power.matmul(&square) };
        (even, odd) = (even + &power * pair[0], odd + &power * pair[1]);
    }
    let odd = a.matmul(&odd);
    solve::solve(&(&even - &odd), &(even + odd)).map(|[quotient, _]| quotient)
}
