//! The record of work in reverse mode, and the walk back through it. Neither that nor dropping it recurses.

use std::collections::{BTreeMap, HashSet};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use super::trace::{Mark, Results};
use crate::engine::{Array, Attributes, Device, Output};
use crate::error::{Result, ensure};
use crate::layout::{Dims, Layout};

/// Turns the gradients of a piece of work's results into shares of its operands' gradients.
pub(crate) type Reverse = dyn Fn(Results) -> Result<Vec<Share>> + Send + Sync;

/// Is asked at its record on every walk, whether a gradient has come there or not, since one may have in another process. It
/// learns which, and gives the device on which to go on, if any has.
pub(crate) type Meeting = dyn Fn(bool) -> Result<Option<Device>> + Send + Sync;

/// One term of an operand's gradient.
pub(crate) struct Share {
    pub operand: usize,
    /// Perhaps in another type, or broadcast.
    pub value: Array,
    /// The row-major indices of the elements that it is for, all different, unless it is for all.
    pub region: Option<Layout>,
}

impl Share {
    pub fn whole(operand: usize, value: Array) -> Self {
        Self { operand, value, region: None }
    }
}

static NEXT_ID: AtomicU64 = AtomicU64::new(0);

/// No record that is made from now on has a smaller id.
pub(crate) fn next_record_id() -> u64 {
    NEXT_ID.load(Ordering::Relaxed)
}

/// One piece of work, or one input.
pub(super) struct Record {
    /// Greater than that of any record that this one depends on.
    id: u64,
    operands: Vec<Option<Link>>,
    reverse: Option<Box<Reverse>>,
    meeting: Option<Box<Meeting>>,
    results: Vec<Output>,
    /// For a view, the row-major indices that it picks from its operand.
    region: Option<Layout>,
}

/// One result of a record.
#[derive(Clone)]
pub(super) struct Link(Arc<Record>, usize);

impl Record {
    fn new(
        operands: Vec<Option<Link>>,
        reverse: Option<Box<Reverse>>,
        results: &[Array],
        region: Option<Layout>,
    ) -> Self {
        let results = results.iter().map(Output::of).collect();
        Self { id: NEXT_ID.fetch_add(1, Ordering::Relaxed), operands, reverse, meeting: None, results, region }
    }

    pub fn input(array: &Array) -> Link {
        Link(Self::new(Vec::new(), None, std::slice::from_ref(array), None).into(), 0)
    }

    pub fn view(base: Link, region: Layout, reverse: Box<Reverse>, view: &Array) -> Link {
        Link(Self::new(vec![Some(base)], Some(reverse), std::slice::from_ref(view), Some(region)).into(), 0)
    }

    /// Records some work, and gives the mark of each of its results.
    pub fn marks(
        operands: Vec<Option<Link>>,
        reverse: Box<Reverse>,
        meeting: Option<Box<Meeting>>,
        results: &[Array],
    ) -> Vec<Mark> {
        let mut record = Self::new(operands, Some(reverse), results, None);
        record.meeting = meeting;
        let record = Arc::new(record);
        (0..results.len()).map(|result| Mark::Taped(Link(record.clone(), result))).collect()
    }
}

impl Link {
    pub fn output(&self) -> &Output {
        &self.0.results[self.1]
    }

    /// If it is a view, what it is a view of, and which part.
    pub fn base(&self) -> Option<(&Link, &Layout)> {
        Some((self.0.operands.first()?.as_ref()?, self.0.region.as_ref()?))
    }
}

impl Drop for Record {
    fn drop(&mut self) {
        let mut links = std::mem::take(&mut self.operands);
        while let Some(link) = links.pop() {
            if let Some(mut record) = link.and_then(|Link(record, _)| Arc::into_inner(record)) {
                links.append(&mut record.operands);
            }
        }
    }
}

/// The gradients that have arrived so far. A record that nothing else holds is freed as soon as the walk has passed it.
#[derive(Default)]
pub(super) struct Walk(BTreeMap<u64, Arrivals>);

/// A record, and the gradient so far of each of its results.
type Arrivals = (Arc<Record>, Vec<Option<Array>>);

impl Walk {
    /// Has the walk come to a record, and gives the gradients of its results so far.
    pub fn visit(&mut self, Link(record, _): &Link) -> &mut [Option<Array>] {
        &mut self.0.entry(record.id).or_insert_with(|| (record.clone(), vec![None; record.results.len()])).1
    }

