//! An optimizer's state as named arrays: `adam.steps`, then `adam.0.m`, `adam.0.v` and so on for each parameter.

#[cfg(not(target_arch = "wasm32"))]
use std::path::Path;

use super::{Method, Optimizer};
use crate::io::Archive;
use crate::{Array, Device, Error, ErrorKind, Result};

impl Method {
    fn name(self) -> &'static str {
        match self {
            Self::Sgd => "sgd",
            Self::Momentum => "momentum",
            Self::AdaGrad => "adagrad",
            Self::RmsProp => "rmsprop",
            Self::Adam => "adam",
        }
    }
}

/// Saving and loading, with the feature `io`. The state leaves out the settings, such as the rate, and the parameters.
impl Optimizer {
    /// The step count and the running values, by name, for an archive such as a safetensors file. Each name starts with
    /// the method's, such as `adam.`, so one archive can hold the parameters too.
    pub fn state(&self, device: &Device) -> Vec<(String, Array)> {
        let mut named = vec![(self.steps_name(), Array::from_slice(device, [], &[self.steps]))];
        for (place, running) in self.state.iter().enumerate() {
            named.extend(self.running_names(place).zip(running.iter().cloned()));
        }
        named
    }

    /// Takes up the [`state`](Optimizer::state) in an archive. On an error nothing changes.
    pub async fn load_state_async(&mut self, device: &Device, archive: &mut Archive<'_>) -> Result<()> {
        let (method, steps_name) = (self.method.name(), self.steps_name());
        if !archive.names().contains(&steps_name) {
            return Err(Error::new(ErrorKind::Io, format!("there is no state of {method}: `{steps_name}` is missing")));
        }
        let steps = archive.load(device, &steps_name)?.item_async().await?;
        let is_saved = |&place: &usize| self.running_names(place).any(|name| archive.names().contains(&name));
        let parameters = (0..).take_while(is_saved).count();
        let mut load = |place| self.running_names(place).map(|name| archive.load(device, &name)).collect();
        (self.state, self.steps) = ((0..parameters).map(&mut load).collect::<Result<_>>()?, steps);
        Ok(())
    }

    /// The blocking twin of [`load_state_async`](Optimizer::load_state_async).
    #[cfg(not(target_arch = "wasm32"))]
    pub fn load_state(&mut self, device: &Device, archive: &mut Archive<'_>) -> Result<()> {
        pollster::block_on(self.load_state_async(device, archive))
    }

    /// Writes the [`state`](Optimizer::state) alone to a `.safetensors` or `.npz` file.
    #[cfg(not(target_arch = "wasm32"))]
    pub fn save_state(&self, device: &Device, path: impl AsRef<Path>) -> Result<()> {
        crate::io::save_archive(path, self.state(device))
    }

    fn steps_name(&self) -> String {
        format!("{}.steps", self.method.name())
    }

    fn running_names(&self, parameter: usize) -> impl Iterator<Item = String> {
        self.method.running().iter().map(move |value| format!("{}.{parameter}.{value}", self.method.name()))
    }
}
