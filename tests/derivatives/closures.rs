//! What `grad` and its kin promise about closures, nesting, cost and bad input.

use std::collections::BTreeMap;

use gridstride::{Array, DType, Device, ErrorKind, Result, grad, jvp, s, stop_gradient, value_and_grad, vjp};

use super::{values, vector};
use crate::common::devices;

#[test]
fn nested_derivatives_keep_their_perturbations_apart() {
    type Derivative = fn(&dyn Fn(&Array) -> Array, &Array) -> Array;
    let modes: [Derivative; 2] = [|f, x| grad(f, x).unwrap(), |f, x| jvp(f, x, &x.ones_like()).unwrap().1];
    for device in devices() {
        let x = vector(device, &[3.0]);
        for (outer, inner) in [(0, 0), (0, 1), (1, 0), (1, 1)].map(|(outer, inner)| (modes[outer], modes[inner])) {
            assert_eq!(values(&outer(&|x| x * inner(&|y| x + y, x), &x)), [1.0]);
            assert_eq!(values(&outer(&|x| x * inner(&|y| x * y, x), &x)), [6.0]);
            assert_eq!(
                values(&outer(&|x| inner(&|x| outer(&|x| inner(&|x| x.pow(5), x), x), x), &x))[0].round(),
                360.0
            );
        }
    }
}

#[test]
fn closures_branch_loop_read_and_fail() {
    for device in devices() {
        let squared_past_100 = |x: &Array| {
            let mut y = x.clone();
            while y.item::<f32>()? < 100.0 {
                y = y.square();
            }
            Ok(y)
        };
        assert_eq!(values(&grad(squared_past_100, &vector(device, &[2.0])).unwrap()), [8.0 * 128.0]);
        assert_eq!(grad(squared_past_100, &vector(device, &[2.0, 3.0])).unwrap_err().kind(), ErrorKind::Shape);
    }
}

#[test]
fn collections_auxiliary_results_and_constants() {
    for device in devices() {
        let x = (
            vector(device, &[1.0, 2.0]),
            BTreeMap::from([("used", vector(device, &[3.0])), ("idle", vector(device, &[4.0]))]),
        );
        let f = |(a, named): &(Array, BTreeMap<&str, Array>)| (a * &named["used"] * stop_gradient(a), a.argmax(..));
        let ((y, largest), (by_a, by_name)) = value_and_grad(f, &x).unwrap();
        assert_eq!((values(&y), largest.item::<i32>().unwrap()), (vec![3.0, 12.0], 1));
        assert_eq!([&by_a, &by_name["used"], &by_name["idle"]].map(values), [vec![3.0, 6.0], vec![5.0], vec![0.0]]);

        let (_, pullback) = vjp(|x| [x.square(), x.sum(..)], &x.0).unwrap();
        for (weight, want) in [(0.0_f32, [2.0, 40.0]), (5.0, [7.0, 45.0])] {
            let v = [vector(device, &[1.0, 10.0]), Array::from_slice(device, [], &[weight])];
            assert_eq!(values(&pullback.apply(&v).unwrap()), want);
        }
    }
}

#[test]
fn an_array_that_leaves_its_closure_is_a_constant() {
    let (x, mut escaped) = (vector(&Device::cpu(), &[3.0]), None);
    let _ = grad(|x| escaped.insert(x.square()).clone(), &x).unwrap();
    let escaped = escaped.unwrap();
    assert_eq!(values(&grad(|x| x * escaped.sort(0), &x).unwrap()), [9.0]);
    assert_eq!(values(&jvp(|x| x * &escaped, &escaped, &x).unwrap().1), [27.0]);
}

#[test]
fn a_state_that_leaves_each_closure_holds_one_tape() {
    let device = Device::cpu();
    let (weights, mut state) = (Array::from_slice(&device, [2, 2], &[0.5_f32; 4]), vector(&device, &[1.0, 2.0]));
    let mut in_use_after = |steps| {
        for _ in 0..steps {
            let advance = |weights: &Array| {
                state = (weights.matmul(&state) * &state).tanh();
                state.clone()
            };
            gridstride::eval([&grad(advance, &weights).unwrap(), &state]).unwrap();
        }
        device.counters().bytes_in_use
    };
    assert_eq!(in_use_after(3), in_use_after(50));
}

