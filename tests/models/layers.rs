//! The smaller functions of models: their launches, their extremes and their chances.

use gridstride::ndarray::{ArrayD, Axis, arr1};
use gridstride::{Array, Backend, Conv, Conv2d, DType, ErrorKind, Generator, Rope, Sampling, grad};

use super::{assert_refused, cost, sample, stored};
use crate::common::{Random, assert_close, devices, download, fresh_devices, upload};

#[test]
fn each_takes_a_kernel_or_two() {
    for device in fresh_devices() {
        let (x, weight) = (stored(&device, &[8, 64, 256], 1, DType::F32), stored(&device, &[256], 2, DType::F32));
        let places = Array::from_slice(&device, [64], &Vec::from_iter(0..64));
        assert_eq!(cost(&device, || x.rms_norm(-1, 1e-6) * &weight).0, 1, "{}", device.info());
        assert!(cost(&device, || x.rope(&places, Rope::new())).0 <= 2, "{}", device.info());
        assert_eq!(cost(&device, || x.dropout(0.1, &mut Generator::new(&device, 1))), (1, 0));
        for classes in [1000, 50_257] {
            let logits = stored(&device, &[64, classes], 3, DType::F32);
            // The first checks the labels.
            let (forward, _) = cost(&device, || logits.cross_entropy(&places, Some(-100)));
            let (both, scratch) = cost(&device, || grad(|x| x.cross_entropy(&places, Some(-100)), &logits).unwrap());
            assert!(
                forward <= 3 && both <= forward + 2 && scratch < 1 << 16,
                "{forward}, {both} and {scratch} on {}",
                device.info()
            );
        }
    }
}

#[test]
fn a_residual_comes_from_the_kernel_of_its_product() {
    for device in fresh_devices().into_iter().filter(|device| device.info().backend() != Backend::Cpu) {
        let [x, weights, bias] =
            [&[1, 128][..], &[128, 128], &[128]].map(|shape| stored(&device, shape, 1, DType::F16));
        let layers = || (0..3).fold(x.clone(), |x, _| &x + (x.layer_norm(-1, 1e-5).matmul(&weights.t()) + &bias));
        assert_eq!(cost(&device, || layers().layer_norm(-1, 1e-5)).0, 7, "{}", device.info());
    }
}

#[test]
fn rows_too_long_for_registers() {
    for (device, length) in devices().iter().flat_map(|device| [(device, 16_388), (device, 50_257)]) {
        let x = sample(&mut Random(1), &[3, length]) * 8.0;
        let (on_device, totals) = (upload(device, &x, DType::F32), x.exp().sum_axis(Axis(1)));
        let labels = [0, 4321, length - 1];
        let losses = ArrayD::from_shape_fn(vec![3], |row| totals[row[0]].ln() - x[[row[0], labels[row[0]]]]);
        let labels = Array::from_slice(device, [3], &labels.map(|label| label as u32));
        assert_close(&on_device.cross_entropy(&labels, None), &losses, 1e-6, "losses");
        assert_close(&(on_device.softmax(-1) * 1e3), &(x.exp() / totals.insert_axis(Axis(1)) * 1e3), 1e-5, "softmax");
    }
}

#[test]
fn losses_at_the_extremes() {
    for device in devices() {
        let rows = [[30.0, 0.0, 0.0], [-1e9, 1.0, 1.0], [f32::NEG_INFINITY, 0.0, 0.0], [f32::NAN; 3]];
        let logits = Array::from_slice(device, [4, 3], rows.as_flattened());
        let labels = Array::from_slice(device, [4], &[0, 0, 0, -100]);
        let scaled =
            logits.cross_entropy(&labels, Some(-100)) * Array::from_slice(device, [4], &[1e13_f32, 1.0, 1.0, 1.0]);
        assert_close(&scaled, &arr1(&[2e13 * (-30_f64).exp(), 1e9, f64::INFINITY, 0.0]).into_dyn(), 1e-5, "losses");
        let slopes = grad(|x| x.cross_entropy(&labels, Some(-100)), &logits).unwrap().ravel();
        let want = [0.0, 0.0, 0.0, -1.0, 0.5, 0.5, -1.0, 0.5, 0.5, 0.0, 0.0, 0.0];
        assert_close(&slopes, &arr1(&want).into_dyn(), 1e-6, "slopes");
        let (large, first) = ([-1e9_f32, -1e9, 1e8, 1e8, 1e4, 9990.0], Array::zeros(device, [3], DType::I32));
        let (large, small) = (Array::from_slice(device, [3, 2], &large), (-10_f64).exp());
        let [losses, slopes] =
            [large.cross_entropy(&first, None), grad(|x| x.cross_entropy(&first, None), &large).unwrap()];
        let ratios = download(&losses) / arr1(&[2_f64.ln(), 2_f64.ln(), small.ln_1p()]);
        assert!(ratios.iter().all(|ratio| (ratio - 1.0).abs() < 1e-5), "{ratios}");
        let ratios = download(&slopes.t()) / arr1(&[0.5, 0.5, small / (1.0 + small)]) * ndarray::arr2(&[[-1.0], [1.0]]);
        assert!(ratios.iter().all(|ratio| (ratio - 1.0).abs() < 1e-5), "{ratios}");
        assert_refused(&logits.cross_entropy(&labels, None), ErrorKind::Index, "not one of the 3 classes");
        assert_refused(&grad(|x| x.cross_entropy(&labels, Some(0)), &logits).unwrap(), ErrorKind::Index, "3 classes");
    }
}

