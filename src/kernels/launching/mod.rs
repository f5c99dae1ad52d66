//! Whole kernels, from their source to their launch. Their signatures come from naga, which a browser's module lacks.

mod argument;
mod context;
mod launch;
mod mapping;
mod program;

pub use argument::Argument;
pub use context::{ExecutionContext, ExecutionContextBuilder};
pub use launch::Launch;
pub use program::Program;
