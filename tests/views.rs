//! Views, pending work, slice writes and joins against `ndarray`.

use crate::common::{Random, Storage, assert_same, check_property, devices, upload, wrap};
use gridstride::ndarray::{self, ArrayD, Axis, Dimension, IxDyn, ShapeBuilder, Slice, Zip};
use gridstride::{Array, DType, Device, Index, s};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;

/// Both sides of a 4-wide vector, a 32-wide tile, a workgroup of 256 threads and a block of 1,024 elements.
const EXTENTS: [usize; 18] = [1, 2, 3, 4, 5, 8, 31, 32, 33, 64, 65, 255, 256, 257, 1023, 1024, 1025, 2049];
const MAX_LEN: usize = 40_000;
const MAX_RANK: usize = 6;

/// A slice of an axis whose extent is not known yet.
#[derive(Clone, Copy, Debug)]
struct Cut {
    front: usize,
    back: usize,
    step: isize,
}

impl Cut {
    /// The same elements in `ndarray`'s terms and in NumPy's. At least one is left, if the axis has any.
    fn resolve(self, extent: usize) -> (Slice, Index) {
        let low = self.front.min(extent.saturating_sub(1)) as isize;
        let high = (extent.saturating_sub(self.back) as isize).max(low + 1).min(extent as isize);
        let (start, stop) = if self.step > 0 { (low, Some(high)) } else { (high - 1, (low > 0).then_some(low - 1)) };
        (Slice::new(low, Some(high), self.step), Index::Range { start: Some(start), stop, step: self.step })
    }
}

#[derive(Clone, Copy, Debug)]
enum Source {
    Scalar,
    Fresh,
    /// Broadcast along all axes but the last.
    Row,
    /// A view of the region that is being written.
    OwnReverse,
    /// Pending work on the corner of the same array, which overlaps the region.
    OwnCorner,
}

/// Axes and positions are taken modulo what the array has when the step runs.
#[derive(Clone, Debug)]
enum Step {
    Slice(Vec<Cut>),
    At {
        axis: usize,
        position: usize,
    },
    NewAxis(usize),
    Permute(u64),
    Flip(usize),
    Broadcast(usize),
    Reshape(u64),
    Diagonal {
        offset: isize,
        first: usize,
        second: usize,
    },
    AddScalar,
    AddRow,
    AddOwnReverse,
    Read,
    /// Holds a clone, which must keep its values to the end.
    KeepClone,
    /// Holds an expression, which is first evaluated at the end.
    KeepExpression,
    Write(Vec<Cut>, Source),
}

/// An array and the values that it should have.
#[derive(Clone)]
struct Pair {
    array: Array,
    model: ArrayD<f64>,
}

impl Pair {
    fn random(device: &Device, random: &mut Random, shape: &[usize], dtype: DType) -> Self {
        let model = random.array(shape, dtype);
        Self { array: upload(device, &model, dtype), model }
    }

    fn fresh(&self, random: &mut Random, shape: &[usize]) -> Self {
        Self::random(self.array.device(), random, shape, self.array.dtype())
    }

    fn fresh_row(&self, random: &mut Random, shape: &[usize]) -> Self {
        self.fresh(random, &shape[shape.len().saturating_sub(1)..])
    }

    #[track_caller]
    fn check(&self, context: &str) {
        assert_same(&self.array, &self.model, &format!("{context} in {}", self.array.dtype()));
    }

    fn resolve(&self, cuts: &[Cut]) -> (Vec<Slice>, Vec<Index>) {
        self.model.shape().iter().zip(cuts.iter().cycle()).map(|(&extent, cut)| cut.resolve(extent)).unzip()
    }

    fn slice(&self, cuts: &[Cut]) -> Self {
        let (slices, indices) = self.resolve(cuts);
        let model = self.model.slice_each_axis(|axis| slices[axis.axis.index()]).to_owned();
        Self { array: self.array.slice(&indices[..]), model }
    }

    fn reversed(&self) -> Self {
        let model = self.model.slice_each_axis(|_| Slice::new(0, None, -1)).to_owned();
        Self { array: self.array.flip(..), model }
    }

