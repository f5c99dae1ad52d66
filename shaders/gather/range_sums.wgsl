{#- Sums over ranges of an order, from the terms and their blocks; see src/ops/gather/range_sums.rs. -#}
{%- let ranges = io.direct()[0].id %}
{%- let order = io.direct()[1].id %}
{%- let ty = io.body.results[0].ty %}
alias Total = {% if plan.quads %}vec4<{{ ty }}>{% else %}{{ ty }}{% endif %};

fn range(k: u32) -> u32 {
    return u32(read{{ ranges }}(along2(origin(), k).a{{ ranges }}));
}

var<workgroup> partials: array<Total, {{ io.threads }}>;

@compute @workgroup_size({{ io.threads }})
fn run(@builtin(local_invocation_index) thread: u32, grid: Grid) {
    let group = group_of(grid);
    let team = p.lanes * p.column_lanes;
    let first_sum = (group / p.across) * ({{ io.threads }}u / team);
    if first_sum >= p.sums {
        return;
    }
    let sum = min(first_sum + thread / team, p.sums - 1u);
    let lane = (thread % team) / p.column_lanes;
    let column = (group % p.across) * p.column_lanes + thread % p.column_lanes;
    let at = along1(along0(origin(), sum), min(column, p.columns - 1u){% if plan.quads %} * 4u{% endif %});
    let x = load{% if plan.quads %}4{% endif %}(at);
    var total = Total();
    {%- if plan.blocks %}
    var low = sum * p.size;
    var high = min(low + p.size, p.terms);
    high = select(low, high, range(low) == range(high - 1u));
    {%- else %}
    var low = range(sum);
    var high = min(range(sum + 1u), p.terms);
    {%- endif %}
    {%- for level in io.direct().iter().skip(2) %}{% let is_first = loop.first %}
    {
        let first_whole = {% if loop.last %}high{% else %}min((low + p.fan - 1u) / p.fan * p.fan, high){% endif %};
        let last_whole = max(high / p.fan * p.fan, first_whole);
        let gap = last_whole - first_whole;
        for (var step = low + lane; step < high - gap; step += {{ self::IN_FLIGHT }}u * p.lanes) {
            // Repeating the last term spares a branch, which would keep the loads apart.
            {%- for n in 0..self::IN_FLIGHT %}
            let step{{ n }} = min(step + {{ n }}u * p.lanes, high - gap - 1u);
            var k{{ n }} = select(step{{ n }} + gap, step{{ n }}, step{{ n }} < first_whole);
            {%- if is_first %}
            k{{ n }} = min(u32(read{{ order }}(along2(origin(), k{{ n }}).a{{ order }})), p.terms - 1u);
            {%- endif %}
            let term{{ n }} = read{% if plan.quads %}4_{% endif %}{{ level.id }}(along2(at, k{{ n }}).a{{ level.id }});
            {%- endfor %}
            total += term0{% for n in 1..self::IN_FLIGHT %}
                + select(Total(), term{{ n }}, step + {{ n }}u * p.lanes < high - gap)
            {%- endfor %};
        }
        low = first_whole / p.fan;
        high = last_whole / p.fan;
    }
    {%- endfor %}

    for (var distance = p.lanes >> 1u; distance > 0u; distance >>= 1u) {
        // A lane hands its total on once, so no slot is written twice.
        if lane >= distance && lane < 2u * distance {
            partials[thread] = total;
        }
        workgroupBarrier();
        if lane < distance {
            total += partials[thread + distance * p.column_lanes];
        }
    }
    if lane == 0u && first_sum + thread / team < p.sums && column < p.columns {
        {%- if plan.quads %}
        store4(at{% for c in 0..4 %}, compute(x[{{ c }}], total[{{ c }}]){% endfor %});
        {%- else %}
        store(at, compute(x, total));
        {%- endif %}
    }
}
