{#- OpenCL's form of shaders/operands.wgsl, with the same names. It has no global bindings, so every function takes
    BINDINGS first, and a call passes BOUND. -#}
typedef struct {
{%- for name in io.params %}
    uint {{ name }};
{%- endfor %}
} Params;

#define BINDINGS {% for b in io.buffers %}global {% if !b.written %}const {% endif %}{{ b.element }}* restrict b{{ b.id }}, {% endfor %}const Params p
#define BOUND {% for b in io.buffers %}b{{ b.id }}, {% endfor %}p
#define INLINE static inline __attribute__((always_inline))
#define KERNEL kernel __attribute__((reqd_work_group_size({{ io.threads }}, 1, 1)))
#define GROUP (p.first_group + (uint)get_group_id(1) * (uint)get_num_groups(0) + (uint)get_group_id(0))
#define THREAD ((uint)get_local_id(0))

typedef struct {
{%- for a in io.operands %}
    uint a{{ a.id }};
{%- endfor %}
} At;

typedef struct {
{%- for a in io.inputs() %}
    {{ a.ty }} a{{ a.id }};
{%- else %}
    uint none;
{%- endfor %}
} Inputs;

typedef struct {
    Inputs e[4];
} Inputs4;

typedef struct {
    uint index;
} Thread;

typedef struct {
    uint3 group, size;
} Grid;

typedef struct {
{%- for result in io.body.results %}
    {{ result.ty }} y{{ loop.index0 }};
{%- endfor %}
} Results;

INLINE uint group_of(BINDINGS, const Grid grid) {
    return GROUP;
}

INLINE At origin(BINDINGS) {
    const At at = { {% for a in io.operands %}p.a{{ a.id }}_base, {% endfor %}};
    return at;
}
{% for axes in io.groups %}
INLINE At along{{ loop.index0 }}(BINDINGS, At at, uint rest) {
    {%- for axis in axes %}
    {%- if loop.last %}
    const uint c{{ axis }} = rest;
    {%- else %}
    const uint q{{ axis }} = rest / p.extent{{ axis }};
    const uint c{{ axis }} = rest - q{{ axis }} * p.extent{{ axis }};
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
INLINE {{ a.ty }} read{{ a.id }}(BINDINGS, const uint i) {
    {%- if let Some(b) = a.buffer %}
    return {% if let Some(half) = b.half %}{{ half }}_from_bits(b{{ b.id }}[i]){% else %}b{{ b.id }}[i]{% endif %};
    {%- else %}
    return i;
    {%- endif %}
}
{#- Complex numbers enter and leave a longer vector as scalars, since Oclgrind crashes where vectors are joined or cut. #}
{% if a.has_quads() && a.part().is_some() %}{% let part = a.part().unwrap_or_default() %}
INLINE {{ part }}8 read4_{{ a.id }}(BINDINGS, const uint i) {
    {%- if let crate::codegen::Access::Stepped(axis) = a.access %}
    const uint s = p.a{{ a.id }}_stride{{ axis }};
    const {{ a.ty }} {% for lane in 0..4 %}z{{ lane }} = read{{ a.id }}(BOUND, i + {{ lane }} * s){% if !loop.last %}, {% endif %}{% endfor %};
    return ({{ part }}8)(z0.x, z0.y, z1.x, z1.y, z2.x, z2.y, z3.x, z3.y);
    {%- else if a.access == crate::codegen::Access::Uniform %}
    return read{{ a.id }}(BOUND, i).s01010101;
    {%- else if let Some(b) = a.buffer %}
    return ((global const {{ part }}8*)b{{ b.id }})[i >> 2]{% if a.access == crate::codegen::Access::Reversed %}.s67452301{% endif %};
    {%- endif %}
}
{% else if a.has_quads() %}
INLINE {{ a.ty }}4 read4_{{ a.id }}(BINDINGS, const uint i) {
    {%- if let crate::codegen::Access::Stepped(axis) = a.access %}
    const uint s = p.a{{ a.id }}_stride{{ axis }};
    return ({{ a.ty }}4)({% for lane in 0..4 %}read{{ a.id }}(BOUND, i + {{ lane }} * s){% if !loop.last %}, {% endif %}{% endfor %});
    {%- else if a.access == crate::codegen::Access::Uniform %}
    return ({{ a.ty }}4)(read{{ a.id }}(BOUND, i));
    {%- else %}
    {%- if let Some(b) = a.buffer %}
    const {{ b.element }}4 stored = ((global const {{ b.element }}4*)b{{ b.id }})[i >> 2];
    const {{ a.ty }}4 quad = {% if let Some(half) = b.half %}{{ half }}_from_bits4{% else %}convert_{{ a.ty }}4{% endif %}(stored);
    {%- else %}
    const {{ a.ty }}4 quad = convert_{{ a.ty }}4((i & ~3u) + (uint4)(0, 1, 2, 3));
    {%- endif %}
    return quad{% if a.access == crate::codegen::Access::Reversed %}.wzyx{% endif %};
    {%- endif %}
}
{% endif %}
{%- endfor %}
INLINE Inputs load(BINDINGS, const At at) {
    Inputs x = { {% for a in io.inputs() %}({{ a.ty }})(0), {% else %}0 {% endfor %}};
    {%- for a in io.inputs() if !a.is_staged() %}
    x.a{{ a.id }} = read{{ a.id }}(BOUND, at.a{{ a.id }});
    {%- endfor %}
    return x;
}
{% if io.loads_quads() %}
INLINE Inputs4 load4(BINDINGS, const At at) {
    {%- for a in io.inputs() %}
    const {% if let Some(part) = a.part() %}{{ part }}8{% else %}{{ a.ty }}4{% endif %} a{{ a.id }} = read4_{{ a.id }}(BOUND, at.a{{ a.id }});
    {%- endfor %}
    const Inputs4 x = { {
        {%- for lane in 0..4 %}
        { {% for a in io.inputs() %}{% if a.part().is_some() %}({{ a.ty }})(a{{ a.id }}.s{{ 2 * lane }}, a{{ a.id }}.s{{ 2 * lane + 1 }}){% else %}a{{ a.id }}.s{{ lane }}{% endif %}, {% else %}0 {% endfor %}},
        {%- endfor %}
    } };
    return x;
}
{% endif %}
{%- for routine in io.routines() %}
INLINE {{ routine.ty }} {{ routine.name }}(BINDINGS{% for given in routine.parameters %}, const {{ given.ty }} {{ given.name }}{% endfor %}) {
    {%- for (variable, value) in routine.statements %}
    const {{ variable.ty }} {{ variable.name }} = {{ value }};
    {%- endfor %}
    const {{ routine.ty }} r = { {% for result in routine.results %}{{ result.name }}, {% endfor %}};
    return r;
}
{% endfor %}
{%- if io.adds %}
#pragma OPENCL EXTENSION cl_khr_int64_base_atomics : enable
{%- for a in io.outputs() %}{% if let Some(b) = a.buffer %}
INLINE void add{{ a.id }}(BINDINGS, const uint i, const {{ a.ty }} value) {
    atom_add(b{{ b.id }} + i, value);
}
{% endif %}{% endfor %}
{%- else if io.in_place %}
{%- for a in io.outputs() %}{% if let Some(b) = a.buffer %}
INLINE void write{{ a.id }}(BINDINGS, const uint i, const {{ a.ty }} value) {
    b{{ b.id }}[i] = value;
}
{% endif %}{% endfor %}
{%- else if io.stores_quads() %}
{%- for a in io.outputs() %}{% if let Some(b) = a.buffer %}
INLINE void write4_{{ a.id }}(BINDINGS, const uint i{% for lane in 0..4 %}, const {{ a.ty }} y{{ lane }}{% endfor %}) {
    {%- if let Some(part) = b.part %}
    ((global {{ part }}8*)b{{ b.id }})[i >> 2] = ({{ part }}8)(y0.x, y0.y, y1.x, y1.y, y2.x, y2.y, y3.x, y3.y);
    {%- else %}
    ((global {{ b.element }}4*)b{{ b.id }})[i >> 2] =
        {% if let Some(half) = b.half %}{{ half }}_to_bits4{% else %}convert_{{ b.element }}4{% endif %}(({{ a.ty }}4)(y0, y1, y2, y3));
    {%- endif %}
}
{% endif %}{% endfor %}
INLINE void store4(BINDINGS, const At at, const Results r0, const Results r1, const Results r2, const Results r3) {
    {%- for a in io.outputs() %}{% let k = loop.index0 %}
    write4_{{ a.id }}(BOUND, at.a{{ a.id }}{% for lane in 0..4 %}, r{{ lane }}.y{{ k }}{% endfor %});
    {%- endfor %}
}
{% else %}
INLINE void store(BINDINGS, const At at, const Results r) {
    {%- for a in io.outputs() %}{% if let Some(b) = a.buffer %}
    b{{ b.id }}[at.a{{ a.id }}] = {% if let Some(half) = b.half %}{{ half }}_to_bits{% endif %}(r.y{{ loop.index0 }});
    {%- endif %}{% endfor %}
}
{% endif %}
