// The f64 twins of the functions in math.wgsl, in its format and with its precautions.
//
// No built-in transcendental function takes f64. Polynomials interpolate at Chebyshev nodes, and are good to an ULP
// on the stated interval.

fn f64_of_bits(bits: u64) -> f64 { return bitcast<f64>(bits ^ u64(p.zero) ^ (u64(p.zero) << 32u)); }

fn quiet_nan_f64() -> f64 { return f64_of_bits(0x7ff8000000000000lu); }

fn infinity_f64() -> f64 { return f64_of_bits(0x7ff0000000000000lu); }

// The bits of |x|, which order as the magnitudes do, with NaN last.
fn magnitude_bits_f64(x: f64) -> u64 { return bitcast<u64>(x) & 0x7ffffffffffffffflu; }

fn has_sign_bit(x: f64) -> bool { return bitcast<i64>(x) < 0; }

fn with_sign_flipped_f64(x: f64, flip: bool) -> f64 { return bitcast<f64>(bitcast<u64>(x) ^ (u64(flip) << 63u)); }

fn copysign_f64(x: f64, y: f64) -> f64 {
    return bitcast<f64>(magnitude_bits_f64(x) | (bitcast<u64>(y) & 0x8000000000000000lu));
}

fn isnan_f64(x: f64) -> bool { return magnitude_bits_f64(x) > 0x7ff0000000000000lu; }

fn isinf_f64(x: f64) -> bool { return magnitude_bits_f64(x) == 0x7ff0000000000000lu; }

fn isfinite_f64(x: f64) -> bool { return magnitude_bits_f64(x) < 0x7ff0000000000000lu; }

fn either_is_nan_f64(x: f64, y: f64) -> bool { return isnan_f64(x) | isnan_f64(y); }

fn equal_f64(x: f64, y: f64) -> bool { return (x == y) & !either_is_nan_f64(x, y); }

fn less_f64(x: f64, y: f64) -> bool { return (x < y) & !either_is_nan_f64(x, y); }

fn less_equal_f64(x: f64, y: f64) -> bool { return (x <= y) & !either_is_nan_f64(x, y); }

fn maximum_f64(x: f64, y: f64) -> f64 { return select(max(x, y), quiet_nan_f64(), either_is_nan_f64(x, y)); }

fn minimum_f64(x: f64, y: f64) -> f64 { return select(min(x, y), quiet_nan_f64(), either_is_nan_f64(x, y)); }

fn sign_f64(x: f64) -> f64 {
    return select(select(copysign_f64(1.0, x), 0.0lf, magnitude_bits_f64(x) == 0), x, isnan_f64(x));
}

// The 53 significant bits of a normal number.
fn significand_bits_f64(x: f64) -> u64 { return (bitcast<u64>(x) & 0xffffffffffffflu) | 0x10000000000000lu; }

// The exponent with its bias of 1023.
fn exponent_bits_f64(x: f64) -> u32 { return u32(magnitude_bits_f64(x) >> 52u); }

// Zero or subnormal, whether or not the device flushes.
fn counts_as_zero_f64(x: f64) -> bool { return exponent_bits_f64(x) == 0u; }

// Whether |x| is 2^n or more, or NaN.
fn reaches_f64(x: f64, n: i32) -> bool { return i32(exponent_bits_f64(x)) >= 1023 + n; }

// The identity, which no compiler sees through.
fn fence_f64(x: f64) -> f64 { return bitcast<f64>(bitcast<u64>(x) + u64(p.zero)); }

fn disguise_f64(x: f64) -> f64 { return bitcast<f64>(bitcast<u64>(x) ^ u64(p.zero)); }

fn exponent_f64(x: f64) -> i32 {
    return select(0, clamp(i32(exponent_bits_f64(x)) - 1023, -1022, 1022), isfinite_f64(x) & (magnitude_bits_f64(x) != 0));
}

fn power_of_two_f64(n: i32) -> f64 { return bitcast<f64>(i64(clamp(n, -1022, 1022) + 1023) << 52u); }

