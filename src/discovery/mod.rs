//! Lists, ranks and opens devices, and installs the built-in operations on them.

mod filter;
mod inventory;

pub use filter::DeviceFilter;
pub use inventory::Inventory;

use crate::engine::Device;
use crate::error::{Result, ensure, error};
use crate::hal::{Adapter, Backend, Hardware};
use crate::ops;

const BACKENDS: [Backend; 3] = [Backend::Cpu, Backend::OpenCl, Backend::Wgpu];
const OVERRIDE: &str = "GRIDSTRIDE_DEVICE";

/// The device that the user wants in place of the best.
pub(crate) fn named_by_environment() -> Option<std::ffi::OsString> {
    std::env::var_os(OVERRIDE).filter(|name| !name.is_empty())
}

impl Device {
    /// A device with the built-in operations, and with the profile that was measured for its hardware if there is one.
    pub(crate) fn over(hardware: Box<dyn Hardware>) -> Self {
        let device = Self::new(hardware, ops::built_in());
        #[cfg(not(target_arch = "wasm32"))]
        if let Some(tuning) = crate::hal::Tuning::load(device.info()) {
            device.runtime().set_tuning(tuning);
        }
        device
    }

    /// Opens the best device: a discrete GPU, an integrated one, the CPU, and software emulation last.
    ///
    /// The environment variable `GRIDSTRIDE_DEVICE` names another, as for [`open_async`](Device::open_async).
    pub async fn best_async() -> Result<Self> {
        match named_by_environment() {
            Some(name) => {
                let opened = Self::open_async(&name.to_string_lossy()).await;
                opened.map_err(|cause| crate::Error::new(cause.kind(), format!("{OVERRIDE}: {cause}")))
            }
            None => open_first(Inventory::of(&BACKENDS).await, |_| true, "no device was found").await,
        }
    }

    /// Opens the best device of a backend (`cpu`, `opencl` or `wgpu`), or the one with an index (`wgpu:1`) or with
    /// some text in its name (`opencl:nvidia`). If there is none, that is an error, never a fallback.
    pub async fn open_async(name: &str) -> Result<Self> {
        let lowercase = name.to_ascii_lowercase();
        let (backend, part) = lowercase.split_once(':').unwrap_or((&lowercase, ""));
        let backend = BACKENDS.into_iter().find(|known| known.to_string() == backend).ok_or_else(|| {
            error!(Argument, "the device {name:?} is not cpu, opencl or wgpu, with or without :INDEX or :PART-OF-NAME")
        })?;
        let inventory = Inventory::of(&[backend]).await;
        // A number too large for an index, such as 4090, is part of a name.
        let index = part.parse::<usize>().ok().filter(|&index| index < 100);
        let matches = |Adapter { info, .. }: &Adapter| match index {
            Some(index) => info.index() == index,
            None => info.name().to_ascii_lowercase().contains(part),
        };
        open_first(inventory, matches, &format!("no device matches {name:?}")).await
    }

    /// The blocking twin of [`best_async`](Device::best_async).
    #[cfg(not(target_arch = "wasm32"))]
    pub fn best() -> Result<Self> {
        crate::sync::block_on(Self::best_async())
    }

    /// The blocking twin of [`open_async`](Device::open_async).
    #[cfg(not(target_arch = "wasm32"))]
    pub fn open(name: &str) -> Result<Self> {
        crate::sync::block_on(Self::open_async(name))
    }

    /// Opens the host's processor, which needs no driver.
    #[cfg(feature = "cpu")]
    pub fn cpu() -> Self {
        Self::new(Box::new(crate::hal::cpu::Cpu::open()), ops::built_in())
    }
}

/// Opens the best device that matches and works.
async fn open_first(inventory: Inventory, matches: impl Fn(&Adapter) -> bool, failure: &str) -> Result<Device> {
    Ok(open_matching(inventory, matches, 1, failure).await?.remove(0))
}

/// Opens the best devices that match and work: at least one, and at most `most`.
async fn open_matching(
    inventory: Inventory,
    matches: impl Fn(&Adapter) -> bool,
    most: usize,
    failure: &str,
) -> Result<Vec<Device>> {
    let mut opened = Vec::new();
    let mut notes: Vec<_> = inventory.missing().iter().map(|(backend, why)| format!("{backend}: {why}")).collect();
    for adapter in inventory.into_adapters() {
        if !matches(&adapter) {
            notes.push(format!("there is {}", adapter.info));
            continue;
        }
        match (adapter.open)().await {
            Ok(hardware) => opened.push(Device::over(hardware)),
            Err(cause) => notes.push(format!("{} failed to open: {cause}", adapter.info)),
        }
        if opened.len() == most {
            break;
        }
    }
    ensure!(!opened.is_empty(), Device, "{failure}; {}", notes.join("; "));
    Ok(opened)
}
