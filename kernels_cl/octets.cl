{#- Copies lines to whole octets, a quad for each thread. See src/ops/matmul/octets.rs. -#}
{{ io.operands_text()? }}

KERNEL void run(BINDINGS) {
    const uint quad = GROUP * 256 + THREAD;
    if (quad >= p.quads) {
        return;
    }
    const At line = along0(p, origin(p), quad / p.line_quads);
    const uint first = quad % p.line_quads * 4;
    {%- for k in 0..4 %}
    Inputs x{{ k }} = { 0 };
    if (first + {{ k }} < p.length) {
        x{{ k }} = load(BOUND, along1(p, line, first + {{ k }}));
    }
    {%- endfor %}
    store4(BOUND, along1(p, line, first), compute(p, x0), compute(p, x1), compute(p, x2), compute(p, x3));
}
