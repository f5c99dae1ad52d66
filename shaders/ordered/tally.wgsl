{#- Counts one part of a vector into one window of the bins; see src/ops/ordered/tally.rs. -#}

var<workgroup> counters: array<atomic<i32>, {{ self::WINDOW + self::MAX_COPIES }}>;

@compute @workgroup_size({{ io.threads }})
fn run(thread: Thread, grid: Grid) {
    // The workgroups are few enough for one row of the grid, so none is spare.
    let part = group_of(grid) / p.windows;
    let low = group_of(grid) % p.windows * p.window;
    let width = min(p.window, p.bins - low);
    // An odd pitch puts the copies of a bin in different banks.
    let pitch = width | 1u;
    for (var k = thread.index; k < p.copies * pitch; k += {{ io.threads }}u) {
        atomicStore(&counters[k], 0);
    }
    workgroupBarrier();

    let own = (thread.index & (p.copies - 1u)) * pitch;
    let first = load(origin());
    let end = min((part + 1u) * p.span, p.length);
    for (var k = part * p.span + thread.index; k < end; k += {{ self::IN_FLIGHT * io.threads }}u) {
        {%- for i in 0..self::IN_FLIGHT %}
        var x{{ i }} = load(along1(origin(), min(k + {{ i * io.threads }}u, end - 1u)));
        {%- for id in plan.steady %}
        x{{ i }}.a{{ id }} = first.a{{ id }};
        {%- endfor %}
        let bin{{ i }} = u32(compute(x{{ i }}).y0) - low;
        {%- endfor %}
        {%- for i in 0..self::IN_FLIGHT %}
        if k + {{ i * io.threads }}u < end && bin{{ i }} < width {
            atomicAdd(&counters[own + bin{{ i }}], 1);
        }
        {%- endfor %}
    }
    workgroupBarrier();

    for (var bin = thread.index; bin < width; bin += {{ io.threads }}u) {
        var total = 0;
        for (var copy = 0u; copy < p.copies; copy++) {
            total += atomicLoad(&counters[copy * pitch + bin]);
        }
        store(along2(origin(), part * p.bins + low + bin), Results(total));
    }
}
