//! `matmul` and `dot` against plain loops. Most inputs are whole numbers, so results must match exactly.

use crate::common::{Random, Storage, assert_close, assert_same, check_property, devices, download, upload, wrap};
use gridstride::half::f16;
use gridstride::ndarray::{ArrayD, ArrayView1, ArrayViewD, Axis, Dimension, IxDyn};
use gridstride::{Array, Backend, DType, Device, DeviceKind, ErrorKind};
use proptest::collection::vec;
use proptest::sample::select;

/// Both sides of a thread's tile, a step along the inner axis and the two workgroup tiles.
const EXTENTS: [usize; 14] = [1, 3, 7, 8, 9, 15, 16, 17, 63, 64, 65, 127, 128, 129];

fn inner_product(row: ArrayView1<f64>, column: ArrayView1<f64>, dtype: DType) -> f64 {
    match dtype {
        DType::F32 => row.dot(&column),
        _ => wrap(row.iter().zip(column).map(|(&x, &y)| i128::from(x as i64) * i128::from(y as i64)).sum(), dtype),
    }
}

/// The matrix at a position in the batch, to which the array's leading axes broadcast.
fn matrix_at<'a>(array: &'a ArrayD<f64>, position: &[usize]) -> ArrayViewD<'a, f64> {
    position[position.len() + 2 - array.ndim()..].iter().fold(array.view(), |view, &index| {
        let extent = view.shape()[0];
        view.index_axis_move(Axis(0), index % extent)
    })
}

/// NumPy's `dot` for ranks of one and more: the last axis of `a` against the second to last, or only, axis of `b`.
fn expected_dot(a: ArrayViewD<f64>, b: ArrayViewD<f64>, dtype: DType) -> ArrayD<f64> {
    let (a_axis, b_axis) = (a.ndim() - 1, b.ndim().saturating_sub(2));
    let shape = [&a.shape()[..a_axis], &b.shape()[..b_axis], &b.shape()[b_axis + 1..]].concat();
    let columns: Vec<_> = b.lanes(Axis(b_axis)).into_iter().collect();
    let rows = a.lanes(Axis(a_axis)).into_iter();
    let values = rows.flat_map(|row| columns.iter().map(move |column| inner_product(row, column.view(), dtype)));
    ArrayD::from_shape_vec(shape, values.collect()).unwrap()
}

fn expected_matmul(a: &ArrayD<f64>, b: &ArrayD<f64>, dtype: DType) -> ArrayD<f64> {
    if a.ndim() == 1 || b.ndim() <= 2 {
        return expected_dot(a.view(), b.view(), dtype);
    }
    let batch_of = |x: &ArrayD<f64>| ArrayD::<f64>::zeros(&x.shape()[..x.ndim() - 2]);
    let batch = &batch_of(a) + &batch_of(b);
    let mut values = Vec::new();
    for position in gridstride::ndarray::indices(IxDyn(batch.shape())) {
        values.extend(expected_dot(matrix_at(a, position.slice()), matrix_at(b, position.slice()), dtype));
    }
    let matrix = [a.shape()[a.ndim() - 2], b.shape()[b.ndim() - 1]];
    ArrayD::from_shape_vec([batch.shape(), &matrix].concat(), values).unwrap()
}

#[track_caller]
fn check_matmul(devices: &[Device], shapes: [&[usize]; 2], storages: &[[Storage; 2]], dtype: DType) {
    let mut random = Random(1);
    let [a, b] = shapes.map(|shape| random.array(shape, dtype));
    let want = expected_matmul(&a, &b, dtype);
    for device in devices {
        for [left, right] in storages {
            let got = left.view(device, &a, dtype).matmul(&right.view(device, &b, dtype));
            assert_same(&got, &want, &format!("{left:?} {:?} by {right:?} {:?} in {dtype}", a.shape(), b.shape()));
            assert_eq!(got.dtype(), dtype);
        }
    }
}

