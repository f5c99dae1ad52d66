//! The graph behind arrays: values that are stored, and values that are still a recipe.

use std::sync::atomic::{AtomicU32, AtomicU64, Ordering};
use std::sync::{Arc, Mutex};

use smallvec::SmallVec;

use super::derivatives::Trace;
use super::guard::Guards;
use super::{Choice, Fused, Job};
use crate::codegen::Function;
use crate::dtype::DType;
use crate::error::Result;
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
    state: Mutex<State>,
    pub(super) guards: Mutex<Guards>,
}

/// A failure is not a state: the node stays pending, so that a later attempt can succeed.
#[derive(Clone)]
pub(super) enum State {
    Pending(Arc<Pending>),
    Stored(Arc<Storage>),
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
        Arc::new(Self {
            id: NEXT_ID.fetch_add(1, Ordering::Relaxed),
            layout,
            dtype,
            state: Mutex::new(state),
            guards: Mutex::new(guards),
        })
    }

    pub(super) fn state(&self) -> State {
        lock(&self.state).clone()
    }

    pub(super) fn pending(&self) -> Option<Arc<Pending>> {
        match self.state() {
            State::Pending(pending) => Some(pending),
            State::Stored(_) => None,
        }
    }

    /// Replaces the recipe, and with it the hold on its inputs. If another thread was first, its result stays.
    pub(super) fn publish(&self, storage: Storage) {
        let mut state = lock(&self.state);
        if matches!(*state, State::Pending(_)) {
            let recipe = std::mem::replace(&mut *state, State::Stored(Arc::new(storage)));
            drop(state);
            drop(recipe);
        }
    }

    /// Adds a choice to the history of a pending node that nothing else can see yet.
    pub(super) fn note(self: &Arc<Self>, choice: &Choice) {
        if Arc::strong_count(self) == 1
            && let State::Pending(pending) = &mut *lock(&self.state)
            && let Some(pending) = Arc::get_mut(pending)
        {
            pending.choices.push(choice.clone());
        }
    }

    pub(super) fn guards(&self) -> Guards {
        lock(&self.guards).clone()
    }

    pub(super) fn bytes(&self) -> u64 {
        (self.layout.len() as u64).saturating_mul(self.dtype.size() as u64)
    }
}
