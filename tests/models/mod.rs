//! What language models are made of. `tests/cases` has their values and derivatives from NumPy and JAX, and
//! `tools/compare_models.py` checks whole models.

mod attention;
mod layers;
mod quantized;

use gridstride::ndarray::ArrayD;
use gridstride::{Array, DType, Device, ErrorKind};

use crate::common::{Random, wrap};

/// Sixty-fourths from -1 to 1, which every float type holds exactly.
fn sample(random: &mut Random, shape: &[usize]) -> ArrayD<f64> {
    ArrayD::from_shape_simple_fn(shape, || wrap(random.below(129) as i128 - 64, DType::F32) / 64.0)
}

/// The launches that an array takes, and the most memory that they need beside it.
fn cost(device: &Device, work: impl FnOnce() -> Array) -> (u64, u64) {
    device.reset_peak_memory();
    let (before, result) = (device.counters(), work());
    result.eval().unwrap();
    let after = device.counters();
    (after.launches - before.launches, after.peak_bytes_in_use - after.bytes_in_use)
}

fn stored(device: &Device, shape: &[usize], seed: u64, dtype: DType) -> Array {
    let x = Array::normal(device, shape, seed, dtype);
    x.eval().unwrap();
    x
}

#[track_caller]
fn assert_refused(array: &Array, kind: ErrorKind, cause: &str) {
    let error = array.astype(DType::F32).to_vec::<f32>().unwrap_err();
    assert!(error.kind() == kind && error.message().contains(cause), "{error:?} is not {kind:?} with {cause:?}");
}