// The leading bits of the significand. A product is exact if its factors have 53 of them in all; `fma` may round twice.
fn leading_bits_f64(x: f64, count: u32) -> f64 {
    return bitcast<f64>(bitcast<u64>(x) & (0xfffffffffffffffflu << (53u - count)));
}

// x * 2^n, where x and the result are normal.
fn times_power_of_two_f64(x: f64, n: i32) -> f64 { return bitcast<f64>(bitcast<i64>(x) + (i64(n) << 52u)); }

// Lavapipe's built-in leaves the fraction on numbers above 2^24.
fn trunc_f64(x: f64) -> f64 { return copysign_f64(floor(abs(x)), x); }

// Lavapipe's built-in does not take ties to even.
fn round_f64(x: f64) -> f64 {
    if reaches_f64(x, 52) { return x; }
    let whole = floor(abs(x));
    let fraction = abs(x) - whole;
    let up = fraction > 0.5 || (fraction == 0.5 && (u64(whole) & 1) == 1);
    return copysign_f64(select(whole, whole + 1.0, up), x);
}

// Whether the residual of an estimate is more than rounding explains. Vulkan promises only f32's accuracy for the
// quotients and roots of f64. Most drivers round them correctly, and their results must stay as they are.
fn needs_refining(estimate: f64, residual: f64, of_number: f64) -> bool {
    return isfinite_f64(estimate) & isfinite_f64(residual) & (abs(residual) > abs(of_number) * 0x1p-51lf);
}

// Scaling keeps a driver's reciprocal from flushing.
fn divide_f64(x: f64, y: f64) -> f64 {
    let scale = select(1.0lf, 0.25lf, reaches_f64(y, 1022));
    let dividend = x * scale;
    let divisor = y * scale;
    var quotient = dividend / divisor;
    for (var step = 0; step < 2; step++) {
        let rounded = fence_f64(quotient);
        let residual = fma(-rounded, divisor, dividend);
        if !needs_refining(quotient, residual, dividend) { break; }
        quotient = rounded + residual / divisor;
    }
    return quotient;
}

fn sqrt_f64(x: f64) -> f64 {
    if counts_as_zero_f64(x) || bitcast<u64>(x) == 0x7ff0000000000000lu { return x; }
    if has_sign_bit(x) || isnan_f64(x) { return quiet_nan_f64(); }
    var root = sqrt(x);
    for (var step = 0; step < 2; step++) {
        let rounded = fence_f64(root);
        let residual = fma(-rounded, rounded, x);
        if !needs_refining(root, residual, x) { break; }
        root = rounded + residual / (2.0 * rounded);
    }
    return root;
}

fn cbrt_f64(x: f64) -> f64 {
    if counts_as_zero_f64(x) || !isfinite_f64(x) { return x; }
    // The bias is a multiple of three; `reduced` is in [1, 8).
    let third = i32(exponent_bits_f64(x) / 3u) - 341;
    let reduced = times_power_of_two_f64(abs(x), -3 * third);
    var root = f64(exp2(log2(f32(reduced)) * 0.33333334));
    for (var step = 0; step < 2; step++) {
        root += fence_f64(divide_f64(reduced, root * root) - root) * 0.3333333333333333;
    }
    return copysign_f64(times_power_of_two_f64(root, third), x);
}

fn hypot_f64(x: f64, y: f64) -> f64 {
    if isinf_f64(x) || isinf_f64(y) { return infinity_f64(); }
    if either_is_nan_f64(x, y) { return quiet_nan_f64(); }
    let larger = max(abs(x), abs(y));
    let shift = select(select(600, 0, reaches_f64(larger, -400)), -600, reaches_f64(larger, 400));
    let scale = times_power_of_two_f64(1.0, shift);
    let scaled = vec2(fence_f64(x * scale), fence_f64(y * scale));
    return sqrt_f64(scaled.x * scaled.x + scaled.y * scaled.y) * times_power_of_two_f64(1.0, -shift);
}

// x - n ln 2 for a small whole n, with ln 2 in two parts so that the cancelling product is exact.
fn minus_multiple_of_ln2_f64(x: f64, n: f64) -> f64 {
    return fence_f64(fence_f64(x - n * 0x1.62e42fefa4p-1lf) + n * 1.7239444525614835e-13);
}

