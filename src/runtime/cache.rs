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
        let (key, now) = {
            let Entries { kernels, clock, key } = &mut *lock(&self.0);
            key.0.clear();
            kernel.hash(key);
            *clock += 1;
            if let Some((compiled, used)) = kernels.get_mut(&key.0) {
                *used = *clock;
                return compiled.clone();
            }
            (key.0.clone(), *clock)
        };
        let compiled = match compile() {
            Ok((handle, Source { code: Code::Text(text), .. })) => Ok(Compiled { handle, text: Some(text) }),
            Ok((handle, _)) => Ok(Compiled { handle, text: None }),
            Err(error) if error.max_threads().is_some() => Err(error),
            Err(error) => return Err(error),
        };
        let kernels = &mut lock(&self.0).kernels;
        if kernels.len() >= MAX_KERNELS {
            let oldest = kernels.values().map(|&(_, used)| used).min();
            kernels.retain(|_, &mut (_, used)| Some(used) != oldest);
        }
        kernels.insert(key, (compiled.clone(), now));
        compiled
    }
}
