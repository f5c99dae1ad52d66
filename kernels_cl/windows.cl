{#- Each thread walks the windows of a short column of results. See src/ops/windows/direct.rs. -#}
{{ io.operands_text()? }}
{%- let image = io.direct()[0].id %}
{%- let ty = io.direct()[0].ty %}
{%- let body = plan.combine_text(io) %}
INLINE {{ ty }} combine({% for given in body.arguments %}const {{ ty }} {{ given.name }}{% if !loop.last %}, {% endif %}{% endfor %}) {
    {%- for (variable, value) in body.statements %}
    const {{ variable.ty }} {{ variable.name }} = {{ value }};
    {%- endfor %}
    return {{ body.results[0].name }};
}

// Coordinates before the image wrap, and so lie past its end.
INLINE {{ ty }} pixel(BINDINGS, const uint plane, const uint y, const uint x) {
    if (y < p.height && x < p.width) {
        return read{{ image }}(BOUND, plane + y * p.y_step + x * p.x_step);
    }
    return {{ plan.identity_text(io) }};
}

KERNEL void run(BINDINGS) {
    const uint index = GROUP * 256 + THREAD;
    if (index >= p.threads) {
        return;
    }
    const uint column = index % p.result_width;
    const uint strip = index / p.result_width;
    const uint row = (strip % p.strips) * {{ plan.strip }};
    const uint result_plane = strip / p.strips;
    const uint filter_index = result_plane % p.all_filters;
    const uint image = result_plane / p.all_filters;

    uint plane = p.a{{ image }}_base + image * p.image_step + (filter_index / p.filters) * p.channels * p.channel_step;
    {%- if let Some(weights) = io.direct().get(1) %}
    uint tap = p.a{{ weights.id }}_base + filter_index * p.filter_step;
    {%- endif %}
    {%- for k in 0..plan.strip %}
    {{ ty }} total{{ k }} = {{ plan.identity_text(io) }};
    {%- endfor %}
    for (uint channel = 0; channel < p.channels; channel++) {
        for (uint i = 0; i < p.window_height; i++) {
            const uint y = row * p.stride_y + i * p.dilation_y - p.padding_y;
            for (uint j = 0; j < p.window_width; j++) {
                const uint x = column * p.stride_x + j * p.dilation_x - p.padding_x;
                {%- if let Some(weights) = io.direct().get(1) %}
                const {{ ty }} weight = read{{ weights.id }}(BOUND, tap);
                tap += p.tap_step;
                {%- endif %}
                {%- for k in 0..plan.strip %}
                total{{ k }} = combine(total{{ k }}, pixel(BOUND, plane, y + {{ k }} * p.stride_y, x){% if io.direct().len() > 1 %}, weight{% endif %});
                {%- endfor %}
            }
        }
        plane += p.channel_step;
    }

    const At start = along3(p, along1(p, along0(p, origin(p), image), filter_index), column);
    {%- for k in 0..plan.strip %}
    if (row + {{ k }} < p.result_height) {
        const At at = along2(p, start, row + {{ k }});
        store(BOUND, at, compute(p, load(BOUND, at), total{{ k }}));
    }
    {%- endfor %}
}