// e^r - 1 for |r| <= 0.35.
fn expm1_near_zero_f64(r: f64) -> f64 {
    var fit = 2.5052069610101044e-8 + r * (2.0918952358347375e-9 + r * 1.6087171605459047e-10);
    fit = 2.4801587338540445e-5 + r * (2.755731924861956e-6 + r * (2.755726105547407e-7 + r * fit));
    fit = 0.008333333333333333 + r * (0.001388888888887828 + r * (0.00019841269841262767 + r * fit));
    fit = 0.5 + r * (0.16666666666666666 + r * (0.04166666666666668 + r * fit));
    return fence_f64(r + r * r * fit);
}

// e^x * 2^shift, where that is a normal number.
fn shifted_exp_f64(x: f64, shift: i32) -> f64 {
    let n = round(x * 1.4426950408889634);
    return times_power_of_two_f64(1.0 + expm1_near_zero_f64(minus_multiple_of_ln2_f64(x, n)), i32(n) + shift);
}

fn exp_f64(x: f64) -> f64 {
    let result = select(shifted_exp_f64(x, 0), 0.0lf, x < -708.3964185322641);
    return select(select(result, infinity_f64(), x > 709.782712893384), x, isnan_f64(x));
}

fn expm1_f64(x: f64) -> f64 {
    if !reaches_f64(x, -54) { return x; }
    if reaches_f64(x, 6) { return exp_f64(x) - 1.0; }
    let n = select(round(x * 1.4426950408889634), 0.0lf, abs(x) < 0.35);
    let power = times_power_of_two_f64(1.0, i32(n));
    return power * expm1_near_zero_f64(minus_multiple_of_ln2_f64(x, n)) + fence_f64(power - 1.0);
}

// (f, e) such that a positive normal x is exactly (1 + f) * 2^e, with 1 + f between sqrt(1/2) and sqrt(2).
fn split_around_one_f64(x: f64) -> vec2<f64> {
    let exponent = i32((bitcast<i64>(x) - 0x3fe6a09e667f3bcdli) >> 52u);
    return vec2(fence_f64(times_power_of_two_f64(x, -exponent) - 1.0), f64(exponent));
}

// (atanh(s) - s - s^3 / 3) / s^5 for z = s^2 <= 0.0295.
fn atanh_beyond_cube(z: f64) -> f64 {
    var fit = 0.0588341322840729 + z * (0.05228014374515477 + z * 0.05382563443384613);
    fit = 0.09090909089814954 + z * (0.07692307882551287 + z * (0.06666648112914104 + z * fit));
    fit = 0.2 + z * (0.14285714285714282 + z * (0.11111111111114261 + z * fit));
    return fit;
}

// The logarithm of x to the base in which 2 and e have the given logarithms. That of 2 comes in two parts, so that
// powers of the base give whole numbers.
fn logarithm_f64(x: f64, of_two: f64, rest_of_two: f64, of_e: f64) -> f64 {
    if counts_as_zero_f64(x) { return f64_of_bits(0xfff0000000000000lu); }
    if has_sign_bit(x) { return quiet_nan_f64(); }
    if !isfinite_f64(x) { return x; }
    // ln(1 + f) = 2 atanh(s) for s = f / (2 + f), and 2 s = f - s f.
    let parts = split_around_one_f64(x);
    let s = divide_f64(parts.x, 2.0 + parts.x);
    let z = s * s;
    let natural = parts.x - s * fence_f64(parts.x - 2.0 * z * (0.3333333333333333 + z * atanh_beyond_cube(z)));
    return parts.y * of_two + fence_f64(parts.y * rest_of_two + fence_f64(natural) * of_e);
}

fn log_f64(x: f64) -> f64 { return logarithm_f64(x, 0x1.62e42fefa4p-1lf, -1.7239444525614835e-13, 1.0); }

fn log2_f64(x: f64) -> f64 { return logarithm_f64(x, 1.0, 0.0, 1.4426950408889634); }

fn log10_f64(x: f64) -> f64 {
    return logarithm_f64(x, 0x1.34413509f8p-2lf, -8.532344317057107e-14, 0.4342944819032518);
}

