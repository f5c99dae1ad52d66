{#- The right operand of matmul.wgsl, from codes, scales and perhaps offsets. A cursor is a position on the inner axis. -#}
{%- let parts = io.direct().len() - 1 %}
struct Lines {
    {%- for part in 0..parts %}
    part{{ part }}: vec4u,
    {%- endfor %}
}

fn right_starts(start: At, lines: vec4u) -> Lines {
    {%- for k in 0..4 %}
    let at{{ k }} = along2(start, min(lines[{{ k }}], p.columns - 1u));
    {%- endfor %}
    return Lines({% for part in 0..parts %}vec4({% for k in 0..4 %}at{{ k }}.a{{ side.id + part }}, {% endfor %}), {% endfor %});
}

fn right_cursor(k: u32) -> u32 {
    return k;
}

fn right_moved(cursor: u32, by: u32) -> u32 {
    return cursor + by;
}

fn right_quad(lines: Lines, k: u32) -> Quad {
    {%- for part in 0..parts %}
    let at{{ part }} = lines.part{{ part }} + k / {% if part == 0 %}{{ 32 / side.bits }}u{% else %}p.group * p.a{{ side.id + part }}_stride{{ side.inner_axis }}{% endif %};
    let part{{ part }} = vec4({% for k in 0..4 %}read{{ side.id + part }}(at{{ part }}[{{ k }}]), {% endfor %});
    {%- endfor %}
    let codes = Quad((part0 >> vec4(k * {{ side.bits }}u % 32u)) & vec4({{ (1 << side.bits) - 1 }}u));
    return {% if parts > 2 %}part1 * codes + part2{% else %}part1 * (codes - {{ 1 << (side.bits - 1) }}.0){% endif %};
}
