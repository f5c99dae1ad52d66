//! Formulas and their inputs.

use std::future::poll_fn;
use std::pin::pin;
use std::rc::Rc;

use js_sys::Promise;
use wasm_bindgen::prelude::*;

use super::array::ArrayHandle;
use super::device::DeviceHandle;
use super::solver::with_solver;
use super::values::{Outcome, kernels, list, promise};
use crate::formula::{Formula, Input};
use crate::{Array, Device};

#[wasm_bindgen]
#[derive(Default)]
pub struct InputsHandle(Vec<(String, Input)>);

#[wasm_bindgen]
impl InputsHandle {
    #[wasm_bindgen(constructor)]
    pub fn new() -> Self {
        Self::default()
    }

    pub fn array(&mut self, name: String, array: &ArrayHandle) {
        self.0.push((name, (&array.0).into()));
    }

    pub fn float(&mut self, name: String, value: f64) {
        self.0.push((name, value.into()));
    }

    pub fn integer(&mut self, name: String, value: i64) {
        self.0.push((name, value.into()));
    }

    pub fn boolean(&mut self, name: String, value: bool) {
        self.0.push((name, value.into()));
    }
}

#[wasm_bindgen]
pub struct FormulaHandle(Rc<Formula>);

#[wasm_bindgen]
impl FormulaHandle {
    pub fn parse(text: &str) -> Outcome<Self> {
        Ok(Self(Rc::new(Formula::parse(text)?)))
    }

    #[wasm_bindgen(unchecked_return_type = "Promise<ArrayHandle>")]
    pub fn run(&self, device: &DeviceHandle, inputs: InputsHandle) -> Promise {
        let result = evaluate(self.0.clone(), device.0.clone(), inputs);
        promise(async { Ok(ArrayHandle::new(result.await?)?.into()) })
    }

    #[wasm_bindgen(js_name = runAll, unchecked_return_type = "Promise<ArrayHandle[]>")]
    pub fn run_all(&self, device: &DeviceHandle, inputs: InputsHandle) -> Promise {
        let (formula, device) = (self.0.clone(), device.0.clone());
        promise(async move {
            let results =
                with_solver(async || Ok(formula.evaluate_all_async(&device, inputs.0.clone()).await?)).await?;
            Ok(list(results.into_iter().map(ArrayHandle)))
        })
    }

    /// Runs the formula in full, for the kernels that it launches.
    pub fn record(&self, device: &DeviceHandle, inputs: InputsHandle) -> Promise {
        let (formula, device) = (self.0.clone(), device.0.clone());
        promise(async move {
            let mut work =
                pin!(async { Outcome::Ok(evaluate(formula, device.clone(), inputs).await?.contiguous().eval()?) });
            // Step by step, so that what the page launches while this waits stays out.
            let mut explanations = Vec::new();
            let recorded = poll_fn(|context| {
                let (progress, explanation) = device.record(|| work.as_mut().poll(context));
                explanations.push(explanation);
                progress
            });
            recorded.await?;
            Ok(kernels(&explanations))
        })
    }
}

async fn evaluate(formula: Rc<Formula>, device: Device, inputs: InputsHandle) -> Outcome<Array> {
    with_solver(async || Ok(formula.evaluate_async(&device, inputs.0.clone()).await?)).await
}
