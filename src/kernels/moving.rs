//! Arrays on their way between devices.

use std::panic::Location;

use crate::engine::{Array, Device};
#[cfg(not(target_arch = "wasm32"))]
use crate::error::Result;
use crate::runtime::Read;

impl Array {
    /// Runs this array's work, and starts to copy it through the host to a device. On its own device it stays as it is.
    ///
    /// Derivatives do not cross devices, so an array that is being differentiated gives an error.
    #[track_caller]
    pub fn to_device_async(&self, device: &Device) -> Read<Array> {
        if self.device() == device {
            let same = self.check().map(|()| self.clone());
            return Read::new(async { same });
        }
        let (device, shape, dtype, location) =
            (device.clone(), self.shape().to_vec(), self.dtype(), Location::caller());
        let bytes = self.ensure_constant().and(device.info().ensure_takes(dtype)).and_then(|()| self.fetch::<u8>());
        Read::new(async move {
            let moved = async { Array::upload(&device, &shape, dtype, &bytes?.await?) };
            moved.await.map_err(|error| error.or_blame("to_device", location))
        })
    }

    /// The blocking twin of [`to_device_async`](Array::to_device_async).
    #[cfg(not(target_arch = "wasm32"))]
    #[track_caller]
    pub fn to_device(&self, device: &Device) -> Result<Array> {
        crate::sync::block_on(self.to_device_async(device))
    }
}
