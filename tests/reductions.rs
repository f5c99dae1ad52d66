//! Reductions over any axes of any view, against plain loops in `f64`.

use crate::common::{Random, Storage, assert_close, assert_same, check_property, devices, download, upload, wrap};
use gridstride::ndarray::{ArrayD, Axis};
use gridstride::{Array, Axes, Backend, DType, Device};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;

/// Both sides of each size at which a reduction changes its kernel or takes another round.
const EXTENTS: [usize; 22] =
    [1, 3, 4, 5, 15, 16, 17, 31, 32, 33, 255, 256, 257, 1023, 1024, 1025, 4095, 4096, 4097, 65_535, 65_536, 65_537];
const MAX_LEN: usize = 200_000;

#[derive(Clone, Copy, Debug, PartialEq)]
enum Reduction {
    Sum,
    Prod,
    Mean,
    Var,
    SampleStd,
    Min,
    Max,
    ArgMin,
    ArgMax,
    Any,
    All,
    LogSumExp,
    Softmax,
    LogSoftmax,
}

use Reduction::*;

const REDUCTIONS: [Reduction; 14] =
    [Sum, Prod, Mean, Var, SampleStd, Min, Max, ArgMin, ArgMax, Any, All, LogSumExp, Softmax, LogSoftmax];

/// The position of the first NaN, or else of the first value that no other beats.
fn first_extreme(lane: &[f64], beats: fn(&f64, &f64) -> bool) -> usize {
    let first_best = || (0..lane.len()).fold(0, |best, i| if beats(&lane[i], &lane[best]) { i } else { best });
    lane.iter().position(|x| x.is_nan()).unwrap_or_else(first_best)
}

impl Reduction {
    fn apply(self, x: &Array, axes: Axes) -> Array {
        match self {
            Sum => x.sum(axes),
            Prod => x.prod(axes),
            Mean => x.mean(axes),
            Var => x.var(axes),
            SampleStd => x.std_ddof(axes, 1),
            Min => x.min(axes),
            Max => x.max(axes),
            ArgMin => x.argmin(axes),
            ArgMax => x.argmax(axes),
            Any => x.any(axes),
            All => x.all(axes),
            LogSumExp => x.logsumexp(axes),
            Softmax => x.softmax(axes),
            LogSoftmax => x.log_softmax(axes),
        }
    }

    fn of_lane(self, lane: &[f64]) -> f64 {
        let count = lane.len() as f64;
        let squared_deviations = || {
            let mean = Mean.of_lane(lane);
            lane.iter().map(|x| (x - mean).powi(2)).sum::<f64>()
        };
        match self {
            Sum => lane.iter().sum(),
            Prod => lane.iter().product(),
            Mean => Sum.of_lane(lane) / count,
            Var => squared_deviations() / count,
            SampleStd => (squared_deviations() / (count - 1.0).max(0.0)).sqrt(),
            Min => lane[first_extreme(lane, f64::lt)],
            Max => lane[first_extreme(lane, f64::gt)],
            ArgMin => first_extreme(lane, f64::lt) as f64,
            ArgMax => first_extreme(lane, f64::gt) as f64,
            Any => lane.iter().any(|&x| x != 0.0).into(),
            All => lane.iter().all(|&x| x != 0.0).into(),
            LogSumExp | Softmax | LogSoftmax => {
                let shift = lane.iter().copied().filter(|x| x.is_finite()).reduce(f64::max).unwrap_or(0.0);
                shift + lane.iter().map(|x| (x - shift).exp()).sum::<f64>().ln()
            }
        }
    }

    fn expected(self, values: &ArrayD<f64>, axes: &[usize], keep_axes: bool) -> ArrayD<f64> {
        let totals = reduce_lanes(values, axes, |lane| self.of_lane(lane));
        match self {
            Softmax => (values - &totals).exp(),
            LogSoftmax => values - &totals,
            _ if keep_axes => totals,
            _ => axes.iter().rev().fold(totals, |totals, &axis| totals.remove_axis(Axis(axis))),
        }
    }

    /// Values for which every element of a lane this long has a fair chance to matter.
    fn telling_values(self, shape: &[usize], lane_len: usize) -> ArrayD<f64> {
        let mut random = Random(lane_len as u64);
        if matches!(self, Sum | Mean) {
            return random.array(shape, DType::F32);
        }
        ArrayD::from_shape_simple_fn(shape, || {
            let rare = random.below(lane_len + 1) == 0;
            match self {
                Prod => [1.0, -1.0][random.below(2)] * if rare { 2.0 } else { 1.0 },
                Any => f64::from(rare),
                All => f64::from(!rare),
                // About two of each value, so that there are ties.
                Min | Max | ArgMin | ArgMax => random.below(lane_len / 2 + 2) as f64 - 7.0,
                _ => random.between(-3.0, 5.0),
            }
        })
    }