const DENSE: [[Storage; 2]; 1] = [[Storage::Dense; 2]];
const ORIENTATIONS: [[Storage; 2]; 4] = [
    [Storage::Dense, Storage::Dense],
    [Storage::Dense, Storage::Transposed],
    [Storage::Transposed, Storage::Dense],
    [Storage::Transposed, Storage::Transposed],
];

#[test]
fn random_batches_of_random_views() {
    let storage = || select(&Storage::ALL[..]);
    // Each batch axis: its extent, and which operand, if any, has 1 there instead.
    let batch = vec((1..4usize, 0..4usize), 0..3);
    let extents = [(); 3].map(|()| select(&EXTENTS[..]));
    let dtype = select(vec![DType::F32, DType::F32, DType::I32]);
    let cases = (batch, [0..3usize, 0..3], extents, [storage(), storage()], dtype);
    check_property(1, 12, cases, |device, (batch, dropped, [m, k, n], storages, dtype)| {
        let [a, b] = [(0, [m, k]), (1, [k, n])].map(|(side, matrix)| {
            let leading = batch.iter().map(|&(extent, unit)| if unit == side { 1 } else { extent });
            leading.skip(dropped[side] / 2).chain(matrix).collect::<Vec<_>>()
        });
        check_matmul(std::slice::from_ref(device), [&a, &b], &[storages], dtype);
    });
}

#[test]
fn extents_on_both_sides_of_every_tile() {
    for (i, m) in EXTENTS.into_iter().enumerate() {
        for (j, n) in EXTENTS.into_iter().enumerate() {
            // A Latin square: every pair of extents occurs on every two of the three axes.
            let k = EXTENTS[(i + j) % EXTENTS.len()];
            check_matmul(devices(), [&[m, k], &[k, n]], &DENSE, DType::F32);
        }
    }
}

#[test]
fn every_orientation_with_aligned_and_ragged_rows() {
    check_matmul(devices(), [&[68, 20], &[20, 72]], &ORIENTATIONS, DType::F32);
    check_matmul(devices(), [&[65, 17], &[17, 67]], &ORIENTATIONS, DType::F32);
}

#[test]
fn products_that_fill_a_gpu_with_the_largest_tile() {
    check_matmul(devices(), [&[300, 130, 20], &[300, 20, 129]], &DENSE, DType::F32);
    check_matmul(devices(), [&[300, 128, 16], &[300, 16, 128]], &ORIENTATIONS, DType::F32);
    check_matmul(devices(), [&[2052, 36], &[36, 2180]], &DENSE, DType::F32);
    check_matmul(devices(), [&[2049, 9], &[9, 2175]], &[[Storage::Offset, Storage::Reversed]], DType::F32);
}

#[test]
fn narrow_products_get_narrow_tiles() {
    for (m, n) in [(13, 32_001), (32_001, 13), (29, 32_001), (16_001, 61), (61, 16_001)] {
        check_matmul(devices(), [&[m, 5], &[5, n]], &DENSE, DType::F32);
    }
}

#[test]
fn long_inner_axes() {
    for k in [1023, 4096, 70_001] {
        check_matmul(devices(), [&[9, k], &[k, 17]], &DENSE, DType::F32);
        check_matmul(devices(), [&[k], &[k]], &DENSE, DType::F32);
    }
}

#[test]
fn more_matrices_than_one_launch_axis_holds() {
    check_matmul(devices(), [&[66_000, 2, 3], &[66_000, 3, 2]], &DENSE, DType::F32);
    check_matmul(devices(), [&[66_000, 10, 5], &[66_000, 5, 13]], &DENSE, DType::F32);
}

