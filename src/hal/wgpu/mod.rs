//! wgpu: Vulkan, Metal and DX12 natively, and WebGPU in a browser.

mod adapter;
mod batch;
#[cfg(not(target_arch = "wasm32"))]
mod bulk;
mod description;
mod device;
#[cfg(feature = "wgpu-31")]
mod foreign;
mod groups;
mod objects;
#[cfg(not(target_arch = "wasm32"))]
mod program;
mod staging;
mod submitter;
#[cfg(all(feature = "web", target_arch = "wasm32"))]
pub(super) mod textures;

pub(crate) use adapter::adapters;
#[cfg(feature = "wgpu-31")]
pub(crate) use foreign::{Raw, adopt};
