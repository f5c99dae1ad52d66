//! Trains a small convolutional network on 1,500 handwritten digits, and tests it on 297 others.
//!
//! `cargo run --release --features io --example digits [-- --small]`

mod common;

use common::{check, repeat, size};
use gridstride::io::{self, Format};
use gridstride::{Array, Arrays, Conv2d, DType, Device, Optimizer, Result, grad, s};

const TRAINING: usize = 1500;
const BATCH: usize = 50;

struct Layer {
    weights: Array,
    bias: Array,
}

impl Arrays for Layer {
    fn map_arrays(&self, f: &mut dyn FnMut(&Array) -> Array) -> Self {
        Self { weights: f(&self.weights), bias: f(&self.bias) }
    }
}

impl Layer {
    /// The first axis counts the outputs. The weights shrink with the number of inputs, as He et al. advise.
    fn new(device: &Device, shape: &[usize], seed: u64) -> Self {
        let inputs: usize = shape[1..].iter().product();
        let weights = (2.0 / inputs as f64).sqrt() * Array::normal(device, shape, seed, DType::F32);
        Self { weights, bias: Array::zeros(device, [shape[0]], DType::F32) }
    }

    fn convolve_and_pool(&self, x: &Array) -> Array {
        (x.conv2d(&self.weights, Conv2d::new().padding(1)) + self.bias.reshape([-1, 1, 1])).relu().max_pool2d(2)
    }
}

fn logits([first, second, last]: &[Layer; 3], images: &Array) -> Array {
    let features = second.convolve_and_pool(&first.convolve_and_pool(images));
    features.reshape([-1, 64 * 2 * 2]).matmul(&last.weights.t()) + &last.bias
}

fn cross_entropy(logits: &Array, labels: &Array) -> Array {
    -logits.log_softmax(1).take_along_axis(&labels.expand_dims(1), 1).mean(..)
}

fn main() -> Result<()> {
    let device = common::device()?;
    let table = io::decode(&device, include_bytes!("data/digits.csv"), Format::Csv)?;
    let images = (table.slice(s![.., ..64]) / 16.0).reshape([-1, 1, 8, 8]);
    let labels = table.slice(s![.., 64]).astype(DType::I32);
    let mut network = [
        Layer::new(&device, &[32, 1, 3, 3], 1),
        Layer::new(&device, &[64, 32, 3, 3], 2),
        Layer::new(&device, &[10, 256], 3),
    ];

    let (steps, wanted) = size((600, 0.93), (30, 0.8));
    let mut optimizer = Optimizer::adam();
    repeat(&device, "training step", steps, |step| {
        let (epoch, first) = (step * BATCH / TRAINING, step * BATCH % TRAINING);
        let shuffled = Array::uniform(&device, [TRAINING], 100 + epoch as u64, DType::F32).argsort(0);
        let batch = shuffled.slice(s![first..first + BATCH]);
        let (images, labels) = (images.take(&batch, 0), labels.take(&batch, 0));
        let gradient = grad(|network| cross_entropy(&logits(network, &images), &labels), &network)?;
        optimizer.set_learning_rate(0.01 * (1.0 - step as f64 / steps as f64));
        optimizer.step(&mut network, &gradient)
    })?;

    let guesses = logits(&network, &images.slice(s![TRAINING..])).argmax(1);
    let accuracy = guesses.equal(labels.slice(s![TRAINING..])).mean(..).item::<f32>()?;
    check(accuracy >= wanted, format!("it reads {:.1}% of the digits that it has not seen", 100.0 * accuracy))
}
