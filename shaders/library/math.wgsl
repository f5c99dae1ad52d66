// Scalar functions that are accurate to a few ULP over their whole range, with NumPy's NaNs, infinities and zeros.
//
// Blank lines separate blocks. A block defines one name, and a kernel gets only the blocks that it needs. A block
// with a line `for T in ...` is repeated for those types; `specialise` in src/codegen/text.rs lists the placeholders.
// Drivers assume that no value is NaN, drop the sign of zero and reorder sums. So special values are told apart and
// built by their bits, and a sum whose order matters passes through a fence. Subnormals may count as zero.
// Polynomials are minimax fits of the relative error, good to a fraction of an ULP on the stated interval.
//
// Every kernel has the parameter `zero`. Without it, fast-math takes an infinity or a NaN for code that never runs.
fn float_of_bits(bits: u32) -> f32 { return bitcast<f32>(bits ^ p.zero); }

fn quiet_nan() -> f32 { return float_of_bits(0x7fc00000u); }

fn infinity_f32() -> f32 { return float_of_bits(0x7f800000u); }

// The bits of |x|, which order as the magnitudes do, with NaN last.
fn magnitude_bits(x: f32) -> u32 { return bitcast<u32>(x) & 0x7fffffffu; }

fn sign_bit(x: f32) -> u32 { return bitcast<u32>(x) & 0x80000000u; }

// The 24 significant bits of a normal number.
fn significand_bits(x: f32) -> u32 { return (bitcast<u32>(x) & 0x007fffffu) | 0x00800000u; }

fn with_sign_flipped(x: f32, flip: bool) -> f32 { return bitcast<f32>(bitcast<u32>(x) ^ (u32(flip) << 31u)); }

// Zero or subnormal, whether or not the device flushes.
fn counts_as_zero(x: f32) -> bool { return magnitude_bits(x) < 0x00800000u; }

fn counts_as_negative(x: f32) -> bool { return bitcast<u32>(x) >= 0x80800000u; }

// The identity, which no compiler sees through. Unlike exclusive or, a sum does not cancel when fences nest.
fn fence_f32(x: f32) -> f32 { return bitcast<f32>(bitcast<u32>(x) + p.zero); }

// The same in another form, for one of two values that a compiler must not find equal.
fn disguise_f32(x: f32) -> f32 { return float_of_bits(bitcast<u32>(x)); }

// The leading 12 bits of the significand: the product of two such numbers is exact.
fn leading_bits(x: f32) -> f32 { return bitcast<f32>(bitcast<u32>(x) & 0xfffff000u); }

fn isnan_f32(x: f32) -> bool { return magnitude_bits(x) > 0x7f800000u; }

fn isinf_f32(x: f32) -> bool { return magnitude_bits(x) == 0x7f800000u; }

fn isfinite_f32(x: f32) -> bool { return magnitude_bits(x) < 0x7f800000u; }

fn either_is_nan(x: f32, y: f32) -> bool { return max(magnitude_bits(x), magnitude_bits(y)) > 0x7f800000u; }

fn equal_f32(x: f32, y: f32) -> bool { return (x == y) & !either_is_nan(x, y); }

fn less_f32(x: f32, y: f32) -> bool { return (x < y) & !either_is_nan(x, y); }

fn less_equal_f32(x: f32, y: f32) -> bool { return (x <= y) & !either_is_nan(x, y); }

fn maximum_f32(x: f32, y: f32) -> f32 { return select(max(x, y), quiet_nan(), either_is_nan(x, y)); }

fn minimum_f32(x: f32, y: f32) -> f32 { return select(min(x, y), quiet_nan(), either_is_nan(x, y)); }

fn copysign_f32(x: f32, y: f32) -> f32 { return bitcast<f32>(magnitude_bits(x) | sign_bit(y)); }

fn sign_f32(x: f32) -> f32 {
    return select(select(copysign_f32(1.0, x), 0.0, magnitude_bits(x) == 0u), x, isnan_f32(x));
}

// Whether a Newton step on this residual helps: it must not disturb an exact, infinite or NaN estimate.
fn worth_refining(residual: f32) -> bool { return magnitude_bits(residual) - 1u < 0x7f7fffffu; }

