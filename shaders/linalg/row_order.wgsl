{#- For each row, the one that a list of swaps brings there. See src/ops/linalg/lu.rs. -#}
{% include "operands_by_name.wgsl" %}
@compute @workgroup_size({{ io.threads }})
fn run(thread: Thread, grid: Grid) {
    let index = group_of(grid) * {{ io.threads }}u + thread.index;
    member = index / p.rows;
    if member >= p.batch {
        return;
    }
    var source = i32(index % p.rows);
    for (var k = i32(p.swaps) - 1; k >= 0; k--) {
        let partner = pivots(u32(k), 0u);
        source = select(select(source, k, source == partner), partner, source == k);
    }
    set_order(index % p.rows, 0u, source);
}
