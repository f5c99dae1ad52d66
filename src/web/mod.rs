//! What the npm package calls. These handles are private to it: web/src checks their arguments and holds the API.

mod array;
mod calls;
mod device;
mod files;
mod formula;
mod optimizer;
mod solver;
mod stack;
mod transforms;
mod values;

use js_sys::Function;
use wasm_bindgen::prelude::*;

/// Has `report` called with the message of a panic, after which the module can settle no promise.
#[wasm_bindgen(js_name = onPanic)]
pub fn on_panic(report: Function) {
    std::panic::set_hook(Box::new(move |panic| _ = report.call1(&JsValue::NULL, &panic.to_string().into())));
}
