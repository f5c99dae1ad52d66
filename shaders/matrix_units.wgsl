{#- A product of halves by cooperative matrices. See src/ops/matmul/units.rs.

    Each subgroup sums 4 × 4 blocks. One slab of each operand is all that there is: NVIDIA's driver runs two square
    tiles on a unit only while they stay under 24 KiB each, and two slabs of a wide tile pass its limit of 48 KiB.
    Instead, a slab's second step is multiplied from registers while the next slab takes its place. -#}
{%- let sides = plan.sides(io) %}
{%- let block = plan.block() %}
{%- let depth = 2 * block %}
{%- let threads = plan.threads() %}
{%- let lanes = threads / plan.warps() -%}
{{ io.operands_text()? }}
{% include "grid.wgsl" %}

var<workgroup> results: array<Quad, {{ plan.warps() * block * block / 4 }}>;
{% for side in sides %}
{%- let name = side.name %}
{%- let octets = side.tile_blocks * block / 8 %}
// A slab, in quads of halves. An octet of padding on each line spreads a block's lines over the memory banks.
{%- if side.inner_first %}
// Line n holds line n of each block in turn.
const {{ name }}_octets = {{ 2 * octets }}u;
{%- else %}
const {{ name }}_octets = {{ octets }}u;
{%- endif %}
const {{ name }}_pitch = 2u * {{ name }}_octets + 2u;
var<workgroup> {{ name }}_slab: array<vec4h, {{ depth * octets }}u / {{ name }}_octets * {{ name }}_pitch>;

// An octet's line of the tile, position along the inner axis, and place in the slab.
fn {{ name }}_octet(n: u32) -> vec3u {
    let line = n / {{ name }}_octets;
    let along = n % {{ name }}_octets;
    {%- if side.inner_first %}
    return vec3(along / {{ depth / 8 }}u * {{ block }}u + line, along % {{ depth / 8 }}u * 8u, line * {{ name }}_pitch + along * 2u);
    {%- else %}
    return vec3(along * 8u, line, line * {{ name }}_pitch + along * 2u);
    {%- endif %}
}

// Where a block's lines start, for one of a slab's two steps.
fn {{ name }}_place(block: u32, step: u32) -> u32 {
    {%- if side.inner_first %}
    return block * {{ depth / 4 }}u + step * {{ block / 4 }}u;
    {%- else %}
    return block * {{ block / 4 }}u + step * {{ block }}u * {{ name }}_pitch;
    {%- endif %}
}
{% endfor %}
{%- macro stash() %}
        {%- for side in sides %}{% for q in 0..side.copies %}
        {{ side.name }}_slab[{{ side.name }}_octet{{ q }}.z] = bitcast<vec4h>({{ side.name }}{{ q }}.xy);
        {{ side.name }}_slab[{{ side.name }}_octet{{ q }}.z + 1u] = bitcast<vec4h>({{ side.name }}{{ q }}.zw);
        {%- endfor %}{% endfor %}
{%- endmacro %}
{%- macro fetch(at) %}
        if {{ at }} < last {
            {%- for side in sides %}{% for q in 0..side.copies %}
            {{ side.name }}{{ q }} = read4_{{ side.id }}({{ side.name }}_start{{ q }} + {{ at }} / 2u * {{ side.name }}_stride);
            {%- endfor %}{% endfor %}
        }
{%- endmacro %}
{%- macro load(declaration, step) %}
        {%- for side in sides %}{% let is_left = loop.index0 == 0 %}{% for b in 0..4 %}
        {{ declaration }}{{ side.name }}_{{ b }}_{{ step }} = coopLoad{% if side.inner_first == is_left %}T{% endif %}<coop_mat{{ block }}x{{ block }}<f16, {% if is_left %}A{% else %}B{% endif %}>>(&{{ side.name }}_slab[{{ side.name }}_place({{ side.name }}_block + {{ b }}u, {{ step }}u)], {{ side.name }}_pitch);
        {%- endfor %}{% endfor %}
{%- endmacro %}
{%- macro multiply(step, rows) %}
        {%- for i in rows %}{% for j in 0..4 %}
        sum{{ i }}_{{ j }} = coopMultiplyAdd(left_{{ i }}_{{ step }}, right_{{ j }}_{{ step }}, sum{{ i }}_{{ j }});
        {%- endfor %}{% endfor %}
{%- endmacro %}
struct Subgroup {
    @builtin(subgroup_id) id: u32,
    @builtin(subgroup_invocation_id) lane: u32,
}

@compute @workgroup_size({{ threads }})
fn run(thread: Thread, subgroup: Subgroup, @builtin(workgroup_id) group: vec3u, @builtin(num_workgroups) size: vec3u) {
    // naga takes a return for uniform only if its condition names the built-ins themselves.
    if (group.y * size.x + group.x) / (p.down * p.across) / p.batches * p.part >= p.inner {
        return;
    }
    let share = share_of(Grid(group, size));
    let left_first = share.down * {{ 8 * block }}u;
    let right_first = share.across * {{ sides[1].tile_blocks * block }}u;
    let left_block = subgroup.id / {{ plan.warps() / 2 }}u * 4u;
    let right_block = subgroup.id % {{ plan.warps() / 2 }}u * 4u;

    // The last slab, which may be short, goes first. Lines past the edge repeat earlier ones, and are never stored.
    let last = share.first + (share.end - share.first - 1u) / {{ depth }}u * {{ depth }}u;
    {%- for side in sides %}
    {%- let name = side.name %}
    let {{ name }}_stride = {% if side.inner_first %}1u{% else %}p.a{{ side.id }}_stride{{ side.inner_axis }}{% endif %};
    let {{ name }}_edge = (p.{{ side.extent }} - 1u){% if !side.inner_first %} & ~7u{% endif %};
    {%- for q in 0..side.copies %}
    let {{ name }}_octet{{ q }} = {{ name }}_octet(thread.index) + {{ name }}_octet({{ q * threads }}u);
    let {{ name }}_start{{ q }} = (along{{ side.group }}(share.start, min({{ name }}_first + {{ name }}_octet{{ q }}.x, {{ name }}_edge)).a{{ side.id }}
        + {{ name }}_octet{{ q }}.y * {{ name }}_stride) / 2u;
    var {{ name }}{{ q }} = vec4u();
    if last + {{ name }}_octet{{ q }}.y < share.end {
        {{ name }}{{ q }} = read4_{{ side.id }}({{ name }}_start{{ q }} + last / 2u * {{ name }}_stride);
    }
    {%- endfor %}{% endfor %}
    {% for i in 0..4 %}{% for j in 0..4 %}
    var sum{{ i }}_{{ j }} = coop_mat{{ block }}x{{ block }}<f32, C>();
    {%- endfor %}{% endfor %}

    {%- call stash() %}{% endcall %}
    {%- call fetch("share.first") %}{% endcall %}
    workgroupBarrier();
    {%- call load("var ", 0) %}{% endcall %}
    for (var k = share.first; k <= last; k += {{ depth }}u) {
        let next = k + {{ depth }}u;
        {%- call load("let ", 1) %}{% endcall %}
        {%- call multiply(0, 0..4) %}{% endcall %}
        workgroupBarrier();
        {%- call stash() %}{% endcall %}
        {%- call fetch("next") %}{% endcall %}
        {%- call multiply(1, 0..2) %}{% endcall %}
        workgroupBarrier();
        {%- call load("", 0) %}{% endcall %}
        {%- call multiply(1, 2..4) %}{% endcall %}
    }

    // No thread knows which of a block's sums it holds, so each block passes through workgroup memory.
    let own = subgroup.id * {{ block * block / 4 }}u;
    {%- if io.stores_quads() %}
    let row = left_first + left_block * {{ block }}u + subgroup.lane / {{ block / 4 }}u;
    let column = right_first + right_block * {{ block }}u + subgroup.lane % {{ block / 4 }}u * 4u;
    {%- for i in 0..4 %}{% for j in 0..4 %}
    coopStoreT(sum{{ i }}_{{ j }}, &results[own], {{ block / 4 }}u);
    workgroupBarrier();
    {%- for q in 0..block * block / 4 / lanes %}
    finish(share.start, row + {{ i * block + q * 4 * lanes / block }}u, column + {{ j * block }}u, 1u, results[own + subgroup.lane + {{ q * lanes }}u]);
    {%- endfor %}
    workgroupBarrier();
    {%- endfor %}{% endfor %}
    {%- else %}
    // Neighbouring lanes store neighbouring elements, and a lane's four are in four blocks.
    let row = left_first + left_block * {{ block }}u + subgroup.lane / {{ block }}u;
    let column = right_first + right_block * {{ block }}u + subgroup.lane % {{ block }}u;
    {%- for i in 0..4 %}{% for j in 0..4 %}
    coopStoreT(sum{{ i }}_{{ j }}, &results[own], {{ block / 4 }}u);
    workgroupBarrier();
    {%- for q in 0..block * block / lanes %}
    let sum{{ i }}_{{ j }}_{{ q }} = results[own + subgroup.lane / 4u + {{ q * lanes / 4 }}u][subgroup.lane % 4u];
    {%- endfor %}
    workgroupBarrier();
    {%- endfor %}
    {%- for q in 0..block * block / lanes %}
    finish(share.start, row + {{ i * block + q * lanes / block }}u, column, {{ block }}u, Quad({% for j in 0..4 %}sum{{ i }}_{{ j }}_{{ q }}, {% endfor %}));
    {%- endfor %}{% endfor %}
    {%- endif %}
}
