{#- Elementwise work in 32 × 32 tiles. Inputs that lie along the rows' axis are turned in workgroup memory. -#}

// Rows of 33 put the elements of a column in different banks.
{%- for a in io.inputs() if a.is_staged() %}
var<workgroup> tile{{ a.id }}: array<{{ a.ty }}, {{ plan.tiles * 32 }} * 33>;
{%- endfor %}

@compute @workgroup_size({{ io.threads }})
fn run(thread: Thread, grid: Grid) {
    let group = group_of(grid);
    let band = group / p.across;
    let batch = band / p.down;
    if batch >= p.batches {
        return;
    }
    let top = (band % p.down) * 32u;
    let left = (group % p.across) * {{ plan.tiles * 32 }}u;
    let lane = thread.index & 31u;
    let line = thread.index >> 5u;
    let start = along0(origin(), batch);

    let turned = along1(start, min(top + lane, p.rows - 1u));
    {%- for k in 0..4 * plan.tiles %}
    let source{{ k }} = along2(turned, min(left + line + {{ k * 8 }}u, p.columns - 1u));
    {%- for a in io.inputs() if a.is_staged() %}
    let staged{{ a.id }}_{{ k }} = read{{ a.id }}(source{{ k }}.a{{ a.id }});
    {%- endfor %}
    {%- if io.stores_quads() %}
    let row{{ k }} = thread.index >> 3u;
    let column{{ k }} = (lane & 7u) * 4u + {{ k / 4 * 32 + k % 4 }}u;
    {%- else %}
    let row{{ k }} = line + {{ k % 4 * 8 }}u;
    let column{{ k }} = lane + {{ k / 4 * 32 }}u;
    {%- endif %}
    let at{{ k }} = along1(along2(start, min(left + column{{ k }}, p.columns - 1u)), min(top + row{{ k }}, p.rows - 1u));
    var x{{ k }} = load(at{{ k }});
    {%- endfor %}
    {%- for k in 0..4 * plan.tiles %}{% for a in io.inputs() if a.is_staged() %}
    tile{{ a.id }}[(line + {{ k * 8 }}u) * 33u + lane] = staged{{ a.id }}_{{ k }};
    {%- endfor %}{% endfor %}
    workgroupBarrier();
    {% for k in 0..4 * plan.tiles %}
    {%- for a in io.inputs() if a.is_staged() %}
    x{{ k }}.a{{ a.id }} = tile{{ a.id }}[column{{ k }} * 33u + row{{ k }}];
    {%- endfor %}
    {%- if !io.stores_quads() || k % 4 == 3 %}
    if top + row{{ k }} < p.rows && left + column{{ k }} < p.columns {
        {%- if io.stores_quads() %}
        store4(at{{ k - 3 }}{% for j in k - 3..k + 1 %}, compute(x{{ j }}){% endfor %});
        {%- else %}
        store(at{{ k }}, compute(x{{ k }}));
        {%- endif %}
    }
    {%- endif %}
    {%- endfor %}
}
