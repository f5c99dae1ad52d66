//! Weights in 4 and 8 bits, and in halves beside `f32`.

use gridstride::ndarray::{Array2, ArrayD, Axis, Ix2};
use gridstride::{Array, Backend, DType, Device, ErrorKind, Quantized, grad, s, vmap};

use super::{assert_refused, cost, sample, stored};
use crate::common::{Random, Storage, assert_close, assert_same, devices, download, fresh_devices, upload};

/// Random weights, and their values by the documented rule.
fn weights(
    device: &Device,
    [rows, width]: [usize; 2],
    [bits, group]: [usize; 2],
    has_offsets: bool,
) -> (Quantized, Array2<f64>) {
    let mut random = Random(7);
    let words = random.array(&[rows, width * bits / 32], DType::U32);
    let [scales, offsets] = [(); 2].map(|()| sample(&mut random, &[rows, width / group]) / f64::from(1 << bits));
    let values = Array2::from_shape_fn((rows, width), |(row, k)| {
        let code = f64::from((words[[row, k * bits / 32]] as u32 >> (k * bits % 32)) % (1 << bits));
        let [scale, offset] = [&scales, &offsets].map(|part| part[[row, k / group]]);
        if has_offsets { scale * code + offset } else { scale * (code - f64::from(1 << (bits - 1))) }
    });
    let [scales, offsets] = [&scales, &offsets].map(|part| upload(device, part, DType::F16));
    let codes = Storage::ALL[width / group % 2].view(device, &words, DType::U32);
    (Quantized::from_parts(codes, scales, has_offsets.then_some(offsets), bits).unwrap(), values)
}

fn times(x: &ArrayD<f64>, weights: &Array2<f64>) -> ArrayD<f64> {
    x.view().into_dimensionality::<Ix2>().unwrap().dot(&weights.t()).into_dyn()
}

#[test]
fn products_decode_as_they_load() {
    let cases = [
        (1, [37, 1088], [4, 32], true),
        (7, [20, 96], [8, 16], false),
        (70, [67, 192], [4, 64], false),
        (33, [5, 2304], [8, 32], true),
    ];
    for (device, (rows, shape, format, has_offsets)) in
        devices().iter().flat_map(|device| cases.map(|case| (device, case)))
    {
        let ((weights, values), x) =
            (weights(device, shape, format, has_offsets), sample(&mut Random(1), &[rows, shape[1]]));
        let (want, context) = (times(&x, &values), format!("{rows} rows and {shape:?} in {format:?}"));
        assert_close(&(upload(device, &x, DType::F32).quantized_matmul(&weights) + 1), &(&want + 1.0), 1e-5, &context);
        let of_halves = Storage::Offset.view(device, &x, DType::F16).quantized_matmul(&weights);
        assert_eq!(of_halves.dtype(), DType::F16);
        assert_close(&of_halves, &want, 1e-2, &context);
    }
}

#[test]
fn tiny_halves_are_not_clipped() {
    for (device, reach) in devices().iter().flat_map(|device| [3e-6, 1e-5, 1e-4].map(|reach| (device, reach))) {
        let x = upload(device, &ndarray::Array1::linspace(-reach, reach, 32).into_dyn(), DType::F16);
        let errors = download(&x.quantize(8, 32).unwrap().dequantize()) - download(&x);
        assert!(errors.iter().all(|error| error.abs() <= reach / 128.0 + 2e-7), "{errors} on {}", device.info());
    }
}

#[test]
fn rows_are_decoded_alone() {
    for (device, bits) in devices().iter().flat_map(|device| [(device, 4), (device, 8)]) {
        let (weights, values) = weights(device, [9, 64], [bits, 32], bits == 4);
        assert_same(&weights.dequantize(), &values.clone().into_dyn(), "all");
        let rows = weights.take(Array::from_slice(device, [3], &[8, 0, -2]));
        assert_same(&rows, &values.select(Axis(0), &[8, 0, 7]).into_dyn(), "some rows");
        assert_refused(&weights.take(Array::from_slice(device, [], &[9])), ErrorKind::Index, "out of range");
    }
}

#[test]
fn quantizing_is_as_close_as_even_steps_allow() {
    for (device, bits) in devices().iter().flat_map(|device| [(device, 4), (device, 8)]) {
        let mut x =
            sample(&mut Random(3), &[2, 40, 64]) * 1e-3 + ArrayD::from_shape_fn(vec![64], |at| at[0] as f64 * 1e-6);
        x.slice_mut(s![0, 0, ..32]).fill(0.0);
        x.slice_mut(s![0, 0, 32..]).fill(-3.0);
        let small = upload(device, &x, DType::F32).quantize(bits, 32).unwrap();
        assert_eq!((small.shape(), small.bits(), small.parts().0.shape()), (x.shape(), bits, &[2, 40, 2 * bits][..]));
        let errors = download(&small.dequantize()) - &x;
        assert!(errors.slice(s![0, 0, ..]).iter().all(|&error| error == 0.0), "equal weights are exact");
        // Rounding to steps has this deviation.
        let of_rounding = 2e-3 / f64::from((1 << bits) - 1) / 12_f64.sqrt();
        assert!(errors.std(0.0) < 0.95 * of_rounding, "{} in {bits} bits on {}", errors.std(0.0), device.info());
    }
}

