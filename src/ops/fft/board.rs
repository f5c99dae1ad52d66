//! Where a workgroup's numbers lie in its memory, as they cross from one stage of a transform to the next.
//!
//! Neighbouring threads that reach the same bank take turns. So each crossing has the layout, of a few, in which the
//! fewest do.

use super::stages::Stage;

/// The bytes in one row of the banks.
const ROW_BYTES: usize = 128;

/// Each sequence has a `gap` after every `block` of positions.
#[derive(Clone, Copy)]
pub(super) struct Board {
    pub block: usize,
    pub gap: usize,
    /// The distances between sequences, and between positions.
    pub strides: [usize; 2],
    pub len: usize,
}

impl Board {
    /// For `count` sequences of this length, whose numbers have this size. It has up to a quarter more room than those.
    pub fn between(writer: &Stage, reader: &Stage, count: usize, length: usize, size: usize) -> Self {
        let (banks, written) = (ROW_BYTES / size, writer.earlier * writer.radix);
        let spaced = |(block, gap): (usize, usize)| {
            let padded = length + length / block * gap;
            let by_rows = (padded..=padded + banks.min(length / 8)).map(move |pitch| ([pitch, 1], pitch * count));
            by_rows.chain([([1, count], padded * count)]).map(move |(strides, len)| Self { block, gap, strides, len })
        };
        let turns = |board: &Self, stage: &Stage, position: &dyn Fn(usize) -> usize| {
            let mut waiting = [0; ROW_BYTES];
            for (sequence, item) in (0..banks.min(count * stage.items)).map(|thread| stage.of_thread(thread, count)) {
                waiting[board.slot(sequence, position(item)) % banks] += 1;
            }
            waiting.into_iter().max().unwrap_or(0)
        };
        let cost = |board: &Self| {
            (turns(board, writer, &|item| writer.first_written(item)) + turns(board, reader, &|item| item), board.len)
        };
        let blocks = [written, if banks.is_multiple_of(written) { banks } else { written }];
        let gaps = blocks.into_iter().flat_map(|block| (0..=banks.min(block / 8)).map(move |gap| (block, gap)));
        let plain = Self { block: length, gap: 0, strides: [length, 1], len: count * length };
        gaps.flat_map(spaced).min_by_key(cost).unwrap_or(plain)
    }

    pub fn slot(&self, sequence: usize, position: usize) -> usize {
        sequence * self.strides[0] + (position + position / self.block * self.gap) * self.strides[1]
    }
}
