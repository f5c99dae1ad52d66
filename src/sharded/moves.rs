//! The linear maps that cross between parts.
//!
//! Each is one record on a tape, with all of a process's parts as its operands and results. A derivative can reach it in some
//! processes only, as where parts are empty. So they settle that by vote, both on the way there and on the way back.

use std::ops::Range;
use std::sync::Arc;

use super::Mesh;
use super::partition::{Partition, Split};
use super::transport::Parcel;
use crate::engine::{Differentiable, Level, Meeting, Results, Reverse, Share};
use crate::{Array, Result, concat};

/// From the gradients of all results to those of the operands with these numbers. It is differentiable itself.
pub(super) type Transpose = dyn Fn(&[Array], &[usize]) -> Result<Vec<Array>> + Send + Sync;

pub(super) struct Linear<'a> {
    pub mesh: &'a Mesh,
    /// It gets arrays that no derivative follows.
    pub apply: &'a dyn Fn(&[Array]) -> Result<Vec<Array>>,
    pub transpose: Arc<Transpose>,
    /// If only the gradients of replicated operands travel, the place from which on the operands are such.
    pub first_shared: Option<usize>,
    /// If the results are copies, the operand of each.
    pub sources: &'a [usize],
}

impl Linear<'_> {
    pub fn call(&self, operands: &[Array]) -> Result<Vec<Array>> {
        let (mut newest, open) = (Level::newest(operands), Level::in_progress());
        if self.first_shared.is_none() && self.mesh.processes() > 1 && !open.is_empty() {
            let depth = open.iter().position(|level| newest.as_ref().is_some_and(|newest| Arc::ptr_eq(newest, level)));
            let deepest =
                self.mesh.vote(&"following derivatives", Ok(()), depth.map_or(0, |depth| depth as u32 + 1))?.1;
            newest = deepest.checked_sub(1).and_then(|depth| open.get(depth as usize).cloned()).or(newest);
        }
        match newest {
            Some(level) => level.pass(self, operands).map(Results::into_vec),
            None => (self.apply)(operands),
        }
    }
}

impl Differentiable for Linear<'_> {
    fn compute(&self, operands: &[Array]) -> Result<Results> {
        self.call(operands).map(Results::from)
    }

    fn forward(&self, operands: &[Array], _: &[Array], tangents: &[Option<Array>]) -> Result<Results> {
        let or_zeros = |(x, tangent): (&Array, &Option<Array>)| tangent.clone().unwrap_or_else(|| x.zeros_like());
        self.compute(&operands.iter().zip(tangents).map(or_zeros).collect::<Vec<_>>())
    }

    fn reverse(&self, _: &[Array], results: &[Array], varying: Vec<usize>) -> Result<Option<Box<Reverse>>> {
        let (transpose, zeros) = (self.transpose.clone(), Vec::from_iter(results.iter().map(Array::zeros_like)));
        Ok(Some(Box::new(move |gradients| {
            // The walk makes the zeros for results without a gradient all on one device.
            let placed =
                |(given, zeros): (Array, &Array)| if given.device() == zeros.device() { given } else { zeros.clone() };
            let shares = transpose(&Vec::from_iter(gradients.into_iter().zip(&zeros).map(placed)), &varying)?;
            Ok(varying.iter().zip(shares).map(|(&operand, share)| Share::whole(operand, share)).collect())
        })))
    }

    fn only_operand_of(&self, result: usize) -> Option<usize> {
        self.sources.get(result).copied()
    }

    fn meeting(&self, varying: &[usize]) -> Option<Box<Meeting>> {
        let (mesh, travels) = (self.mesh.clone(), self.first_shared.is_none_or(|first| varying.last() >= Some(&first)));
        let meet = move |has_come: bool| {
            let (_, has_come) = mesh.vote(&"going back", Ok(()), has_come.into())?;
            Ok((has_come > 0).then(|| mesh.device().clone()))
        };
        (travels && self.mesh.processes() > 1).then(|| Box::new(meet) as _)
    }
}

impl Partition {
    /// Applies a move. On one device that is made of views and joins, which every transform follows by itself.
    pub fn moved(
        &self,
        operands: &[Array],
        apply: &dyn Fn(&[Array]) -> Result<Vec<Array>>,
        transpose: impl Fn(&[Array]) -> Result<Vec<Array>> + Send + Sync + 'static,
    ) -> Result<Vec<Array>> {
        if self.mesh.is_one_device() {
            return apply(operands);
        }
        let picked = move |gradients: &[Array], varying: &[usize]| {
            transpose(gradients).map(|all| varying.iter().map(|&operand| all[operand].clone()).collect())
        };
        Linear { mesh: &self.mesh, apply, transpose: Arc::new(picked), first_shared: None, sources: &[] }.call(operands)
    }

