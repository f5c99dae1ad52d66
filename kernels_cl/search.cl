{#- One binary search a thread; see src/ops/ordered/search.rs. -#}
{{ io.operands_text()? }}
{% include "keys.cl" %}
{%- let sorted = io.direct()[0].id %}

KERNEL void run(BINDINGS) {
    const uint index = GROUP * 256 + THREAD;
    if (index >= p.values) {
        return;
    }
    const At at = along1(p, origin(p), index);
    const Key wanted = key_of(element_of(BOUND, load(BOUND, at)));
    uint low = 0;
    uint high = p.length;
    while (low < high) {
        const uint middle = (low + high) >> 1;
        const Key probed = key_of(read{{ sorted }}(BOUND, along2(p, at, middle).a{{ sorted }}));
        if (p.right ? !precedes(wanted, probed) : precedes(probed, wanted)) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    const Results place = {low};
    store(BOUND, at, place);
}
