//! wgpu: Vulkan, Metal and DX12 natively, and WebGPU in a browser.

mod adapter;
mod batch;
mod device;
mod objects;

pub(crate) use adapter::adapters;
