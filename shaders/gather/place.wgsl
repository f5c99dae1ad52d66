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
    // A negative position is a large one here.
    let row = bitcast<u32>(read{{ targets }}(at.a{{ targets }})) + index / p.columns * p.step;
    if row <= p.last {
        store(along1(column, row), compute(load(at)));
    }
}
