{#- The twin of shaders/keys.wgsl. -#}
{%- let element = plan.keys.element_text(io) %}
{%- let key = plan.keys.key_text(io) %}

typedef {% if plan.keys.words() == 1 %}uint{% else %}uint2{% endif %} Key;

INLINE uint order_f32(const uint bits) {
    const uint magnitude = bits & 0x7fffffffu;
    const uint signed_order = bits == magnitude ? 0x80000000u + magnitude : 0x80000000u - magnitude;
    return magnitude > 0x7f800000u ? 0xffffffffu : signed_order;
}
{% if plan.keys.words() == 2 %}
INLINE ulong order_f64(const ulong bits) {
    const ulong magnitude = bits & 0x7ffffffffffffffful;
    const ulong signed_order = (bits == magnitude ? magnitude : -magnitude) ^ 0x8000000000000000ul;
    return magnitude > 0x7ff0000000000000ul ? 0xfffffffffffffffful : signed_order;
}
{% endif %}
INLINE {{ element.results[0].ty }} element_of(BINDINGS, const Inputs x) {
    {%- for (variable, value) in element.statements %}
    const {{ variable.ty }} {{ variable.name }} = {{ value }};
    {%- endfor %}
    return {{ element.results[0].name }};
}

INLINE Key key_of(const {{ element.results[0].ty }} element) {
    {%- for (variable, value) in key.statements %}
    const {{ variable.ty }} {{ variable.name }} = {{ value }};
    {%- endfor %}
    return (Key)({% for word in key.results %}{{ word.name }}{% if !loop.last %}, {% endif %}{% endfor %});
}

INLINE bool precedes(const Key a, const Key b) {
    {%- if plan.keys.words() == 1 %}
    return a < b;
    {%- else %}
    return a.y < b.y || (a.y == b.y && a.x < b.x);
    {%- endif %}
}
