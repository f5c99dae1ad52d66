//! Views that hold no storage, for a language in which a write shows through them.
//!
//! Such a view is a window: a layout whose addresses are row-major indices into its base. The caller keeps the base, and
//! reads or writes it through the window each time, so that arrays stay values and the base can be written in place.

use std::sync::Arc;

use super::{Array, Value};
use crate::error::{Result, ensure};
use crate::layout::Layout;

/// The window through which `view` sees a contiguous `base`, unless it is a copy.
pub fn window_of(view: &Array, base: &Array) -> Option<Layout> {
    let (view, base) = view.view().ok().zip(base.view().ok())?;
    (Arc::ptr_eq(&view.node, &base.node) && view.layout.len() > 0).then(|| view.layout.clone())
}

/// What a window shows of its base at present.
pub fn read_through(base: &Array, window: &Layout) -> Result<Array> {
    base.rearranged(&|layout| Ok(layout.is_dense().then(|| window.clone())))
}

/// Writes a value, broadcast and converted, to all that a window shows. On an error nothing changes.
pub fn write_through(base: &mut Array, window: &Layout, value: Value) -> Result<()> {
    ensure!(!window.repeats(), Argument, "this view repeats elements, and is read-only; copy it first");
    let value = base.assignable("assignment", value.into_operand(base.device(), Some(base.dtype()))?).checked()?;
    if window.len() == base.len() && !window.is_dense() {
        // A write to all of an array in order only replaces it, and so fuses.
        let whole = value.spread_over(window.shape())?.in_order_of_base(window, base.shape()).checked()?;
        return base.write(&|layout| Ok(Some(layout.clone())), whole);
    }
    base.write(&|layout| Ok(layout.is_dense().then(|| window.clone())), value)
}

/// Whether the elements of a window follow each other in its base.
pub fn is_contiguous(window: &Layout) -> bool {
    window.is_contiguous()
}
