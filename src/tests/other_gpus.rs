//! What other people's GPUs do: drop work in silence, allow few threads, reset after a long launch, and share memory.

use super::algorithms::{assert_agree, sample};
use super::failures::mixed_program;
use super::faulty::{Fault, Faulty, Script};
use super::{assert_says, backends, has, open, planner, sized, without_hanging};
use crate::formula::Formula;
use crate::hal::{DryRun, Tuning};
use crate::sync::lock;
use crate::{Array, DType, Device, DeviceKind, ErrorKind, ops};

fn evaluate(device: &Device, (text, a, b): (&str, &[usize], &[usize])) -> Array {
    Formula::parse(text).unwrap().evaluate(device, [("a", sample(device, a, 1)), ("b", sample(device, b, 2))]).unwrap()
}

fn open_as_metal() -> Device {
    #[cfg(feature = "_wgpu-backend")]
    crate::hal::OPENS_AS_METAL.set(true);
    open("wgpu")
}

#[test]
fn a_dropped_submission_loses_the_device_and_never_gives_old_contents() {
    if !has("wgpu") {
        return;
    }
    without_hanging(|| {
        let run = |fault| {
            let faulty = Faulty::over(open_as_metal());
            let device = faulty.device();
            // The pool's buffers then hold plausible values.
            assert!(mixed_program(&device, 0).iter().all(Vec::is_empty));
            *lock(&faulty.script) = Script::default();
            lock(&faulty.script).fault = fault;
            let errors = mixed_program(&device, 5).concat();
            (errors, device.wait(), lock(&faulty.script).calls.len())
        };
        let (errors, waited, calls) = run(None);
        assert!(errors.is_empty() && waited.is_ok());
        for number in (0..calls).step_by(sized(3, 1)) {
            let (errors, waited, _) = run(Some((number, Fault::Dropped)));
            let waited = waited.expect_err("nothing noticed");
            errors.iter().chain([&waited]).for_each(|error| assert_says(error, ErrorKind::Device, "was lost"));
        }
    });
}

#[test]
fn so_does_a_dropped_piece_of_a_large_transfer() {
    if !has("wgpu") {
        return;
    }
    for is_upload in [true, false] {
        let (device, bytes) = (open_as_metal(), vec![7_u8; 17 << 20]);
        let drop_if = |due: bool| due.then(|| device.runtime().hardware().drop_next_submission());
        // The buffers for transfers then hold these very values.
        assert!(Array::from_slice(&device, [bytes.len()], &bytes).to_vec::<u8>().unwrap() == bytes);
        drop_if(is_upload);
        let large = Array::from_slice(&device, [bytes.len()], &bytes);
        drop_if(!is_upload);
        assert_says(&large.to_vec::<u8>().map(drop).unwrap_err(), ErrorKind::Device, "was lost");
    }
}

#[test]
#[cfg(feature = "wgpu-31")]
fn work_that_wgpu_refuses_is_not_taken_for_dropped() {
    use crate::interop::wgpu_31::{self as interop, wgpu};

    if let Some(device) = has("wgpu").then(open_as_metal) {
        let usage = wgpu::BufferUsages::COPY_SRC;
        let descriptor = wgpu::BufferDescriptor { label: None, size: 16, usage, mapped_at_creation: false };
        let destroyed = interop::device(&device).unwrap().create_buffer(&descriptor);
        destroyed.destroy();
        assert_says(
            &interop::from_buffer(&device, &destroyed, [4], DType::F32).check().unwrap_err(),
            ErrorKind::Argument,
            "destroyed",
        );
        super::assert_works(&device);
    }
}

/// Large enough for several workgroups, and for each loop over a workgroup's threads.
const OF_MANY_THREADS: &[(&str, &[usize], &[usize])] = &[
    ("x = a + b.T; x[1:, ::2] = x[:-1, ::2] * 2; x", &[70, 131], &[131, 70]),
    ("sum(a, axis=0) + sum(b, axis=1)", &[301, 67], &[67, 301]),
    ("softmax(a, axis=1) * 1000", &[3, 2052], &[]),
    ("cumsum(a[1:])", &[9001], &[]),
    ("argsort(a - b)", &[4001], &[4001]),
    ("sort(astype(a * 16, int64) * -77777777777) // 77777777777", &[2001], &[]),
    ("sort(a, axis=1)", &[3, 700], &[]),
    (
        "i = astype(b * 640, int32); index_add(a, i, b[:, None]) + bincount(i, minlength=640)[:, None]",
        &[640, 68],
        &[3001],
    ),
    ("a @ b + 1", &[1030, 40], &[40, 1028]),
    ("max_pool2d(conv2d(a, b, padding=1), 2)", &[2, 5, 20, 21], &[33, 5, 3, 3]),
];

#[test]
fn kernels_that_allow_few_threads_get_smaller_plans() {
    // OpenCL is slow to compile, and runs the same plans.
    let few = |backend| if backend == "opencl" { &[64, 48][..sized(1, 2)] } else { &[64, 48, 128][..sized(2, 3)] };
    for (backend, &most) in
        backends()[1..].iter().flat_map(|&backend| few(backend).iter().map(move |most| (backend, most)))
    {
        let faulty = Faulty::over(open(backend));
        lock(&faulty.script).max_threads = Some(most);
        let device = faulty.device();
        for &case in OF_MANY_THREADS {
            assert_agree(
                &evaluate(&device, case),
                &evaluate(&Device::cpu(), case),
                &format!("{} in {most} threads", case.0),
            );
        }
    }
}

