//! OpenCL, loaded at run time.

mod adapter;
mod compiler;
mod device;
#[cfg(feature = "opencl3-0_12")]
mod foreign;
mod nvidia;
mod objects;
mod program;
mod queue;
mod relay;
mod signature;
mod source;
mod translated;

pub(crate) use adapter::adapters;
#[cfg(feature = "opencl3-0_12")]
pub(crate) use foreign::Raw;
