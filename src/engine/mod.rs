//! Devices with their registries, arrays, pending work and fusion.

#[cfg(all(feature = "_dynamic", not(target_arch = "wasm32")))]
pub mod aliasing;
mod array;
mod assign;
mod backlog;
mod batching;
#[cfg(not(target_arch = "wasm32"))]
mod bindings;
mod budget;
mod bytes;
mod call;
mod caller;
mod cast;
mod compile;
mod derivatives;
mod device;
mod dispatch;
mod evaluate;
mod explain;
#[cfg(not(target_arch = "wasm32"))]
mod foresight;
mod fusion;
mod fusion_group;
mod guard;
mod in_place;
mod invocation;
mod joint;
mod node;
mod picking;
mod registry;
mod report;
mod schedule;
mod signature;
mod snapshot;
mod tables;
mod transfer;
#[cfg_attr(not(feature = "formula"), allow(dead_code, reason = "only formulas make every kind of value"))]
mod value;
mod views;

pub use array::{Array, Operand};
pub(crate) use batching::{Batch, BatchRule, Mapped};
#[cfg(not(target_arch = "wasm32"))]
pub(crate) use bindings::Bindings;
pub(crate) use call::{Attributes, Traversal};
pub use call::{Call, Implementation, Output};
pub(crate) use caller::Caller;
pub(crate) use cast::astype;
#[cfg(feature = "_dynamic")]
pub(crate) use compile::Tracing;
pub use compile::{Compiled, compile};
#[cfg(feature = "formula")]
pub(crate) use derivatives::Tracer;
pub use derivatives::{Arrays, Mode, Outcome, Pullback, checkpoint, grad, jvp, stop_gradient, value_and_grad, vjp};
pub(crate) use derivatives::{
    Differentiable, Elementwise, Level, Linearity, Meeting, Results, Reverse, Share, next_record_id,
};
pub use device::Device;
pub use evaluate::eval;
pub(crate) use evaluate::{FUSED, Job};
pub(crate) use fusion::Fused;
pub(crate) use guard::{FLAG_PARTS, Origin};
pub(crate) use in_place::{ensure_room, eval_in_place};
pub(crate) use invocation::{Invocation, Place};
pub(crate) use node::{View, Work};
#[cfg(test)]
pub(crate) use registry::probe::Probe;
pub use registry::{Algorithm, Operation};
pub(crate) use registry::{Literals, Lowering, Reserved};
pub use report::{Choice, Explanation, KernelReport};
pub(crate) use signature::{Arguments, Awaited, Entry, Parameter, Role, in_argument};
#[cfg(feature = "formula")]
pub(crate) use value::Constant;
pub use value::{Attribute, Bracket, FromAttribute, Sequence, Value};
