//! Carries pieces of arrays from part to part, through the host.

use std::fmt::Display;
use std::sync::atomic::Ordering;

use super::Mesh;
use crate::error::{ensure, error};
use crate::ops::wait;
use crate::sync::lock;
use crate::{Array, DType, Result, eval};

pub(super) struct Parcel {
    /// Parts of the mesh.
    pub from: usize,
    pub to: Vec<usize>,
    pub shape: Vec<usize>,
}

impl Parcel {
    fn bytes(&self, dtype: DType) -> usize {
        self.shape.iter().fold(dtype.size(), |bytes, &extent| bytes.saturating_mul(extent))
    }
}

/// A parcel that starts or ends in this process.
struct Handled<'a> {
    parcel: &'a Parcel,
    /// If it starts here.
    array: Option<Array>,
    /// Its elements, if they leave or enter a device.
    bytes: Vec<u8>,
}

impl Mesh {
    /// Gives each of this process's parts what was sent to it, in the order of the parcels, which is the same in every
    /// process. `cut` makes the parcel with a number, and is called for those that start here.
    pub(super) fn deliver(
        &self,
        step: &dyn Display,
        dtype: DType,
        parcels: &[Parcel],
        cut: &dyn Fn(usize) -> Result<Array>,
    ) -> Result<Vec<Vec<Array>>> {
        let own = self.own();
        let mut handled = self.agree(&format_args!("{step}, of {dtype}"), self.pack(dtype, parcels, cut))?;
        if let Some(communicator) = &self.0.communicator {
            let (mut outgoing, mut incoming) = (Vec::new(), Vec::new());
            for Handled { parcel, array, bytes } in handled.iter_mut().filter(|handled| !handled.bytes.is_empty()) {
                if array.is_none() {
                    incoming.push((self.rank_of(parcel.from), &mut bytes[..]));
                    continue;
                }
                let bytes = &bytes[..];
                outgoing.extend(parcel.to.iter().filter(|to| !own.contains(to)).map(|&to| (self.rank_of(to), bytes)));
            }
            communicator.exchange(&outgoing, &mut incoming)?;
        }

        let mut received = vec![Vec::new(); own.len()];
        for Handled { parcel, array, bytes } in handled {
            for &to in parcel.to.iter().filter(|to| own.contains(to)) {
                let device = self.device_of(to);
                received[to - own.start].push(match &array {
                    Some(array) if array.device() == device => array.clone(),
                    _ => Array::upload(device, &parcel.shape, dtype, &bytes)?,
                });
            }
        }
        Ok(received)
    }

    /// Fetches what leaves this process's devices, and makes room for what comes from other processes.
    fn pack<'a>(
        &self,
        dtype: DType,
        parcels: &'a [Parcel],
        cut: &dyn Fn(usize) -> Result<Array>,
    ) -> Result<Vec<Handled<'a>>> {
        let (own, mut handled, mut reads) = (self.own(), Vec::new(), Vec::new());
        for (number, parcel) in parcels.iter().enumerate() {
            let (size, mut bytes) = (parcel.bytes(dtype), Vec::new());
            if own.contains(&parcel.from) {
                let array = cut(number)?.checked()?;
                let fits = (array.shape(), array.dtype()) == (&parcel.shape[..], dtype);
                ensure!(fits, Shape, "part {} no longer has the shape or the type of its array", parcel.from);
                let is_away = |to: &&usize| !own.contains(to) || self.device_of(**to) != array.device();
                let copies = parcel.to.iter().filter(is_away).count();
                if copies > 0 {
                    reads.push((handled.len(), array.fetch::<u8>()?));
                    self.0.bytes_sent.fetch_add(copies as u64 * size as u64, Ordering::Relaxed);
                }
                handled.push(Handled { parcel, array: Some(array), bytes });
            } else if parcel.to.iter().any(|to| own.contains(to)) {
                bytes
                    .try_reserve_exact(size)
                    .map_err(|_| error!(OutOfMemory, "the host has no room for {size} bytes"))?;
                bytes.resize(size, 0);
                handled.push(Handled { parcel, array: None, bytes });
            }
        }
        let meanwhile = std::mem::take(&mut *lock(&self.0.meanwhile));
        eval(&meanwhile)?;
        // Asking starts the queued kernels, which then run during the transfer.
        meanwhile.iter().for_each(|array| drop(array.device().wait_async()));
        for (place, read) in reads {
            handled[place].bytes = wait(read)?;
        }
        Ok(handled)
    }

    /// Has the work of these arrays run while the first transfer of `body` is under way.
    pub(super) fn overlapping<T>(&self, work: &[Array], body: impl FnOnce() -> T) -> T {
        *lock(&self.0.meanwhile) = work.into();
        let outcome = body();
        lock(&self.0.meanwhile).clear();
        outcome
    }
}
