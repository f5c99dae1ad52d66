//! The future of a read.

use std::fmt;
use std::pin::Pin;
use std::task::{Context, Poll, Waker};

use futures_channel::oneshot;

use crate::error::{Result, error};
use crate::hal::{Sink, Status};

/// Something on its way from a device. It has already started, and completes under any executor.
#[must_use = "the result is lost unless it is awaited or taken"]
pub struct Read<T>(Option<Pin<Box<dyn Future<Output = Result<T>> + Send>>>);

impl<T: Send + 'static> Read<T> {
    pub(crate) fn new(future: impl Future<Output = Result<T>> + Send + 'static) -> Self {
        Self(Some(Box::pin(future)))
    }

    /// A sink for a backend, and the read that yields what it is given unless `status` turns out a failure.
    pub(super) fn expecting(status: Status, decode: impl FnOnce(&[u8]) -> Result<T> + Send + 'static) -> (Sink, Self) {
        let (sender, receiver) = oneshot::channel();
        let read = Self::new(async move {
            status.resolve().await?;
            receiver.await.unwrap_or_else(|_| Err(error!(Device, "the device was lost")))
        });
        (Box::new(move |bytes| _ = sender.send(bytes.and_then(decode))), read)
    }

    /// The result if it has arrived, for a frame loop that cannot wait. It is given once.
    pub fn try_take(&mut self) -> Option<Result<T>> {
        self.0.as_ref()?;
        match Pin::new(self).poll(&mut Context::from_waker(Waker::noop())) {
            Poll::Ready(result) => Some(result),
            Poll::Pending => None,
        }
    }
}

impl<T> Future for Read<T> {
    type Output = Result<T>;

    fn poll(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Result<T>> {
        let Some(future) = &mut self.0 else {
            return Poll::Ready(Err(error!(Argument, "the result of this read was already taken")));
        };
        let result = std::task::ready!(future.as_mut().poll(context));
        self.0 = None;
        Poll::Ready(result)
    }
}

impl<T> fmt::Debug for Read<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Read").field("taken", &self.0.is_none()).finish()
    }
}
