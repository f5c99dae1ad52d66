//! Runs one workload on one device: checks it, then times it.

use std::time::{Duration, Instant};

use gridstride::{Array, DType, Device, Explanation};

use super::call::{Call, bytes};
use super::check::{Check, Samples, checked_steps};
use super::flops;
use super::inputs::{Inputs, dtype_on};
use super::setback::Setback;
use super::workload::Workload;

const BATCHES: usize = 7;
const MAX_CALLS: u32 = 100;
/// A batch has fewer calls when it would take longer than this.
const BATCH_TIME: Duration = Duration::from_millis(100);
/// A card that has been idle, or has had light work, takes about 0.3 s of load to reach its usual clock.
const WARM_UP: Duration = Duration::from_millis(500);

pub struct Timing {
    pub ms: f64,
    /// Launches per call.
    pub kernels: f64,
    pub cost: Cost,
    pub memory: Memory,
    /// The elements to compare with a peer's.
    pub samples: Option<Vec<f64>>,
}

/// The least work that a call takes.
pub struct Cost {
    /// Of its inputs and its result.
    pub bytes: f64,
    /// The multiplications and additions in its matrix products.
    pub flops: f64,
}

/// The device memory at the peak of one call, in bytes.
pub struct Memory {
    pub inputs: usize,
    pub output: usize,
    /// What is in use at the peak, and no longer after the call.
    pub scratch: u64,
}

/// A workload and its reference, which serves every device.
pub struct Job<'a> {
    pub workload: &'a Workload,
    reference: Option<Result<Samples, Setback>>,
}

impl<'a> Job<'a> {
    pub fn new(workload: &'a Workload) -> Self {
        Self { workload, reference: None }
    }

    /// The kernels of one step.
    pub fn explain(&self, device: &Device, source: &mut Inputs) -> Result<Explanation, Setback> {
        let call = Call::new(self.workload, device, &source.of(self.workload, device)?)?;
        let (result, explanation) = device.record(|| call.run(1));
        result.map(|_| explanation)
    }

    pub fn measure(&mut self, device: &Device, source: &mut Inputs) -> Result<Timing, Setback> {
        let (workload, steps) = (self.workload, self.workload.steps());
        let (inputs, host) = (&source.of(workload, device)?, &source.host);
        let call = Call::new(workload, device, inputs)?;
        // The narrowest float that goes in decides how much a result may round.
        let floats = inputs.iter().map(|(_, input)| input.dtype()).filter(|dtype| dtype.is_float());
        let dtype = floats.chain([dtype_on(device, workload)?]).min_by_key(|dtype| dtype.size()).unwrap_or(DType::F32);
        let mut check = Check { workload, dtype, host, inputs, reference: &mut self.reference };
        let samples = check.verify(&call.run(checked_steps(workload))?)?.as_ref().map(Samples::shared);

        // The first full call may still compile and allocate. After it, each batch of the warm-up sizes the next.
        let memory = memory(&call, steps)?;
        let (start, mut calls) = (Instant::now(), 1);
        while start.elapsed() < WARM_UP {
            let each = batch(&call, calls, steps)?.0 / calls;
            calls = (BATCH_TIME.div_duration_f64(each) as u32).clamp(1, MAX_CALLS);
        }
        let launches = device.counters().launches;
        let (mut times, mut last) = (Vec::new(), None);
        for _ in 0..BATCHES {
            drop(last.take());
            let (time, result) = batch(&call, calls, steps)?;
            times.push(time / calls);
            last = Some(result);
        }
        let kernels = (device.counters().launches - launches) as f64 / f64::from(calls) / BATCHES as f64;
        // A launch that failed on the device shows only when its result is read, and would have been quick.
        match last {
            Some(last) if steps == checked_steps(workload) => drop(check.verify(&last)?),
            Some(last) => drop(Samples::of(&last, host)?),
            None => {}
        }
        times.sort();
        let read = memory.inputs as f64 * workload.share_read.unwrap_or(1.0);
        let cost = Cost {
            bytes: (read + memory.output as f64) * steps as f64,
            flops: flops::count(workload, inputs).unwrap_or(0) as f64 * steps as f64,
        };
        Ok(Timing { ms: times[BATCHES / 2].as_secs_f64() * 1e3, kernels, cost, memory, samples })
    }
}

fn memory(call: &Call, steps: usize) -> Result<Memory, Setback> {
    call.device.reset_peak_memory();
    let (_, result) = batch(call, 1, steps)?;
    let counters = call.device.counters();
    let scratch = counters.peak_bytes_in_use - counters.bytes_in_use;
    Ok(Memory { inputs: call.input_bytes(), output: bytes(&result), scratch })
}

/// The wall-clock time of `calls` calls and one wait, and the last result.
fn batch(call: &Call, calls: u32, steps: usize) -> Result<(Duration, Array), Setback> {
    let start = Instant::now();
    for _ in 1..calls {
        drop(call.run(steps)?);
    }
    let last = call.run(steps)?;
    call.device.wait()?;
    Ok((start.elapsed(), last))
}
