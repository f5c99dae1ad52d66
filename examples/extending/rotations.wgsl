@group(0) @binding(0) var<storage, read> a: array<f32>;
@group(0) @binding(1) var<storage, read> b: array<f32>;
@group(0) @binding(2) var<storage, read_write> c: array<f32>;
@group(0) @binding(3) var<uniform> count: u32;

// One thread for each product of two 3 x 3 matrices.
@compute @workgroup_size(64)
fn multiply(@builtin(global_invocation_id) id: vec3u) {
    if id.x >= count { return; }
    for (var k = 0u; k < 9u; k++) {
        let row = 9u * id.x + k / 3u * 3u;
        let column = 9u * id.x + k % 3u;
        c[9u * id.x + k] = a[row] * b[column] + a[row + 1u] * b[column + 3u] + a[row + 2u] * b[column + 6u];
    }
}
