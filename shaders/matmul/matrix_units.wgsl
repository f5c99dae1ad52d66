{#- A product of halves by cooperative matrices. See src/ops/matmul/units.rs.

    Each subgroup sums 4 × 4 blocks, or 1 × 4 of a short tile, in two steps to a slab. There is no room for two slabs: NVIDIA's driver runs two
    square tiles on a unit only while they stay under 24 KiB each, and a wide tile would pass its limit of 48 KiB.
    So a square tile multiplies a slab's second step from registers while the next slab takes its place. A wide tile,
    with no neighbour to fill its waits, has two places for the second step, and stores the next slab between products.
-#}
{%- let sides = plan.sides(io) %}
{%- let block = plan.block() %}
{%- let depth = 2 * block %}
{%- let (down, _) = plan.warp_blocks() %}
{%- let threads = io.threads %}
{%- let lanes = threads / plan.warps() -%}
{% include "grid.wgsl" %}

// Has room for a block of each subgroup, side by side, and for padding that spreads the rows over the memory banks.
const results_pitch = {{ plan.warps() * block / 4 + 2 }}u;
var<workgroup> results: array<Quad, {{ block }}u * results_pitch>;
{% for side in sides %}
{%- let name = side.name %}
{%- let octets = side.tile_blocks * block / 8 %}
// A slab has a half for each step, and these count quads of halves. An octet of padding on each line, and four between
// the halves, spread loads and stores over the memory banks.
const {{ name }}_pitch = {{ 2 * octets + 2 }}u;
const {{ name }}_half = {{ block }}u * {{ name }}_pitch;
var<workgroup> {{ name }}_slab: array<vec4h, {% if plan.wide %}3u{% else %}2u{% endif %} * {{ name }}_half + 8u>;

// An octet's line of the tile, position along the inner axis, place in its half, and half.
fn {{ name }}_octet(n: u32) -> vec4u {
    {%- if side.inner_first %}
    // Line n of a half holds line n of each block in turn.
    let line = n / {{ 2 * octets }}u;
    let block = n % {{ 2 * octets }}u / {{ depth / 8 }}u;
    let k = n % {{ depth / 8 }}u * 8u;
    return vec4(block * {{ block }}u + line, k, line * {{ name }}_pitch + (block * {{ block }}u + k % {{ block }}u) / 4u, k / {{ block }}u);
    {%- else %}
    let k = n / {{ octets }}u;
    let along = n % {{ octets }}u;
    return vec4(along * 8u, k, k % {{ block }}u * {{ name }}_pitch + along * 2u, k / {{ block }}u);
    {%- endif %}
}

// The words from an octet at `own` in the first slab to the same one in the slab at `k`.
fn {{ name }}_step(k: u32, own: u32) -> u32 {
    {%- if side.has_inner_axes %}
    return (along{{ self::INNER }}(At(), k + own).a{{ side.id }} - own) / 2u;
    {%- else %}
    return k / 2u{% if !side.inner_first %} * p.a{{ side.id }}_stride{{ side.inner_axis }}{% endif %};
    {%- endif %}
}

// Where a half starts. `turn` picks the place of the second step's.
fn {{ name }}_start(step: u32, turn: u32) -> u32 {
    return step * ({{ name }}_half + 8u + turn * {{ name }}_half);
}
{% endfor %}
{%- macro stash(thirds) %}
        {%- for (side, q) in plan.copies(io, thirds) %}{% let name = side.name %}
        let {{ name }}_place{{ q }} = {{ name }}_start({{ name }}_octet{{ q }}.w, next_turn) + {{ name }}_octet{{ q }}.z;
        {{ name }}_slab[{{ name }}_place{{ q }}] = bitcast<vec4h>({{ name }}{{ q }}.xy);
        {{ name }}_slab[{{ name }}_place{{ q }} + 1u] = bitcast<vec4h>({{ name }}{{ q }}.zw);
        {%- endfor %}
{%- endmacro %}
{%- macro fetch(thirds, at) %}
        if {{ at }} < last {
            {%- for (side, q) in plan.copies(io, thirds) %}
            {{ side.name }}{{ q }} = read4_{{ side.id }}({{ side.name }}_start{{ q }} + {{ side.name }}_step({{ at }}, {{ side.name }}_octet{{ q }}.y));
            {%- endfor %}
        }
{%- endmacro %}
{%- macro load(declaration, step) %}
        {%- for side in sides %}{% let is_left = loop.index0 == 0 %}{% for b in 0..side.blocks %}
        {{ declaration }}{{ side.name }}_{{ b }}_{{ step }} = coopLoad{% if side.inner_first == is_left %}T{% endif %}<coop_mat{{ block }}x{{ block }}<f16, {% if is_left %}A{% else %}B{% endif %}>>(&{{ side.name }}_slab[{{ side.name }}_start({{ step }}u, turn) + ({{ side.name }}_block + {{ b }}u) * {{ block / 4 }}u], {{ side.name }}_pitch);
        {%- endfor %}{% endfor %}
{%- endmacro %}
{%- macro multiply(step, rows) %}
        {%- for i in plan.rows_among(rows) %}{% for j in 0..4 %}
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
    let share = share_of(Grid(group, size), {{ sides[1].tile_blocks }}u);
    let left_first = share.down * {{ 2 * down * block }}u;
    let right_first = share.across * {{ sides[1].tile_blocks * block }}u;
    let left_block = subgroup.id / {{ plan.warps() / 2 }}u * {{ down }}u;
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
        {{ name }}{{ q }} = read4_{{ side.id }}({{ name }}_start{{ q }} + {{ name }}_step(last, {{ name }}_octet{{ q }}.y));
    }
    {%- endfor %}{% endfor %}
    {% for i in 0..down %}{% for j in 0..4 %}
    var sum{{ i }}_{{ j }} = coop_mat{{ block }}x{{ block }}<f32, C>();
    {%- endfor %}{% endfor %}

    var turn = 0u;
    var next_turn = 0u;
    {%- call stash(0..3) %}{% endcall %}
    {%- call fetch(0..3, "share.first") %}{% endcall %}
    workgroupBarrier();
    {%- call load("var ", 0) %}{% endcall %}
    {%- if plan.wide %}
    workgroupBarrier();
    {%- endif %}
    for (var k = share.first; k <= last; k += {{ depth }}u) {
        let next = k + {{ depth }}u;
        {%- if plan.wide %}{# The fastest order on an H200. #}
        next_turn = 1u - turn;
        {%- call stash(0..1) %}{% endcall %}
        {%- call load("let ", 1) %}{% endcall %}
        {%- call fetch(0..1, "next") %}{% endcall %}
        {%- call multiply(0, 0..1) %}{% endcall %}
        {%- call stash(1..2) %}{% endcall %}
        {%- call multiply(0, 1..2) %}{% endcall %}
        {%- call fetch(1..2, "next") %}{% endcall %}
        {%- call stash(2..3) %}{% endcall %}
        {%- call fetch(2..3, "next") %}{% endcall %}
        {%- call multiply(0, 2..4) %}{% endcall %}
        workgroupBarrier();
        {%- call load("", 0) %}{% endcall %}
        {%- call multiply(1, 0..4) %}{% endcall %}
        workgroupBarrier();
        turn = next_turn;
        {%- else %}
        {%- call load("let ", 1) %}{% endcall %}
        {%- call multiply(0, 0..4) %}{% endcall %}
        workgroupBarrier();
        {%- call stash(0..3) %}{% endcall %}
        {%- call fetch(0..3, "next") %}{% endcall %}
        {%- call multiply(1, 0..2) %}{% endcall %}
        workgroupBarrier();
        {%- call load("", 0) %}{% endcall %}
        {%- call multiply(1, 2..4) %}{% endcall %}
        {%- endif %}
    }

    // No thread knows which of a block's sums it holds, so each block passes through workgroup memory.
    {%- if io.stores_quads() %}
    {%- let rise = 4 * lanes / block %}
    let own = subgroup.id * {{ block / 4 }}u;
    // Rows go in the order 0, 2, 1, 3, since neighbouring ones share banks.
    let nth = subgroup.lane / {{ block / 4 }}u;
    let line = (nth & ~3u) | ((nth & 1u) << 1u) | ((nth >> 1u) & 1u);
    let row = left_first + left_block * {{ block }}u + line;
    let column = right_first + right_block * {{ block }}u + subgroup.lane % {{ block / 4 }}u * 4u;
    let source = own + line * results_pitch + subgroup.lane % {{ block / 4 }}u;
    {%- for i in 0..down %}{% for j in 0..4 %}
    coopStoreT(sum{{ i }}_{{ j }}, &results[own], results_pitch);
    workgroupBarrier();
    {%- for q in 0..block / rise %}
    let sum{{ i }}_{{ j }}_{{ q }} = results[source + {{ q * rise }}u * results_pitch];
    {%- endfor %}
    workgroupBarrier();
    {%- for q in 0..block / rise %}
    finish(share.start, row + {{ i * block + q * rise }}u, column + {{ j * block }}u, 1u, sum{{ i }}_{{ j }}_{{ q }});
    {%- endfor %}
    {%- endfor %}{% endfor %}
    {%- else %}
    let own = subgroup.id * {{ block * block / 4 }}u;
    // Neighbouring lanes store neighbouring elements, and a lane's four are in four blocks.
    let row = left_first + left_block * {{ block }}u + subgroup.lane / {{ block }}u;
    let column = right_first + right_block * {{ block }}u + subgroup.lane % {{ block }}u;
    {%- for i in 0..down %}{% for j in 0..4 %}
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
