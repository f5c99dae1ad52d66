{#- The order of elements; see src/ops/ordered/keys.rs.

    element_of(inputs)    the element at a position
    key_of(element)       its key, with the low word first
    precedes(a, b)        whether one key is less than another
-#}
{%- let element = plan.keys.element_text(io) %}
{%- let key = plan.keys.key_text(io) %}

alias Key = {% if plan.keys.words() == 1 %}u32{% else %}vec2u{% endif %};

fn order_f32(bits: u32) -> u32 {
    let magnitude = bits & 0x7fffffffu;
    let signed_order = select(0x80000000u - magnitude, 0x80000000u + magnitude, bits == magnitude);
    return select(signed_order, 0xffffffffu, magnitude > 0x7f800000u);
}
{% if plan.keys.words() == 2 %}
fn order_f64(bits: u64) -> u64 {
    let magnitude = bits & 0x7ffffffffffffffflu;
    let signed_order = select(0 - magnitude, magnitude, bits == magnitude) ^ 0x8000000000000000lu;
    return select(signed_order, 0xfffffffffffffffflu, magnitude > 0x7ff0000000000000lu);
}
{% endif %}
fn element_of(x: Inputs) -> {{ element.results[0].ty }} {
    {%- for (variable, value) in element.statements %}
    let {{ variable.name }} = {{ value }};
    {%- endfor %}
    return {{ element.results[0].name }};
}

fn key_of(element: {{ element.results[0].ty }}) -> Key {
    {%- for (variable, value) in key.statements %}
    let {{ variable.name }} = {{ value }};
    {%- endfor %}
    return Key({% for word in key.results %}{{ word.name }}, {% endfor %});
}

fn precedes(a: Key, b: Key) -> bool {
    {%- if plan.keys.words() == 1 %}
    return a < b;
    {%- else %}
    return a.y < b.y || (a.y == b.y && a.x < b.x);
    {%- endif %}
}