fn log1p_f64(x: f64) -> f64 {
    if !reaches_f64(x, -54) { return x; }
    let sum = 1.0 + x;
    let result = log_f64(sum);
    if !isfinite_f64(result) || reaches_f64(x, 53) { return result; }
    return fence_f64(result) + fence_f64(x - fence_f64(fence_f64(sum) - 1.0)) / sum;
}

// log2 of a positive normal x as a 26-bit head and a tail, good to 2^-63: a power multiplies its error by 1024.
fn log2_extended_f64(x: f64) -> vec2<f64> {
    // ln(1 + f) = 2 atanh(s) for s = f / (2 + f). The head of s is short enough for an exact cube.
    let parts = split_around_one_f64(x);
    let f = parts.x;
    let inverse = divide_f64(1.0, 2.0 + f);
    let s_head = leading_bits_f64(f * inverse, 17u);
    let f_head = leading_bits_f64(f, 26u);
    let residual = fence_f64(fence_f64(f - 2.0 * s_head) - s_head * f_head) - s_head * fence_f64(f - f_head);
    let s_tail = fence_f64(fence_f64(residual) * inverse);
    let s = fence_f64(s_head + s_tail);
    let z = s * s;
    let cube = fence_f64(s_head * s_head * s_head);
    let third = leading_bits_f64(cube * 0.3333333333333333, 26u);
    let rest_of_cube = fence_f64(cube - 3.0 * third) + s_tail * (z + s_head * (s + s_head));
    let beyond = fence_f64(s_tail + rest_of_cube * 0.3333333333333333 + s * z * z * atanh_beyond_cube(z));
    let atanh_head = leading_bits_f64(s_head + third + beyond, 26u);
    let atanh_tail = fence_f64(fence_f64(fence_f64(s_head - atanh_head) + third) + beyond);
    // Times 2 / ln 2, in two parts.
    let exact = fence_f64(atanh_head * 0x1.7154768p+1lf);
    let rest = fence_f64(atanh_head * -2.1085384952858276e-8 + atanh_tail * 2.8853900817779268);
    let head = leading_bits_f64(parts.y + exact + rest, 26u);
    return vec2(head, fence_f64(fence_f64(fence_f64(parts.y - head) + exact) + rest));
}

// x^y for a positive normal x and a finite y.
fn positive_power_f64(x: f64, y: f64) -> f64 {
    // Repeated multiplication is exact while the odd part of the significand stays within 53 bits.
    let significand = significand_bits_f64(x);
    let odd_bits = log2(f32(significand)) - log2(f32(significand & (0 - significand)));
    if y >= 1.0 && y < 36.0 && y == floor(y) && (y <= 3.0 || f32(y) * odd_bits < 53.5) {
        var product = x;
        for (var i = 1u; i < u32(y); i++) { product *= x; }
        return product;
    }
    if y == 0.5 { return sqrt_f64(x); }
    let log_x = log2_extended_f64(x);
    let rough = y * (log_x.x + log_x.y);
    if reaches_f64(rough, 11) { return select(infinity_f64(), 0.0lf, has_sign_bit(rough)); }
    let n = round(rough);
    let y_head = leading_bits_f64(y, 26u);
    let rest = fence_f64(fence_f64(y - y_head) * log_x.x + y * log_x.y);
    let fraction = fence_f64(fence_f64(y_head * log_x.x - n) + rest);
    let power = 1.0 + expm1_near_zero_f64(fraction * 0.6931471805599453);
    let exponent = i32(exponent_bits_f64(power)) + i32(n);
    return select(select(times_power_of_two_f64(power, i32(n)), 0.0lf, exponent < 1), infinity_f64(), exponent > 2046);
}

fn pow_f64(x: f64, y: f64) -> f64 {
    if counts_as_zero_f64(y) || equal_f64(x, 1.0) { return 1.0; }
    if either_is_nan_f64(x, y) { return quiet_nan_f64(); }
    if isinf_f64(y) && abs(x) == 1.0 { return 1.0; }
    let odd = !reaches_f64(y, 53) && abs(y) - 2.0 * floor(0.5 * abs(y)) == 1.0;
    let negative = odd && has_sign_bit(x);
    if counts_as_zero_f64(x) || isinf_f64(x) || isinf_f64(y) {
        let grows = reaches_f64(x, 0) != has_sign_bit(y);
        return f64_of_bits(select(0lu, 0x7ff0000000000000lu, grows) | (u64(negative) << 63u));
    }
    if x < 0.0 && y != floor(y) { return quiet_nan_f64(); }
    return with_sign_flipped_f64(positive_power_f64(abs(x), y), negative);
}

