{#- Copies lines to whole octets, a quad for each thread. See src/ops/matmul/octets.rs. -#}

@compute @workgroup_size({{ io.threads }})
fn run(thread: Thread, grid: Grid) {
    let quad = group_of(grid) * {{ io.threads }}u + thread.index;
    if quad >= p.quads {
        return;
    }
    let line = along0(origin(), quad / p.line_quads);
    let first = quad % p.line_quads * 4u;
    {%- for k in 0..4 %}
    var x{{ k }} = Inputs();
    if first + {{ k }}u < p.length {
        x{{ k }} = load(along1(line, first + {{ k }}u));
    }
    {%- endfor %}
    store4(along1(line, first), compute(x0), compute(x1), compute(x2), compute(x3));
}
