{#- Sums over ranges of an order, from the terms and their blocks; see src/ops/gather/range_sums.rs. -#}
{{ io.operands_text()? }}
{%- let ranges = io.direct()[0].id %}
{%- let order = io.direct()[1].id %}
{%- let ty = io.body.results[0].ty %}
{%- decl sign %}{% if io.outputs()[0].overflow_is_undefined() %}{% let sign = "u" %}{% else %}{% let sign = "" %}{% endif %}
{%- decl four %}{% if plan.quads %}{% let four = "4" %}{% else %}{% let four = "" %}{% endif %}
// Signed integers are added as unsigned ones, which wrap.
typedef {{ sign }}{{ ty }}{{ four }} Total;

INLINE uint range(BINDINGS, const uint k) {
    return read{{ ranges }}(BOUND, along2(p, origin(p), k).a{{ ranges }});
}

KERNEL void run(BINDINGS) {
    local Total partials[256];

    const uint team = p.lanes * p.column_lanes;
    const uint first_sum = (GROUP / p.across) * (256 / team);
    if (first_sum >= p.sums) {
        return;
    }
    const uint sum = min(first_sum + THREAD / team, p.sums - 1);
    const uint lane = (THREAD % team) / p.column_lanes;
    const uint column = (GROUP % p.across) * p.column_lanes + THREAD % p.column_lanes;
    const At at = along1(p, along0(p, origin(p), sum), min(column, p.columns - 1){% if plan.quads %} * 4{% endif %});
    const Inputs{{ four }} x = load{{ four }}(BOUND, at);
    Total total = 0;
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
            const Total term{{ n }} =
                as_{{ sign }}{{ ty }}{{ four }}(read{% if plan.quads %}4_{% endif %}{{ level.id }}(BOUND, along2(p, at, k{{ n }}).a{{ level.id }}));
            {%- endfor %}
            total += term0{% for n in 1..self::IN_FLIGHT %}
                + (step + {{ n }} * p.lanes < high - gap ? term{{ n }} : (Total)0)
            {%- endfor %};
        }
        low = first_whole / p.fan;
        high = last_whole / p.fan;
    }
    {%- endfor %}

    for (uint distance = p.lanes >> 1; distance > 0; distance >>= 1) {
        // A lane hands its total on once, so no slot is written twice.
        if (lane >= distance && lane < 2 * distance) {
            partials[THREAD] = total;
        }
        barrier(CLK_LOCAL_MEM_FENCE);
        if (lane < distance) {
            total += partials[THREAD + distance * p.column_lanes];
        }
    }
    if (lane == 0 && first_sum + THREAD / team < p.sums && column < p.columns) {
        {%- if plan.quads %}
        store4(BOUND, at{% for c in 0..4 %}, compute(p, x.x{{ c }}, total.s{{ c }}){% endfor %});
        {%- else %}
        store(BOUND, at, compute(p, x, total));
        {%- endif %}
    }
}
