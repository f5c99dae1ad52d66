{#- What attention's kernels share. See src/ops/attention/kernel.rs. -#}
alias Quad = vec4f;

// Where a row's largest score starts. Measured from minus infinity, a hidden score would be NaN.
const LOWEST = -0x1.fffffep127f;
const LOG2_E = 1.442695041f;

struct Share {
    start: At,
    // Its first held line, and which of the result's runs of components it computes.
    held: u32,
    across: u32,
    // The lines that it streams.
    first: u32,
    end: u32,
    // The keys that count.
    length: u32,
}

// The first row that sees a key.
fn first_row(length: u32, key: u32) -> u32 {
    return (max(key + p.queries, length) - length) * p.group;
}

// Workgroups go through bands of heads, whose keys stay in the cache, and start with the tiles that take longest.
fn share_of(group: u32, height: u32, turn: u32) -> Share {
    let number = group / p.across / p.parts;
    let top = number / p.down / p.band * p.band;
    let band = min(p.band, p.matrices - top);
    let rest = number - top * p.down;
    let part = group / p.across % p.parts;
    let start = along4(along0(origin(), top + rest % band), part);
    {%- if let Some(id) = plan.roles.length %}
    let length = min(u32(max(read{{ id }}(start.a{{ id }}), 0)), p.keys);
    {%- else %}
    let length = p.keys;
    {%- endif %}
    {%- if plan.roles.holds_queries() %}
    let held = (p.down - 1u - rest / band) * height;
    let last_query = (min(held + height, p.rows) - 1u) / max(p.group, 1u);
    let seen = select(length, max(length + last_query + 1u, p.queries) - p.queries, p.group > 0u);
    let span = ((seen + p.parts - 1u) / p.parts + turn - 1u) / turn * turn;
    let first = min(part * span, seen);
    return Share(start, held, group % p.across, first, min(first + span, seen), length);
    {%- else %}
    let held = rest / band * height;
    return Share(start, held, group % p.across, select(p.rows, first_row(length, held), held < length), p.rows, length);
    {%- endif %}
}

// Lines past the end repeat the last one, so that nothing is read from after a cache's length.
fn held_at(share: Share, line: u32) -> At {
    return along{{ plan.roles.held_group() }}(share.start, min(line, {% if plan.roles.holds_queries() %}p.rows{% else %}max(share.length, 1u){% endif %} - 1u));
}

fn streamed_at(share: Share, line: u32) -> At {
    return along{{ plan.roles.streamed_group() }}(share.start, min(line, share.end - 1u));
}

// Whether `masked` would change any score of a tile.
fn is_masked(share: Share, height: u32, streamed: u32, turn: u32) -> bool {
    {%- if plan.roles.mask.is_some() %}
    return true;
    {%- else if plan.roles.holds_queries() %}
    return (streamed + turn > share.length) | (share.held < first_row(share.length, streamed + turn - 1u));
    {%- else %}
    return (share.held + height > share.length) | (streamed + turn > p.rows) | (streamed < first_row(share.length, share.held + height - 1u));
    {%- endif %}
}

fn masked(share: Share, {% if plan.roles.holds_queries() %}row: u32, key: u32{% else %}key: u32, row: u32{% endif %}, score: f32) -> f32 {
    let hidden = bitcast<f32>(0xff800000u | p.zero);
    let is_seen = (key < share.length) & (row < p.rows) & (row >= first_row(share.length, key));
    {%- if let Some(id) = plan.roles.mask %}
    let given = read{{ id }}(along2(along1(share.start, min(row, p.rows - 1u)), min(key, p.keys - 1u)).a{{ id }});
    {%- if io.direct()[plan.roles.mask.unwrap_or_default()].is_float() %}
    return select(hidden, score + given, is_seen);
    {%- else %}
    return select(hidden, score, is_seen & (given != 0u));
    {%- endif %}
    {%- else %}
    return select(hidden, score, is_seen);
    {%- endif %}
}

fn weights_of(scores: Quad, largest: Quad) -> Quad {
    return exp2((scores - largest) * LOG2_E);
}

fn finish(share: Share, line: u32, column: u32, sums: Quad{% if plan.roles.is_forward() %}, largest: f32, total: f32{% endif %}) {
    if (line < p.{% if plan.roles.holds_queries() %}rows{% else %}keys{% endif %}) & (column < p.{{ plan.roles.summed().size }}) {
        let at = along{{ plan.roles.held_group() }}(share.start, line);
        {%- if plan.roles.is_forward() %}
        let y = sums * select(1.0 / total, 0.0, total == 0.0);
        if column == 0u {
            write4_{{ plan.roles.result + 1 }}(at.a{{ plan.roles.result + 1 }}, largest, total, 0.0, 0.0);
        }
        {%- else %}
        let y = sums{% if plan.roles.has_slopes() %} * bitcast<f32>(p.scale){% endif %};
        {%- endif %}
        write4_{{ plan.roles.result }}(at.a{{ plan.roles.result }} + column, y.x, y.y, y.z, y.w);
    }
}
