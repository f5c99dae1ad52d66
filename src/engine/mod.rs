//! Devices with their registries, arrays, pending work and fusion.

mod array;
mod assign;
mod backlog;
mod budget;
mod bytes;
mod call;
mod caller;
mod cast;
mod derivatives;
mod device;
mod dispatch;
mod evaluate;
mod explain;
#[cfg(not(target_arch = "wasm32"))]
mod exposure;
mod fusion;
mod guard;
mod invocation;
mod node;
mod picking;
mod registry;
mod report;
mod schedule;
mod snapshot;
mod survey;
mod transfer;
mod views;

pub use array::{Array, Operand};
pub use call::{Call, Implementation, Output};
pub(crate) use call::{Options, Traversal};
pub(crate) use caller::Caller;
pub(crate) use cast::astype;
#[cfg(feature = "formula")]
pub(crate) use derivatives::Tracer;
pub use derivatives::{Arrays, Mode, Outcome, Pullback, grad, jvp, stop_gradient, value_and_grad, vjp};
pub(crate) use derivatives::{Elementwise, Level, Linearity};
pub use device::Device;
pub use evaluate::eval;
pub(crate) use evaluate::{FUSED, Job};
#[cfg(not(target_arch = "wasm32"))]
pub(crate) use exposure::Exposure;
pub(crate) use fusion::Fused;
pub(crate) use guard::{FLAG_PARTS, Origin};
pub(crate) use invocation::{Invocation, Place};
pub(crate) use node::{View, Work};
pub(crate) use registry::Literals;
#[cfg(test)]
pub(crate) use registry::probe::Probe;
pub use registry::{Algorithm, Operation};
pub use report::{Choice, Explanation, KernelReport};
