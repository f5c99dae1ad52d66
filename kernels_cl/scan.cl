{#- Scans or totals one part of a block of lines; see src/ops/ordered/scan/kernel.rs. -#}
{{ io.operands_text()? }}
{%- let body = plan.combine_text(io) %}
{%- let ty = io.body.results[0].ty %}
INLINE {{ ty }} combine(const {{ ty }} a, const {{ ty }} b) {
    {%- for (variable, value) in body.statements %}
    const {{ variable.ty }} {{ variable.name }} = {{ value }};
    {%- endfor %}
    return {{ body.results[0].name }};
}

#define IDENTITY (({{ ty }}){{ plan.running.identity() }})

INLINE Results result(const {{ ty }} y) {
    const Results r = {y};
    return r;
}

// Four neighbours, of which any from `end` on do not count.
INLINE {{ ty }}4 fetch(BINDINGS, const At start, const uint first, const uint end) {
    {{ ty }}4 v = ({{ ty }}4)(IDENTITY);
    {%- if io.loads_quads() && !io.inputs().is_empty() %}
    if (first < end) {
        const Inputs4 x = load4(BOUND, along1(p, start, first));
        v = ({{ ty }}4)(compute(p, x.x0).y0, compute(p, x.x1).y0, compute(p, x.x2).y0, compute(p, x.x3).y0);
    }
    {%- else %}
    {%- for k in 0..4 %}
    if (first + {{ k }} < end) {
        v.s{{ k }} = compute(p, load(BOUND, along1(p, start, first + {{ k }}))).y0;
    }
    {%- endfor %}
    {%- endif %}
    return v;
}

INLINE {{ ty }}4 accumulate(const {{ ty }}4 v) {
    const {{ ty }} two = combine(v.x, v.y);
    const {{ ty }} three = combine(two, v.z);
    return ({{ ty }}4)(v.x, two, three, combine(three, v.w));
}

KERNEL void run(BINDINGS) {
    // Two sides of four planes. Each exchange writes one side, passes a barrier, reads it and turns to the other side.
    // So a side is written again only after the next barrier, which no thread reaches before it has done its reading.
    local {{ ty }} board[2048];

    if (GROUP >= p.blocks * p.parts) {
        return;
    }
    {%- if io.direct().is_empty() %}
    const uint group = GROUP;
    {%- else %}
    // What the totals read last may still be in the cache.
    const uint group = p.blocks * p.parts - 1 - GROUP;
    {%- endif %}
    const uint part = group / p.blocks;
    // Neighbouring threads take neighbours in memory.
    {%- if plan.along_rows %}
    const uint lane = THREAD % p.lanes;
    const uint line = (group % p.blocks) * p.block_lines + THREAD / p.lanes;
    const uint spacing = 1;
    {%- else %}
    const uint lane = THREAD / p.block_lines;
    const uint line = (group % p.blocks) * p.block_lines + THREAD % p.block_lines;
    const uint spacing = p.block_lines;
    {%- endif %}
    const At start = along0(p, origin(p), min(line, p.lines - 1));
    const uint part_end = min((part + 1) * p.span, p.length);
    // Threads without a line still have to meet every barrier.
    const uint end = line < p.lines ? part_end : 0;
    const uint stripe = 4 * p.lanes;
    uint side = 0;
    {{ ty }} carry = IDENTITY;
    {%- for offsets in io.direct() %}
    if (part > 0) {
        carry = read{{ offsets.id }}(BOUND, along2(p, start, part - 1).a{{ offsets.id }});
    }
    {%- endfor %}

    for (uint tile = part * p.span; tile < part_end; tile += {{ plan.stripes }} * stripe) {
        {%- for s in 0..plan.stripes %}
        const {{ ty }}4 fetched{{ s }} = fetch(BOUND, start, tile + {{ s }} * stripe + 4 * lane, end);
        {%- endfor %}
        {%- for s in 0..plan.stripes %}
        const {{ ty }}4 own{{ s }} = accumulate(fetched{{ s }});
        {{ ty }} sum{{ s }} = own{{ s }}.w;
        {%- endfor %}
{%- if plan.totals %}
        {%- for s in 1..plan.stripes %}
        sum0 = combine(sum0, sum{{ s }});
        {%- endfor %}
        carry = combine(carry, sum0);
    }
    board[THREAD] = carry;
    for (uint distance = p.lanes >> 1; distance > 0; distance >>= 1) {
        barrier(CLK_LOCAL_MEM_FENCE);
        if (lane < distance) {
            carry = combine(carry, board[THREAD + distance * spacing]);
            board[THREAD] = carry;
        }
    }
    if (lane == 0 && line < p.lines) {
        store(BOUND, along2(p, start, part), result(carry));
    }
{%- else %}
        // Each round makes a lane's sums reach four times as far back. The last one only shows them to the others.
        for (uint distance = 1;; distance *= 4) {
            {%- for s in 0..plan.stripes %}
            board[side + {{ s * 256 }} + THREAD] = sum{{ s }};
            {%- endfor %}
            barrier(CLK_LOCAL_MEM_FENCE);
            if (distance >= p.lanes) {
                break;
            }
            {%- for k in 1..4 %}
            if (lane >= {{ k }} * distance) {
                {%- for s in 0..plan.stripes %}
                sum{{ s }} = combine(board[side + {{ s * 256 }} + THREAD - {{ k }} * distance * spacing], sum{{ s }});
                {%- endfor %}
            }
            {%- endfor %}
            side ^= 1024;
        }
        {%- for s in 0..plan.stripes %}
        const {{ ty }} before{{ s }} = lane > 0 ? combine(carry, board[side + {{ s * 256 }} + THREAD - spacing]) : carry;
        carry = combine(carry, board[side + {{ s * 256 }} + THREAD + (p.lanes - 1 - lane) * spacing]);
        {%- endfor %}
        side ^= 1024;

        {%- for s in 0..plan.stripes %}
        {
            const uint first = tile + {{ s }} * stripe;
            {%- for k in 0..4 %}
            const {{ ty }} y{{ k }} = combine(before{{ s }}, own{{ s }}.s{{ k }});
            {%- endfor %}
            {%- if io.stores_quads() %}
            if (first + 4 * lane < end) {
                store4(BOUND, along1(p, start, first + 4 * lane), result(y0), result(y1), result(y2), result(y3));
            }
            {%- else if plan.along_rows %}
            // Lanes trade elements so that single stores coalesce. The planes are rotated into different banks.
            {%- for k in 0..4 %}
            board[side + {{ k * 256 }} + ((THREAD + {{ k * 8 }}) & 255)] = y{{ k }};
            {%- endfor %}
            barrier(CLK_LOCAL_MEM_FENCE);
            for (uint k = 0; k < 4; k++) {
                const uint place = k * p.lanes + lane;
                const uint plane = place & 3;
                const {{ ty }} y = board[side + plane * 256 + ((THREAD - lane + (place >> 2) + plane * 8) & 255)];
                if (first + place < end) {
                    store(BOUND, along1(p, start, first + place), result(y));
                }
            }
            side ^= 1024;
            {%- else %}
            {%- for k in 0..4 %}
            if (first + 4 * lane + {{ k }} < end) {
                store(BOUND, along1(p, start, first + 4 * lane + {{ k }}), result(y{{ k }}));
            }
            {%- endfor %}
            {%- endif %}
        }
        {%- endfor %}
    }
{%- endif %}
}
