//! `f16`, `bf16`, `f64` and `i64`: conversions, result types, rounding, accumulation and storage.

use crate::common::{Random, Storage, assert_close, assert_same, devices, download, has, upload, wrap};
use gridstride::DType::{self, BF16, Bool, F16, F32, F64, I32, I64, U8, U32};
use gridstride::half::{bf16, f16};
use gridstride::ndarray::{Array1, ArrayD, Axis, Ix2};
use gridstride::{Array, Conv2d, Device, Element, ErrorKind, s};

const HALVES: [DType; 2] = [F16, BF16];
const ALL_FOUR: [DType; 4] = [F16, BF16, F64, I64];

fn vector(values: impl IntoIterator<Item = f64>) -> ArrayD<f64> {
    Array1::from_iter(values).into_dyn()
}

fn of<T: Element>(device: &Device, values: &[T]) -> Array {
    Array::from_slice(device, [values.len()], values)
}

/// The value of a half with these bits, by the `half` crate.
fn half_value(bits: u16, dtype: DType) -> f64 {
    if dtype == F16 { f16::from_bits(bits).into() } else { bf16::from_bits(bits).into() }
}

/// An `f32` rounded to a half, by the `half` crate.
fn rounded(value: f32, dtype: DType) -> f32 {
    if dtype == F16 { f16::from_f32(value).into() } else { bf16::from_f32(value).into() }
}

/// Whole numbers rounded to `dtype`.
fn wrapped(values: ArrayD<f64>, dtype: DType) -> ArrayD<f64> {
    values.mapv(|value| wrap(value as i128, dtype))
}

#[test]
fn every_half_widens_exactly() {
    for (device, dtype) in devices().iter().flat_map(|device| HALVES.map(|dtype| (device, dtype))) {
        let values = vector((0..=u16::MAX).map(|bits| half_value(bits, dtype)));
        let x = upload(device, &values, dtype);
        assert_same(&x.astype(F32), &values, &format!("{dtype} as float32"));
        assert_same(&x.slice(s![1..;3]), &values.slice(s![1..;3]).to_owned().into_dyn(), &format!("a copy of {dtype}"));
    }
}

/// Each boundary between two neighbouring halves, and the nearest number of the source type on either side of it.
#[test]
fn floats_round_once_to_the_nearest_half_and_overflow_to_infinity() {
    // Those of bfloat16 start at its normal numbers, since subnormal `f32`s may flush.
    for (dtype, patterns, past_the_largest) in [(F16, 0..0x7c00, 65536.0), (BF16, 0x80..0x7f80, 2_f64.powi(128))] {
        for from in [F32, F64] {
            let mut cases =
                vec![(f64::NAN, f64::NAN), (f64::INFINITY, f64::INFINITY), (f32::MAX.into(), f64::INFINITY)];
            for bits in patterns.clone() {
                let (low, high) = (half_value(bits, dtype), half_value(bits + 1, dtype));
                let tie = (low + high.min(past_the_largest)) / 2.0;
                let (below, above) = match from {
                    F32 => ((tie as f32).next_down().into(), (tie as f32).next_up().into()),
                    _ => (tie.next_down(), tie.next_up()),
                };
                cases.extend([(low, low), (below, low), (tie, if bits % 2 == 0 { low } else { high }), (above, high)]);
            }
            let given = vector(cases.iter().flat_map(|case| [case.0, -case.0]));
            let want = vector(cases.iter().flat_map(|case| [case.1, -case.1]));
            for device in devices() {
                let x = upload(device, &given, from);
                let (stored, fused) = (x.astype(dtype), x.astype(dtype).astype(F32));
                gridstride::eval([&stored, &fused]).unwrap();
                assert_same(&stored, &want, &format!("{from} to {dtype}"));
                assert_same(&fused, &want, &format!("{from} to {dtype} and back"));
            }
        }
    }
}

