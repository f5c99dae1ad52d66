// Integer functions with NumPy's meaning, in the format of math.cl. Signed arithmetic that could overflow is unsigned.

// for T in u32 u64
{C} floor_divide_{T}({C} x, {C} y) { return y == 0 ? 0 : x / y; }

// for T in u32 u64
{C} remainder_{T}({C} x, {C} y) { return x % max(y, ({C})1); }

// for T in i32 i64
{C} fmod_{T}({C} x, {C} y) { return (y == 0 || y == -1) ? 0 : x % y; }

// for T in i32 i64
{C} remainder_{T}({C} x, {C} y) {
    const {C} rest = fmod_{T}(x, y);
    return (rest != 0 && (x ^ y) < 0) ? rest + y : rest;
}

// for T in i32 i64
{C} floor_divide_{T}({C} x, {C} y) {
    if (y == 0) return 0;
    if (y == -1) return as_{C}(-as_{UC}(x));
    const {C} quotient = x / y;
    return quotient - (quotient * y != x && (x ^ y) < 0);
}

// for T in u32 u64
{C} pow_{T}({C} x, {C} y) {
    {C} result = 1;
    for (; y != 0; y >>= 1, x *= x) {
        if (y & 1) result *= x;
    }
    return result;
}

// A negative power rounds toward zero, which leaves nothing but the powers of 1 and -1.
// for T in i32 i64
{C} pow_{T}({C} x, {C} y) {
    if (y < 0) return (x == 1 || x == -1) ? ((y & 1) ? x : 1) : 0;
    return as_{C}(pow_{U}(as_{UC}(x), as_{UC}(y)));
}

// As in NumPy, a negative count is past the width.
// for T in u32 u64 i32 i64
{C} left_shift_{T}({C} x, {C} count) { return as_{UC}(count) < {BITS} ? as_{C}(as_{UC}(x) << count) : 0; }

// for T in u32 u64
{C} right_shift_{T}({C} x, {C} count) { return count < {BITS} ? x >> count : 0; }

// for T in i32 i64
{C} right_shift_{T}({C} x, {C} count) { return x >> min(as_{UC}(count), ({UC})({BITS} - 1)); }
