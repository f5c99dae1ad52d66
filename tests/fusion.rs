//! What runs: how many kernels, how many bytes, and how much memory.
#![allow(clippy::reversed_empty_ranges, reason = "in `s![1..-1]`, the end counts from the back")]

use crate::common::{Random, assert_close, assert_same, devices, download, fresh_devices, upload};
use gridstride::ndarray::{Array1, Array2, ArrayD, Axis, Zip};
use gridstride::{Array, Counters, DType, Device, s};

fn floats(device: &Device, shape: &[usize], seed: u64) -> (Array, ArrayD<f64>) {
    let values = Random(seed).array(shape, DType::F32);
    (upload(device, &values, DType::F32), values)
}

/// The operation of each kernel that evaluates an array, after checking that `explain` foresaw them.
fn kernels(array: &Array) -> Vec<String> {
    let before = array.device().counters();
    let foreseen = array.explain().unwrap();
    assert_eq!(array.device().counters(), before, "explain ran something");
    let (done, ran) = array.device().record(|| array.eval());
    done.unwrap();
    assert_eq!(foreseen.to_string(), ran.to_string());
    ran.kernels().iter().map(|kernel| format!("{} {}", kernel.operation(), kernel.algorithm())).collect()
}

fn neighbours(u: &Array) -> Array {
    (u.slice(s![..-2, 1..-1]) + u.slice(s![2.., 1..-1]) + u.slice(s![1..-1, ..-2]) + u.slice(s![1..-1, 2..])) * 0.25
}

#[test]
fn layouts_choose_the_elementwise_kernel() {
    for device in fresh_devices() {
        let ((x, _), (row, _)) = (floats(&device, &[64, 64], 1), floats(&device, &[64], 2));
        assert_eq!(kernels(&((&x * &x + &row).tanh() * 0.5 + x.flip(..))), ["fused contiguous"]);
        assert_eq!(kernels(&(&x + x.t())), ["fused tiled"]);
        assert_eq!(kernels(&(x.slice(s![..;2, ..;2]) + x.slice(s![1..;2, 1..;2]))), ["fused strided"]);
        assert_eq!(kernels(&neighbours(&x)), ["fused strided"]);
    }
}

#[test]
fn elementwise_work_feeds_reductions_and_finishes_products() {
    for device in fresh_devices() {
        let ((x, _), (bias, _)) = (floats(&device, &[40, 40], 1), floats(&device, &[40], 2));
        assert_eq!(kernels(&(&x - x.t()).square().sum(1)), ["sum tree"]);
        let on_cpu = device.info().backend() == gridstride::Backend::Cpu;
        let apart = [if on_cpu { "matmul gemm" } else { "matmul tiled" }, "fused contiguous"];
        let layer = (x.matmul(&x) + &bias).relu();
        assert_eq!(kernels(&layer), apart[..if on_cpu { 2 } else { 1 }]);
        // A product that the program still holds is stored, so that it never runs twice.
        let product = x.matmul(&x);
        let layer = product.relu();
        assert_eq!(kernels(&layer), apart);
        assert_eq!(kernels(&product), [""; 0]);
    }
}

#[test]
fn a_product_takes_a_bias_that_is_a_later_product() {
    for device in fresh_devices().into_iter().filter(|device| device.info().backend() != gridstride::Backend::Cpu) {
        let [(x, host_x), (w, host_w), (mean, host_mean)] =
            [&[300, 40][..], &[40, 40], &[40]].map(|shape| floats(&device, shape, shape[0] as u64));
        let centred = || x.matmul(&w) - mean.matmul(&w);
        assert_eq!(kernels(&centred()), ["matmul reduction", "matmul tiled"]);
        let held = centred();
        assert_eq!(kernels(&held.square().sum(1)), ["matmul reduction", "matmul tiled", "sum tree"]);
        let scaled = x.matmul(&w) - mean.matmul(&w) * 2;
        assert_eq!(kernels(&scaled.square().sum(1)), ["matmul reduction", "matmul tiled", "sum tree"]);
        let matrix = |x: ArrayD<f64>| x.into_dimensionality::<ndarray::Ix2>().unwrap();
        let want = matrix(host_x - host_mean).dot(&matrix(host_w));
        let got = held.to_vec::<f32>().unwrap();
        assert!(got.iter().zip(&want).all(|(&got, want)| (f64::from(got) - want).abs() < 1e-4));
    }
}

