//! The messages of a mesh, over a communicator of their own.

use std::mem::ManuallyDrop;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::thread::{self, ThreadId};

use gridstride::{Error, ErrorKind, Result};
use mpi::Threading;
use mpi::request::{Request, Scope};
use mpi::topology::SimpleCommunicator;
use mpi::traits::{Communicator, CommunicatorCollectives, Destination, Source};

/// MPI counts in `i32`, so a longer message goes in several, which keep their order.
const MAX_BYTES: usize = 1 << 30;

/// Held during every link's calls, unless MPI was started for several threads at once.
static TURN: Mutex<()> = Mutex::new(());

type Entered<'a> = (MutexGuard<'a, ManuallyDrop<SimpleCommunicator>>, Option<MutexGuard<'static, ()>>);

pub struct Link {
    communicator: Mutex<ManuallyDrop<SimpleCommunicator>>,
    threading: Threading,
    rank: usize,
    size: usize,
    /// The one that made it.
    thread: ThreadId,
}

// SAFETY: a communicator is a handle that any thread may hold. `enter` lets one use it at a time, and keeps the
// calls of all links to what MPI's level of threading allows.
unsafe impl Send for Link {}
// SAFETY: as above.
unsafe impl Sync for Link {}

impl Link {
    pub fn new(communicator: &impl Communicator) -> Self {
        let threading = mpi::environment::threading_support();
        let _turn = take_turn(threading);
        Self {
            communicator: Mutex::new(ManuallyDrop::new(communicator.duplicate())),
            threading,
            rank: communicator.rank() as usize,
            size: communicator.size() as usize,
            thread: thread::current().id(),
        }
    }

    fn enter(&self) -> Result<Entered<'_>> {
        let refuse = |cause| Err(Error::new(ErrorKind::Argument, cause));
        if self.threading < Threading::Serialized && self.thread != thread::current().id() {
            return refuse("MPI was started for one thread, which is not this one; ask it for Threading::Serialized");
        }
        if has_ended() {
            return refuse("MPI has ended, and the mesh with it");
        }
        Ok((self.communicator.lock().unwrap_or_else(PoisonError::into_inner), take_turn(self.threading)))
    }
}

fn take_turn(threading: Threading) -> Option<MutexGuard<'static, ()>> {
    (threading < Threading::Multiple).then(|| TURN.lock().unwrap_or_else(PoisonError::into_inner))
}

/// MPICH's own wait spins, which takes the core from the rank that it waits for if ranks share cores.
fn wait<'a, D: ?Sized, S: Scope<'a>>(mut request: Request<'a, D, S>) {
    while let Err(pending) = request.test() {
        request = pending;
        thread::yield_now();
    }
}

fn has_ended() -> bool {
    let mut flag = 0;
    // SAFETY: any thread may ask this at any time, and it writes one integer.
    unsafe { mpi::ffi::MPI_Finalized(&mut flag) };
    flag != 0
}

impl gridstride::Communicator for Link {
    fn rank(&self) -> usize {
        self.rank
    }

    fn size(&self) -> usize {
        self.size
    }

    fn exchange(&self, outgoing: &[(usize, &[u8])], incoming: &mut [(usize, &mut [u8])]) -> Result<()> {
        let (communicator, _turn) = self.enter()?;
        mpi::request::scope(|scope| {
            let mut requests = Vec::new();
            for (rank, bytes) in incoming.iter_mut() {
                let peer = communicator.process_at_rank(*rank as i32);
                requests.extend(bytes.chunks_mut(MAX_BYTES).map(|chunk| peer.immediate_receive_into(scope, chunk)));
            }
            for &(rank, bytes) in outgoing {
                let peer = communicator.process_at_rank(rank as i32);
                requests.extend(bytes.chunks(MAX_BYTES).map(|chunk| peer.immediate_send(scope, chunk)));
            }
            requests.into_iter().for_each(wait);
        });
        Ok(())
    }

    fn all_gather(&self, own: &[u8]) -> Result<Vec<u8>> {
        let mut all = vec![0; own.len() * self.size];
        let (communicator, _turn) = self.enter()?;
        mpi::request::scope(|scope| wait(communicator.immediate_all_gather_into(scope, own, &mut all[..])));
        Ok(all)
    }
}

impl Drop for Link {
    fn drop(&mut self) {
        let Ok((mut communicator, _turn)) = self.enter() else { return };
        if thread::panicking() {
            communicator.abort(1);
        }
        // SAFETY: nothing uses it after this.
        unsafe { ManuallyDrop::drop(&mut communicator) };
    }
}
