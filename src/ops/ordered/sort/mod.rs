//! Stable sorting. The kernels sort along the last axis, and other axes get there as views.

mod host;
mod leading;
mod radix;
mod whole;

use super::scan;
use crate::dtype::DType;
use crate::engine::{
    Algorithm, Arguments, Array, Attributes, Call, Entry, Implementation, Job, Operation, Output, Place, Value,
};
use crate::error::{Result, ensure};
use crate::layout::{Axes, Dims, IndexMap};
use crate::ops::composed::short;
use crate::ops::gather::pick_along;
use crate::runtime::Storage;

impl Array {
    /// The elements in ascending order along an axis. NaN is last, and equal elements, such as the two zeros, keep
    /// their order.
    ///
    /// ```
    /// # use gridstride::{Array, Device};
    /// let x = Array::from_slice(&Device::best()?, [4], &[30, 10, 20, 10]);
    /// assert_eq!(x.sort(0).to_vec::<i32>()?, [10, 10, 20, 30]);
    /// assert_eq!(x.argsort(0).to_vec::<i32>()?, [1, 3, 2, 0]);
    /// # Ok::<(), gridstride::Error>(())
    /// ```
    #[track_caller]
    pub fn sort(&self, axis: impl Into<Axes>) -> Array {
        self.call_along("sort", &axis.into(), Attributes::default())
    }

    /// The `i32` indices along an axis of the elements that [`sort`](Array::sort) gives.
    #[track_caller]
    pub fn argsort(&self, axis: impl Into<Axes>) -> Array {
        self.call_along("argsort", &axis.into(), Attributes::default())
    }

    /// As [`sort`](Array::sort), but largest first. NaN is first, and equal elements still keep their order.
    #[track_caller]
    pub fn sort_descending(&self, axis: impl Into<Axes>) -> Array {
        self.derive("sort", || Ok(self.call_along("sort_descending", &axis.into(), Attributes::default())))
    }

    /// The `i32` indices along an axis of the elements that [`sort_descending`](Array::sort_descending) gives.
    #[track_caller]
    pub fn argsort_descending(&self, axis: impl Into<Axes>) -> Array {
        self.derive("argsort", || Ok(self.call_along("argsort_descending", &axis.into(), Attributes::default())))
    }

    /// The elements in an order where the `kth` is as in a sorted array, with none larger before it and none smaller
    /// after it. It costs as much as a sort.
    #[track_caller]
    pub fn partition(&self, kth: isize, axis: impl Into<Axes>) -> Array {
        self.derive("partition", || Ok(self.sort(self.axis_with(&[kth], &axis.into())?)))
    }

    /// The `i32` indices along an axis of the elements that [`partition`](Array::partition) gives.
    #[track_caller]
    pub fn argpartition(&self, kth: isize, axis: impl Into<Axes>) -> Array {
        self.derive("argpartition", || Ok(self.argsort(self.axis_with(&[kth], &axis.into())?)))
    }

    /// The axis, which must have these positions.
    fn axis_with(&self, positions: &[isize], axis: &Axes) -> Result<usize> {
        let axis = axis.single(self.ndim())?;
        let extent = self.shape()[axis] as isize;
        for kth in positions {
            ensure!((-extent..extent).contains(kth), Index, "kth {kth} is out of range for an axis of extent {extent}");
        }
        Ok(axis)
    }

    /// A vector of integers from 0 up to `bound`, sorted. The bound spares passes over their high bytes.
    pub(in crate::ops) fn sort_below(&self, bound: usize) -> Array {
        self.call_along("sort", &0.into(), Attributes::of("below", bound))
    }

    /// The indices along an axis that sort integers from 0 up to `bound`.
    pub(in crate::ops) fn argsort_below(&self, bound: usize, axis: usize) -> Array {
        self.call_along("argsort", &axis.into(), Attributes::of("below", bound))
    }

    /// `sort_below` and its `argsort`, from one sort.
    pub(in crate::ops) fn sort_with_indices_below(&self, bound: usize) -> Result<[Array; 2]> {
        let results =
            self.device().call_all("sort_with_indices", [self], Some(&Attributes::along(&[0]).with("below", bound)))?;
        Ok([results[0].clone(), results[1].clone()])
    }

    /// The `k` largest elements along an axis, largest first, and their `i32` indices. NaN is the largest, and of equal
    /// elements the earlier comes first. A few of many cost about one pass over them.
    ///
    /// ```
    /// # use gridstride::{Array, Device};
    /// let (values, indices) = Array::from_slice(&Device::best()?, [4], &[20, 10, 30, 20]).top_k(2, -1);
    /// assert_eq!(values.to_vec::<i32>()?, [30, 20]);
    /// assert_eq!(indices.to_vec::<i32>()?, [2, 0]);
    /// # Ok::<(), gridstride::Error>(())
    /// ```
    #[track_caller]
    pub fn top_k(&self, k: usize, axis: impl Into<Axes>) -> (Array, Array) {
        self.first_k("top_k", k, &axis.into())
    }