#[test]
fn integers_round_once_to_bfloat16() {
    for (from, power) in [(I32, 30), (U32, 31), (I64, 45), (I64, 62)] {
        let (low, step) = (1_i64 << power, 1_i64 << (power - 7));
        let given = [low + step / 2, low + step / 2 + 1, low + step * 3 / 2 - 1, low + step * 3 / 2, 257];
        let want = vector([low, low + step, low + step, low + 2 * step, 256].map(|value| value as f64));
        for device in devices() {
            assert_same(&of(device, &given).astype(from).astype(BF16), &want, from.name());
            if from != U32 {
                assert_same(&(-of(device, &given)).astype(from).astype(BF16), &-&want, from.name());
            }
        }
    }
}

#[test]
fn wide_casts_saturate_from_floats_and_wrap_from_integers() {
    let magnitudes = [0.0, 0.9, 255.5, 256.0, 2147483647.5, 2147483648.0, 4294967295.5, 1e15, 9.2e18, 2_f64.powi(63)];
    let floats: Vec<_> = magnitudes.into_iter().chain([1e300, f64::INFINITY, f64::NAN]).flat_map(|x| [x, -x]).collect();
    let singles: Vec<_> = floats.iter().map(|&x| x as f32).collect();
    let integers = integer_edges();
    macro_rules! check {
        ($values:expr => $($to:ty),*) => {
            for device in devices() {
                let x = of(device, $values);
                let results = [$(x.astype(<$to>::DTYPE)),*];
                gridstride::eval(&results).unwrap();
                let mut results = results.iter();
                $(
                    let want: Vec<_> = $values.iter().map(|&value| value as $to).collect();
                    let got = results.next().unwrap().to_vec::<$to>().unwrap();
                    assert_eq!(format!("{got:?}"), format!("{want:?}"), "{}: {} to {}", device.info(), x.dtype(), <$to>::DTYPE);
                )*
            }
        };
    }
    check!(&floats => u8, i32, u32, i64, f32);
    check!(&singles => i64, f64);
    check!(&integers => u8, i32, u32, f32, f64);
    check!(&[i32::MIN, -1, i32::MAX] => i64, f64);
    check!(&[0, u32::MAX] => i64, f64);
    for device in devices() {
        assert_eq!(of(device, &[0, 1_i64 << 40]).astype(Bool).to_vec::<bool>().unwrap(), [false, true]);
        assert_eq!(of(device, &[-0.0, 1e-300, f64::NAN]).astype(Bool).to_vec::<bool>().unwrap(), [false, true, true]);
    }
}

fn integer_edges() -> Vec<i64> {
    let magnitudes = [0, 1, 2, 3, 7, 31, 32, 63, 64, 65, 1 << 31, 1 << 32, (1 << 32) + 5, 3_037_000_500, (1 << 53) + 1];
    magnitudes.into_iter().chain([i64::MAX]).flat_map(|value| [value, -value]).chain([i64::MIN]).collect()
}

