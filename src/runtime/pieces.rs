//! Keeps each launch and each submission short, because a system resets a GPU that does not answer for a few seconds.

use std::sync::atomic::Ordering::Relaxed;

use super::Runtime;
use crate::error::Result;
use crate::hal::{Dispatch, Queued, Status, Tuning};
use crate::sync::lock;

/// A longer piece would be a grid with spare workgroups, which would repeat some of the next piece's.
const MAX_PIECE: u64 = u16::MAX as u64;
/// What is safe to assume of a device that does not tell its compute units.
const FEW_UNITS: u64 = 32;

impl Runtime {
    /// Queues a dispatch as runs of its workgroups, none of which costs more than the profile allows.
    pub(super) fn dispatch_in_pieces(&self, whole: Dispatch<'_>, cost: u64, bytes_written: usize) -> Result<Queued> {
        let Tuning { launch_cost, units, .. } = *lock(&self.tuning);
        let queue = |dispatch: Dispatch<'_>, cost: u64| {
            if self.unflushed_cost.fetch_add(cost, Relaxed).saturating_add(cost) > launch_cost {
                self.unflushed_cost.store(cost, Relaxed);
                self.hardware.flush();
            }
            // Some drivers allocate a buffer only when a kernel first uses it.
            self.with_room(bytes_written, bytes_written, || self.dispatch(dispatch))
        };
        if cost <= launch_cost {
            return queue(whole, cost);
        }

        let group_cost = cost.div_ceil(whole.groups.into());
        let least = self.info().compute_units().map_or(FEW_UNITS, u64::from);
        let length = piece_length(launch_cost / group_cost, units as u64, least);
        let (mut all, mut params) = (Queued::default(), whole.params.to_vec());
        for first in (0..whole.groups).step_by(length as usize) {
            params.last_mut().into_iter().for_each(|first_group| *first_group = first);
            let groups = length.min(whole.groups - first);
            match queue(Dispatch { params: &params, groups, ..whole }, group_cost.saturating_mul(groups.into())) {
                Ok(piece) => {
                    all.status.absorb(&piece.status);
                    all.time = piece.time.map(|time| time + all.time.unwrap_or_default());
                }
                Err(error) if first == 0 => return Err(error),
                // The outputs have changed already, so the failure must stay with them.
                Err(error) => return Ok(Status::failed(error).into()),
            }
        }
        Ok(all)
    }

    fn dispatch(&self, dispatch: Dispatch<'_>) -> Result<Queued> {
        #[cfg(not(target_arch = "wasm32"))]
        if self.profiles.load(Relaxed) > 0 {
            return self.hardware.dispatch_timed(dispatch);
        }
        self.hardware.dispatch(dispatch).map(Queued::from)
    }
}

/// Whole rounds of the compute units, most of which hold two workgroups. Fewer than the `least` would be no quicker.
fn piece_length(affordable: u64, units: u64, least: u64) -> u32 {
    let affordable = affordable.min(MAX_PIECE);
    (affordable - affordable % (2 * units)).max(affordable.max(least).clamp(1, units)).min(MAX_PIECE) as u32
}
