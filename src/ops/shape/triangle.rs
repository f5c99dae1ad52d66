//! The triangles and diagonals of matrices, as expressions of each element's distance from the diagonal.

use crate::dtype::DType;
use crate::engine::{Array, Attributes, Call, Operation, Output};
use crate::error::{Result, ensure};
use crate::layout::Axes;
use crate::ops::composed::{composed, short};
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

    /// Of a vector, the square matrix that has it on the diagonal `[i, i + offset]`. Of a matrix, that diagonal.
    #[track_caller]
    pub fn diag(&self, offset: isize) -> Array {
        self.derive("diag", || {
            ensure!(matches!(self.ndim(), 1 | 2), Shape, "needs a vector or a matrix, not shape {:?}", self.shape());
            if self.ndim() == 2 {
                return Ok(self.diagonal(offset, 0, 1));
            }
            let rows = self.pad([(offset.min(0).unsigned_abs(), offset.max(0).unsigned_abs())], 0).checked()?;
            Ok(Array::eye(self.device(), rows.len(), rows.len(), offset, DType::Bool)
                .select(rows.expand_dims(1), false))
        })
    }

    /// The sum of a [`diagonal`](Array::diagonal).
    #[track_caller]
    pub fn trace(&self, offset: isize, axis1: impl Into<Axes>, axis2: impl Into<Axes>) -> Array {
        self.derive("trace", || Ok(self.diagonal(offset, axis1, axis2).sum(-1)))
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
        (short("diag", |a| Ok(a.x()?.diag(a.get("k")?))).operand("x|v").attribute("k", 0))
            .description("Of a vector, the matrix that has it on the diagonal `k`. Of a matrix, that diagonal."),
        short("trace", |a| Ok(a.x()?.trace(a.get("offset")?, a.get::<isize>("axis1")?, a.get::<isize>("axis2")?)))
            .operand("x|a")
            .attribute("offset", 0)
            .attribute("axis1", 0)
            .attribute("axis2", 1)
            .description("The sum of a `diagonal`."),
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
