//! An open device: a runtime and a registry.

use std::fmt;
use std::sync::{Arc, Mutex};

use super::backlog::Backlogs;
use super::report::Log;
use super::tables::Tables;
use super::{Algorithm, Array, FUSED, Operation, Reserved};
use crate::error::{Result, ensure, error};
use crate::hal::{DeviceInfo, DryRun, Hardware};
use crate::hash::QuickMap;
use crate::runtime::{Counters, Read, Runtime};
use crate::sync::lock;

/// A GPU or CPU that holds arrays and runs their operations. Clones share it, and compare equal.
///
/// Each opening gives a separate device with its own memory and registry, even on the same hardware.
#[derive(Clone)]
pub struct Device(Arc<Shared>);

#[derive(Clone, Default)]
struct Registry {
    built_in: QuickMap<Arc<str>, Arc<Operation>>,
    added: QuickMap<Arc<str>, Arc<Operation>>,
    /// The built-in operation that each further name stands for.
    aliases: QuickMap<&'static str, Arc<str>>,
}

impl Registry {
    fn ensure_free(&self, name: &str) -> Result<()> {
        let is_reserved = self.built_in.get(name).is_some_and(|known| known.reserved == Reserved::Everywhere);
        ensure!(!is_reserved && !self.added.contains_key(name), Argument, "there is already an operation named {name}");
        Ok(())
    }
}

struct Shared {
    runtime: Runtime,
    operations: Mutex<Registry>,
    log: Log,
    backlogs: Backlogs,
    tables: Tables,
    #[cfg(not(target_arch = "wasm32"))]
    seen: super::foresight::Seen,
}

impl Device {
    pub(crate) fn new(hardware: Box<dyn Hardware>, operations: impl IntoIterator<Item = Operation>) -> Self {
        let mut registry = Registry::default();
        for operation in operations {
            registry.aliases.extend(operation.signature.aliases.iter().map(|&alias| (alias, operation.name.clone())));
            registry.built_in.insert(operation.name.clone(), Arc::new(operation));
        }
        Self::with_registry(hardware, registry)
    }

    fn with_registry(hardware: Box<dyn Hardware>, operations: Registry) -> Self {
        Self(Arc::new(Shared {
            runtime: Runtime::new(hardware),
            operations: Mutex::new(operations),
            log: Log::default(),
            backlogs: Backlogs::default(),
            tables: Tables::default(),
            #[cfg(not(target_arch = "wasm32"))]
            seen: Default::default(),
        }))
    }

    /// A device that plans like this one and runs nothing.
    pub(super) fn dry_run(&self) -> Self {
        let mut info = self.info().clone();
        info.features.compiles_together = false;
        let stage = Self::with_registry(Box::new(DryRun(info)), lock(&self.0.operations).clone());
        stage.set_memory_limit(None);
        stage.runtime().set_tuning(self.runtime().tuning());
        stage
    }

    /// The device of a failed array that was made from no others.
    pub(crate) fn nowhere() -> Self {
        Self::new(Box::new(DryRun(DeviceInfo::host())), [])
    }

    pub(crate) fn runtime(&self) -> &Runtime {
        &self.0.runtime
    }

    pub(super) fn kernel_log(&self) -> &Log {
        &self.0.log
    }

    #[cfg(not(target_arch = "wasm32"))]
    pub(super) fn seen(&self) -> &super::foresight::Seen {
        &self.0.seen
    }

    pub(super) fn kept_tables(&self) -> &Tables {
        &self.0.tables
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

    /// Gives the free buffers in the pool back to the driver, with the few small tables that [`Array::resize`] keeps.
    pub fn release_memory(&self) {
        self.0.tables.clear();
        self.0.runtime.release_memory();
    }

    /// The most bytes that its arrays and its pool may take together.
    ///
    /// A discrete GPU starts with no limit but its own. An integrated one starts with three quarters of the host's
    /// memory, or less if OpenCL says so, because its driver would grant more and then swap or drop work. On Linux, a
    /// device that is the host's processor starts with the host's memory and swap, past which the system would kill
    /// the process.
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
        crate::sync::block_on(self.wait_async())
    }

