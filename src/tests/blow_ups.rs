//! Ordinary programs cost what eager work would. Each runs on every backend, and is then planned at ten times its size.

use super::{backends, open, planner};
use crate::formula::Formula;
use crate::{Array, Conv2d, Counters, DType, Device, Pool2d, einsum, grad, s, stack};

const MIB: u64 = 1 << 20;

/// Gives `program` each device with the scale 1, and one that only plans as that does with the scale 10.
fn at_both_sizes(program: impl Fn(&Device, usize)) {
    for &backend in backends() {
        let device = open(backend);
        program(&device, 1);
        program(&planner(&device), 10);
    }
}

/// The counters of some work, whose peak is that beyond what was in use before.
fn cost<T>(device: &Device, work: impl FnOnce() -> T) -> (T, Counters) {
    device.reset_peak_memory();
    let (before, result, after) = (device.counters(), work(), device.counters());
    let counters = Counters {
        launches: after.launches - before.launches,
        kernels_compiled: after.kernels_compiled - before.kernels_compiled,
        bytes_written: after.bytes_written - before.bytes_written,
        peak_bytes_in_use: after.peak_bytes_in_use - before.bytes_in_use,
        ..after
    };
    (result, counters)
}

macro_rules! assert_at_most {
    ($device:expr, $count:expr, $limit:expr) => {
        let (count, limit) = ($count as u64, $limit as u64);
        assert!(count <= limit, "{}: {} is {count}, over {limit}", $device.info(), stringify!($count));
    };
}

fn stored(array: Array) -> Array {
    array.eval().unwrap();
    array
}

fn filled(device: &Device, shape: &[usize], value: f64) -> Array {
    stored(Array::full(device, shape, value, DType::F32))
}

fn bytes(array: &Array) -> u64 {
    (array.len() * array.dtype().size()) as u64
}

/// Reads a number, and checks it unless the device only plans.
#[track_caller]
fn assert_reads(array: &Array, scale: usize, want: f64) {
    let got = array.astype(DType::F32).item::<f32>();
    if scale == 1 {
        let got = f64::from(got.unwrap());
        assert!((got - want).abs() <= 1e-3 * want.abs(), "{}: {got} is not {want}", array.device().info());
    }
}

#[test]
fn a_loop_that_reads_a_number_keeps_its_state() {
    at_both_sizes(|device, scale| {
        let run = |device: &Device, is_eager: bool| {
            let line = || Array::linspace(device, 0.0, 1.0, 300 * scale, DType::F32);
            let (mut z, mut corner) = (line().outer(&line()), 1.0_f64);
            for _ in 0..30 * scale {
                (z, corner) = ((&z * 1.1).sin(), (corner * 1.1).sin());
                if is_eager {
                    z.eval().unwrap();
                }
                assert_reads(&z.max(..), if is_eager { 10 } else { scale }, corner);
            }
        };
        let (lazy, twin) = (cost(device, || run(device, false)).1, planner(device));
        let eager = cost(&twin, || run(&twin, true)).1;
        // The first step cannot know that it is one of a loop, so its maximum is fused.
        assert_at_most!(device, lazy.kernels_compiled, eager.kernels_compiled + 1);
        assert_at_most!(device, lazy.launches, eager.launches);
        assert_at_most!(device, lazy.peak_bytes_in_use, eager.peak_bytes_in_use);
    });
}

#[test]
fn a_random_matrix_is_stored_once() {
    at_both_sizes(|device, scale| {
        let a = Array::normal(device, [200 * scale, 100 * scale], 1, DType::F32);
        let mut x = filled(device, &[100 * scale], 1.0);
        let descend = || {
            for _ in 0..50 * scale {
                x = stored(&x - 1e-3 * a.t().matmul(&a.matmul(&x)));
            }
        };
        let (((), kernels), spent) = cost(device, || device.record(descend));
        let draws =
            |kernel: &&crate::KernelReport| kernel.choices().iter().any(|choice| choice.operation() == "normal");
        assert_at_most!(device, kernels.kernels().iter().filter(draws).count(), 2);
        assert_at_most!(device, spent.peak_bytes_in_use, 2 * bytes(&a));
    });
}

