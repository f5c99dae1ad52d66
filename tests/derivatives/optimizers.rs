//! Optimizers, against their formulas and Neureka's trajectories.

use std::path::Path;

use gridstride::{Array, DType, Device, Optimizer, grad};
use serde_json::Value;

use super::{values, vector};
use crate::common::{devices, fresh_devices};

fn all() -> [Optimizer; 5] {
    [Optimizer::sgd(), Optimizer::momentum(), Optimizer::adagrad(), Optimizer::rmsprop(), Optimizer::adam()]
}

/// Where a parameter that starts at `start` is after each gradient.
fn trajectory(device: &Device, mut optimizer: Optimizer, start: f32, gradients: &[f32]) -> Vec<f32> {
    let mut x = vector(device, &[start]);
    let step = |&gradient: &f32| {
        optimizer.step(&mut x, &vector(device, &[gradient])).unwrap();
        values(&x)[0]
    };
    gradients.iter().map(step).collect()
}

#[track_caller]
fn assert_near(got: &[f32], want: &[f32], tolerance: f32) {
    let near = got.len() == want.len() && got.iter().zip(want).all(|(got, want)| (got - want).abs() <= tolerance);
    assert!(near, "{got:?} is not {want:?}");
}

#[test]
fn two_steps_by_the_formulas() {
    // For the gradients 3 and 4, from 0, with the default settings.
    let adam = (0.67 / 0.19) / ((0.999 * 0.009 + 0.016) / 0.001_999_f32).sqrt();
    let steps = [
        [0.03, 0.04],
        [0.003, 0.0067],
        [0.01, 0.008],
        [0.003 / 0.9_f32.sqrt(), 0.004 / 2.41_f32.sqrt()],
        [0.001, 0.001 * adam],
    ];
    for device in devices() {
        for (optimizer, [first, second]) in all().into_iter().zip(steps) {
            assert_near(&trajectory(device, optimizer, 0.0, &[3.0, 4.0]), &[-first, -first - second], 1e-8);
        }
        // Adam's first step has the size of its rate, whatever the gradient.
        let adam = Optimizer::adam().learning_rate(0.1);
        assert_near(&trajectory(device, adam.clone().weight_decay(2.0), 4.0, &[-1.0]), &[3.9], 1e-6);
        assert_near(&trajectory(device, adam.decoupled_weight_decay(2.0), 4.0, &[-1.0]), &[3.3], 1e-6);
    }
}

#[test]
fn neureka_trajectories() {
    let shared = Path::new(env!("CARGO_MANIFEST_DIR")).join("../shared");
    if !shared.is_dir() {
        return eprintln!("Neureka's trajectories are not part of this repository, and there is no ../shared");
    }
    let lines = std::fs::read_to_string(shared.join("reference/neureka-layouts-and-optimizers.jsonl")).unwrap();
    let cases: Vec<Value> =
        lines.lines().filter(|line| line.contains("optimizer_")).map(|line| line.parse().unwrap()).collect();
    assert_eq!(cases.len(), 4);
    let numbers = |array: &Value| -> Vec<f32> { serde_json::from_value(array["data"].clone()).unwrap() };
    for case in cases {
        let optimizer = match case["op"].as_str().unwrap() {
            "adam" => Optimizer::adam(),
            "adagrad" => Optimizer::adagrad(),
            "momentum_ema" => Optimizer::momentum(),
            "rmsprop" => Optimizer::rmsprop(),
            other => panic!("no optimizer named {other}"),
        };
        let optimizer = optimizer.learning_rate(case["params"]["lr"].as_f64().unwrap());
        for device in devices() {
            let got =
                trajectory(device, optimizer.clone(), numbers(&case["inputs"][0])[0], &numbers(&case["inputs"][1]));
            assert_near(&got, &numbers(&case["expected"]), case["tolerance"].as_f64().unwrap() as f32);
        }
    }
}

