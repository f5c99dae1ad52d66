//! wgpu: Vulkan, Metal and DX12 natively, and WebGPU in a browser.

mod adapter;
mod batch;
mod device;
mod objects;
#[cfg(all(feature = "web", target_arch = "wasm32"))]
pub(super) mod textures;

pub(crate) use adapter::adapters;
