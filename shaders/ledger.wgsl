// Ends each submission, to show that it and all before it have run. See src/hal/wgpu/ledger.rs.

struct Token {
    previous: u32,
    own: u32,
}

@group(0) @binding(0) var<storage> token: Token;
@group(0) @binding(1) var<storage, read_write> reached: u32;

override SLACK: u32;

@compute @workgroup_size(1)
fn run() {
    if reached - token.previous < SLACK {
        reached = token.own;
    }
}