    fn with(&self, parts: &[Array]) -> Split {
        Split { partition: self.clone(), parts: parts.into() }
    }

    /// This process's parts of an array that all have alike.
    pub fn split(&self, whole: &Array) -> Result<Split> {
        let apply = |whole: &[Array]| {
            let part = |place| {
                let part = slab(&whole[0], self.axis, self.range(place))?;
                crate::ops::wait(part.to_device_async(self.mesh.device_of(place)))
            };
            self.mesh.own().map(part).collect()
        };
        let partition = self.clone();
        let transpose = move |parts: &[Array]| Ok(vec![partition.with(parts).gather()?]);
        Ok(self.with(&self.moved(std::slice::from_ref(whole), &apply, transpose)?))
    }
}

impl Split {
    pub fn gather(&self) -> Result<Array> {
        let Partition { mesh, axis, .. } = &self.partition;
        let apply = |parts: &[Array]| {
            let to: Vec<_> = (0..mesh.processes()).map(|rank| mesh.parts_of(rank).start).collect();
            let parcel = |(from, extent)| Parcel { from, to: to.clone(), shape: self.partition.shape_with(extent) };
            let parcels: Vec<_> = self.partition.extents().into_iter().enumerate().map(parcel).collect();
            let cut = |from: usize| Ok(parts[from - mesh.own().start].clone());
            let received = mesh.deliver(&format_args!("gathering {}", self.partition), self.dtype(), &parcels, &cut)?;
            Ok(vec![joined(&received[0], *axis)?])
        };
        let partition = self.partition.clone();
        let transpose = move |whole: &[Array]| Ok(partition.split(&whole[0])?.parts);
        Ok(self.partition.moved(&self.parts, &apply, transpose)?.swap_remove(0))
    }

    /// The same array in other parts.
    pub fn regroup(&self, new: &Partition) -> Result<Split> {
        let (old, mesh) = (&self.partition, &new.mesh);
        if old == new {
            return Ok(self.clone());
        }
        // What one part sends another: its own positions along the new axis.
        let positions = |from: usize, to: usize| {
            let (held, wanted) = (old.range(from), new.range(to));
            let within = |position: usize| position.clamp(held.start, held.end) - held.start;
            if old.axis == new.axis { within(wanted.start)..within(wanted.end) } else { wanted }
        };
        let apply = |parts: &[Array]| {
            let (own, mut parcels) = (mesh.own(), Vec::new());
            for to in 0..mesh.parts() {
                for from in if own.contains(&to) { 0..mesh.parts() } else { own.clone() } {
                    let mut shape = old.shape_with(old.range(from).len());
                    shape[new.axis] = positions(from, to).len();
                    // A part's parcel to itself gives the shape, if nothing else comes.
                    if from == to || shape[old.axis] > 0 {
                        parcels.push(Parcel { from, to: vec![to], shape });
                    }
                }
            }
            let cut = |number: usize| {
                let Parcel { from, to, .. } = &parcels[number];
                slab(&parts[from - own.start], new.axis, positions(*from, to[0]))
            };
            let step = format_args!("moving {old} to axis {} into {:?}", new.axis, new.extents()).to_string();
            mesh.deliver(&step, self.dtype(), &parcels, &cut)?.iter().map(|pieces| joined(pieces, old.axis)).collect()
        };
        let (from, to) = (new.clone(), old.clone());
        let transpose = move |parts: &[Array]| Ok(from.with(parts).regroup(&to)?.parts);
        Ok(new.with(&old.moved(&self.parts, &apply, transpose)?))
    }
}

pub(super) fn slab(x: &Array, axis: usize, positions: Range<usize>) -> Result<Array> {
    x.part(axis, positions.start, positions.len())
}

/// Copies nothing if only one piece has positions along the axis.
pub(super) fn joined(pieces: &[Array], axis: usize) -> Result<Array> {
    match &pieces.iter().filter(|piece| piece.shape()[axis] > 0).collect::<Vec<_>>()[..] {
        [only] => Ok((*only).clone()),
        _ => concat(pieces, axis).checked(),
    }
}
