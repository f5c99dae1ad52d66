//! The wgpu backend on version 30, and what that version has of its own.

#[path = "wgpu/mod.rs"]
#[allow(clippy::duplicate_mod, reason = "it is compiled once for each version")]
#[cfg_attr(feature = "wgpu", allow(dead_code, unused_imports, reason = "version 31 finds the devices"))]
mod backend;

use std::borrow::Cow;

#[cfg(not(feature = "wgpu"))]
pub(crate) use backend::adapters;
pub(crate) use backend::foreign::{Raw, adopt};
use wgpu30 as wgpu;

const VERSION: u32 = 30;

fn wgsl(text: &str) -> Cow<'_, str> {
    super::wgsl_for_version_30(text).into()
}

fn submit(queue: &wgpu::Queue, commands: Option<wgpu::CommandBuffer>) -> Option<wgpu::SubmissionIndex> {
    Some(queue.submit(commands))
}

/// This version cannot be asked. An application's device shows its loss when a read or a wait fails.
#[cfg(not(target_arch = "wasm32"))]
fn is_lost(_: &wgpu::Device) -> bool {
    false
}