#[test]
fn several_results_come_from_one_kernel() {
    for device in fresh_devices() {
        let (x, values) = floats(&device, &[7, 9], 1);
        let shifted = &x + 1;
        let results = [shifted.square(), shifted.less(0), shifted.astype(DType::I32), shifted];
        gridstride::eval(&results).unwrap();
        assert_eq!(device.counters().launches, 1);
        let wanted: [fn(f64) -> f64; 4] = [|v| v * v, |v| f64::from(v < 0.0), |v| v, |v| v];
        results
            .iter()
            .zip(wanted)
            .for_each(|(got, want)| assert_same(got, &values.mapv(|v| want(v + 1.0)), "a result"));
    }
}

/// The CPU does two such steps in one loop, unless something else reads the first.
#[test]
fn every_pair_of_arithmetic_steps_rounds_twice_on_the_cpu() {
    type Operator = (fn(&Array, &Array) -> Array, fn(f64, f64) -> f64);
    let operators: [Operator; 3] =
        [(|a, b| a + b, |a, b| a + b), (|a, b| a - b, |a, b| a - b), (|a, b| a * b, |a, b| a * b)];
    let device = Device::open("cpu").unwrap();
    let values = [1.0, 2.0, 3.0].map(|seed| Array1::from_shape_fn(1100, |k| (k as f64 * seed).sin()));
    for dtype in [DType::F32, DType::F64] {
        // One operation in f64, rounded, is that operation in f32.
        let round = |x: f64| if dtype == DType::F32 { f64::from(x as f32) } else { x };
        let values = values.each_ref().map(|x| x.mapv(round).into_dyn());
        let [a, b, c] = values.each_ref().map(|x| upload(&device, x, dtype));
        for (first, second) in operators.iter().flat_map(|first| operators.map(|second| (first, second))) {
            let inner = Zip::from(&values[0]).and(&values[1]).map_collect(|&a, &b| round(first.1(a, b)));
            let outer =
                |x: &ArrayD<f64>, y: &ArrayD<f64>| Zip::from(x).and(y).map_collect(|&x, &y| round(second.1(x, y)));
            let check = |got: Array, want| assert_same(&got, &want, "a pair");
            let t = || first.0(&a, &b);
            check(second.0(&t(), &c), outer(&inner, &values[2]));
            check(second.0(&c, &t()), outer(&values[2], &inner));
            check(second.0(&t(), &t()), outer(&inner, &inner));
            let shared = t();
            let both = [second.0(&shared, &c), shared];
            gridstride::eval(&both).unwrap();
            both.into_iter().zip([outer(&inner, &values[2]), inner.clone()]).for_each(|(got, want)| check(got, want));
        }
    }
}