#[test]
fn the_cpu_takes_tiny_matrices_and_wide_vectors_in_any_layout() {
    let storages = Storage::ALL.map(|left| Storage::ALL.map(|right| [left, right]));
    let shapes: [[&[usize]; 2]; 5] = [
        [&[1100, 3, 4], &[1100, 4, 5]],
        [&[7, 1, 2, 3], &[5, 3, 8]],
        [&[9], &[9, 1100]],
        [&[1030, 9], &[9]],
        [&[2, 1, 9], &[2, 9, 300]],
    ];
    for (shapes, dtype) in shapes.into_iter().zip([DType::F32, DType::F64].into_iter().cycle()) {
        check_matmul(&devices()[..1], shapes, storages.as_flattened(), dtype);
    }
    let tenths = Array::full(&devices()[0], [16_384, 256], 0.1, DType::F32);
    let sums = Array::ones(&devices()[0], [16_384], DType::F32).matmul(&tenths);
    assert!((sums - 1638.4).abs().max(..).item::<f32>().unwrap() < 4e-3);
}

#[test]
fn vectors_on_either_side() {
    for (rows, columns) in [(3, 5), (257, 64), (33, 1025)] {
        check_matmul(devices(), [&[rows, columns], &[columns]], &DENSE, DType::F32);
        check_matmul(devices(), [&[rows], &[rows, columns]], &DENSE, DType::F32);
    }
    check_matmul(devices(), [&[2, 17, 65], &[65]], &[[Storage::Transposed, Storage::Stepped]], DType::F32);
    check_matmul(devices(), [&[17], &[2, 17, 65]], &[[Storage::Reversed, Storage::Offset]], DType::F32);
}

#[test]
fn integer_products_wrap() {
    for dtype in [DType::I32, DType::U32, DType::U8] {
        check_matmul(devices(), [&[65, 17], &[17, 67]], &DENSE, dtype);
    }
}

/// Whether a device is known to have matrix units for this type: a data-centre card of NVIDIA's.
fn has_matrix_units(device: &Device, dtype: DType) -> bool {
    let info = device.info();
    let known = ["NVIDIA A100", "NVIDIA H"].iter().any(|name| info.name().starts_with(name));
    let plain = std::env::var_os("GRIDSTRIDE_PLAIN_WEBGPU").is_some();
    known && (info.backend() == Backend::OpenCl || (dtype == DType::F16 && !plain))
}

#[track_caller]
fn assert_on_matrix_units(product: &Array) {
    let explanation = product.explain().unwrap();
    let mut choices = explanation.kernels().iter().flat_map(|kernel| kernel.choices());
    let on_units = choices.any(|choice| choice.algorithm() == "matrix_units");
    assert!(on_units || !has_matrix_units(product.device(), product.dtype()), "{explanation}");
}

/// Checks a product of halves that is meant for matrix units, where there are any, and on the CPU.
#[track_caller]
fn check_halves(shapes: [&[usize]; 2], storages: &[[Storage; 2]], dtype: DType) {
    let suits = |device: &&Device| device.info().kind() != DeviceKind::Emulated;
    let devices: Vec<_> = devices().iter().filter(suits).cloned().collect();
    for device in &devices {
        let [a, b] = shapes.map(|shape| Array::ones(device, shape, dtype));
        assert_on_matrix_units(&a.matmul(&b));
    }
    check_matmul(&devices, shapes, storages, dtype);
}

/// Hopper cards change their instruction for inner axes of 256 and more.
const SHORT_AND_LONG: [usize; 2] = [104, 264];

#[test]
fn halves_in_every_orientation() {
    for k in SHORT_AND_LONG {
        check_halves([&[136, k], &[k, 144]], &ORIENTATIONS, DType::F16);
        check_halves([&[72, k], &[k, 136]], &ORIENTATIONS[1..3], DType::BF16);
    }
}

