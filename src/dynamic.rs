//! Functions, subscripts and reads whose types are known only at run time. This serves the Python package in `python/`,
//! and is no part of the API.

use std::sync::Arc;

use crate::engine::Tracing;
pub use crate::engine::aliasing::{is_contiguous, read_through, window_of, write_through};
pub use crate::engine::{Bracket, Sequence, Value};
use crate::kernels::Definition;
#[cfg(feature = "linalg")]
pub use crate::ops::is_failure_of_matrix;
use crate::ops::{self, Selection};
pub use crate::sync::poll_awake;
use crate::{Array, Backend, DType, Device, Result, Scalar};

/// Calls a built-in function. The last of the values go by these keywords.
pub async fn call(device: &Device, name: &str, keywords: &[String], values: &mut [Value]) -> Result<Value> {
    ops::call_with_keywords(device, name, keywords.iter().map(String::as_str), values).await
}

/// NumPy's `x[subscript]`.
pub async fn read_subscript(x: &Array, subscript: &[Value]) -> Result<Array> {
    Selection::new(x, subscript)?.read(x).await?.checked()
}

/// NumPy's `x[subscript] = value`.
pub async fn write_subscript(x: &mut Array, subscript: &[Value], value: Value) -> Result<()> {
    Selection::new(x, subscript)?.write(x, value).await
}

/// The type of a complex number's parts, or else the type itself.
pub fn real_part(dtype: DType) -> DType {
    dtype.part()
}

/// The bytes of the elements, in row-major order.
pub async fn bytes(x: &Array) -> Result<Vec<u8>> {
    x.fetch()?.await
}

/// The only element.
pub async fn item(x: &Array) -> Result<Scalar> {
    x.scalar_async()?.await
}

/// Waits for the failures that only the device can find, such as a singular matrix. Inside `compile` and `vmap`, where
/// nothing can be read, those are left to the results.
pub async fn verify(x: &Array) -> Result<()> {
    if Tracing::is_on() || x.batch().is_some() { x.check() } else { x.check_guards()?.await }
}

/// Whether a read would first run work on this thread that may take long enough for a user to interrupt it. What a compiled
/// function is being traced with must stay on its thread, and never counts.
pub fn is_laborious(x: &Array) -> bool {
    x.device().info().backend() == Backend::Cpu && !Tracing::is_on() && x.awaits_more_than(1 << 22)
}

/// Whether a derivative in progress depends on it.
pub fn is_differentiated(x: &Array) -> bool {
    x.is_traced()
}

/// Gives the derivative of a scalar function by one of its operands.
pub type Partial = Box<dyn Fn(&[Array], usize) -> Result<Array> + Send + Sync>;

/// Adds a scalar function with a body in WGSL.
pub fn define(
    device: &Device,
    (name, parameters): (String, Vec<String>),
    dtype: DType,
    wgsl: String,
    partial: Option<Partial>,
) -> Result<()> {
    let mut function = Definition::new(name, parameters, dtype);
    function.wgsl = Some(wgsl);
    if let Some(partial) = partial {
        function.partial = Some(Arc::new(move |operands, place| {
            partial(operands, place).unwrap_or_else(|error| Array::failed(operands[place].device(), error))
        }));
    }
    ops::wait(function.install(device))
}
