// Scalar functions that OpenCL C lacks, or defines differently from NumPy.
//
// Blank lines separate blocks. A block defines one name, after the blocks that it uses, and a kernel gets only the
// blocks that it needs. A block with a line `for T in ...` is repeated for those types; `specialise` in
// src/codegen/text.rs lists the placeholders.

// The built-in gives 0 for NaN.
// for T in f32 f64
{C} sign_{T}({C} x) { return isnan(x) ? x : ({C})((x > 0) - (x < 0)); }

// The built-ins drop NaN.
// for T in f32 f64
{C} maximum_{T}({C} x, {C} y) { return (x > y || isnan(x)) ? x : y; }

// for T in f32 f64
{C} minimum_{T}({C} x, {C} y) { return (x < y || isnan(x)) ? x : y; }

// for T in f32 f64
{C} remainder_{T}({C} x, {C} y) {
    const {C} rest = fmod(x, y);
    return copysign((rest != 0 && signbit(rest) != signbit(y)) ? rest + y : rest, y);
}

// The quotient that goes with the remainder: flooring x / y would give 1 // 0.1 as 10, not 9.
// for T in f32 f64
{C} floor_divide_{T}({C} x, {C} y) {
    if (y == 0) return x / y;
    const {C} rest = fmod(x, y);
    const {C} quotient = (x - rest) / y - (rest != 0 && signbit(rest) != signbit(y));
    const {C} whole = floor(quotient);
    return copysign(quotient - whole > 0.5f ? whole + 1 : whole, ({C})(signbit(x) != signbit(y) ? -1 : 1));
}

// PoCL's built-in overflows a little early.
double exp_f64(double x) { return x > 709.0 ? exp(x - 1.0) * M_E : exp(x); }

// PoCL's built-ins fail between the overflow of exp(x) and that of half of it.
double cosh_f64(double x) {
    if (!(fabs(x) > 709.0)) return cosh(x);
    const double root = exp(0.5 * fabs(x));
    return 0.5 * root * root;
}

double sinh_f64(double x) { return fabs(x) > 709.0 ? copysign(cosh_f64(x), x) : sinh(x); }

// NVIDIA's built-in misses some exact powers, such as 10^17, by a bit. Past the 33rd, only those of 2 are exact.
double pow_f64(double x, double y) {
    double power = x;
    bool is_exact = y >= 1.0 && y <= 33.0 && y == floor(y);
    for (double left = y; is_exact && left > 1.0; left -= 1.0) {
        const double next = power * x;
        is_exact = isnormal(next) && fma(power, x, -next) == 0.0;
        power = next;
    }
    return is_exact ? power : x == 2.0 ? exp2(y) : pow(x, y);
}

// NVIDIA's built-in misses some powers of two by a bit.
double log2_f64(double x) {
    int exponent;
    return frexp(x, &exponent) == 0.5 ? exponent - 1 : log2(x);
}

// The exponent, within the range whose powers of two have normal reciprocals. It is 0 for zero, infinity and NaN.
int exponent_f32(float x) { return x == 0 || !isfinite(x) ? 0 : clamp((as_int(x) >> 23 & 0xff) - 127, -126, 126); }

int exponent_f64(double x) {
    return x == 0 || !isfinite(x) ? 0 : clamp((int)(as_long(x) >> 52 & 0x7ff) - 1023, -1022, 1022);
}

float power_of_two_f32(int n) { return as_float((clamp(n, -126, 126) + 127) << 23); }

double power_of_two_f64(int n) { return as_double((long)(clamp(n, -1022, 1022) + 1023) << 52); }

// Two parts of a sum of exponentials that keeps one term of 1 apart; see src/ops/elementwise/maths.rs.
// for T in f32 f64
{C} apart_add_{T}({C} x, {C} y) {
    const {UC} sign = ({UC})1 << ({BITS} - 1);
    const {C} second_one = (as_{UC}(x) & as_{UC}(y)) >= sign ? 1 : 0;
    return as_{C}(as_{UC}(fabs(x) + fabs(y) + second_one) | ((as_{UC}(x) | as_{UC}(y)) & sign));
}

// for T in f32 f64
{C} apart_log_{T}({C} x) { return log1p(signbit(x) ? -x : x - 1); }