/// A layer of weights and biases, and one step of fitting it.
fn layer(device: &Device) -> [Array; 2] {
    let layer = [Array::uniform(device, [6, 5], 1, DType::F32), Array::uniform(device, [5], 2, DType::F32)];
    gridstride::eval(&layer).unwrap();
    layer
}

fn fit(optimizer: &mut Optimizer, layer: &mut [Array; 2]) {
    let draw = |shape: [usize; 2]| Array::uniform(layer[0].device(), shape, optimizer.steps(), DType::F32);
    // Gathers, as of a batch and of each example's class, leave checks of their indices on the parameters.
    let labels = (draw([8, 1]) * 5).astype(DType::I32);
    let x = draw([5, 6]).take(&labels.squeeze(1), 0);
    let loss = |[weights, bias]: &[Array; 2]| (x.matmul(weights) + bias).relu().take_along_axis(&labels, 1).square();
    let gradient = grad(loss, layer).unwrap();
    optimizer.step(layer, &gradient).unwrap();
}

#[cfg(feature = "io")]
#[test]
fn a_resumed_run_equals_an_unbroken_one() {
    let path = Path::new(env!("CARGO_TARGET_TMPDIR")).join("optimizer.safetensors");
    for device in devices() {
        for mut resumed in all() {
            let (mut unbroken, mut parameters) = (resumed.clone(), layer(device));
            (0..3).for_each(|_| fit(&mut unbroken, &mut parameters));
            unbroken.save_state(device, &path).unwrap();
            resumed.load_state(device, &mut gridstride::io::Archive::open(&path).unwrap()).unwrap();
            let mut others = parameters.clone();
            (0..3).for_each(|_| fit(&mut unbroken, &mut parameters));
            (0..3).for_each(|_| fit(&mut resumed, &mut others));
            assert_eq!((resumed.steps(), others.each_ref().map(values)), (6, parameters.each_ref().map(values)));
        }
        let error =
            Optimizer::rmsprop().load_state(device, &mut gridstride::io::Archive::open(&path).unwrap()).unwrap_err();
        assert!(error.message().contains("no state of rmsprop"), "{error}");
    }
}

#[test]
fn a_step_is_one_kernel_for_each_parameter() {
    for device in fresh_devices() {
        let (mut parameters, gradients) = (layer(&device), layer(&device));
        for optimizer in all() {
            let (mut optimizer, before) = (optimizer.weight_decay(0.1), device.counters().launches);
            (0..2).for_each(|_| optimizer.step(&mut parameters, &gradients).unwrap());
            assert_eq!(device.counters().launches - before, 4, "{optimizer:?}");
        }
    }
}

#[test]
fn on_a_gpu_steps_overwrite_what_nothing_else_holds_and_share_launches() {
    for device in &fresh_devices()[1..] {
        let all = |value: fn(usize) -> f32| (0..12).map(|k| vector(device, &[value(k); 5])).collect::<Vec<_>>();
        let (mut parameters, gradients) = (all(|k| k as f32), all(|k| if k % 2 == 0 { 3.0 } else { -0.5 }));
        let mut optimizer = Optimizer::adam().learning_rate(0.25);
        optimizer.step(&mut parameters, &gradients).unwrap();
        device.reset_peak_memory();
        let before = device.counters();
        optimizer.step(&mut parameters, &gradients).unwrap();
        let after = device.counters();
        assert!(after.launches - before.launches <= 6, "{}: {after:?}", device.info());
        assert_eq!(after.peak_bytes_in_use, before.bytes_in_use, "{}", device.info());

        let (held, pending, saved) = (parameters[1].clone(), &parameters[2] * 2, optimizer.clone());
        optimizer.step(&mut parameters, &gradients).unwrap();
        assert_near(&[values(&held)[4], values(&pending)[4]], &[1.5, 3.0], 1e-5);
        // With a steady gradient, Adam moves by its rate.
        optimizer = saved;
        optimizer.step(&mut parameters, &gradients).unwrap();
        for (k, parameter) in parameters.iter().enumerate() {
            assert_near(&values(parameter), &[k as f32 + if k % 2 == 0 { -1.0 } else { 1.0 }; 5], 1e-5);
        }
    }
}

