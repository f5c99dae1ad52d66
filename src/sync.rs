//! Locking that cannot panic, and waiting.

use std::sync::{Mutex, MutexGuard, PoisonError};
#[cfg(not(target_arch = "wasm32"))]
use std::task::{Context, Poll, Waker};
#[cfg(not(target_arch = "wasm32"))]
use std::time::{Duration, Instant};

/// Locks a mutex, poisoned or not: no update made under one of ours can stop half-way.
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Polls for half a millisecond at most, without sleeping. To wake a thread can take as long as a small read does.
#[cfg(not(target_arch = "wasm32"))]
pub fn poll_awake<T>(mut poll: impl FnMut(&mut Context<'_>) -> Poll<T>) -> Poll<T> {
    const VIGIL: Duration = Duration::from_micros(500);
    let (mut context, mut start) = (Context::from_waker(Waker::noop()), None);
    loop {
        let polled = poll(&mut context);
        if polled.is_ready() || start.get_or_insert_with(Instant::now).elapsed() > VIGIL {
            return polled;
        }
        std::thread::yield_now();
    }
}

/// What each blocking twin waits with.
#[cfg(not(target_arch = "wasm32"))]
pub(crate) fn block_on<T>(future: impl Future<Output = T>) -> T {
    let mut future = std::pin::pin!(future);
    match poll_awake(|context| future.as_mut().poll(context)) {
        Poll::Ready(result) => result,
        Poll::Pending => pollster::block_on(future),
    }
}
