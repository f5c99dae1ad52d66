//! Judges one case. Nothing here blocks or touches a file, so it can run in a browser too.

use std::fmt;

use gridstride::formula::Formula;
use gridstride::{Array, Device};
use serde::Deserialize;
use serde_json::{Map, Value};

use crate::host::{self, Number};

/// The types that a device may refuse.
const OPTIONAL_TYPES: [&str; 3] = ["float64", "int64", "uint64"];

pub struct Failure {
    /// Absent when the text is too malformed to have one.
    pub id: Option<String>,
    pub reason: String,
}

/// Runs the case that the JSON `text` describes.
pub async fn judge(text: &str, device: &Device) -> Result<(), Failure> {
    let malformed = |id, reason| Failure { id, reason: format!("malformed case: {reason}") };
    let json: Value = serde_json::from_str(text).map_err(|error| malformed(None, error.to_string()))?;
    let id = json["id"].as_str().map(str::to_owned);
    let case = Case::new(&json).map_err(|reason| malformed(id.clone(), reason))?;
    case.run(device).await.map_err(|reason| Failure { id, reason })
}

struct Case {
    formula: String,
    inputs: Vec<(String, Table)>,
    expected: Expected,
}

enum Expected {
    Values { table: Table, tolerance: Tolerance },
    Error { mentions: Vec<String> },
}

/// How far an element may be from its expected value. It has at least one bound, and each must hold.
#[derive(Clone, Copy)]
struct Tolerance {
    /// Absolute for values up to 1, and relative for larger ones.
    mixed: Option<f64>,
    relative: Option<f64>,
}

/// An array as case files spell it.
#[derive(Deserialize)]
struct Table {
    dtype: Option<String>,
    shape: Vec<usize>,
    #[serde(deserialize_with = "numbers")]
    data: Vec<Number>,
}

impl Case {
    fn new(json: &Value) -> Result<Self, String> {
        #[derive(Deserialize)]
        #[serde(expecting = "an object")]
        struct Fields {
            #[serde(rename = "id")]
            _id: String,
            formula: String,
            #[serde(default)]
            inputs: Map<String, Value>,
            expect: Option<Value>,
            tolerance: Option<f64>,
            relative_tolerance: Option<f64>,
            error: Option<Vec<String>>,
        }

        let fields = Fields::deserialize(json).map_err(|error| error.to_string())?;
        let expected = match (fields.expect, fields.error) {
            (Some(json), None) => {
                let tolerance = Tolerance::new(fields.tolerance, fields.relative_tolerance)?;
                Expected::Values { table: Table::new("expect", &json)?, tolerance }
            }
            (None, Some(mentions)) => Expected::Error { mentions },
            _ => return Err("it needs exactly one of `expect` and `error`".into()),
        };
        let inputs = fields.inputs.iter().map(|(name, json)| Ok((name.clone(), Table::new(name, json)?)));
        Ok(Self { formula: fields.formula, inputs: inputs.collect::<Result<_, String>>()?, expected })
    }

    async fn run(&self, device: &Device) -> Result<(), String> {
        let inputs = match self.upload(device) {
            Ok(inputs) => inputs,
            Err(message) if self.is_refused_by_type(device, &message) => return Ok(()),
            // This is not the failure that an `error` case is about, whatever its words.
            Err(message) => return Err(message),
        };
        match (self.evaluate(device, inputs).await, &self.expected) {
            (Err(message), _) if self.is_refused_by_type(device, &message) => Ok(()),
            (Err(message), Expected::Values { .. }) => Err(message),
            (Err(message), Expected::Error { mentions }) => match mentions.iter().find(|s| !message.contains(*s)) {
                Some(absent) => Err(format!("the error does not mention {absent:?}: {message}")),
                None => Ok(()),
            },
            (Ok((array, _)), Expected::Error { .. }) => {
                Err(format!("expected an error, got shape {:?}", array.shape()))
            }
            (Ok((array, values)), Expected::Values { table, tolerance }) => table.compare(&array, &values, *tolerance),
        }
    }

    fn upload(&self, device: &Device) -> Result<Vec<(&str, Array)>, String> {
        let mut arrays = Vec::new();
        for (name, table) in &self.inputs {
            let dtype = table.dtype.as_ref().ok_or_else(|| format!("malformed case: input {name} has no `dtype`"))?;
            let array = dtype.parse().and_then(|dtype| host::upload(device, dtype, &table.shape, &table.data));
            arrays.push((name.as_str(), array.map_err(|error| format!("input {name}: {}", error.message()))?));
        }
        Ok(arrays)
    }

