//! wgpu names every limit that it knows when it asks for a device, and a browser refuses a name that it does not know.
//! Firefox 150 and Chrome before 146 lack four of wgpu 31's.

use js_sys::{Array, Function, Object, Proxy, Reflect};
use wasm_bindgen::prelude::*;

const METHOD: &str = "requestDevice";

/// Makes a call, during which `GPUAdapter.requestDevice` leaves out the limits that its adapter lacks. wgpu gives no
/// other way to the request. No other script runs meanwhile, so none sees the change.
pub(super) fn with_known_limits<T>(call: impl FnOnce() -> T) -> T {
    let trap = Closure::<dyn Fn(Function, JsValue, Array) -> Result<JsValue, JsValue>>::new(request_device);
    let replaced = intercept(trap.as_ref());
    let made = call();
    if let Ok((prototype, original)) = replaced {
        _ = Reflect::set(&prototype, &METHOD.into(), &original);
    }
    made
}

fn member(object: &JsValue, name: &str) -> Result<JsValue, JsValue> {
    Reflect::get(object, &name.into())
}

/// Gives the prototype and its own method.
fn intercept(trap: &JsValue) -> Result<(JsValue, JsValue), JsValue> {
    let prototype = member(&member(&js_sys::global(), "GPUAdapter")?, "prototype")?;
    let (original, handler) = (member(&prototype, METHOD)?, Object::new());
    Reflect::set(&handler, &"apply".into(), trap)?;
    Reflect::set(&prototype, &METHOD.into(), &Proxy::new(&original, &handler))?;
    Ok((prototype, original))
}

fn request_device(original: Function, adapter: JsValue, arguments: Array) -> Result<JsValue, JsValue> {
    let wanted: Object = member(&arguments.get(0), "requiredLimits")?.unchecked_into();
    let known = member(&adapter, "limits")?;
    for name in Object::keys(&wanted) {
        if !Reflect::has(&known, &name)? {
            Reflect::delete_property(&wanted, &name)?;
        }
    }
    original.apply(&adapter, &arguments)
}