#[test]
fn the_gradient_of_a_long_chain_takes_a_handful_of_kernels() {
    at_both_sizes(|device, scale| {
        let (x, steps) = (filled(device, &[1000], 1.0), 200 * scale);
        let want = (0..steps).fold((1.0_f64, 1.0), |(x, slope), _| (x.sin(), slope * x.cos())).1;
        let chain = |x: &Array| (0..steps).fold(x.clone(), |x, _| x.sin());
        let (gradient, spent) = cost(device, || stored(grad(chain, &x).unwrap()));
        assert_at_most!(device, spent.kernels_compiled, 6);
        assert_reads(&gradient.slice(s![7]), scale, want);
    });
}

#[test]
fn saved_states_are_read_in_reverse_with_a_handful_of_kernels() {
    type Step = (fn(&Array) -> Array, fn(f64) -> f64);
    let steps: [Step; 2] = [(|x| (x * 1.1).sin(), |x| (x * 1.1).sin()), (|x| x + 1.0, |x| x + 1.0)];
    for (step, on_host) in steps {
        at_both_sizes(|device, scale| {
            let start = (filled(device, &[1], 1.0), 1.0);
            let read = || {
                let states = std::iter::successors(Some(start), |(x, want)| Some((step(x), on_host(*want))));
                let states: Vec<_> = states.take(100 * scale).collect();
                states.iter().rev().for_each(|(x, want)| assert_reads(x, scale, *want));
            };
            assert_at_most!(device, cost(device, read).1.kernels_compiled, 4);
        });
    }
}

#[test]
fn kept_numbers_do_not_hold_their_arrays() {
    type Step = fn(&Array) -> Array;
    let uploaded: Step = |x| Array::from_slice(x.device(), x.shape(), &vec![1.0_f32; x.len()]);
    for step in [|x| stored(x * 0.5 + 0.5), |x| x * 0.5 + 0.5, uploaded] as [Step; 3] {
        at_both_sizes(|device, scale| {
            let (steps, mut x) = (if scale == 1 { 100 } else { 10_000 }, filled(device, &[1 << 18], 1.0));
            let run = || {
                let mut history = Vec::new();
                for _ in 0..steps {
                    x = step(&x);
                    history.push(x.mean(..));
                }
                history.iter().rev().for_each(|mean| assert_reads(mean, scale, 1.0));
            };
            let spent = cost(device, run).1;
            // Each number takes a buffer of the smallest size, and the looks at them wait for an eighth more.
            assert_at_most!(device, spent.peak_bytes_in_use, 5 * MIB + 2 * 256 * steps);
            assert_at_most!(device, spent.kernels_compiled, 10);
        });
    }
}

#[test]
fn the_gradient_of_a_loop_over_rows_costs_the_rows() {
    type Step = fn(Array) -> Array;
    // Their tapes hold pending work on the row, and the row itself.
    for step in [|row| row.sin(), |row| (&row * &row).sqrt()] as [Step; 2] {
        at_both_sizes(|device, scale| {
            let rows = if scale == 1 { 100 } else { 10_000 };
            let x = filled(device, &[rows, 64], 1e-3);
            let fill = |x: &Array| {
                let mut x = x.clone();
                (1..rows).try_for_each(|i| x.set(s![i], step(x.slice(s![i - 1])))).map(|()| x)
            };
            let (gradient, spent) = cost(device, || stored(grad(fill, &x).unwrap()));
            assert_at_most!(device, spent.peak_bytes_in_use, 6 * bytes(&x));
            assert_at_most!(device, spent.bytes_written, 12 * bytes(&x));
            assert_reads(&gradient.slice(s![0, 5]), scale, rows as f64);
        });
    }
}