    #[track_caller]
    fn check(self, array: &Array, values: &ArrayD<f64>, axes: &[usize], keep_axes: bool, context: &str) {
        let signed: Vec<isize> = axes.iter().map(|&axis| axis as isize).collect();
        let chosen = if axes.len() == values.ndim() { Axes::from(..) } else { Axes::from(signed) };
        let got = self
            .apply(array, if keep_axes && !matches!(self, Softmax | LogSoftmax) { Axes::kept(chosen) } else { chosen });
        let want = self.expected(values, axes, keep_axes);
        let context = format!("{self:?} over {axes:?} of {:?}, {context}", values.shape());
        match self {
            Mean | Var | SampleStd | LogSumExp | LogSoftmax => assert_close(&got, &want, 3e-6, &context),
            // Probabilities are small, so it is their relative error that is bounded.
            Softmax => {
                let got = download(&got);
                assert_eq!(got.shape(), want.shape(), "{context}");
                let agree = |got: f64, want: f64| (got - want).abs() <= 3e-6 * want || (got.is_nan() && want.is_nan());
                let wrong = got.iter().zip(&want).find(|(got, want)| !agree(**got, **want));
                assert_eq!(wrong, None, "{}: {context}", array.device().info());
            }
            _ => assert_same(&got, &want, &context),
        }
    }

    #[track_caller]
    fn check_dense(self, device: &Device, shape: &[usize], axis: usize) {
        let values = self.telling_values(shape, shape[axis]);
        self.check(&upload(device, &values, DType::F32), &values, &[axis], false, "dense");
    }
}

/// One value for each lane along the ascending `axes`, which stay with extent 1.
fn reduce_lanes(values: &ArrayD<f64>, axes: &[usize], reduce: impl Fn(&[f64]) -> f64) -> ArrayD<f64> {
    let order: Vec<usize> = (0..values.ndim()).filter(|axis| !axes.contains(axis)).chain(axes.to_vec()).collect();
    let lanes: Vec<f64> = values.view().permuted_axes(order).iter().copied().collect();
    let lane_len: usize = axes.iter().map(|&axis| values.shape()[axis]).product();
    let mut shape = values.shape().to_vec();
    axes.iter().for_each(|&axis| shape[axis] = 1);
    let totals = (0..shape.iter().product()).map(|lane: usize| reduce(&lanes[lane * lane_len..][..lane_len]));
    ArrayD::from_shape_vec(shape, totals.collect()).unwrap()
}

#[test]
fn random_axes_of_random_views() {
    let axis = (prop_oneof![2 => 1..7usize, 1 => select(&EXTENTS[..])], any::<bool>());
    let axes = vec(axis, 1..5)
        .prop_filter("too large", |axes| axes.iter().map(|axis| axis.0 as f64).product::<f64>() <= MAX_LEN as f64);
    let broadcast_axis = 0..12usize;
    let cases = (select(&REDUCTIONS[..]), axes, select(&Storage::ALL[..]), broadcast_axis, any::<[bool; 2]>());
    check_property(1, 24, cases, |device, (reduction, axes, storage, broadcast_axis, [pending, keep_axes])| {
        let shape: Vec<usize> = axes.iter().map(|axis| axis.0).collect();
        let mut reduced: Vec<usize> = (0..shape.len()).filter(|&axis| axes[axis].1).collect();
        if reduced.is_empty() || (matches!(reduction, ArgMin | ArgMax) && reduced.len() < shape.len()) {
            reduced = vec![reduced.first().copied().unwrap_or(shape.len() - 1)];
        }
        let mut stored = shape.clone();
        // A factor of 2 that is broadcast along the lane would overflow the product.
        if broadcast_axis < shape.len() && reduction != Prod {
            stored[broadcast_axis] = 1;
        }
        let values = reduction.telling_values(&stored, reduced.iter().map(|&axis| stored[axis]).product());
        let array = match pending {
            true => -storage.view(device, &-&values, DType::F32).broadcast_to(&shape[..]),
            false => storage.view(device, &values, DType::F32).broadcast_to(&shape[..]),
        };
        reduction.check(&array, &values.broadcast(shape).unwrap().to_owned(), &reduced, keep_axes, "a view");
    });
}

