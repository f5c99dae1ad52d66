{#- Attention for four rows, which are the parts of each vector of scores. See src/ops/attention/portable.rs.

    A turn has a key for each thread. Four threads share each key's components, and then LANES share each value's. -#}
{% include "share.wgsl" %}
{% include "quads.wgsl" %}
const THREADS = {{ io.threads }}u;
const LANES = {{ plan.lanes }}u;
const TEAMS = THREADS / LANES;

var<workgroup> board: array<Quad, 4u * THREADS>;
var<workgroup> weights: array<Quad, THREADS>;
var<workgroup> peaks: array<Quad, 8>;

@compute @workgroup_size({{ io.threads }})
fn run(thread: Thread, grid: Grid) {
    if group_of(grid) >= p.groups {
        return;
    }
    let share = share_of(group_of(grid), 4u, THREADS);
    let t = thread.index & (THREADS - 1u);
    let own_column = (share.across * LANES + t % LANES) * 4u;
    var largest = Quad(LOWEST);
    var total = Quad();
    {%- for i in 0..4 %}
    let query{{ i }} = held_at(share, share.held + {{ i }}u).a0;
    var sum{{ i }} = Quad();
    {%- endfor %}

    for (var first = share.first; first < share.end; first += THREADS) {
        {%- for n in 0..4 %}
        let key{{ n }} = streamed_at(share, first + t / 4u + {{ n }}u * THREADS / 4u).a1;
        var s{{ n }} = Quad();
        {%- endfor %}
        for (var column = 0u; column < p.size; column += 64u) {
            {%- for q in 0..4 %}
            let c{{ q }} = column + {{ 16 * q }}u + t % 4u * 4u;
            {%- for n in 0..4 %}
            let y{{ q }}_{{ n }} = quad1(key{{ n }}, c{{ q }});
            {%- endfor %}{% endfor %}
            {%- for q in 0..4 %}
            {%- for i in 0..4 %}
            let x{{ q }}_{{ i }} = select(Quad(), quad0(query{{ i }}, c{{ q }}), c{{ q }} < p.size);
            {%- endfor %}
            {%- for n in 0..4 %}{% for c in 0..4 %}
            s{{ n }} = fma(Quad({% for i in 0..4 %}x{{ q }}_{{ i }}[{{ c }}], {% endfor %}), Quad(y{{ q }}_{{ n }}[{{ c }}]), s{{ n }});
            {%- endfor %}{% endfor %}{% endfor %}
        }
        {%- for n in 0..4 %}
        board[{{ n }}u * THREADS + t] = s{{ n }};
        {%- endfor %}
        workgroupBarrier();

        let products = (board[4u * t] + board[4u * t + 1u] + board[4u * t + 2u] + board[4u * t + 3u]) * bitcast<f32>(p.scale);
        let scores = Quad({% for i in 0..4 %}masked(share, share.held + {{ i }}u, first + t, products[{{ i }}]), {% endfor %});
        weights[t] = scores;
        workgroupBarrier();
        if t < 8u {
            var peak = largest;
            for (var other = 0u; other < THREADS; other += 8u) {
                peak = max(peak, weights[other + t]);
            }
            peaks[t] = peak;
        }
        workgroupBarrier();
        let before = largest;
        for (var other = 0u; other < 8u; other++) {
            largest = max(largest, peaks[other]);
        }
        weights[t] = weights_of(scores, largest);
        let fading = weights_of(before, largest);
        total *= fading;
        {%- for i in 0..4 %}
        sum{{ i }} *= fading[{{ i }}];
        {%- endfor %}
        workgroupBarrier();

        for (var done = 0u; done < THREADS; done += 16u * TEAMS) {
            let line = done + t / LANES;
            {%- for n in 0..16 %}
            let y{{ n }} = quad2(streamed_at(share, first + line + {{ n }}u * TEAMS).a2, own_column);
            {%- endfor %}
            {%- for n in 0..16 %}
            let w{{ n }} = weights[line + {{ n }}u * TEAMS];
            total += w{{ n }};
            {%- for i in 0..4 %}
            sum{{ i }} = fma(Quad(w{{ n }}[{{ i }}]), y{{ n }}, sum{{ i }});
            {%- endfor %}{% endfor %}
        }
    }

    {%- for i in 0..4 %}
    board[{{ i }}u * THREADS + t] = sum{{ i }};
    {%- endfor %}
    if t % LANES == 0u {
        peaks[t / LANES] = total;
    }
    workgroupBarrier();
    for (var row = t / LANES; row < 4u; row += TEAMS) {
        var sums = Quad();
        total = Quad();
        for (var team = 0u; team < TEAMS; team++) {
            sums += board[row * THREADS + team * LANES + t % LANES];
            total += peaks[team];
        }
        finish(share, share.held + row, own_column, sums, largest[row], total[row]);
    }
}
