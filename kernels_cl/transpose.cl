{#- Elementwise work in 32 × 32 tiles. Inputs that lie along the rows' axis are turned in local memory. -#}
{{ io.operands_text()? }}
KERNEL void run(BINDINGS) {
    // Rows of 33 put the elements of a column in different banks.
    {%- for a in io.inputs() if a.is_staged() %}
    local {{ a.ty }} tile{{ a.id }}[{{ plan.tiles * 32 }} * 33];
    {%- endfor %}

    const uint band = GROUP / p.across;
    const uint batch = band / p.down;
    if (batch >= p.batches) {
        return;
    }
    const uint top = (band % p.down) * 32;
    const uint left = (GROUP % p.across) * {{ plan.tiles * 32 }};
    const uint lane = THREAD & 31;
    const uint line = THREAD >> 5;
    const At start = along0(p, origin(p), batch);

    const At turned = along1(p, start, min(top + lane, p.rows - 1));
    {%- for k in 0..4 * plan.tiles %}
    const At source{{ k }} = along2(p, turned, min(left + line + {{ k * 8 }}, p.columns - 1));
    {%- for a in io.inputs() if a.is_staged() %}
    const {{ a.ty }} staged{{ a.id }}_{{ k }} = read{{ a.id }}(BOUND, source{{ k }}.a{{ a.id }});
    {%- endfor %}
    {%- if io.stores_quads() %}
    const uint row{{ k }} = THREAD >> 3;
    const uint column{{ k }} = (lane & 7) * 4 + {{ k / 4 * 32 + k % 4 }};
    {%- else %}
    const uint row{{ k }} = line + {{ k % 4 * 8 }};
    const uint column{{ k }} = lane + {{ k / 4 * 32 }};
    {%- endif %}
    const At at{{ k }} = along1(p, along2(p, start, min(left + column{{ k }}, p.columns - 1)), min(top + row{{ k }}, p.rows - 1));
    Inputs x{{ k }} = load(BOUND, at{{ k }});
    {%- endfor %}
    {%- for k in 0..4 * plan.tiles %}{% for a in io.inputs() if a.is_staged() %}
    tile{{ a.id }}[(line + {{ k * 8 }}) * 33 + lane] = staged{{ a.id }}_{{ k }};
    {%- endfor %}{% endfor %}
    barrier(CLK_LOCAL_MEM_FENCE);
    {% for k in 0..4 * plan.tiles %}
    {%- for a in io.inputs() if a.is_staged() %}
    x{{ k }}.a{{ a.id }} = tile{{ a.id }}[column{{ k }} * 33 + row{{ k }}];
    {%- endfor %}
    {%- if !io.stores_quads() || k % 4 == 3 %}
    if (top + row{{ k }} < p.rows && left + column{{ k }} < p.columns) {
        {%- if io.stores_quads() %}
        store4(BOUND, at{{ k - 3 }}{% for j in k - 3..k + 1 %}, compute(p, x{{ j }}){% endfor %});
        {%- else %}
        store(BOUND, at{{ k }}, compute(p, x{{ k }}));
        {%- endif %}
    }
    {%- endif %}
    {%- endfor %}
}
