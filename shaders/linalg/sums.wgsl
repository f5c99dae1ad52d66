{#- Adds up `sums` numbers from each thread. Thread t leaves its k-th in `terms[k * threads + t]`. -#}
var<workgroup> terms: array<Number, {{ sums * io.threads }}>;
var<workgroup> subtotals: array<Number, {{ sums * 16 }}>;
var<workgroup> totals: array<Number, {{ sums }}>;

fn add_up(t: u32, count: u32) {
    workgroupBarrier();
    for (var s = t; s < count * 16u; s += {{ io.threads }}u) {
        let first = s / 16u * {{ io.threads }}u + s % 16u;
        subtotals[s] = terms[first]{% for q in 1..io.threads / 16 %} + terms[first + {{ 16 * q }}u]{% endfor %};
    }
    workgroupBarrier();
    if t < count {
        totals[t] = subtotals[t * 16u]{% for q in 1..16 %} + subtotals[t * 16u + {{ q }}u]{% endfor %};
    }
    workgroupBarrier();
}
