//! The graph behind arrays: values that are stored, and values that are still a recipe.

use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, OnceLock};

use smallvec::SmallVec;

use super::batching::Members;
use super::caller::Line;
use super::derivatives::Trace;
use super::guard::Guards;
use super::joint::Joint;
use super::schedule::mix;
use super::{Choice, Fused, Job, Operation};
use crate::codegen::Function;
use crate::dtype::DType;
use crate::error::{Result, error};
use crate::layout::Layout;
use crate::runtime::{Script, Storage};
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
    /// What it stands for inside `vmap`, in place of storage or a recipe.
    members: Option<Box<Members>>,
    /// Where its kernels go, if it depends on the arguments of a function that is being compiled.
    script: OnceLock<Arc<Script>>,
    /// Whether its recipe is, or was, elementwise work on other values.
    has_step: bool,
    /// Most nodes never have any.
    guards: OnceLock<Mutex<Guards>>,
    /// The views of it among the operands of pending work. Any other hold is an array's.
    pub(super) readers: AtomicUsize,
    /// The elements of it that kernels have computed, whether they stored them or not.
    pub(super) computed: AtomicU64,
    /// Whether an array held it while a kernel computed it.
    pub(super) was_held: AtomicBool,
    /// A hash of its work, and one of that with its operands' work.
    pub(super) tag: u32,
    pub(super) pattern: u32,
}

/// A failure is not a state: the node stays pending, so that a later attempt can succeed.
pub(super) enum State {
    Pending(Pending),
    Stored(Arc<Storage>),
    Members(Box<Members>),
}

pub(super) struct Pending {
    pub work: Work,
    pub operands: SmallVec<[View; 3]>,
    /// The registry's choices that led here, innermost first.
    pub choices: SmallVec<[Choice; 1]>,
    /// The call that is to blame if it fails.
    pub source: Option<(Arc<Operation>, Line)>,
    /// An estimate of the size of the graph from here down; see `budget`.
    pub weight: usize,
}

impl Drop for Pending {
    fn drop(&mut self) {
        self.operands.iter().for_each(|operand| _ = operand.node.readers.fetch_sub(1, Ordering::Relaxed));
    }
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
    /// Kernels that give other nodes too.
    Joint(Arc<Joint>),
    /// A kernel of its own, which hands each element to fused work as its argument and stores that work's results.
    Producer(Arc<Producer>),
}

impl Work {
    /// Whether it can be computed inside any kernel that needs it.
    pub fn fuses(&self) -> bool {
        matches!(self, Self::Constant(_) | Self::Iota | Self::Apply(_) | Self::Lookup)
    }

    fn tag(&self) -> u32 {
        match self {
            Self::Constant(_) => 1,
            Self::Iota => 2,
            Self::Lookup => 3,
            Self::Launch(_) | Self::Joint(_) | Self::Producer(_) => 4,
            Self::Apply(function) => function.name.bytes().map(u32::from).fold(0, mix),
        }
    }
}

impl Node {
    pub(super) fn new(layout: Layout, dtype: DType, state: State, guards: Guards) -> Arc<Self> {
        static NEXT_ID: AtomicU64 = AtomicU64::new(0);
        let (mut tag, mut pattern, mut has_step) = (0, 0, false);
        let (mut members, mut script) = (None, None);
        let (storage, recipe) = match state {
            State::Pending(pending) => {
                (tag, has_step) = (pending.work.tag(), pending.work.fuses() && !pending.operands.is_empty());
                pattern = pending.operands.iter().map(|operand| operand.node.tag).fold(tag, mix);
                pending.operands.iter().for_each(|operand| _ = operand.node.readers.fetch_add(1, Ordering::Relaxed));
                script = pending.operands.iter().find_map(|operand| operand.node.script()).cloned();
                (OnceLock::new(), Some(Arc::new(pending)))
            }
            State::Stored(storage) => {
                script = storage.script().cloned();
                (storage.into(), None)
            }
            State::Members(all) => {
                members = Some(all);
                (OnceLock::new(), None)
            }
        };
        let guards = if guards.is_empty() { OnceLock::new() } else { Mutex::new(guards).into() };
        let (id, recipe) = (NEXT_ID.fetch_add(1, Ordering::Relaxed), Mutex::new(recipe));
        Arc::new(Self {
            id,
            layout,
            dtype,
            storage,
            recipe,
            members,
            script: script.map(OnceLock::from).unwrap_or_default(),
            has_step,
            guards,
            readers: 0.into(),
            computed: 0.into(),
            was_held: false.into(),
            tag,
            pattern,
        })
    }

    /// Whether it is pending elementwise work on other values.
    pub(super) fn is_step(&self) -> bool {
        self.has_step && self.storage().is_none()
    }

    /// Whether it is the other, or up to so many pending steps that are the same as the other's, on the same values.
    pub(super) fn is_twin_of(&self, other: &Self, depth: usize) -> bool {
        if self.id == other.id || self.pattern != other.pattern || self.dtype != other.dtype {
            return self.id == other.id;
        }
        let Some((own, others)) = self.pending().zip(other.pending()) else { return false };
        let are_twins = |(a, b): (&View, &View)| a.layout == b.layout && a.node.is_twin_of(&b.node, depth - 1);
        match (&own.work, &others.work) {
            (Work::Constant(a), Work::Constant(b)) => a == b && !self.dtype.is_inexact(),
            (&Work::Apply(a), &Work::Apply(b)) => {
                depth > 0 && std::ptr::eq(a, b) && own.operands.iter().zip(&others.operands).all(are_twins)
            }
            _ => false,
        }
    }

    pub(super) fn members(&self) -> Option<&Members> {
        self.members.as_deref()
    }

    pub(super) fn script(&self) -> Option<&Arc<Script>> {
        self.script.get()
    }

    /// Has a pending node that nothing reads yet computed by each run of a script, which may then write to it.
    pub(super) fn move_into(&self, script: &Arc<Script>) {
        self.script.get_or_init(|| script.clone());
    }

    pub(super) fn readers(&self) -> usize {
        self.readers.load(Ordering::Relaxed)
    }

    /// Notes that a kernel computes so many of its elements.
    pub(super) fn count_computed(&self, elements: usize) {
        let total = self.computed.load(Ordering::Relaxed).saturating_add(elements as u64);
        self.computed.store(total, Ordering::Relaxed);
    }

    pub(super) fn storage(&self) -> Option<&Arc<Storage>> {
        self.storage.get()
    }

    pub(super) fn pending(&self) -> Option<Arc<Pending>> {
        if self.storage().is_some() { None } else { lock(&self.recipe).clone() }
    }

    /// Replaces the recipe, and with it the hold on its inputs. If another thread was first, its result stays.
    pub(super) fn publish(&self, storage: impl Into<Arc<Storage>>) {
        _ = self.storage.set(storage.into());
        self.count_computed(self.layout.len());
        let recipe = lock(&self.recipe).take();
        drop(recipe);
    }

    /// Adds a choice to the history of elementwise work that nothing else can see yet. A kernel has its own from the start.
    pub(super) fn note(self: &Arc<Self>, choice: &Choice) {
        if Arc::strong_count(self) == 1
            && let Some(pending) = lock(&self.recipe).as_mut().and_then(Arc::get_mut)
            && pending.work.fuses()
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
