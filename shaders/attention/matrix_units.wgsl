{#- Attention or one of its gradients by cooperative matrices. See src/ops/attention/kernel.rs.

    Each of four subgroups holds 16 lines, and a turn streams 32. No thread knows which of a matrix's elements it has, so
    scores and weights pass through workgroup memory, where two threads share each held line. -#}
{%- let pairs = plan.roles.pairs() %}
{%- let copies = plan.chunks.div_ceil(2) -%}
{% include "share.wgsl" %}

const OCTETS = {{ 2 * plan.chunks }}u;
// These count quads, and have padding that spreads the lines over the memory banks.
const PITCH = 2u * OCTETS + 2u;
const BOARD_PITCH = 9u;
const WEIGHTS_PITCH = 10u;
// How far scores may pass the one from which they are measured. Moving that sends all the sums through the board.
const SLACK = 5.5;

// The streamed lines of both pairs.
var<workgroup> slabs: array<vec4h, 64u * PITCH>;
var<workgroup> board: array<Quad, 64u * BOARD_PITCH>;
var<workgroup> weights: array<vec4h, 64u * WEIGHTS_PITCH>;
{%- if plan.roles.is_forward() %}
// The end of the latest turn in which some row had to move. NVIDIA's driver may put it first, and the matrices must stay
// aligned to 16 bytes.
var<workgroup> moved: array<atomic<u32>, 4>;
{%- else if !plan.roles.holds_queries() %}
var<workgroup> summaries: array<Quad, 32>;
{%- endif %}

fn put(octet: u32, words: vec4u) {
    let place = octet / OCTETS * PITCH + octet % OCTETS * 2u;
    slabs[place] = bitcast<vec4h>(words.xy);
    slabs[place + 1u] = bitcast<vec4h>(words.zw);
}
{% for id in 0..4 %}{% if id < 3 || !plan.roles.is_forward() %}
fn octet{{ id }}(line: At, octet: u32) -> vec4u {
    let size = p.{% if id > 1 %}value_{% endif %}size;
    return select(vec4u(), read4_{{ id }}((line.a{{ id }} + min(octet % OCTETS * 8u, size - 8u)) / 2u), octet % OCTETS * 8u < size);
}
{% endif %}{% endfor %}
{%- macro fetch(first) %}
        if {{ first }} < share.end {
            {%- for n in 0..copies %}
            let at{{ n }} = streamed_at(share, {{ first }} + (t + {{ 128 * n }}u) / OCTETS);
            {%- for pair in pairs %}
            next{{ loop.index0 }}_{{ n }} = octet{{ pair.streamed }}(at{{ n }}, t + {{ 128 * n }}u);
            {%- endfor %}{% endfor %}
            {%- if !plan.roles.holds_queries() %}
            next_summary = read4_4(streamed_at(share, {{ first }} + t % 32u).a4);
            {%- endif %}
        }
{%- endmacro %}
struct Subgroup {
    @builtin(subgroup_id) id: u32,
    @builtin(subgroup_invocation_id) lane: u32,
}

@compute @workgroup_size(128)
fn run(subgroup: Subgroup, @builtin(workgroup_id) group: vec3u, @builtin(num_workgroups) size: vec3u) {
    // naga takes a return for uniform only if its condition names the built-ins themselves.
    if p.first_group + group.y * size.x + group.x >= p.groups {
        return;
    }
    let share = share_of(group_of(Grid(group, size)), 64u, 32u);
    let t = subgroup.id * 32u + subgroup.lane;
    let top = subgroup.id * 16u;
    let line = top + subgroup.lane % 16u;
    let half = subgroup.lane / 16u;
    let own = line * BOARD_PITCH + half * 4u;

    {%- for pair in plan.roles.multiplied() %}{% let k = loop.index0 %}
    {%- for n in 0..plan.chunks %}
    put(t + {{ 128 * n }}u, octet{{ pair.held }}(held_at(share, share.held + (t + {{ 128 * n }}u) / OCTETS), t + {{ 128 * n }}u));
    {%- endfor %}
    workgroupBarrier();
    {%- for c in 0..plan.chunks %}
    let held{{ k }}_{{ c }} = coopLoadT<coop_mat16x16<f16, A>>(&slabs[top * PITCH + {{ 4 * c }}u], PITCH);
    {%- endfor %}
    workgroupBarrier();
    {%- endfor %}
    {%- if plan.roles.is_forward() %}
    var largest = LOWEST;
    var total = 0.0;
    atomicStore(&moved[0], 0u);
    {%- else if plan.roles.holds_queries() %}
    let summary = read4_4(held_at(share, share.held + line).a4);
    {%- else %}
    var next_summary = Quad();
    {%- endif %}
    {%- for c in 0..plan.chunks %}
    var sum{{ c }} = coop_mat16x16<f32, C>();
    {%- endfor %}
    {%- for k in 0..2 %}{% for n in 0..copies %}
    var next{{ k }}_{{ n }} = vec4u();
    {%- endfor %}{% endfor %}
    {%- call fetch("share.first") %}{% endcall %}

    for (var first = share.first; first < share.end; first += 32u) {
        {%- for n in 0..copies %}
        if t + {{ 128 * n }}u < 32u * OCTETS {
            put(t + {{ 128 * n }}u, next0_{{ n }});
            put(t + {{ 128 * n }}u + 32u * OCTETS, next1_{{ n }});
        }
        {%- endfor %}
        {%- if !plan.roles.holds_queries() %}
        if t < 32u {
            summaries[t] = next_summary;
        }
        {%- endif %}
        {%- call fetch("first + 32u") %}{% endcall %}
        {%- for k in 0..plan.roles.multiplied().len() %}
        workgroupBarrier();
        {%- for j in 0..2 %}
        let product{{ k }}_{{ j }}_0 = coop_mat16x16<f32, C>();
        {%- for c in 0..plan.chunks %}
        let product{{ k }}_{{ j }}_{{ c + 1 }} = coopMultiplyAdd(held{{ k }}_{{ c }}, coopLoad<coop_mat16x16<f16, B>>(&slabs[{{ 32 * k + 16 * j }}u * PITCH + {{ 4 * c }}u], PITCH), product{{ k }}_{{ j }}_{{ c }});
        {%- endfor %}{% endfor %}
        {%- for j in 0..2 %}
        coopStoreT(product{{ k }}_{{ j }}_{{ plan.chunks }}, &board[top * BOARD_PITCH + {{ 4 * j }}u], BOARD_PITCH);
        {%- endfor %}
        workgroupBarrier();
        {%- for q in 0..4 %}
        let s{{ k }}_{{ q }} = board[own + {{ q }}u];
        {%- endfor %}{% endfor %}

        {%- for q in 0..4 %}
        var w{{ q }} = s0_{{ q }} * bitcast<f32>(p.scale);
        {%- endfor %}
        if is_masked(share, 64u, first, 32u) {
            {%- for q in 0..4 %}
            w{{ q }} = Quad({% for c in 0..4 %}masked(share, share.held + line, first + half * 16u + {{ 4 * q + c }}u, w{{ q }}[{{ c }}]), {% endfor %});
            {%- endfor %}
        }
        {%- if plan.roles.is_forward() %}
        let peaks = max(max(w0, w1), max(w2, w3));
        let own_peak = max(max(peaks.x, peaks.y), max(peaks.z, peaks.w));
        let peak = max(own_peak, subgroupShuffleXor(own_peak, 16u));
        var fading = 1.0;
        if peak > largest + SLACK {
            fading = exp2((largest - peak) * LOG2_E);
            largest = peak;
            total *= fading;
            if first > share.first {
                atomicStore(&moved[0], first + 32u);
            }
        }
        {%- for q in 0..4 %}
        w{{ q }} = weights_of(w{{ q }}, Quad(largest));
        {%- endfor %}
        total += dot((w0 + w1) + (w2 + w3), Quad(1.0));
        {%- else %}
        {%- for q in 0..4 %}
        {
            {%- for c in 0..3 %}
            {%- if plan.roles.holds_queries() %}
            let number{{ c }} = Quad(summary[{{ c }}]);
            {%- else %}
            let number{{ c }} = Quad({% for i in 0..4 %}summaries[half * 16u + {{ 4 * q + i }}u][{{ c }}], {% endfor %});
            {%- endif %}
            {%- endfor %}
            w{{ q }} = weights_of(w{{ q }}, number0) * number1{% if plan.roles.has_slopes() %} * (s1_{{ q }} - number2){% endif %};
        }
        {%- endfor %}
        {%- endif %}
        {%- for q in 0..4 %}
        weights[line * WEIGHTS_PITCH + half * 4u + {{ q }}u] = vec4h(w{{ q }});
        {%- endfor %}
        workgroupBarrier();

        {%- if plan.roles.is_forward() %}
        // All threads take this branch together. naga cannot tell, and would refuse an `if`.
        for (var is_due = atomicLoad(&moved[0]) == first + 32u; is_due; is_due = false) {
            {%- for c in 0..plan.chunks %}
            coopStoreT(sum{{ c }}, &board[top * BOARD_PITCH + {{ c % 2 * 4 }}u], BOARD_PITCH);
            workgroupBarrier();
            {%- for q in 0..2 %}
            board[line * BOARD_PITCH + half * 2u + {{ c % 2 * 4 + q }}u] *= fading;
            {%- endfor %}
            workgroupBarrier();
            sum{{ c }} = coopLoadT<coop_mat16x16<f32, C>>(&board[top * BOARD_PITCH + {{ c % 2 * 4 }}u], BOARD_PITCH);
            {%- endfor %}
        }
        {%- endif %}
        {%- for j in 0..2 %}
        let factors{{ j }} = coopLoadT<coop_mat16x16<f16, A>>(&weights[top * WEIGHTS_PITCH + {{ 4 * j }}u], WEIGHTS_PITCH);
        {%- for c in 0..plan.chunks %}
        sum{{ c }} = coopMultiplyAdd(factors{{ j }}, coopLoadT<coop_mat16x16<f16, B>>(&slabs[{{ 32 * plan.roles.summed_pair() + 16 * j }}u * PITCH + {{ 4 * c }}u], PITCH), sum{{ c }});
        {%- endfor %}{% endfor %}
        workgroupBarrier();
    }

    {%- if plan.roles.is_forward() %}
    total += subgroupShuffleXor(total, 16u);
    {%- endif %}
    {%- for c in 0..plan.chunks %}
    coopStoreT(sum{{ c }}, &board[top * BOARD_PITCH + {{ c % 2 * 4 }}u], BOARD_PITCH);
    workgroupBarrier();
    {%- for q in 0..2 %}
    finish(share, share.held + line, {{ 16 * c + 4 * q }}u + half * 8u, board[line * BOARD_PITCH + half * 2u + {{ c % 2 * 4 + q }}u]{% if plan.roles.is_forward() %}, largest, total{% endif %});
    {%- endfor %}{% endfor %}
}
