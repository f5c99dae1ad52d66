//! Fetches the memory of a machine's next run during the steps of this one. Each step touches few arrays, so a
//! processor would otherwise wait for them one after another, and for none while it computes.

use smallvec::SmallVec;

use super::{Op, Program};

const CACHE_LINE: usize = 64;

pub(super) struct Lookahead {
    /// In the order in which a run comes to them.
    blocks: SmallVec<[Block; 8]>,
    /// How many of them this run has come to.
    seen: usize,
    /// The steps that compute.
    shares: usize,
}

/// Memory that a machine borrows. Its next place is taken to be as far on as this one is from the last.
#[derive(Clone, Copy, Default)]
struct Block {
    address: usize,
    step: usize,
    /// What is still to be fetched of the next.
    from: usize,
    lines: usize,
    lines_in_share: usize,
}

impl Lookahead {
    pub fn new(program: &Program) -> Self {
        let shares = program.steps.iter().filter(|step| matches!(step.op, Op::Apply(..))).count();
        Self { blocks: SmallVec::new(), seen: 0, shares: shares.max(1) }
    }

    pub fn begin(&mut self, target: Option<&[u8]>) {
        self.seen = 0;
        target.inspect(|target| self.note(target));
    }

    pub fn note(&mut self, bytes: &[u8]) {
        if self.seen == self.blocks.len() {
            self.blocks.push(Block::default());
        }
        let (block, address) = (&mut self.blocks[self.seen], bytes.as_ptr().addr());
        let step = address.wrapping_sub(block.address);
        // A block that stays, or that goes back and forth, is in the cache.
        let is_on_its_way = step as isize > 0 && step.abs_diff(block.step) < bytes.len() / 2;
        let lines = if is_on_its_way { bytes.len() / CACHE_LINE } else { 0 };
        *block = Block {
            address,
            step,
            from: address.wrapping_add(step),
            lines,
            lines_in_share: lines.div_ceil(self.shares),
        };
        self.seen += 1;
    }

    pub fn fetch_share(&mut self) {
        for block in &mut self.blocks {
            for _ in 0..block.lines.min(block.lines_in_share) {
                prefetch(block.from);
                (block.from, block.lines) = (block.from.wrapping_add(CACHE_LINE), block.lines - 1);
            }
        }
    }
}

#[cfg(target_arch = "x86_64")]
fn prefetch(address: usize) {
    use std::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};
    // SAFETY: every x86-64 processor has the instruction, which is a hint and takes any address.
    unsafe { _mm_prefetch::<_MM_HINT_T0>(std::ptr::without_provenance(address)) }
}

#[cfg(not(target_arch = "x86_64"))]
fn prefetch(_: usize) {}
