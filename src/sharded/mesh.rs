//! Where parts lie, and how their processes keep in step.

use std::cell::Cell;
use std::fmt;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::ops::Range;
use std::panic::Location;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex};

use super::partition::bounds_of;
use crate::engine::Caller;
use crate::error::{ensure, error};
use crate::{Array, Device, Result};

/// In all processes together. Each keeps a list of them.
const MAX_PARTS: usize = 1 << 16;
/// How much of its account of a call a process tells the others.
const ACCOUNT_BYTES: usize = 1024;
const FAILED: &str = "failed in ";

/// How the processes of a [`Mesh`] talk. The crate `gridstride-mpi` has one for MPI.
pub trait Communicator: Send + Sync {
    /// This process's number, from 0.
    fn rank(&self) -> usize;

    /// The number of processes.
    fn size(&self) -> usize;

    /// Sends and receives all these messages, each with the rank at its other end, and returns when they are done. Those
    /// between two processes pair up in their order, and have the same length at both ends. None is empty or for this rank.
    fn exchange(&self, outgoing: &[(usize, &[u8])], incoming: &mut [(usize, &mut [u8])]) -> Result<()>;

    /// A few bytes of each process, as many of each, in the order of the ranks.
    fn all_gather(&self, own: &[u8]) -> Result<Vec<u8>> {
        let mut all = own.repeat(self.size());
        let others = || (0..self.size()).filter(|&rank| rank != self.rank());
        let places = all.chunks_mut(own.len().max(1)).enumerate().filter(|&(rank, _)| rank != self.rank());
        self.exchange(&others().map(|rank| (rank, own)).collect::<Vec<_>>(), &mut places.collect::<Vec<_>>())?;
        Ok(all)
    }
}

/// The places of the parts of [`Sharded`](crate::Sharded) arrays: a device for each, in one process or in several.
#[derive(Clone)]
pub struct Mesh(pub(super) Arc<Places>);

pub(super) struct Places {
    /// That of each part in this process.
    devices: Vec<Device>,
    /// The first part of each process, and then the number of all.
    firsts: Vec<usize>,
    rank: usize,
    pub communicator: Option<Arc<dyn Communicator>>,
    pub bytes_sent: AtomicU64,
    /// Work to queue once the next transfer is under way.
    pub meanwhile: Mutex<Vec<Array>>,
}

impl Mesh {
    /// One part on each of these devices, in this process alone. A device may come several times.
    pub fn new(devices: impl IntoIterator<Item = Device>) -> Result<Self> {
        let devices: Vec<_> = devices.into_iter().take(MAX_PARTS + 1).collect();
        Self::of(&[devices.len()], devices, None)
    }

    /// One part on each of the devices that each process names, in the order of the ranks. All must call it together.
    pub fn across(
        communicator: impl Communicator + 'static,
        devices: impl IntoIterator<Item = Device>,
    ) -> Result<Self> {
        let devices: Vec<_> = devices.into_iter().take(MAX_PARTS + 1).collect();
        let counts = communicator.all_gather(&(devices.len() as u32).to_le_bytes())?;
        let counts: Vec<_> = counts.as_chunks().0.iter().map(|&count| u32::from_le_bytes(count) as usize).collect();
        Self::of(&counts, devices, Some(Arc::new(communicator)))
    }

    fn of(counts: &[usize], devices: Vec<Device>, communicator: Option<Arc<dyn Communicator>>) -> Result<Self> {
        let rank = communicator.as_ref().map_or(0, |communicator| communicator.rank());
        ensure!(counts.get(rank) == Some(&devices.len()), Argument, "the communicator does not know its own rank");
        ensure!(!counts.contains(&0), Argument, "a mesh needs a device in every process");
        let firsts = bounds_of(counts);
        ensure!(firsts[counts.len()] <= MAX_PARTS, Limit, "a mesh can have {MAX_PARTS} parts at most");
        let communicator = communicator.filter(|_| counts.len() > 1);
        let (bytes_sent, meanwhile) = Default::default();
        Ok(Self(Arc::new(Places { devices, firsts, rank, communicator, bytes_sent, meanwhile })))
    }

    /// A new mesh with so many parts in place of each, for arrays that are too large for one buffer of a device.
    pub fn subdivided(&self, count: usize) -> Result<Self> {
        ensure!(count <= MAX_PARTS / self.parts(), Limit, "a mesh can have {MAX_PARTS} parts at most");
        let counts: Vec<_> = (0..self.processes()).map(|rank| self.parts_of(rank).len() * count).collect();
        let devices = self.0.devices.iter().flat_map(|device| vec![device.clone(); count]).collect();
        Self::of(&counts, devices, self.0.communicator.clone())
    }

    /// The number of parts in all processes.
    pub fn parts(&self) -> usize {
        self.0.firsts[self.processes()]
    }

