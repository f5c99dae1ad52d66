//! The host's processor, through Rayon.

mod adapter;
#[cfg(not(target_arch = "wasm32"))]
mod crew;
mod device;

pub(crate) use adapter::adapters;
pub(crate) use device::Cpu;
