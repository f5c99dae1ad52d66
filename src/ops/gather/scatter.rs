//! Writing by index. Sorting the indices turns that into a gather, so it repeats bit for bit.

use std::borrow::Borrow;

use super::{derivatives, in_turn, pick, pick_along, place, range_sums, taken_shape};
use crate::dtype::DType;
use crate::engine::{Algorithm, Arguments, Array, Call, Implementation, Linearity, Operand, Operation, Output};
use crate::error::{Result, ensure, error};
use crate::hal::Backend;
use crate::layout::Axes;
use crate::ops::composed::{accumulator, short};
use crate::ops::{Expr, create};
use crate::runtime::MAX_ELEMENTS;

impl Array {
    /// This array with `values` added at these positions of one axis: NumPy's `add.at`. Repeated indices accumulate.
    ///
    /// `values` is converted to this array's type, and broadcast to the shape that [`take`](Array::take) would give.
    ///
    /// ```
    /// # use gridstride::{Array, DType, Device};
    /// # let device = Device::best()?;
    /// let bins = Array::from_slice(&device, [3], &[2, 0, 2]);
    /// assert_eq!(Array::zeros(&device, [3], DType::I32).index_add(&bins, 5, 0).to_vec::<i32>()?, [5, 0, 10]);
    /// # Ok::<(), gridstride::Error>(())
    /// ```
    #[track_caller]
    pub fn index_add(&self, indices: &Array, values: impl Into<Operand>, axis: impl Into<Axes>) -> Array {
        self.indexed("index_add", indices, Some(self.assignable("index_add", values.into())), &axis.into())
    }

    /// As [`index_add`](Array::index_add), but replaces the elements: NumPy's `x[indices] = values`. Of repeated
    /// indices the last one counts.
    #[track_caller]
    pub fn index_put(&self, indices: &Array, values: impl Into<Operand>, axis: impl Into<Axes>) -> Array {
        self.indexed("index_put", indices, Some(self.assignable("index_put", values.into())), &axis.into())
    }

    /// As [`index_add`](Array::index_add), but keeps the smallest at each position, or NaN if there is one.
    #[track_caller]
    pub fn index_min(&self, indices: impl Borrow<Array>, values: impl Into<Operand>, axis: impl Into<Axes>) -> Array {
        self.indexed("index_min", indices.borrow(), Some(self.assignable("index_min", values.into())), &axis.into())
    }

    /// As [`index_add`](Array::index_add), but keeps the largest at each position, or NaN if there is one.
    #[track_caller]
    pub fn index_max(&self, indices: impl Borrow<Array>, values: impl Into<Operand>, axis: impl Into<Axes>) -> Array {
        self.indexed("index_max", indices.borrow(), Some(self.assignable("index_max", values.into())), &axis.into())
    }

    /// For each of `count` segments, the sum of the rows that have its number in `ids`, whose axes are this array's
    /// first. As in JAX, the ids need not be sorted, and a row whose id is out of range is left out.
    #[track_caller]
    pub fn segment_sum(&self, ids: impl Borrow<Array>, count: usize) -> Array {
        let ids = ids.borrow();
        self.derive_with("segment_sum", [ids], || {
            let row = self.shape().strip_prefix(ids.shape());
            let row =
                row.ok_or_else(|| error!(Shape, "ids of shape {:?} do not fit shape {:?}", ids.shape(), self.shape()))?;
            ensure!(ids.dtype().iinfo().is_some(), Type, "ids must be integers, not {}", ids.dtype());
            ensure!(count < MAX_ELEMENTS, Limit, "{count} segments are too many");
            let dtype = if self.dtype() == DType::Bool { DType::I32 } else { self.dtype() };
            let ids = ids.astype(ids.dtype().register());
            // The rows that are left out go to one more segment.
            let places = (ids.greater_equal(0) & ids.less(count)).select(ids.astype(DType::I32), count);
            let zeros = Array::zeros(self.device(), [&[count + 1], row].concat(), dtype);
            derivatives::added(&zeros, &places, &self.astype(dtype), 0).part(0, 0, count)
        })
    }
}

/// Up to this many positions, visiting every update for each costs less than the launches of a sort.
const FEW_POSITIONS: usize = 16;

/// With at least this many positions for each index, only those that the indices name are worked on.
const SPARSE: usize = 4;

/// How the updates' kernels share their work on one kind of device.
struct Planner {
    place: place::Planner,
    sums: range_sums::Planner,
}

const PLANNERS: [&Planner; 2] = [
    &Planner { place: place::groups_on_gpu, sums: range_sums::GPU },
    &Planner { place: place::groups_on_host, sums: range_sums::HOST },
];