// GPUs multiply by a rounded reciprocal. Scaling keeps that from flushing, and a Newton step makes 21 / 7 exactly 3.
fn divide_f32(x: f32, y: f32) -> f32 {
    let scale = select(1.0, 0.25, abs(y) > 0x1p+126f);
    let dividend = x * scale;
    let divisor = y * scale;
    let estimate = dividend / divisor;
    let rounded = fence_f32(estimate);
    let residual = fma(-rounded, divisor, dividend);
    let quotient = select(estimate, rounded + residual / divisor, worth_refining(residual));
    // A driver that refines its own reciprocal makes NaN of 1 / 0 and 1 / infinity. Inverting the exponent is right there.
    let rough = x * float_of_bits((bitcast<u32>(y) & 0xff800000u) ^ 0x7f800000u);
    return select(quotient, rough, isnan_f32(rounded) & !isnan_f32(y));
}

// The Newton step makes the roots of squares exact.
fn sqrt_f32(x: f32) -> f32 {
    let estimate = sqrt(x);
    let rounded = fence_f32(estimate);
    let residual = fma(-rounded, rounded, x);
    let root = select(estimate, fma(residual, 0.5 * inverseSqrt(x), rounded), worth_refining(residual));
    let own_root = (bitcast<u32>(x) == 0x7f800000u) | counts_as_zero(x);
    return select(select(root, quiet_nan(), counts_as_negative(x)), x, own_root);
}

fn cbrt_f32(x: f32) -> f32 {
    // The bias of 127 becomes 129, a multiple of three; `reduced` is in [1, 8).
    let exponent = (magnitude_bits(x) >> 23u) + 2u;
    let reduced = bitcast<f32>((bitcast<u32>(x) & 0x007fffffu) | ((127u + exponent % 3u) << 23u));
    let estimate = exp2(log2(reduced) * 0.33333334);
    let root = estimate + fence_f32(divide_f32(reduced, estimate * estimate) - estimate) * 0.33333334;
    let scaled = bitcast<f32>(bitcast<u32>(root) + ((exponent / 3u - 43u) << 23u));
    return select(copysign_f32(scaled, x), x, counts_as_zero(x) | !isfinite_f32(x));
}

fn hypot_f32(x: f32, y: f32) -> f32 {
    let larger = max(abs(x), abs(y));
    let scale = select(select(1.0, 0x1p+90f, larger < 0x1p-40f), 0x1p-70f, larger > 0x1p+60f);
    let unscale = select(select(1.0, 0x1p-90f, larger < 0x1p-40f), 0x1p+70f, larger > 0x1p+60f);
    let scaled = vec2f(fence_f32(abs(x) * scale), fence_f32(abs(y) * scale));
    let result = sqrt_f32(scaled.x * scaled.x + scaled.y * scaled.y) * unscale;
    return select(select(result, quiet_nan(), either_is_nan(x, y)), infinity_f32(), isinf_f32(x) | isinf_f32(y));
}

// x * 2^n for a whole n, where x and the result are normal. Adding 1.5 * 2^23 leaves n in the lowest bits.
fn times_power_of_two(x: f32, n: f32) -> f32 {
    return bitcast<f32>(bitcast<u32>(x) + (bitcast<u32>(n + 12582912.0) << 23u));
}

// x - n ln 2 for a small whole n, with ln 2 in two parts so that the cancelling product is exact.
fn minus_multiple_of_ln2(x: f32, n: f32) -> f32 { return fence_f32(x - n * 0x1.62ep-1f) - n * 3.1946183e-5; }

// e^r - 1 for |r| <= 0.35.
fn expm1_near_zero(r: f32) -> f32 {
    return r + r * r * (0.49999997 + r * (0.16666542 + r * (0.04166743 + r * (0.0083668735 + r * 0.0013871859))));
}

// e^x * 2^shift, where that is a normal number.
fn shifted_exp(x: f32, shift: f32) -> f32 {
    let n = round(x * 1.442695);
    return times_power_of_two(1.0 + fence_f32(expm1_near_zero(minus_multiple_of_ln2(x, n))), n + shift);
}

fn exp_f32(x: f32) -> f32 {
    let result = select(select(shifted_exp(x, 0.0), 0.0, x < -87.33654), infinity_f32(), x > 88.72283);
    return select(result, x, isnan_f32(x));
}

fn expm1_f32(x: f32) -> f32 {
    if magnitude_bits(x) < 0x33000000u { return x; } // below 2^-25
    if magnitude_bits(x) > 0x41a00000u { return exp_f32(x) - 1.0; } // above 20
    let n = select(round(x * 1.442695), 0.0, abs(x) < 0.35);
    let power = times_power_of_two(1.0, n);
    return power * fence_f32(expm1_near_zero(minus_multiple_of_ln2(x, n))) + fence_f32(power - 1.0);
}

