//! Attention and its gradients as array operations, on a block of queries at a time.

use super::heads::{Extents, Heads, Pass, SUMMARY};
use crate::engine::Array;
use crate::error::Result;
use crate::layout::Axes;
use crate::ops::concat;
use crate::ops::create::indices;

/// What the scores of a block take, unless it is a single query.
const BLOCK_BYTES: usize = 32 << 20;

pub(super) fn run(heads: &Heads) -> Result<Vec<Array>> {
    let (extents, outputs) = (heads.extents(), heads.outputs());
    let Extents { group, queries, keys, .. } = extents;
    let factors = [extents.matrices(), group, keys, heads.dtype().unhalved().size()];
    let height = (BLOCK_BYTES / factors.into_iter().fold(1, usize::saturating_mul).max(1)).max(1);
    let axis = heads.model().ndim() - 2;
    let is_summed = matches!(heads.pass, Pass::Keys | Pass::Values) || outputs[0].shape()[axis] < queries;
    let mut columns = vec![Vec::<Array>::new(); outputs.len()];
    for first in (0..queries).step_by(height) {
        let block = Block::new(heads, first, height.min(queries - first))?;
        for (column, mut result) in columns.iter_mut().zip(block.results()?) {
            if let Some(total) = column.pop_if(|_| is_summed) {
                result += total;
                // Or every block's term would be held until the last is there.
                result.eval()?;
            }
            column.push(result);
        }
    }
    let joined = |mut blocks: Vec<_>| if blocks.len() == 1 { blocks.swap_remove(0) } else { concat(blocks, axis) };
    columns.into_iter().zip(outputs).map(|(blocks, output)| joined(blocks).cast(output.dtype())).collect()
}

/// Some queries, and the keys that they may see.
struct Block<'a> {
    heads: &'a Heads,
    /// As in [`Heads`], with no halves.
    arrays: Vec<Array>,
    /// The exponentials of the scores, the score from which they are measured, and their sum.
    weights: Array,
    largest: Array,
    total: Array,
}

impl<'a> Block<'a> {
    fn new(heads: &'a Heads, first: usize, count: usize) -> Result<Self> {
        let (Extents { queries, keys, .. }, device) = (heads.extents(), heads.model().device());
        let (down, across) = (heads.model().ndim() - 2, heads.model().ndim() - 1);
        let width = if heads.causal { (keys + first + count).saturating_sub(queries).max(1) } else { keys };
        let cut = |x: &Array, axis, first, count| match x.shape()[axis] {
            1 => Ok(x.clone()),
            _ => x.part(axis, first, count),
        };
        let (key, length) = (indices(device, width)?.0, heads.length.as_ref().map(|length| length.clip(0, keys)));
        let operand = |(place, x): (usize, &Array)| match (place, &length) {
            (1 | 2, None) => x.part(down, 0, width)?.unhalved(),
            // A weight of 0 would not hide a NaN.
            (1 | 2, Some(length)) => key.expand_dims(-1).less(length).select(x.part(down, 0, width)?, 0).unhalved(),
            _ => x.part(down, first, count)?.unhalved(),
        };
        let arrays = heads.arrays.iter().enumerate().map(operand).collect::<Result<Vec<_>>>()?;

        let mut scores = arrays[0].matmul(&arrays[1].matrix_transpose()) * heads.scale;
        let hide = |is_seen: &Array, scores| is_seen.select(scores, f64::NEG_INFINITY);
        if let Some(mask) = &heads.mask {
            let mask = cut(&cut(mask, down, first, count)?, across, 0, width)?;
            scores = if mask.dtype().is_float() { scores + mask.unhalved()? } else { hide(&mask, scores) };
        }
        if heads.causal {
            let later = -indices(device, count)?.0.expand_dims(-1) + (queries - 1 - first);
            scores = hide(&key.less(length.map_or_else(|| -&later + keys, |length| length - &later)), scores);
        } else if let Some(length) = length {
            scores = hide(&key.less(length), scores);
        }
        let largest = scores.stop_gradient().max(Axes::kept(-1));
        let largest = largest.equal(f64::NEG_INFINITY).select(0, &largest);
        let weights = (scores - &largest).exp();
        Ok(Self { heads, arrays, total: weights.sum(Axes::kept(-1)).checked()?, weights, largest })
    }

    fn results(self) -> Result<Vec<Array>> {
        let Self { heads, arrays, weights, largest, total } = self;
        let (divisor, model) = (total.equal(0).select(1, &total), heads.model());
        let Some(change) = arrays.get(3) else {
            let summary = indices(total.device(), SUMMARY)?.0.equal(0).select(largest, total.stop_gradient());
            return Ok(vec![weights.matmul(&arrays[2]) / divisor, summary]);
        };
        let (weights, down) = (weights / divisor, model.ndim() - 2);
        let of_scores = || {
            let slopes = change.matmul(&arrays[2].matrix_transpose());
            &weights * (&slopes - (&weights * &slopes).sum(Axes::kept(-1)))
        };
        let by_keys = |factors: &Array, x: &Array| factors.matrix_transpose().matmul(x).sum(Axes::kept(-3));
        let (gradient, of_keys) = match heads.pass {
            Pass::Keys => (by_keys(&of_scores(), &arrays[0]) * heads.scale, down),
            Pass::Values => (by_keys(&weights, change), down),
            Pass::Mask => {
                let steady: Vec<_> = (0..model.ndim()).filter(|&axis| model.shape()[axis] == 1).collect();
                (of_scores().sum(Axes::kept(steady)), down + 1)
            }
            _ => return Ok(vec![of_scores().matmul(&arrays[1]) * heads.scale]),
        };
        let mut widths = vec![(0, 0); model.ndim()];
        widths[of_keys].1 = model.shape()[of_keys] - gradient.view()?.layout.shape()[of_keys];
        Ok(vec![gradient.pad(widths, 0)])
    }
}
