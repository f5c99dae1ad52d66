{#- The twin of shaders/patches.wgsl. -#}
// The first elements of four windows. Coordinates before the image wrap, and so lie past its end.
typedef struct {
    uint4 address, y, x;
} Corners;

// Windows past the edge repeat the last one, and are never stored.
INLINE Corners right_starts(const Params p, const At start, const uint first) {
    const uint4 columns = min(first + (uint4)(0, 1, 2, 3), p.columns - 1);
    const uint4 lines = columns / p.result_width;
    const uint4 images = lines / p.result_height;
    const uint4 y = (lines - images * p.result_height) * p.stride_y - p.padding_y;
    const uint4 x = (columns - lines * p.result_width) * p.stride_x - p.padding_x;
    const Corners corners = { start.a{{ side.id }} + images * p.image_step + y * p.y_step + x * p.x_step, y, x };
    return corners;
}

INLINE Quad right_quad(BINDINGS, const Corners corners, const uint k) {
    const uint line = (k * p.width_factor) >> p.width_shift;
    const uint channel = (line * p.height_factor) >> p.height_shift;
    const uint down = (line - channel * p.window_height) * p.dilation_y;
    const uint across = (k - line * p.window_width) * p.dilation_x;
    const uint4 at = corners.address + (channel * p.channel_step + down * p.y_step + across * p.x_step);
    const int4 inside = (corners.y + down < p.height) & (corners.x + across < p.width);
    // A select would wait for its load, which is meant to overlap the arithmetic.
    Quad quad = 0;
    {%- for lane in 0..4 %}
    if (inside.s{{ lane }}) {
        quad.s{{ lane }} = read{{ side.id }}(BOUND, at.s{{ lane }});
    }
    {%- endfor %}
    return quad;
}
