//! One open device: its buffer pool, kernel cache and counters. Checks what the backends take on trust.

mod cache;
mod counters;
mod pieces;
mod pool;
#[cfg(not(target_arch = "wasm32"))]
mod programs;
mod read;
mod replay;
mod script;
#[cfg(all(feature = "web", target_arch = "wasm32"))]
mod textures;

use std::ops::Range;
use std::sync::atomic::AtomicU64;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use smallvec::SmallVec;

pub(crate) use cache::Kernel;
use cache::KernelCache;
pub use counters::Counters;
use pool::Pool;
pub(crate) use pool::Storage;
#[cfg(not(target_arch = "wasm32"))]
pub(crate) use programs::UserLaunch;
pub use read::Read;
pub(crate) use replay::Replay;
pub(crate) use script::Script;

use crate::dtype::{DType, Storable};
use crate::error::{ErrorKind, Result, ensure, error};
use crate::hal::{DeviceInfo, Dispatch, Handle, Hardware, PROMPT_READ_BYTES, Queued, Tuning};
use crate::sync::lock;

/// The most elements in a stored array, and the most positions that a kernel walks with one index.
pub(crate) const MAX_ELEMENTS: usize = i32::MAX as usize;
/// Ends the refusal of an array that is too large. JavaScript has no such arrays to point to.
pub(crate) const SPLIT_IT: &str =
    if cfg!(all(feature = "web", target_arch = "wasm32")) { "" } else { "; a Sharded array can hold it in parts" };

pub(crate) struct Runtime {
    kernels: KernelCache,
    #[cfg(not(target_arch = "wasm32"))]
    builds: programs::Builds,
    pool: Arc<Mutex<Pool>>,
    counters: Mutex<Counters>,
    tuning: Mutex<Tuning>,
    /// The cost of the launches since `launch` last flushed.
    unflushed_cost: AtomicU64,
    /// The end of the work that was queued before the latest call of `ready`.
    last_round: Mutex<Option<Read<()>>>,
    landings: read::Landings,
    /// While there are any, each kernel is timed.
    #[cfg(not(target_arch = "wasm32"))]
    pub profiles: std::sync::atomic::AtomicUsize,
    hardware: Box<dyn Hardware>,
    #[cfg(test)]
    pub poison: std::sync::OnceLock<Poison>,
}

/// Which part of new storage a test fills with NaN.
#[cfg(test)]
pub(crate) enum Poison {
    All,
    /// The rest of the last vector, which kernels may load as long as they make nothing of it. The buffer is new.
    Padding,
}

/// The arguments of one run of a kernel.
pub(crate) struct Launch<'a> {
    pub inputs: &'a [&'a Arc<Storage>],
    pub outputs: &'a [&'a Storage],
    /// The last is 0, and stands for the number of the first workgroup.
    pub params: &'a [u32],
    pub groups: usize,
    /// Roughly the instructions of all the workgroups together.
    pub cost: u64,
    pub bytes_written: usize,
}

impl Runtime {
    pub fn new(hardware: Box<dyn Hardware>) -> Self {
        let pool = Arc::<Mutex<Pool>>::default();
        #[cfg(not(target_arch = "wasm32"))]
        {
            lock(&pool).limit = crate::hal::default_memory_limit(hardware.describe());
        }
        Self {
            #[cfg(test)]
            poison: Default::default(),
            kernels: KernelCache::default(),
            #[cfg(not(target_arch = "wasm32"))]
            builds: Default::default(),
            #[cfg(not(target_arch = "wasm32"))]
            profiles: Default::default(),
            pool,
            counters: Mutex::default(),
            tuning: Tuning::default_for(hardware.describe()).into(),
            unflushed_cost: AtomicU64::default(),
            last_round: Mutex::default(),
            landings: Default::default(),
            hardware,
        }
    }

    pub fn info(&self) -> &DeviceInfo {
        self.hardware.describe()
    }

