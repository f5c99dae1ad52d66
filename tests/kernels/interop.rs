//! An application's own wgpu device, and the backends' own objects.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use gridstride::ErrorKind::{Argument, Index, Limit, Shape, Type};
use gridstride::interop::opencl3_0_12::{self as opencl, opencl3};
use gridstride::interop::wgpu_31::{self as interop, wgpu};
use gridstride::{Array, DType, Device, s};
use wgpu::util::DeviceExt;
use wgpu::{BufferUsages, TextureFormat, TextureUsages};

use super::{assert_fails, contexts};
use crate::common::{Random, assert_same, devices, has, upload};

/// A program with a wgpu device of its own.
struct Application {
    gpu: wgpu::Device,
    queue: wgpu::Queue,
}

impl Application {
    fn with_limits(required_limits: wgpu::Limits) -> Self {
        let instance = wgpu::Instance::new(wgpu::InstanceDescriptor::new_without_display_handle_from_env());
        let adapter = pollster::block_on(instance.request_adapter(&Default::default())).unwrap();
        let descriptor = wgpu::DeviceDescriptor { required_limits, ..Default::default() };
        let (gpu, queue) = pollster::block_on(adapter.request_device(&descriptor)).unwrap();
        Self { gpu, queue }
    }

    fn start() -> (Self, Device) {
        let application = Self::with_limits(wgpu::Limits::default());
        let device = interop::adopt(&application.gpu).unwrap();
        (application, device)
    }

    fn buffer(&self, values: &[f32], usage: BufferUsages) -> wgpu::Buffer {
        let contents = bytemuck::cast_slice(values);
        self.gpu.create_buffer_init(&wgpu::util::BufferInitDescriptor { label: None, contents, usage })
    }

    fn texture(&self, [height, width]: [u32; 2], format: TextureFormat, usage: TextureUsages) -> wgpu::Texture {
        self.gpu.create_texture(&wgpu::TextureDescriptor {
            label: None,
            size: wgpu::Extent3d { width, height, depth_or_array_layers: 1 },
            mip_level_count: 1,
            sample_count: 1,
            dimension: wgpu::TextureDimension::D2,
            format,
            usage,
            view_formats: &[],
            texture_binding_view_dimension: None,
        })
    }

    fn read(&self, buffer: &wgpu::Buffer, bytes: u64) -> Vec<f32> {
        let staging = self.buffer(&vec![0.0; bytes as usize / 4], BufferUsages::MAP_READ | BufferUsages::COPY_DST);
        let mut encoder = self.gpu.create_command_encoder(&Default::default());
        encoder.copy_buffer_to_buffer(buffer, 0, &staging, 0, bytes);
        self.queue.submit([encoder.finish()]);
        staging.map_async(wgpu::MapMode::Read, .., Result::unwrap);
        self.gpu.poll(wgpu::PollType::wait_indefinitely()).unwrap();
        bytemuck::pod_collect_to_vec(&staging.get_mapped_range(..).unwrap())
    }

    /// Draws a point of value 1 at each vertex.
    fn draw_points(&self, vertices: &wgpu::Buffer, count: u32, target: &wgpu::Texture) {
        let source = "@vertex fn place(@location(0) p: vec2f) -> @builtin(position) vec4f { return vec4(p, 0.0, 1.0); }
            @fragment fn paint() -> @location(0) vec4f { return vec4(1.0); }";
        let source = wgpu::ShaderSource::Wgsl(source.into());
        let module = &self.gpu.create_shader_module(wgpu::ShaderModuleDescriptor { label: None, source });
        let attributes = &wgpu::vertex_attr_array![0 => Float32x2];
        let buffers = &[Some(wgpu::VertexBufferLayout { array_stride: 8, step_mode: Default::default(), attributes })];
        let targets = &[Some(target.format().into())];
        let pipeline = self.gpu.create_render_pipeline(&wgpu::RenderPipelineDescriptor {
            label: None,
            layout: None,
            vertex: wgpu::VertexState { module, entry_point: None, compilation_options: Default::default(), buffers },
            fragment: Some(wgpu::FragmentState {
                module,
                entry_point: None,
                compilation_options: Default::default(),
                targets,
            }),
            primitive: wgpu::PrimitiveState { topology: wgpu::PrimitiveTopology::PointList, ..Default::default() },
            depth_stencil: None,
            multisample: Default::default(),
            multiview_mask: None,
            cache: None,
        });
        let view = &target.create_view(&Default::default());
        let colour =
            wgpu::RenderPassColorAttachment { view, depth_slice: None, resolve_target: None, ops: Default::default() };
        let mut encoder = self.gpu.create_command_encoder(&Default::default());
        let mut pass = encoder.begin_render_pass(&wgpu::RenderPassDescriptor {
            color_attachments: &[Some(colour)],
            ..Default::default()
        });
        pass.set_pipeline(&pipeline);
        pass.set_vertex_buffer(0, vertices.slice(..));
        pass.draw(0..count, 0..1);
        drop(pass);
        self.queue.submit([encoder.finish()]);
    }
}