#[test]
fn the_gradient_of_a_stack_is_linear_in_its_parts() {
    at_both_sizes(|device, scale| {
        let count = if scale == 1 { 300 } else { super::sized(10_000, 1_000_000) };
        let parts = vec![filled(device, &[2], 1.0); count];
        let weights = Array::arange(device, 0, count, 1, DType::F32).expand_dims(1);
        let (gradients, spent) = cost(device, || grad(|parts| stack(parts, 0) * &weights, &parts).unwrap());
        assert_at_most!(device, spent.launches, count + 2);
        assert_at_most!(device, spent.bytes_written, 3 * 8 * count);
        assert_reads(&gradients[count - 1].slice(s![0]), scale, count as f64 - 1.0);
    });
}

#[test]
fn the_input_gradient_of_a_strided_convolution_costs_about_as_much_as_that() {
    at_both_sizes(|device, scale| {
        let (x, filters) = (filled(device, &[scale, 3, 224, 224], 1.0), filled(device, &[96, 3, 16, 16], 0.5));
        let convolve = |x: &Array| x.conv2d(&filters, Conv2d::new().stride(16));
        let (gradient, spent) = cost(device, || stored(grad(convolve, &x).unwrap()));
        assert_at_most!(device, spent.bytes_written, 4 * bytes(&x) + 2 * bytes(&filters));
        assert_at_most!(device, spent.peak_bytes_in_use, 4 * bytes(&x));
        assert_reads(&gradient.slice(s![0, 1, 100, 223]), scale, 48.0);
    });
}

#[test]
fn the_input_gradient_of_a_convolution_stores_no_padding() {
    at_both_sizes(|device, scale| {
        let (x, filters) = (filled(device, &[1, 1, 8, 8], 1.0), filled(device, &[1, 1, 3, 3], 0.5));
        for (padding, corner) in [(3000 * scale, 0.5), (3000 * scale - 1, 0.0), (3000 * scale - 20, 0.0)] {
            let convolve = |x: &Array| x.conv2d(&filters, Conv2d::new().stride(3000 * scale).padding(padding));
            let (gradient, spent) = cost(device, || stored(grad(convolve, &x).unwrap()));
            assert_at_most!(device, spent.peak_bytes_in_use, 8192);
            assert_reads(&gradient.slice(s![0, 0, 0, 0]), scale, corner);
        }
    });
}

#[test]
fn the_gradient_of_overlapping_windows_takes_a_few_times_the_input() {
    type Pooling = fn(&Array) -> Array;
    let poolings: [(Pooling, f64); 4] = [
        (|x| x.avg_pool2d(Pool2d::new(7).stride(1)), 1.0),
        (|x| x.max_pool2d(Pool2d::new(7).stride(1)), 1.0),
        (|x| x.max_pool2d(Pool2d::new(7).stride(1).padding(3)), 1.0),
        (|x| x.sliding_window_view([7, 7], [2, 3]).square().sum([4, 5]), 98.0),
    ];
    for (pool, want) in poolings {
        at_both_sizes(|device, scale| {
            let x = filled(device, &[scale, 2, 64, 64], 1.0);
            let (gradient, spent) = cost(device, || stored(grad(pool, &x).unwrap()));
            assert_at_most!(device, spent.peak_bytes_in_use, 7 * bytes(&x));
            assert_reads(&gradient.slice(s![0, 1, 30, 30]), scale, want);
        });
    }
}

fn evaluate(text: &str, x: &Array) -> Array {
    stored(Formula::parse(text).unwrap().evaluate(x.device(), [("x", x)]).unwrap())
}

#[test]
fn a_few_indices_cost_one_copy() {
    let texts = [
        "x[[1, 2]] = 5; x",
        "index_add(x, [2, 2, 7], 2)",
        "grad(take_along_axis(x, [2, 9, 2], 0) * 2.5, x)",
        "grad(x[[2]] * 5, x)",
    ];
    for text in texts {
        at_both_sizes(|device, scale| {
            let x = filled(device, &[100_000 * scale], 1.0);
            let (y, spent) = cost(device, || evaluate(text, &x));
            assert_at_most!(device, spent.bytes_written, bytes(&x) + 1024);
            assert_at_most!(device, spent.peak_bytes_in_use, bytes(&x) + bytes(&x) / 8 + 4096);
            assert_reads(&y.slice(s![2]), scale, 5.0);
        });
    }
}

