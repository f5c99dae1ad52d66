//! Each mistake gives an error that names its cause, and leaves the device usable.

use gridstride::ErrorKind::{Argument, Compile, Io, Limit, Shape, Type};
use gridstride::{Array, Backend, DType, Device, ExecutionContext, Program};

use super::launches::saxpy;
use super::{assert_fails, build, context_on, contexts, program, run};

/// Runs `mistakes` with two arrays, and then a sound launch, which shows that neither they nor the device changed.
fn on_each_backend(mistakes: impl Fn(&ExecutionContext, &Array, &mut Array)) {
    for context in contexts() {
        let [x, mut y] = [1.0_f32, 2.0].map(|value| Array::from_slice(context.device(), [16], &[value; 16]));
        mistakes(context, &x, &mut y);
        saxpy(context, 3.0, &x, &mut y).unwrap();
        assert_eq!(y.to_vec::<f32>().unwrap(), [5.0; 16]);
    }
}

#[test]
fn a_syntax_error_has_its_line_in_the_users_source() {
    on_each_backend(|context, _, _| {
        let broken = program().opencl("\nvoid f() {\n    int k = 1 +;\n}").wgsl("\nfn f() {\n    let k = 1 +;\n}");
        assert_fails(build(broken, context.device()), Compile, &["source2:3:16", "expected expression"]);
    });
    on_each_backend(|context, _, _| {
        let wgsl = |source: &str| build(Program::new().wgsl(source), context.device());
        assert_fails(wgsl("fn f() -> f32 {\n    let k = 1u;\n    return k;\n}"), Compile, &["source1:", "u32"]);
        assert_fails(wgsl("\nfn f() {"), Compile, &["source1:2:"]);
        assert_fails(wgsl("override N: u32; @compute @workgroup_size(N) fn f() {}"), Compile, &["`f`", "N"]);
    });
    let Some(wgpu) = context_on(Backend::Wgpu) else { return };
    let rays = Program::new().wgsl("enable wgpu_ray_query; @compute @workgroup_size(1) fn f() {}");
    assert_fails(build(rays, wgpu.device()), Compile, &["wgpu_ray_query"]);
}

#[test]
fn a_missing_kernel_is_named_beside_those_there_are() {
    on_each_backend(|context, _, _| {
        assert_fails(
            build(program().kernel("daxpy"), context.device()),
            Compile,
            &["no kernel named `daxpy`", "saxpy"],
        );
        assert_fails(run(context.launch("daxpy"), [1]), Argument, &["no kernel named `daxpy`", "saxpy"]);
        assert_fails(context.kernel_info("daxpy"), Argument, &["daxpy"]);
    });
}

#[test]
fn a_program_can_be_wrong_before_any_compiler_sees_it() {
    let [opencl, wgpu] = contexts() else { return };
    let [opencl, wgpu] = [opencl.device(), wgpu.device()];
    assert_fails(build(program().wgsl_file("absent.wgsl"), wgpu), Io, &["absent.wgsl"]);
    assert_fails(build(Program::new(), wgpu), Argument, &["no source"]);
    assert_fails(build(Program::new().wgsl(""), wgpu), Compile, &["no kernel"]);
    assert_fails(build(Program::new().wgsl(""), opencl), Compile, &["no kernel"]);
    assert_fails(build(Program::new().opencl(""), wgpu), Argument, &["runs WGSL"]);
    assert_fails(build(program(), &Device::cpu()), Argument, &["neither"]);
    assert_fails(build(program().define("A B", 1), opencl), Argument, &["\"A B\""]);
    assert_fails(build(program().define("A", f64::NAN), opencl), Argument, &["finite"]);
    assert_fails(build(program().build_options("\0"), opencl), Argument, &["NUL"]);
    assert_fails(build(program().build_options("-cl-absent"), opencl), Compile, &["BUILD"]);
}

