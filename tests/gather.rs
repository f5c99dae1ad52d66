//! Picking and adding by index, against plain loops.

use crate::common::{Random, Storage, assert_close, assert_same, devices, upload, wrap};
use gridstride::ndarray::{Array1, ArrayD, Axis, Dimension};
use gridstride::{Array, DType, Device, ErrorKind, s};

/// Indices into an axis, half of them counted from its end.
fn indices(random: &mut Random, shape: &[usize], extent: usize) -> ArrayD<f64> {
    ArrayD::from_shape_simple_fn(shape, || random.below(2 * extent) as f64 - extent as f64)
}

fn position(index: f64, extent: usize) -> usize {
    index.rem_euclid(extent as f64) as usize
}

fn vector(device: &Device, values: &[i32]) -> Array {
    Array::from_slice(device, [values.len()], values)
}

/// A length that needs many workgroups.
fn long() -> usize {
    if std::env::var_os("GRIDSTRIDE_TEST_LARGE").is_some() { (1 << 24) - 3 } else { 70_001 }
}

#[test]
fn take_from_every_axis_of_every_view() {
    let mut random = Random(1);
    for (storage, dtype) in Storage::ALL.into_iter().zip([DType::F32, DType::U8, DType::I32].into_iter().cycle()) {
        let x = random.array(&[5, 33, 8], dtype);
        for axis in 0..3 {
            let extent = x.shape()[axis];
            let given = indices(&mut random, &[2, 3], extent);
            let positions: Vec<_> = given.iter().map(|&index| position(index, extent)).collect();
            let mut shape = x.shape().to_vec();
            shape.splice(axis..=axis, [2, 3]);
            let want = x.select(Axis(axis), &positions).to_shape(shape).unwrap().to_owned();
            for device in devices() {
                let got = storage.view(device, &x, dtype).take(&upload(device, &given, DType::I32), axis as isize);
                assert_same(&got, &want, &format!("{storage:?} axis {axis}"));
            }
        }
    }
}

#[test]
fn a_few_indices_write_their_rows_of_any_type_and_view() {
    let mut random = Random(9);
    for (storage, dtype) in
        Storage::ALL.into_iter().zip([DType::F32, DType::U8, DType::F16, DType::I32].into_iter().cycle())
    {
        let (x, axis) = (random.array(&[21, 3, 23], dtype), 2 * random.below(2));
        let given = [4, -1, 4, 0, 4];
        let mut shape = x.shape().to_vec();
        shape[axis] = given.len();
        let values = random.array(&shape, dtype);
        let (mut put, mut added) = (x.clone(), x.clone());
        for (row, index) in values.axis_iter(Axis(axis)).zip(given) {
            let position = position(index.into(), x.shape()[axis]);
            put.index_axis_mut(Axis(axis), position).assign(&row);
            added
                .index_axis_mut(Axis(axis), position)
                .zip_mut_with(&row, |sum, term| *sum = wrap((*sum + term) as i128, dtype));
        }
        for device in devices() {
            let (x, values, given) =
                (storage.view(device, &x, dtype), storage.view(device, &values, dtype), vector(device, &given));
            assert_same(&x.index_put(&given, &values, axis), &put, &format!("put, {storage:?}"));
            assert_same(&x.index_add(&given, &values, axis), &added, &format!("add, {storage:?}"));
            let first = x.index_put(&given.slice(s![1..2]), 7, 0);
            assert_same(&first.slice(s![-1, 0, ..2]), &ArrayD::from_elem(&[2][..], 7.0), "one index");
        }
    }
}

#[test]
fn picks_from_generated_work_equal_those_from_storage() {
    for device in devices() {
        let ramp = |count| Array::arange(device, 0, count, 1, DType::F32);
        let tables: [fn(Array, Array) -> Array; 4] = [
            |a, b| a.outer(&b) + b * 0.5,
            |a, b| (a.expand_dims(1) - b).abs().t().flip(0),
            |a, b| Array::uniform(a.device(), [a.len(), b.len()], 1, DType::F32).reshape([b.len(), a.len()]),
            |a, b| a.outer(&b).t().reshape([a.len(), b.len()]) + 1.0,
        ];
        let (places, outside) = (vector(device, &[3, -1, 3]), vector(device, &[90]));
        for (table, axis) in tables.into_iter().flat_map(|table| [(table, 0), (table, 1)]) {
            let [pending, stored] = [(); 2].map(|()| table(ramp(40), ramp(70).flip(0)));
            stored.eval().unwrap();
            assert_same(&pending.take(&places, axis), &crate::common::download(&stored.take(&places, axis)), "rows");
            assert_eq!(pending.take(&outside, axis).to_vec::<f32>().unwrap_err().kind(), ErrorKind::Index);
        }
        assert_eq!(ramp(5).ones_like().take(&outside, 0).to_vec::<f32>().unwrap_err().kind(), ErrorKind::Index);
    }
}

