//! Compiles kernels on as many threads as the host has cores.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread;

use super::{Handle, Hardware, Source};

/// Drivers' compilers recurse deeply, and expect a main thread's stack.
const STACK_BYTES: usize = 8 << 20;

pub(super) fn compile(hardware: &(impl Hardware + ?Sized), sources: &[Source]) -> Vec<Option<Handle>> {
    let (kernels, next) = (vec![OnceLock::new(); sources.len()], AtomicUsize::new(0));
    let work = || {
        let take = || next.fetch_add(1, Ordering::Relaxed);
        for place in std::iter::repeat_with(take).take_while(|&place| place < sources.len()) {
            _ = hardware.compile(&sources[place]).map(|kernel| kernels[place].set(kernel));
        }
    };
    thread::scope(|scope| {
        for _ in 1..thread::available_parallelism().map_or(1, usize::from).min(sources.len()) {
            // Without a helper, this thread does more.
            _ = thread::Builder::new()
                .name("gridstride compiler".into())
                .stack_size(STACK_BYTES)
                .spawn_scoped(scope, work);
        }
        work();
    });
    kernels.into_iter().map(OnceLock::into_inner).collect()
}
