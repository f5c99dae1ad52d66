{#- The twin of shaders/grid.wgsl. -#}
typedef {{ io.body.parameters[1].ty }}4 Quad;

// A workgroup's work. Past the last workgroup, its part of the inner axis is empty.
typedef struct {
    At start;
    // Its tile, counted in tiles.
    uint down, across;
    uint first, end;
} Share;

// Workgroups go through bands of 8 rows of tiles, so that those that run together read little between them.
INLINE Share share_of(BINDINGS, const uint group) {
    const uint matrix = group / (p.down * p.across);
    const uint tile = group % (p.down * p.across);
    const uint top = (tile / p.across) & ~7u;
    const uint rest = tile - top * p.across;
    const uint height = min(8u, p.down - top);
    const uint first = min(matrix / p.batches * p.part, p.inner);
    const Share share =
        { along0(BOUND, origin(BOUND), matrix), top + rest % height, rest / height, first, min(first + p.part, p.inner) };
    return share;
}

// Finishes four sums whose columns are `step` apart. Only the stores are under a branch, so that the loads of many
// calls overlap, and their divisions are shared.
INLINE void finish(BINDINGS, const At start, const uint row, const uint column, const uint step, const Quad sums) {
    {%- if io.updates_in_place() %}
    if ((row >= p.rows) | (column >= p.columns)) {
        return;
    }
    {%- endif %}
    {%- if io.stores_quads() %}
    const At at = along1(BOUND, along2(BOUND, start, min(column, p.columns - 4)), min(row, p.rows - 1));
    const Inputs4 x = load4(BOUND, at);
    {%- for k in 0..4 %}
    const Results y{{ k }} = compute(BOUND, x.e[{{ k }}], sums.s{{ k }});
    {%- endfor %}
    if ((row < p.rows) & (column < p.columns)) {
        store4(BOUND, at, y0, y1, y2, y3);
    }
    {%- else %}
    {%- for k in 0..4 %}
    const At at{{ k }} = along1(BOUND, along2(BOUND, start, {% if io.updates_in_place() %}column + {{ k }} * step < p.columns ? column + {{ k }} * step : column{% else %}min(column + {{ k }} * step, p.columns - 1){% endif %}), min(row, p.rows - 1));
    const Results y{{ k }} = compute(BOUND, load(BOUND, at{{ k }}), sums.s{{ k }});
    {%- endfor %}
    {%- for k in 0..4 %}
    if ((row < p.rows) & (column + {{ k }} * step < p.columns)) {
        store(BOUND, at{{ k }}, y{{ k }});
    }
    {%- endfor %}
    {%- endif %}
}
