// The generator of random numbers, in blocks as in math.wgsl.
//
// One round of the hash.
fn threefry_round(state: vec2<u32>, turn: u32) -> vec2<u32> {
    let sum = state.x + state.y;
    return vec2(sum, ((state.y << turn) | (state.y >> (32u - turn))) ^ sum);
}

fn threefry_rounds(state: vec2<u32>, turns: vec4<u32>) -> vec2<u32> {
    return threefry_round(threefry_round(threefry_round(threefry_round(state, turns.x), turns.y), turns.z), turns.w);
}

// Threefry-2x32 with 20 rounds, of the counter (index, 0).
fn threefry(index: u32, k0: u32, k1: u32) -> vec2<u32> {
    let k2 = k0 ^ k1 ^ 0x1bd11bdau;
    let odd = vec4(13u, 15u, 26u, 6u);
    let even = vec4(17u, 29u, 16u, 24u);
    var state = vec2(index + k0, k1);
    state = threefry_rounds(state, odd) + vec2(k1, k2 + 1u);
    state = threefry_rounds(state, even) + vec2(k2, k0 + 2u);
    state = threefry_rounds(state, odd) + vec2(k0, k1 + 3u);
    state = threefry_rounds(state, even) + vec2(k1, k2 + 4u);
    return threefry_rounds(state, odd) + vec2(k2, k0 + 5u);
}
