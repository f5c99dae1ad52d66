//! Matching calls to the functions that take options. A function whose arguments are all operands needs no row in
//! the table: it is found in the device's registry.

mod arguments;
mod table;

use self::arguments::Arguments;
use super::value::Value;
use crate::{Array, Device, Result};

#[derive(Debug)]
pub(super) struct Function {
    name: &'static str,
    /// The parameters in order. Other spellings follow a `|`, and those after `*` go by keyword only.
    signature: &'static str,
    body: fn(&mut Arguments<'_>) -> Result<Array>,
}

impl Function {
    pub(super) fn named(name: &str) -> Option<&'static Self> {
        table::FUNCTIONS.iter().find(|function| function.name == name)
    }

    /// The parameter that each argument is for, given how many go by position and the keywords of the rest.
    pub(super) fn bind(&self, positional: usize, keywords: &[&str]) -> Result<Box<[&'static str]>, String> {
        let name = self.name;
        let main_spelling = |parameter: &'static str| parameter.split_once('|').map_or(parameter, |(main, _)| main);
        let parameters = self.signature.split(' ');

        let mut bound: Vec<_> = parameters.clone().take_while(|&p| p != "*").map(main_spelling).collect();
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

    pub(super) fn call(&self, device: &Device, parameters: &[&'static str], values: &mut [Value]) -> Result<Array> {
        (self.body)(&mut Arguments { device, function: self.name, parameters, values })
    }
}
