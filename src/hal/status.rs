//! Failures that a driver reports after the call that caused them.

use std::sync::{Arc, Mutex, OnceLock};
use std::task::{Poll, Waker};

use smallvec::SmallVec;

use crate::error::{Error, Result};
use crate::sync::lock;

/// The calls behind some data that are not yet known to have succeeded. The default is plain success.
#[derive(Clone, Default)]
pub(crate) struct Status(SmallVec<[Arc<Outcome>; 2]>);

#[derive(Default)]
struct Outcome {
    result: OnceLock<Result<()>>,
    waiting: Mutex<Vec<Waker>>,
}

impl Status {
    pub fn failed(error: Error) -> Self {
        Self(smallvec::smallvec![Arc::new(Outcome { result: Err(error).into(), waiting: Mutex::default() })])
    }

    /// Adds another's calls, and forgets those that have succeeded, so that a long chain stays small.
    pub fn absorb(&mut self, other: &Self) {
        if self.0.is_empty() && other.0.is_empty() {
            return;
        }
        // In a browser, `other` holds every call since the last return to the event loop.
        let own = self.0.len();
        for outcome in &other.0 {
            if !self.0[..own].iter().any(|known| Arc::ptr_eq(known, outcome)) {
                self.0.push(outcome.clone());
            }
        }
        let mut failures = 0;
        self.0.retain(|outcome| match outcome.result.get() {
            None => true,
            Some(Ok(())) => false,
            Some(Err(_)) => {
                failures += 1;
                failures == 1
            }
        });
    }

    /// The first failure, or success, unless some call is still open.
    pub fn peek(&self) -> Option<Result<()>> {
        self.0.iter().map(|outcome| outcome.result.get().cloned()).collect()
    }

    pub async fn resolve(self) -> Result<()> {
        for outcome in self.0 {
            std::future::poll_fn(|context| {
                let mut waiting = lock(&outcome.waiting);
                if let Some(result) = outcome.result.get() {
                    return Poll::Ready(result.clone());
                }
                if !waiting.iter().any(|waker| waker.will_wake(context.waker())) {
                    waiting.push(context.waker().clone());
                }
                Poll::Pending
            })
            .await?;
        }
        Ok(())
    }
}

/// The backend's end of one open call. Dropping it fails the call, so that nothing waits for ever.
#[cfg(feature = "_wgpu-backend")]
#[derive(Default)]
pub(crate) struct StatusSender(Arc<Outcome>);

#[cfg(feature = "_wgpu-backend")]
impl StatusSender {
    pub fn status(&self) -> Status {
        Status(smallvec::smallvec![self.0.clone()])
    }

    pub fn send(self, result: Result<()>) {
        self.0.result.get_or_init(|| result);
    }
}

#[cfg(feature = "_wgpu-backend")]
impl Drop for StatusSender {
    fn drop(&mut self) {
        self.0.result.get_or_init(|| Err(crate::error::error!(Device, "the device was closed before the work ran")));
        let waiting = std::mem::take(&mut *lock(&self.0.waiting));
        waiting.into_iter().for_each(Waker::wake);
    }
}
