{#- A register-tiled matrix product, finished by the program. See src/ops/matmul/tiled.rs. -#}
{{ io.operands_text()? }}
{%- let ty = io.direct()[0].ty %}
{%- let sides = plan.sides(io) %}
typedef {{ ty }}4 Quad;
{% for side in sides %}
{% if side.windows -%}
{% include "patches.cl" %}
{%- else -%}
// Where four neighbouring {{ side.extent }} start. Those past the edge repeat earlier ones, and are never stored.
INLINE uint4 {{ side.name }}_starts(const Params p, const At start, const uint first) {
    {%- if side.vector %}
    const uint4 lines = min(first, (p.{{ side.extent }} - 1) & ~3u);
    {%- else %}
    const uint4 lines = min(first + (uint4)(0, 1, 2, 3), p.{{ side.extent }} - 1);
    {%- endif %}
    return start.a{{ side.id }} + lines * p.a{{ side.id }}_stride{{ side.axis }};
}

INLINE Quad {{ side.name }}_quad(BINDINGS, const uint4 starts, const uint k) {
    const uint4 at = starts + k * p.a{{ side.id }}_stride{{ side.inner_axis }};
    {%- if side.vector %}
    return read4_{{ side.id }}(BOUND, at.x);
    {%- else %}
    return (Quad)({% for k in 0..4 %}read{{ side.id }}(BOUND, at.s{{ k }}){% if !loop.last %}, {% endif %}{% endfor %});
    {%- endif %}
}
{%- endif %}
{% endfor %}
INLINE void finish(BINDINGS, const At start, const uint row, const uint column, const Quad sums) {
    if (row >= p.rows || column >= p.columns) {
        return;
    }
    const At line = along1(p, start, row);
    {%- if io.stores_quads() %}
    const At at = along2(p, line, column);
    const Inputs4 x = load4(BOUND, at);
    store4(BOUND, at{% for k in 0..4 %}, compute(p, x.x{{ k }}, sums.s{{ k }}){% endfor %});
    {%- else %}
    {%- for k in 0..4 %}
    if (column + {{ k }} < p.columns) {
        const At at = along2(p, line, column + {{ k }});
        store(BOUND, at, compute(p, load(BOUND, at), sums.s{{ k }}));
    }
    {%- endfor %}
    {%- endif %}
}

KERNEL void run(BINDINGS) {
    {%- for side in sides %}
    // A slab of the {{ side.name }} operand: {{ plan.depth }} lines of {{ side.width }} quads, and one of padding each.
    local Quad {{ side.name }}_slab[{{ side.slab }}];
    {%- endfor %}

    const uint band = GROUP / p.across;
    const uint batch = band / p.down;
    if (batch >= p.batches) {
        return;
    }
    const uint left_first = (band % p.down) * {{ sides[0].width * 4 }};
    const uint right_first = (GROUP % p.across) * {{ sides[1].width * 4 }};
    const At start = along0(p, origin(p), batch);
    // 32 neighbouring threads cover 4 × 8 quads, which keeps their reads of the slabs few and conflict-free.
    const uint left_lane = ((THREAD >> 6) << 2) | ((THREAD >> 3) & 3);
    const uint right_lane = ((THREAD >> 2) & 8) | (THREAD & 7);

    // Each thread copies quads to the slabs, in the order in which they lie in memory.
    {%- for side in sides %}{% for q in 0..side.copies %}
    {%- let name = format!("{}{}", side.name, q) %}
    {%- if side.inner_first %}
    const uint {{ name }}_k = (THREAD + {{ q * 256 }}) % {{ plan.depth }};
    const uint {{ name }}_place = (THREAD + {{ q * 256 }}) / {{ plan.depth }};
    {%- else %}
    const uint {{ name }}_k = (THREAD + {{ q * 256 }}) / {{ side.width }};
    const uint {{ name }}_place = (THREAD + {{ q * 256 }}) % {{ side.width }};
    {%- endif %}
    const {% if side.windows %}Corners{% else %}uint4{% endif %} {{ name }}_starts = {{ side.name }}_starts(p, start, {{ side.name }}_first + {{ name }}_place * 4);
    Quad {{ name }} = {{ side.name }}_quad(BOUND, {{ name }}_starts, min({{ name }}_k, p.inner - 1));
    {%- endfor %}{% endfor %}
    {% for i in 0..plan.left.quads * 4 %}{% for j in 0..plan.right.quads %}
    Quad sum{{ i }}_{{ j }} = 0;
    {%- endfor %}{% endfor %}

    for (uint k = 0; k < p.inner; k += {{ plan.depth }}) {
        {%- for side in sides %}{% for q in 0..side.copies %}
        {%- let name = format!("{}{}", side.name, q) %}
        {{ side.name }}_slab[{{ name }}_k * {{ side.width + 1 }} + {{ name }}_place] =
            k + {{ name }}_k < p.inner ? {{ name }} : (Quad)0;
        {%- endfor %}{% endfor %}
        // The next loads overlap this step's arithmetic. Without the branch and the barrier after them, compilers
        // move them down to where they are used.
        if (k + {{ plan.depth }} < p.inner) {
            {%- for side in sides %}{% for q in 0..side.copies %}
            {%- let name = format!("{}{}", side.name, q) %}
            {{ name }} = {{ side.name }}_quad(BOUND, {{ name }}_starts, min(k + {{ plan.depth }} + {{ name }}_k, p.inner - 1));
            {%- endfor %}{% endfor %}
        }
        barrier(CLK_LOCAL_MEM_FENCE);
        #pragma unroll
        for (uint line = 0; line < {{ plan.depth }}; line++) {
            {%- for side in sides %}{% for q in 0..side.quads %}
            const Quad {{ side.name }}_{{ q }} = {{ side.name }}_slab[{{ side.name }}_lane + line * {{ side.width + 1 }} + {{ q * 16 }}];
            {%- endfor %}{% endfor %}
            {%- for i in 0..plan.left.quads * 4 %}{% for j in 0..plan.right.quads %}
            {%- if io.direct()[0].overflow_is_undefined() %}
            sum{{ i }}_{{ j }} = as_{{ ty }}4(
                as_u{{ ty }}4(sum{{ i }}_{{ j }}) + as_u{{ ty }}(left_{{ i / 4 }}.s{{ i % 4 }}) * as_u{{ ty }}4(right_{{ j }}));
            {%- else %}
            sum{{ i }}_{{ j }} += left_{{ i / 4 }}.s{{ i % 4 }} * right_{{ j }};
            {%- endif %}
            {%- endfor %}{% endfor %}
        }
        barrier(CLK_LOCAL_MEM_FENCE);
    }

    const uint row = left_first + left_lane * 4;
    const uint column = right_first + right_lane * 4;
    {%- for i in 0..plan.left.quads * 4 %}{% for j in 0..plan.right.quads %}
    finish(BOUND, start, row + {{ i / 4 * 64 + i % 4 }}, column + {{ j * 64 }}, sum{{ i }}_{{ j }});
    {%- endfor %}{% endfor %}
}
