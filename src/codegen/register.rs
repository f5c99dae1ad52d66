//! The memory that holds a block of lanes on the CPU.

use bytemuck::{Pod, Zeroable, cast_slice, cast_slice_mut};

use crate::dtype::DType;

/// Aligned, so that no vector lies across two of the cache's lines.
#[derive(Clone, Copy)]
#[repr(C, align(64))]
struct Line([u64; 8]);

// SAFETY: a line is eight integers, and they fill it.
unsafe impl Zeroable for Line {}
// SAFETY: as above.
unsafe impl Pod for Line {}

/// Takes memory only as lanes are asked for: many a register is passed over for a borrowed block.
pub(crate) struct Register {
    lines: Vec<Line>,
    pub lane_bytes: usize,
}

impl Register {
    pub fn new(dtype: DType) -> Self {
        Self { lines: Vec::new(), lane_bytes: dtype.register().size() }
    }

    /// The first `count` lanes.
    #[inline]
    pub fn lanes(&mut self, count: usize) -> &mut [u8] {
        let bytes = count * self.lane_bytes;
        if self.bytes().len() < bytes {
            self.lines.resize(bytes.div_ceil(size_of::<Line>()), Line::zeroed());
        }
        &mut cast_slice_mut(&mut self.lines)[..bytes]
    }

    /// At least the lanes that have been asked for.
    pub fn bytes(&self) -> &[u8] {
        cast_slice(&self.lines)
    }

    /// Gives the first `count` lanes the value whose words, the low one first, start `words`.
    pub fn fill(&mut self, count: usize, words: &[u32]) {
        match self.lane_bytes {
            4 => cast_slice_mut(self.lanes(count)).fill(words[0]),
            _ => cast_slice_mut(self.lanes(count)).fill([words[0], words[1]]),
        }
    }
}