const SHAREABLE: BufferUsages = BufferUsages::STORAGE.union(BufferUsages::COPY_SRC);

#[test]
fn an_application_renders_from_a_result_with_no_host_transfer() {
    if !has("wgpu") {
        return;
    }
    let (application, device) = Application::start();
    let cells = application.buffer(&[0.0, 0.0, 2.0, 1.0], SHAREABLE);
    let centres = (interop::from_buffer(&device, &cells, [2, 2], DType::F32) + 0.5) / 2.0 - 1.0;
    let vertices = interop::to_buffer(&centres).unwrap();
    let target =
        application.texture([4, 4], TextureFormat::R8Unorm, TextureUsages::RENDER_ATTACHMENT | TextureUsages::COPY_SRC);
    application.draw_points(vertices.buffer(), 2, &target);

    let picture = interop::to_buffer(&(interop::from_texture(&device, &target).flip(0) / 255.0)).unwrap();
    let mut want = [0.0; 16];
    (want[0], want[4 + 2]) = (1.0, 1.0);
    assert_eq!(application.read(picture.buffer(), picture.size()), want);
    assert_eq!((device.counters().bytes_uploaded, device.counters().bytes_downloaded), (0, 0));
}

#[test]
fn buffers_pass_both_ways_uncopied_and_keep_their_values() {
    if !has("wgpu") {
        return;
    }
    let (application, device) = Application::start();
    let theirs = application.buffer(&[1.0, 2.0, 3.0, 4.0], SHAREABLE);
    let mut x = interop::from_buffer(&device, &theirs, [4], DType::F32);
    assert_eq!(interop::to_buffer(&x).unwrap().buffer(), &theirs);
    assert_eq!((device.counters().launches, device.counters().bytes_in_use), (0, 0));

    x.set(s![0], 9.0).unwrap();
    let ours = interop::to_buffer(&x).unwrap();
    x.set(s![1], 8.0).unwrap();
    assert_eq!(x.to_vec::<f32>().unwrap(), [9.0, 8.0, 3.0, 4.0]);
    drop(x);
    // These would take a buffer that had gone back to the pool.
    let _others = [(); 4].map(|()| Array::from_slice(&device, [4], &[0.0_f32; 4]));
    assert_eq!(application.read(&theirs, 16), [1.0, 2.0, 3.0, 4.0]);
    assert_eq!(application.read(ours.buffer(), ours.size()), [9.0, 2.0, 3.0, 4.0]);
}

#[test]
fn a_buffer_that_kernels_cannot_bind_is_copied_on_the_device() {
    if !has("wgpu") {
        return;
    }
    let (application, device) = Application::start();
    for (values, usage) in [(&[1.0, 2.0, 3.0][..], SHAREABLE), (&[1.0, 2.0, 3.0, 4.0], BufferUsages::COPY_SRC)] {
        let x = interop::from_buffer(&device, &application.buffer(values, usage), [3], DType::F32);
        assert_eq!((x * 2.0).to_vec::<f32>().unwrap(), [2.0, 4.0, 6.0]);
    }
    let none = interop::from_buffer(&device, &application.buffer(&[], SHAREABLE), [0], DType::F32);
    assert_eq!(interop::to_buffer(&none).unwrap().size(), 0);
    assert_eq!(device.counters().bytes_uploaded, 0);
}

#[test]
fn textures_pass_both_ways() {
    if !has("wgpu") {
        return;
    }
    let (application, device) = Application::start();
    let formats = [
        (TextureFormat::Rgba8UnormSrgb, DType::U8, 4),
        (TextureFormat::R8Uint, DType::U8, 1),
        (TextureFormat::Rg16Float, DType::F16, 2),
        (TextureFormat::Rgba32Float, DType::F32, 4),
    ];
    for (format, dtype, channels) in formats {
        for width in [5, 256] {
            let texture = application.texture([3, width], format, TextureUsages::COPY_SRC | TextureUsages::COPY_DST);
            let values = Random(5).array(&[3, width as usize, channels], dtype);
            interop::to_texture(&upload(&device, &values, dtype), &texture).unwrap();
            assert_same(&interop::from_texture(&device, &texture), &values, &format!("{format:?}"));
        }
    }
}

