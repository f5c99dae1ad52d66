//! Seeded inputs, uniform in [-1, 1). A workload's k-th input is the start of the k-th stream of numbers, so that
//! workloads and devices share them.

use std::collections::HashMap;
use std::rc::Rc;

use gridstride::{Array, DType, Device, Error, ErrorKind, Result};

#[derive(Default)]
pub struct HostInputs {
    streams: HashMap<usize, Rc<Vec<f32>>>,
}

impl HostInputs {
    /// At least the first `len` numbers of a stream.
    fn stream(&mut self, position: usize, len: usize) -> Result<Rc<Vec<f32>>> {
        let stream = self.streams.entry(position).or_default();
        if stream.len() < len {
            let numbers = Rc::make_mut(stream);
            numbers.try_reserve_exact(len - numbers.len()).map_err(|_| {
                Error::new(ErrorKind::OutOfMemory, format!("the host has no room for an input of {len} elements"))
            })?;
            numbers.extend((numbers.len()..len).map(|index| uniform(position, index)));
        }
        Ok(stream.clone())
    }
}

/// The top 24 bits of a SplitMix64 output.
fn uniform(stream: usize, index: usize) -> f32 {
    let mut bits = (((stream as u64) << 48) + index as u64 + 1).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    bits = (bits ^ (bits >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    bits = (bits ^ (bits >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
    (bits >> 40) as i32 as f32 / (1 << 23) as f32 - 1.0
}

/// An input on a device, and the host's stream that it starts.
#[derive(Clone)]
pub struct Input {
    pub array: Array,
    pub numbers: Rc<Vec<f32>>,
}

/// Keeps the latest upload of each stream, which the next workload usually wants too.
pub struct DeviceInputs<'a> {
    pub device: &'a Device,
    host: &'a mut HostInputs,
    latest: HashMap<usize, Input>,
}

impl<'a> DeviceInputs<'a> {
    pub fn new(device: &'a Device, host: &'a mut HostInputs) -> Self {
        Self { device, host, latest: HashMap::new() }
    }

    pub fn get(&mut self, position: usize, shape: &[usize], dtype: DType) -> Result<Input> {
        let fits = |input: &Input| input.array.shape() == shape && input.array.dtype() == dtype;
        let input = match self.latest.remove(&position).filter(fits) {
            Some(input) => input,
            None => self.upload(position, shape, dtype)?,
        };
        self.latest.insert(position, input.clone());
        Ok(input)
    }

    fn upload(&mut self, position: usize, shape: &[usize], dtype: DType) -> Result<Input> {
        let len = shape.iter().fold(1, |len: usize, &extent| len.saturating_mul(extent));
        let limit = self.device.info().max_buffer_bytes();
        if (len as u64).saturating_mul(dtype.size() as u64) > limit {
            let message = format!("an input of shape {shape:?} does not fit the largest buffer, of {limit} bytes");
            return Err(Error::new(ErrorKind::Limit, message));
        }
        // This runs nothing, and finds the library's own limits before any time goes into numbers.
        Array::zeros(self.device, shape, dtype).check()?;
        let numbers = self.host.stream(position, len)?;
        let array = Array::from_slice(self.device, shape, &numbers[..len]).astype(dtype);
        array.eval()?;
        Ok(Input { array, numbers })
    }
}
