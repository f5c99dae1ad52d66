//! Complex arrays from Rust. `tools/compare_complex.py` compares their functions with NumPy's.

use gridstride::num_complex::{Complex32, Complex64};
use gridstride::{Array, DType, ErrorKind, Optimizer, grad, index, jvp, ndarray, result_type, s};

use crate::common::devices;

const fn c(re: f32, im: f32) -> Complex32 {
    Complex32::new(re, im)
}

fn values(z: &Array) -> Vec<Complex32> {
    z.to_vec().unwrap()
}

#[test]
fn they_travel_in_and_out_in_any_layout() {
    let host = ndarray::Array2::from_shape_fn([3, 5], |(i, j)| Complex64::new(i as f64 + 0.1, -(j as f64)));
    let view = host.slice(s![..;-1, 1..]).reversed_axes();
    for (device, next) in devices().iter().zip(devices().iter().cycle().skip(1)) {
        let z = Array::from_ndarray(device, &view).to_device(next).unwrap();
        assert_eq!(z.dtype(), DType::C128);
        assert_eq!(z.to_ndarray::<Complex64, _>().unwrap(), view);
        assert_eq!(z.astype(DType::C64).slice(s![0, 0]).item::<Complex32>().unwrap(), c(2.1, -1.0));
        assert_eq!(Array::scalar(device, c(1.0, -2.0)).to_string(), "(1-2j)");
        assert_eq!(z.astype(DType::I32).slice(s![0, 0]).item::<i32>().unwrap(), 2);
        assert_eq!(z.to_vec::<f64>().unwrap_err().kind(), ErrorKind::Type);
    }
}

#[test]
fn types_meet_as_in_numpy_but_never_widen_for_integers() {
    use DType::*;
    for (pair, want) in
        [([C64, F32], C64), ([C64, F64], C128), ([F16, C64], C64), ([I64, C64], C64), ([C128, U8], C128)]
    {
        assert_eq!(result_type(pair).unwrap(), want, "{pair:?}");
    }
    assert!(F32.can_cast(C64) && I16.can_cast(C64) && C64.can_cast(C128));
    assert!(!(C64.can_cast(F64) || F64.can_cast(C64) || I32.can_cast(C64) || C128.can_cast(C64)));
    for (dtype, want) in [(Bool, C64), (I32, C64), (F16, C64), (F64, C128), (C128, C128)] {
        assert_eq!((Complex64::I * Array::ones(&devices()[0], [2], dtype)).dtype(), want);
    }
}

#[test]
fn writes_keep_both_parts_or_fail() {
    for device in devices() {
        let mut z = Array::zeros(device, [4], DType::C64);
        z.set(s![1..], c(1.0, 2.0)).unwrap();
        z.set(s![..;3], Array::from_slice(device, [2], &[5, 6])).unwrap();
        let z = z.index_add(&Array::from_slice(device, [2], &[1, 1]), Complex32::I, 0);
        assert_eq!(values(&z), [c(5.0, 0.0), c(1.0, 4.0), c(1.0, 2.0), c(6.0, 0.0)]);

        let mut x = Array::zeros(device, [4], DType::F32);
        assert_eq!(x.set(s![..], &z).unwrap_err().kind(), ErrorKind::Type);
        assert_eq!(x.set(s![..], Complex32::I).unwrap_err().kind(), ErrorKind::Type);
        assert_eq!(x.set_at(index![[0]], Complex32::I).unwrap_err().kind(), ErrorKind::Type);
        assert_eq!(jvp(|x| Ok(x.square()), &x, &z).unwrap_err().kind(), ErrorKind::Type);
        assert_eq!(Optimizer::sgd().step(&mut x, &z).unwrap_err().kind(), ErrorKind::Type);
        x += &z;
        assert_eq!(x.check().unwrap_err().kind(), ErrorKind::Type);
    }
}

#[test]
fn ordering_them_is_an_error_that_says_so() {
    let z = Array::ones(&devices()[0], [3], DType::C64);
    for result in
        [z.less(1), z.maximum(&z), z.max(..), z.argmin(0), z.sort(0), z.median(0), z.clip(0, 1), z.interp(z.real(), &z)]
    {
        let error = result.check().unwrap_err();
        assert!(error.kind() == ErrorKind::Type && error.message().contains("no order"), "{error}");
    }
}

#[test]
fn fusion_does_not_cancel_what_rounding_lost() {
    for device in devices() {
        let [z, w] = [c(1.0, 3.0), c(1e9, -1e9)].map(|value| Array::from_slice(device, [1], &[value]));
        assert_eq!(values(&((&z + &w) - &w)), [c(0.0, 0.0)]);
        assert_eq!(((&z + &w).imag() - w.imag()).to_vec::<f32>().unwrap(), [0.0]);
    }
}

#[test]
fn a_gradient_has_the_slopes_by_both_parts() {
    for device in devices() {
        let z = Array::from_slice(device, [2], &[c(3.0, 4.0), c(0.0, -2.0)]);
        let of = |loss: fn(&Array) -> Array| values(&grad(|z| Ok(loss(z)), &z).unwrap());
        assert_eq!(of(|z| (z * z.conj()).real()), [c(6.0, 8.0), c(0.0, -4.0)]);
        // That is 2xy.
        assert_eq!(of(|z| z.square().imag()), [c(8.0, 6.0), c(-4.0, 0.0)]);
        assert_eq!(of(|z| z.matmul(&z.flip(0)).real()), [c(0.0, 4.0), c(6.0, -8.0)]);
        assert_eq!(grad(|z| Ok(z.square()), &z).unwrap_err().kind(), ErrorKind::Type);

        let (_, tangent) = jvp(|z| Ok(z.square().conj()), &z, &z.full_like(Complex32::I)).unwrap();
        assert_eq!(values(&tangent), [c(-8.0, -6.0), c(4.0, 0.0)]);
    }
}

#[test]
fn a_deviation_bends_along_a_part_that_is_constant() {
    let [z, along] =
        [[c(1.0, 0.0), c(-1.0, 0.0)], [Complex32::I, -Complex32::I]].map(|z| Array::from_slice(&devices()[0], [2], &z));
    let (_, bend) = jvp(|z| grad(|z| Ok(z.std(..)), z), &z, &along).unwrap();
    assert!((values(&bend)[0] - c(0.0, 0.5)).norm() < 1e-6);
}

#[test]
fn descent_finds_a_complex_root() {
    let mut z = Array::from_slice(&devices()[0], [1], &[c(1.0, 1.0)]);
    let mut adam = Optimizer::adam().learning_rate(0.02);
    for _ in 0..400 {
        let slopes = grad(|z| Ok((z.square() - c(-3.0, 4.0)).abs().square()), &z).unwrap();
        adam.step(&mut z, &slopes).unwrap();
    }
    assert!((values(&z)[0] - c(1.0, 2.0)).norm() < 1e-3);
}
