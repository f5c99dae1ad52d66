{#- A register-tiled matrix product, finished by the program. See src/ops/matmul/tiled.rs. -#}
{%- let sides = plan.sides(io) %}
{%- let left = sides[0] %}
{%- let right = sides[1] %}
{%- let depth = plan.depth() %}
{%- let abreast = plan.abreast() %}
{%- let has_terms = !io.type_of("term").is_empty() %}
{% include "grid.wgsl" %}
{% for side in sides %}
{%- let slab = format!("{}_slab", side.name) %}
{%- if let Some(second) = side.second_pair %}
var<workgroup> {{ slab }}: array<vec2<{{ io.direct()[0].ty }}>, {{ second + depth * side.pitch }}>;
{%- else %}
var<workgroup> {{ slab }}: array<Quad, {{ depth * side.pitch }}>;
{%- endif %}

fn {{ side.name }}_get(place: u32) -> Quad {
    return {% if let Some(second) = side.second_pair %}Quad({{ slab }}[place], {{ slab }}[place + {{ second }}u]){% else %}{{ slab }}[place]{% endif %};
}

fn {{ side.name }}_put(place: u32, quad: Quad) {
    {%- if let Some(second) = side.second_pair %}
    {{ slab }}[place] = quad.xy;
    {{ slab }}[place + {{ second }}u] = quad.zw;
    {%- else %}
    {{ slab }}[place] = quad;
    {%- endif %}
}

{% if side.windows -%}
{% include "windows/patches.wgsl" %}
{%- else if side.bits > 0 -%}
{% include "quantized/decoding.wgsl" %}
{%- else -%}
// Where a quad's {{ side.extent }} start. Those past the edge repeat earlier ones, and are never stored.
fn {{ side.name }}_starts(start: At, lines: vec4u) -> vec4u {
    {%- if side.vector %}
    return vec4(along{{ side.group }}(start, min(lines.x, (p.{{ side.extent }} - 1u) & ~3u)).a{{ side.id }});
    {%- else %}
    let inside = min(lines, vec4(p.{{ side.extent }} - 1u));
    return vec4({% for k in 0..4 %}along{{ side.group }}(start, inside[{{ k }}]).a{{ side.id }}, {% endfor %});
    {%- endif %}
}

// A position along the inner axis, and the sum of two.
fn {{ side.name }}_cursor(k: u32) -> u32 {
    return k * p.a{{ side.id }}_stride{{ side.inner_axis }};
}

fn {{ side.name }}_moved(cursor: u32, by: u32) -> u32 {
    return cursor + by;
}

fn {{ side.name }}_quad(starts: vec4u, cursor: u32) -> Quad {
    let at = starts + cursor;
    {%- if side.vector %}
    return read4_{{ side.id }}(at.x);
    {%- else %}
    return Quad(read{{ side.id }}(at.x), read{{ side.id }}(at.y), read{{ side.id }}(at.z), read{{ side.id }}(at.w));
    {%- endif %}
}
{%- endif %}
{% endfor %}
{%- macro read_line(line) %}
            {%- for side in sides %}{% for q in 0..side.quads %}
            let {{ side.name }}_{{ q }} = {{ side.name }}_get({{ side.name }}_lane + {{ line }} * {{ side.pitch }}u + {{ q * side.lanes }}u);
            {%- endfor %}{% endfor %}
{%- endmacro %}
@compute @workgroup_size({{ io.threads }})
fn run(thread: Thread, grid: Grid) {
    let share = share_of(grid, 8u);
    if share.first == share.end {
        return;
    }
    // The mask tells a compiler that the slabs need no bounds checks.
    let t = thread.index & {{ io.threads - 1 }}u;
    let left_first = share.down * {{ left.width * 4 }}u;
    let right_first = share.across * {{ right.width * 4 }}u;
    {%- if io.direct().len() > 2 && plan.bits == 0 %}
    // Only tiles with a line whose scale is 0 are wanted. See src/ops/matmul/rescaled.rs.
    var least = 1.0;
    {%- for side in sides %}{% let scales = side.id + 2 %}
    for (var line = {{ side.name }}_first; line < min({{ side.name }}_first + {{ side.width * 4 }}u, p.{{ side.extent }}); line++) {
        least = min(least, read{{ scales }}(along{{ side.group }}(share.start, line).a{{ scales }}));
    }
    {%- endfor %}
    if least > 0.0 {
        return;
    }
    {%- endif %}
    let left_lane = t / {{ 32 * right.lanes / abreast }}u * {{ 32 / abreast }}u + t % 32u / {{ abreast }}u;
    let right_lane = t / 32u % {{ right.lanes / abreast }}u * {{ abreast }}u + t % {{ abreast }}u;

    // The last slab, which may be short, goes first, so that the loop has no edge to look out for. Each thread copies
    // quads in the order in which they lie in memory.
    let last = share.first + (share.end - share.first - 1u) / {{ depth }}u * {{ depth }}u;
    {%- for side in sides %}
    {%- let name = side.name %}
    let {{ name }}_k = t {% if side.inner_first %}% {{ depth }}{% else %}/ {{ side.width }}{% endif %}u;
    let {{ name }}_place = t {% if side.inner_first %}/ {{ depth }}{% else %}% {{ side.width }}{% endif %}u;
    {%- for set in 0..side.sets %}
    let {{ name }}_starts{{ set }} = {{ name }}_starts(share.start,
        {{ name }}_first + ({{ name }}_place + {{ set * side.width / side.sets }}u) * {{ side.quad_step }}u + vec4(0u, 1u, 2u, 3u) * {{ side.line_step }}u);
    {%- for turn in 0..side.turns %}
    var {{ name }}{{ set }}_{{ turn }} = Quad();
    if last + {{ name }}_k + {{ turn * side.stride }}u < share.end {
        {{ name }}{{ set }}_{{ turn }} = {{ name }}_quad({{ name }}_starts{{ set }}, {{ name }}_cursor(last + {{ name }}_k + {{ turn * side.stride }}u));
    }
    {%- endfor %}{% endfor %}
    var {{ name }}_next = {{ name }}_cursor(share.first + {{ name }}_k);
    let {{ name }}_stride = {{ name }}_cursor({{ side.stride }}u);
    {%- endfor %}
    {% for i in 0..left.quads * 4 %}{% for j in 0..right.quads %}
    var sum{{ i }}_{{ j }} = Quad({% if has_terms %}{{ plan.identity_text(io) }}{% endif %});
    {%- endfor %}{% endfor %}

    for (var k = share.first; k <= last; k += {{ depth }}u) {
        {%- for side in sides %}{% for set in 0..side.sets %}{% for turn in 0..side.turns %}
        {{ side.name }}_put({{ side.name }}_k * {{ side.pitch }}u + {{ side.name }}_place + {{ turn * side.stride * side.pitch + set * side.width / side.sets }}u, {{ side.name }}{{ set }}_{{ turn }});
        {%- endfor %}{% endfor %}{% endfor %}
        // The next loads overlap this step's arithmetic. Without the branch and the barrier after them, compilers
        // move them down to where they are used.
        if k < last {
            {%- for side in sides %}{% for turn in 0..side.turns %}
            {%- for set in 0..side.sets %}
            {{ side.name }}{{ set }}_{{ turn }} = {{ side.name }}_quad({{ side.name }}_starts{{ set }}, {{ side.name }}_next);
            {%- endfor %}
            {{ side.name }}_next = {{ side.name }}_moved({{ side.name }}_next, {{ side.name }}_stride);
            {%- endfor %}{% endfor %}
        }
        workgroupBarrier();
        {%- if has_terms %}
        // The zeros that fill a short slab have terms that count. See src/ops/reduce/pairs.rs.
        for (var line = 0u; line < select({{ depth }}u, share.end - last, k == share.first); line++) {
            {%- call read_line("line") %}{% endcall %}
            {%- for i in 0..left.quads * 4 %}{% for j in 0..right.quads %}
            sum{{ i }}_{{ j }} = Quad({% for c in 0..4 %}combine(sum{{ i }}_{{ j }}[{{ c }}], term(left_{{ i / 4 }}[{{ i % 4 }}], right_{{ j }}[{{ c }}])), {% endfor %});
            {%- endfor %}{% endfor %}
        }
        {%- else %}
        {%- for line in 0..depth %}
        {
            {%- call read_line(line) %}{% endcall %}
            {%- for i in 0..left.quads * 4 %}{% for j in 0..right.quads %}
            {%- if io.direct()[0].is_float() %}
            sum{{ i }}_{{ j }} = fma(Quad(left_{{ i / 4 }}[{{ i % 4 }}]), right_{{ j }}, sum{{ i }}_{{ j }});
            {%- else %}
            sum{{ i }}_{{ j }} += left_{{ i / 4 }}[{{ i % 4 }}] * right_{{ j }};
            {%- endif %}
            {%- endfor %}{% endfor %}
        }
        {%- endfor %}
        {%- endif %}
        workgroupBarrier();
    }

    let row = left_first + left_lane * {{ left.quad_step }}u;
    let column = right_first + right_lane * {{ right.quad_step }}u;
    {%- for j in 0..right.quads %}{% for i in 0..left.quads * 4 %}
    finish(share.start, row + {{ i / 4 * left.lanes * left.quad_step + i % 4 * left.line_step }}u, column + {{ j * right.lanes * right.quad_step }}u, {{ right.line_step }}u, sum{{ i }}_{{ j }});
    {%- endfor %}{% endfor %}
}
