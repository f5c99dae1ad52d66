//! Launches that are written down in place of being run, with slots in place of buffers.

use std::sync::{Arc, Mutex};

use smallvec::SmallVec;

use super::{Runtime, Storage};
use crate::error::{Result, ensure, error};
use crate::hal::{Handle, Queued};
use crate::hash::QuickMap;
use crate::sync::lock;

/// Queues one launch on these buffers.
pub(super) type Queue = dyn Fn(&Runtime, &[&Handle]) -> Result<Queued> + Send + Sync;

#[derive(Default)]
pub(crate) struct Script(pub(super) Mutex<Draft>);

#[derive(Default)]
pub(super) struct Draft {
    pub slots: Vec<Slot>,
    pub steps: Vec<Step>,
    /// The slot of each fixed storage, by its address.
    fixed: QuickMap<usize, usize>,
}

pub(super) enum Slot {
    /// So many bytes, which each run provides.
    Open(usize),
    /// Storage that was filled outside the script.
    Fixed(Arc<Storage>),
}

pub(super) struct Step {
    /// Those that it reads, and then those that it writes.
    pub slots: SmallVec<[usize; 8]>,
    pub reads: usize,
    pub bytes_written: usize,
    pub queue: Box<Queue>,
}

impl Script {
    pub(super) fn open_slot(&self, capacity: usize) -> usize {
        let slots = &mut lock(&self.0).slots;
        slots.push(Slot::Open(capacity));
        slots.len() - 1
    }

    pub fn slot_of(&self, storage: &Arc<Storage>) -> Result<usize> {
        if storage.script().is_some() {
            return self.own_slot(storage);
        }
        let Draft { slots, fixed, .. } = &mut *lock(&self.0);
        Ok(*fixed.entry(Arc::as_ptr(storage).addr()).or_insert_with(|| {
            slots.push(Slot::Fixed(storage.clone()));
            slots.len() - 1
        }))
    }

    fn own_slot(&self, storage: &Storage) -> Result<usize> {
        let slot = storage.slot().filter(|(script, _)| std::ptr::eq(&**script, self));
        slot.map(|&(_, slot)| slot).ok_or_else(|| error!(Argument, "an array belongs to another compiled function"))
    }

    pub(super) fn add<'a>(
        &self,
        inputs: impl ExactSizeIterator<Item = &'a Arc<Storage>>,
        outputs: impl Iterator<Item = &'a Storage>,
        bytes_written: usize,
        queue: Box<Queue>,
    ) -> Result<()> {
        let reads = inputs.len();
        let slots = inputs.map(|input| self.slot_of(input)).chain(outputs.map(|output| self.own_slot(output)));
        let slots = slots.collect::<Result<_>>()?;
        lock(&self.0).steps.push(Step { slots, reads, bytes_written, queue });
        Ok(())
    }
}

impl Storage {
    /// Refuses storage that only stands for a slot.
    pub fn ensure_real(&self) -> Result<()> {
        ensure!(
            self.script().is_none(),
            Argument,
            "an array inside a compiled function has no values to read; return it, or use select (`where`) in place of a branch"
        );
        Ok(())
    }
}
