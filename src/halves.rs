//! Conversions to and from the two-byte floats, which round to the nearest value and ties to the even one.
//!
//! These are the twins of `shaders/library/convert.wgsl`. Unlike those of the `half` crate they vectorise, and never round twice.

const SIGN: u32 = 1 << 31;
const INFINITY: u32 = f32::INFINITY.to_bits();
/// The difference between the exponent biases of `f32` and `f16`, in its place.
const REBIAS: u32 = 112 << 23;
/// The bits of the smallest normal `f16` as an `f32`.
const LEAST_NORMAL: u32 = 113 << 23;
/// The last place of this number is that of a subnormal `f16`.
const SUBNORMAL_BASE: f32 = 0.5;

/// Drops the lowest bits of a magnitude, to the nearest and ties to even.
#[inline]
fn shorten(magnitude: u32, dropped: u32) -> u32 {
    (magnitude + (1 << (dropped - 1)) - 1 + (magnitude >> dropped & 1)) >> dropped
}

#[inline]
pub(crate) fn f16_to_bits(value: f32) -> u16 {
    let magnitude = value.abs().to_bits();
    let bits = match magnitude {
        ..LEAST_NORMAL => (value.abs() + SUBNORMAL_BASE).to_bits() - SUBNORMAL_BASE.to_bits(),
        LEAST_NORMAL..=INFINITY => shorten(magnitude - REBIAS, 13).min(0x7c00),
        _ => 0x7e00,
    };
    (bits | (value.to_bits() & SIGN) >> 16) as u16
}

#[inline]
pub(crate) fn f16_from_bits(bits: u16) -> f32 {
    let magnitude = u32::from(bits & 0x7fff);
    let widened = match magnitude {
        ..0x400 => (f32::from_bits(SUBNORMAL_BASE.to_bits() + magnitude) - SUBNORMAL_BASE).to_bits(),
        0x400..0x7c00 => (magnitude << 13) + REBIAS,
        _ => magnitude << 13 | INFINITY,
    };
    f32::from_bits(widened | u32::from(bits) << 16 & SIGN)
}

#[inline]
pub(crate) fn bf16_to_bits(value: f32) -> u16 {
    let bits = if value.is_nan() { 0x7fc0 } else { shorten(value.abs().to_bits(), 16) };
    (bits | (value.to_bits() & SIGN) >> 16) as u16
}

#[inline]
pub(crate) fn bf16_from_bits(bits: u16) -> f32 {
    f32::from_bits(u32::from(bits) << 16)
}

#[inline]
pub(crate) fn round_f16(value: f32) -> f32 {
    f16_from_bits(f16_to_bits(value))
}

#[inline]
pub(crate) fn round_bf16(value: f32) -> f32 {
    bf16_from_bits(bf16_to_bits(value))
}

/// Rounds toward zero and sets the last bit if anything was lost, so that rounding on to a half is right.
pub(crate) fn odd_f32(value: f64) -> f32 {
    let nearest = value as f32;
    if f64::from(nearest) == value || value.is_nan() {
        return nearest;
    }
    f32::from_bits((nearest.to_bits() - u32::from(f64::from(nearest).abs() > value.abs())) | 1)
}

/// As [`odd_f32`], for an integer.
pub(crate) fn odd_f32_of_integer(value: i128) -> f32 {
    let magnitude = value.unsigned_abs() as u64;
    let dropped = (u64::BITS - magnitude.leading_zeros()).saturating_sub(f32::MANTISSA_DIGITS);
    let kept = magnitude >> dropped | u64::from(magnitude.trailing_zeros() < dropped);
    ((kept << dropped) as f32).copysign(value.signum() as i32 as f32)
}