#[test]
fn take_along_long_rows_with_broadcasting() {
    let mut random = Random(2);
    for (shape, picked) in [([1, long()], [1, long()]), ([7, 300], [1, 41]), ([1, 9], [300, 4])] {
        let (x, given) = (random.array(&shape, DType::F32), indices(&mut random, &picked, shape[1]));
        let want = ArrayD::from_shape_fn(&[shape[0].max(picked[0]), picked[1]][..], |at| {
            let [row, column] = *at.slice() else { unreachable!() };
            x[[row % shape[0], position(given[[row % picked[0], column]], shape[1])]]
        });
        for device in devices() {
            let (x, given) = (upload(device, &x, DType::F32), upload(device, &given, DType::I32));
            assert_same(&x.take_along_axis(&given, -1), &want, "take_along_axis");
            let first = x.take_along_axis(&given, -1);
            assert!((0..9).all(|_| x.take_along_axis(&given, -1).equal(&first).all(..).item::<bool>().unwrap()));
        }
    }
}

#[test]
fn an_index_out_of_range_fails_every_read_that_depends_on_it() {
    for device in devices() {
        let x = vector(device, &[1, 2, 3]);
        let unsigned = [Array::from_slice(device, [1], &[u32::MAX]), Array::from_slice(device, [1], &[3_u8])];
        let wide = |indices: &[i64]| Array::from_slice(device, [indices.len()], indices);
        assert_eq!(x.take(&wide(&[-3, -1, 2]), 0).to_vec::<i32>().unwrap(), [1, 3, 3]);
        let signed = [vector(device, &[0, 3]), vector(device, &[-4]), vector(device, &[i32::MIN])];
        for bad in signed.into_iter().chain(unsigned).chain([wide(&[1 << 32]), wide(&[i64::MIN])]) {
            let (taken, line) = (x.take(&bad, 0), line!());
            let mut written = vector(device, &[0, 0]);
            written.set(s![0], taken.slice(s![0])).unwrap();
            for dependent in [(&taken * 2).sum(..), written, x.take(&taken.clip(0, 0), 0)] {
                let error = dependent.to_vec::<i32>().unwrap_err();
                assert_eq!((error.kind(), error.location().unwrap().line()), (ErrorKind::Index, line));
                assert_eq!(error.message(), "take: an index is out of range for an axis of extent 3");
            }
        }
        assert_eq!(x.to_vec::<i32>().unwrap(), [1, 2, 3]);
        assert_eq!(x.take(&x.astype(DType::F32), 0).check().unwrap_err().kind(), ErrorKind::Type);
    }
}

/// A long vector's check is in parts, and may be joined with a short one's.
#[test]
fn one_index_out_of_range_among_many_is_found() {
    let length = 256 * 40 + 255;
    for device in devices() {
        let (x, places) = (vector(device, &[1, 2, 3]), Array::arange(device, 0, length, 1, DType::I32));
        let total = |indices: &Array| x.take(indices, 0).sum(..);
        let spoilt = |place: i32| total(&places.equal(place).select(3, 1));
        for place in [0, 39, 40, 5000, length - 256, length - 1] {
            let error = (total(&vector(device, &[0])) + spoilt(place)).item::<i32>().unwrap_err();
            assert_eq!(error.message(), "take: an index is out of range for an axis of extent 3", "at {place}");
        }
        assert_eq!((total(&vector(device, &[0])) + spoilt(-1)).item::<i32>().unwrap(), 1 + 2 * length);
        assert!((total(&vector(device, &[3])) + spoilt(-1)).item::<i32>().is_err());
    }
}

#[test]
fn checks_in_an_unread_loop_stay_few_and_on_the_device() {
    let device = Device::cpu();
    let next = vector(&device, &[1, 2, 0]);
    for bad_step in [None, Some(17)] {
        let (mut at, downloaded) = (vector(&device, &[0]), device.counters().bytes_downloaded);
        for step in 0..5000 {
            at = next.take(&(at + if bad_step == Some(step) { 9 } else { 0 }), 0);
        }
        assert_eq!(device.counters().bytes_downloaded, downloaded);
        assert!(device.counters().peak_bytes_in_use < 64 * 1024);
        assert_eq!(at.item::<i32>().ok(), bad_step.is_none().then_some(5000 % 3));
    }
}

