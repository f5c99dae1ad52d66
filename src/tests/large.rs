//! Arrays at the limits of a device and of an index.

use super::faulty::Faulty;
use super::{assert_says, assert_works, backends, is_large, is_long, open, open_each};
use crate::runtime::MAX_ELEMENTS;
use crate::{Array, DType, Device, ErrorKind, Index, Result};

const PERIOD: usize = 7;

/// Stored, with each element's index modulo `PERIOD`.
fn pattern(device: &Device, len: usize, dtype: DType) -> Array {
    let x = (Array::arange(device, 0, len, 1, DType::I32) % PERIOD as i32).astype(dtype);
    x.eval().unwrap();
    x
}

/// Checks both ends of an array, and the places where an address would overflow.
fn assert_samples(array: &Array, want: impl Fn(usize) -> usize) {
    array.eval().unwrap();
    let (flat, len) = (array.reshape([array.len()]), array.len());
    for end in [8, len / 2, (1 << 29) + 4, (1 << 30) + 4, len].into_iter().filter(|&end| end <= len) {
        let window = Index::Range { start: Some(end as isize - 8), stop: Some(end as isize), step: 1 };
        let got = flat.slice(&[window][..]).astype(DType::F32).to_vec::<f32>().unwrap();
        assert_eq!(got, Vec::from_iter((end - 8..end).map(|n| want(n) as f32)), "{array:?} before {end}");
    }
}

fn assert_at_the_limit(device: &Device, dtype: DType) {
    let bytes = device.info().max_buffer_bytes() as usize;
    let len = (bytes / dtype.size()).min(MAX_ELEMENTS);
    let refused = |array: Array| {
        let limit = if array.len() > MAX_ELEMENTS { MAX_ELEMENTS } else { bytes };
        assert_says(&array.eval().unwrap_err(), ErrorKind::Limit, format!("limit of {limit}"));
    };
    let x = pattern(device, len, dtype);
    assert_samples(&(&x + x.flip(0)), |n| n % PERIOD + (len - 1 - n) % PERIOD);
    assert_eq!(x.equal(0).sum(..).item::<i32>().unwrap() as usize, len.div_ceil(PERIOD));
    let total = (len / PERIOD * 21 + (0..len % PERIOD).sum::<usize>()) as f64;
    let sum = f64::from(x.astype(DType::F32).sum(..).item::<f32>().unwrap());
    assert!((sum / total - 1.0).abs() < 1e-5, "{sum} is not {total}");
    refused(Array::ones(device, [len + 1], dtype) + 1);
    if dtype.is_float() {
        // The left operand, and then the result too, is as large as can be.
        let (rows, side) = (len / 32, 32);
        let a = x.slice(crate::s![..rows * side]).reshape([rows, side]);
        let b = pattern(device, side * side, dtype).reshape([side, side]);
        let entry =
            |n: usize| (0..side).map(|k| (n / side * side + k) % PERIOD * ((k * side + n % side) % PERIOD)).sum();
        assert_samples(&a.matmul(&b), entry);
        refused(a.matmul(&Array::ones(device, [side, side + 1], dtype)));
    }
    println!("> {}: {len} elements of {dtype} work, and one more is refused", device.info());
}

#[test]
fn arrays_work_up_to_the_limit_and_are_refused_past_it() {
    for &backend in backends() {
        let mut device = open(backend);
        // Lavapipe's own limit is within reach of any machine.
        if !((is_large() && backend != "cpu") || (is_long() && backend == "wgpu")) {
            let mut lowered = Faulty::over(device);
            lowered.info = lowered.info.with_max_buffer_bytes(100_016);
            device = lowered.device();
        }
        assert_at_the_limit(&device, DType::F32);
        if is_large() || is_long() {
            assert_at_the_limit(&device, DType::U8);
        }
    }
}

#[test]
fn a_long_reduction_to_a_full_buffer_needs_no_larger_one() {
    for device in open_each(backends()) {
        let mut lowered = Faulty::over(device);
        lowered.info = lowered.info.with_max_buffer_bytes(20_000);
        let device = lowered.device();
        let [a, b] = [5000, 4000].map(|len| pattern(&device, len, DType::F32));
        let sum_of_b: usize = (0..4000).map(|n| n % PERIOD).sum();
        assert_samples(&(a.reshape([5000, 1]) + b).sum(1), |n| n % PERIOD * 4000 + sum_of_b);
    }
}

#[test]
fn views_past_32_bits_give_right_values_or_name_the_limit() {
    const WIDTH: usize = 1 << 16;
    for device in open_each(backends()) {
        for rows in [(1 << 15) + 1, (1 << 16) + 1] {
            let x = pattern(&device, WIDTH, DType::F32).broadcast_to([rows, WIDTH]);
            let refused = |result: Result<()>| assert_says(&result.unwrap_err(), ErrorKind::Limit, MAX_ELEMENTS);
            refused((&x + &x).eval());
            refused(x.to_vec::<f32>().map(drop));
            refused(x.slice(crate::s![.., ..8]).matmul(&x.slice(crate::s![..8])).eval());
            if is_large() && device.info().backend() != crate::Backend::Cpu {
                let row: usize = (0..WIDTH).map(|n| n % PERIOD).sum();
                assert_samples(&x.sum(1), |_| row);
                let product = x.matmul(&Array::ones(&device, [WIDTH, 16], DType::F32));
                product.eval().map_or_else(|error| refused(Err(error)), |()| assert_samples(&product, |_| row));
                match x.sum(..).item::<f32>() {
                    Ok(sum) => assert!((f64::from(sum) / (row * rows) as f64 - 1.0).abs() < 1e-5, "{sum}"),
                    Err(error) => refused(Err(error)),
                }
            }
        }
        assert_works(&device);
    }
}
