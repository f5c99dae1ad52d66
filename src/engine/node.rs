//! The graph behind arrays: values that are stored, and values that are still a recipe.

use std::sync::atomic::{AtomicU32, AtomicU64, Ordering};
use std::sync::{Arc, Mutex, OnceLock};

use smallvec::SmallVec;

use super::derivatives::Trace;
use super::guard::Guards;
use super::{Choice, Fused, Job};
use crate::codegen::Function;
use crate::dtype::DType;
use crate::error::{Result, error};
use crate::layout::Layout;
use crate::runtime::Storage;
use crate::scalar::Scalar;
use crate::sync::lock;

/// A node seen through a layout, whose addresses are row-major indices into the node.
#[derive(Clone)]
pub(crate) struct View {
    pub node: Arc<Node>,
    pub layout: Layout,
    /// What derivatives in progress have attached to the array. The operands of pending work have none.
    pub(super) trace: Option<Arc<Trace>>,
}

impl View {
    /// A kernel would lose the marks, and give a derivative of zero.
    pub(super) fn ensure_untraced(&self) -> Result<()> {
        self.mode()
            .map_or(Ok(()), |mode| Err(error!(Derivative, "a kernel has no derivative in {mode} mode without a rule")))
    }

    /// Whether this is a small part of elementwise work, which is better computed alone than stored with the rest.
    pub(super) fn is_corner_of_pending_work(&self) -> bool {
        self.layout.len() < self.node.layout.len() / 4
            && self.node.pending().is_some_and(|pending| pending.work.fuses())
    }

    pub fn broadcast(&self, shape: &[usize]) -> Result<Self> {
        Ok(Self { node: self.node.clone(), layout: self.layout.broadcast(shape)?, trace: self.trace.clone() })
    }

    pub fn whole(node: Arc<Node>) -> Self {
        Self { layout: node.layout.clone(), node, trace: None }
    }
}

/// One dense value.
pub(crate) struct Node {
    /// Greater than that of any node that this one depends on.
    pub(super) id: u64,
    pub layout: Layout,
    pub dtype: DType,
    /// Set before the recipe goes, and read without a lock.
    storage: OnceLock<Arc<Storage>>,
    recipe: Mutex<Option<Arc<Pending>>>,
    /// Most nodes never have any.
    guards: OnceLock<Mutex<Guards>>,
}

/// A failure is not a state: the node stays pending, so that a later attempt can succeed.
pub(super) enum State {
    Pending(Pending),
    Stored(Storage),
}

pub(super) struct Pending {
    pub work: Work,
    pub operands: SmallVec<[View; 3]>,
    /// The registry's choices that led here, innermost first.
    pub choices: SmallVec<[Choice; 1]>,
    /// At least the size of the graph from here down; see `budget`.
    pub weight: usize,
    /// The number of kernels that have computed this value without storing it.
    pub uses: AtomicU32,
}

type Launcher = dyn Fn(&Job<'_>) -> Result<Storage> + Send + Sync;
type Producer = dyn Fn(&Job<'_>, Fused) -> Result<Vec<Storage>> + Send + Sync;

#[derive(Clone)]
pub(crate) enum Work {
    /// The same value everywhere.
    Constant(Scalar),
    /// Each element's row-major index.
    Iota,
    /// A function of operands of this node's shape.
    Apply(&'static Function),
    /// The elements of the first operand's node at the addresses that the second operand holds.
    Lookup,
    /// Kernels of its own.
    Launch(Arc<Launcher>),
    /// A kernel of its own, which hands each element to fused work as its argument and stores that work's results.
    Producer(Arc<Producer>),
}

impl Work {
    /// Whether it can be computed inside any kernel that needs it.
    pub fn fuses(&self) -> bool {
        matches!(self, Self::Constant(_) | Self::Iota | Self::Apply(_) | Self::Lookup)
    }
}

impl Node {
    pub(super) fn new(layout: Layout, dtype: DType, state: State, guards: Guards) -> Arc<Self> {
        static NEXT_ID: AtomicU64 = AtomicU64::new(0);
        let (storage, recipe) = match state {
            State::Pending(pending) => (OnceLock::new(), Some(Arc::new(pending))),
            State::Stored(storage) => (Arc::new(storage).into(), None),
        };
        let guards = if guards.is_empty() { OnceLock::new() } else { Mutex::new(guards).into() };
        let id = NEXT_ID.fetch_add(1, Ordering::Relaxed);
        Arc::new(Self { id, layout, dtype, storage, recipe: Mutex::new(recipe), guards })
    }

    pub(super) fn storage(&self) -> Option<&Arc<Storage>> {
        self.storage.get()
    }

    pub(super) fn pending(&self) -> Option<Arc<Pending>> {
        if self.storage().is_some() { None } else { lock(&self.recipe).clone() }
    }

    /// Replaces the recipe, and with it the hold on its inputs. If another thread was first, its result stays.
    pub(super) fn publish(&self, storage: Storage) {
        _ = self.storage.set(Arc::new(storage));
        let recipe = lock(&self.recipe).take();
        drop(recipe);
    }

    /// Adds a choice to the history of a pending node that nothing else can see yet.
    pub(super) fn note(self: &Arc<Self>, choice: &Choice) {
        if Arc::strong_count(self) == 1
            && let Some(pending) = lock(&self.recipe).as_mut().and_then(Arc::get_mut)
        {
            pending.choices.push(choice.clone());
        }
    }

    pub(super) fn guards(&self) -> Guards {
        self.guards.get().map(|guards| lock(guards).clone()).unwrap_or_default()
    }

    pub(super) fn set_guards(&self, guards: Guards) {
        *lock(self.guards.get_or_init(Mutex::default)) = guards;
    }

    pub(super) fn bytes(&self) -> u64 {
        (self.layout.len() as u64).saturating_mul(self.dtype.size() as u64)
    }
}
