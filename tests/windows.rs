//! Convolution, pooling and correlation against plain loops. Most inputs are whole numbers, so results match exactly.
//!
//! With `GRIDSTRIDE_TEST_LARGE` set, the largest arrays have about 2^24 elements.

mod expected;

use crate::common::{Random, Storage, assert_close, assert_same, backends, check_property, devices, download, upload};
use expected::{Window, expected_conv, expected_correlation, expected_max, expected_mean};
use gridstride::ndarray::{ArrayD, indices};
use gridstride::{Array, Backend, Conv2d, DType, Device, DeviceKind, ErrorKind, Pool2d};
use proptest::array::{uniform2, uniform4};
use proptest::collection::vec;
use proptest::sample::select;

/// The algorithms of an operation among an array's pending work.
fn algorithms(array: &Array, operation: &str) -> Vec<String> {
    let explanation = array.explain().unwrap();
    let choices = explanation.kernels().iter().flat_map(|kernel| kernel.choices());
    choices.filter(|choice| choice.operation() == operation).map(|choice| choice.algorithm().into()).collect()
}

/// Images, filters and groups, with the algorithm that they are meant to reach.
type Convolution = ([usize; 4], usize, Window, usize, &'static str);

fn weights_shape(&(shape, filters, window, groups, _): &Convolution) -> [usize; 4] {
    [filters, shape[1] / groups, window.size[0], window.size[1]]
}

#[track_caller]
fn check_conv(case: Convolution, storages: [Storage; 2], dtype: DType) {
    let (mut random, (shape, _, window, groups, algorithm)) = (Random(1), case);
    let [x, w] = [shape, weights_shape(&case)].map(|shape| random.array(&shape, dtype));
    let want = expected_conv(&x, &w, window, groups, dtype);
    for device in devices() {
        let got = storages[0].view(device, &x, dtype).conv2d(&storages[1].view(device, &w, dtype), window.conv(groups));
        // A GPU's implicit product cuts long windows into parts by itself.
        let long = algorithm == "split_channels" || (algorithm == "reduction" && w.shape()[0] / groups >= 8);
        let algorithm = if long && device.info().backend() != Backend::Cpu { "implicit_gemm" } else { algorithm };
        if dtype == DType::F32 && !algorithm.is_empty() {
            assert!(algorithms(&got, "conv2d").iter().any(|name| name == algorithm), "{}", got.explain().unwrap());
        }
        assert_same(&got, &want, &format!("{case:?} {storages:?} in {dtype}"));
        assert_eq!(got.dtype(), dtype);
    }
}

const SKEWED: Window = Window { size: [3, 2], stride: [2, 1], padding: [1, 3], dilation: [1, 2] };

#[test]
fn convolutions_with_any_options_match_plain_loops() {
    let options = (uniform2(1..=4_usize), uniform2(1..=3_usize), uniform2(0..=4_usize), uniform2(1..=3_usize));
    let storages = uniform2(select(&Storage::ALL[..]));
    let strategy = (uniform4(1..=3_usize), uniform2(1..=13_usize), select(&[1, 2, 8, 11, 65][..]), options, storages);
    check_property(1, 10, strategy, |device, (counts, [height, width], filters, options, storages)| {
        let ([images, groups, channels, seed], (size, stride, padding, dilation)) = (counts, options);
        let (mut random, window) = (Random(seed as u64), Window { size, stride, padding, dilation });
        let x = random.array(&[images, groups * channels, height, width], DType::F32);
        let w = random.array(&[groups * filters, channels, size[0], size[1]], DType::F32);
        let weights = storages[1].view(device, &w, DType::F32);
        let got = storages[0].view(device, &x, DType::F32).conv2d(&weights, window.conv(groups));
        if window.places(x.shape()).contains(&0) {
            assert_eq!(got.check().unwrap_err().kind(), ErrorKind::Shape);
        } else {
            assert_same(&got, &expected_conv(&x, &w, window, groups, DType::F32), "conv2d");
        }
    });
}

#[test]
fn each_algorithm_takes_the_convolutions_meant_for_it() {
    let cases = [
        ([2, 6, 9, 7], 18, SKEWED, 2, "implicit_gemm"),
        // One window in each image, so that neighbouring columns of the product are far apart in the result.
        ([8, 2, 3, 3], 8, Window::square(3, 1, 0), 1, "implicit_gemm"),
        // More filters and more taps than one patch on the CPU has.
        ([1, 62, 5, 4], 520, Window::square(3, 1, 1), 2, "implicit_gemm"),
        ([1, 101, 5, 5], 9, Window::square(3, 1, 1), 1, "split_channels"),
        ([2, 5, 9, 7], 10, SKEWED, 5, "direct"),
        ([1, 4, 20, 21], 4, Window::square(17, 2, 1), 2, "reduction"),
        ([1, 1, 183, 182], 8, Window::square(182, 1, 0), 1, "reduction"),
    ];
    for case in cases {
        check_conv(case, [Storage::Dense; 2], DType::F32);
        check_conv(case, [Storage::Reversed, Storage::Offset], DType::F32);
    }
}

/// The shapes of a weight gradient.
#[test]
fn large_windows_with_few_results_are_summed_in_parts() {
    let dilated = Window { size: [13, 11], stride: [1, 1], padding: [1, 2], dilation: [2, 2] };
    for case in [([5, 6, 20, 23], 9, Window::square(20, 1, 1), 1, ""), ([3, 14, 26, 22], 16, dilated, 2, "")] {
        check_conv(case, [Storage::ColumnMajor, Storage::Reversed], DType::F32);
        for device in devices().iter().filter(|device| device.info().backend() != Backend::Cpu) {
            let [x, w] = [case.0, weights_shape(&case)].map(|shape| Array::ones(device, shape, DType::F32));
            assert_eq!(algorithms(&x.conv2d(&w, case.2.conv(case.3)), "sum").len().min(1), 1, "{case:?}");
        }
    }
}

#[test]
fn convolutions_keep_their_type() {
    for dtype in [DType::I32, DType::U8, DType::Bool] {
        check_conv(([2, 3, 6, 5], 9, SKEWED, 1, ""), [Storage::Dense; 2], dtype);
        check_conv(([2, 3, 6, 5], 3, SKEWED, 3, ""), [Storage::Dense; 2], dtype);
    }
}

#[test]
fn halves_are_summed_in_f32_and_wide_types_keep_their_bits() {
    let window = Window::square(3, 2, 1);
    for dtype in [DType::F16, DType::BF16, DType::F64, DType::I64] {
        // Past what f32 holds exactly.
        let offset = if dtype.size() == 8 { 2_f64.powi(30) } else { 0.0 };
        let mut random = Random(12);
        let x = random.array(&[2, 4, 7, 6], dtype) - offset;
        let [wide, depthwise] = [[8, 4, 3, 3], [4, 1, 3, 3]].map(|shape| random.array(&shape, dtype));
        for device in devices() {
            let images = upload(device, &x, dtype);
            for (w, groups) in [(&wide, 1), (&depthwise, 4)] {
                let got = images.conv2d(&upload(device, w, dtype), window.conv(groups));
                assert_same(&got, &expected_conv(&x, w, window, groups, dtype), &format!("{groups} groups of {dtype}"));
                assert_eq!(got.dtype(), dtype);
            }
            assert_same(&images.max_pool2d(window.pool()), &expected_max(&x, window, dtype), dtype.name());
        }
    }
}

/// A real GPU may have matrix units for these.
#[test]
fn halves_with_many_filters() {
    let cases = [
        ([2, 16, 13, 12], 40, Window::square(3, 1, 1), 1, ""),
        ([3, 14, 11, 9], 72, SKEWED, 2, ""),
        ([1, 40, 15, 17], 136, Window::square(3, 2, 0), 1, ""),
        ([2, 24, 12, 12], 16, Window::square(1, 1, 0), 1, ""),
        ([9, 32, 10, 10], 32, Window::square(8, 1, 0), 1, ""),
    ];
    for case @ (shape, _, window, groups, _) in cases {
        let mut random = Random(13);
        for (dtype, storage) in [(DType::F16, Storage::Dense), (DType::BF16, Storage::Reversed)] {
            let [x, w] = [shape, weights_shape(&case)].map(|shape| random.array(&shape, dtype));
            let want = expected_conv(&x, &w, window, groups, dtype);
            for device in devices().iter().filter(|device| device.info().kind() != DeviceKind::Emulated) {
                let got = storage.view(device, &x, dtype).conv2d(&storage.view(device, &w, dtype), window.conv(groups));
                let has_units =
                    device.info().name().starts_with("NVIDIA H") && device.info().backend() == Backend::OpenCl;
                assert!(algorithms(&got, "conv2d").contains(&"matrix_units".into()) || !has_units, "{case:?}");
                assert_same(&got, &want, &format!("{case:?} in {dtype}"));
            }
        }
    }
}

#[test]
fn a_bias_and_an_activation_run_in_the_kernel_and_nothing_else_is_stored() {
    let mut random = Random(2);
    for (width, groups) in [(8, 1), (7, 1), (8, 2), (7, 16)] {
        let window = Window::square(3, 1, 1);
        let shapes = [[2, 16, 5, width], [16, 16 / groups, 3, 3], [1, 16, 1, 1], [2, 16, 5, width]];
        let values = shapes.map(|shape| random.array(&shape, DType::F32));
        let want = expected_conv(&values[0], &values[1], window, groups, DType::F32) + &values[2];
        let want = want.mapv(|value| value.max(0.0)) + &values[3];
        for name in backends() {
            // A device of its own, whose counters no other test moves.
            let device = Device::open(name).unwrap();
            let [x, w, bias, skip] = values.each_ref().map(|values| upload(&device, values, DType::F32));
            let (before, y) = (device.counters(), (x.conv2d(&w, window.conv(groups)) + bias).relu() + skip);
            y.eval().unwrap();
            let after = device.counters();
            assert_eq!((after.launches - before.launches, after.allocations - before.allocations), (1, 1), "{name}");
            assert_eq!((after.bytes_uploaded, after.bytes_downloaded), (before.bytes_uploaded, 0), "{name}");
            assert_same(&y, &want, &format!("width {width} in {groups} groups"));
        }
    }
}

#[test]
fn pooling_with_any_options_matches_plain_loops() {
    let options = (uniform2(1..=4_usize), uniform2(1..=3_usize), uniform2(select(&[0, 0, 1, 4][..])));
    let dtypes = select(&[DType::F32, DType::F32, DType::I32, DType::U8, DType::Bool][..]);
    let strategy = (uniform2(1..=3_usize), uniform2(4..=13_usize), options, select(&Storage::ALL[..]), dtypes);
    check_property(2, 8, strategy, |device, (planes, extents, (size, stride, padding), storage, dtype)| {
        let window = Window { size, stride, padding, dilation: [1; 2] };
        let values = Random(3).array(&[planes, extents].concat(), dtype);
        let largest = storage.view(device, &values, dtype).max_pool2d(window.pool());
        assert_same(&largest, &expected_max(&values, window, dtype), "max_pool2d");
        assert_eq!(largest.dtype(), dtype);
        // Small, so that the sums are exact.
        let values = values.mapv(|value| value % 256.0);
        let mean = storage.view(device, &values, dtype).avg_pool2d(window.pool());
        assert_close(&mean, &expected_mean(&values, window), 1e-6, "avg_pool2d");
    });
}

#[test]
fn nan_and_infinity_reach_only_the_windows_that_hold_them() {
    let mut values = Random(4).array(&[1, 2, 24, 22], DType::F32);
    values[[0, 0, 0, 0]] = f64::NAN;
    values[[0, 1, 23, 21]] = f64::INFINITY;
    for window in [Window::square(2, 2, 0), Window::square(3, 2, 1), Window::square(17, 5, 2)] {
        let w = Random(5).array(&[8, 2, window.size[0], window.size[1]], DType::F32);
        for device in devices() {
            let x = upload(device, &values, DType::F32);
            assert_same(&x.max_pool2d(window.pool()), &expected_max(&values, window, DType::F32), "max_pool2d");
            assert_close(&x.avg_pool2d(window.pool()), &expected_mean(&values, window), 1e-6, "avg_pool2d");
            let got = x.conv2d(&upload(device, &w, DType::F32), window.conv(1));
            assert_same(&got, &expected_conv(&values, &w, window, 1, DType::F32), "conv2d");
        }
    }
}

#[test]
fn correlations_of_any_rank_match_plain_loops() {
    let dtypes = select(&[DType::F32, DType::F32, DType::I32, DType::U8][..]);
    let strategy = (vec(uniform2(1..=6_usize), 0..=4), uniform2(select(&Storage::ALL[..])), dtypes);
    check_property(3, 8, strategy, |device, (extents, storages, dtype)| {
        let mut random = Random(6);
        let [a, b] = [0, 1].map(|k| random.array(&extents.iter().map(|pair| pair[k]).collect::<Vec<_>>(), dtype));
        let got = storages[0].view(device, &a, dtype).correlate(&storages[1].view(device, &b, dtype));
        assert_same(&got, &expected_correlation(&a, &b, dtype), "correlate");
        assert_eq!(got.dtype(), dtype);
    });
}

#[test]
fn a_volume_is_converted_once_for_a_deep_filter() {
    for name in backends() {
        let device = Device::open(name).unwrap();
        let volume = Array::from_slice(&device, [32, 16, 16], &[3_u8; 8192]);
        let got = volume.correlate(&Array::from_slice(&device, [16, 1, 1], &[0.5_f32; 16]));
        assert_same(&got, &ArrayD::from_elem(vec![17, 16, 16], 24.0), "sums of 16 planes");
        assert!(device.counters().peak_bytes_in_use < 8192 * 12, "{name}");
    }
}

/// Compares a result for fractions with the reference, and then with nine more runs bit for bit.
#[track_caller]
fn check_runs(inputs: &[&ArrayD<f64>], want: &ArrayD<f64>, context: &str, compute: impl Fn(&[Array]) -> Array) {
    for device in devices() {
        let inputs: Vec<_> = inputs.iter().map(|values| upload(device, values, DType::F32)).collect();
        let bits = |array: &Array| array.to_vec::<f32>().unwrap().into_iter().map(f32::to_bits).collect::<Vec<_>>();
        let first = compute(&inputs);
        assert_close(&first, want, 2e-5, context);
        let first = bits(&first);
        for run in 1..10 {
            assert!(bits(&compute(&inputs)) == first, "{}: run {run} of {context} differs", device.info());
        }
    }
}

fn fractions(seed: u64, shape: &[usize]) -> ArrayD<f64> {
    let mut random = Random(seed);
    ArrayD::from_shape_simple_fn(shape, || random.between(-1.0, 1.0))
}

fn sized<T>(usual: T, large: T) -> T {
    if std::env::var_os("GRIDSTRIDE_TEST_LARGE").is_some() { large } else { usual }
}

#[test]
fn convolutions_over_many_workgroups_are_right_and_repeat() {
    let three = Window::square(3, 1, 1);
    let cases: [Convolution; 5] = [
        // Enough columns for the widest tile, in whole quads; then enough rows for the tallest, in ragged ones.
        (sized([2, 1, 128, 128], [16, 4, 256, 256]), sized(8, 16), three, 1, ""),
        (sized([1, 1, 127, 131], [3, 3, 201, 211]), sized(65, 131), Window { stride: [1, 1], ..SKEWED }, 1, ""),
        (sized([1, 67, 7, 9], [2, 515, 7, 9]), sized(9, 70), three, 1, ""),
        (sized([3, 7, 45, 51], [7, 37, 251, 257]), sized(7, 37), three, sized(7, 37), ""),
        (sized([2, 3, 61, 67], [2, 3, 1671, 1669]), 2, SKEWED, 1, ""),
    ];
    for case @ (shape, _, window, groups, _) in cases {
        let (x, w) = (fractions(7, &shape), fractions(8, &weights_shape(&case)));
        // Scaled as in a network, so that results and their rounding errors do not grow with the window.
        let scale = ((w.len() / w.shape()[0]) as f32).sqrt();
        let w = w.mapv(|weight| f64::from(weight as f32 / scale));
        let want = expected_conv(&x, &w, window, groups, DType::F32);
        check_runs(&[&x, &w], &want, &format!("{case:?}"), |given| given[0].conv2d(&given[1], window.conv(groups)));
    }
}

#[test]
fn pooling_over_many_workgroups_is_right_and_repeats() {
    let x = fractions(9, &sized([3, 5, 67, 71], [7, 37, 251, 257]));
    for window in [Window::square(2, 2, 0), Window::square(3, 2, 1), Window::square(33, 30, 1)] {
        let context = format!("{window:?}");
        check_runs(&[&x], &expected_max(&x, window, DType::F32), &context, |x| x[0].max_pool2d(window.pool()));
        check_runs(&[&x], &expected_mean(&x, window), &context, |x| x[0].avg_pool2d(window.pool()));
    }
}

#[test]
fn correlations_over_many_workgroups_are_right_and_repeat() {
    let cases: [[&[usize]; 2]; 4] = [
        [&[sized(50_021, (1 << 24) - 3)], &[7]],
        [&[3, 5], &sized([151, 149], [4093, 4099])],
        [&sized([23, 29, 31], [251, 257, 255]), &[2, 3, 2]],
        [&[sized(150, 4001), 3], &[4, sized(130, 4100)]],
    ];
    for shapes in cases {
        let (a, b) = (fractions(10, shapes[0]), fractions(11, shapes[1]));
        let want = expected_correlation(&a, &b, DType::F32);
        check_runs(&[&a, &b], &want, &format!("{shapes:?}"), |given| given[0].correlate(&given[1]));
    }
}

#[test]
fn empty_operands_give_empty_results_or_padding() {
    for device in devices() {
        let ones = |shape: [usize; 4]| Array::ones(device, shape, DType::F32);
        let conv = |x, w| ones(x).conv2d(&ones(w), Conv2d::new().padding(2));
        assert_eq!(download(&conv([0, 2, 3, 3], [8, 2, 3, 3])).shape(), [0, 8, 5, 5]);
        assert_eq!(download(&conv([1, 2, 3, 3], [0, 2, 3, 3])).shape(), [1, 0, 5, 5]);
        assert_same(&conv([1, 0, 3, 3], [8, 0, 3, 3]), &ArrayD::zeros(vec![1, 8, 5, 5]), "no channels");
        assert_same(&conv([1, 99, 0, 3], [8, 99, 3, 3]), &ArrayD::zeros(vec![1, 8, 2, 5]), "no rows");
        assert_eq!(download(&ones([2, 0, 6, 6]).max_pool2d(3)).shape(), [2, 0, 2, 2]);
        let padding = ones([1, 1, 0, 2]).max_pool2d(Pool2d::new(3).padding(2));
        assert_same(&padding, &ArrayD::from_elem(vec![1, 1, 1, 2], f64::NEG_INFINITY), "no rows");
        assert_same(&ones([1, 1, 2, 0]).correlate(&ones([1, 1, 2, 2])), &ArrayD::zeros(vec![1, 1, 1, 3]), "no overlap");
    }
}

#[test]
fn steps_longer_than_the_image_are_never_taken() {
    for device in devices() {
        let x = Array::arange(device, 1, 17, 1, DType::F32).reshape([1, 1, 4, 4]);
        let options = Conv2d::new().stride([1, usize::MAX]).dilation([usize::MAX, 1]);
        let y = x.conv2d(&Array::ones(device, [1, 1, 1, 2], DType::F32), options);
        assert_eq!(y.to_vec::<f32>().unwrap(), [3.0, 11.0, 19.0, 27.0]);
    }
}

#[test]
fn bad_calls_name_the_operation_and_the_cause() {
    let device = devices().iter().find(|device| device.info().backend() == Backend::Cpu).unwrap();
    let ones = |shape: &[usize]| Array::ones(device, shape, DType::F32);
    let (x, w, plain) = (ones(&[1, 4, 5, 5]), ones(&[6, 4, 3, 3]), Conv2d::new());
    let cases = [
        (ones(&[5, 5]).conv2d(&w, plain), ErrorKind::Shape, "conv2d: shape [5, 5] is not"),
        (x.conv2d(&ones(&[3, 3]), plain), ErrorKind::Shape, "weights' shape [3, 3]"),
        (x.conv2d(&w, plain.groups(2)), ErrorKind::Shape, "[1, 4, 5, 5] has 4 channels"),
        (x.conv2d(&w, plain.groups(4)), ErrorKind::Shape, "do not divide into 4 groups"),
        (x.conv2d(&w, plain.groups(0)), ErrorKind::Argument, "groups"),
        (x.conv2d(&w, plain.stride([1, 0])), ErrorKind::Argument, "stride"),
        (x.conv2d(&w, plain.dilation(3)), ErrorKind::Shape, "with dilation [3, 3] does not fit"),
        (x.conv2d(&w, plain.padding(usize::MAX)), ErrorKind::Limit, "padding"),
        (x.max_pool2d(0), ErrorKind::Argument, "max_pool2d: the window"),
        (x.avg_pool2d(6), ErrorKind::Shape, "avg_pool2d: the window [6, 6] does not fit"),
        (x.correlate(&ones(&[2])), ErrorKind::Shape, "correlate: shapes [1, 4, 5, 5] and [2]"),
    ];
    for (array, kind, text) in cases {
        let error = array.check().unwrap_err();
        assert!(error.kind() == kind && error.message().contains(text), "{error:?} lacks {text}");
        assert_eq!(error.location().unwrap().file(), file!());
    }
}

#[test]
fn the_gradient_of_max_pooling_goes_to_each_windows_winners() {
    let x = Random(7).array(&[2, 3, 9, 8], DType::F32).mapv(|value| (value / 8.0).round());
    for (size, stride, padding) in
        [([3, 3], [2, 2], [1, 1]), ([2, 2], [2, 3], [0, 0]), ([5, 3], [1, 2], [2, 0]), ([9, 8], [9, 8], [0, 0])]
    {
        let extent = |k: usize| (x.shape()[2 + k] + 2 * padding[k] - size[k]) / stride[k] + 1;
        let weights = Random(8).array(&[2, 3, extent(0), extent(1)], DType::F32);
        let mut want = ArrayD::zeros(x.shape());
        for (at, weight) in weights.indexed_iter() {
            let pixel = |k: usize, tap: usize| (at[2 + k] * stride[k] + tap).checked_sub(padding[k]);
            let pixels =
                indices(size).into_iter().filter_map(|(i, j)| Some([at[0], at[1], pixel(0, i)?, pixel(1, j)?]));
            let pixels: Vec<_> = pixels.filter(|&pixel| x.get(pixel).is_some()).collect();
            let largest = pixels.iter().map(|&pixel| x[pixel]).fold(f64::MIN, f64::max);
            let winners: Vec<_> = pixels.into_iter().filter(|&pixel| x[pixel] == largest).collect();
            winners.iter().for_each(|&pixel| want[pixel] += weight / winners.len() as f64);
        }
        for device in devices() {
            let (options, weights) =
                (Pool2d::new(size).stride(stride).padding(padding), upload(device, &weights, DType::F32));
            let got = gridstride::grad(
                |x| x.max_pool2d(options) * &weights,
                &Storage::Transposed.view(device, &x, DType::F32),
            );
            assert_close(&got.unwrap(), &want, 1e-5, &format!("windows of {size:?}"));
        }
    }
}
