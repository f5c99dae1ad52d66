{#- Gaussian elimination of [a | b] with row pivoting. With no `sides` it gives the factors and the pivots, and otherwise
    the solution and the status. See src/ops/linalg/lu.rs. -#}
{%- let sync = plan.team.sync() %}
{% include "numbers.wgsl" %}
{% include "team.wgsl" %}
    let width = p.columns + p.sides;
    let pitch = width | 1u;
    for (var i = down; i < p.rows; i += DOWN) {
        for (var j = across; j < p.columns; j += ACROSS) {
            sheets[team][i * pitch + j] = a(i, j);
        }
        for (var j = across; j < p.sides; j += ACROSS) {
            sheets[team][i * pitch + p.columns + j] = b(i, j);
        }
    }
    {{ sync }}
    var status = 0u;
    for (var k = 0u; k < min(p.rows, p.columns); k++) {
        var best = k;
        var largest = size_of(sheets[team][k * pitch + k]);
        for (var i = k + 1u; i < p.rows; i++) {
            let size = size_of(sheets[team][i * pitch + k]);
            best = select(best, i, size > largest);
            largest = select(largest, size, size > largest);
        }
        let pivot = sheets[team][best * pitch + k];
        status = select(status, k + 1u, is_zero(pivot) & (status == 0u));
        {{ sync }}
        for (var j = lane; j < width; j += LANES) {
            let upper = sheets[team][k * pitch + j];
            sheets[team][k * pitch + j] = sheets[team][best * pitch + j];
            sheets[team][best * pitch + j] = upper;
        }
        if (lane == 0u) & (p.sides == 0u) {
            set_marks(k, 0u, i32(best));
        }
        {{ sync }}
        let divisor = select(pivot, number(Real(1)), is_zero(pivot));
        for (var i = k + 1u + lane; i < p.rows; i += LANES) {
            sheets[team][i * pitch + k] = over(sheets[team][i * pitch + k], divisor);
        }
        {{ sync }}
        for (var j = k + 1u + across; j < width; j += ACROSS) {
            let upper = -sheets[team][k * pitch + j];
            for (var i = k + 1u + down; i < p.rows; i += DOWN) {
                sheets[team][i * pitch + j] = plus_product(sheets[team][i * pitch + j], sheets[team][i * pitch + k], upper);
            }
        }
        {{ sync }}
    }
    if p.sides == 0u {
        for (var i = down; i < p.rows; i += DOWN) {
            for (var j = across; j < p.columns; j += ACROSS) {
                set_result(i, j, sheets[team][i * pitch + j]);
            }
        }
    } else if lane == 0u {
        set_marks(0u, 0u, i32(status));
    }
    for (var side = p.columns + lane; side < width; side += LANES) {
        for (var left = p.rows; left > 0u; left--) {
            let i = left - 1u;
            var rest = sheets[team][i * pitch + side];
            for (var j = left; j < p.rows; j++) {
                rest = plus_product(rest, -sheets[team][i * pitch + j], sheets[team][j * pitch + side]);
            }
            let x = over(rest, sheets[team][i * pitch + i]);
            sheets[team][i * pitch + side] = x;
            set_result(i, side - p.columns, select(x, number(not_a_number()), status != 0u));
        }
    }
}
