//! Finds, describes and opens adapters.

use super::wgpu::Features;

use super::batch::MAX_PARAMETER_BYTES;
use super::description::description;
use super::device::Wgpu;
use super::objects::Gpu;
use super::wgpu;
use crate::error::{Result, ensure, error};
use crate::hal::{self, Adapter, Backend, DeviceInfo, DeviceKind, MAX_THREADS};

/// Set to 1, this holds native devices to a browser's features and checks. Their size limits stay.
const PLAIN: &str = "GRIDSTRIDE_PLAIN_WEBGPU";
const NVIDIA: u32 = 0x10de;

pub(crate) async fn adapters() -> Result<Vec<Adapter>> {
    let compiled_in = !wgpu::Instance::enabled_backend_features().is_empty();
    ensure!(compiled_in, Device, "wgpu has no backend for this platform");
    let instance = wgpu::Instance::new(wgpu::InstanceDescriptor::new_without_display_handle_from_env());
    let mut found = if cfg!(target_arch = "wasm32") {
        // A browser offers one adapter per request.
        let options = wgpu::RequestAdapterOptions {
            power_preference: wgpu::PowerPreference::HighPerformance,
            ..Default::default()
        };
        vec![
            instance
                .request_adapter(&options)
                .await
                .map_err(|_| error!(Device, "the browser offers no WebGPU adapter"))?,
        ]
    } else {
        instance.enumerate_adapters(wgpu::Backends::all()).await
    };
    ensure!(!found.is_empty(), Device, "no Vulkan, Metal or DX12 driver offers a device");
    found.retain(|adapter| adapter.limits().max_compute_invocations_per_workgroup as usize >= MAX_THREADS);
    ensure!(!found.is_empty(), Device, "no adapter allows workgroups of {MAX_THREADS}");
    let plain = cfg!(target_arch = "wasm32") || std::env::var_os(PLAIN).is_some_and(|value| value == "1");
    let offer = |(index, adapter): (usize, &wgpu::Adapter)| {
        let (about, adapter) = (adapter.get_info(), adapter.clone());
        let siblings = found.iter().filter(|other| other.get_info().backend == about.backend).count();
        let info = describe(about, &adapter.limits(), extras(&adapter, plain), [index, siblings], plain);
        #[cfg(not(target_arch = "wasm32"))]
        let info = with_matrix_units(info, adapter.features(), || adapter.cooperative_matrix_properties());
        Adapter::new(info, |info| open(adapter, info))
    };
    Ok(found.iter().enumerate().map(offer).collect())
}

/// The optional features that the device is opened with.
fn extras(adapter: &wgpu::Adapter, plain: bool) -> Features {
    let wanted = Features::SHADER_I16 | Features::SHADER_INT64 | Features::SHADER_F64 | Features::SUBGROUP;
    let for_users = Features::SHADER_F16 | Features::SHADER_FLOAT32_ATOMIC | Features::SHADER_INT64_ATOMIC_ALL_OPS;
    if plain { Features::empty() } else { adapter.features() & (wanted | for_users) }
}

