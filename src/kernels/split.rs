//! One batch on several devices at once.

use std::borrow::Borrow;
use std::ops::Range;
use std::panic::{Location, resume_unwind};
use std::thread;

use crate::engine::{Array, Device};
use crate::error::{Error, Result, ensure, error};

impl Array {
    /// Cuts the first axis into one part for each device, runs `work` on all parts at once, and joins the results
    /// along their first axis, in order, on this array's device.
    ///
    /// `work` gets a device's place in the list and its part, on a thread of its own. The parts differ by one row at
    /// most, and with fewer rows than devices the last devices get none. If parts fail, all still run to their end,
    /// and the error is that of the first.
    ///
    /// ```
    /// use gridstride::{Array, Device, DeviceFilter};
    ///
    /// let devices = Device::find_all(&DeviceFilter::any())?;
    /// let batch = Array::from_slice(&Device::cpu(), [3, 2], &[1.0_f32, 2.0, 3.0, 4.0, 5.0, 6.0]);
    /// let sums = batch.split_across(&devices, |_, part| Ok(part.sum(1)))?;
    /// assert_eq!(sums.to_vec::<f32>()?, [3.0, 7.0, 11.0]);
    /// # Ok::<(), gridstride::Error>(())
    /// ```
    #[track_caller]
    pub fn split_across(
        &self,
        devices: impl IntoIterator<Item: Borrow<Device>>,
        work: impl Fn(usize, Array) -> Result<Array> + Sync,
    ) -> Result<Array> {
        let location = Location::caller();
        let devices: Vec<Device> = devices.into_iter().map(|device| device.borrow().clone()).collect();
        self.eval()?;
        self.run_parts(&devices, &work).map_err(|error| error.blame("split_across", location))
    }

    fn run_parts(&self, devices: &[Device], work: &(dyn Fn(usize, Array) -> Result<Array> + Sync)) -> Result<Array> {
        ensure!(!devices.is_empty(), Argument, "needs at least one device");
        let &rows = self.shape().first().ok_or_else(|| error!(Shape, "shape [] has no first axis"))?;
        let run = |place: usize, rows: Range<usize>| {
            let device = &devices[place];
            let part = self.slice(crate::s![rows.clone()]);
            let result = part.to_device(device).and_then(|part| work(place, part));
            let result = result.and_then(|result| result.to_device(self.device()));
            // A result on this array's own device is still pending, and must not wait for the other parts.
            result.and_then(|result| result.eval().map(|()| result)).map_err(|cause| {
                Error::new(cause.kind(), format!("rows {rows:?} on {} failed: {cause}", device.info()))
            })
        };
        let results: Vec<_> = thread::scope(|scope| {
            let start = |(place, rows)| thread::Builder::new().spawn_scoped(scope, move || run(place, rows));
            let threads: Vec<_> = shares(rows, devices.len()).enumerate().map(start).collect();
            let finish = |started: std::io::Result<thread::ScopedJoinHandle<'_, _>>| {
                let thread = started.map_err(|cause| error!(Device, "cannot start a thread: {cause}"))?;
                thread.join().unwrap_or_else(|panic| resume_unwind(panic))
            };
            threads.into_iter().map(finish).collect()
        });
        let joined = crate::concat(results.into_iter().collect::<Result<Vec<_>>>()?, 0);
        joined.check().map(|()| joined)
    }
}

/// The rows of each part. No rows still make one part, which gives the result its shape.
fn shares(rows: usize, devices: usize) -> impl Iterator<Item = Range<usize>> {
    let start = move |place: usize| rows / devices * place + place.min(rows % devices);
    (0..devices.min(rows.max(1))).map(move |place| start(place)..start(place + 1))
}
