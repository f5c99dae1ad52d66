{#- A thread whose running count is more than the one before stores its place; see src/ops/gather/compact.rs. -#}
{%- let running = io.direct()[0].id %}

@compute @workgroup_size({{ io.threads }})
fn run(thread: Thread, grid: Grid) {
    let first = group_of(grid) * {{ plan.each * io.threads }}u + thread.index;
    {%- for q in 0..plan.each %}
    let place{{ q }} = min(first + {{ q * io.threads }}u, p.length - 1u);
    let count{{ q }} = u32(read{{ running }}(along0(origin(), place{{ q }}).a{{ running }}));
    let before{{ q }} = u32(read{{ running }}(along0(origin(), max(place{{ q }}, 1u) - 1u).a{{ running }}));
    {%- endfor %}
    {%- for q in 0..plan.each %}
    if (first + {{ q * io.threads }}u < p.length) & (count{{ q }} > select(0u, before{{ q }}, place{{ q }} > 0u)) & (count{{ q }} <= p.count) {
        store(along1(origin(), count{{ q }} - 1u), Results(i32(place{{ q }})));
    }
    {%- endfor %}
}
