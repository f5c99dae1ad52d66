{#- A bitonic network over whole rows in local memory; see src/ops/ordered/sort/whole.rs. -#}
{{ io.operands_text()? }}
{% include "keys.cl" %}

KERNEL void run(BINDINGS) {
    local Key keys[{{ plan.capacity }}];
    local uint sources[{{ plan.capacity }}];

    const uint first_row = GROUP * (p.slots >> p.shift);
    if (first_row >= p.rows) {
        return;
    }
    const uint padded = 1u << p.shift;
    const uint used = min(p.slots >> p.shift, p.rows - first_row) << p.shift;
    for (uint slot = THREAD; slot < used; slot += 256) {
        const uint position = slot & (padded - 1);
        Key key = (Key)(0xffffffffu);
        if (position < p.length) {
            const At start = along0(p, origin(p), first_row + (slot >> p.shift));
            key = key_of(element_of(BOUND, load(BOUND, along1(p, start, position)))) ^ (Key)(p.flip);
        }
        keys[slot] = key;
        sources[slot] = position;
    }

    // Merges runs of `merged` slots in pairs. The first step compares mirror images, so that every run ascends.
    for (uint merged = 1; merged < padded; merged <<= 1) {
        for (uint distance = merged; distance > 0; distance >>= 1) {
            barrier(CLK_LOCAL_MEM_FENCE);
            const uint partner = distance == merged ? 2 * distance - 1 : distance;
            for (uint pair = THREAD; 2 * pair < used; pair += 256) {
                const uint low = 2 * pair - (pair & (distance - 1));
                const uint high = low ^ partner;
                const Key a = keys[low];
                const Key b = keys[high];
                const uint a_source = sources[low];
                const uint b_source = sources[high];
                if (precedes(b, a) || (!precedes(a, b) && b_source < a_source)) {
                    keys[low] = b;
                    keys[high] = a;
                    sources[low] = b_source;
                    sources[high] = a_source;
                }
            }
        }
    }
    barrier(CLK_LOCAL_MEM_FENCE);

    for (uint slot = THREAD; slot < used; slot += 256) {
        const uint position = slot & (padded - 1);
        if (position < p.length) {
            const At start = along0(p, origin(p), first_row + (slot >> p.shift));
            store(BOUND, along1(p, start, position), compute(p, load(BOUND, along1(p, start, sources[slot]))));
        }
    }
}
