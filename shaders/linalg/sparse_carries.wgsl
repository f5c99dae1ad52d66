{#- Adds what earlier tiles summed of a row to the part in the tile where it ends. See src/ops/linalg/sparse/product.rs. -#}
{% include "numbers.wgsl" %}
@compute @workgroup_size({{ io.threads }})
fn run(thread: Thread, grid: Grid) {
    let index = group_of(grid) * {{ io.threads }}u + thread.index;
    let tile = index / p.sides;
    if tile >= p.tiles {
        return;
    }
    let side = index % p.sides;
    let row = u32(first_rows(tile * p.granules, 0u));
    if row == u32(first_rows(min((tile + 1u) * p.granules, p.last_granule), 0u)) {
        return;
    }
    var sum = Number();
    var earlier = (u32(row_starts(row, 0u)) + row) / (p.granules * {{ plan.granule }}u);
    for (; earlier + 8u <= tile; earlier += 8u) {
        sum += carries(earlier, side){% for q in 1..8 %} + carries(earlier + {{ q }}u, side){% endfor %};
    }
    for (; earlier < tile; earlier++) {
        sum += carries(earlier, side);
    }
    set_y(row, side, y(row, side) + sum);
}
