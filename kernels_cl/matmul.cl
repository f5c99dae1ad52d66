{#- A register-tiled matrix product, finished by the program. See src/ops/matmul/tiled.rs. -#}
{%- let ty = io.direct()[0].ty %}
{%- let sides = plan.sides(io) %}
{%- let left = sides[0] %}
{%- let right = sides[1] %}
{%- let depth = plan.depth() %}
{%- let abreast = plan.abreast() %}
{% include "grid.cl" %}
{% for side in sides %}
{% if side.windows -%}
{% include "patches.cl" %}
{%- else -%}
typedef uint4 {{ side.name }}_Starts;
typedef uint {{ side.name }}_Cursor;

// Where a quad's {{ side.extent }} start. Those past the edge repeat earlier ones, and are never stored.
INLINE uint4 {{ side.name }}_starts(BINDINGS, const At start, const uint4 lines) {
    {%- if side.vector %}
    return along{{ side.group }}(BOUND, start, min(lines.x, (p.{{ side.extent }} - 1) & ~3u)).a{{ side.id }};
    {%- else %}
    const uint4 inside = min(lines, p.{{ side.extent }} - 1);
    return (uint4)({% for k in 0..4 %}along{{ side.group }}(BOUND, start, inside.s{{ k }}).a{{ side.id }}{% if !loop.last %}, {% endif %}{% endfor %});
    {%- endif %}
}

// A position along the inner axis, and the sum of two.
INLINE uint {{ side.name }}_cursor(const Params p, const uint k) {
    return k * p.a{{ side.id }}_stride{{ side.inner_axis }};
}

INLINE uint {{ side.name }}_moved(const Params p, const uint cursor, const uint by) {
    return cursor + by;
}

INLINE Quad {{ side.name }}_quad(BINDINGS, const uint4 starts, const uint cursor) {
    const uint4 at = starts + cursor;
    {%- if side.vector %}
    return read4_{{ side.id }}(BOUND, at.x);
    {%- else %}
    return (Quad)({% for k in 0..4 %}read{{ side.id }}(BOUND, at.s{{ k }}){% if !loop.last %}, {% endif %}{% endfor %});
    {%- endif %}
}
{%- endif %}
{% endfor %}
#define READ_LINE(line)
    {%- for side in sides %}{% for q in 0..side.quads %} \
    {{ side.name }}_{{ q }} = {{ side.name }}_slab[{{ side.name }}_lane + line * {{ side.pitch }} + {{ q * side.lanes }}];
    {%- endfor %}{% endfor %}

#define ADD_PRODUCTS
    {%- for i in 0..left.quads * 4 %}{% for j in 0..right.quads %} \
    {%- if io.direct()[0].overflow_is_undefined() %}
    sum{{ i }}_{{ j }} = as_{{ ty }}4(as_u{{ ty }}4(sum{{ i }}_{{ j }}) + as_u{{ ty }}(left_{{ i / 4 }}.s{{ i % 4 }}) * as_u{{ ty }}4(right_{{ j }}));
    {%- else if io.direct()[0].is_float() %}
    sum{{ i }}_{{ j }} = fma((Quad)left_{{ i / 4 }}.s{{ i % 4 }}, right_{{ j }}, sum{{ i }}_{{ j }});
    {%- else %}
    sum{{ i }}_{{ j }} += left_{{ i / 4 }}.s{{ i % 4 }} * right_{{ j }};
    {%- endif %}
    {%- endfor %}{% endfor %}

KERNEL void run(BINDINGS) {
    {%- for side in sides %}
    local Quad {{ side.name }}_slab[{{ depth * side.pitch }}];
    {%- endfor %}

    const Share share = share_of(BOUND, GROUP);
    if (share.first == share.end) {
        return;
    }
    const uint left_first = share.down * {{ left.width * 4 }};
    const uint right_first = share.across * {{ right.width * 4 }};
    const uint left_lane = THREAD / {{ 32 * right.lanes / abreast }} * {{ 32 / abreast }} + THREAD % 32 / {{ abreast }};
    const uint right_lane = THREAD / 32 % {{ right.lanes / abreast }} * {{ abreast }} + THREAD % {{ abreast }};

    // The last slab, which may be short, goes first, so that the loop has no edge to look out for. Each thread copies
    // quads in the order in which they lie in memory.
    const uint last = share.first + (share.end - share.first - 1) / {{ depth }} * {{ depth }};
    {%- for side in sides %}
    {%- let name = side.name %}
    const uint {{ name }}_k = THREAD {% if side.inner_first %}% {{ depth }}{% else %}/ {{ side.width }}{% endif %};
    const uint {{ name }}_place = THREAD {% if side.inner_first %}/ {{ depth }}{% else %}% {{ side.width }}{% endif %};
    {%- for set in 0..side.sets %}
    const {{ name }}_Starts {{ name }}_starts{{ set }} = {{ name }}_starts(BOUND, share.start,
        {{ name }}_first + ({{ name }}_place + {{ set * side.width / side.sets }}) * {{ side.quad_step }} + (uint4)(0, 1, 2, 3) * {{ side.line_step }});
    {%- for turn in 0..side.turns %}
    Quad {{ name }}{{ set }}_{{ turn }} = 0;
    if (last + {{ name }}_k + {{ turn * side.stride }} < share.end) {
        {{ name }}{{ set }}_{{ turn }} = {{ name }}_quad(BOUND, {{ name }}_starts{{ set }}, {{ name }}_cursor(p, last + {{ name }}_k + {{ turn * side.stride }}));
    }
    {%- endfor %}{% endfor %}
    {{ name }}_Cursor {{ name }}_next = {{ name }}_cursor(p, share.first + {{ name }}_k);
    const {{ name }}_Cursor {{ name }}_stride = {{ name }}_cursor(p, {{ side.stride }});
    {%- endfor %}
    {% for i in 0..left.quads * 4 %}{% for j in 0..right.quads %}
    Quad sum{{ i }}_{{ j }} = 0;
    {%- endfor %}{% endfor %}
    {%- for side in sides %}{% for q in 0..side.quads %}
    Quad {{ side.name }}_{{ q }} = 0;
    {%- endfor %}{% endfor %}

    for (uint k = share.first; k <= last; k += {{ depth }}) {
        {%- for side in sides %}{% for set in 0..side.sets %}{% for turn in 0..side.turns %}
        {{ side.name }}_slab[{{ side.name }}_k * {{ side.pitch }} + {{ side.name }}_place + {{ turn * side.stride * side.pitch + set * side.width / side.sets }}] = {{ side.name }}{{ set }}_{{ turn }};
        {%- endfor %}{% endfor %}{% endfor %}
        // The next loads overlap this step's arithmetic. Without the branch and the barrier after them, compilers
        // move them down to where they are used.
        if (k < last) {
            {%- for side in sides %}{% for turn in 0..side.turns %}
            {%- for set in 0..side.sets %}
            {{ side.name }}{{ set }}_{{ turn }} = {{ side.name }}_quad(BOUND, {{ side.name }}_starts{{ set }}, {{ side.name }}_next);
            {%- endfor %}
            {{ side.name }}_next = {{ side.name }}_moved(p, {{ side.name }}_next, {{ side.name }}_stride);
            {%- endfor %}{% endfor %}
        }
        {%- if plan.tile.runs_alone() %}
        // No other workgroup has work for the wait between the barriers, so the last slab left a line for it.
        ADD_PRODUCTS
        barrier(CLK_LOCAL_MEM_FENCE);
        {%- for line in 0..depth %}
        READ_LINE({{ line }}){% if !loop.last %} ADD_PRODUCTS{% endif %}
        {%- endfor %}
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    ADD_PRODUCTS
        {%- else %}
        barrier(CLK_LOCAL_MEM_FENCE);
        #pragma unroll
        for (uint line = 0; line < {{ depth }}; line++) {
            READ_LINE(line) ADD_PRODUCTS
        }
        barrier(CLK_LOCAL_MEM_FENCE);
    }
        {%- endif %}

    const uint row = left_first + left_lane * {{ left.quad_step }};
    const uint column = right_first + right_lane * {{ right.quad_step }};
    {%- for j in 0..right.quads %}{% for i in 0..left.quads * 4 %}
    finish(BOUND, share.start, row + {{ i / 4 * left.lanes * left.quad_step + i % 4 * left.line_step }}, column + {{ j * right.lanes * right.quad_step }}, {{ right.line_step }}, sum{{ i }}_{{ j }});
    {%- endfor %}{% endfor %}
#ifdef POCL_DEVICE_ADDRESS_BITS
    // See CLOSING_BARRIER in src/hal/wgsl/to_opencl/kernel.rs.
    barrier(CLK_LOCAL_MEM_FENCE);
#endif
}