#[test]
fn a_step_with_no_room_for_its_state_changes_nothing() {
    for device in fresh_devices() {
        let (mut x, gradient) = (vector(&device, &[2.0; 1 << 12]), vector(&device, &[1.0; 1 << 12]));
        let mut optimizer = Optimizer::adam().learning_rate(0.5);
        device.set_memory_limit(Some(device.counters().bytes_in_use + (20 << 10)));
        assert_eq!(optimizer.step(&mut x, &gradient).unwrap_err().kind(), gridstride::ErrorKind::OutOfMemory);
        assert_eq!((optimizer.steps(), values(&x)[0]), (0, 2.0));
        device.set_memory_limit(None);
        optimizer.step(&mut x, &gradient).unwrap();
        assert_near(&values(&x)[..1], &[1.5], 1e-6);
    }
}

#[test]
fn training_with_a_changing_rate_holds_memory_and_kernels_flat() {
    for device in fresh_devices() {
        let (mut optimizer, mut parameters) = (Optimizer::adam(), layer(&device));
        let mut train = |steps: std::ops::Range<i32>| {
            for step in steps {
                optimizer.set_learning_rate(0.01 * 0.999_f64.powi(step));
                fit(&mut optimizer, &mut parameters);
            }
            let counters = device.counters();
            (counters.kernels_compiled, counters.peak_bytes_in_use, counters.bytes_in_use + counters.bytes_pooled)
        };
        assert_eq!(train(0..5), train(5..2000), "{}", device.info());
    }
}

#[test]
fn a_refused_step_changes_nothing() {
    let device = Device::cpu();
    let (mut optimizer, mut x) = (Optimizer::momentum(), vec![vector(&device, &[0.0])]);
    let (one, two) = (vector(&device, &[1.0]), vector(&device, &[1.0; 2]));
    optimizer.step(&mut x, &vec![one.clone()]).unwrap();
    let failures = [
        (optimizer.step(&mut x, &vec![two.clone()]), "shape [1], and its gradient [2]"),
        (optimizer.step(&mut x, &Vec::new()), "0 gradients for 1 parameters"),
        (optimizer.step(&mut two.clone(), &two), "shape [2], and its state [1]"),
        (optimizer.step(&mut one.astype(DType::I32), &one), "int32"),
        (optimizer.step(&mut x, &vec![one.reshape([3])]), "cannot reshape"),
        (Optimizer::adam().beta2(1.0).step(&mut x, &vec![one.clone()]), "beta2 must be"),
    ];
    for (result, part) in failures {
        assert!(result.as_ref().unwrap_err().message().contains(part), "{result:?}");
    }
    assert_eq!((optimizer.steps(), values(&x[0])), (1, vec![-0.001]));
}

#[test]
fn gradients_must_pair_with_their_parameters() {
    let x = vector(&Device::cpu(), &[1.0]);
    let map = |keys: [&'static str; 2]| std::collections::BTreeMap::from(keys.map(|key| (key, x.clone())));
    let mut parameters = (map(["a", "b"]), vec![Some(x.clone()), None]);
    let mut optimizer = Optimizer::sgd().learning_rate(0.5);
    for gradients in [(map(["b", "c"]), parameters.1.clone()), (map(["a", "b"]), vec![None, Some(x.clone())])] {
        let error = optimizer.step(&mut parameters, &gradients).unwrap_err();
        assert!(error.message().contains("other keys or places"), "{error}");
        assert!(gridstride::jvp(|(map, _)| map["a"].clone(), &parameters, &gradients).is_err());
    }
    let gradients = parameters.clone();
    optimizer.step(&mut parameters, &gradients).unwrap();
    assert_eq!((optimizer.steps(), values(&parameters.0["b"])), (1, vec![0.5]));
}
