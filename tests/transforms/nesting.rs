//! Random functions under nested transforms agree with plain calls and loops.

use std::sync::Arc;

use gridstride::{Array, Axes, DType, Device, Result, checkpoint, compile, concat, grad, jvp, s, vmap};
use proptest::prelude::*;

use super::{assert_agree, looped, random};
use crate::common::{check_property, devices};

/// Of an array, whose last two axes are 3 by 4, and of 4 by 4 weights. The result has the array's shape.
type Function = Arc<dyn Fn(&Array, &Array) -> Result<Array> + Send + Sync>;

const STEPS: &[fn(&Array, &Array) -> Result<Array>] = &[
    |x, w| Ok(x.matmul(w).tanh()),
    |x, w| Ok(w.slice(s![1.., ..3]).matmul(x) * 0.5),
    |x, w| Ok(x * w.slice(s![0]) + x.sum(Axes::kept(0)).sin()),
    |x, _| Ok(x.softmax(-1) + x.layer_norm(0, 0.5)),
    |x, _| Ok(x.t().reshape([3, 4]).flip(1).cumsum(0) * 0.5),
    |x, w| Ok(concat([x.slice(s![1..]), w.slice(s![2..3])], 0).roll(1, 1) + x.var(..)),
    |x, _| Ok(x.pad([(1, 0), (0, 1)], 0).sliding_window_view([2, 2], [0, 1]).mean([2, 3])),
    |x, w| Ok(x.take_list([2, 2, 0], 0) + w.take(&x.argmax(1), 0)),
    |x, w| Ok(x.index_add(&x.argmin(0), w.square(), 0).sin()),
    |x, _| Ok(x.sort(1) + x.top_k(1, 0).0 * x.stop_gradient()),
    |x, w| {
        let mut y = x.cos();
        y.set(s![1, ..;-1], w.slice(s![.., 2]) * x.slice(s![0]))?;
        Ok(y)
    },
    |x, w| {
        let (mut y, start) = (w.clone(), x.slice(s![0, ..2]).argmax(0));
        y.set_dynamic_slice(&start, x.slice(s![..2]).sin(), 0)?;
        Ok(y.dynamic_slice(1 - start, 3, 0))
    },
    |x, _| Ok(Array::zeros(x.device(), [3, 4], DType::F32) + x.logsumexp(..) * 0.3 + x * 0.5),
];

#[derive(Clone, Copy, Debug, PartialEq)]
enum Transform {
    Vmap,
    Grad,
    Jvp,
    Compile,
    Checkpoint,
    /// The closure holds the weights.
    CompileHolding,
    CheckpointHolding,
}

use Transform::*;

/// The transform of a function, or else what it must agree with.
fn wrapped(f: Function, transform: Transform, is_model: bool) -> Function {
    match transform {
        Vmap if is_model => Arc::new(move |x, w| looped(x, |x| f(x, w))),
        Vmap => Arc::new(move |x, w| vmap(|x| f(x, w), x)),
        Grad => Arc::new(move |x, w| {
            let (by_x, by_w) = grad(|(x, w): &(Array, Array)| f(x, w).map(|y| y.sin()), &(x.clone(), w.clone()))?;
            Ok(by_x + by_w.mean(0))
        }),
        Jvp => Arc::new(move |x, w| {
            let (at, along) = ((x.clone(), w.clone()), (x.cos(), w * 0.5));
            jvp(|(x, w): &(Array, Array)| f(x, w), &at, &along).map(|(y, change)| y + change)
        }),
        _ if is_model => f,
        Compile => {
            let compiled = compile(move |(x, w): (Array, Array)| f(&x, &w));
            Arc::new(move |x, w| compiled.call((x.clone(), w.clone())))
        }
        CompileHolding => Arc::new(move |x, w| compile(|x: Array| f(&x, w)).call(x.clone())),
        Checkpoint => Arc::new(move |x, w| {
            let f = f.clone();
            checkpoint(move |(x, w): &(Array, Array)| f(x, w), &(x.clone(), w.clone()))
        }),
        CheckpointHolding => Arc::new(move |x, w| {
            let (f, w) = (f.clone(), w.clone());
            checkpoint(move |x: &Array| f(x, &w), x)
        }),
    }
}

/// The transforms are innermost first.
fn check(device: &Device, steps: &[usize], transforms: &[Transform]) {
    let own = steps.to_vec();
    let body: Function = Arc::new(move |x, w| own.iter().try_fold(x.clone(), |x, &step| STEPS[step](&x, w)));
    let [real, model] = [false, true]
        .map(|is_model| transforms.iter().fold(body.clone(), |f, &transform| wrapped(f, transform, is_model)));
    // The second call has other values, and the third another batch.
    for (seed, size) in [(1, 2), (2, 2), (3, 1)] {
        let batches = transforms.iter().filter(|&&transform| transform == Vmap).map(|_| size);
        let (x, w) =
            (random(device, &batches.chain([3, 4]).collect::<Vec<_>>(), seed), random(device, &[4, 4], seed + 9));
        let context = format!("steps {steps:?} under {transforms:?}, call {seed}");
        let got = real(&x, &w).unwrap_or_else(|error| panic!("{context}: {error}"));
        assert_agree(&got, &model(&x, &w).unwrap(), 2e-3, &context);
        if device != &devices()[0] && seed == 2 {
            break;
        }
    }
}

#[test]
fn every_step_is_right_under_the_transforms_in_every_order() {
    let all = [Vmap, Grad, Jvp, Compile];
    let orders = (0..256).map(|n: usize| [0, 2, 4, 6].map(|shift| all[n >> shift & 3]));
    for order in orders.filter(|order| all.iter().all(|transform| order.contains(transform))) {
        (0..STEPS.len()).for_each(|step| check(&devices()[0], &[step], &order));
    }
}

#[test]
fn random_functions_are_right_under_random_transforms() {
    let transform =
        prop::sample::select(&[Vmap, Vmap, Grad, Grad, Jvp, Compile, Checkpoint, CompileHolding, CheckpointHolding]);
    let strategy = (prop::collection::vec(0..STEPS.len(), 1..3), prop::collection::vec(transform, 1..4));
    check_property(22, 2, strategy.clone(), |device, (steps, transforms)| check(device, &steps, &transforms));
    let on_cpu = prop::collection::vec(strategy, 10);
    check_property(23, 2, on_cpu, |device, cases| {
        cases
            .iter()
            .filter(|_| device == &devices()[0])
            .for_each(|(steps, transforms)| check(device, steps, transforms));
    });
}
