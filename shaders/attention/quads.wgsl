{#- A line's quad at a column, or else its last one. -#}
{%- for id in 0..4 %}{% if id < 3 || !plan.roles.is_forward() %}
fn quad{{ id }}(line: u32, column: u32) -> Quad {
    return read4_{{ id }}(line + min(column, p.{% if id > 1 %}value_{% endif %}size - 4u) * p.a{{ id }}_stride{{ io.groups[self::COMPONENTS][0] }});
}
{% endif %}{% endfor %}
