//! Users' own kernels and scalar functions, and work on several devices.

mod function;
#[cfg(not(target_arch = "wasm32"))]
mod launching;
mod moving;
#[cfg(not(target_arch = "wasm32"))]
mod split;

#[cfg(any(all(feature = "web", target_arch = "wasm32"), feature = "_dynamic"))]
pub(crate) use function::Definition;
pub use function::{NativeElement, ScalarFunction};
#[cfg(not(target_arch = "wasm32"))]
pub use launching::{Argument, ExecutionContext, ExecutionContextBuilder, Launch, Program};

use crate::error::{Result, ensure};

/// Checks a name that is to be written into source code.
fn ensure_identifier(name: &str) -> Result<()> {
    let plain = name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_');
    let valid = plain && name.bytes().next().is_some_and(|first| !first.is_ascii_digit());
    ensure!(valid, Argument, "{name:?} is not a name of ASCII letters, digits and underscores");
    Ok(())
}

#[cfg(doctest)]
#[doc = include_str!("../../docs/kernels.md")]
struct Manual;
