{#- Attention or one of its gradients, by products through workgroup memory. See src/ops/attention/kernel.rs.

    A team of 8 threads has 4 held lines, which are the parts of each vector of scores. A thread has every eighth of the 64
    streamed lines, and every eighth quad of the sums. -#}
{%- let summed = plan.roles.summed().streamed %}
{% include "share.wgsl" %}
{% include "quads.wgsl" %}
const THREADS = {{ io.threads }}u;
const HEIGHT = THREADS / 2u;
const WIDTH = {{ 8 * plan.quads }}u;

// First 16 components of each line, with a quad of padding. Then the weights and the components of 16 streamed lines.
var<workgroup> held_slab: array<Quad, HEIGHT * 5u>;
var<workgroup> streamed_slab: array<Quad, max(64u * 5u, 16u * WIDTH)>;
{%- if plan.roles.is_forward() %}
var<workgroup> board: array<Quad, THREADS>;
{%- endif %}

@compute @workgroup_size({{ io.threads }})
fn run(thread: Thread, grid: Grid) {
    if group_of(grid) >= p.groups {
        return;
    }
    let share = share_of(group_of(grid), HEIGHT, 64u);
    // The mask tells a compiler that the slabs need no bounds checks.
    let t = thread.index & (THREADS - 1u);
    let lane = t % 8u;
    let team = t / 8u;
    let own = share.held + team * 4u;
    {%- for n in 0..2 %}
    let held{{ n }} = held_at(share, share.held + t / 4u + {{ n }}u * THREADS / 4u);
    {%- endfor %}
    {%- if plan.roles.is_forward() %}
    var largest = Quad(LOWEST);
    var total = Quad();
    {%- else if plan.roles.holds_queries() %}
    {%- for i in 0..4 %}
    let summary{{ i }} = read4_4(held_at(share, own + {{ i }}u).a4);
    {%- endfor %}
    {%- endif %}
    {%- for i in 0..4 %}{% for q in 0..plan.quads %}
    var sum{{ i }}_{{ q }} = Quad();
    {%- endfor %}{% endfor %}

    for (var first = share.first; first < share.end; first += 64u) {
        {%- for pair in plan.roles.multiplied() %}{% let k = loop.index0 %}
        {%- for j in 0..8 %}
        var s{{ k }}_{{ j }} = Quad();
        {%- endfor %}
        for (var column = 0u; column < p.{{ pair.size }}; column += 16u) {
            let c = column + t % 4u * 4u;
            {%- for n in 0..2 %}
            let a{{ n }} = select(Quad(), quad{{ pair.held }}(held{{ n }}.a{{ pair.held }}, c), c < p.{{ pair.size }});
            {%- endfor %}
            {%- for n in 0..256 / io.threads %}
            let b{{ n }} = quad{{ pair.streamed }}(streamed_at(share, first + t / 4u + {{ n }}u * THREADS / 4u).a{{ pair.streamed }}, c);
            {%- endfor %}
            workgroupBarrier();
            {%- for n in 0..2 %}
            held_slab[(t / 4u + {{ n }}u * THREADS / 4u) * 5u + t % 4u] = a{{ n }};
            {%- endfor %}
            {%- for n in 0..256 / io.threads %}
            streamed_slab[(t / 4u + {{ n }}u * THREADS / 4u) * 5u + t % 4u] = b{{ n }};
            {%- endfor %}
            workgroupBarrier();
            {%- for q in 0..4 %}
            {
                {%- for i in 0..4 %}
                let x{{ i }} = held_slab[team * 20u + {{ 5 * i + q }}u];
                {%- endfor %}
                {%- for c in 0..4 %}
                let across{{ c }} = Quad(x0[{{ c }}], x1[{{ c }}], x2[{{ c }}], x3[{{ c }}]);
                {%- endfor %}
                {%- for j in 0..8 %}
                let y{{ j }} = streamed_slab[lane * 5u + {{ 40 * j + q }}u];
                s{{ k }}_{{ j }} = fma(across3, y{{ j }}.wwww, fma(across2, y{{ j }}.zzzz, fma(across1, y{{ j }}.yyyy, fma(across0, y{{ j }}.xxxx, s{{ k }}_{{ j }}))));
                {%- endfor %}
            }
            {%- endfor %}
        }
        {%- endfor %}

        {%- for j in 0..8 %}
        var w{{ j }} = s0_{{ j }} * bitcast<f32>(p.scale);
        {%- endfor %}
        if is_masked(share, HEIGHT, first, 64u) {
            {%- for j in 0..8 %}
            w{{ j }} = Quad({% for i in 0..4 %}masked(share, own + {{ i }}u, first + lane + {{ 8 * j }}u, w{{ j }}[{{ i }}]), {% endfor %});
            {%- endfor %}
        }
        {%- if plan.roles.is_forward() %}
        board[t] = max(max(max(w0, w1), max(w2, w3)), max(max(w4, w5), max(w6, w7)));
        workgroupBarrier();
        let before = largest;
        for (var other = 0u; other < 8u; other++) {
            largest = max(largest, board[team * 8u + other]);
        }
        let fading = weights_of(before, largest);
        total *= fading;
        {%- for j in 0..8 %}
        w{{ j }} = weights_of(w{{ j }}, largest);
        total += w{{ j }};
        {%- endfor %}
        {%- for i in 0..4 %}{% for q in 0..plan.quads %}
        sum{{ i }}_{{ q }} *= fading[{{ i }}];
        {%- endfor %}{% endfor %}
        {%- else %}
        {%- for j in 0..8 %}
        {
            {%- if plan.roles.holds_queries() %}
            {%- for c in 0..3 %}
            let number{{ c }} = Quad({% for i in 0..4 %}summary{{ i }}[{{ c }}], {% endfor %});
            {%- endfor %}
            {%- else %}
            let summary = read4_4(streamed_at(share, first + lane + {{ 8 * j }}u).a4);
            {%- for c in 0..3 %}
            let number{{ c }} = Quad(summary[{{ c }}]);
            {%- endfor %}
            {%- endif %}
            w{{ j }} = weights_of(w{{ j }}, number0) * number1{% if plan.roles.has_slopes() %} * (s1_{{ j }} - number2){% endif %};
        }
        {%- endfor %}
        {%- endif %}

        for (var line = first; line < min(first + 64u, share.end); line += 16u) {
            {%- for n in 0..128 * plan.quads / io.threads %}
            let b{{ n }} = quad{{ summed }}(streamed_at(share, line + (t + {{ n }}u * THREADS) / WIDTH).a{{ summed }}, (share.across * WIDTH + t % WIDTH) * 4u);
            {%- endfor %}
            workgroupBarrier();
            held_slab[lane * (THREADS / 8u + 1u) + team] = w0;
            held_slab[(lane + 8u) * (THREADS / 8u + 1u) + team] = w1;
            {%- for j in 0..6 %}
            w{{ j }} = w{{ j + 2 }};
            {%- endfor %}
            {%- for n in 0..128 * plan.quads / io.threads %}
            streamed_slab[t + {{ n }}u * THREADS] = b{{ n }};
            {%- endfor %}
            workgroupBarrier();
            {%- for k in 0..16 %}
            {
                let x = held_slab[{{ k }}u * (THREADS / 8u + 1u) + team];
                {%- for q in 0..plan.quads %}
                let y{{ q }} = streamed_slab[{{ k }}u * WIDTH + {{ 8 * q }}u + lane];
                {%- for i in 0..4 %}
                sum{{ i }}_{{ q }} = fma(Quad(x[{{ i }}]), y{{ q }}, sum{{ i }}_{{ q }});
                {%- endfor %}{% endfor %}
            }
            {%- endfor %}
        }
    }

    {%- if plan.roles.is_forward() %}
    board[t] = total;
    workgroupBarrier();
    total = Quad();
    for (var other = 0u; other < 8u; other++) {
        total += board[team * 8u + other];
    }
    {%- endif %}
    {%- for i in 0..4 %}{% for q in 0..plan.quads %}
    finish(share, own + {{ i }}u, (share.across * WIDTH + {{ 8 * q }}u + lane) * 4u, sum{{ i }}_{{ q }}{% if plan.roles.is_forward() %}, largest[{{ i }}], total[{{ i }}]{% endif %});
    {%- endfor %}{% endfor %}
}
