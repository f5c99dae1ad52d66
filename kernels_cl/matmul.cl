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
{%- for side in sides %}
{%- let name = side.name %}
{%- if let Some(second) = side.second_pair %}
INLINE Quad {{ name }}_get(local const {{ ty }}2* slab, const uint place) {
    const {{ ty }}2 low = slab[place], high = slab[place + {{ second }}];
    return (Quad)(low.x, low.y, high.x, high.y);
}

INLINE void {{ name }}_put(local {{ ty }}2* slab, const uint place, const Quad quad) {
    slab[place] = ({{ ty }}2)(quad.x, quad.y);
    slab[place + {{ second }}] = ({{ ty }}2)(quad.z, quad.w);
}
{%- else %}
#define {{ name }}_get(slab, place) slab[place]
#define {{ name }}_put(slab, place, quad) slab[place] = quad
{%- endif %}
{% endfor %}
{%- if plan.on_matrix_units %}
// A warp adds 16 × 4 times 4 × 8 to its sums, of which each thread holds two rows by two columns.
#define MMA(c0, c1, c2, c3, a0, a1, b) { \
    double s0 = c0, s1 = c1, s2 = c2, s3 = c3; \
    asm volatile("mma.sync.aligned.m16n8k4.row.col.f64.f64.f64.f64 { %0, %1, %2, %3 }, { %4, %5 }, { %6 }, { %0, %1, %2, %3 };" \
        : "+d"(s0), "+d"(s1), "+d"(s2), "+d"(s3) : "d"(a0), "d"(a1), "d"(b)); \
    c0 = s0, c1 = s1, c2 = s2, c3 = s3; \
}
{% endif %}
#define READ_LINE(line)
    {%- for side in sides %}{% for q in 0..side.quads %} \
    {{ side.name }}_{{ q }} = {{ side.name }}_get({{ side.name }}_slab, {{ side.name }}_lane + (line) * {{ side.pitch }} + {{ q * side.lanes }});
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
    {%- if let Some(second) = side.second_pair %}
    local {{ ty }}2 {{ side.name }}_slab[{{ second + depth * side.pitch }}];
    {%- else %}
    local Quad {{ side.name }}_slab[{{ depth * side.pitch }}];
    {%- endif %}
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
        {{ side.name }}_put({{ side.name }}_slab, {{ side.name }}_k * {{ side.pitch }} + {{ side.name }}_place + {{ turn * side.stride * side.pitch + set * side.width / side.sets }}, {{ side.name }}{{ set }}_{{ turn }});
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
        {%- if plan.on_matrix_units %}
        barrier(CLK_LOCAL_MEM_FENCE);
        // Four neighbouring threads bring a line each. Of the columns, they bring a pair of some thread's quad.
        const uint pair = right_lane - THREAD % 4 + THREAD % 32 / 8 + THREAD / 4 % 2 * {{ right.second_pair.unwrap_or_default() }};
        #pragma unroll
        for (uint step = 0; step < {{ depth }}; step += 4) {
            const uint line = step + THREAD % 4;
            {%- for q in 0..2 %}
            left_{{ q }} = left_get(left_slab, left_lane + line * {{ left.pitch }} + {{ q * left.lanes }});
            const double2 pair_{{ q }} = right_slab[pair + line * {{ right.pitch }} + {{ q * right.lanes }}];
            {%- endfor %}
            {%- for i in (0..8).step_by(2) %}{% for j in 0..2 %}{% for c in 0..2 %}
            MMA(sum{{ i }}_{{ j }}.s{{ c }}, sum{{ i }}_{{ j }}.s{{ c + 2 }}, sum{{ i + 1 }}_{{ j }}.s{{ c }}, sum{{ i + 1 }}_{{ j }}.s{{ c + 2 }}, left_{{ i / 4 }}.s{{ i % 4 }}, left_{{ i / 4 }}.s{{ i % 4 + 1 }}, pair_{{ j }}.s{{ c }})
            {%- endfor %}{% endfor %}{% endfor %}
        }
        barrier(CLK_LOCAL_MEM_FENCE);
    }
        {%- else if plan.tile.runs_alone() %}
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
