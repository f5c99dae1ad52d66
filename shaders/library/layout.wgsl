// What every user's program can use. src/kernels/launching/mapping.rs fills the struct in, with the innermost axis first.
struct gs_layout {
    len: u32,
    base: u32,
    rank: u32,
    unused: u32,
    extents: array<vec4<u32>, 2>,
    strides: array<vec4<u32>, 2>,
}

// Where the element with a row-major index lies. Sums wrap, which makes negative strides work.
fn gs_index(gs_map: gs_layout, gs_element: u32) -> u32 {
    var gs_address = gs_map.base;
    var gs_rest = gs_element;
    for (var gs_axis = 0u; gs_axis < gs_map.rank; gs_axis++) {
        let gs_extent = gs_map.extents[gs_axis / 4u][gs_axis % 4u];
        gs_address += gs_rest % gs_extent * gs_map.strides[gs_axis / 4u][gs_axis % 4u];
        gs_rest /= gs_extent;
    }
    return gs_address;
}
