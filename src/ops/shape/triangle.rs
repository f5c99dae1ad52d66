//! The triangles of matrices, as expressions of each element's distance from the diagonal.

use crate::engine::{Array, Attributes, Call, Operation, Output};
use crate::error::{Result, ensure};
use crate::ops::composed::composed;
use crate::ops::create::indices;

impl Array {
    /// The lower triangle of the last two axes: elements `[i, j]` with `j - i > diagonal` become zero.
    ///
    /// A vector counts as each row of a square matrix.
    #[track_caller]
    pub fn tril(&self, diagonal: isize) -> Array {
        self.device().call("tril", [self], Some(&Attributes::of("k", diagonal)))
    }

    /// The upper triangle of the last two axes: elements `[i, j]` with `j - i < diagonal` become zero.
    ///
    /// A vector counts as each row of a square matrix.
    #[track_caller]
    pub fn triu(&self, diagonal: isize) -> Array {
        self.device().call("triu", [self], Some(&Attributes::of("k", diagonal)))
    }
}

pub(super) fn operations() -> Vec<Operation> {
    vec![
        composed("tril", rule, |call| keep(call, "less_equal"))
            .operand("x|m")
            .attribute("k", 0)
            .description("The lower triangle of the last two axes, up to the diagonal `k`."),
        composed("triu", rule, |call| keep(call, "greater_equal"))
            .operand("x|m")
            .attribute("k", 0)
            .description("The upper triangle of the last two axes, from the diagonal `k`."),
    ]
}

fn rule(call: &Call<'_>) -> Result<Output> {
    let [x] = call.exactly()?;
    ensure!(x.ndim() > 0, Shape, "shape [] has no triangle");
    Ok(Output::new(x.shape().repeat(if x.ndim() == 1 { 2 } else { 1 }), x.dtype()))
}

fn keep(call: &Call<'_>, comparison: &str) -> Result<Array> {
    let (device, shape) = (call.device(), call.output()?.shape());
    let [rows, columns] = [2, 1].map(|k| shape[shape.len() - k]);
    let distance = indices(device, columns)? - indices(device, rows)?.0.expand_dims(1);
    let diagonal = call.attribute::<i64>("k")?.clamp(i32::MIN.into(), i32::MAX.into());
    // `false` is the zero that changes no operand's type.
    Ok(distance.zip(comparison, diagonal).select(call.expr(0), false).0)
}
