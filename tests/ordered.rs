//! Scans, sorts, searches and quantiles against host references, on both sides of every tile boundary.
//!
//! With `GRIDSTRIDE_TEST_LARGE` set, sizes go up to 2^24.

use std::cmp::Ordering;

use crate::common::{Random, Storage, assert_close, assert_same, backends, devices, download, upload, wrap};
use gridstride::half::{bf16, f16};
use gridstride::ndarray::{ArrayD, Axis, IxDyn, arr1};
use gridstride::{Array, Axes, DType, ErrorKind, s};

type Host = ArrayD<f64>;

/// Shapes, each with the axis to work along.
type Shapes = Vec<(Vec<usize>, usize)>;

fn large_shapes() -> Shapes {
    if std::env::var_os("GRIDSTRIDE_TEST_LARGE").is_none() {
        return Vec::new();
    }
    let rows = [[1, 1 << 24], [1, (1 << 24) - 3], [4096, 4096], [4099, 4091], [7, 2_000_003], [1_000_003, 13]];
    let columns = [[4096, 4096], [2_000_003, 7], [13, 1_000_003], [9000, 1001]];
    rows.iter().map(|shape| (shape.to_vec(), 1)).chain(columns.iter().map(|shape| (shape.to_vec(), 0))).collect()
}

/// One line of each length, and of its two neighbours.
fn lines_around(lengths: &[usize]) -> Shapes {
    lengths.iter().flat_map(|&length| [length - 1, length, length + 1]).map(|length| (vec![length], 0)).collect()
}

/// Replaces each line along an axis.
fn map_lines(x: &Host, axis: usize, change: impl Fn(Vec<f64>) -> Vec<f64>) -> Host {
    let mut result = x.clone();
    for mut line in result.lanes_mut(Axis(axis)) {
        let changed = change(line.to_vec());
        line.assign(&arr1(&changed));
    }
    result
}

fn running(x: &Host, axis: usize, combine: impl Fn(f64, f64) -> f64) -> Host {
    let mut result = x.clone();
    result.accumulate_axis_inplace(Axis(axis), |&before, value| *value = combine(before, *value));
    result
}

fn ascending(a: f64, b: f64) -> Ordering {
    a.partial_cmp(&b).unwrap_or_else(|| a.is_nan().cmp(&b.is_nan()))
}

fn stable_order(line: &[f64], compare: impl Fn(f64, f64) -> Ordering) -> Vec<f64> {
    let mut pairs: Vec<_> = line.iter().copied().zip(0_u32..).collect();
    pairs.sort_by(|a, b| compare(a.0, b.0));
    pairs.into_iter().map(|(_, index)| index.into()).collect()
}

/// Floats of every magnitude, with many ties and special values.
fn awkward_floats(random: &mut Random, shape: &[usize]) -> Host {
    let special = [f64::NAN, -f64::NAN, 0.0, -0.0, f64::INFINITY, f64::NEG_INFINITY, 1.0, -1.0];
    Host::from_shape_simple_fn(shape, || match random.below(4) {
        0 => special[random.below(special.len())],
        1 => random.between(1.0, 1.0001),
        _ => Some(f32::from_bits(random.bits() as u32)).filter(|value| value.is_normal()).unwrap_or(2.0).into(),
    })
}

fn keys(random: &mut Random, shape: &[usize], dtype: DType) -> Host {
    match dtype {
        DType::F16 => Host::from_shape_simple_fn(shape, || f16::from_bits(random.bits() as u16).into()),
        DType::BF16 => awkward_floats(random, shape).mapv(|value| bf16::from_f64(value).into()),
        DType::F32 => awkward_floats(random, shape),
        _ => random.array(shape, dtype),
    }
}

fn sorted(values: &Host, axis: usize) -> Host {
    map_lines(values, axis, |mut line| {
        line.sort_by(|&a, &b| ascending(a, b));
        line
    })
}

fn check_sorts(values: &Host, axis: usize, dtype: DType, storage: Storage) {
    let indices = map_lines(values, axis, |line| stable_order(&line, ascending));
    let sorted = sorted(values, axis);
    let context = format!("{storage:?} {dtype} along {axis}");
    for device in devices() {
        let x = storage.view(device, values, dtype);
        assert_same(&x.argsort(axis as isize), &indices, &format!("argsort of {context}"));
        let got = x.sort(axis as isize);
        assert_same(&got, &sorted, &format!("sort of {context}"));
        let same_sign = |(got, want): (&f64, &f64)| *want != 0.0 || got.to_bits() == want.to_bits();
        assert!(download(&got).iter().zip(&sorted).all(same_sign), "{}: zeros of {context}", device.info());
    }
}

