//! The arguments of the next call. JavaScript pushes them one by one, and the call takes them all.

use std::cell::RefCell;

use num_complex::Complex64;
use wasm_bindgen::prelude::*;

use super::array::ArrayHandle;
use crate::engine::{Bracket, Sequence, Value};
use crate::{Array, Device, Index, Scalar};

thread_local!(static STACK: RefCell<Vec<Value>> = const { RefCell::new(Vec::new()) });

fn push(value: Value) {
    STACK.with_borrow_mut(|stack| stack.push(value));
}

pub(super) fn take() -> Vec<Value> {
    STACK.take()
}

pub(super) fn take_arrays() -> Vec<Array> {
    let mut arrays = Vec::new();
    for value in take() {
        if let Value::Array(array) = value {
            arrays.push(array);
        }
    }
    arrays
}

pub(super) fn first_device() -> Option<Device> {
    STACK
        .with_borrow(|stack| if let Value::Array(array) = stack.first()? { Some(array.device().clone()) } else { None })
}

#[wasm_bindgen(js_name = clearStack)]
pub fn clear() {
    take();
}

#[wasm_bindgen(js_name = pushArray)]
pub fn push_array(array: &ArrayHandle) {
    push(Value::Array(array.0.clone()));
}

#[wasm_bindgen(js_name = pushFloat)]
pub fn push_float(number: f64) {
    push(Value::Number(number.into()));
}

/// One past the range of `i64` comes as its 64 bits.
#[wasm_bindgen(js_name = pushInteger)]
pub fn push_integer(bits: i64, is_negative: bool) {
    push(Value::Number(if is_negative { bits.into() } else { (bits as u64).into() }));
}

#[wasm_bindgen(js_name = pushComplex)]
pub fn push_complex(re: f64, im: f64) {
    push(Value::Number(Scalar::Complex(Complex64::new(re, im))));
}

#[wasm_bindgen(js_name = pushBoolean)]
pub fn push_boolean(truth: bool) {
    push(Value::Number(truth.into()));
}

#[wasm_bindgen(js_name = pushText)]
pub fn push_text(text: &str) {
    push(Value::Text(text.into()));
}

#[wasm_bindgen(js_name = pushNone)]
pub fn push_none() {
    push(Value::None);
}

#[wasm_bindgen(js_name = pushEllipsis)]
pub fn push_ellipsis() {
    push(Value::Index(Index::Ellipsis));
}

/// The numbers are whole. They saturate, as a slice's ends are clamped anyway.
#[wasm_bindgen(js_name = pushSlice)]
pub fn push_slice(start: Option<f64>, stop: Option<f64>, step: f64) {
    let end = |end: Option<f64>| end.map(|end| end as isize);
    push(Value::Index(Index::Range { start: end(start), stop: end(stop), step: step as isize }));
}

/// Makes one list of the last values.
#[wasm_bindgen(js_name = pushList)]
pub fn push_list(count: usize) {
    let items = STACK.with_borrow_mut(|stack| stack.split_off(stack.len().saturating_sub(count)));
    push(Value::Sequence(Sequence::new(Bracket::List, items)));
}
