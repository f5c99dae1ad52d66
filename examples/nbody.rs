//! Lets a cloud of stars fall in on itself, with gravity between all pairs by broadcasting. No n × n array is stored.
//!
//! `cargo run --release --features io --example nbody [-- --small]`
#![allow(clippy::reversed_empty_ranges, reason = "in `s![1..-1]`, -1 counts from the end")]

mod common;

use common::{check, picture, repeat, size};
use gridstride::{Array, Axes, DType, Result, eval, s};

/// The gravitational constant and the total mass are 1.
const TIME_STEP: f64 = 0.01;
/// Keeps close pairs from needing shorter steps.
const SOFTENING: f64 = 0.1;

/// The vector from each body to each other one, `[n, n, 3]`, and its softened length squared, `[n, n, 1]`.
fn separations(position: &Array) -> (Array, Array) {
    let apart = position.expand_dims(0) - position.expand_dims(1);
    let squared = apart.square().sum(Axes::kept(-1)) + SOFTENING * SOFTENING;
    (apart, squared)
}

fn acceleration(position: &Array) -> Array {
    let (apart, squared) = separations(position);
    (apart / (&squared * squared.sqrt())).mean(1)
}

/// The kinetic and the potential energy.
fn energies(position: &Array, velocity: &Array) -> Result<(f32, f32)> {
    let kinetic = 0.5 * velocity.square().sum(1).mean(0);
    let potential = -0.5 * (1.0 / separations(position).1.sqrt()).mean(1).mean(..);
    Ok((kinetic.item()?, potential.item()?))
}

fn main() -> Result<()> {
    let device = common::device()?;
    let (bodies, steps) = size((32_768, 200), (512, 100));
    let mut position =
        Array::normal(&device, [bodies, 3], 1, DType::F32) * Array::from_slice(&device, [3], &[1.0_f32, 0.6, 0.3]);
    let mut velocity = 0.1 * Array::normal(&device, [bodies, 3], 2, DType::F32);
    eval([&position, &velocity])?;

    let (kinetic, potential) = energies(&position, &velocity)?;
    repeat(&device, "leapfrog step", steps, |_| {
        position += 0.5 * TIME_STEP * &velocity;
        velocity += TIME_STEP * acceleration(&position);
        position += 0.5 * TIME_STEP * &velocity;
        eval([&position, &velocity])
    })?;
    let (new_kinetic, new_potential) = energies(&position, &velocity)?;
    let (gained, lost) = (new_kinetic - kinetic, potential - new_potential);
    check((gained - lost).abs() < 1e-3 * lost, format!("{lost} of potential energy became {gained} of kinetic"))?;
    let peak = device.counters().peak_bytes_in_use;
    check(peak < (bodies * bodies) as u64, format!("the memory peaked at {peak} bytes, under one for each pair"))?;

    let pixel = |axis| (position.slice(s![.., axis]) * 128.0 + 256.0).clip(-1, 512).floor() + 1;
    let stars =
        Array::zeros(&device, [514 * 514], DType::F32).index_add(&(pixel(1) * 514 + pixel(0)).astype(DType::I32), 1, 0);
    // The rim holds the stars that are out of sight.
    picture("nbody.png", &(100.0 * stars.reshape([514, 514]).slice(s![1..-1, 1..-1]).log1p()))
}
