//! Determinants, from the LU factors.

use super::lu;
use super::stack::{epsilon, extents, first_extents, results, several, stacked_squares};
use crate::engine::{Algorithm, Array, Attributes, Call, Implementation, Operation, Output};
use crate::error::Result;

impl Array {
    /// The determinant of each matrix. It is right whenever it fits, and has a derivative at a singular matrix too.
    #[track_caller]
    pub fn det(&self) -> Array {
        self.derive("det", || {
            let (batch, a) = stacked_squares(self)?;
            results("det", &[&a], Attributes::default()).map(|[determinant]| batch.restore(&determinant))
        })
    }

    /// The determinant's sign, or for complex numbers its phase, and the logarithm of its magnitude. A singular matrix
    /// gives 0 and minus infinity.
    #[track_caller]
    pub fn slogdet(&self) -> (Array, Array) {
        let body = || {
            let (batch, a) = stacked_squares(self)?;
            let [factors, pivots] = lu::factor(&a)?;
            Ok(sign_and_logarithm(&factors.main_diagonal(), &pivots)?.map(|x| batch.restore(&x)))
        };
        several("slogdet", &[self], body).into()
    }
}

fn signs(pivots: &Array, like: &Array) -> Result<Array> {
    lu::parity(pivots)?.cast(like.dtype().part())
}

fn sign_and_logarithm(diagonal: &Array, pivots: &Array) -> Result<[Array; 2]> {
    Ok([diagonal.sign().prod(1) * signs(pivots, diagonal)?, diagonal.abs().log().sum(1)])
}

fn determinant(factors: &Array, pivots: &Array) -> Result<Array> {
    let diagonal = factors.main_diagonal();
    // Only a product of real numbers keeps its exponent apart.
    let product =
        if diagonal.dtype().is_complex() { diagonal.sign().prod(1) * diagonal.abs().prod(1) } else { diagonal.prod(1) };
    Ok(product * signs(pivots, &diagonal)?)
}

/// The determinant times the inverse. That is continuous, and stays accurate as a pivot nears zero, so a zero one is
/// moved by one rounding.
fn adjugate(a: &Array) -> Result<Array> {
    let order = extents(a)[1];
    if a.is_empty() {
        return Ok(a.clone());
    }
    let [factors, pivots] = lu::factor(a)?;
    let largest = a.stop_gradient().abs().max([1, 2]).expand_dims(1);
    let nudge = largest.equal(0).select(epsilon(a.dtype()), &largest) * epsilon(a.dtype());
    let factors = &factors + factors.main_diagonal().equal(0).select(nudge, 0).as_diagonal();
    let inverse = lu::solve(&factors, &pivots, &a.identity_like(order, order).broadcast_to(a.shape()))?;
    Ok(determinant(&factors, &pivots)?.expand_dims([1, 2]) * inverse)
}

pub(super) fn operation() -> Operation {
    let rule = |call: &Call<'_>| Ok(vec![Output::new([first_extents(call).0[0]], first_extents(call).1)]);
    let by_factors = Algorithm::with_name("by_factors").suitability(|_| 0.5).implementation(|call| {
        let [factors, pivots] = lu::factor(&call.exactly::<1>()?[0])?;
        Ok(Implementation::composition([determinant(&factors, &pivots)?]))
    });
    Operation::with_name("det", rule)
        .forward(|call, _, change| Ok(vec![(adjugate(&call.operands()[0])?.matrix_transpose() * change).sum([1, 2])]))
        .reverse(|call, _, gradients| Ok(adjugate(&call.operands()[0])?.adjoint() * gradients[0].expand_dims([1, 2])))
        .algorithm(by_factors)
}
