{#- What linear algebra's kernels start with: arithmetic in the first operand's type, real or complex. -#}
{%- let real = io.operands[0].real_type() %}
alias Real = {{ real }};
alias Number = {{ io.operands[0].ty }};

// No constant, since `naga` cannot do arithmetic on those of `f64`.
fn epsilon() -> Real { return Real({% if !io.operands[0].is_double() %}0x1p-23{% else %}0x1p-52{% endif %}); }

fn quotient(a: Real, b: Real) -> Real { return divide_{{ real }}(a, b); }
fn root(a: Real) -> Real { return sqrt_{{ real }}(a); }
fn hypotenuse(a: Real, b: Real) -> Real { return hypot_{{ real }}(a, b); }
fn not_a_number() -> Real { return quiet_nan{% if io.operands[0].is_double() %}_f64{% endif %}(); }
// A NaN makes these false, and is the larger of any two, whatever a compiler assumes.
fn is_finite(a: Real) -> bool { return isfinite_{{ real }}(a); }
fn at_most(a: Real, b: Real) -> bool { return less_equal_{{ real }}(a, b); }
fn under(a: Real, b: Real) -> bool { return less_{{ real }}(a, b); }
fn larger(a: Real, b: Real) -> Real { return maximum_{{ real }}(a, b); }
// The power of two that brings a number near 1, and its reciprocal.
fn scale_for(a: Real) -> Real { return power_of_two_{{ real }}(-exponent_{{ real }}(a)); }
fn unit_of(a: Real) -> Real { return power_of_two_{{ real }}(exponent_{{ real }}(a)); }
{% if io.operands[0].part().is_some() %}
fn number(a: Real) -> Number { return Number(a, Real(0)); }
fn real_of(z: Number) -> Real { return z.x; }
fn imaginary_of(z: Number) -> Real { return z.y; }
fn conjugate(z: Number) -> Number { return Number(z.x, -z.y); }
fn squared(z: Number) -> Real { return z.x * z.x + z.y * z.y; }
fn modulus(z: Number) -> Real { return hypotenuse(z.x, z.y); }
// LAPACK's cheaper measure, by which it pivots.
fn size_of(z: Number) -> Real { return abs(z.x) + abs(z.y); }
fn over_real(z: Number, a: Real) -> Number { return Number(quotient(z.x, a), quotient(z.y, a)); }
// For a number that is not zero, with its modulus.
fn phase_of(z: Number, size: Real) -> Number { return over_real(z, size); }
fn times(a: Number, b: Number) -> Number { return fma(Number(a.x), b, a.y * Number(-b.y, b.x)); }
fn plus_product(sum: Number, a: Number, b: Number) -> Number {
    return fma(Number(a.y), Number(-b.y, b.x), fma(Number(a.x), b, sum));
}
fn over(a: Number, b: Number) -> Number {
    let scale = scale_for(max(abs(b.x), abs(b.y)));
    let near = Number(fence_{{ real }}(b.x * scale), fence_{{ real }}(b.y * scale));
    // Without fused steps, a number over itself is exactly 1.
    let x = fence_{{ real }}(a.x * near.x) + fence_{{ real }}(a.y * near.y);
    let y = fence_{{ real }}(a.y * near.x) - fence_{{ real }}(a.x * near.y);
    return over_real(Number(x, y), fence_{{ real }}(b.x * near.x) + fence_{{ real }}(b.y * near.y));
}
{% else %}
fn number(a: Real) -> Number { return a; }
fn real_of(z: Number) -> Real { return z; }
fn imaginary_of(z: Number) -> Real { return Real(0); }
fn conjugate(z: Number) -> Number { return z; }
fn squared(z: Number) -> Real { return z * z; }
fn modulus(z: Number) -> Real { return abs(z); }
fn size_of(z: Number) -> Real { return abs(z); }
fn over_real(z: Number, a: Real) -> Number { return quotient(z, a); }
fn phase_of(z: Number, size: Real) -> Number { return select(Real(1), Real(-1), z < Real(0)); }
fn times(a: Number, b: Number) -> Number { return a * b; }
fn plus_product(sum: Number, a: Number, b: Number) -> Number { return fma(a, b, sum); }
fn over(a: Number, b: Number) -> Number { return quotient(a, b); }
{% endif %}
fn is_zero(z: Number) -> bool { return at_most(size_of(z), Real(0)); }

{% include "operands_by_name.wgsl" %}
