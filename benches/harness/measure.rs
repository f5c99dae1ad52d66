//! Runs one workload on one device: checks it, then times it.

use std::sync::{Mutex, OnceLock};
use std::thread;
use std::time::{Duration, Instant};

use gridstride::formula::{Formula, FormulaError};
use gridstride::{Array, DType, Device, ErrorKind, Explanation};

use super::inputs::{DeviceInputs, placeholder, uniform};
use super::reference::{Cost, Numbers, Reference};
use super::workload::{STATE, Workload};

const BATCHES: usize = 7;
const MAX_CALLS: u32 = 100;
/// A batch has fewer calls when it would take longer than this.
const BATCH_TIME: Duration = Duration::from_millis(100);
/// A card that has been idle, or has had light work, takes about 0.3 s of load to reach its usual clock.
const WARM_UP: Duration = Duration::from_millis(500);
/// Feeding back can be chaotic, so that no float32 run stays near the reference for long.
const CHECKED_STEPS: usize = 2;
/// A reference recurses through its expression.
const REFERENCE_STACK: usize = 16 << 20;

pub struct Timing {
    pub ms: f64,
    /// Launches per call.
    pub kernels: f64,
    pub cost: Cost,
    pub memory: Memory,
}

/// The device memory at the peak of one call, in bytes.
pub struct Memory {
    pub inputs: usize,
    pub output: usize,
    /// What is in use at the peak, and no longer after the call.
    pub scratch: u64,
}

/// Why a workload has no time.
pub struct Setback {
    pub status: Status,
    pub reason: String,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Status {
    /// It needs a function or a type that the library or the device lacks.
    Unsupported,
    OverLimit,
    /// The reference cannot tell what the result should be.
    Unverified,
    /// An error, or a wrong result.
    Failed,
}

impl Status {
    fn because(self, reason: impl Into<String>) -> Setback {
        Setback { status: self, reason: reason.into() }
    }

    fn of(kind: ErrorKind) -> Self {
        if matches!(kind, ErrorKind::Limit | ErrorKind::OutOfMemory) { Self::OverLimit } else { Self::Failed }
    }
}

impl From<gridstride::Error> for Setback {
    fn from(error: gridstride::Error) -> Self {
        Status::of(error.kind()).because(error.message())
    }
}

impl From<FormulaError> for Setback {
    fn from(error: FormulaError) -> Self {
        let lacking = error.message().starts_with("unknown function");
        if lacking { Status::Unsupported } else { Status::of(error.kind()) }.because(error.message())
    }
}

/// A workload and its reference, which serves every device.
pub struct Job<'a> {
    workload: &'a Workload,
    reference: OnceLock<Result<Reference, String>>,
}

impl<'a> Job<'a> {
    pub fn new(workload: &'a Workload) -> Self {
        Self { workload, reference: OnceLock::new() }
    }

    /// Computes on every core the references of the jobs that this device accepts, so that it need not wait for each.
    pub fn prepare(jobs: &[Self], device: &Device) {
        let accepted: Vec<_> = jobs.iter().filter_map(|job| Some((job, job.rehearse(device).ok()?))).collect();
        let queue = Mutex::new(accepted.into_iter());
        thread::scope(|scope| {
            for _ in 0..thread::available_parallelism().map_or(1, usize::from) {
                // Whatever a thread that fails to start leaves undone is computed when it is needed.
                _ = thread::Builder::new().stack_size(REFERENCE_STACK).spawn_scoped(scope, || {
                    while let Some((job, dtype)) = queue.lock().ok().and_then(|mut queue| queue.next()) {
                        job.reference(dtype);
                    }
                });
            }
        });
    }

    /// Builds the expression on inputs that take no memory. The reference relies on the library's checks.
    fn rehearse(&self, device: &Device) -> Result<DType, Setback> {
        let (dtype, mut inputs) = (dtype_on(device, self.workload)?, Vec::new());
        for (name, shape) in &self.workload.inputs {
            inputs.push((name.as_str(), placeholder(device, shape, dtype)?));
        }
        let inputs = inputs.iter().map(|(name, array)| (*name, array));
        Formula::parse(&self.workload.formula)?.evaluate(device, inputs)?.check()?;
        Ok(dtype)
    }

    fn checked_steps(&self) -> usize {
        self.workload.steps().min(CHECKED_STEPS)
    }

    fn reference(&self, dtype: DType) -> &Result<Reference, String> {
        self.reference.get_or_init(|| {
            let inputs = self.workload.inputs.iter().enumerate().map(|(stream, (name, shape))| {
                let numbers: Numbers = Box::new(move |index| uniform(stream, index));
                (name.as_str(), &shape[..], numbers)
            });
            Reference::new(&self.workload.formula, inputs, dtype.size(), self.checked_steps())
        })
    }

