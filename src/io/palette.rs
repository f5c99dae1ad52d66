//! The indices of a PNG with a palette.
//!
//! The decoder always expands a palette. But indices are stored just as grey levels are, so it is given them as those.

use std::ops::Range;

use super::elements;
use crate::Result;

/// Places in the header, which is always the first chunk.
const CHECKED: Range<usize> = 12..29;
const DEPTH: usize = 24;
const COLOUR_TYPE: usize = 25;
const HEADER_END: usize = 33;

const GREY: u8 = 0;
const INDEXED: u8 = 3;
/// A chunk's length, name and checksum.
const FRAME_BYTES: usize = 12;

pub(super) struct Grey {
    pub(super) png: Vec<u8>,
    /// The level of index 1. The decoder stretches levels of under 8 bits to fill a byte.
    pub(super) step: u8,
}

/// A grey PNG of the indices in `png`, or `None` if that has no palette.
pub(super) fn as_grey(png: &[u8]) -> Result<Option<Grey>> {
    let Some((header, mut rest)) = png.split_at_checked(HEADER_END) else { return Ok(None) };
    let (INDEXED, depth @ (1 | 2 | 4 | 8)) = (header[COLOUR_TYPE], header[DEPTH]) else { return Ok(None) };

    let mut grey = elements::with_capacity(png.len())?;
    grey.extend(header);
    grey[COLOUR_TYPE] = GREY;
    // Only the difference is applied, so that a damaged header still fails its check.
    let change = checksum(&header[CHECKED]) ^ checksum(&grey[CHECKED]);
    grey[CHECKED.end..].iter_mut().zip(change.to_be_bytes()).for_each(|(byte, change)| *byte ^= change);

    while let Some(&length) = rest.first_chunk() {
        let size = (u32::from_be_bytes(length) as usize).saturating_add(FRAME_BYTES);
        let (chunk, later) = rest.split_at(size.min(rest.len()));
        // The others, such as that for transparency, would mean something else beside grey levels.
        if matches!(chunk.get(4..8), Some(b"IDAT" | b"IEND")) {
            grey.extend(chunk);
        }
        rest = later;
    }
    Ok(Some(Grey { png: grey, step: u8::MAX / (u8::MAX >> (8 - depth)) }))
}

fn checksum(bytes: &[u8]) -> u32 {
    let mut crc = flate2::Crc::new();
    crc.update(bytes);
    crc.sum()
}
