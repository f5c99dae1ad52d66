//! Picks from pending work by picking from its inputs, so that a few rows of `eye` cost only those rows.

use super::guard::Guards;
use super::schedule::{self, Purpose};
use super::snapshot::Snapshot;
use super::{Array, View, Work};
use crate::error::Result;
use crate::layout::{IndexMap, Layout};

/// The most steps that are made anew.
const MAX_STEPS: usize = 96;
/// As a graph's weight.
const FEW_STEPS: usize = 16;

/// Picks from a view that has the shape of the whole.
type Pick<'a> = dyn Fn(&Array) -> Result<Array> + 'a;

struct Picking<'a> {
    whole: &'a Array,
    axis: usize,
    result: &'a Layout,
    pick: &'a Pick<'a>,
    done: Vec<(u64, IndexMap, View)>,
}

impl Array {
    /// This array's work on what `pick` takes from each of its inputs along an axis, unless it is better stored. That is
    /// not so of a few steps, where a launch costs more than they do.
    ///
    /// The result has this dense layout, and inherits the checks of `positions`.
    pub(crate) fn computed_where_picked(
        &self,
        (axis, positions): (usize, &Array),
        spares_a_launch: bool,
        result: &Layout,
        pick: &Pick<'_>,
    ) -> Result<Option<Array>> {
        let view = self.view()?;
        let is_better_unstored = || {
            let snapshot = Snapshot::of(std::slice::from_ref(view), result.shape(), Purpose::Read);
            schedule::is_better_unstored(&snapshot.graph, self.device.machine())
        };
        let is_function = |work: &Work| matches!(work, Work::Apply(_) | Work::Constant(_));
        let weight = view.node.pending().filter(|pending| is_function(&pending.work)).map(|pending| pending.weight);
        if !weight.is_some_and(|weight| (spares_a_launch && weight <= FEW_STEPS) || is_better_unstored()) {
            return Ok(None);
        }
        let mut picking = Picking { whole: self, axis, result, pick, done: Vec::new() };
        let picked = picking.of(view, view.layout.index_map())?;
        let guards = Guards::of(&self.device, [&picked.node, &view.node, &positions.view()?.node])?;
        // Made last, since a pending node comes after its flags.
        let picked = Array { view: Ok(picked), device: self.device.clone() }.copy()?;
        picked.view()?.node.set_guards(guards);
        Ok(Some(picked))
    }

    /// Whether each element is its own address.
    pub(crate) fn is_counter(&self) -> bool {
        self.view
            .as_ref()
            .ok()
            .and_then(|view| view.node.pending())
            .is_some_and(|pending| matches!(pending.work, Work::Iota))
    }
}

impl Picking<'_> {
    /// What is picked from the node of `view`, as the whole sees that through `map`.
    fn of(&mut self, view: &View, mut map: IndexMap) -> Result<View> {
        let (node, shape, device) = (&view.node, self.whole.shape(), &self.whole.device);
        let pending = node.pending();
        if pending.as_ref().is_some_and(|pending| matches!(pending.work, Work::Constant(_))) {
            map.strides.fill(0);
        }
        if let Some((.., known)) = self.done.iter().find(|(id, known, _)| *id == node.id && *known == map) {
            return Ok(known.clone());
        }
        let seen = View { layout: Layout::of_map(shape, &map)?, ..view.clone() };
        let step = pending.filter(|pending| matches!(pending.work, Work::Apply(_)) && self.done.len() < MAX_STEPS);
        let maps = step.as_ref().and_then(|step| {
            step.operands.iter().map(|operand| map.through(shape, &operand.layout)).collect::<Option<Vec<_>>>()
        });
        let picked = match step.zip(maps) {
            _ if map.strides[self.axis] == 0 => View { layout: seen.layout.narrow(self.axis, 0, 1)?, ..seen },
            Some((step, maps)) => {
                node.count_computed(self.result.len());
                let operands = step.operands.iter().zip(maps).map(|(operand, map)| self.of(operand, map));
                let operands = operands.collect::<Result<_>>()?;
                Array::pending(device, step.work.clone(), operands, self.result.clone(), node.dtype)?.into_view()?
            }
            None => (self.pick)(&Array { view: Ok(seen), device: device.clone() })?.into_view()?,
        };
        let picked = picked.broadcast(self.result.shape())?;
        self.done.push((node.id, map, picked.clone()));
        Ok(picked)
    }
}
