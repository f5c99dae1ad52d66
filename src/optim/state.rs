//! An optimizer's state as named arrays: `adam.steps`, then `adam.0.m`, `adam.0.v` and so on for each parameter.
//! Version 2 may have a parameter's name in place of its number, and a value `master`. Each file of version 1 is one of version 2.

use std::collections::HashSet;
#[cfg(not(target_arch = "wasm32"))]
use std::path::Path;

use super::{Method, Optimizer};
use crate::io::Archive;
use crate::{Array, Device, Error, ErrorKind, Result};

const MASTER: &str = "master";
/// So that a name in a file cannot claim any number of parameters.
const MAX_PLACE: usize = 1 << 20;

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
            named.extend(self.value_names(&self.name(place)).zip(running.iter().cloned()));
        }
        named
    }

    /// Takes up the [`state`](Optimizer::state) in an archive. On an error nothing changes.
    ///
    /// With [`names`](Optimizer::names), each parameter gets the state under its name, whatever their order was. A state
    /// that was saved without names goes by places.
    pub async fn load_state_async(&mut self, device: &Device, archive: &mut Archive<'_>) -> Result<()> {
        let (method, steps_name) = (self.method.name(), self.steps_name());
        if !archive.names().contains(&steps_name) {
            return Err(Error::new(ErrorKind::Io, format!("there is no state of {method}: `{steps_name}` is missing")));
        }
        let steps = archive.load(device, &steps_name)?.item_async().await?;
        let (entries, count) = (archive.names().to_vec(), self.method.running().len());
        let stored: HashSet<_> = entries.iter().map(String::as_str).collect();
        let load = |parameter: &String| {
            let is_due =
                |(k, name): &(usize, String)| *k < count || (self.keeps_masters && stored.contains(name.as_str()));
            self.value_names(parameter)
                .enumerate()
                .filter(is_due)
                .map(|(_, name)| archive.load(device, &name))
                .collect()
        };
        (self.state, self.steps) = (self.saved_parameters(&entries)?.iter().map(load).collect::<Result<_>>()?, steps);
        Ok(())
    }

    /// What the parameters are called among these entries, in their order.
    fn saved_parameters(&self, entries: &[String]) -> Result<Vec<String>> {
        let parameter = |entry: &'_ String| {
            let (parameter, _) = entry.strip_prefix(self.method.name())?.strip_prefix('.')?.rsplit_once('.')?;
            self.value_names(parameter).any(|name| name == *entry).then(|| parameter.to_owned())
        };
        let saved: Vec<_> = entries.iter().filter_map(parameter).collect();
        let last = saved.iter().filter_map(|name| name.parse().ok()).filter(|&place| place < MAX_PLACE).max();
        let given: HashSet<_> = self.names.iter().map(String::as_str).collect();
        match (last, saved.iter().filter(|name| !given.contains(name.as_str())).min()) {
            (None, None) if !saved.is_empty() => Ok(self.names.clone()),
            (None, Some(name)) => {
                let cause =
                    format!("the state is saved under names such as `{name}`, which the optimizer was not given");
                Err(Error::new(ErrorKind::Argument, cause))
            }
            _ => Ok((0..last.map_or(0, |last: usize| last + 1)).map(|place| place.to_string()).collect()),
        }
    }

    /// The blocking twin of [`load_state_async`](Optimizer::load_state_async).
    #[cfg(not(target_arch = "wasm32"))]
    pub fn load_state(&mut self, device: &Device, archive: &mut Archive<'_>) -> Result<()> {
        crate::sync::block_on(self.load_state_async(device, archive))
    }

    /// Writes the [`state`](Optimizer::state) alone to a `.safetensors` or `.npz` file.
    #[cfg(not(target_arch = "wasm32"))]
    pub fn save_state(&self, device: &Device, path: impl AsRef<Path>) -> Result<()> {
        crate::io::save_archive(path, self.state(device))
    }

    fn steps_name(&self) -> String {
        format!("{}.steps", self.method.name())
    }

    fn value_names(&self, parameter: &str) -> impl Iterator<Item = String> {
        self.method
            .running()
            .iter()
            .chain(&[MASTER])
            .map(move |value| format!("{}.{parameter}.{value}", self.method.name()))
    }
}
