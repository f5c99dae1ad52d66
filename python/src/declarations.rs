//! How each function takes its arguments and gives its results, from `docs/functions.jsonl`.

use std::collections::HashMap;
use std::sync::LazyLock;

use gridstride::DType;
use pyo3::PyResult;
use pyo3::exceptions::PyValueError;
use serde::Deserialize;

/// What sets a function apart in NumPy.
#[derive(Clone, Copy, PartialEq)]
pub enum Habit {
    Usual,
    /// Its results share writes with its operand.
    Views,
    /// Its operands keep their own types.
    KeepsTypes,
    /// It works on integers in the widest type.
    Accumulates,
    /// It gives counts, in the type of indices.
    Counts,
    /// It raises `LinAlgError` at the call, which programs catch.
    Factors,
}

const HABITS: [(Habit, &str); 5] = [
    (
        Habit::Views,
        "reshape permute_dims matrix_transpose flip broadcast_to expand_dims squeeze diagonal sliding_window_view split \
         unstack ravel swapaxes moveaxis rot90",
    ),
    (Habit::Counts, "bincount histogram histogram2d"),
    (Habit::KeepsTypes, "meshgrid"),
    (Habit::Accumulates, "sum prod nansum nanprod cumsum cumprod cumulative_sum cumulative_prod trace"),
    (
        Habit::Factors,
        "solve inv solve_triangular cholesky eig eigvals eigh eigvalsh svd svdvals pinv lstsq matrix_power",
    ),
];

/// How an argument is converted.
#[derive(Clone, Copy, PartialEq)]
pub enum Slot {
    /// An array or a number, which meets the other such in a common type.
    Operand,
    /// A list of those.
    Operands,
    /// An array or a number of any type, such as indices or a condition.
    Data,
    /// A type, which by default is the device's widest of this kind.
    Type(Option<DType>),
    /// An array or a type.
    Typed,
    Option,
}

pub struct Parameter {
    pub name: String,
    pub slot: Slot,
    pub is_optional: bool,
    /// Whether it takes any number of arguments, which come as one tuple.
    pub repeats: bool,
}

pub struct Declaration {
    pub name: String,
    pub parameters: Vec<Parameter>,
    /// The names of the last parameters, which cannot go by position.
    pub keywords: Vec<String>,
    /// For each result, whether its type is independent of the operands'. The last stands for any further ones.
    pub is_plain: Vec<bool>,
    pub waits: bool,
    pub habit: Habit,
}

#[derive(Deserialize)]
struct Line {
    name: String,
    parameters: Vec<Declared>,
    result: String,
    waits: bool,
}

#[derive(Deserialize)]
struct Declared {
    name: String,
    r#type: String,
    default: Option<String>,
    goes: Option<String>,
}

impl From<Line> for Declaration {
    fn from(Line { name, parameters, result, waits }: Line) -> Self {
        let is_bitwise = parameters.iter().all(|declared| declared.r#type == "Integers");
        let parameter = |declared: &Declared| Parameter {
            name: declared.name.clone(),
            slot: match (declared.r#type.as_str(), declared.name.as_str()) {
                (_, "condition" | "mask") => Slot::Data,
                ("Operand", _) | ("Values", "test_elements" | "v") => Slot::Operand,
                ("Integers", _) if is_bitwise => Slot::Operand,
                ("Operands", _) => Slot::Operands,
                ("Integers" | "Values" | "Factors", _) | (_, "repeats") => Slot::Data,
                ("Type", _) => Slot::Type(declared.default.as_ref().and_then(|default| default.parse().ok())),
                ("Typed", _) => Slot::Typed,
                _ => Slot::Option,
            },
            is_optional: declared.default.is_some(),
            repeats: declared.goes.as_deref() == Some("repeatedly"),
        };
        let keywords = parameters.iter().filter(|declared| declared.goes.as_deref() == Some("by name"));
        let habit = HABITS.iter().find(|(_, names)| names.split_whitespace().any(|known| known == name));
        Self {
            parameters: parameters.iter().map(parameter).collect(),
            keywords: keywords.map(|declared| declared.name.clone()).collect(),
            is_plain: result.split(',').map(|item| item.contains("Plain")).collect(),
            habit: habit.map_or(Habit::Usual, |&(habit, _)| habit),
            name,
            waits,
        }
    }
}

impl Declaration {
    pub fn named(name: &str) -> PyResult<&'static Self> {
        static ALL: LazyLock<HashMap<String, Declaration>> = LazyLock::new(|| {
            let lines = include_str!("../../docs/functions.jsonl").lines().flat_map(serde_json::from_str::<Line>);
            lines.map(|line| (line.name.clone(), line.into())).collect()
        });
        ALL.get(name).ok_or_else(|| PyValueError::new_err(format!("there is no function named {name}")))
    }
}
