{#- A sparse product. The entries and the ends of the rows form one sequence, which is cut into tiles of equal length
    whatever the rows' lengths are. A tile stores the rows that end in it, and leaves the sum of the next in `carries`.
    See src/ops/linalg/sparse/product.rs. -#}
{% include "numbers.wgsl" %}
// The row and the entry with which a tile starts.
fn start_of(tile: u32) -> vec2u {
    let granule = min(tile * p.granules, p.last_granule);
    let row = u32(first_rows(granule, 0u));
    return vec2(row, min(granule * {{ plan.granule }}u - row, p.entries));
}

fn row_start(row: u32) -> u32 {
    return u32(row_starts(row, 0u));
}
{% if plan.each > 0 %}
{%- let length = plan.each * io.threads %}
// A workgroup has a tile and a column. With the sums of runs of products at hand, no row takes a thread long.
const RUN = 32u;

var<workgroup> products: array<Number, {{ length + length / 32 }}>;
var<workgroup> runs: array<Number, {{ length / 32 }}>;

fn padded(k: u32) -> u32 {
    return k + k / RUN;
}

@compute @workgroup_size({{ io.threads }})
fn run(thread: Thread, grid: Grid) {
    let tile = group_of(grid) / p.sides;
    if tile >= p.tiles {
        return;
    }
    let side = group_of(grid) % p.sides;
    let t = thread.index;
    let start = start_of(tile);
    let end = start_of(tile + 1u);
    {%- for q in 0..plan.each %}
    let entry{{ q }} = min(start.y + t + {{ q * io.threads }}u, max(end.y, 1u) - 1u);
    let column{{ q }} = u32(columns(entry{{ q }}, 0u));
    let value{{ q }} = values(entry{{ q }}, 0u);
    {%- endfor %}
    {%- for q in 0..plan.each %}
    products[padded(t + {{ q * io.threads }}u)] = times(value{{ q }}, x(column{{ q }}, side));
    {%- endfor %}
    workgroupBarrier();
    if t < {{ length / 32 }}u {
        let first = padded(t * RUN);
        runs[t] = products[first]{% for q in 1..32 %} + products[first + {{ q }}u]{% endfor %};
    }
    workgroupBarrier();
    for (var row = start.x + t; row <= end.x; row += {{ io.threads }}u) {
        var k = max(row_start(row), start.y) - start.y;
        let stop = min(row_start(min(row + 1u, p.rows)), end.y) - start.y;
        var sum = Number();
        while k < stop {
            if (k % RUN == 0u) & (k + RUN <= stop) {
                sum += runs[k / RUN];
                k += RUN;
            } else {
                sum += products[padded(k)];
                k++;
            }
        }
        if row < end.x {
            set_y(row, side, sum);
        } else {
            set_carries(tile, side, sum);
        }
    }
}
{% else %}
// A thread has a tile and a column, so that neighbours read one row of x.
@compute @workgroup_size({{ io.threads }})
fn run(thread: Thread, grid: Grid) {
    let index = group_of(grid) * {{ io.threads }}u + thread.index;
    let tile = index / p.sides;
    if tile >= p.tiles {
        return;
    }
    let side = index % p.sides;
    let start = start_of(tile);
    let end = start_of(tile + 1u);
    var k = start.y;
    for (var row = start.x; row <= end.x; row++) {
        let stop = min(row_start(min(row + 1u, p.rows)), end.y);
        var sum = Number();
        for (; k < stop; k++) {
            sum = plus_product(sum, values(k, 0u), x(u32(columns(k, 0u)), side));
        }
        if row < end.x {
            set_y(row, side, sum);
        } else {
            set_carries(tile, side, sum);
        }
    }
}
{% endif %}
