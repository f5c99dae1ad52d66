//! `compile`, `vmap`, `checkpoint` and whole Jacobians.

#[cfg(feature = "formula")]
mod cases;
mod checkpoint;
mod compile;
mod nesting;
mod vmap;

use gridstride::{Array, DType, Device, Result, s, stack};

use crate::common::{assert_close, download};

fn random(device: &Device, shape: &[usize], seed: u64) -> Array {
    let x = Array::uniform(device, shape, seed, DType::F32) * 2.0 - 1.0;
    x.eval().map(|()| x).unwrap()
}

/// What `vmap` must give.
fn looped(x: &Array, f: impl Fn(&Array) -> Result<Array>) -> Result<Array> {
    let results = (0..x.shape()[0]).map(|member| f(&x.slice(s![member]))).collect::<Result<Vec<_>>>()?;
    Ok(stack(results, 0))
}

#[track_caller]
fn assert_agree(got: &Array, want: &Array, tolerance: f64, context: &str) {
    assert_close(got, &download(want), tolerance, context);
    assert_eq!(got.dtype(), want.dtype(), "{context}");
}

/// The launches that some work and the evaluation of its result take.
fn launches(device: &Device, work: impl FnOnce() -> Array) -> u64 {
    let before = device.counters().launches;
    work().eval().unwrap();
    device.counters().launches - before
}
