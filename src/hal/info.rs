//! What a device is and what it can do.

use std::fmt;
use std::sync::Arc;

use super::description::Description;
use super::{Features, MAX_THREADS, MIN_THREADS};
use crate::dtype::{Capability, DType};
use crate::error::{Result, ensure};

/// What WebGPU guarantees.
const PLAIN_WORKGROUP_MEMORY: usize = 16 << 10;
/// What kernels on 64-bit types may take.
const WIDE_WORKGROUP_MEMORY: usize = 2 * PLAIN_WORKGROUP_MEMORY;

/// The interface through which a device is driven.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Backend {
    /// The host's processor, with no driver.
    Cpu,
    /// OpenCL 1.2 or later.
    OpenCl,
    /// wgpu: Vulkan, Metal, DX12, or WebGPU in a browser.
    Wgpu,
}

impl fmt::Display for Backend {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Cpu => "cpu",
            Self::OpenCl => "opencl",
            Self::Wgpu => "wgpu",
        })
    }
}

/// The class of a device. Those listed first are preferred.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum DeviceKind {
    /// A GPU with memory of its own.
    Discrete,
    /// A GPU that shares the host's memory, or one that does not say.
    Integrated,
    /// The host's processor, driven directly.
    Cpu,
    /// The host's processor behind a GPU interface, such as PoCL or lavapipe.
    Emulated,
}

impl fmt::Display for DeviceKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Discrete => "discrete",
            Self::Integrated => "integrated",
            Self::Cpu => "cpu",
            Self::Emulated => "emulated",
        })
    }
}

/// A device's description and limits.
#[derive(Clone, Debug)]
pub struct DeviceInfo {
    pub(super) backend: Backend,
    pub(super) index: usize,
    pub(super) name: String,
    pub(super) driver: String,
    pub(super) kind: DeviceKind,
    pub(super) dtypes: Vec<DType>,
    pub(super) max_buffer_bytes: u64,
    pub(super) max_bindings: usize,
    pub(super) max_parameter_bytes: usize,
    pub(super) max_workgroup_size: usize,
    pub(super) workgroup_memory_bytes: usize,
    pub(super) compute_units: Option<u32>,
    pub(super) description: Arc<Description>,
    #[allow(dead_code, reason = "only GPU backends use it")]
    pub(crate) features: Features,
}

impl DeviceInfo {
    /// The host's processor.
    pub(crate) fn host() -> Self {
        Self {
            backend: Backend::Cpu,
            index: 0,
            name: format!("{} processor", std::env::consts::ARCH),
            driver: concat!("gridstride ", env!("CARGO_PKG_VERSION")).into(),
            kind: DeviceKind::Cpu,
            dtypes: DType::ALL.into(),
            max_buffer_bytes: isize::MAX as u64 & !15,
            max_bindings: 32,
            max_parameter_bytes: 4096,
            max_workgroup_size: 1,
            workgroup_memory_bytes: 0,
            compute_units: std::thread::available_parallelism().ok().map(|cores| cores.get() as u32),
            description: Description::host().into(),
            features: Features::default(),
        }
    }

    /// The backend that drives it.
    pub fn backend(&self) -> Backend {
        self.backend
    }

    /// Its place among its backend's devices, as in `wgpu:1`.
    pub fn index(&self) -> usize {
        self.index
    }

    /// The name that its driver gives it.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The driver and its version.
    pub fn driver(&self) -> &str {
        &self.driver
    }

    /// Its class.
    pub fn kind(&self) -> DeviceKind {
        self.kind
    }

    /// The element types that it takes: all, except that a GPU may lack `i64` and `f64`, as every browser does.
    pub fn dtypes(&self) -> &[DType] {
        &self.dtypes
    }

    pub(crate) fn ensure_takes(&self, dtype: DType) -> Result<()> {
        ensure!(self.dtypes.contains(&dtype), Type, "the type {dtype} is not supported on {self}");
        Ok(())
    }

    /// The types of a GPU whose driver has or lacks the 64-bit ones.
    #[allow(dead_code, reason = "only GPU backends use it")]
    pub(super) fn gpu_dtypes(has_i64: bool, has_f64: bool, workgroup_memory_bytes: usize) -> Vec<DType> {
        let has_i64 = has_i64 && workgroup_memory_bytes >= WIDE_WORKGROUP_MEMORY;
        let takes = |dtype: &DType| match dtype.facts().needs {
            None => true,
            Some(Capability::Int64) => has_i64,
            Some(Capability::Float64) => has_i64 && has_f64,
        };
        DType::ALL.iter().copied().filter(takes).collect()
    }

    /// The size of the largest array that it can store.
    pub fn max_buffer_bytes(&self) -> u64 {
        self.max_buffer_bytes
    }

    #[cfg(test)]
    pub(crate) fn with_max_buffer_bytes(self, max_buffer_bytes: u64) -> Self {
        Self { max_buffer_bytes, ..self }
    }

    #[cfg(test)]
    pub(crate) fn with_platform_name(mut self, name: &str) -> Self {
        Arc::make_mut(&mut self.description).platform.name = name.into();
        self
    }

    #[cfg(test)]
    pub(crate) fn with_kind(self, kind: DeviceKind) -> Self {
        Self { kind, ..self }
    }

    #[cfg(test)]
    pub(crate) fn without_wide_types(self) -> Self {
        Self { dtypes: Self::gpu_dtypes(false, false, 0), ..self }
    }

    /// The most buffers that one kernel can use.
    pub fn max_bindings(&self) -> usize {
        self.max_bindings
    }

    /// The most threads in a workgroup.
    pub fn max_workgroup_size(&self) -> usize {
        self.max_workgroup_size
    }

    /// The threads that a built-in kernel's workgroup is first planned with.
    pub(crate) fn threads(&self) -> usize {
        match self.backend {
            Backend::Cpu => MAX_THREADS,
            _ => 1 << self.max_workgroup_size.clamp(MIN_THREADS, MAX_THREADS).ilog2(),
        }
    }

    /// The memory that a workgroup's threads can share.
    pub fn workgroup_memory_bytes(&self) -> usize {
        self.workgroup_memory_bytes
    }

    /// What built-in kernels may take of that.
    pub(crate) fn usable_workgroup_memory(&self) -> usize {
        if self.features.plain {
            PLAIN_WORKGROUP_MEMORY
        } else {
            self.workgroup_memory_bytes.max(PLAIN_WORKGROUP_MEMORY)
        }
    }

    /// Its multiprocessors or cores, where the backend can tell.
    pub fn compute_units(&self) -> Option<u32> {
        self.compute_units
    }

    /// The size of the largest parameter block, beside `max_bindings` buffers.
    pub(crate) fn max_parameter_bytes(&self) -> usize {
        self.max_parameter_bytes
    }
}

impl fmt::Display for DeviceInfo {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{} {}", self.backend, self.index, self.name)
    }
}
