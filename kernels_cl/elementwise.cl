{#- Four elements a thread, with all loads ahead of all stores. See src/ops/fused. -#}
KERNEL void run(BINDINGS) {
{%- if plan.stores_quads() %}
    const uint first = (GROUP * {{ io.threads }} + THREAD) * 4;
    if (first >= p.columns) {
        return;
    }
    const At at = along0(BOUND, origin(BOUND), first);
    {%- if io.loads_quads() %}
    const Inputs4 x = load4(BOUND, at);
    {%- else %}
    const Inputs4 x = { {
        load(BOUND, at),
        {%- for k in 1..4 %}
        load(BOUND, along0(BOUND, origin(BOUND), min(first + {{ k }}, p.columns - 1))),
        {%- endfor %}
    } };
    {%- endif %}
    store4(BOUND, at, compute(BOUND, x.e[0]), compute(BOUND, x.e[1]), compute(BOUND, x.e[2]), compute(BOUND, x.e[3]));
{%- else %}
    // Neighbouring threads take neighbouring columns, so their single loads coalesce.
    const uint lanes = 1u << p.shift;
    const uint row = (GROUP / p.blocks) * ({{ io.threads }}u >> p.shift) + (THREAD >> p.shift);
    const uint column = (GROUP % p.blocks) * lanes * 4 + (THREAD & (lanes - 1));
    if (row >= p.rows || column >= p.columns) {
        return;
    }
    const At start = along0(BOUND, origin(BOUND), row);
    // Past the end of the row a thread repeats its first element, which spares it a branch.
    {%- for k in 0..4 %}
    const At at{{ k }} = along1(BOUND, start, column + {{ k }} * lanes < p.columns ? column + {{ k }} * lanes : column);
    const Inputs x{{ k }} = load(BOUND, at{{ k }});
    {%- endfor %}
    {%- for k in 0..4 %}
    store(BOUND, at{{ k }}, compute(BOUND, x{{ k }}));
    {%- endfor %}
{%- endif %}
}
