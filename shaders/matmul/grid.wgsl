{#- What the products' kernels share. See src/ops/matmul/grid.rs. -#}
{%- let ty = io.body.parameters[1].ty %}
alias Quad = vec4<{{ ty }}>;

// A workgroup's work. Past the last workgroup, its part of the inner axis is empty.
struct Share {
    start: At,
    // Its tile, counted in tiles.
    down: u32,
    across: u32,
    first: u32,
    end: u32,
}

// Workgroups go through bands of rows of tiles, so that those that run together read little between them.
// `band` is a power of two.
fn share_of(grid: Grid, band: u32) -> Share {
    let group = group_of(grid);
    let matrix = group / (p.down * p.across);
    let tile = group % (p.down * p.across);
    let top = (tile / p.across) & ~(band - 1u);
    let rest = tile - top * p.across;
    let height = min(band, p.down - top);
    let first = min(matrix / p.batches * p.part, p.inner);
    return Share(along0(origin(), matrix), top + rest % height, rest / height, first, min(first + p.part, p.inner));
}

// Finishes four sums whose columns are `step` apart. Only the stores are under a branch, so that the loads of many
// calls overlap, and their divisions are shared.
fn finish(start: At, row: u32, column: u32, step: u32, sums: Quad) {
    {%- if io.updates_in_place() %}
    if (row >= p.rows) | (column >= p.columns) {
        return;
    }
    {%- endif %}
    {%- if io.stores_quads() %}
    let at = along1(along2(start, min(column, p.columns - 4u)), min(row, p.rows - 1u));
    let x = load4(at);
    {%- for k in 0..4 %}
    let y{{ k }} = compute(x[{{ k }}], sums[{{ k }}]);
    {%- endfor %}
    if (row < p.rows) & (column < p.columns) {
        store4(at, y0, y1, y2, y3);
    }
    {%- else %}
    {%- for k in 0..4 %}
    let at{{ k }} = along1(along2(start, {% if io.updates_in_place() %}select(column, column + {{ k }}u * step, column + {{ k }}u * step < p.columns){% else %}min(column + {{ k }}u * step, p.columns - 1u){% endif %}), min(row, p.rows - 1u));
    let y{{ k }} = compute(load(at{{ k }}), sums[{{ k }}]);
    {%- endfor %}
    {%- for k in 0..4 %}
    if (row < p.rows) & (column + {{ k }}u * step < p.columns) {
        store(at{{ k }}, y{{ k }});
    }
    {%- endfor %}
    {%- endif %}
}
