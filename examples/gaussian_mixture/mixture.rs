//! Mixtures of two-dimensional Gaussians, in array operations.
//!
//! A component has six genes: the logarithm of its weight, its mean `x` and `y`, the logarithms of its scales along `x`
//! and `y`, and a shear. Any six numbers give a valid covariance, so no individual needs repair.

use std::f64::consts::TAU;

use gridstride::{Array, DType, Device, s, stack};

pub const COMPONENTS: usize = 3;
pub const GENES: usize = 6;

/// The mixture that generates the data.
pub const TRUTH: [[f32; GENES]; COMPONENTS] =
    [[0.4, -3.0, -2.0, 0.0, -0.5, 0.8], [0.0, 3.5, -1.0, -0.4, 0.1, 0.0], [-0.2, 0.0, 3.5, 0.1, -0.6, -0.7]];

/// `[count, 2]` points from `genes`, which is `[COMPONENTS, GENES]`.
pub fn sample(genes: &Array, count: usize, seed: u64) -> Array {
    let device: &Device = genes.device();
    let bounds = genes.slice(s![.., 0]).softmax(0).cumsum(0).slice(s![..-1]);
    let chosen = genes.take(&bounds.searchsorted(Array::uniform(device, [count], seed, DType::F32)), 0);
    let gene = |k: usize| chosen.slice(s![.., k]);
    let [u, v] = [1, 2].map(|stream| Array::normal(device, [count], seed + stream, DType::F32));
    stack([gene(1) + gene(3).exp() * &u, gene(2) + gene(4).exp() * (v + gene(5) * &u)], 1)
}

/// The log-density `[individuals, points]` of `[points, 2]` under `[individuals, COMPONENTS, GENES]`.
pub fn log_density(population: &Array, points: &Array) -> Array {
    let gene = |k: usize| population.slice(s![.., .., k..=k]);
    let u = (points.slice(s![.., 0]) - gene(1)) * (-gene(3)).exp();
    let v = (points.slice(s![.., 1]) - gene(2)) * (-gene(4)).exp() - gene(5) * &u;
    (gene(0).log_softmax(1) - gene(3) - gene(4) - TAU.ln() - 0.5 * (u.square() + v.square())).logsumexp(1)
}