#[test]
fn halves_with_ragged_extents_and_strides() {
    for k in SHORT_AND_LONG {
        check_halves([&[131, k + 1], &[k + 1, 67]], &[ORIENTATIONS[0], ORIENTATIONS[3]], DType::F16);
    }
    let views = [[Storage::Offset, Storage::Reversed], [Storage::Stepped, Storage::Offset]];
    check_halves([&[40, 16], &[16, 48]], &views, DType::F16);
}

/// Long lines are padded further than short ones. Without 16-bit stores, a large result is packed apart.
#[test]
fn halves_with_long_ragged_lines() {
    check_halves([&[131, 521], &[521, 515]], &[ORIENTATIONS[0], ORIENTATIONS[3]], DType::F16);
    check_halves([&[2, 515, 17], &[2, 17, 67]], &ORIENTATIONS[1..3], DType::F16);
}

#[test]
fn halves_in_batches_stacks_and_parts() {
    check_halves([&[3, 1, 40, 24], &[2, 24, 48]], &DENSE, DType::F16);
    for rows in [20, 56] {
        check_halves([&[3, rows, 40], &[40, 64]], &[ORIENTATIONS[0], ORIENTATIONS[2]], DType::F16);
    }
    check_halves([&[32, 5000], &[5000, 40]], &DENSE, DType::F16);
}

#[test]
fn halves_with_few_rows() {
    for (rows, inner) in [(2, 104), (8, 4104), (17, 265), (32, 16), (33, 264)] {
        check_halves([&[rows, inner], &[inner, 259]], &ORIENTATIONS, DType::F16);
    }
    check_halves([&[3, 5, 72], &[3, 72, 136]], &ORIENTATIONS[..2], DType::BF16);
}

#[test]
fn few_rows_by_long_columns() {
    let views = [[Storage::Dense, Storage::Transposed], [Storage::Offset, Storage::Transposed]];
    check_matmul(devices(), [&[3, 640], &[640, 70]], &views, DType::F32);
    check_matmul(devices(), [&[2, 8, 1152], &[2, 1152, 36]], &views[..1], DType::F16);
    check_matmul(devices(), [&[2, 1, 9088], &[9088, 33]], &views[..1], DType::F32);
}

/// Each element is one term, so the product is exact whatever the lines' ranges are.
#[test]
fn large_products_of_bf16_keep_lines_of_any_range() {
    let (side, mut random) = (1304, Random(12));
    let mut a = random.array(&[side, side], DType::BF16) * 0.125;
    for (row, scale) in [(3, 2_f64.powi(-30)), (200, 2_f64.powi(100)), (201, 2_f64.powi(-100)), (777, 0.0)] {
        a.index_axis_mut(Axis(0), row).mapv_inplace(|value| value * scale);
    }
    (a[[5, 9]], a[[1303, 0]], a[[640, 640]]) = (2_f64.powi(60), 2_f64.powi(-60), 1.5 * 2_f64.powi(-30));
    let picks = ArrayD::from_shape_fn(vec![side; 2], |at| if (at[1] * 7 + 1) % side == at[0] { -4.0 } else { 0.0 });
    let want = ArrayD::from_shape_fn(vec![side; 2], |at| -4.0 * a[[at[0], (at[1] * 7 + 1) % side]]);
    for device in devices().iter().filter(|device| device.info().kind() != DeviceKind::Emulated) {
        let [a, picks] = [&a, &picks].map(|values| upload(device, values, DType::BF16));
        assert_same(&a.matmul(&picks), &want, "wide rows");
        assert_same(&picks.t().matmul(&a.t()).t(), &want, "wide columns");
    }
}

