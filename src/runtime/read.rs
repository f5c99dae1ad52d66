//! The future of a read.

use std::fmt;
use std::pin::Pin;
use std::sync::Arc;
#[cfg(not(target_arch = "wasm32"))]
use std::sync::{Mutex, OnceLock, Weak};
use std::task::{Context, Poll, Waker};

use bytemuck::Pod;
use futures_channel::oneshot;

use super::Storage;
use crate::error::{Result, error};
#[cfg(not(target_arch = "wasm32"))]
use crate::hal::Shortcut;
use crate::hal::{Destination, Sink};
#[cfg(not(target_arch = "wasm32"))]
use crate::sync::lock;

/// Something on its way from a device. It has already started, and completes under any executor.
#[must_use = "the result is lost unless it is awaited or taken"]
pub struct Read<T>(Option<Pin<Box<dyn Future<Output = Result<T>> + Send>>>);

impl<T: Send + 'static> Read<T> {
    pub(crate) fn new(future: impl Future<Output = Result<T>> + Send + 'static) -> Self {
        Self(Some(Box::pin(future)))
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

/// The vector that a backend fills, which is the very one that the program gets.
struct Landing<T> {
    values: Vec<T>,
    /// Storage that nothing may write or reuse until then.
    source: Option<Arc<Storage>>,
    sender: oneshot::Sender<Result<Vec<T>>>,
    #[cfg(not(target_arch = "wasm32"))]
    shortcut: Arc<OnceLock<Shortcut>>,
}

impl<T: Pod + Send> Destination for Landing<T> {
    fn space(&mut self) -> &mut [u8] {
        bytemuck::cast_slice_mut(&mut self.values)
    }

    fn finish(self: Box<Self>, outcome: Result<()>) {
        let Self { values, source, sender, .. } = *self;
        drop(source);
        _ = sender.send(outcome.map(|()| values));
    }

    #[cfg(not(target_arch = "wasm32"))]
    fn offer(&self, shortcut: Shortcut) {
        _ = self.shortcut.set(shortcut);
    }
}

/// Makes the sinks of one device, which finish in order.
#[derive(Default)]
pub(super) struct Landings {
    /// The shortcut of the latest, until it has finished.
    #[cfg(not(target_arch = "wasm32"))]
    latest: Mutex<Weak<OnceLock<Shortcut>>>,
}

impl Landings {
    /// A sink for a backend, and the values once it has filled them.
    pub fn next<T: Pod + Send>(
        &self,
        values: Vec<T>,
        source: Option<Arc<Storage>>,
    ) -> (Sink, impl Future<Output = Result<Vec<T>>> + Send + use<T>) {
        let (sender, receiver) = oneshot::channel();
        let landing = Landing {
            values,
            source,
            sender,
            #[cfg(not(target_arch = "wasm32"))]
            shortcut: Arc::default(),
        };
        #[cfg(not(target_arch = "wasm32"))]
        let receiver = {
            let (own, mut receiver) = (Arc::downgrade(&landing.shortcut), receiver);
            let earlier = std::mem::replace(&mut *lock(&self.latest), own.clone());
            std::future::poll_fn(move |context| {
                let shortcut = own.upgrade().and_then(|own| own.get()?.upgrade());
                shortcut.filter(|_| earlier.strong_count() == 0).inspect(|collect| collect());
                Pin::new(&mut receiver).poll(context)
            })
        };
        let filled = async { receiver.await.unwrap_or_else(|_| Err(error!(Device, "the device was lost"))) };
        (Box::new(landing), filled)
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
