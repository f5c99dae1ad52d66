{#- The right operand of matmul.wgsl in a convolution: a column for each window, read from the images in place.
    See src/ops/windows/implicit_gemm.rs. -#}
// The first elements of four windows. Coordinates before the image wrap, and so lie past its end.
struct Corners {
    address: vec4u,
    y: vec4u,
    x: vec4u,
}

// Windows past the edge repeat the last one, and are never stored.
fn right_starts(start: At, first: u32) -> Corners {
    let columns = min(first + vec4(0u, 1u, 2u, 3u), vec4(p.columns - 1u));
    let lines = columns / p.result_width;
    let images = lines / p.result_height;
    let y = (lines - images * p.result_height) * p.stride_y - p.padding_y;
    let x = (columns - lines * p.result_width) * p.stride_x - p.padding_x;
    return Corners(start.a{{ side.id }} + images * p.image_step + y * p.y_step + x * p.x_step, y, x);
}

fn right_quad(corners: Corners, k: u32) -> Quad {
    let line = (k * p.width_factor) >> p.width_shift;
    let channel = (line * p.height_factor) >> p.height_shift;
    let down = (line - channel * p.window_height) * p.dilation_y;
    let across = (k - line * p.window_width) * p.dilation_x;
    let at = corners.address + (channel * p.channel_step + down * p.y_step + across * p.x_step);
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
