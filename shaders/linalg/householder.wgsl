{#- QR by reflections, with a column for each thread. Q then takes the place of the reflectors. See src/ops/linalg/qr.rs. -#}
{%- let sync = plan.team.sync() %}
{% include "numbers.wgsl" %}
{% include "reflector.wgsl" %}
// Of two columns of the sheet, below row k.
fn tail_product(first: u32, second: u32, k: u32) -> Number {
    var sum = Number();
    for (var i = k + 1u; i < p.rows; i++) {
        sum = plus_product(sum, conjugate(sheet[first + i]), sheet[second + i]);
    }
    return sum;
}

fn add_to_tail(first: u32, second: u32, k: u32, factor: Number) {
    for (var i = k + 1u; i < p.rows; i++) {
        sheet[second + i] = plus_product(sheet[second + i], sheet[first + i], factor);
    }
}

{% include "team.wgsl" %}
    // Below each column lie its tau and its unit.
    let pitch = (p.rows + 2u) | 1u;
    for (var i = down; i < p.rows; i += DOWN) {
        for (var j = across; j < p.columns; j += ACROSS) {
            sheet[j * pitch + i] = a(i, j);
        }
        for (var j = p.columns + across; j < p.basis; j += ACROSS) {
            sheet[j * pitch + i] = number(select(Real(0), Real(1), i == j));
        }
    }
    {{ sync }}
    for (var j = lane; j < p.columns; j += LANES) {
        var largest = Real(0);
        for (var i = 0u; i < p.rows; i++) {
            largest = max(largest, size_of(sheet[j * pitch + i] * Real(0.5)));
        }
        for (var i = 0u; i < p.rows; i++) {
            sheet[j * pitch + i] *= scale_for(largest);
        }
        sheet[j * pitch + p.rows + 1u] = number(unit_of(largest));
    }
    {{ sync }}
    for (var k = 0u; k < p.columns; k++) {
        let v = k * pitch;
        let h = reflector_of(sheet[v + k], real_of(tail_product(v, v, k)));
        for (var j = k + 1u + lane; j < p.columns; j += LANES) {
            let projection = plus_product(sheet[j * pitch + k], conjugate(h.scale), tail_product(v, j * pitch, k));
            let share = -times(conjugate(h.tau), projection);
            sheet[j * pitch + k] += share;
            add_to_tail(v, j * pitch, k, times(h.scale, share));
        }
        {{ sync }}
        for (var i = k + lane; i <= p.rows; i += LANES) {
            var z = select(h.tau, number(h.beta), i == k);
            if (i > k) & (i < p.rows) {
                z = times(sheet[v + i], h.scale);
            }
            sheet[v + i] = z;
        }
        {{ sync }}
    }
    for (var i = down; i < p.columns; i += DOWN) {
        for (var j = across; j < p.columns; j += ACROSS) {
            set_r(i, j, select(Number(), sheet[j * pitch + i] * real_of(sheet[j * pitch + p.rows + 1u]), i <= j));
        }
    }
    {{ sync }}
    for (var left = min(p.columns, p.basis); left > 0u; left--) {
        let k = left - 1u;
        let v = k * pitch;
        let tau = sheet[v + p.rows];
        for (var j = left + lane; j < p.basis; j += LANES) {
            let share = -times(tau, tail_product(v, j * pitch, k));
            sheet[j * pitch + k] = share;
            add_to_tail(v, j * pitch, k, share);
        }
        {{ sync }}
        for (var i = k + lane; i < p.rows; i += LANES) {
            sheet[v + i] = select(-times(tau, sheet[v + i]), number(Real(1)) - tau, i == k);
        }
        {{ sync }}
    }
    for (var i = down; i < p.rows; i += DOWN) {
        for (var j = across; j < p.basis; j += ACROSS) {
            set_q(i, j, sheet[j * pitch + i]);
        }
    }
}