#[test]
fn cumsum_is_exact_around_every_boundary() {
    let mut shapes = lines_around(&[2, 4, 64, 1024, 4096, 8192, 16_384, 65_536, 300_000]);
    for length in [3, 4, 5, 8, 64, 65, 68, 128, 129, 1024, 4097, 4100, 16_388, 20_001] {
        shapes.extend([(vec![3, length], 1), (vec![length, 3], 0)]);
    }
    for shape in [[257, 3], [255, 64], [33, 129], [513, 31], [300, 600], [70_000, 2], [1025, 130]] {
        shapes.extend([(shape.to_vec(), 0), (shape.to_vec(), 1)]);
    }
    // Enough workgroups that each walks several tiles of its lines; then axes on both sides.
    shapes.extend([(vec![520, 8200], 0), (vec![5, 1, 7], 1), (vec![5, 700, 40], 1)]);
    let mut random = Random(1);
    for (shape, axis) in shapes.into_iter().chain(large_shapes()) {
        let values = random.array(&shape, DType::I32);
        let want = running(&values, axis, |a, b| (a as i32).wrapping_add(b as i32).into());
        for device in devices() {
            assert_same(&upload(device, &values, DType::I32).cumsum(axis as isize), &want, &format!("axis {axis}"));
        }
    }
}

#[test]
fn scans_take_views_and_fused_work() {
    let values = Random(2).array(&[3, 36, 68], DType::F32);
    let line = Random(3).array(&[20_002], DType::F32);
    for device in devices() {
        for (storage, axis) in Storage::ALL.into_iter().zip([0, 2, 1, 2, 1, 2]).chain([(Storage::Transposed, 1)]) {
            let got = storage.view(device, &values, DType::F32).cumsum(axis as isize);
            assert_same(&got, &running(&values, axis, |a, b| a + b), &format!("{storage:?} along {axis}"));
        }
        let x = upload(device, &line, DType::F32);
        let steps = (x.slice(s![1..]) - x.slice(s![..-1])).cumsum(0);
        assert!(steps.explain().unwrap().kernels().len() <= 3, "the differences are not fused");
        assert_same(&steps, &(&line.slice(s![1..]) - line[0]).into_dyn(), "a sum of differences");
        let counted = Array::ones(device, [5000], DType::I32).cumsum(0);
        assert_same(&counted, &Host::from_shape_fn(IxDyn(&[5000]), |i| i[0] as f64 + 1.0), "ones");
    }
}

#[test]
fn scans_have_the_types_of_sum() {
    let types = [DType::Bool, DType::U8, DType::U32, DType::I32];
    for (dtype, result) in types.into_iter().zip([DType::I32, DType::U32, DType::U32, DType::I32]) {
        let values = Random(4).array(&[2, 1500], dtype);
        // Odd factors never wrap to zero.
        let factors = values.mapv(|value| (value as i64 | 1) as f64);
        for device in devices() {
            let (sums, products) =
                (upload(device, &values, dtype).cumsum(1), upload(device, &factors, dtype).cumprod(1));
            assert_eq!((sums.dtype(), products.dtype()), (result, result));
            assert_same(&sums, &running(&values, 1, |a, b| wrap(a as i128 + b as i128, result)), "cumsum");
            assert_same(&products, &running(&factors, 1, |a, b| wrap(a as i128 * b as i128, result)), "cumprod");
        }
    }
}

#[test]
fn float_scans_are_accurate_and_pass_nan_forward_only() {
    let mut random = Random(5);
    let terms = Host::from_shape_simple_fn(IxDyn(&[1_000_001]), || random.between(0.0, 1.0));
    let mut factors = Host::from_shape_simple_fn(IxDyn(&[70_001]), || [-1.0, 1.0][random.below(2)]);
    (factors[9], factors[5000], factors[60_000], factors[69_000]) = (0.5, 3.0, f64::INFINITY, f64::NAN);
    for device in devices() {
        assert_close(&upload(device, &terms, DType::F32).cumsum(0), &running(&terms, 0, |a, b| a + b), 1e-6, "terms");
        let x = upload(device, &factors, DType::F32);
        assert_same(&x.cumprod(0), &running(&factors, 0, |a, b| a * b), "cumprod");
        assert_same(&x.cumsum(0), &running(&factors, 0, |a, b| a + b), "cumsum");
    }
}

