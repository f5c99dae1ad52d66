//! Fetches the second module, with the host's linear algebra, when a call turns out to need it.

use std::cell::OnceCell;

use js_sys::{Function, Promise, Uint8Array};
use wasm_bindgen::prelude::*;
use wasm_bindgen_futures::JsFuture;

use super::values::{Outcome, Thrown};
use crate::ops::solver;

thread_local!(static LOAD: OnceCell<Function> = const { OnceCell::new() });

/// `load` promises to call `installSolver`.
#[wasm_bindgen(js_name = onSolverWanted)]
pub fn on_solver_wanted(load: Function) {
    LOAD.with(|slot| _ = slot.set(load));
}

/// Evaluates what changes nothing, and once more if it failed for lack of the module.
pub(super) async fn with_solver<T>(evaluate: impl AsyncFn() -> Outcome<T>) -> Outcome<T> {
    loop {
        let (was_installed, outcome) = (solver::is_installed(), evaluate().await);
        let wanted = LOAD.with(|load| load.get().cloned()).filter(|_| solver::is_wanted() && !was_installed);
        let (Err(_), Some(load)) = (&outcome, wanted) else { return outcome };
        JsFuture::from(Promise::from(load.call0(&JsValue::NULL).map_err(Thrown)?)).await.map_err(Thrown)?;
    }
}

/// `module` carries out a message.
#[wasm_bindgen(js_name = installSolver)]
pub fn install_solver(module: Function) {
    solver::install(Box::new(move |message| {
        let bytes = bytemuck::cast_slice_mut::<_, u8>(message);
        // A trap there is a crash here too.
        let answer = module.call1(&JsValue::NULL, &Uint8Array::from(&*bytes));
        answer.unwrap_or_else(|trap| wasm_bindgen::throw_val(trap)).unchecked_into::<Uint8Array>().copy_to(bytes);
    }));
}
