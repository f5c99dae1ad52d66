{#- One pass of a reduction. A work-group is a rectangle of kept × reduced lanes; see src/ops/reduce/kernel.rs. -#}
{%- let width = plan.width() %}
{%- let term = plan.term() %}
{%- let total = io.type_of(term) %}
// The partial results of one thread.
typedef struct {
    {%- for k in 0..width %}
    {{ total }} r{{ k }};
    {%- endfor %}
} Partial;

INLINE Partial merge(BINDINGS, const Partial a, const Partial b) {
    const Partial merged = { {% for k in 0..width %}combine(BOUND, a.r{{ k }}, b.r{{ k }}), {% endfor %}};
    return merged;
}
{%- let loads = plan.loads() %}

typedef {% if plan.quads %}Inputs4{% else %}struct { Inputs e[1]; }{% endif %} Loaded;

INLINE Loaded load_step(BINDINGS, const At start, const uint step) {
    {%- if !plan.quads %}
    const Loaded x = { { load(BOUND, along1(BOUND, start, step)) } };
    return x;
    {%- else %}
    return load4(BOUND, along1(BOUND, start, step{% if plan.along_rows %} * 4{% endif %}));
    {%- endif %}
}

// Inputs that are the same at every step come from `steady`.
INLINE Partial fetch(BINDINGS, const At start, const Loaded steady, const uint step) {
    Loaded x = load_step(BOUND, start, step);
    {%- for id in plan.steady %}{% for k in 0..loads %}
    x.e[{{ k }}].a{{ id }} = steady.e[{{ k }}].a{{ id }};
    {%- endfor %}{% endfor %}
    {%- if plan.quads && plan.along_rows %}
    const Partial fetched = {
        combine(BOUND, combine(BOUND, {{ term }}(BOUND, x.e[0]), {{ term }}(BOUND, x.e[1])), combine(BOUND, {{ term }}(BOUND, x.e[2]), {{ term }}(BOUND, x.e[3]))),
    };
    {%- else %}
    const Partial fetched = { {% for k in 0..loads %}{{ term }}(BOUND, x.e[{{ k }}]), {% endfor %}};
    {%- endif %}
    return fetched;
}

KERNEL void run(BINDINGS) {
    local Partial partials[{{ io.threads }}];

    const uint part = GROUP / p.blocks;
    if (part >= p.parts) {
        return;
    }
    // Neighbouring threads take neighbours in memory.
    {%- if plan.along_rows %}
    const uint reduced_lane = THREAD % p.reduced_lanes;
    const uint kept_lane = THREAD / p.reduced_lanes;
    const uint spacing = 1;
    {%- else %}
    const uint kept_lane = THREAD % p.kept_lanes;
    const uint reduced_lane = THREAD / p.kept_lanes;
    const uint spacing = p.kept_lanes;
    {%- endif %}
    const uint kept = (GROUP % p.blocks) * p.kept_lanes + kept_lane;
    const uint first = min(kept, p.kept - 1) * {{ width }};
    const At start = along0(BOUND, origin(BOUND), first);
    const Loaded steady = load_step(BOUND, start, 0);

    const {{ total }} identity = { {% for value in plan.identity_text(io) %}{{ value }}, {% endfor %}};
    Partial total = { {% for k in 0..width %}identity, {% endfor %}};
    const uint lanes = p.reduced_lanes;
    const uint end = min((part + 1) * p.span, p.reduced);
    uint step = kept < p.kept ? part * p.span + reduced_lane : end;
    {%- if plan.depth > 1 %}
    for (; step + {{ plan.depth - 1 }} * lanes < end; step += {{ plan.depth }} * lanes) {
        {%- for k in 0..plan.depth %}
        const Partial f{{ k }} = fetch(BOUND, start, steady, step + {{ k }} * lanes);
        {%- endfor %}
        {%- for k in (0..plan.depth).step_by(4) %}
        total = merge(BOUND, total, merge(BOUND, merge(BOUND, f{{ k }}, f{{ k + 1 }}), merge(BOUND, f{{ k + 2 }}, f{{ k + 3 }})));
        {%- endfor %}
    }
    {%- endif %}
    for (; step < end; step += lanes) {
        total = merge(BOUND, total, fetch(BOUND, start, steady, step));
    }

    partials[THREAD] = total;
    for (uint distance = lanes >> 1; distance > 0; distance >>= 1) {
        barrier(CLK_LOCAL_MEM_FENCE);
        if (reduced_lane < distance) {
            total = merge(BOUND, total, partials[THREAD + distance * spacing]);
            partials[THREAD] = total;
        }
    }
    if (reduced_lane == 0 && kept < p.kept) {
        {%- for k in 0..width %}
        const At at{{ k }} = along2(BOUND, along0(BOUND, origin(BOUND), first + {{ k }}), part);
        store(BOUND, at{{ k }}, {% if plan.terms.is_some() %}compute(BOUND, load(BOUND, at{{ k }}), total.r{{ k }}){% else %}total.r{{ k }}{% endif %});
        {%- endfor %}
    }
#ifdef POCL_DEVICE_ADDRESS_BITS
    // See CLOSING_BARRIER in src/hal/wgsl/to_opencl/kernel.rs.
    barrier(CLK_LOCAL_MEM_FENCE);
#endif
}
