//! Formulas and their inputs.

use std::future::poll_fn;
use std::pin::pin;
use std::rc::Rc;

use js_sys::Promise;
use wasm_bindgen::prelude::*;

use super::array::ArrayHandle;
use super::device::DeviceHandle;
use super::solver::with_solver;
use super::stack;
use super::values::{Outcome, handles, kernels, promise};
use crate::formula::{Formula, Input};
use crate::{Array, Device};

type Inputs = Vec<(String, Input)>;

/// The values on the stack, by these names.
fn inputs(names: Vec<String>) -> Inputs {
    names.into_iter().zip(stack::take().into_iter().map(Input)).collect()
}

#[wasm_bindgen]
pub struct FormulaHandle(Rc<Formula>);

#[wasm_bindgen]
impl FormulaHandle {
    pub fn parse(text: &str) -> Outcome<Self> {
        Ok(Self(Rc::new(Formula::parse(text)?)))
    }

    #[wasm_bindgen(unchecked_return_type = "Promise<ArrayHandle>")]
    pub fn run(&self, device: &DeviceHandle, names: Vec<String>) -> Promise {
        let (formula, device, inputs) = (self.0.clone(), device.0.clone(), inputs(names));
        promise(with_solver(async move || {
            Ok(ArrayHandle::new(formula.evaluate_async(&device, inputs.clone()).await?)?.into())
        }))
    }

    #[wasm_bindgen(js_name = runAll, unchecked_return_type = "Promise<ArrayHandle[]>")]
    pub fn run_all(&self, device: &DeviceHandle, names: Vec<String>) -> Promise {
        let results = evaluate_all(self.0.clone(), device.0.clone(), inputs(names));
        promise(async { handles(results.await?) })
    }

    /// Runs the formula in full, for the kernels that it launches.
    pub fn record(&self, device: &DeviceHandle, names: Vec<String>) -> Promise {
        let (formula, device, inputs) = (self.0.clone(), device.0.clone(), inputs(names));
        promise(async move {
            let mut work = pin!(async {
                let results = evaluate_all(formula, device.clone(), inputs).await?;
                Outcome::Ok(crate::eval(results.iter().map(Array::contiguous).collect::<Vec<_>>())?)
            });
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

async fn evaluate_all(formula: Rc<Formula>, device: Device, inputs: Inputs) -> Outcome<Vec<Array>> {
    with_solver(async || Ok(formula.evaluate_all_async(&device, inputs.clone()).await?)).await
}
