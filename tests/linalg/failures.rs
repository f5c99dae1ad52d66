//! Matrices that cannot be factored, calls that make no sense, and what reports them.

use gridstride::{Array, DType, Device, ErrorKind, Triangle, grad, s};

use super::{assert_near, host, noise};
use crate::common::devices;

/// In a thread, in a workgroup, and in blocks.
const ORDERS: [usize; 3] = [3, 20, 133];

#[track_caller]
fn assert_fails(result: &Array, parts: &[&str]) {
    let error = result.abs().astype(DType::F32).to_vec::<f32>().expect_err("the read should fail");
    assert!(parts.iter().all(|part| error.message().contains(part)), "{result:?}: {error}");
    assert!(error.location().is_some_and(|at| at.file() == file!()), "{error}");
}

/// Six positive definite matrices, of which the fifth has this in its second row and column.
fn with_one_bad(device: &Device, order: usize, bad: f64) -> Array {
    let x = noise(&[2, 3, order, order], 1, DType::F32) / order;
    let mut a = &x + x.matrix_transpose() + 5 * Array::eye(host(), order, order, 0, DType::F32);
    a.set(s![1, 1, 1, ..], bad).unwrap();
    a.set(s![1, 1, .., 1], bad).unwrap();
    a.to_device(device).unwrap()
}

/// Only the fifth matrix has a status, and NaN as its result.
#[track_caller]
fn assert_only_one_spoilt((result, status): (Array, Array), code: i32) {
    assert_eq!(
        (status.shape(), status.to_vec::<i32>().unwrap()),
        (&[2, 3][..], vec![0, 0, 0, 0, code, 0]),
        "{result:?}"
    );
    let spoilt = result.isnan().reshape([6, -1]).astype(DType::F32).mean(1);
    assert_eq!(spoilt.to_vec::<f32>().unwrap(), [0.0, 0.0, 0.0, 0.0, 1.0, 0.0], "{result:?}");
}

#[test]
fn a_singular_or_indefinite_matrix_is_named_or_given_a_status() {
    for (device, order) in devices().iter().flat_map(|device| ORDERS.map(|order| (device, order))) {
        let (a, b) = (with_one_bad(device, order, 0.0), Array::ones(device, [order], DType::F32));
        assert_fails(&a.solve(&b), &["solve: matrix 4 of the batch", "is singular"]);
        assert_fails(&a.slice(s![1, 1, .., ..]).inv(), &["inv: the matrix is singular"]);
        assert_fails(&a.solve_triangular(&b, Triangle::Lower), &["matrix 4 of", "is singular"]);
        assert_fails(&a.cholesky(), &["cholesky: matrix 4 of", "is not positive definite"]);
        assert_only_one_spoilt(a.solve_with_status(&b), 2);
        assert_only_one_spoilt(a.cholesky_with_status(), 2);

        let (sign, logarithm) = a.slogdet();
        assert_eq!(sign.to_vec::<f32>().unwrap(), [1.0, 1.0, 1.0, 1.0, 0.0, 1.0]);
        assert_eq!(logarithm.to_vec::<f32>().unwrap()[4], f32::NEG_INFINITY);
        assert_eq!(a.det().to_vec::<f32>().unwrap()[4], 0.0);
    }
}

#[test]
fn nan_and_infinity_end_every_iteration() {
    for (device, order) in devices().iter().flat_map(|device| ORDERS.map(|order| (device, order))) {
        for bad in [f64::NAN, f64::INFINITY] {
            let a = with_one_bad(device, order, bad);
            assert_fails(&a.eigvalsh(), &["eigvalsh: matrix 4 of", "NaN"]);
            assert_fails(&a.svdvals(), &["svdvals: matrix 4 of", "NaN"]);
            let ((_, vectors, status), (u, _, _, other)) = (a.eigh_with_status(), a.svd_with_status(false));
            assert_only_one_spoilt((vectors, status), 1);
            assert_only_one_spoilt((u, other), 1);
            let spoilt = |x: Array| (!x.isfinite()).any([2, 3]).to_vec::<bool>().unwrap();
            for result in [a.qr().1, a.lu_factor().0] {
                assert_eq!(spoilt(result), [false, false, false, false, true, false], "{a:?}");
            }
        }
    }
    let a = with_one_bad(host(), 5, f64::NAN);
    assert_fails(&a.eigvals().unwrap(), &["eigvals: matrix 4 of", "NaN"]);
    assert_fails(&a.pinv(None), &["pinv: matrix 4 of"]);
    assert_fails(
        &a.slice(s![.., .., .., ..2]).lstsq(&a.slice(s![0, 0, 0, ..]), None).solution,
        &["lstsq: matrix 4 of"],
    );
    assert!(a.expm().isnan().slice(s![1, 1, .., ..]).any(..).item::<bool>().unwrap());
}

