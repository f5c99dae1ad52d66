//! Operations that depend on the order of elements along an axis, or establish it.

pub(super) mod derivatives;
mod keys;
mod lines;
mod quantile;
mod scan;
mod search;
mod sort;
mod tally;

pub(super) use lines::fused_with_room;

use crate::engine::Operation;

pub(super) fn operations() -> impl Iterator<Item = Operation> {
    scan::operations()
        .into_iter()
        .chain(sort::operations())
        .chain(search::operations())
        .chain(quantile::operations())
        .chain([tally::operation()])
}
