// One thread for each product of two 3 x 3 matrices.
kernel void multiply(global const float *a, global const float *b, global float *c, uint count) {
    size_t id = get_global_id(0);
    if (id >= count) return;
    for (uint k = 0; k < 9; k++) {
        size_t row = 9 * id + k / 3 * 3, column = 9 * id + k % 3;
        c[9 * id + k] = a[row] * b[column] + a[row + 1] * b[column + 3] + a[row + 2] * b[column + 6];
    }
}