#[test]
fn checks_from_one_line_reach_only_what_depends_on_them() {
    let device = Device::cpu();
    let next = vector(&device, &[1, 2, 0]);
    let follow = |at: &Array| next.take(at, 0);
    let [good, other, bad] = [0, 1, 7].map(|start| follow(&follow(&vector(&device, &[start]))));
    let (sound, spoilt) = (&good + &other, &good + &bad);
    let explanation = sound.explain().unwrap();
    assert_eq!(device.record(|| sound.eval()).1.to_string(), explanation.to_string());
    assert_eq!(spoilt.item::<i32>().unwrap_err().kind(), ErrorKind::Index);
    assert_eq!((&good + follow(&other)).item::<i32>().unwrap(), 3);
    assert_eq!((sound.item::<i32>().unwrap(), good.item::<i32>().unwrap()), (2, 2));
    assert!((spoilt + sound).check().is_err());
}

#[test]
fn lanes_past_the_end_of_the_result_stay_inside_the_array() {
    const WIDE: usize = 3_000_000;
    for device in devices() {
        let x = Array::arange(device, 0, 5 * WIDE, 1, DType::I32).reshape([5, WIDE]);
        let picked = x.take_along_axis(&vector(device, &[0, 1, 2, 3, -1]).expand_dims(1), 1);
        assert_eq!(picked.to_vec::<i32>().unwrap(), [0, 3_000_001, 6_000_002, 9_000_003, 14_999_999]);
        let nothing = vector(device, &[]);
        assert_eq!(nothing.take(&nothing.broadcast_to([2, 0]), 0).shape(), [2, 0]);
    }
}

#[test]
fn index_add_and_index_put_on_every_axis() {
    let mut random = Random(3);
    let cases =
        [(0, DType::F32, Storage::Stepped), (1, DType::U8, Storage::Reversed), (2, DType::I32, Storage::Transposed)];
    // Few positions are masked, and more are sorted. Rows of 8 go in quads.
    let sizes = |case| [(case, 6, 7), (case, 17, 7), (case, 20, 8)];
    for ((axis, dtype, storage), extent, columns) in cases.into_iter().flat_map(sizes) {
        let mut shape = [6, 5, columns];
        shape[axis] = extent;
        let x = random.array(&shape, dtype);
        shape[axis] = 230;
        // The last position gets nothing.
        let (given, values) =
            (ArrayD::from_shape_simple_fn(&[230][..], || random.below(extent - 1) as f64), random.array(&shape, dtype));
        let (mut added, mut replaced) = (x.clone(), x.clone());
        for (&index, update) in given.iter().zip(values.axis_iter(Axis(axis))) {
            added
                .index_axis_mut(Axis(axis), index as usize)
                .zip_mut_with(&update, |sum, term| *sum = wrap((*sum + term) as i128, dtype));
            replaced.index_axis_mut(Axis(axis), index as usize).assign(&update);
        }
        for device in devices() {
            let (x, values) = (storage.view(device, &x, dtype), storage.view(device, &values, dtype));
            let given = upload(device, &given, DType::I32);
            assert_same(&x.index_add(&given, &values, axis as isize), &added, "index_add");
            assert_same(&x.index_put(&given, &values, axis as isize), &replaced, "index_put");
        }
    }
}

#[test]
fn index_add_into_few_and_many_bins_is_accurate_and_repeats() {
    let mut random = Random(4);
    for bins in [3, 256, 257, 65_537, long() / 2] {
        let given = indices(&mut random, &[long()], bins);
        let mut values = ArrayD::from_shape_simple_fn(&[long()][..], || random.between(0.0, 1.0));
        values[[5]] = f64::INFINITY;
        let mut want = ArrayD::zeros(&[bins][..]);
        given.iter().zip(&values).for_each(|(&index, value)| want[[position(index, bins)]] += value);
        for device in devices() {
            let (given, values) = (upload(device, &given, DType::I32), upload(device, &values, DType::F32));
            let run = || Array::zeros(device, [bins], DType::F32).index_add(&given, &values, 0);
            let first = run();
            assert_close(&first, &want, 1e-6, "index_add");
            assert!((0..9).all(|_| run().equal(&first).all(..).item::<bool>().unwrap()));
        }
    }
}

