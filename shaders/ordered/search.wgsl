{#- One binary search a thread; see src/ops/ordered/search.rs. -#}
{% include "keys.wgsl" %}
{%- let sorted = io.direct()[0].id %}

@compute @workgroup_size({{ io.threads }})
fn run(thread: Thread, grid: Grid) {
    let index = group_of(grid) * {{ io.threads }}u + thread.index;
    if index >= p.values {
        return;
    }
    let at = along1(origin(), index);
    let wanted = key_of(element_of(load(at)));
    var low = 0u;
    var high = p.length;
    while low < high {
        let middle = (low + high) >> 1u;
        let probed = key_of(read{{ sorted }}(along2(at, middle).a{{ sorted }}));
        if select(precedes(probed, wanted), !precedes(wanted, probed), p.right != 0u) {
            low = middle + 1u;
        } else {
            high = middle;
        }
    }
    store(at, Results(i32(low)));
}
