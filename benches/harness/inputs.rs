//! Seeded inputs, uniform in [-1, 1). A workload's k-th input is the start of the k-th stream of numbers, so that
//! workloads and devices share them.

use std::collections::HashMap;

use gridstride::{Array, DType, Device, Error, ErrorKind, Result};

#[derive(Default)]
pub struct HostInputs {
    streams: HashMap<usize, Vec<f32>>,
}

impl HostInputs {
    /// The first `len` numbers of a stream.
    fn stream(&mut self, position: usize, len: usize) -> Result<&[f32]> {
        let numbers = self.streams.entry(position).or_default();
        if numbers.len() < len {
            numbers.try_reserve_exact(len - numbers.len()).map_err(|_| {
                Error::new(ErrorKind::OutOfMemory, format!("the host has no room for an input of {len} elements"))
            })?;
            numbers.extend((numbers.len()..len).map(|index| uniform(position, index)));
        }
        Ok(&numbers[..len])
    }
}

/// The top 24 bits of a SplitMix64 output.
pub fn uniform(stream: usize, index: usize) -> f32 {
    let mut bits = (((stream as u64) << 48) + index as u64 + 1).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    bits = (bits ^ (bits >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    bits = (bits ^ (bits >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
    (bits >> 40) as i32 as f32 / (1 << 23) as f32 - 1.0
}

/// Zeros that take no memory, if the device could hold an input like them.
pub fn placeholder(device: &Device, shape: &[usize], dtype: DType) -> Result<Array> {
    let bytes = shape.iter().fold(dtype.size() as u64, |bytes, &extent| bytes.saturating_mul(extent as u64));
    let limit = device.info().max_buffer_bytes();
    if bytes > limit {
        let message = format!("an input of shape {shape:?} does not fit the largest buffer, of {limit} bytes");
        return Err(Error::new(ErrorKind::Limit, message));
    }
    let zeros = Array::zeros(device, shape, dtype);
    zeros.check().map(|()| zeros)
}

/// Keeps the latest upload of each stream, which the next workload usually wants too.
pub struct DeviceInputs<'a> {
    pub device: &'a Device,
    host: &'a mut HostInputs,
    latest: HashMap<usize, Array>,
}

impl<'a> DeviceInputs<'a> {
    pub fn new(device: &'a Device, host: &'a mut HostInputs) -> Self {
        Self { device, host, latest: HashMap::new() }
    }

    pub fn get(&mut self, position: usize, shape: &[usize], dtype: DType) -> Result<Array> {
        let fits = |input: &Array| input.shape() == shape && input.dtype() == dtype;
        let input = match self.latest.remove(&position).filter(fits) {
            Some(input) => input,
            None => self.upload(position, shape, dtype)?,
        };
        self.latest.insert(position, input.clone());
        Ok(input)
    }

    fn upload(&mut self, position: usize, shape: &[usize], dtype: DType) -> Result<Array> {
        let len = placeholder(self.device, shape, dtype)?.len();
        let array = Array::from_slice(self.device, shape, self.host.stream(position, len)?).astype(dtype);
        array.eval().map(|()| array)
    }
}
