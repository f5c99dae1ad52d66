//! What a driver says of its platform and of a device, beyond the limits that the built-in kernels go by.

use super::DeviceInfo;

/// How much of OpenCL a platform offers. The other backends count as full.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Profile {
    /// All of it.
    #[default]
    Full,
    /// The subset for embedded devices.
    Embedded,
}

/// The driver behind some devices: an OpenCL platform, one of wgpu's interfaces such as Vulkan, or the host.
///
/// Text that the backend does not give is empty.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct PlatformInfo {
    pub(super) index: usize,
    pub(super) name: String,
    pub(super) vendor: String,
    pub(super) version: String,
    pub(super) profile: Profile,
    pub(super) extensions: Vec<String>,
    pub(super) device_count: usize,
}

impl PlatformInfo {
    /// A number that tells it from the other platforms of its backend.
    pub fn index(&self) -> usize {
        self.index
    }

    /// Its name, such as `NVIDIA CUDA` or `vulkan`.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Who makes it.
    pub fn vendor(&self) -> &str {
        &self.vendor
    }

    /// Its version, in its own words.
    pub fn version(&self) -> &str {
        &self.version
    }

    /// Its profile.
    pub fn profile(&self) -> Profile {
        self.profile
    }

    /// Its OpenCL extensions.
    pub fn extensions(&self) -> &[String] {
        &self.extensions
    }

    /// The number of its devices.
    pub fn device_count(&self) -> usize {
        self.device_count
    }
}

#[derive(Clone, Debug, Default)]
pub(super) struct Description {
    pub platform: PlatformInfo,
    pub vendor: String,
    pub version: String,
    pub driver_version: String,
    pub extensions: Vec<String>,
    pub built_in_kernels: Vec<String>,
    pub has_images: bool,
    pub preferred_float_vector_width: Option<u32>,
    pub max_clock_megahertz: Option<u32>,
    pub memory_bytes: Option<u64>,
    pub max_workgroup_extents: Vec<usize>,
}

impl Description {
    pub fn host() -> Self {
        let platform = PlatformInfo { name: "host".into(), device_count: 1, ..PlatformInfo::default() };
        Self {
            platform,
            #[cfg(not(target_arch = "wasm32"))]
            memory_bytes: super::host_memory::HOST_MEMORY.and_then(|host| host.overcommitted),
            ..Self::default()
        }
    }
}

/// One name for a maker on every backend, where drivers have several.
#[cfg(any(all(feature = "opencl", not(target_arch = "wasm32")), feature = "_wgpu-backend"))]
pub(super) fn vendor_name(pci_id: u32) -> Option<&'static str> {
    Some(match pci_id {
        0x1002 | 0x1022 => "AMD",
        0x1010 => "Imagination",
        0x106b => "Apple",
        0x10de => "NVIDIA",
        0x13b5 => "Arm",
        0x1414 => "Microsoft",
        0x14e4 => "Broadcom",
        0x5143 => "Qualcomm",
        0x8086 => "Intel",
        0x10005 => "Mesa",
        _ => return None,
    })
}

/// Text that the backend does not give is empty, and such a number is `None`.
impl DeviceInfo {
    /// The platform that offers it.
    pub fn platform(&self) -> &PlatformInfo {
        &self.description.platform
    }

    /// Who makes it. The well-known makers have one name on all backends, such as `AMD`, `Intel` and `NVIDIA`.
    pub fn vendor(&self) -> &str {
        &self.description.vendor
    }

    /// The version of OpenCL that it supports, in its own words.
    pub fn version(&self) -> &str {
        &self.description.version
    }

    /// The version of its driver.
    pub fn driver_version(&self) -> &str {
        &self.description.driver_version
    }

    /// What kernels may use: OpenCL's extensions (`cl_khr_fp64`), or outside a browser wgpu's features (`SHADER_F64`).
    pub fn extensions(&self) -> &[String] {
        &self.description.extensions
    }

    /// The kernels that its OpenCL driver has built in.
    pub fn built_in_kernels(&self) -> &[String] {
        &self.description.built_in_kernels
    }

    /// Whether it has images or textures.
    pub fn has_images(&self) -> bool {
        self.description.has_images
    }

    /// The width of the `f32` vectors that it prefers.
    pub fn preferred_float_vector_width(&self) -> Option<u32> {
        self.description.preferred_float_vector_width
    }

    /// Its highest clock rate.
    pub fn max_clock_megahertz(&self) -> Option<u32> {
        self.description.max_clock_megahertz
    }

    /// The size of its memory.
    pub fn memory_bytes(&self) -> Option<u64> {
        self.description.memory_bytes
    }

    /// The most threads in a workgroup along each dimension that a launch can have.
    pub fn max_workgroup_extents(&self) -> &[usize] {
        &self.description.max_workgroup_extents
    }
}
