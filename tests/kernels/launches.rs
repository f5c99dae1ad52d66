//! Launches that succeed.

use gridstride::ndarray::Array3;
use gridstride::{Algorithm, Array, DType, Device, ErrorKind, ExecutionContext, Implementation, Operation, Output, s};

use super::{assert_fails, build, contexts, private_contexts, program, run};
use crate::common::{Random, Storage, assert_same};

fn floats(context: &ExecutionContext, values: &[f32]) -> Array {
    Array::from_slice(context.device(), [values.len()], values)
}

pub fn saxpy(context: &ExecutionContext, a: f32, x: &Array, y: &mut Array) -> gridstride::Result<()> {
    let n = y.len();
    run(context.launch("saxpy").arg("a", a).arg("n", n).arg("x", x).arg("y", y), [n])
}

#[test]
fn kernels_and_operations_chain_on_the_device() {
    for context in private_contexts() {
        let (device, x) = (context.device(), floats(&context, &[1.0, 2.0, 3.0]));
        let (y, log) = device.record(|| {
            let mut y = &x + 1.0;
            saxpy(&context, 10.0, &(&x * 2.0), &mut y).unwrap();
            y
        });
        assert_eq!(log.kernels().last().unwrap().operation(), "saxpy");
        assert_eq!((y.sum(..) - 1.0).item::<f32>().unwrap(), 22.0 + 43.0 + 64.0 - 1.0);
        assert_eq!((device.counters().bytes_uploaded, device.counters().bytes_downloaded), (12, 4));
    }
}

#[test]
fn launches_have_up_to_three_dimensions() {
    for context in contexts() {
        for threads in [&[5][..], &[5, 3], &[5, 3, 3]] {
            let size: [usize; 3] = std::array::from_fn(|axis| threads.get(axis).copied().unwrap_or(1));
            let shape = [size[2], size[1], size[0]];
            let mut cells = Array::zeros(context.device(), shape, DType::I32);
            run(context.launch("coordinates").arg("size", size).arg("shift", -7).arg("cells", &mut cells), threads)
                .unwrap();
            let want = Array3::from_shape_fn(shape, |(z, y, x)| (100 * z + 10 * y + x) as f64 - 7.0);
            assert_same(&cells, &want.into_dyn(), "coordinates");
        }
        let mut none = floats(context, &[]);
        saxpy(context, 1.0, &none.clone(), &mut none).unwrap();
    }
}

#[test]
fn values_of_every_form_reach_their_places() {
    let opencl =
        "kernel void forms(char small, long large, double fine, float3 v, constant float* c, global double* y) {
        y[0] = small; y[1] = large; y[2] = fine; y[3] = v.z; y[4] = c[1]; y[5] = HALF * DOWN;
    }";
    let wgsl = "enable wgpu_f64;
        struct Values { small: i32, large: i64, fine: f64, v: mat3x3f }
        @id(7) override HALF: f32;
        override DOWN: i32 = 0;
        @group(0) @binding(0) var<uniform> u: Values;
        @group(0) @binding(1) var<storage> c: vec2f;
        @group(0) @binding(2) var<storage, read_write> y: array<f64, 6>;
        @compute @workgroup_size(1) fn forms() {
            y = array(f64(u.small), f64(u.large), u.fine, f64(u.v[1][2]), f64(c.y), f64(HALF * f32(DOWN)));
        }";
    let program = gridstride::Program::new().opencl(opencl).wgsl(wgsl).define("HALF", 0.5).define("DOWN", -3);
    let vectors = [[0.0, 0.0, 2.5].into(), [0.0, 0.0, 0.0, 0.0, 0.0, 2.5, 0.0, 0.0, 0.0].into()];
    for (context, v) in contexts().iter().zip::<[gridstride::Argument<'_>; 2]>(vectors) {
        let (context, c) = (build(program.clone(), context.device()).unwrap(), floats(context, &[0.0, 7.0]));
        let mut y = Array::zeros(context.device(), [6], DType::F64);
        let launch = context.launch("forms").arg("small", -128).arg("large", -1_i64 << 40).arg("fine", 0.1);
        run(launch.arg("v", v).arg("c", c).arg("y", &mut y), [1]).unwrap();
        assert_eq!(y.to_vec::<f64>().unwrap(), [-128.0, -(2.0_f64.powi(40)), 0.1, 2.5, 7.0, -1.5]);
    }
}