    /// Errors are bare messages: a source position or an echo of the formula could supply an expected string.
    async fn evaluate(&self, device: &Device, inputs: Vec<(&str, Array)>) -> Result<(Array, Vec<Number>), String> {
        let formula = Formula::parse(&self.formula).map_err(|error| error.message().to_owned())?;
        let array = formula.evaluate_async(device, inputs).await.map_err(|error| error.message().to_owned())?;
        let values = host::read(&array).await.map_err(|error| error.message().to_owned())?;
        Ok((array, values))
    }

    /// Whether `message` names a type that this case needs and that `device` is allowed to lack, and lacks.
    fn is_refused_by_type(&self, device: &Device, message: &str) -> bool {
        let has_word = |text: &str, word| text.split(|c: char| !c.is_alphanumeric() && c != '_').any(|w| w == word);
        OPTIONAL_TYPES.into_iter().any(|name| {
            let needed = has_word(&self.formula, name)
                || self.inputs.iter().any(|(_, table)| table.dtype.as_deref() == Some(name));
            needed && has_word(message, name) && device.info().dtypes().iter().all(|dtype| dtype.name() != name)
        })
    }
}

impl Table {
    fn new(name: &str, json: &Value) -> Result<Self, String> {
        let table = Self::deserialize(json).map_err(|error| format!("{name}: {error}"))?;
        if table.shape.iter().fold(1, |count: usize, &extent| count.saturating_mul(extent)) != table.data.len() {
            return Err(format!("{name}: {} values for shape {:?}", table.data.len(), table.shape));
        }
        Ok(table)
    }

    fn compare(&self, array: &Array, values: &[Number], tolerance: Tolerance) -> Result<(), String> {
        if array.shape() != self.shape {
            return Err(format!("got shape {:?}, expected {:?}", array.shape(), self.shape));
        }
        if let Some(dtype) = self.dtype.as_deref().filter(|&dtype| dtype != array.dtype().name()) {
            return Err(format!("got {}, expected {dtype}", array.dtype()));
        }
        let mut wrong = (0..values.len()).filter(|&i| !agrees(values[i], self.data[i], tolerance));
        let Some(first) = wrong.next() else { return Ok(()) };
        Err(format!(
            "element {first} is {}, expected {} ({} of {} differ by more than {tolerance})",
            values[first],
            self.data[first],
            wrong.count() + 1,
            values.len()
        ))
    }
}

impl Tolerance {
    fn new(mixed: Option<f64>, relative: Option<f64>) -> Result<Self, String> {
        match [mixed, relative].into_iter().flatten().reduce(f64::min) {
            Some(0.0..) => Ok(Self { mixed, relative }),
            _ => Err("`expect` needs a `tolerance`, a `relative_tolerance` or both, of 0 or more".into()),
        }
    }

    fn allows(self, distance: f64, want: f64) -> bool {
        self.mixed.is_none_or(|bound| distance <= bound * want.abs().max(1.0))
            && self.relative.is_none_or(|bound| distance <= bound * want.abs())
    }
}

impl fmt::Display for Tolerance {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mixed = self.mixed.map(|bound| format!("{bound:e}"));
        let relative = self.relative.map(|bound| format!("a relative {bound:e}"));
        f.write_str(&mixed.into_iter().chain(relative).collect::<Vec<_>>().join(" or "))
    }
}

fn agrees(got: Number, want: Number, tolerance: Tolerance) -> bool {
    let distance = match (got, want) {
        (Number::Int(got), Number::Int(want)) => got.abs_diff(want) as f64,
        _ => (got.to_f64() - want.to_f64()).abs(),
    };
    let (got, want) = (got.to_f64(), want.to_f64());
    if got.is_finite() && want.is_finite() {
        tolerance.allows(distance, want)
    } else {
        got == want || (got.is_nan() && want.is_nan())
    }
}

fn numbers<'de, D: serde::Deserializer<'de>>(deserializer: D) -> Result<Vec<Number>, D::Error> {
    let number = |json: &Value| match json {
        Value::Bool(value) => Some(Number::Int(i128::from(*value))),
        Value::Number(value) => value.as_i128().map(Number::Int).or(value.as_f64().map(Number::Float)),
        Value::String(text) if matches!(text.as_str(), "nan" | "inf" | "-inf") => text.parse().ok().map(Number::Float),
        _ => None,
    };
    let invalid = |json| serde::de::Error::custom(format!("{json} is not a number"));
    let items = Vec::<Value>::deserialize(deserializer)?;
    items.iter().map(|json| number(json).ok_or_else(|| invalid(json))).collect()
}
