{#- The right operand of matmul.wgsl in a convolution: a column for each window, read from the images in place.
    See src/ops/windows/implicit_gemm.rs. -#}
// The first elements of four windows. Coordinates before the image wrap, and so lie past its end.
struct Corners {
    address: vec4u,
    y: vec4u,
    x: vec4u,
}

// An element of a window. Moving one takes no division.
struct Tap {
    channel_offset: u32,
    down: u32,
    across: u32,
}

// Windows past the edge repeat the last one, and are never stored.
fn right_starts(start: At, windows: vec4u) -> Corners {
    let columns = min(windows, vec4(p.columns - 1u));
    let lines = columns / p.result_width;
    let images = lines / p.result_height;
    let y = (lines - images * p.result_height) * p.stride_y - p.padding_y;
    let x = (columns - lines * p.result_width) * p.stride_x - p.padding_x;
    return Corners(start.a{{ side.id }} + images * p.image_step + y * p.y_step + x * p.x_step, y, x);
}

fn right_cursor(k: u32) -> Tap {
    let line = k / p.window_width;
    return Tap(line / p.window_height * p.channel_step, line % p.window_height, k % p.window_width);
}

fn right_moved(tap: Tap, by: Tap) -> Tap {
    var next = Tap(tap.channel_offset + by.channel_offset, tap.down + by.down, tap.across + by.across);
    if next.across >= p.window_width {
        next.across -= p.window_width;
        next.down++;
    }
    if next.down >= p.window_height {
        next.down -= p.window_height;
        next.channel_offset += p.channel_step;
    }
    return next;
}

fn right_quad(corners: Corners, tap: Tap) -> Quad {
    let down = tap.down * p.dilation_y;
    let across = tap.across * p.dilation_x;
    let at = corners.address + (tap.channel_offset + down * p.y_step + across * p.x_step);
    let inside = (corners.y + down < vec4(p.height)) & (corners.x + across < vec4(p.width));
    // A select would wait for its load, which is meant to overlap the arithmetic.
    var quad = Quad();
    {%- for lane in 0..4 %}
    if inside[{{ lane }}] {
        quad[{{ lane }}] = read{{ side.id }}(at[{{ lane }}]);
    }
    {%- endfor %}
    return quad;
}
