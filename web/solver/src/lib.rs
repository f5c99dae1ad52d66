//! The npm package's second module: the host's linear algebra, in `complex128`.

#[path = "../../../src/ops/linalg/routines/mod.rs"]
mod routines;
#[path = "../../../src/ops/linalg/task.rs"]
mod task;

use std::cell::RefCell;

thread_local!(static MESSAGE: RefCell<Vec<u64>> = const { RefCell::new(Vec::new()) });

/// Where to put a message of so many words.
#[unsafe(no_mangle)]
pub extern "C" fn space(words: usize) -> *mut u64 {
    MESSAGE.with_borrow_mut(|message| {
        message.resize(words, 0);
        message.as_mut_ptr()
    })
}

/// Carries out that message in place.
///
/// # Safety
/// It is from `task::message::new`, and has the matrices that its task names.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn run() {
    MESSAGE.with_borrow_mut(|message| {
        let (task, matrices) = task::message::open(message);
        // SAFETY: the caller's promise, and each matrix has a part of the message to itself.
        unsafe { routines::run::<faer::c64>(task, &matrices, false) }
    });
}
