{#- The start of a kernel in which a team holds a whole matrix in its sheet. The team is one thread or one workgroup; see
    src/ops/linalg/team.rs. Its threads count as `lane`, or as `down` and `across`. -#}
const ACROSS = {{ plan.team.across }}u;
const DOWN = {{ plan.team.down }}u;
const LANES = ACROSS * DOWN;

// A lone thread's sheet is here too, since an array of its own that it indexes would lie in slower memory.
var<workgroup> sheets: array<array<Number, {{ plan.team.capacity }}>, {{ io.threads / (plan.team.across * plan.team.down) }}>;
{% if plan.team.is_thread() %}var<private> team: u32;{% else %}const team = 0u;{% endif %}

@compute @workgroup_size({{ io.threads }})
fn run(thread: Thread, grid: Grid) {
    {%- if plan.team.is_thread() %}
    let place = group_of(grid) * {{ io.threads }}u + thread.index;
    let lane = 0u;
    team = thread.index;
    {%- else %}
    let place = group_of(grid);
    let lane = thread.index;
    {%- endif %}
    if place >= p.batch {
        return;
    }
    member = place;
    let across = lane % ACROSS;
    let down = lane / ACROSS;
