{#- Rows that stay in registers through several reductions; see src/ops/reduce/rows. -#}
{{ io.operands_text()? }}
{%- let element = plan.element_text(io) %}
{%- let ty = element.results[0].ty %}
INLINE {{ ty }} element(BINDINGS, const Inputs x) {
    {%- for (variable, value) in element.statements %}
    const {{ variable.ty }} {{ variable.name }} = {{ value }};
    {%- endfor %}
    return {{ element.results[0].name }};
}
{% for stage in plan.stages %}{% let s = loop.index0 %}
{%- for (name, program) in stage %}{% let body = plan.text(program, io) %}
INLINE {{ ty }} {{ name }}{{ s }}(const Params p, const {{ ty }} a, const {{ ty }} b) {
    {%- for (variable, value) in body.statements %}
    const {{ variable.ty }} {{ variable.name }} = {{ value }};
    {%- endfor %}
    return {{ body.results[0].name }};
}
{% endfor %}
{%- endfor %}
KERNEL void run(BINDINGS) {
    // Exchanges use its two sides in turn, so one barrier each is enough.
    local {{ ty }} board[512];

    const uint first_row = GROUP * (256u >> p.shift);
    if (first_row >= p.rows) {
        return;
    }
    const uint lanes = 1u << p.shift;
    const uint lane = THREAD & (lanes - 1);
    const uint row = first_row + (THREAD >> p.shift);
    // Past the last row or the end of one, a thread loads the last again, which spares it a branch.
    const At start = along0(p, origin(p), min(row, p.rows - 1));
    {%- for i in 0..plan.loads %}
    {%- if plan.width == 4 %}
    const Inputs4 x{{ i }} = load4(BOUND, along1(p, start, min({{ i }} * lanes + lane, p.length - 1) * 4));
    {%- else %}
    const Inputs x{{ i }} = load(BOUND, along1(p, start, min({{ i }} * lanes + lane, p.length - 1)));
    {%- endif %}
    {%- endfor %}
    {%- for i in 0..plan.loads %}{% for k in 0..plan.width %}
    {{ ty }} v{{ i }}_{{ k }} = element(BOUND, x{{ i }}{% if plan.width == 4 %}.x{{ k }}{% endif %});
    {%- endfor %}{% endfor %}

    uint side = 0;
    {{ ty }} statistic = 0;
    {%- for s in 0..plan.stages.len() %}
    {
        {{ ty }} total = identity{{ s }}(p, statistic, statistic);
        {%- for i in 0..plan.loads %}
        {%- for k in 0..plan.width %}
        const {{ ty }} t{{ i }}_{{ k }} = term{{ s }}(p, v{{ i }}_{{ k }}, statistic);
        {%- endfor %}
        {%- if plan.width == 4 %}
        const {{ ty }} t{{ i }} = combine{{ s }}(p, combine{{ s }}(p, t{{ i }}_0, t{{ i }}_1), combine{{ s }}(p, t{{ i }}_2, t{{ i }}_3));
        {%- else %}
        const {{ ty }} t{{ i }} = t{{ i }}_0;
        {%- endif %}
        total = {{ i }} * lanes + lane < p.length ? combine{{ s }}(p, total, t{{ i }}) : total;
        {%- endfor %}
        // Each round joins up to four neighbouring totals, in the same order for all of their lanes.
        for (uint distance = 1; distance < lanes; distance *= 4) {
            board[side + THREAD] = total;
            barrier(CLK_LOCAL_MEM_FENCE);
            const uint first = side + (THREAD & ~((3 * distance) & (lanes - 1)));
            total = combine{{ s }}(p, board[first], board[first + distance]);
            if (2 * distance < lanes) {
                total = combine{{ s }}(p, total, combine{{ s }}(p, board[first + 2 * distance], board[first + 3 * distance]));
            }
            side ^= 256;
        }
        statistic = statistic{{ s }}(p, total, statistic);
        {%- for i in 0..plan.loads %}{% for k in 0..plan.width %}
        v{{ i }}_{{ k }} = update{{ s }}(p, v{{ i }}_{{ k }}, statistic);
        {%- endfor %}{% endfor %}
    }
    {%- endfor %}

    {%- if plan.reduces %}
    if (lane == 0 && row < p.rows) {
        store(BOUND, start, compute(p, load(BOUND, start), statistic));
    }
    {%- else %}
    {%- for i in 0..plan.loads %}
    if ({{ i }} * lanes + lane < p.length && row < p.rows) {
        const At at = along1(p, start, ({{ i }} * lanes + lane) * {{ plan.width }});
        {%- if plan.width == 4 %}
        const Inputs4 x = load4(BOUND, at);
        store4(BOUND, at{% for k in 0..4 %}, compute(p, x.x{{ k }}, v{{ i }}_{{ k }}){% endfor %});
        {%- else %}
        store(BOUND, at, compute(p, load(BOUND, at), v{{ i }}_0));
        {%- endif %}
    }
    {%- endfor %}
    {%- endif %}
}