// (f, e) such that a positive normal x is exactly (1 + f) * 2^e, with 1 + f between sqrt(1/2) and sqrt(2).
fn split_around_one(x: f32) -> vec2f {
    let exponent = (bitcast<i32>(x) - 0x3f3504f3) >> 23u;
    return vec2f(fence_f32(bitcast<f32>(bitcast<i32>(x) - exponent * 0x00800000) - 1.0), f32(exponent));
}

// ln(1 + f) for -0.293 <= f <= 0.4143.
fn log1p_near_zero(f: f32) -> f32 {
    let high = -0.1660843 + f * (0.14180596 + f * (-0.132475 + f * (0.12914729 + f * -0.0762317)));
    return f + f * f * (-0.49999988 + f * (0.33333325 + f * (-0.2500161 + f * (0.20002013 + f * high))));
}

// The logarithm of x to the base in which 2 and e have the given logarithms.
fn logarithm(x: f32, of_two: f32, of_e: f32) -> f32 {
    let parts = split_around_one(x);
    let result = select(parts.y * of_two + log1p_near_zero(parts.x) * of_e, x, !isfinite_f32(x));
    return select(select(result, quiet_nan(), counts_as_negative(x)), float_of_bits(0xff800000u), counts_as_zero(x));
}

fn log_f32(x: f32) -> f32 { return logarithm(x, 0.6931472, 1.0); }

fn log2_f32(x: f32) -> f32 { return logarithm(x, 1.0, 1.442695); }

// With log10(2) in two parts, powers of ten give whole numbers.
fn log10_f32(x: f32) -> f32 {
    let exponent = split_around_one(x).y;
    let rest = logarithm(x, 4.605039e-6, 0.4342945);
    return select(rest, exponent * 0x1.344p-2f + fence_f32(rest), isfinite_f32(rest));
}

fn log1p_f32(x: f32) -> f32 {
    if magnitude_bits(x) < 0x33000000u { return x; } // below 2^-25
    let sum = 1.0 + x;
    let result = log_f32(sum);
    let lost = fence_f32(x - fence_f32(fence_f32(sum) - 1.0));
    return select(result, fence_f32(result) + lost / sum, isfinite_f32(result) & (x < 0x1p+24f));
}

// log2 of a positive normal x as a 12-bit head and a tail, together good to 2^-29: a power multiplies its error by 128.
fn log2_extended(x: f32) -> vec2f {
    // ln(1 + f) = 2 atanh(s) for s = f / (2 + f).
    let parts = split_around_one(x);
    let f = parts.x;
    let inverse = 1.0 / (2.0 + f);
    let s_head = leading_bits(f * inverse);
    let f_head = leading_bits(f);
    let residual = fence_f32(fence_f32(f - 2.0 * s_head) - s_head * f_head) - s_head * fence_f32(f - f_head);
    let s_tail = fence_f32(fence_f32(residual) * inverse);
    let s = fence_f32(s_head + s_tail);
    let z = s * s;
    // The polynomial is atanh(s) - s for |s| <= 0.1717.
    let beyond_head = fence_f32(s_tail + s * z * (0.33333388 + z * (0.19988783 + z * 0.14935811)));
    let atanh_head = leading_bits(s_head + beyond_head);
    let atanh_tail = fence_f32(fence_f32(s_head - atanh_head) + beyond_head);
    // Times 2 / ln 2, in two parts.
    let exact = fence_f32(atanh_head * 0x1.716p+1f);
    let rest = fence_f32(atanh_head * -0.0003521057 + atanh_tail * 2.88539);
    let head = leading_bits(parts.y + exact + rest);
    return vec2f(head, fence_f32(fence_f32(fence_f32(parts.y - head) + exact) + rest));
}

