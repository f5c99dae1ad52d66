//! Operations that depend on the order of elements along an axis, or establish it.

mod keys;
mod lines;
mod nan_quantile;
mod quantile;
mod scan;
mod search;
mod selection;
mod sort;
mod tally;

pub(super) use lines::fused_with_room;

use crate::engine::Operation;

pub(super) fn operations() -> Vec<Operation> {
    [
        scan::operations(),
        sort::operations(),
        search::operations(),
        quantile::operations(),
        nan_quantile::operations(),
        vec![tally::operation()],
    ]
    .concat()
}
