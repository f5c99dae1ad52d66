//! Compiled kernels, found by their plan without generating any source.

use std::hash::{Hash, Hasher};
use std::sync::{Arc, Mutex};

use crate::error::Result;
use crate::hal::{Code, DeviceInfo, Handle, Source};
use crate::hash::QuickMap;
use crate::sync::lock;

const MAX_KERNELS: usize = 1024;

/// A description of a kernel. Its `Hash` covers everything that the source depends on, and starts with a `TypeId`.
pub(crate) trait Kernel: Hash {
    fn source(&self, device: &DeviceInfo) -> Result<Source>;
}

#[derive(Clone)]
pub(super) struct Compiled {
    pub handle: Handle,
    pub text: Option<Arc<str>>,
}

#[derive(Default)]
pub(super) struct KernelCache(Mutex<Entries>);

#[derive(Default)]
struct Entries {
    /// With the time of the last use. A refusal for too many threads would come again, and is kept too.
    kernels: QuickMap<Vec<u8>, (Result<Compiled>, u64)>,
    clock: u64,
    /// The latest key, kept for its memory.
    key: Key,
}

/// Keeps the bytes that a `Hash` feeds it, which make a key that cannot collide.
#[derive(Default)]
struct Key(Vec<u8>);

impl Hasher for Key {
    fn write(&mut self, bytes: &[u8]) {
        self.0.extend_from_slice(bytes);
    }

    fn finish(&self) -> u64 {
        self.0.len() as u64
    }
}

impl KernelCache {
    /// Compiles outside the lock, so two threads may both compile one kernel.
    pub fn get_or_compile(
        &self,
        kernel: &impl Kernel,
        compile: impl FnOnce() -> Result<(Handle, Source)>,
    ) -> Result<Compiled> {
        let key = {
            let Entries { kernels, clock, key } = &mut *lock(&self.0);
            key.0.clear();
            kernel.hash(key);
            *clock += 1;
            if let Some((compiled, used)) = kernels.get_mut(&key.0) {
                *used = *clock;
                return compiled.clone();
            }
            key.0.clone()
        };
        let compiled = match compile() {
            Ok((handle, source)) => Ok(Compiled::new(handle, source)),
            Err(error) if error.max_threads().is_some() => Err(error),
            Err(error) => return Err(error),
        };
        lock(&self.0).insert(key, compiled.clone());
        compiled
    }
}

impl Entries {
    fn insert(&mut self, key: Vec<u8>, compiled: Result<Compiled>) {
        if self.kernels.len() >= MAX_KERNELS {
            let oldest = self.kernels.values().map(|&(_, used)| used).min();
            self.kernels.retain(|_, &mut (_, used)| Some(used) != oldest);
        }
        self.clock += 1;
        self.kernels.insert(key, (compiled, self.clock));
    }
}

impl Compiled {
    fn new(handle: Handle, source: Source) -> Self {
        Self { handle, text: if let Code::Text(text) = source.code { Some(text) } else { None } }
    }
}

#[cfg(not(target_arch = "wasm32"))]
impl super::Runtime {
    /// Compiles together the new kernels that `work` launches on a `stage`, which is a dry run of this device.
    pub fn compile_what_is_launched(&self, stage: &Self, work: impl FnOnce()) {
        let (known, clock) = {
            let own = lock(&self.kernels.0);
            (own.kernels.clone(), own.clock)
        };
        *lock(&stage.kernels.0) = Entries { kernels: known, clock, key: Key::default() };
        work();
        let mut launched = std::mem::take(&mut lock(&stage.kernels.0).kernels);
        lock(&self.kernels.0).kernels.keys().for_each(|known| _ = launched.remove(known));
        let source = |compiled: Result<Compiled>| crate::hal::DryRun::source_of(&compiled.ok()?.handle);
        let mut new: Vec<_> =
            launched.into_iter().filter_map(|(key, (compiled, used))| Some((used, key, source(compiled)?))).collect();
        if new.len() < 2 {
            return;
        }
        new.sort_unstable_by_key(|&(used, ..)| used);
        let (keys, sources): (Vec<_>, Vec<_>) = new.into_iter().map(|(_, key, source)| (key, source)).unzip();
        for ((handle, source), key) in self.hardware.compile_together(&sources).into_iter().zip(sources).zip(keys) {
            let Some(handle) = handle else { continue };
            lock(&self.counters).kernels_compiled += 1;
            lock(&self.kernels.0).insert(key, Ok(Compiled::new(handle, source)));
        }
    }
}