    fn corner(&self, shape: &[usize]) -> Self {
        let spare = self.model.shape().iter().zip(shape).map(|(whole, part)| whole - part);
        self.slice(&spare.map(|back| Cut { front: 0, back, step: 1 }).collect::<Vec<_>>())
    }

    fn permuted(self, order: Vec<usize>) -> Self {
        let axes: Vec<isize> = order.iter().map(|&axis| axis as isize).collect();
        Self { array: self.array.permute_dims(&axes[..]), model: self.model.permuted_axes(order) }
    }

    /// Addition, which for bool is modulo 2.
    fn plus(&self, other: &Self) -> Self {
        let dtype = self.array.dtype();
        let sum = &self.model + &other.model;
        match dtype {
            DType::Bool => Self { array: &self.array ^ &other.array, model: sum % 2.0 },
            _ => Self { array: &self.array + &other.array, model: sum.mapv(|x| wrap(x as i128, dtype)) },
        }
    }

    fn plus_one(&self) -> Self {
        match self.array.dtype() {
            DType::Bool => Self { array: !&self.array, model: 1.0 - &self.model },
            dtype => Self { array: &self.array + 1, model: self.model.mapv(|x| wrap(x as i128 + 1, dtype)) },
        }
    }

    fn diagonal(&self, offset: isize, first: usize, second: usize) -> Self {
        let shape = self.model.shape();
        let (row, column) = ((-offset).max(0) as usize, offset.max(0) as usize);
        let mut order: Vec<usize> = (0..shape.len()).filter(|axis| ![first, second].contains(axis)).collect();
        let mut result: Vec<usize> = order.iter().map(|&axis| shape[axis]).collect();
        result.push(shape[first].saturating_sub(row).min(shape[second].saturating_sub(column)));
        order.extend([first, second]);
        let matrices = self.model.view().permuted_axes(order);
        let model = ArrayD::from_shape_fn(result, |at: IxDyn| {
            let (along, batch) = at.slice().split_last().unwrap();
            matrices[&[batch, &[row + along, column + along]].concat()[..]]
        });
        Self { array: self.array.diagonal(offset, first as isize, second as isize), model }
    }

    fn write(&mut self, cuts: &[Cut], source: Source, random: &mut Random) {
        let (slices, indices) = self.resolve(cuts);
        let shape = self.model.slice_each_axis(|axis| slices[axis.axis.index()]).shape().to_vec();
        let source = match source {
            Source::Scalar => None,
            Source::Fresh => Some(self.fresh(random, &shape)),
            Source::Row => Some(self.fresh_row(random, &shape)),
            Source::OwnReverse => Some(self.slice(cuts).reversed()),
            Source::OwnCorner => Some(self.corner(&shape).plus_one()),
        };
        let mut region = self.model.slice_each_axis_mut(|axis| slices[axis.axis.index()]);
        if let Some(Self { array, model }) = source {
            region.assign(&model);
            self.array.set(&indices[..], array).unwrap();
        } else {
            region.fill(1.0);
            self.array.set(&indices[..], true).unwrap();
        }
    }

