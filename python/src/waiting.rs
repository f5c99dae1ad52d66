//! Waiting without the GIL, and with an ear for Ctrl+C.

use std::pin::pin;
use std::sync::Arc;
use std::task::{Context, Poll, Wake};
use std::thread::{self, Thread};
use std::time::Duration;

use futures_channel::oneshot;
use gridstride::{Array, dynamic};
use pyo3::exceptions::PyRuntimeError;
use pyo3::prelude::*;

/// How often a wait looks for signals.
const SIGNAL_INTERVAL: Duration = Duration::from_millis(50);

struct Unpark(Thread);

impl Wake for Unpark {
    fn wake(self: Arc<Self>) {
        self.0.unpark();
    }
}

/// Runs a future on this thread. An exception from a signal's handler drops it.
pub fn complete<T: Send>(py: Python<'_>, future: impl Future<Output = T> + Send) -> PyResult<T> {
    let mut future = pin!(future);
    let mut polled = py.detach(|| dynamic::poll_awake(|context| future.as_mut().poll(context)));
    loop {
        if let Poll::Ready(result) = polled {
            return Ok(result);
        }
        py.check_signals()?;
        polled = py.detach(|| {
            let waker = Arc::new(Unpark(thread::current())).into();
            let mut poll = || future.as_mut().poll(&mut Context::from_waker(&waker));
            let first = poll();
            if first.is_ready() {
                return first;
            }
            thread::park_timeout(SIGNAL_INTERVAL);
            poll()
        });
    }
}

/// Whether to read these arrays with [`complete_apart`].
pub fn is_laborious<'a>(arrays: impl IntoIterator<Item = &'a Array>) -> bool {
    arrays.into_iter().any(dynamic::is_laborious)
}

/// As [`complete`], but if `is_laborious` on a thread of its own. The CPU backend runs its kernels on the thread that
/// starts them. After Ctrl+C that thread ends by itself.
pub fn complete_apart<T: Send + 'static>(
    py: Python<'_>,
    is_laborious: bool,
    future: impl Future<Output = T> + Send + 'static,
) -> PyResult<T> {
    if !is_laborious {
        return complete(py, future);
    }
    let (sender, receiver) = oneshot::channel();
    thread::Builder::new().name("gridstride work".into()).spawn(move || _ = sender.send(pollster::block_on(future)))?;
    complete(py, receiver)?.map_err(|_| PyRuntimeError::new_err("a thread ended without a result"))
}

/// Waits for what `read` fetches of an array.
pub fn read<T: Send + 'static, F: Future<Output = T> + Send + 'static>(
    py: Python<'_>,
    array: Array,
    read: impl FnOnce(Array) -> F,
) -> PyResult<T> {
    complete_apart(py, is_laborious([&array]), read(array))
}
