{#- Scans or totals one part of a block of lines; see src/ops/ordered/scan/kernel.rs. -#}
{%- let ty = io.body.results[0].ty %}

const IDENTITY = {{ ty }}({{ plan.running.identity() }});

// Four neighbours, of which any from `end` on do not count.
fn fetch(start: At, first: u32, end: u32) -> vec4<{{ ty }}> {
    var v = vec4(IDENTITY);
    {%- if io.loads_quads() && !io.inputs().is_empty() %}
    if first < end {
        let x = load4(along1(start, first));
        v = vec4(compute(x[0]).y0, compute(x[1]).y0, compute(x[2]).y0, compute(x[3]).y0);
    }
    {%- else %}
    {%- for k in 0..4 %}
    if first + {{ k }}u < end {
        v[{{ k }}] = compute(load(along1(start, first + {{ k }}u))).y0;
    }
    {%- endfor %}
    {%- endif %}
    return v;
}

fn accumulate(v: vec4<{{ ty }}>) -> vec4<{{ ty }}> {
    let two = combine(v.x, v.y);
    let three = combine(two, v.z);
    return vec4(v.x, two, three, combine(three, v.w));
}

// Two sides of four planes. Each exchange writes one side, passes a barrier, reads it and turns to the other side.
// So a side is written again only after the next barrier, which no thread reaches before it has done its reading.
var<workgroup> board: array<{{ ty }}, {{ 8 * io.threads }}>;

@compute @workgroup_size({{ io.threads }})
fn run(@builtin(local_invocation_index) thread: u32, grid: Grid) {
    var group = group_of(grid);
    if group >= p.blocks * p.parts {
        return;
    }
    {%- if !io.direct().is_empty() %}
    // What the totals read last may still be in the cache.
    group = p.blocks * p.parts - 1u - group;
    {%- endif %}
    let part = group / p.blocks;
    // Neighbouring threads take neighbours in memory.
    {%- if plan.along_rows %}
    let lane = thread % p.lanes;
    let line = (group % p.blocks) * p.block_lines + thread / p.lanes;
    let spacing = 1u;
    {%- else %}
    let lane = thread / p.block_lines;
    let line = (group % p.blocks) * p.block_lines + thread % p.block_lines;
    let spacing = p.block_lines;
    {%- endif %}
    let start = along0(origin(), min(line, p.lines - 1u));
    let part_end = min((part + 1u) * p.span, p.length);
    // Threads without a line still have to meet every barrier.
    let end = select(0u, part_end, line < p.lines);
    let stripe = 4u * p.lanes;
    var side = 0u;
    var carry = IDENTITY;
    {%- for offsets in io.direct() %}
    if part > 0u {
        carry = read{{ offsets.id }}(along2(start, part - 1u).a{{ offsets.id }});
    }
    {%- endfor %}

    for (var tile = part * p.span; tile < part_end; tile += {{ plan.stripes }}u * stripe) {
        {%- for s in 0..plan.stripes %}
        let fetched{{ s }} = fetch(start, tile + {{ s }}u * stripe + 4u * lane, end);
        {%- endfor %}
        {%- for s in 0..plan.stripes %}
        let own{{ s }} = accumulate(fetched{{ s }});
        var sum{{ s }} = own{{ s }}.w;
        {%- endfor %}
{%- if plan.totals %}
        {%- for s in 1..plan.stripes %}
        sum0 = combine(sum0, sum{{ s }});
        {%- endfor %}
        carry = combine(carry, sum0);
    }
    board[thread] = carry;
    for (var distance = p.lanes >> 1u; distance > 0u; distance >>= 1u) {
        workgroupBarrier();
        if lane < distance {
            carry = combine(carry, board[thread + distance * spacing]);
            board[thread] = carry;
        }
    }
    if lane == 0u && line < p.lines {
        store(along2(start, part), Results(carry));
    }
{%- else %}
        // Each round makes a lane's sums reach four times as far back. The last one only shows them to the others.
        for (var distance = 1u; ; distance *= 4u) {
            {%- for s in 0..plan.stripes %}
            board[side + {{ s * io.threads }}u + thread] = sum{{ s }};
            {%- endfor %}
            workgroupBarrier();
            if distance >= p.lanes {
                break;
            }
            {%- for k in 1..4 %}
            if lane >= {{ k }}u * distance {
                {%- for s in 0..plan.stripes %}
                sum{{ s }} = combine(board[side + {{ s * io.threads }}u + thread - {{ k }}u * distance * spacing], sum{{ s }});
                {%- endfor %}
            }
            {%- endfor %}
            side ^= {{ 4 * io.threads }}u;
        }
        {%- for s in 0..plan.stripes %}
        var before{{ s }} = carry;
        if lane > 0u {
            before{{ s }} = combine(carry, board[side + {{ s * io.threads }}u + thread - spacing]);
        }
        carry = combine(carry, board[side + {{ s * io.threads }}u + thread + (p.lanes - 1u - lane) * spacing]);
        {%- endfor %}
        side ^= {{ 4 * io.threads }}u;

        {%- for s in 0..plan.stripes %}
        {
            let first = tile + {{ s }}u * stripe;
            {%- for k in 0..4 %}
            let y{{ k }} = combine(before{{ s }}, own{{ s }}[{{ k }}]);
            {%- endfor %}
            {%- if io.stores_quads() %}
            if first + 4u * lane < end {
                store4(along1(start, first + 4u * lane), Results(y0), Results(y1), Results(y2), Results(y3));
            }
            {%- else if plan.along_rows %}
            // Lanes trade elements so that single stores coalesce. The planes are rotated into different banks.
            {%- for k in 0..4 %}
            board[side + {{ k * io.threads }}u + ((thread + {{ k * 8 }}u) & {{ io.threads - 1 }}u)] = y{{ k }};
            {%- endfor %}
            workgroupBarrier();
            for (var k = 0u; k < 4u; k++) {
                let place = k * p.lanes + lane;
                let plane = place & 3u;
                let y = board[side + plane * {{ io.threads }}u + ((thread - lane + (place >> 2u) + plane * 8u) & {{ io.threads - 1 }}u)];
                if first + place < end {
                    store(along1(start, first + place), Results(y));
                }
            }
            side ^= {{ 4 * io.threads }}u;
            {%- else %}
            {%- for k in 0..4 %}
            if first + 4u * lane + {{ k }}u < end {
                store(along1(start, first + 4u * lane + {{ k }}u), Results(y{{ k }}));
            }
            {%- endfor %}
            {%- endif %}
        }
        {%- endfor %}
    }
{%- endif %}
}
