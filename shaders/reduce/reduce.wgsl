{#- One pass of a reduction. A workgroup is a rectangle of kept × reduced lanes; see src/ops/reduce/kernel.rs. -#}
{%- let width = plan.width() %}
{%- let term = plan.term() %}
{%- let total = io.type_of(term) %}

// The partial results of one thread.
struct Partial {
    {%- for k in 0..width %}
    r{{ k }}: {{ total }},
    {%- endfor %}
}

fn merge(a: Partial, b: Partial) -> Partial {
    return Partial({% for k in 0..width %}combine(a.r{{ k }}, b.r{{ k }}), {% endfor %});
}
{%- let loads = plan.loads() %}

alias Loaded = array<Inputs, {{ loads }}>;

fn load_step(start: At, step: u32) -> Loaded {
    {%- if !plan.quads %}
    return Loaded(load(along1(start, step)));
    {%- else %}
    return load4(along1(start, step{% if plan.along_rows %} * 4u{% endif %}));
    {%- endif %}
}

// Inputs that are the same at every step come from `steady`.
fn fetch(start: At, steady: Loaded, step: u32) -> Partial {
    var x = load_step(start, step);
    {%- for id in plan.steady %}{% for k in 0..loads %}
    x[{{ k }}].a{{ id }} = steady[{{ k }}].a{{ id }};
    {%- endfor %}{% endfor %}
    {%- if plan.quads && plan.along_rows %}
    return Partial(combine(combine({{ term }}(x[0]), {{ term }}(x[1])), combine({{ term }}(x[2]), {{ term }}(x[3]))));
    {%- else %}
    return Partial({% for k in 0..loads %}{{ term }}(x[{{ k }}]), {% endfor %});
    {%- endif %}
}

var<workgroup> partials: array<Partial, {{ io.threads }}>;

@compute @workgroup_size({{ io.threads }})
fn run(thread: Thread, grid: Grid) {
    let group = group_of(grid);
    let part = group / p.blocks;
    if part >= p.parts {
        return;
    }
    // Neighbouring threads take neighbours in memory.
    {%- if plan.along_rows %}
    let reduced_lane = thread.index % p.reduced_lanes;
    let kept_lane = thread.index / p.reduced_lanes;
    let spacing = 1u;
    {%- else %}
    let kept_lane = thread.index % p.kept_lanes;
    let reduced_lane = thread.index / p.kept_lanes;
    let spacing = p.kept_lanes;
    {%- endif %}
    let kept = (group % p.blocks) * p.kept_lanes + kept_lane;
    let first = min(kept, p.kept - 1u) * {{ width }}u;
    let start = along0(origin(), first);
    let steady = load_step(start, 0u);

    let identity = {{ total }}({% for value in plan.identity_text(io) %}{{ value }}, {% endfor %});
    var total = Partial({% for k in 0..width %}identity, {% endfor %});
    let lanes = p.reduced_lanes;
    let end = min((part + 1u) * p.span, p.reduced);
    var step = select(end, part * p.span + reduced_lane, kept < p.kept);
    {%- if plan.depth > 1 %}
    for (; step + {{ plan.depth - 1 }}u * lanes < end; step += {{ plan.depth }}u * lanes) {
        {%- for k in 0..plan.depth %}
        let f{{ k }} = fetch(start, steady, step + {{ k }}u * lanes);
        {%- endfor %}
        {%- for k in (0..plan.depth).step_by(4) %}
        total = merge(total, merge(merge(f{{ k }}, f{{ k + 1 }}), merge(f{{ k + 2 }}, f{{ k + 3 }})));
        {%- endfor %}
    }
    {%- endif %}
    for (; step < end; step += lanes) {
        total = merge(total, fetch(start, steady, step));
    }

    partials[thread.index] = total;
    for (var distance = lanes >> 1u; distance > 0u; distance >>= 1u) {
        workgroupBarrier();
        if reduced_lane < distance {
            total = merge(total, partials[thread.index + distance * spacing]);
            partials[thread.index] = total;
        }
    }
    if reduced_lane == 0u && kept < p.kept {
        {%- for k in 0..width %}
        let at{{ k }} = along2(along0(origin(), first + {{ k }}u), part);
        store(at{{ k }}, {% if plan.terms.is_some() %}compute(load(at{{ k }}), total.r{{ k }}){% else %}total.r{{ k }}{% endif %});
        {%- endfor %}
    }
}
