// The twin of shaders/layout.wgsl.
typedef struct gs_layout {
    uint len, base, rank, unused;
    uint extents[8];
    uint strides[8];
} gs_layout;

static inline uint gs_index(const gs_layout gs_map, uint gs_rest) {
    uint gs_address = gs_map.base;
    for (uint gs_axis = 0; gs_axis < 8; gs_axis++) {
        if (gs_axis < gs_map.rank) {
            gs_address += gs_rest % gs_map.extents[gs_axis] * gs_map.strides[gs_axis];
            gs_rest /= gs_map.extents[gs_axis];
        }
    }
    return gs_address;
}
