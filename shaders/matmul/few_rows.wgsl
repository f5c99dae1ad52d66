{#- A few rows times long columns, finished by the program. See src/ops/matmul/few_rows.rs. -#}
{%- let left = io.direct()[0].id %}
{%- let right = io.direct()[1].id %}
{%- let inner = io.groups[self::INNER][0] %}
{%- let teams = io.threads / self::LANES %}
{% include "grid.wgsl" %}

const LANES = {{ self::LANES }}u;
const QUADS = {{ self::QUADS }}u;

// One quad a thread. With more memory, NVIDIA's Vulkan driver would run too few workgroups at once.
var<workgroup> board: array<array<Quad, LANES + 1u>, {{ teams }}>;

@compute @workgroup_size({{ io.threads }})
fn run(thread: Thread, grid: Grid) {
    let share = share_of(grid, 1u);
    if share.first == share.end {
        return;
    }
    let lane = thread.index % LANES;
    let team = thread.index / LANES;
    let first_column = (share.across * {{ teams }}u + team) * QUADS * 4u;
    {%- for j in 0..4 * self::QUADS %}
    let column{{ j }} = along2(share.start, min(first_column + {{ j }}u, p.columns - 1u)).a{{ right }};
    {%- endfor %}
    {%- for i in 0..plan.rows %}
    let row{{ i }} = along1(share.start, min({{ i }}u, p.rows - 1u)).a{{ left }};
    {%- for q in 0..self::QUADS %}
    var sum{{ i * self::QUADS + q }} = Quad();
    {%- endfor %}{% endfor %}

    // With a branch for a ragged end, or a count of its own in each lane, it takes up to twice as long on NVIDIA's cards.
    for (var first = share.first; first < share.end; first += LANES * 4u) {
        let k = first + lane * 4u;
        {%- for j in 0..4 * self::QUADS %}
        let w{{ j }} = read4_{{ right }}(column{{ j }} + k{% if !io.direct()[1].is_dense() %} * p.a{{ right }}_stride{{ inner }}{% endif %});
        {%- endfor %}
        {%- for i in 0..plan.rows %}
        let x{{ i }} = read4_{{ left }}(row{{ i }} + k{% if !io.direct()[0].is_dense() %} * p.a{{ left }}_stride{{ inner }}{% endif %});
        {%- for q in 0..self::QUADS %}{% for c in 0..4 %}
        sum{{ i * self::QUADS + q }} = fma(Quad(x{{ i }}[{{ c }}]), Quad({% for j in 0..4 %}w{{ 4 * q + j }}[{{ c }}], {% endfor %}), sum{{ i * self::QUADS + q }});
        {%- endfor %}{% endfor %}{% endfor %}
    }

    // Two lanes add up each of the team's sums, half of it each.
    var total = Quad();
    {%- for n in 0..plan.rows * self::QUADS %}
    board[team][lane] = sum{{ n }};
    workgroupBarrier();
    if lane / 2u == {{ n }}u {
        for (var other = 0u; other < LANES / 2u; other++) {
            total += board[team][lane % 2u * (LANES / 2u) + other];
        }
    }
    workgroupBarrier();
    {%- endfor %}
    board[team][lane] = total;
    workgroupBarrier();
    if lane < {{ plan.rows }}u * QUADS {
        finish(share.start, lane / QUADS, first_column + lane % QUADS * 4u, 1u, board[team][2u * lane] + board[team][2u * lane + 1u]);
    }
}
