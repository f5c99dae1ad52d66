{#- Elementwise work in 32 × 32 tiles. Inputs that lie along the rows' axis are turned in local memory. -#}
{{ io.operands_text()? }}
KERNEL void run(BINDINGS) {
    // Rows of 33 put the elements of a column in different banks.
    {%- for a in io.inputs() if a.is_staged() %}
    local {{ a.ty }} tile{{ a.id }}[32 * 33];
    {%- endfor %}

    const uint band = GROUP / p.across;
    const uint batch = band / p.down;
    if (batch >= p.batches) {
        return;
    }
    const uint top = (band % p.down) * 32;
    const uint left = (GROUP % p.across) * 32;
    const uint lane = THREAD & 31;
    const uint line = THREAD >> 5;
    const At start = along0(p, origin(p), batch);

    const At turned = along1(p, start, min(top + lane, p.rows - 1));
    const At straight = along2(p, start, min(left + lane, p.columns - 1));
    {%- for k in 0..4 %}
    const At source{{ k }} = along2(p, turned, min(left + line + {{ k * 8 }}, p.columns - 1));
    {%- for a in io.inputs() if a.is_staged() %}
    const {{ a.ty }} staged{{ a.id }}_{{ k }} = read{{ a.id }}(BOUND, source{{ k }}.a{{ a.id }});
    {%- endfor %}
    const At at{{ k }} = along1(p, straight, min(top + line + {{ k * 8 }}, p.rows - 1));
    Inputs x{{ k }} = load(BOUND, at{{ k }});
    {%- endfor %}
    {%- for k in 0..4 %}{% for a in io.inputs() if a.is_staged() %}
    tile{{ a.id }}[(line + {{ k * 8 }}) * 33 + lane] = staged{{ a.id }}_{{ k }};
    {%- endfor %}{% endfor %}
    barrier(CLK_LOCAL_MEM_FENCE);
    {% for k in 0..4 %}
    if (top + line + {{ k * 8 }} < p.rows && left + lane < p.columns) {
        {%- for a in io.inputs() if a.is_staged() %}
        x{{ k }}.a{{ a.id }} = tile{{ a.id }}[lane * 33 + line + {{ k * 8 }}];
        {%- endfor %}
        store(BOUND, at{{ k }}, compute(p, x{{ k }}));
    }
    {%- endfor %}
}
