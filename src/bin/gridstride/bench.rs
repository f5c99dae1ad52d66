//! `gridstride bench`, which is the harness that `cargo bench` runs.

#[path = "../../../benches/harness/mod.rs"]
mod harness;

pub use harness::{Options, run};