#[test]
fn rows_and_columns_on_both_sides_of_every_boundary() {
    let pairs = EXTENTS.into_iter().flat_map(|kept| EXTENTS.map(|reduced| (kept, reduced)));
    for (kept, reduced) in pairs.filter(|&(kept, reduced)| kept as f64 * reduced as f64 <= 330_000.0) {
        for device in devices() {
            for reduction in [Sum, ArgMax] {
                reduction.check_dense(device, &[kept, reduced], 1);
                reduction.check_dense(device, &[reduced, kept], 0);
            }
        }
    }
}

#[test]
fn every_reduction_of_rows_and_columns() {
    for device in devices() {
        for reduction in REDUCTIONS {
            reduction.check_dense(device, &[33, 257], 1);
            reduction.check_dense(device, &[3, 65_537], 1);
            reduction.check_dense(device, &[1025, 33], 0);
        }
    }
}

#[test]
fn integer_sums_wrap_and_small_types_widen() {
    let types =
        [(DType::I32, DType::I32), (DType::U32, DType::U32), (DType::U8, DType::U32), (DType::Bool, DType::I32)];
    for (dtype, sum_type) in types {
        let values = Random(1).array(&[5, 1025], dtype);
        let sums = reduce_lanes(&values, &[1], |lane| wrap(Sum.of_lane(lane) as i128, sum_type));
        for device in devices() {
            let array = upload(device, &values, dtype);
            let got = array.sum(Axes::kept(-1));
            assert_same(&got, &sums, &format!("sum of {dtype}"));
            assert_eq!(got.dtype(), sum_type);
            Max.check(&array, &values, &[0], false, dtype.name());
            ArgMin.check(&array, &values, &[1], false, dtype.name());
        }
    }
}

/// Adding these one after another in `f32` is wrong in the second digit.
#[test]
fn long_sums_stay_accurate() {
    let len = 3 << 21;
    for device in devices() {
        let tenths = Array::from_slice(device, [len], &vec![0.1f32; len]);
        for (shape, axis) in [([1, len], 1), ([3, len / 3], 1), ([len / 3, 3], 0), ([len / 64, 64], 0)] {
            let want = ArrayD::from_elem(vec![shape[1 - axis]], f64::from(0.1f32) * shape[axis] as f64);
            assert_close(&tenths.reshape(shape).sum(axis), &want, 2e-6, &format!("axis {axis} of {shape:?}"));
        }
    }
}

/// The mean of the squares less the square of the mean would have no correct digit here.
#[test]
fn variance_survives_a_large_mean() {
    let values = Random(2).array(&[3, 4097], DType::F32) + 1e5;
    for device in devices() {
        let array = upload(device, &values, DType::F32);
        let variance = Var.expected(&values, &[1], false);
        assert_close(&array.var(1), &variance, 1e-4, "var");
        assert_close(&array.std(1), &variance.sqrt(), 1e-4, "std");
    }
}

#[test]
fn nan_infinity_and_ties_anywhere_in_a_lane() {
    let planted = [f64::NAN, f64::INFINITY, f64::NEG_INFINITY, 50.0, -50.0];
    for len in [257, 65_537] {
        // Each row has its value twice, except where the two places coincide at the end.
        let places = [0, 130, len - 1];
        let mut rows = Random(3).array(&[planted.len() * places.len(), len], DType::F32);
        for (i, mut row) in rows.outer_iter_mut().enumerate() {
            let first = places[i % places.len()];
            row[first] = planted[i / places.len()];
            row[(first + len) / 2] = row[first];
        }
        let columns = rows.t().to_owned();
        for device in devices() {
            for (values, axis) in [(&rows, 1), (&columns, 0)] {
                let array = upload(device, values, DType::F32);
                for reduction in [Sum, Min, Max, ArgMin, ArgMax, All, LogSumExp] {
                    reduction.check(&array, values, &[axis], false, "special values");
                }
            }
        }
    }
}

#[test]
fn lanes_of_one_extreme_value() {
    let fills = [f64::NEG_INFINITY, f64::INFINITY, f32::MIN.into(), f32::MAX.into()];
    let values = ArrayD::from_shape_fn(vec![fills.len(), 257], |at| fills[at[0]]);
    for device in devices() {
        let array = upload(device, &values, DType::F32);
        for reduction in [Min, Max, ArgMin, ArgMax, LogSumExp] {
            reduction.check(&array, &values, &[1], false, "constant lanes");
        }
    }
}

