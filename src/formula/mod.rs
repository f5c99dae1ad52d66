//! Array expressions as text: a subset of Python, with NumPy's meaning.
//!
//! ```
//! use gridstride::formula::{Formula, Input};
//! use gridstride::{Array, Device};
//!
//! let device = Device::cpu();
//! let formula = Formula::parse("y = x * scale; y[1::2] = 0; y")?;
//! let x = Array::from_slice(&device, [4], &[1.0_f32, 2.0, 3.0, 4.0]);
//! let y = formula.evaluate(&device, [("x", Input::from(x)), ("scale", Input::from(2.5))])?;
//! assert_eq!(y.to_vec::<f32>()?, [2.5, 0.0, 7.5, 0.0]);
//! # Ok::<(), gridstride::Error>(())
//! ```
//!
//! The package's `docs/formulas.md` describes the language and its limits, and `docs/functions.md` its functions.

mod arithmetic;
mod call;
mod constant;
mod derivatives;
mod error;
mod host;
mod indexing;
mod lexer;
mod limits;
mod machine;
mod operator;
mod parser;
mod program;
mod spelling;
mod value;

use std::fmt;

pub use self::error::FormulaError;
use self::machine::Machine;
use self::program::Program;
use self::value::Value;
use crate::{Array, Device, Error, ErrorKind, Scalar};

/// A formula that is parsed once, and evaluated any number of times on any device.
#[derive(Clone)]
pub struct Formula {
    text: Box<str>,
    program: Program,
}

impl Formula {
    /// Parses `text`. Unknown names and functions are reported by evaluation, since they depend on the inputs and on
    /// the operations of the device.
    pub fn parse(text: &str) -> Result<Self, FormulaError> {
        Ok(Self { program: parser::parse(text)?, text: text.into() })
    }

    /// The blocking form of [`Self::evaluate_async`].
    #[cfg(not(target_arch = "wasm32"))]
    #[track_caller]
    pub fn evaluate(
        &self,
        device: &Device,
        inputs: impl IntoIterator<Item = (impl AsRef<str>, impl Into<Input>)>,
    ) -> Result<Array, FormulaError> {
        let _caller = crate::engine::Caller::enter(std::panic::Location::caller());
        crate::sync::block_on(self.evaluate_async(device, inputs))
    }

    /// Builds the result from named inputs, whose order is that of `I[k]`. New arrays are made on `device`.
    ///
    /// The result is still pending, so it can be explained, or fused into further work. An array given by value can
    /// be written in place; one given by reference is never changed.
    pub async fn evaluate_async(
        &self,
        device: &Device,
        inputs: impl IntoIterator<Item = (impl AsRef<str>, impl Into<Input>)>,
    ) -> Result<Array, FormulaError> {
        self.machine(device, inputs)?
            .run(|result| {
                result.into_array(device, None).map_err(|error| match error.kind() {
                    ErrorKind::Shape => {
                        let advice = "pick one item, or ask for all with evaluate_all, runAll or --all";
                        Error::new(ErrorKind::Shape, format!("{}; {advice}", error.message()))
                    }
                    _ => error,
                })
            })
            .await
    }

    /// The blocking form of [`Self::evaluate_all_async`].
    #[cfg(not(target_arch = "wasm32"))]
    #[track_caller]
    pub fn evaluate_all(
        &self,
        device: &Device,
        inputs: impl IntoIterator<Item = (impl AsRef<str>, impl Into<Input>)>,
    ) -> Result<Vec<Array>, FormulaError> {
        let _caller = crate::engine::Caller::enter(std::panic::Location::caller());
        crate::sync::block_on(self.evaluate_all_async(device, inputs))
    }

    /// As [`Self::evaluate_async`], but gives each item of a final tuple in its own shape and type, where that stacks
    /// them. Any other result is the only one.
    pub async fn evaluate_all_async(
        &self,
        device: &Device,
        inputs: impl IntoIterator<Item = (impl AsRef<str>, impl Into<Input>)>,
    ) -> Result<Vec<Array>, FormulaError> {
        let arrays =
            |result: Value| result.tuple_items().iter().map(|item| item.clone().into_array(device, None)).collect();
        self.machine(device, inputs)?.run(arrays).await
    }

    fn machine<'a>(
        &'a self,
        device: &'a Device,
        inputs: impl IntoIterator<Item = (impl AsRef<str>, impl Into<Input>)>,
    ) -> Result<Machine<'a>, FormulaError> {
        let mut machine = Machine::new(device, &self.text, &self.program);
        for (name, input) in inputs {
            machine.add_input(name.as_ref(), input.into().0)?;
        }
        Ok(machine)
    }
}

impl fmt::Debug for Formula {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Formula").field(&self.text).finish()
    }
}

/// An array or a number for a formula. A number acts as a literal: it takes the type of the array beside it, and can
/// be an axis, an index or an extent.
#[derive(Clone)]
pub struct Input(pub(crate) Value);

impl fmt::Debug for Input {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Input({})", self.0.description())
    }
}

impl From<Array> for Input {
    fn from(array: Array) -> Self {
        Self(Value::Array(array))
    }
}

impl From<&Array> for Input {
    fn from(array: &Array) -> Self {
        array.clone().into()
    }
}

impl<T: Into<Scalar>> From<T> for Input {
    fn from(number: T) -> Self {
        Self(Value::Number(number.into()))
    }
}

#[cfg(doctest)]
#[doc = include_str!("../../docs/formulas.md")]
struct Manual;