/// On Hopper cards, these tiles use the matrix units.
#[test]
fn doubles_that_fill_a_gpu_keep_every_bit() {
    let (side, inner, mut random) = (1531, 77, Random(13));
    let [a, b] = [[37, inner], [inner, 41]].map(|shape| random.array(&shape, DType::F64));
    let a = a + 2_f64.powi(35);
    let [rows, columns] =
        [(37, side), (41, side + 1)].map(|(period, len)| (0..len).map(|k| k % period).collect::<Vec<_>>());
    let want = expected_matmul(&a, &b, DType::F64).select(Axis(0), &rows).select(Axis(1), &columns);
    let (a, b) = (a.select(Axis(0), &rows), b.select(Axis(1), &columns));
    for device in devices() {
        let count = if device.info().kind() == DeviceKind::Discrete { 4 } else { 1 };
        for [left, right] in &ORIENTATIONS[..count] {
            let got = left.view(device, &a, DType::F64).matmul(&right.view(device, &b, DType::F64));
            assert_same(&got, &want, &format!("{left:?} by {right:?}"));
        }
    }
}

#[test]
fn a_bias_and_an_activation_finish_a_product_with_a_vector() {
    let mut random = Random(14);
    for (inner, columns, dtype) in [(96, 260, DType::F32), (97, 259, DType::F16), (9000, 12, DType::F32)] {
        let [x, weights, bias] = [&[inner][..], &[inner, columns], &[columns]].map(|shape| random.array(shape, dtype));
        let want = (expected_matmul(&x, &weights, dtype) + &bias).mapv(|value| wrap(value.max(0.0) as i128, dtype));
        for device in &devices()[1..] {
            let [x, bias] = [&x, &bias].map(|values| upload(device, values, dtype));
            let [down, across] =
                [Storage::Dense, Storage::Transposed].map(|storage| storage.view(device, &weights, dtype));
            for got in [x.matmul(&down), across.t().matmul(&x)].map(|product| (product + &bias).relu()) {
                // A long sum may be cut into parts first.
                assert!(got.explain().unwrap().kernels().len() <= 1 + usize::from(inner > 100), "{}", device.info());
                assert_same(&got, &want, &format!("{inner} by {columns} in {dtype}"));
            }
        }
    }
}

/// Rows and columns repeat, with periods prime to every tile's extent, so that the expected product is cheap.
#[test]
fn halves_that_fill_a_gpu_with_the_widest_tile() {
    let (side, inner, mut random) = (2040, 1064, Random(11));
    let [a, b] = [[37, inner], [inner, 41]].map(|shape| random.array(&shape, DType::F16));
    let [rows, columns] = [37, 41].map(|period| (0..side).map(|k| k % period).collect::<Vec<_>>());
    let want = expected_matmul(&a, &b, DType::F16).select(Axis(0), &rows).select(Axis(1), &columns);
    let (a, b) = (a.select(Axis(0), &rows), b.select(Axis(1), &columns));
    for device in devices().iter().filter(|device| device.info().kind() != DeviceKind::Emulated) {
        let orientations = if device.info().backend() == Backend::Cpu { &DENSE[..] } else { &ORIENTATIONS };
        for [left, right] in orientations {
            let (a, b) = (left.view(device, &a, DType::F16), right.view(device, &b, DType::F16));
            assert_same(&a.matmul(&b), &want, &format!("{left:?} by {right:?}"));
            assert_same(&a.flip(1).matmul(&b.flip(0)), &want, &format!("{left:?} by {right:?}, summed backwards"));
        }
    }
}

#[test]
fn halves_round_to_even_down_to_subnormals_and_up_to_infinity() {
    let mut random = Random(10);
    let [a, b] = [[40, 24], [24, 48]].map(|shape| random.array(&shape, DType::F16));
    let whole = expected_matmul(&a, &b, DType::F32);
    for scale in [2_f64.powi(-13), 8.0] {
        let want = whole.mapv(|sum| f16::from_f64(sum * scale * scale).into());
        for device in devices() {
            let [a, b] = [&a, &b].map(|values| upload(device, &(values * scale), DType::F16));
            assert_same(&a.matmul(&b), &want, &format!("a product at scale {scale}"));
            let widened = a.matmul(&b).astype(DType::F32);
            assert_same(&widened, &want, &format!("a product at scale {scale}, rounded inside the kernel"));
        }
    }
}

