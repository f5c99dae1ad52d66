//! Sums of products in Einstein's notation: diagonals, then sums, then matrix products of two operands at a time.

mod products;
mod subscripts;

use std::borrow::Borrow;
use std::collections::BTreeSet;

use subscripts::Subscripts;

use super::composed::{accumulator, composed};
use super::join::join;
use crate::dtype::DType;
use crate::engine::{Array, Attributes, Call, Operation, Output};
use crate::error::{Result, error};
use crate::hash::QuickMap;
use crate::layout::Dims;

/// Of the operands that share a label, only so many are weighed, which keeps the choice cheap however many there are.
const CANDIDATES: usize = 6;

/// NumPy's `einsum`: multiplies the operands, and sums over each letter that the result lacks.
///
/// A letter that one operand repeats takes its diagonal, and `...` stands for axes that broadcast. Without `->`, the
/// result has the `...` and then the letters that occur once, in ASCII order. Operands are multiplied in pairs by
/// [`matmul`](Array::matmul), first those whose product is smallest.
///
/// ```
/// # use gridstride::{Array, Device, einsum};
/// let a = Array::from_slice(&Device::best()?, [2, 2], &[1, 2, 3, 4]);
/// assert_eq!(einsum("ij,kj->ik", [&a, &a]).to_vec::<i32>()?, [5, 11, 11, 25]);
/// assert_eq!(einsum("ii", [&a]).item::<i32>()?, 5);
/// # Ok::<(), gridstride::Error>(())
/// ```
#[track_caller]
pub fn einsum(subscripts: &str, operands: impl IntoIterator<Item: Borrow<Array>>) -> Array {
    join("einsum", operands, |device, operands| {
        Ok(device.call("einsum", operands, Some(&Attributes::of("subscripts", subscripts))))
    })
}

impl Array {
    /// The matrix of all products of an element of this array with one of the other, both taken flat.
    #[track_caller]
    pub fn outer(&self, other: &Array) -> Array {
        self.device().call("outer", [self, other], None)
    }
}

pub(super) fn operations() -> Vec<Operation> {
    let rule = |call: &Call<'_>| {
        let subscripts = subscripts(call)?;
        Ok(Output::new(subscripts.shape(&subscripts.result), call.common_type()?))
    };
    let outer = composed(
        "outer",
        |call| Ok(Output::new(call.exactly::<2>()?.each_ref().map(Array::len), call.common_type()?)),
        |call| call.exactly().map(|[a, b]| a.reshape([-1, 1]) * b.reshape([-1])),
    );
    let einsum = (composed("einsum", rule, contract).required_attribute("subscripts").further_operands("operands"))
        .attribute("optimize", true)
        .description("Sums of products in Einstein's notation. Their order is always chosen, whatever `optimize` says.")
        .entry(|a| Ok(einsum(&a.get::<String>("subscripts")?, a.arrays("operands")?)));
    let outer = outer.unnamed_operands(&["a", "b"]).description("The matrix of all products of two flattened arrays.");
    [vec![einsum, outer], products::operations()].concat()
}

fn subscripts(call: &Call<'_>) -> Result<Subscripts> {
    Subscripts::parse(&call.attribute::<String>("subscripts")?, call.operands())
}

fn contract(call: &Call<'_>) -> Result<Array> {
    let (subscripts, output) = (&subscripts(call)?, call.output()?);
    if call.operands().iter().any(Array::is_empty) {
        return Ok(Array::zeros(call.device(), output.shape(), output.dtype()));
    }
    let operands = call.operands().iter().zip(&subscripts.operands);
    let factors: Vec<_> = operands.map(|(array, labels)| Factor::new(array, labels)).collect::<Result<_>>()?;
    let mut contraction = Contraction { subscripts, holders: vec![0; subscripts.extents.len()] };
    let all = factors.iter().flat_map(|factor| &factor.labels).chain(&subscripts.result);
    all.for_each(|&label| contraction.holders[label] += 1);

    // With nothing to multiply or add, the result is a view.
    let is_view = matches!(&factors[..], [only] if only.labels.iter().all(|label| subscripts.result.contains(label)));
    let working = if is_view { output.dtype() } else { accumulator(output.dtype()) };
    let summed = factors.into_iter().map(|factor| contraction.sum_private(factor, working));
    let mut factors = Factors { by_label: vec![BTreeSet::new(); subscripts.extents.len()], ..Factors::default() };
    summed.enumerate().try_for_each(|(place, factor)| factor.map(|factor| factors.insert(place, factor)))?;
    while let Some((first, second)) = contraction.best_pair(&factors)
        && let (Some(a), Some(b)) = (factors.remove(first), factors.remove(second))
    {
        factors.insert(first, contraction.multiply(&a, &b)?);
    }
    let last = factors.all.into_values().next().ok_or_else(|| error!(Argument, "needs at least one array"))?;
    last.arranged(&subscripts.result).cast(output.dtype()).map(|result| result.reshape(output.shape()))
}

/// An array with a distinct label on each axis. It has no axis of extent 1, so nothing is left to broadcast.
struct Factor {
    array: Array,
    labels: Dims,
}

