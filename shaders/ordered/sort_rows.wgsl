{#- A bitonic network over whole rows in workgroup memory; see src/ops/ordered/sort/whole.rs. -#}
{% include "keys.wgsl" %}

var<workgroup> keys: array<Key, {{ plan.capacity }}>;
var<workgroup> sources: array<u32, {{ plan.capacity }}>;

@compute @workgroup_size({{ io.threads }})
fn run(@builtin(local_invocation_index) thread: u32, grid: Grid) {
    let first_row = group_of(grid) * (p.slots >> p.shift);
    if first_row >= p.rows {
        return;
    }
    let padded = 1u << p.shift;
    let used = min(p.slots >> p.shift, p.rows - first_row) << p.shift;
    for (var slot = thread; slot < used; slot += {{ io.threads }}u) {
        let position = slot & (padded - 1u);
        var key = Key(0xffffffffu);
        if position < p.length {
            let start = along0(origin(), first_row + (slot >> p.shift));
            key = key_of(element_of(load(along1(start, position)))) ^ Key(p.flip);
        }
        keys[slot] = key;
        sources[slot] = position;
    }

    // Merges runs of `merged` slots in pairs. The first step compares mirror images, so that every run ascends.
    for (var merged = 1u; merged < padded; merged <<= 1u) {
        for (var distance = merged; distance > 0u; distance >>= 1u) {
            workgroupBarrier();
            let partner = select(distance, 2u * distance - 1u, distance == merged);
            for (var pair = thread; 2u * pair < used; pair += {{ io.threads }}u) {
                let low = 2u * pair - (pair & (distance - 1u));
                let high = low ^ partner;
                let a = keys[low];
                let b = keys[high];
                let a_source = sources[low];
                let b_source = sources[high];
                if precedes(b, a) || (!precedes(a, b) && b_source < a_source) {
                    keys[low] = b;
                    keys[high] = a;
                    sources[low] = b_source;
                    sources[high] = a_source;
                }
            }
        }
    }
    workgroupBarrier();

    for (var slot = thread; slot < used; slot += {{ io.threads }}u) {
        let position = slot & (padded - 1u);
        if position < p.length {
            let start = along0(origin(), first_row + (slot >> p.shift));
            store(along1(start, position), compute(load(along1(start, sources[slot]))));
        }
    }
}
