{#- Adds the parts of a product, in order, to a block of a matrix. See src/ops/linalg/product.rs. -#}
{% include "numbers.wgsl" %}
@compute @workgroup_size({{ io.threads }})
fn run(thread: Thread, grid: Grid) {
    let index = group_of(grid) * {{ io.threads }}u + thread.index;
    let place = index / (p.rows * p.columns);
    if place >= p.batch {
        return;
    }
    let i = index / p.columns % p.rows;
    let j = index % p.columns;
    var sum = Number();
    for (var part = 0u; part < p.count; part++) {
        member = part * p.batch + place;
        sum += parts(i, j);
    }
    member = place;
    if p.accumulates != 0u {
        sum += total(i, j);
    }
    set_total(i, j, sum);
}
