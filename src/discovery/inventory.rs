//! The devices that the backends offer.

use std::cmp::Reverse;
use std::fmt;

use crate::error::{Result, error};
use crate::hal::{Adapter, Backend, DeviceInfo, PlatformInfo};

/// Every device that can be opened, and why a backend has none.
pub struct Inventory {
    adapters: Vec<Adapter>,
    missing: Vec<(Backend, String)>,
}

impl Inventory {
    /// Asks every backend.
    pub async fn scan_async() -> Self {
        Self::of(&super::BACKENDS).await
    }

    /// The blocking twin of [`scan_async`](Inventory::scan_async).
    #[cfg(not(target_arch = "wasm32"))]
    pub fn scan() -> Self {
        crate::sync::block_on(Self::scan_async())
    }

    pub(super) async fn of(backends: &[Backend]) -> Self {
        let mut inventory = Self { adapters: Vec::new(), missing: Vec::new() };
        for &backend in backends {
            match adapters(backend).await {
                Ok(adapters) => adapters.into_iter().for_each(|adapter| inventory.insert(adapter)),
                Err(why) => inventory.missing.push((backend, why.to_string())),
            }
        }
        inventory
    }

    /// Keeps the best first. A sort would add its code to the wasm module, for a list of two.
    fn insert(&mut self, adapter: Adapter) {
        let place = self.devices().take_while(|listed| rank(listed) <= rank(&adapter.info)).count();
        self.adapters.insert(place, adapter);
    }

    /// The devices, best first.
    pub fn devices(&self) -> impl Iterator<Item = &DeviceInfo> {
        self.adapters.iter().map(|adapter| &adapter.info)
    }

    /// The platforms of those devices, each once.
    pub fn platforms(&self) -> impl Iterator<Item = &PlatformInfo> {
        let key = |device: &DeviceInfo| (device.backend(), device.platform().index());
        let firsts = self
            .devices()
            .enumerate()
            .filter(move |&(place, device)| self.devices().take(place).all(|earlier| key(earlier) != key(device)));
        firsts.map(|(_, device)| device.platform())
    }

    /// The backends without a device, each with the reason.
    pub fn missing(&self) -> &[(Backend, String)] {
        &self.missing
    }

    pub(super) fn into_adapters(self) -> Vec<Adapter> {
        self.adapters
    }
}

impl fmt::Debug for Inventory {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(self.devices()).entries(&self.missing).finish()
    }
}

/// The least is the best.
fn rank(device: &DeviceInfo) -> impl Ord {
    let size = Reverse((device.compute_units(), device.max_buffer_bytes()));
    // On the same GPU, wgpu compiles a kernel in a fraction of OpenCL's time.
    let is_opencl = device.backend() != Backend::Wgpu;
    // Windows offers most GPUs twice. DX12 has no 64-bit types there, compiles slowly, and overstates its buffers.
    let is_dx12 = device.platform().name() == "dx12";
    (device.kind() as u8, is_opencl, is_dx12, size, device.name())
}

async fn adapters(backend: Backend) -> Result<Vec<Adapter>> {
    match backend {
        #[cfg(feature = "cpu")]
        Backend::Cpu => Ok(crate::hal::cpu::adapters()),
        #[cfg(all(feature = "opencl", not(target_arch = "wasm32")))]
        Backend::OpenCl => crate::hal::opencl::adapters(),
        #[cfg(feature = "wgpu")]
        Backend::Wgpu => crate::hal::wgpu_31::adapters().await,
        #[cfg(all(feature = "wgpu-30", not(feature = "wgpu")))]
        Backend::Wgpu => crate::hal::wgpu_30::adapters().await,
        #[allow(unreachable_patterns)]
        _ => Err(error!(Device, "this build leaves the backend out")),
    }
}

#[test]
fn vulkan_ranks_above_dx12_whatever_their_buffers() {
    let on = |platform, bytes| DeviceInfo::host().with_platform_name(platform).with_max_buffer_bytes(bytes);
    let (vulkan, dx12) = (on("vulkan", 1 << 30), on("dx12", 1 << 31));
    assert!(rank(&vulkan) < rank(&dx12));
    #[cfg(feature = "wgpu")]
    assert_eq!(wgpu::Backend::Dx12.to_string(), "dx12");
}