#[test]
fn a_failure_reaches_the_gradient() {
    let (a, b) = (with_one_bad(host(), 3, 0.0), Array::ones(host(), [3], DType::F32));
    let error = grad(|b: &Array| a.solve(b).sum(..), &b).and_then(|gradient| gradient.to_vec::<f32>()).unwrap_err();
    assert!(error.message().contains("solve: matrix 4 of"), "{error}");

    let sound_sum = |b: &Array| {
        let (x, status) = a.solve_with_status(b);
        status.equal(0).expand_dims(-1).select(x, 0).sum(..)
    };
    assert!(grad(sound_sum, &b).unwrap().isfinite().all(..).item::<bool>().unwrap());
}

#[test]
fn calls_that_make_no_sense_name_their_shapes() {
    let ones = |shape: &[usize]| Array::ones(host(), shape, DType::F32);
    let pivots = |values: &[i32]| Array::from_slice(host(), [values.len()], values);
    assert_fails(&ones(&[2, 3]).inv(), &["inv: needs square matrices", "[2, 3]"]);
    assert_fails(&ones(&[3]).qr().1, &["qr: needs a matrix", "[3]"]);
    assert_fails(&ones(&[3, 3]).solve(&ones(&[2])), &["[3, 3] and [2]", "rows differ"]);
    assert_fails(&ones(&[2, 3, 3]).solve(&ones(&[4, 3, 1])), &["do not broadcast"]);
    assert_fails(&ones(&[3, 3]).solve(&ones(&[])), &["needs an axis"]);
    assert_fails(&ones(&[2, 2]).lu_solve(&pivots(&[0]), &ones(&[2])), &["pivots of shape [1]"]);
    assert_fails(&ones(&[2, 2]).lu_solve(&pivots(&[0, 2]), &ones(&[2])), &["a pivot is not the number of a row"]);
    assert_fails(&ones(&[2, 2]).pinv(Some(f64::NAN)), &["tolerance"]);
    assert_fails(&(ones(&[2, 2]) * 1e9).expm(), &["expm", "past the limit"]);
    assert_eq!(ones(&[2, 3]).eig().unwrap_err().kind(), ErrorKind::Shape);
}

#[test]
fn a_matrix_that_serves_a_batch_is_factored_once() {
    for device in devices() {
        let (a, b) = (with_one_bad(device, 3, 1.0).slice(s![0, ..1, .., ..]), noise(&[4, 2, 3, 5], 2, DType::F32));
        let (x, status) = a.solve_with_status(&b.to_device(device).unwrap());
        assert_near(&a.matmul(&x), &b, 1e-6, "solve");
        assert_eq!(status.shape(), [4, 2]);
    }
}

#[test]
fn explain_names_the_regime_and_the_host() {
    for device in &devices()[1..] {
        for (order, regime) in ORDERS.into_iter().zip(["thread", "workgroup", "blocked"]) {
            let explanation = with_one_bad(device, order, 1.0).cholesky().explain().unwrap().to_string();
            assert!(explanation.contains(&format!("cholesky: {regime}")), "{explanation}");
        }
        let explanation = with_one_bad(device, 3, 1.0).eigvals().unwrap().explain().unwrap().to_string();
        assert!(explanation.contains("eig: on_host"), "{explanation}");
    }
}

#[test]
fn the_exponential_of_a_generator_is_a_rotation() {
    for device in devices() {
        let angles = Array::from_slice(device, [4, 1, 1], &[0.0_f32, 0.3, 3.9, 100.0]);
        let (turn, identity) =
            (Array::from_slice(device, [2, 2], &[0.0_f32, -1.0, 1.0, 0.0]), Array::eye(device, 2, 2, 0, DType::F32));
        assert_near(&(&angles * &turn).expm(), &(angles.cos() * identity + angles.sin() * turn), 2e-5, "expm");
    }
}

#[test]
fn the_results_of_a_decomposition_share_one_check() {
    for device in crate::common::fresh_devices() {
        let (u, s, vh) = Array::eye(&device, 3, 3, 0, DType::F32).svd(false);
        assert_eq!(s.to_vec::<f32>().unwrap(), [1.0; 3]);
        let before = device.counters().bytes_downloaded;
        assert_eq!(u.matmul(&vh).sum(..).item::<f32>().unwrap(), 3.0);
        assert_eq!(device.counters().bytes_downloaded - before, 4);

        let (u, s, vh) = with_one_bad(&device, 3, f64::NAN).svd(false);
        [vh, u, s].iter().for_each(|result| assert_fails(result, &["svd: matrix 4 of"]));
    }
}
