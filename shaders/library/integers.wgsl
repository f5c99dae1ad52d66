// Integer functions with NumPy's meaning, in the format of math.wgsl.

// for T in u32 u64
fn floor_divide_{T}(x: {T}, y: {T}) -> {T} { return select(x / max(y, {T}(1)), {T}(0), y == 0); }

// for T in u32 u64
fn remainder_{T}(x: {T}, y: {T}) -> {T} { return x % max(y, {T}(1)); }

// Signed division goes through magnitudes, as Vulkan leaves the remainder of negative operands undefined.
// for T in i32 i64
fn magnitude_{T}(x: {T}) -> {U} { return select({U}(x), 0 - {U}(x), x < 0); }

// for T in i32 i64
fn fmod_{T}(x: {T}, y: {T}) -> {T} {
    let rest = {T}(remainder_{U}(magnitude_{T}(x), magnitude_{T}(y)));
    return select(rest, -rest, x < 0);
}

// for T in i32 i64
fn remainder_{T}(x: {T}, y: {T}) -> {T} {
    let rest = fmod_{T}(x, y);
    return select(rest, rest + y, (rest != 0) & ((x ^ y) < 0));
}

// for T in i32 i64
fn floor_divide_{T}(x: {T}, y: {T}) -> {T} {
    let quotient = floor_divide_{U}(magnitude_{T}(x), magnitude_{T}(y));
    return {T}(select(quotient, 0 - quotient - {U}(fmod_{T}(x, y) != 0), (x ^ y) < 0));
}

// for T in u32 u64
fn pow_{T}(x: {T}, y: {T}) -> {T} {
    var result = {T}(1);
    var square = x;
    for (var bits = y; bits != 0; bits >>= 1u) {
        result *= select({T}(1), square, (bits & 1) != 0);
        square *= square;
    }
    return result;
}

// A negative power rounds toward zero, which leaves nothing but the powers of 1 and -1.
// for T in i32 i64
fn pow_{T}(x: {T}, y: {T}) -> {T} {
    if y < 0 { return select({T}(0), select({T}(1), x, (y & 1) != 0), magnitude_{T}(x) == 1); }
    return {T}(pow_{U}({U}(x), {U}(y)));
}

// As in NumPy, a negative count is past the width.
// for T in u32 u64 i32 i64
fn left_shift_{T}(x: {T}, count: {T}) -> {T} {
    return {T}(select({U}(0), {U}(x) << (u32(count) % {BITS}u), {U}(count) < {BITS}));
}

// for T in u32 u64
fn right_shift_{T}(x: {T}, count: {T}) -> {T} { return select({T}(0), x >> (u32(count) % {BITS}u), count < {BITS}); }

// for T in i32 i64
fn right_shift_{T}(x: {T}, count: {T}) -> {T} { return x >> u32(min({U}(count), {U}({BITS} - 1))); }