// x^y for a positive normal x and a finite y.
fn positive_power(x: f32, y: f32) -> f32 {
    // Repeated multiplication is exact while the odd part of the significand stays within 24 bits.
    let odd_part = significand_bits(x) >> countTrailingZeros(significand_bits(x));
    if y >= 1.0 && y < 16.0 && y == floor(y) && (y <= 3.0 || y * log2(f32(odd_part)) < 24.5) {
        var product = x;
        for (var i = 1u; i < u32(y); i++) { product *= x; }
        return product;
    }
    if y == 0.5 { return sqrt_f32(x); }
    let log_x = log2_extended(x);
    let rough = y * (log_x.x + log_x.y);
    if magnitude_bits(rough) > 0x43020000u { return select(infinity_f32(), 0.0, sign_bit(rough) != 0u); } // above 130
    let n = round(rough);
    let y_head = leading_bits(y);
    let rest = fence_f32(fence_f32(y - y_head) * log_x.x + y * log_x.y);
    let fraction = fence_f32(fence_f32(y_head * log_x.x - n) + rest);
    let power = 1.0 + fence_f32(expm1_near_zero(fraction * 0.6931472));
    let exponent = f32(bitcast<u32>(power) >> 23u) + n;
    return select(select(times_power_of_two(power, n), 0.0, exponent < 1.0), infinity_f32(), exponent > 254.0);
}

fn pow_f32(x: f32, y: f32) -> f32 {
    if bitcast<u32>(y) == 0x40000000u { return x * x; }
    if counts_as_zero(y) || bitcast<u32>(x) == 0x3f800000u { return 1.0; }
    if either_is_nan(x, y) { return quiet_nan(); }
    if isinf_f32(y) && abs(x) == 1.0 { return 1.0; }
    let odd = magnitude_bits(y) < 0x4b800000u && abs(y) - 2.0 * floor(0.5 * abs(y)) == 1.0; // below 2^24
    let negative = odd && sign_bit(x) != 0u;
    if counts_as_zero(x) || isinf_f32(x) || isinf_f32(y) {
        let grows = (magnitude_bits(x) > 0x3f800000u) == (sign_bit(y) == 0u);
        return float_of_bits(select(0u, 0x7f800000u, grows) | (u32(negative) << 31u));
    }
    if x < 0.0 && y != floor(y) { return quiet_nan(); }
    return with_sign_flipped(positive_power(abs(x), y), negative);
}

// The high word of a 64-bit product.
fn multiply_high(a: u32, b: u32) -> u32 {
    let first = (a >> 16u) * (b & 0xffffu) + (((a & 0xffffu) * (b & 0xffffu)) >> 16u);
    let second = (a & 0xffffu) * (b >> 16u) + (first & 0xffffu);
    return (a >> 16u) * (b >> 16u) + (first >> 16u) + (second >> 16u);
}

// The 32 bits that start `shift` (0 to 31) bits into the pair.
fn word_within(high: u32, low: u32, shift: u32) -> u32 { return (high << shift) | ((low >> 1u) >> (31u - shift)); }

// The binary digits of 2 / pi, after one word for the places before the point.
const TWO_OVER_PI_WORDS = array<u32, 8>(
    0u, 0xa2f9836eu, 0x4e441529u, 0xfc2757d1u, 0xf534ddc0u, 0xdb629599u, 0x3c439041u, 0xfe5163abu,
);

// Payne and Hanek's reduction: of 2 / pi, only the 96 bits matter that give the last two whole bits and the fraction.
fn large_quarter_turns(x: f32) -> vec2f {
    let significand = significand_bits(x);
    let start = (magnitude_bits(x) >> 23u) - 120u;
    let word = start / 32u;
    let first = word_within(TWO_OVER_PI_WORDS[word], TWO_OVER_PI_WORDS[word + 1u], start % 32u);
    let second = word_within(TWO_OVER_PI_WORDS[word + 1u], TWO_OVER_PI_WORDS[word + 2u], start % 32u);
    let third = word_within(TWO_OVER_PI_WORDS[word + 2u], TWO_OVER_PI_WORDS[word + 3u], start % 32u);
    let low = significand * second + multiply_high(significand, third);
    let high = significand * first + multiply_high(significand, second) + u32(low < significand * second);
    // Past half a turn, measure back from the next one.
    let backward = (high >> 29u) & 1u;
    let fraction = vec2u(word_within(high, low, 2u), low << 2u) ^ vec2u(0u - backward);
    let zeros = countLeadingZeros(fraction.x | 1u);
    let quarter_pi = 0xc90fdaa2u;
    let angle = f32(multiply_high(word_within(fraction.x, fraction.y, zeros), quarter_pi));
    let scaled = bitcast<f32>(bitcast<u32>(angle) - ((31u + zeros) << 23u));
    return vec2f(with_sign_flipped(scaled, backward == 1u), f32((high >> 30u) + backward));
}

