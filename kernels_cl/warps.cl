{#- What the kernels on NVIDIA's tensor cores share, in inline PTX. -#}
// Starts to copy an octet of halves to an address in local memory, or else zeros.
INLINE void copy(const uint to, global const uint* words, const uint at, const bool inside) {
    asm volatile("cp.async.cg.shared.global [%0], [%1], 16, %2;"
        :: "r"(to), "l"((global const ushort*)words + at), "r"(inside ? 16 : 0) : "memory");
}

// The value of the thread whose number differs in these bits.
INLINE float shuffled(const float own, const uint bits) {
    float other;
    asm volatile("shfl.sync.bfly.b32 %0, %1, %2, 31, -1;" : "=f"(other) : "f"(own), "r"(bits));
    return other;
}

// Two neighbouring threads each hold two sums in each of two halves of 16 columns. Each leaves with one half's four.
INLINE float4 traded(const float2 near, const float2 far) {
    const bool odd = THREAD % 2;
    const float2 given = odd ? near : far;
    const float x = shuffled(given.x, 1), y = shuffled(given.y, 1);
    return odd ? (float4)(x, y, far) : (float4)(near, x, y);
}