    /// A step that the array has too few or too many axes for is left out.
    fn after(mut self, step: &Step, random: &mut Random, kept: &mut Vec<Self>) -> Self {
        let shape = self.model.shape().to_vec();
        let rank = shape.len();
        match *step {
            Step::Slice(ref cuts) => return self.slice(cuts),
            Step::At { axis, position } if rank > 0 && shape[axis % rank] > 0 => {
                let (axis, extent) = (axis % rank, shape[axis % rank]);
                let mut indices = vec![Index::Range { start: None, stop: None, step: 1 }; axis];
                indices.push(Index::At((position % (2 * extent)) as isize - extent as isize));
                let model = self.model.index_axis_move(Axis(axis), position % extent);
                return Self { array: self.array.slice(&indices[..]), model };
            }
            Step::NewAxis(axis) if rank < MAX_RANK => {
                let axis = axis % (rank + 1);
                return Self { array: self.array.expand_dims(axis), model: self.model.insert_axis(Axis(axis)) };
            }
            Step::Permute(seed) => {
                let (mut order, mut random) = ((0..rank).collect::<Vec<_>>(), Random(seed));
                (1..rank).for_each(|last| order.swap(last, random.below(last + 1)));
                return self.permuted(order);
            }
            Step::Flip(axis) if rank > 0 => {
                self.array = self.array.flip((axis % rank) as isize - rank as isize);
                self.model.invert_axis(Axis(axis % rank));
            }
            Step::Broadcast(extent) if self.model.len() * extent <= MAX_LEN && rank < MAX_RANK => {
                let mut wider = shape;
                match wider.iter().rposition(|&extent| extent == 1) {
                    Some(axis) => wider[axis] = extent,
                    None => wider.insert(0, extent),
                }
                self.array = self.array.broadcast_to(&wider[..]);
                self.model = self.model.broadcast(wider).unwrap().to_owned();
            }
            Step::Reshape(seed) if !self.model.is_empty() => {
                let factors = factorise(self.model.len(), &mut Random(seed));
                let mut asked: Vec<isize> = factors.iter().map(|&extent| extent as isize).collect();
                asked[seed as usize % factors.len()] = -1;
                self.array = self.array.reshape(&asked[..]);
                self.model = self.model.to_shape(factors).unwrap().into_owned();
            }
            Step::Diagonal { offset, first, second } if rank >= 2 => {
                return self.diagonal(offset, first % rank, (first + 1 + second % (rank - 1)) % rank);
            }
            Step::AddScalar => return self.plus_one(),
            Step::AddRow => return self.plus(&self.fresh_row(random, &shape)),
            Step::AddOwnReverse => return self.plus(&self.reversed().plus_one()),
            Step::Read => self.check("a read within the chain"),
            Step::KeepClone => kept.push(self.clone()),
            Step::KeepExpression => kept.push(self.plus_one()),
            Step::Write(ref cuts, source) => self.write(cuts, source, random),
            _ => {}
        }
        self
    }
}

/// One to three extents whose product is `len`.
fn factorise(mut len: usize, random: &mut Random) -> Vec<usize> {
    let mut factors = Vec::new();
    for _ in 0..random.below(3) {
        let divisors: Vec<usize> = (1..=len).filter(|divisor| len.is_multiple_of(*divisor)).collect();
        factors.push(divisors[random.below(divisors.len())]);
        len /= factors[factors.len() - 1];
    }
    factors.push(len);
    factors
}

fn shapes() -> impl Strategy<Value = Vec<usize>> {
    let extent = || prop_oneof![1..6usize, select(&EXTENTS[..])];
    prop_oneof![1 => vec(extent(), 0..2), 5 => vec(extent(), 2..5)]
        .prop_filter("too large", |shape| shape.iter().product::<usize>() <= MAX_LEN)
}

fn cuts() -> impl Strategy<Value = Vec<Cut>> {
    let margin = || select(&[0, 0, 0, 1, 2, 4][..]);
    let step = select(&[1, 1, 1, 1, -1, 2, -2, 3, -5][..]);
    vec((margin(), margin(), step).prop_map(|(front, back, step)| Cut { front, back, step }), 1..4)
}

fn steps() -> impl Strategy<Value = Step> {
    let axis = || 0..60usize;
    let sources = vec![Source::Scalar, Source::Fresh, Source::Row, Source::OwnReverse, Source::OwnCorner];
    let diagonal = |(offset, first, second)| Step::Diagonal { offset, first, second };
    prop_oneof![
        4 => cuts().prop_map(Step::Slice),
        1 => (axis(), 0..5000usize).prop_map(|(axis, position)| Step::At { axis, position }),
        2 => prop_oneof![axis().prop_map(Step::NewAxis), (2..6usize).prop_map(Step::Broadcast)],
        3 => any::<u64>().prop_map(Step::Permute),
        1 => axis().prop_map(Step::Flip),
        2 => any::<u64>().prop_map(Step::Reshape),
        1 => (-2..3isize, axis(), axis()).prop_map(diagonal),
        4 => select(vec![Step::AddScalar, Step::AddRow, Step::AddOwnReverse]),
        3 => select(vec![Step::Read, Step::KeepClone, Step::KeepExpression]),
        4 => (cuts(), select(sources)).prop_map(|(cuts, source)| Step::Write(cuts, source)),
    ]
}

