{#- One element a thread, stored in the row that its own row is bound for; see src/ops/gather/place.rs. -#}
{%- let targets = io.direct()[0].id %}

@compute @workgroup_size({{ io.threads }})
fn run(thread: Thread, grid: Grid) {
    let index = group_of(grid) * {{ io.threads }}u + thread.index;
    if index >= p.rows * p.columns {
        return;
    }
    let column = along0(origin(), index % p.columns);
    let at = along1(column, index / p.columns);
    let row = read{{ targets }}(at.a{{ targets }});
    if row >= 0 {
        store(along1(column, min(u32(row), p.last)), compute(load(at)));
    }
}