#[test]
fn too_few_threads_for_any_plan_are_an_error() {
    let faulty = Faulty::over(planner(&Device::cpu()));
    lock(&faulty.script).max_threads = Some(16);
    let x = Array::from_slice(&faulty.device(), [3], &[1, 2, 3]);
    assert_says(&(x.cumsum(0) * 2).eval().unwrap_err(), ErrorKind::Limit, "the driver allows it 16");
}

/// Formulas, the shapes of `a` and `b`, and the multiplications or comparisons that they need.
type Long = ((&'static str, &'static [usize], &'static [usize]), u64);

#[test]
fn long_work_is_cut_so_that_a_watchdog_never_bites() {
    const WORK: &[Long] = &[
        (("a @ b", &[1024, 64], &[64, 640]), 1024 * 64 * 640),
        (("conv2d(a, b)", &[4, 4, 66, 66], &[16, 4, 3, 3]), 4 * 16 * 64 * 64 * 36),
        (("max_pool2d(a, 9, stride=1)", &[1, 8, 72, 72], &[]), 8 * 64 * 64 * 81),
        (("sum(a[:, None] * b[None] + 1, axis=1)", &[2000], &[1000]), 2000 * 1000),
    ];
    for (backend, &(case, products)) in
        backends()[1..].iter().flat_map(|backend| WORK.iter().map(move |work| (backend, work)))
    {
        let faulty = Faulty::over(open(backend));
        let run = |launch_cost, watchdog| {
            *lock(&faulty.script) = Script::default();
            lock(&faulty.script).watchdog = watchdog;
            let device = faulty.device();
            device.runtime().set_tuning(Tuning { launch_cost, units: 1, ..device.runtime().tuning() });
            evaluate(&device, case).to_vec::<f32>()
        };
        let whole = run(u64::MAX, None).unwrap();
        assert_eq!(whole, evaluate(&Device::cpu(), case).to_vec::<f32>().unwrap(), "{}", case.0);
        let (kernel, groups) = lock(&faulty.script).launches[0].clone();
        // It bites after a third of the work, and the profile allows a quarter.
        let watchdog = Some((kernel, groups / 3));
        assert_says(&run(u64::MAX, watchdog.clone()).unwrap_err(), ErrorKind::Device, "was lost");
        assert!(run(2 * products / 4, watchdog).unwrap() == whole, "{} on {backend}", case.0);
    }
}

/// Plans as a GPU of this kind would.
fn planner_of(kind: DeviceKind) -> Option<Device> {
    let like = super::open_each(&["wgpu"]).pop()?;
    Some(Device::new(Box::new(DryRun(like.info().clone().with_kind(kind))), ops::built_in()))
}

#[test]
fn by_default_no_launch_takes_a_slow_gpu_half_a_second() {
    const WORK: &[Long] = &[
        (("a @ b", &[4096, 4096], &[4096, 4096]), 1 << 36),
        (("conv2d(a, b, padding=1)", &[32, 256, 56, 56], &[256, 256, 3, 3]), 32 * 256 * 56 * 56 * 2304),
        (("min(abs(a[:, None] - b[None]), axis=1)", &[1 << 20], &[1 << 17]), 1 << 37),
    ];
    let slow_gpus = [(DeviceKind::Integrated, 50e9), (DeviceKind::Discrete, 500e9)];
    for ((kind, products_a_second), &((text, a, b), products)) in
        slow_gpus.into_iter().flat_map(|gpu| WORK.iter().map(move |work| (gpu, work)))
    {
        let Some(faulty) = planner_of(kind).map(Faulty::over) else { return };
        let device = faulty.device();
        let [a, b] = [a, b].map(|shape| Array::uniform(&device, shape, 1, DType::F32));
        crate::eval([&a, &b]).unwrap();
        lock(&faulty.script).launches.clear();
        Formula::parse(text).unwrap().evaluate(&device, [("a", a), ("b", b)]).unwrap().eval().unwrap();
        let launches = std::mem::take(&mut lock(&faulty.script).launches);
        let pieces =
            launches.iter().filter(|(kernel, _)| kernel.is(&launches[0].0)).map(|&(_, groups)| f64::from(groups));
        let seconds = products as f64 / products_a_second * pieces.clone().fold(0.0, f64::max) / pieces.sum::<f64>();
        assert!(seconds < 0.5, "{text} takes {seconds} s at once");
    }
}

#[test]
fn an_integrated_gpu_leaves_the_host_some_memory() {
    let Some(device) = planner_of(DeviceKind::Integrated) else { return };
    let limit = device.memory_limit().unwrap();
    assert!(limit > 0 && limit <= Device::cpu().memory_limit().unwrap() / 4 * 3, "{limit}");
    let mut arrays = std::iter::repeat_with(|| Array::uniform(&device, [1 << 24], 1, DType::F32)).take(1 << 20);
    let mut held = Vec::new();
    let error = arrays.find_map(|array| array.eval().map(|()| held.push(array)).err()).unwrap();
    assert_says(&error, ErrorKind::OutOfMemory, "set_memory_limit");
}