pub(super) fn operations() -> Vec<Operation> {
    let masked = Algorithm::with_name("masked").implementation_for_gpus(add_masked).suitability(|call| {
        let (x, positions) = (&call.operands()[0], &call.operands()[1]);
        if !x.is_empty() && !positions.is_empty() && x.shape()[call.axes()[0]] <= FEW_POSITIONS { 0.9 } else { 0.0 }
    });
    let in_turn = Algorithm::with_name("in_turn").suitability(|call| {
        let (x, positions) = (&call.operands()[0], &call.operands()[1]);
        if !x.is_empty() && !positions.is_empty() && x.len() == x.shape()[call.axes()[0]] { 0.82 } else { 0.0 }
    });
    let index_add = operation("index_add", add)
        .algorithm(masked)
        .algorithm(in_turn.implementation_for(Backend::Cpu, |call| add_vectors(call, in_turn::added)));
    #[cfg(not(target_arch = "wasm32"))]
    let index_add = index_add.algorithm(
        Algorithm::with_name("exact")
            .suitability(super::exact_sums::score)
            .implementation_for_gpus(|call| add_vectors(call, super::exact_sums::added)),
    );
    vec![
        index_add
            .description("A copy with values added at these positions of an axis, as `numpy.add.at` does.")
            .entry(|a| entry(a, |x, indices, values, axis| x.index_add(indices, values, axis)))
            .linear(Linearity::Indexed, derivatives::take_back_sums),
        operation("index_put", put)
            .description("A copy with values put at these positions of an axis. Of repeated indices the last counts.")
            .entry(|a| entry(a, |x, indices, values, axis| x.index_put(indices, values, axis)))
            .linear(Linearity::Indexed, derivatives::take_back_puts),
        operation("index_min", |x, updates, _| extreme(x, updates, "minimum"))
            .description("A copy with the smaller of each element and the values for its position.")
            .entry(|a| entry(a, |x, indices, values, axis| x.index_min(indices, values, axis)))
            .differentiated_by("sorted"),
        operation("index_max", |x, updates, _| extreme(x, updates, "maximum"))
            .description("A copy with the larger of each element and the values for its position.")
            .entry(|a| entry(a, |x, indices, values, axis| x.index_max(indices, values, axis)))
            .differentiated_by("sorted"),
        short("segment_sum", |a| Ok(a.x()?.segment_sum(a.array("ids", None)?, a.get("count")?)))
            .operand("x|data")
            .operand("ids|segment_ids")
            .required_attribute("count|num_segments")
            .description("For each of `count` ids, the sum of the rows that have it. Other ids are left out."),
    ]
}

fn entry(a: &mut Arguments<'_>, update: fn(&Array, &Array, Operand, isize) -> Array) -> Result<Array> {
    let (x, indices, device) = (a.x()?, a.array("indices", None)?, a.device);
    let values = a.convert("values", |values| values.into_operand(device, Some(x.dtype())))?;
    Ok(update(&x, &indices, values, a.axis()?))
}

/// The positions as a vector, and the values with one axis in place of the positions' axes.
fn flattened(call: &Call<'_>) -> Result<[Array; 2]> {
    let ([x, positions, values], axis) = (call.exactly()?, call.axes()[0]);
    let flat = positions.reshape([-1]);
    let values = values.broadcast_to(taken_shape(x, positions, axis)).reshape(&taken_shape(x, &flat, axis)[..]);
    Ok([flat, values])
}

/// For an array that is one line. `added` gets that, the positions and the values as vectors.
fn add_vectors(call: &Call<'_>, added: fn(&Array, &Array, &Array) -> Result<Array>) -> Result<Implementation> {
    let (x, [positions, values]) = (&call.operands()[0], flattened(call)?);
    let sums = added(&x.reshape([-1]).checked()?, &positions.checked()?, &values.reshape([-1]).checked()?)?;
    Ok(Implementation::composition([sums.reshape(x.shape())]))
}

/// For each position, the sum of all the values with zeros in place of those that go elsewhere.
fn add_masked(call: &Call<'_>) -> Result<Implementation> {
    let (x, axis, [positions, values]) = (&call.operands()[0], call.axes()[0], flattened(call)?);
    let working = accumulator(x.dtype());
    let own = Expr(create::indices(x.device(), x.shape()[axis])?.0.expand_dims(1)).zip("equal", positions);
    let own = Expr(own.0.expand_dims((2..x.ndim() - axis + 1).collect::<Vec<_>>()));
    let sums = own.select(values.cast(working)?.expand_dims(axis), 0).0.sum(axis + 1);
    Ok(Implementation::expression((Expr(x.cast(working)?) + sums).astype(x.dtype())))
}

/// The updates of one call, grouped by the position that they go to.
struct Updates {
    axis: usize,
    extent: usize,
    /// With one axis in place of the indices' axes.
    values: Array,
    /// The places in `values`, by position and then in their own order.
    order: Array,
    /// The positions, in that order.
    keys: Array,
    /// Where each position's run in `order` starts, and where the last ends.
    bounds: Array,
}

