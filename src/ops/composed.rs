//! What the operations that are made of others have in common.

use crate::dtype::DType;
use crate::engine::{Algorithm, Arguments, Array, Awaited, Call, Implementation, Operation, Output, Value};
use crate::error::Result;
use crate::runtime::Read;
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

/// A function that is short for a few others, and so has their derivatives and needs no rule.
pub(super) fn short(name: &str, entry: fn(&mut Arguments<'_>) -> Result<Array>) -> Operation {
    Operation::shorthand(name).entry(entry)
}

/// What a waiting entry gives for a result that is on its way.
pub(super) fn awaited<T: 'static>(result: Read<T>, value: impl FnOnce(T) -> Value + Send + 'static) -> Awaited {
    Box::pin(async { result.await.map(value) })
}

/// The blocking twins of methods that give a `Read`.
macro_rules! blocking_twins {
    ($($name:ident = $twin:ident($($argument:ident: $ty:ty),*) -> $result:ty;)*) => {
        #[cfg(not(target_arch = "wasm32"))]
        impl Array {$(
            #[doc = concat!("The blocking twin of [`", stringify!($twin), "`](Array::", stringify!($twin), ").")]
            #[track_caller]
            pub fn $name(&self, $($argument: $ty),*) -> $crate::Result<$result> {
                $crate::sync::block_on(self.$twin($($argument),*))
            }
        )*}
    };
}

pub(super) use blocking_twins;

/// The type in which products of this type are added up.
pub(super) fn accumulator(dtype: DType) -> DType {
    Scalar::Int(0).dtype_beside(dtype).register()
}