/// Shader compilers would cancel, reorder or factor each of these. No product here could contract to another value.
#[test]
fn fused_arithmetic_gives_what_stored_steps_give() {
    type Expression = fn(&dyn Fn(Array) -> Array, &Array, &Array, &Array) -> Array;
    let expressions: [Expression; 16] = [
        |step, x, y, _| step(x + y) - x,
        |step, x, y, z| step(x + y) + z,
        |step, x, y, _| x - step(x - y),
        |step, x, y, _| step(step(x + y) - x) - y,
        |_, x, _, _| x - x,
        |_, x, _, _| x / x,
        |step, x, _, _| x + step(-x),
        |step, x, y, _| step(x + y) - step(y + x),
        |step, x, y, z| step(step(x * y) * z) * z,
        |step, x, y, _| step(x * y) / y,
        |step, x, y, _| step(step(x * 0.5) + y) - step(x * 0.5),
        |step, x, y, _| step(x + y).greater(x).astype(x.dtype()),
        |step, x, y, _| step(x.less(y).select(x, y)) - x,
        |step, x, y, _| x + step(step(y - x) * 0.5),
        |step, x, y, _| step(step(x + y).astype(DType::I32).astype(x.dtype())) - x,
        |step, x, y, z| step(x + y).expand_dims(0).broadcast_to([8, x.len()]).sum(0) + step(z * 0.125),
    ];
    let numbers = [1e8, 1.0, -1e8, 1e20, 1e30, 3e38, 1e-30, 0.1, 0.0, f64::INFINITY, f64::NAN];
    let count = numbers.len();
    for device in devices() {
        for dtype in [DType::F32, DType::F64].into_iter().filter(|dtype| device.info().dtypes().contains(dtype)) {
            let values =
                |place| ArrayD::from_shape_fn(&[count.pow(3)][..], |k| numbers[k[0] / count.pow(place) % count]);
            let [x, y, z] = [0, 1, 2].map(|place| upload(device, &values(place), dtype));
            for (k, expression) in expressions.iter().enumerate() {
                let stored = expression(&|step| step.eval().map(|()| step).unwrap(), &x, &y, &z);
                assert_same(
                    &expression(&|step| step, &x, &y, &z),
                    &download(&stored),
                    &format!("{dtype} expression {k}"),
                );
            }
            // One step can be rewritten too.
            assert_same(&(&x - &x), &values(0).mapv(|x| x * 0.0), "x - x");
            assert_same(&(&x / &x), &values(0).mapv(|x| if x.is_normal() { 1.0 } else { f64::NAN }), "x / x");
        }
    }
}

#[test]
fn a_compensated_sum_keeps_its_correction() {
    for device in devices() {
        let term = Array::from_slice(device, [1], &[0.1_f32]);
        let (mut sum, mut lost) = (term.full_like(1e7), term.zeros_like());
        for _ in 0..1000 {
            let corrected = &term - &lost;
            let next = &sum + &corrected;
            (lost, sum) = ((&next - &sum) - corrected, next);
        }
        assert_eq!(sum.item::<f32>().unwrap(), 1e7 + 100.0, "{}", device.info());
    }
}

#[test]
fn kernels_and_late_errors_name_their_source() {
    for device in fresh_devices() {
        let ((x, _), (deep, _)) = (floats(&device, &[64, 64], 1), floats(&device, &[16, 8192], 2));
        let (halves, images) = (x.astype(DType::F16), x.reshape([1, 16, 16, 16]));
        for (product, name) in [
            (x.matmul(&x), "matmul"),
            (halves.matmul(&halves), "matmul"),
            (deep.matmul(&deep.t()), "matmul"),
            (images.conv2d(&x.reshape([16, 16, 4, 4]), Default::default()), "conv2d"),
            (images.avg_pool2d(3), "avg_pool2d"),
        ] {
            let finished = (product + 1.0).relu();
            let kernels = finished.explain().unwrap();
            assert!(kernels.kernels().iter().any(|kernel| kernel.operation() == name), "{kernels}");
            assert!(kernels.kernels().iter().all(|kernel| !kernel.operation().is_empty()), "{kernels}");
        }

        let line = line!() + 1;
        let late =
            [x.softmax(0), x.std(0), x.norm(0), x.median(0), x.cumprod(0), x.layer_norm(0, 0.1), x.pad([(1, 1)], 0)];
        let gradient = gridstride::grad(|x| x.matmul(x).softmax(0).square(), &x).unwrap();
        device.set_memory_limit(Some(0));
        for array in late.iter().chain([&gradient]) {
            let error = array.eval().unwrap_err();
            let at = error.location().unwrap_or_else(|| panic!("{error}"));
            assert!(at.file() == file!() && (line..line + 4).contains(&at.line()), "{error}");
        }
        assert!(late[0].eval().unwrap_err().message().starts_with("softmax: "));
    }
}

#[test]
fn pending_work_is_stored_when_that_saves_traffic() {
    for device in fresh_devices() {
        let [x, y, z] = [1, 2, 3].map(|seed| floats(&device, &[32, 32], seed).0);
        assert_eq!(kernels(&neighbours(&neighbours(&x))).len(), 2, "read through several views");
        let shared = &x * &y + &z;
        let counts = [1, 2, 3].map(|k| kernels(&(&shared * k)).len());
        assert_eq!(counts, [1, 2, 1], "stored for its second kernel");
    }
}

