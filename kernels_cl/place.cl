{#- One element a thread, stored in the row that its own row is bound for; see src/ops/gather/place.rs. -#}
{{ io.operands_text()? }}
{%- let targets = io.direct()[0].id %}

KERNEL void run(BINDINGS) {
    const uint index = GROUP * 256 + THREAD;
    if (index >= p.rows * p.columns) {
        return;
    }
    const At column = along0(p, origin(p), index % p.columns);
    const At at = along1(p, column, index / p.columns);
    const int row = read{{ targets }}(BOUND, at.a{{ targets }});
    if (row >= 0) {
        store(BOUND, along1(p, column, min((uint)row, p.last)), compute(BOUND, load(BOUND, at)));
    }
}
