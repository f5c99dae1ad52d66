{#- Each thread walks the windows of a short strip of results. See src/ops/windows/direct.rs. -#}
{%- let image = io.direct()[0].id %}
{%- let ty = io.direct()[0].ty %}
{%- let second = io.outputs()[0].id - 1 %}
{%- let has_weights = io.direct().len() > 1 && !plan.counts_ties %}

// Coordinates before the image wrap, and so lie past its end.
fn pixel(address: u32, y: u32, x: u32) -> {{ ty }} {
    {%- if plan.is_padded %}
    if y >= p.height || x >= p.width {
        return {{ plan.identity_text(io) }};
    }
    {%- endif %}
    return read{{ image }}(address);
}

@compute @workgroup_size({{ io.threads }})
fn run(thread: Thread, grid: Grid) {
    let index = group_of(grid) * {{ io.threads }}u + thread.index;
    if index >= p.threads {
        return;
    }
    let strip = index / p.across;
    let result_plane = strip / p.strips;
    let filter_index = result_plane % p.all_filters;
    let image = result_plane / p.all_filters;

    var plane = p.a{{ image }}_base + image * p.image_step + (filter_index / p.filters) * p.channels * p.channel_step;
    {%- if has_weights %}
    var tap = p.a{{ second }}_base + filter_index * p.filter_step;
    {%- endif %}
    let start = along1(along0(origin(), image), filter_index);
    // Results past the edge repeat the last one, and are never stored.
    {%- for k in 0..plan.strip %}
    let row{{ k }} = strip % p.strips{% if plan.is_upright %} * {{ plan.strip }}u + {{ k }}u{% endif %};
    let column{{ k }} = index % p.across{% if !plan.is_upright %} + {{ k }}u * p.across{% endif %};
    let y{{ k }} = min(row{{ k }}, p.result_height - 1u) * p.stride_y - p.padding_y;
    let x{{ k }} = min(column{{ k }}, p.result_width - 1u) * p.stride_x - p.padding_x;
    let corner{{ k }} = y{{ k }} * p.y_step + x{{ k }} * p.x_step;
    {%- if plan.counts_ties %}
    let largest{{ k }} = read{{ second }}(along2(along3(start, min(column{{ k }}, p.result_width - 1u)), min(row{{ k }}, p.result_height - 1u)).a{{ second }});
    var total{{ k }} = {{ ty }}();
    {%- else %}
    var total{{ k }} = {{ plan.identity_text(io) }};
    {%- endif %}
    {%- endfor %}
    for (var channel = 0u; channel < p.channels; channel++) {
        for (var i = 0u; i < p.window_height; i++) {
            let down = i * p.dilation_y;
            for (var j = 0u; j < p.window_width; j++) {
                let across = j * p.dilation_x;
                let offset = plane + down * p.y_step + across * p.x_step;
                {%- if has_weights %}
                let weight = read{{ second }}(tap);
                tap += p.tap_step;
                {%- endif %}
                {%- for k in 0..plan.strip %}
                total{{ k }} = combine(total{{ k }}, pixel(corner{{ k }} + offset, y{{ k }} + down, x{{ k }} + across){% if has_weights %}, weight{% else if plan.counts_ties %}, largest{{ k }}{% endif %});
                {%- endfor %}
            }
        }
        plane += p.channel_step;
    }
    {%- for k in 0..plan.strip %}
    if row{{ k }} < p.result_height && column{{ k }} < p.result_width {
        let at = along2(along3(start, column{{ k }}), row{{ k }});
        store(at, compute(load(at), total{{ k }}));
    }
    {%- endfor %}
}