#[test]
fn sorts_are_stable_around_every_boundary() {
    let mut shapes = lines_around(&[2, 4, 256, 512, 1024, 2048, 3840, 7680, 32_768]);
    shapes.extend([[257, 2], [129, 3], [65, 17], [3, 700], [3, 2049], [5, 7681], [40_000, 9]].map(|s| (s.to_vec(), 1)));
    shapes.extend([(vec![300_007], 0), (vec![37, 70], 0), (vec![4000, 3], 0)]);
    let mut random = Random(6);
    for (shape, axis) in shapes.into_iter().chain(large_shapes()) {
        check_sorts(&awkward_floats(&mut random, &shape), axis, DType::F32, Storage::Dense);
    }
}

#[test]
fn sorts_order_every_narrow_type() {
    for length in [301, 4001] {
        check_sorts(&keys(&mut Random(7), &[2, length], DType::U8), 1, DType::U8, Storage::Dense);
        for dtype in [DType::Bool, DType::I32, DType::U32, DType::F16, DType::BF16] {
            let values = keys(&mut Random(7), &[2, length], dtype);
            for device in devices() {
                assert_same(&upload(device, &values, dtype).sort(1), &sorted(&values, 1), dtype.name());
            }
        }
    }
}

/// The work has a branch on its divisor, which PoCL can take for one that the idle threads follow too.
#[test]
fn a_short_row_of_fused_remainders_sorts() {
    for device in devices() {
        let sorted = (Array::arange(device, 0, 5, 1, DType::I32) % 3).sort(0);
        assert_eq!(sorted.to_vec::<i32>().unwrap(), [0, 0, 1, 1, 2], "{}", device.info());
    }
}

#[test]
fn both_words_of_wide_elements_count() {
    let mut random = Random(13);
    for length in [1024, 1025, 9000] {
        // Half of them share a few high words, so that the low word decides.
        let mut draw = || random.bits() & [u64::MAX, 0xc000_0000_ffff_ffff][random.below(2)];
        let integers: Vec<_> = (0..length).map(|_| draw() as i64).collect();
        let mut order: Vec<_> = (0..length as i32).collect();
        order.sort_by_key(|&index| integers[index as usize]);
        let mut ranks = vec![0; length];
        (0..).zip(&order).for_each(|(rank, &index)| ranks[index as usize] = rank);
        let add = |total: &mut i64, &term: &i64| {
            *total = total.wrapping_add(term);
            Some(*total)
        };
        let sums: Vec<_> = integers.iter().scan(0, add).collect();
        let floats = awkward_floats(&mut random, &[length]).mapv(|value| value * (1.0 + random.between(0.0, 1e-9)));
        for device in devices() {
            let x = Array::from_slice(device, [length], &integers);
            let indices = x.argsort(0);
            assert_eq!(indices.to_vec::<i32>().unwrap(), order, "{}", device.info());
            assert_eq!(x.take(&indices, 0).searchsorted(&x).to_vec::<i32>().unwrap(), ranks, "{}", device.info());
            assert_eq!(x.cumsum(0).to_vec::<i64>().unwrap(), sums, "{}", device.info());
            assert_same(&upload(device, &floats, DType::F64).sort(0), &sorted(&floats, 0), "float64");
        }
    }
}

#[test]
fn halves_add_up_in_f32_and_doubles_in_f64() {
    // A total in f16 would stop at 2048, and one in f32 would lose the small part.
    for (dtype, term, tolerance) in [(DType::F16, 1.0, 5e-4), (DType::F64, 1.0 + 2_f64.powi(-30), 0.0)] {
        let terms = Host::from_elem(IxDyn(&[5000]), term);
        for device in devices() {
            let sums = upload(device, &terms, dtype).cumsum(0);
            assert_eq!(sums.dtype(), dtype);
            assert_close(&sums, &running(&terms, 0, |a, b| a + b), tolerance, dtype.name());
        }
    }
}

#[test]
fn sorts_take_views_and_runs_of_one_key() {
    for (storage, axis) in Storage::ALL.into_iter().zip([1, 2, 0, 2, 1, 2]) {
        check_sorts(&awkward_floats(&mut Random(8), &[3, 5, 19]), axis, DType::F32, storage);
    }
    for storage in Storage::ALL {
        check_sorts(&awkward_floats(&mut Random(9), &[2, 3900]), 1, DType::F32, storage);
    }
    // NaN has the key that pads a tile.
    for (fill, length) in [(f64::NAN, 1500), (f64::NAN, 9000), (1.0, 9000)] {
        check_sorts(&Host::from_elem(IxDyn(&[length]), fill), 0, DType::F32, Storage::Dense);
    }
    for device in devices() {
        for length in [100, 5000] {
            let x = -Array::arange(device, 0, length, 1, DType::F32);
            let want = Host::from_shape_fn(IxDyn(&[length]), |i| (length - 1 - i[0]) as f64);
            assert_same(&x.argsort(0), &want, "argsort of fused work");
            assert_same(&x.sort(0), &-want, "sort of fused work");
        }
    }
}

