// What the translation of WGSL calls; see src/hal/wgsl/to_opencl. Several translations may share a program.
#ifndef GS_HELPERS
#define GS_HELPERS
static inline ushort gs_half_bits(float x) {
    ushort bits;
    vstore_half_rte(x, 0, (half*)&bits);
    return bits;
}

static inline float gs_half_of_bits(ushort bits) { return vload_half(0, (const half*)&bits); }

static inline float gs_round_half(float x) { return gs_half_of_bits(gs_half_bits(x)); }

// These three serve integers of either width.
static inline ulong gs_reverse_bits(ulong x, uint width) {
    ulong mask = ~0ul;
    for (uint distance = 32; distance > 0; distance >>= 1) {
        mask ^= mask << distance;
        x = (x >> distance & mask) | (x & mask) << distance;
    }
    return x >> (64 - width);
}

static inline ulong gs_extract_bits(ulong x, uint offset, uint count, uint width, int is_signed) {
    offset = min(offset, width);
    count = min(count, width - offset);
    const ulong raised = x << (64 - offset - count);
    return count == 0 ? 0 : is_signed ? (ulong)((long)raised >> (64 - count)) : raised >> (64 - count);
}

static inline ulong gs_insert_bits(ulong x, ulong bits, uint offset, uint count, uint width) {
    offset = min(offset, width);
    count = min(count, width - offset);
    const ulong mask = count == 0 ? 0 : ~0ul >> (64 - count) << offset;
    return (x & ~mask) | (bits << offset & mask);
}
#endif

