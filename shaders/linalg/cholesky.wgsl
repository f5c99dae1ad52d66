{#- Cholesky's method with a row for each thread. A pivot that is not positive becomes NaN. See src/ops/linalg/cholesky.rs. -#}
{%- let sync = plan.team.sync() %}
{% include "numbers.wgsl" %}
// The sheet holds the roots of the pivots, and then the rows of the lower triangle.
fn row_start(i: u32) -> u32 {
    return p.order + i * (i + 1u) / 2u;
}

{% include "team.wgsl" %}
    for (var i = down; i < p.order; i += DOWN) {
        for (var j = across; j <= i; j += ACROSS) {
            sheets[team][row_start(i) + j] = a(i, j);
        }
    }
    {{ sync }}
    for (var k = 0u; k < p.order; k++) {
        let above = row_start(k);
        for (var i = k + lane; i < p.order; i += LANES) {
            let own = row_start(i);
            var sum = Number();
            var j = 0u;
            for (; j + 8u <= k; j += 8u) {
                {%- for q in 0..8 %}
                sum = plus_product(sum, sheets[team][own + j + {{ q }}u], conjugate(sheets[team][above + j + {{ q }}u]));
                {%- endfor %}
            }
            for (; j < k; j++) {
                sum = plus_product(sum, sheets[team][own + j], conjugate(sheets[team][above + j]));
            }
            sheets[team][own + k] -= sum;
        }
        {{ sync }}
        for (var i = k + lane; i < p.order; i += LANES) {
            let pivot = real_of(sheets[team][above + k]);
            let diagonal = select(not_a_number(), root(pivot), under(Real(0), pivot));
            if i == k {
                sheets[team][k] = number(diagonal);
            } else {
                sheets[team][row_start(i) + k] = over_real(sheets[team][row_start(i) + k], diagonal);
            }
        }
        {{ sync }}
    }
    for (var i = down; i < p.order; i += DOWN) {
        for (var j = across; j < p.order; j += ACROSS) {
            set_lower(i, j, select(Number(), sheets[team][select(i, row_start(i) + j, j < i)], j <= i));
        }
    }
}
