//! GGUF's blocks of quantized weights, taken apart into the codes, scales and offsets of [`Quantized`](crate::Quantized).
//! No value changes on the way.

use crate::halves::f16_from_bits;
use crate::io::elements::with_capacity;
use crate::{DType, Result};

pub(in crate::io) struct Format {
    /// In one block.
    pub weights: usize,
    pub bytes: usize,
    /// What becomes of it. The type is that of the scales and the offsets.
    pub bits: usize,
    pub group: usize,
    pub dtype: DType,
    pub has_offsets: bool,
    unpack_block: fn(&[u8], &mut Parts),
}

/// The bytes of each.
pub(super) struct Parts {
    pub codes: Vec<u8>,
    pub scales: Vec<u8>,
    pub offsets: Vec<u8>,
}

impl Format {
    pub(super) fn unpack(&self, bytes: &[u8]) -> Result<Parts> {
        let weights = (bytes.len() / self.bytes).saturating_mul(self.weights);
        let of_groups = weights / self.group * self.dtype.size();
        let mut parts = Parts {
            codes: with_capacity(weights / 8 * self.bits)?,
            scales: with_capacity(of_groups)?,
            offsets: with_capacity(if self.has_offsets { of_groups } else { 0 })?,
        };
        bytes.chunks_exact(self.bytes).for_each(|block| (self.unpack_block)(block, &mut parts));
        Ok(parts)
    }
}

fn half(bytes: &[u8]) -> f32 {
    f16_from_bits(u16::from_le_bytes([bytes[0], bytes[1]]))
}

/// The low nibbles of these bytes and then the high ones, two to a byte.
fn nibbles(bytes: &[u8]) -> impl Iterator<Item = u8> {
    let pairs =
        move |shift: u8| bytes.chunks_exact(2).map(move |pair| (pair[0] >> shift & 15) | (pair[1] >> shift) << 4);
    pairs(0).chain(pairs(4))
}

/// A scale, and 32 codes in 16 bytes.
pub(super) const Q4_0: Format = Format {
    weights: 32,
    bytes: 18,
    bits: 4,
    group: 32,
    dtype: DType::F16,
    has_offsets: false,
    unpack_block: |block, parts| {
        parts.scales.extend(&block[..2]);
        parts.codes.extend(nibbles(&block[2..]));
    },
};

/// A scale, and 32 signed bytes.
pub(super) const Q8_0: Format = Format {
    bytes: 34,
    bits: 8,
    unpack_block: |block, parts| {
        parts.scales.extend(&block[..2]);
        parts.codes.extend(block[2..].iter().map(|code| code ^ 128));
    },
    ..Q4_0
};

/// The units of the scales and of the offsets, six bits of each for 8 groups, and 32 bytes for every two groups.
pub(super) const Q4_K: Format = Format {
    weights: 256,
    bytes: 144,
    dtype: DType::F32,
    has_offsets: true,
    unpack_block: |block, parts| {
        let packed = &block[4..16];
        for group in 0..8 {
            let six_bits = |side: usize| match group {
                ..4 => packed[group + 4 * side] & 63,
                _ => (packed[group + 4] >> (4 * side) & 15) | (packed[group - 4 + 4 * side] >> 6) << 4,
            };
            parts.scales.extend((half(block) * f32::from(six_bits(0))).to_le_bytes());
            parts.offsets.extend((-half(&block[2..]) * f32::from(six_bits(1))).to_le_bytes());
        }
        parts.codes.extend(block[16..].chunks_exact(32).flat_map(nibbles));
    },
    ..Q4_0
};

/// The low four bits of each code, the high two, a signed scale for every 16, and the unit of those.
pub(super) const Q6_K: Format = Format {
    weights: 256,
    bytes: 210,
    bits: 8,
    group: 16,
    dtype: DType::F32,
    has_offsets: false,
    unpack_block: |block, parts| {
        let scale = |&byte: &u8| (half(&block[208..]) * f32::from(byte as i8)).to_le_bytes();
        parts.scales.extend(block[192..208].iter().flat_map(scale));
        parts.codes.extend((0..256).map(|weight| {
            let (side, quarter) = (weight / 128, weight % 128 / 32);
            let low = block[64 * side + weight % 64] >> (quarter / 2 * 4) & 15;
            let high = block[128 + 32 * side + weight % 32] >> (2 * quarter) & 3;
            // From a middle of 32 to one of 128.
            (low | high << 4) + 96
        }));
    },
};
