{#- The twin of shaders/tally.wgsl. -#}
{{ io.operands_text()? }}
KERNEL void run(BINDINGS) {
    local int counters[{{ self::WINDOW + self::MAX_COPIES }}];

    const uint part = GROUP / p.windows;
    const uint low = GROUP % p.windows * p.window;
    const uint width = min(p.window, p.bins - low);
    const uint pitch = width | 1;
    for (uint k = THREAD; k < p.copies * pitch; k += 256) {
        counters[k] = 0;
    }
    barrier(CLK_LOCAL_MEM_FENCE);

    const uint own = (THREAD & (p.copies - 1)) * pitch;
    const uint end = min((part + 1) * p.span, p.length);
    for (uint k = part * p.span + THREAD; k < end; k += {{ self::IN_FLIGHT * 256 }}) {
        {%- for i in 0..self::IN_FLIGHT %}
        const uint bin{{ i }} = (uint)compute(p, load(BOUND, along1(p, origin(p), min(k + {{ i * 256 }}, end - 1)))).y0 - low;
        {%- endfor %}
        {%- for i in 0..self::IN_FLIGHT %}
        if (k + {{ i * 256 }} < end && bin{{ i }} < width) {
            atomic_inc(&counters[own + bin{{ i }}]);
        }
        {%- endfor %}
    }
    barrier(CLK_LOCAL_MEM_FENCE);

    for (uint bin = THREAD; bin < width; bin += 256) {
        Results total = {0};
        for (uint copy = 0; copy < p.copies; copy++) {
            total.y0 += counters[copy * pitch + bin];
        }
        store(BOUND, along2(p, origin(p), part * p.bins + low + bin), total);
    }
}
