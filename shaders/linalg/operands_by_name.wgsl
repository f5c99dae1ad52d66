{#- For each operand, `NAME(row, column)` and, if it is written, `set_NAME(row, column, value)`. See
    src/ops/linalg/kernel.rs. -#}
// The matrix of the batch that this thread works on.
var<private> member: u32;
{% for a in io.operands %}{% let name = plan.operand_name(a.id) %}
fn {{ name }}_address(row: u32, column: u32) -> u32 {
    return p.a{{ a.id }}_base + member * p.a{{ a.id }}_stride0 + row * p.a{{ a.id }}_stride1 + column * p.a{{ a.id }}_stride2;
}
fn {{ name }}(row: u32, column: u32) -> {{ a.ty }} { return read{{ a.id }}({{ name }}_address(row, column)); }
{%- if a.id >= io.direct().len() %}
fn set_{{ name }}(row: u32, column: u32, value: {{ a.ty }}) { write{{ a.id }}({{ name }}_address(row, column), value); }
{%- endif %}
{% endfor %}
