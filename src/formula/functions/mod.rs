//! Matching calls to the functions that take options. A function whose arguments are all operands needs no row in
//! the table: it is found in the device's registry.

mod arguments;
mod gather;
mod ordered;
mod products;
mod random;
mod shape;
mod table;
mod windows;

use self::arguments::Arguments;
use super::constant;
use super::value::{Bracket, Value};
use crate::{Array, Device, Result};

#[derive(Debug)]
pub(super) struct Function {
    name: &'static str,
    /// The parameters in order. Other spellings follow a `|`, and those after `*` go by keyword only. `*name` takes
    /// all further arguments by position.
    signature: &'static str,
    body: Body,
}

#[derive(Debug)]
enum Body {
    One(fn(&mut Arguments<'_>) -> Result<Array>),
    /// Gives a tuple of arrays.
    Several(fn(&mut Arguments<'_>) -> Result<Vec<Array>>),
    /// Gives a result whose size must come from the device first.
    Counted(fn(&mut Arguments<'_>) -> Result<Waiting>),
}

type Waiting = std::pin::Pin<Box<dyn Future<Output = Result<Value>> + Send>>;

static TABLES: &[&[Function]] = &[
    table::FUNCTIONS,
    gather::FUNCTIONS,
    shape::FUNCTIONS,
    ordered::FUNCTIONS,
    products::FUNCTIONS,
    random::FUNCTIONS,
    windows::FUNCTIONS,
];

impl Function {
    pub(super) fn named(name: &str) -> Option<&'static Self> {
        TABLES.iter().copied().flatten().find(|function| function.name == name)
    }

    /// The parameter that each argument is for, given how many go by position and the keywords of the rest.
    pub(super) fn bind(&self, positional: usize, keywords: &[&str]) -> Result<Box<[&'static str]>, String> {
        let name = self.name;
        let main_spelling = |parameter: &'static str| parameter.split_once('|').map_or(parameter, |(main, _)| main);
        let parameters = self.signature.split(' ');

        let mut bound: Vec<_> = parameters.clone().take_while(|p| !p.starts_with('*')).map(main_spelling).collect();
        if let Some(rest) = parameters.clone().find(|p| p.len() > 1 && p.starts_with('*')) {
            bound.resize(positional, rest);
        }
        if positional > bound.len() {
            return Err(format!("{name} takes only {} by position, but got {positional} arguments", bound.join(", ")));
        }
        bound.truncate(positional);
        for &keyword in keywords {
            let parameter = parameters.clone().find(|parameter| parameter.split('|').any(|p| p == keyword));
            let parameter =
                parameter.map(main_spelling).ok_or_else(|| format!("{name} has no argument `{keyword}`"))?;
            if bound.contains(&parameter) {
                return Err(format!("{name} got the argument `{keyword}` twice"));
            }
            bound.push(parameter);
        }
        Ok(bound.into())
    }

    pub(super) async fn call(
        &self,
        device: &Device,
        parameters: &[&'static str],
        values: &mut [Value],
    ) -> Result<Value> {
        // A function that makes an array from nothing has the type that it is told.
        let operand = parameters.iter().position(|&parameter| parameter == "x");
        let literals = operand.and_then(|operand| Some((operand, constant::literals(device, values)?)));
        let result = self.run(device, parameters, values).await?;
        let Some((operand, mut wide)) = literals else { return Ok(result) };
        let mut again = None;
        if let Some(x) = wide.get_mut(operand).filter(|_| constant::lost_digits(&result)) {
            *x = std::mem::take(x).widened(device);
            again = Some(self.run(device, parameters, &mut wide).await);
        }
        Ok(constant::joined(result, again))
    }

    async fn run(&self, device: &Device, parameters: &[&'static str], values: &mut [Value]) -> Result<Value> {
        let arguments = &mut Arguments { device, function: self.name, parameters, values };
        match self.body {
            Body::One(body) => body(arguments).map(Value::Array),
            Body::Counted(body) => body(arguments)?.await,
            Body::Several(body) => {
                let arrays = body(arguments)?;
                arrays.iter().try_for_each(Array::check)?;
                Value::sequence(Bracket::Tuple, arrays.into_iter().map(Value::Array))
            }
        }
    }
}
