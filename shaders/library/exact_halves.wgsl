// What replaces the conversions of convert.wgsl, which are ten times the work, on a device whose own are exact.

fn f16_to_bits(x: f32) -> u32 { return pack2x16float(vec2(x, 0.0)); }

fn f16_from_bits(bits: u32) -> f32 { return unpack2x16float(bits).x; }

// NVIDIA's compiler drops a conversion there and back. The limit is in its way, and only turns one NaN into another.
fn round_f16(x: f32) -> f32 { return f16_from_bits(min(f16_to_bits(x), 0xfffeu)); }
