//! OpenCL, loaded at run time.

mod adapter;
mod compiler;
mod device;
pub(crate) mod disk_cache;
mod objects;
mod program;
mod signature;

pub(crate) use adapter::adapters;
