{#- Joins the results of the parts of the keys. See src/ops/attention/kernel.rs. -#}
const QUADS = {{ self::MERGE_QUADS }}u;
const TEAMS = {{ io.threads }}u / QUADS;

// Values that have been added up by their weights, the score from which those are measured, and their total.
struct Partial {
    sums: vec4f,
    largest: f32,
    total: f32,
}

fn merged(a: Partial, b: Partial) -> Partial {
    let largest = max(a.largest, b.largest);
    let fading = exp2((vec2(a.largest, b.largest) - largest) * 1.442695041f);
    return Partial(a.sums * fading.x + b.sums * fading.y, largest, a.total * fading.x + b.total * fading.y);
}

var<workgroup> board: array<Partial, {{ io.threads }}>;

@compute @workgroup_size({{ io.threads }})
fn run(thread: Thread, grid: Grid) {
    let across = (p.size / 4u + QUADS - 1u) / QUADS;
    let row = group_of(grid) / across;
    if row >= p.rows {
        return;
    }
    let column = (group_of(grid) % across * QUADS + thread.index % QUADS) * 4u;
    let start = along0(origin(), row);
    var own = Partial(vec4f(), -0x1.fffffep127f, 0.0);
    for (var first = 0u; first < p.parts; first += 4u * TEAMS) {
        {%- for n in 0..4 %}
        let part{{ n }} = first + {{ n }}u * TEAMS + thread.index / QUADS;
        let at{{ n }} = along2(start, min(part{{ n }}, p.parts - 1u));
        let y{{ n }} = read4_0(at{{ n }}.a0 + min(column, p.size - 4u));
        let summary{{ n }} = read4_1(at{{ n }}.a1);
        {%- endfor %}
        {%- for n in 0..4 %}
        let total{{ n }} = select(0.0, summary{{ n }}.y, part{{ n }} < p.parts);
        own = merged(own, Partial(y{{ n }} * total{{ n }}, summary{{ n }}.x, total{{ n }}));
        {%- endfor %}
    }
    board[thread.index] = own;
    workgroupBarrier();
    if (thread.index < QUADS) & (column < p.size) {
        for (var team = 1u; team < min(TEAMS, p.parts); team++) {
            own = merged(own, board[team * QUADS + thread.index]);
        }
        let y = own.sums * select(1.0 / own.total, 0.0, own.total == 0.0);
        write4_2(start.a2 + column, y.x, y.y, y.z, y.w);
        if column == 0u {
            write4_3(start.a3, own.largest, own.total, 0.0, 0.0);
        }
    }
}