#[test]
fn a_slice_of_a_vast_view_costs_the_slice() {
    let x = vector(&Device::cpu(), &[1.0; 6]);
    let corner = |x: &Array| x.broadcast_to([100_000, 100_000, 6]).sliding_window_view([2], 2).slice(s![..3, 0, ..;4]);
    assert_eq!(values(&grad(corner, &x).unwrap()), [3.0, 3.0, 0.0, 0.0, 3.0, 3.0]);
}

#[test]
fn kinks_zeros_and_far_tails() {
    type Case = (fn(&Array) -> Array, &'static [f32], &'static [f32]);
    let cases: [Case; 11] = [
        (|x| x.relu() + x.abs(), &[-1.0, 0.0, 1.0], &[-1.0, 0.0, 2.0]),
        (|x| x.maximum(1.0), &[0.0, 1.0, 2.0], &[0.0, 0.5, 1.0]),
        (|x| x.max(..), &[5.0, 1.0, 5.0, 5.0, 5.0], &[0.25, 0.0, 0.25, 0.25, 0.25]),
        (|x| x.prod(..), &[2.0, 0.0, 3.0, 1.0, 4.0], &[0.0, 24.0, 0.0, 0.0, 0.0]),
        (|x| x.cumprod(0), &[2.0, 0.0, 3.0], &[1.0, 8.0, 0.0]),
        (|x| x.pow(0) + x.pow(1.0) + x.pow(4), &[0.0, -1.0], &[1.0, -3.0]),
        (|x| x.zeros_like().pow(x), &[2.0], &[0.0]),
        (|x| x.sigmoid() + x.tanh() + x.softplus(), &[-200.0, 200.0], &[0.0, 1.0]),
        (|x| x.selu() / 1.050_700_987_355_480_5, &[-200.0, 200.0], &[0.0, 1.0]),
        (|x| x.logsumexp(0), &[f32::NEG_INFINITY, 1000.0], &[0.0, 1.0]),
        (|x| x.astype(DType::I32) * x.round() + x.slice(s![..0]).sum(..), &[1.5], &[0.0]),
    ];
    for device in devices() {
        for (case, (f, x, want)) in cases.iter().enumerate() {
            let got = values(&grad(f, &vector(device, x)).unwrap());
            let close = got.iter().zip(*want).all(|(got, want)| (got - want).abs() <= 1e-6 * want.abs().max(1.0));
            assert!(close, "{}: case {case} gives {got:?}", device.info());
        }
    }
}

#[test]
fn gradients_have_their_input_s_type() {
    for device in devices() {
        for dtype in [DType::F16, DType::BF16, DType::F64] {
            let x = vector(device, &[1.0, 2.0]).astype(dtype);
            let g = grad(|x| x.astype(DType::F32).square() + x.dot(x), &x).unwrap();
            assert_eq!((g.dtype(), values(&g.astype(DType::F32))), (dtype, vec![6.0, 12.0]));
        }
        if device.info().backend() == gridstride::Backend::Cpu {
            // One at a time, a `bf16` stops counting at 256.
            let copies = grad(|x| gridstride::concat(vec![x; 320], 0), &vector(device, &[1.0]).astype(DType::BF16));
            assert_eq!(values(&copies.unwrap().astype(DType::F32)), [320.0]);
        }
    }
}

#[test]
fn a_gradient_through_100_000_steps_needs_no_stack() {
    let chain = |x: &Array| (0..100_000).fold(x.clone(), |y, step| if step % 2 == 0 { y * 2.0 } else { y * 0.5 + 1.0 });
    let run = move || {
        let x = vector(&Device::cpu(), &[1.0]);
        assert_eq!(values(&grad(chain, &x).unwrap()), [1.0]);
        // A tape that is dropped unused.
        assert_eq!(values(&vjp(chain, &x).unwrap().0), [50_001.0]);
    };
    std::thread::Builder::new().stack_size(512 << 10).spawn(run).unwrap().join().unwrap();
}

#[test]
fn a_loop_over_rows_costs_those_rows() {
    let device = Device::cpu();
    let x = Array::from_slice(&device, [200, 500], &vec![3.0_f32; 100_000]);
    let squared_row_by_row = |x: &Array| -> Result<Array> {
        let mut y = x.zeros_like();
        (0..200).try_for_each(|row| y.set(s![row], x.slice(s![row]).square()))?;
        Ok(y)
    };
    assert_eq!(values(&grad(squared_row_by_row, &x).unwrap()), vec![6.0; 100_000]);
    let passes = device.counters().bytes_written / 400_000;
    assert!(passes <= 10, "wrote {passes} times the array");
}