// Halving early delays the overflow.
fn cosh_f64(x: f64) -> f64 {
    let rising = shifted_exp_f64(abs(x), -1);
    let result = select(rising + divide_f64(0.25, rising), infinity_f64(), abs(x) > 710.4758600739439);
    return select(result, x, isnan_f64(x));
}

fn sinh_f64(x: f64) -> f64 {
    if reaches_f64(x, 5) { return copysign_f64(cosh_f64(x), x); }
    let excess = expm1_f64(abs(x));
    return copysign_f64(0.5 * (excess + divide_f64(excess, excess + 1.0)), x);
}

fn tanh_f64(x: f64) -> f64 {
    let excess = expm1_f64(2.0 * min(abs(x), 20.0));
    return select(copysign_f64(divide_f64(excess, fence_f64(excess) + 2.0), x), x, isnan_f64(x));
}

fn asinh_f64(x: f64) -> f64 {
    let a = abs(x);
    if reaches_f64(x, 28) { return copysign_f64(log_f64(a) + 0.6931471805599453, x); }
    return copysign_f64(log1p_f64(a + divide_f64(a * a, 1.0 + sqrt_f64(1.0 + a * a))), x);
}

fn acosh_f64(x: f64) -> f64 {
    if has_sign_bit(x) || !reaches_f64(x, 0) { return quiet_nan_f64(); }
    if reaches_f64(x, 28) { return log_f64(x) + 0.6931471805599453; }
    let excess = fence_f64(x - 1.0);
    return log1p_f64(excess + sqrt_f64(excess * (excess + 2.0)));
}

fn atanh_f64(x: f64) -> f64 {
    if is_past_one(x) { return quiet_nan_f64(); }
    if !reaches_f64(x, -28) { return x; }
    return copysign_f64(0.5 * log1p_f64(divide_f64(2.0 * abs(x), 1.0 - abs(x))), x);
}

// erf(x) for |x| <= 1.
fn erf_near_zero(x: f64) -> f64 {
    let z = x * x;
    var fit = 1.4659775274047436e-8 + z * (-1.1372848856791674e-9 + z * 5.957176147748911e-11);
    fit = -1.4925595266831182e-5 + z * (1.6461000484121368e-6 + z * (-1.6350312701054695e-7 + z * fit));
    fit = 0.0052239776248180145 + z * (-0.000854832698083379 + z * (0.0001205533111164271 + z * fit));
    fit = -0.3761263890318375 + z * (0.11283791670954879 + z * (-0.026866170645076792 + z * fit));
    fit = 0.1283791670955126 + z * fit;
    return x * (1.0 + fence_f64(fit));
}

// erfc(x) for x >= 1/2. The polynomial is (x + 1) e^(x^2) erfc(x) up to 27, where the result is subnormal.
fn erfc_of_large(x: f64) -> f64 {
    if x > 26.6 { return 0.0; }
    let t = divide_f64(x - 3.0, x + 3.0);
    var fit = 5.433947311430375e-8 + t * (8.5526853123821e-9 + t * -7.404763777032138e-9);
    fit = 5.606057728061104e-8 + t * (-2.983872996039539e-7 + t * (-3.900950712877326e-8 + t * fit));
    fit = -8.991628856864874e-6 + t * (2.623511376299759e-7 + t * (1.5923786139342899e-6 + t * fit));
    fit = -2.0551561644631214e-5 + t * (5.611978896338307e-5 + t * (-1.5147510972654216e-6 + t * fit));
    fit = 0.001618569133568827 + t * (0.0006458142002321084 + t * (-0.0003672885472164178 + t * fit));
    fit = -0.023803913108671453 + t * (0.02195776401231639 + t * (-0.00975068929265976 + t * fit));
    fit = -0.23092733308380928 + t * (0.09902075367944013 + t * (-0.01023538889899968 + t * fit));
    fit = 0.7160046047255598 + t * fit;
    // Rounding x^2 would cost hundreds of ULP in the tail, so it stays in two parts.
    let head = leading_bits_f64(x, 26u);
    let n = round(x * x * -1.4426950408889634);
    let r = minus_multiple_of_ln2_f64(-head * head, n) - fence_f64(x - head) * fence_f64(x + head);
    return divide_f64(fit, x + 1.0) * times_power_of_two_f64(1.0 + expm1_near_zero_f64(r), i32(n));
}

