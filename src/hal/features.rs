//! What a device offers beyond plain WebGPU and OpenCL 1.2.

use crate::dtype::{DType, Packing};

/// The extras that kernels may use. The default is none.
#[derive(Clone, Copy, Debug, Default)]
#[allow(dead_code, reason = "only GPU backends use it")]
pub(crate) struct Features {
    /// Whether the device is held to what a browser offers, with all of a browser's checks in its kernels.
    pub plain: bool,
    /// The fewest and the most threads in a subgroup, if WGSL's subgroup built-ins work. They need no `enable`.
    pub subgroup_sizes: Option<[usize; 2]>,
    /// Whether a thread can have 255 registers, as on every card of NVIDIA's.
    pub many_registers: bool,
    /// Whether the compiler keeps the sums of a tile with more rows than columns in those registers.
    pub fits_tall_tiles: bool,
    /// Whether kernels that have OpenCL C of their own are translated from WGSL all the same.
    pub translates_all: bool,
    /// Whether WGSL's `pack2x16float` and its inverse round to even and keep subnormals, infinities and NaN.
    pub exact_halves: bool,
    /// Whether bytes, and halves, share a word of WGSL's, so that only atomics can store one alone.
    pub atomic_bytes: bool,
    pub atomic_halves: bool,
    /// Whether atomics add 64-bit integers in a buffer.
    pub wide_atomics: bool,
    /// Whether several kernels compile faster together than one after another.
    pub compiles_together: bool,
    /// Whether the driver's compiler holds a lock, so that threads gain nothing.
    pub builds_one_at_a_time: bool,
    pub matrix_units: Option<MatrixUnits>,
}

impl Features {
    /// The threads of every subgroup, if kernels may count on one number.
    pub fn subgroup_size(&self) -> Option<usize> {
        self.subgroup_sizes.and_then(|[fewest, most]| (fewest == most).then_some(most))
    }

    pub fn stores_by_atomics(&self, dtype: DType) -> bool {
        match dtype.facts().packing {
            Packing::None => false,
            Packing::Bytes => self.atomic_bytes,
            Packing::Halves(_) => self.atomic_halves,
        }
    }
}

/// The way to a device's units for products of halves with sums in `f32`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[allow(dead_code, reason = "only native GPU backends use it")]
pub(crate) enum MatrixUnits {
    /// WGSL's cooperative matrices of `f16`, of this extent, among so many threads.
    Cooperative { block: usize, subgroup: usize },
    /// `mma` in inline PTX.
    Warps,
    /// Also `wgmma`, after [`HOPPER_ONLY`].
    Warpgroups,
}

/// Starts a line of inline PTX that only the target `sm_90a` has. NVIDIA's OpenCL compiler cannot be given that target,
/// so the line passes it as a comment, and the backend then builds the PTX again.
#[cfg(not(target_arch = "wasm32"))]
pub(crate) const HOPPER_ONLY: &str = "// sm_90a:";
