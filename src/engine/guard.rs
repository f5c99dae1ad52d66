//! Conditions that only the device can check, such as that indices are in range.
//!
//! Each has a flag that stays on the device. Every array that depends on the checked values carries the guard, and
//! the next read of one fetches the flag along with the data.

use std::panic::Location;
use std::sync::{Arc, OnceLock};

use smallvec::SmallVec;

use super::evaluate::storage_of;
use super::node::Node;
use super::{Array, Device};
use crate::error::{Error, Result};
use crate::runtime::Read;
use crate::sync::lock;

/// Past this many, the guards from one line of the program become one, so that a loop's stay few.
const MAX_GUARDS: usize = 16;

pub(super) struct Guard {
    /// An `i32` of rank 0: negative if all is well, and otherwise a number for the message.
    pub flag: Arc<Node>,
    origin: Origin,
    outcome: OnceLock<Result<()>>,
}

/// The call that made a guard, and the error that its flag stands for.
#[derive(Clone, Copy)]
pub(crate) struct Origin {
    pub operation: &'static str,
    pub location: &'static Location<'static>,
    pub failure: fn(i32) -> Error,
}

impl Guard {
    fn new(flag: &Array, origin: Origin) -> Result<Arc<Self>> {
        // A flag with guards of its own would keep a loop's whole history alive.
        let flag = flag.copy()?.view()?.node.clone();
        *lock(&flag.guards) = Guards::default();
        Ok(Arc::new(Self { flag, origin, outcome: OnceLock::new() }))
    }
}

/// The guards that are not known to hold.
#[derive(Clone, Default)]
pub(super) struct Guards(SmallVec<[Arc<Guard>; 1]>);

impl Guards {
    /// The guards of all these nodes.
    pub fn of<'a>(device: &Device, nodes: impl IntoIterator<Item = &'a Arc<Node>>) -> Result<Self> {
        let mut all = Self::default();
        for node in nodes {
            for guard in &lock(&node.guards).0 {
                if !matches!(guard.outcome.get(), Some(Ok(()))) && !all.0.iter().any(|known| Arc::ptr_eq(known, guard))
                {
                    all.0.push(guard.clone());
                }
            }
        }
        if all.0.len() > MAX_GUARDS { all.merged(device) } else { Ok(all) }
    }

    fn merged(mut self, device: &Device) -> Result<Self> {
        let mut merged = Self::default();
        while let Some(last) = self.0.pop() {
            let line = |guard: &Guard| (guard.origin.operation, guard.origin.location);
            let (alike, others): (SmallVec<_>, _) = self.0.into_iter().partition(|guard| line(guard) == line(&last));
            self.0 = others;
            let flag = |guard: &Guard| Array::of_node(device, guard.flag.clone());
            let worst = alike.iter().fold(flag(&last), |worst, guard| device.apply("maximum", [worst, flag(guard)]));
            merged.0.push(if alike.is_empty() { last } else { Guard::new(&worst, last.origin)? });
        }
        Ok(merged)
    }

    pub fn flags(&self) -> impl Iterator<Item = &Arc<Node>> {
        self.0.iter().map(|guard| &guard.flag)
    }

    /// The same guards, with other nodes as their flags.
    pub fn with_flags(&self, flag: impl Fn(&Node) -> Arc<Node>) -> Self {
        let copy =
            |guard: &Arc<Guard>| Guard { flag: flag(&guard.flag), origin: guard.origin, outcome: OnceLock::new() };
        Self(self.0.iter().map(copy).map(Arc::new).collect())
    }

    /// A failure that some read has already found.
    pub fn peek(&self) -> Result<()> {
        self.0.iter().filter_map(|guard| guard.outcome.get().cloned()).collect()
    }

    /// Starts to fetch the flags.
    pub fn resolve(self, device: &Device) -> Result<impl Future<Output = Result<()>> + use<>> {
        self.peek()?;
        let open = self.0.into_iter().filter(|guard| guard.outcome.get().is_none());
        let fetch =
            |guard: Arc<Guard>| Ok((device.runtime().download(&storage_of(device, &guard.flag)?, 0..1)?, guard));
        let reads: Vec<(Read<Vec<i32>>, _)> = open.map(fetch).collect::<Result<_>>()?;
        Ok(async move {
            for (read, guard) in reads {
                let Origin { operation, location, failure } = guard.origin;
                let raised = read.await?.into_iter().find(|&flag| flag >= 0);
                guard
                    .outcome
                    .get_or_init(|| raised.map_or(Ok(()), |flag| Err(failure(flag).blame(operation, location))))
                    .clone()?;
            }
            Ok(())
        })
    }
}

impl Array {
    /// The same values, which fail when they are read if `flag`, an `i32` of rank 0, is not negative.
    pub(crate) fn guarded(&self, flag: &Array, origin: Origin) -> Result<Array> {
        let (guard, guarded) = (Guard::new(flag, origin)?, self.copy()?);
        let node = &guarded.view()?.node;
        let mut guards = Guards::of(&self.device, [node, &flag.view()?.node])?;
        guards.0.push(guard);
        *lock(&node.guards) = guards;
        Ok(guarded)
    }
}
