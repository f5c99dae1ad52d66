// The twin of samples.wgsl.

kernel void saxpy(float a, uint n, global const float* x, global float* y) {
    uint i = get_global_id(0);
    if (i < n) y[i] += a * x[i];
}

kernel void gather(global const float* x, gs_layout x_layout, global float* y) {
    uint i = get_global_id(0);
    if (i < x_layout.len) y[i] = x[gs_index(x_layout, i)];
}

kernel void coordinates(uint3 size, int shift, global int* cells) {
    uint x = get_global_id(0), y = get_global_id(1), z = get_global_id(2);
    cells[(z * size.y + y) * size.x + x] = (int)(100 * z + 10 * y + x) + shift;
}

kernel void group_sums(global const float* x, local float* scratch, global float* y) {
    uint thread = get_local_id(0);
    scratch[thread] = x[get_global_id(0)];
    barrier(CLK_LOCAL_MEM_FENCE);
    if (thread == 0) {
        float sum = 0;
        for (uint k = 0; k < GROUP; k++) sum += scratch[k];
        y[get_group_id(0)] = sum;
    }
}

kernel void histogram(global const uint* words, volatile global uint* counts) {
    atomic_inc(&counts[words[get_global_id(0)] & 3]);
}

// The WGSL twin declares both inputs as writable.
kernel void difference(global const float* p, global const float* q, global float* y) {
    y[get_global_id(0)] = p[get_global_id(0)] - 3 * q[get_global_id(0)];
}
