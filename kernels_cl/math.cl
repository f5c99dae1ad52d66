// Scalar functions that OpenCL C lacks, or defines differently from NumPy.
//
// Blank lines separate blocks. A block defines one name, after the blocks that it uses, and a kernel gets only the
// blocks that it needs. Signed arithmetic that could overflow is done unsigned.
//
// The built-in gives 0 for NaN.
float sign_f32(float x) { return isnan(x) ? x : (float)((x > 0.0f) - (x < 0.0f)); }

// The built-ins drop NaN.
float maximum_f32(float x, float y) { return (x > y || isnan(x)) ? x : y; }

float minimum_f32(float x, float y) { return (x < y || isnan(x)) ? x : y; }

float remainder_f32(float x, float y) {
    const float rest = fmod(x, y);
    return copysign((rest != 0.0f && signbit(rest) != signbit(y)) ? rest + y : rest, y);
}

// The quotient that goes with the remainder: flooring x / y would give 1 // 0.1 as 10, not 9.
float floor_divide_f32(float x, float y) {
    if (y == 0.0f) return x / y;
    const float rest = fmod(x, y);
    const float quotient = (x - rest) / y - ((rest != 0.0f && signbit(rest) != signbit(y)) ? 1.0f : 0.0f);
    const float whole = floor(quotient);
    return copysign(quotient - whole > 0.5f ? whole + 1.0f : whole, signbit(x) != signbit(y) ? -1.0f : 1.0f);
}

uint floor_divide_u32(uint x, uint y) { return y == 0u ? 0u : x / y; }

uint remainder_u32(uint x, uint y) { return x % max(y, 1u); }

int fmod_i32(int x, int y) { return (y == 0 || y == -1) ? 0 : x % y; }

int remainder_i32(int x, int y) {
    const int rest = fmod_i32(x, y);
    return (rest != 0 && (x ^ y) < 0) ? rest + y : rest;
}

int floor_divide_i32(int x, int y) {
    if (y == 0) return 0;
    if (y == -1) return as_int(0u - as_uint(x));
    const int quotient = x / y;
    return quotient - (quotient * y != x && (x ^ y) < 0);
}

uint pow_u32(uint x, uint y) {
    uint result = 1u;
    for (; y != 0u; y >>= 1, x *= x) {
        if (y & 1u) result *= x;
    }
    return result;
}

// A negative power rounds toward zero, which leaves nothing but the powers of 1 and -1.
int pow_i32(int x, int y) {
    if (y < 0) return (x == 1 || x == -1) ? ((y & 1) ? x : 1) : 0;
    return as_int(pow_u32(as_uint(x), as_uint(y)));
}

uint left_shift_u32(uint x, uint count) { return count < 32u ? x << count : 0u; }

uint right_shift_u32(uint x, uint count) { return count < 32u ? x >> count : 0u; }

// As in NumPy, a negative count is past the width.
int left_shift_i32(int x, int count) { return as_int(left_shift_u32(as_uint(x), as_uint(count))); }

int right_shift_i32(int x, int count) { return x >> min(as_uint(count), 31u); }
