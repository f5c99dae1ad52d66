//! The parameters that an operation declares, and the arguments of one call by name.

use std::fmt;
use std::pin::Pin;

use smallvec::SmallVec;

use super::{Array, Attribute, Device, FromAttribute, Operation, Value};
use crate::error::{Error, Result, ensure, error};

#[derive(Clone, Default)]
pub(crate) struct Signature {
    pub parameters: Vec<Parameter>,
    /// How many of those can go by position, unless all can.
    pub positional: Option<usize>,
    pub entry: Option<Entry>,
    /// Whether only other built-in operations call it.
    pub is_internal: bool,
    pub description: &'static str,
    /// Further names for calls by name.
    pub aliases: &'static [&'static str],
}

#[derive(Clone)]
pub(crate) struct Parameter {
    /// Its name, and after a `|` each other that it goes by.
    spellings: String,
    pub role: Role,
    pub default: Option<Value>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Role {
    Operand,
    /// One that has a name only in the manual.
    Unnamed,
    /// A list of operands.
    List,
    /// All further arguments that go by position, as operands.
    Rest,
    Attribute,
}

/// What a call by name does in place of going straight to the rule. It takes NumPy's forms of the arguments, such as
/// an `axis` of `None`, and calls the typed method.
#[derive(Clone, Copy)]
pub(crate) enum Entry {
    One(fn(&mut Arguments<'_>) -> Result<Array>),
    Several(fn(&mut Arguments<'_>) -> Result<Vec<Array>>),
    /// For a result that need be no array.
    Any(fn(&mut Arguments<'_>) -> Result<Value>),
    /// For a result whose size must come from the device first.
    Waiting(fn(&mut Arguments<'_>) -> Result<Awaited>),
}

pub(crate) type Awaited = Pin<Box<dyn Future<Output = Result<Value>> + Send>>;

/// Parameters, in the order in which a formula gives them. An operation that declares none takes any operands, by position.
impl Operation {
    /// Declares the next parameter as an operand. A formula can then give it by this name too.
    pub fn operand(self, name: &str) -> Self {
        self.parameter(name, Role::Operand, None)
    }

    /// Declares the next parameter as an attribute with a default. Rules and algorithms read it with
    /// [`Call::attribute`](crate::Call::attribute).
    ///
    /// ```
    /// use gridstride::{Algorithm, Array, Device, Implementation, Operation, Output};
    ///
    /// let scaled = Algorithm::with_name("scaled")
    ///     .implementation(|call| Ok(Implementation::expression(call.expr(0) * call.attribute::<f64>("gain")?)));
    /// let amplify = Operation::with_name("amplify", |call| {
    ///     let [x] = call.exactly()?;
    ///     Ok(vec![Output::new(x.shape(), x.dtype())])
    /// });
    /// let device = Device::best()?;
    /// device.add_operation(amplify.operand("x").attribute("gain", 2.0).algorithm(scaled))?;
    ///
    /// let x = Array::from_slice(&device, [2], &[1.0_f32, 3.0]);
    /// assert_eq!(device.apply("amplify", [&x]).to_vec::<f32>()?, [2.0, 6.0]);
    /// assert_eq!(device.apply_with("amplify", [&x], [("gain", 10.into())]).to_vec::<f32>()?, [10.0, 30.0]);
    /// # Ok::<(), gridstride::Error>(())
    /// ```
    pub fn attribute(self, name: &str, default: impl Into<Attribute>) -> Self {
        self.parameter(name, Role::Attribute, Some(default.into().0))
    }

    /// Declares the next parameter as an attribute that every call must give.
    pub fn required_attribute(self, name: &str) -> Self {
        self.parameter(name, Role::Attribute, None)
    }

    pub(crate) fn optional_operand(self, name: &str, default: impl Into<Attribute>) -> Self {
        self.parameter(name, Role::Operand, Some(default.into().0))
    }

    /// Names operands that go by position only.
    pub(crate) fn unnamed_operands(self, names: &[&str]) -> Self {
        names.iter().fold(self, |operation, name| operation.parameter(name, Role::Unnamed, None))
    }

    pub(crate) fn operand_list(self, name: &str) -> Self {
        self.parameter(name, Role::List, None)
    }

    pub(crate) fn further_operands(self, name: &str) -> Self {
        self.parameter(name, Role::Rest, None).keywords_only()
    }

    /// The parameters that follow cannot go by position.
    pub(crate) fn keywords_only(mut self) -> Self {
        self.signature.positional = Some(self.signature.parameters.len());
        self
    }

    fn parameter(mut self, spellings: &str, role: Role, default: Option<Value>) -> Self {
        self.signature.parameters.push(Parameter { spellings: spellings.into(), role, default });
        self
    }

    /// Forgets the parameters so far.
    pub(crate) fn without_parameters(mut self) -> Self {
        self.signature.parameters.clear();
        self
    }

    /// Sets its line in the manual's list of functions.
    pub(crate) fn description(mut self, description: &'static str) -> Self {
        // The npm package's module has no use for them, and is smaller without.
        if !cfg!(all(feature = "web", target_arch = "wasm32")) {
            self.signature.description = description;
        }
        self
    }

    pub(crate) fn aliases(mut self, aliases: &'static [&'static str]) -> Self {
        self.signature.aliases = aliases;
        self
    }

    pub(crate) fn internal(mut self) -> Self {
        self.signature.is_internal = true;
        self
    }

    pub(crate) fn entry(self, entry: fn(&mut Arguments<'_>) -> Result<Array>) -> Self {
        self.entered_by(Entry::One(entry))
    }

    pub(crate) fn entered_by(mut self, entry: Entry) -> Self {
        self.signature.entry = Some(entry);
        self
    }
}

impl Parameter {
    pub fn name(&self) -> &str {
        self.spellings.split('|').next().unwrap_or_default()
    }

    fn answers_to(&self, name: &str) -> bool {
        self.spellings.split('|').any(|spelling| spelling == name)
    }
}

impl Signature {
    pub(super) const EMPTY: &'static Self = &Self {
        parameters: Vec::new(),
        positional: None,
        entry: None,
        is_internal: false,
        description: "",
        aliases: &[],
    };

    /// Whether it takes only operands, by position.
    pub fn is_plain(&self) -> bool {
        self.parameters.iter().all(|parameter| parameter.role == Role::Unnamed)
    }

    pub(super) fn has_operand(&self, name: &str) -> bool {
        self.parameters.iter().any(|parameter| parameter.role == Role::Operand && parameter.name() == name)
    }

    pub(super) fn needs_attributes(&self) -> bool {
        self.parameters.iter().any(|parameter| parameter.role == Role::Attribute && parameter.default.is_none())
    }

    pub(super) fn validate(&self) -> Result<()> {
        for (place, name) in self.parameters.iter().map(Parameter::name).enumerate() {
            let is_taken = self.parameters[..place].iter().any(|earlier| earlier.answers_to(name));
            ensure!(!is_taken, Argument, "two parameters are named `{name}`");
        }
        Ok(())
    }

    /// The parameter that each argument is for, given how many go by position and the keywords of the rest.
    pub fn bind<'k>(
        &self,
        positional: usize,
        keywords: impl Iterator<Item = &'k str>,
    ) -> Result<SmallVec<[&Parameter; 6]>> {
        let open = &self.parameters[..self.positional.unwrap_or(self.parameters.len())];
        let rest = open.last().filter(|last| last.role == Role::Rest).into_iter().cycle();
        let mut bound: SmallVec<[_; 6]> = open.iter().chain(rest).take(positional).collect();
        let names = || open.iter().map(Parameter::name).collect::<Vec<_>>().join(", ");
        ensure!(
            bound.len() == positional,
            Argument,
            "takes only {} by position, but got {positional} arguments",
            names()
        );
        for keyword in keywords {
            let parameter = self.parameters.iter().find(|found| found.answers_to(keyword) && found.role != Role::Rest);
            let parameter =
                parameter.ok_or_else(|| error!(Argument, "has no argument `{keyword}`; it takes {self}"))?;
            let is_new = bound.iter().all(|&earlier| !std::ptr::eq(earlier, parameter));
            ensure!(is_new, Argument, "got the argument `{keyword}` twice");
            bound.push(parameter);
        }
        Ok(bound)
    }

    /// What was given for a parameter, or else its default. `None` stands for the default too, except as an `axis`.
    pub(super) fn or_default<'a>(&'a self, name: &str, given: Option<&'a Value>) -> Result<&'a Value> {
        let default = || self.parameters.iter().find(|parameter| parameter.name() == name)?.default.as_ref();
        let given = given.filter(|value| name == "axis" || !matches!(value, Value::None));
        given.or_else(default).ok_or_else(|| error!(Argument, "needs the argument `{name}`"))
    }
}

/// As Python writes it, in parentheses.
impl fmt::Display for Signature {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let spelled = |parameter: &Parameter| match (parameter.role, &parameter.default) {
            (Role::Rest, _) => format!("*{}", parameter.name()),
            (_, Some(default)) => format!("{}={default}", parameter.name()),
            (_, None) => parameter.name().into(),
        };
        let mut parts: Vec<_> = self.parameters.iter().map(spelled).collect();
        match self.positional {
            Some(count) if self.parameters.iter().all(|found| found.role != Role::Rest) => {
                parts.insert(count, "*".into())
            }
            _ if self.is_plain() && !parts.is_empty() => parts.push("/".into()),
            _ => {}
        }
        write!(f, "({})", parts.join(", "))
    }
}

/// An error in the argument of this name.
pub(crate) fn in_argument(name: &str, error: &Error) -> Error {
    Error::new(error.kind(), format!("argument `{name}`: {}", error.message()))
}

/// The arguments of one call by name.
pub(crate) struct Arguments<'a> {
    pub device: &'a Device,
    pub operation: &'a Operation,
    /// One for each of the values.
    pub parameters: &'a [&'a Parameter],
    pub values: &'a mut [Value],
}

impl Arguments<'_> {
    /// Takes and converts an argument, or else its default.
    pub fn convert<T>(&mut self, name: &str, convert: impl FnOnce(Value) -> Result<T>) -> Result<T> {
        let place = self.parameters.iter().position(|parameter| parameter.name() == name);
        let given = place.map(|place| std::mem::take(&mut self.values[place]));
        let value = self.operation.signature.or_default(name, given.as_ref())?.clone();
        // So that an array which nothing else holds is still known as such.
        drop(given);
        convert(value).map_err(|error| in_argument(name, &error))
    }

    pub fn get<T: FromAttribute>(&mut self, name: &str) -> Result<T> {
        self.convert(name, |value| value.read())
    }
}
