{#- Steps of LU on a block of columns, which pass from `a` to `factors` as they are finished. See src/ops/linalg/lu.rs. -#}
{%- let rows = plan.panel.rows.clone() %}
{%- let width = plan.panel.width.clone() %}
{% include "numbers.wgsl" %}
struct Candidate {
    size: Real,
    row: u32,
}

var<workgroup> sizes: array<Real, {{ io.threads + 16 }}>;
var<workgroup> places: array<u32, {{ io.threads + 16 }}>;
var<workgroup> pivot_row: array<Number, {{ width + 1 }}>;

fn better(known: Candidate, size: Real, row: u32) -> Candidate {
    let wins = (size > known.size) | ((size == known.size) & (row < known.row));
    return Candidate(select(known.size, size, wins), select(known.row, row, wins));
}

fn element(row: u32, column: u32) -> Number {
    if column < p.top {
        return factors(row, column);
    }
    return a(row, column);
}

{% include "panel.wgsl" %}
    // Rows stay in their registers, and only their places are swapped.
    {%- for r in 0..rows %}
    var place{{ r }} = row{{ r }};
    {%- endfor %}
    for (var k = p.top; k < p.top + p.steps; k++) {
        let none = Candidate(Real(-1), k);
        var best = none;
        {%- for r in 0..rows %}
        best = better(best, select(Real(-2), size_of(panel{{ r }}_0), (place{{ r }} >= k) & (place{{ r }} < p.rows)), place{{ r }});
        {%- endfor %}
        sizes[t] = best.size;
        places[t] = best.row;
        workgroupBarrier();
        if t < 16u {
            {%- for q in 1..io.threads / 16 %}
            best = better(best, sizes[t + {{ 16 * q }}u], places[t + {{ 16 * q }}u]);
            {%- endfor %}
            sizes[{{ io.threads }}u + t] = best.size;
            places[{{ io.threads }}u + t] = best.row;
        }
        workgroupBarrier();
        best = none;
        {%- for q in 0..16 %}
        best = better(best, sizes[{{ io.threads + q }}], places[{{ io.threads + q }}]);
        {%- endfor %}
        let chosen = clamp(best.row, k, p.rows - 1u);
        {%- for r in 0..rows %}
        if place{{ r }} == chosen {
            {%- for c in 0..width %}
            pivot_row[{{ c }}] = panel{{ r }}_{{ c }};
            {%- endfor %}
            pivot_row[{{ width }}] = own{{ r }};
        }
        place{{ r }} = select(select(place{{ r }}, chosen, place{{ r }} == k), k, place{{ r }} == chosen);
        {%- endfor %}
        if (t == 0u) & (column == k) {
            set_pivots(k, 0u, i32(chosen));
        }
        workgroupBarrier();
        let reciprocal = select(over(number(Real(1)), pivot_row[0]), Number(), is_zero(pivot_row[0]));
        {%- for c in 1..width %}
        let upper{{ c }} = -pivot_row[{{ c }}];
        {%- endfor %}
        let own_upper = select(Number(), -pivot_row[{{ width }}], column > k);
        {%- for r in 0..rows %}
        let lower{{ r }} = select(Number(), times(panel{{ r }}_0, reciprocal), place{{ r }} > k);
        {%- for c in 1..width %}
        panel{{ r }}_{{ c - 1 }} = plus_product(panel{{ r }}_{{ c }}, lower{{ r }}, upper{{ c }});
        {%- endfor %}
        own{{ r }} = select(plus_product(own{{ r }}, lower{{ r }}, own_upper), lower{{ r }}, (column == k) & (place{{ r }} > k));
        {%- endfor %}
    }
    storageBarrier();
    let is_finished = column < p.top + p.steps;
    {%- for r in 0..rows %}
    if place{{ r }} < p.rows {
        if is_finished {
            set_factors(place{{ r }}, column, own{{ r }});
        } else {
            set_a(place{{ r }}, column, own{{ r }});
        }
    }
    {%- endfor %}
    for (var i = p.first + t; i < select(0u, p.top, is_finished & (column >= p.top)); i += {{ io.threads }}u) {
        set_factors(i, column, a(i, column));
    }
}
