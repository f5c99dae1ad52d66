{#- A few rows times quantized weights, finished by the program. See src/ops/quantized/products.rs.

    Each of four teams has four columns, and its lanes run along them. Eight neighbouring threads are lanes of one team,
    so a subgroup loads few different parts of a row. -#}
{%- let x = io.inputs().len() %}
{%- let inner = io.groups[self::INNER][0] %}
{%- let has_offsets = io.direct().len() > 3 %}
{% include "matmul/grid.wgsl" %}

const LANES = {{ io.threads / 4 }}u;
const BITS = {{ plan.bits }}u;
// The weights of one load.
const RUN = {{ self::LOAD_BITS }}u / BITS;
const MIDDLE = {{ 1 << (plan.bits - 1) }}.0;

// The codes at a place in the low half of four words, less the middle one. Converting them would take longer than
// giving them the exponent at which they count as units. One mask picks both, from a word whose exponent is all ones.
fn levels(words: vec4u, place: u32) -> Quad {
    let unit = (150u - place) << 23u;
    let full = words | vec4(0x7f800000u | p.zero);
    return bitcast<Quad>(full & vec4((((1u << BITS) - 1u) << place) | unit)) - (bitcast<f32>(unit) + MIDDLE);
}

var<workgroup> board: array<Quad, {{ 4 * plan.rows }}u * (LANES + 1u)>;

@compute @workgroup_size({{ io.threads }})
fn run(thread: Thread, grid: Grid) {
    let share = share_of(grid, 8u);
    if share.first == share.end {
        return;
    }
    let team = thread.index / 8u % 4u;
    let lane = thread.index / 32u * 8u + thread.index % 8u;
    {%- for j in 0..4 %}
    let column{{ j }} = along2(share.start, min(share.across * 16u + team * 4u + {{ j }}u, p.columns - 1u));
    {%- endfor %}
    {%- for i in 0..plan.rows %}
    let row{{ i }} = along1(share.start, min(share.down * {{ plan.rows }}u + {{ i }}u, p.rows - 1u)).a{{ x }};
    var sum{{ i }} = Quad();
    {%- endfor %}

    for (var first = 0u; first < p.inner; first += LANES * RUN) {
        let k = min(first + lane * RUN, p.inner - RUN);
        let group = k / p.group;
        {%- for j in 0..4 %}
        let codes{{ j }} = read4_{{ x + 1 }}(column{{ j }}.a{{ x + 1 }} + k / (32u / BITS));
        {%- endfor %}
        let scales = Quad({% for j in 0..4 %}read{{ x + 2 }}(column{{ j }}.a{{ x + 2 }} + group * p.a{{ x + 2 }}_stride{{ inner }}), {% endfor %});
        {%- if has_offsets %}
        let offsets = Quad({% for j in 0..4 %}read{{ x + 3 }}(column{{ j }}.a{{ x + 3 }} + group * p.a{{ x + 3 }}_stride{{ inner }}), {% endfor %});
        {%- endif %}
        {%- for i in 0..plan.rows %}
        var dots{{ i }} = Quad();
        var plain{{ i }} = Quad();
        {%- endfor %}
        {%- for q in 0..32 / plan.bits %}
        {
            {%- for i in 0..plan.rows %}
            let x{{ i }} = read4_{{ x }}(row{{ i }} + (k + {{ 4 * q }}u){% if !io.direct()[0].is_dense() %} * p.a{{ x }}_stride{{ inner }}{% endif %});
            plain{{ i }} += x{{ i }};
            {%- endfor %}
            {%- for c in 0..4 %}{% let bit = (4 * q + c) * plan.bits %}
            let w{{ c }} = levels(vec4({% for j in 0..4 %}codes{{ j }}[{{ bit / 32 }}], {% endfor %}) >> vec4({{ bit % 32 / 16 * 16 }}u), {{ bit % 16 }}u);
            {%- for i in 0..plan.rows %}
            dots{{ i }} = fma(Quad(x{{ i }}[{{ c }}]), w{{ c }}, dots{{ i }});
            {%- endfor %}{% endfor %}
        }
        {%- endfor %}
        {%- for i in 0..plan.rows %}
        let term{{ i }} = scales * dots{{ i }}{% if has_offsets %} + (offsets + MIDDLE * scales) * (plain{{ i }}.x + plain{{ i }}.y + plain{{ i }}.z + plain{{ i }}.w){% endif %};
        sum{{ i }} += select(Quad(), term{{ i }}, first + lane * RUN < p.inner);
        {%- endfor %}
    }

    {%- for i in 0..plan.rows %}
    board[({{ 4 * i }}u + team) * (LANES + 1u) + lane] = sum{{ i }};
    {%- endfor %}
    workgroupBarrier();
    if thread.index < {{ 4 * plan.rows }}u {
        var total = Quad();
        for (var other = 0u; other < LANES; other++) {
            total += board[thread.index * (LANES + 1u) + other];
        }
        finish(share.start, share.down * {{ plan.rows }}u + thread.index / 4u, share.across * 16u + thread.index % 4u * 4u, 1u, total);
    }
}
