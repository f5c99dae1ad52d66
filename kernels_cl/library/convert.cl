// Conversions to and from the two-byte types, in the format of math.cl. None needs cl_khr_fp16.

int i16_from_bits(ushort bits) { return as_short(bits); }

int4 i16_from_bits4(ushort4 bits) { return convert_int4(as_short4(bits)); }

uint u16_from_bits(ushort bits) { return bits; }

uint4 u16_from_bits4(ushort4 bits) { return convert_uint4(bits); }

ushort i16_to_bits(int x) { return (ushort)x; }

ushort4 i16_to_bits4(int4 x) { return as_ushort4(convert_short4(x)); }

ushort u16_to_bits(uint x) { return (ushort)x; }

ushort4 u16_to_bits4(uint4 x) { return convert_ushort4(x); }

float f16_from_bits(ushort bits) { return vload_half(0, (const half*)&bits); }

float4 f16_from_bits4(ushort4 bits) { return vload_half4(0, (const half*)&bits); }

ushort f16_to_bits(float x) {
    ushort bits;
    vstore_half_rte(x, 0, (half*)&bits);
    return bits;
}

ushort4 f16_to_bits4(float4 x) {
    return (ushort4)(f16_to_bits(x.s0), f16_to_bits(x.s1), f16_to_bits(x.s2), f16_to_bits(x.s3));
}

float round_f16(float x) { return f16_from_bits(f16_to_bits(x)); }

float bf16_from_bits(ushort bits) { return as_float((uint)bits << 16); }

float4 bf16_from_bits4(ushort4 bits) { return as_float4(convert_uint4(bits) << 16); }

// To the nearest, and ties to even.
ushort bf16_to_bits(float x) { return isnan(x) ? 0x7fc0 : (as_uint(x) + 0x7fff + ((as_uint(x) >> 16) & 1)) >> 16; }

ushort4 bf16_to_bits4(float4 x) {
    return (ushort4)(bf16_to_bits(x.s0), bf16_to_bits(x.s1), bf16_to_bits(x.s2), bf16_to_bits(x.s3));
}

float round_bf16(float x) { return bf16_from_bits(bf16_to_bits(x)); }

// Rounds toward zero and sets the last bit if anything was lost, so that rounding on to a half is right.
// for T in u32 u64
float odd_f32_{T}({C} x) {
    float scale = 1.0f;
    for (; x >= 0x1000000; scale *= 256.0f) x = (x >> 8) | ((x & 255) != 0);
    return (float)(uint)x * scale;
}

// for T in i32 i64
float odd_f32_{T}({C} x) { return x < 0 ? -odd_f32_{U}(-as_{UC}(x)) : odd_f32_{U}(x); }

// With the lost bits folded into the last one that float keeps, the conversion is exact in its normal range.
float odd_f32_f64(double x) {
    const ulong bits = as_ulong(x), lost = 0x1fffffff;
    return (float)as_double((bits | ((bits & lost) + lost)) & ~lost);
}
