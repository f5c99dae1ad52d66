//! Linear algebra. The values of small cases are checked against NumPy and JAX by `tests/cases/numpy/linalg.jsonl`.

mod derivatives;
mod failures;
mod kinds;
mod ratios;
mod sparse;

use gridstride::{Array, DType, Device};

fn is_long() -> bool {
    std::env::var_os("GRIDSTRIDE_TEST_LONG").is_some()
}

fn is_large() -> bool {
    std::env::var_os("GRIDSTRIDE_TEST_LARGE").is_some()
}

fn host() -> &'static Device {
    &crate::common::devices()[0]
}

fn adjoint(a: &Array) -> Array {
    a.conj().matrix_transpose()
}

/// The type of double precision that holds this one.
fn wide(dtype: DType) -> DType {
    if dtype.is_complex() { DType::C128 } else { DType::F64 }
}

fn widened(x: &Array) -> Array {
    x.to_device(host()).unwrap().astype(wide(x.dtype()))
}

/// Normal numbers on the CPU.
fn noise(shape: &[usize], seed: u64, dtype: DType) -> Array {
    let part = |seed| Array::normal(host(), shape, seed, DType::F64);
    if dtype.is_complex() { Array::complex(&part(seed), part(seed + 1000)) } else { part(seed) }.astype(dtype)
}

#[track_caller]
fn assert_near(got: &Array, want: &Array, tolerance: f64, context: &str) {
    assert_eq!(got.shape(), want.shape(), "{context}: {got:?}");
    let (device, got, want) = (got.device().info().to_string(), widened(got), widened(want));
    let [error, size] = [&got - &want, want].map(|x| x.norm(..).item::<f64>().unwrap());
    assert!(error <= tolerance * size.max(1.0), "{context} on {device}: off by {error:.2e} in {size:.2e}");
}