/// With many terms for each of many bins, a GPU may add in fixed point.
#[test]
fn index_add_keeps_each_bins_own_scale() {
    let (bins, each, mut random) = (16_411, 5, Random(14));
    let places = ArrayD::from_shape_fn(vec![bins * each], |at| (at[0] * 7 % bins) as f64);
    // Whole numbers of a power of two add up exactly in any order.
    let mut values = random.array(places.shape(), DType::F32) * places.mapv(|bin| 2_f64.powi(bin as i32 % 240 - 120));
    let (inf, nan) = (f64::INFINITY, f64::NAN);
    for (place, value) in [(1, inf), (2, -inf), (3, nan), (4, inf), (4 + bins, -inf), (5, inf), (5 + bins, inf)] {
        values[[place]] = value;
    }
    let start = ArrayD::from_shape_fn(vec![bins], |at| 2_f64.powi(at[0] as i32 % 240 - 118));
    let mut want = start.clone();
    places.iter().zip(&values).for_each(|(&bin, value)| want[[bin as usize]] += value);
    for device in devices() {
        let (places, values) = (upload(device, &places, DType::I32), upload(device, &values, DType::F32));
        assert_same(&upload(device, &start, DType::F32).index_add(&places, &values, 0), &want, "sums of every size");
        let crowded = Array::zeros(device, [bins], DType::F32).index_add(&places.minimum(1), 0.25, 0);
        assert_eq!(crowded.slice(s![..3]).to_vec::<f32>().unwrap(), [1.25, 20_512.5, 0.0], "{}", device.info());
    }
}

/// One position takes most of the updates, so its run spans blocks that the others share or lack.
#[test]
fn index_add_of_rows_into_unequal_runs() {
    let mut random = Random(6);
    let singly = [(20_001, 9000, 1, DType::I32), (3001, 300, 261, DType::F32), (900, 40, 3, DType::F16)];
    let in_quads = [(20_001, 90, 4, DType::I32), (3001, 300, 260, DType::F32), (900, 40, 12, DType::F16)];
    for (count, bins, columns, dtype) in singly.into_iter().chain(in_quads) {
        let given = Array1::from_shape_simple_fn(count, || if random.below(4) == 0 { random.below(bins) } else { 7 });
        let (x, values) = (random.array(&[bins, columns], dtype), random.array(&[count, columns], dtype));
        let mut want = &x * 2.0;
        for (&index, update) in given.iter().zip(values.outer_iter()) {
            want.index_axis_mut(Axis(0), index).zip_mut_with(&update, |sum, term| *sum += term);
        }
        for device in devices() {
            let [x, again, values] = [&x, &x, &values].map(|array| upload(device, array, dtype));
            let given = upload(device, &given.mapv(|index| index as f64).into_dyn(), DType::I32);
            assert_same(&(x + again).index_add(&given, &values, 0), &want.mapv(|sum| wrap(sum as i128, dtype)), "rows");
        }
    }
}

#[test]
fn index_add_onto_a_range_that_was_never_stored() {
    for device in devices() {
        let x = Array::arange(device, 0, 160, 1, DType::I32).reshape([40, 4]);
        let (given, ones) = (Array::arange(device, 0, 80, 1, DType::I32) % 40, vector(device, &[1]));
        let want = Array1::range(2.0, 162.0, 1.0).into_shape_with_order([40, 4]).unwrap();
        assert_same(
            &x.slice(s![.., ..;-1]).index_add(&given, &ones, 0),
            &want.slice(s![.., ..;-1]).to_owned().into_dyn(),
            "back",
        );
        assert_same(&x.index_add(&given, &ones, 0), &want.into_dyn(), "forwards");
    }
}

#[test]
fn masks_select_in_row_major_order() {
    let x = Random(5).array(&[long() / 7, 7], DType::F32);
    let picked: Vec<_> = x.indexed_iter().filter(|&(_, &value)| value > 12.0).collect();
    let column = |of: &dyn Fn(&[usize], f64) -> f64| {
        Array1::from_iter(picked.iter().map(|(at, value)| of(at.slice(), **value))).into_dyn()
    };
    for device in devices() {
        let x = Storage::Transposed.view(device, &x, DType::F32);
        assert_same(&x.masked_select(&x.greater(12)).unwrap(), &column(&|_, value| value), "the elements");
        let places = x.greater(12).nonzero().unwrap();
        (0..2).for_each(|axis| assert_same(&places[axis], &column(&|at, _| at[axis] as f64), "the coordinates"));
        assert_eq!(x.masked_select(&x.slice(s![.., 0]).greater(99)).unwrap().shape(), [0, 7]);
        assert_eq!(x.slice(s![..0]).nonzero().unwrap()[1].shape(), [0]);
        assert_eq!(x.masked_select(&x.t().greater(0)).unwrap_err().kind(), ErrorKind::Shape);
    }
}

