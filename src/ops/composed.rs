//! What the operations that are made of others have in common.

use crate::dtype::DType;
use crate::engine::{Algorithm, Array, Call, Implementation, Operation, Output};
use crate::error::Result;
use crate::scalar::Scalar;

/// An operation with one result and one algorithm, which is asked only for a result that has elements.
pub(super) fn composed(
    name: &str,
    rule: fn(&Call<'_>) -> Result<Output>,
    compose: fn(&Call<'_>) -> Result<Array>,
) -> Operation {
    let algorithm = Algorithm::with_name("composed").suitability(|_| 0.5).implementation(move |call| {
        let output = call.output()?;
        let result = match output.shape().contains(&0) {
            true => Array::zeros(call.device(), output.shape(), output.dtype()),
            false => compose(call)?,
        };
        Ok(Implementation::composition([result]))
    });
    Operation::with_name(name, move |call| Ok(vec![rule(call)?])).algorithm(algorithm)
}

/// The type in which products of this type are added up.
pub(super) fn accumulator(dtype: DType) -> DType {
    Scalar::Int(0).dtype_beside(dtype).register()
}
