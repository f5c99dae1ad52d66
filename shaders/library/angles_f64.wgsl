// The circular functions of f64 and their inverses, which continue math_f64.wgsl.

// The high half of a 128-bit product.
fn multiply_high_u64(a: u64, b: u64) -> u64 {
    let low = 0xfffffffflu;
    let first = (a >> 32u) * (b & low) + (((a & low) * (b & low)) >> 32u);
    let second = (a & low) * (b >> 32u) + (first & low);
    return (a >> 32u) * (b >> 32u) + (first >> 32u) + (second >> 32u);
}

// The 64 bits that start `shift` (0 to 63) bits into the pair.
fn bits_within(high: u64, low: u64, shift: u32) -> u64 { return (high << shift) | ((low >> 1u) >> (63u - shift)); }

// The binary digits of 2 / pi, after 64 places before the point.
const TWO_OVER_PI_DIGITS = array<u64, 20>(
    0x0000000000000000lu, 0xa2f9836e4e441529lu, 0xfc2757d1f534ddc0lu, 0xdb6295993c439041lu, 0xfe5163abdebbc561lu,
    0xb7246e3a424dd2e0lu, 0x06492eea09d1921clu, 0xfe1deb1cb129a73elu, 0xe88235f52ebb4484lu, 0xe99c7026b45f7e41lu,
    0x3991d639835339f4lu, 0x9c845f8bbdf9283blu, 0x1ff897ffde05980flu, 0xef2f118b5a0a6d1flu, 0x6d367ecf27cb09b7lu,
    0x4f463f669e5fea2dlu, 0x7527bac7ebe5f17blu, 0x3d0739f78a5292ealu, 0x6bfb5fb11f8d5d08lu, 0x56033046fc7b6bablu,
);

// Payne and Hanek's reduction: of 2 / pi, only the 192 bits matter that give the last two whole bits and the fraction.
fn large_quarter_turns_f64(x: f64) -> vec2<f64> {
    let significand = significand_bits_f64(x);
    let start = exponent_bits_f64(x) - 1013u;
    let k = start / 64u;
    let first = bits_within(TWO_OVER_PI_DIGITS[k], TWO_OVER_PI_DIGITS[k + 1u], start % 64u);
    let second = bits_within(TWO_OVER_PI_DIGITS[k + 1u], TWO_OVER_PI_DIGITS[k + 2u], start % 64u);
    let third = bits_within(TWO_OVER_PI_DIGITS[k + 2u], TWO_OVER_PI_DIGITS[k + 3u], start % 64u);
    let low = significand * second + multiply_high_u64(significand, third);
    let high = significand * first + multiply_high_u64(significand, second) + u64(low < significand * second);
    // Past half a turn, measure back from the next one.
    let backward = (high >> 61u) & 1;
    let fraction = vec2(bits_within(high, low, 2u), low << 2u) ^ vec2(0 - backward);
    let upper = u32(fraction.x >> 32u);
    let zeros = select(countLeadingZeros(upper), 32u + countLeadingZeros(u32(fraction.x) | 1u), upper == 0u);
    let quarter_pi = 0xc90fdaa22168c235lu;
    let angle = f64(multiply_high_u64(bits_within(fraction.x, fraction.y, zeros), quarter_pi));
    let scaled = times_power_of_two_f64(angle, -63 - i32(zeros));
    return vec2(with_sign_flipped_f64(scaled, backward == 1), f64(u32((high >> 62u) + backward)));
}

// (r, n) such that |x| = r + n pi / 2 up to whole turns, with |r| <= pi / 4.
fn quarter_turns_f64(x: f64) -> vec2<f64> {
    if reaches_f64(x, 20) { return large_quarter_turns_f64(x); }
    // pi / 2 in four parts, three of them short enough for exact products.
    let n = round(abs(x) * 0.6366197723675814);
    let r = fence_f64(fence_f64(abs(x) - n * 0x1.921fb544p+0lf) - n * 0x1.0b4611a6p-34lf);
    return vec2(fence_f64(fence_f64(r - n * 0x1.3198a2ep-69lf) - n * 8.4784276603689e-32), n);
}

// sin(r) for |r| <= 0.787.
fn sin_near_zero(r: f64) -> f64 {
    let z = r * r;
    var fit = -2.505210619936182e-8 + z * (1.6058526388142101e-10 + z * -7.586389554705215e-13);
    fit = 0.008333333333333331 + z * (-0.0001984126984126494 + z * (2.7557319219243677e-6 + z * fit));
    fit = -0.16666666666666666 + z * fit;
    return r + r * z * fit;
}

// cos(r) for z = r^2 <= 0.62.
fn cos_near_zero(z: f64) -> f64 {
    var fit = -2.755731724172776e-7 + z * (2.0876140031390975e-9 + z * -1.138218421447753e-11);
    fit = 0.041666666666666664 + z * (-0.0013888888888887359 + z * (2.48015872987077e-5 + z * fit));
    return 1.0 + z * (-0.5 + z * fit);
}

