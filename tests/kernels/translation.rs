//! WGSL means the same on OpenCL, in translation, as on wgpu.

use gridstride::ErrorKind::Compile;
use gridstride::{Array, Backend, DType, Device, ExecutionContext, Program, ScalarFunction};

use super::{assert_fails, build, contexts};
use crate::common::{has, open_each};

fn on_each_backend(source: &str, test: impl Fn(&ExecutionContext, &Device)) {
    for device in contexts().iter().map(ExecutionContext::device) {
        let context = build(Program::new().wgsl(source), device);
        test(&context.unwrap_or_else(|error| panic!("{}: {error}", device.info())), device);
    }
}

#[test]
fn snippets_give_the_values_of_the_specification() {
    let (mut source, mut checks) = (String::new(), Vec::new());
    for line in include_str!("snippets.wgsl").lines() {
        match line.trim().strip_prefix("check(").and_then(|rest| rest.split_once("); // ")) {
            Some((value, want)) => {
                let bits = if want.contains('.') { format!("bitcast<u32>({value})") } else { format!("u32({value})") };
                source += &format!("out[{}] = {bits};\n", checks.len());
                checks.push((value, want));
            }
            None => source += &format!("{line}\n"),
        }
    }
    on_each_backend(&source, |context, device| {
        let zero = Array::zeros(device, [1], DType::U32);
        let mut out = Array::full(device, [checks.len()], 0x7fc0_1234, DType::U32);
        for kernel in context.kernels() {
            context.launch(kernel).arg("zero", &zero).arg("out", &mut out).run([1]).unwrap();
        }
        let fault = |(bits, &(value, want)): (u32, &(&str, &str))| match want.parse::<i64>() {
            Ok(whole) => (bits != whole as u32).then(|| format!("{value} is {}, not {want}", bits as i32)),
            Err(_) => {
                // WGSL allows its inverse trigonometric functions about this much.
                let (got, want) = (f32::from_bits(bits), want.parse::<f32>().unwrap());
                let is_close = (got - want).abs() <= 5e-4 * want.abs();
                (!is_close).then(|| format!("{value} is {got}, not {want}"))
            }
        };
        let faults: Vec<_> = out.to_vec::<u32>().unwrap().into_iter().zip(&checks).filter_map(fault).collect();
        assert!(faults.is_empty(), "{}: {faults:#?}", device.info());
    });
}

#[test]
fn threads_know_their_places_and_work_together() {
    let source = "
        struct Place { @builtin(workgroup_id) group: vec3u, @builtin(num_workgroups) groups: vec3u }
        @group(0) @binding(0) var<storage, read_write> out: array<vec4u>;
        @group(0) @binding(1) var<storage, read_write> totals: array<atomic<i32>, 9>;
        var<workgroup> ring: array<u32, 8>;
        var<workgroup> arrivals: atomic<u32>;
        var<workgroup> lanes: vec4u;

        fn neighbour(index: u32, own: u32) -> u32 {
            ring[index] += own;
            workgroupBarrier();
            return ring[(index + 1) % 8];
        }

        @compute @workgroup_size(2, 2, 2)
        fn run(@builtin(global_invocation_id) id: vec3u, @builtin(local_invocation_id) within: vec3u,
               @builtin(local_invocation_index) index: u32, place: Place) {
            let n = (place.group.y * place.groups.x + place.group.x) * 8 + index;
            atomicAdd(&arrivals, 1);
            if index < 4 { lanes[index] = index + 1; }
            let next = neighbour(index, n);
            let all = dot(workgroupUniformLoad(&lanes), vec4(1u)) + atomicLoad(&arrivals);
            out[n] = vec4(dot(id, vec3(1u, 10, 100)), dot(within, vec3(1u, 2, 4)), next, all);
            storageBarrier();

            atomicSub(&totals[0], i32(n));
            atomicMin(&totals[1], -i32(n));
            atomicMax(&totals[2], i32(n));
            atomicOr(&totals[3], 2 << index);
            atomicAnd(&totals[4], ~(2 << index));
            atomicXor(&totals[5], i32(n) + 1);
            if n == 0 {
                atomicStore(&totals[6], atomicExchange(&totals[7], 5) + 1);
                let refused = atomicCompareExchangeWeak(&totals[8], 0, 9);
                while !atomicCompareExchangeWeak(&totals[8], refused.old_value, i32(refused.exchanged) + 3).exchanged {}
            }
        }";
    on_each_backend(source, |context, device| {
        // Twice, so that workgroup memory has held something.
        for _ in 0..2 {
            let (mut out, mut totals) =
                (Array::zeros(device, [48, 4], DType::U32), Array::ones(device, [9], DType::I32));
            // Threads are rounded up to whole workgroups.
            context.launch("run").arg("out", &mut out).arg("totals", &mut totals).run([5, 4, 1]).unwrap();
            let thread = |n: u32| {
                let (group, index) = (n / 8, n % 8);
                let [x, y, z] = [group % 3 * 2 + index % 2, group / 3 * 2 + index / 2 % 2, index / 4];
                [x + 10 * y + 100 * z, index, group * 8 + (index + 1) % 8, 18]
            };
            assert_eq!(out.to_vec::<u32>().unwrap(), (0..48).flat_map(thread).collect::<Vec<_>>(), "{}", device.info());
            assert_eq!(totals.to_vec::<i32>().unwrap(), [1 - 47 * 24, -47, 47, 511, 1, 49, 2, 5, 3]);
        }
    });
}