#[test]
fn what_cannot_be_shared_is_refused_without_troubling_the_application() {
    if !has("wgpu") {
        return;
    }
    let (application, device) = Application::start();
    let import = |buffer: &wgpu::Buffer, len, dtype| interop::from_buffer(&device, buffer, [len], dtype).check();
    let buffer = application.buffer(&[0.0; 4], SHAREABLE);
    assert_fails(import(&buffer, 5, DType::F32), Shape, &["from_buffer", "needs 20 bytes", "has 16"]);
    assert_fails(import(&buffer, 4, DType::Bool), Type, &["bool"]);
    assert_fails(import(&buffer, 2, DType::F64), Type, &["float64"]);
    assert_fails(import(&application.buffer(&[0.0], BufferUsages::STORAGE), 1, DType::F32), Argument, &["COPY_SRC"]);
    assert_fails(import(&Application::start().0.buffer(&[0.0; 4], SHAREABLE), 4, DType::F32), Argument, &["Device"]);
    buffer.destroy();
    assert_fails(import(&buffer, 4, DType::F32), Argument, &["destroyed"]);

    let (x, elsewhere) = (Array::ones(&device, [2, 2], DType::F32), Array::ones(&devices()[0], [2, 2], DType::F32));
    let texture = |size, format| application.texture(size, format, TextureUsages::COPY_DST);
    assert_fails(interop::to_texture(&x, &texture([2, 3], TextureFormat::R32Float)), Shape, &["[2, 3, 1]"]);
    assert_fails(interop::to_texture(&x, &texture([2, 2], TextureFormat::R8Unorm)), Type, &["uint8"]);
    assert_fails(interop::to_texture(&x, &texture([2, 2], TextureFormat::Rgb10a2Unorm)), Type, &["Rgb10a2Unorm"]);
    assert_fails(
        interop::from_texture(&device, &texture([2, 2], TextureFormat::R8Unorm)).check(),
        Argument,
        &["COPY_SRC"],
    );
    assert_fails(interop::to_buffer(&elsewhere), Argument, &["to_buffer", "not a wgpu device"]);
    assert_fails(interop::to_buffer(&x.take(&Array::from_slice(&device, [1], &[5]), 0)), Index, &["take"]);
    assert_eq!(x.sum(..).item::<f32>().unwrap(), 4.0);

    let weak = Application::with_limits(wgpu::Limits::downlevel_defaults());
    assert_fails(interop::adopt(&weak.gpu), Limit, &["must be at least"]);
    let Application { gpu, queue } = Application::with_limits(wgpu::Limits::default());
    drop(queue);
    assert_fails(interop::adopt(&gpu), Argument, &["queue has been dropped"]);
}

#[test]
fn the_application_keeps_its_handlers_and_a_loss_is_an_error() {
    if !has("wgpu") {
        return;
    }
    let (application, calls) = (Application::with_limits(wgpu::Limits::default()), Arc::new(AtomicUsize::new(0)));
    let (errors, losses) = (calls.clone(), calls.clone());
    application.gpu.on_uncaptured_error(Arc::new(move |_| _ = errors.fetch_add(1, Ordering::Relaxed)));
    application.gpu.set_device_lost_callback(move |_, _| _ = losses.fetch_add(100, Ordering::Relaxed));
    let device = interop::adopt(&application.gpu).unwrap();
    let x = Array::from_slice(&device, [1], &[1.0_f32]);

    application.texture([0, 0], TextureFormat::R8Unorm, TextureUsages::COPY_DST);
    application.gpu.destroy();
    _ = application.gpu.poll(wgpu::PollType::wait_indefinitely());
    assert_eq!(calls.load(Ordering::Relaxed), 101);
    assert_fails((&x + 1.0).item::<f32>(), gridstride::ErrorKind::Device, &["lost"]);
    assert_fails(device.wait(), gridstride::ErrorKind::Device, &["lost"]);
}

#[test]
fn the_raw_objects_belong_together() {
    use opencl3::command_queue::{CL_QUEUE_CONTEXT, CL_QUEUE_DEVICE, get_command_queue_info};
    use opencl3::kernel::{CL_KERNEL_PROGRAM, get_kernel_info};

    let [cl, wgsl] = contexts() else { return };
    let (queue, kernel) = (opencl::queue(cl.device()).unwrap(), opencl::kernel(cl, "saxpy").unwrap());
    let of_queue = |question| get_command_queue_info(queue, question).unwrap().to_ptr();
    assert_eq!(of_queue(CL_QUEUE_CONTEXT), opencl::context(cl.device()).unwrap() as isize);
    assert_eq!(of_queue(CL_QUEUE_DEVICE), opencl::device(cl.device()).unwrap() as isize);
    assert_eq!(get_kernel_info(kernel, CL_KERNEL_PROGRAM).unwrap().to_ptr(), opencl::program(cl).unwrap() as isize);
    assert_fails(opencl::program(wgsl), Argument, &["not an OpenCL device"]);

    assert_eq!(interop::device(wgsl.device()).unwrap().adapter_info().name, wgsl.device().info().name());
    assert!(pollster::block_on(interop::module(wgsl).unwrap().get_compilation_info()).messages.is_empty());
    assert_ne!(interop::pipeline(wgsl, "saxpy").unwrap(), interop::pipeline(wgsl, "gather").unwrap());
    assert_fails(interop::queue(cl.device()), Argument, &["not a wgpu device"]);
}
