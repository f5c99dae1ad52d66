{#- What the two kernels of a radix pass share; see src/ops/ordered/sort/radix.rs. -#}
{{ io.operands_text()? }}
{% include "keys.cl" %}

// The inputs at a place in a tile of `count` elements. Repeating the last one past the end spares a branch.
INLINE Inputs fetch(BINDINGS, const At tile, const uint place, const uint count) {
    return load(BOUND, along1(p, tile, min(place, count - 1)));
}

INLINE uint digit_of(BINDINGS, const Inputs x) {
    const Key key = key_of(element_of(BOUND, x));
    {%- if plan.keys.words() == 1 %}
    return ((key ^ p.flip) >> p.shift) & 255;
    {%- else %}
    return (((p.shift >= 32 ? key.y : key.x) ^ p.flip) >> (p.shift & 31)) & 255;
    {%- endif %}
}