#[test]
fn integers_that_no_array_holds_reach_a_kernel() {
    let opencl = "kernel void seeds(ulong seed, ulong count, short2 step, global long* y) {
        y[0] = seed >> 1; y[1] = count >> 1; y[2] = step.y;
    }";
    let wgsl = "struct Values { seed: u64, count: u64, step: vec2i }
        @group(0) @binding(0) var<uniform> u: Values;
        @group(0) @binding(1) var<storage, read_write> y: array<i64, 3>;
        @compute @workgroup_size(1) fn seeds() { y = array(i64(u.seed >> 1), i64(u.count >> 1), i64(u.step.y)); }";
    for context in contexts() {
        let context = build(gridstride::Program::new().opencl(opencl).wgsl(wgsl), context.device()).unwrap();
        let mut y = Array::zeros(context.device(), [3], DType::I64);
        let launch = context.launch("seeds").arg("seed", u64::MAX - 2).arg("count", usize::MAX);
        run(launch.arg("step", &[0_i16, -9][..]).arg("y", &mut y), [1]).unwrap();
        assert_eq!(y.to_vec::<i64>().unwrap(), [i64::MAX - 1, (usize::MAX >> 1) as i64, -9]);
    }
}

/// The struct's name ends as that of the index mapping does, and the kernel has the name of a built-in.
#[test]
fn opencl_takes_a_struct_by_value_and_pastes_a_constant() {
    let source = "typedef struct { float gain; uint count; } settings_layout;
        #define PASTE(a, b) a##b
        #define FLOATS(width) PASTE(float, width)
        kernel void mix(settings_layout settings, global FLOATS(WIDTH)* y) { *y = settings.gain * settings.count; }";
    let Some(opencl) = super::context_on(gridstride::Backend::OpenCl) else { return };
    let context = build(gridstride::Program::new().opencl(source).define("WIDTH", 2), opencl.device()).unwrap();
    let (settings, mut y) = ([1.5_f32.to_bits(), 4], floats(&context, &[0.0; 2]));
    run(context.launch("mix").arg_as_bytes("settings", bytemuck::bytes_of(&settings)).arg("y", &mut y), [1]).unwrap();
    assert_eq!(y.to_vec::<f32>().unwrap(), [6.0; 2]);
}

#[test]
fn workgroups_share_local_memory() {
    for context in contexts() {
        let (x, mut y) = (Array::arange(context.device(), 0, 48, 1, DType::F32), floats(context, &[0.0; 3]));
        let launch = context.launch("group_sums").arg("x", &x).arg("y", &mut y).local("scratch", 16, DType::F32);
        run(launch.workgroup([16]), [48]).unwrap();
        assert_eq!(y.to_vec::<f32>().unwrap(), [120.0, 376.0, 632.0]);
    }
}

#[test]
fn bytes_can_be_read_as_words_and_counted_atomically() {
    for context in contexts() {
        let bytes = Array::from_slice(context.device(), [3, 4], &[1_u8, 0, 0, 0, 3, 9, 9, 9, 5, 0, 0, 1]);
        let mut counts = Array::zeros(context.device(), [4], DType::U32);
        run(context.launch("histogram").arg_as_bytes("words", &bytes).arg("counts", &mut counts), [3]).unwrap();
        assert_eq!(counts.to_vec::<u32>().unwrap(), [0, 2, 0, 1]);
    }
}

#[test]
fn views_arrive_in_row_major_order_or_through_their_mapping() {
    let values = Random(6).array(&[3, 4, 5], DType::F32);
    for context in private_contexts() {
        let device = context.device();
        let views = Storage::ALL.map(|storage| (storage.view(device, &values, DType::F32), values.clone()));
        let row = values.slice(s![1, 2, ..]).broadcast([3, 4, 5]).unwrap().to_owned().into_dyn();
        let broadcast = views[0].0.slice(s![1, 2, ..]).broadcast_to([3, 4, 5]);
        for (x, want) in views.into_iter().chain([(broadcast, row)]) {
            let mut y = Array::zeros(device, x.shape(), DType::F32);
            saxpy(&context, 1.0, &x, &mut y).unwrap();
            assert_same(&y, &want, "a copy");

            saxpy(&context, 1.0, &x, &mut y).unwrap();
            let (done, log) = device.record(|| run(context.launch("gather").arg("x", &x).arg("y", &mut y), [60]));
            done.unwrap();
            assert_eq!(log.kernels().len(), 1, "{log}");
            assert_same(&y, &want, "a mapping");
        }
    }
}

