//! Turns the status of each matrix into an error at the next read.

use super::stack::{Batch, anywhere, results};
use crate::engine::{Array, Attributes, Call, Caller, Linearity, Operation, Origin, Output};
use crate::error::{Error, Result, error};
use crate::ops::create::indices;

/// The errors for a lone matrix, and for one of a batch.
type Failure = [fn(i32) -> Error; 2];

macro_rules! failure {
    ($what:literal) => {
        [
            |_| error!(Argument, "the matrix {}", $what),
            |place| error!(Argument, "matrix {place} of the batch, counting from 0 in row-major order, {}", $what),
        ]
    };
}

/// The functions that can fail in each way.
static FAILURES: [(&str, Failure); 3] = [
    ("solve inv solve_triangular lu_solve cho_solve matrix_power", failure!("is singular")),
    ("cholesky", failure!("is not positive definite")),
    (
        "eig eigvals eigh eigvalsh svd svdvals pinv lstsq matrix_rank norm",
        failure!("has a NaN or an infinity, or its iteration did not converge"),
    ),
];

fn origin_of(function: &str, is_single: bool) -> Result<Origin> {
    let listed = |&(names, failure): &(&'static str, Failure)| {
        let operation = names.split(' ').find(|&name| name == function)?;
        Some(Origin { operation, location: Caller::line(), failure: failure[usize::from(!is_single)] })
    };
    FAILURES.iter().find_map(listed).ok_or_else(|| error!(Argument, "{function} has no status"))
}

/// For each vector of a stack, the place of its first true element, counting from 1, or else 0.
pub(super) fn status_of(has_failed: &Array) -> Result<Array> {
    let &[batch, order] = has_failed.shape() else { return has_failed.clone().checked() };
    if order == 0 {
        return Ok(Array::zeros(has_failed.device(), [batch], crate::DType::I32));
    }
    let places = indices(has_failed.device(), order)?.0 + 1;
    (has_failed.select(places, order + 1).min(1) % (order + 1)).checked()
}

/// Makes a function's results, and their derivatives, fail where a status is not 0.
pub(super) struct Check<'a> {
    pub function: &'a str,
    pub batch: &'a Batch,
    pub status: Array,
}

impl Check<'_> {
    pub fn of(&self, stack: &Array) -> Result<Array> {
        let attributes = Attributes::of("function", self.function).with("is_single", self.batch.is_single());
        results("checked_matrices", &[stack, &self.status], attributes).map(|[checked]| checked)
    }

    pub fn restored(&self, stack: &Array) -> Result<Array> {
        self.of(stack).map(|stack| self.batch.restore(&stack))
    }
}

pub(super) fn operation() -> Operation {
    let guard = |call: &Call<'_>| {
        let [x, status] = call.exactly()?;
        let origin = origin_of(&call.attribute::<String>("function")?, call.attribute("is_single")?)?;
        let first = status_of(&status.not_equal(0).expand_dims(0))?.squeeze(0) - 1;
        Ok(vec![x.guarded(first, origin)?])
    };
    Operation::with_name("checked_matrices", |call| call.exactly().map(|[x, _]| vec![Output::of(x)]))
        .linear(Linearity::Indexed, |call, _, gradient| {
            Ok(call.with_operands("checked_matrices", [gradient.clone(), call.operands()[1].clone()]))
        })
        .algorithm(anywhere("guard", |_| 0.5, guard))
}
