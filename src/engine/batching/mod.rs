//! The arrays inside `vmap`. Each has the shape of one member of a batch, and its node stands for all the members.
//!
//! A view of such a node is a layout like any other. Work on it becomes work on the whole batch, whose result gets a
//! stand-in again. Batches and derivatives nest in the order in which they began, so the newest is taken apart first.

mod rules;

use std::sync::Arc;

use smallvec::SmallVec;

pub(crate) use rules::{BatchRule, Mapped};

use super::derivatives::{Change, Results, next_level_id};
use super::guard::Guards;
use super::node::{Node, State};
use super::{Array, Attributes, Device, Level, View, Work};
use crate::dtype::DType;
use crate::error::{Error, Result, ensure, error};
use crate::layout::{IndexMap, Layout, Strides};

/// One call of `vmap`.
pub(crate) struct Batch {
    /// Greater than that of every batch and derivative around it.
    pub(super) id: u64,
    pub size: usize,
    /// Carries out a call, unless its algorithm's parts can. A program without `vmap` links none of that.
    apply: fn(&Mapped<'_>) -> Result<Option<Results>>,
    built_in: fn(&str) -> Option<BatchRule>,
}

/// What a node stands for.
pub(super) struct Members {
    batch: Arc<Batch>,
    /// With the batch as its first axis.
    pub whole: Array,
}

pub(super) fn no_rule() -> Error {
    error!(Argument, "has no batching rule, so it cannot run inside vmap")
}

impl Batch {
    /// `built_in` gives the rule of the built-in operation with a name.
    pub fn open(size: usize, built_in: fn(&str) -> Option<BatchRule>) -> Arc<Self> {
        Arc::new(Self { id: next_level_id(), size, apply: rules::apply, built_in })
    }

    /// A newer batch of the same size.
    pub(super) fn reopened(&self) -> Arc<Self> {
        Arc::new(Self { id: next_level_id(), ..*self })
    }

    /// The innermost batch of any of these arrays, unless a derivative that they take part in is newer still.
    pub fn newest<'a>(arrays: impl IntoIterator<Item = &'a Array> + Clone) -> Option<Arc<Self>> {
        let batch = arrays.clone().into_iter().filter_map(Array::batch).max_by_key(|batch| batch.id)?;
        Level::newest(arrays).is_none_or(|level| level.id < batch.id).then(|| batch.clone())
    }

    /// The stand-in for the members along an array's first axis.
    pub fn member(self: &Arc<Self>, whole: Array) -> Result<Array> {
        let (size, shape) = (self.size, whole.view()?.layout.shape());
        ensure!(shape.first() == Some(&size), Shape, "shape {shape:?} does not start with the batch of {size}");
        let (layout, dtype, device) = (Layout::dense(&shape[1..])?, whole.dtype(), whole.device.clone());
        let state = State::Members(Box::new(Members { batch: self.clone(), whole }));
        Ok(Array::of_node(&device, Node::new(layout, dtype, state, Guards::default())))
    }

    /// Whether an array differs from one member to the next.
    pub fn maps(&self, array: &Array) -> bool {
        array.batch().is_some_and(|batch| batch.id == self.id)
    }

    /// An array for all the members, along a first axis. One that they share is broadcast.
    pub fn whole(&self, array: &Array) -> Result<Array> {
        let view = array.view()?;
        let (shape, own) = ([&[self.size], array.shape()].concat(), &view.layout);
        let Some(Members { whole, .. }) = view.node.members().filter(|_| self.maps(array)) else {
            return array.rearranged(&|layout| layout.broadcast(&shape).map(Some));
        };
        if array.fills_its_node() && whole.shape() == shape {
            Ok(whole.clone())
        } else if shape.contains(&0) {
            whole.rearranged(&|_| {
                Layout::of_map(&shape, &IndexMap { base: 0, strides: Strides::from_elem(0, shape.len()) }).map(Some)
            })
        } else {
            let seen = |member: &Layout| {
                own.index_map().through(own.shape(), member).map(|map| Layout::of_map(own.shape(), &map)).transpose()
            };
            whole.rearranged(&|layout| for_each_member(layout, &seen))
        }
    }

