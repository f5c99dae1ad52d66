//! Where the host's routines run: in this program, or for the npm package in a second module, which a page fetches only
//! when it first needs it.

use super::task::{Strided, Task};
use crate::dtype::DType;
use crate::error::Result;

/// Calls a function for the Rust type of a real or complex float.
macro_rules! for_dtype {
    ($dtype:expr, $function:ident($($argument:expr),*)) => {
        match $dtype {
            $crate::DType::F64 => $function::<f64>($($argument),*),
            $crate::DType::C64 => $function::<num_complex::Complex32>($($argument),*),
            $crate::DType::C128 => $function::<num_complex::Complex64>($($argument),*),
            _ => $function::<f32>($($argument),*),
        }
    };
}

#[cfg(feature = "cpu")]
pub(super) use for_dtype;

/// The second module has the routines for `complex128` alone, which holds all the other types.
#[cfg(feature = "cpu")]
pub(super) const IS_APART: bool = cfg!(all(feature = "web", target_arch = "wasm32"));

#[cfg(not(all(feature = "web", target_arch = "wasm32")))]
pub(super) fn ensure_present() -> Result<()> {
    Ok(())
}

/// # Safety
/// As for [`run`](super::routines::run), where `dtype` is the type of its numbers.
#[cfg(not(all(feature = "web", target_arch = "wasm32")))]
pub(super) unsafe fn solve(task: Task, dtype: DType, matrices: &[Strided], _written: usize, is_parallel: bool) {
    use super::routines::run;

    // SAFETY: the caller's promise.
    unsafe { for_dtype!(dtype, run(task, matrices, is_parallel)) }
}

#[cfg(all(feature = "web", target_arch = "wasm32"))]
pub(crate) use apart::*;

#[cfg(all(feature = "web", target_arch = "wasm32"))]
mod apart {
    use std::cell::{Cell, OnceCell};

    use super::super::task::message;
    use super::{DType, Result, Strided, Task};
    use crate::error::ensure;

    /// Carries out a message in place.
    type Module = Box<dyn Fn(&mut [u64])>;

    thread_local! {
        static MODULE: OnceCell<Module> = const { OnceCell::new() };
        static IS_WANTED: Cell<bool> = const { Cell::new(false) };
    }

    pub fn install(module: Module) {
        MODULE.with(|slot| _ = slot.set(module));
    }

    pub fn is_installed() -> bool {
        MODULE.with(|slot| slot.get().is_some())
    }

    /// Whether a call has failed for lack of it.
    pub fn is_wanted() -> bool {
        IS_WANTED.get()
    }

    pub fn ensure_present() -> Result<()> {
        IS_WANTED.set(true);
        let advice = "open the device with { linalg: true }";
        ensure!(is_installed(), Device, "the module for linear algebra on the host is not loaded; {advice}");
        Ok(())
    }

    /// # Safety
    /// Both are in memory that nothing else uses, and have one shape and one size of element.
    unsafe fn copy(from: &Strided, to: &Strided) {
        let at = |x: &Strided, row, column| {
            (row as isize * x.strides[0] + column as isize * x.strides[1]) * x.element_bytes as isize
        };
        for column in 0..from.shape[1] {
            for row in 0..from.shape[0] {
                // SAFETY: the element is inside both.
                unsafe {
                    to.first
                        .offset(at(to, row, column))
                        .copy_from(from.first.offset(at(from, row, column)), from.element_bytes)
                };
            }
        }
    }

    /// # Safety
    /// The matrices are in memory that nothing else writes, nor reads for the last `written` of them.
    pub unsafe fn solve(task: Task, _: DType, matrices: &[Strided], written: usize, _: bool) {
        let mut words = message::new(task, matrices);
        // SAFETY: the message has room for each matrix.
        matrices.iter().zip(message::open(&mut words).1).for_each(|(own, sent)| unsafe { copy(own, &sent) });
        MODULE.with(|slot| slot.get().map(|module| module(&mut words)));
        let answers = matrices.iter().zip(message::open(&mut words).1).skip(matrices.len() - written);
        // SAFETY: as above.
        answers.for_each(|(own, answer)| unsafe { copy(&answer, own) });
    }
}