#[test]
fn a_write_shows_through_no_other_array() {
    for context in contexts() {
        let values = |array: &Array| array.to_vec::<f32>().unwrap();
        let mut y = floats(context, &[1.0, 2.0, 3.0]);
        let (clone, view, pending) = (y.clone(), y.slice(s![1..]), &y + 1.0);
        saxpy(context, 10.0, &y.flip(0), &mut y).unwrap();
        assert_eq!(values(&y), [31.0, 22.0, 13.0]);
        assert_eq!(
            [clone, view, pending].each_ref().map(values),
            [&[1.0, 2.0, 3.0][..], &[2.0, 3.0], &[2.0, 3.0, 4.0]]
        );

        saxpy(context, 1.0, &y.clone(), &mut y).unwrap();
        assert_eq!(values(&y), [62.0, 44.0, 26.0]);

        let mut stretched = floats(context, &[5.0]).broadcast_to([3]);
        saxpy(context, 1.0, &y, &mut stretched).unwrap();
        assert_eq!(values(&stretched), [67.0, 49.0, 31.0]);

        run(context.launch("difference").arg("p", &y).arg("q", &y).arg("y", &mut stretched), [3]).unwrap();
        assert_eq!(values(&stretched), [-124.0, -88.0, -52.0]);
    }
}

#[test]
fn a_sole_holder_is_written_in_place_however_often() {
    for context in private_contexts() {
        let (x, mut y) = (floats(&context, &[1.0; 5]), floats(&context, &[0.0; 5]));
        (1..=300).for_each(|a| saxpy(&context, a as f32, &x, &mut y).unwrap());
        let counters = context.device().counters();
        assert_eq!((counters.launches, counters.allocations), (300, 2));
        assert_eq!(y.to_vec::<f32>().unwrap(), [45150.0; 5]);
    }
}

#[test]
fn threads_launch_one_kernel_at_once() {
    for context in contexts() {
        std::thread::scope(|scope| {
            for a in [1.0, 3.0, 5.0, 7.0] {
                scope.spawn(move || {
                    let (x, mut y) = (floats(context, &[a; 5]), floats(context, &[0.0; 5]));
                    (0..100).for_each(|_| saxpy(context, a, &x, &mut y).unwrap());
                    assert_eq!(y.to_vec::<f32>().unwrap(), [100.0 * a * a; 5]);
                });
            }
        });
    }
}

#[test]
fn an_index_out_of_range_reaches_what_a_kernel_makes_of_it() {
    for context in contexts() {
        let x = floats(context, &[1.0, 2.0]).take(&Array::from_slice(context.device(), [2], &[0, 9]), 0);
        let mut y = floats(context, &[0.0; 2]);
        saxpy(context, 1.0, &x, &mut y).unwrap();
        assert_fails(y.to_vec::<f32>(), ErrorKind::Index, &["take"]);
    }
}

#[test]
fn an_algorithm_launches_a_program_without_keeping_its_device_open() {
    for name in &crate::common::backends()[1..] {
        let (device, program, witness) = (Device::open(name).unwrap(), program(), std::sync::Arc::new(()));
        let held = witness.clone();
        let by_kernel = Algorithm::with_name("by_kernel").implementation(move |call| {
            let (_held, [x]) = (&held, call.exactly()?);
            let mut y = x.clone();
            saxpy(&build(program.clone(), call.device())?, 2.0, x, &mut y)?;
            Ok(Implementation::composition([y]))
        });
        let rule = |call: &gridstride::Call<'_>| Ok(vec![Output::new(call.operands()[0].shape(), DType::F32)]);
        device.add_operation(Operation::with_name("triple", rule).algorithm(by_kernel)).unwrap();

        let once = device.apply("triple", [Array::from_slice(&device, [2], &[1.0_f32, 2.0])]);
        let compiled = device.counters().kernels_compiled;
        assert_eq!(device.apply("triple", [once]).to_vec::<f32>().unwrap(), [9.0, 18.0]);
        assert_eq!(device.counters().kernels_compiled, compiled);
        drop(device);
        assert_eq!(std::sync::Arc::strong_count(&witness), 1);
    }
}
