{#- Moves one tile's elements to their places for one digit. The twin of shaders/sort_scatter.wgsl, which explains. -#}
{% include "sort_digits.cl" %}
{%- let items = self::ITEMS %}
{%- let ends = io.direct()[0].id %}

// Where in `slots` the two sides of the sums are, and the total.
#define SUMS 2304
#define TOTAL 2816

// Spreads counters over the banks, whether threads take one each or eight.
INLINE uint counter(const uint index) {
    return index + (index >> 5);
}

// The sum over the threads up to this one. Rounds use the two sides in turn, so one barrier each is enough.
INLINE uint running_sum(local uint* slots, uint sum) {
    {%- for (side, distance) in [(0, 1), (256, 4), (0, 16), (256, 64)] %}
    slots[SUMS + {{ side }} + THREAD] = sum;
    barrier(CLK_LOCAL_MEM_FENCE);
    {%- for k in 1..4 %}
    sum += THREAD >= {{ k * distance }} ? slots[SUMS + {{ side }} + THREAD - {{ k * distance }}] : 0;
    {%- endfor %}
    {%- endfor %}
    return sum;
}

KERNEL void run(BINDINGS) {
    // In turn the tags, the counters with the sums over them, and the results.
    local uint slots[{{ items * 256 }}];
    // For each digit, what takes a place in the sorted tile to a position in the row.
    local uint offsets[256];

    if (GROUP >= p.rows * p.tiles) {
        return;
    }
    const At row = along0(p, origin(p), GROUP / p.tiles);
    const uint first = (GROUP % p.tiles) * p.tile;
    const At tile = along1(p, row, first);
    const uint count = min(p.tile, p.length - first);
    {%- if plan.adds_counts %}
    uint in_row = 0;
    uint so_far = 0;
    for (uint other = 0; other < p.tiles; other++) {
        in_row += read{{ ends }}(BOUND, along2(p, row, other * 256 + THREAD).a{{ ends }});
        so_far = other <= GROUP % p.tiles ? in_row : so_far;
    }
    {%- else %}
    const uint in_row = read{{ ends }}(BOUND, along2(p, row, THREAD * p.tiles + p.tiles - 1).a{{ ends }});
    const uint so_far = read{{ ends }}(BOUND, along2(p, row, THREAD * p.tiles + GROUP % p.tiles).a{{ ends }});
    {%- endif %}
    {%- for i in 0..items %}
    const uint digit{{ i }} = digit_of(BOUND, fetch(BOUND, tile, {{ i * 256 }} + THREAD, count));
    {%- endfor %}
    offsets[THREAD] = running_sum(slots, in_row) - in_row + so_far;
    barrier(CLK_LOCAL_MEM_FENCE);
    // Places past the end have the last digit, so they stay at the end.
    {%- for i in 0..items %}
    slots[{{ i * 256 }} + THREAD] = (({{ i * 256 }} + THREAD < count ? digit{{ i }} : 255) << 12) | ({{ i * 256 }} + THREAD);
    {%- endfor %}
    barrier(CLK_LOCAL_MEM_FENCE);

    for (uint shift = 12; shift < 20; shift += 4) {
        // A thread takes neighbours, and counts their 16 values in four bits each.
        uint low = 0;
        uint high = 0;
        {%- for i in 0..items %}
        uint tag{{ i }} = slots[THREAD * {{ items }} + {{ i }}];
        {
            const uint field = ((tag{{ i }} >> shift) & 7) * 4;
            const bool is_high = ((tag{{ i }} >> shift) & 8) != 0;
            tag{{ i }} |= (((is_high ? high : low) >> field) & 15) << 20;
            low += is_high ? 0 : 1u << field;
            high += is_high ? 1u << field : 0;
        }
        {%- endfor %}
        barrier(CLK_LOCAL_MEM_FENCE);
        // A counter holds the counts of two values that are 8 apart, so one scan serves both.
        {%- for k in 0..8 %}
        slots[counter({{ k * 256 }} + THREAD)] = ((low >> {{ k * 4 }}) & 15) | (((high >> {{ k * 4 }}) & 15) << 16);
        {%- endfor %}
        barrier(CLK_LOCAL_MEM_FENCE);

        uint own = 0;
        {%- for k in 0..8 %}
        const uint before{{ k }} = own;
        own += slots[counter(THREAD * 8) + {{ k }}];
        {%- endfor %}
        const uint sum = running_sum(slots, own);
        {%- for k in 0..8 %}
        slots[counter(THREAD * 8) + {{ k }}] = sum - own + before{{ k }};
        {%- endfor %}
        if (THREAD == 255) {
            slots[TOTAL] = sum;
        }
        barrier(CLK_LOCAL_MEM_FENCE);

        // The high values come after all the low ones.
        const uint after_low = slots[TOTAL] << 16;
        {%- for i in 0..items %}
        {
            const uint value = tag{{ i }} >> shift;
            const uint both = slots[counter(THREAD) + (value & 7) * counter(256)] + after_low;
            tag{{ i }} += (both >> ((value & 8) * 2)) << 20;
        }
        {%- endfor %}
        barrier(CLK_LOCAL_MEM_FENCE);
        {%- for i in 0..items %}
        slots[tag{{ i }} >> 20] = tag{{ i }} & 0xfffff;
        {%- endfor %}
        barrier(CLK_LOCAL_MEM_FENCE);
    }

    // Each run of a digit has one last element, whose thread alone changes the digit's offset.
    {%- for i in 0..items %}
    const uint tag{{ i }} = slots[{{ i * 256 }} + THREAD];
    {
        const uint next = {{ i * 256 + 1 }} + THREAD;
        const uint next_digit = next < count ? slots[next] >> 12 : 256;
        if (next <= count && next_digit != tag{{ i }} >> 12) {
            offsets[tag{{ i }} >> 12] -= next;
        }
    }
    {%- endfor %}
    barrier(CLK_LOCAL_MEM_FENCE);

    {%- if plan.trades(io) %}
    {%- for i in 0..items %}
    Results moved{{ i }} = compute(p, fetch(BOUND, tile, {{ i * 256 }} + THREAD, count));
    {%- endfor %}
    {%- for result in io.body.results %}{% let k = loop.index0 %}
    {%- if !loop.first %}
    barrier(CLK_LOCAL_MEM_FENCE);
    {%- endif %}
    {%- for i in 0..items %}
    slots[{{ i * 256 }} + THREAD] = as_uint(moved{{ i }}.y{{ k }});
    {%- endfor %}
    barrier(CLK_LOCAL_MEM_FENCE);
    {%- for i in 0..items %}
    moved{{ i }}.y{{ k }} = as_{{ result.ty }}(slots[tag{{ i }} & 4095]);
    {%- endfor %}
    {%- endfor %}
    {%- else %}
    {%- for i in 0..items %}
    const Results moved{{ i }} = compute(p, fetch(BOUND, tile, tag{{ i }} & 4095, count));
    {%- endfor %}
    {%- endif %}
    {%- for i in 0..items %}
    if ({{ i * 256 }} + THREAD < count) {
        store(BOUND, along1(p, row, offsets[tag{{ i }} >> 12] + {{ i * 256 }} + THREAD), moved{{ i }});
    }
    {%- endfor %}
}