#[test]
fn far_positions_keep_their_angles() {
    let places = [0, -7, 131_071, 2_000_000_000];
    let want = ArrayD::from_shape_fn(vec![4, 8], |at| {
        let angle = f64::from(places[at[0]]) * 5e5_f64.powf(-((at[1] / 2) as f64) / 4.0);
        [angle.cos(), angle.sin()][at[1] % 2]
    });
    for device in devices() {
        let x = Array::from_slice(device, [2], &[1.0_f32, 0.0]).tile([4, 4]);
        let turned = x.rope(&Array::from_slice(device, [4], &places), Rope::new().base(5e5).interleaved(true));
        assert_close(&turned, &want, 2e-6, "angles");
    }
}

#[test]
fn dropout_keeps_the_mean() {
    for device in devices() {
        let (ones, mut random) = (Array::ones(device, [40_000], DType::F32), Generator::new(device, 1));
        let [first, second] = [(); 2].map(|()| download(&ones.dropout(0.75, &mut random)));
        assert!(first.iter().all(|&x| x == 0.0 || x == 4.0) && first != second);
        assert!((first.mean().unwrap() - 1.0).abs() < 0.04);
        assert_eq!([0.0, 1.0].map(|rate| download(&ones.dropout(rate, &mut random)).sum()), [40_000.0, 0.0]);
    }
}

#[test]
fn samples_have_the_chances_that_are_left() {
    const DRAWS: usize = 8000;
    let chances = [0.1_f32, 0.4, 0.05, 0.25, 0.2];
    let cases = [
        (Sampling::new(), chances),
        (Sampling::new().temperature(0.5), chances.map(|chance| chance * chance)),
        (Sampling::new().temperature(1e-40), [0.0, 1.0, 0.0, 0.0, 0.0]),
        (Sampling::new().top_k(2), [0.0, 0.4, 0.0, 0.25, 0.0]),
        (Sampling::new().top_p(0.7), [0.0, 0.4, 0.0, 0.25, 0.2]),
        (Sampling::new().top_k(3).top_p(0.7), [0.0, 0.4, 0.0, 0.25, 0.0]),
        (Sampling::new().top_k(9).top_p(0.0), [0.0, 1.0, 0.0, 0.0, 0.0]),
    ];
    for device in devices() {
        let logits = Array::from_slice(device, [5], &chances.map(f32::ln)).broadcast_to([DRAWS, 5]);
        for (options, weights) in &cases[if device.info().backend() == Backend::Cpu { 0..7 } else { 5..6 }] {
            let drawn = Generator::new(device, 1).sample_logits(&logits, *options).to_vec::<i32>().unwrap();
            for (class, weight) in (0..).zip(weights) {
                let want = DRAWS as f32 * weight / weights.iter().sum::<f32>();
                let got = drawn.iter().filter(|&&other| other == class).count() as f32;
                assert!((got - want).abs() <= 4.0 * want.sqrt(), "{got} of class {class}, not {want}, for {options:?}");
            }
        }
    }
}

#[test]
fn mistakes_name_their_causes() {
    let device = &devices()[0];
    let (ones, mut random) = (|shape: &[usize]| Array::ones(device, shape, DType::F32), Generator::new(device, 1));
    let (x, labels, image) = (ones(&[2, 6]), ones(&[2]).astype(DType::I32), ones(&[1, 2, 3, 3]));
    for (array, kind, cause) in [
        (x.t().cross_entropy(&labels, None), ErrorKind::Shape, "labels [2]"),
        (random.sample_logits(&x * f32::NAN, Sampling::new().temperature(0.0)), ErrorKind::Argument, "NaN"),
        (x.cross_entropy(&ones(&[2]), None), ErrorKind::Type, "must be integers"),
        (ones(&[2, 5]).rope(&labels, Rope::new()), ErrorKind::Shape, "does not hold pairs"),
        (x.t().rope(&labels, Rope::new()), ErrorKind::Shape, "do not broadcast to [6]"),
        (x.rope(&labels, Rope::new().base(0.0)), ErrorKind::Argument, "must be positive"),
        (x.dropout(1.5, &mut random), ErrorKind::Argument, "not from 0 to 1"),
        (random.sample_logits(&x, Sampling::new().top_k(0)), ErrorKind::Argument, "at least 1"),
        (random.sample_logits(&x, Sampling::new().temperature(-1.0)), ErrorKind::Argument, "temperature"),
        (random.sample_logits(&x * f64::NAN, Sampling::new().top_k(2).top_p(0.5)), ErrorKind::Argument, "NaN"),
        (image.conv1d(&ones(&[1, 2, 3]), Conv::new()), ErrorKind::Shape, "need 3 axes"),
        (ones(&[1, 2, 2]).conv1d(&ones(&[1, 2, 3]), Conv::new()), ErrorKind::Shape, "does not fit in shape [1, 2, 2]"),
        (
            ones(&[1, 2, 3, 3, 3]).conv3d(&ones(&[1, 1, 1, 1, 1]), Conv::new()),
            ErrorKind::Shape,
            "do not fit the channels",
        ),
        (image.conv_transpose2d(&ones(&[3, 2, 1, 1]), Conv2d::new(), 0), ErrorKind::Shape, "same channels"),
        (image.conv_transpose2d(&ones(&[2, 2, 1, 1]), Conv2d::new(), 1), ErrorKind::Argument, "less than the stride"),
        (image.conv_transpose2d(&ones(&[2, 2, 1, 1]), Conv2d::new().padding(2), 0), ErrorKind::Shape, "give no image"),
    ] {
        assert_refused(&array, kind, cause);
    }
}
