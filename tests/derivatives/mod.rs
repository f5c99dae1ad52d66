//! Derivatives and optimizers. Values from JAX, for every operation, are in `tests/cases/grads.jsonl`.

mod closures;
mod graphs;
mod optimizers;
mod rules;
mod training;

use gridstride::{Array, Device};

fn vector(device: &Device, values: &[f32]) -> Array {
    Array::from_slice(device, [values.len()], values)
}

#[track_caller]
fn values(array: &Array) -> Vec<f32> {
    array.to_vec().unwrap()
}
