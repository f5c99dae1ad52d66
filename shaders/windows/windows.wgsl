{#- Each thread walks the windows of a short column of results. See src/ops/windows/direct.rs. -#}
{%- let image = io.direct()[0].id %}
{%- let ty = io.direct()[0].ty %}

// Coordinates before the image wrap, and so lie past its end.
fn pixel(plane: u32, y: u32, x: u32) -> {{ ty }} {
    if y < p.height && x < p.width {
        return read{{ image }}(plane + y * p.y_step + x * p.x_step);
    }
    return {{ plan.identity_text(io) }};
}

@compute @workgroup_size({{ io.threads }})
fn run(thread: Thread, grid: Grid) {
    let index = group_of(grid) * {{ io.threads }}u + thread.index;
    if index >= p.threads {
        return;
    }
    let column = index % p.result_width;
    let strip = index / p.result_width;
    let row = (strip % p.strips) * {{ plan.strip }}u;
    let result_plane = strip / p.strips;
    let filter_index = result_plane % p.all_filters;
    let image = result_plane / p.all_filters;

    var plane = p.a{{ image }}_base + image * p.image_step + (filter_index / p.filters) * p.channels * p.channel_step;
    {%- if let Some(weights) = io.direct().get(1) %}
    var tap = p.a{{ weights.id }}_base + filter_index * p.filter_step;
    {%- endif %}
    {%- for k in 0..plan.strip %}
    var total{{ k }} = {{ plan.identity_text(io) }};
    {%- endfor %}
    for (var channel = 0u; channel < p.channels; channel++) {
        for (var i = 0u; i < p.window_height; i++) {
            let y = row * p.stride_y + i * p.dilation_y - p.padding_y;
            for (var j = 0u; j < p.window_width; j++) {
                let x = column * p.stride_x + j * p.dilation_x - p.padding_x;
                {%- if let Some(weights) = io.direct().get(1) %}
                let weight = read{{ weights.id }}(tap);
                tap += p.tap_step;
                {%- endif %}
                {%- for k in 0..plan.strip %}
                total{{ k }} = combine(total{{ k }}, pixel(plane, y + {{ k }}u * p.stride_y, x){% if io.direct().len() > 1 %}, weight{% endif %});
                {%- endfor %}
            }
        }
        plane += p.channel_step;
    }

    let start = along3(along1(along0(origin(), image), filter_index), column);
    {%- for k in 0..plan.strip %}
    if row + {{ k }}u < p.result_height {
        let at = along2(start, row + {{ k }}u);
        store(at, compute(load(at), total{{ k }}));
    }
    {%- endfor %}
}