#[test]
fn int64_arithmetic_wraps_and_rounds_down() {
    fn floored(x: i128, y: i128) -> i128 {
        (x * y.signum()).div_euclid(y.abs())
    }
    fn power(x: i128, y: i128) -> i128 {
        let step =
            |power: i128, bit: u32| power.wrapping_mul(power).wrapping_mul(if y.abs() >> bit & 1 == 1 { x } else { 1 });
        if y < 0 && x.abs() != 1 { 0 } else { (0..64).rev().fold(1, step) }
    }
    type Row = (&'static str, usize, fn(i128, i128) -> i128);
    let table: [Row; 21] = [
        ("add", 2, |x, y| x + y),
        ("subtract", 2, |x, y| x - y),
        ("multiply", 2, |x, y| x * y),
        ("floor_divide", 2, |x, y| if y == 0 { 0 } else { floored(x, y) }),
        ("remainder", 2, |x, y| if y == 0 { 0 } else { x - y * floored(x, y) }),
        ("fmod", 2, |x, y| x.checked_rem(y).unwrap_or(0)),
        ("pow", 2, power),
        ("left_shift", 2, |x, y| if (0..64).contains(&y) { x << y } else { 0 }),
        ("right_shift", 2, |x, y| x >> if (0..64).contains(&y) { y } else { 64 }),
        ("bitwise_and", 2, |x, y| x & y),
        ("bitwise_or", 2, |x, y| x | y),
        ("bitwise_xor", 2, |x, y| x ^ y),
        ("maximum", 2, i128::max),
        ("minimum", 2, i128::min),
        ("equal", 2, |x, y| (x == y).into()),
        ("less", 2, |x, y| (x < y).into()),
        ("less_equal", 2, |x, y| (x <= y).into()),
        ("negative", 1, |x, _| -x),
        ("invert", 1, |x, _| !x),
        ("abs", 1, |x, _| x.abs()),
        ("sign", 1, |x, _| x.signum()),
    ];
    let edges = integer_edges();
    let (x, y): (Vec<_>, Vec<_>) = edges.iter().flat_map(|&x| edges.iter().map(move |&y| (x, y))).unzip();
    for device in devices() {
        let operands = [of(device, &x), of(device, &y)];
        let results = table.map(|(name, arity, _)| device.apply(name, &operands[..arity]).astype(I64));
        gridstride::eval(&results).unwrap();
        for ((name, _, reference), result) in table.iter().zip(results) {
            for ((&x, &y), got) in x.iter().zip(&y).zip(result.to_vec::<i64>().unwrap()) {
                assert_eq!(got, reference(x.into(), y.into()) as i64, "{}: {name}({x}, {y})", device.info());
            }
        }
    }
}

#[test]
fn result_types() {
    let zeros = |dtype| Array::zeros(&devices()[0], [2], dtype);
    let sums =
        [(F16, BF16, F32), (F16, F32, F32), (BF16, F64, F64), (I64, F16, F16), (U32, I64, I64), (U8, BF16, BF16)];
    for (a, b, want) in sums {
        assert_eq!([(zeros(a) + zeros(b)).dtype(), (zeros(b) + zeros(a)).dtype()], [want; 2], "{a} + {b}");
    }
    assert_eq!((zeros(I32) / zeros(F16)).dtype(), F16);
    assert_eq!([(zeros(I64) / 2).dtype(), (zeros(I64) * 0.5).dtype(), zeros(I64).mean(..).dtype()], [F32; 3]);
    assert_eq!(gridstride::concat([zeros(I32), zeros(U32), zeros(I64)], 0).dtype(), I64);
    for dtype in [F16, BF16, F64] {
        let x = zeros(dtype);
        for result in [&x * 2, x.gelu(), x.pow(2), x.floor(), x.sum(..), x.std(..), x.softmax(0), x.matmul(&x)] {
            assert_eq!((result.check().ok(), result.dtype()), (Some(()), dtype));
        }
    }
}

#[test]
fn literals_keep_their_precision() {
    for device in devices() {
        assert_eq!((of(device, &[3.0]) * 0.1).to_vec::<f64>().unwrap(), [0.30000000000000004]);
        assert_eq!((of(device, &[2_i64]) + (i64::MIN + 1)).to_vec::<i64>().unwrap(), [i64::MIN + 3]);
        let halves = upload(device, &vector([0.1, 32768.0]), F16);
        // Neither of these literals is an `f16`.
        assert_same(&(&halves * 2_f64.powi(-30)), &vector([0.0, 2_f64.powi(-15)]), "a tiny factor");
        assert_same(&(&halves / 131_072).slice(s![1..]), &vector([0.25]), "a huge divisor");
        assert_same(&halves.equal(0.1), &vector([1.0, 0.0]), "a comparison");
        assert_same(&Array::full(device, [1], 0.1, F16).astype(F32), &vector([0.0999755859375]), "full");
        let error = Array::full(device, [1], 65520, F16).check().unwrap_err();
        assert!(
            error.kind() == ErrorKind::Type && error.message().contains("65520 does not fit in float16"),
            "{error}"
        );
    }
}

#[test]
fn halves_round_after_each_operation_whether_fused_or_stored() {
    for (device, dtype) in devices().iter().flat_map(|device| HALVES.map(|dtype| (device, dtype))) {
        let (mut random, round) = (Random(3), |value| rounded(value, dtype));
        let values: Vec<_> = (0..1001).map(|_| round(random.between(-300.0, 300.0) as f32)).collect();
        let want = vector(values.iter().map(|&x| round(round(round(x * x) - x) * 0.3).into()));
        let x = of(device, &values).astype(dtype);
        x.eval().unwrap();
        let chain = |step: fn(Array) -> Array| {
            let plain = step(step(step(&x * &x) - &x) * 0.3);
            [step(step(&plain / 1000).sigmoid()).astype(F32), plain].map(|result| download(&result))
        };
        let (fused, stored) = (chain(|y| y), chain(|y| y.eval().map(|()| y).unwrap()));
        assert_eq!(fused[1], want, "{}: {dtype}", device.info());
        assert_eq!(fused, stored, "{}: {dtype}", device.info());
    }
}

#[test]
fn halves_accumulate_in_f32() {
    for (device, dtype) in devices().iter().flat_map(|device| HALVES.map(|dtype| (device, dtype))) {
        let scalar = |value: f32| ArrayD::from_elem(vec![], f64::from(rounded(value, dtype)));
        let filled = |shape: &[usize], value| upload(device, &ArrayD::from_elem(shape, value), dtype);
        // Each partial result is too large for `f16`, or swallows the next term in either type.
        assert_same(&upload(device, &vector([4096.0, 1.0, -4096.0]), dtype).sum(..), &scalar(1.0), "a short sum");
        let sawtooth = upload(device, &vector((0..3000).map(|i| [32768.0, 1.0, -32768.0][i % 3])), dtype);
        assert_same(&sawtooth.sum(..), &scalar(1000.0), "a long sum");
        let long = filled(&[1 << 17], 3.0);
        assert_same(&long.mean(..), &scalar(3.0), "mean");
        assert_same(&long.softmax(0).slice(s![7]), &scalar(2_f32.powi(-17)), "softmax");
        let factors = upload(device, &vector([1024.0, 1024.0, 1024.0, 3.0, 1.0 / 8192.0, 1.0 / 8192.0]), dtype);
        assert_same(&factors.prod(..), &scalar(48.0), "prod");
        assert_same(&sawtooth.matmul(&filled(&[3000], 4.0)), &scalar(4000.0), "a product of vectors");
        let product = sawtooth.broadcast_to([12, 3000]).matmul(&filled(&[3000, 12], 4.0));
        assert_same(&product, &ArrayD::from_elem(vec![12, 12], scalar(4000.0)[[]]), "a product of matrices");
    }
}

#[test]
fn halves_take_two_bytes() {
    if !has("wgpu") {
        return;
    }
    for dtype in HALVES {
        let device = Device::open("wgpu").unwrap();
        let x = upload(&device, &ArrayD::zeros(vec![1 << 16]), dtype);
        (&x + 1).eval().unwrap();
        let counters = device.counters();
        assert_eq!([counters.bytes_uploaded, counters.bytes_written], [2 << 16; 2]);
    }
}

fn each_device_and_type(mut check: impl FnMut(&Device, DType, &mut Random)) {
    for device in devices() {
        ALL_FOUR.into_iter().for_each(|dtype| check(device, dtype, &mut Random(4)));
    }
}

#[test]
fn views_are_read_and_slices_are_written() {
    each_device_and_type(|device, dtype, random| {
        let mut values = random.array(&[36, 40], dtype);
        for storage in [Storage::Transposed, Storage::Reversed, Storage::Offset] {
            assert_same(&storage.view(device, &values, dtype), &values, &format!("{storage:?} {dtype}"));
        }
        // Neighbours that share a word with the written elements must stay.
        let (mut x, patch) = (upload(device, &values, dtype), random.array(&[35, 37], dtype));
        x.set(s![1.., 1..38], Storage::Transposed.view(device, &patch, dtype)).unwrap();
        values.slice_mut(s![1.., 1..38]).assign(&patch);
        assert_same(&x, &values, &format!("set of {dtype}"));
    });
}

#[test]
fn reductions_and_products() {
    each_device_and_type(|device, dtype, random| {
        let (a, b) = (random.array(&[70, 600], dtype), random.array(&[600, 36], dtype));
        let (x, y) = (upload(device, &a, dtype), upload(device, &b, dtype));
        assert_same(&x.sum(0), &wrapped(a.sum_axis(Axis(0)), dtype), &format!("sum of {dtype}"));
        let first_largest = a.map_axis(Axis(1), |row| {
            let largest = row.fold(f64::MIN, |a, &b| a.max(b));
            row.iter().position(|&value| value == largest).unwrap() as f64
        });
        assert_same(&x.argmax(1), &first_largest, &format!("argmax of {dtype}"));
        let [a, b] = [a, b].map(|values| values.into_dimensionality::<Ix2>().unwrap());
        assert_same(&x.matmul(&y), &wrapped(a.dot(&b).into_dyn(), dtype), &format!("matmul of {dtype}"));
    });
}

#[test]
fn wide_reductions_and_products_keep_all_their_digits() {
    let integers: Vec<_> = (0..5000).map(|i| i64::MIN + 1 + (i * 7919 % 5000) * 3_000_000_019).collect();
    let floats: Vec<_> = (0..5000).map(|i| 1e9 + f64::from(i)).collect();
    for device in devices() {
        let x = of(device, &integers);
        assert_eq!(x.sum(..).item::<i64>().unwrap(), integers.iter().map(|&x| i128::from(x)).sum::<i128>() as i64);
        assert_eq!(x.max(..).item::<i64>().ok().as_ref(), integers.iter().max());
        assert_eq!((-&x).min(..).item::<i64>().ok(), integers.iter().map(|x| -x).min());
        let square = x.slice(s![..400]).reshape([20, 20]);
        let term = |at: usize, k: usize| integers[at / 20 * 20 + k].wrapping_mul(integers[k * 20 + at % 20]);
        let want: Vec<_> = (0..400).map(|at| (0..20).map(|k| term(at, k)).fold(0, i64::wrapping_add)).collect();
        assert_eq!(square.matmul(&square).to_vec::<i64>().unwrap(), want, "{}", device.info());

        let y = of(device, &floats);
        assert_eq!((-&y).max(..).item::<f64>().unwrap(), -1e9);
        assert_close(&y.var(..), &ArrayD::from_elem(vec![], (25e6 - 1.0) / 12.0), 1e-15, "var");
    }
}

#[test]
fn ranges_are_exact() {
    for device in devices() {
        let top = Array::arange(device, i64::MAX - 5, i64::MAX, 2, I64);
        assert_eq!(top.to_vec::<i64>().unwrap(), [i64::MAX - 5, i64::MAX - 3, i64::MAX - 1]);
        let evenly = Array::linspace(device, 1.0, 2e12 + 1.0, 3, I64);
        assert_eq!(evenly.to_vec::<i64>().unwrap(), [1, 1_000_000_000_001, 2_000_000_000_001]);
        let tenths = vector((0..=10).map(|i| f64::from(i) / 10.0));
        assert_close(&Array::linspace(device, 0.0, 1.0, 11, F64), &tenths, f64::EPSILON, "linspace");
        // More elements than `f16` can count.
        let want = vector((0..1 << 17).map(|i| rounded(i as f32 / 8.0, F16).into()));
        assert_same(&Array::arange(device, 0, 1 << 14, 0.125, F16), &want, "arange");
    }
}

#[test]
fn sorting_and_searching() {
    each_device_and_type(|device, dtype, random| {
        // One length is sorted in workgroup memory, and the other by radix.
        for len in [100, 9001] {
            let mut values = random.array(&[len], dtype);
            if dtype.size() == 8 {
                // Some differ only in their low words, and some only in their high ones.
                values = values.mapv(|high| high * 2_f64.powi(40) + random.below(3) as f64);
            }
            if dtype.is_float() {
                values.slice_mut(s![..4]).assign(&Array1::from(vec![-f64::NAN, f64::INFINITY, 0.0, -0.0]));
            }
            let mut order: Vec<_> = (0..len).collect();
            order.sort_by(|&a, &b| {
                values[a].partial_cmp(&values[b]).unwrap_or(values[a].is_nan().cmp(&values[b].is_nan()))
            });
            let (x, sorted) = (upload(device, &values, dtype), vector(order.iter().map(|&k| values[k])));
            assert_same(&x.argsort(0), &vector(order.iter().map(|&k| k as f64)), &format!("argsort of {dtype}"));
            assert_same(&x.sort(0), &sorted, &format!("sort of {dtype}"));
            let places =
                values.slice(s![1..50]).mapv(|value| sorted.iter().filter(|&&other| other < value).count() as f64);
            let found = upload(device, &sorted, dtype).searchsorted(x.slice(s![1..50]));
            assert_same(&found, &places.into_dyn(), &format!("searchsorted of {dtype}"));
        }
    });
}

#[test]
fn scans_and_gathers() {
    each_device_and_type(|device, dtype, random| {
        let values = random.array(&[5001], dtype) * if dtype.size() == 8 { 2_f64.powi(33) + 1.0 } else { 1.0 };
        let (x, mut totals) = (upload(device, &values, dtype), values.clone());
        totals.accumulate_axis_inplace(Axis(0), |before, total| *total += before);
        assert_same(&x.cumsum(0), &wrapped(totals, dtype), &format!("cumsum of {dtype}"));
        assert_eq!(x.cumsum(0).dtype(), dtype);
        let taken = x.take(&of(device, &[4999_i64, -1, 0]), 0);
        assert_same(&taken, &vector([4999, 5000, 0].map(|k| values[k])), &format!("take of {dtype}"));
    });
    for device in devices() {
        let wraps_to_zero = of(device, &[1, 2]).take(&of(device, &[1_i64 << 32]), 0);
        assert_eq!(wraps_to_zero.to_vec::<i32>().unwrap_err().kind(), ErrorKind::Index);
    }
}

#[test]
fn convolution_and_pooling() {
    each_device_and_type(|device, dtype, random| {
        let (images, filters) = (random.array(&[1, 4, 9, 9], dtype), random.array(&[32, 4, 3, 3], dtype));
        let x = upload(device, &images, dtype);
        let want = ArrayD::from_shape_fn(vec![1, 32, 7, 7], |at| {
            (&images.slice(s![0, .., at[2]..at[2] + 3, at[3]..at[3] + 3]) * &filters.slice(s![at[1], .., .., ..])).sum()
        });
        let convolved = x.conv2d(&upload(device, &filters, dtype), Conv2d::new());
        assert_same(&convolved, &wrapped(want, dtype), &format!("conv2d of {dtype}"));
        // With negative elements, the windows' starting value must be the lowest of the type.
        let want = ArrayD::from_shape_fn(vec![1, 4, 3, 3], |at| {
            let window = images.slice(s![0, at[1], 3 * at[2]..3 * at[2] + 3, 3 * at[3]..3 * at[3] + 3]);
            window.fold(f64::MIN, |largest, &value| largest.max(value - 30.0))
        });
        assert_same(&(&x - 30).max_pool2d(3), &want, &format!("max_pool2d of {dtype}"));
        assert_eq!([convolved.dtype(), x.max_pool2d(3).dtype()], [dtype; 2]);
    });
}

#[test]
fn narrow_results_of_transposed_inputs() {
    // Rows of whole quads and odd ones, of one tile and of two side by side, with ragged edges.
    for (shape, dtype) in [[37, 44], [37, 45], [70, 124]].into_iter().flat_map(|s| [F16, BF16, U8].map(|d| (s, d))) {
        let x = ArrayD::from_shape_fn(&shape[..], |at| ((at[0] * 7 + at[1] * 3) % 101) as f64);
        let y = ArrayD::from_shape_fn(&[shape[1], shape[0]][..], |at| ((at[0] * 5 + at[1] * 11) % 97) as f64);
        for device in devices() {
            let (a, b) = (upload(device, &x, dtype), upload(device, &y, dtype));
            let (sum, less) = (&a + b.t(), a.less(b.t()));
            assert_same(&sum, &(&x + &y.t()), &format!("a sum of {dtype} {shape:?}"));
            assert_same(&less, &(&x - &y.t()).mapv(|gap| f64::from(gap < 0.0)), &format!("{dtype} {shape:?} compared"));
        }
    }
}
