//! Reductions and scans. Over the split axis each part gives a partial result, and only those travel.

use std::ops::Range;

use super::mesh::called;
use super::moves::slab;
use super::partition::{Partition, Split, bounds_of};
use super::{Kind, Sharded};
use crate::engine::Level;
use crate::error::ensure;
use crate::{Array, Axes, DType, Result};

type Reduction = fn(&Array, Axes) -> Array;

macro_rules! reductions {
    ($($name:ident => $across:expr;)*) => {
        /// Reductions, as those of [`Array`]. One that takes away the split axis gives a replicated array.
        impl Sharded {$(
            #[doc = concat!("As [`Array::", stringify!($name), "`].")]
            #[track_caller]
            pub fn $name(&self, axes: impl Into<Axes>) -> Result<Self> {
                called(stringify!($name), || self.reduce(axes.into(), |x, axes| x.$name(axes), $across))
            }
        )*}
    };
}

reductions! {
    sum => Split::twice;
    prod => Split::twice;
    any => Split::twice;
    all => Split::twice;
    logsumexp => Split::twice;
    min => Split::extreme;
    max => Split::extreme;
    mean => |split, axes, _| split.mean(axes);
    var => |split, axes, _| split.variance(axes);
    std => |split, axes, _| Ok(split.variance(axes)?.sqrt());
    argmin => |split, axes, find| split.place_of_extreme(axes, find, |x, axes| x.min(axes));
    argmax => |split, axes, find| split.place_of_extreme(axes, find, |x, axes| x.max(axes));
}

impl Sharded {
    /// `across` is for axes that include the split one, and keeps them.
    fn reduce(
        &self,
        axes: Axes,
        local: Reduction,
        across: fn(&Split, &[usize], Reduction) -> Result<Array>,
    ) -> Result<Self> {
        let listed = axes.ascending(self.shape().len())?;
        let Some(split) = self.as_split().filter(|split| listed.contains(&split.partition.axis)) else {
            let gone = |axis| listed.iter().filter(|&&other| other < axis && !axes.are_kept()).count();
            return self.locally(|axis| axis - gone(axis), |x| local(x, axes.clone()));
        };
        if self.len() == 0 || self.mesh().parts() == 1 {
            return self.replicated(local(&split.gather()?, axes));
        }
        let dtype = local(&Array::ones(self.mesh().device(), [1], self.dtype()), 0.into()).checked()?.dtype();
        let result = across(&split.unhalved()?, &listed, local)?.cast(dtype)?;
        self.replicated(if axes.are_kept() { result } else { result.squeeze(&listed[..]) })
    }

    /// As [`Array::cumsum`]. The result is split as this array is.
    #[track_caller]
    pub fn cumsum(&self, axis: impl Into<Axes>) -> Result<Self> {
        called("cumsum", || self.scan(axis.into(), |x, axis, initial| x.cumulative_sum(axis, initial), |a, b| a + b))
    }

    /// As [`Array::cumprod`]. The result is split as this array is.
    #[track_caller]
    pub fn cumprod(&self, axis: impl Into<Axes>) -> Result<Self> {
        called("cumprod", || self.scan(axis.into(), |x, axis, initial| x.cumulative_prod(axis, initial), |a, b| a * b))
    }

    fn scan(
        &self,
        axis: Axes,
        scan: fn(&Array, usize, bool) -> Array,
        join: fn(&Array, &Array) -> Array,
    ) -> Result<Self> {
        let axis = axis.single(self.shape().len())?;
        let Some(split) = self.as_split().filter(|split| split.partition.axis == axis && self.mesh().parts() > 1)
        else {
            return self.locally(|own| own, |x| scan(x, axis, false));
        };
        let Split { partition, parts } = split.unhalved()?;
        let scanned = partition.holding(axis, parts.iter().map(|part| scan(part, axis, false)).collect())?;
        let totals = scanned.partials(|part, _| slab(part, axis, part.shape()[axis] - 1..part.shape()[axis]))?;
        // What comes before each part that has a total, split as those are.
        let before = slab(&scan(&totals.gather()?, axis, true), axis, 0..totals.partition.extent())?;
        let starts = totals.partition.split(&before)?;
        let dtype = if self.dtype().is_half() { self.dtype() } else { scanned.dtype() };
        let parts = starts.parts.iter().zip(&scanned.parts).map(|(start, part)| join(start, part).astype(dtype));
        Ok(Self(Kind::Split(partition.holding(axis, parts.collect())?)))
    }
}

impl Split {
    fn unhalved(&self) -> Result<Self> {
        Ok(Self {
            partition: self.partition.clone(),
            parts: self.parts.iter().map(Array::unhalved).collect::<Result<_>>()?,
        })
    }