    /// Starts all queued work, and completes when the work that the previous call started has finished.
    ///
    /// A loop that awaits this in each round keeps the device busy, yet at most two rounds behind. A browser needs
    /// that, since nothing there can block; natively, a loop that runs far ahead blocks by itself.
    pub fn ready(&self) -> Read<()> {
        self.0.runtime.ready()
    }

    /// Whether there is an operation of this name that [`apply`](Device::apply) can call with operands alone, and
    /// that takes [algorithms](Device::add_algorithm).
    pub fn can_apply(&self, name: &str) -> bool {
        self.operation_named(name).is_some_and(|operation| operation.takes_operands_alone())
    }

    /// Adds an operation to this device alone, under a name that is free.
    ///
    /// A name that is free stays so. If a later release has a built-in operation of that name, this one still answers
    /// to it in [`apply`](Device::apply) and in formulas, and only the built-in methods call the other.
    pub fn add_operation(&self, operation: Operation) -> Result<()> {
        operation.validate()?;
        let mut operations = lock(&self.0.operations);
        operations.ensure_free(&operation.name)?;
        operations.added.insert(operation.name.clone(), Arc::new(operation));
        Ok(())
    }

    /// Adds an algorithm to an operation, on this device alone. It competes in all later calls.
    ///
    /// Views, and functions that are short for other operations, have no algorithms and take none.
    pub fn add_algorithm(&self, operation: &str, algorithm: Algorithm) -> Result<()> {
        let Registry { built_in, added, aliases } = &mut *lock(&self.0.operations);
        let entry = added.get_mut(operation).or(built_in.get_mut(aliases.get(operation).map_or(operation, |own| own)));
        let entry = entry.ok_or_else(|| error!(Argument, "there is no operation named {operation}"))?;
        ensure!(
            !entry.is_shorthand(),
            Argument,
            "{operation} is a view or short for other operations, and has no algorithms"
        );
        ensure!(operation != FUSED, Argument, "{operation} runs pending work, which a call does not show");
        let extended = Operation::clone(entry).algorithm(algorithm);
        extended.validate()?;
        *entry = Arc::new(extended);
        Ok(())
    }

    pub(crate) fn ensure_free(&self, name: &str) -> Result<()> {
        lock(&self.0.operations).ensure_free(name)
    }

    /// The built-in operation of this name.
    pub(crate) fn operation(&self, name: &str) -> Result<Arc<Operation>> {
        lock(&self.0.operations)
            .built_in
            .get(name)
            .cloned()
            .ok_or_else(|| error!(Argument, "there is no such operation"))
    }

    /// The operation that a user means by this name.
    pub(crate) fn operation_named(&self, name: &str) -> Option<Arc<Operation>> {
        let Registry { built_in, added, aliases } = &*lock(&self.0.operations);
        let built_in = || built_in.get(name).or_else(|| built_in.get(aliases.get(name)?));
        added.get(name).or_else(|| built_in().filter(|found| !found.signature.is_internal)).cloned()
    }

    /// Every name that `operation_named` knows.
    #[cfg(feature = "formula")]
    pub(crate) fn operation_names(&self) -> Vec<String> {
        let Registry { built_in, added, aliases } = &*lock(&self.0.operations);
        let public = built_in.values().chain(added.values()).filter(|operation| !operation.signature.is_internal);
        public.map(|operation| operation.name()).chain(aliases.keys().copied()).map(String::from).collect()
    }

    #[cfg(feature = "formula")]
    pub(crate) fn operation_in_formulas(&self, name: &str) -> Option<Arc<Operation>> {
        let is_reserved = |found: &Arc<Operation>| found.reserved != Reserved::Nowhere && !found.signature.is_internal;
        self.operation(name).ok().filter(is_reserved).or_else(|| self.operation_named(name))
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
