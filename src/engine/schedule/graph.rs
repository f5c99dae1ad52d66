//! What the schedule knows of the work behind one kernel: plain data, with no device and no storage.

use smallvec::{SmallVec, smallvec};

use crate::layout::{Dims, Layout};

/// The place of a value in its graph.
pub(in crate::engine) type Id = usize;

/// The elementwise work that a kernel could compute itself, and the values that this work reads.
pub(in crate::engine) struct Graph {
    /// Each comes after its operands.
    pub values: Vec<Value>,
    pub roots: SmallVec<[Edge; 2]>,
    /// The kernel's iteration space.
    pub shape: Dims,
    pub purpose: Purpose,
}

/// What is to become of the roots.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(in crate::engine) enum Purpose {
    /// A kernel stores them.
    Store,
    /// A kernel reads them, as a reduction does.
    Read,
    /// They stay pending, and only the work that is due beneath them runs.
    Shorten,
}

#[derive(Clone)]
pub(in crate::engine) struct Value {
    pub kind: Kind,
    pub len: u64,
    pub bytes: u64,
    /// Only a step has any.
    pub operands: SmallVec<[Edge; 3]>,
    pub holder: Holder,
    /// The elements of it that kernels have computed so far.
    pub computed: u64,
    /// Whether the program held it when they did.
    pub was_held: bool,
    /// Alike for the values that one line of a loop makes.
    pub pattern: u32,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(in crate::engine) enum Kind {
    Constant,
    /// Each element's index.
    Counter,
    /// Elementwise work of so many instructions.
    Step(u32),
    /// Pending work that can only be read from storage.
    Kernel,
    /// The same, but its kernel can run elementwise work on its results.
    Producer,
    Stored,
}

/// What can still ask for a value after the kernel.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(in crate::engine) enum Holder {
    Nothing,
    /// Other pending work, but no array.
    Work,
    /// An array of the program.
    Program,
}

#[derive(Clone)]
pub(in crate::engine) struct Edge {
    pub value: Id,
    pub layout: Layout,
}

impl Value {
    pub fn is_step(&self) -> bool {
        matches!(self.kind, Kind::Step(_))
    }

    pub fn outlives_the_kernel(&self) -> bool {
        self.holder != Holder::Nothing
    }
}

/// Everything that computing one value takes, down to what is in storage.
pub(super) struct Cone {
    /// The value itself and the steps beneath it, latest first.
    pub steps: SmallVec<[Id; 16]>,
    /// The values that those read from storage.
    pub inputs: SmallVec<[Id; 8]>,
    /// Those of the steps, for all their elements.
    pub instructions: f64,
    /// The elements that the steps load. A smaller step counts as loaded, since it can be stored for little.
    pub loads: f64,
    pub input_bytes: u64,
    /// The elements of the largest input or counter.
    pub source_len: u64,
    /// The constants and counters.
    pub generated: usize,
}

impl Graph {
    pub fn positions(&self) -> u64 {
        self.shape.iter().fold(1, |count, &extent| count.saturating_mul(extent as u64))
    }

    /// Whether the kernel exists to store this value.
    pub(super) fn is_result(&self, id: Id) -> bool {
        self.purpose == Purpose::Store && self.roots.iter().any(|root| root.value == id)
    }

    /// Whether any other step could be asked for again.
    pub fn has_lasting_steps(&self) -> bool {
        let lasts = |(id, value): (Id, &Value)| value.is_step() && value.outlives_the_kernel() && !self.is_result(id);
        self.values.iter().enumerate().any(lasts)
    }

    /// The cone of a step, if the values that are marked in `stored` are read from storage.
    pub(super) fn cone(&self, top: Id, stored: &[bool]) -> Cone {
        let (steps, inputs) = Default::default();
        let mut cone =
            Cone { steps, inputs, instructions: 0.0, loads: 0.0, input_bytes: 0, source_len: 0, generated: 0 };
        let mut reached: SmallVec<[bool; 64]> = smallvec![false; top + 1];
        reached[top] = true;
        for (id, value) in self.values[..=top].iter().enumerate().rev() {
            match value.kind {
                _ if !reached[id] => {}
                Kind::Step(instructions) if id == top || !stored[id] => {
                    cone.steps.push(id);
                    cone.instructions += f64::from(instructions) * value.len as f64;
                    for edge in &value.operands {
                        let operand = &self.values[edge.value];
                        let is_loaded = match operand.kind {
                            Kind::Constant | Kind::Counter => false,
                            Kind::Step(_) => stored[edge.value] || operand.len <= value.len / 2,
                            Kind::Kernel | Kind::Producer | Kind::Stored => true,
                        };
                        cone.loads += if is_loaded { value.len as f64 } else { 0.0 };
                        reached[edge.value] = true;
                    }
                }
                Kind::Constant => cone.generated += 1,
                Kind::Counter => {
                    (cone.generated, cone.source_len) = (cone.generated + 1, cone.source_len.max(value.len))
                }
                _ => {
                    cone.inputs.push(id);
                    cone.input_bytes = cone.input_bytes.saturating_add(value.bytes);
                    cone.source_len = cone.source_len.max(value.len);
                }
            }
        }
        cone
    }
}
