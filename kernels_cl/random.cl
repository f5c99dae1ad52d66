// The generator of random numbers, in blocks as in math.cl.
//
// One round of the hash.
uint2 threefry_round(uint2 state, uint turn) {
    const uint sum = state.x + state.y;
    return (uint2)(sum, rotate(state.y, turn) ^ sum);
}

uint2 threefry_rounds(uint2 state, uint4 turns) {
    return threefry_round(threefry_round(threefry_round(threefry_round(state, turns.x), turns.y), turns.z), turns.w);
}

// Threefry-2x32 with 20 rounds, of the counter (index, 0).
uint2 threefry(uint index, uint k0, uint k1) {
    const uint k2 = k0 ^ k1 ^ 0x1bd11bdau;
    const uint4 odd = (uint4)(13u, 15u, 26u, 6u), even = (uint4)(17u, 29u, 16u, 24u);
    uint2 state = (uint2)(index + k0, k1);
    state = threefry_rounds(state, odd) + (uint2)(k1, k2 + 1u);
    state = threefry_rounds(state, even) + (uint2)(k2, k0 + 2u);
    state = threefry_rounds(state, odd) + (uint2)(k0, k1 + 3u);
    state = threefry_rounds(state, even) + (uint2)(k1, k2 + 4u);
    return threefry_rounds(state, odd) + (uint2)(k2, k0 + 5u);
}
