//! Errors, reports and futures as JavaScript values.

use std::pin::Pin;
use std::task::{Context, Poll, Waker};

use js_sys::{Object, Promise, Reflect};
use wasm_bindgen::JsValue;

use super::array::ArrayHandle;
use crate::formula::FormulaError;
use crate::{Array, Error, ErrorKind, Explanation, KernelReport, Scalar};

/// A plain object, or an exception from JavaScript on its way back there.
pub struct Thrown(pub JsValue);

pub type Outcome<T = JsValue> = Result<T, Thrown>;

impl From<Error> for Thrown {
    fn from(error: Error) -> Self {
        // Without the location, which is a line of these bindings.
        Self(object(&[("kind", kind(error.kind())), ("message", error.message().into())]))
    }
}

impl From<FormulaError> for Thrown {
    fn from(error: FormulaError) -> Self {
        let bytes = list([error.span().start, error.span().end]);
        Self(object(&[("kind", kind(error.kind())), ("message", error.to_string().into()), ("bytes", bytes)]))
    }
}

impl From<Thrown> for JsValue {
    fn from(thrown: Thrown) -> Self {
        thrown.0
    }
}

fn kind(kind: ErrorKind) -> JsValue {
    format!("{kind:?}").into()
}

pub fn object(fields: &[(&str, JsValue)]) -> JsValue {
    let object = Object::new().into();
    for (name, value) in fields {
        // A new object takes any property.
        _ = Reflect::set(&object, &(*name).into(), value);
    }
    object
}

pub fn list(items: impl IntoIterator<Item: Into<JsValue>>) -> JsValue {
    items.into_iter().map(Into::<JsValue>::into).collect::<js_sys::Array>().into()
}

pub fn handles(arrays: Vec<Array>) -> Outcome {
    arrays.iter().try_for_each(Array::check)?;
    Ok(list(arrays.into_iter().map(ArrayHandle)))
}

/// An integer is a `bigint` only if a `number` might round it.
pub fn number(number: Scalar) -> JsValue {
    match number {
        Scalar::Bool(truth) => truth.into(),
        Scalar::Int(whole) if whole.unsigned_abs() >> f64::MANTISSA_DIGITS != 0 => whole.into(),
        Scalar::UInt(whole) => whole.into(),
        _ => number.to_f64().into(),
    }
}

pub fn kernels(explanations: &[Explanation]) -> JsValue {
    let kernel = |kernel: &KernelReport| {
        object(&[
            ("operation", kernel.operation().into()),
            ("algorithm", kernel.algorithm().into()),
            ("choices", list(kernel.choices().iter().map(ToString::to_string))),
            ("source", kernel.source().into()),
        ])
    };
    list(explanations.iter().flat_map(Explanation::kernels).map(kernel))
}

/// Runs a future up to its first wait before returning, as an async function of JavaScript does.
pub fn promise(future: impl Future<Output = Outcome> + 'static) -> Promise {
    start(Box::pin(future))
}

fn start(future: Pin<Box<dyn Future<Output = Outcome>>>) -> Promise {
    let mut future = Box::pin(async { future.await.map_err(JsValue::from) });
    match future.as_mut().poll(&mut Context::from_waker(Waker::noop())) {
        Poll::Ready(Ok(value)) => Promise::resolve(&value),
        Poll::Ready(Err(thrown)) => Promise::reject(&thrown),
        Poll::Pending => wasm_bindgen_futures::future_to_promise(future),
    }
}
