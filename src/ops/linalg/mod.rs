//! Linear algebra.
//!
//! The methods bring their operands to one type and three axes (`stack.rs`), and call a few operations on such stacks.
//! Those have an algorithm for a matrix in a thread, one for a matrix in a workgroup (`team.rs`), a blocked one, and one
//! for the CPU (`host.rs`).

mod by_name;
mod cholesky;
mod derivatives;
mod determinant;
mod eig;
mod eigh;
mod failure;
mod functions;
#[cfg(feature = "cpu")]
mod host;
mod iterative;
mod jacobi;
mod kernel;
mod least_squares;
mod lu;
mod matrices;
mod panel;
mod product;
mod qr;
#[cfg(not(all(feature = "web", target_arch = "wasm32")))]
mod routines;
mod solve;
pub(crate) mod solver;
mod sparse;
mod stack;
mod svd;
#[cfg_attr(not(feature = "cpu"), allow(dead_code, reason = "a GPU needs the host only for `eig`"))]
mod task;
mod team;
mod triangular;
mod tridiagonal;

#[cfg(feature = "_dynamic")]
pub use failure::is_failure_of_matrix;
pub use iterative::{ConjugateGradients, Converged, LinearMap};
pub use least_squares::LeastSquares;
pub use sparse::SparseMatrix;
pub(super) use sparse::product_by_parts as sparse_product_by_parts;
pub use triangular::Triangle;

use crate::engine::Operation;

/// The operations that compute in complex numbers.
pub(super) const COMPLEX: &str = "\
    checked_matrices cholesky complement det eig eigh expm lu_factor pinv qr solve solve_triangular sparse_matmul svd";

pub(super) fn operations() -> Vec<Operation> {
    let internal =
        failure::operations().into_iter().chain([qr::complement(), lu::row_order()]).map(Operation::internal);
    by_name::operations().into_iter().chain(internal).collect()
}
