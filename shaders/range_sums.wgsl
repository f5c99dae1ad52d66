{#- One range's sum a thread, from levels of block sums. See src/ops/gather/range_sums.rs. -#}
{% include "operands.wgsl" %}
{%- let ty = io.direct()[0].ty %}

const FAN = {{ plan.fan }}u;

fn sum_between(level: u32, low: u32, high: u32) -> {{ ty }} {
    var sum = {{ ty }}();
    for (var k = low; k < high; k++) {
        sum += read0(level + k * p.stride);
    }
    return sum;
}

@compute @workgroup_size(256)
fn run(thread: Thread, grid: Grid) {
    let position = (grid.group.y * grid.size.x + grid.group.x) * 256u + thread.index;
    if position >= p.sums {
        return;
    }
    let at = along0(origin(), position);
    var low = u32(read1(at.a1));
    var high = min(u32(read2(at.a2)), p.terms);
    var level = at.a0;
    var total = {{ ty }}();
    for (var count = p.terms; low < high; count /= FAN) {
        let first_whole = min((low + FAN - 1u) / FAN * FAN, high);
        let last_whole = max(high / FAN * FAN, first_whole);
        total += sum_between(level, low, first_whole) + sum_between(level, last_whole, high);
        low = first_whole / FAN;
        high = last_whole / FAN;
        level += count * p.stride;
    }
    store(at, compute(load(at), total));
}
