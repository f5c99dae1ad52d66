{#- Counts the digits in one tile; see src/ops/ordered/sort/radix.rs. -#}
{% include "sort_digits.wgsl" %}

// Eight copies of each counter, in different banks, so that a common digit does not make threads queue.
var<workgroup> counters: array<atomic<u32>, 8 * 257>;

@compute @workgroup_size({{ io.threads }})
fn run(@builtin(local_invocation_index) thread: u32, grid: Grid) {
    let group = group_of(grid);
    if group >= p.rows * p.tiles {
        return;
    }
    let row = along0(origin(), group / p.tiles);
    let first = (group % p.tiles) * p.tile;
    let tile = along1(row, first);
    let count = min(p.tile, p.length - first);
    {%- for i in 0..self::ITEMS %}
    let digit{{ i }} = digit_of(fetch(tile, {{ i * io.threads }}u + thread, count));
    {%- endfor %}

    for (var copy = 0u; copy < 8u; copy++) {
        atomicStore(&counters[copy * 257u + thread], 0u);
    }
    workgroupBarrier();
    {%- for i in 0..self::ITEMS %}
    if {{ i * io.threads }}u + thread < count {
        atomicAdd(&counters[(thread & 7u) * 257u + digit{{ i }}], 1u);
    }
    {%- endfor %}
    workgroupBarrier();
    var total = 0u;
    for (var copy = 0u; copy < 8u; copy++) {
        total += atomicLoad(&counters[copy * 257u + thread]);
    }
    store(along2(row, thread * p.digit_step + group % p.tiles * p.tile_step), Results(total));
}
