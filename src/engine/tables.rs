//! Small tables that operations work out on the host, kept on the device for the next call that needs them.

use std::collections::VecDeque;
use std::sync::Mutex;

use super::{Array, Device, View};
use crate::error::Result;
use crate::sync::lock;

const MAX_SETS: usize = 8;
const MAX_SET_BYTES: u64 = 1 << 20;

/// The operation, and all that its tables depend on.
type Key = (&'static str, [usize; 4]);

/// The latest first. An array would keep its device alive.
#[derive(Default)]
pub(super) struct Tables(Mutex<VecDeque<(Key, Vec<View>)>>);

impl Tables {
    pub fn clear(&self) {
        lock(&self.0).clear();
    }
}

impl Device {
    /// The stored arrays that `upload` gives, or gave for this key lately.
    pub(crate) fn tables(&self, key: Key, upload: impl FnOnce() -> Vec<Array>) -> Result<Vec<Array>> {
        let sets = &self.kept_tables().0;
        let known = {
            let mut sets = lock(sets);
            sets.iter().position(|(known, _)| *known == key).and_then(|place| sets.remove(place))
        };
        let is_sound =
            |view: &View| view.node.storage().is_some_and(|storage| matches!(storage.status().peek(), Some(Ok(()))));
        let views = match known.filter(|(_, views)| views.iter().all(is_sound)) {
            Some((_, views)) => views,
            None => upload().into_iter().map(Array::into_view).collect::<Result<_>>()?,
        };
        if views.iter().map(|view| view.node.bytes()).sum::<u64>() <= MAX_SET_BYTES {
            let mut sets = lock(sets);
            sets.push_front((key, views.clone()));
            sets.truncate(MAX_SETS);
        }
        Ok(views.into_iter().map(|view| Array { view: Ok(view), device: self.clone() }).collect())
    }
}
