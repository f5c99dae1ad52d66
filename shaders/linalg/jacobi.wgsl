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

fn plus_square(sum: Real, z: Number) -> Real { return real_of(plus_product(number(sum), conjugate(z), z)); }

fn squared_norm(first: u32, count: u32) -> Real {
    var sum = Real(0);
    for (var i = 0u; i < count; i++) {
        sum = plus_square(sum, sheets[team][first + i]);
    }
    return sum;
}

// What a rotation makes of its first and of its second element.
fn former(x: Number, y: Number, cosine: Real, sine: Number) -> Number { return plus_product(x * cosine, -conjugate(sine), y); }
fn latter(x: Number, y: Number, cosine: Real, sine: Number) -> Number { return plus_product(y * cosine, sine, x); }
{% if plan.two_sided %}
fn set_mirrored(i: u32, j: u32, pitch: u32, z: Number) {
    sheets[team][j * pitch + i] = z;
    sheets[team][i * pitch + j] = conjugate(z);
}
{% endif %}
{% include "team.wgsl" %}
    // Below each column of the matrix lies that of the rotations so far. After them come a note on each column, or three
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
    {%- if !plan.two_sided %}
    let noise = epsilon() * (Real(1) + sqrt(Real(p.rows)));
    {%- endif %}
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
                // The matrix is scaled, so no square that matters overflows or underflows.
                let least = epsilon() * epsilon();
                let turns = squared(gamma) > least * max(Real(0.25) * abs(alpha * beta), least);
                {%- else %}
                var alpha = Real(0);
                var beta = Real(0);
                var gamma = Number();
                for (var i = 0u; i < p.rows; i++) {
                    let x = sheets[team][starts.x + i];
                    let y = sheets[team][starts.y + i];
                    alpha = plus_square(alpha, x);
                    beta = plus_square(beta, y);
                    gamma = plus_product(gamma, conjugate(x), y);
                }
                let norm_x = sqrt(alpha);
                let norm_y = sqrt(beta);
                let turns = (modulus(gamma) > noise * norm_x * norm_y) & (min(norm_x, norm_y) > epsilon() * epsilon());
                {%- endif %}
                var cosine = Real(1);
                var sine = Number();
                if turns {
                    let size = modulus(gamma);
                    let half = Real(0.5) * (beta - alpha);
                    let radius = {% if plan.two_sided %}root(half * half + size * size){% else %}hypotenuse(half, size){% endif %};
                    let tangent = quotient(select(size, -size, half < Real(0)), abs(half) + radius);
                    cosine = quotient(Real(1), root(Real(1) + tangent * tangent));
                    sine = phase_of(gamma, size) * (tangent * cosine);
                    {%- if plan.two_sided %}
                    sheets[team][starts.x + both.x] = number(alpha - tangent * size);
                    sheets[team][starts.y + both.y] = number(beta + tangent * size);
                    set_mirrored(both.x, both.y, pitch, Number());
                    {%- endif %}
                }
                let note = notes + 3u * pair;
                sheets[team][note] = number(cosine);
                sheets[team][note + 1u] = sine;
                if turns | (round == 0u) {
                    sheets[team][note + 2u] = number(select(Real(0), Real(1), turns));
                }
            }
            {{ sync }}
            {%- if plan.two_sided %}
            // Where two pairs cross, four elements turn from both sides. There are half as many pairs as columns.
            const ABREAST = (ACROSS + 1u) / 2u;
            for (var pair = 1u + lane / ABREAST; pair < pairs; pair += LANES / ABREAST) {
                let j = pair_of(pair, round);
                let cosine = real_of(sheets[team][notes + 3u * pair]);
                let sine = sheets[team][notes + 3u * pair + 1u];
                for (var other = lane % ABREAST; other < pair; other += ABREAST) {
                    // A lone column is its own partner, in a rotation that changes nothing.
                    let is_lone = other < first_pair;
                    let both = pair_of(other, round);
                    let i = vec2(both.x, select(both.y, both.x, is_lone));
                    let row_cosine = select(real_of(sheets[team][notes + 3u * other]), Real(1), is_lone);
                    let row_sine = select(conjugate(sheets[team][notes + 3u * other + 1u]), Number(), is_lone);
                    {%- for row in ["x", "y"] %}
                    let left_{{ row }} = sheets[team][j.x * pitch + i.{{ row }}];
                    let right_{{ row }} = sheets[team][j.y * pitch + i.{{ row }}];
                    {%- endfor %}
                    {%- for (column, turned) in [("x", "former"), ("y", "latter")] %}
                    let top_{{ column }} = {{ turned }}(left_x, right_x, cosine, sine);
                    let bottom_{{ column }} = {{ turned }}(left_y, right_y, cosine, sine);
                    set_mirrored(i.x, j.{{ column }}, pitch, former(top_{{ column }}, bottom_{{ column }}, row_cosine, row_sine));
                    set_mirrored(i.y, j.{{ column }}, pitch, latter(top_{{ column }}, bottom_{{ column }}, row_cosine, row_sine));
                    {%- endfor %}
                }
            }
            // The next loop has other elements, but without this PoCL 3.1 miscompiles the last.
            {{ sync }}
            {%- endif %}
            for (var pair = first_pair + down; pair < pairs; pair += DOWN) {
                let starts = pair_of(pair, round) * pitch;
                let cosine = real_of(sheets[team][notes + 3u * pair]);
                let sine = sheets[team][notes + 3u * pair + 1u];
                for (var i = {% if plan.two_sided %}p.rows + {% endif %}across; i < select(height, 0u, is_zero(sine)); i += ACROSS) {
                    let x = sheets[team][starts.x + i];
                    let y = sheets[team][starts.y + i];
                    sheets[team][starts.x + i] = former(x, y, cosine, sine);
                    sheets[team][starts.y + i] = latter(x, y, cosine, sine);
                }
            }
            {{ sync }}
        }
        if lane == 0u {
            var count = 0u;
            for (var pair = first_pair; pair < pairs; pair++) {
                count += u32(real_of(sheets[team][notes + 3u * pair + 2u]));
            }
            unsettled = count;
        }
        has_converged = {% if plan.team.is_thread() %}unsettled{% else %}workgroupUniformLoad(&unsettled){% endif %} == 0u;
    }

    // Rounding has moved the rotations' columns a little from length 1.
    for (var j = lane; j < p.columns; j += LANES) {
        let turned = j * pitch + p.rows;
        let norm = root(squared_norm(turned, p.columns));
        for (var i = 0u; i < p.columns; i++) {
            sheets[team][turned + i] = over_real(sheets[team][turned + i], norm);
        }
        {%- if plan.two_sided %}
        sheets[team][notes + j] = sheets[team][j * pitch + j];
        {%- else %}
        sheets[team][notes + j] = number(quotient(root(squared_norm(j * pitch, p.rows)), norm));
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
