//! Arrays as sets, by sorting them.

use std::borrow::Borrow;

use super::pick;
use crate::dtype::DType;
use crate::engine::{Arguments, Array, Awaited, Entry, Operation, Value};
use crate::error::Result;
use crate::ops::composed::{awaited, blocking_twins, short};
use crate::runtime::Read;
use crate::s;

/// An array's distinct elements, from [`Array::unique_all_async`]. A field that is never read costs no work.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Unique {
    /// The distinct elements, in ascending order.
    pub values: Array,
    /// For each, the row-major `i32` index where it first occurs.
    pub indices: Array,
    /// For each element of the array, in its shape, its `i32` place among `values`.
    pub inverse_indices: Array,
    /// How often each of `values` occurs, as `i32`.
    pub counts: Array,
}

/// Each waits for the number of distinct elements.
impl Array {
    /// The distinct elements, in ascending order. As in NumPy's `unique`, all NaNs count as one, and complex numbers go by
    /// their real parts first.
    #[track_caller]
    pub fn unique_async(&self) -> Read<Array> {
        self.distinct("unique", true, |unique| unique.values)
    }

    /// The distinct elements, where they occur and how often. As in the Array API standard, each NaN is distinct.
    #[track_caller]
    pub fn unique_all_async(&self) -> Read<Unique> {
        self.distinct("unique_all", false, |unique| unique)
    }

    /// The `values` of [`unique_all_async`](Array::unique_all_async).
    #[track_caller]
    pub fn unique_values_async(&self) -> Read<Array> {
        self.distinct("unique_values", false, |unique| unique.values)
    }

    /// The `values` and `counts` of [`unique_all_async`](Array::unique_all_async).
    #[track_caller]
    pub fn unique_counts_async(&self) -> Read<(Array, Array)> {
        self.distinct("unique_counts", false, |unique| (unique.values, unique.counts))
    }

    /// The `values` and `inverse_indices` of [`unique_all_async`](Array::unique_all_async).
    #[track_caller]
    pub fn unique_inverse_async(&self) -> Read<(Array, Array)> {
        self.distinct("unique_inverse", false, |unique| (unique.values, unique.inverse_indices))
    }

    #[track_caller]
    fn distinct<T: Send + 'static>(
        &self,
        name: &'static str,
        equal_nan: bool,
        finish: impl FnOnce(Unique) -> T + Send + 'static,
    ) -> Read<T> {
        // Stored first, since several kernels read it and each might round pending work differently.
        let flat = self.derive(name, || {
            let flat = self.ravel().contiguous();
            flat.eval().map(|()| flat)
        });
        let (is_complex, shape) = (flat.dtype().is_complex(), self.shape().to_vec());
        let order = if is_complex { flat.derive(name, || lexical_order(&flat)) } else { flat.argsort(0) };
        let sorted = if is_complex { flat.derive(name, || pick(&flat, &order, 0)) } else { flat.sort(0) };
        let is_first = sorted.derive(name, || {
            if sorted.is_empty() {
                return sorted.cast(DType::Bool);
            }
            let (before, after) = (sorted.slice(s![..-1]), sorted.slice(s![1..]));
            let differs = after.not_equal(&before);
            Ok(if equal_nan { differs & !before.isnan() } else { differs }.pad([(1, 0)], true))
        });
        let places = is_first.cumsum(0);
        is_first.with_true_places(name, move |starts| {
            let values = pick(&sorted, &starts.clone().checked()?, 0)?;
            let mut inverse =
                if is_complex { pick(&places, &order.argsort(0), 0)? } else { values.searchsorted_right(&flat) } - 1;
            if flat.dtype().is_float() && !equal_nan {
                let later_nans = flat.isnan().sum(0) - flat.isnan().cumsum(0);
                inverse -= flat.isnan().select(later_nans, 0);
            }
            let (indices, counts) = (pick(&order, &starts, 0)?, starts.pad([(0, 1)], flat.len()).diff(1, 0));
            Ok(finish(Unique { values, indices, inverse_indices: inverse.reshape(shape), counts }))
        })
    }
}

