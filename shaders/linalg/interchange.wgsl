{#- Applies a run of row swaps at once: a thread finds what ends up in one of the rows that they touch. See
    src/ops/linalg/lu.rs. -#}
{% include "operands_by_name.wgsl" %}
var<workgroup> partners: array<u32, {{ io.threads / 2 }}>;

@compute @workgroup_size({{ io.threads }})
fn run(thread: Thread, grid: Grid) {
    let shares = (p.columns + {{ plan.columns - 1 }}u) / {{ plan.columns }}u;
    let group = group_of(grid);
    if group / shares >= p.batch {
        return;
    }
    member = group / shares;
    let first = group % shares * {{ plan.columns }}u;
    let t = thread.index;
    if t < p.swaps {
        partners[t] = u32(pivots(p.top + t, 0u));
    }
    workgroupBarrier();
    let swap = t % p.swaps;
    let is_partner = t >= p.swaps;
    let row = select(p.top + swap, partners[swap], is_partner);
    var is_mine = !is_partner | ((t < 2u * p.swaps) & (row >= p.top + p.swaps));
    var source = row;
    for (var left = p.swaps; left > 0u; left--) {
        let k = left - 1u;
        let partner = partners[k];
        source = select(select(source, p.top + k, source == partner), partner, source == p.top + k);
        is_mine &= !(is_partner & (k < swap) & (partner == row));
    }
    {%- for c in 0..plan.columns %}
    let moved{{ c }} = a(source, min(first + {{ c }}u, p.columns - 1u));
    {%- endfor %}
    storageBarrier();
    {%- for c in 0..plan.columns %}
    if is_mine & (source != row) & (first + {{ c }}u < p.columns) {
        set_a(row, first + {{ c }}u, moved{{ c }});
    }
    {%- endfor %}
}