#[test]
fn too_few_or_too_many_arguments() {
    on_each_backend(|context, x, y| {
        let start = || context.launch("saxpy").arg("a", 1.0).arg("x", x);
        assert_fails(run(start().arg("y", &mut *y), [16]), Argument, &["saxpy: the argument `n` is missing", "a: f"]);
        let surplus = start().arg("n", 16).arg("y", &mut *y).arg("b", 2.0);
        assert_fails(run(surplus, [16]), Argument, &["no parameter `b`", "a: f"]);
        assert_fails(run(start().arg("a", 2.0), [16]), Argument, &["`a` is given twice"]);
    });
}

#[test]
fn an_argument_of_the_wrong_type() {
    on_each_backend(|context, x, y| {
        let launch = || context.launch("saxpy");
        assert_fails(saxpy(context, 1.0, &x.astype(DType::I32), y), Type, &["`x` is", "holds int32"]);
        assert_fails(run(launch().arg("a", 2_i32), [16]), Type, &["`a` is f", "2 is an integer"]);
        assert_fails(run(launch().arg("n", 2.0), [16]), Type, &["`n` is u", "2.0 is a float"]);
        assert_fails(run(launch().arg("n", -1), [16]), Type, &["`n`", "-1 does not fit"]);
        assert_fails(run(launch().arg("a", 1e300), [16]), Type, &["`a`", "does not fit"]);
        assert_fails(run(launch().arg("a", [1.0, 2.0]), [16]), Type, &["`a`", "is 1, not 2"]);
        assert_fails(run(launch().arg_as_bytes("a", 1.0_f64), [16]), Type, &["`a`", "4 bytes, not 8"]);
        assert_fails(run(launch().arg("a", x), [16]), Type, &["takes a value, not an array"]);
        assert_fails(run(launch().arg("x", 1.0), [16]), Type, &["takes an array, not a number"]);
        assert_fails(run(launch().arg("y", x), [16]), Argument, &["can write to `y`", "&mut"]);
        let mask = &mut x.astype(DType::Bool);
        assert_fails(run(launch().arg_as_bytes("y", mask), [16]), Type, &["bool"]);
        assert_fails(saxpy(context, 1.0, &x.reshape([5]), y), Shape, &["reshape"]);
    });
}

#[test]
fn rows_of_three_do_not_pass_for_vectors_of_three() {
    let opencl = "kernel void last(global const float3* points, global float* y) { y[0] = points[3].z; }";
    let wgsl = "@group(0) @binding(0) var<storage> points: array<vec3f>;
        @group(0) @binding(1) var<storage, read_write> y: array<f32>;
        @compute @workgroup_size(1) fn last() { y[0] = points[3].z; }";
    on_each_backend(|context, x, _| {
        let context = build(Program::new().opencl(opencl).wgsl(wgsl), context.device()).unwrap();
        let points = |row: usize| Array::arange(context.device(), 0, 4 * row, 1, DType::F32).reshape([4, row]);
        let mut y = x.clone();
        assert_fails(run(context.launch("last").arg("points", points(3)), [1]), Shape, &["`points`", "room of four"]);
        run(context.launch("last").arg("points", points(4)).arg("y", &mut y), [1]).unwrap();
        assert_eq!(y.to_vec::<f32>().unwrap()[0], 14.0);
    });
}

#[test]
fn wgsl_refuses_a_fraction_for_an_integer_and_a_uniform_too_large() {
    let Some(wgpu) = context_on(Backend::Wgpu).map(ExecutionContext::device) else { return };
    assert_fails(build(program().define("GROUP", 16.5), wgpu), Type, &["`GROUP`", "16.5"]);
    let huge = "@group(0) @binding(0) var<uniform> table: array<vec4f, 60000000>;
        @compute @workgroup_size(1) fn f() { _ = table[0]; }";
    assert_fails(build(Program::new().wgsl(huge), wgpu), Limit, &["`table` has 960000000 bytes"]);
}

#[test]
fn an_array_from_another_device() {
    on_each_backend(|context, _, y| {
        let stranger = Array::zeros(&Device::cpu(), [16], DType::F32);
        assert_fails(saxpy(context, 1.0, &stranger, y), Argument, &["`x` is on another device (cpu:0", "to_device"]);
    });
}

