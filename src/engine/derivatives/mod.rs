//! Derivatives. A traced array carries a mark for each derivative in progress: a tangent in forward mode, and a place
//! on a tape in reverse mode. Work on such arrays peels off the newest marks, runs, and marks its results. The rules
//! for that are array operations, which see the older marks, so derivatives nest.

mod checkpoint;
mod collection;
mod elementwise;
mod overlaps;
mod rules;
mod tape;
mod trace;
mod tracer;
mod transforms;
mod views;

pub use checkpoint::checkpoint;
pub(super) use collection::skeleton;
pub use collection::{Arrays, Outcome};
pub(crate) use elementwise::Elementwise;
pub(crate) use rules::Linearity;
pub(super) use rules::{Modes, Rules};
pub(crate) use tape::{Meeting, Reverse, Share, next_record_id};
pub use trace::Mode;
pub(super) use trace::next_level_id;
pub(crate) use trace::{Differentiable, Level, Results, Trace};
#[cfg(feature = "formula")]
pub(crate) use tracer::Tracer;
pub use transforms::{Pullback, grad, jvp, stop_gradient, value_and_grad, vjp};
pub(super) use views::Change;
