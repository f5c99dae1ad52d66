//! Users' scalar functions.

use gridstride::ErrorKind::{Argument, Compile, Type};
use gridstride::ndarray::{Axis, Zip};
use gridstride::{Array, Backend, DType, Device, Operand, ScalarFunction, s};

use super::assert_fails;
use crate::common::{Random, Storage, assert_same, fresh_devices, open_each};

/// The Huber loss. The names of its parameters are also those of variables in the generated kernels.
pub fn huber() -> ScalarFunction<f32, 2> {
    let function = ScalarFunction::<f32, 2>::new("huber", ["b", "p"])
        .wgsl("if abs(b) <= p { return 0.5 * b * b; }\nreturn p * (abs(b) - 0.5 * p); // linear")
        .rust(|[b, p]| if b.abs() <= p { 0.5 * b * b } else { p * (b.abs() - 0.5 * p) });
    // SAFETY: the body is arithmetic on floats.
    unsafe { function.opencl("return fabs(b) <= p ? 0.5f * b * b : p * (fabs(b) - 0.5f * p); // linear") }
}

#[test]
fn a_function_takes_views_broadcasts_and_fuses() {
    let model = |b: f64, p: f64| if b.abs() <= p { 0.5 * b * b } else { p * (b.abs() - 0.5 * p) };
    let (values, limits) = (Random(1).array(&[6, 7], DType::F32), Random(2).array(&[7], DType::F32).abs());
    let inner = Zip::from(&values).and_broadcast(&limits).map_collect(|&b, &p| model(b + 1.0, p));
    let want = inner.mapv(|b| model(b, 2.0)).sum_axis(Axis(1));
    for device in fresh_devices() {
        device.add_function(&huber()).unwrap();
        let x = Storage::Transposed.view(&device, &values, DType::F32);
        let limits = Storage::Reversed.view(&device, &limits, DType::I32);
        let inner = device.apply("huber", [x + 1.0, limits]);
        let total = device.apply("huber", [inner.into(), Operand::from(2)]).sum(1);
        assert_same(&total, &want, "huber");
        assert_eq!(device.counters().launches, 1, "{}", device.info());
    }
}

#[test]
fn a_function_goes_into_the_kernels_of_other_families() {
    // OpenCL C takes its text in the same way, and far longer to compile.
    for device in open_each(&["cpu", "wgpu"]) {
        device.add_function(&huber()).unwrap();
        let loss = |x: &Array| device.apply("huber", [x.into(), Operand::from(2.0)]);
        let values = |x: Array| x.to_vec::<f32>().unwrap();
        let x = Array::from_slice(&device, [3], &[3.0_f32, -1.0, 2.0]);
        assert_eq!(values(loss(&x).sort(0)), [0.5, 2.0, 4.0]);
        assert_eq!(values(loss(&x).cumsum(0)), [4.0, 4.5, 6.5]);
        let rows = Array::from_slice(&device, [2, 64], &[3.0_f32, -1.0].repeat(64));
        assert_eq!(values(loss(&rows).var(1)), [1.75 * 1.75; 2]);
        let ones = Array::from_slice(&device, [40, 40], &[1.0_f32; 1600]);
        assert_eq!(values(loss(&loss(&ones).matmul(&ones))), [38.0; 1600]);
    }
}

#[test]
fn functions_of_other_types_keep_every_bit() {
    let mix = ScalarFunction::<u32, 3>::new("mix", ["x", "y", "z"])
        .wgsl("return (x * y) ^ z;")
        .rust(|[x, y, z]| x.wrapping_mul(y) ^ z);
    let gap = ScalarFunction::<f64, 2>::new("gap", ["x", "y"]).wgsl("return x - y;").rust(|[x, y]| x - y);
    // SAFETY: neither unsigned nor floating-point arithmetic has undefined behaviour.
    let (mix, gap) = unsafe { (mix.opencl("return (x * y) ^ z;"), gap.opencl("return x - y;")) };
    for device in fresh_devices() {
        device.add_function(&mix).and(device.add_function(&gap)).unwrap();
        let (x, z) = (Array::from_slice(&device, [2], &[u32::MAX, 5]), Array::from_slice(&device, [1], &[1_u8]));
        let mixed = device.apply("mix", [x.into(), Operand::from(3), z.into()]);
        assert_eq!(mixed.to_vec::<u32>().unwrap(), [0xffff_fffc, 14]);
        let one = Array::from_slice(&device, [1], &[1.0_f32]);
        assert_eq!(device.apply("gap", [one.into(), Operand::from(0.1)]).item::<f64>().unwrap(), 1.0 - 0.1);
    }
}

