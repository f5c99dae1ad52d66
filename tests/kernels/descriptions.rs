//! Descriptions of platforms, devices and kernels, and filters.

use gridstride::{Backend, DType, Device, DeviceFilter, DeviceKind, ErrorKind, ExecutionContext, Inventory, Program};

use super::{assert_fails, build, contexts, program};

use crate::common::{has, has_all};

#[test]
fn platforms_and_devices_describe_themselves() {
    let inventory = Inventory::scan();
    for device in inventory.devices() {
        let platform = device.platform();
        assert_eq!(inventory.platforms().filter(|&listed| listed == platform).count(), 1);
        assert!(!platform.name().is_empty() && platform.device_count() >= 1, "{device:?}");
        if device.backend() != Backend::Cpu {
            assert!(!device.vendor().is_empty() && !device.driver_version().is_empty(), "{device:?}");
            assert!(device.max_workgroup_extents().len() >= 3 && device.max_workgroup_extents()[0] >= 256);
            let has_f64 = device.extensions().iter().any(|name| name == "cl_khr_fp64" || name == "SHADER_F64");
            assert!(has_f64 || !device.dtypes().contains(&DType::F64), "{device:?}");
        }
        if device.backend() == Backend::OpenCl {
            // The specification prescribes these.
            assert!(platform.version().starts_with("OpenCL ") && device.version().starts_with("OpenCL "));
            assert!(device.memory_bytes() >= Some(device.max_buffer_bytes()));
            assert!(device.preferred_float_vector_width() >= Some(1) && device.max_clock_megahertz().is_some());
        }
    }
}

#[test]
fn filters_combine() {
    if !has_all() {
        return;
    }
    let inventory = Inventory::scan();
    let passing = |filter: DeviceFilter| {
        let passes = |backend| inventory.devices().any(|device| device.backend() == backend && filter.matches(device));
        [Backend::Cpu, Backend::OpenCl, Backend::Wgpu].map(passes)
    };
    let (cpu, opencl) = (DeviceFilter::kind(DeviceKind::Cpu), DeviceFilter::extension("cl_khr_icd"));
    assert_eq!(passing(DeviceFilter::any()), [true; 3]);
    assert_eq!(passing(opencl.clone()), [false, true, false]);
    assert_eq!(passing(cpu.clone().or(opencl.clone())), [true, true, false]);
    assert_eq!(passing((!cpu).and(!opencl)), [false, false, true]);
    assert_eq!(passing(DeviceFilter::min_memory(1 << 20).and(DeviceFilter::dtype(DType::F16))), [true; 3]);
    assert_eq!(passing(DeviceFilter::min_memory(1 << 50)), [false; 3]);
    assert!(passing(DeviceFilter::vendor(&contexts()[1].device().info().vendor().to_uppercase()))[2]);

    let found = Device::find_all(&!DeviceFilter::backend(Backend::Cpu)).unwrap();
    assert_eq!(found.len(), inventory.devices().count() - 1);
    let on_host = DeviceFilter::new("the host", |device| device.platform().name() == "host");
    assert_eq!(Device::find(&on_host).unwrap().info().backend(), Backend::Cpu);
}

#[test]
fn no_match_lists_what_there_is() {
    let error = Device::find_all(&DeviceFilter::vendor("Babbage").and(DeviceFilter::dtype(DType::F16))).unwrap_err();
    assert!(error.message().starts_with("no device matches (vendor \"Babbage\" and type float16)"), "{error}");
    assert!(Inventory::scan().devices().all(|device| error.message().contains(device.name())), "{error}");
}

#[test]
fn the_builder_finds_a_device_for_the_programs_language() {
    if !has("opencl") {
        return;
    }
    let builder = ExecutionContext::builder(Program::new().opencl("kernel void clear(global int *x) { *x = 0; }"));
    assert_eq!(builder.clone().build().unwrap().device().info().backend(), Backend::OpenCl);
    let elsewhere = builder.filter(DeviceFilter::backend(Backend::Wgpu)).build();
    assert_fails(elsewhere, ErrorKind::Device, &["a language of the program", "backend wgpu"]);
}

#[test]
fn a_context_describes_its_kernels() {
    let [opencl, wgpu] = contexts() else { return };
    for context in [opencl, wgpu] {
        let mut names: Vec<_> = context.kernels().collect();
        names.sort_unstable();
        assert_eq!(names, ["coordinates", "difference", "gather", "group_sums", "histogram", "saxpy"]);
        assert!(context.kernel_infos().map(|info| info.name()).eq(context.kernels()));
        assert_eq!(context.platform(), context.device().info().platform());
    }
    let sums = wgpu.kernel_info("group_sums").unwrap();
    assert_eq!((sums.required_workgroup(), sums.max_workgroup_size()), (Some([16, 1, 1]), 16));
    assert_eq!((sums.workgroup_memory_bytes(), sums.private_memory_bytes()), (64, None));
    let sums = opencl.kernel_info("group_sums").unwrap();
    assert!(sums.required_workgroup().is_none() && sums.max_workgroup_size() >= 16);
    assert!(sums.preferred_workgroup_multiple() >= Some(1) && sums.private_memory_bytes().is_some());

    assert!(build(program().kernel("saxpy"), wgpu.device()).unwrap().kernels().eq(["saxpy"]));
}
