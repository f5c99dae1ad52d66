// The twin of fitness.wgsl, which explains it.

kernel void fitness(global const float* genes, global const float2* samples, uint sample_count,
                    local float* sums, global float* scores) {
    uint individual = get_group_id(0), thread = get_local_id(0);
    global const float* own = genes + individual * COMPONENTS * 6;

    float2 mean[COMPONENTS], inverse_scale[COMPONENTS];
    float shear[COMPONENTS], log_height[COMPONENTS], total_weight = 0.0f;
    for (uint k = 0; k < COMPONENTS; k++) {
        global const float* g = own + k * 6;
        mean[k] = (float2)(g[1], g[2]);
        inverse_scale[k] = exp(-(float2)(g[3], g[4]));
        shear[k] = g[5];
        log_height[k] = g[0] - g[3] - g[4];
        total_weight += exp(g[0]);
    }

    float sum = 0.0f;
    for (uint i = thread; i < sample_count; i += THREADS) {
        float terms[COMPONENTS], largest = -FLT_MAX, scaled = 0.0f;
        for (uint k = 0; k < COMPONENTS; k++) {
            float2 z = (samples[i] - mean[k]) * inverse_scale[k];
            z.y -= shear[k] * z.x;
            terms[k] = log_height[k] - 0.5f * dot(z, z);
            largest = fmax(largest, terms[k]);
        }
        for (uint k = 0; k < COMPONENTS; k++) scaled += exp(terms[k] - largest);
        sum += largest + log(scaled);
    }

    sums[thread] = sum;
    barrier(CLK_LOCAL_MEM_FENCE);
    if (thread == 0) {
        for (uint other = 1; other < THREADS; other++) sum += sums[other];
        scores[individual] = sum / sample_count - log(2.0f * M_PI_F * total_weight);
    }
}
