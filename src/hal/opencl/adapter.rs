//! Finds and describes the devices of every platform.

use std::sync::Mutex;

use opencl3::device::{CL_DEVICE_TYPE_ALL, CL_DEVICE_TYPE_CPU, Device};
use opencl3::error_codes::{CL_PLATFORM_NOT_FOUND_KHR, ClError, DLOPEN_RUNTIME_LOAD_FAILED};
use opencl3::platform::{Platform, get_platforms};

use super::device::OpenCl;
use super::objects::failure;
use crate::error::{Result, ensure, error};
use crate::hal::description::{Description, vendor_name};
use crate::hal::{Adapter, Backend, DeviceInfo, DeviceKind, MIN_THREADS, PlatformInfo, Profile};
use crate::sync::lock;

/// OpenCL bounds the bytes of a kernel's arguments, not their number. This many leave room for the parameters.
const BINDINGS: usize = 24;
/// Set, it has every kernel translated from WGSL, to compare the translation with the kernels in OpenCL C.
const TRANSLATE_ALL: &str = "GRIDSTRIDE_OPENCL_FROM_WGSL";

pub(crate) fn adapters() -> Result<Vec<Adapter>> {
    // Loaders and drivers start up in the first listing, and not all of them guard that against other threads.
    static LISTING: Mutex<()> = Mutex::new(());
    let _listing = lock(&LISTING);

    let platforms = get_platforms().map_err(|ClError(code)| match code {
        DLOPEN_RUNTIME_LOAD_FAILED => error!(Device, "no OpenCL loader is installed"),
        CL_PLATFORM_NOT_FOUND_KHR => error!(Device, "the OpenCL loader found no platform; no driver is installed"),
        _ => failure(code),
    })?;
    let mut adapters = Vec::new();
    let mut reason = error!(Device, "no OpenCL platform has a device");
    for (place, platform) in platforms.into_iter().enumerate() {
        let devices = platform.get_devices(CL_DEVICE_TYPE_ALL).unwrap_or_default();
        let platform = describe_platform(platform, place, devices.len());
        for device in devices.into_iter().map(Device::new) {
            match describe(&platform, device, adapters.len()).map_err(|ClError(code)| failure(code)).and_then(usable) {
                Ok(info) => adapters.push(Adapter::new(info, move |info| async move { OpenCl::open(device, info) })),
                Err(error) => reason = error,
            }
        }
    }
    if adapters.is_empty() { Err(reason) } else { Ok(adapters) }
}

fn usable(info: DeviceInfo) -> Result<DeviceInfo> {
    let threads = info.max_workgroup_size;
    ensure!(
        threads >= MIN_THREADS,
        Device,
        "{} allows work-groups of {threads}, and {MIN_THREADS} are needed",
        info.name
    );
    Ok(info)
}

/// Answers that no kernel depends on are optional, here and in `description`.
fn describe_platform(platform: Platform, index: usize, device_count: usize) -> PlatformInfo {
    let embedded = platform.profile().is_ok_and(|profile| profile == "EMBEDDED_PROFILE");
    PlatformInfo {
        index,
        name: platform.name().unwrap_or_default(),
        vendor: platform.vendor().unwrap_or_default(),
        version: platform.version().unwrap_or_default(),
        profile: if embedded { Profile::Embedded } else { Profile::Full },
        extensions: names(platform.extensions()),
        device_count,
    }
}

fn description(platform: &PlatformInfo, device: Device) -> Description {
    let known = device.vendor_id().ok().and_then(vendor_name);
    Description {
        platform: platform.clone(),
        vendor: known.map_or_else(|| device.vendor().unwrap_or_default(), String::from),
        version: device.version().unwrap_or_default(),
        driver_version: device.driver_version().unwrap_or_default(),
        extensions: names(device.extensions()),
        built_in_kernels: names(device.built_in_kernels()),
        has_images: device.image_support().unwrap_or(false),
        preferred_float_vector_width: device.max_preferred_vector_width_float().ok(),
        max_clock_megahertz: device.max_clock_frequency().ok(),
        memory_bytes: device.global_mem_size().ok(),
        max_workgroup_extents: device.max_work_item_sizes().unwrap_or_default(),
    }
}

fn names(list: opencl3::Result<String>) -> Vec<String> {
    list.unwrap_or_default().split([' ', ';']).filter(|name| !name.is_empty()).map(String::from).collect()
}

fn describe(platform: &PlatformInfo, device: Device, index: usize) -> opencl3::Result<DeviceInfo> {
    let kind = if device.dev_type()? & CL_DEVICE_TYPE_CPU != 0 {
        DeviceKind::Emulated
    } else if device.host_unified_memory().unwrap_or(false) {
        DeviceKind::Integrated
    } else {
        DeviceKind::Discrete
    };
    let first_side = device.max_work_item_sizes()?.first().copied().unwrap_or(1);
    let has_i64 = device.profile()? == "FULL_PROFILE" || device.extensions()?.contains("cles_khr_int64");
    let has_f64 = device.extensions()?.contains("cl_khr_fp64");
    let workgroup_memory_bytes = device.local_mem_size()? as usize;
    let mut features = super::nvidia::features(device);
    features.wide_atomics = device.extensions()?.contains("cl_khr_int64_base_atomics");
    // An emulator does most of its compiling at the first launch.
    features.compiles_together = kind != DeviceKind::Emulated;
    #[cfg(test)]
    if super::OPENS_WITH_BUNDLES.get() {
        (features.compiles_together, features.builds_one_at_a_time) = (true, true);
    }
    if std::env::var_os(TRANSLATE_ALL).is_some() {
        // Matrix units are reached through PTX, which WGSL cannot hold.
        (features.translates_all, features.matrix_units) = (true, None);
    }
    Ok(DeviceInfo {
        backend: Backend::OpenCl,
        index,
        name: device.name()?.trim().into(),
        driver: format!("{} {}", platform.name(), device.driver_version()?),
        kind,
        dtypes: DeviceInfo::gpu_dtypes(has_i64, has_f64, workgroup_memory_bytes),
        max_buffer_bytes: device.max_mem_alloc_size()? & !15,
        max_bindings: BINDINGS,
        max_parameter_bytes: device.max_parameter_size()?.min(4096).saturating_sub(BINDINGS * size_of::<u64>()),
        max_workgroup_size: device.max_work_group_size()?.min(first_side),
        workgroup_memory_bytes,
        compute_units: Some(device.max_compute_units()?),
        description: description(platform, device).into(),
        features,
    })
}
