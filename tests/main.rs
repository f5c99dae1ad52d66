//! The tests of the public API. They are one program, which builds in a fraction of the time of one for each file.

mod accuracy;
mod accuracy_f64;
mod archives;
mod arrays;
#[cfg(feature = "cli")]
mod cli;
mod common;
mod derivatives;
mod files;
mod formula;
mod fusion;
mod gather;
mod kernels;
mod layout;
mod ordered;
mod printing;
mod products;
mod random;
mod reductions;
mod registry;
mod shapes;
mod tables;
mod types;
mod views;
mod windows;