#[test]
fn bad_input_is_named() {
    let (device, other) = (Device::cpu(), Device::cpu());
    let (x, three) = (vector(&device, &[1.0, 2.0]), vector(&device, &[1.0; 3]));
    let failures = [
        (grad(Array::square, &x.astype(DType::I32)).err(), "grad: derivatives are taken by floats, not by int32"),
        (grad(|x| x.argmax(..), &x).err(), "grad: derivatives are taken of floats, not of int32"),
        (grad(|x| (x + &three).sin(), &x).err(), "add: shapes [2] and [3]"),
        (jvp(Array::sin, &x, &three).err(), "jvp: a tangent of shape [3] does not fit an array of shape [2]"),
        (jvp(Array::sin, &x, &vector(&other, &[1.0; 2])).err(), "separately opened devices"),
        (jvp(|x| x[0].sin(), &vec![x.clone()], &Vec::new()).err(), "0 tangents for 1 arrays"),
        (vjp(Array::sin, &x).unwrap().1.apply(&three).err(), "vjp: a cotangent of shape [3]"),
        (
            grad(|x| x.take(&Array::from_slice(&device, [1], &[2]), 0), &x).unwrap().to_vec::<f32>().err(),
            "out of range",
        ),
    ];
    for (error, part) in failures {
        let error = error.unwrap_or_else(|| panic!("no error with {part}")).to_string();
        assert!(error.contains(part) && error.contains("closures.rs"), "{error}");
    }
}

#[cfg(feature = "formula")]
#[test]
fn formulas_follow_a_name_through_statements() {
    let device = Device::cpu();
    let evaluate = |text: &str| {
        let inputs = [("x", vector(&device, &[1.0, 2.0])), ("w", vector(&device, &[10.0, 20.0]))];
        gridstride::formula::Formula::parse(text)?.evaluate(&device, inputs)
    };
    let cases = [
        ("y = x * 2; grad(y * y, x)", [8.0, 16.0]),
        ("y = x * 2; z = y * x; grad(z, y)", [1.0, 2.0]),
        ("y = x * w; w = w * 0; grad(y + w * x, x)", [10.0, 20.0]),
        ("y = x * x; x = y + 1; grad(x * y, x)", [1.0, 4.0]),
        ("y = x * x; x = y + 1; grad(x, I[0])", [2.0, 4.0]),
        ("g = grad(x ** 3, x); h = grad(g, x); h + g", [9.0, 24.0]),
        ("y = x * x; grad(grad(y * y, y) * x, x)", [6.0, 24.0]),
        ("x = x - grad(x * x, x) / 4; x = x - grad(x * x, x) / 4; x", [0.25, 0.5]),
        ("sumJs(grad(x * w, I[j]))", [11.0, 22.0]),
        ("grad(x[x > 1] * 3, x)", [0.0, 3.0]),
        ("jvp(x * stop_gradient(x), x, w) + jvp(x, x, 1)", [11.0, 41.0]),
        ("vjp(x * x, x, x) + value_and_grad(x * w, x)[0]", [12.0, 48.0]),
        ("a = 3; grad(a * a * x, a) + x * 0", [18.0, 18.0]),
    ];
    for (text, want) in cases {
        assert_eq!(values(&evaluate(text).unwrap_or_else(|error| panic!("{error}"))), want, "{text}");
    }
    let (deep, long) =
        ("grad(".repeat(9) + "x" + &", x)".repeat(9), "y = x;".to_owned() + &"y = y + grad(y, x);".repeat(40) + "y");
    let before = device.counters().bytes_written;
    evaluate("y = zeros(1000); y[1] = 1; y[2] = 2; y[3] = 3; y[:2] + grad(x * x, x)").unwrap().eval().unwrap();
    assert!(device.counters().bytes_written - before < 2 * 4000, "writes that no derivative needs stay in place");
    let refused = [
        ("grad(x, x + 1)", "by a name"),
        ("jvp(x, x)", "a name and a direction"),
        ("grad(x, q)", "an input or an assigned name"),
        ("v = [1.0, 2.0]; y = v + [3.0]; grad(y, v)", "a list"),
        (&deep, "limit of 8"),
        (&long, "limit"),
    ];
    for (text, part) in refused {
        let error = evaluate(text).unwrap_err().to_string();
        assert!(error.contains(part), "{error}");
    }
}
