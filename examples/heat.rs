//! Diffuses heat through a plate with cold edges, then recovers the diffusivity from the final field.
//!
//! `cargo run --release --features io --example heat [-- --small]`
#![allow(clippy::reversed_empty_ranges, reason = "in `s![1..-1]`, -1 counts from the end")]

mod common;

use std::f64::consts::PI;

use common::{check, picture, repeat, size};
use gridstride::{Array, DType, Device, Operand, Result, grad, jvp, s, stack};

/// In cells² for each step. The scheme is stable up to 0.25.
const DIFFUSIVITY: f64 = 0.2;
/// The plate starts as a sum of waves: their heights, and their half-lengths down and across.
const WAVES: [(f64, f64, f64); 2] = [(1.0, 64.0, 64.0), (0.5, 16.0, 32.0)];

/// The closed form, in which each wave fades at its own rate.
fn exact(device: &Device, cells: usize, steps: usize) -> Array {
    let place = Array::arange(device, 0, cells + 1, 1, DType::F32);
    let sine = |half_length: f64| (&place % (2.0 * half_length) * (PI / half_length)).sin();
    let wave = |(height, down, across): (f64, f64, f64)| {
        let rate = DIFFUSIVITY * ((PI / down).powi(2) + (PI / across).powi(2));
        height * (-rate * steps as f64).exp() * sine(down).expand_dims(1) * sine(across)
    };
    wave(WAVES[0]) + wave(WAVES[1])
}

fn diffuse(u: &mut Array, diffusivity: impl Into<Operand>) -> Result<()> {
    let inside = s![1..-1, 1..-1];
    let neighbours =
        u.slice(s![..-2, 1..-1]) + u.slice(s![2.., 1..-1]) + u.slice(s![1..-1, ..-2]) + u.slice(s![1..-1, 2..]);
    u.set(inside, u.slice(inside) + (neighbours - 4.0 * u.slice(inside)) * diffusivity)
}

/// Newton's method on the squared misfit, with both derivatives taken through the whole simulation.
fn recover(start: &Array, observed: &Array, steps: usize) -> Result<f32> {
    let misfit = |diffusivity: &Array| {
        let mut u = start.clone();
        (0..steps).try_for_each(|_| diffuse(&mut u, diffusivity))?;
        Ok((u - observed).square().mean(..))
    };
    let mut guess = Array::from_slice(start.device(), [], &[0.05_f32]);
    repeat(start.device(), "Newton step", 6, |_| {
        let (slope, curvature) = jvp(|guess| grad(misfit, guess), &guess, &guess.ones_like())?;
        guess -= slope / curvature;
        guess.eval()
    })?;
    guess.item()
}

fn main() -> Result<()> {
    let device = common::device()?;
    let (cells, steps) = size((4096, 200), (64, 20));
    let mut u = exact(&device, cells, 0);
    repeat(&device, "step", steps, |_| diffuse(&mut u, DIFFUSIVITY))?;
    let error = (&u - exact(&device, cells, steps)).abs().max(..).item::<f32>()?;
    check(error < 1e-3, format!("the field is within {error:.1e} of the closed form"))?;

    // A gradient keeps the field of every step. The waves are 0 along this corner's edges, so it is a plate of its own.
    let corner = cells.min(256);
    let observed = u.slice(s![..=corner, ..=corner]);
    let found = recover(&exact(&device, corner, 0), &observed, steps)?;
    check(
        (f64::from(found) - DIFFUSIVITY).abs() < 1e-4,
        format!("the diffusivity {DIFFUSIVITY} came back as {found}"),
    )?;

    let warmth = &observed / observed.abs().max(..);
    let colours = [1.0 + warmth.minimum(0), 1.0 - warmth.abs(), 1.0 - warmth.maximum(0)];
    picture("heat.png", &(255.0 * stack(colours, -1)))
}