    /// Adds to the gradient of one result, or of a region of it. That of a half adds up in `f32`.
    pub fn add(&mut self, link @ Link(record, result): &Link, value: Array, region: Option<Layout>) -> Result<()> {
        let total = &mut self.visit(link)[*result];
        let (output, device) = (&record.results[*result], value.device.clone());
        let dtype = output.dtype().unhalved();
        let Some(region) = region else {
            let value = value.converted(dtype)?.summed_to(output.shape())?;
            *total = Some(value.added_to(total.take())?);
            return Ok(());
        };
        // In place, so that a loop over the rows of an array costs those rows.
        let place = |layout: &Layout| Ok(layout.is_dense().then(|| region.clone()));
        let value =
            value.converted(dtype)?.added_to(total.as_ref().map(|total| total.rearranged(&place)).transpose()?)?;
        let mut sum = total.take().map_or_else(|| Output::new(output.shape(), dtype).zeros(&device), Ok)?;
        sum.write(&place, value)?;
        *total = Some(sum);
        Ok(())
    }

    /// Hands every gradient down to the inputs.
    pub fn run(mut self) -> Result<Self> {
        let mut inputs = Self::default();
        while let Some((id, entry)) = self.0.pop_last() {
            let Some(reverse) = &entry.0.reverse else {
                inputs.0.insert(id, entry);
                continue;
            };
            let device = device_of(&entry.1);
            let met = entry.0.meeting.as_ref().map(|meet| meet(device.is_some())).transpose()?;
            let Some(device) = met.unwrap_or(device) else { continue };
            let (record, arrived) = (&entry.0, entry.1);
            let finished = |(total, output): (Option<Array>, &Output)| output.gradient(total, &device);
            for share in reverse(arrived.into_iter().zip(&record.results).map(finished).collect::<Result<_>>()?)? {
                if let Some(link) = &record.operands[share.operand] {
                    self.add(link, share.value, share.region)?;
                }
            }
        }
        Ok(inputs)
    }

    /// What an input got, after the walk.
    pub fn gradient(&self, Link(record, _): &Link, device: &Device) -> Result<Array> {
        let arrived = self.0.get(&record.id).and_then(|entry| entry.1[0].clone());
        record.results[0].gradient(arrived, device)
    }
}

fn device_of(arrays: &[Option<Array>]) -> Option<Device> {
    arrays.iter().flatten().next().map(|array| array.device.clone())
}

impl Output {
    fn gradient(&self, total: Option<Array>, device: &Device) -> Result<Array> {
        total.map_or_else(|| self.zeros(device), |total| total.cast(self.dtype()))
    }

    pub(super) fn zeros(&self, device: &Device) -> Result<Array> {
        Array::repeated(device, Layout::dense(self.shape())?, 0.into(), self.dtype())
    }
}

impl Array {
    /// Whether a gradient would pass from it to a record from before `since`, other than through one of the `gates`.
    pub(crate) fn is_taped_before(&self, since: u64, gates: &[Array]) -> bool {
        let mut seen: HashSet<_> = gates.iter().flat_map(Array::links).map(|link| link.0.id).collect();
        let mut open: Vec<_> = self.links().collect();
        while let Some(Link(record, _)) = open.pop() {
            if seen.insert(record.id) {
                if record.id < since {
                    return true;
                }
                open.extend(record.operands.iter().flatten().cloned());
            }
        }
        false
    }

    pub(super) fn added_to(self, total: Option<Array>) -> Result<Array> {
        match total {
            Some(total) => self.device.clone().call("add", [total, self], None),
            None => self,
        }
        .checked()
    }

    /// Undoes a broadcast from this shape, by summing.
    pub(super) fn summed_to(self, shape: &[usize]) -> Result<Array> {
        if self.view()?.layout.shape() == shape {
            return Ok(self);
        }
        let fits = Layout::dense(shape)?.broadcast(self.shape()).is_ok();
        ensure!(fits, Shape, "a derivative rule gave shape {:?} for an array of shape {shape:?}", self.shape());
        let added = self.ndim() - shape.len();
        let stretched = |&axis: &usize| self.shape()[axis] != axis.checked_sub(added).map_or(1, |own| shape[own]);
        let axes: Dims = (0..self.ndim()).filter(stretched).collect();
        let device = self.device.clone();
        let sum = if axes.is_empty() { self } else { device.call("sum", [self], Some(&Attributes::along(&axes))) };
        sum.reshape(shape).checked()
    }
}
