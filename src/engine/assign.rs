//! Writes to a slice, in place unless another array would see them.

use std::panic::Location;
use std::sync::Arc;
use std::sync::atomic::{Ordering, fence};

use super::array::OperandKind;
use super::derivatives::Change;
use super::evaluate::{evaluate, storage_of};
use super::guard::Guards;
use super::invocation::with_enough_threads;
use super::{Array, Batch, Caller, Fused, Job, Level, Operand, View};
use crate::error::Result;
use crate::layout::{Axes, Layout, Slices};
use crate::runtime::{Script, Storage};

/// Launches a kernel that writes to the storage of an array with this layout.
type Changer<'a> = dyn Fn(&Job<'_>, &Storage, &Layout) -> Result<()> + 'a;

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
        let _caller = Caller::enter(location);
        self.view()?;
        value.array().map(Array::view).transpose()?;
        let value = self.assignable("set", value);
        self.write(&|layout| layout.slice(&slices).map(Some), value).map_err(|error| error.blame("set", location))
    }

    /// Writes a value of this array's type to the view that `place` gives.
    pub(crate) fn write(&mut self, place: &Change<'_>, mut value: Array) -> Result<()> {
        let Some(region) = place(self.layout())? else {
            *self = self.copy()?;
            return self.write(place, value);
        };
        self.device.ensure_holds(&value)?;
        if self.is_transformed() || value.is_transformed() {
            // A value's surplus axes are dropped here, so that its tangent and its gradient fit the region.
            let spread = value.spread_over(region.shape())?;
            drop(value);
            return match (Batch::newest([&*self, &spread]), Level::newest([&*self, &spread])) {
                (Some(batch), _) => batch.write(self, place, spread),
                (_, Some(level)) => level.write(self, place, spread),
                _ => self.write(place, spread),
            };
        }
        let spread = value.spread_over(region.shape())?;
        if region.len() == 0 {
            return Ok(());
        }
        if region.len() == self.len() && self.layout().is_dense() && region.is_dense() {
            *self = spread.reshape(self.shape());
            return Ok(());
        }
        drop(spread);

        self.make_way_for(&mut value)?;
        let spread = value.spread_over(region.shape())?.into_view()?;
        drop(value);
        let fused = Fused::of(&self.device, std::slice::from_ref(&spread))?;
        self.change(&[spread], false, &|job, storage, layout| {
            let map = place(layout)?.as_ref().unwrap_or(&region).index_map();
            job.invocation(fused.clone()).run_elementwise(&[storage], &map, false)
        })
    }

    /// Lets a kernel change this array's dense storage, or that of a copy if another array would see the change. The
    /// operands of its job are `value` and `others`.
    pub(crate) fn overwrite(&mut self, mut value: Array, others: Array, launch: &Changer<'_>) -> Result<()> {
        self.make_way_for(&mut value)?;
        self.change(&[value.into_view()?, others.into_view()?], true, launch)
    }

    /// Runs what would keep a write of this value from happening in place.
    fn make_way_for(&mut self, value: &mut Array) -> Result<()> {
        if !self.is_sole_holder() && value.constant().is_none() {
            // The other holder may be the value itself, which lets go once it has storage of its own.
            let reads_target = Arc::ptr_eq(&value.view()?.node, &self.view()?.node);
            if reads_target || value.view()?.node.pending().is_some() {
                if reads_target || !value.fills_its_node() {
                    *value = value.copy()?;
                }
                value.eval()?;
            }
        }
        self.run_small_readers()
    }

    fn change(&mut self, operands: &[View], must_be_dense: bool, launch: &Changer<'_>) -> Result<()> {
        let sources = || operands.iter().map(|operand| &operand.node);
        let copy = self.copy_to_write(sources().find_map(|node| node.script()), must_be_dense)?;
        let View { node, layout, .. } = copy.as_ref().unwrap_or(self).view()?;
        let (device, storage) = (&self.device, storage_of(&self.device, node)?);
        let guards = Guards::of(device, [node].into_iter().chain(sources()))?;
        evaluate(device, guards.due_flags().collect())?;
        with_enough_threads(device, |threads| launch(&Job::on(device, node, operands, threads), &storage, layout))?;
        node.set_guards(guards);
        if let Some(copy) = copy {
            *self = copy;
        }
        Ok(())
    }

    /// The copy that a write must go to, unless it may go to this array. A script writes only to storage of its own.
    pub(super) fn copy_to_write(&mut self, script: Option<&Arc<Script>>, must_be_dense: bool) -> Result<Option<Array>> {
        let is_outside = script.is_some() && self.view()?.node.script().is_none();
        let is_fit = !is_outside && (!must_be_dense || self.fills_its_node());
        if is_fit && self.may_write_in_place()? {
            return Ok(None);
        }
        let copy = self.copy()?;
        script.into_iter().try_for_each(|script| copy.view().map(|view| view.node.move_into(script)))?;
        Ok(Some(copy))
    }

    /// A value in this array's type, as an assignment converts it.
    #[track_caller]
    pub(crate) fn assignable(&self, operation: &str, value: Operand) -> Array {
        match value.0 {
            OperandKind::Literal(literal) => {
                self.derive(operation, || Array::literal(&self.device, literal, self.dtype()))
            }
            OperandKind::Array(array) => array.derive(operation, || array.assigned_as(self.dtype())),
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
        let is_sole = self.view.as_ref().is_ok_and(|view| Arc::strong_count(&view.node) == 1);
        fence(Ordering::Acquire);
        is_sole
    }

    /// Runs the pending work that reads this array, if only that stands in the way of a write, and costs less than a copy.
    fn run_small_readers(&self) -> Result<()> {
        let node = &self.view()?.node;
        if node.readers() == 0 || Arc::strong_count(node) > node.readers() + 1 {
            return Ok(());
        }
        let readers = self.device.backlogs().readers_of(node).unwrap_or_default();
        if readers.iter().map(|reader| reader.bytes()).fold(0, u64::saturating_add) <= node.bytes() / 2 {
            // A failure is for whoever reads them, and leaves the write to make a copy.
            readers.into_iter().rev().for_each(|reader| _ = evaluate(&self.device, vec![reader]));
        }
        Ok(())
    }

    /// Broadcasts as an assignment does, which also drops surplus leading axes of extent 1.
    pub(crate) fn spread_over(&self, shape: &[usize]) -> Result<Array> {
        let surplus = self.ndim().saturating_sub(shape.len());
        let leading = Axes::from((0..surplus).take_while(|&axis| self.shape()[axis] == 1).collect::<Vec<_>>());
        self.rearranged(&|layout| layout.squeeze(&leading)?.broadcast(shape).map(Some))
    }
}
