{#- A register-tiled matrix product, finished by the program. See src/ops/matmul/tiled.rs. -#}
{{ io.operands_text()? }}
{%- let ty = io.direct()[0].ty %}
{%- let sides = plan.sides(io) %}

alias Quad = vec4<{{ ty }}>;
{% for side in sides %}
// A slab of the {{ side.name }} operand: {{ plan.depth }} lines of {{ side.width }} quads, and one of padding each.
var<workgroup> {{ side.name }}_slab: array<Quad, {{ side.slab }}>;

{% if side.windows -%}
{% include "patches.wgsl" %}
{%- else -%}
// Where four neighbouring {{ side.extent }} start. Those past the edge repeat earlier ones, and are never stored.
fn {{ side.name }}_starts(start: At, first: u32) -> vec4u {
    {%- if side.vector %}
    let lines = vec4(min(first, (p.{{ side.extent }} - 1u) & ~3u));
    {%- else %}
    let lines = min(first + vec4(0u, 1u, 2u, 3u), vec4(p.{{ side.extent }} - 1u));
    {%- endif %}
    return start.a{{ side.id }} + lines * p.a{{ side.id }}_stride{{ side.axis }};
}

fn {{ side.name }}_quad(starts: vec4u, k: u32) -> Quad {
    let at = starts + k * p.a{{ side.id }}_stride{{ side.inner_axis }};
    {%- if side.vector %}
    return read4_{{ side.id }}(at.x);
    {%- else %}
    return Quad(read{{ side.id }}(at.x), read{{ side.id }}(at.y), read{{ side.id }}(at.z), read{{ side.id }}(at.w));
    {%- endif %}
}
{%- endif %}
{% endfor %}
fn finish(start: At, row: u32, column: u32, sums: Quad) {
    if row >= p.rows || column >= p.columns {
        return;
    }
    let line = along1(start, row);
    {%- if io.stores_quads() %}
    let at = along2(line, column);
    let x = load4(at);
    store4(at, compute(x[0], sums.x), compute(x[1], sums.y), compute(x[2], sums.z), compute(x[3], sums.w));
    {%- else %}
    {%- for k in 0..4 %}
    if column + {{ k }}u < p.columns {
        let at = along2(line, column + {{ k }}u);
        store(at, compute(load(at), sums[{{ k }}]));
    }
    {%- endfor %}
    {%- endif %}
}

@compute @workgroup_size(256)
fn run(thread: Thread, grid: Grid) {
    let group = grid.group.y * grid.size.x + grid.group.x;
    let band = group / p.across;
    let batch = band / p.down;
    if batch >= p.batches {
        return;
    }
    let left_first = (band % p.down) * {{ sides[0].width * 4 }}u;
    let right_first = (group % p.across) * {{ sides[1].width * 4 }}u;
    let start = along0(origin(), batch);
    // 32 neighbouring threads cover 4 × 8 quads, which keeps their reads of the slabs few and conflict-free.
    let left_lane = ((thread.index >> 6u) << 2u) | ((thread.index >> 3u) & 3u);
    let right_lane = ((thread.index >> 2u) & 8u) | (thread.index & 7u);

    // Each thread copies quads to the slabs, in the order in which they lie in memory.
    {%- for side in sides %}{% for q in 0..side.copies %}
    {%- let name = format!("{}{}", side.name, q) %}
    {%- if side.inner_first %}
    let {{ name }}_k = (thread.index + {{ q * 256 }}u) % {{ plan.depth }}u;
    let {{ name }}_place = (thread.index + {{ q * 256 }}u) / {{ plan.depth }}u;
    {%- else %}
    let {{ name }}_k = (thread.index + {{ q * 256 }}u) / {{ side.width }}u;
    let {{ name }}_place = (thread.index + {{ q * 256 }}u) % {{ side.width }}u;
    {%- endif %}
    let {{ name }}_starts = {{ side.name }}_starts(start, {{ side.name }}_first + {{ name }}_place * 4u);
    var {{ name }} = {{ side.name }}_quad({{ name }}_starts, min({{ name }}_k, p.inner - 1u));
    {%- endfor %}{% endfor %}
    {% for i in 0..plan.left.quads * 4 %}{% for j in 0..plan.right.quads %}
    var sum{{ i }}_{{ j }} = Quad();
    {%- endfor %}{% endfor %}

    for (var k = 0u; k < p.inner; k += {{ plan.depth }}u) {
        {%- for side in sides %}{% for q in 0..side.copies %}
        {%- let name = format!("{}{}", side.name, q) %}
        {{ side.name }}_slab[{{ name }}_k * {{ side.width + 1 }}u + {{ name }}_place] =
            select(Quad(), {{ name }}, k + {{ name }}_k < p.inner);
        {%- endfor %}{% endfor %}
        // The next loads overlap this step's arithmetic. Without the branch and the barrier after them, compilers
        // move them down to where they are used.
        if k + {{ plan.depth }}u < p.inner {
            {%- for side in sides %}{% for q in 0..side.copies %}
            {%- let name = format!("{}{}", side.name, q) %}
            {{ name }} = {{ side.name }}_quad({{ name }}_starts, min(k + {{ plan.depth }}u + {{ name }}_k, p.inner - 1u));
            {%- endfor %}{% endfor %}
        }
        workgroupBarrier();
        {%- for line in 0..plan.depth %}
        {
            {%- for side in sides %}{% for q in 0..side.quads %}
            let {{ side.name }}_{{ q }} = {{ side.name }}_slab[{{ side.name }}_lane + {{ line * (side.width + 1) + q * 16 }}u];
            {%- endfor %}{% endfor %}
            {%- for i in 0..plan.left.quads * 4 %}{% for j in 0..plan.right.quads %}
            {%- if io.direct()[0].is_float() %}
            sum{{ i }}_{{ j }} = fma(Quad(left_{{ i / 4 }}[{{ i % 4 }}]), right_{{ j }}, sum{{ i }}_{{ j }});
            {%- else %}
            sum{{ i }}_{{ j }} += left_{{ i / 4 }}[{{ i % 4 }}] * right_{{ j }};
            {%- endif %}
            {%- endfor %}{% endfor %}
        }
        {%- endfor %}
        workgroupBarrier();
    }

    let row = left_first + left_lane * 4u;
    let column = right_first + right_lane * 4u;
    {%- for i in 0..plan.left.quads * 4 %}{% for j in 0..plan.right.quads %}
    finish(start, row + {{ i / 4 * 64 + i % 4 }}u, column + {{ j * 64 }}u, sum{{ i }}_{{ j }});
    {%- endfor %}{% endfor %}
}
