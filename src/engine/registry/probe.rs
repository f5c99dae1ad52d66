//! Lets a test see which algorithms run, and make one win.

use std::collections::BTreeSet;
use std::sync::{Arc, Mutex};

use super::Operation;
use crate::hal::Backend;
use crate::sync::lock;

/// Algorithms go by `operation: algorithm`.
#[derive(Default)]
pub(crate) struct Probe {
    /// The operations that operands alone can call, but for those along axes.
    pub callable: Vec<Arc<str>>,
    /// The algorithms with an implementation for the backend. The CPU has only its own, as some that it shares never
    /// suit it.
    pub known: BTreeSet<String>,
    /// Those that have scored above 0.
    pub suited: BTreeSet<String>,
    pub ran: BTreeSet<String>,
    /// The one that wins every call that it suits at all.
    pub forced: Option<String>,
}

impl Operation {
    pub(crate) fn probed(mut self, backend: Backend, probe: &Arc<Mutex<Probe>>) -> Self {
        lock(probe).callable.extend(
            (self.takes_operands_alone() && self.signature.parameters.iter().all(|p| p.name() != "axis"))
                .then(|| self.name.clone()),
        );
        for algorithm in self.algorithms.iter_mut().filter(|algorithm| algorithm.implementor(backend).is_some()) {
            let name = format!("{}: {}", self.name, algorithm.name);
            let is_shared = backend == Backend::Cpu && algorithm.implementor(Backend::Wgpu).is_some();
            lock(probe).known.extend((!is_shared).then(|| name.clone()));
            let (score, watcher, own) = (algorithm.suitability.clone(), probe.clone(), name.clone());
            algorithm.suitability = Arc::new(move |call| {
                let (score, mut probe) = (score(call), lock(&watcher));
                probe.suited.extend((score > 0.0).then(|| own.clone()));
                if score > 0.0 && probe.forced.as_ref() == Some(&own) { 1.0 } else { score }
            });
            for (_, implementor) in &mut algorithm.implementations {
                let (implement, watcher, own) = (implementor.clone(), probe.clone(), name.clone());
                *implementor =
                    Arc::new(move |call| implement(call).inspect(|_| _ = lock(&watcher).ran.insert(own.clone())));
            }
        }
        self
    }
}
