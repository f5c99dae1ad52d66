//! What the case files cannot show about the shape functions and `einsum`: their cost, their writes and their errors.

use crate::common::devices;
use gridstride::{Array, DType, Device, ErrorKind, PadMode, einsum, s};

fn counting(device: &Device, shape: &[usize]) -> Array {
    Array::from_slice(device, shape, &(0..shape.iter().product::<usize>() as i32).collect::<Vec<_>>())
}

#[test]
fn views_run_no_kernel() {
    let x = counting(&devices()[0], &[4, 4]);
    let mut views = x.split(2, 1).unwrap();
    views.extend([x.sliding_window_view([2, 3], ..), x.matrix_transpose(), einsum("ii->i", [&x]), x.roll(8, 0)]);
    for view in views {
        assert!(view.explain().unwrap().kernels().is_empty(), "{view:?}");
    }
}

#[test]
fn on_a_gpu_a_small_join_fuses() {
    for device in &devices()[1..] {
        let x = counting(device, &[2, 4]);
        let turned =
            gridstride::concat([-x.slice(s![.., 2..]), x.slice(s![.., ..1]) * 10, x.slice(s![.., 1..2])], 1) + &x;
        assert_eq!(turned.explain().unwrap().kernels().len(), 1, "{}", device.info());
        assert_eq!(turned.to_vec::<i32>().unwrap(), [-2, -2, 2, 4, -2, -2, 46, 12]);
    }
}

#[test]
fn on_a_gpu_rolls_and_pads_fuse() {
    for device in &devices()[1..] {
        let u = counting(device, &[2, 3]);
        let neighbours = u.roll(1, 1) + u.roll(-1, 1) + u.roll(1, 0);
        let padded = u.pad([(1, 0), (0, 4)], PadMode::Reflect) * 2;
        for array in [&neighbours, &padded] {
            assert_eq!(array.explain().unwrap().kernels().len(), 1);
        }
        assert_eq!(neighbours.to_vec::<i32>().unwrap(), [6, 6, 6, 9, 9, 9]);
        assert_eq!(padded.slice(s![0]).to_vec::<i32>().unwrap(), [6, 8, 10, 8, 6, 8, 10]);
    }
}

#[test]
fn a_write_to_one_window_does_not_show_in_the_next() {
    for device in devices() {
        // Nothing else holds the storage, so only the overlap stands against a write in place.
        let mut windows = counting(device, &[4]).sliding_window_view([2], 0);
        windows.set(s![1], -1).unwrap();
        assert_eq!(windows.to_vec::<i32>().unwrap(), [0, 1, -1, -1, 2, 3]);
    }
}

#[test]
fn windows_that_do_not_overlap_are_written_in_place() {
    let device = Device::open("cpu").unwrap();
    let mut windows = counting(&device, &[6]).sliding_window_view([2], 0).slice(s![..;2]);
    let before = device.counters().launches;
    windows.set(s![1], -1).unwrap();
    assert_eq!(device.counters().launches - before, 1);
    assert_eq!(windows.to_vec::<i32>().unwrap(), [0, 1, -1, -1, 4, 5]);
}

#[test]
fn einsum_picks_an_order_that_keeps_products_small() {
    let device = Device::open("cpu").unwrap();
    let (matrix, vector) = (Array::ones(&device, [300, 300], DType::F32), Array::ones(&device, [300], DType::F32));
    let y = einsum("ij,jk,k->i", [&matrix, &matrix, &vector]);
    assert_eq!(y.to_vec::<f32>().unwrap(), [90_000.0; 300]);
    assert!(device.counters().bytes_written < 300 * 300);
}

#[test]
fn einsum_takes_many_operands() {
    let x = Array::from_slice(&devices()[0], [2], &[1, -1]);
    assert_eq!(einsum(&format!("{}->i", ["i"; 501].join(",")), [&x; 501]).to_vec::<i32>().unwrap(), [1, -1]);
}

#[test]
fn isclose_tells_large_integers_and_infinities_apart() {
    for device in devices() {
        let a = Array::from_slice(device, [3], &[1 << 30, 1 << 30, i32::MIN]);
        let b = Array::from_slice(device, [3], &[(1 << 30) + 1, (1 << 30) + 2, i32::MAX]);
        assert_eq!(a.isclose(b, 0.0, 1.0).to_vec::<bool>().unwrap(), [true, false, false]);
        let a = Array::from_slice(device, [4], &[f32::INFINITY, 1.0, f32::NEG_INFINITY, f32::NAN]);
        let b = Array::from_slice(device, [4], &[f32::INFINITY, f32::INFINITY, f32::INFINITY, f32::NAN]);
        assert_eq!(a.isclose(b, 1e-5, 1e-8).to_vec::<bool>().unwrap(), [true, false, false, false]);
    }
}

#[test]
fn bad_calls_name_the_operation_and_the_cause() {
    let (x, empty) = (counting(&devices()[0], &[2, 3]), counting(&devices()[0], &[0]));
    let cases = [
        (x.roll(1, 2), ErrorKind::Index, "roll: axis 2"),
        (x.tile([usize::MAX]), ErrorKind::Limit, "tile: "),
        (x.repeat(usize::MAX / 2, 0), ErrorKind::Limit, "repeat: "),
        (x.sum(..).tril(0), ErrorKind::Shape, "tril: shape []"),
        (x.pad([(1, 1); 3], 0), ErrorKind::Shape, "pad: shape [2, 3]"),
        (x.pad([(usize::MAX, 1)], PadMode::Wrap), ErrorKind::Limit, "pad: "),
        (x.astype(DType::U8).pad([(1, 1)], 300), ErrorKind::Type, "pad: the literal 300"),
        (empty.pad([(1, 0)], PadMode::Edge), ErrorKind::Shape, "only with a constant"),
        (x.sliding_window_view([4], 1), ErrorKind::Shape, "[4] does not fit"),
        (x.sliding_window_view([1], ..), ErrorKind::Shape, "one extent for each"),
        (empty.matrix_transpose(), ErrorKind::Shape, "fewer than two axes"),
        (x.allclose(x.t(), 0.0, 0.0), ErrorKind::Shape, "allclose: shapes [2, 3] and [3, 2]"),
        (x.norm(3), ErrorKind::Index, "norm: axis 3"),
        (einsum("ij,jk", [&x, &x]), ErrorKind::Shape, "einsum: shapes [2, 3] and [2, 3] differ under `j`"),
        (einsum("ii", [&x]), ErrorKind::Shape, "under `i` differ"),
        (einsum("ijk", [&x]), ErrorKind::Shape, "`ijk` does not fit shape [2, 3]"),
        (einsum("ij,j", [&x]), ErrorKind::Argument, "2 operands, not 1"),
        (einsum("ij->k", [&x]), ErrorKind::Argument, "`k`"),
        (einsum("ij->ii", [&x]), ErrorKind::Argument, "repeats `i`"),
        (einsum("...j->j", [&x]), ErrorKind::Shape, "needs a `...`"),
        (einsum("i..é", [&x]), ErrorKind::Argument, "neither a letter"),
    ];
    let errors = cases.map(|(array, kind, text)| (array.check().unwrap_err(), kind, text));
    let splits = [0, 2].map(|sections| (x.split(sections, 1).unwrap_err(), ErrorKind::Shape, "split: axis 1"));
    for (error, kind, text) in errors.into_iter().chain(splits) {
        assert!(error.kind() == kind && error.message().contains(text), "{error:?} lacks {text}");
        assert_eq!(error.location().unwrap().file(), file!());
    }
}
