//! Float64 values for a sample of a formula's outputs.
//!
//! This shares neither parser nor arithmetic with the library, so that one mistake cannot appear on both sides. It
//! computes only the sampled elements and what they depend on, which keeps it quick at any size.

mod functions;
mod lines;
mod lower;
mod node;
mod syntax;
mod windows;

use std::time::{Duration, Instant};

use gridstride::{Array, DType, Index};

use super::workload::STATE;
use lower::Scope;
pub use node::Numbers;
use node::{Estimate, Limits, Node};

/// About how many samples are taken from each end of the result.
const SAMPLES_PER_RUN: f64 = 128.0;
/// Costly samples are cut short after `SAMPLING_TIME`, but never to fewer than `MIN_SAMPLES`.
const SAMPLING_TIME: Duration = Duration::from_secs(1);
const MIN_SAMPLES: usize = 8;
const GIVE_UP_TIME: Duration = Duration::from_secs(30);

/// The least work that a formula takes.
#[derive(Clone, Copy)]
pub struct Cost {
    /// The input elements that it uses, and its result.
    pub bytes: f64,
    /// The multiplications and additions in its matrix products.
    pub flops: f64,
}

impl Cost {
    pub fn times(self, count: usize) -> Self {
        Self { bytes: self.bytes * count as f64, flops: self.flops * count as f64 }
    }
}

pub struct Reference {
    shape: Vec<usize>,
    /// Each expected value, with its place among the `sampled_indices`.
    samples: Vec<(usize, Estimate)>,
    step_cost: Cost,
}

impl Reference {
    /// Applies `formula` `steps` times, feeding the result back. An input is a name, a shape and row-major numbers.
    /// The error says why this formula cannot be checked.
    pub fn new<'a>(
        formula: &str,
        inputs: impl IntoIterator<Item = (&'a str, &'a [usize], Numbers)>,
        element_bytes: usize,
        steps: usize,
    ) -> Result<Self, String> {
        let statements = syntax::parse(formula)?;
        let mut scope = Scope::default();
        for (name, shape, numbers) in inputs {
            scope.bind(name, Node::input(name, shape, numbers));
        }
        let (mut result, flops) = scope.clone().run(&statements)?;
        let step_cost = Cost { bytes: (result.elements_read() + result.size()) * element_bytes as f64, flops };
        for _ in 1..steps {
            scope.bind(STATE, result);
            (result, _) = scope.clone().run(&statements)?;
        }
        let roundoff = if element_bytes < 4 { 1e-2 } else { 2e-5 };
        Ok(Self { shape: result.shape().to_vec(), samples: sample(&result, roundoff)?, step_cost })
    }

    pub fn step_cost(&self) -> Cost {
        self.step_cost
    }

    /// Downloads the elements at the `sampled_indices` of a dense array.
    pub fn read_samples(&self, array: &Array) -> gridstride::Result<Vec<f32>> {
        let flat = array.reshape([array.len()]);
        let (starts, step) = runs(array.len());
        let mut values = Vec::new();
        for start in starts {
            let run = Index::Range { start: Some(start as isize), stop: None, step: step as isize };
            values.extend(flat.slice([run]).astype(DType::F32).to_vec::<f32>()?);
        }
        Ok(values)
    }

    /// Judges a result by its shape and its values at the `sampled_indices`.
    pub fn compare(&self, shape: &[usize], values: &[f32]) -> Result<(), String> {
        if shape != self.shape {
            return Err(format!("the result has shape {shape:?}, and the reference {:?}", self.shape));
        }
        for &(place, Estimate { value: want, slack }) in &self.samples {
            let got = f64::from(values[place]);
            if !(got == want || (got.is_nan() && want.is_nan()) || (got - want).abs() <= slack) {
                let index = sampled_indices(shape.iter().product())[place];
                return Err(format!("element {index} is {got:e}, and the reference has {want:e} ± {slack:.1e}"));
            }
        }
        Ok(())
    }
}