    /// As [`top_k`](Array::top_k), for the `k` smallest elements, smallest first.
    #[track_caller]
    pub fn bottom_k(&self, k: usize, axis: impl Into<Axes>) -> (Array, Array) {
        self.first_k("bottom_k", k, &axis.into())
    }

    #[track_caller]
    fn first_k(&self, name: &str, k: usize, axis: &Axes) -> (Array, Array) {
        let mut indices = None;
        let values = self.derive(name, || {
            let attributes = Attributes::along(&[axis.single(self.ndim())?]).with("k", k);
            let mut results = self.device().call_all(name, [self], Some(&attributes))?;
            indices = results.pop();
            Ok(results.swap_remove(0))
        });
        let indices = indices.unwrap_or_else(|| values.clone());
        (values, indices)
    }
}

/// What one sort is to give.
#[derive(Clone, Copy)]
struct Order {
    gives_values: bool,
    gives_indices: bool,
    descending: bool,
    /// No key has more significant bytes.
    max_bytes: usize,
}

impl Order {
    fn outputs(self, x: &Array) -> Vec<Output> {
        let dtypes = [self.gives_values.then(|| x.dtype()), self.gives_indices.then_some(DType::I32)];
        dtypes.into_iter().flatten().map(|dtype| Output::new(x.shape(), dtype)).collect()
    }

    /// What each word of a key is XORed with.
    fn flip(self) -> usize {
        if self.descending { u32::MAX as usize } else { 0 }
    }
}

/// How the sorts share their work on one kind of device.
pub(super) struct Planner {
    whole_rows: whole::Planner,
    /// The values of a digit and the elements of a radix pass's workgroup, given its threads.
    radix: fn(usize) -> [usize; 2],
    /// The most tiles whose counts such a workgroup adds up by itself.
    few_tiles: usize,
    scan: scan::Planner,
}

static GPU: Planner = Planner {
    whole_rows: whole::share,
    radix: |threads| [threads, radix::ITEMS * threads],
    few_tiles: radix::FEW_TILES,
    scan: scan::PLANNERS[0],
};

