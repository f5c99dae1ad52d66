//! Times workloads under a profile, and reports the progress.

use std::ops::Range;
use std::time::Instant;

use super::workloads::Workload;
use crate::Device;
use crate::error::Result;
use crate::hal::Tuning;

/// A time is the least of so many batches, each of about this length.
const BATCHES: usize = 3;
const BATCH_SECONDS: f64 = 0.015;
const MAX_CALLS: f64 = 200.0;

pub(super) struct Stopwatch<'a> {
    pub device: &'a Device,
    progress: &'a mut dyn FnMut(f32, &str),
    subject: &'static str,
    /// The share of the work that the present stage has left, and what one timing takes of it.
    left: Range<f32>,
    step: f32,
}

impl<'a> Stopwatch<'a> {
    pub fn new(device: &'a Device, progress: &'a mut dyn FnMut(f32, &str)) -> Self {
        Self { device, progress, subject: "", left: 0.0..0.0, step: 0.0 }
    }

    /// Starts a stage that has this share of the work, in about so many timings.
    pub fn begin(&mut self, share: Range<f32>, timings: usize, subject: &'static str) {
        (self.step, self.left, self.subject) = ((share.end - share.start) / timings as f32, share, subject);
    }

    /// The seconds of one call.
    pub fn time(&mut self, tuning: &Tuning, workload: &Workload) -> Result<f64> {
        (self.progress)(self.left.start, self.subject);
        self.left.start = (self.left.start + self.step).min(self.left.end);
        self.device.runtime().set_tuning(*tuning);
        let batch = |calls: f64| {
            let start = Instant::now();
            (0..calls as usize).try_for_each(|_| (workload.call)().eval())?;
            self.device.wait().map(|()| start.elapsed().as_secs_f64().max(1e-9) / calls)
        };
        // The first call compiles.
        let once = batch(1.0).and_then(|_| batch(1.0))?;
        let calls = (BATCH_SECONDS / once).ceil().min(MAX_CALLS);
        (0..BATCHES).try_fold(once, |least, _| batch(calls).map(|seconds| seconds.min(least)))
    }
}
