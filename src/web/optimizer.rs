//! Optimizers, of the arrays on the stack.

use js_sys::Promise;
use wasm_bindgen::prelude::*;

use super::device::DeviceHandle;
use super::stack;
use super::values::{Outcome, Thrown, handles, list, object, promise};
use crate::io::Archive;
use crate::{Optimizer, ParameterGroup};

#[wasm_bindgen]
pub struct OptimizerHandle(Optimizer);

#[wasm_bindgen]
impl OptimizerHandle {
    /// `settings` are in the order of the methods below, and NaN where they keep their defaults.
    #[wasm_bindgen(constructor)]
    pub fn new(method: &str, names: Vec<String>, settings: &[f64], keeps_masters: bool) -> Self {
        let mut optimizer = match method {
            "sgd" => Optimizer::sgd(),
            "momentum" => Optimizer::momentum(),
            "adagrad" => Optimizer::adagrad(),
            "rmsprop" => Optimizer::rmsprop(),
            _ => Optimizer::adam(),
        };
        let setters = [
            Optimizer::learning_rate,
            Optimizer::beta1,
            Optimizer::beta2,
            Optimizer::epsilon,
            Optimizer::weight_decay,
            Optimizer::decoupled_weight_decay,
            Optimizer::clip_norm,
        ];
        for (set, &setting) in setters.iter().zip(settings).filter(|(_, setting)| !setting.is_nan()) {
            optimizer = set(optimizer, setting);
        }
        Self(optimizer.names(names).master_weights(keeps_masters))
    }

    /// `settings` are as above.
    pub fn group(self, members: Vec<String>, settings: &[f64]) -> Self {
        let mut group = ParameterGroup::matching(move |name, _| members.iter().any(|member| member == name));
        let setters = [
            ParameterGroup::learning_rate_factor,
            ParameterGroup::weight_decay,
            ParameterGroup::decoupled_weight_decay,
        ];
        for (set, &setting) in setters.iter().zip(settings).filter(|(_, setting)| !setting.is_nan()) {
            group = set(group, setting);
        }
        Self(self.0.group(group))
    }

    #[wasm_bindgen(js_name = setLearningRate)]
    pub fn set_learning_rate(&mut self, rate: f64) {
        self.0.set_learning_rate(rate);
    }

    pub fn steps(&self) -> f64 {
        self.0.steps() as f64
    }

    /// The second half of the arrays are the gradients. It gives the parameters, unchanged if there is a `failure`.
    pub fn step(&mut self) -> Outcome {
        let mut parameters = stack::take_arrays();
        let gradients = parameters.split_off(parameters.len() / 2);
        let failure = self.0.step(&mut parameters, &gradients).err().map(Thrown::from);
        Ok(object(&[("arrays", handles(parameters)?), ("failure", failure.map(JsValue::from).unwrap_or_default())]))
    }

    pub fn state(&self, device: &DeviceHandle) -> Outcome {
        let (names, arrays): (Vec<_>, _) = self.0.state(&device.0).into_iter().unzip();
        Ok(object(&[("names", list(names.iter().map(String::as_str))), ("arrays", handles(arrays)?)]))
    }

    /// An optimizer with these settings, and the state that the arrays have under these names.
    #[wasm_bindgen(js_name = withState, unchecked_return_type = "Promise<OptimizerHandle>")]
    pub fn with_state(&self, device: &DeviceHandle, names: Vec<String>) -> Promise {
        let (mut optimizer, device) = (self.0.clone(), device.0.clone());
        let mut archive = Archive::of_arrays(names, stack::take_arrays());
        promise(async move {
            optimizer.load_state_async(&device, &mut archive).await?;
            Ok(Self(optimizer).into())
        })
    }
}
