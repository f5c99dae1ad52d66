//! What a device offers beyond plain WebGPU and OpenCL 1.2.

/// The extras that kernels may use. The default is none.
#[derive(Clone, Copy, Debug, Default)]
#[allow(dead_code, reason = "only GPU backends use it")]
pub(crate) struct Features {
    /// Whether the device is held to what a browser offers, with all of a browser's checks in its kernels.
    pub plain: bool,
    /// The fewest and the most threads in a subgroup, if WGSL's subgroup built-ins work. They need no `enable`.
    pub subgroup_sizes: Option<[usize; 2]>,
}
