{#- The start of a kernel that takes a few steps of a factorization. A workgroup owns one column. It does not wait for
    the columns of the steps to be factored, but factors them for itself, in registers. After each step they move one
    place to the left, so the column of the step is always `panelR_0`. See src/ops/linalg/panel.rs. -#}
@compute @workgroup_size({{ io.threads }})
fn run(thread: Thread, grid: Grid) {
    let group = group_of(grid);
    if group / p.columns >= p.batch {
        return;
    }
    member = group / p.columns;
    let column = p.first + group % p.columns;
    let t = thread.index;
    {%- for r in 0..plan.panel.rows %}
    let row{{ r }} = p.top + t + {{ r * io.threads }}u;
    {%- for c in 0..plan.panel.width %}
    var panel{{ r }}_{{ c }} = select(Number(), a(min(row{{ r }}, p.rows - 1u), p.top + min({{ c }}u, p.steps - 1u)), row{{ r }} < p.rows);
    {%- endfor %}
    var own{{ r }} = select(Number(), element(min(row{{ r }}, p.rows - 1u), column), row{{ r }} < p.rows);
    {%- endfor %}
