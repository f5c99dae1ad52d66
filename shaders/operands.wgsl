{#- What every kernel starts with: its bindings, and functions that hide its operands' layouts and its program.

    group_of(grid)                       the workgroup's number
    origin(), along<group>(at, index)    a position, as an address in every operand
    load(at), load4(at)                  the program's inputs there, or at four neighbours
    compute(inputs)                      the program; a plan's routines are functions like it
    store(at, y), store4(at, y0, ...)    its results
    read<id>(address), read4_<id>(...)   one operand
    write4_<id>(address, y0, ...)        one output
    write<id>(address, value)            one output of whole words, for a kernel that works in place
    add<id>(address, value)              one output of `i64`, for a kernel that adds by atomics
-#}
struct Params {
{%- for name in io.params %}
    {{ name }}: u32,
{%- endfor %}
}
{% for b in io.buffers %}
@group(0) @binding({{ b.id }}) var<storage, {% if b.written %}read_write{% else %}read{% endif %}> b{{ b.id }}: array<
    {%- if io.adds && b.written && io.defines_routines -%} atomic<{{ b.element }}>
    {%- else if b.atomic && b.written && !b.wide -%} atomic<u32>
    {%- else if b.half.is_some() && b.written && !b.wide -%} u16
    {%- else if b.wide && b.half.is_some() -%} vec2u
    {%- else if b.wide && b.part.is_some() -%} vec4<{{ b.part.unwrap_or_default() }}>
    {%- else if b.wide && !b.packed -%} vec4<{{ b.element }}>
    {%- else -%} {{ b.element }}
    {%- endif -%} >;
{%- endfor %}
@group(0) @binding({{ io.buffers.len() }}) var<uniform> p: Params;

struct At {
{%- for a in io.operands %}
    a{{ a.id }}: u32,
{%- endfor %}
}

struct Inputs {
{%- for a in io.inputs() %}
    a{{ a.id }}: {{ a.ty }},
{%- else %}
    none: u32,
{%- endfor %}
}

struct Results {
{%- for result in io.body.results %}
    y{{ loop.index0 }}: {{ result.ty }},
{%- endfor %}
}

fn origin() -> At {
    return At({% for a in io.operands %}p.a{{ a.id }}_base, {% endfor %});
}
{% for axes in io.groups %}
fn along{{ loop.index0 }}(start: At, index: u32) -> At {
    var at = start;
    var rest = index;
    {%- for axis in axes %}
    {%- if loop.last %}
    let c{{ axis }} = rest;
    {%- else %}
    let q{{ axis }} = rest / p.extent{{ axis }};
    let c{{ axis }} = rest - q{{ axis }} * p.extent{{ axis }};
    rest = q{{ axis }};
    {%- endif %}
    {%- for a in io.operands %}
    at.a{{ a.id }} += c{{ axis }} * p.a{{ a.id }}_stride{{ axis }};
    {%- endfor %}
    {%- endfor %}
    return at;
}
{% endfor %}
{%- for a in io.readable() %}
fn read{{ a.id }}(i: u32) -> {{ a.ty }} {
    {%- if let Some(b) = a.buffer %}
    {%- if b.packed && b.signed %}
    return i8_from_bits(b{{ b.id }}[i >> 2u] >> ((i & 3u) * 8u));
    {%- else if b.packed %}
    return (b{{ b.id }}[i >> 2u] >> ((i & 3u) * 8u)) & 255u;
    {%- else if let Some(half) = b.half %}
    return {{ half }}_from_bits(b{{ b.id }}{% if b.wide %}[i >> 2u][(i >> 1u) & 1u]{% else %}[i >> 1u]{% endif %} >> ((i & 1u) * 16u));
    {%- else if b.wide && b.part.is_some() %}
    let pair = b{{ b.id }}[i >> 1u];
    return select(pair.xy, pair.zw, (i & 1u) != 0u);
    {%- else if b.wide %}
    return b{{ b.id }}[i >> 2u][i & 3u];
    {%- else %}
    return b{{ b.id }}[i];
    {%- endif %}
    {%- else %}
    return {{ a.ty }}(i);
    {%- endif %}
}
{% if a.has_quads() && a.part().is_some() %}
fn read4_{{ a.id }}(i: u32) -> array<{{ a.ty }}, 4> {
    {%- if let crate::codegen::Access::Stepped(axis) = a.access %}
    return array<{{ a.ty }}, 4>({% for lane in 0..4 %}read{{ a.id }}(i + {{ lane }}u * p.a{{ a.id }}_stride{{ axis }}), {% endfor %});
    {%- else if a.access == crate::codegen::Access::Uniform %}
    return array<{{ a.ty }}, 4>({% for _ in 0..4 %}read{{ a.id }}(i), {% endfor %});
    {%- else if let Some(b) = a.buffer %}
    let low = b{{ b.id }}[(i >> 2u) * 2u];
    let high = b{{ b.id }}[(i >> 2u) * 2u + 1u];
    return array<{{ a.ty }}, 4>({% if a.access == crate::codegen::Access::Reversed %}high.zw, high.xy, low.zw, low.xy{% else %}low.xy, low.zw, high.xy, high.zw{% endif %});
    {%- endif %}
}
{% else if a.has_quads() %}
fn read4_{{ a.id }}(i: u32) -> vec4<{{ a.ty }}> {
    {%- if let crate::codegen::Access::Stepped(axis) = a.access %}
    let s = p.a{{ a.id }}_stride{{ axis }};
    return vec4(read{{ a.id }}(i), read{{ a.id }}(i + s), read{{ a.id }}(i + 2u * s), read{{ a.id }}(i + 3u * s));
    {%- else if a.access == crate::codegen::Access::Uniform %}
    return vec4(read{{ a.id }}(i));
    {%- else %}
    {%- if let Some(b) = a.buffer %}
    {%- if b.packed && b.signed %}
    let quad = bitcast<vec4i>(vec4(b{{ b.id }}[i >> 2u]) << vec4(24u, 16u, 8u, 0u)) >> vec4(24u);
    {%- else if b.packed %}
    let quad = (vec4(b{{ b.id }}[i >> 2u]) >> vec4(0u, 8u, 16u, 24u)) & vec4(255u);
    {%- else if let Some(half) = b.half %}
    let bits = b{{ b.id }}[i >> 2u].xxyy >> vec4(0u, 16u, 0u, 16u);
    let quad = vec4({% for lane in 0..4 %}{{ half }}_from_bits(bits[{{ lane }}]), {% endfor %});
    {%- else %}
    let quad = b{{ b.id }}[i >> 2u];
    {%- endif %}
    {%- else %}
    let quad = vec4<{{ a.ty }}>((i & ~3u) + vec4(0u, 1u, 2u, 3u));
    {%- endif %}
    return quad{% if a.access == crate::codegen::Access::Reversed %}.wzyx{% endif %};
    {%- endif %}
}
{% endif %}
{%- endfor %}
fn load(at: At) -> Inputs {
    var x: Inputs;
    {%- for a in io.inputs() if !a.is_staged() %}
    x.a{{ a.id }} = read{{ a.id }}(at.a{{ a.id }});
    {%- endfor %}
    return x;
}
{% if io.loads_quads() %}
fn load4(at: At) -> array<Inputs, 4> {
    {%- for a in io.inputs() %}
    let a{{ a.id }} = read4_{{ a.id }}(at.a{{ a.id }});
    {%- endfor %}
    return array(
        {%- for lane in 0..4 %}
        Inputs({% for a in io.inputs() %}a{{ a.id }}[{{ lane }}], {% endfor %}),
        {%- endfor %}
    );
}
{% endif %}
{%- for routine in io.routines() %}
fn {{ routine.name }}({% for given in routine.parameters %}{{ given.name }}: {{ given.ty }}, {% endfor %}) -> {{ routine.ty }} {
    {%- for (variable, value) in routine.statements if io.defines_routines %}
    let {{ variable.name }} = {{ value }};
    {%- endfor %}
    return {{ routine.ty }}({% for result in routine.results if io.defines_routines %}{{ result.name }}, {% endfor %});
}
{% endfor %}
{%- if io.adds %}
{%- for a in io.outputs() %}{% if let Some(b) = a.buffer %}
fn add{{ a.id }}(i: u32, value: {{ a.ty }}) {
    {%- if io.defines_routines %}
    atomicAdd(&b{{ b.id }}[i], value);
    {%- endif %}
}
{% endif %}{% endfor %}
{%- else if io.in_place %}
{%- for a in io.outputs() %}{% if let Some(b) = a.buffer %}
fn write{{ a.id }}(i: u32, value: {{ a.ty }}) {
    b{{ b.id }}[i] = value;
}
{% endif %}{% endfor %}
{%- else if io.stores_quads() %}
{%- for a in io.outputs() %}{% if let Some(b) = a.buffer %}
fn write4_{{ a.id }}(i: u32{% for lane in 0..4 %}, y{{ lane }}: {{ a.ty }}{% endfor %}) {
    {%- if b.packed %}
    b{{ b.id }}[i >> 2u] = {% for lane in 0..4 -%}
        {% if lane > 0 %} | {% endif %}({% if b.signed %}i8_to_bits{% endif %}(y{{ lane }}) << {{ 8 * lane }}u)
    {%- endfor %};
    {%- else if let Some(half) = b.half %}
    let bits = vec4({% for lane in 0..4 %}{{ half }}_to_bits(y{{ lane }}), {% endfor %});
    b{{ b.id }}[i >> 2u] = bits.xz | (bits.yw << vec2(16u));
    {%- else if b.part.is_some() %}
    b{{ b.id }}[(i >> 2u) * 2u] = vec4(y0, y1);
    b{{ b.id }}[(i >> 2u) * 2u + 1u] = vec4(y2, y3);
    {%- else %}
    b{{ b.id }}[i >> 2u] = vec4(y0, y1, y2, y3);
    {%- endif %}
}
{% endif %}{% endfor %}
fn store4(at: At, r0: Results, r1: Results, r2: Results, r3: Results) {
    {%- for a in io.outputs() %}{% let k = loop.index0 %}
    write4_{{ a.id }}(at.a{{ a.id }}{% for lane in 0..4 %}, r{{ lane }}.y{{ k }}{% endfor %});
    {%- endfor %}
}
{% else %}
fn store(at: At, r: Results) {
    {%- for a in io.outputs() %}{% let k = loop.index0 %}{% if let Some(b) = a.buffer %}
    {%- if b.packed %}
    // Other threads own the other bytes of the word.
    let shift{{ k }} = (at.a{{ a.id }} & 3u) * 8u;
    atomicAnd(&b{{ b.id }}[at.a{{ a.id }} >> 2u], ~(255u << shift{{ k }}));
    atomicOr(&b{{ b.id }}[at.a{{ a.id }} >> 2u], {% if b.signed %}i8_to_bits{% endif %}(r.y{{ k }}) << shift{{ k }});
    {%- else if let Some(half) = b.half %}
    {%- if b.atomic %}
    // Another thread owns the other half of the word.
    let shift{{ k }} = (at.a{{ a.id }} & 1u) * 16u;
    atomicAnd(&b{{ b.id }}[at.a{{ a.id }} >> 1u], ~(0xffffu << shift{{ k }}));
    atomicOr(&b{{ b.id }}[at.a{{ a.id }} >> 1u], {{ half }}_to_bits(r.y{{ k }}) << shift{{ k }});
    {%- else %}
    b{{ b.id }}[at.a{{ a.id }}] = u16({{ half }}_to_bits(r.y{{ k }}));
    {%- endif %}
    {%- else %}
    b{{ b.id }}[at.a{{ a.id }}] = r.y{{ k }};
    {%- endif %}
    {%- endif %}{% endfor %}
}
{% endif %}
struct Thread {
    @builtin(local_invocation_index) index: u32,
}

// Apart from Thread: browsers allow a barrier under a test of a member only if the whole struct is uniform.
struct Grid {
    @builtin(workgroup_id) group: vec3u,
    @builtin(num_workgroups) size: vec3u,
}

fn group_of(grid: Grid) -> u32 {
    return p.first_group + grid.group.y * grid.size.x + grid.group.x;
}
