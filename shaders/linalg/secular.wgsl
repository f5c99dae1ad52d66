{#- The eigenvalues and eigenvectors of diag(d) + rho z z^T, in four stages with a few threads for each row.

    Nothing is deflated, which would be serial work of uneven size. Instead the poles count as a little apart, and rho
    and z as a little above zero, by amounts that together change the matrix by less than one rounding. The vectors are
    orthogonal since they use the z for which the computed roots are exact (Gu and Eisenstat).
    See src/ops/linalg/tridiagonal.rs. -#}
{%- let real = io.operands[0].ty %}
{% include "numbers.wgsl" %}
alias Bits = {% if !io.operands[0].is_double() %}u32{% else %}u64{% endif %};

const LANES = {{ plan.lanes }}u;
// The columns of `table` and of `links`, whose rows are in the order of the poles.
const POLE = 0u;
const WEIGHT = 1u;
const OFFSET = 2u;
const EXACT_WEIGHT = 3u;
const SOURCE = 0u;
const NEAREST = 1u;

var<workgroup> terms: array<Real, {{ io.threads }}>;

// The sum, or in the stage of the weights the product, over a row's threads.
fn joined(t: u32, term: Real) -> Real {
    terms[t] = term;
    workgroupBarrier();
    let first = t - t % LANES;
    let total = terms[first]{% for q in 1..plan.lanes %} {% if plan.stage == Stage::Weights %}*{% else %}+{% endif %} terms[first + {{ q }}u]{% endfor %};
    workgroupBarrier();
    return total;
}

// Pole j less pole k. Both terms have one sign, so it is accurate however small it is.
fn apart(j: u32, k: u32, pole: Real, spacing: Real) -> Real {
    return fence_{{ real }}(fma(Real(i32(j) - i32(k)), spacing, fence_{{ real }}(table(j, POLE) - pole)));
}

// A thread's terms of the secular function, at an offset from pole k.
fn secular_terms(lane: u32, k: u32, offset: Real, spacing: Real) -> Real {
    let pole = table(k, POLE);
    var sum = Real(0);
    for (var j = lane; j < p.order; j += LANES) {
        let z = table(j, WEIGHT);
        sum += {% if !io.operands[0].is_double() %}z * z / {% else %}quotient(z * z, {% endif %}(apart(j, k, pole, spacing) - offset){% if io.operands[0].is_double() %}){% endif %};
    }
    return sum;
}

@compute @workgroup_size({{ io.threads }})
fn run(thread: Thread, grid: Grid) {
    let t = thread.index;
    let lane = t % LANES;
    let wanted = group_of(grid) * {{ io.threads / plan.lanes }}u + t / LANES;
    let index = min(wanted, p.batch * p.order - 1u);
    let writes = (wanted == index) & (lane == 0u);
    member = index / p.order;
    let i = index % p.order;
    let last = p.order - 1u;
    let spacing = epsilon() / Real(8u * p.order);
    let rho = max(abs(coupling(0u, 0u)), epsilon() / Real(16));
    {%- match plan.stage %}
    {%- when Stage::Sort %}
    let value = values(i, 0u);
    var before = 0u;
    for (var j = lane; j < p.order; j += LANES) {
        let other = values(j, 0u);
        before += u32((other < value) | ((other == value) & (j < i)));
    }
    let rank = min(u32(joined(t, Real(before))), last);
    let half = p.order / 2u;
    let edge = halves(select(half - 1u, half, i >= half), i % half);
    let z = select(edge, -edge, (i >= half) & (coupling(0u, 0u) < Real(0)));
    let size = max(abs(z), epsilon() / (Real(8) * sqrt(Real(p.order))));
    if writes {
        set_table(rank, POLE, value);
        set_table(rank, WEIGHT, select(size, -size, z < Real(0)));
        set_links(rank, SOURCE, i32(i));
    }
    {%- when Stage::Roots %}
    // A root is kept as an offset from the nearer pole, and found by bisecting that number's bits.
    let next = min(i + 1u, last);
    let reach = select(Real(0.5) * apart(next, i, table(i, POLE), spacing), Real(4) * rho, i == last);
    let level = quotient(Real(-1), rho);
    let is_high = (joined(t, secular_terms(lane, i, reach, spacing)) < level) & (i < last);
    let nearest = select(i, next, is_high);
    let side = select(Real(1), Real(-1), is_high);
    var low = bitcast<Bits>(fence_{{ real }}(Real({% if !io.operands[0].is_double() %}0x1p-120{% else %}0x1p-400{% endif %})));
    var high = bitcast<Bits>(reach);
    for (var halving = 0u; halving < {% if !io.operands[0].is_double() %}31u{% else %}62u{% endif %}; halving++) {
        let middle = low + (high - low) / Bits(2);
        let is_past = (joined(t, secular_terms(lane, nearest, side * bitcast<Real>(middle), spacing)) < level) == is_high;
        high = select(high, middle, is_past);
        low = select(middle, low, is_past);
    }
    if writes {
        let offset = side * bitcast<Real>(high);
        let value = max(table(nearest, POLE) + offset, table(i, POLE));
        set_table(i, OFFSET, offset);
        set_links(i, NEAREST, i32(nearest));
        set_merged(i, 0u, select(min(value, table(next, POLE)), value, i == last));
    }
    {%- when Stage::Weights %}
    // Each root but the last is paired with a pole beyond it, so that its factor is under 1.
    let pole = table(i, POLE);
    var product = Real(1);
    for (var j = lane; j < p.order; j += LANES) {
        let distance = apart(u32(links(j, NEAREST)), i, pole, spacing) + table(j, OFFSET);
        let beyond = apart(min(j + u32(j >= i), last), i, pole, spacing);
        product *= quotient(distance, select(beyond, rho, j == last));
    }
    let size = root(joined(t, product));
    if writes {
        set_table(i, EXACT_WEIGHT, select(size, -size, table(i, WEIGHT) < Real(0)));
    }
    {%- when Stage::Vectors %}
    let nearest = u32(links(i, NEAREST));
    let pole = table(nearest, POLE);
    let offset = table(i, OFFSET);
    var squares = Real(0);
    for (var j = lane; j < p.order; j += LANES) {
        squares += squared(table(j, EXACT_WEIGHT) * quotient(offset, apart(j, nearest, pole, spacing) - offset));
    }
    let scale = quotient(Real(1), root(joined(t, squares)));
    for (var j = lane; j < select(0u, p.order, wanted == index); j += LANES) {
        let element = table(j, EXACT_WEIGHT) * scale * quotient(offset, apart(j, nearest, pole, spacing) - offset);
        set_vectors(min(u32(links(j, SOURCE)), last), i, element);
    }
    {%- endmatch %}
    workgroupBarrier();
}
