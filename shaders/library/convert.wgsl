// Conversions that the built-in ones get wrong or leave open, in the format of math.wgsl.

// The built-in conversions stop at the largest float below the limit, and leave NaN open.
// for T in f32 f64
fn saturate_i32_{T}(x: {T}) -> i32 {
    let inside = i32(select({T}(0), max(x, {T}(-0x1p+31)), x < 0x1p+31));
    return select(select(inside, 0x7fffffff, x >= 0x1p+31), 0, isnan_{T}(x));
}

// for T in f32 f64
fn saturate_i64_{T}(x: {T}) -> i64 {
    let inside = i64(select({T}(0), max(x, {T}(-0x1p+63)), x < 0x1p+63));
    return select(select(inside, 0x7fffffffffffffffli, x >= 0x1p+63), 0li, isnan_{T}(x));
}

// for T in f32 f64
fn saturate_u32_{T}(x: {T}) -> u32 {
    let inside = u32(select({T}(0), max(x, {T}(0)), x < 0x1p+32));
    return select(select(inside, 0xffffffffu, x >= 0x1p+32), 0u, isnan_{T}(x));
}

// for T in f32 f64
fn saturate_u64_{T}(x: {T}) -> u64 {
    let inside = u64(select({T}(0), max(x, {T}(0)), x < 0x1p+64));
    return select(select(inside, 0xfffffffffffffffflu, x >= 0x1p+64), 0lu, isnan_{T}(x));
}

// For a narrow type, whose ends are floats.
// for T in f32 f64
fn saturate_{T}(x: {T}, low: {T}, high: {T}) -> i32 { return select(i32(clamp(x, low, high)), 0, isnan_{T}(x)); }

// The higher bits do not count, here and in the next two.
fn i8_from_bits(bits: u32) -> i32 { return bitcast<i32>(bits << 24u) >> 24u; }

fn i16_from_bits(bits: u32) -> i32 { return bitcast<i32>(bits << 16u) >> 16u; }

fn u16_from_bits(bits: u32) -> u32 { return bits & 0xffffu; }

fn i8_to_bits(x: i32) -> u32 { return bitcast<u32>(x) & 0xffu; }

fn i16_to_bits(x: i32) -> u32 { return bitcast<u32>(x) & 0xffffu; }

fn u16_to_bits(x: u32) -> u32 { return x; }

// Drops the lowest bits of a magnitude, to the nearest and ties to even.
fn shortened_bits(magnitude: u32, dropped: u32) -> u32 {
    return (magnitude + (1u << (dropped - 1u)) - 1u + ((magnitude >> dropped) & 1u)) >> dropped;
}

// `pack2x16float` may round either way, flush subnormals, and give anything for a number that is too large.
fn f16_to_bits(x: f32) -> u32 {
    let normal = min(shortened_bits(magnitude_bits(x) - 0x38000000u, 13u), 0x7c00u);
    let bits = select(normal, u32(round(abs(x) * 0x1p+24f)), magnitude_bits(x) < 0x38800000u);
    return select(bits, 0x7e00u, isnan_f32(x)) | (sign_bit(x) >> 16u);
}

// Only the low 16 bits count.
fn f16_from_bits(bits: u32) -> f32 {
    let magnitude = bits & 0x7fffu;
    let normal = (magnitude << 13u) + select(0x38000000u, 0x70000000u, magnitude >= 0x7c00u);
    let widened = select(normal, bitcast<u32>(f32(magnitude) * 0x1p-24f), magnitude < 0x400u);
    return bitcast<f32>(widened | ((bits & 0x8000u) << 16u));
}

fn round_f16(x: f32) -> f32 { return f16_from_bits(f16_to_bits(x)); }

fn bf16_to_bits(x: f32) -> u32 {
    return select(shortened_bits(magnitude_bits(x), 16u), 0x7fc0u, isnan_f32(x)) | (sign_bit(x) >> 16u);
}

// Only the low 16 bits count.
fn bf16_from_bits(bits: u32) -> f32 { return bitcast<f32>(bits << 16u); }

fn round_bf16(x: f32) -> f32 { return bf16_from_bits(bf16_to_bits(x)); }

// Rounds toward zero and sets the last bit if anything was lost, so that rounding on to a half is right.
// for T in u32 u64
fn odd_f32_{T}(x: {T}) -> f32 {
    var kept = x;
    var scale = 1.0;
    for (; kept >= 0x1000000; scale *= 256.0) { kept = (kept >> 8u) | {T}((kept & 255) != 0); }
    return f32(u32(kept)) * scale;
}

// for T in i32 i64
fn odd_f32_{T}(x: {T}) -> f32 { return with_sign_flipped(odd_f32_{U}(magnitude_{T}(x)), x < 0); }

// With the lost bits folded into the last one that f32 keeps, the conversion is exact in its normal range.
fn odd_f32_f64(x: f64) -> f32 {
    let bits = bitcast<u64>(x);
    return f32(bitcast<f64>((bits | ((bits & 0x1ffffffflu) + 0x1ffffffflu)) & 0xffffffffe0000000lu));
}