/// The stable order of complex numbers by their real and then their imaginary parts, with every NaN last.
fn lexical_order(z: &Array) -> Result<Array> {
    let by_imag = z.imag().argsort(0).checked()?;
    let keys = pick(&z.isnan().select(f64::NAN, z.real()).checked()?, &by_imag, 0)?;
    pick(&by_imag, &keys.argsort(0).checked()?, 0)
}

blocking_twins! {
    unique = unique_async() -> Array;
    unique_all = unique_all_async() -> Unique;
    unique_values = unique_values_async() -> Array;
    unique_counts = unique_counts_async() -> (Array, Array);
    unique_inverse = unique_inverse_async() -> (Array, Array);
}

impl Array {
    /// Whether each element equals one of the other array's. NaN equals none.
    #[track_caller]
    pub fn isin(&self, others: impl Borrow<Array>) -> Array {
        let others = others.borrow();
        self.derive_with("isin", [others], || {
            if others.is_empty() {
                return Ok(Array::zeros(self.device(), self.shape(), DType::Bool));
            }
            let sorted = others.stop_gradient().ravel().sort(0);
            let places = sorted.searchsorted(self).minimum(others.len() - 1).checked()?;
            Ok(pick(&sorted, &places, 0)?.equal(self))
        })
    }
}

pub(super) fn operations() -> Vec<Operation> {
    let waiting = |name, entry| Operation::shorthand(name).operand("x|ar").entered_by(Entry::Waiting(entry));
    vec![
        (waiting("unique", unique).attribute("return_index", false).attribute("return_inverse", false))
            .attribute("return_counts", false)
            .keywords_only()
            .attribute("equal_nan", true)
            .description(
                "The distinct elements in ascending order, in a tuple if more is asked for. It waits for their number.",
            ),
        waiting("unique_values", |a| Ok(awaited(a.x()?.unique_values_async(), Value::Array)))
            .description("`unique`, where each NaN is distinct."),
        waiting("unique_counts", |a| {
            Ok(awaited(a.x()?.unique_counts_async(), |pair| pair_named(&["values", "counts"], pair)))
        })
        .description("A tuple of those `.values` and their `.counts`."),
        waiting("unique_inverse", |a| {
            Ok(awaited(a.x()?.unique_inverse_async(), |pair| pair_named(&["values", "inverse_indices"], pair)))
        })
        .description("A tuple of those `.values` and, as `.inverse_indices`, each element's place among them."),
        waiting("unique_all", |a| {
            let names = &["values", "indices", "inverse_indices", "counts"];
            Ok(awaited(a.x()?.unique_all_async(), |unique| Value::named_tuple(names, unique.fields())))
        })
        .description(
            "A tuple of those `.values`, the `.indices` where they first occur, `.inverse_indices` and `.counts`.",
        ),
        short("isin", |a| {
            let [x, others] = a.together(["element", "test_elements"])?;
            Ok(if a.get("invert")? { !x.isin(others) } else { x.isin(others) })
        })
        .operand("element|x1")
        .operand("test_elements|x2")
        .keywords_only()
        .attribute("invert", false)
        .description("Whether each element is among the others."),
    ]
}

impl Unique {
    fn fields(self) -> [Value; 4] {
        [self.values, self.indices, self.inverse_indices, self.counts].map(Value::Array)
    }
}

fn pair_named(names: &'static [&'static str], (first, second): (Array, Array)) -> Value {
    Value::named_tuple(names, [first, second].map(Value::Array))
}

fn unique(a: &mut Arguments<'_>) -> Result<Awaited> {
    let wanted: [bool; 4] = [true, a.get("return_index")?, a.get("return_inverse")?, a.get("return_counts")?];
    let fields = a.x()?.distinct("unique", a.get("equal_nan")?, Unique::fields);
    Ok(awaited(fields, move |fields| {
        let chosen: Vec<_> =
            fields.into_iter().zip(wanted).filter_map(|(field, is_wanted)| is_wanted.then_some(field)).collect();
        <[Value; 1]>::try_from(chosen).map_or_else(|several| Value::named_tuple(&[], several), |[only]| only)
    }))
}