// sin(r + turns pi / 2).
fn sine_after_turns_f64(r: f64, turns: u32) -> f64 {
    let value = select(sin_near_zero(r), cos_near_zero(r * r), (turns & 1u) != 0u);
    return with_sign_flipped_f64(value, (turns & 2u) != 0u);
}

fn sin_f64(x: f64) -> f64 {
    let angle = quarter_turns_f64(x);
    let result = with_sign_flipped_f64(sine_after_turns_f64(angle.x, u32(angle.y)), has_sign_bit(x));
    return select(quiet_nan_f64(), result, isfinite_f64(x));
}

fn cos_f64(x: f64) -> f64 {
    let angle = quarter_turns_f64(x);
    return select(quiet_nan_f64(), sine_after_turns_f64(angle.x, u32(angle.y) + 1u), isfinite_f64(x));
}

fn tan_f64(x: f64) -> f64 {
    let angle = quarter_turns_f64(x);
    let turns = u32(angle.y);
    let ratio = divide_f64(sine_after_turns_f64(angle.x, turns), sine_after_turns_f64(angle.x, turns + 1u));
    return select(quiet_nan_f64(), with_sign_flipped_f64(ratio, has_sign_bit(x)), isfinite_f64(x));
}

// asin(a) for a <= 1/2, where the polynomial fits; above that, acos(a) / 2 = asin(sqrt((1 - a) / 2)).
fn folded_asin_f64(a: f64) -> f64 {
    let z = select(a * a, fence_f64(0.5 - 0.5 * a), a > 0.5);
    let s = select(a, sqrt_f64(z), a > 0.5);
    var fit = 0.01740087944269402 + z * (-0.014851887071247204 + z * 0.028757851367421566);
    fit = 0.011479177415184906 + z * (0.01032281435018578 + z * (0.005457506718640358 + z * fit));
    fit = 0.02237217294214989 + z * (0.017352392720869973 + z * (0.013971212973552933 + z * fit));
    fit = 0.07499999999998433 + z * (0.04464285714635543 + z * (0.030381944138531247 + z * fit));
    fit = 0.16666666666666669 + z * fit;
    return fence_f64(s + s * z * fit);
}

fn is_past_one(x: f64) -> bool { return magnitude_bits_f64(x) > 0x3ff0000000000000lu; }

fn asin_f64(x: f64) -> f64 {
    let folded = folded_asin_f64(abs(x));
    let result = copysign_f64(select(folded, 1.5707963267948966 - 2.0 * folded, abs(x) > 0.5), x);
    return select(result, quiet_nan_f64(), is_past_one(x));
}

fn acos_f64(x: f64) -> f64 {
    let folded = folded_asin_f64(abs(x));
    let outer = select(2.0 * folded, 3.141592653589793 - 2.0 * folded, x < 0.0);
    let result = select(1.5707963267948966 - copysign_f64(folded, x), outer, abs(x) > 0.5);
    return select(result, quiet_nan_f64(), is_past_one(x));
}

// atan(t) for |t| <= 1/2.
fn atan_near_zero(t: f64) -> f64 {
    let z = t * t;
    var fit = -0.03806653672057366 + z * (0.025006503566489507 + z * -0.009215792047089858);
    fit = 0.05879578429582425 + z * (-0.05240099507994713 + z * (0.04628024868570153 + z * fit));
    fit = -0.09090908620322523 + z * (0.07692294712540285 + z * (-0.06666435677235948 + z * fit));
    fit = 0.19999999999999488 + z * (-0.14285714285599188 + z * (0.11111111100917376 + z * fit));
    fit = -0.3333333333333333 + z * fit;
    return fence_f64(t + t * z * fit);
}

fn atan2_f64(y: f64, x: f64) -> f64 {
    let steep = magnitude_bits_f64(y) > magnitude_bits_f64(x);
    var t = divide_f64(abs(select(y, x, steep)), abs(select(x, y, steep)));
    t = select(select(t, 1.0lf, isinf_f64(x) & isinf_f64(y)), 0.0lf, counts_as_zero_f64(x) & counts_as_zero_f64(y));
    // atan(t) = pi / 4 + atan((t - 1) / (t + 1)).
    var angle = atan_near_zero(select(t, divide_f64(t - 1.0, t + 1.0), t > 0.5));
    angle = select(angle, 0.7853981633974483 + angle, t > 0.5);
    angle = select(angle, 1.5707963267948966 - angle, steep);
    angle = select(angle, 3.141592653589793 - angle, has_sign_bit(x));
    return select(copysign_f64(angle, y), quiet_nan_f64(), either_is_nan_f64(x, y));
}

fn atan_f64(x: f64) -> f64 { return atan2_f64(x, 1.0); }
