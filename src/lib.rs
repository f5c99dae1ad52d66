//! NumPy-style arrays on any GPU, through OpenCL, wgpu and WebGPU, or on the CPU.
//!
//! ```
//! use gridstride::{Array, Device, ndarray, s};
//!
//! let device = Device::best()?; // a GPU if there is one, else the CPU
//! let u = Array::from_ndarray(&device, &ndarray::array![[0.0_f32, 1.0], [2.0, 5.0]]);
//! let dx = u.slice(s![1.., 1..]) - u.slice(s![1.., ..-1]); // slices copy nothing
//! let dy = u.slice(s![1.., 1..]) - u.slice(s![..-1, 1..]);
//! let edges = (dx.square() + dy.square()).sqrt(); // nothing has run yet
//! let result: ndarray::Array2<f32> = edges.to_ndarray()?; // one kernel; any error surfaces here
//! assert_eq!(result, ndarray::array![[5.0]]);
//! # Ok::<(), gridstride::Error>(())
//! ```
//!
//! Start with [`Array`] and [`Device`]. [`grad`] and [`jvp`] take derivatives, [`vmap`] and [`compile`] transform whole
//! functions, and [`Algorithm`] and [`Operation`] extend a device.
//!
//! # Features
//!
//! | Feature | Adds |
//! |---|---|
//! | `cpu`, `opencl`, `wgpu` | The backends, all on by default. None needs an SDK or a C compiler. |
//! | `fft` | Fourier and cosine transforms, on by default. |
//! | `linalg` | Solvers, factorizations, eigenvalues, the SVD and sparse matrices, on by default. |
//! | `formula` | Formulas as text. |
//! | `io` | `.npy`, `.npz`, safetensors, GGUF, CSV, IDX, PNG, JPEG, TIFF and WAV files. |
//! | `wgpu-31`, `opencl3-0_12` | `interop`: those crates' own objects, and arrays on an application's wgpu device. |
//! | `wgpu-30` | The same for wgpu 30, which Bevy 0.20 and egui 0.38 use. It needs no other feature, and then builds no wgpu 31. |
//! | `web` | On wasm32, the bindings behind the npm package. Rust code needs no feature to run in a browser. |
//! | `cli` | `cpu`, `fft`, `linalg`, `formula`, `io` and the `gridstride` command. |

#![warn(missing_docs, clippy::undocumented_unsafe_blocks)]
// The hooks for `tests` go unused in builds without it.
#![cfg_attr(all(test, not(all(target_os = "linux", feature = "cli"))), allow(dead_code, unused_imports))]

// Users' WGSL is read by the `naga` that is in the build anyway.
#[cfg(all(feature = "wgpu-30", not(any(feature = "opencl", feature = "wgpu", target_arch = "wasm32"))))]
extern crate naga30 as naga;

// For the files of `tests` that `src/tests` runs too.
#[cfg(test)]
extern crate self as gridstride;

mod codegen;
mod discovery;
mod dtype;
#[cfg(all(feature = "_dynamic", not(target_arch = "wasm32")))]
#[doc(hidden)]
pub mod dynamic;
mod engine;
mod error;
#[cfg(feature = "formula")]
pub mod formula;
mod hal;
mod halves;
mod hash;
#[cfg(any(feature = "opencl3-0_12", feature = "wgpu-30", feature = "wgpu-31"))]
pub mod interop;
#[cfg(feature = "io")]
pub mod io;
mod kernels;
mod layout;
mod ops;
mod optim;
mod print;
mod runtime;
mod scalar;
mod sharded;
mod sync;
#[cfg(all(test, target_os = "linux", feature = "cli", feature = "cpu", feature = "opencl", feature = "wgpu"))]
mod tests;
#[cfg(not(target_arch = "wasm32"))]
mod tuner;
#[cfg(all(feature = "web", target_arch = "wasm32"))]
mod web;

pub use discovery::{DeviceFilter, Inventory};
pub use dtype::{DType, Element, Float, FloatInfo, Storable, result_type};
pub use engine::{
    Algorithm, Array, Arrays, Attribute, Call, Choice, Compiled, Device, Explanation, FromAttribute, Implementation,
    KernelReport, Mode, Operand, Operation, Outcome, Output, Pullback, checkpoint, compile, eval, grad, jvp,
    stop_gradient, value_and_grad, vjp,
};
pub use error::{Error, ErrorKind, Result};
#[cfg(not(target_arch = "wasm32"))]
pub use hal::KernelInfo;
pub use hal::{Backend, DeviceInfo, DeviceKind, PlatformInfo, Profile};
pub use half;
#[cfg(not(target_arch = "wasm32"))]
pub use kernels::{Argument, ExecutionContext, ExecutionContextBuilder, Launch, Program};
pub use kernels::{NativeElement, ScalarFunction};
pub use layout::{Axes, Index, Layout, NewShape, Slices};
pub use ndarray::{self, s};
pub use num_complex;
pub use ops::{
    Attention, Conv, Conv2d, ConvolveMode, Expr, Generator, Indexing, Interpolation, PadMode, Pair, Pool2d, Quantized,
    Rope, Sampling, Subscript, Unique, broadcast_arrays, broadcast_shapes, column_stack, concat, einsum, hessian,
    hstack, jacobian, matmul, meshgrid, stack, vmap, vstack,
};
#[cfg(feature = "linalg")]
pub use ops::{ConjugateGradients, Converged, LeastSquares, LinearMap, SparseMatrix, Triangle};
#[cfg(feature = "fft")]
pub use ops::{ConvolveMethod, DctType, Fft, FftNorm};
pub use optim::{Optimizer, ParameterGroup};
pub use runtime::{Counters, Read};
pub use scalar::Scalar;
pub use sharded::{Communicator, Mesh, Sharded};
#[cfg(not(target_arch = "wasm32"))]
pub use tuner::TuningReport;

#[cfg(doctest)]
#[doc = concat!(include_str!("../README.md"), include_str!("../docs/getting-started.md"), include_str!("../docs/arrays.md"), include_str!("../docs/derivatives.md"), include_str!("../docs/transforms.md"), include_str!("../docs/models.md"), include_str!("../docs/extending.md"), include_str!("../docs/sharding.md"))]
#[cfg_attr(feature = "fft", doc = include_str!("../docs/fourier.md"))]
#[cfg_attr(feature = "linalg", doc = include_str!("../docs/linear-algebra.md"))]
struct Manual;