fn check_chains(seed: u8, cases: u32, dtype: DType) {
    check_property(seed, cases, (shapes(), vec(steps(), 2..9)), |device, (shape, steps)| {
        let (mut random, mut kept) = (Random(1), Vec::new());
        let start = Pair::random(device, &mut random, &shape, dtype);
        steps.iter().fold(start, |pair, step| pair.after(step, &mut random, &mut kept)).check("the end of the chain");
        kept.iter().for_each(|pair| pair.check("an array kept from earlier"));
    });
}

#[test]
fn random_chains_of_floats() {
    check_chains(1, 16, DType::F32);
}

#[test]
fn random_chains_of_integers() {
    check_chains(2, 8, DType::I32);
}

#[test]
fn random_chains_of_bytes() {
    check_chains(3, 10, DType::U8);
}

#[test]
fn random_chains_of_bool() {
    check_chains(4, 4, DType::Bool);
}

/// Every device, with a type that fills a word and one that is packed into words.
fn devices_and_widths() -> impl Iterator<Item = (&'static Device, DType)> {
    devices().iter().flat_map(|device| [(device, DType::F32), (device, DType::U8)])
}

#[test]
fn reads_and_writes_at_every_alignment_and_length() {
    let mut random = Random(2);
    for (device, dtype) in devices_and_widths() {
        for len in EXTENTS {
            for (front, step) in [(0, 1), (1, 1), (2, 1), (3, 1), (4, 1), (0, -1), (1, 2)] {
                let cut = [Cut { front, back: 3, step }];
                let context = format!("{len} elements of {cut:?}");
                let mut pair = Pair::random(device, &mut random, &[front + len * step.unsigned_abs() + 3], dtype);
                pair.slice(&cut).plus_one().check(&context);
                pair.write(&cut, Source::Fresh, &mut random);
                pair.check(&format!("a write to {context}"));
            }
        }
    }
}

#[test]
fn transposes_on_both_sides_of_a_tile() {
    let extents = [3, 31, 32, 33, 64, 65, 257];
    let mut random = Random(3);
    for (device, dtype) in devices_and_widths() {
        for (rows, columns) in extents.into_iter().flat_map(|rows| extents.map(|columns| (rows, columns))) {
            for batch in [1, 3] {
                let [turned, straight] = [[batch, columns, rows], [batch, rows, columns]]
                    .map(|shape| Pair::random(device, &mut random, &shape, dtype));
                straight.plus(&turned.permuted(vec![0, 2, 1])).check("a sum with a transpose");
            }
        }
    }
}

#[test]
fn overlapping_writes_read_the_old_values() {
    for device in devices() {
        for len in [5, 1025, 70_001] {
            let Pair { mut array, mut model } = Pair::random(device, &mut Random(4), &[len], DType::F32);
            array.set(s![1..], array.slice(s![..-1]) * 2.0).unwrap();
            let doubled = &model.slice(s![..-1]) * 2.0;
            model.slice_mut(s![1..]).assign(&doubled);
            assert_same(&array, &model, "a shift to the right");

            array.set(s![..-2], array.slice(s![2..])).unwrap();
            let tail = model.slice(s![2..]).to_owned();
            model.slice_mut(s![..-2]).assign(&tail);
            assert_same(&array, &model, "a shift to the left");
        }
    }
}

#[test]
fn a_write_shows_through_no_other_array() {
    for device in devices() {
        let mut random = Random(5);
        let mut pair = Pair::random(device, &mut random, &[33, 8], DType::F32);
        let inner = [Cut { front: 1, back: 1, step: 1 }];
        // One holder at a time, so that each alone has to force the copy.
        let holders: [fn(&Pair) -> Pair; 3] = [Pair::clone, Pair::reversed, Pair::plus_one];
        for holder in holders {
            let mut held = holder(&pair);
            pair.write(&inner, Source::Fresh, &mut random);
            held.check("an earlier array");
            held = holder(&pair);
            held.write(&inner, Source::Fresh, &mut random);
            held.check("a written copy");
            pair.check("the original of a written copy");
        }
    }
}

