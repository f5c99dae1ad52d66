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

/// Whether an error is one of those.
#[cfg(feature = "_dynamic")]
pub fn is_failure_of_matrix(error: &Error) -> bool {
    FAILURES.iter().any(|(_, [lone, _])| error.message().ends_with(lone(0).message().trim_start_matches("the matrix")))
}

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
    batch: &'a Batch,
    /// The status with its guard, which all the results share.
    verdict: Array,
}

impl<'a> Check<'a> {
    pub fn new(function: &str, batch: &'a Batch, status: Array) -> Result<Self> {
        let attributes = Attributes::of("function", function).with("is_single", batch.is_single());
        results("checked_status", &[&status], attributes).map(|[verdict]| Self { batch, verdict })
    }

    pub fn of(&self, stack: &Array) -> Result<Array> {
        results("checked_matrices", &[stack, &self.verdict], Attributes::default()).map(|[checked]| checked)
    }

    pub fn restored(&self, stack: &Array) -> Result<Array> {
        self.of(stack).map(|stack| self.batch.restore(&stack))
    }
}

pub(super) fn operations() -> [Operation; 2] {
    let guard = |call: &Call<'_>| {
        let [status] = call.exactly()?;
        let origin = origin_of(&call.attribute::<String>("function")?, call.attribute("is_single")?)?;
        let first = status_of(&status.not_equal(0).expand_dims(0))?.squeeze(0) - 1;
        Ok(vec![status.guarded(first, origin)?])
    };
    let share = |call: &Call<'_>| call.exactly().and_then(|[x, verdict]| Ok(vec![x.guarded_like(verdict)?]));
    let like_first = |call: &Call<'_>| Ok(call.operands().iter().take(1).map(Output::of).collect());
    [
        Operation::with_name("checked_status", like_first).algorithm(anywhere("guard", |_| 0.5, guard)),
        Operation::with_name("checked_matrices", like_first)
            .linear(Linearity::Indexed, |call, _, gradient| {
                Ok(call.with_operands("checked_matrices", [gradient.clone(), call.operands()[1].clone()]))
            })
            .algorithm(anywhere("guard", |_| 0.5, share)),
    ]
}
