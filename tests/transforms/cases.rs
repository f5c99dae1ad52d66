//! Every stored case's formula gives the same under `vmap` and `compile`, and so do its gradients.

use std::collections::BTreeMap;

use gridstride::formula::Formula;
use gridstride::{Array, DType, Device, Error, ErrorKind, Result, compile, grad, s, stack, vmap};
use serde_json::Value;

use crate::common::{devices, download, rounds};

type Outcome = std::result::Result<(), String>;
type Inputs = BTreeMap<String, Array>;

const FILES: &[&str] = &[
    "edges",
    "grads",
    "models",
    "ranges",
    "types",
    "views",
    "numpy/fft",
    "numpy/grads",
    "numpy/linalg",
    "numpy/models",
    "numpy/types",
    "numpy/values",
];

fn inputs(device: &Device, case: &Value) -> Result<Inputs> {
    let input = |(name, table): (&String, &Value)| {
        let number =
            |item: &Value| item.as_f64().or(item.as_bool().map(f64::from)).or_else(|| item.as_str()?.parse().ok());
        let data: Vec<_> = table["data"].as_array().unwrap().iter().map(|item| number(item).unwrap()).collect();
        let shape: Vec<usize> = serde_json::from_value(table["shape"].clone()).unwrap();
        let dtype: DType = table["dtype"].as_str().unwrap().parse()?;
        Ok((name.clone(), Array::from_slice(&devices()[0], shape, &data).astype(dtype).to_device(device)?))
    };
    case["inputs"].as_object().into_iter().flatten().map(input).collect()
}

/// Other values that are likely to be as valid.
fn changed(x: &Array) -> Array {
    if x.dtype().finfo().is_some() { x * 0.9375 } else { x.flip(..).contiguous() }
}

fn values(x: Result<Array>) -> Result<(Vec<usize>, DType, Vec<f64>)> {
    let x = x?;
    let parts = if x.dtype().is_complex() { stack([x.real(), x.imag()], 0) } else { x.clone() };
    parts.astype(DType::F32).to_vec::<f32>()?;
    Ok((x.shape().into(), x.dtype(), download(&parts).into_iter().collect()))
}

/// Whether the two agree, unless the plain way gives no values or the formula reads one, which must be said.
fn compare(got: impl FnOnce() -> Result<Array>, want: Result<Array>, tolerance: f64) -> Option<Outcome> {
    let (shape, dtype, want) = values(want).ok()?;
    let (got_shape, got_dtype, got) = match values(got()) {
        Ok(got) => got,
        Err(error) if ["cannot be read", "no values to read"].iter().any(|why| error.message().contains(why)) => {
            return None;
        }
        Err(error) => return Some(Err(error.to_string())),
    };
    let scale = want.iter().filter(|value| value.is_finite()).fold(1.0_f64, |most, value| most.max(value.abs()));
    let tolerance = scale * tolerance.max(dtype.finfo().map_or(0.0, |limits| 2.0 * limits.eps));
    let agrees = |(a, b): (&f64, &f64)| a == b || (a.is_nan() && b.is_nan()) || (a - b).abs() <= tolerance;
    let is_same = got_shape == shape && got_dtype == dtype && got.iter().zip(&want).all(agrees);
    Some(
        is_same
            .then_some(())
            .ok_or_else(|| format!("{got_dtype} {got_shape:?} {got:?} in place of {dtype} {shape:?} {want:?}")),
    )
}

fn comparisons(device: &Device, formula: &Formula, first: &Inputs) -> Vec<Outcome> {
    let f = |inputs: &Inputs| {
        formula.evaluate(device, inputs).map_err(|error| Error::new(ErrorKind::Argument, error.message()))
    };
    let with =
        |others: &Inputs| first.iter().chain(others).map(|(name, x)| (name.clone(), x.clone())).collect::<Inputs>();
    let second: Inputs = first.iter().map(|(name, x)| (name.clone(), changed(x))).collect();
    let mut found = Vec::new();
    let mut note = |what: &str, outcome: Option<Outcome>| {
        found.extend(outcome.map(|outcome| outcome.map_err(|text| format!("{what}: {text}"))))
    };

    let compiled = compile(|inputs: Inputs| f(&inputs));
    for inputs in [first, &second] {
        note("compile", compare(|| compiled.call(inputs.clone()), f(inputs), 1e-6));
    }
    let alone = first.keys().map(|name| vec![name]).filter(|_| first.len() > 1);
    for names in alone.chain([first.keys().collect()]) {
        let pair = |&name: &&String| (name.clone(), stack([&first[name], &second[name]], 0));
        let batch: Inputs = names.iter().map(pair).collect();
        let member =
            |k: usize, batch: &Inputs| batch.iter().map(|(name, x)| (name.clone(), x.slice(s![k]))).collect::<Inputs>();
        let looped = |batch: &Inputs| Ok(stack([f(&with(&member(0, batch)))?, f(&with(&member(1, batch)))?], 0));
        let mapped = |batch: &Inputs| vmap(|own| f(&with(own)), batch);
        note(&format!("vmap over {names:?}"), compare(|| mapped(&batch), looped(&batch), 1e-3));

        let name = names[0];
        let changing =
            |inputs: &Inputs, x: &Array| inputs.clone().into_iter().chain([(name.clone(), x.clone())]).collect();
        let want = grad(|x| looped(&changing(&batch, x)).map(|y: Array| y.abs()), &batch[name]);
        let outside = || grad(|x| mapped(&changing(&batch, x)).map(|y| y.abs()), &batch[name]);
        let inside = || vmap(|own| grad(|x| f(&with(&changing(own, x))).map(|y| y.abs()), &own[name]), &batch);
        note(&format!("grad of vmap over {names:?}"), compare(outside, want.clone(), 1e-3));
        note(&format!("vmap over {names:?} of grad"), compare(inside, want, 1e-3));
    }
    found
}

#[test]
fn stored_cases_agree_under_vmap_and_compile() {
    let read =
        |name| std::fs::read_to_string(format!("{}/tests/cases/{name}.jsonl", env!("CARGO_MANIFEST_DIR"))).unwrap();
    let texts: Vec<_> = FILES.iter().map(read).collect();
    let cases = || texts.iter().flat_map(|text| text.lines()).map(|line| serde_json::from_str::<Value>(line).unwrap());
    let (mut found, mut count) = (Vec::new(), 0);
    for (number, device) in devices().iter().enumerate() {
        // A GPU's driver takes seconds to compile one case's kernels.
        let step = if number == 0 { 1 } else { (400 / rounds() as usize).max(1) };
        for case in cases().filter(|case| case.get("expect").is_some()).skip(number * 100 % step).step_by(step) {
            let formula = Formula::parse(case["formula"].as_str().unwrap()).unwrap();
            let Some(inputs) = inputs(device, &case).ok().filter(|inputs| !inputs.is_empty()) else { continue };
            let named = |text: String| format!("{} on {}: {text:.300}", case["id"], device.info().backend());
            let outcomes = comparisons(device, &formula, &inputs);
            count += outcomes.len();
            found.extend(outcomes.into_iter().filter_map(Outcome::err).map(named));
        }
    }
    assert!(count > 7000 && found.is_empty(), "of {count} comparisons:\n{}", found.join("\n"));
}