#[test]
fn a_layer_of_halves_is_one_kernel() {
    for side in SHORT_AND_LONG {
        let mut random = Random(8);
        let [x, bias] = [&[side, side][..], &[side]].map(|shape| random.array(shape, DType::F16));
        let round = |values: ArrayD<f64>| values.mapv(|value| wrap(value as i128, DType::F16));
        let want = round(round(expected_matmul(&x, &x, DType::F16) + &bias).mapv(|value| value.max(0.0)) + &x);
        for device in devices() {
            let [x, bias] = [&x, &bias].map(|values| upload(device, values, DType::F16));
            let got = (x.matmul(&x) + bias).relu() + &x;
            assert_on_matrix_units(&got);
            assert!(got.explain().unwrap().kernels().len() == 1 || !has_matrix_units(device, DType::F16));
            assert_same(&got, &want, "a layer that adds its own input");
        }
    }
}

#[test]
fn stacks_of_matrices_share_one_right_operand() {
    let storages = [ORIENTATIONS[0], ORIENTATIONS[2], [Storage::Offset, Storage::Dense]];
    check_matmul(devices(), [&[5, 6, 17], &[17, 20]], &storages, DType::F32);
    check_matmul(devices(), [&[2, 7, 8, 17], &[2, 1, 17, 20]], &storages[..2], DType::F32);
    check_matmul(devices(), [&[40, 1, 17], &[17, 20]], &DENSE, DType::F32);
}

#[test]
fn long_sums_give_the_same_bits_each_time() {
    let mut random = Random(9);
    for (dtype, tolerance) in [(DType::F32, 2e-5), (DType::F16, 1e-3)] {
        // Fractions that halves hold exactly.
        let fraction = |random: &mut Random| (random.between(-256.0, 256.0).round()) / 1024.0;
        let [a, b] =
            [[32, 5000], [5000, 40]].map(|shape| ArrayD::from_shape_simple_fn(&shape[..], || fraction(&mut random)));
        let want = expected_matmul(&a, &b, DType::F32);
        for device in devices() {
            let [a, b] = [&a, &b].map(|values| upload(device, values, dtype));
            let first = a.matmul(&b);
            assert_close(&first, &want, tolerance, "a long sum of fractions");
            (0..5).for_each(|_| assert_same(&a.matmul(&b), &download(&first), "another run"));
        }
    }
}

#[test]
fn empty_products() {
    let shapes: [[&[usize]; 2]; 4] =
        [[&[3, 0], &[0, 4]], [&[0, 5], &[5, 4]], [&[3, 5], &[5, 0]], [&[0, 3, 5], &[5, 4]]];
    shapes.into_iter().for_each(|shapes| check_matmul(devices(), shapes, &DENSE, DType::F32));
}

#[test]
fn operands_broadcast_within_the_matrix() {
    let mut random = Random(2);
    let (column, row) = (random.array(&[65, 1], DType::F32), random.array(&[1, 67], DType::F32));
    for device in devices() {
        let a = upload(device, &column, DType::F32).broadcast_to([65, 17]);
        let b = upload(device, &row, DType::F32).broadcast_to([17, 67]);
        assert_same(&a.matmul(&b), &(&column * &row * 17.0), "an outer product, 17 times");
    }
}

#[test]
fn dot_pairs_every_row_with_every_matrix() {
    let shapes: [[&[usize]; 2]; 5] =
        [[&[17], &[17]], [&[9, 17], &[17]], [&[17], &[2, 17, 9]], [&[3, 9, 17], &[17, 9]], [&[2, 9, 17], &[3, 17, 9]]];
    let mut random = Random(3);
    for device in devices() {
        for shapes in shapes {
            let [a, b] = shapes.map(|shape| random.array(shape, DType::F32));
            let got = upload(device, &a, DType::F32).dot(&upload(device, &b, DType::F32));
            assert_same(&got, &expected_dot(a.view(), b.view(), DType::F32), &format!("dot of {shapes:?}"));
        }
        let [scalar, matrix] = [&[][..], &[3, 5]].map(|shape| random.array(shape, DType::F32));
        let got = upload(device, &scalar, DType::F32).dot(&upload(device, &matrix, DType::F32));
        assert_same(&got, &(&matrix * &scalar), "dot with a scalar");
    }
}

