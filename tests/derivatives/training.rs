//! What an optimizer offers for training a model: clipping, groups, master weights and names.

use std::collections::BTreeMap;

use gridstride::{Array, DType, Optimizer, ParameterGroup};

use super::{values, vector};
use crate::common::devices;

#[test]
fn gradients_are_clipped_together() {
    for device in devices() {
        for (max_norm, want) in [(6.5, [-1.5, -2.0, -6.0]), (26.0, [-3.0, -4.0, -12.0])] {
            let mut x = [vector(device, &[0.0; 2]), vector(device, &[0.0]).astype(DType::F16)];
            let gradients = [vector(device, &[3.0, 4.0]), vector(device, &[12.0]).astype(DType::F16)];
            Optimizer::sgd().learning_rate(1.0).clip_norm(max_norm).step(&mut x, &gradients).unwrap();
            let got = x.map(|x| values(&x.astype(DType::F32))).concat();
            assert!(got.iter().zip(want).all(|(got, want)| (got - want).abs() < 1e-5), "{got:?} is not {want:?}");
        }
    }
}

#[test]
fn a_parameter_follows_its_first_group() {
    let device = &devices()[0];
    let mut optimizer = Optimizer::sgd()
        .decoupled_weight_decay(1.0)
        .names(["bias", "body", "head"])
        .group(ParameterGroup::matching(|_, parameter| parameter.len() == 1).decoupled_weight_decay(0.0))
        .group(ParameterGroup::matching(|name, _| name.starts_with('b')).learning_rate_factor(0.5).weight_decay(2.0));
    optimizer.set_learning_rate(0.25);
    let mut x = [vector(device, &[4.0]), vector(device, &[4.0; 2]), vector(device, &[4.0; 2])];
    let gradients = x.each_ref().map(Array::ones_like);
    optimizer.step(&mut x, &gradients).unwrap();
    assert_eq!(x.each_ref().map(|x| values(x)[0]), [4.0 - 0.25, 4.0 - 0.125 * (1.0 + 8.0 + 4.0), 4.0 - 0.25 * 5.0]);
    for (wrong, cause) in [(&["a", "b"][..], "2 names for 3 parameters"), (&["a", "b", "a"], "have the name `a`")] {
        assert!(optimizer.clone().names(wrong).step(&mut x, &gradients).unwrap_err().message().contains(cause));
    }
}

#[test]
fn master_weights_add_up_steps_that_a_half_would_lose() {
    for (device, keeps_masters) in devices().iter().flat_map(|device| [(device, false), (device, true)]) {
        let mut optimizer = Optimizer::sgd().learning_rate(1.0 / 1024.0).master_weights(keeps_masters);
        let mut x = vector(device, &[1.0; 2]).astype(DType::BF16);
        let gradient = x.ones_like();
        for step in 0..32 {
            if step == 16 {
                x.set(gridstride::s![1], 2.0).unwrap();
            }
            optimizer.step(&mut x, &gradient).unwrap();
        }
        let want = if keeps_masters { [1.0 - 1.0 / 32.0, 2.0 - 1.0 / 64.0] } else { [1.0, 2.0] };
        assert_eq!((x.dtype(), values(&x.astype(DType::F32))), (DType::BF16, want.into()));
    }
}

#[test]
#[cfg(feature = "io")]
fn a_state_goes_by_names_and_an_older_one_by_places() {
    use gridstride::io::{self, Archive, Format};

    let device = &devices()[0];
    let archive = |state: Vec<(String, Array)>| {
        Archive::from_bytes(io::encode_archive(state, Format::Safetensors).unwrap(), Format::Safetensors).unwrap()
    };
    for fresh in
        [Optimizer::adam(), Optimizer::sgd()].map(|optimizer| optimizer.learning_rate(1e-3).master_weights(true))
    {
        let parameter = |(name, dtype): (&str, _)| (name.to_owned(), vector(device, &[1.0]).astype(dtype));
        let mut x = BTreeMap::from([("a.weight", DType::F16), ("b", DType::F32)].map(parameter));
        let mut optimizer = fresh.clone().names(x.keys());
        let gradients = |step: f32| [step, -2.0].map(|slope| vector(device, &[slope]));
        let named =
            |all: [Array; 2]| ["a.weight", "b"].map(String::from).into_iter().zip(all).collect::<BTreeMap<_, _>>();
        optimizer.step(&mut x, &named(gradients(0.1))).unwrap();
        let state = optimizer.state(device);
        assert!(state.iter().any(|(name, _)| name.ends_with(".a.weight.master")), "{state:?}");

        let mut swapped = (fresh.clone().names(["b", "a.weight"]), [x["b"].clone(), x["a.weight"].clone()]);
        swapped.0.load_state(device, &mut archive(state.clone())).unwrap();
        let numbered =
            state.iter().map(|(name, array)| (name.replace(".a.weight.", ".0.").replace(".b.", ".1."), array.clone()));
        let mut older = (fresh.clone().names(x.keys()), x.clone());
        older.0.load_state(device, &mut archive(numbered.collect())).unwrap();
        for step in [0.2, 0.3, -0.1] {
            let [a, b] = gradients(step);
            optimizer.step(&mut x, &named(gradients(step))).unwrap();
            older.0.step(&mut older.1, &named(gradients(step))).unwrap();
            swapped.0.step(&mut swapped.1, &[b, a]).unwrap();
        }
        let read = |optimizer: &Optimizer| {
            let state = optimizer.state(device).into_iter();
            state.map(|(name, array)| (name, values(&array.astype(DType::F32)))).collect::<BTreeMap<_, _>>()
        };
        assert!(read(&swapped.0) == read(&optimizer) && read(&older.0) == read(&optimizer), "{:?}", read(&optimizer));
        let refusal = fresh.clone().load_state(device, &mut archive(state)).unwrap_err();
        assert!(refusal.message().contains("under names such as `a.weight`"), "{refusal}");
    }

    // Version 1 of the format, after one step with a gradient of 2. The next moves by the rate, as Adam's always do then.
    let state =
        [("steps", Array::scalar(device, 1_u32)), ("0.m", vector(device, &[0.2])), ("0.v", vector(device, &[0.004]))];
    let (mut optimizer, mut x) = (Optimizer::adam().learning_rate(0.25).names(["x"]), vector(device, &[1.0]));
    optimizer.load_state(device, &mut archive(state.map(|(name, x)| (format!("adam.{name}"), x)).into())).unwrap();
    optimizer.step(&mut x, &vector(device, &[2.0])).unwrap();
    assert!((x.item::<f32>().unwrap() - 0.75).abs() < 1e-5 && optimizer.steps() == 2, "{x:?}");
    let refusal = Optimizer::adam().names(["1"]).step(&mut x, &vector(device, &[2.0])).unwrap_err();
    assert!(refusal.message().contains("is a number"), "{refusal}");
}
