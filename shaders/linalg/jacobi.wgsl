{#- Jacobi's rotations, on disjoint pairs of columns at once. From both sides they make a Hermitian matrix diagonal; from
    one, they make any matrix's columns orthogonal. See src/ops/linalg/jacobi.rs. -#}
{%- let sync = plan.team.sync() %}
{% include "numbers.wgsl" %}
const MAX_SWEEPS = 60u;

// Whether the last sweep rotated anything.
var<{% if plan.team.is_thread() %}private{% else %}workgroup{% endif %}> unsettled: u32;

// The columns of a pair, in a round of a tournament. With an odd number of them, pair 0 has only one.
fn pair_of(pair: u32, round: u32) -> vec2u {
    let circle = (p.columns - 1u) | 1u;
    let both = vec2(round + pair, round + circle - pair);
    let wrapped = select(both, both - circle, both >= vec2(circle));
    return vec2(wrapped.x, select(wrapped.y, circle, pair == 0u));
}

fn inner_product(first: u32, second: u32, count: u32) -> Number {
    var sum = Number();
    for (var i = 0u; i < count; i++) {
        sum = plus_product(sum, conjugate(sheets[team][first + i]), sheets[team][second + i]);
    }
    return sum;
}

fn rotate(first: u32, second: u32, cosine: Real, sine: Number) {
    let x = sheets[team][first];
    let y = sheets[team][second];
    sheets[team][first] = plus_product(x * cosine, -conjugate(sine), y);
    sheets[team][second] = plus_product(y * cosine, sine, x);
}

{% include "team.wgsl" %}
    // Below each column of the matrix lies that of the rotations so far. After them come a note on each column, or five
    // on each pair.
    let height = p.rows + p.columns;
    let pitch = height | 1u;
    let notes = p.columns * pitch;
    let first_pair = p.columns % 2u;
    let pairs = (p.columns + 1u) / 2u;
    for (var i = down; i < p.rows; i += DOWN) {
        for (var j = across; j < p.columns; j += ACROSS) {
            {%- if plan.two_sided %}
            let z = a(max(i, j), min(i, j));
            sheets[team][j * pitch + i] = select(select(z, conjugate(z), i < j), number(real_of(z)), i == j);
            {%- else %}
            sheets[team][j * pitch + i] = a(i, j);
            {%- endif %}
        }
    }
    {{ sync }}
    for (var j = lane; j < p.columns; j += LANES) {
        var most = Real(0);
        for (var i = 0u; i < p.rows; i++) {
            let z = sheets[team][j * pitch + i];
            most = larger(most, larger(abs(real_of(z)), abs(imaginary_of(z))));
        }
        sheets[team][notes + j] = number(most);
    }
    {{ sync }}
    var largest = Real(0);
    for (var j = 0u; j < p.columns; j++) {
        largest = larger(largest, real_of(sheets[team][notes + j]));
    }
    for (var j = down; j < p.columns; j += DOWN) {
        for (var i = across; i < p.rows; i += ACROSS) {
            sheets[team][j * pitch + i] = select(Number(), sheets[team][j * pitch + i] * scale_for(largest), is_finite(largest));
        }
        for (var i = across; i < p.columns; i += ACROSS) {
            sheets[team][j * pitch + p.rows + i] = number(select(Real(0), Real(1), i == j));
        }
    }
    {{ sync }}
    var has_converged = false;
    for (var sweep = 0u; (sweep < MAX_SWEEPS) & !has_converged; sweep++) {
        for (var round = 0u; round < ((p.columns - 1u) | 1u); round++) {
            for (var pair = first_pair + lane; pair < pairs; pair += LANES) {
                let both = pair_of(pair, round);
                let starts = both * pitch;
                {%- if plan.two_sided %}
                let alpha = real_of(sheets[team][starts.x + both.x]);
                let beta = real_of(sheets[team][starts.y + both.y]);
                let gamma = sheets[team][starts.y + both.x];
                let size = modulus(gamma);
                let turns = size > epsilon() * max(Real(0.5) * sqrt(abs(alpha * beta)), epsilon());
                {%- else %}
                let alpha = real_of(inner_product(starts.x, starts.x, p.rows));
                let beta = real_of(inner_product(starts.y, starts.y, p.rows));
                let gamma = inner_product(starts.x, starts.y, p.rows);
                let size = modulus(gamma);
                let noise = epsilon() * (Real(1) + sqrt(Real(p.rows)));
                let turns = (size > noise * sqrt(alpha) * sqrt(beta)) & (sqrt(min(alpha, beta)) > epsilon() * epsilon());
                {%- endif %}
                var tangent = Real(0);
                var phase = Number();
                if turns {
                    let half = Real(0.5) * (beta - alpha);
                    tangent = quotient(select(size, -size, half < Real(0)), abs(half) + hypotenuse(half, size));
                    phase = over_real(gamma, size);
                }
                let cosine = quotient(Real(1), root(Real(1) + tangent * tangent));
                let note = notes + 5u * pair;
                sheets[team][note] = number(cosine);
                sheets[team][note + 1u] = phase * (tangent * cosine);
                sheets[team][note + 2u] = number(alpha - tangent * size);
                sheets[team][note + 3u] = number(beta + tangent * size);
                if turns | (round == 0u) {
                    sheets[team][note + 4u] = number(select(Real(0), Real(1), turns));
                }
            }
            {{ sync }}
            for (var pair = first_pair + down; pair < pairs; pair += DOWN) {
                let starts = pair_of(pair, round) * pitch;
                let cosine = real_of(sheets[team][notes + 5u * pair]);
                let sine = sheets[team][notes + 5u * pair + 1u];
                for (var i = across; i < select(height, 0u, is_zero(sine)); i += ACROSS) {
                    rotate(starts.x + i, starts.y + i, cosine, sine);
                }
            }
            {{ sync }}
            {%- if plan.two_sided %}
            for (var pair = first_pair + down; pair < pairs; pair += DOWN) {
                let both = pair_of(pair, round);
                let note = notes + 5u * pair;
                let cosine = real_of(sheets[team][note]);
                let sine = conjugate(sheets[team][note + 1u]);
                for (var j = across; j < select(p.columns, 0u, is_zero(sine)); j += ACROSS) {
                    if (j == both.x) | (j == both.y) {
                        sheets[team][j * pitch + both.x] = select(Number(), sheets[team][note + 2u], j == both.x);
                        sheets[team][j * pitch + both.y] = select(Number(), sheets[team][note + 3u], j == both.y);
                    } else {
                        rotate(j * pitch + both.x, j * pitch + both.y, cosine, sine);
                    }
                }
            }
            {{ sync }}
            {%- endif %}
        }
        if lane == 0u {
            var count = 0u;
            for (var pair = first_pair; pair < pairs; pair++) {
                count += u32(real_of(sheets[team][notes + 5u * pair + 4u]));
            }
            unsettled = count;
        }
        has_converged = {% if plan.team.is_thread() %}unsettled{% else %}workgroupUniformLoad(&unsettled){% endif %} == 0u;
    }

    // Rounding has moved the rotations' columns a little from length 1.
    for (var j = lane; j < p.columns; j += LANES) {
        let turned = j * pitch + p.rows;
        let norm = root(real_of(inner_product(turned, turned, p.columns)));
        for (var i = 0u; i < p.columns; i++) {
            sheets[team][turned + i] = over_real(sheets[team][turned + i], norm);
        }
        {%- if plan.two_sided %}
        sheets[team][notes + j] = sheets[team][j * pitch + j];
        {%- else %}
        sheets[team][notes + j] = number(quotient(root(real_of(inner_product(j * pitch, j * pitch, p.rows))), norm));
        {%- endif %}
    }
    {{ sync }}
    let is_sound = has_converged & is_finite(largest);
    let spoilt = number(not_a_number());
    for (var j = lane; j < p.columns; j += LANES) {
        let value = real_of(sheets[team][notes + j]);
        var rank = 0u;
        for (var k = 0u; k < p.columns; k++) {
            let other = real_of(sheets[team][notes + k]);
            rank += u32((other {% if plan.two_sided %}<{% else %}>{% endif %} value) | ((other == value) & (k < j)));
        }
        set_values(rank, 0u, select(not_a_number(), value * unit_of(largest), is_sound));
        for (var i = 0u; i < p.columns; i++) {
            set_rotations(i, rank, select(spoilt, sheets[team][j * pitch + p.rows + i], is_sound));
        }
        {%- if !plan.two_sided %}
        for (var i = 0u; i < p.rows; i++) {
            set_rotated(i, rank, select(spoilt, sheets[team][j * pitch + i], is_sound));
        }
        {%- endif %}
    }
    if lane == 0u {
        set_status(0u, 0u, i32(!is_sound));
    }
}
