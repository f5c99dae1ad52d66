//! The list of workloads.

use std::fs;
use std::num::NonZeroUsize;
use std::path::Path;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Deserializer};
use serde_json::{Map, Value};

const BUILT_IN: &str = include_str!("../../../../benches/workloads.json");

/// The input that a result replaces when it is fed back.
pub const STATE: &str = "x";

#[derive(Deserialize)]
pub struct Workload {
    pub name: String,
    pub class: String,
    pub formula: String,
    /// Names and shapes, in the file's order.
    #[serde(deserialize_with = "in_order")]
    pub inputs: Vec<(String, Vec<usize>)>,
    /// Names and formulas, which run once beforehand. Each gives a further input, or replaces one.
    #[serde(default, deserialize_with = "in_order")]
    pub prepare: Vec<(String, String)>,
    /// A formula of the inputs, `result` and `eps`, that gives the result's error in units of rounding errors.
    pub residual: Option<String>,
    /// The share of its inputs' bytes that the formula needs, unless that is all.
    pub share_read: Option<f64>,
    dtype: Option<String>,
    feed_back: Option<NonZeroUsize>,
}

impl Workload {
    pub fn dtype(&self) -> &str {
        self.dtype.as_deref().unwrap_or("float32")
    }

    /// How many times one call evaluates the formula.
    pub fn steps(&self) -> usize {
        self.feed_back.map_or(1, NonZeroUsize::get)
    }

    /// Whether the formula has this input's name, or takes inputs by their numbers, as `I[k]`.
    pub fn reads(&self, input: &str) -> bool {
        self.formula
            .split(|letter: char| !letter.is_alphanumeric() && letter != '_')
            .any(|word| word == input || word == "I")
    }

    fn answers_to(&self, name: &str) -> bool {
        self.name == name || self.class == name
    }
}

fn in_order<'de, D: Deserializer<'de>, T: DeserializeOwned>(deserializer: D) -> Result<Vec<(String, T)>, D::Error> {
    let entries = Map::<String, Value>::deserialize(deserializer)?.into_iter();
    entries.map(|(name, value)| Ok((name, T::deserialize(value).map_err(serde::de::Error::custom)?))).collect()
}

/// The workloads in a file, or the built-in ones.
pub fn load(path: Option<&Path>) -> Result<Vec<Workload>, String> {
    let Some(path) = path else { return parse(BUILT_IN) };
    let text = fs::read_to_string(path).map_err(|error| format!("cannot read {}: {error}", path.display()))?;
    parse(&text).map_err(|reason| format!("{}: {reason}", path.display()))
}

fn parse(text: &str) -> Result<Vec<Workload>, String> {
    let workloads: Vec<Workload> = serde_json::from_str(text).map_err(|error| error.to_string())?;
    if workloads.is_empty() {
        return Err("the list of workloads is empty".into());
    }
    match workloads.iter().find(|work| work.steps() > 1 && work.inputs.iter().all(|(name, _)| name != STATE)) {
        Some(work) => Err(format!("{} has `feed_back`, but no input named {STATE}", work.name)),
        None => Ok(workloads),
    }
}

/// Keeps the workloads whose name or class is in `only`; all of them if it is empty.
pub fn select(mut workloads: Vec<Workload>, only: &[String]) -> Result<Vec<Workload>, String> {
    if let Some(unknown) = only.iter().find(|name| !workloads.iter().any(|work| work.answers_to(name))) {
        let names: Vec<&str> = workloads.iter().map(|work| work.name.as_str()).collect();
        return Err(format!("no workload or class is named {unknown:?}; the workloads are {}", names.join(", ")));
    }
    workloads.retain(|work| only.is_empty() || only.iter().any(|name| work.answers_to(name)));
    Ok(workloads)
}
