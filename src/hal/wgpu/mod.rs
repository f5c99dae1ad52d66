//! wgpu: Vulkan, Metal and DX12 natively, and WebGPU in a browser. It is compiled once for each version of wgpu, which
//! the parent module names.

mod adapter;
mod batch;
#[cfg(not(target_arch = "wasm32"))]
mod bulk;
mod commands;
mod description;
mod device;
#[cfg(any(feature = "wgpu-30", feature = "wgpu-31"))]
#[allow(dead_code, reason = "the build may have the interop of the other version alone")]
pub(super) mod foreign;
mod groups;
mod ledger;
mod objects;
#[cfg(not(target_arch = "wasm32"))]
mod program;
mod staging;
#[cfg(not(target_arch = "wasm32"))]
mod stopwatch;
mod submitter;
#[cfg(all(feature = "web", target_arch = "wasm32"))]
mod textures;

pub(crate) use adapter::adapters;

#[cfg(not(target_arch = "wasm32"))]
use super::is_lost;
use super::{submit, wgpu, wgsl};
