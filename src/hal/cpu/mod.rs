//! The host's processor, through Rayon.

mod adapter;
mod device;

pub(crate) use adapter::adapters;
pub(crate) use device::Cpu;
