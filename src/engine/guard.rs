//! Conditions that only the device can check, such as that indices are in range.
//!
//! Each has a flag that stays on the device. Every array that depends on the checked values carries the guard, and
//! the next read of one fetches the flag along with the data.

use std::panic::Location;
use std::sync::{Arc, Mutex, OnceLock, Weak};

use smallvec::SmallVec;

use super::evaluate::storage_of;
use super::node::Node;
use super::{Array, Caller, Device};
use crate::error::{Error, Result};
use crate::runtime::Read;
use crate::sync::lock;

/// The elements of a flag that is left in parts. It is one number, so that any two flags broadcast.
pub(crate) const FLAG_PARTS: usize = 256;

/// How many steps back two pending flags are compared. The layers of a model check one position in the same way.
const TWIN_DEPTH: usize = 4;

pub(super) struct Guard {
    /// One `i32`, or [`FLAG_PARTS`] of them: negative if all is well, and otherwise a number for the message.
    pub flag: Arc<Node>,
    origin: Origin,
    outcome: OnceLock<Result<()>>,
    /// The ids of the two flags that this one joins, if it does.
    parts: Option<[u64; 2]>,
    /// The latest join that this guard is a part of. The arrays of one step of a loop all need the same one.
    join: Mutex<Weak<Guard>>,
}

/// The call that made a guard, and the error that its flag stands for.
#[derive(Clone, Copy)]
pub(crate) struct Origin {
    pub operation: &'static str,
    pub location: &'static Location<'static>,
    pub failure: fn(i32) -> Error,
}

impl Origin {
    fn is(&self, other: &Self) -> bool {
        (self.operation, self.location) == (other.operation, other.location)
            && std::ptr::fn_addr_eq(self.failure, other.failure)
    }
}

impl Guard {
    fn of(flag: Arc<Node>, origin: Origin, parts: Option<[u64; 2]>) -> Arc<Self> {
        Arc::new(Self { flag, origin, outcome: OnceLock::new(), parts, join: Mutex::default() })
    }

    fn new(mut flag: Array, origin: Origin, parts: Option<[u64; 2]>) -> Result<Arc<Self>> {
        if !flag.is_sole_holder() || !flag.fills_its_node() {
            flag = flag.copy()?;
        }
        // A flag with guards of its own would keep a loop's whole history alive.
        let flag = flag.view()?.node.clone();
        flag.set_guards(Guards::default());
        Ok(Self::of(flag, origin, parts))
    }

    /// Whether this one checks the same as the other, or is a join of it.
    fn covers(&self, other: &Self) -> bool {
        self.flag.is_twin_of(&other.flag, TWIN_DEPTH) || self.parts.is_some_and(|parts| parts.contains(&other.flag.id))
    }

    /// One guard that fails if either of two from one origin does.
    fn joined(device: &Device, pair: [&Arc<Self>; 2]) -> Result<Arc<Self>> {
        if let Some(failed) = pair.into_iter().find(|guard| matches!(guard.outcome.get(), Some(Err(_)))) {
            return Ok(failed.clone());
        }
        let earlier = pair.iter().filter_map(|guard| lock(&guard.join).upgrade());
        let mut known = pair.into_iter().cloned().chain(earlier);
        if let Some(join) = known.find(|join| pair.iter().all(|guard| join.covers(guard))) {
            return Ok(join);
        }
        let worse = device.call("maximum", pair.map(|guard| Array::of_node(device, guard.flag.clone())), None);
        let join = Self::new(worse, pair[0].origin, Some(pair.map(|guard| guard.flag.id)))?;
        pair.iter().for_each(|guard| *lock(&guard.join) = Arc::downgrade(&join));
        Ok(join)
    }
}

/// The guards that are not known to hold: one for each origin, so that every step of a loop runs the same kernels.
#[derive(Clone, Default)]
pub(super) struct Guards(SmallVec<[Arc<Guard>; 1]>);