    /// The same, with axes of extent 1 after the first so that each member has this rank. One that they share stays as it is.
    pub fn aligned(&self, array: &Array, rank: usize) -> Result<Array> {
        if !self.maps(array) {
            return Ok(array.clone());
        }
        self.whole(array)?.expand_dims((1..=rank.saturating_sub(array.ndim())).collect::<Vec<_>>()).checked()
    }

    /// Does work that keeps the first axis on the whole of an array.
    pub(super) fn lift(self: &Arc<Self>, array: &Array, work: impl FnOnce(Array) -> Result<Array>) -> Result<Array> {
        self.member(work(self.whole(array)?)?)
    }

    /// [`Array::write`], where this is the newest batch. It stays in place if it can.
    pub(super) fn write(self: &Arc<Self>, target: &mut Array, place: &Change<'_>, value: Array) -> Result<()> {
        if self.size == 0 || value.is_empty() {
            return Ok(());
        }
        let (mut whole, values) = (self.whole(target)?, self.whole(&value)?);
        drop(value);
        // The stand-in holds the storage too.
        target.view = Err(no_rule());
        let written = whole.write(&|layout| for_each_member(layout, place), values);
        *target = self.member(whole)?;
        written
    }
}

/// Applies a change to the axes after the first.
fn for_each_member(layout: &Layout, change: &Change<'_>) -> Result<Option<Layout>> {
    let mut map = layout.index_map();
    let step = map.strides.remove(0);
    let Some(member) = change(&Layout::of_map(&layout.shape()[1..], &map)?)? else { return Ok(None) };
    let mut map = member.index_map();
    map.strides.insert(0, step);
    Layout::of_map(&[&layout.shape()[..1], member.shape()].concat(), &map).map(Some)
}

/// [`Array::pending`], for operands of which some are stand-ins. Only elementwise work needs no rule.
pub(super) fn pending(device: &Device, work: Work, operands: &[View], layout: &Layout, dtype: DType) -> Result<Array> {
    let operands: Vec<_> =
        operands.iter().map(|view| Array { view: Ok(view.clone()), device: device.clone() }).collect();
    let batch = operands.iter().filter_map(Array::batch).max_by_key(|batch| batch.id);
    let batch = batch.filter(|_| matches!(work, Work::Apply(_))).ok_or_else(no_rule)?;
    let wholes = operands.iter().map(|operand| batch.whole(operand)?.into_view()).collect::<Result<SmallVec<_>>>()?;
    batch.member(Array::pending(device, work, wholes, Layout::dense([&[batch.size], layout.shape()].concat())?, dtype)?)
}

impl Node {
    /// The node that holds the values of every member, if this is a stand-in.
    pub(super) fn behind(self: &Arc<Self>) -> &Arc<Self> {
        self.members().and_then(|members| members.whole.view.as_ref().ok()).map_or(self, |view| view.node.behind())
    }

    pub(super) fn ensure_single(&self) -> Result<()> {
        let is_single = self.members().is_none();
        ensure!(
            is_single,
            Argument,
            "an array inside vmap has a value for each member, so it cannot be read; return it"
        );
        Ok(())
    }
}

impl Array {
    /// The innermost batch that it differs over.
    pub(crate) fn batch(&self) -> Option<&Arc<Batch>> {
        Some(&self.view.as_ref().ok()?.node.members()?.batch)
    }

    /// Whether a derivative or a `vmap` follows it.
    pub(crate) fn is_transformed(&self) -> bool {
        self.batch().is_some() || self.is_traced()
    }

    /// The worst of a guard's flags over all the batches that it is in, unless one of those is empty.
    pub(super) fn worst_flag(mut self) -> Result<Option<Array>> {
        while let Some(batch) = self.batch() {
            if batch.size == 0 {
                return Ok(None);
            }
            self = self.device.call("max", [batch.whole(&self)?], Some(&Attributes::along(&[0]))).checked()?;
        }
        Ok(Some(self))
    }
}
