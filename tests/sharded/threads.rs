//! Threads that stand in for the processes of a job.

use std::cell::Cell;
use std::sync::Mutex;
use std::sync::mpsc::{Receiver, Sender, channel};
use std::time::Duration;

use gridstride::{Communicator, Device, Error, ErrorKind, Mesh, Result};

thread_local!(static EXCHANGES: Cell<usize> = const { Cell::new(0) });

/// How often this rank has talked to the others.
pub fn exchanges() -> usize {
    EXCHANGES.get()
}

struct Channels {
    rank: usize,
    /// To and from each rank.
    senders: Vec<Sender<Vec<u8>>>,
    receivers: Mutex<Vec<Receiver<Vec<u8>>>>,
}

impl Communicator for Channels {
    fn rank(&self) -> usize {
        self.rank
    }

    fn size(&self) -> usize {
        self.senders.len()
    }

    fn exchange(&self, outgoing: &[(usize, &[u8])], incoming: &mut [(usize, &mut [u8])]) -> Result<()> {
        EXCHANGES.set(exchanges() + 1);
        for &(rank, bytes) in outgoing {
            assert!(rank != self.rank && !bytes.is_empty());
            _ = self.senders[rank].send(bytes.into());
        }
        for (rank, bytes) in incoming {
            let message = self.receivers.lock().unwrap()[*rank].recv_timeout(Duration::from_secs(100));
            bytes.copy_from_slice(&message.map_err(|_| Error::new(ErrorKind::Device, "a rank is gone or stuck"))?);
        }
        Ok(())
    }
}

/// What `program` gives in each rank, which has so many parts on a CPU device of its own.
pub fn job<T: Send>(parts: &[usize], program: impl Fn(&Mesh) -> T + Sync) -> Vec<T> {
    let mut senders = vec![Vec::new(); parts.len()];
    let inbox = |_| {
        let (ends, receivers): (Vec<_>, Vec<_>) = parts.iter().map(|_| channel()).unzip();
        senders.iter_mut().zip(ends).for_each(|(own, end)| own.push(end));
        Mutex::new(receivers)
    };
    let inboxes: Vec<_> = parts.iter().map(inbox).collect();
    std::thread::scope(|scope| {
        let start = |(rank, (senders, receivers))| {
            let (channels, program) = (Channels { rank, senders, receivers }, &program);
            scope.spawn(move || program(&Mesh::across(channels, vec![Device::cpu(); parts[rank]]).unwrap()))
        };
        let threads: Vec<_> = senders.into_iter().zip(inboxes).enumerate().map(start).collect();
        threads.into_iter().map(|thread| thread.join().unwrap()).collect()
    })
}
