{#- A product of halves on NVIDIA's tensor cores, in inline PTX. See src/ops/matmul/units.rs.

    A tile is 128 × 128, or 32 × 128. Three stages of slabs, 32 deep, fill asynchronously. Each warp holds `blocks` of 16 rows by
    `pairs` of 16 columns, in the same registers for `mma` and `wgmma`. -#}
{%- let sides = plan.sides(io) %}
{%- let threads = io.threads %}
{%- let (blocks, pairs) = plan.warp_blocks() %}
{%- let hopper = crate::hal::HOPPER_ONLY %}
{% include "grid.cl" %}

#define SLAB 8192
#define STAGE (2 * SLAB)
{% for side in sides %}
// An octet's offset in the {{ side.name }} slab. Octets trade places within a line, as `wgmma` expects, which spreads
// eight lines over the memory banks.
INLINE uint {{ side.name }}_offset(const uint line, const uint k) {
    {%- if side.inner_first %}
    return {{ loop.index0 }} * SLAB + line * 64 + ((k / 8) ^ (line / 2 % 4)) * 16;
    {%- else %}
    return {{ loop.index0 }} * SLAB + line / 64 * 4096 + k * 128 + ((line / 8 % 8) ^ (k % 8)) * 16;
    {%- endif %}
}
{% if plan.in_warpgroups() %}
// Tells `wgmma` where the lines from a multiple of 64 are: their address, two strides, and the pattern of trades.
INLINE ulong {{ side.name }}_descriptor(const uint stage, const uint line, const uint k) {
    const uint address = (stage + {{ side.name }}_offset(line, k)) % (1 << 18) / 16;
    {%- if side.inner_first %}
    return upsample((2u << 30) | (512 / 16), address | (1 << 16));
    {%- else %}
    return upsample((1u << 30) | (1024 / 16), address | ((4096 / 16) << 16));
    {%- endif %}
}
{% endif %}
{%- endfor %}
{% include "warps.cl" %}

KERNEL void run(BINDINGS) {
    local uint4 stages[3 * STAGE / 16] __attribute__((aligned(1024)));
    const uint base = (uint)(ulong)stages;

    const Share share = share_of(BOUND, GROUP);
    if (share.first == share.end) {
        return;
    }
    const uint lane = THREAD % 32, warp = THREAD / 32;
    const uint left_first = share.down * {{ sides[0].tile_blocks * 16 }}, right_first = share.across * 128;
    {%- if plan.in_warpgroups() %}
    const uint left_line = warp * 16, right_line = 0, block_step = 64;
    {%- else %}
    const uint left_line = warp / 2 * {{ blocks * 16 }}, right_line = warp % 2 * 64, block_step = 16;
    {%- endif %}

    // The octets that this thread copies. Lines past the edge repeat earlier ones, and are never stored.
    {%- for side in sides %}
    {%- let name = side.name %}
    const uint {{ name }}_stride = {% if side.inner_first %}1{% else %}p.a{{ side.id }}_stride{{ side.inner_axis }}{% endif %};
    const uint {{ name }}_edge = (p.{{ side.extent }} - 1){% if !side.inner_first %} & ~7u{% endif %};
    {%- for q in 0..side.copies %}
    {%- if side.inner_first %}
    const uint {{ name }}_line{{ q }} = THREAD / 4 + {{ q * threads / 4 }}, {{ name }}_k{{ q }} = THREAD % 4 * 8;
    {%- else %}
    const uint {{ name }}_line{{ q }} = THREAD % 16 * 8, {{ name }}_k{{ q }} = THREAD / 16 + {{ q * threads / 16 }};
    {%- endif %}
    const uint {{ name }}_start{{ q }} = along{{ side.group }}(BOUND, share.start, min({{ name }}_first + {{ name }}_line{{ q }}, {{ name }}_edge)).a{{ side.id }}
        + {{ name }}_k{{ q }} * {{ name }}_stride;
    {%- endfor %}
    {%- if side.has_inner_axes %}
    #define {{ name }}_step(k) (along{{ self::INNER }}(BOUND, (At){ 0 }, (k) + {{ name }}_k0).a{{ side.id }} - {{ name }}_k0)
    {%- else %}
    #define {{ name }}_step(k) (k) * {{ name }}_stride
    {%- endif %}
    {%- endfor %}

    // A thread's octets lie whole patterns of trades apart.
    #define FILL(stage, k) \
        {%- for side in sides %}{% for q in 0..side.copies %}
        copy((stage) + {{ side.name }}_offset({{ side.name }}_line0, {{ side.name }}_k0) + {% if side.inner_first %}{{ q * threads * 16 }}{% else %}{{ q * threads * 8 }}{% endif %}, b{{ side.buffer }}, \
            {{ side.name }}_start{{ q }} + {{ side.name }}_step(k), (k) + {{ side.name }}_k{{ q }} < share.end); \
        {%- endfor %}{% endfor %}
        asm volatile("cp.async.commit_group;" ::: "memory")

    float sums[{{ blocks }}][{{ pairs * 8 }}] = { 0 };
    FILL(base, share.first);
    FILL(base + STAGE, share.first + 32);
    uint stage = base, spare = base + 2 * STAGE;
    for (uint k = share.first; k < share.end; k += 32) {
        asm volatile("cp.async.wait_group 1;" ::: "memory");
        {%- if plan.in_warpgroups() %}
        asm volatile("{{ hopper }} fence.proxy.async.shared::cta;" ::: "memory");
        barrier(CLK_LOCAL_MEM_FENCE);
        asm volatile("{{ hopper }} wgmma.fence.sync.aligned;" ::: "memory");
        {%- for step in 0..2 %}{% for i in 0..blocks %}
        asm volatile("{{ hopper }} wgmma.mma_async.sync.aligned.m64n128k16.f32.{{ self::ptx_type(plan.dtype) }}.{{ self::ptx_type(plan.dtype) }} "
            "{ {% for n in 0..64 %}%{{ n }}{% if !loop.last %}, {% endif %}{% endfor %} }, %64, %65, 1, 1, 1, {% for side in sides %}{% if side.inner_first %}0{% else %}1{% endif %}{% if !loop.last %}, {% endif %}{% endfor %};"
            : {% for n in 0..64 %}"+f"(sums[{{ i }}][{{ n }}]){% if !loop.last %}, {% endif %}{% endfor %}
            : "l"(left_descriptor(stage, {{ i * 64 }}, {{ step * 16 }})), "l"(right_descriptor(stage, 0, {{ step * 16 }}))
            : "memory");
        {%- endfor %}{% endfor %}
        asm volatile("{{ hopper }} wgmma.commit_group.sync.aligned;" ::: "memory");
        FILL(spare, k + 64);
        // Naming the sums keeps their uses after the wait.
        {%- for i in 0..blocks %}
        asm volatile("{% if loop.first %}{{ hopper }} wgmma.wait_group.sync.aligned 0;{% endif %}"
            : {% for n in 0..64 %}"+f"(sums[{{ i }}][{{ n }}]){% if !loop.last %}, {% endif %}{% endfor %} :: "memory");
        {%- endfor %}
        {%- else %}
        barrier(CLK_LOCAL_MEM_FENCE);
        {%- for step in 0..2 %}
        {
            // Each lane names one line of one of a block's four 8 × 8 matrices, in the order that `mma` takes them.
            uint left[{{ blocks }}][4], right[{{ pairs }}][4];
            const uint left_far = lane & 8, left_deep = lane / 16 * 8 + {{ step * 16 }};
            const uint right_far = lane / 16 * 8, right_deep = (lane & 8) + {{ step * 16 }};
            {%- for side in sides %}{% let name = side.name %}{% for b in 0..side.blocks %}
            asm volatile("ldmatrix.sync.aligned.m8n8.x4{% if !side.inner_first %}.trans{% endif %}.shared.b16 { %0, %1, %2, %3 }, [%4];"
                : {% for n in 0..4 %}"=r"({{ name }}[{{ b }}][{{ n }}]){% if !loop.last %}, {% endif %}{% endfor %}
                {%- if side.inner_first %}
                : "r"(stage + {{ name }}_offset({{ name }}_line + {{ name }}_far + lane % 8, {{ name }}_deep) + {{ b * 1024 }})
                {%- else %}
                : "r"(stage + ({{ name }}_offset({{ name }}_line + {{ name }}_far, {{ name }}_deep + lane % 8) ^ {{ b * 32 }}))
                {%- endif %}
                : "memory");
            {%- endfor %}{% endfor %}
            {%- if step == 0 %}
            FILL(spare, k + 64);
            {%- endif %}
            {%- for i in 0..blocks %}{% for j in 0..pairs * 2 %}
            asm volatile("mma.sync.aligned.m16n8k16.row.col.f32.{{ self::ptx_type(plan.dtype) }}.{{ self::ptx_type(plan.dtype) }}.f32 "
                "{ %0, %1, %2, %3 }, { %4, %5, %6, %7 }, { %8, %9 }, { %0, %1, %2, %3 };"
                : {% for n in 0..4 %}"+f"(sums[{{ i }}][{{ j * 4 + n }}]){% if !loop.last %}, {% endif %}{% endfor %}
                : {% for n in 0..4 %}"r"(left[{{ i }}][{{ n }}]), {% endfor %}"r"(right[{{ j / 2 }}][{{ j % 2 * 2 }}]), "r"(right[{{ j / 2 }}][{{ j % 2 * 2 + 1 }}]));
            {%- endfor %}{% endfor %}
        }
        {%- endfor %}
        {%- endif %}
        spare = stage;
        stage = stage == base + 2 * STAGE ? base : stage + STAGE;
    }
    asm volatile("cp.async.wait_group 0;" ::: "memory");

    const uint row = left_first + left_line + lane / 4;
    const uint column = right_first + right_line + lane % 2 * 8 + (lane & 2) * 2;
    {%- for i in 0..blocks %}{% for lower in 0..2 %}{% for j in 0..pairs %}
    {%- let n = j * 8 + lower * 2 %}
    finish(BOUND, share.start, row + {{ i }} * block_step + {{ lower * 8 }}, column + {{ j * 16 }}, 1, traded(
        (float2)(sums[{{ i }}][{{ n }}], sums[{{ i }}][{{ n + 1 }}]), (float2)(sums[{{ i }}][{{ n + 4 }}], sums[{{ i }}][{{ n + 5 }}])));
    {%- endfor %}{% endfor %}{% endfor %}
}
