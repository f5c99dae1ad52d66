{#- One step of the reduction of a Hermitian matrix to a real tridiagonal one. It applies the reflection of the step
    before, a -= v w^H + w v^H, finds its own, and multiplies the new matrix by that, all in one pass. A workgroup owns a
    few columns, and works out the two vectors for itself. See src/ops/linalg/tridiagonal.rs. -#}
{%- let width = plan.columns.clone() %}
{%- let sums = width + 1 %}
{% include "numbers.wgsl" %}
{% include "reflector.wgsl" %}
{% include "sums.wgsl" %}
var<workgroup> heads: array<Number, {{ width }}>;

// A row of the two vectors of the step before.
struct Earlier {
    v: Number,
    w: Number,
}

fn earlier(i: u32, shift: Real) -> Earlier {
    if p.step == 0u {
        return Earlier();
    }
    let v = vectors(i, p.step - 1u);
    return Earlier(v, products(i, (p.step - 1u) % 2u) - v * shift);
}

fn updated(z: Number, row: Earlier, column: Earlier) -> Number {
    return z - plus_product(times(row.v, conjugate(column.w)), row.w, conjugate(column.v));
}

@compute @workgroup_size({{ io.threads }})
fn run(thread: Thread, grid: Grid) {
    let group = group_of(grid);
    if group / p.shares >= p.batch {
        return;
    }
    member = group / p.shares;
    let t = thread.index;
    let k = p.step;
    let last = p.order - 1u;
    let first = k + 1u + group % p.shares * {{ width }}u;

    var overlap = Number();
    for (var i = k + t; i < p.order; i += {{ 4 * io.threads }}u) {
        {%- for q in 0..4 %}
        let row{{ q }} = earlier(min(i + {{ q * io.threads }}u, last), Real(0));
        {%- endfor %}
        {%- for q in 0..4 %}
        overlap += select(Number(), times(conjugate(row{{ q }}.v), row{{ q }}.w), i + {{ q * io.threads }}u < p.order);
        {%- endfor %}
    }
    var inverse_tau = number(Real(1));
    if k > 0u {
        inverse_tau = inverse_taus(k - 1u, 0u);
    }
    terms[t] = overlap;
    add_up(t, 1u);
    let shift = Real(0.5) * real_of(over(totals[0], conjugate(inverse_tau)));

    let own = earlier(k, shift);
    let head = updated(a(min(k + 1u, last), k), earlier(min(k + 1u, last), shift), own);
    {%- for c in 0..width %}
    let column{{ c }} = earlier(min(first + {{ c }}u, last), shift);
    var sum{{ c }} = Number();
    {%- endfor %}
    var squares = Real(0);
    for (var i = k + 1u + t; i < p.order; i += {{ io.threads }}u) {
        let row = earlier(i, shift);
        let tail = select(Number(), updated(a(i, k), row, own), i > k + 1u);
        squares += squared(tail);
        {%- for c in 0..width %}
        let z{{ c }} = updated(a(i, min(first + {{ c }}u, last)), row, column{{ c }});
        sum{{ c }} = plus_product(sum{{ c }}, conjugate(z{{ c }}), tail);
        {%- endfor %}
        {%- for c in 0..width %}
        if first + {{ c }}u < p.order {
            set_a(i, first + {{ c }}u, z{{ c }});
        }
        {%- endfor %}
        if i == k + 1u {
            {%- for c in 0..width %}
            heads[{{ c }}] = conjugate(z{{ c }});
            {%- endfor %}
        }
    }
    {%- for c in 0..width %}
    terms[{{ c * io.threads }}u + t] = sum{{ c }};
    {%- endfor %}
    terms[{{ width * io.threads }}u + t] = number(squares);
    add_up(t, {{ sums }}u);
    let h = reflector_of(select(Number(), head, k < last), real_of(totals[{{ width }}]));

    // Each workgroup has the rows of the new vectors that match its columns.
    let i = first + t;
    if (t < {{ width }}u) & (i < p.order) {
        set_products(i, k % 2u, times(h.tau, plus_product(heads[t], h.scale, totals[t])));
        set_vectors(i, k, select(times(updated(a(i, k), earlier(i, shift), own), h.scale), first_of(h), i == k + 1u));
    }
    if first == k + 1u {
        for (var above = t; above <= k; above += {{ io.threads }}u) {
            set_vectors(above, k, Number());
        }
        if t == 0u {
            set_bands(k, 0u, real_of(updated(a(k, k), own, own)));
            set_bands(k, 1u, h.beta);
            set_inverse_taus(k, 0u, inverse_tau_of(h));
        }
    }
    workgroupBarrier();
}