// (r, n) such that |x| = r + n pi / 2 up to whole turns, with |r| <= pi / 4.
fn quarter_turns(x: f32) -> vec2f {
    if magnitude_bits(x) > 0x45800000u { return large_quarter_turns(x); } // above 4096
    // pi / 2 in four parts, three of them short enough for exact products.
    let n = round(abs(x) * 0.63661975);
    let r = fence_f32(fence_f32(abs(x) - n * 0x1.922p+0f) + n * 0x1.2aep-18f);
    return vec2f(fence_f32(fence_f32(r + n * 0x1.deap-31f) - n * 6.223372e-14), n);
}

// sin(r + turns pi / 2), from fits of the sine and the cosine for |r| <= 0.787.
fn sine_after_turns(r: f32, turns: u32) -> f32 {
    let z = r * r;
    let sine = r + r * z * (-0.16666654 + z * (0.008332106 + z * -0.00019507846));
    let cosine = 1.0 + z * (-0.5 + z * (0.041666646 + z * (-0.0013887308 + z * 2.4432104e-5)));
    return with_sign_flipped(select(sine, cosine, (turns & 1u) != 0u), (turns & 2u) != 0u);
}

fn sin_f32(x: f32) -> f32 {
    let angle = quarter_turns(x);
    let result = with_sign_flipped(sine_after_turns(angle.x, u32(angle.y)), sign_bit(x) != 0u);
    return select(quiet_nan(), result, isfinite_f32(x));
}

fn cos_f32(x: f32) -> f32 {
    let angle = quarter_turns(x);
    return select(quiet_nan(), sine_after_turns(angle.x, u32(angle.y) + 1u), isfinite_f32(x));
}

fn tan_f32(x: f32) -> f32 {
    let angle = quarter_turns(x);
    let ratio = divide_f32(sine_after_turns(angle.x, u32(angle.y)), sine_after_turns(angle.x, u32(angle.y) + 1u));
    return select(quiet_nan(), with_sign_flipped(ratio, sign_bit(x) != 0u), isfinite_f32(x));
}

// asin(a) for a <= 1/2, where the polynomial fits; above that, acos(a) / 2 = asin(sqrt((1 - a) / 2)).
fn folded_asin(a: f32) -> f32 {
    let z = select(a * a, fence_f32(0.5 - 0.5 * a), a > 0.5);
    let s = select(a, sqrt_f32(z), a > 0.5);
    return s + s * z * (0.16666752 + z * (0.074953094 + z * (0.04546915 + z * (0.024184778 + z * 0.042158306))));
}

fn asin_f32(x: f32) -> f32 {
    let folded = fence_f32(folded_asin(abs(x)));
    let result = copysign_f32(select(folded, 1.5707964 - 2.0 * folded, abs(x) > 0.5), x);
    return select(result, quiet_nan(), magnitude_bits(x) > 0x3f800000u);
}

fn acos_f32(x: f32) -> f32 {
    let folded = fence_f32(folded_asin(abs(x)));
    let outer = select(2.0 * folded, 3.1415927 - 2.0 * folded, x < 0.0);
    let result = select(1.5707964 - copysign_f32(folded, x), outer, abs(x) > 0.5);
    return select(result, quiet_nan(), magnitude_bits(x) > 0x3f800000u);
}

fn atan2_f32(y: f32, x: f32) -> f32 {
    let steep = magnitude_bits(y) > magnitude_bits(x);
    var t = divide_f32(abs(select(y, x, steep)), abs(select(x, y, steep)));
    t = select(select(t, 1.0, isinf_f32(x) & isinf_f32(y)), 0.0, counts_as_zero(x) & counts_as_zero(y));
    // The polynomial is atan(t) for 0 <= t <= 1.
    let z = t * t;
    let high = 0.10665893 + z * (-0.075519934 + z * (0.043209426 + z * (-0.01636652 + z * 0.0029203598)));
    var angle = fence_f32(t + t * z * (-0.33333153 + z * (0.19993769 + z * (-0.14211024 + z * high))));
    angle = select(angle, 1.5707964 - angle, steep);
    angle = select(angle, 3.1415927 - angle, sign_bit(x) != 0u);
    return select(copysign_f32(angle, y), quiet_nan(), either_is_nan(x, y));
}

fn atan_f32(x: f32) -> f32 { return atan2_f32(x, 1.0); }

