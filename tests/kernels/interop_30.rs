//! An application's device of wgpu 30. It shares its code with version 31, so these tests are of what differs.

use gridstride::interop::wgpu_30::{self as interop, wgpu};
use gridstride::{Array, DType, Device, ErrorKind, ExecutionContext, Program};
use wgpu::util::DeviceExt;

use super::assert_fails;
use crate::common::has;

/// With all of the adapter's features.
fn application() -> Option<(wgpu::Device, Device)> {
    if !has("wgpu") {
        return None;
    }
    let instance = wgpu::Instance::new(wgpu::InstanceDescriptor::new_without_display_handle_from_env());
    let adapter = pollster::block_on(instance.request_adapter(&Default::default())).unwrap();
    let descriptor = wgpu::DeviceDescriptor {
        required_features: adapter.features() - wgpu::Features::MAPPABLE_PRIMARY_BUFFERS,
        required_limits: adapter.limits(),
        // SAFETY: the tests use no experimental feature themselves.
        experimental_features: unsafe { wgpu::ExperimentalFeatures::enabled() },
        ..Default::default()
    };
    let (gpu, queue) = pollster::block_on(adapter.request_device(&descriptor)).unwrap();
    let device = interop::adopt(&gpu, &queue).unwrap();
    Some((gpu, device))
}

#[test]
fn buffers_and_textures_pass_with_no_host_transfer() {
    let Some((gpu, device)) = application() else { return };
    let (contents, usage) =
        (bytemuck::cast_slice(&[1.0_f32, 2.0, 3.0, 4.0]), wgpu::BufferUsages::STORAGE | wgpu::BufferUsages::COPY_SRC);
    let buffer = gpu.create_buffer_init(&wgpu::util::BufferInitDescriptor { label: None, contents, usage });
    let texture = gpu.create_texture(&wgpu::TextureDescriptor {
        label: None,
        size: wgpu::Extent3d { width: 2, height: 2, depth_or_array_layers: 1 },
        mip_level_count: 1,
        sample_count: 1,
        dimension: wgpu::TextureDimension::D2,
        format: wgpu::TextureFormat::R32Float,
        usage: wgpu::TextureUsages::COPY_SRC | wgpu::TextureUsages::COPY_DST,
        view_formats: &[],
    });
    interop::to_texture(&interop::from_buffer(&device, &buffer, [2, 2], DType::F32).t(), &texture).unwrap();
    let lent = interop::to_buffer(&(interop::from_texture(&device, &texture) * 10)).unwrap();
    assert_eq!((device.counters().bytes_uploaded, device.counters().bytes_downloaded), (0, 0));
    let back = interop::from_buffer(&device, lent.buffer(), [4], DType::F32);
    assert_eq!(back.to_vec::<f32>().unwrap(), [10.0, 30.0, 20.0, 40.0]);
    assert_eq!(interop::device(&device).unwrap(), &gpu);
}

#[test]
fn wide_types_and_programs_work_as_in_version_31() {
    let Some((_gpu, device)) = application().filter(|(_, device)| device.info().dtypes().contains(&DType::F64)) else {
        return;
    };
    let mut x = Array::from_slice(&device, [2], &[1e-100, 1.0_f64]).log1p();
    let source = "enable wgpu_f64; @group(0) @binding(0) var<storage, read_write> x: array<f64>;
        @compute @workgroup_size(2) fn twice(@builtin(local_invocation_index) i: u32) { x[i] *= 2.0; }";
    let context = ExecutionContext::builder(Program::new().wgsl(source)).device(&device).build().unwrap();
    context.launch("twice").arg("x", &mut x).run([2]).unwrap();
    let got = x.to_vec::<f64>().unwrap();
    assert!(got[0] == 2e-100 && (got[1] - 4_f64.ln()).abs() < 1e-15, "{got:?}");
}

#[test]
fn halves_multiply_without_matrix_units() {
    let Some((_gpu, device)) = application() else { return };
    let x = Array::from_slice(&device, [128, 128], &[0.5_f32; 128 * 128]).astype(DType::F16);
    let product = x.matmul(&x);
    assert!(!product.explain().unwrap().to_string().contains("matrix_units 0.8"));
    assert_eq!(product.astype(DType::F32).to_vec::<f32>().unwrap(), [32.0; 128 * 128]);
}

#[test]
fn a_lost_device_and_one_of_the_other_version_are_errors() {
    let Some((gpu, device)) = application() else { return };
    #[cfg(feature = "wgpu")]
    assert_fails(interop::device(&Device::open("wgpu").unwrap()), ErrorKind::Argument, &["version 30"]);
    let x = Array::from_slice(&device, [2], &[1, 2]);
    gpu.destroy();
    assert_fails((x * 2).to_vec::<i32>(), ErrorKind::Device, &[]);
    assert_fails(device.wait(), ErrorKind::Device, &[]);
}
