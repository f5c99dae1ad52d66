{#- What the two kernels of a radix pass share; see src/ops/ordered/sort/radix.rs. -#}
{% include "keys.wgsl" %}

// The inputs at a place in a tile of `count` elements. Repeating the last one past the end spares a branch.
fn fetch(tile: At, place: u32, count: u32) -> Inputs {
    return load(along1(tile, min(place, count - 1u)));
}

fn digit_of(x: Inputs) -> u32 {
    let key = key_of(element_of(x));
    {%- if plan.keys.words() == 1 %}
    return ((key ^ p.flip) >> p.shift) & {{ io.threads - 1 }}u;
    {%- else %}
    return ((select(key.x, key.y, p.shift >= 32u) ^ p.flip) >> (p.shift & 31u)) & {{ io.threads - 1 }}u;
    {%- endif %}
}