pub(super) fn describe(
    about: wgpu::AdapterInfo,
    limits: &wgpu::Limits,
    extras: Features,
    [index, siblings]: [usize; 2],
    plain: bool,
) -> DeviceInfo {
    let [has_i64, has_f64] = [Features::SHADER_INT64, Features::SHADER_F64].map(|feature| extras.contains(feature));
    let subgroup_sizes = [about.subgroup_min_size as usize, about.subgroup_max_size as usize];
    let many_registers = about.vendor == NVIDIA;
    DeviceInfo {
        backend: Backend::Wgpu,
        index,
        description: description(&about, extras, limits, siblings).into(),
        name: if about.name.is_empty() { "WebGPU adapter".into() } else { about.name },
        driver: format!("{} {} {}", about.backend, about.driver, about.driver_info).trim().into(),
        kind: match about.device_type {
            wgpu::DeviceType::DiscreteGpu => DeviceKind::Discrete,
            wgpu::DeviceType::Cpu => DeviceKind::Emulated,
            _ => DeviceKind::Integrated,
        },
        dtypes: DeviceInfo::gpu_dtypes(has_i64, has_f64, limits.max_compute_workgroup_storage_size as usize),
        max_buffer_bytes: limits.max_buffer_size.min(limits.max_storage_buffer_binding_size) & !15,
        // The parameter block counts as a buffer too.
        max_bindings: (limits.max_storage_buffers_per_shader_stage)
            .min(limits.max_buffers_and_acceleration_structures_per_shader_stage.saturating_sub(1))
            as usize,
        max_parameter_bytes: MAX_PARAMETER_BYTES,
        max_workgroup_size: limits.max_compute_invocations_per_workgroup as usize,
        workgroup_memory_bytes: limits.max_compute_workgroup_storage_size as usize,
        compute_units: None,
        features: hal::Features {
            plain,
            many_registers,
            exact_halves: about.vendor == NVIDIA && about.backend == wgpu::Backend::Vulkan && !plain,
            fits_tall_tiles: false,
            translates_all: false,
            atomic_bytes: true,
            atomic_halves: !extras.contains(Features::SHADER_I16),
            wide_atomics: extras.contains(Features::SHADER_INT64_ATOMIC_ALL_OPS),
            compiles_together: true,
            builds_one_at_a_time: false,
            matrix_units: None,
            subgroup_sizes: extras.contains(Features::SUBGROUP).then_some(subgroup_sizes),
        },
    }
}

/// Notes cooperative matrices, if the kernels can use them. Those lay a workgroup out by the size of its subgroups,
/// which therefore must not vary, and address matrices in ways that only SPIR-V has. An emulator gains nothing
/// from them, and takes ten seconds to compile them. Version 30 has no `bitcast` from words to halves, which they need.
#[cfg(not(target_arch = "wasm32"))]
pub(super) fn with_matrix_units(
    mut info: DeviceInfo,
    features: Features,
    shapes: impl FnOnce() -> Vec<wgpu::CooperativeMatrixProperties>,
) -> DeviceInfo {
    use self::wgpu::CooperativeScalarType::{F16, F32};
    let offered = features.contains(Features::EXPERIMENTAL_COOPERATIVE_MATRIX | Features::SHADER_F16)
        && super::super::VERSION > 30
        && info.platform().name() == wgpu::Backend::Vulkan.to_str()
        && info.kind != DeviceKind::Emulated
        && info.workgroup_memory_bytes >= 24 << 10;
    if let Some(subgroup) = info.features.subgroup_size()
        && offered
    {
        let shapes = shapes();
        let has = |block: u32| {
            shapes.iter().any(|shape| {
                [shape.m_size, shape.n_size, shape.k_size] == [block; 3] && (shape.ab_type, shape.cr_type) == (F16, F32)
            })
        };
        let block =
            [16, 8].into_iter().find(|&block| (block..=block * block / 4).contains(&subgroup) && has(block as u32));
        info.features.matrix_units = block.map(|block| hal::MatrixUnits::Cooperative { block, subgroup });
    }
    info
}

async fn open(adapter: wgpu::Adapter, info: DeviceInfo) -> Result<Wgpu> {
    let required_features = extras(&adapter, info.features.plain);
    let mut descriptor =
        wgpu::DeviceDescriptor { required_features, required_limits: adapter.limits(), ..Default::default() };
    if cfg!(not(target_arch = "wasm32")) && !info.features.plain {
        descriptor.required_features |= adapter.features() & Features::TIMESTAMP_QUERY;
    }
    if info.features.matrix_units.is_some() {
        descriptor.required_features |= Features::EXPERIMENTAL_COOPERATIVE_MATRIX;
        // SAFETY: the feature is experimental in that wgpu may not catch its misuse. Our kernel keeps each matrix
        // aligned and inside its array, and users' shaders may not have any.
        descriptor.experimental_features = unsafe { wgpu::ExperimentalFeatures::enabled() };
    }
    #[cfg(target_arch = "wasm32")]
    let request = hal::old_browsers::with_known_limits(|| adapter.request_device(&descriptor));
    #[cfg(not(target_arch = "wasm32"))]
    let request = adapter.request_device(&descriptor);
    let (device, queue) = request.await.map_err(|cause| error!(Device, "{cause}"))?;
    Wgpu::new(Gpu::new(device, queue), info)
}