impl Factor {
    fn new(array: &Array, labels: &[usize]) -> Result<Self> {
        let longer = labels.iter().zip(array.shape()).filter(|&(_, &extent)| extent != 1);
        let (mut array, mut labels): (_, Dims) = (array.squeeze(..), longer.map(|(&label, _)| label).collect());
        while let Some((first, second)) = pairs(labels.len()).find(|&(first, second)| labels[first] == labels[second]) {
            array = array.diagonal(0, first as isize, second as isize);
            labels.remove(second);
            labels[first..].rotate_left(1);
        }
        array.view()?;
        Ok(Self { array, labels })
    }

    /// The array with its axes in this order, which may have more labels.
    fn arranged(&self, order: &[usize]) -> Array {
        let axes = order.iter().filter_map(|label| self.labels.iter().position(|own| own == label));
        self.array.permute_dims(axes.collect::<Vec<_>>())
    }
}

/// The factors that are left, by their places among the operands.
#[derive(Default)]
struct Factors {
    all: QuickMap<usize, Factor>,
    places: BTreeSet<usize>,
    by_label: Vec<BTreeSet<usize>>,
}

impl Factors {
    fn insert(&mut self, place: usize, factor: Factor) {
        factor.labels.iter().for_each(|&label| _ = self.by_label[label].insert(place));
        self.places.insert(place);
        self.all.insert(place, factor);
    }

    fn remove(&mut self, place: usize) -> Option<Factor> {
        let factor = self.all.remove(&place)?;
        self.places.remove(&place);
        factor.labels.iter().for_each(|&label| _ = self.by_label[label].remove(&place));
        Some(factor)
    }

    /// Pairs that share a label, and pairs of the first factors.
    fn candidates(&self) -> impl Iterator<Item = (usize, usize)> {
        let groups = self.by_label.iter().chain([&self.places]);
        let groups = groups.map(|places| places.iter().copied().take(CANDIDATES).collect::<Vec<_>>());
        groups.flat_map(|places| pairs(places.len()).map(move |(first, second)| (places[first], places[second])))
    }
}

fn pairs(count: usize) -> impl Iterator<Item = (usize, usize)> {
    (0..count).flat_map(|second| (0..second).map(move |first| (first, second)))
}

struct Contraction<'a> {
    subscripts: &'a Subscripts,
    /// How many of the remaining factors and the result have each label.
    holders: Vec<usize>,
}

impl Contraction<'_> {
    /// Sums over the labels that nothing else has.
    fn sum_private(&self, Factor { array, mut labels }: Factor, working: DType) -> Result<Factor> {
        let private: Vec<_> = (0..labels.len()).filter(|&axis| self.holders[labels[axis]] == 1).collect();
        labels.retain(|label| self.holders[*label] > 1);
        let array = array.cast(working)?;
        Ok(Factor { array: if private.is_empty() { array } else { array.sum(private) }, labels })
    }

    /// The labels of a product of two factors: its batch, rows, columns and inner axes.
    fn roles(&self, a: &Factor, b: &Factor) -> [Dims; 4] {
        let (shared, rows): (Dims, Dims) = a.labels.iter().copied().partition(|label| b.labels.contains(label));
        let (batch, inner) = shared.into_iter().partition(|&label| self.holders[label] > 2);
        [batch, rows, b.labels.iter().copied().filter(|label| !a.labels.contains(label)).collect(), inner]
    }

    /// The two factors whose product is smallest. Outer products come last.
    fn best_pair(&self, factors: &Factors) -> Option<(usize, usize)> {
        factors.candidates().min_by_key(|&(first, second)| {
            let (a, b) = (&factors.all[&first], &factors.all[&second]);
            let [batch, rows, columns, inner] = self.roles(a, b);
            let kept = batch.iter().chain(&rows).chain(&columns);
            let len = kept.map(|&label| self.subscripts.extents[label]).fold(1, usize::saturating_mul);
            (batch.is_empty() && inner.is_empty(), len, second, first)
        })
    }

    fn multiply(&mut self, a: &Factor, b: &Factor) -> Result<Factor> {
        let [batch, rows, columns, inner] = self.roles(a, b);
        batch.iter().for_each(|&label| self.holders[label] -= 1);
        let labels: Dims = batch.iter().chain(&rows).chain(&columns).copied().collect();
        let array = if inner.is_empty() {
            let spread = |factor: &Factor| {
                let lacking = (0..labels.len()).filter(|&axis| !factor.labels.contains(&labels[axis]));
                factor.arranged(&labels).expand_dims(lacking.collect::<Vec<_>>())
            };
            spread(a) * spread(b)
        } else {
            let matrices = |factor: &Factor, down: &[usize], across: &[usize]| {
                let mut shape = self.subscripts.shape(&batch);
                shape.extend([down, across].map(|side| self.subscripts.shape(side).iter().product()));
                factor.arranged(&[&batch, down, across].concat()).reshape(&shape[..])
            };
            let product = matrices(a, &rows, &inner).matmul(&matrices(b, &inner, &columns));
            product.reshape(&self.subscripts.shape(&labels)[..])
        };
        array.view()?;
        Ok(Factor { array, labels })
    }
}