fn erf_f64(x: f64) -> f64 {
    if isnan_f64(x) { return x; }
    if reaches_f64(x, 0) { return copysign_f64(1.0 - erfc_of_large(abs(x)), x); }
    return copysign_f64(erf_near_zero(x), x);
}

fn erfc_f64(x: f64) -> f64 {
    if isnan_f64(x) { return x; }
    if !reaches_f64(x, -1) { return 1.0 - erf_near_zero(x); }
    let tail = erfc_of_large(abs(x));
    return select(tail, 2.0 - tail, has_sign_bit(x));
}

// |x| mod |y| in last places of y, for normal |x| >= |y|. Long division, eleven bits a step, is exact.
fn significand_remainder_f64(x: f64, y: f64) -> u64 {
    let places = exponent_bits_f64(x) - exponent_bits_f64(y);
    var rest = (significand_bits_f64(x) << (places % 11u)) % significand_bits_f64(y);
    for (var i = 0u; i < places / 11u; i++) { rest = (rest << 11u) % significand_bits_f64(y); }
    return rest;
}

// `count` units of the last place of y.
fn last_places_of_f64(y: f64, count: u64) -> f64 {
    return fence_f64(f64(count) * 0x1p-52lf) * bitcast<f64>(bitcast<u64>(y) & 0x7ff0000000000000lu);
}

fn has_no_remainder_f64(x: f64, y: f64) -> bool { return !isfinite_f64(x) || isnan_f64(y) || counts_as_zero_f64(y); }

fn fmod_f64(x: f64, y: f64) -> f64 {
    if has_no_remainder_f64(x, y) { return quiet_nan_f64(); }
    if magnitude_bits_f64(x) < magnitude_bits_f64(y) { return x; }
    return copysign_f64(last_places_of_f64(y, significand_remainder_f64(x, y)), x);
}

fn remainder_f64(x: f64, y: f64) -> f64 {
    if has_no_remainder_f64(x, y) { return quiet_nan_f64(); }
    let opposed = has_sign_bit(x) != has_sign_bit(y) && !counts_as_zero_f64(x);
    if magnitude_bits_f64(x) < magnitude_bits_f64(y) { return copysign_f64(select(x, x + y, opposed), y); }
    let rest = significand_remainder_f64(x, y);
    return copysign_f64(last_places_of_f64(y, select(rest, significand_bits_f64(y) - rest, opposed && rest != 0)), y);
}

// The quotient that goes with the remainder: flooring x / y would give 1 // 0.1 as 10, not 9.
fn floor_divide_f64(x: f64, y: f64) -> f64 {
    if counts_as_zero_f64(y) { return x * copysign_f64(infinity_f64(), y); }
    if has_no_remainder_f64(x, y) { return quiet_nan_f64(); }
    // Scaling keeps the remainder of a tiny divisor from flushing.
    let scale = select(0x1p+53lf, 1.0lf, reaches_f64(y, -960) || reaches_f64(x, 960));
    let rest = fmod_f64(x * scale, y * scale);
    let wraps = magnitude_bits_f64(rest) != 0 && has_sign_bit(rest) != has_sign_bit(y);
    let quotient = divide_f64(x * scale - rest, y * scale) - select(0.0lf, 1.0lf, wraps);
    let whole = floor(quotient);
    let nearest = select(whole, whole + 1.0, isfinite_f64(whole) && quotient - whole > 0.5);
    return with_sign_flipped_f64(copysign_f64(nearest, x), has_sign_bit(y));
}