    #[cfg(any(
        test,
        feature = "wgpu-30",
        feature = "wgpu-31",
        all(feature = "opencl3-0_12", not(target_arch = "wasm32"))
    ))]
    pub fn hardware(&self) -> &dyn Hardware {
        &*self.hardware
    }

    pub fn tuning(&self) -> Tuning {
        *lock(&self.tuning)
    }

    pub fn set_tuning(&self, tuning: Tuning) {
        *lock(&self.tuning) = tuning;
    }

    pub fn memory_limit(&self) -> Option<u64> {
        lock(&self.pool).limit
    }

    /// With those that a script in the making will need.
    pub fn bytes_in_use(&self) -> u64 {
        let pool = lock(&self.pool);
        pool.used_bytes + pool.scripted_bytes
    }

    /// What the memory limit leaves, if there is one.
    pub fn free_bytes(&self) -> Option<u64> {
        let pool = lock(&self.pool);
        pool.limit.map(|limit| limit.saturating_sub(pool.used_bytes))
    }

    pub fn set_memory_limit(&self, bytes: Option<u64>) {
        lock(&self.pool).limit = bytes;
        self.release_memory();
    }

    pub fn reset_peak_memory(&self) {
        lock(&self.pool).reset_peak();
    }

    pub fn counters(&self) -> Counters {
        let counters = *lock(&self.counters);
        lock(&self.pool).report(counters)
    }

    /// Storage with any contents for an array of this shape, padded to a whole number of 4-element vectors.
    pub fn allocate(&self, shape: &[usize], dtype: DType) -> Result<Storage> {
        self.allocate_in(None, shape, dtype)
    }

    /// The same, as a slot of a script if there is one.
    pub fn allocate_in(&self, script: Option<&Arc<Script>>, shape: &[usize], dtype: DType) -> Result<Storage> {
        self.info().ensure_takes(dtype)?;
        let (len, limit) = (shape.iter().product::<usize>(), self.info().max_buffer_bytes());
        ensure!(
            len <= MAX_ELEMENTS,
            Limit,
            "shape {shape:?} has more elements than the limit of {MAX_ELEMENTS}{SPLIT_IT}"
        );
        let bytes = (len.max(1) as u64).next_multiple_of(4) * dtype.size() as u64;
        ensure!(
            bytes <= limit,
            Limit,
            "{dtype} {shape:?} needs {bytes} bytes, past the limit of {limit} on {}{SPLIT_IT}",
            self.info()
        );
        let capacity = pool::size_class(bytes).min(limit) as usize;
        if let Some(script) = script {
            return Ok(Storage::scripted(script, capacity, &self.pool));
        }
        #[cfg(test)]
        if matches!(self.poison.get(), Some(Poison::Padding)) {
            lock(&self.pool).trim(0);
        }
        let storage = self.take(capacity)?;
        #[cfg(test)]
        match self.poison.get() {
            Some(Poison::All) => self.hardware.poison(storage.buffer(), 0..capacity),
            Some(Poison::Padding) if len % 4 > 0 => {
                self.hardware.poison(storage.buffer(), len * dtype.size()..bytes as usize)
            }
            _ => {}
        }
        Ok(storage)
    }

    /// A buffer of one of the pool's sizes.
    fn take(&self, capacity: usize) -> Result<Storage> {
        let buffer = self.with_room(capacity, 0, || {
            if let Some(buffer) = lock(&self.pool).take(capacity)? {
                return Ok(buffer);
            }
            let buffer = self.hardware.allocate(capacity);
            lock(&self.pool).settle(capacity, buffer.is_ok());
            buffer
        })?;
        Ok(Storage::new(buffer, capacity, &self.pool))
    }

    /// Makes a call that takes device memory. If there is none, empties the pool and tries once more.
    /// Of the bytes that it needs, the pool may have `counted` some as in use already.
    fn with_room<T>(&self, bytes: usize, counted: usize, call: impl Fn() -> Result<T>) -> Result<T> {
        match call() {
            Err(error) if error.kind() == ErrorKind::OutOfMemory => self.release_memory(),
            done => return done,
        }
        // A driver keeps a buffer until the work that uses it has finished.
        #[cfg(not(target_arch = "wasm32"))]
        crate::sync::block_on(self.wait())?;
        call().map_err(|cause| match cause.kind() {
            ErrorKind::OutOfMemory => {
                let used = self.counters().bytes_in_use.saturating_sub(counted as u64);
                error!(OutOfMemory, "{} has no room for {bytes} bytes beside the {used} in use ({cause})", self.info())
            }
            _ => cause,
        })
    }

    pub fn release_memory(&self) {
        self.hardware.flush();
        lock(&self.pool).trim(0);
        self.hardware.release_memory();
    }

    pub fn upload<T: Storable>(&self, shape: &[usize], values: &[T]) -> Result<Storage> {
        self.upload_bytes(shape, T::STORED_AS, T::to_bytes(values))
    }

    pub fn upload_bytes(&self, shape: &[usize], dtype: DType, bytes: &[u8]) -> Result<Storage> {
        let storage = self.allocate(shape, dtype)?;
        if !bytes.is_empty() {
            storage
                .depend_on(&self.with_room(bytes.len(), bytes.len(), || self.hardware.write(storage.buffer(), bytes))?);
            lock(&self.counters).bytes_uploaded += bytes.len() as u64;
        }
        Ok(storage)
    }

    /// Starts to read a range of elements.
    pub fn download<T: Storable>(&self, storage: &Arc<Storage>, elements: Range<usize>) -> Result<Read<Vec<T>>> {
        storage.ensure_real()?;
        let (start, bytes) = (elements.start * size_of::<T>(), elements.len() * size_of::<T>());
        // Zeroed memory comes straight from the system, untouched.
        let values = bytemuck::try_zeroed_vec(elements.len())
            .map_err(|()| error!(OutOfMemory, "the host has no room for {bytes} bytes"))?;
        let (sink, filled) = self.landings.next(values, (bytes > PROMPT_READ_BYTES).then(|| storage.clone()));
        let status = storage.status();
        lock(&self.counters).bytes_downloaded += bytes as u64;
        self.hardware.read(storage.buffer(), start, sink);
        Ok(Read::new(async {
            status.resolve().await?;
            filled.await.map(T::from_plain)
        }))
    }

    /// Queues a kernel, compiling it first if need be, or adds it to the script of its outputs. Returns its source
    /// and its time, if it has those.
    pub fn launch(&self, kernel: &impl Kernel, launch: Launch<'_>) -> Result<(Option<Arc<str>>, Option<Duration>)> {
        let Launch { inputs, outputs, params, groups, cost, bytes_written } = launch;
        let (info, bindings) = (self.info(), inputs.len() + outputs.len());
        let fits = bindings <= info.max_bindings() && size_of_val(params) <= info.max_parameter_bytes();
        ensure!(
            fits,
            Limit,
            "a kernel with {bindings} buffers and {} parameters is past the limits of {info}",
            params.len()
        );
        ensure!(
            (1..=MAX_ELEMENTS).contains(&groups),
            Limit,
            "{groups} workgroups are past the limit of {MAX_ELEMENTS}"
        );
        let compiled = self.kernels.get_or_compile(kernel, || {
            let source = kernel.source(info)?;
            let handle = self.hardware.compile(&source)?;
            lock(&self.counters).kernels_compiled += 1;
            Ok((handle, source))
        })?;

        let groups = groups as u32;
        if let Some(script) = outputs.iter().find_map(|output| output.script()) {
            let (kernel, params) = (compiled.handle, params.to_vec());
            let queue = move |runtime: &Self, buffers: &[&Handle]| {
                runtime.dispatch_in_pieces(
                    Dispatch { kernel: &kernel, buffers, params: &params, groups },
                    cost,
                    bytes_written,
                )
            };
            script.add(inputs.iter().copied(), outputs.iter().copied(), bytes_written, Box::new(queue))?;
            return Ok((compiled.text, None));
        }
        let storages = inputs.iter().map(|input| &***input).chain(outputs.iter().copied());
        let buffers: SmallVec<[&Handle; 8]> = storages.map(Storage::buffer).collect();
        let whole = Dispatch { kernel: &compiled.handle, buffers: &buffers, params, groups };
        let Queued { mut status, time } = self.dispatch_in_pieces(whole, cost, bytes_written)?;
        inputs.iter().for_each(|input| status.absorb(&input.status()));
        outputs.iter().for_each(|output| output.depend_on(&status));
        self.count_launch(bytes_written);
        Ok((compiled.text, time))
    }

    fn count_launch(&self, bytes_written: usize) {
        let mut counters = lock(&self.counters);
        counters.launches += 1;
        counters.bytes_written += bytes_written as u64;
    }

    /// Starts all queued work and waits for its end.
    pub fn wait(&self) -> Read<()> {
        let (sink, finished) = self.landings.next(Vec::<u8>::new(), None);
        self.hardware.flush();
        self.hardware.wait(sink);
        Read::new(async { finished.await.map(drop) })
    }

    /// Starts all queued work, and waits for the end of what the previous call started.
    pub fn ready(&self) -> Read<()> {
        let round = self.wait();
        lock(&self.last_round).replace(round).unwrap_or_else(|| Read::new(async { Ok(()) }))
    }
}
