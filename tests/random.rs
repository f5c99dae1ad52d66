//! `uniform` and `normal` on every backend: their bits against a reference Threefry, and their distributions.

use crate::common::{backends, devices, download};
use gridstride::{Array, DType, Device, ErrorKind, s};

const FLOATS: [(DType, u32); 4] = [(DType::BF16, 8), (DType::F16, 11), (DType::F32, 24), (DType::F64, 53)];

/// Threefry-2x32-20, round by round as the paper defines it.
fn reference(counter: [u32; 2], key: [u32; 2]) -> [u32; 2] {
    let keys = [key[0], key[1], key[0] ^ key[1] ^ 0x1bd1_1bda];
    let [mut x, mut y] = counter;
    for round in 0..=20 {
        if round % 4 == 0 {
            x = x.wrapping_add(keys[round / 4 % 3]);
            y = y.wrapping_add(keys[(round / 4 + 1) % 3]).wrapping_add(round as u32 / 4);
        }
        if round < 20 {
            x = x.wrapping_add(y);
            y = y.rotate_left([13, 15, 26, 6, 17, 29, 16, 24][round % 8]) ^ x;
        }
    }
    [x, y]
}

/// The leading `bits` of one word of an element's hash and then of its continuation, as a fraction.
fn fraction(index: usize, seed: u64, word: usize, bits: u32) -> f64 {
    let hash = |counter: u32| u64::from(reference([counter, 0], [seed as u32, (seed >> 32) as u32])[word]);
    ((hash(index as u32) << 32 | hash(index as u32 + (1 << 31))) >> (64 - bits)) as f64 / (1_u64 << bits) as f64
}

fn sample_size() -> usize {
    if std::env::var_os("GRIDSTRIDE_TEST_LARGE").is_some() { (1 << 24) - 3 } else { 200_003 }
}

fn values(array: &Array) -> Vec<f64> {
    download(array).into_iter().collect()
}

/// The mean of `terms` must lie within four standard errors of `mean`.
#[track_caller]
fn assert_mean(terms: impl ExactSizeIterator<Item = f64>, mean: f64, variance: f64, context: &str) {
    let count = terms.len() as f64;
    let errors = (terms.sum::<f64>() / count - mean) / (variance / count).sqrt();
    assert!(errors.abs() < 4.0, "{context} is {errors} standard errors off");
}

/// Kolmogorov–Smirnov, at the level of 0.1 percent.
#[track_caller]
fn assert_distribution(mut sample: Vec<f64>, cumulative: fn(f64) -> f64, context: &str) {
    sample.sort_by(f64::total_cmp);
    let count = sample.len() as f64;
    let gaps = sample.iter().enumerate().map(|(rank, &x)| (cumulative(x) - (rank as f64 + 0.5) / count).abs());
    let statistic = (gaps.fold(0.0, f64::max) + 0.5 / count) * count.sqrt();
    assert!(statistic < 1.95, "{context}: the statistic is {statistic}");
}

/// From Random123's `kat_vectors`.
#[test]
fn the_reference_gives_the_published_answers() {
    assert_eq!(reference([0, 0], [0, 0]), [0x6b20_0159, 0x99ba_4efe]);
    assert_eq!(reference([u32::MAX; 2], [u32::MAX; 2]), [0x1cb9_96fc, 0xbb00_2be7]);
    assert_eq!(reference([0x243f_6a88, 0x85a3_08d3], [0x1319_8a2e, 0x0370_7344]), [0xc492_3a9c, 0x483d_f7a0]);
}

#[test]
fn uniform_has_the_bits_of_the_reference() {
    for device in devices() {
        for (dtype, bits) in FLOATS.into_iter().filter(|&(dtype, _)| device.info().dtypes().contains(&dtype)) {
            for seed in [0, 1, 1 << 32, 0x0370_7344_1319_8a2e, u64::MAX] {
                let want: Vec<f64> = (0..7 * 331).map(|index| fraction(index, seed, 0, bits)).collect();
                let got = Array::uniform(device, [7, 331], seed, dtype);
                assert_eq!((got.shape(), got.dtype()), (&[7, 331][..], dtype));
                assert!(values(&got) == want, "{}: {dtype}, seed {seed}", device.info());
            }
        }
    }
}

#[test]
fn normal_is_the_box_muller_transform_of_the_reference() {
    for device in devices() {
        let precise = values(&Array::normal(&Device::cpu(), [2000], 9, DType::F64));
        for (index, got) in precise.iter().enumerate() {
            let radius = (-2.0 * (1.0 - fraction(index, 9, 0, 53)).ln()).sqrt();
            assert!((got - radius * ((fraction(index, 9, 1, 53) - 0.5) * std::f64::consts::TAU).sin()).abs() < 1e-14);
        }
        for (index, got) in values(&Array::normal(device, [2000], 9, DType::F32)).into_iter().enumerate() {
            let tail = (fraction(index, 9, 0, 32) * 4294967296.0) as f32 + 0.5;
            let radius = (-2.0 * (f64::from(tail) / 4294967296.0).ln()).sqrt();
            let want = radius * ((fraction(index, 9, 1, 24) - 0.5) * std::f64::consts::TAU).sin();
            assert!((got - want).abs() < 2e-6, "{}: element {index} is {got}, not {want}", device.info());
        }
    }
}

