//! OpenCL, loaded at run time.

mod adapter;
mod device;
mod objects;
mod program;
mod signature;

pub(crate) use adapter::adapters;
