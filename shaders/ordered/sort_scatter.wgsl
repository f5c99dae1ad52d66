{#- Moves one tile's elements to their places for one digit; see src/ops/ordered/sort/radix.rs.

    The tile is first sorted in workgroup memory, half a digit at a time, so that neighbouring threads store to
    neighbouring places. What is sorted is a tag: the element's place in the tile in bits 0 to 11, its digit in bits
    12 to 19, and for a while its rank above those.
-#}
{% include "sort_digits.wgsl" %}
{%- let items = self::ITEMS %}
{%- let ends = io.direct()[0].id %}

// In turn the tags, the counters with the sums over them, and the results.
var<workgroup> slots: array<u32, {{ items * io.threads }}>;
// For each digit, what takes a place in the sorted tile to a position in the row.
var<workgroup> offsets: array<u32, {{ io.threads }}>;

// Where in `slots` the two sides of the sums are, and the total.
const SUMS = {{ 9 * io.threads }}u;
const TOTAL = {{ 11 * io.threads }}u;

// Spreads counters over the banks, whether threads take one each or eight.
fn counter(index: u32) -> u32 {
    return index + (index >> 5u);
}

// On NVIDIA's OpenCL, a sort takes a twentieth longer if the caller's addition is under the `if` too.
fn slot_if(wanted: bool, index: u32) -> u32 {
    var value = 0u;
    if wanted {
        value = slots[index];
    }
    return value;
}

// The sum over the threads up to this one. Rounds use the two sides in turn, so one barrier each is enough.
fn running_sum(thread: u32, own: u32) -> u32 {
    var sum = own;
    {%- for (side, distance) in [(0, 1), (1, 4), (0, 16), (1, 64)] %}
    slots[SUMS + {{ side * io.threads }}u + thread] = sum;
    workgroupBarrier();
    {%- for k in 1..4 %}
    sum += slot_if(thread >= {{ k * distance }}u, SUMS + {{ side * io.threads }}u + thread - {{ k * distance }}u);
    {%- endfor %}
    {%- endfor %}
    return sum;
}

@compute @workgroup_size({{ io.threads }})
fn run(@builtin(local_invocation_index) thread: u32, grid: Grid) {
    let group = group_of(grid);
    if group >= p.rows * p.tiles {
        return;
    }
    let row = along0(origin(), group / p.tiles);
    let first = (group % p.tiles) * p.tile;
    let tile = along1(row, first);
    let count = min(p.tile, p.length - first);
    {%- if plan.adds_counts %}
    var in_row = 0u;
    var so_far = 0u;
    for (var other = 0u; other < p.tiles; other++) {
        in_row += read{{ ends }}(along2(row, other * {{ io.threads }}u + thread).a{{ ends }});
        so_far = select(so_far, in_row, other <= group % p.tiles);
    }
    {%- else %}
    let in_row = read{{ ends }}(along2(row, thread * p.tiles + p.tiles - 1u).a{{ ends }});
    let so_far = read{{ ends }}(along2(row, thread * p.tiles + group % p.tiles).a{{ ends }});
    {%- endif %}
    {%- for i in 0..items %}
    let digit{{ i }} = digit_of(fetch(tile, {{ i * io.threads }}u + thread, count));
    {%- endfor %}
    offsets[thread] = running_sum(thread, in_row) - in_row + so_far;
    workgroupBarrier();
    // Places past the end have the last digit, so they stay at the end.
    {%- for i in 0..items %}
    slots[{{ i * io.threads }}u + thread] = (select({{ io.threads - 1 }}u, digit{{ i }}, {{ i * io.threads }}u + thread < count) << 12u) | ({{ i * io.threads }}u + thread);
    {%- endfor %}
    workgroupBarrier();

    for (var shift = 12u; shift < 20u; shift += 4u) {
        // A thread takes neighbours, and counts their 16 values in four bits each.
        var low = 0u;
        var high = 0u;
        {%- for i in 0..items %}
        var tag{{ i }} = slots[thread * {{ items }}u + {{ i }}u];
        {
            let field = ((tag{{ i }} >> shift) & 7u) * 4u;
            let is_high = ((tag{{ i }} >> shift) & 8u) != 0u;
            tag{{ i }} |= ((select(low, high, is_high) >> field) & 15u) << 20u;
            low += select(1u << field, 0u, is_high);
            high += select(0u, 1u << field, is_high);
        }
        {%- endfor %}
        workgroupBarrier();
        // A counter holds the counts of two values that are 8 apart, so one scan serves both.
        {%- for k in 0..8 %}
        slots[counter({{ k * io.threads }}u + thread)] = ((low >> {{ k * 4 }}u) & 15u) | (((high >> {{ k * 4 }}u) & 15u) << 16u);
        {%- endfor %}
        workgroupBarrier();

        var own = 0u;
        {%- for k in 0..8 %}
        let before{{ k }} = own;
        own += slots[counter(thread * 8u) + {{ k }}u];
        {%- endfor %}
        let sum = running_sum(thread, own);
        {%- for k in 0..8 %}
        slots[counter(thread * 8u) + {{ k }}u] = sum - own + before{{ k }};
        {%- endfor %}
        if thread == {{ io.threads - 1 }}u {
            slots[TOTAL] = sum;
        }
        workgroupBarrier();

        // The high values come after all the low ones.
        let after_low = slots[TOTAL] << 16u;
        {%- for i in 0..items %}
        {
            let value = tag{{ i }} >> shift;
            let both = slots[counter(thread) + (value & 7u) * counter({{ io.threads }}u)] + after_low;
            tag{{ i }} += (both >> ((value & 8u) * 2u)) << 20u;
        }
        {%- endfor %}
        workgroupBarrier();
        {%- for i in 0..items %}
        slots[tag{{ i }} >> 20u] = tag{{ i }} & 0xfffffu;
        {%- endfor %}
        workgroupBarrier();
    }

    // Each run of a digit has one last element, whose thread alone changes the digit's offset.
    {%- for i in 0..items %}
    let tag{{ i }} = slots[{{ i * io.threads }}u + thread];
    {
        let next = {{ i * io.threads + 1 }}u + thread;
        // A `select` here needs more registers, and so leaves room for fewer workgroups.
        var next_digit = {{ io.threads }}u;
        if next < count {
            next_digit = slots[next] >> 12u;
        }
        if next <= count && next_digit != (tag{{ i }} >> 12u) {
            offsets[tag{{ i }} >> 12u] -= next;
        }
    }
    {%- endfor %}
    workgroupBarrier();

    {%- if plan.trades(io) %}
    {%- for i in 0..items %}
    var moved{{ i }} = compute(fetch(tile, {{ i * io.threads }}u + thread, count));
    {%- endfor %}
    {%- for result in io.body.results %}{% let k = loop.index0 %}
    {%- if !loop.first %}
    workgroupBarrier();
    {%- endif %}
    {%- for i in 0..items %}
    slots[{{ i * io.threads }}u + thread] = bitcast<u32>(moved{{ i }}.y{{ k }});
    {%- endfor %}
    workgroupBarrier();
    {%- for i in 0..items %}
    moved{{ i }}.y{{ k }} = bitcast<{{ result.ty }}>(slots[tag{{ i }} & 4095u]);
    {%- endfor %}
    {%- endfor %}
    {%- else %}
    {%- for i in 0..items %}
    let moved{{ i }} = compute(fetch(tile, tag{{ i }} & 4095u, count));
    {%- endfor %}
    {%- endif %}
    {%- for i in 0..items %}
    if {{ i * io.threads }}u + thread < count {
        store(along1(row, offsets[tag{{ i }} >> 12u] + {{ i * io.threads }}u + thread), moved{{ i }});
    }
    {%- endfor %}
}