#[test]
fn rows_of_a_generated_table_cost_those_rows() {
    at_both_sizes(|device, scale| {
        let (side, places) = (50_257 * scale, Array::from_slice(device, [2], &[5, -1]));
        let table = Array::eye(device, side, side, 0, DType::F32);
        for axis in [0, 1, 0] {
            let (rows, spent) = cost(device, || stored((&table * 3.0).take(&places, axis)));
            assert_at_most!(device, spent.bytes_written, bytes(&rows) + 1024);
            assert_reads(&(rows.sum(..) + if axis == 0 { rows } else { rows.t() }.slice(s![1, -1])), scale, 9.0);
        }
    });
}

#[test]
fn a_chain_of_matrices_is_multiplied_link_by_link_in_any_order() {
    at_both_sizes(|device, scale| {
        let (side, letters) = (8 * scale, ('a'..='z').collect::<Vec<_>>());
        let links = (0..23).step_by(2).chain((1..23).step_by(2)).map(|k| format!("{}{}", letters[k], letters[k + 1]));
        let (subscripts, matrix) =
            (links.collect::<Vec<_>>().join(","), filled(device, &[side, side], 1.0 / side as f64));
        let (product, spent) = cost(device, || stored(einsum(&subscripts, vec![&matrix; 23])));
        assert_at_most!(device, spent.bytes_written, 23 * 2 * bytes(&matrix));
        assert_reads(&product.slice(s![0, 0]), scale, 1.0 / side as f64);
    });
}

#[test]
fn a_product_of_halves_is_stored_as_halves() {
    type Use = fn(Array, Array) -> Array;
    let uses: [(Use, u64, f64); 3] =
        [(|a, _| a.softmax(-1), 1, 1.0 / 512.0), (|a, _| a.cumsum(-1), 1, 1.0), (|a, b| a * b, 2, 1.0)];
    for (use_them, products, want) in uses {
        at_both_sizes(|device, scale| {
            let x = stored(Array::full(device, [512 * scale, 16], 0.25, DType::F16));
            let y = stored(x.slice(s![..512]).t().contiguous());
            let (result, spent) = cost(device, || stored(use_them(x.matmul(&y), x.matmul(&y))));
            assert_at_most!(device, spent.bytes_written, (1 + products) * bytes(&result) + 8 * bytes(&x));
            assert_reads(&result.slice(s![3, 0]), scale, want);
        });
    }
}

#[test]
fn pairs_are_not_stored_for_named_steps_several_reads_or_a_gradient() {
    at_both_sizes(|device, scale| {
        let bodies = 512 * scale;
        let mut position = Array::normal(device, [bodies, 3], 1, DType::F32);
        let potential = |position: &Array| {
            let squared = (position.expand_dims(0) - position.expand_dims(1)).square().sum(-1) + 0.01;
            squared.pow(-6.0) - squared.pow(-3.0)
        };
        let run = || {
            for _ in 0..3 {
                let apart = position.expand_dims(0) - position.expand_dims(1);
                let inverse = 1.0 / (apart.square().sum(-1) + 0.01).sqrt();
                let weight = &inverse * &inverse * &inverse;
                let force = stored((&apart * weight.expand_dims(-1)).sum(1));
                let _ = (stored(inverse.sum(1)), stored(weight.max(1)), stored(apart.norm(-1).min(1)));
                position = &position + 1e-6 * force - 1e-20 * grad(potential, &position).unwrap();
            }
            position.eval().unwrap();
        };
        assert_at_most!(device, cost(device, run).1.peak_bytes_in_use, bodies * bodies);
    });
}
