//! An open device: a runtime and a registry.

use std::fmt;
use std::sync::{Arc, Mutex};

use super::backlog::Backlogs;
use super::registry::Needs;
use super::report::Log;
use super::{Algorithm, Array, Operation};
use crate::error::{Result, ensure, error};
use crate::hal::{DeviceInfo, Hardware, Rehearsal};
use crate::hash::QuickMap;
use crate::runtime::{Counters, Read, Runtime};
use crate::sync::lock;

/// A GPU or CPU that holds arrays and runs their operations. Clones share it, and compare equal.
///
/// Each opening gives a separate device with its own memory and registry, even on the same hardware.
#[derive(Clone)]
pub struct Device(Arc<Shared>);

struct Shared {
    runtime: Runtime,
    operations: Mutex<QuickMap<Arc<str>, Arc<Operation>>>,
    log: Log,
    backlogs: Backlogs,
}

impl Device {
    pub(crate) fn new(hardware: Box<dyn Hardware>, operations: impl IntoIterator<Item = Operation>) -> Self {
        Self::with_registry(hardware, operations.into_iter().map(|op| (op.name.clone(), Arc::new(op))).collect())
    }

    fn with_registry(hardware: Box<dyn Hardware>, operations: QuickMap<Arc<str>, Arc<Operation>>) -> Self {
        Self(Arc::new(Shared {
            runtime: Runtime::new(hardware),
            operations: Mutex::new(operations),
            log: Log::default(),
            backlogs: Backlogs::default(),
        }))
    }

    /// A device that plans like this one and runs nothing.
    pub(super) fn rehearsal(&self) -> Self {
        let stage = Self::with_registry(Box::new(Rehearsal(self.info().clone())), lock(&self.0.operations).clone());
        stage.set_memory_limit(None);
        stage
    }

    /// The device of a failed array that was made from no others.
    pub(crate) fn nowhere() -> Self {
        Self::new(Box::new(Rehearsal(DeviceInfo::host())), [])
    }

    pub(crate) fn runtime(&self) -> &Runtime {
        &self.0.runtime
    }

    pub(super) fn kernel_log(&self) -> &Log {
        &self.0.log
    }

    pub(super) fn backlogs(&self) -> &Backlogs {
        &self.0.backlogs
    }

    /// What it is, and its limits.
    pub fn info(&self) -> &DeviceInfo {
        self.0.runtime.info()
    }

    /// What it has done so far, and the memory that it holds.
    pub fn counters(&self) -> Counters {
        self.0.runtime.counters()
    }

    /// Lowers [`Counters::peak_bytes_in_use`] to the bytes that are in use now.
    pub fn reset_peak_memory(&self) {
        self.0.runtime.reset_peak_memory();
    }

    /// Gives the free buffers in the pool back to the driver.
    pub fn release_memory(&self) {
        self.0.runtime.release_memory();
    }

    /// The most bytes that its arrays and its pool may take together.
    ///
    /// A GPU starts with no limit but its own. On Linux, a device that is the host's processor starts with the host's
    /// memory, because the system would grant more and then kill the process.
    pub fn memory_limit(&self) -> Option<u64> {
        self.0.runtime.memory_limit()
    }

    /// Sets the [`memory_limit`](Device::memory_limit), and empties the pool. Arrays that exist stay as they are.
    ///
    /// ```
    /// # use gridstride::{Array, DType, Device, ErrorKind};
    /// let device = Device::best()?;
    /// device.set_memory_limit(Some(1 << 20));
    /// let large = Array::ones(&device, [1000, 1000], DType::F32);
    /// assert_eq!(large.eval().unwrap_err().kind(), ErrorKind::OutOfMemory);
    /// assert_eq!(large.sum(..).item::<f32>()?, 1e6);
    /// # Ok::<(), gridstride::Error>(())
    /// ```
    pub fn set_memory_limit(&self, bytes: Option<u64>) {
        self.0.runtime.set_memory_limit(bytes);
    }

    /// Starts all queued work, and completes when that has finished. Work that is still pending is not queued.
    pub fn wait_async(&self) -> Read<()> {
        self.0.runtime.wait()
    }

    /// The blocking twin of [`wait_async`](Device::wait_async).
    #[cfg(not(target_arch = "wasm32"))]
    pub fn wait(&self) -> Result<()> {
        pollster::block_on(self.wait_async())
    }

    /// Starts all queued work, and completes when the work that the previous call started has finished.
    ///
    /// A loop that awaits this in each round keeps the device busy, yet at most two rounds behind. A browser needs
    /// that, since nothing there can block; natively, a loop that runs far ahead blocks by itself.
    pub fn ready(&self) -> Read<()> {
        self.0.runtime.ready()
    }

    /// Whether [`apply`](Device::apply) can call an operation of this name.
    pub fn can_apply(&self, name: &str) -> bool {
        self.operation(name).is_ok_and(|operation| operation.goes_by_name())
    }

    /// Adds an operation, under a name that is free, to this device alone.
    pub fn add_operation(&self, operation: Operation) -> Result<()> {
        operation.validate()?;
        let mut operations = lock(&self.0.operations);
        ensure!(
            !operations.contains_key(&operation.name),
            Argument,
            "there is already an operation named {}",
            operation.name
        );
        operations.insert(operation.name.clone(), Arc::new(operation));
        Ok(())
    }

    /// Adds an algorithm to an operation, on this device alone. It competes in all later calls.
    ///
    /// The operation is one that [`apply`](Device::apply) can call, or one that needs only [axes](crate::Call::axes):
    /// `sum`, `prod`, `min`, `max`, `argmin`, `argmax`, `any`, `all`, `cumsum`, `cumprod`, `sort`, `argsort` or `top_k`.
    pub fn add_algorithm(&self, operation: &str, algorithm: Algorithm) -> Result<()> {
        let mut operations = lock(&self.0.operations);
        let entry =
            operations.get_mut(operation).ok_or_else(|| error!(Argument, "there is no operation named {operation}"))?;
        let is_open = entry.needs != Needs::Options;
        ensure!(is_open, Argument, "{operation} takes no further algorithms, because they could not read its options");
        let extended = Operation::clone(entry).algorithm(algorithm);
        extended.validate()?;
        *entry = Arc::new(extended);
        Ok(())
    }

    pub(crate) fn operation(&self, name: &str) -> Result<Arc<Operation>> {
        lock(&self.0.operations).get(name).cloned().ok_or_else(|| error!(Argument, "there is no such operation"))
    }

    pub(crate) fn ensure_holds(&self, array: &Array) -> Result<()> {
        let (here, there) = (self.info(), array.device().info());
        ensure!(array.device() == self, Argument, "the arrays are on separately opened devices, {here} and {there}");
        Ok(())
    }
}

impl PartialEq for Device {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}

impl Eq for Device {}

impl fmt::Debug for Device {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Device({})", self.info())
    }
}
