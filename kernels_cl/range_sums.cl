{#- One range's sum a thread, from levels of block sums. See src/ops/gather/range_sums.rs. -#}
{% include "operands.cl" %}
#define FAN {{ plan.fan }}u
typedef {% if io.direct()[0].overflow_is_undefined() %}unsigned {% endif %}{{ io.direct()[0].ty }} Sum;

INLINE Sum sum_between(BINDINGS, const uint level, const uint low, const uint high) {
    Sum sum = 0;
    for (uint k = low; k < high; k++) {
        sum += read0(BOUND, level + k * p.stride);
    }
    return sum;
}

KERNEL void run(BINDINGS) {
    const uint position = GROUP * 256 + THREAD;
    if (position >= p.sums) {
        return;
    }
    const At at = along0(p, origin(p), position);
    uint low = read1(BOUND, at.a1);
    uint high = min((uint)read2(BOUND, at.a2), p.terms);
    uint level = at.a0;
    Sum total = 0;
    for (uint count = p.terms; low < high; count /= FAN) {
        const uint first_whole = min((low + FAN - 1) / FAN * FAN, high);
        const uint last_whole = max(high / FAN * FAN, first_whole);
        total += sum_between(BOUND, level, low, first_whole) + sum_between(BOUND, level, last_whole, high);
        low = first_whole / FAN;
        high = last_whole / FAN;
        level += count * p.stride;
    }
    store(BOUND, at, compute(p, load(BOUND, at), total));
}