#[test]
fn all_pairs_distances_are_never_stored() {
    const COUNT: usize = 512;
    for device in fresh_devices() {
        let (points, values) = floats(&device, &[COUNT, 3], 1);
        let distances = (points.expand_dims(1) - &points).square().sum(-1).sqrt();
        let distance =
            |i: usize, j: usize| (0..3).map(|k| (values[[i, k]] - values[[j, k]]).powi(2)).sum::<f64>().sqrt();
        let want = Array2::from_shape_fn((COUNT, COUNT), |(i, j)| distance(i, j)).into_dyn();
        assert_close(&distances.sum(1), &want.sum_axis(Axis(1)), 1e-5, "sums");
        assert_close(&distances.max(0), &want.fold_axis(Axis(0), 0.0, |a, b| b.max(*a)), 1e-6, "maxima");
        assert!(device.counters().peak_bytes_in_use < (COUNT * COUNT / 4) as u64);
    }
}

#[test]
fn copying_a_row_costs_a_row() {
    const SIDE: usize = 2000;
    for device in fresh_devices() {
        let (mut x, mut want) = floats(&device, &[SIDE, SIDE], 1);
        let before = device.counters();
        x.set(s![3, ..], x.slice(s![-1, ..])).unwrap();
        let (after, row) = (device.counters(), (SIDE * 4) as u64);
        assert_eq!(after.bytes_written - before.bytes_written, 2 * row, "to a temporary and back");
        assert!(after.peak_bytes_in_use - before.peak_bytes_in_use < 2 * row);

        let held = x.clone();
        x.set(s![0, 0], 99).unwrap();
        let last = want.index_axis(Axis(0), SIDE - 1).to_owned();
        want.index_axis_mut(Axis(0), 3).assign(&last);
        assert_same(&held, &want, "the clone");
        want[[0, 0]] = 99.0;
        assert_same(&x, &want, "the written array");
    }
}

/// Runs 10,000 steps, and checks that nothing grows after the first tenth.
fn assert_flat(device: &Device, mut step: impl FnMut(usize)) {
    let footprint = |c: Counters| (c.kernels_compiled, c.peak_bytes_in_use, c.allocations);
    (0..1000).for_each(&mut step);
    let warm = device.counters();
    (1000..10_000).for_each(step);
    assert_eq!(footprint(device.counters()), footprint(warm), "{}", device.info());
    assert!(warm.launches > 0 && warm.kernels_compiled <= 12, "{}: {warm:?}", device.info());
    assert_eq!(device.counters().bytes_downloaded, 0);
}

#[test]
fn unread_stencil_steps_hold_memory_and_kernels_flat() {
    for device in fresh_devices() {
        // Averaging relaxes any interior to the plane through the boundary.
        let plane = ArrayD::from_shape_fn(&[12, 13][..], |at| (2 * at[0] + at[1]) as f64);
        let mut u = upload(&device, &plane, DType::F32);
        u.set(s![1..-1, 1..-1], -50).unwrap();
        assert_flat(&device, |_| u.set(s![1..-1, 1..-1], neighbours(&u)).unwrap());
        assert_close(&u, &plane, 1e-5, "the steady state");
    }
}

#[test]
fn unread_steps_that_never_write_hold_memory_and_kernels_flat() {
    for device in fresh_devices() {
        let mut u = upload(&device, &ArrayD::from_shape_fn(&[9][..], |at| at[0] as f64), DType::F32);
        assert_flat(&device, |step| {
            let rate = 0.2 + 1e-5 * step as f64;
            u = &u * (1.0 - rate) + u.flip(0) * rate;
        });
        assert_close(&u, &ArrayD::from_elem(&[9][..], 4.0), 1e-3, "the mean");
    }
}

