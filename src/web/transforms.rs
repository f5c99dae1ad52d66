//! Derivatives, `vmap` and `compile`, of a function that JavaScript holds and the arrays on the stack.

use std::cell::RefCell;

use js_sys::Function;
use wasm_bindgen::prelude::*;

use super::stack;
use super::values::{Outcome, handles, object};
use crate::error::error;
use crate::{Array, Arrays, Compiled, Result};

// That of the innermost transform. It calls the program's function on a list of arrays, pushes those of the result, and
// gives what they were nested in.
thread_local!(static TRACE: RefCell<Option<Function>> = const { RefCell::new(None) });

/// Runs a transform of the arrays on the stack.
fn tracing(trace: Function, transform: impl FnOnce(Vec<Array>) -> Result<(Tree, Vec<Array>)>) -> Outcome {
    let outer = TRACE.replace(Some(trace));
    let outcome = transform(stack::take_arrays());
    TRACE.set(outer);
    let (y, derived) = outcome?;
    Ok(object(&[("form", y.form), ("arrays", handles(y.arrays)?), ("derived", handles(derived)?)]))
}

/// Arrays, and what JavaScript says of their nesting.
struct Tree {
    arrays: Vec<Array>,
    form: JsValue,
}

impl Arrays for Tree {
    fn map_arrays(&self, f: &mut dyn FnMut(&Array) -> Array) -> Self {
        Self { arrays: self.arrays.map_arrays(f), form: self.form.clone() }
    }

    fn pairs_with(&self, other: &Self) -> bool {
        self.form == other.form
    }
}

impl Tree {
    fn of(arrays: Vec<Array>) -> Self {
        Self { arrays, form: JsValue::NULL }
    }
}

fn trace(x: Tree) -> Result<Tree> {
    // JavaScript keeps what it threw, and throws that in place of this.
    let failure = || error!(Argument, "the function threw");
    let (trace, arrays) = TRACE.with_borrow(Clone::clone).zip(handles(x.arrays).ok()).ok_or_else(failure)?;
    let form = trace.call1(&JsValue::NULL, &arrays).map_err(|_| failure())?;
    Ok(Tree { arrays: stack::take_arrays(), form })
}

fn trace_borrowed(x: &Tree) -> Result<Tree> {
    trace(Tree::of(x.arrays.clone()))
}

#[wasm_bindgen(js_name = valueAndGrad)]
pub fn value_and_grad(trace: Function) -> Outcome {
    tracing(trace, |x| crate::value_and_grad(trace_borrowed, &Tree::of(x)).map(|(y, slopes)| (y, slopes.arrays)))
}

/// The second half of the arrays are the tangents.
#[wasm_bindgen]
pub fn jvp(trace: Function) -> Outcome {
    tracing(trace, |mut x| {
        let v = Tree::of(x.split_off(x.len() / 2));
        crate::jvp(trace_borrowed, &Tree::of(x), &v).map(|(y, tangents)| (y, tangents.arrays))
    })
}

#[wasm_bindgen]
pub fn vmap(trace: Function) -> Outcome {
    tracing(trace, |x| Ok((crate::vmap(trace_borrowed, &Tree::of(x))?, Vec::new())))
}

#[wasm_bindgen]
pub struct CompiledHandle(Compiled<Tree, Tree, fn(Tree) -> Result<Tree>>);

#[wasm_bindgen]
impl CompiledHandle {
    #[wasm_bindgen(constructor)]
    pub fn new() -> Self {
        Self(crate::compile(trace))
    }

    /// Calls with the same text as their `form` can share a plan.
    pub fn call(&self, trace: Function, form: JsValue) -> Outcome {
        tracing(trace, |arrays| Ok((self.0.call(Tree { arrays, form })?, Vec::new())))
    }
}
