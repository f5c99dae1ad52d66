//! `gridstride._native`, which is private to the Python package. `gridstride/_native.pyi` describes it.

#![deny(unsafe_code)]

mod array;
mod base;
mod call;
mod declarations;
mod device;
mod dtype;
mod errors;
mod fork;
mod promotion;
mod subscript;
mod transforms;
mod values;
mod waiting;
mod wgsl;

#[pyo3::pymodule]
mod _native {
    #[pymodule_export]
    use crate::{
        array::{Handle, evaluate, explain, may_share_memory, upload},
        call::call,
        device::{DeviceHandle, device_names, set_default_device},
        fork::{after_fork, is_forked},
        promotion::result_type,
        transforms::{Compiled, jvp, value_and_grad, vmap},
        values::device_among,
        wgsl::{apply, define},
    };

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");
}