// (e^|x| + weight * e^-|x|) / 2. Halving early delays the overflow.
fn exponential_pair(x: f32, weight: f32) -> f32 {
    let rising = shifted_exp(abs(x), -1.0);
    let result = select(rising + 0.25 * weight / rising, infinity_f32(), abs(x) > 89.415985);
    return select(result, x, isnan_f32(x));
}

// The polynomial fits for |x| <= 1.
fn sinh_f32(x: f32) -> f32 {
    let z = x * x;
    let near_zero = x + x * z * (0.16666667 + z * (0.0083333105 + z * (0.00019842896 + z * 2.7822132e-6)));
    return copysign_f32(select(exponential_pair(x, -1.0), near_zero, magnitude_bits(x) < 0x3f800000u), x);
}

fn cosh_f32(x: f32) -> f32 { return exponential_pair(x, 1.0); }

// The polynomial fits for |x| <= 0.625.
fn tanh_f32(x: f32) -> f32 {
    let z = x * x;
    let high = -0.053736515 + z * (0.020628167 + z * -0.005692296);
    let near_zero = x + x * z * (-0.3333328 + z * (0.13331406 + z * high));
    let far = 1.0 - 2.0 / (shifted_exp(2.0 * min(abs(x), 10.0), 0.0) + 1.0);
    return select(copysign_f32(select(far, near_zero, abs(x) < 0.625), x), x, isnan_f32(x));
}

fn asinh_f32(x: f32) -> f32 {
    let a = abs(x);
    if magnitude_bits(x) > 0x45800000u { return copysign_f32(log_f32(a) + 0.6931472, x); } // above 4096
    return copysign_f32(log1p_f32(a + a * a / (1.0 + sqrt(1.0 + a * a))), x);
}

fn acosh_f32(x: f32) -> f32 {
    if bitcast<i32>(x) < 0x3f800000 { return quiet_nan(); } // below 1
    if magnitude_bits(x) > 0x45800000u { return log_f32(x) + 0.6931472; } // above 4096
    let excess = fence_f32(x - 1.0);
    return log1p_f32(excess + sqrt_f32(excess * (excess + 2.0)));
}

fn atanh_f32(x: f32) -> f32 {
    if magnitude_bits(x) > 0x3f800000u { return quiet_nan(); }
    if magnitude_bits(x) < 0x39000000u { return x; } // below 2^-13
    return copysign_f32(0.5 * log1p_f32(divide_f32(2.0 * abs(x), 1.0 - abs(x))), x);
}

// One polynomial is erf(x) for |x| <= 1; the other is log2(erfc(1 + t)) for t <= 3, weighted for the error of erf.
fn erf_f32(x: f32) -> f32 {
    let z = x * x;
    let high = -0.026853347 + z * (0.005187162 + z * (-0.0007997853 + z * 7.806903e-5));
    let near_zero = x * (1.0 + fence_f32(0.12837917 + z * (-0.37612626 + z * (0.11283579 + z * high))));
    let t = min(abs(x) - 1.0, 3.0);
    let steep = -0.05969886 + t * (0.013946487 + t * (-0.002377394 + t * 0.00019578385));
    let far = 1.0 - shifted_exp(0.6931472 * (-2.6684167 + t * (-3.8072214 + t * (-1.2164017 + t * steep))), 0.0);
    return select(copysign_f32(select(far, near_zero, abs(x) < 1.0), x), x, isnan_f32(x));
}

fn erfc_f32(x: f32) -> f32 {
    if bitcast<i32>(x) < 0x3f000000 || isnan_f32(x) { return 1.0 - erf_f32(x); } // below 1/2
    if x > 9.3 { return 0.0; }
    // The polynomial is (x + 2) e^(x^2) erfc(x) for 1/2 <= x <= 9.3.
    let t = divide_f32(x - 2.0, x + 2.0);
    let high = -0.021486958 + t * (0.006472716 + t * (0.002972793 + t * (-0.0008052165 + t * -0.00043639546)));
    let scaled = 1.0215827 + t * (-0.6871607 + t * (0.27947047 + t * (-0.036442015 + t * high)));
    // Rounding x^2 would cost 64 ULP in the tail, so it stays in two parts.
    let head = leading_bits(x);
    let n = round(x * x * -1.442695);
    let r = fence_f32(minus_multiple_of_ln2(-head * head, n)) - fence_f32(x - head) * fence_f32(x + head);
    return divide_f32(scaled, x + 2.0) * times_power_of_two(1.0 + fence_f32(expm1_near_zero(r)), n);
}

