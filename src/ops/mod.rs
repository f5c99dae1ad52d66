//! The built-in operations. Each family keeps its methods, rules and algorithms together.

mod attention;
mod batching;
mod by_name;
mod calculus;
mod closeness;
mod complex;
mod composed;
mod convert;
mod create;
mod einsum;
mod elementwise;
#[cfg(feature = "fft")]
mod fft;
mod fused;
mod gather;
mod inspection;
mod integers;
mod join;
#[cfg(feature = "linalg")]
mod linalg;
mod matmul;
mod models;
mod ordered;
mod quantized;
mod random;
mod reduce;
mod reserved;
mod resize;
mod sampling;
mod scaled;
mod shape;
mod views;
mod windows;

pub use attention::Attention;
pub use batching::{hessian, jacobian, vmap};
#[cfg(any(all(feature = "web", target_arch = "wasm32"), feature = "_dynamic"))]
pub(crate) use by_name::call_with_keywords;
pub(crate) use by_name::wait;
#[cfg(feature = "formula")]
pub(crate) use by_name::{Started, on_operands, start};
pub use calculus::ConvolveMode;
pub use einsum::einsum;
pub use elementwise::Expr;
#[cfg(feature = "formula")]
pub(crate) use elementwise::{floor_divide, remainder};
#[cfg(feature = "fft")]
pub use fft::{ConvolveMethod, DctType, Fft, FftNorm};
#[cfg(feature = "formula")]
pub(crate) use gather::Selection;
pub(crate) use gather::positions::positions;
pub use gather::{Subscript, Unique};
pub use join::{column_stack, concat, hstack, stack, vstack};
#[cfg(all(feature = "linalg", feature = "_dynamic"))]
pub use linalg::is_failure_of_matrix;
#[cfg(all(feature = "web", target_arch = "wasm32"))]
pub(crate) use linalg::solver;
#[cfg(feature = "linalg")]
pub use linalg::{ConjugateGradients, Converged, LeastSquares, LinearMap, SparseMatrix, Triangle};
pub use matmul::matmul;
#[cfg(not(target_arch = "wasm32"))]
pub(crate) use matmul::tiles::{TILE_OVERHEAD, TILES};
pub use models::{Rope, Sampling};
pub use quantized::Quantized;
pub use random::Generator;
pub(crate) use random::{Distribution, random_at};
pub use resize::Interpolation;
pub use shape::{Indexing, PadMode, broadcast_arrays, broadcast_shapes, meshgrid};
pub use windows::{Conv, Conv2d, Pair, Pool2d};

use crate::engine::Operation;

type Family = fn() -> Vec<Operation>;

/// Each family of operations, with its heading in the manual.
pub(crate) const FAMILIES: &[(&str, Family)] = &[
    ("Element by element", elementwise::operations),
    ("Closeness", closeness::operations),
    ("New arrays", create::operations),
    ("Random numbers", random::operations),
    ("Views", views::operations),
    ("Joining", join::operations),
    ("Moving and masking", shape::operations),
    ("Reductions and normalisation", reduce::operations),
    ("Statistics", reduce::statistics_operations),
    ("Order", ordered::operations),
    ("Indices and counts", gather::operations),
    ("Matrix products", matmul::operations),
    ("Sums of products", einsum::operations),
    #[cfg(feature = "linalg")]
    ("Linear algebra", linalg::operations),
    ("Calculus", calculus::operations),
    #[cfg(feature = "fft")]
    ("Fourier transforms", fft::operations),
    ("Windows", windows::operations),
    ("Models", || [attention::operations(), models::operations(), quantized::operations()].concat()),
    ("Resampling", || [resize::operations(), sampling::operations()].concat()),
    ("Numbers and types", inspection::operations),
    ("Fused work", fused::operations),
];

/// What every device starts with.
pub(crate) fn built_in() -> impl Iterator<Item = Operation> {
    FAMILIES.iter().flat_map(|(_, operations)| operations()).map(|mut operation| {
        operation.reserved = reserved::of(operation.name());
        operation.on_complex = complex::lowering(operation.name());
        operation
    })
}

/// The built-in operation that this name means in a formula on every device, if there is one.
#[cfg(feature = "formula")]
pub(crate) fn reserved_in_formulas(name: &str) -> Option<&'static Operation> {
    use crate::engine::Reserved;

    static RESERVED: std::sync::LazyLock<Vec<Operation>> =
        std::sync::LazyLock::new(|| built_in().filter(|operation| operation.reserved != Reserved::Nowhere).collect());
    RESERVED.iter().find(|operation| operation.name() == name && !operation.signature.is_internal)
}
