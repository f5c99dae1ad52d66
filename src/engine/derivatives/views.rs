//! The derivatives of views and of writes, from their layouts alone.

use std::sync::Arc;

use super::tape::{Link, Record, Share};
use super::trace::{Level, Mark, Mode, Results};
use crate::engine::{Array, Output};
use crate::error::{Result, error};
use crate::layout::Layout;

/// What a view makes of a layout. `None` if strides cannot express it, which they can for any dense layout.
pub(crate) type Change<'a> = dyn Fn(&Layout) -> Result<Option<Layout>> + 'a;

/// The row-major indices that a change picks from an array of this shape.
fn picked(change: &Change<'_>, shape: &[usize]) -> Result<Layout> {
    change(&Layout::dense(shape)?)?.ok_or_else(|| error!(Shape, "strides cannot express a view of {shape:?}"))
}

/// Records a view. One of another view goes back to the base at once, since the view between may be far larger.
fn record_view(operand: &Link, change: &Change<'_>, view: &Array) -> Result<Link> {
    let composed = operand.base().and_then(|(base, between)| Some((base, change(between).ok()??)));
    let (base, region) =
        composed.map_or_else(|| picked(change, operand.output().shape()).map(|own| (operand, own)), Ok)?;
    let (whole, part) = (base.output().clone(), region.clone());
    let reverse = move |mut gradients: Results| put_back(gradients.swap_remove(0), &part, &whole);
    Ok(Record::view(base.clone(), region, Box::new(reverse), view))
}

/// The shares of the gradient of `whole` that the gradient of one of its regions gives.
fn put_back(gradient: Array, region: &Layout, whole: &Output) -> Result<Vec<Share>> {
    if region.len() == 0 {
        return Ok(Vec::new());
    }
    let region = region.unbroadcast()?;
    let gradient = gradient.summed_to(region.shape())?;
    if region.repeats() {
        return super::overlaps::put_back(&gradient, &region, whole);
    }
    if region.len() < whole.shape().iter().product() {
        return Ok(vec![Share { operand: 0, value: gradient, region: Some(region) }]);
    }
    Ok(vec![Share::whole(0, gradient.in_order_of_base(&region, whole.shape()))])
}

impl Level {
    /// [`Array::rearranged`], where this is the array's newest level.
    pub(in crate::engine) fn rearranged(self: &Arc<Self>, mut array: Array, change: &Change<'_>) -> Result<Array> {
        let old = array.peel(self);
        let mut view = array.rearranged(change)?;
        let mark = match old {
            Some(Mark::Tangent(tangent)) => Mark::Tangent(tangent.rearranged(change)?),
            Some(Mark::Taped(link)) => Mark::Taped(record_view(&link, change, &view)?),
            None => return Ok(view),
        };
        view.mark(self, mark).map(|()| view)
    }

    /// [`Array::write`], where this is the newest level of the target or the value. It stays in place if it can.
    pub(in crate::engine) fn write(
        self: &Arc<Self>,
        target: &mut Array,
        place: &Change<'_>,
        mut value: Array,
    ) -> Result<()> {
        let region = picked(place, target.shape())?;
        let zero = Array::literal(&target.device, 0.into(), target.dtype())?;
        let (old, new) = (target.peel(self), value.peel(self));
        if let Err(error) = target.write(place, value) {
            return old.map_or(Ok(()), |mark| target.mark(self, mark)).and(Err(error));
        }
        let mark = if self.mode == Mode::Forward {
            let zeros = || Output::of(target).zeros(&target.device);
            let mut tangent = old.and_then(|mark| mark.tangent()).map_or_else(zeros, Ok)?;
            tangent.write(place, new.and_then(|mark| mark.tangent()).unwrap_or(zero))?;
            Mark::Tangent(tangent)
        } else {
            let links = [old, new].map(|mark| mark?.link());
            let varying = links.each_ref().map(Option::is_some);
            let reverse = move |mut gradients: Results| take_apart(gradients.swap_remove(0), &region, varying, &zero);
            Record::marks(links.into(), Box::new(reverse), None, std::slice::from_ref(target)).swap_remove(0)
        };
        target.mark(self, mark)
    }
}

/// Gives the gradient inside the region to the value that was written there, and the rest to the target.
fn take_apart(mut gradient: Array, region: &Layout, [target, value]: [bool; 2], zero: &Array) -> Result<Vec<Share>> {
    let place = |layout: &Layout| Ok(layout.is_dense().then(|| region.clone()));
    let mut shares = Vec::new();
    if value {
        let inside = gradient.rearranged(&place)?.copy()?;
        if target {
            // Once it is stored, it no longer keeps the write below from happening in place.
            inside.eval()?;
        }
        shares.push(Share::whole(1, inside));
    }
    if target {
        gradient.write(&place, zero.clone())?;
        shares.push(Share::whole(0, gradient));
    }
    Ok(shares)
}
