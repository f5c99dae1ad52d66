//! The wgpu backend on version 31, and what that version has of its own.

#[path = "wgpu/mod.rs"]
mod backend;

use std::borrow::Cow;

use ::wgpu;
pub(crate) use backend::adapters;
#[cfg(feature = "wgpu-31")]
pub(crate) use backend::foreign::{Raw, adopt};

#[cfg(any(not(target_arch = "wasm32"), feature = "wgpu-30", feature = "wgpu-31"))]
const VERSION: u32 = 31;

fn wgsl(text: &str) -> Cow<'_, str> {
    text.into()
}

fn submit(queue: &wgpu::Queue, commands: Option<wgpu::CommandBuffer>) -> Option<wgpu::SubmissionIndex> {
    queue.submit(commands)
}

/// Whether an application's device is known to be lost. It reports that to the application.
#[cfg(not(target_arch = "wasm32"))]
fn is_lost(device: &wgpu::Device) -> bool {
    cfg!(feature = "wgpu-31") && device.as_core().is_some_and(|device| !device.is_valid())
}