#[test]
fn sizes_offsets_and_scalars_compile_nothing_new() {
    for device in fresh_devices() {
        let (x, values) = floats(&device, &[600], 1);
        for k in 1..200 {
            let got = x.slice(s![k..3 * k]) * k + 0.5;
            assert_same(&got, &values.slice(s![k..3 * k]).mapv(|v| v * k as f64 + 0.5).into_dyn(), "a slice");
        }
        assert!(device.counters().kernels_compiled <= 2, "one for aligned slices and one for the others");
    }
}

#[test]
fn a_small_vector_is_stored_rather_than_recomputed_for_every_row() {
    for device in fresh_devices() {
        let steps = Array::arange(&device, 0, 512, 1, DType::F32);
        assert_eq!(kernels(&(floats(&device, &[256, 512], 1).0 * (steps.sin().exp() * steps.cos()))).len(), 2);
    }
}

#[test]
fn a_corner_of_pending_work_is_computed_alone() {
    for device in fresh_devices() {
        let corner = || {
            (Array::ones(&device, [50_000, 1], DType::F32) + Array::ones(&device, [50_000], DType::F32))
                .slice(s![..20, ..20])
        };
        let mut written = corner();
        written.set(s![0, 0], 5).unwrap();
        let picked = corner().take(&Array::from_slice(&device, [1], &[3]), 0);
        let sums = [written, picked, corner().matmul(&corner())].map(|array| array.sum(..).item::<f32>().unwrap());
        assert_eq!(sums, [803.0, 40.0, 32_000.0]);
    }
}

#[cfg(feature = "formula")]
#[test]
fn nothing_goes_to_the_host_but_the_size_of_a_result() {
    let on_the_device = "sort(x) | argsort(x, 0) | cumsum(x, 1) | searchsorted(sort(x[0]), x[1]) | top_k(x, 3)[0] \
        | median(x) | quantile(x, 0.3, 1) | x[i] | index_add(x, i, 1) | x[i] = 1; x[x > 0] = 0; x | histogram(x)[0] \
        | resize(x, (9, 50)) | pad(x, 2, 'reflect') | roll(x, 3) | einsum('ij,kj', x, x) | norm(x) | layer_norm(x) \
        | conv2d(x[None, None], x[None, None, :3, :3]) | max_pool2d(x[None, None], 2) | correlate(x, x[:2])";
    let counted = [("x[x > 0]", 4), ("nonzero(x)[1]", 4), ("bincount(i + 1)", 4)];
    let formulas: Vec<_> = on_the_device.split(" | ").map(|text| (text, 0)).chain(counted).collect();
    for device in fresh_devices() {
        let (x, i) = (floats(&device, &[20, 20], 1).0, Array::from_slice(&device, [3], &[4, -1, 4]));
        for (text, allowed) in &formulas {
            let before = device.counters().bytes_downloaded;
            let formula = gridstride::formula::Formula::parse(text).unwrap();
            formula.evaluate(&device, [("x", &x), ("i", &i)]).unwrap().eval().unwrap();
            assert_eq!(device.counters().bytes_downloaded - before, *allowed, "{text}");
        }
    }
}

#[test]
fn a_profile_times_each_kernel_on_the_device() {
    for device in fresh_devices() {
        let x = Array::from_slice(&device, [300, 300], &vec![0.5_f32; 90_000]);
        let compiled = gridstride::compile(|x: Array| x.matmul(&x).sum(..));
        let start = std::time::Instant::now();
        let (totals, profile) =
            device.profile(|| [(&x + 1).sum(..), compiled.call(x.clone()).unwrap()].map(|y| y.item::<f32>().unwrap()));
        let times: Vec<_> = profile.kernels().iter().map(|kernel| kernel.time().unwrap()).collect();
        assert_eq!((totals, times.len() as u64), ([135_000.0, 6_750_000.0], device.counters().launches));
        let busy: std::time::Duration = times.iter().sum();
        assert!(!busy.is_zero() && busy < start.elapsed() && profile.to_string().contains("GB/s"), "{profile}");
        let (_, plain) = device.record(|| compiled.call(x.clone()));
        assert!(plain.kernels().iter().all(|kernel| kernel.time().is_none()));
    }
}