#[test]
fn a_write_to_a_broadcast_view_changes_one_row() {
    for device in devices() {
        let mut array = Array::from_slice(device, [3], &[1.0f32, 2.0, 3.0]).broadcast_to([2, 3]);
        array.set(s![0], 9.0).unwrap();
        assert_eq!(array.to_vec::<f32>().unwrap(), [9.0, 9.0, 9.0, 1.0, 2.0, 3.0], "{}", device.info());
    }
}

#[test]
fn ndarray_slices_keep_their_meaning() {
    for device in devices() {
        let Pair { array, model } = Pair::random(device, &mut Random(6), &[7, 10], DType::F32);
        let got = array.slice(s![1..6;-2, ndarray::NewAxis, -8..-1;-3]);
        assert_same(&got, &model.slice(s![1..6;-2, ndarray::NewAxis, -8..-1;-3]).to_owned().into_dyn(), "reversed");
        assert_same(&array.slice(s![-1, 2..=4]), &model.slice(s![-1, 2..=4]).to_owned().into_dyn(), "inclusive");
        assert_same(&array.slice(s![3..3, ..]), &ArrayD::zeros(vec![0, 10]), "empty");
    }
}

#[test]
fn concat_and_stack_of_any_views() {
    let parts = vec((select(&[0, 1, 3, 4, 33][..]), select(&Storage::ALL[..])), 1..4);
    let cases = (shapes(), 0..60usize, parts, any::<bool>(), select(vec![DType::F32, DType::U8]));
    check_property(5, 8, cases, |device, (mut shape, axis, parts, stacked, dtype)| {
        let stacked = stacked || shape.is_empty();
        let axis = axis % (shape.len() + usize::from(stacked));
        let mut random = Random(7);
        let (mut arrays, mut models) = (Vec::new(), Vec::new());
        for (extent, storage) in parts {
            if !stacked {
                shape[axis] = extent;
            }
            let model = random.array(&shape, dtype);
            arrays.push(storage.view(device, &model, dtype));
            models.push(model);
        }
        let views: Vec<_> = models.iter().map(|model| model.view()).collect();
        let (got, want) = match stacked {
            true => (gridstride::stack(&arrays, axis as isize), ndarray::stack(Axis(axis), &views)),
            false => (gridstride::concat(&arrays, axis as isize), ndarray::concatenate(Axis(axis), &views)),
        };
        assert_same(&got, &want.unwrap(), "the joined array");
    });
}

#[test]
fn ndarray_of_any_layout_goes_in_and_out() {
    let mut rows = ndarray::Array3::<i32>::zeros((5, 33, 6));
    Zip::indexed(&mut rows).for_each(|(i, j, k), value| *value = (1000 * i + 10 * j + k) as i32);
    let mut columns = ndarray::Array3::zeros(rows.dim().f());
    columns.assign(&rows);
    let one_row = rows.slice(s![2, 3..4, ..]);
    let views = [
        rows.view(),
        columns.view(),
        rows.view().permuted_axes([1, 2, 0]),
        rows.slice(s![..;-1, .., ..;-1]),
        rows.slice(s![1..3, .., ..]),
        columns.slice(s![1..;2, ..;-3, 1..5]),
        rows.slice(s![.., 4..4, ..]),
        one_row.broadcast((4, 3, 6)).unwrap(),
    ];
    for device in devices() {
        for view in views {
            let array = Array::from_ndarray(device, &view);
            let got = array.to_ndarray::<i32, ndarray::Ix3>().unwrap();
            assert_eq!(got, view, "{}: strides {:?}", device.info(), view.strides());
        }
        assert_eq!(Array::from_ndarray(device, &ndarray::arr0(7u8)).item::<u8>().unwrap(), 7);
    }
}
