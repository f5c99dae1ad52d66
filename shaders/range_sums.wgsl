{#- Sums over ranges of an order, from the terms and their blocks; see src/ops/gather/range_sums.rs. -#}
{{ io.operands_text()? }}
{%- let ranges = io.direct()[0].id %}
{%- let order = io.direct()[1].id %}
{%- let ty = io.body.results[0].ty %}

fn range(k: u32) -> u32 {
    return u32(read{{ ranges }}(along2(origin(), k).a{{ ranges }}));
}

var<workgroup> partials: array<{{ ty }}, {{ 256 * plan.width }}>;

@compute @workgroup_size(256)
fn run(@builtin(local_invocation_index) thread: u32, grid: Grid) {
    let group = grid.group.y * grid.size.x + grid.group.x;
    let team = p.lanes * p.column_lanes;
    let first_sum = (group / p.across) * (256u / team);
    if first_sum >= p.sums {
        return;
    }
    let sum = min(first_sum + thread / team, p.sums - 1u);
    let lane = (thread % team) / p.column_lanes;
    {%- for c in 0..plan.width %}
    let column{{ c }} = ((group % p.across) * {{ plan.width }}u + {{ c }}u) * p.column_lanes + thread % p.column_lanes;
    let at{{ c }} = along1(along0(origin(), sum), min(column{{ c }}, p.columns - 1u));
    var total{{ c }} = {{ ty }}();
    {%- endfor %}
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
            {%- endfor %}
            {%- for c in 0..plan.width %}
            total{{ c }} += {% for n in 0..self::IN_FLIGHT %}{% if n > 0 %}
                + {% endif %}select({{ ty }}(), read{{ level.id }}(along2(at{{ c }}, k{{ n }}).a{{ level.id }}), step + {{ n }}u * p.lanes < high - gap)
            {%- endfor %};
            {%- endfor %}
        }
        low = first_whole / p.fan;
        high = last_whole / p.fan;
    }
    {%- endfor %}

    for (var distance = p.lanes >> 1u; distance > 0u; distance >>= 1u) {
        // A lane hands its totals on once, so no slot is written twice.
        if lane >= distance && lane < 2u * distance {
            {%- for c in 0..plan.width %}
            partials[{{ c * 256 }}u + thread] = total{{ c }};
            {%- endfor %}
        }
        workgroupBarrier();
        if lane < distance {
            {%- for c in 0..plan.width %}
            total{{ c }} += partials[{{ c * 256 }}u + thread + distance * p.column_lanes];
            {%- endfor %}
        }
    }
    {%- for c in 0..plan.width %}
    if lane == 0u && first_sum + thread / team < p.sums && column{{ c }} < p.columns {
        store(at{{ c }}, compute(load(at{{ c }}), total{{ c }}));
    }
    {%- endfor %}
}