// |x| mod |y| in last places of y, for normal |x| >= |y|. Long division, eight bits a step, is exact.
fn significand_remainder(x: f32, y: f32) -> u32 {
    let places = (magnitude_bits(x) >> 23u) - (magnitude_bits(y) >> 23u);
    var rest = (significand_bits(x) << (places % 8u)) % significand_bits(y);
    for (var i = 0u; i < places / 8u; i++) { rest = (rest << 8u) % significand_bits(y); }
    return rest;
}

// `count` units of the last place of y.
fn last_places_of(y: f32, count: u32) -> f32 {
    return fence_f32(f32(count) * 0x1p-23f) * bitcast<f32>(bitcast<u32>(y) & 0x7f800000u);
}

fn has_no_remainder(x: f32, y: f32) -> bool { return !isfinite_f32(x) || isnan_f32(y) || counts_as_zero(y); }

fn fmod_f32(x: f32, y: f32) -> f32 {
    if has_no_remainder(x, y) { return quiet_nan(); }
    if magnitude_bits(x) < magnitude_bits(y) { return x; }
    return copysign_f32(last_places_of(y, significand_remainder(x, y)), x);
}

fn remainder_f32(x: f32, y: f32) -> f32 {
    if has_no_remainder(x, y) { return quiet_nan(); }
    let opposed = sign_bit(x) != sign_bit(y) && !counts_as_zero(x);
    if magnitude_bits(x) < magnitude_bits(y) { return copysign_f32(select(x, x + y, opposed), y); }
    let rest = significand_remainder(x, y);
    return copysign_f32(last_places_of(y, select(rest, significand_bits(y) - rest, opposed && rest != 0u)), y);
}

// The quotient that goes with the remainder: flooring x / y would give 1 // 0.1 as 10, not 9.
fn floor_divide_f32(x: f32, y: f32) -> f32 {
    if counts_as_zero(y) { return x * copysign_f32(infinity_f32(), y); }
    if has_no_remainder(x, y) { return quiet_nan(); }
    // Scaling keeps the remainder of a tiny divisor from flushing.
    let scale = select(1.0, 0x1p+24f, abs(y) < 0x1p-100f && abs(x) < 0x1p+100f);
    let rest = fmod_f32(x * scale, y * scale);
    let wraps = magnitude_bits(rest) != 0u && sign_bit(rest) != sign_bit(y);
    let quotient = divide_f32(x * scale - rest, y * scale) - f32(wraps);
    let whole = floor(quotient);
    let nearest = select(whole, whole + 1.0, isfinite_f32(whole) && quotient - whole > 0.5);
    return bitcast<f32>(magnitude_bits(nearest) | (sign_bit(x) ^ sign_bit(y)));
}

// The exponent, within the range whose powers of two have normal reciprocals. It is 0 for zero, infinity and NaN.
fn exponent_f32(x: f32) -> i32 {
    return select(0, clamp(i32(magnitude_bits(x) >> 23u) - 127, -126, 126), magnitude_bits(x) - 1u < 0x7f7fffffu);
}

fn power_of_two_f32(n: i32) -> f32 { return bitcast<f32>((clamp(n, -126, 126) + 127) << 23u); }

// The three parts of a sum of exponentials that keeps one term of 1 apart; see src/ops/elementwise/maths.rs.
// for T in f32 f64
fn apart_exp_{T}(x: {T}) -> {T} {
    return bitcast<{T}>(select(bitcast<{U}>(exp_{T}(x)), {U}(1) << ({BITS}u - 1u), (bitcast<{U}>(x) << 1u) == 0));
}

// for T in f32 f64
fn apart_add_{T}(x: {T}, y: {T}) -> {T} {
    let sign = {U}(1) << ({BITS}u - 1u);
    let second_one = select({T}(0), {T}(1), (bitcast<{U}>(x) & bitcast<{U}>(y)) >= sign);
    return bitcast<{T}>(bitcast<{U}>(abs(x) + abs(y) + second_one) | ((bitcast<{U}>(x) | bitcast<{U}>(y)) & sign));
}

// for T in f32 f64
fn apart_log_{T}(x: {T}) -> {T} {
    return log1p_{T}(fence_{T}(select(x - 1.0, abs(x), (bitcast<{U}>(x) >> ({BITS}u - 1u)) == 1)));
}