#[test]
fn softmax_of_large_and_masked_scores() {
    let mut values = Random(4).array(&[33, 257], DType::F32) + 1000.0;
    values.slice_mut(gridstride::s![..;2, ..200]).fill(f64::NEG_INFINITY);
    for device in devices() {
        let array = upload(device, &values, DType::F32);
        for reduction in [LogSumExp, Softmax, LogSoftmax] {
            reduction.check(&array, &values, &[1], false, "masked scores");
        }
    }
}

/// Both sides of the lengths at which a row gets more lanes or loads, of the longest that stays in registers, and of
/// the longest that one workgroup takes.
#[test]
fn normalisations_take_one_kernel() {
    let rows = [(2, Softmax), (3, Var), (37, LogSoftmax), (64, SampleStd), (65, LogSumExp), (1000, Softmax)];
    for device in devices() {
        let long = [(4099, Softmax), (16_384, LogSoftmax), (16_385, Var), (65_537, Var)];
        for (len, reduction) in rows.into_iter().chain(long) {
            let shape = [3 + 9000 / len, len];
            reduction.check_dense(device, &shape, 1);
            let plan = reduction.apply(&Array::ones(device, shape, DType::F32), 1.into()).explain().unwrap();
            let fits = len <= 65_536 && (len >= 256 || device.info().backend() != Backend::Cpu);
            assert_eq!(plan.kernels()[0].algorithm() == "single_pass", fits, "{}: rows of {len}", device.info());
            assert!(!fits || plan.kernels().len() == 1);
        }
        Softmax.check_dense(device, &[5, 10, 301], 1);
    }
}

#[test]
fn work_before_and_after_a_normalisation_joins_it() {
    let mut random = Random(5);
    for (len, dtype, tolerance) in [(768, DType::F32, 1e-5), (13, DType::F16, 2e-3), (300, DType::F64, 1e-12)] {
        let (x, shift, weight) = [&[7, len][..], &[7, 1], &[len]].map(|shape| random.array(shape, dtype)).into();
        let rows = &x * 2.0 + &shift;
        let deviation = (Var.expected(&rows, &[1], true) + 0.25).sqrt();
        let want = (&rows - &Mean.expected(&rows, &[1], true)) / deviation * &weight;
        for device in devices() {
            let [x, shift, weight] = [&x, &shift, &weight].map(|values| upload(device, values, dtype));
            let rows = || &x * 2 + &shift;
            let got = rows().layer_norm(-1, 0.25) * &weight;
            assert_close(&got, &want, tolerance, "layer_norm");
            let spread = rows().var(-1) * 3 + shift.squeeze(1);
            let want = Var.expected(&download(&rows()), &[1], true) * 3.0 + download(&shift);
            assert_close(&spread, &want.remove_axis(Axis(1)), tolerance, "var");
        }
    }
}

/// The three components of a force share their distance, and a point is the same for every centre.
#[test]
fn reductions_over_all_pairs() {
    const BODIES: usize = 1201;
    let mut random = Random(6);
    let (p, m) = (random.array(&[BODIES, 3], DType::F32), random.array(&[BODIES], DType::F32));
    let square = |i: usize, j: usize| (0..3).map(|c| (p[[j, c]] - p[[i, c]]).powi(2)).sum::<f64>();
    let sample = |k: usize| k * 100;
    let force = ArrayD::from_shape_fn(vec![13, 3], |at| {
        let (i, c) = (sample(at[0]), at[1]);
        (0..BODIES).map(|j| (p[[j, c]] - p[[i, c]]) * m[[j]] / (square(i, j) + 1.0)).sum::<f64>()
    });
    let farthest = ArrayD::from_shape_fn(vec![13], |at| {
        ArgMax.of_lane(&(0..BODIES).map(|j| square(sample(at[0]), j)).collect::<Vec<_>>())
    });
    for device in devices() {
        let (p, m) = (upload(device, &p, DType::F32), upload(device, &m, DType::F32));
        let d = p.expand_dims(0) - p.expand_dims(1);
        let got = (&d * (m / (d.square().sum(-1) + 1)).expand_dims(2)).sum(1);
        assert!(got.explain().unwrap().kernels().len() > 3, "{}: each component has a last kernel", device.info());
        got.eval().unwrap();
        assert_close(&got.slice(gridstride::s![..;100, ..]), &force, 1e-4, "forces");
        assert_same(&d.square().sum(-1).argmax(1).slice(gridstride::s![..;100]), &farthest, "farthest");
    }
}

