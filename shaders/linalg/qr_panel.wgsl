{#- Steps of QR on a block of columns of `a`. A finished column goes to `triangle` and `vectors`. See src/ops/linalg/qr.rs. -#}
{%- let rows = plan.panel.rows.clone() %}
{%- let width = plan.panel.width.clone() %}
{%- let sums = width + 1 %}
{% include "numbers.wgsl" %}
{% include "reflector.wgsl" %}
{% include "sums.wgsl" %}
// The row of the step. Steps take turns with two, so that one can be written while the other is still being read.
var<workgroup> heads: array<Number, {{ 2 * sums }}>;

fn element(row: u32, column: u32) -> Number {
    return a(row, column);
}

{% include "panel.wgsl" %}
    var h = Reflector();
    let steps = min(p.steps, column - p.top + 1u);
    for (var k = 0u; k < steps; k++) {
        let head = k % 2u * {{ sums }}u;
        if t == k {
            {%- for c in 0..width %}
            heads[head + {{ c }}u] = panel0_{{ c }};
            {%- endfor %}
            heads[head + {{ width }}u] = own0;
        }
        {%- for r in 0..rows %}
        let tail{{ r }} = {% if loop.first %}select(Number(), panel0_0, t > k){% else %}panel{{ r }}_0{% endif %};
        {%- endfor %}
        {%- for c in 0..sums %}
        var sum{{ c }} = Number();
        {%- for r in 0..rows %}
        sum{{ c }} = plus_product(sum{{ c }}, conjugate(tail{{ r }}), {% if c + 1 == sums %}own{{ r }}{% else %}panel{{ r }}_{{ c }}{% endif %});
        {%- endfor %}
        terms[{{ c * io.threads }}u + t] = sum{{ c }};
        {%- endfor %}
        add_up(t, {{ sums }}u);
        h = reflector_of(heads[head], real_of(totals[0]));
        {%- for c in 1..sums %}
        let share{{ c }} = -times(conjugate(h.tau), plus_product(heads[head + {{ c }}u], conjugate(h.scale), totals[{{ c }}]));
        {%- endfor %}
        let is_own = column == p.top + k;
        {%- for r in 0..rows %}
        let v{{ r }} = {% if loop.first %}select(times(tail0, h.scale), first_of(h), t == k){% else %}times(tail{{ r }}, h.scale){% endif %};
        {%- for c in 1..width %}
        panel{{ r }}_{{ c - 1 }} = plus_product(panel{{ r }}_{{ c }}, v{{ r }}, share{{ c }});
        {%- endfor %}
        own{{ r }} = select(plus_product(own{{ r }}, v{{ r }}, share{{ width }}), {% if loop.first %}select(v0, own0, t < k){% else %}v{{ r }}{% endif %}, is_own);
        {%- endfor %}
    }
    storageBarrier();
    if column < p.top + p.steps {
        {%- for r in 0..rows %}
        if row{{ r }} < p.rows {
            set_vectors(row{{ r }}, column, select(own{{ r }}, Number(), row{{ r }} < column));
        }
        {%- endfor %}
        for (var i = t; i < p.top; i += {{ io.threads }}u) {
            set_vectors(i, column, Number());
            set_triangle(i, column, a(i, column));
        }
        for (var i = row0; i < p.order; i += {{ io.threads }}u) {
            set_triangle(i, column, select(select(Number(), number(h.beta), i == column), own0, i < column));
        }
        if t == 0u {
            set_inverse_taus(column, 0u, inverse_tau_of(h));
        }
    } else {
        {%- for r in 0..rows %}
        if row{{ r }} < p.rows {
            set_a(row{{ r }}, column, own{{ r }});
        }
        {%- endfor %}
    }
}
