{#- Forward substitution with one right-hand side for each thread. See src/ops/linalg/triangular.rs. -#}
{%- let block = plan.block.clone() %}
{% include "numbers.wgsl" %}
// An element of the triangle, or zero below it.
fn coefficient(i: u32, j: u32) -> Number {
    var z = Number();
    if (i == j) & (p.unit != 0u) {
        z = number(Real(1));
    } else if (i == j) & (i < p.order) {
        z = diagonal(i, 0u);
    } else if i < p.order {
        z = triangle(i, j);
    }
    return select(z, conjugate(z), p.conjugated != 0u);
}
{% if block == 0 %}
@compute @workgroup_size({{ io.threads }})
fn run(thread: Thread, grid: Grid) {
    let index = group_of(grid) * {{ io.threads }}u + thread.index;
    member = index / p.sides;
    if member >= p.batch {
        return;
    }
    let side = index % p.sides;
    for (var i = 0u; i < p.order; i++) {
        var rest = b(i, side);
        for (var j = 0u; j < i; j++) {
            rest = plus_product(rest, -coefficient(i, j), x(j, side));
        }
        set_x(i, side, over(rest, coefficient(i, i)));
    }
}
{% else %}
alias Four = {% if io.operands[0].part().is_some() %}array<Number, 4>{% else %}vec4<Number>{% endif %};

// Each column of the triangle, from its diagonal down.
var<workgroup> columns: array<Four, {{ block * block / 4 }}>;

@compute @workgroup_size({{ io.threads }})
fn run(thread: Thread, grid: Grid) {
    let shares = (p.sides + {{ io.threads - 1 }}u) / {{ io.threads }}u;
    let group = group_of(grid);
    if group / shares >= p.batch {
        return;
    }
    member = group / shares;
    let side = group % shares * {{ io.threads }}u + thread.index;
    {%- for c in 0..block %}
    var rest{{ c }} = b(min({{ c }}u, p.order - 1u), min(side, p.sides - 1u));
    {%- endfor %}
    for (var four = thread.index; four < {{ block * block / 4 }}u; four += {{ io.threads }}u) {
        let j = four / {{ block / 4 }}u;
        let i = j + four % {{ block / 4 }}u * 4u;
        columns[four] = Four({% for q in 0..4 %}coefficient(i + {{ q }}u, j), {% endfor %});
    }
    workgroupBarrier();
    // The rows move up at each step, so that they can stay in registers without the loop being unrolled.
    for (var j = 0u; j < select(0u, p.order, side < p.sides); j++) {
        {%- for q in 0..block / 4 %}
        let four{{ q }} = columns[j * {{ block / 4 }}u + {{ q }}u];
        {%- endfor %}
        let solved = over(rest0, four0[0]);
        set_x(j, side, solved);
        {%- for c in 1..block %}
        rest{{ c - 1 }} = plus_product(rest{{ c }}, four{{ c / 4 }}[{{ c % 4 }}], -solved);
        {%- endfor %}
    }
}
{% endif %}
