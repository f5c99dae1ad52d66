//! Writes to a slice, in place unless another array would see them.

use std::panic::Location;
use std::sync::Arc;
use std::sync::atomic::{Ordering, fence};

use super::array::OperandKind;
use super::derivatives::Change;
use super::evaluate::{evaluate, storage_of};
use super::guard::Guards;
use super::{Array, Fused, Invocation, Level, Operand};
use crate::error::Result;
use crate::layout::{Axes, Layout, Slices};

impl Array {
    /// Writes `value`, broadcast and converted, to a slice. The write is queued at once; on an error nothing changes.
    ///
    /// No other array or earlier expression sees the write. If one still holds the storage, this array gets a copy
    /// first; otherwise the write costs only the slice. So pass a value that reads this array by value.
    ///
    /// ```
    /// # use gridstride::{Array, Device, s};
    /// let mut x = Array::from_slice(&Device::best()?, [3], &[1, 2, 3]);
    /// x.set(s![1..], x.slice(s![..-1]) * 10)?;
    /// assert_eq!(x.to_vec::<i32>()?, [1, 10, 20]);
    /// # Ok::<(), gridstride::Error>(())
    /// ```
    #[track_caller]
    pub fn set(&mut self, slices: impl Slices, value: impl Into<Operand>) -> Result<()> {
        let (location, value) = (Location::caller(), value.into());
        self.view()?;
        value.array().map(Array::view).transpose()?;
        let value = self.assignable("set", value);
        self.write(&|layout| layout.slice(&slices).map(Some), value).map_err(|error| error.blame("set", location))
    }

    /// Writes a value of this array's type to the view that `place` gives.
    pub(super) fn write(&mut self, place: &Change<'_>, mut value: Array) -> Result<()> {
        let Some(region) = place(self.layout())? else {
            *self = self.copy()?;
            return self.write(place, value);
        };
        self.device.ensure_holds(&value)?;
        if let Some(level) = Level::newest([&*self, &value]) {
            // A value's surplus axes are dropped here, so that its tangent and its gradient fit the region.
            let spread = spread_over(&value, &region)?;
            drop(value);
            return level.write(self, place, spread);
        }
        let spread = spread_over(&value, &region)?;
        if region.len() == 0 {
            return Ok(());
        }
        if region.len() == self.len() && self.layout().is_dense() && region.is_dense() {
            *self = spread.reshape(self.shape());
            return Ok(());
        }
        drop(spread);

        if !self.is_sole_holder() && value.constant().is_none() {
            // The other holder may be the value itself, which lets go once it has storage of its own.
            let reads_target = Arc::ptr_eq(&value.view()?.node, &self.view()?.node);
            if reads_target || value.view()?.node.pending().is_some() {
                value = if reads_target || !value.fills_its_node() { value.copy()? } else { value };
                value.eval()?;
            }
        }
        let fused = Fused::of(&self.device, std::slice::from_ref(spread_over(&value, &region)?.view()?))?;
        let copy = if self.may_write_in_place()? { None } else { Some(self.copy()?) };
        let target = copy.as_ref().unwrap_or(self);
        let storage = storage_of(&self.device, &target.view()?.node)?;
        let map = place(target.layout())?.unwrap_or(region).index_map();
        let node = &target.view()?.node;
        let guards = Guards::of(&self.device, [node, &value.view()?.node])?;
        evaluate(&self.device, guards.flags().cloned().collect())?;
        Invocation::new(&self.device, fused, &[]).run_elementwise(&[&storage], &map, false)?;
        node.set_guards(guards);
        if let Some(copy) = copy {
            *self = copy;
        }
        Ok(())
    }

    /// A value in this array's type, as an assignment converts it.
    #[track_caller]
    pub(crate) fn assignable(&self, operation: &str, value: Operand) -> Array {
        match value.0 {
            OperandKind::Literal(literal) => {
                self.derive(operation, || Array::literal(&self.device, literal, self.dtype()))
            }
            OperandKind::Array(array) => array.astype(self.dtype()),
        }
    }

    pub(super) fn may_write_in_place(&mut self) -> Result<bool> {
        if !self.is_sole_holder() || self.layout().repeats() || self.view()?.is_corner_of_pending_work() {
            return Ok(false);
        }
        // A kernel that is being prepared can hold the storage without the node. The node and this call hold it too.
        let storage = storage_of(&self.device, &self.view()?.node)?;
        let holders = Arc::strong_count(&storage);
        fence(Ordering::Acquire);
        Ok(holders == 2 && !storage.is_foreign())
    }

    /// Whether no other array or pending work holds the node.
    pub(super) fn is_sole_holder(&mut self) -> bool {
        self.view.as_mut().is_ok_and(|view| Arc::get_mut(&mut view.node).is_some())
    }
}

/// Broadcasts as an assignment does, which also drops surplus leading axes of extent 1.
fn spread_over(value: &Array, region: &Layout) -> Result<Array> {
    let surplus = value.ndim().saturating_sub(region.shape().len());
    let leading = Axes::from((0..surplus).take_while(|&axis| value.shape()[axis] == 1).collect::<Vec<_>>());
    value.rearranged(&|layout| layout.squeeze(&leading)?.broadcast(region.shape()).map(Some))
}