#[test]
fn no_product_copies_its_weights() {
    for device in fresh_devices() {
        let halves = [DType::F16, DType::BF16].map(|dtype| stored(&device, &[512, 512], 1, dtype));
        assert!(halves[0].astype(DType::F32).explain().unwrap().to_string().contains("over [512, 512]"));
        let small = halves[0].quantize(4, 32).unwrap();
        for rows in [1, 3, 40] {
            let x = stored(&device, &[rows, 512], 2, DType::F32);
            for weights in [halves[0].t(), halves[1].clone()] {
                let want = times(&download(&x), &download(&weights.t()).into_dimensionality().unwrap());
                assert_close(&(x.matmul(&weights) / 16), &(want / 16.0), 1e-5, "f32 times halves");
                let written = device.counters().bytes_written;
                x.matmul(&weights).eval().unwrap();
                // Partial sums come in multiples of the result.
                assert!(
                    device.counters().bytes_written - written <= 17 * 2048 * rows as u64,
                    "{rows} on {}",
                    device.info()
                );
                assert!(!x.matmul(&weights).explain().unwrap().to_string().contains("over [512, 512]"));
            }
            let (launches, scratch) = cost(&device, || x.quantized_matmul(&small));
            assert!(
                launches <= 2 && scratch <= 16 * 2048 * rows as u64,
                "{launches} and {scratch} on {}",
                device.info()
            );
        }
    }
}

#[test]
fn a_long_epilogue_is_right_too() {
    for device in devices() {
        let ((weights, values), x) = (weights(device, [8, 64], [4, 32], true), sample(&mut Random(1), &[1, 64]));
        for count in [5, device.info().max_bindings().min(12) - 3] {
            let terms: Vec<_> = (0..count).map(|_| Array::from_slice(device, [8], &[1.0_f32; 8])).collect();
            let y = terms.iter().fold(upload(device, &x, DType::F32).quantized_matmul(&weights), |y, term| y + term);
            assert_close(&y, &(times(&x, &values) + count as f64), 1e-5, "many terms");
        }
    }
}

#[test]
fn derivatives_and_batches_are_those_of_the_decoded_weights() {
    for device in devices().iter().filter(|device| device.info().backend() != Backend::OpenCl) {
        let (weights, _) = weights(device, [6, 64], [4, 32], true);
        let (x, (codes, scales, offsets)) = (stored(device, &[2, 3, 64], 1, DType::F32), weights.parts());
        let of = |[_, scales, offsets]: &[Array; 3]| {
            Quantized::from_parts(codes.clone(), scales.clone(), Some(offsets.clone()), 4)
        };
        let given = [x.clone(), scales.astype(DType::F32), offsets.unwrap().astype(DType::F32)];
        let got = grad(|all| of(all).map(|weights| all[0].quantized_matmul(&weights).sin()), &given).unwrap();
        let want = grad(|all| of(all).map(|weights| all[0].matmul(&weights.dequantize().t()).sin()), &given).unwrap();
        got.iter().zip(&want).for_each(|(got, want)| assert_close(got, &download(want), 1e-4, "a gradient"));
        let whole = download(&x.quantized_matmul(&weights));
        assert_close(&vmap(|x| x.quantized_matmul(&weights), &x).unwrap(), &whole, 1e-5, "a batch");
    }
}

#[test]
fn empty_shapes_and_mistakes() {
    let ones = |shape: &[usize]| Array::ones(&devices()[0], shape, DType::F32);
    let small = |shape: &[usize]| ones(shape).quantize(4, 32).unwrap();
    assert_same(&ones(&[2, 0]).quantized_matmul(&small(&[3, 0])), &ArrayD::zeros(vec![2, 3]), "no inputs");
    assert_eq!(ones(&[32]).quantized_matmul(&small(&[0, 32])).shape(), [0]);
    assert_refused(&ones(&[2, 64]).quantized_matmul(&small(&[64, 32])), ErrorKind::Shape, "[outputs, inputs]");
    let words = ones(&[2, 4]).astype(DType::U32);
    for (outcome, cause) in [
        (ones(&[2, 64]).quantize(3, 32), "4 or 8 bits, not 3"),
        (ones(&[2, 64]).quantize(4, 16), "a multiple of 32, not 16"),
        (ones(&[2, 48]).quantize(4, 32), "do not divide into groups of 32"),
        (words.quantize(4, 32), "takes floats"),
        (Quantized::from_parts(words.clone(), ones(&[3, 1]), None, 4), "do not make groups"),
        (Quantized::from_parts(words.clone(), ones(&[2, 2]), None, 4), "a multiple of 32, not 16"),
        (Quantized::from_parts(ones(&[2, 4]), ones(&[2, 1]), None, 4), "must be uint32"),
    ] {
        assert!(outcome.as_ref().is_err_and(|error| error.message().contains(cause)), "{outcome:?} lacks {cause:?}");
    }
}
