//! OpenCL, loaded at run time.

mod adapter;
mod device;
mod objects;

pub(crate) use adapter::adapters;