#[cfg(feature = "formula")]
#[test]
fn formulas_call_a_function() {
    let (device, formula) = (Device::cpu(), gridstride::formula::Formula::parse("huber(x, 2) + 1").unwrap());
    device.add_function(&huber()).unwrap();
    let x = Array::from_slice(&device, [2], &[1.0_f32, -5.0]);
    assert_eq!(formula.evaluate(&device, [("x", x)]).unwrap().to_vec::<f32>().unwrap(), [1.5, 9.0]);
}

#[test]
fn a_wgsl_body_keeps_its_bounds_checks() {
    let body = "var table = array(7, 7, 7); table[i] = 7; return table[0];";
    for device in &fresh_devices()[1..] {
        device.add_function(&ScalarFunction::<i32, 1>::new("stray", ["i"]).wgsl(body)).unwrap();
        let indices = Array::from_slice(device, [3], &[1, 1 << 28, -(1 << 28)]);
        assert_eq!(device.apply("stray", [indices]).to_vec::<i32>().unwrap(), [7; 3]);
    }
}

#[test]
fn bodies_in_wgsl_alone_share_a_kernel_on_every_gpu_backend() {
    let steps =
        "var n = x; var count = 0; while n > 1 { n = select(3 * n + 1, n / 2, n % 2 == 0); count++; } return count;";
    let collatz = ScalarFunction::<i32, 1>::new("collatz", ["x"]).wgsl(steps);
    let quotient = ScalarFunction::<i32, 2>::new("quotient", ["global", "p"]).wgsl("return array(global / p, 0)[0];");
    for device in &fresh_devices()[1..] {
        device.add_function(&collatz).and(device.add_function(&quotient)).unwrap();
        let [x, divisors] = [[6, 27, 7], [0, 10, -1]].map(|values| Array::from_slice(device, [3], &values));
        let sums = device.apply("quotient", [device.apply("collatz", [x]), divisors]).cumsum(0);
        assert_eq!(sums.to_vec::<i32>().unwrap(), [8, 19, 3], "{}", device.info());
        let broken = ScalarFunction::<f32, 1>::new("broken", ["x"]).wgsl("\n\nreturn x + missing;");
        assert_fails(device.add_function(&broken), Compile, &["broken:3:12", "missing"]);
    }
}

#[test]
fn a_faulty_function_is_refused_and_leaves_its_name_free() {
    for device in fresh_devices() {
        let bare = ScalarFunction::<f32, 2>::new("huber", ["b", "p"]);
        assert_fails(device.add_function(&bare), Argument, &["huber has no body in"]);
        assert_fails(device.add_function(&ScalarFunction::<f32, 1>::new("a b", ["x"])), Argument, &["\"a b\""]);
        assert_fails(device.add_function(&ScalarFunction::<f32, 1>::new("exp", ["x"])), Argument, &["already"]);
        if device.info().backend() != Backend::Cpu {
            let body = "\n\nreturn b + missing;";
            // SAFETY: the body does not compile.
            let broken = unsafe { bare.wgsl(body).opencl(body) };
            assert_fails(device.add_function(&broken), Compile, &["huber:3:12", "missing"]);
        }
        device.add_function(&huber()).unwrap();
        let x = Array::ones(&device, [3], DType::F32);
        assert_fails(device.apply("huber", [&x]).check(), Argument, &["huber", "must be 2, not 1"]);
        assert_fails(device.apply("huber", [&x, &x.astype(DType::F64)]).check(), Type, &["not float64"]);
        assert!(device.apply("huber", [&x, &x.slice(s![1..])]).check().is_err());
    }
}
