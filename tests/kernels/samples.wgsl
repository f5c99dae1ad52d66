// The twin of samples.cl. Its bindings have gaps and several groups on purpose.

override GROUP: u32;

struct Scaling { a: f32, _padding: u32, n: u32 }
struct Block { size: vec3u, shift: i32 }

@group(0) @binding(0) var<uniform> scaling: Scaling;
@group(0) @binding(1) var<storage> x: array<f32>;
@group(0) @binding(2) var<uniform> x_layout: gs_layout;
@group(0) @binding(5) var<storage, read_write> y: array<f32>;
@group(1) @binding(0) var<storage, read_write> p: array<f32>;
@group(1) @binding(1) var<storage, read_write> q: array<f32>;
@group(2) @binding(0) var<uniform> block: Block;
@group(2) @binding(1) var<storage, read_write> cells: array<i32>;
@group(0) @binding(6) var<storage> words: array<u32>;
@group(0) @binding(7) var<storage, read_write> counts: array<atomic<u32>, 4>;
var<workgroup> scratch: array<f32, GROUP>;

@compute @workgroup_size(64)
fn saxpy(@builtin(global_invocation_id) id: vec3u) {
    if id.x < scaling.n { y[id.x] += scaling.a * x[id.x]; }
}

@compute @workgroup_size(64)
fn gather(@builtin(global_invocation_id) id: vec3u) {
    if id.x < x_layout.len { y[id.x] = x[gs_index(x_layout, id.x)]; }
}

@compute @workgroup_size(2, 1, 2)
fn coordinates(@builtin(global_invocation_id) id: vec3u) {
    if all(id < block.size) {
        cells[(id.z * block.size.y + id.y) * block.size.x + id.x] = i32(100 * id.z + 10 * id.y + id.x) + block.shift;
    }
}

@compute @workgroup_size(GROUP)
fn group_sums(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) thread: u32) {
    scratch[thread] = x[group.x * GROUP + thread];
    workgroupBarrier();
    if thread == 0 {
        var sum = 0.0;
        for (var k = 0u; k < GROUP; k++) { sum += scratch[k]; }
        y[group.x] = sum;
    }
}

@compute @workgroup_size(64)
fn histogram(@builtin(global_invocation_id) id: vec3u) {
    if id.x < arrayLength(&words) { atomicAdd(&counts[words[id.x] & 3], 1); }
}

@compute @workgroup_size(1)
fn difference(@builtin(global_invocation_id) id: vec3u) {
    y[id.x] = p[id.x] - 3 * q[id.x];
}
