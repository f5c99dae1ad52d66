// Complex numbers, in blocks as in math.wgsl. Their maths is made of real functions; see src/ops/elementwise/complex.rs.
alias complex64 = vec2<f32>;

alias complex128 = vec2<f64>;

fn fence_complex64(z: complex64) -> complex64 { return vec2(fence_f32(z.x), fence_f32(z.y)); }

fn fence_complex128(z: complex128) -> complex128 { return vec2(fence_f64(z.x), fence_f64(z.y)); }

fn disguise_complex64(z: complex64) -> complex64 { return vec2(disguise_f32(z.x), disguise_f32(z.y)); }

fn disguise_complex128(z: complex128) -> complex128 { return vec2(disguise_f64(z.x), disguise_f64(z.y)); }

// for T in complex64 complex128
fn multiply_{T}(a: {T}, b: {T}) -> {T} { return vec2(a.x * b.x - a.y * b.y, a.x * b.y + a.y * b.x); }
