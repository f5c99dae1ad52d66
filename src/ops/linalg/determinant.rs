//! Determinants, from the LU factors.

use super::stack::{epsilon, extents, first_extents, results, several, stacked_squares};
use super::{Triangle, lu};
use crate::engine::{Algorithm, Array, Attributes, Call, Implementation, Operation, Output};
use crate::error::Result;
use crate::ops::complex::by_parts;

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

/// Along the last axis, with no overflow on the way. Only a product of real numbers keeps its exponent apart.
fn product(x: &Array) -> Array {
    if !x.dtype().is_complex() {
        return x.prod(-1);
    }
    let size = x.abs().prod(-1);
    by_parts(&x.sign().prod(-1), |part| (part.equal(0) & size.isinf()).select(0, part * &size))
}

/// The determinant times the inverse, with no division by either. With the upper factor as `D U`, where `U` has ones on
/// its diagonal, that is `±U⁻¹ adj(D) L⁻¹ P`. A zero pivot in a row that is not all zeros moves by a rounding of that row.
fn adjugate(a: &Array) -> Result<Array> {
    let order = extents(a)[1];
    if a.is_empty() {
        return Ok(a.clone());
    }
    let [factors, pivots] = lu::factor(a)?;
    let (diagonal, nudges) =
        (factors.main_diagonal(), factors.stop_gradient().triu(1).abs().max(2) * epsilon(a.dtype()));
    let diagonal = &diagonal + diagonal.equal(0).select(nudges, 0);
    let upper = &factors / diagonal.equal(0).select(1, &diagonal).expand_dims(2);
    let others =
        product(&a.on_diagonal(order, 0).select(1, diagonal.expand_dims(1))) * signs(&pivots, a)?.expand_dims(1);
    let swaps = lu::swapped(&a.identity_like(order, order).broadcast_to(a.shape()), &pivots, false)?;
    Triangle::UnitUpper.solve(&upper, &(others.expand_dims(2) * Triangle::UnitLower.solve(&factors, &swaps)?))
}

pub(super) fn operation() -> Operation {
    let rule = |call: &Call<'_>| Ok(vec![Output::new([first_extents(call).0[0]], first_extents(call).1)]);
    let by_factors = Algorithm::with_name("by_factors").suitability(|_| 0.5).implementation(|call| {
        let [factors, pivots] = lu::factor(&call.exactly::<1>()?[0])?;
        let signs = signs(&pivots, &factors)?;
        Ok(Implementation::composition([by_parts(&product(&factors.main_diagonal()), |part| part * &signs)]))
    });
    Operation::with_name("det", rule)
        .forward(|call, _, change| Ok(vec![(adjugate(&call.operands()[0])?.matrix_transpose() * change).sum([1, 2])]))
        .reverse(|call, _, gradients| Ok(adjugate(&call.operands()[0])?.adjoint() * gradients[0].expand_dims([1, 2])))
        .algorithm(by_factors)
}
