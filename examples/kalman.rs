//! Tracks 100,000 drifting objects at once, each with a Kalman filter and a sensor of its own.
//!
//! `cargo run --release --features io --example kalman [-- --small]`

mod common;

use common::{check, repeat, size};
use gridstride::{Array, DType, Generator, Result, Triangle, eval, s};

const STEPS: usize = 50;
/// The deviation of each step's random acceleration.
const PUSH: f64 = 0.1;

/// For each object, the mean of its position and velocity in a plane, as a column, and their covariance.
struct Belief {
    mean: Array,
    covariance: Array,
}

impl Belief {
    fn predicted(&self, motion: &Array, motion_noise: &Array) -> Self {
        let covariance = motion.matmul(&self.covariance).matmul(&motion.t()) + motion_noise;
        Self { mean: motion.matmul(&self.mean), covariance }
    }

    /// After a measurement of the position.
    fn corrected(&self, seen: &Array, sensor_noise: &Array) -> Self {
        let with_position = self.covariance.slice(s![.., ..2, ..]);
        let spread = with_position.slice(s![.., .., ..2]) + sensor_noise;
        let gain = spread.solve(&with_position).matrix_transpose();
        Self {
            mean: &self.mean + gain.matmul(&(seen - self.mean.slice(s![.., ..2, ..]))),
            covariance: &self.covariance - gain.matmul(&with_position),
        }
    }
}

fn main() -> Result<()> {
    let (device, objects) = (common::device()?, size(100_000, 4000));
    let eye = |order, diagonal| Array::eye(&device, order, order, diagonal, DType::F32);
    let motion = eye(4, 0) + eye(4, 2);
    let push = PUSH * Array::from_slice(&device, [4, 2], &[0.5_f32, 0.0, 0.0, 0.5, 1.0, 0.0, 0.0, 1.0]);
    let mut random = Generator::new(&device, 1);
    let deviations = 0.5 + 2.0 * random.uniform([objects, 1, 1], DType::F32);
    let (motion_noise, sensor_noise) = (push.matmul(&push.t()), deviations.square() * eye(2, 0));

    let mut truth = random.normal([objects, 4, 1], DType::F32);
    let mut belief = Belief { mean: truth.zeros_like(), covariance: eye(4, 0).broadcast_to([objects, 4, 4]) };
    eval([&motion, &push, &motion_noise, &sensor_noise])?;
    repeat(&device, "step", STEPS, |_| {
        truth = motion.matmul(&truth) + push.matmul(&random.normal([objects, 2, 1], DType::F32));
        let seen = truth.slice(s![.., ..2, ..]) + &deviations * random.normal([objects, 2, 1], DType::F32);
        belief = belief.predicted(&motion, &motion_noise).corrected(&seen, &sensor_noise);
        eval([&truth, &belief.mean, &belief.covariance])
    })?;

    // If the covariances are honest, errors in their units are standard normal.
    let whitened = belief.covariance.cholesky().solve_triangular(&(truth - belief.mean), Triangle::Lower);
    let variance = whitened.square().mean(..).item::<f32>()?;
    check(
        (variance - 1.0).abs() < 0.05,
        format!("the errors have {variance:.3} times the variance that the filters claim"),
    )?;

    // Kalata's closed form for the gain that such a filter settles at.
    let index = PUSH / deviations.reshape([-1]);
    let gain = ((&index + 4) * (index.square() + 8 * &index).sqrt() - index.square() - 8 * &index) / 8;
    let error = (belief.covariance.slice(s![.., 0, 0]) / sensor_noise.slice(s![.., 0, 0]) - gain)
        .abs()
        .max(..)
        .item::<f32>()?;
    check(error < 1e-4, format!("each filter's gain is within {error:.1e} of the steady one"))
}
