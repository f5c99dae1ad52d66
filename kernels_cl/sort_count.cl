{#- Counts the digits in one tile; see src/ops/ordered/sort/radix.rs. -#}
{% include "sort_digits.cl" %}

KERNEL void run(BINDINGS) {
    // Eight copies of each counter, in different banks, so that a common digit does not make threads queue.
    local uint counters[8 * 257];

    if (GROUP >= p.rows * p.tiles) {
        return;
    }
    const At row = along0(p, origin(p), GROUP / p.tiles);
    const uint first = (GROUP % p.tiles) * p.tile;
    const At tile = along1(p, row, first);
    const uint count = min(p.tile, p.length - first);
    {%- for i in 0..self::ITEMS %}
    const uint digit{{ i }} = digit_of(BOUND, fetch(BOUND, tile, {{ i * 256 }} + THREAD, count));
    {%- endfor %}

    for (uint copy = 0; copy < 8; copy++) {
        counters[copy * 257 + THREAD] = 0;
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    {%- for i in 0..self::ITEMS %}
    if ({{ i * 256 }} + THREAD < count) {
        atomic_inc(&counters[(THREAD & 7) * 257 + digit{{ i }}]);
    }
    {%- endfor %}
    barrier(CLK_LOCAL_MEM_FENCE);
    Results total = {0};
    for (uint copy = 0; copy < 8; copy++) {
        total.y0 += counters[copy * 257 + THREAD];
    }
    store(BOUND, along2(p, row, THREAD * p.digit_step + GROUP % p.tiles * p.tile_step), total);
}