#[test]
fn buffers_and_uniforms_have_the_layout_of_wgsl() {
    let source = "
        struct Item { position: vec3f, @size(20) mass: f32, turn: mat2x3f, @size(16) tags: array<f32, 2> }
        struct Items { first: f32, rest: array<Item> }
        struct Small { gain: f32, shift: vec3f }
        @group(0) @binding(0) var<storage> items: Items;
        @group(0) @binding(1) var<storage, read_write> copies: array<Item>;
        @group(1) @binding(0) var<uniform> small: Small;
        @group(1) @binding(1) var<uniform> large: array<vec4f, 64>;

        @compute @workgroup_size(1)
        fn by_value() {
            var item = items.rest[1];
            item.position = item.position * small.gain + small.shift;
            item.mass = f32(10 * arrayLength(&items.rest) + arrayLength(&copies));
            copies[0] = item;
        }

        @compute @workgroup_size(1)
        fn in_a_buffer() { copies[0].turn[1].z = large[u32(items.first) + 63].y; }";
    on_each_backend(source, |context, device| {
        let (items, mut copies) = (Array::arange(device, 0, 44, 1, DType::F32), Array::ones(device, [20], DType::F32));
        let launch = context.launch("by_value").arg_as_bytes("items", &items).arg_as_bytes("copies", &mut copies);
        launch.arg("gain", 2.0).arg("shift", [1.0, 2.0, 3.0]).run([1]).unwrap();
        let large: [f32; 256] = std::array::from_fn(|n| -(n as f32));
        let launch = context.launch("in_a_buffer").arg_as_bytes("items", &items).arg_as_bytes("copies", &mut copies);
        launch.arg("large", large).run([1]).unwrap();
        let copies = copies.to_vec::<f32>().unwrap();
        let members = [0, 1, 2, 3, 8, 9, 10, 12, 13, 14, 16, 17].map(|place| copies[place]);
        assert_eq!(members, [49.0, 52.0, 55.0, 21.0, 32.0, 33.0, 34.0, 36.0, 37.0, -253.0, 40.0, 41.0]);
    });
}

#[test]
fn an_index_past_a_buffer_reaches_no_other() {
    let source = "
        @group(0) @binding(0) var<storage> x: array<i32>;
        @group(0) @binding(1) var<storage, read_write> y: array<i32>;
        @group(0) @binding(2) var<storage, read_write> counts: array<atomic<i32>>;
        var<workgroup> tile: array<i32, 4>;

        @compute @workgroup_size(64)
        fn stray(@builtin(global_invocation_id) id: vec3u) {
            for (var step = 1; step != 0; step <<= 8) {
                let k = (i32(id.x) - 512) * step;
                y[k] = 7 + x[k] % 7 + tile[k];
                atomicMax(&counts[k], 7);
            }
        }";
    on_each_backend(source, |context, device| {
        let [before, x, mut y, mut counts, after] = [1, 7, 2, 3, 4].map(|n| Array::from_slice(device, [4], &[n; 4]));
        context.launch("stray").arg("x", &x).arg("y", &mut y).arg("counts", &mut counts).run([1024]).unwrap();
        let all = gridstride::concat([before, x, y, counts, after], 0).to_vec::<i32>().unwrap();
        assert_eq!(all, [[1; 4], [7; 4], [7; 4], [7; 4], [4; 4]].concat(), "{}", device.info());
    });
}

