//! The built-in operations. Each family keeps its methods, rules and algorithms together.

mod closeness;
mod composed;
mod create;
mod einsum;
mod elementwise;
mod fused;
mod gather;
mod integers;
mod join;
mod matmul;
mod ordered;
mod random;
mod reduce;
mod resize;
mod scaled;
mod shape;
mod windows;

pub use einsum::einsum;
pub use elementwise::Expr;
#[cfg(feature = "formula")]
pub(crate) use elementwise::{floor_divide, remainder};
pub use join::{concat, stack};
pub use resize::Interpolation;
pub use shape::PadMode;
pub use windows::{Conv2d, Pair, Pool2d};

use crate::engine::{self, Operation};

/// What every device starts with.
pub(crate) fn built_in() -> impl Iterator<Item = Operation> {
    [engine::astype(), fused::operation(), resize::operation(), join::operation()]
        .into_iter()
        .chain(create::operations())
        .chain(elementwise::operations())
        .chain(gather::operations().map(gather::derivatives::attach))
        .chain(random::operations())
        .chain(reduce::operations().map(reduce::derivatives::attach))
        .chain(ordered::operations().map(ordered::derivatives::attach))
        .chain(matmul::operations().map(matmul::derivatives::attach))
        .chain(shape::operations())
        .chain(closeness::operations())
        .chain(einsum::operations())
        .chain(windows::operations().map(windows::derivatives::attach))
}