/// The starts and the step of evenly spaced runs, one through the first element and one through the last. A strided
/// slice reads each of them. The step shares no factor with any extent, so that a run wanders along every axis.
fn runs(len: usize) -> (Vec<usize>, usize) {
    let coprime = |step: &usize| {
        let (mut a, mut b) = (len, *step);
        while b > 0 {
            (a, b) = (b, a % b);
        }
        a == 1
    };
    // The fraction keeps the step from being just past a whole number of rows, which would favour the first columns.
    let spacing = (len as f64 / (SAMPLES_PER_RUN + 0.618)) as usize;
    let step = (spacing.max(1)..).find(coprime).unwrap_or(1);
    let mut starts = vec![0, len.saturating_sub(1) % step];
    starts.dedup();
    (starts, step)
}

fn sampled_indices(len: usize) -> Vec<usize> {
    let (starts, step) = runs(len);
    starts.into_iter().flat_map(|start| (start..len).step_by(step)).collect()
}

fn sample(result: &Node, roundoff: f64) -> Result<Vec<(usize, Estimate)>, String> {
    let start = Instant::now();
    let limits = Limits { roundoff, deadline: start + GIVE_UP_TIME };
    // In bit-reversed order, the samples are spread over the result wherever they are cut short.
    let mut indices: Vec<_> = sampled_indices(result.size() as usize).into_iter().enumerate().collect();
    indices.sort_by_key(|(place, _)| place.reverse_bits());
    let mut samples = Vec::new();
    for (place, index) in indices {
        if samples.len() >= MIN_SAMPLES && start.elapsed() > SAMPLING_TIME {
            break;
        }
        samples.push((place, result.element(index, &limits)?));
    }

    // Beside a function's zero, errors scale with the typical output rather than with that element.
    let mut sizes: Vec<f64> = samples.iter().map(|(_, s)| s.value.abs()).filter(|size| size.is_normal()).collect();
    sizes.sort_by(f64::total_cmp);
    let typical = sizes.get(sizes.len() / 2).copied().unwrap_or(0.0);
    for (_, sample) in &mut samples {
        sample.slack = if sample.value.is_finite() { sample.slack + roundoff * typical } else { 0.0 };
    }
    let vague = samples.iter().filter(|(_, sample)| sample.slack > typical / 4.0).count();
    if 2 * vague > samples.len() {
        return Err("rounding errors could be as large as the result".into());
    }
    Ok(samples)
}

/// The stored cases hold NumPy's values.
#[test]
fn accepts_the_values_of_numpy_and_no_others() {
    use serde_json::{Value, from_value};

    let numbers = |json: &Value| from_value::<Vec<f32>>(json["data"].clone()).ok();
    let shape = |json: &Value| from_value::<Vec<usize>>(json["shape"].clone()).unwrap();
    let mut checked = Vec::new();
    for line in include_str!("../../../tests/cases/views.jsonl").lines() {
        let case: Value = serde_json::from_str(line).unwrap();
        let tables = case["inputs"].as_object().unwrap();
        // Where only their order matters, small integers are as good as floats.
        let only_order = ["argmin(", "argmax("].iter().any(|name| case["formula"].as_str().unwrap().starts_with(name));
        if tables.values().any(|table| table["dtype"] != "float32" && !only_order) {
            continue;
        }
        let shapes: Vec<_> = tables.values().map(shape).collect();
        let inputs = tables.iter().zip(&shapes);
        let inputs = inputs.map(|((name, table), shape)| {
            let data = numbers(table).unwrap();
            (name.as_str(), &shape[..], Box::new(move |index: usize| data[index]) as Numbers)
        });
        let reference = Reference::new(case["formula"].as_str().unwrap(), inputs, 4, 1);
        let (Ok(reference), Some(expected)) = (reference, numbers(&case["expect"])) else { continue };

        let mut values: Vec<f32> = sampled_indices(expected.len()).iter().map(|&index| expected[index]).collect();
        assert_eq!(reference.compare(&shape(&case["expect"]), &values), Ok(()), "{}", case["id"]);
        let largest = values.iter_mut().max_by(|a, b| a.abs().total_cmp(&b.abs())).unwrap();
        *largest = *largest * 1.002 + 1e-3;
        assert!(reference.compare(&shape(&case["expect"]), &values).is_err(), "{}", case["id"]);
        checked.push(case["formula"].to_string());
    }
    assert!(checked.len() >= 200, "the reference covers only {} cases", checked.len());
    for function in ["conv2d(", "max_pool2d(", "cumsum(", "sort(", "argmax("] {
        assert!(checked.iter().any(|formula| formula.contains(function)), "no case checks {function}");
    }
}
