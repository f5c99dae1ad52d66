// Floats as unsigned keys in their order, in blocks as in math.wgsl; see src/ops/ordered/keys.rs.
//
// The two zeros are equal, and NaN is last.
fn order_f32(bits: u32) -> u32 {
    let magnitude = bits & 0x7fffffffu;
    let signed_order = select(0x80000000u - magnitude, 0x80000000u + magnitude, bits == magnitude);
    return select(signed_order, 0xffffffffu, magnitude > 0x7f800000u);
}

fn order_f64(bits: u64) -> u64 {
    let magnitude = bits & 0x7ffffffffffffffflu;
    let signed_order = select(0 - magnitude, magnitude, bits == magnitude) ^ 0x8000000000000000lu;
    return select(signed_order, 0xfffffffffffffffflu, magnitude > 0x7ff0000000000000lu);
}
