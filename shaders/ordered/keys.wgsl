{#- The order of elements; see src/ops/ordered/keys.rs.

    element_of(inputs)    the element at a position
    key_of(element)       its key, with the low word first
    precedes(a, b)        whether one key is less than another
-#}
alias Key = {{ io.type_of("key_of") }};

fn precedes(a: Key, b: Key) -> bool {
    {%- if plan.keys.words() == 1 %}
    return a < b;
    {%- else %}
    return a.y < b.y || (a.y == b.y && a.x < b.x);
    {%- endif %}
}