fn operation(name: &str, update: fn(&Array, Updates, &'static Planner) -> Result<Array>) -> Operation {
    let rule = |call: &Call<'_>| {
        let [x, positions, values] = call.exactly()?;
        values.layout().broadcast(&taken_shape(x, positions, call.axes()[0]))?;
        Ok(vec![Output::new(x.shape(), x.dtype())])
    };
    let sorted = Algorithm::with_name("sorted").suitability(|_| 0.8).planned(PLANNERS, move |call, planner| {
        let ([x, positions, _], axis) = (call.exactly()?, call.axes()[0]);
        if positions.is_empty() || x.is_empty() {
            return Ok(Implementation::composition([x.clone()]));
        }
        let updates = Updates::of(call, |_| Ok(create::indices(x.device(), x.shape()[axis] + 1)?.0))?;
        Ok(Implementation::composition([update(x, updates, planner)?]))
    });
    let is_sparse = |call: &Call<'_>| {
        let (x, positions) = (&call.operands()[0], &call.operands()[1]);
        !x.is_empty() && (1..=x.shape()[call.axes()[0]] / SPARSE).contains(&positions.len())
    };
    // It updates one row for each index, of which the last for each position gets that position's whole run.
    let sparse = Algorithm::with_name("sparse").suitability(move |call| if is_sparse(call) { 0.85 } else { 0.0 });
    let sparse = sparse.planned(PLANNERS, move |call, planner| {
        let (x, axis, count) = (&call.operands()[0], call.axes()[0], call.operands()[1].len());
        let updates = Updates::of(call, |keys| {
            let places = create::indices(x.device(), count + 1)?;
            let keys = pick(keys, &places.zip("minimum", count - 1).0, 0)?;
            Ok(places.zip("less", count).select(keys, x.shape()[axis]).0)
        })?;
        let (rows, targets) = (pick(x, &updates.keys, axis)?, updates.are_any()?.select(&updates.keys, -1).0);
        Ok(Implementation::composition([place::placed(
            x,
            &update(&rows, updates, planner)?,
            &targets,
            axis,
            planner.place,
        )?]))
    });
    Operation::with_name(name, rule)
        .operand("x")
        .operand("indices")
        .operand("values")
        .attribute("axis", 0)
        .algorithm(sorted)
        .algorithm(sparse)
}

impl Updates {
    /// `starts` gets the keys, and gives the first key of each run and one past the last.
    fn of(call: &Call<'_>, starts: impl FnOnce(&Array) -> Result<Array>) -> Result<Self> {
        let (axis, [flat, values]) = (call.axes()[0], flattened(call)?);
        let extent = call.operands()[0].shape()[axis];
        let [keys, order] = flat.sort_with_indices_below(extent)?;
        Ok(Self { axis, extent, values, order, bounds: keys.searchsorted(starts(&keys)?), keys })
    }

    fn ends(&self) -> Result<Expr> {
        self.bounds.part(0, 1, self.bounds.len() - 1).map(Expr)
    }

    /// For each run that has an update, the place of its last in `order`.
    fn lasts(&self) -> Result<Array> {
        (self.ends()? - 1).zip("maximum", 0).0.checked()
    }

    /// The new rows where their runs have an update, and elsewhere the old ones.
    fn where_any(&self, new: Array, old: &Array) -> Result<Array> {
        let others: Vec<_> = (0..old.ndim()).filter(|&axis| axis != self.axis).collect();
        Ok(Expr(self.are_any()?.0.expand_dims(others)).select(new, old).0)
    }

    /// For each run, whether it has an update.
    fn are_any(&self) -> Result<Expr> {
        Ok(self.ends()?.zip("greater", self.bounds.part(0, 0, self.bounds.len() - 1)?))
    }
}

fn add(x: &Array, updates: Updates, planner: &'static Planner) -> Result<Array> {
    let working = accumulator(x.dtype());
    let as_they_are = updates.values.dtype().register() == working && planner.sums.widens_terms;
    let terms = if as_they_are { updates.values } else { updates.values.cast(working)? };
    let runs = [&updates.order, &updates.keys, &updates.bounds];
    range_sums::add(&x.cast(working)?, &terms, runs, updates.axis, &planner.sums)?.cast(x.dtype())
}

fn put(x: &Array, updates: Updates, _: &Planner) -> Result<Array> {
    let last = pick(&updates.order, &updates.lasts()?, 0)?;
    updates.where_any(pick(&updates.values, &last, updates.axis)?, x)
}

/// Sorting each line by value, and then stably by position, leaves the winner last in each run. NaN is last either way.
fn extreme(x: &Array, updates: Updates, function: &str) -> Result<Array> {
    let (axis, values) = (updates.axis, pick(&updates.values, &updates.order, updates.axis)?);
    let by_value = match function {
        "maximum" => values.argsort(axis),
        _ if x.dtype().is_float() => (-&values).argsort(axis),
        _ => values.argsort_descending(axis),
    };
    let by_position =
        pick(&updates.keys, &by_value.clone().checked()?, 0)?.argsort_below(updates.extent, axis).checked()?;
    let winners = pick_along(&by_value, &pick(&by_position, &updates.lasts()?, axis)?, axis)?;
    updates.where_any(Expr(pick_along(&values, &winners, axis)?).zip(function, x).0, x)
}
