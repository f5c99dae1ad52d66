//! Which kernels ran, and why.

use std::fmt;
use std::panic::Location;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use smallvec::SmallVec;

use super::compile::Tracing;
use super::{Call, Device, Implementation, Operation};
use crate::error::{Result, error};
use crate::sync::lock;

/// The algorithm that the registry picked for one call.
pub struct Choice {
    pub(super) operation: Arc<Operation>,
    pub(super) scores: SmallVec<[f32; 4]>,
    pub(super) winner: usize,
    pub(super) location: &'static Location<'static>,
}

// A derived one would copy the scores one by one.
impl Clone for Choice {
    fn clone(&self) -> Self {
        Self { operation: self.operation.clone(), scores: SmallVec::from_slice(&self.scores), ..*self }
    }
}

impl Choice {
    /// The operation's name.
    pub fn operation(&self) -> &str {
        &self.operation.name
    }

    /// The winner's name.
    pub fn algorithm(&self) -> &str {
        &self.operation.algorithms[self.winner].name
    }

    /// Each of the operation's algorithms with its score.
    pub fn scores(&self) -> impl Iterator<Item = (&str, f32)> {
        self.operation.algorithms.iter().map(|algorithm| &*algorithm.name).zip(self.scores.iter().copied())
    }

    pub(super) fn implement(&self, call: &Call<'_>) -> Result<Implementation> {
        let implementor = self.operation.algorithms[self.winner].implementor(call.device().info().backend());
        implementor.ok_or_else(|| error!(Argument, "{} does not run on {}", self.algorithm(), call.device().info()))?(
            call,
        )
    }
}

impl fmt::Display for Choice {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {} {:.2}", self.operation(), self.algorithm(), self.scores[self.winner])?;
        let losers = self.scores().filter(|&(name, _)| name != self.algorithm());
        let losers: Vec<_> = losers.map(|(name, score)| format!("{name} {score:.2}")).collect();
        if losers.is_empty() { Ok(()) } else { write!(f, " (over {})", losers.join(", ")) }
    }
}

impl fmt::Debug for Choice {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

/// One launch of a kernel.
#[derive(Clone, Debug)]
pub struct KernelReport {
    pub(super) choices: Vec<Choice>,
    pub(super) shape: Vec<usize>,
    pub(super) inputs: usize,
    pub(super) outputs: usize,
    pub(super) source: Option<Arc<str>>,
    pub(super) time: Option<Duration>,
    /// About those that it reads and writes.
    #[cfg_attr(target_arch = "wasm32", allow(dead_code, reason = "a browser cannot wait for each kernel"))]
    pub(super) bytes: u64,
}

impl KernelReport {
    /// The operation that the kernel belongs to: `fused` for elementwise work on its own.
    pub fn operation(&self) -> &str {
        self.choices.first().map_or("", Choice::operation)
    }

    /// That operation's algorithm.
    pub fn algorithm(&self) -> &str {
        self.choices.first().map_or("", Choice::algorithm)
    }

    /// The choice of the kernel itself, then those of the operations around it and fused into it.
    pub fn choices(&self) -> &[Choice] {
        &self.choices
    }

    /// Its WGSL or OpenCL C. CPU kernels have none.
    pub fn source(&self) -> Option<&str> {
        self.source.as_deref()
    }

    /// Its time on the device, if it ran in a `Device::profile` and the driver has timestamps. A program of your
    /// own has none.
    pub fn time(&self) -> Option<Duration> {
        self.time
    }
}

/// The kernels behind some work, in order. It prints each with its algorithms and the losers' scores.
#[derive(Clone, Debug)]
pub struct Explanation(Vec<KernelReport>);

impl Explanation {
    /// One report for each launch.
    pub fn kernels(&self) -> &[KernelReport] {
        &self.0
    }
}

impl fmt::Display for Explanation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let count = |n: usize, thing: &str| format!("{n} {thing}{}", if n == 1 { "" } else { "s" });
        f.write_str(&count(self.0.len(), "kernel"))?;
        for (number, kernel) in (1..).zip(&self.0) {
            let (inputs, outputs) = (count(kernel.inputs, "array"), count(kernel.outputs, "array"));
            write!(f, "\nkernel {number} over {:?} reads {inputs} and writes {outputs}", kernel.shape)?;
            #[cfg(not(target_arch = "wasm32"))]
            if let Some(time) = kernel.time.filter(|time| !time.is_zero()) {
                write!(f, " in {time:.1?}, at {:.1} GB/s", kernel.bytes as f64 / time.as_nanos() as f64)?;
            }
            kernel.choices.iter().try_for_each(|choice| write!(f, "\n  {choice}"))?;
        }
        Ok(())
    }
}

/// The launches since the oldest recording that is still going on.
#[derive(Default)]
pub(super) struct Log {
    recordings: AtomicUsize,
    kernels: Mutex<Vec<KernelReport>>,
}

struct Recording<'a>(&'a Log);

impl Drop for Recording<'_> {
    fn drop(&mut self) {
        let mut kernels = lock(&self.0.kernels);
        if self.0.recordings.fetch_sub(1, Ordering::Relaxed) == 1 {
            kernels.clear();
        }
    }
}

impl Device {
    /// Runs `work`, and reports the kernels that any thread launched on this device meanwhile. Unlike
    /// [`explain`](crate::Array::explain), it sees writes and whatever else runs before a result is asked for.
    pub fn record<T>(&self, work: impl FnOnce() -> T) -> (T, Explanation) {
        let log = self.kernel_log();
        log.recordings.fetch_add(1, Ordering::Relaxed);
        let _recording = Recording(log);
        let start = lock(&log.kernels).len();
        let result = work();
        let kernels = lock(&log.kernels)[start..].to_vec();
        (result, Explanation(kernels))
    }

    /// As [`record`](Device::record), with each kernel's [time](KernelReport::time) on the device, which prints beside the
    /// rate of its reads and writes. Each kernel runs alone and is waited for, so the work takes longer than usual.
    #[cfg(not(target_arch = "wasm32"))]
    pub fn profile<T>(&self, work: impl FnOnce() -> T) -> (T, Explanation) {
        struct Profile<'a>(&'a AtomicUsize);

        impl Drop for Profile<'_> {
            fn drop(&mut self) {
                self.0.fetch_sub(1, Ordering::Relaxed);
            }
        }

        let profile = Profile(&self.runtime().profiles);
        profile.0.fetch_add(1, Ordering::Relaxed);
        self.record(work)
    }

    pub(super) fn is_recording(&self) -> bool {
        self.kernel_log().recordings.load(Ordering::Relaxed) > 0
    }

    /// A launch that has gone into a script is reported whenever that runs.
    pub(super) fn log(&self, is_scripted: bool, report: impl FnOnce() -> KernelReport) {
        if is_scripted {
            Tracing::note(report());
        } else if self.is_recording() {
            lock(&self.kernel_log().kernels).push(report());
        }
    }
}
