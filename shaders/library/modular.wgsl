// Arithmetic modulo a number, in blocks as in math.wgsl.
//
// For x < modulus <= 2^31. Doubling and adding keeps every step within 32 bits.
fn square_modulo(x: u32, modulus: u32) -> u32 {
    var square = 0u;
    for (var bit = 0x40000000u; bit != 0u; bit >>= 1u) {
        square = min(2u * square, 2u * square - modulus);
        square += select(0u, x, (x & bit) != 0u);
        square = min(square, square - modulus);
    }
    return square;
}
