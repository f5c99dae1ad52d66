//! Functions that work element by element. Each is one row of a table, from which it fuses and gets its operation.

/// Defines a table of [`Row`]s, and with `methods` a method on `Array` for each.
///
/// A row is `name(arguments): Typing = body`. The body is either forms in brackets, which cover the register types
/// that it takes, a function in parentheses that has such forms, or a block that builds an [`Expr`] from other rows.
/// `=> |result| [..]` may follow, with the derivative
/// by each argument; a truth value there passes the derivative on where it holds. Without that, a block is
/// differentiated through its parts.
macro_rules! table {
    (methods $table:ident: $($(#[doc = $doc:literal])* $name:ident($first:ident $(, $rest:ident)*): $typing:ident = $body:tt $(=> |$result:tt| $partials:tt)?;)*) => {
        table!($table: $($(#[doc = $doc])* $name($first $(, $rest)*): $typing = $body $(=> |$result| $partials)?;)*);

        impl $crate::engine::Array {$(
            $(#[doc = $doc])*
            #[track_caller]
            pub fn $name(&self $(, $rest: impl Into<$crate::engine::Operand>)*) -> Self {
                self.device().call(stringify!($name), [$crate::engine::Operand::from(self) $(, $rest.into())*], None)
            }
        )*}
    };
    ($table:ident: $($(#[doc = $doc:literal])* $name:ident($($argument:ident),*): $typing:ident = $body:tt $(=> |$result:tt| $partials:tt)?;)*) => {
        pub(super) static $table: &[super::Row] = &[$(super::Row {
            name: stringify!($name),
            operands: &[$(stringify!($argument)),*],
            description: concat!($($doc),*),
            typing: super::Typing::$typing,
            body: table!(@body $name($($argument),*) $body),
            partial: table!(@partial ($($argument),*) $($result $partials)?),
        }),*];
    };
    (@partial $arguments:tt) => { None };
    (@partial ($($argument:ident),*) $result:tt [$($partial:expr),*]) => {
        Some(|operands, $result, operand| {
            #[allow(unused_variables)]
            let [$($argument),*] = operands else { return None };
            let mut places = 0..;
            $(if places.next() == Some(operand) {
                return Some($partial.into());
            })*
            None
        })
    };
    (@body $name:ident $arguments:tt ($function:path)) => {
        super::Body::Primitive($crate::codegen::Function { name: $function.name, forms: $function.forms })
    };
    (@body $name:ident $arguments:tt [$($forms:tt)*]) => {
        super::Body::Primitive($crate::codegen::Function {
            name: stringify!($name),
            forms: $crate::codegen::forms![$($forms)*],
        })
    };
    (@body $name:ident($($argument:ident),*) $body:block) => {
        super::Body::Derived(|operands| {
            let [$($argument),*] = operands else { return None };
            Some($body)
        })
    };
}

mod activations;
mod bits;
mod complex;
mod complex_maths;
mod expr;
mod host_math;
mod maths;
mod operators;
mod options;
mod special;

use std::borrow::Cow;

use smallvec::{SmallVec, smallvec};

pub use expr::Expr;
#[cfg(feature = "formula")]
pub(crate) use host_math::{floor_divide, remainder};

use super::integers;
use crate::codegen::Function;
use crate::dtype::DType;
use crate::engine::{
    Algorithm, Array, Batch, Call, Elementwise, Implementation, Level, Literals, Operand, Operation, Output, Work,
};
use crate::error::{Result, ensure, error};
use crate::layout::broadcast_shapes;
use crate::scalar::Scalar;

struct Row {
    name: &'static str,
    operands: &'static [&'static str],
    /// Its line in the manual, and its method's documentation if it has one.
    description: &'static str,
    typing: Typing,
    body: Body,
    partial: Option<Partial>,
}

/// Gets the operands, the result, and the number of an operand. Halves come as `f32`.
type Partial = fn(&[Expr], &Expr, usize) -> Option<Operand>;

enum Body {
    Primitive(Function),
    /// Gets operands that already have the working type, or `f32` for a half. `None` if their number is wrong.
    Derived(fn(&[Expr]) -> Option<Expr>),
}

/// The type in which a function works, and that of its result.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Typing {
    /// The operands' common type.
    Same,
    /// The same, but truth values count as `i32`.
    Number,
    /// The same, but integers count as `f32`.
    Float,
    /// As `Same`, but a complex type gives that of its parts.
    Part,
    /// As `Float`, likewise.
    FloatPart,
    /// Works in a float type, and gives the complex type with such parts.
    Complex,
    /// Works in the common type and gives `bool`.
    Compare,
    /// Works in a float type and gives `bool`.
    Classify,
    /// Works on truth values.
    Logical,
    /// A truth value, then operands of a common type.
    Select,
}

/// The other names of rows, in NumPy and in the Array API standard.
const OTHER_NAMES: &[(&str, &[&str])] = &[
    ("abs", &["absolute"]),
    ("acos", &["arccos"]),
    ("acosh", &["arccosh"]),
    ("asin", &["arcsin"]),
    ("asinh", &["arcsinh"]),
    ("atan", &["arctan"]),
    ("atan2", &["arctan2"]),
    ("atanh", &["arctanh"]),
    ("conj", &["conjugate"]),
    ("degrees", &["rad2deg"]),
    ("divide", &["true_divide"]),
    ("invert", &["bitwise_invert", "bitwise_not"]),
    ("left_shift", &["bitwise_left_shift"]),
    ("lgamma", &["gammaln"]),
    ("pow", &["power"]),
    ("radians", &["deg2rad"]),
    ("remainder", &["mod"]),
    ("right_shift", &["bitwise_right_shift"]),
];

/// Further names that are operations of their own, with their lines in the manual.
const ALIASES: [(&str, &str, &str); 4] = [
    ("where", "select", "NumPy's name for `select`."),
    ("ln", "log", "Another name for `log`."),
    ("sig", "sigmoid", "Another name for `sigmoid`."),
    ("quad", "square", "Another name for `square`."),
];

fn public_rows() -> impl Iterator<Item = &'static Row> {
    [
        operators::OPERATORS,
        operators::NAMED,
        maths::MATHS,
        special::SPECIAL,
        activations::ACTIVATIONS,
        complex::NAMED,
        complex::FROM_REALS,
    ]
    .into_iter()
    .flatten()
}

fn row(name: &str) -> Result<&'static Row> {
    find(public_rows(), name)
}

fn find(mut rows: impl Iterator<Item = &'static Row>, name: &str) -> Result<&'static Row> {
    rows.find(|row| row.name == name).ok_or_else(|| error!(Argument, "there is no elementwise function named {name}"))
}

/// Any row, those that are only parts of others included.
fn any_row(name: &str) -> Result<&'static Row> {
    find(public_rows().chain(maths::INTERNAL).chain(complex::INTERNAL), name)
}

/// Whether the operation of this name is a row, which sees to complex operands itself.
pub(super) fn is_row(name: &str) -> bool {
    row(name).is_ok() || ALIASES.iter().any(|&(alias, ..)| alias == name)
}

/// The scalar function of a row that has forms of its own.
pub(super) fn function(name: &str) -> Result<&'static Function> {
    match &any_row(name)?.body {
        Body::Primitive(function) => Ok(function),
        Body::Derived(_) => Err(error!(Argument, "{name} is made of other functions")),
    }
}

pub(super) fn operations() -> Vec<Operation> {
    let aliases =
        ALIASES.into_iter().filter_map(|(alias, name, line)| Some(row(name).ok()?.alias(alias).description(line)));
    let with_options = options::operations();
    let is_plain = |row: &&Row| with_options.iter().all(|operation| operation.name() != row.name);
    let plain: Vec<_> = public_rows().filter(is_plain).map(Row::operation).collect();
    plain.into_iter().chain(with_options).chain(bits::operations()).chain(aliases).collect()
}

impl Row {
    /// An operation that calls this one, so that this one's algorithms serve both names.
    fn alias(&'static self, name: &str) -> Operation {
        let forward =
            |call: &Call<'_>| Ok(Implementation::composition([call.device().call(self.name, call.operands(), None)]));
        Operation::with_name(name, |call| Ok(vec![self.signature(call.operands())?.0]))
            .literals(self.literals())
            .unnamed_operands(self.operands)
            .algorithm(Algorithm::with_name("alias").suitability(|_| 0.5).implementation(forward))
    }

    fn operation(&'static self) -> Operation {
        self.operation_with(|_, _| Ok(()))
    }

    /// The operation, whose rule also checks a call in its working type.
    fn operation_with(&'static self, check: fn(&Call<'_>, DType) -> Result<()>) -> Operation {
        let operation = Operation::with_name(self.name, move |call| {
            let (output, working) = self.signature(call.operands())?;
            check(call, working).map(|()| vec![output])
        });
        let operation = operation.unnamed_operands(self.operands).description(self.description.trim_start());
        let other_names = OTHER_NAMES.iter().find(|(name, _)| *name == self.name);
        let operation = operation.aliases(other_names.map_or(&[], |(_, names)| names));
        // The three differ only in the views that they give the expression: as they are, one element, or stretched.
        let algorithm = |name, score: fn(&Call<'_>) -> f32| {
            let implement = |call: &Call<'_>| Ok(Implementation::composition([self.apply(call.operands())?]));
            Algorithm::with_name(name).suitability(score).implementation(implement)
        };
        let mut operation = operation.literals(self.literals()).algorithm(algorithm("elementwise", |call| {
            if call.operands().windows(2).all(|pair| pair[0].shape() == pair[1].shape()) { 0.8 } else { 0.0 }
        }));
        if self.operands.len() > 1 {
            let scalar = algorithm("scalar", |call| {
                if call.operands().iter().filter(|operand| operand.len() != 1).count() <= 1 { 0.7 } else { 0.0 }
            });
            operation = operation.algorithm(scalar).algorithm(algorithm("broadcast", |_| 0.5));
        }
        operation
    }

    fn literals(&self) -> Literals {
        match self.typing {
            Typing::Float | Typing::FloatPart | Typing::Complex | Typing::Classify | Typing::Logical => Literals::Float,
            Typing::Select => Literals::AfterCondition,
            Typing::Same | Typing::Part | Typing::Number => Literals::Arithmetic,
            Typing::Compare => Literals::Compared,
        }
    }

    /// The body and the derivative for this working type.
    fn definition(&'static self, working: DType) -> Result<(&'static Body, Option<Partial>)> {
        if working.is_complex() { complex::definition(self, working) } else { Ok((&self.body, self.partial)) }
    }

    /// The result, and the type in which it is worked out.
    fn signature(&'static self, operands: &[Array]) -> Result<(Output, DType)> {
        ensure!(
            operands.len() == self.operands.len(),
            Argument,
            "the number of operands must be {}, not {}",
            self.operands.len(),
            operands.len()
        );
        let dtypes = operands.iter().skip(usize::from(self.typing == Typing::Select)).map(Array::dtype);
        let working = match self.typing {
            Typing::Float | Typing::FloatPart | Typing::Classify => DType::common_float(dtypes),
            Typing::Complex => DType::common_float(dtypes).unhalved(),
            Typing::Logical => DType::Bool,
            Typing::Number => Scalar::Int(0).dtype_beside(DType::common(dtypes)?),
            Typing::Same | Typing::Part | Typing::Compare | Typing::Select => DType::common(dtypes)?,
        };
        if let (Body::Primitive(function), _) = self.definition(working)? {
            ensure!(function.form(working).is_some(), Type, "does not take {working}");
        }
        let dtype = match self.typing {
            Typing::Compare | Typing::Classify => DType::Bool,
            Typing::Part | Typing::FloatPart => working.part(),
            Typing::Complex => working.to_complex(),
            _ => working,
        };
        Ok((Output::new(broadcast_shapes(operands.iter().map(Array::shape))?, dtype), working))
    }

    /// Adds this function to the operands' pending work.
    fn apply(&'static self, operands: &[Array]) -> Result<Array> {
        if let Some(batch) = Batch::newest(operands) {
            let rank = self.signature(operands)?.0.shape().len();
            let wholes = operands.iter().map(|operand| batch.aligned(operand, rank));
            return batch.member(self.apply(&wholes.collect::<Result<SmallVec<[_; 3]>>>()?)?);
        }
        if let (Typing::Compare, [a, b]) = (self.typing, operands) {
            if integers::compare_inexactly(a, b) {
                return self.apply(&integers::comparable(a, b)?);
            } else if integers::compare_inexactly(b, a) {
                let [b, a] = integers::comparable(b, a)?;
                return self.apply(&[a, b]);
            }
        }
        let (output, working) = self.signature(operands)?;
        let (body, partial) = self.definition(working)?;
        let mut operands = Cow::Borrowed(operands);
        for place in 0..operands.len() {
            let given = operands[place].view()?.node.dtype;
            let dtype = match body {
                _ if self.typing == Typing::Select && place == 0 => DType::Bool,
                // A real divisor or exponent takes far less work.
                Body::Derived(_) if place > 0 && !given.is_complex() => working.part(),
                _ => working,
            };
            if given != dtype {
                operands.to_mut()[place] = operands[place].cast(dtype)?;
            }
        }
        if let Some(rule) = partial.filter(|_| output.dtype().is_inexact())
            && let Some(level) = Level::newest(&*operands)
        {
            let partial = |operands: &[Array], results: &[Array], operand| {
                let factor = rule(&widened(operands)?, &Expr(results[0].unhalved()?), operand);
                factor.ok_or_else(|| error!(Derivative, "{} has no derivative by operand {operand}", self.name))
            };
            let compute = |operands: &[Array]| Ok(smallvec![self.apply(operands)?]);
            return Ok(level.pass(&Elementwise { compute: &compute, partial: &partial }, &operands)?.swap_remove(0));
        }
        match body {
            Body::Primitive(function) => {
                let mut views = SmallVec::new();
                for operand in operands.iter() {
                    views.push(operand.view()?.broadcast(output.shape())?);
                }
                let layout = operands[0].layout().or_dense(output.shape())?;
                Array::pending(operands[0].device(), Work::Apply(function), views, layout, output.dtype())
            }
            Body::Derived(build) => {
                let Expr(result) = build(&widened(&operands)?)
                    .ok_or_else(|| error!(Argument, "the number of operands must be {}", self.operands.len()))?;
                result.cast(output.dtype())
            }
        }
    }
}

/// Halves as `f32`, so that an expression of them is rounded once, at its end.
fn widened(operands: &[Array]) -> Result<SmallVec<[Expr; 3]>> {
    operands.iter().map(|operand| operand.unhalved().map(Expr)).collect()
}
