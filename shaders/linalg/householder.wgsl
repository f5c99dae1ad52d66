{#- QR by reflections, with a column for each thread. Q then takes the place of the reflectors. See src/ops/linalg/qr.rs. -#}
{%- let sync = plan.team.sync() %}
{% include "numbers.wgsl" %}
{% include "reflector.wgsl" %}
// Of two columns of the sheet, below row k.
fn tail_product(first: u32, second: u32, k: u32) -> Number {
    var sum = Number();
    for (var i = k + 1u; i < p.rows; i++) {
        sum = plus_product(sum, conjugate(sheets[team][first + i]), sheets[team][second + i]);
    }
    return sum;
}

fn add_to_tail(first: u32, second: u32, k: u32, factor: Number) {
    for (var i = k + 1u; i < p.rows; i++) {
        sheets[team][second + i] = plus_product(sheets[team][second + i], sheets[team][first + i], factor);
    }
}

{% include "team.wgsl" %}
    // Below each column lie its tau and its unit.
    let pitch = (p.rows + 2u) | 1u;
    for (var i = down; i < p.rows; i += DOWN) {
        for (var j = across; j < p.columns; j += ACROSS) {
            sheets[team][j * pitch + i] = a(i, j);
        }
        for (var j = p.columns + across; j < p.basis; j += ACROSS) {
            sheets[team][j * pitch + i] = number(select(Real(0), Real(1), i == j));
        }
    }
    {{ sync }}
    for (var j = lane; j < p.columns; j += LANES) {
        var largest = Real(0);
        for (var i = 0u; i < p.rows; i++) {
            largest = max(largest, size_of(sheets[team][j * pitch + i] * Real(0.5)));
        }
        for (var i = 0u; i < p.rows; i++) {
            sheets[team][j * pitch + i] *= scale_for(largest);
        }
        sheets[team][j * pitch + p.rows + 1u] = number(unit_of(largest));
    }
    {{ sync }}
    for (var k = 0u; k < p.columns; k++) {
        let v = k * pitch;
        let h = reflector_of(sheets[team][v + k], real_of(tail_product(v, v, k)));
        for (var j = k + 1u + lane; j < p.columns; j += LANES) {
            let projection = plus_product(sheets[team][j * pitch + k], conjugate(h.scale), tail_product(v, j * pitch, k));
            let share = -times(conjugate(h.tau), projection);
            sheets[team][j * pitch + k] += share;
            add_to_tail(v, j * pitch, k, times(h.scale, share));
        }
        {{ sync }}
        for (var i = k + lane; i <= p.rows; i += LANES) {
            var z = select(h.tau, number(h.beta), i == k);
            if (i > k) & (i < p.rows) {
                z = times(sheets[team][v + i], h.scale);
            }
            sheets[team][v + i] = z;
        }
        {{ sync }}
    }
    for (var i = down; i < p.columns; i += DOWN) {
        for (var j = across; j < p.columns; j += ACROSS) {
            set_r(i, j, select(Number(), sheets[team][j * pitch + i] * real_of(sheets[team][j * pitch + p.rows + 1u]), i <= j));
        }
    }
    {{ sync }}
    for (var left = min(p.columns, p.basis); left > 0u; left--) {
        let k = left - 1u;
        let v = k * pitch;
        let tau = sheets[team][v + p.rows];
        for (var j = left + lane; j < p.basis; j += LANES) {
            let share = -times(tau, tail_product(v, j * pitch, k));
            sheets[team][j * pitch + k] = share;
            add_to_tail(v, j * pitch, k, share);
        }
        {{ sync }}
        for (var i = k + lane; i < p.rows; i += LANES) {
            sheets[team][v + i] = select(-times(tau, sheets[team][v + i]), number(Real(1)) - tau, i == k);
        }
        {{ sync }}
    }
    for (var i = down; i < p.rows; i += DOWN) {
        for (var j = across; j < p.basis; j += ACROSS) {
            set_q(i, j, sheets[team][j * pitch + i]);
        }
    }
}
