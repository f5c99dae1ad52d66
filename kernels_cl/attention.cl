{#- Attention or one of its gradients on NVIDIA's tensor cores. See src/ops/attention/kernel.rs.

    Each of four warps keeps its held lines in registers, and two stages of streamed lines fill asynchronously. A block of
    16 × 16 scores is 8 floats of each thread, on two lines, and is rounded in place to the weights of the next product.
    The functions before the kernel are the twins of those in shaders/attention/share.wgsl. -#}
{%- let result = plan.roles.result %}
{% include "warps.cl" %}

#define CHUNKS {{ plan.chunks }}
#define HELD {{ plan.held }}
#define STREAMED {{ plan.streamed }}
#define HEIGHT (64 * HELD)
#define TURN (16 * STREAMED)
// In bytes. An octet of padding spreads the lines over the memory banks. Each line also has a summary.
#define PITCH (32 * CHUNKS + 16)
#define SLAB (TURN * PITCH)
#define STAGE (2 * SLAB + 16 * TURN)
#define EACH(k, count) _Pragma("unroll") for (int k = 0; k < (count); k++)

typedef struct {
    At start;
    uint held, first, end, length;
} Share;

INLINE uint first_row(const Params p, const uint length, const uint key) {
    return (max(key + p.queries, length) - length) * p.group;
}

INLINE Share share_of(BINDINGS) {
    const uint number = GROUP / p.parts, part = GROUP % p.parts;
    const uint top = number / p.down / p.band * p.band, band = min(p.band, p.matrices - top), rest = number - top * p.down;
    const At start = along4(BOUND, along0(BOUND, origin(BOUND), top + rest % band), part);
    {%- if let Some(id) = plan.roles.length %}
    const uint length = min((uint)max(read{{ id }}(BOUND, start.a{{ id }}), 0), p.keys);
    {%- else %}
    const uint length = p.keys;
    {%- endif %}
    {%- if plan.roles.holds_queries() %}
    const uint held = (p.down - 1 - rest / band) * HEIGHT;
    const uint seen = p.group ? max(length + (min(held + HEIGHT, p.rows) - 1) / p.group + 1, p.queries) - p.queries : length;
    const uint span = ((seen + p.parts - 1) / p.parts + TURN - 1) / TURN * TURN, first = min(part * span, seen);
    const Share share = { start, held, first, min(first + span, seen), length };
    {%- else %}
    const uint held = rest / band * HEIGHT;
    const Share share = { start, held, held < length ? first_row(p, length, held) : p.rows, p.rows, length };
    {%- endif %}
    return share;
}

INLINE At held_at(BINDINGS, const Share share, const uint line) {
    return along{{ plan.roles.held_group() }}(BOUND, share.start, min(line, {% if plan.roles.holds_queries() %}p.rows{% else %}max(share.length, 1u){% endif %} - 1));
}

INLINE bool is_masked(const Params p, const Share share, const uint streamed) {
    {%- if plan.roles.mask.is_some() %}
    return true;
    {%- else if plan.roles.holds_queries() %}
    return streamed + TURN > share.length || share.held < first_row(p, share.length, streamed + TURN - 1);
    {%- else %}
    return share.held + HEIGHT > share.length || streamed + TURN > p.rows || streamed < first_row(p, share.length, share.held + HEIGHT - 1);
    {%- endif %}
}

INLINE float masked(BINDINGS, const Share share, {% if plan.roles.holds_queries() %}const uint row, const uint key{% else %}const uint key, const uint row{% endif %}, float score) {
    {%- if let Some(id) = plan.roles.mask %}
    const float given = read{{ id }}(BOUND, along2(BOUND, along1(BOUND, share.start, min(row, p.rows - 1)), min(key, p.keys - 1)).a{{ id }});
    score = {% if io.direct()[plan.roles.mask.unwrap_or_default()].is_float() %}score + given{% else %}given != 0 ? score : -INFINITY{% endif %};
    {%- endif %}
    return (key < share.length) & (row < p.rows) & (row >= first_row(p, share.length, key)) ? score : -INFINITY;
}

INLINE float weight_of(const float score, const float largest) {
    float weight;
    asm("ex2.approx.ftz.f32 %0, %1;" : "=f"(weight) : "f"((score - largest) * M_LOG2E_F));
    return weight;
}

INLINE void fill(BINDINGS, const Share share, const uint stage, const uint first) {
    EACH(n, (2 * CHUNKS * TURN + 127) / 128) {
        const uint line = (THREAD + 128 * n) / (2 * CHUNKS), column = (THREAD + 128 * n) % (2 * CHUNKS) * 8;
        const At at = along{{ plan.roles.streamed_group() }}(BOUND, share.start, min(first + line, share.end - 1));
        if (128 * (n + 1) <= 2 * CHUNKS * TURN || line < TURN) {
            {%- for pair in plan.roles.pairs() %}
            copy(stage + {{ loop.index0 }} * SLAB + line * PITCH + 2 * column, b{{ io.buffer_of(pair.streamed) }},
                at.a{{ pair.streamed }} + min(column, p.{{ pair.size }} - 8), column < p.{{ pair.size }});
            {%- endfor %}
        }
    }
    {%- if !plan.roles.holds_queries() %}
    if (THREAD < TURN) {
        const uint at = along1(BOUND, share.start, min(first + THREAD, share.end - 1)).a4;
        copy(stage + 2 * SLAB + 16 * THREAD, (global const uint*)(b{{ io.buffer_of(4) }} + at), 0, true);
    }
    {%- endif %}
    asm volatile("cp.async.commit_group;" ::: "memory");
}

// Adds a block of the left operand, times one of the right, to a block of sums.
INLINE void multiply(float* sums, const uint* left, const uint* right) {
    EACH(n, 2) {
        asm("mma.sync.aligned.m16n8k16.row.col.f32.{{ self::units::ptx_type(plan.dtype) }}.{{ self::units::ptx_type(plan.dtype) }}.f32 "
            "{ %0, %1, %2, %3 }, { %4, %5, %6, %7 }, { %8, %9 }, { %0, %1, %2, %3 };"
            : "+f"(sums[4 * n]), "+f"(sums[4 * n + 1]), "+f"(sums[4 * n + 2]), "+f"(sums[4 * n + 3])
            : "r"(left[0]), "r"(left[1]), "r"(left[2]), "r"(left[3]), "r"(right[2 * n]), "r"(right[2 * n + 1]));
    }
}

#define LOAD(block, turned, address) \
    asm volatile("ldmatrix.sync.aligned.m8n8.x4" turned ".shared.b16 { %0, %1, %2, %3 }, [%4];" \
        : "=r"(block[0]), "=r"(block[1]), "=r"(block[2]), "=r"(block[3]) : "r"(address) : "memory")

KERNEL void run(BINDINGS) {
    local float4 stages[2 * STAGE / 16];
    if (GROUP >= p.groups) {
        return;
    }
    const Share share = share_of(BOUND);
    const uint base = (uint)(ulong)stages, lane = THREAD % 32;
    if (share.first < share.end) {
        fill(BOUND, share, base, share.first);
    }

    // Element e of a block is on the line `8 * (e / 2 % 2)` after this one, and in the column `COLUMN(e)`.
    const uint top = share.held + THREAD / 32 * 16 * HELD + lane / 4;
    #define COLUMN(e) (lane % 4 * 2 + (e) % 2 + (e) / 4 * 8)
    {%- for pair in plan.roles.multiplied() %}
    uint held{{ loop.index0 }}[HELD][CHUNKS][4];
    EACH(i, HELD) EACH(c, CHUNKS) EACH(n, 4) {
        const uint at = held_at(BOUND, share, top + 16 * i + n % 2 * 8).a{{ pair.held }}, column = 16 * c + COLUMN(2 * n);
        held{{ loop.index0 }}[i][c][n] = column < p.{{ pair.size }} ? read{{ pair.held }}(BOUND, (at + column) / 2) : 0;
    }
    {%- endfor %}
    float sums[HELD][CHUNKS][8] = { 0 };
    {%- if plan.roles.is_forward() %}
    float largest[HELD][2], total[HELD][2] = { 0 };
    EACH(i, HELD) EACH(h, 2) largest[i][h] = -FLT_MAX;
    {%- else if plan.roles.holds_queries() %}
    float4 summaries[HELD][2];
    EACH(i, HELD) EACH(h, 2) summaries[i][h] = read4_4(BOUND, held_at(BOUND, share, top + 16 * i + 8 * h).a4);
    {%- endif %}

    for (uint first = share.first, stage = 0; first < share.end; first += TURN, stage ^= STAGE) {
        asm volatile("cp.async.wait_group 0;" ::: "memory");
        barrier(CLK_LOCAL_MEM_FENCE);
        if (first + TURN < share.end) {
            fill(BOUND, share, base + (stage ^ STAGE), first + TURN);
        }

        // Each lane names one line of one of a block's four 8 × 8 matrices, in the order that `mma` takes them.
        const uint across = base + stage + (lane % 8 + lane / 16 * 8) * PITCH + (lane & 8) * 2;
        {%- for k in 0..plan.roles.multiplied().len() %}
        float s{{ k }}[HELD][STREAMED][8] = { 0 };
        EACH(c, CHUNKS) EACH(j, STREAMED) {
            uint block[4];
            LOAD(block, "", across + {{ k }} * SLAB + 16 * j * PITCH + 32 * c);
            EACH(i, HELD) multiply(s{{ k }}[i][j], held{{ k }}[i][c], block);
        }
        {%- endfor %}
        EACH(i, HELD) EACH(j, STREAMED) EACH(e, 8) s0[i][j][e] *= as_float(p.scale);
        if (is_masked(p, share, first)) {
            EACH(i, HELD) EACH(j, STREAMED) EACH(e, 8) {
                s0[i][j][e] = masked(BOUND, share, top + 16 * i + e / 2 % 2 * 8, first + 16 * j + COLUMN(e), s0[i][j][e]);
            }
        }
        {%- if plan.roles.is_forward() %}
        EACH(i, HELD) EACH(h, 2) {
            float peak = largest[i][h];
            EACH(j, STREAMED) EACH(e, 8) if (e / 2 % 2 == h) peak = fmax(peak, s0[i][j][e]);
            peak = fmax(peak, shuffled(peak, 1));
            peak = fmax(peak, shuffled(peak, 2));
            const float fading = weight_of(largest[i][h], peak);
            largest[i][h] = peak;
            total[i][h] *= fading;
            EACH(c, CHUNKS) EACH(e, 8) if (e / 2 % 2 == h) sums[i][c][e] *= fading;
        }
        {%- endif %}

        const uint down = base + stage + {{ plan.roles.summed_pair() }} * SLAB + lane % 16 * PITCH + lane / 16 * 16;
        EACH(j, STREAMED) {
            uint weights[HELD][4];
            EACH(i, HELD) {
                float w[8];
                EACH(e, 8) {
                    {%- if plan.roles.is_forward() %}
                    w[e] = weight_of(s0[i][j][e], largest[i][e / 2 % 2]);
                    total[i][e / 2 % 2] += w[e];
                    {%- else %}
                    const float4 summary = {% if plan.roles.holds_queries() %}summaries[i][e / 2 % 2]{% else %}stages[(stage + 2 * SLAB) / 16 + 16 * j + COLUMN(e)]{% endif %};
                    w[e] = weight_of(s0[i][j][e], summary.x) * summary.y{% if plan.roles.has_slopes() %} * (s1[i][j][e] - summary.z){% endif %};
                    {%- endif %}
                }
                EACH(n, 4) asm("cvt.rn.{{ self::units::ptx_type(plan.dtype) }}x2.f32 %0, %1, %2;" : "=r"(weights[i][n]) : "f"(w[2 * n + 1]), "f"(w[2 * n]));
            }
            EACH(c, CHUNKS) {
                uint block[4];
                LOAD(block, ".trans", down + 16 * j * PITCH + 32 * c);
                EACH(i, HELD) multiply(sums[i][c], weights[i], block);
            }
        }
    }

    EACH(i, HELD) EACH(h, 2) {
        const uint line = top + 16 * i + 8 * h, lines = p.{% if plan.roles.holds_queries() %}rows{% else %}keys{% endif %};
        const At at = along{{ plan.roles.held_group() }}(BOUND, share.start, min(line, lines - 1));
        {%- if plan.roles.is_forward() %}
        float whole = total[i][h] + shuffled(total[i][h], 1);
        whole += shuffled(whole, 2);
        const float factor = whole == 0 ? 0 : 1 / whole;
        if (line < lines && lane % 4 == 0) {
            write4_{{ result + 1 }}(BOUND, at.a{{ result + 1 }}, largest[i][h], whole, 0, 0);
        }
        {%- else %}
        const float factor = {% if plan.roles.has_slopes() %}as_float(p.scale){% else %}1{% endif %};
        {%- endif %}
        EACH(c, CHUNKS) {
            const float* own = sums[i][c] + 2 * h;
            const float4 y = factor * traded((float2)(own[0], own[1]), (float2)(own[4], own[5]));
            const uint column = 16 * c + lane % 2 * 8 + (lane & 2) * 2;
            if (line < lines && column < p.{{ plan.roles.summed().size }}) {
                write4_{{ result }}(BOUND, at.a{{ result }} + column, y.x, y.y, y.z, y.w);
            }
        }
    }
}
