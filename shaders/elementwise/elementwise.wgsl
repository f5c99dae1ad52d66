{#- Four elements a thread, with all loads ahead of all stores. See src/ops/fused. -#}

@compute @workgroup_size({{ io.threads }})
fn run(thread: Thread, grid: Grid) {
    let group = group_of(grid);
{%- if plan.stores_quads() %}
    let first = (group * {{ io.threads }}u + thread.index) * 4u;
    if first >= p.columns {
        return;
    }
    let at = along0(origin(), first);
    {%- if io.loads_quads() %}
    let x = load4(at);
    {%- else %}
    let x = array(
        load(at),
        {%- for k in 1..4 %}
        load(along0(origin(), min(first + {{ k }}u, p.columns - 1u))),
        {%- endfor %}
    );
    {%- endif %}
    store4(at, compute(x[0]), compute(x[1]), compute(x[2]), compute(x[3]));
{%- else %}
    // Neighbouring threads take neighbouring columns, so their single loads coalesce.
    let lanes = 1u << p.shift;
    let row = (group / p.blocks) * ({{ io.threads }}u >> p.shift) + (thread.index >> p.shift);
    let column = (group % p.blocks) * lanes * 4u + (thread.index & (lanes - 1u));
    if row >= p.rows || column >= p.columns {
        return;
    }
    let start = along0(origin(), row);
    // Past the end of the row a thread repeats its first element, which spares it a branch.
    {%- for k in 0..4 %}
    let at{{ k }} = along1(start, select(column, column + {{ k }}u * lanes, column + {{ k }}u * lanes < p.columns));
    let x{{ k }} = load(at{{ k }});
    {%- endfor %}
    {%- for k in 0..4 %}
    store(at{{ k }}, compute(x{{ k }}));
    {%- endfor %}
{%- endif %}
}
