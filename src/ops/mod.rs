//! The built-in operations. Each family keeps its methods, rules and algorithms together.

mod closeness;
mod composed;
mod create;
mod einsum;
mod elementwise;
mod fused;
mod gather;
mod join;
mod matmul;
mod ordered;
mod random;
mod reduce;
mod resize;
mod shape;
mod windows;

pub use einsum::einsum;
pub use elementwise::Expr;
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
        .chain(gather::operations())
        .chain(random::operations())
        .chain(reduce::operations())
        .chain(ordered::operations())
        .chain(matmul::operations())
        .chain(shape::operations())
        .chain(closeness::operations())
        .chain(einsum::operations())
        .chain(windows::operations())
}