#[test]
fn a_kernel_reads_a_view_through_its_layout() {
    let source = "
        @group(0) @binding(0) var<storage> x: array<i32>;
        @group(0) @binding(1) var<uniform> x_layout: gs_layout;
        @group(0) @binding(2) var<storage, read_write> y: array<i32>;
        @compute @workgroup_size(4)
        fn copy(@builtin(global_invocation_id) id: vec3u) {
            if id.x < x_layout.len { y[id.x] = x[gs_index(x_layout, id.x)]; }
        }";
    on_each_backend(source, |context, device| {
        let x = Array::from_slice(device, [2, 3], &[0, 1, 2, 3, 4, 5]).t().flip(0);
        let mut y = Array::zeros(device, [6], DType::I32);
        context.launch("copy").arg("x", &x).arg("y", &mut y).run([6]).unwrap();
        assert_eq!(y.to_vec::<i32>().unwrap(), [2, 5, 1, 4, 0, 3]);
    });
}

#[test]
fn halves_round_and_64_bits_keep_their_digits() {
    let source = "enable f16; enable wgpu_f64;
        @group(0) @binding(0) var<storage, read_write> halves: array<f16>;
        @group(0) @binding(1) var<storage, read_write> doubles: array<f64>;
        @group(0) @binding(2) var<storage, read_write> longs: array<i64>;

        @compute @workgroup_size(1)
        fn run() {
            let pair = vec2(halves[0], halves[1]);
            doubles[1] = doubles[0] + f64(pair.x + pair.y);
            halves[1] = bitcast<vec2h>(bitcast<u32>(pair) + 1).x;
            longs[1] = longs[0] * longs[0] + (longs[0] >> 30) + longs[0] / longs[1];
        }";
    on_each_backend(source, |context, device| {
        let mut halves = Array::from_slice(device, [2], &[2048.0_f32, 0.5]).astype(DType::F16);
        let mut doubles = Array::from_slice(device, [2], &[1e-9_f64, 0.0]);
        let mut longs = Array::from_slice(device, [2], &[(1_i64 << 32) + 1, 0]);
        let launch = context.launch("run").arg("halves", &mut halves).arg("doubles", &mut doubles);
        launch.arg("longs", &mut longs).run([1]).unwrap();
        assert_eq!(halves.astype(DType::F32).to_vec::<f32>().unwrap(), [2048.0, 2050.0], "{}", device.info());
        assert_eq!(doubles.to_vec::<f64>().unwrap()[1], 2048.0 + 1e-9, "{}", device.info());
        assert_eq!(longs.to_vec::<i64>().unwrap()[1], (3 << 32) + 6, "{}", device.info());
    });
}

#[test]
fn what_opencl_cannot_run_is_an_error_with_its_line() {
    let start = "@group(0) @binding(0) var<storage, read_write> y: array<u32>;\n@compute @workgroup_size(1) fn run() {";
    for device in open_each(&["opencl"]) {
        for (rest, cause) in [
            ("\n    y[0] = subgroupAdd(y[1]);\n}", "subgroups"),
            ("\n    var table: array<u32, 100000>; y[0] = table[y[1]];\n}", "bytes of arrays in a thread"),
            ("y[0] = textureDimensions(t).x; }\n@group(0) @binding(1) var t: texture_2d<f32>;", "textures"),
        ] {
            let program = Program::new().wgsl("// Another file.").wgsl(format!("{start}{rest}"));
            assert_fails(build(program, &device), Compile, &["source2:3:", "OpenCL cannot run", cause]);
        }
    }
}

