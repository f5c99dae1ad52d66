//! Choosing devices by what they are.

use std::sync::Arc;
use std::{fmt, ops};

use super::{Inventory, open_matching};
use crate::dtype::DType;
use crate::engine::Device;
use crate::error::Result;
use crate::hal::{Backend, DeviceInfo, DeviceKind};

/// A condition on devices. Filters combine with [`and`](DeviceFilter::and), [`or`](DeviceFilter::or) and `!`.
///
/// ```
/// use gridstride::{Backend, DType, Device, DeviceFilter};
///
/// let roomy = DeviceFilter::min_memory(64 << 20).or(DeviceFilter::vendor("nvidia"));
/// let devices = Device::find_all(&roomy.and(DeviceFilter::dtype(DType::F64)))?;
/// assert!(devices.iter().any(|device| device.info().backend() == Backend::Cpu));
/// # Ok::<(), gridstride::Error>(())
/// ```
#[derive(Clone)]
#[must_use]
pub struct DeviceFilter {
    description: String,
    test: Arc<dyn Fn(&DeviceInfo) -> bool + Send + Sync>,
}

impl DeviceFilter {
    /// Any condition, such as one on the [platform](DeviceInfo::platform). Errors quote the description.
    pub fn new(description: impl Into<String>, test: impl Fn(&DeviceInfo) -> bool + Send + Sync + 'static) -> Self {
        Self { description: description.into(), test: Arc::new(test) }
    }

    /// Every device.
    pub fn any() -> Self {
        Self::new("any device", |_| true)
    }

    /// The devices of a backend.
    pub fn backend(backend: Backend) -> Self {
        Self::new(format!("backend {backend}"), move |device| device.backend() == backend)
    }

    /// The devices of a class.
    pub fn kind(kind: DeviceKind) -> Self {
        Self::new(format!("kind {kind}"), move |device| device.kind() == kind)
    }

    /// Those with this text, in either case, in their [vendor](DeviceInfo::vendor).
    pub fn vendor(part: &str) -> Self {
        let lowercase = part.to_lowercase();
        Self::new(format!("vendor {part:?}"), move |device| device.vendor().to_lowercase().contains(&lowercase))
    }

    /// Those that have an [extension](DeviceInfo::extensions), or whose platform has it.
    pub fn extension(name: &str) -> Self {
        let name = name.to_owned();
        Self::new(format!("extension {name}"), move |device| {
            device.extensions().contains(&name) || device.platform().extensions().contains(&name)
        })
    }

    /// Those that take an element type.
    pub fn dtype(dtype: DType) -> Self {
        Self::new(format!("type {dtype}"), move |device| device.dtypes().contains(&dtype))
    }

    /// Those with at least this much memory. Where a backend does not tell, the size of the largest array stands in.
    pub fn min_memory(bytes: u64) -> Self {
        Self::new(format!("{bytes} bytes of memory"), move |device| {
            device.memory_bytes().unwrap_or(device.max_buffer_bytes()) >= bytes
        })
    }

    /// Those that pass both.
    pub fn and(self, other: Self) -> Self {
        Self::new(format!("({self} and {other})"), move |device| self.matches(device) && other.matches(device))
    }

    /// Those that pass either.
    pub fn or(self, other: Self) -> Self {
        Self::new(format!("({self} or {other})"), move |device| self.matches(device) || other.matches(device))
    }

    /// Whether a device passes.
    pub fn matches(&self, device: &DeviceInfo) -> bool {
        (self.test)(device)
    }

    async fn open(&self, most: usize) -> Result<Vec<Device>> {
        let failure = format!("no device matches {self}");
        open_matching(Inventory::scan_async().await, |adapter| self.matches(&adapter.info), most, &failure).await
    }
}

impl ops::Not for DeviceFilter {
    type Output = Self;

    fn not(self) -> Self {
        Self::new(format!("not {self}"), move |device| !self.matches(device))
    }
}

impl fmt::Display for DeviceFilter {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.description)
    }
}

impl fmt::Debug for DeviceFilter {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "DeviceFilter({self})")
    }
}

impl Device {
    /// Opens the best device that passes a filter. If there is none, the error lists those that there are.
    pub async fn find_async(filter: &DeviceFilter) -> Result<Self> {
        Ok(filter.open(1).await?.remove(0))
    }

    /// As [`find_async`](Device::find_async), for all that pass and open, best first. A GPU that two backends drive
    /// counts twice.
    pub async fn find_all_async(filter: &DeviceFilter) -> Result<Vec<Self>> {
        filter.open(usize::MAX).await
    }

    /// The blocking twin of [`find_async`](Device::find_async).
    #[cfg(not(target_arch = "wasm32"))]
    pub fn find(filter: &DeviceFilter) -> Result<Self> {
        crate::sync::block_on(Self::find_async(filter))
    }

    /// The blocking twin of [`find_all_async`](Device::find_all_async).
    #[cfg(not(target_arch = "wasm32"))]
    pub fn find_all(filter: &DeviceFilter) -> Result<Vec<Self>> {
        crate::sync::block_on(Self::find_all_async(filter))
    }
}
