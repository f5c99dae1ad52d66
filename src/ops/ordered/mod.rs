//! Operations that depend on the order of elements along an axis, or establish it.

mod keys;
mod lines;
mod quantile;
mod scan;
mod search;
mod sort;

use crate::engine::{Array, Operation, Options};
use crate::error::Result;
use crate::layout::{Dims, resolve_axis};

pub(super) fn operations() -> impl Iterator<Item = Operation> {
    scan::operations().into_iter().chain(sort::operations()).chain(search::operations()).chain(quantile::operations())
}

impl Array {
    /// The options of an operation along one of this array's axes.
    fn axis_options(&self, axis: isize) -> Result<Options> {
        Ok(Options { axes: Dims::from_slice(&[resolve_axis(axis, self.ndim())?]), ..Options::default() })
    }

    #[track_caller]
    fn ordered_along(&self, name: &str, axis: isize) -> Array {
        self.derive(name, || Ok(self.device().call(name, [self], Some(&self.axis_options(axis)?))))
    }
}
