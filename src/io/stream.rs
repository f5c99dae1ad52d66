//! Takes from a file or a decompressor only what a header asks for, and only if the device could hold that.

use std::io::{self, BufRead, Read};

use super::elements::{self, Stored, Wanted};
use crate::{Array, Device, Error, ErrorKind, Result};

/// How far a source is read to tell a claim that is too large from one that is false.
const PROBE_BYTES: usize = 1 << 16;

pub(super) struct Stream<'a> {
    pub(super) source: &'a mut dyn BufRead,
    /// Makes the format's error from a cause.
    pub(super) malformed: fn(String) -> Error,
}

impl Stream<'_> {
    /// The next `count` bytes, or all that are left. Memory grows with the data that arrives, whatever `count` is.
    pub(super) fn up_to(&mut self, count: usize) -> Result<Vec<u8>> {
        let mut bytes = Vec::new();
        match (&mut self.source).take(count as u64).read_to_end(&mut bytes) {
            Ok(_) => Ok(bytes),
            Err(cause) if cause.kind() == io::ErrorKind::OutOfMemory => {
                Err(Error::new(ErrorKind::OutOfMemory, format!("the host has no room for {count} bytes")))
            }
            Err(cause) => Err((self.malformed)(cause.to_string())),
        }
    }

    pub(super) fn exactly(&mut self, count: usize, purpose: &str) -> Result<Vec<u8>> {
        let bytes = self.up_to(count)?;
        if bytes.len() < count { Err(self.cut_short(purpose, count, bytes.len())) } else { Ok(bytes) }
    }

    fn cut_short(&self, purpose: &str, count: usize, held: usize) -> Error {
        (self.malformed)(format!("it is cut short: {purpose} needs {count} bytes, and {held} are there"))
    }

    /// The next elements, as [`elements::upload`] makes an array of them.
    pub(super) fn array(&mut self, device: &Device, shape: &[usize], stored: Stored, wanted: Wanted) -> Result<Array> {
        let needed = shape.iter().try_fold(stored.size, |bytes, &extent| bytes.checked_mul(extent));
        let needed = needed.ok_or_else(|| (self.malformed)("its shape is too large".into()))?;
        let purpose = format!("shape {shape:?}");
        if needed > PROBE_BYTES
            && let Err(refusal) = elements::ensure_room(device, shape, stored, wanted)
        {
            let held = self.up_to(PROBE_BYTES)?.len();
            return Err(if held < PROBE_BYTES { self.cut_short(&purpose, needed, held) } else { refusal });
        }
        // Bytes that are already in memory need no copy.
        if let Some(bytes) = self.source.fill_buf().map_err(|cause| (self.malformed)(cause.to_string()))?.get(..needed)
        {
            let array = elements::upload(device, shape, stored, bytes, wanted);
            self.source.consume(needed);
            return array;
        }
        elements::upload(device, shape, stored, &self.exactly(needed, &purpose)?, wanted)
    }

    /// Only at the end does a decompressor compare its checksum.
    pub(super) fn ensure_ends_after(&mut self, array: Array) -> Result<Array> {
        if self.up_to(1)?.is_empty() {
            Ok(array)
        } else {
            Err((self.malformed)(format!("it holds more than shape {:?} needs", array.shape())))
        }
    }
}
