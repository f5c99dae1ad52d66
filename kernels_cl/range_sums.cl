{#- Sums over ranges of an order, from the terms and their blocks; see src/ops/gather/range_sums.rs. -#}
{{ io.operands_text()? }}
{%- let ranges = io.direct()[0].id %}
{%- let order = io.direct()[1].id %}
{%- let ty = io.body.results[0].ty %}
// Signed integers are added as unsigned ones, which wrap.
typedef {% if io.outputs()[0].overflow_is_undefined() %}u{% endif %}{{ ty }} Total;

INLINE uint range(BINDINGS, const uint k) {
    return read{{ ranges }}(BOUND, along2(p, origin(p), k).a{{ ranges }});
}

KERNEL void run(BINDINGS) {
    local Total partials[{{ 256 * plan.width }}];

    const uint team = p.lanes * p.column_lanes;
    const uint first_sum = (GROUP / p.across) * (256 / team);
    if (first_sum >= p.sums) {
        return;
    }
    const uint sum = min(first_sum + THREAD / team, p.sums - 1);
    const uint lane = (THREAD % team) / p.column_lanes;
    {%- for c in 0..plan.width %}
    const uint column{{ c }} = ((GROUP % p.across) * {{ plan.width }} + {{ c }}) * p.column_lanes + THREAD % p.column_lanes;
    const At at{{ c }} = along1(p, along0(p, origin(p), sum), min(column{{ c }}, p.columns - 1));
    Total total{{ c }} = 0;
    {%- endfor %}
    {%- if plan.blocks %}
    uint low = sum * p.size;
    uint high = min(low + p.size, p.terms);
    high = range(BOUND, low) == range(BOUND, high - 1) ? high : low;
    {%- else %}
    uint low = range(BOUND, sum);
    uint high = min(range(BOUND, sum + 1), p.terms);
    {%- endif %}
    {%- for level in io.direct().iter().skip(2) %}{% let is_first = loop.first %}
    {
        const uint first_whole = {% if loop.last %}high{% else %}min((low + p.fan - 1) / p.fan * p.fan, high){% endif %};
        const uint last_whole = max(high / p.fan * p.fan, first_whole);
        const uint gap = last_whole - first_whole;
        for (uint step = low + lane; step < high - gap; step += {{ self::IN_FLIGHT }} * p.lanes) {
            // Repeating the last term spares a branch, which would keep the loads apart.
            {%- for n in 0..self::IN_FLIGHT %}
            const uint step{{ n }} = min(step + {{ n }} * p.lanes, high - gap - 1);
            uint k{{ n }} = step{{ n }} < first_whole ? step{{ n }} : step{{ n }} + gap;
            {%- if is_first %}
            k{{ n }} = min((uint)read{{ order }}(BOUND, along2(p, origin(p), k{{ n }}).a{{ order }}), p.terms - 1);
            {%- endif %}
            {%- for c in 0..plan.width %}
            const Total term{{ n }}_{{ c }} = read{{ level.id }}(BOUND, along2(p, at{{ c }}, k{{ n }}).a{{ level.id }});
            {%- endfor %}{% endfor %}
            {%- for c in 0..plan.width %}
            total{{ c }} += term0_{{ c }}{% for n in 1..self::IN_FLIGHT %}
                + (step + {{ n }} * p.lanes < high - gap ? term{{ n }}_{{ c }} : 0)
            {%- endfor %};
            {%- endfor %}
        }
        low = first_whole / p.fan;
        high = last_whole / p.fan;
    }
    {%- endfor %}

    for (uint distance = p.lanes >> 1; distance > 0; distance >>= 1) {
        // A lane hands its totals on once, so no slot is written twice.
        if (lane >= distance && lane < 2 * distance) {
            {%- for c in 0..plan.width %}
            partials[{{ c * 256 }} + THREAD] = total{{ c }};
            {%- endfor %}
        }
        barrier(CLK_LOCAL_MEM_FENCE);
        if (lane < distance) {
            {%- for c in 0..plan.width %}
            total{{ c }} += partials[{{ c * 256 }} + THREAD + distance * p.column_lanes];
            {%- endfor %}
        }
    }
    {%- for c in 0..plan.width %}
    if (lane == 0 && first_sum + THREAD / team < p.sums && column{{ c }} < p.columns) {
        store(BOUND, at{{ c }}, compute(p, load(BOUND, at{{ c }}), total{{ c }}));
    }
    {%- endfor %}
}