/// PoCL would have every thread follow the first one's branch.
#[test]
fn a_kernel_may_end_in_a_branch_after_a_barrier() {
    let source = "@group(0) @binding(0) var<storage, read_write> y: array<u32>; var<workgroup> w: array<u32, 8>;
        @compute @workgroup_size(8) fn run(@builtin(local_invocation_index) t: u32) {
            w[t] = t + 1;
            workgroupBarrier();
            if t < 3 { var sum = 0u; for (var k = t; k < 8; k++) { sum += w[k]; } y[t] = sum; }
        }";
    on_each_backend(source, |context, device| {
        let mut y = Array::zeros(device, [8], DType::U32);
        super::run(context.launch("run").arg("y", &mut y), [8]).unwrap();
        assert_eq!(y.to_vec::<u32>().unwrap(), [36, 35, 33, 0, 0, 0, 0, 0], "{}", device.info());
    });
}

#[test]
fn opencl_takes_a_barrier_only_where_all_threads_reach_it() {
    let start = "@group(0) @binding(0) var<storage> x: array<u32>;
        @group(0) @binding(1) var<storage, read_write> y: array<u32>; var<workgroup> w: u32;
        fn sync(n: u32) { for (var k = 0u; k < n; k++) { workgroupBarrier(); } }
        fn sign_of(n: u32) -> u32 { if n > 0 { return 1; } return 0; } fn put(p: ptr<function, u32>, n: u32) { *p = n; }
        @compute @workgroup_size(8) fn run(@builtin(local_invocation_index) t: u32, @builtin(workgroup_id) g: vec3u) {";
    let divergent = [
        "if t > 4 { return; } workgroupBarrier();",
        "for (var s = 4u; s > 0; s >>= 1) { if t < s { storageBarrier(); } }",
        "for (var k = t; k < 20; k += 8) { sync(1); }",
        "sync(sign_of(t));",
        "sync(y[0]);",
        "sync(x[t]);",
        "var n = 1u; put(&n, t); sync(n);",
        "var n = vec2(1u); if t == 0 { n.x = 2; } n.y = 1; sync(n.x);",
        "var a = 0u; var b = 0u; loop { if a > 9 { break; } sync(1); a += b + 1; b = t; }",
        "loop { sync(1); continuing { break if t > w; } }",
        "for (var k = 0; k < 2; k++) { switch t { case 0: { continue; } default: {} } sync(1); }",
        "var n = 0u; loop { n = t; if g.x == 0 { break; } n = 0; } sync(n);",
        "var n = 0u; switch g.x { default: { n = t; if g.y == 0 { break; } n = 0; } } sync(n);",
        "for (var k = 0u; k < 2; k++) { if k == t { return; } } _ = workgroupUniformLoad(&w);",
    ];
    let uniform = "if g.x > x[0] { return; } if t == 0 { w = y[0]; } sync(workgroupUniformLoad(&w));
        var k = t; while k < 9 { k++; if k == 5 { continue; } } sync(arrayLength(&y));
        for (k = 4; k > 0; k >>= 1) { switch t { case 0: { break; } default: { y[t] = k; } } sync(sign_of(k)); }";
    for device in open_each(&["opencl"]) {
        let build = |body: &str| build(Program::new().wgsl(format!("{start} {body} }}")), &device);
        for body in divergent {
            let error = build(body).expect_err(body);
            assert!(
                error.message().starts_with("source1:") && error.message().contains("a barrier"),
                "{body}: {error}"
            );
        }
        build(uniform).unwrap();
        let waiting = ScalarFunction::<f32, 1>::new("waiting", ["x"]).wgsl("workgroupBarrier(); return x;");
        assert_fails(device.add_function(&waiting), Compile, &["waiting:1:", "a barrier"]);
    }
}

#[test]
fn a_program_in_wgsl_alone_prefers_wgpu() {
    if has("wgpu") && std::env::var_os("GRIDSTRIDE_DEVICE").is_none() {
        let context = ExecutionContext::builder(Program::new().wgsl("@compute @workgroup_size(1) fn run() {}")).build();
        assert_eq!(context.unwrap().device().info().backend(), Backend::Wgpu);
    }
}
