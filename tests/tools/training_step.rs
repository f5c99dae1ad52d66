//! Prints the launches of a training step of a deep network, plain and then compiled, and the loss after both.
//! `web/tests/training.test.js` does the same from JavaScript.
//!
//! It runs on the CPU, or given the number of buffers that a browser allows a kernel, on a GPU with that limit.

use std::error::Error;

use gridstride::interop::wgpu_31::{adopt, wgpu};
use gridstride::{Array, DType, Device, Optimizer, Result, compile, value_and_grad};

type Layers = Vec<[Array; 2]>;

fn gradients(layers: &Layers, x: &Array) -> Result<(Array, Layers)> {
    let loss = |layers: &Layers| {
        let y = layers.iter().fold(x.clone(), |y, [weights, bias]| (y.matmul(weights) + bias).tanh());
        (y - x).square().mean(..)
    };
    value_and_grad(loss, layers)
}

async fn gpu(buffers: u32) -> Result<Device, Box<dyn Error>> {
    let adapter = wgpu::Instance::default().request_adapter(&Default::default()).await?;
    let required_limits = wgpu::Limits { max_storage_buffers_per_shader_stage: buffers, ..Default::default() };
    let (gpu, _queue) =
        adapter.request_device(&wgpu::DeviceDescriptor { required_limits, ..Default::default() }).await?;
    Ok(adopt(&gpu)?)
}

fn main() -> Result<(), Box<dyn Error>> {
    let device = match std::env::args().nth(1) {
        Some(buffers) => pollster::block_on(gpu(buffers.parse()?))?,
        None => Device::cpu(),
    };
    let layer = |seed| [Array::normal(&device, [8, 8], seed, DType::F32) * 0.4, Array::zeros(&device, [8], DType::F32)];
    let (mut layers, x): (Layers, _) = ((1..=16).map(layer).collect(), Array::normal(&device, [4, 8], 0, DType::F32));
    x.eval()?;
    let (mut optimizer, compiled) = (Optimizer::adam(), compile(|(layers, x): (Layers, Array)| gradients(&layers, &x)));
    let mut counts = Vec::new();
    for is_compiled in [false, false, false, true, true] {
        let before = device.counters().launches;
        let (_loss, slopes) =
            if is_compiled { compiled.call((layers.clone(), x.clone()))? } else { gradients(&layers, &x)? };
        optimizer.step(&mut layers, &slopes)?;
        counts.push(device.counters().launches - before);
    }
    println!("{} {} {}", counts[2], counts[4], gradients(&layers, &x)?.0.item::<f32>()?);
    Ok(())
}
