//! OpenCL, loaded at run time.

mod adapter;
mod bundle;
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

#[cfg(test)]
thread_local! {
    /// Has the devices that this thread finds build several kernels as one program, as NVIDIA's do.
    pub(crate) static OPENS_WITH_BUNDLES: std::cell::Cell<bool> = const { std::cell::Cell::new(false) };
}
