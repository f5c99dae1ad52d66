//! Lines of `f32` for the CPU's kernels that have loops of their own.

use bytemuck::Pod;

use super::HostOperands;
use super::lanes::{accumulate, prefetch, vectorised};
use crate::dtype::DType;
use crate::halves;

/// The sums that a dot product keeps apart, so that its additions need not wait for each other.
const LANES: usize = 32;
/// How far ahead it asks for its second line, which is mostly one of many that lie end to end.
const AHEAD_BYTES: usize = 4096;

impl<'a> HostOperands<'a> {
    /// All of the buffer of an operand that the kernel reads.
    pub fn elements<T: Pod>(&self, operand: usize) -> &'a [T] {
        let buffer = self.buffer(operand).filter(|_| operand < self.interface.first_output());
        // SAFETY: nothing writes to the buffers that a dispatch reads.
        buffer.map_or(&[], |buffer| unsafe { buffer.elements() })
    }

    /// Lines of an operand of `f32`, halves or `bool`, from an address on. `groups` are those that run across the lines
    /// and along them, and `extents` are theirs. The lines are copied into `spare` unless they already lie so.
    pub fn lines<'b>(
        &self,
        (operand, first): (usize, u32),
        groups: [usize; 2],
        [count, len]: [usize; 2],
        spare: &'b mut Vec<f32>,
    ) -> Lines<'b>
    where
        'a: 'b,
    {
        let [pitch, stride] = groups.map(|group| self.stride(operand, group));
        if (self.interface.operands[operand].dtype, stride) == (DType::F32, 1) && pitch.cast_signed() >= 0 {
            return Lines { elements: &self.elements(operand)[first as usize..], pitch: pitch as usize };
        }
        spare.resize(count * len, 0.0);
        for (k, line) in (0..).zip(spare.chunks_exact_mut(len.max(1))) {
            self.widen(operand, (first.wrapping_add(pitch.wrapping_mul(k)), groups[1]), line);
        }
        Lines { elements: spare, pitch: len }
    }

    /// Fills a line with elements from an address on, along a group's innermost axis.
    pub fn widen(&self, operand: usize, (first, group): (u32, usize), line: &mut [f32]) {
        fn copy<T: Pod>(elements: &[T], [first, stride]: [u32; 2], line: &mut [f32], widen: impl Fn(T) -> f32) {
            if stride == 1 {
                let pairs = line.iter_mut().zip(&elements[first as usize..]);
                return vectorised(
                    #[inline(always)]
                    || pairs.for_each(|(wide, &element)| *wide = widen(element)),
                );
            }
            for (k, wide) in (0..).zip(line) {
                *wide = widen(elements[first.wrapping_add(stride.wrapping_mul(k)) as usize]);
            }
        }
        let steps = [first, self.stride(operand, group)];
        match self.interface.operands[operand].dtype {
            DType::F16 => copy(self.elements(operand), steps, line, halves::f16_from_bits),
            DType::BF16 => copy(self.elements(operand), steps, line, halves::bf16_from_bits),
            DType::Bool => copy::<u8>(self.elements(operand), steps, line, f32::from),
            _ => copy(self.elements(operand), steps, line, f32::from_bits),
        }
    }
}

/// Lines of one length, each a fixed distance after the one before.
#[derive(Clone, Copy)]
pub(crate) struct Lines<'a> {
    pub elements: &'a [f32],
    pub pitch: usize,
}

impl Lines<'_> {
    /// Fills `products` with the dot products of `a` with as many lines.
    pub fn dot(self, a: &[f32], products: &mut [f32]) {
        let (a_runs, a_rest) = a.as_chunks::<LANES>();
        vectorised(
            #[inline(always)]
            || {
                for (k, product) in products.iter_mut().enumerate() {
                    let (b_runs, b_rest) = self.elements[k * self.pitch..][..a.len()].as_chunks::<LANES>();
                    let mut sums = [0.0; LANES];
                    for (a, b) in a_runs.iter().zip(b_runs) {
                        prefetch(b.as_ptr().cast::<u8>().wrapping_add(AHEAD_BYTES), size_of_val(b));
                        accumulate(&mut sums, a, b, |a, b| a * b);
                    }
                    let eight: [f32; 8] =
                        std::array::from_fn(|k| (sums[k] + sums[k + 8]) + (sums[k + 16] + sums[k + 24]));
                    // Otherwise the compiler takes the width of the loop above from the last of these additions.
                    let eight = std::hint::black_box(eight);
                    let four: [f32; 4] = std::array::from_fn(|k| eight[k] + eight[k + 4]);
                    let rest: f32 = a_rest.iter().zip(b_rest).map(|(a, b)| a * b).sum();
                    *product = (four[0] + four[2]) + (four[1] + four[3]) + rest;
                }
            },
        );
    }

    /// Adds a multiple of a line to `sums`, for each of the `factors`.
    pub fn add_multiples(self, factors: &[f32], sums: &mut [f32]) {
        vectorised(
            #[inline(always)]
            || {
                for (k, factor) in factors.iter().enumerate() {
                    let line = &self.elements[k * self.pitch..][..sums.len()];
                    prefetch(line.as_ptr().cast::<u8>().wrapping_add(AHEAD_BYTES), size_of_val(line));
                    sums.iter_mut().zip(line).for_each(|(sum, element)| *sum += factor * element);
                }
            },
        );
    }
}
