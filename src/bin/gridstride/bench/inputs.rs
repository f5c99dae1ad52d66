//! Seeded inputs, uniform in [-1, 1), and those that are prepared from them. A workload's k-th input is the start of
//! the k-th stream of numbers, so that workloads, devices and peers share them.

use std::collections::HashMap;

use gridstride::formula::Formula;
use gridstride::{Array, DType, Device, Error, ErrorKind, Result};

use super::setback::{Setback, Status};
use super::workload::Workload;

pub type Named = Vec<(String, Array)>;

/// A SplitMix64 output.
pub fn random_bits(stream: usize, index: usize) -> u64 {
    let mut bits = (((stream as u64) << 48) + index as u64 + 1).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    bits = (bits ^ (bits >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    (bits ^ (bits >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb)
}

fn uniform(stream: usize, index: usize) -> f32 {
    (random_bits(stream, index) >> 40) as i32 as f32 / (1 << 23) as f32 - 1.0
}

/// Makes inputs on the host, so that the reference and every device get the same bits.
pub struct Inputs {
    pub host: Device,
    /// The start of each stream, as far as it was needed.
    streams: HashMap<usize, Array>,
}

impl Inputs {
    pub fn new(host: Device) -> Self {
        Self { host, streams: HashMap::new() }
    }

    /// What the workload's formulas read, on the host, if `device` could hold it.
    pub fn of(&mut self, workload: &Workload, device: &Device) -> Result<Named, Setback> {
        let dtype = dtype_on(device, workload)?;
        let mut inputs = Named::new();
        for (stream, (name, shape)) in workload.inputs.iter().enumerate() {
            let numbers = self.stream(stream, len_on(device, shape, dtype)?)?;
            inputs.push((name.clone(), numbers.reshape(&shape[..]).astype(dtype)));
        }
        for (name, formula) in &workload.prepare {
            let in_context = |cause: Setback| cause.status.because(format!("preparing {name}: {}", cause.reason));
            let prepared = self.prepare(formula, &inputs).map_err(in_context)?;
            match inputs.iter_mut().find(|(known, _)| known == name) {
                Some((_, input)) => *input = prepared,
                None => inputs.push((name.clone(), prepared)),
            }
        }
        Ok(inputs)
    }

    fn prepare(&self, formula: &str, inputs: &Named) -> Result<Array, Setback> {
        let prepared = Formula::parse(formula)?.evaluate(&self.host, inputs.clone())?.contiguous();
        prepared.eval()?;
        Ok(prepared)
    }

    fn stream(&mut self, stream: usize, len: usize) -> Result<Array> {
        let known = match self.streams.remove(&stream).filter(|known| known.len() >= len) {
            Some(known) => known,
            None => {
                let mut numbers = Vec::new();
                numbers.try_reserve_exact(len).map_err(|_| {
                    Error::new(ErrorKind::OutOfMemory, format!("the host has no room for an input of {len} elements"))
                })?;
                numbers.extend((0..len).map(|index| uniform(stream, index)));
                Array::from_slice(&self.host, [len], &numbers)
            }
        };
        known.check()?;
        Ok(self.streams.entry(stream).or_insert(known).slice(gridstride::s![..len]))
    }
}

pub fn dtype_on(device: &Device, workload: &Workload) -> Result<DType, Setback> {
    match device.info().dtypes().iter().find(|dtype| dtype.name() == workload.dtype()) {
        Some(&dtype) if dtype.is_float() => Ok(dtype),
        Some(dtype) => Err(Status::Unsupported.because(format!("inputs are in [-1, 1), which {dtype} cannot hold"))),
        None => Err(Status::Unsupported.because(format!("no type {}", workload.dtype()))),
    }
}

/// The elements of an input that fits the device.
fn len_on(device: &Device, shape: &[usize], dtype: DType) -> Result<usize> {
    let len = shape.iter().fold(1_usize, |len, &extent| len.saturating_mul(extent));
    let limit = device.info().max_buffer_bytes();
    if len.saturating_mul(dtype.size()) as u64 > limit {
        let message = format!("an input of shape {shape:?} does not fit the largest buffer, of {limit} bytes");
        return Err(Error::new(ErrorKind::Limit, message));
    }
    Ok(len)
}
