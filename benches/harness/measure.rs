//! Runs one workload on one device: checks it, then times it.

use std::time::{Duration, Instant};

use gridstride::formula::{Formula, FormulaError};
use gridstride::{Array, DType, Device, ErrorKind, Explanation};

use super::inputs::{DeviceInputs, Input};
use super::reference::{Cost, Reference};
use super::workload::{STATE, Workload};

const BATCHES: usize = 7;
const MAX_CALLS: u32 = 100;
/// A batch has fewer calls when it would take longer than this.
const BATCH_TIME: Duration = Duration::from_millis(400);
/// Feeding back can be chaotic, so that no float32 run stays near the reference for long.
const CHECKED_STEPS: usize = 2;

pub struct Timing {
    pub ms: f64,
    /// Launches per call.
    pub kernels: f64,
    pub cost: Cost,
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

/// A workload and its reference, which the first device to need it computes for all.
pub struct Job<'a> {
    workload: &'a Workload,
    reference: Option<Result<Reference, String>>,
}

impl<'a> Job<'a> {
    pub fn new(workload: &'a Workload) -> Self {
        Self { workload, reference: None }
    }

    /// The kernels of one step.
    pub fn explain(&self, inputs: &mut DeviceInputs) -> Result<Explanation, Setback> {
        let call = Call::new(self.workload, inputs)?;
        let (result, explanation) = call.device.record(|| call.run(1));
        result.map(|_| explanation)
    }

    pub fn measure(&mut self, inputs: &mut DeviceInputs) -> Result<Timing, Setback> {
        let call = Call::new(self.workload, inputs)?;
        let steps = self.workload.steps();
        let checked_steps = steps.min(CHECKED_STEPS);
        let first = call.run(checked_steps)?;
        let reference = self.reference.get_or_insert_with(|| {
            let inputs = call.inputs.iter().map(|(name, input)| (*name, input.array.shape(), input.numbers.clone()));
            Reference::new(&self.workload.formula, inputs, call.dtype.size(), checked_steps)
        });
        let reference = reference.as_ref().map_err(|reason| Status::Unverified.because(reason))?;
        verify(&first, reference)?;
        drop(first);

        // The first full call may still compile and allocate, so the second one sizes the batches.
        drop(call.batch(1, steps)?);
        let (once, _) = call.batch(1, steps)?;
        let calls = (BATCH_TIME.div_duration_f64(once) as u32).clamp(1, MAX_CALLS);
        if calls > 1 {
            drop(call.batch(calls, steps)?);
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
        Ok(Timing { ms: times[BATCHES / 2].as_secs_f64() * 1e3, kernels, cost: reference.step_cost().times(steps) })
    }
}

fn verify(result: &Array, reference: &Reference) -> Result<(), Setback> {
    reference.compare(result.shape(), &reference.read_samples(result)?).map_err(|reason| Status::Failed.because(reason))
}

/// A parsed formula with its inputs on a device.
struct Call<'a> {
    device: Device,
    dtype: DType,
    formula: Formula,
    inputs: Vec<(&'a str, Input)>,
}

impl<'a> Call<'a> {
    fn new(workload: &'a Workload, source: &mut DeviceInputs) -> Result<Self, Setback> {
        let device = source.device.clone();
        let dtype = device.info().dtypes().iter().find(|dtype| dtype.name() == workload.dtype());
        let dtype = *dtype.ok_or_else(|| Status::Unsupported.because(format!("no type {}", workload.dtype())))?;
        if !dtype.is_float() {
            return Err(Status::Unsupported.because(format!("inputs are in [-1, 1), which {dtype} cannot hold")));
        }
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
            let inputs = inputs.map(|(name, input)| (*name, state.filter(|_| *name == STATE).unwrap_or(&input.array)));
            self.formula.evaluate(&self.device, inputs)
        };
        let result = (1..steps).try_fold(step(None)?, |state, _| step(Some(&state)))?.contiguous();
        result.eval()?;
        Ok(result)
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