    /// The number of processes.
    pub fn processes(&self) -> usize {
        self.0.firsts.len() - 1
    }

    /// This process's number among them.
    pub fn rank(&self) -> usize {
        self.0.rank
    }

    /// This process's first device, which holds what is replicated or gathered.
    pub fn device(&self) -> &Device {
        &self.0.devices[0]
    }

    /// How much of their elements this process's parts have sent to other devices and processes so far.
    pub fn bytes_sent(&self) -> u64 {
        self.0.bytes_sent.load(Ordering::Relaxed)
    }

    /// Waits until every process has come to a call of this with the same label. If one is at another call, all get an error
    /// that names both.
    #[track_caller]
    pub fn barrier(&self, label: &str) -> Result<()> {
        called("barrier", || self.agree(&label, Ok(())))
    }

    pub(super) fn parts_of(&self, rank: usize) -> Range<usize> {
        self.0.firsts[rank]..self.0.firsts[rank + 1]
    }

    /// This process's parts.
    pub(super) fn own(&self) -> Range<usize> {
        self.parts_of(self.rank())
    }

    pub(super) fn rank_of(&self, part: usize) -> usize {
        self.0.firsts.partition_point(|&first| first <= part) - 1
    }

    /// For one of this process's parts.
    pub(super) fn device_of(&self, part: usize) -> &Device {
        &self.0.devices[part - self.own().start]
    }

    /// Whether all its parts are on one device, where nothing has to travel.
    pub(super) fn is_one_device(&self) -> bool {
        self.processes() == 1 && self.0.devices.iter().all(|device| device == self.device())
    }

    /// Comes before all that processes do together. It fails in each unless all are at the same `step`, and have got there well.
    pub(super) fn agree<T>(&self, step: &dyn fmt::Display, outcome: Result<T>) -> Result<T> {
        self.vote(step, outcome, 0).map(|(value, _)| value)
    }

    /// The same, and the greatest number that any has named.
    pub(super) fn vote<T>(&self, step: &dyn fmt::Display, outcome: Result<T>, number: u32) -> Result<(T, u32)> {
        let Some(communicator) = &self.0.communicator else { return Ok((outcome?, number)) };
        let call = format!("{} ({step})", CALL.get().unwrap_or("a derivative"));
        let account =
            outcome.as_ref().map_or_else(|error| format!("{FAILED}{call}: {error}"), |_| format!("is in {call}"));
        let mut hasher = DefaultHasher::new();
        (&account, &self.0.firsts).hash(&mut hasher);
        let own = hasher.finish();
        let ballots = communicator.all_gather(&(u128::from(number) << 64 | u128::from(own)).to_le_bytes())?;
        let ballots = ballots.as_chunks().0.iter().map(|&ballot| u128::from_le_bytes(ballot));
        let Some(other) = ballots.clone().position(|ballot| ballot as u64 != own) else {
            return Ok((outcome?, ballots.map(|ballot| (ballot >> 64) as u32).max().unwrap_or(number)));
        };

        let mut padded = account.into_bytes();
        padded.resize(ACCOUNT_BYTES, 0);
        let accounts = communicator.all_gather(&padded)?;
        outcome?;
        let accounts: Vec<_> = accounts.chunks(ACCOUNT_BYTES).map(String::from_utf8_lossy).collect();
        let told =
            |rank: usize| format!("rank {rank} {}", accounts.get(rank).map_or("", |text| text.trim_end_matches('\0')));
        Err(match accounts.iter().position(|text| text.starts_with(FAILED)) {
            Some(rank) => error!(Device, "{}", told(rank)),
            None => error!(Argument, "the ranks disagree: {}, but {}", told(self.rank()), told(other)),
        })
    }
}

impl PartialEq for Mesh {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}

impl fmt::Debug for Mesh {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Mesh(parts {:?} of {} on {})", self.own(), self.parts(), self.device().info())
    }
}

// The outermost public call in progress.
thread_local!(static CALL: Cell<Option<&'static str>> = const { Cell::new(None) });

/// Runs the body of a public function, whose name and caller its errors get.
#[track_caller]
pub(super) fn called<T>(name: &'static str, body: impl FnOnce() -> Result<T>) -> Result<T> {
    struct Restore(Option<&'static str>);

    impl Drop for Restore {
        fn drop(&mut self) {
            CALL.set(self.0);
        }
    }

    let (location, outer) = (Location::caller(), Restore(CALL.get()));
    if outer.0.is_some() {
        return body();
    }
    let _caller = Caller::enter(location);
    CALL.set(Some(name));
    let is_ours = |at: &Location<'_>| at.file().starts_with(file!().trim_end_matches("mesh.rs"));
    body().map_err(|error| if error.location().is_none_or(is_ours) { error.blame(name, location) } else { error })
}