#[test]
fn pending_operands_bias_and_activation() {
    let mut random = Random(4);
    for (batch, m, k, n) in [(1, 65, 17, 67), (1, 1, 129, 65), (1, 9, 4096, 17), (300, 130, 20, 129)] {
        let shapes: [&[usize]; 4] = [&[batch, m, k], &[batch, k, n], &[n], &[m, 1]];
        let [x, weights, bias, scale] = shapes.map(|shape| random.array(shape, DType::F32));
        let product = expected_matmul(&(&x + 1.0), &weights, DType::F32);
        let want = (&product + &bias).mapv(|value| value.max(0.0)) * &scale;
        for device in devices() {
            let [x, weights, bias, scale] = [&x, &weights, &bias, &scale].map(|x| upload(device, x, DType::F32));
            let got = ((x + 1.0).matmul(&weights) + bias).relu() * scale;
            assert_same(&got, &want, &format!("a layer of {shapes:?}"));
        }
    }
}

#[test]
fn a_product_can_be_read_through_views_and_again() {
    let mut random = Random(5);
    let [a, b] = [[65, 17], [17, 65]].map(|shape| random.array(&shape, DType::F32));
    let want = expected_matmul(&a, &b, DType::F32);
    for device in devices() {
        let product = upload(device, &a, DType::F32).matmul(&upload(device, &b, DType::F32));
        assert_same(&(&product - product.t()), &(&want - &want.t()), "a product less its transpose");
        assert_same(&product, &want, "the product itself");
    }
}

/// Inputs cut to the 11 bits of a half or of TF32 would be out by about 1e-3.
#[test]
fn products_keep_full_precision() {
    let mut random = Random(6);
    let [a, b] =
        [[129, 200], [200, 131]].map(|shape| ArrayD::from_shape_simple_fn(&shape[..], || random.between(-1.0, 1.0)));
    let want = expected_matmul(&a, &b, DType::F32);
    for device in devices() {
        let got = upload(device, &a, DType::F32).matmul(&upload(device, &b, DType::F32));
        assert_close(&got, &want, 2e-5, "a product of fractions");
    }
}

#[test]
fn nan_and_infinity_stay_in_their_row_and_column() {
    let mut random = Random(7);
    let [mut a, mut b] = [[65, 17], [17, 67]].map(|shape| random.array(&shape, DType::F32));
    (a[[1, 0]], a[[64, 16]], b[[16, 66]]) = (f64::NAN, f64::INFINITY, f64::NEG_INFINITY);
    let want = expected_matmul(&a, &b, DType::F32);
    for device in devices() {
        let got = upload(device, &a, DType::F32).matmul(&upload(device, &b, DType::F32));
        assert_same(&got, &want, "a product with special values");
    }
}

#[test]
fn mismatched_shapes_are_named() {
    let shapes: [[&[usize]; 2]; 3] = [[&[2, 3], &[4, 5]], [&[2, 3, 4], &[5, 4, 3]], [&[], &[3]]];
    for device in devices() {
        for shapes in shapes {
            let [a, b] = shapes.map(|shape| upload(device, &ArrayD::zeros(shape), DType::F32));
            let error = a.matmul(&b).check().unwrap_err();
            assert_eq!(error.kind(), ErrorKind::Shape, "{error}");
            assert!(shapes.iter().all(|shape| error.message().contains(&format!("{shape:?}"))), "{error}");
        }
    }
}