#[test]
fn uniform_passes_moment_and_kolmogorov_smirnov_tests() {
    for device in devices() {
        let context = device.info().to_string();
        let [x, y] = [1, 2].map(|seed| values(&Array::uniform(device, [sample_size()], seed, DType::F32)));
        assert!(x.iter().all(|x| (0.0..1.0).contains(x)), "{context}");
        let moment = |power: i32| 1.0 / f64::from(power + 1);
        for power in 1..=4 {
            let variance = moment(2 * power) - moment(power).powi(2);
            assert_mean(x.iter().map(|x| x.powi(power)), moment(power), variance, &context);
        }
        for (other, name) in [(&x[1..], "the next element"), (&y[..], "the next seed")] {
            let products = x.iter().zip(other).map(|(a, b)| (a - 0.5) * (b - 0.5));
            assert_mean(products, 0.0, 1.0 / 144.0, &format!("{context}: the covariance with {name}"));
        }
        assert_distribution(x, |x| x, &context);
    }
}

#[test]
fn normal_passes_moment_and_kolmogorov_smirnov_tests() {
    for device in devices() {
        for dtype in [DType::F32, DType::F64].into_iter().filter(|&dtype| device.info().dtypes().contains(&dtype)) {
            let context = format!("{}, {dtype}", device.info());
            let x = values(&Array::normal(device, [sample_size()], 3, dtype));
            for (power, moment, variance) in [(1, 0.0, 1.0), (2, 1.0, 2.0), (3, 0.0, 15.0), (4, 3.0, 96.0)] {
                assert_mean(x.iter().map(|x| x.powi(power)), moment, variance, &context);
            }
            let beyond_three = libm::erfc(3.0 / 2_f64.sqrt());
            assert_mean(x.iter().map(|x| f64::from(x.abs() > 3.0)), beyond_three, beyond_three, &context);
            assert_distribution(x, |x| libm::erfc(-x / 2_f64.sqrt()) / 2.0, &context);
        }
    }
}

#[test]
fn views_show_the_same_numbers() {
    for device in devices() {
        let view = Array::uniform(device, [9, 14], 5, DType::F32).slice(s![1..;3, 2..]).t();
        let indices = (2..14).flat_map(|column| [1, 4, 7].map(|row| row * 14 + column));
        assert_eq!(values(&view), indices.map(|index| fraction(index, 5, 0, 24)).collect::<Vec<_>>());
        assert_eq!(values(&Array::uniform(device, [], 5, DType::F32)), [fraction(0, 5, 0, 24)]);
        assert!(values(&Array::normal(device, [3, 0], 5, DType::F32)).is_empty());
    }
}

#[test]
fn they_fuse_and_a_new_seed_compiles_nothing() {
    for name in backends() {
        // A device of its own, whose counters no other test moves.
        let device = Device::open(name).unwrap();
        let step = |seed: u64| {
            let keep = Array::uniform(&device, [64, 10], seed, DType::F32).less(0.9);
            (Array::normal(&device, [64, 10], !seed, DType::F32) * keep).eval().unwrap();
            device.counters()
        };
        let (first, second) = (step(0), step(0x1234_5678_9abc_def0));
        assert_eq!((first.launches, second.launches), (1, 2), "{name}");
        assert_eq!(second.kernels_compiled, first.kernels_compiled, "{name}");
        assert_eq!((second.bytes_uploaded, second.bytes_downloaded), (0, 0), "{name}");
    }
}

#[test]
fn integer_types_are_refused() {
    let error = Array::uniform(&Device::cpu(), [3], 0, DType::I32).check().unwrap_err();
    assert_eq!((error.kind(), error.message()), (ErrorKind::Type, "uniform: needs a float type, not int32"));
}

#[cfg(feature = "formula")]
#[test]
fn formulas_draw_the_same_numbers() {
    let device = Device::cpu();
    let run = |text| gridstride::formula::Formula::parse(text).unwrap().evaluate(&device, [("k", 7)]);
    assert_eq!(values(&run("uniform((1, 2), k)").unwrap()), [0, 1].map(|index| fraction(index, 7, 0, 24)));
    let normal = run("normal(5, seed=2 ** 40, dtype=float64)").unwrap();
    assert_eq!(values(&normal), values(&Array::normal(&device, [5], 1 << 40, DType::F64)));
    for text in ["uniform(3)", "uniform(3, -1)", "normal(3, 0.5)"] {
        assert!(run(text).unwrap_err().message().contains("`seed`"), "{text}");
    }
}