/// These tile as a product does. A line's length is no multiple of a slab's, and the padding's terms must not count.
#[test]
fn reductions_over_pairs_of_long_lines() {
    let (rows, columns, length, mut random) = (131, 259, 19, Random(7));
    let [a, b] = [[2, rows, length], [2, columns, length]].map(|shape| random.array(&shape, DType::F32));
    let over_pairs = |term: fn(f64, f64) -> f64, combine: fn(f64, f64) -> f64| {
        ArrayD::from_shape_fn(vec![2, rows, columns], |at| {
            (0..length).map(|k| term(a[[at[0], at[1], k]], b[[at[0], at[2], k]])).reduce(combine).unwrap()
        })
    };
    let squares = over_pairs(|x, y| (x - y).powi(2) + 3.0, |sum, term| sum + term);
    let paths = over_pairs(|x, y| x.abs() + 2.0 * y.abs(), f64::min).permuted_axes(vec![0, 2, 1]);
    for device in devices() {
        let (x, y) = (upload(device, &a, DType::F32), Storage::Transposed.view(device, &b, DType::F32));
        let got = ((x.expand_dims(2) - y.expand_dims(1)).square() + 3).sum(-1);
        let is_tiled = got.explain().unwrap().to_string().contains("over [2, 131, 259] ");
        assert!(is_tiled || device.info().backend() == Backend::Cpu, "{}", device.info());
        assert_same(&got, &squares, "squared distances");
        let [x, y] = [a.abs(), b.abs() * 2.0].map(|values| upload(device, &values, DType::I32));
        assert_same(&(x.expand_dims(1) + y.expand_dims(2)).min(-1), &paths, "shortest paths");
    }
}

#[test]
fn operands_that_lie_across_each_other() {
    let mut random = Random(7);
    let (x, y) = (random.array(&[70, 301], DType::F32), random.array(&[70, 301], DType::F32));
    for device in devices() {
        let product = || upload(device, &x, DType::F32) * Storage::Transposed.view(device, &y, DType::F32);
        (0..2).for_each(|axis| Sum.check(&product(), &(&x * &y), &[axis], false, "crossed"));
    }
}

#[test]
fn empty_axes() {
    let values = ArrayD::zeros(vec![3, 0]);
    for device in devices() {
        let array = upload(device, &values, DType::F32);
        for reduction in REDUCTIONS {
            reduction.check(&array, &values, &[0], false, "no lanes");
            if matches!(reduction, Min | Max | ArgMin | ArgMax) {
                let outcome = reduction.apply(&array, 1.into()).check();
                assert!(outcome.is_err(), "{}: {reduction:?} of nothing has no value", device.info());
            } else if !matches!(reduction, Softmax | LogSoftmax) {
                reduction.check(&array, &values, &[1], false, "empty lanes");
            }
        }
    }
}

#[test]
fn axes_that_an_operation_cannot_honour_are_refused() {
    let x = Array::ones(&gridstride::Device::cpu(), [2, 3], DType::F32);
    assert_eq!(x.cumsum(x.ndim() - 1).to_vec::<f32>().unwrap(), [1.0, 2.0, 3.0, 1.0, 2.0, 3.0]);
    let kept = || gridstride::Axes::kept(0);
    for (array, cause) in [
        (x.sort(..), "sort: takes exactly one axis"),
        (x.cumsum([0, 1]), "cumsum: takes exactly one axis"),
        (x.flip(kept()), "flip: only a reduction takes kept axes"),
        (x.softmax(kept()), "softmax: only a reduction takes kept axes"),
        (x.layer_norm(kept(), 0.1), "layer_norm: only a reduction takes kept axes"),
    ] {
        assert_eq!(array.check().unwrap_err().message(), cause);
    }
}

#[test]
fn rows_of_one_value_sum_to_within_a_few_last_places() {
    // Equal terms round the same way at every step, which shows how long the runs are.
    for (device, len) in devices().iter().flat_map(|device| [4096, 5001].map(|len| (device, len))) {
        let tenths = Array::from_slice(device, [2, len], &vec![0.1_f32; 2 * len]);
        for (sums, term) in [(tenths.sum(1), 0.1_f32), ((&tenths * &tenths).sum(1), 0.1 * 0.1)] {
            assert_close(&sums, &ArrayD::from_elem(vec![2], f64::from(term) * len as f64), 4e-7, "equal terms");
        }
    }
}