    /// The kernels of one step.
    pub fn explain(&self, inputs: &mut DeviceInputs) -> Result<Explanation, Setback> {
        let call = Call::new(self.workload, inputs)?;
        let (result, explanation) = call.device.record(|| call.run(1));
        result.map(|_| explanation)
    }

    pub fn measure(&self, inputs: &mut DeviceInputs) -> Result<Timing, Setback> {
        let call = Call::new(self.workload, inputs)?;
        let steps = self.workload.steps();
        let checked_steps = self.checked_steps();
        let first = call.run(checked_steps)?;
        let reference = self.reference(call.dtype).as_ref().map_err(|reason| Status::Unverified.because(reason))?;
        verify(&first, reference)?;
        drop(first);

        // The first full call may still compile and allocate. After it, each batch of the warm-up sizes the next.
        let memory = call.memory(steps)?;
        let (start, mut calls) = (Instant::now(), 1);
        while start.elapsed() < WARM_UP {
            let each = call.batch(calls, steps)?.0 / calls;
            calls = (BATCH_TIME.div_duration_f64(each) as u32).clamp(1, MAX_CALLS);
        }
        let launches = call.device.counters().launches;
        let (mut times, mut last) = (Vec::new(), None);
        for _ in 0..BATCHES {
            drop(last.take());
            let (time, result) = call.batch(calls, steps)?;
            times.push(time / calls);
            last = Some(result);
        }
        let kernels = (call.device.counters().launches - launches) as f64 / f64::from(calls) / BATCHES as f64;
        // A launch that failed on the device shows only when its result is read, and would have been quick.
        match last {
            Some(last) if steps == checked_steps => verify(&last, reference)?,
            Some(last) => drop(reference.read_samples(&last)?),
            None => {}
        }
        times.sort();
        Ok(Timing {
            ms: times[BATCHES / 2].as_secs_f64() * 1e3,
            kernels,
            cost: reference.step_cost().times(steps),
            memory,
        })
    }
}

fn verify(result: &Array, reference: &Reference) -> Result<(), Setback> {
    reference.compare(result.shape(), &reference.read_samples(result)?).map_err(|reason| Status::Failed.because(reason))
}

fn dtype_on(device: &Device, workload: &Workload) -> Result<DType, Setback> {
    match device.info().dtypes().iter().find(|dtype| dtype.name() == workload.dtype()) {
        Some(&dtype) if dtype.is_float() => Ok(dtype),
        Some(dtype) => Err(Status::Unsupported.because(format!("inputs are in [-1, 1), which {dtype} cannot hold"))),
        None => Err(Status::Unsupported.because(format!("no type {}", workload.dtype()))),
    }
}

/// A parsed formula with its inputs on a device.
struct Call<'a> {
    device: Device,
    dtype: DType,
    formula: Formula,
    inputs: Vec<(&'a str, Array)>,
}

impl<'a> Call<'a> {
    fn new(workload: &'a Workload, source: &mut DeviceInputs) -> Result<Self, Setback> {
        let device = source.device.clone();
        let dtype = dtype_on(&device, workload)?;
        let formula = Formula::parse(&workload.formula)?;
        let mut inputs = Vec::new();
        for (position, (name, shape)) in workload.inputs.iter().enumerate() {
            inputs.push((name.as_str(), source.get(position, shape, dtype)?));
        }
        Ok(Self { device, dtype, formula, inputs })
    }

    /// Builds the expression afresh and queues all its work, into a dense result.
    fn run(&self, steps: usize) -> Result<Array, Setback> {
        let step = |state: Option<&Array>| {
            let inputs = self.inputs.iter();
            let inputs = inputs.map(|(name, input)| (*name, state.filter(|_| *name == STATE).unwrap_or(input)));
            self.formula.evaluate(&self.device, inputs)
        };
        let result = (1..steps).try_fold(step(None)?, |state, _| step(Some(&state)))?.contiguous();
        result.eval()?;
        Ok(result)
    }

    fn memory(&self, steps: usize) -> Result<Memory, Setback> {
        self.device.reset_peak_memory();
        let (_, result) = self.batch(1, steps)?;
        let (counters, bytes) = (self.device.counters(), |array: &Array| array.len() * array.dtype().size());
        Ok(Memory {
            inputs: self.inputs.iter().map(|(_, input)| bytes(input)).sum(),
            output: bytes(&result),
            scratch: counters.peak_bytes_in_use - counters.bytes_in_use,
        })
    }

    /// The wall-clock time of `calls` calls and one wait, and the last result.
    fn batch(&self, calls: u32, steps: usize) -> Result<(Duration, Array), Setback> {
        let start = Instant::now();
        for _ in 1..calls {
            drop(self.run(steps)?);
        }
        let last = self.run(steps)?;
        self.device.wait()?;
        Ok((start.elapsed(), last))
    }
}
