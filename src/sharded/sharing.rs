//! Replicated arrays in the work of each part, and the sums over parts that are their gradients.

use std::sync::Arc;

use super::Mesh;
use super::moves::{Linear, slab};
use super::partition::{Partition, Split, bounds_of};
use crate::engine::{Batch, next_record_id};
use crate::error::ensure;
use crate::ops::wait;
use crate::{Array, Arrays, Axes, Result, concat};

/// Terms travel together until they come to so many bytes.
const BUCKET_BYTES: usize = 16 << 20;
/// Up to so many elements of partial results go to every process in one step, where two would take longer.
const FEW_ELEMENTS: usize = 1 << 16;

/// The arguments of a closure, for each of this process's parts.
pub(super) struct Lent<P> {
    pub parts: Vec<(Vec<Array>, P)>,
    /// The first record of a tape that is no older than they are, and the arrays that have the first such.
    since: u64,
    gates: Option<Vec<Array>>,
}

impl<P> Lent<P> {
    /// What a closure made of them. The gradient of an array that it holds itself would lack the other processes' terms.
    pub fn accept(&self, result: Array) -> Result<Array> {
        let holds_traced = self.gates.as_ref().is_some_and(|gates| result.is_taped_before(self.since, gates));
        let advice = "pass it in as `shared`, so that its gradient is summed over the parts";
        ensure!(!holds_traced, Derivative, "the closure holds an array that is being differentiated; {advice}");
        result.checked()
    }
}

impl Mesh {
    /// Gives each part its `own` arrays, as many for each, and a copy of the `shared` ones on its device.
    pub(super) fn lend<P: Arrays>(&self, own: Vec<Vec<Array>>, shared: &P) -> Result<Lent<P>> {
        let (since, common, count) = (next_record_id(), shared.to_arrays(), own[0].len());
        common.iter().try_for_each(|x| x.view().and_then(|_| self.device().ensure_holds(x)))?;
        let (owned, width) = (own.len() * count, count + common.len());
        let operands = [own.concat(), common].concat();
        let apply = |operands: &[Array]| {
            let mut results: Vec<Array> = Vec::new();
            for (place, part) in self.own().enumerate() {
                results.extend_from_slice(&operands[place * count..][..count]);
                // A device that has several parts in a row gets one copy.
                let device = self.device_of(part);
                let is_again = place > 0 && self.device_of(part - 1) == device;
                for x in &operands[owned..] {
                    let copy = if is_again {
                        results[results.len() - width].clone()
                    } else {
                        wait(x.to_device_async(device))?
                    };
                    results.push(copy);
                }
            }
            Ok(results)
        };
        let mesh = self.clone();
        let transpose = move |gradients: &[Array], varying: &[usize]| {
            let (own, shared) = varying.split_at(varying.partition_point(|&operand| operand < owned));
            let terms =
                |operand: &usize| gradients.chunks(width).map(|part| part[count + operand - owned].clone()).collect();
            let sums = mesh.sums(shared.iter().map(terms).collect())?;
            Ok(own
                .iter()
                .map(|operand| gradients[operand / count * width + operand % count].clone())
                .chain(sums)
                .collect())
        };
        // Only views and joins can follow a batch, and on one device they are all that it takes.
        let is_batched = Batch::newest(&operands).is_some();
        let of_part = |place: usize| (place * count..(place + 1) * count).chain(owned..operands.len());
        let (sources, transpose) = (&Vec::from_iter((0..own.len()).flat_map(of_part)), Arc::new(transpose));
        let linear = Linear { mesh: self, apply: &apply, transpose, first_shared: Some(owned), sources };
        let results = if is_batched { apply(&operands) } else { linear.call(&operands) }?;
        let part = |place: usize| {
            let (own, copies) = results[place * width..][..width].split_at(count);
            (own.to_vec(), shared.with_arrays(copies.to_vec()))
        };
        Ok(Lent { parts: (0..own.len()).map(part).collect(), since, gates: (!is_batched).then(|| results.clone()) })
    }

    /// The sum over all parts of each list of terms, of which this process has one for each of its own. Every process gets
    /// the same bits.
    pub(super) fn sums(&self, terms: Vec<Vec<Array>>) -> Result<Vec<Array>> {
        if self.is_one_device() {
            let sum = |terms: &Vec<Array>| {
                terms[1..]
                    .iter()
                    .try_fold(terms[0].clone(), |sum, term| (sum.unhalved()? + term).checked())?
                    .cast(terms[0].dtype())
            };
            return terms.iter().map(sum).collect();
        }
        let mut buckets: Vec<&[Vec<Array>]> = Vec::new();
        let mut rest = &terms[..];
        while let Some(first) = rest.first().map(|terms| terms[0].dtype()) {
            let mut bytes = 0;
            let fits = |terms: &&Vec<Array>| {
                bytes += terms[0].len().saturating_mul(first.size());
                terms[0].dtype() == first && bytes <= BUCKET_BYTES
            };
            let bucket;
            (bucket, rest) = rest.split_at(rest.iter().take_while(fits).count().max(1));
            buckets.push(bucket);
        }
        let packed = buckets.iter().map(|bucket| self.packed(bucket)).collect::<Result<Vec<_>>>()?;
        let mut sums = Vec::new();
        for (place, bucket) in buckets.iter().enumerate() {
            let next = packed.get(place + 1).map_or(&[][..], |next| &next.parts);
            let total = self.overlapping(next, || packed[place].combined(&|x, axis| x.sum(Axes::kept(axis))))?;
            let bounds = bounds_of(&bucket.iter().map(|terms| terms[0].len()).collect::<Vec<_>>());
            for (terms, ends) in bucket.iter().zip(bounds.windows(2)) {
                sums.push(slab(&total, 1, ends[0]..ends[1])?.reshape(terms[0].shape()).cast(terms[0].dtype())?);
            }
        }
        Ok(sums)
    }

    /// A row for each part, with all its terms.
    fn packed(&self, bucket: &[Vec<Array>]) -> Result<Split> {
        let row = |place: usize| {
            let flat: Vec<_> = bucket.iter().map(|terms| terms[place].reshape([1, terms[place].len()])).collect();
            if let [only] = &flat[..] { only.clone() } else { concat(flat, 1) }
        };
        Partition::even(self, &[self.parts()], 0)?.holding(0, (0..self.own().len()).map(row).collect())
    }
}

impl Split {
    /// Reduces partial results along the split axis, which `reduce` keeps with extent 1, to an array in every process.
    pub fn combined(&self, reduce: &dyn Fn(&Array, usize) -> Array) -> Result<Array> {
        let Partition { mesh, shape, axis, .. } = &self.partition;
        let is_small = shape.iter().product::<usize>() <= FEW_ELEMENTS;
        // Each part reduces a share of the elements, so that none receives more than one result's worth.
        match self.partition.longest_other_axis().filter(|_| !is_small) {
            Some(other) => {
                let Split { partition, parts } = self.regroup(&Partition::even(mesh, shape, other)?)?;
                partition.holding(other, parts.iter().map(|part| reduce(part, *axis)).collect())?.gather()
            }
            None => reduce(&self.gather()?, *axis).checked(),
        }
    }
}