#[test]
fn top_k_puts_nan_first_and_keeps_ties_in_order() {
    for (shape, axis, k) in [([4, 50], 1, 7), ([50, 4], 0, 50), ([2, 9000], 1, 3000), ([2, 5], 1, 0)] {
        let values = awkward_floats(&mut Random(10), &shape);
        let order = |line: &[f64]| stable_order(line, |a, b| ascending(b, a));
        let first = |all: Host| all.slice_axis(Axis(axis), (0..k).into()).to_owned();
        let indices = first(map_lines(&values, axis, |line| order(&line)));
        let largest = first(map_lines(&values, axis, |line| order(&line).iter().map(|&i| line[i as usize]).collect()));
        for device in devices() {
            let got = upload(device, &values, DType::F32).top_k(k, axis as isize);
            assert_same(&got.0, &largest, "values");
            assert_same(&got.1, &indices, "indices");
        }
    }
}

#[test]
fn a_few_of_many_are_those_of_a_stable_sort() {
    let mut random = Random(12);
    let mut cases =
        vec![(awkward_floats(&mut random, &[2, 9001]), 1, 5), (awkward_floats(&mut random, &[5003, 2]), 0, 1)];
    // Blocks of NaN alone come before the only numbers, and the last of those lies past the last whole block.
    let mut sparse = Host::from_elem(IxDyn(&[4099]), f64::NAN);
    [(3000, f64::INFINITY), (3500, f64::INFINITY), (4098, 1.0)].into_iter().for_each(|(k, value)| sparse[[k]] = value);
    cases
        .extend([(sparse, 0, 4), (Host::from_shape_simple_fn(IxDyn(&[150_001]), || random.between(-1.0, 1.0)), 0, 20)]);
    for (values, axis, k) in cases {
        let first = |compare: fn(f64, f64) -> Ordering| {
            map_lines(&values, axis, |line| stable_order(&line, compare))
                .slice_axis(Axis(axis), (0..k).into())
                .to_owned()
        };
        let (largest, smallest) = (first(|a, b| ascending(b, a)), first(ascending));
        for device in devices() {
            let x = upload(device, &values, DType::F32);
            assert_same(&x.top_k(k, axis).1, &largest, "the largest");
            assert_same(&x.bottom_k(k, axis).1, &smallest, "the smallest");
        }
    }
}

#[test]
fn searchsorted_counts_the_elements_before() {
    let mut random = Random(11);
    for (dtype, length) in
        [0, 1, 2, 255, 256, 257].map(|n| (DType::F32, n)).into_iter().chain([(DType::U32, 99), (DType::U8, 99)])
    {
        let mut elements: Vec<_> = keys(&mut random, &[length], dtype).into_iter().collect();
        elements.sort_by(|&a, &b| ascending(a, b));
        let mut values = keys(&mut random, &[3, 1500], dtype);
        values.iter_mut().zip(&elements).for_each(|(value, &element)| *value = element);
        let count = |before: fn(Ordering) -> bool| {
            values.mapv(|value| elements.iter().filter(|&&element| before(ascending(element, value))).count() as f64)
        };
        for device in devices() {
            let sorted = Storage::Reversed.view(device, &arr1(&elements).into_dyn(), dtype);
            let wanted = Storage::Transposed.view(device, &values, dtype);
            assert_same(&sorted.searchsorted(&wanted), &count(Ordering::is_lt), "left");
            assert_same(&sorted.searchsorted_right(&wanted), &count(Ordering::is_le), "right");
        }
    }
    for device in devices() {
        let evens = Array::arange(device, 0, 4000, 2, DType::I32);
        assert_eq!(evens.searchsorted(evens.slice(s![..;999]) + 1).to_vec::<i32>().unwrap(), [1, 1000, 1999]);
        assert_eq!(Array::from_slice(device, [3], &[1, 2, 3]).searchsorted(2.5).item::<i32>().unwrap(), 2);
    }
}

