//! Times a compiled call of many tiny kernels, beside as many launches through the driver alone.
//!
//! `cargo bench --bench launches`. The drivers get a kernel that adds two arrays of 32 by 32, and wgpu gets its bind groups
//! ready-made, in one pass.

use std::ptr::{null, null_mut};
use std::time::Instant;

use gridstride::{Array, Device, compile};
use opencl3::command_queue::CommandQueue;
use opencl3::context::Context;
use opencl3::device::{CL_DEVICE_TYPE_ALL, get_all_devices};
use opencl3::kernel::Kernel;
use opencl3::memory::{Buffer, CL_MEM_READ_WRITE, ClMem};
use opencl3::program::Program;

type Fallible<T = ()> = Result<T, Box<dyn std::error::Error>>;

const LAUNCHES: usize = 256;
const CALLS: usize = 20;
const LEN: usize = 32 * 32;
const TARGET: f64 = 1.2;

/// Microseconds a launch: until one call on an idle device returns, and until many have finished. Both are medians.
fn time(mut call: impl FnMut() -> Fallible, wait: impl Fn() -> Fallible) -> Fallible<[f64; 2]> {
    let mut times = [Vec::new(), Vec::new()];
    for _ in 0..15 {
        let start = Instant::now();
        call()?;
        times[0].push(start.elapsed().as_secs_f64());
        (1..CALLS).try_for_each(|_| call()).and_then(|()| wait())?;
        times[1].push(start.elapsed().as_secs_f64() / CALLS as f64);
    }
    Ok(times.map(|mut times| {
        times.sort_by(f64::total_cmp);
        times[times.len() / 2] * 1e6 / LAUNCHES as f64
    }))
}

fn ours(device: &Device, is_compiled: bool) -> Fallible<[f64; 2]> {
    let y = Array::from_slice(device, [32, 32], &[1.0_f32; LEN]);
    let steps = |x: Array| (0..LAUNCHES).map(|_| &y).try_fold(x, |x, y| Ok(x + y).and_then(|x| x.eval().map(|()| x)));
    let (compiled, mut x) = (compile(steps), y.clone());
    let call = || {
        x = if is_compiled { compiled.call(x.clone()) } else { steps(x.clone()) }?;
        Ok(())
    };
    let times = time(call, || Ok(device.wait()?))?;
    assert_eq!(x.max(..).item::<f32>()?, (1 + 15 * CALLS * LAUNCHES) as f32);
    Ok(times)
}

fn opencl_alone() -> Fallible<[f64; 2]> {
    let context = Context::from_device(&get_all_devices(CL_DEVICE_TYPE_ALL)?[0].into())?;
    let queue = CommandQueue::create_default(&context, 0)?;
    let source = "kernel void add(global const float *a, global const float *b, global float *c) {
        c[get_global_id(0)] = a[get_global_id(0)] + b[get_global_id(0)];
    }";
    let kernel = Kernel::create(&Program::create_and_build_from_source(&context, source, "")?, "add")?;
    // SAFETY: the driver allocates the memory.
    let buffer = || unsafe { Buffer::<f32>::create(&context, CL_MEM_READ_WRITE, LEN, null_mut()) };
    let buffers = [buffer()?, buffer()?, buffer()?];
    let library = cl3::load_library().as_ref().map_err(|_| "OpenCL is missing")?;
    let launch = |turn: usize| -> Fallible {
        for (index, buffer) in (0..).zip([turn % 2, 2, 1 - turn % 2]) {
            // SAFETY: the kernel takes three buffers, and touches one element of each for each thread.
            unsafe { kernel.set_arg(index, &buffers[buffer].get()) }?;
        }
        // `opencl3` would ask for an event, which takes drivers a good part of a launch's time.
        let code =
            library.clEnqueueNDRangeKernel(queue.get(), kernel.get(), 1, null(), &LEN, &256, 0, null(), null_mut());
        if code == Some(0) { Ok(()) } else { Err(format!("the launch failed with {code:?}").into()) }
    };
    time(|| (0..LAUNCHES).try_for_each(launch), || Ok(queue.finish()?))
}

fn wgpu_alone() -> Fallible<[f64; 2]> {
    let options =
        wgpu::RequestAdapterOptions { power_preference: wgpu::PowerPreference::HighPerformance, ..Default::default() };
    let adapter = pollster::block_on(wgpu::Instance::default().request_adapter(&options))?;
    let (device, queue) = pollster::block_on(adapter.request_device(&Default::default()))?;
    let source = "
        @group(0) @binding(0) var<storage, read> a: array<f32>;
        @group(0) @binding(1) var<storage, read> b: array<f32>;
        @group(0) @binding(2) var<storage, read_write> c: array<f32>;
        @compute @workgroup_size(256) fn add(@builtin(global_invocation_id) id: vec3u) { c[id.x] = a[id.x] + b[id.x]; }";
    let module = device.create_shader_module(wgpu::ShaderModuleDescriptor {
        label: None,
        source: wgpu::ShaderSource::Wgsl(source.into()),
    });
    let pipeline = device.create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
        label: None,
        layout: None,
        module: &module,
        entry_point: None,
        compilation_options: Default::default(),
        cache: None,
    });
    let (size, usage) = (4 * LEN as u64, wgpu::BufferUsages::STORAGE);
    let buffers = [(); 3].map(|()| {
        device.create_buffer(&wgpu::BufferDescriptor { label: None, size, usage, mapped_at_creation: false })
    });
    let groups = [[0, 2, 1], [1, 2, 0]].map(|order: [usize; 3]| {
        let entry =
            |(binding, k): (u32, usize)| wgpu::BindGroupEntry { binding, resource: buffers[k].as_entire_binding() };
        let entries: Vec<_> = (0..).zip(order).map(entry).collect();
        device.create_bind_group(&wgpu::BindGroupDescriptor {
            label: None,
            layout: &pipeline.get_bind_group_layout(0),
            entries: &entries,
        })
    });
    let call = || {
        let mut encoder = device.create_command_encoder(&Default::default());
        let mut pass = encoder.begin_compute_pass(&Default::default());
        pass.set_pipeline(&pipeline);
        for turn in 0..LAUNCHES {
            pass.set_bind_group(0, &groups[turn % 2], &[]);
            pass.dispatch_workgroups(LEN as u32 / 256, 1, 1);
        }
        drop(pass);
        queue.submit([encoder.finish()]);
        Ok(())
    };
    time(call, || Ok(device.poll(wgpu::PollType::Wait { submission_index: None, timeout: None }).map(drop)?))
}

fn main() -> Fallible {
    println!(
        "| Device | Until | Plain calls | Compiled | The driver alone | Ratio |\n| --- | --- | ---: | ---: | ---: | ---: |"
    );
    for (name, alone) in [("opencl", opencl_alone()?), ("wgpu", wgpu_alone()?)] {
        let device = Device::open(name)?;
        let (plain, compiled) = (ours(&device, false)?, ours(&device, true)?);
        for (k, until) in ["the call returns", "the work ends"].into_iter().enumerate() {
            let ratio = compiled[k] / alone[k];
            let verdict = format!("{ratio:.2} {} {TARGET}", if ratio <= TARGET { '≤' } else { '>' });
            println!(
                "| {} | {until} | {:.2} | {:.2} | {:.2} | {verdict} |",
                device.info(),
                plain[k],
                compiled[k],
                alone[k]
            );
        }
    }
    Ok(())
}