    /// One position along the split axis from each part that has any, which `partial` makes from it and its positions.
    fn partials(&self, partial: impl Fn(&Array, Range<usize>) -> Result<Array>) -> Result<Self> {
        let Partition { mesh, axis, .. } = &self.partition;
        let of_part = |(part, range): (&Array, Range<usize>)| {
            if !range.is_empty() {
                return partial(part, range);
            }
            // Zeros give the shape and the type.
            let stand_in = Array::zeros(part.device(), self.partition.shape_with(1), part.dtype());
            slab(&partial(&stand_in, range.start..range.start + 1)?, *axis, 0..0)
        };
        let counts: Vec<_> = self.partition.extents().iter().map(|&extent| extent.min(1)).collect();
        let filled = Partition::new(mesh, &bounds_of(&counts)[counts.len()..], 0, &counts)?;
        filled.holding(*axis, self.ranged().map(of_part).collect::<Result<_>>()?)
    }

    /// For a reduction whose partial results reduce in the same way.
    fn twice(&self, axes: &[usize], reduce: Reduction) -> Result<Array> {
        let partials = self.partials(|part, _| reduce(part, Axes::kept(axes)).checked())?;
        partials.combined(&|x, axis| reduce(x, Axes::kept(axis)))
    }

    fn mean(&self, axes: &[usize]) -> Result<Array> {
        let share = |range: Range<usize>| range.len() as f64 / self.partition.extent() as f64;
        let partials = self.partials(|part, range| (part.mean(Axes::kept(axes)) * share(range)).checked())?;
        partials.combined(&|x, axis| x.sum(Axes::kept(axis)))
    }

    /// What `work` makes of each part and a replicated array.
    fn beside(&self, whole: Array, work: impl Fn(&Array, &Array) -> Array) -> Result<Self> {
        let Partition { mesh, axis, .. } = &self.partition;
        let lent = mesh.lend(self.parts.iter().map(|part| vec![part.clone()]).collect(), &whole)?;
        self.partition.holding(*axis, lent.parts.iter().map(|(own, whole)| work(&own[0], whole)).collect())
    }

    fn variance(&self, axes: &[usize]) -> Result<Array> {
        // The second mean makes up for the rounding of the first, which is constant, so its gradient need not travel.
        let rough = self.beside(self.mean(axes)?.stop_gradient(), |x, mean| x - mean)?;
        rough.beside(rough.mean(axes)?, |x, mean| (x - mean).magnitudes().square())?.mean(axes)
    }

    fn extreme(&self, axes: &[usize], reduce: Reduction) -> Result<Array> {
        // Not by the parts themselves, which other processes cannot see.
        if Level::in_progress().is_empty() || !self.dtype().is_float() {
            return self.twice(axes, reduce);
        }
        // Elements that tie share the derivative evenly, in whichever parts they are.
        let constant = Self { partition: self.partition.clone(), parts: crate::stop_gradient(&self.parts) };
        let (best, sum): (_, Reduction) = (constant.twice(axes, reduce)?, |x, axes| x.sum(axes));
        let count = constant.beside(best.clone(), |x, best| x.equal(best).astype(x.dtype()))?.twice(axes, sum)?;
        let change = self.beside(best.clone(), |x, best| (x.equal(best) & x.isfinite()).select(x - best, 0))?;
        (change.twice(axes, sum)? / count.maximum(1) + best).checked()
    }

    fn place_of_extreme(&self, axes: &[usize], find: Reduction, reduce: Reduction) -> Result<Array> {
        let Partition { shape, axis, .. } = &self.partition;
        let among = |axes: &[usize]| axes.iter().map(|&axis| shape[axis]).product::<usize>();
        ensure!(among(axes) <= i32::MAX as usize, Limit, "an i32 cannot count {} elements", among(axes));
        let (inner, extent) = (among(&axes[axes.partition_point(|other| other <= axis)..]), shape[*axis]);
        let places = self.partials(|part, range| {
            let (own, block) = (find(part, Axes::kept(axes)), range.len() * inner);
            // An empty last part stands in at a position past the end.
            (own.floor_divide(block) * (extent * inner) + own % block + range.start.min(extent - 1) * inner).checked()
        })?;
        let values = self.partials(|part, _| reduce(&part.stop_gradient(), Axes::kept(axes)).checked())?.gather()?;
        let best = reduce(&values, Axes::kept(*axis));
        let is_best = values.equal(&best) | values.not_equal(&values);
        is_best.select(places.gather()?, i32::MAX).min(Axes::kept(*axis)).cast(DType::I32)
    }
}
