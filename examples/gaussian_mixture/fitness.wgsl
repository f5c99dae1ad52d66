// One workgroup scores one individual: the mean log-likelihood of the samples under its mixture.
// mixture.rs describes the genes.

override THREADS: u32;

@group(0) @binding(0) var<storage> genes: array<array<array<f32, 6>, COMPONENTS>>;
@group(0) @binding(1) var<storage> samples: array<vec2f>;
@group(0) @binding(2) var<uniform> sample_count: u32;
@group(0) @binding(3) var<storage, read_write> scores: array<f32>;
var<workgroup> sums: array<f32, THREADS>;

@compute @workgroup_size(THREADS)
fn fitness(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) thread: u32) {
    var mean: array<vec2f, COMPONENTS>;
    var inverse_scale: array<vec2f, COMPONENTS>;
    var shear: array<f32, COMPONENTS>;
    var log_height: array<f32, COMPONENTS>;
    var total_weight = 0.0;
    for (var k = 0; k < COMPONENTS; k++) {
        let g = genes[group.x][k];
        mean[k] = vec2(g[1], g[2]);
        inverse_scale[k] = exp(-vec2(g[3], g[4]));
        shear[k] = g[5];
        log_height[k] = g[0] - g[3] - g[4];
        total_weight += exp(g[0]);
    }

    var sum = 0.0;
    for (var i = thread; i < sample_count; i += THREADS) {
        // Far from every mean each density underflows, so they are added relative to the largest.
        var terms: array<f32, COMPONENTS>;
        var largest = -3e38;
        var scaled = 0.0;
        for (var k = 0; k < COMPONENTS; k++) {
            var z = (samples[i] - mean[k]) * inverse_scale[k];
            z.y -= shear[k] * z.x;
            terms[k] = log_height[k] - 0.5 * dot(z, z);
            largest = max(largest, terms[k]);
        }
        for (var k = 0; k < COMPONENTS; k++) { scaled += exp(terms[k] - largest); }
        sum += largest + log(scaled);
    }

    sums[thread] = sum;
    workgroupBarrier();
    if thread == 0 {
        for (var other = 1u; other < THREADS; other++) { sum += sums[other]; }
        scores[group.x] = sum / f32(sample_count) - log(radians(360.0) * total_weight);
    }
}
