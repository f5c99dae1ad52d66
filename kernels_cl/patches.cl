{#- The twin of shaders/patches.wgsl. -#}
// The first elements of four windows. Coordinates before the image wrap, and so lie past its end.
typedef struct {
    uint4 address, y, x;
} Corners;

// An element of a window. Moving one takes no division.
typedef struct {
    uint channel_offset, down, across;
} Tap;

typedef Corners right_Starts;
typedef Tap right_Cursor;

// Windows past the edge repeat the last one, and are never stored.
INLINE Corners right_starts(BINDINGS, const At start, const uint4 windows) {
    const uint4 columns = min(windows, p.columns - 1);
    const uint4 lines = columns / p.result_width;
    const uint4 images = lines / p.result_height;
    const uint4 y = (lines - images * p.result_height) * p.stride_y - p.padding_y;
    const uint4 x = (columns - lines * p.result_width) * p.stride_x - p.padding_x;
    const Corners corners = { start.a{{ side.id }} + images * p.image_step + y * p.y_step + x * p.x_step, y, x };
    return corners;
}

INLINE Tap right_cursor(const Params p, const uint k) {
    const uint line = k / p.window_width;
    const Tap tap = { line / p.window_height * p.channel_step, line % p.window_height, k % p.window_width };
    return tap;
}

INLINE Tap right_moved(const Params p, const Tap tap, const Tap by) {
    Tap next = { tap.channel_offset + by.channel_offset, tap.down + by.down, tap.across + by.across };
    if (next.across >= p.window_width) {
        next.across -= p.window_width;
        next.down++;
    }
    if (next.down >= p.window_height) {
        next.down -= p.window_height;
        next.channel_offset += p.channel_step;
    }
    return next;
}

INLINE Quad right_quad(BINDINGS, const Corners corners, const Tap tap) {
    const uint down = tap.down * p.dilation_y;
    const uint across = tap.across * p.dilation_x;
    const uint4 at = corners.address + (tap.channel_offset + down * p.y_step + across * p.x_step);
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