impl Guards {
    /// The guards of all these nodes.
    pub fn of<'a>(device: &Device, nodes: impl IntoIterator<Item = &'a Arc<Node>>) -> Result<Self> {
        let mut all = Self::default();
        for guard in nodes.into_iter().flat_map(|node| node.guards().0) {
            all.add(device, guard)?;
        }
        Ok(all)
    }

    fn add(&mut self, device: &Device, guard: Arc<Guard>) -> Result<()> {
        match self.0.iter_mut().find(|known| known.origin.is(&guard.origin)) {
            _ if matches!(guard.outcome.get(), Some(Ok(()))) => {}
            Some(known) => *known = Guard::joined(device, [known, &guard])?,
            None => self.0.push(guard),
        }
        Ok(())
    }

    pub fn of_flag(flag: Arc<Node>, origin: Origin) -> Self {
        Self(smallvec::smallvec![Guard::of(flag, origin, None)])
    }

    pub fn absorb(&mut self, device: &Device, others: &Self) -> Result<()> {
        others.0.iter().try_for_each(|guard| self.add(device, guard.clone()))
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn flags(&self) -> impl Iterator<Item = &Arc<Node>> {
        self.0.iter().map(|guard| &guard.flag)
    }

    pub fn origins(&self) -> impl Iterator<Item = (&Arc<Node>, Origin)> {
        self.0.iter().map(|guard| (&guard.flag, guard.origin))
    }

    /// The pending flags, which would keep their inputs alive. A script's elementwise ones wait to share a kernel.
    pub fn due_flags(&self) -> impl Iterator<Item = Arc<Node>> {
        self.flags().filter(|flag| flag.storage().is_none() && !(flag.script().is_some() && flag.is_step())).cloned()
    }

    /// The same guards, with other nodes as their flags.
    pub fn with_flags(&self, flag: impl Fn(&Node) -> Arc<Node>) -> Self {
        Self(self.0.iter().map(|guard| Guard::of(flag(&guard.flag), guard.origin, None)).collect())
    }

    /// A failure that some read has already found.
    pub fn peek(&self) -> Result<()> {
        self.0.iter().filter_map(|guard| guard.outcome.get().cloned()).collect()
    }

    /// Starts to fetch the flags.
    pub fn resolve(self, device: &Device) -> Result<impl Future<Output = Result<()>> + use<>> {
        self.peek()?;
        let open = self.0.into_iter().filter(|guard| guard.outcome.get().is_none());
        let fetch = |guard: Arc<Guard>| {
            Ok((device.runtime().download(&storage_of(device, &guard.flag)?, 0..guard.flag.layout.len())?, guard))
        };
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
    /// The same values, which fail when they are read if an element of the `i32` `flag` is not negative. Its shape is
    /// `[]` or `[FLAG_PARTS]`.
    pub(crate) fn guarded(&self, flag: Array, origin: Origin) -> Result<Array> {
        let Some(flag) = flag.worst_flag()? else { return Ok(self.clone()) };
        if let Some(batch) = self.batch() {
            return Ok(self.pass_marks_to(batch.lift(self, |whole| whole.guarded(flag, origin))?));
        }
        let mut guards = Guards::of(&self.device, [&self.view()?.node, &flag.view()?.node])?;
        guards.add(&self.device, Guard::new(flag, origin, None)?)?;
        self.copy_under(guards)
    }

    /// The same values, which fail when they are read if `other` would.
    #[cfg(feature = "linalg")]
    pub(crate) fn guarded_like(&self, other: &Array) -> Result<Array> {
        self.copy_under(Guards::of(&self.device, [&self.view()?.node, &other.view()?.node])?)
    }

    /// A new node, since a pending one comes after its flags.
    fn copy_under(&self, guards: Guards) -> Result<Array> {
        let guarded = self.copy()?;
        guarded.view()?.node.set_guards(guards);
        Ok(guarded)
    }

    /// The same values, which fail when they are read unless every element of `condition` is true.
    pub(crate) fn provided(
        &self,
        condition: &Array,
        operation: &'static str,
        failure: fn(i32) -> Error,
    ) -> Result<Array> {
        self.guarded(condition.all(..).select(-1, 0), Origin { operation, location: Caller::line(), failure })
    }
}
