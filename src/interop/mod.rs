//! The backends' own objects. Each module is behind the feature of its name, which carries the version of the crate
//! whose types it uses, so a later version can be added beside it.

#[cfg(all(feature = "opencl3-0_12", not(target_arch = "wasm32")))]
pub mod opencl3_0_12;
#[cfg(feature = "wgpu-30")]
pub mod wgpu_30;
#[cfg(feature = "wgpu-31")]
pub mod wgpu_31;
