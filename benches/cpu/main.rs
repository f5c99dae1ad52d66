//! `cargo bench --features cli --bench cpu -- [WORKLOAD OR CLASS]…`: the CPU backend beside `ndarray`.
//!
//! Fails if a result differs, or if we are slower than the plain expression or half again as slow as the parallel loops.

mod peers;

use std::error::Error;
use std::hint::black_box;
use std::process::ExitCode;
use std::time::{Duration, Instant};

use gridstride::formula::Formula;
use gridstride::ndarray::ArrayD;
use gridstride::{Array, DType, Device};
use serde_json::Value;

use peers::Peer;

type Result<T> = std::result::Result<T, Box<dyn Error>>;

const PLAIN_TARGET: f64 = 1.0;
const LOOPS_TARGET: f64 = 1.5;
const MAX_CALLS: usize = 15;
/// No further call starts after this time.
const PATIENCE: Duration = Duration::from_secs(2);
/// Relative to the largest result. The peers add long rows in order, which loses digits.
const TOLERANCE: f32 = 2e-3;

fn main() -> Result<ExitCode> {
    let (flags, only): (Vec<_>, Vec<_>) = std::env::args().skip(1).partition(|argument| argument.starts_with('-'));
    // Cargo passes this when it benchmarks, and not when it tests all targets.
    if !flags.iter().any(|flag| flag == "--bench") {
        return Ok(ExitCode::SUCCESS);
    }
    let (device, mut all_met) = (Device::cpu(), true);
    println!("Milliseconds on {} threads. Bold is a missed target.\n", rayon::current_num_threads());
    println!(
        "| Workload | gridstride | ndarray | Zip loops | ndarray ratio | Zip ratio |\n| --- |{}",
        " ---: |".repeat(5)
    );
    for work in serde_json::from_str::<Vec<Value>>(include_str!("../workloads.json"))? {
        let chosen = only.is_empty() || only.iter().any(|name| work["name"] == **name || work["class"] == **name);
        if let Some(peer) = work["name"].as_str().and_then(peers::named).filter(|_| chosen) {
            all_met &= compare(&device, &work, &peer)?;
        }
    }
    Ok(if all_met { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

/// Prints a workload's row, and says whether it meets the targets.
fn compare(device: &Device, work: &Value, peer: &Peer) -> Result<bool> {
    let (name, formula) = (work["name"].as_str().unwrap_or_default(), work["formula"].as_str().unwrap_or_default());
    let (formula, mut inputs, mut host) = (Formula::parse(formula)?, Vec::new(), Vec::new());
    for (seed, (name, shape)) in (0..).zip(work["inputs"].as_object().into_iter().flatten()) {
        let shape: Vec<usize> = serde_json::from_value(shape.clone())?;
        let input = Array::uniform(device, &shape[..], seed, DType::F32) * 2.0 - 1.0;
        host.push(ArrayD::from_shape_vec(shape, input.to_vec::<f32>()?)?);
        inputs.push((name.as_str(), input));
    }
    let run = |steps: u64| -> Result<Array> {
        let mut x = inputs[0].1.clone();
        for _ in 0..steps {
            let others = inputs[1..].iter().map(|(name, input)| (*name, input));
            x = formula.evaluate(device, others.chain([(inputs[0].0, &x)]))?;
        }
        let result = x.contiguous();
        result.eval().and_then(|()| device.wait())?;
        Ok(result)
    };
    let ours = run(1)?.to_vec::<f32>()?;
    let check = |theirs: &ArrayD<f32>| {
        let slack = TOLERANCE * ours.iter().fold(0.0, |largest: f32, value| largest.max(value.abs()));
        let agree = ours.len() == theirs.len() && ours.iter().zip(theirs).all(|(a, b)| (a - b).abs() <= slack);
        if agree { Ok(()) } else { Err(format!("the results of {name} differ")) }
    };
    let mut result = (peer.plain)(&host);
    check(&result)?;

    let steps = work["feed_back"].as_u64().unwrap_or(1);
    let [plain] = fastest([&mut || {
        for _ in 1..steps {
            host[0] = (peer.plain)(&host);
        }
        drop(black_box((peer.plain)(&host)));
    }]);
    result = ArrayD::from_elem(result.shape(), f32::NAN);
    let mut by_loops = || peer.loops.into_iter().for_each(|write| write(&host, black_box(&mut result)));
    let [own, loops] = fastest([&mut || drop(black_box(run(steps))), &mut by_loops]);
    let loops = peer.loops.map(|_| check(&result).map(|()| loops)).transpose()?;
    let judge = |theirs: f64, target: f64| match own / theirs {
        ratio if ratio <= target => format!("{ratio:.2} ≤ {target}"),
        ratio => format!("**{ratio:.2} > {target}**"),
    };
    let (time, ratio) = loops.map(|ms| (format!("{ms:.2}"), judge(ms, LOOPS_TARGET))).unwrap_or_default();
    println!("| {name} | {own:.2} | {plain:.2} | {time} | {} | {ratio} |", judge(plain, PLAIN_TARGET));
    Ok(own <= plain * PLAIN_TARGET && loops.is_none_or(|ms| own <= ms * LOOPS_TARGET))
}

/// The least time of several calls of each, in milliseconds: other work on the machine can only add to it. They take
/// turns, so that they meet the same.
fn fastest<const N: usize>(mut calls: [&mut dyn FnMut(); N]) -> [f64; N] {
    let (first, mut least) = (Instant::now(), [f64::INFINITY; N]);
    for _ in (0..MAX_CALLS).take_while(|&round| round < 2 || first.elapsed() < PATIENCE) {
        for (call, least) in calls.iter_mut().zip(&mut least) {
            let start = Instant::now();
            call();
            *least = least.min(start.elapsed().as_secs_f64() * 1e3);
        }
    }
    least
}