/// Sorts the rows of a job's operand, and gives the values before the indices.
type Sort = fn(&Job<'_>, Order, &Planner) -> Result<Vec<Storage>>;
type Sorter = (Sort, &'static Planner);

pub(super) fn operations() -> Vec<Operation> {
    let along = |operation: Operation| operation.operand("x|a").attribute("axis", -1);
    let with_kinds = |operation| {
        let operation = along(operation).attribute("kind", "stable").keywords_only().attribute("stable", true);
        operation.attribute("descending", false).entry(entry)
    };
    let partition = |name, entry| short(name, entry).operand("x|a").required_attribute("kth").attribute("axis", -1);
    let values = Order { gives_values: true, gives_indices: false, descending: false, max_bytes: usize::MAX };
    let indices = Order { gives_values: false, gives_indices: true, ..values };
    vec![
        with_kinds(differentiable(whole("sort", values), Array::argsort))
            .description("The elements in ascending order, with NaN last. Every `kind` is stable."),
        with_kinds(whole("argsort", indices)).description("The indices of the elements that `sort` gives."),
        // Operations of their own, since a user's algorithm for `sort` knows of no other order.
        along(differentiable(
            whole("sort_descending", Order { descending: true, ..values }),
            Array::argsort_descending,
        ))
        .internal(),
        along(whole("argsort_descending", Order { descending: true, ..indices })).internal(),
        along(whole("sort_with_indices", Order { gives_values: true, ..indices })).internal(),
        first_k("top_k", Order { descending: true, ..indices })
            .description("A tuple of the `k` largest elements and their indices, largest first. NaN comes before all."),
        first_k("bottom_k", indices)
            .description("A tuple of the `k` smallest elements and their indices, smallest first."),
        partition("partition", |a| partitioned(a, Array::sort))
            .description("An order in which the `kth` element is in its sorted place. It is that of `sort`."),
        partition("argpartition", |a| partitioned(a, Array::argsort))
            .description("The indices of the elements that `partition` gives."),
    ]
}

/// A stable sort satisfies every `kind`, and either value of `stable`.
fn entry(a: &mut Arguments<'_>) -> Result<Array> {
    a.choice("kind", &["stable", "quicksort", "mergesort", "heapsort"])?;
    a.get::<bool>("stable")?;
    let (x, axis) = a.along()?;
    Ok(match (a.operation.name(), a.get("descending")?) {
        ("sort", true) => x.sort_descending(axis),
        (_, true) => x.argsort_descending(axis),
        (name, false) => x.call_along(name, &axis.into(), Attributes::default()),
    })
}

fn partitioned(a: &mut Arguments<'_>, sort: fn(&Array, usize) -> Array) -> Result<Array> {
    let (x, axis) = a.along()?;
    Ok(sort(&x, x.axis_with(&a.get::<Vec<isize>>("kth")?, &axis.into())?))
}

fn differentiable(sort: Operation, argsort: fn(&Array, usize) -> Array) -> Operation {
    let order = move |call: &Call<'_>| argsort(&call.operands()[0], call.axes()[0]);
    sort.forward(move |call, _, tangent| Ok(vec![pick_along(tangent, &order(call), call.axes()[0])?]))
        // Sorting a permutation inverts it.
        .reverse(move |call, _, gradients| {
            pick_along(&gradients[0], &order(call).argsort(call.axes()[0]), call.axes()[0])
        })
}

fn first_k(name: &str, order: Order) -> Operation {
    let operation = Operation::with_name(name, |call| {
        let ([x], k, axis) = (call.exactly()?, call.attribute("k")?, call.axes()[0]);
        let mut shape = Dims::from_slice(x.shape());
        ensure!(k <= shape[axis], Shape, "shape {shape:?} has fewer than {k} elements along axis {axis}");
        shape[axis] = k;
        Ok(vec![Output::new(&shape, x.dtype()), Output::new(shape, DType::I32)])
    });
    let operation = with_sorters(operation, move |call, sorter| first_of_sorted(call, sorter, order));
    let operation = operation.algorithm(leading::algorithm(order.descending));
    operation.operand("x|a").required_attribute("k").attribute("axis", -1).entered_by(Entry::Any(|a| {
        let ((x, axis), k) = (a.along()?, a.get("k")?);
        let both = <[Array; 2]>::from(x.first_k(a.operation.name(), k, &axis.into()));
        Ok(Value::named_tuple(&["values", "indices"], both.map(Value::Array)))
    }))
}

fn whole(name: &str, order: Order) -> Operation {
    let rule = move |call: &Call<'_>| Ok(order.outputs(&call.exactly::<1>()?[0]));
    with_sorters(Operation::with_name(name, rule), move |call, sorter| {
        let bytes_below = |bound: usize| (bound.next_power_of_two().ilog2().div_ceil(8) as usize).max(1);
        let max_bytes = call.given("below").map(Value::read).transpose()?.map_or(usize::MAX, bytes_below);
        sorted(call, sorter, Order { max_bytes, ..order }).map(Implementation::composition)
    })
}

/// Gives an operation one algorithm for each way to sort.
fn with_sorters(
    operation: Operation,
    implement: impl Fn(&Call<'_>, Sorter) -> Result<Implementation> + Copy + Send + Sync + 'static,
) -> Operation {
    let algorithm = |name, sort: Sort| {
        Algorithm::with_name(name)
            .planned([&GPU, &host::PLANNER], move |call, planner| implement(call, (sort, planner)))
    };
    let whole_rows = algorithm("whole_rows", whole::sort).suitability(|call| {
        let x = &call.operands()[0];
        if x.shape()[call.axes()[0]] <= whole::capacity(x.dtype()) { 0.9 } else { 0.0 }
    });
    operation.algorithm(whole_rows).algorithm(algorithm("radix", radix::sort).suitability(|_| 0.8))
}

fn first_of_sorted(call: &Call<'_>, sorter: Sorter, order: Order) -> Result<Implementation> {
    let (x, axis, shape) = (&call.operands()[0], call.axes()[0], call.output()?.shape());
    // A derivative inside `vmap` comes here before the batch is taken apart.
    let all = match x.batch() {
        Some(_) if order.descending => x.argsort_descending(axis).checked()?,
        Some(_) => x.argsort(axis).checked()?,
        None => sorted(call, sorter, order)?.swap_remove(0),
    };
    // A copy, so that a few results do not hold the memory of whole rows.
    let indices = all.with_layout(all.layout().narrow(axis, 0, shape[axis])?)?.contiguous();
    let values = if indices.is_empty() { indices.cast(x.dtype())? } else { pick_along(x, &indices, axis)? };
    Ok(Implementation::composition([values, indices]))
}

/// Records a sort of the call's operand along its axis.
fn sorted(call: &Call<'_>, (sort, planner): Sorter, order: Order) -> Result<Vec<Array>> {
    let (x, axis) = (&call.operands()[0], call.axes()[0]);
    // A swap of two axes is its own inverse.
    let mut swapped: Dims = (0..x.ndim()).collect();
    swapped.swap(axis, x.ndim() - 1);
    let mut rows = x.permute_dims(&swapped[..]);
    if rows.layout().index_map().strides.last().is_some_and(|stride| stride.unsigned_abs() > 1) {
        // A sort reads each element more than once, so one tiled copy costs less than scattered loads.
        rows = rows.contiguous();
    }
    let results =
        Array::pending_together(call.device(), &[&rows], &order.outputs(&rows), move |job| sort(job, order, planner))?;
    let restore = |result: Array| if axis + 1 == x.ndim() { result } else { result.permute_dims(&swapped[..]) };
    Ok(results.into_iter().map(restore).collect())
}

/// Each element's position in its row, which takes no memory.
fn positions(shape: &[usize]) -> Place {
    let strides = (0..shape.len()).map(|axis| isize::from(axis + 1 == shape.len())).collect();
    Place { storage: None, dtype: DType::I32, map: IndexMap { base: 0, strides } }
}