#[test]
fn a_workgroup_too_large_or_at_odds_with_the_launch() {
    on_each_backend(|context, x, y| {
        let mut sums = |workgroup: &[usize], local: usize, threads: &[usize]| {
            let launch = context.launch("group_sums").arg("x", x).arg("y", &mut *y);
            run(launch.local("scratch", local, DType::F32).workgroup(workgroup), threads)
        };
        assert_fails(sums(&[1 << 20], 16, &[1 << 20]), Limit, &["workgroup of 1048576 threads is too large"]);
        assert_fails(sums(&[16], usize::MAX, &[16]), Limit, &[]);
        assert_fails(sums(&[16], 16, &[24]), Argument, &["[24] are no multiple"]);
        assert_fails(sums(&[0], 16, &[16]), Argument, &["positive"]);
        assert_fails(sums(&[16, 1, 1, 1], 16, &[16, 1, 1, 1]), Argument, &["one to three dimensions"]);
    });
    let Some(wgpu) = context_on(Backend::Wgpu) else { return };
    assert_fails(build(program().define("GROUP", 4096), wgpu.device()), Limit, &["too large"]);
    let (x, mut y) = (Array::ones(wgpu.device(), [4], DType::F32), Array::ones(wgpu.device(), [4], DType::F32));
    let launch = || wgpu.launch("gather").arg("x", &x);
    assert_fails(launch().arg("y", &mut y).workgroup([4]).run([4]), Argument, &["fixes the workgroup as [64, 1, 1]"]);
    assert_fails(launch().arg("y", &mut y).run([usize::MAX]), Limit, &["workgroups in one dimension"]);
}

#[test]
fn only_wgsl_runs_without_unsafe_and_it_keeps_its_bounds_checks() {
    let [opencl, wgpu] = contexts() else { return };
    assert_fails(opencl.launch("saxpy").run([1]), Argument, &["run_trusted"]);
    let [x, mut y, after] = [1.0_f32, 2.0, 3.0].map(|value| Array::from_slice(wgpu.device(), [2], &[value; 2]));
    wgpu.launch("saxpy").arg("a", 0.0).arg("n", 1 << 16).arg("x", &x).arg("y", &mut y).run([1 << 16]).unwrap();
    assert_eq!(gridstride::concat([x, y, after], 0).to_vec::<f32>().unwrap(), [1.0, 1.0, 2.0, 2.0, 3.0, 3.0]);

    let (words, mut counts) =
        (Array::ones(wgpu.device(), [1], DType::U32), Array::ones(wgpu.device(), [3], DType::U32));
    let short = wgpu.launch("histogram").arg("words", words).arg("counts", &mut counts).run([1]);
    assert_fails(short, Shape, &["`counts`", "needs 16 bytes"]);
}

#[test]
fn a_parameter_that_cannot_be_checked_or_passed() {
    let opencl = "typedef struct { float gain; uint count; } Mixed;
        kernel void mixed(global const Mixed* m, global float* y) { y[0] = m->gain * m->count; }
        kernel void picture(read_only image2d_t t, global float* y) { y[0] = get_image_width(t); }";
    let wgsl = "struct Mixed { gain: f32, count: u32 }
        @group(0) @binding(0) var<storage> m: Mixed;
        @group(0) @binding(1) var<storage, read_write> y: array<f32>;
        @group(0) @binding(2) var t: texture_2d<f32>;
        @compute @workgroup_size(1) fn mixed() { y[0] = m.gain * f32(m.count); }
        @compute @workgroup_size(1) fn picture() { y[0] = f32(textureDimensions(t).x); }";
    on_each_backend(|context, x, _| {
        let context = build(Program::new().opencl(opencl).wgsl(wgsl), context.device()).unwrap();
        let (m, mut y) = (Array::from_slice(context.device(), [2], &[1.5_f32.to_bits(), 4]), x.clone());
        assert_fails(run(context.launch("picture"), [1]), Type, &["`t`", "cannot pass"]);
        assert_fails(run(context.launch("mixed").arg("m", &m), [1]), Type, &["Mixed", "arg_as_bytes"]);
        run(context.launch("mixed").arg_as_bytes("m", &m).arg("y", &mut y), [1]).unwrap();
        assert_eq!(y.to_vec::<f32>().unwrap()[..2], [6.0, 1.0]);
    });
}
