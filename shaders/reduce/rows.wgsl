{#- Rows that stay in registers through several reductions; see src/ops/reduce/rows. -#}
{%- let ty = io.type_of("element") %}
// Exchanges use its two sides in turn, so one barrier each is enough.
var<workgroup> board: array<{{ ty }}, {{ 2 * io.threads }}>;

{%- macro fetch() %}
    {%- for i in 0..plan.loads %}
    let x{{ i }} = load{% if plan.width == 4 %}4{% endif %}(along1(start, min({{ i }}u * lanes + place, p.length - 1u) * {{ plan.width }}u));
    {%- endfor %}
    {%- for i in 0..plan.loads %}{% for k in 0..plan.width %}
    var v{{ i }}_{{ k }} = element(x{{ i }}{% if plan.width == 4 %}[{{ k }}]{% endif %});
    {%- endfor %}{% endfor %}
{%- endmacro %}
{%- macro update(stage) %}
        {%- for i in 0..plan.loads %}{% for k in 0..plan.width %}
        v{{ i }}_{{ k }} = update{{ stage }}(v{{ i }}_{{ k }}, found{{ stage }});
        {%- endfor %}{% endfor %}
{%- endmacro %}
{#- Opens a block that has a lane's elements after so many stages. #}
{%- macro turn(stages) %}
    {%- if plan.is_streamed %}
    for (var first = 0u; first < p.length; first += {{ plan.loads }}u * lanes) {
        let place = first + lane;
        {%- call fetch() %}{% endcall %}
        {%- for earlier in 0..stages.clone() %}{% call update(earlier) %}{% endcall %}{% endfor %}
    {%- else %}
    {
    {%- endif %}
{%- endmacro %}

@compute @workgroup_size({{ io.threads }})
{%- if let Some(size) = plan.subgroup %}
fn run(@builtin(subgroup_id) subgroup: u32, @builtin(subgroup_invocation_id) member: u32, grid: Grid) {
    let thread = subgroup * {{ size }}u + member;
{%- else %}
fn run(@builtin(local_invocation_index) thread: u32, grid: Grid) {
{%- endif %}
    let first_row = group_of(grid) * ({{ io.threads }}u >> p.shift);
    if first_row >= p.rows {
        return;
    }
    let lanes = 1u << p.shift;
    let lane = thread & (lanes - 1u);
    let row = first_row + (thread >> p.shift);
    // Past the last row or the end of one, a thread loads the last again, which spares it a branch.
    let start = along0(origin(), min(row, p.rows - 1u));
    {%- if !plan.is_streamed %}
    let place = lane;
    {%- call fetch() %}{% endcall %}
    {%- endif %}

    var side = 0u;
    var statistic = {{ ty }}();
    {%- for s in 0..plan.stages.len() %}
    {
        var total = identity{{ s }}(statistic, statistic);
        {%- call turn(s) %}{% endcall %}
        {%- for i in 0..plan.loads %}
        {%- for k in 0..plan.width %}
        let t{{ i }}_{{ k }} = term{{ s }}(v{{ i }}_{{ k }}, statistic);
        {%- endfor %}
        {%- if plan.width == 4 %}
        let t{{ i }} = combine{{ s }}(combine{{ s }}(t{{ i }}_0, t{{ i }}_1), combine{{ s }}(t{{ i }}_2, t{{ i }}_3));
        {%- else %}
        let t{{ i }} = t{{ i }}_0;
        {%- endif %}
        total = select(total, combine{{ s }}(total, t{{ i }}), {{ i }}u * lanes + place < p.length);
        {%- endfor %}
        }
        {%- let shuffled = plan.subgroup.unwrap_or(1) %}
        {%- for round in 0..shuffled.ilog2() %}
        if lanes > {{ 1 << round }}u {
            total = combine{{ s }}(total, subgroupShuffleXor(total, {{ 1 << round }}u));
        }
        {%- endfor %}
        // Each round joins up to four neighbouring totals, in the same order for all of their lanes.
        for (var distance = {{ shuffled }}u; distance < lanes; distance *= 4u) {
            board[side + thread] = total;
            workgroupBarrier();
            let first = side + (thread & ~((3u * distance) & (lanes - 1u)));
            total = combine{{ s }}(board[first], board[first + distance]);
            if 2u * distance < lanes {
                total = combine{{ s }}(total, combine{{ s }}(board[first + 2u * distance], board[first + 3u * distance]));
            }
            side ^= {{ io.threads }}u;
        }
        statistic = statistic{{ s }}(total, statistic);
    }
    let found{{ s }} = statistic;
    {%- if !plan.is_streamed %}{% call update(s) %}{% endcall %}{% endif %}
    {%- endfor %}

    {%- if plan.reduces %}
    if lane == 0u && row < p.rows {
        store(start, compute(load(start), statistic));
    }
    {%- else %}
    {%- call turn(plan.stages.len()) %}{% endcall %}
    {%- for i in 0..plan.loads %}
    if {{ i }}u * lanes + place < p.length && row < p.rows {
        let at = along1(start, ({{ i }}u * lanes + place) * {{ plan.width }}u);
        {%- if plan.width == 4 %}
        let x = load4(at);
        store4(at{% for k in 0..4 %}, compute(x[{{ k }}], v{{ i }}_{{ k }}){% endfor %});
        {%- else %}
        store(at, compute(load(at), v{{ i }}_0));
        {%- endif %}
    }
    {%- endfor %}
    }
    {%- endif %}
}
