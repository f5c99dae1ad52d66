//! The tests of the public API. They are one program, which builds in a fraction of the time of one for each file.

mod accuracy;
mod accuracy_f64;
mod archives;
mod arrays;
#[cfg(feature = "cli")]
mod cli;
mod common;
mod complex;
mod derivatives;
mod files;
mod formula;
#[cfg(feature = "fft")]
mod fourier;
mod fusion;
mod gather;
mod generator;
mod gguf;
mod kernels;
mod layout;
#[cfg(feature = "linalg")]
mod linalg;
mod media;
mod models;
mod notation;
mod ordered;
mod printing;
mod products;
mod random;
mod reductions;
mod refusals;
mod registry;
mod shapes;
mod sharded;
mod standard;
mod tables;
mod transforms;
mod types;
mod views;
mod windows;
