//! A thread that makes a driver's blocking calls, so that futures complete under any executor.

use std::sync::mpsc::{Sender, channel};

use crate::error::{Result, error};

type Job = Box<dyn FnOnce() + Send>;

/// Runs jobs in order. The thread ends after the last job once this is dropped.
pub(super) struct Waiter(Sender<Job>);

impl Waiter {
    pub fn start() -> Result<Self> {
        let (sender, jobs) = channel::<Job>();
        std::thread::Builder::new()
            .name("gridstride waiter".into())
            .spawn(move || jobs.into_iter().for_each(|job| job()))
            .map_err(|cause| error!(Device, "cannot start a thread: {cause}"))?;
        Ok(Self(sender))
    }

    pub fn run(&self, job: impl FnOnce() + Send + 'static) {
        if let Err(unsent) = self.0.send(Box::new(job)) {
            (unsent.0)();
        }
    }
}