#[test]
fn quantiles_interpolate_between_ranks() {
    // A shuffle of 0, 1, 2 and so on has the quantile q * (n - 1).
    let shuffled =
        Host::from_shape_fn(IxDyn(&[6, 2, 500]), |i| ((i[0] * 500 + i[2]) * 7 % 3000 + 10_000 * i[1]) as f64);
    let shares = [0.0, 0.1, 0.5, 0.75, 1.0];
    let want = Host::from_shape_fn(IxDyn(&[5, 2]), |i| shares[i[0]] * 2999.0 + 10_000.0 * i[1] as f64);
    for device in devices() {
        let x = upload(device, &shuffled, DType::I32);
        assert_close(&x.quantiles(&shares, [2, 0]), &want, 1e-6, "quantiles");
        let middle = Host::from_shape_vec(IxDyn(&[1, 2, 1]), vec![1499.5, 11_499.5]).unwrap();
        assert_same(&x.median(Axes::kept([0, -1])), &middle, "median");

        let (inf, nan, max) = (f32::INFINITY, f32::NAN, f32::MAX);
        let rows = [4.0, 1.0, 3.0, 2.0, 1.0, nan, 3.0, 2.0, inf, 1.0, inf, inf, max, max, max, max];
        let rows = Array::from_slice(device, [4, 4], &rows);
        assert_same(&rows.median(1), &arr1(&[2.5, nan, inf, max]).mapv(f64::from).into_dyn(), "median");
        assert_same(&rows.quantile(0.0, 1), &arr1(&[1.0, nan, 1.0, max]).mapv(f64::from).into_dyn(), "quantile");
        assert!(Array::zeros(device, [0], DType::F32).median(..).item::<f32>().unwrap().is_nan());
    }
}

#[test]
fn ten_runs_give_the_same_bits_without_the_host() {
    let shapes = [(vec![100_003], 0), (vec![3, 20_001], 1), (vec![600, 70], 0)];
    for (shape, axis) in shapes.into_iter().chain(large_shapes().into_iter().skip(1).step_by(3)) {
        let mut random = Random(12);
        let values = Host::from_shape_simple_fn(shape, || random.between(-1.0, 1.0));
        for name in backends() {
            // A device of its own, whose counters no other test moves.
            let device = gridstride::Device::open(name).unwrap();
            let (x, axis) = (upload(&device, &values, DType::F32), axis as isize);
            let run = || {
                let (results, before) = ([x.cumsum(axis), x.sort(axis), x.argsort(axis)], device.counters());
                gridstride::eval(&results).unwrap();
                assert_eq!(device.counters().bytes_downloaded, before.bytes_downloaded);
                results.map(|result| download(&result).mapv(f64::to_bits))
            };
            let first = run();
            assert!((1..10).all(|_| run() == first), "{}: shape {:?}", device.info(), x.shape());
        }
    }
}

#[test]
fn bad_calls_name_their_cause_and_empty_arrays_pass() {
    for device in devices() {
        let x = Array::zeros(device, [2, 3], DType::I32);
        let unsigned = Array::zeros(device, [2], DType::U32);
        for (failed, kind, message) in [
            (x.cumsum(2), ErrorKind::Index, "cumsum: axis 2 is out of range"),
            (x.argsort(-3), ErrorKind::Index, "argsort: axis -3 is out of range"),
            (x.top_k(4, 1).0, ErrorKind::Shape, "top_k: shape [2, 3] has fewer than 4"),
            (x.top_k(1, 5).1, ErrorKind::Index, "top_k: axis 5 is out of range"),
            (
                x.searchsorted(1),
                ErrorKind::Shape,
                "searchsorted: the sorted array needs one axis, but has shape [2, 3]",
            ),
            (unsigned.searchsorted(&x), ErrorKind::Type, "searchsorted: int32 and uint32"),
            (x.quantile(50.0, ..), ErrorKind::Argument, "quantile: q must be from 0 to 1, not 50"),
            (x.quantile(f64::NAN, ..), ErrorKind::Argument, "quantile: q must be from 0 to 1, not NaN"),
            (x.median([0, 0]), ErrorKind::Index, "median: axis 0 is repeated"),
        ] {
            let error = failed.check().unwrap_err();
            assert!(error.kind() == kind && error.message().starts_with(message), "{error:?}");
            assert_eq!(error.location().unwrap().file(), file!());
        }
        let (empty, nothing) = (Array::zeros(device, [0, 3], DType::F32), Host::zeros(IxDyn(&[0, 3])));
        for axis in [0, 1] {
            for result in [empty.cumsum(axis), empty.cumprod(axis), empty.sort(axis), empty.argsort(axis)] {
                assert_same(&result, &nothing, "an empty array");
            }
        }
    }
}
