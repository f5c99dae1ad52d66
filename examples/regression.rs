//! Finds the principal components of 1,797 handwritten digits, and tells the digits apart by ridge regression.
//!
//! `cargo run --release --features io --example regression [-- RUN.npz]`
//!
//! `tests/tools/compare_regression.py RUN.npz` repeats both with scikit-learn.

mod common;

use common::{check, picture};
use gridstride::io::{self, Format};
use gridstride::{Array, DType, Result, s};

const COMPONENTS: usize = 16;
const TRAINING: usize = 1500;
const PENALTY: f64 = 10.0;

/// The directions of most variance, as rows, and the variance along each.
fn principal_components(x: &Array) -> (Array, Array) {
    let (_, sizes, directions) = (x - x.mean(0)).svd(false);
    (directions.slice(s![..COMPONENTS, ..]), sizes.slice(s![..COMPONENTS]).square() / (x.shape()[0] - 1))
}

/// The weights and the intercepts that minimise the squared error plus the penalty times the weights' squares.
fn ridge(x: &Array, y: &Array) -> (Array, Array) {
    let (centred, features) = (x - x.mean(0), x.shape()[1]);
    let normal = centred.t().matmul(&centred) + PENALTY * Array::eye(x.device(), features, features, 0, x.dtype());
    let weights = normal.cholesky().cho_solve(&centred.t().matmul(y));
    let intercepts = y.mean(0) - x.mean(0).matmul(&weights);
    (weights, intercepts)
}

fn main() -> Result<()> {
    let device = common::device()?;
    let table = io::decode(&device, include_bytes!("data/digits.csv"), Format::Csv)?.astype(DType::F32);
    let (pixels, labels) = (table.slice(s![.., ..64]), table.slice(s![.., 64]));

    let (components, variances) = principal_components(&pixels);
    let scores = (&pixels - pixels.mean(0)).matmul(&components.t());
    let error =
        (scores.t().matmul(&scores) / (pixels.shape()[0] - 1) - variances.diag(0)).abs().max(..).item::<f32>()?;
    check(error < 1e-2, format!("the components' covariances are within {error:.1e} of a diagonal matrix"))?;

    let targets = labels.expand_dims(1).equal(Array::arange(&device, 0, 10, 1, DType::F32)).astype(DType::F32);
    let (x, y) = (pixels.slice(s![..TRAINING, ..]), targets.slice(s![..TRAINING, ..]));
    let (weights, intercepts) = ridge(&x, &y);
    let guesses = (pixels.slice(s![TRAINING.., ..]).matmul(&weights) + &intercepts).argmax(1);
    let right = guesses.equal(labels.slice(s![TRAINING..])).mean(..).item::<f32>()?;
    check(right > 0.83, format!("a linear model gets {:.1}% of the other digits right", 100.0 * right))?;

    if let Some(path) = common::argument() {
        let penalty = Array::scalar(&device, PENALTY);
        let given = [("pixels", &pixels), ("x", &x), ("y", &y), ("penalty", &penalty)];
        let found = [
            ("components", &components),
            ("variances", &variances),
            ("weights", &weights),
            ("intercepts", &intercepts),
        ];
        io::save_archive(path, given.into_iter().chain(found))?;
    }
    let sheet = components.reshape([4, 4, 8, 8]).permute_dims([0, 2, 1, 3]).reshape([32, 32]);
    picture("components.png", &(128 + 300 * sheet.repeat(8, 0).repeat(8, 1)))
}
