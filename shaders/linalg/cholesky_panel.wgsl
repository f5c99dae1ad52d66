{#- Factors a block of columns, with a row in each thread's registers. Every workgroup has the rows of the diagonal block
    and some of those below it, so none waits for another. See src/ops/linalg/cholesky.rs. -#}
{%- let width = plan.width.clone() %}
{% include "numbers.wgsl" %}
// The diagonal block's column of a step, from the pivot down. Steps take turns with two.
var<workgroup> pivot_columns: array<Number, {{ 2 * width }}>;

@compute @workgroup_size({{ io.threads }})
fn run(thread: Thread, grid: Grid) {
    let group = group_of(grid);
    if group / p.shares >= p.batch {
        return;
    }
    member = group / p.shares;
    let t = thread.index;
    let share = group % p.shares;
    let is_below = t >= p.columns;
    let row = t + select(0u, share * ({{ io.threads }}u - p.columns), is_below);
    let is_mine = (row < p.rows) & (is_below | (share == 0u));
    let inside = min(row, p.rows - 1u);
    {%- for c in 0..width %}
    var rest{{ c }} = a(inside, min({{ c }}u, min(inside, p.columns - 1u)));
    {%- endfor %}
    // The row moves left at each step, so that it can stay in registers without the loop being unrolled.
    for (var k = 0u; k < p.columns; k++) {
        let first = k % 2u * {{ width }}u;
        if t < {{ width }}u {
            pivot_columns[first + (t - k) % {{ width }}u] = conjugate(rest0);
        }
        workgroupBarrier();
        let pivot = real_of(pivot_columns[first]);
        let diagonal = select(not_a_number(), root(pivot), under(Real(0), pivot));
        let factor = over_real(-rest0, pivot);
        if is_mine & (row >= k) {
            set_lower(row, k, select(over_real(rest0, diagonal), number(diagonal), row == k));
        }
        {%- for part in 0..width / 16 %}
        if k + {{ 16 * part }}u < p.columns {
            {%- for q in 0..16 %}{% let c = 16 * part + q %}{% if c > 0 %}
            rest{{ c - 1 }} = plus_product(rest{{ c }}, factor, pivot_columns[first + {{ c }}u]);
            {%- endif %}{% endfor %}
        }
        {%- endfor %}
    }
    workgroupBarrier();
}
