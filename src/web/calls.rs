//! Built-in functions and subscripts, of the values on the stack.

use js_sys::Promise;
use wasm_bindgen::prelude::*;

use super::array::ArrayHandle;
use super::device::DeviceHandle;
use super::solver::with_solver;
use super::stack;
use super::values::{Outcome, list, number, object, promise};
use crate::engine::Value;
use crate::error::{ensure, error};
use crate::ops::{self, Selection};
use crate::{Array, Device, Result};

#[wasm_bindgen]
impl DeviceHandle {
    /// The last values go by these keywords, which spaces part. A result that needs the device is promised if `waits`.
    pub fn call(&self, name: String, keywords: String, waits: bool) -> Outcome {
        call(self.0.clone(), name, keywords, waits)
    }
}

/// As `DeviceHandle::call`, on the device of the first value.
#[wasm_bindgen(js_name = callMethod)]
pub fn call_method(name: String, keywords: String, waits: bool) -> Outcome {
    call(stack::first_device().ok_or_else(|| error!(Argument, "a method needs an array"))?, name, keywords, waits)
}

fn call(device: Device, name: String, keywords: String, waits: bool) -> Outcome {
    let mut values = stack::take();
    if !waits {
        return returned(ops::wait(result(&device, &name, &keywords, &mut values))?);
    }
    let attempt = async move || returned(result(&device, &name, &keywords, &mut values.clone()).await?);
    Ok(promise(with_solver(attempt)).into())
}

async fn result(device: &Device, name: &str, keywords: &str, values: &mut [Value]) -> Result<Value> {
    ops::call_with_keywords(device, name, keywords.split_terminator(' '), values).await
}

/// A tuple is an object of its `items` and their `names`.
fn returned(value: Value) -> Outcome {
    Ok(match value {
        Value::Array(array) => ArrayHandle::new(array)?.into(),
        Value::Number(value) => number(value),
        Value::DType(dtype) => dtype.name().into(),
        Value::Sequence(tuple) => {
            let items = js_sys::Array::new();
            for item in tuple.items.iter() {
                items.push(&returned(item.clone())?);
            }
            object(&[("items", items.into()), ("names", list(tuple.names.iter().copied()))])
        }
        _ => JsValue::NULL,
    })
}

/// The values are an array and then its subscript.
#[wasm_bindgen(js_name = readSubscript)]
pub fn read_subscript(waits: bool) -> Outcome {
    let values = stack::take();
    let [Value::Array(target), items @ ..] = &values[..] else { return Ok(JsValue::NULL) };
    let (selection, target) = (Selection::new(target, items)?, target.clone());
    if waits {
        return Ok(promise(async move { returned(Value::Array(selection.read(&target).await?)) }).into());
    }
    ensure_sized(&selection, false, "sliceAsync")?;
    returned(Value::Array(ops::wait(selection.read(&target))?))
}

/// The values are what to write and then the subscript.
#[wasm_bindgen]
impl ArrayHandle {
    /// Writes in place if nothing else holds the storage. On an error the array is as it was.
    pub fn write(&mut self) -> Outcome<()> {
        let (selection, value) = assignment(&self.0)?;
        let is_one_value = matches!(&value, Value::Number(_)) || matches!(&value, Value::Array(x) if x.ndim() == 0);
        ensure_sized(&selection, is_one_value, "setAsync")?;
        Ok(ops::wait(selection.write(&mut self.0, value))?)
    }

    #[wasm_bindgen(js_name = writeAsync, unchecked_return_type = "Promise<ArrayHandle>")]
    pub fn write_async(mut self) -> Outcome<Promise> {
        let (selection, value) = assignment(&self.0)?;
        Ok(promise(async move { Ok(selection.write(&mut self.0, value).await.map(|()| self.into())?) }))
    }
}

fn assignment(target: &Array) -> Result<(Selection, Value)> {
    let mut values = stack::take();
    let value = values.first_mut().map(std::mem::take).unwrap_or_default();
    Ok((Selection::new(target, values.get(1..).unwrap_or_default())?, value))
}

/// Refuses on the CPU too what would wait on a GPU, so that a program runs on both or on neither.
fn ensure_sized(selection: &Selection, is_one_value: bool, twin: &str) -> Result<()> {
    ensure!(!selection.needs_count(is_one_value), Argument, "a mask must be counted on the device first; await {twin}");
    Ok(())
}
