//! The ways in which Rust can be written like NumPy, and the released ways that must go on compiling.

use std::rc::Rc;

use gridstride::{Array, DType, ErrorKind, Index, Subscript, index, matmul, shape};

use crate::common::devices;

#[track_caller]
fn assert_holds(array: Array, shape: &[usize], values: &[i32]) {
    assert_eq!((array.to_vec::<i32>().unwrap(), array.shape()), (values.to_vec(), shape));
}

fn counting(shape: &[usize]) -> Array {
    Array::arange(&devices()[0], 0, shape.iter().product::<usize>(), 1, DType::I32).reshape(shape)
}

#[test]
fn subscripts_have_numpys_meaning() {
    let (x, k) = (counting(&[2, 2, 3]), 1_usize);
    assert_holds(x.at(index![..., k, ..]), &[2, 3], &[3, 4, 5, 9, 10, 11]);
    assert_holds(x.at(0).at(index![..., k, ..]), &[3], &[3, 4, 5]);
    assert_holds(x.at(index![-1, None, 0, 9..0;-1]), &[1, 2], &[8, 7]);
    assert_holds(x.at(index![0, .., [2, 0]]), &[2, 2], &[2, 5, 0, 3]);
    assert_holds(x.at(index![x.greater(9)]), &[2], &[10, 11]);
    assert_holds(x.at(Subscript::from_iter([Index::At(1); 3])), &[], &[10]);
    assert_holds(x.at(index![]), &[2, 2, 3], &(0..12).collect::<Vec<_>>());

    let (mut image, iy, ix) = (counting(&[3, 4]), counting(&[2, 1]), counting(&[2]) + 2);
    assert_holds(image.at(index![&iy, &ix]), &[2, 2], &[2, 3, 6, 7]);
    image.set_at(index![&iy, ix], -1).unwrap();
    image.set_at(index![2, 1..-1], image.at(index![0, ..2]) * 50).unwrap();
    assert_holds(image.clone(), &[3, 4], &[0, 1, -1, -1, 4, 5, -1, -1, 8, 0, 50, 11]);

    // The row-major place of [0, 4] exists, and must not be read.
    let (error, line) = (image.at(index![[0], [4]]).to_vec::<i32>().unwrap_err(), line!());
    assert_eq!((error.kind(), error.location().map(|at| at.line())), (ErrorKind::Index, Some(line)));
    assert!(image.at(index![0;2]).check().unwrap_err().message().contains("only a range takes a step"));
    assert!(image.set_at(index![[0, 1], [0, 1, 2]], 0).is_err() && image.check().is_ok());
}

#[test]
fn everyday_calls_need_no_detour() {
    let (x, rows) = (counting(&[2, 2]), 4_usize);
    assert_holds(x.reshape(shape![rows, -1]), &[4, 1], &[0, 1, 2, 3]);
    assert_holds(matmul(&x, x.t()), &[2, 2], &[1, 3, 3, 13]);
    assert_holds(x.take_list([-1, 0], 1), &[2, 2], &[1, 0, 3, 2]);
    assert_holds(x.roll_axes([1, -1], [0, 1]), &[2, 2], &[3, 2, 1, 0]);
    assert_holds(x.clip_min(1) + x.clip_max(1), &[2, 2], &[1, 2, 3, 4]);
    assert_holds(Array::scalar(x.device(), 7), &[], &[7]);
    assert_eq!(x.full_like(i32::MAX).sum_as(.., DType::I64).item::<i64>().unwrap(), 4 * i64::from(i32::MAX));
    assert_eq!(x.mean_as(.., DType::F64).item::<f64>().unwrap(), 1.5);
    assert_eq!((&x + 3).prod_as(.., DType::U8).item::<u8>().unwrap(), 104);
    assert_eq!(Array::from_bytes(x.device(), [2], DType::Bool, &[0, 9]).sum(0).item::<i32>().unwrap(), 1);
    assert!(Array::from_bytes(x.device(), [1], DType::I16, &[0, 1, 2]).check().is_err());
}

#[test]
#[allow(clippy::needless_borrow, reason = "that is what is tested")]
fn released_calls_still_infer_and_coerce() {
    let x = counting(&[1, 1]) + 2;
    assert_eq!((2.0 * &x).sqrt().item::<f32>().unwrap(), 2.0);
    let (boxed, shared, product): (_, _, fn(&Array, &Array) -> Array) =
        (Box::new(x.clone()), Rc::new(x.clone()), Array::matmul);
    for square in [x.matmul(&&x), x.matmul(&boxed), x.dot(&shared), product(&x, &x)] {
        assert_holds(square, &[1, 1], &[4]);
    }
    assert_holds(x.take(&Box::new(x.zeros_like()), 0), &[1, 1, 1], &[2]);
}