#[test]
fn bins_count_as_in_numpy() {
    for device in devices() {
        let counts = |array: gridstride::Result<Array>| array.and_then(|array| array.to_vec::<i32>());
        let x = vector(device, &[3, 0, 3, 1, 3]);
        assert_eq!(counts(x.bincount(0)).unwrap(), [1, 1, 0, 3]);
        assert_eq!(counts(x.astype(DType::U8).bincount(6)).unwrap(), [1, 1, 0, 3, 0, 0]);
        assert_eq!(counts(x.slice(s![..0]).bincount(2)).unwrap(), [0, 0]);
        let many: Vec<_> = (0..9000).map(|k| k * 7 % 300).collect();
        assert_eq!(counts(vector(device, &many).bincount(0)).unwrap(), [30; 300]);
        assert!(counts((&x - 1).bincount(0)).unwrap_err().message().contains("negative"));

        assert_eq!(counts(Ok(x.histogram(3, None).0)).unwrap(), [1, 1, 3]);
        assert_eq!(counts(Ok(x.zeros_like().histogram(2, None).0)).unwrap(), [0, 5]);
        let tenths: Vec<_> = (0..=10).map(|k| (f64::from(k) / 10.0) as f32).collect();
        let even = Array::from_slice(device, [11], &tenths).histogram(10, Some((0.0, 1.0))).0;
        assert_eq!(counts(Ok(even)).unwrap(), [1, 1, 1, 1, 1, 1, 1, 1, 1, 2]);
        let times = &x * 40 + 1_700_000_000;
        assert_eq!(counts(Ok(times.histogram(9, None).0)).unwrap(), [1, 0, 0, 1, 0, 0, 0, 0, 3]);
        assert!(counts(Ok(times.astype(DType::F32).histogram(9, None).0)).unwrap_err().message().contains("narrow"));
        let with_nan = x.equal(0).select(f64::NAN, &x);
        assert_eq!(counts(Ok(with_nan.histogram(2, Some((1.0, 2.0))).0)).unwrap(), [1, 0]);
        assert!(counts(Ok(with_nan.histogram(2, None).0)).unwrap_err().message().contains("finite"));
        assert!(counts(Ok(x.histogram_with_edges(&x))).unwrap_err().message().contains("ascending"));
    }
}

#[test]
fn equal_bins_hold_the_floats_next_to_their_edges() {
    // The last two have bins only a few floats wide.
    for (bins, low, high) in
        [(4, -1.0, 1.0), (257, -0.3, 0.7), (1000, 1e-3, 3e30), (37, 1000.0, 1000.01), (50, 0.999_997, 1.000_004)]
    {
        for (device, range) in devices().iter().flat_map(|device| [(device, Some((low, high))), (device, None)]) {
            let ends = Array::from_slice(device, [2], &[low as f32, high as f32]);
            let edges = ends.histogram(bins, range).1.to_vec::<f32>().unwrap();
            let near = edges.iter().flat_map(|edge| [edge.next_down(), *edge, edge.next_up()]);
            let values: Vec<_> = near.filter(|value| (edges[0]..=edges[bins]).contains(value)).collect();
            let mut want = vec![0; bins];
            values.iter().for_each(|value| want[edges[1..bins].partition_point(|edge| edge <= value)] += 1);
            let got = Array::from_slice(device, [values.len()], &values).histogram(bins, range).0;
            assert_eq!(got.to_vec::<i32>().unwrap(), want, "{bins} bins over {range:?} on {}", device.info());
        }
    }
}

#[test]
fn counts_of_long_vectors_in_few_bins_and_many() {
    // One copy of the counters and many, one window and several, and more bins than any device has counters for.
    for (length, bins) in [(70_001, 3), (9001, 700), (20_011, 2048), (40_009, 4099), (5003, 1_100_000)] {
        let values: Vec<_> = (0..length).map(|k: usize| (k * k % 7919 * 139 % bins) as i32).collect();
        let mut want = vec![0; bins];
        values.iter().for_each(|&value| want[value as usize] += 1);
        // Zero is below the range, whose upper edge belongs to its last bin.
        let mut inner = want[1..bins - 1].to_vec();
        inner[bins - 3] += want[bins - 1];
        for device in devices() {
            let (x, context) = (vector(device, &values), format!("{bins} bins on {}", device.info()));
            assert!(x.slice(s![..;-1]).bincount(bins).unwrap().to_vec::<i32>().unwrap() == want, "{context}");
            let counts = x.histogram(bins - 2, Some((1.0, (bins - 1) as f64))).0;
            assert!(counts.to_vec::<i32>().unwrap() == inner, "a histogram of {context}");
        }
    }
}
