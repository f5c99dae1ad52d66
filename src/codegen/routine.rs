//! Scalar programs as functions of a kernel's prelude, which spells them in its own dialect.

use super::fences::{Contact, Fences};
use super::text::{specialise, words};
use super::{Dialect, Op, Program};
use crate::dtype::DType;

/// A program that a template calls by name. It gives its one result, or a vector of two `u32`s.
pub(crate) struct Routine<'a> {
    pub name: String,
    pub program: &'a Program,
    pub takes: Takes,
}

#[derive(Clone, Copy)]
pub(crate) enum Takes {
    /// The kernel's `Inputs`. The program is the user's work.
    Inputs,
    /// So many values of one type. Further arguments are in the parameters `n0`, `n1` and so on, two words to each.
    Values(usize),
    /// Two loaded values of this type. The program is the user's work.
    Pair(DType),
    /// Two `Results`, and gives another.
    Results,
}

/// A routine as the preludes see it.
pub(crate) struct Spelled {
    pub name: String,
    pub parameters: Vec<Variable>,
    /// The type that it gives.
    pub ty: &'static str,
    pub statements: Vec<(Variable, String)>,
    pub results: Vec<Variable>,
}

pub(crate) struct Variable {
    pub name: String,
    pub ty: &'static str,
}

fn named(name: &str, ty: &'static str) -> Variable {
    Variable { name: name.into(), ty }
}

impl<'a> Routine<'a> {
    pub fn new(name: impl Into<String>, program: &'a Program, takes: Takes) -> Self {
        Self { name: name.into(), program, takes }
    }

    pub(super) fn spelled(self, dialect: Dialect) -> Spelled {
        let Self { name, program, takes } = self;
        let count = program.results.len();
        let argument = |k: usize, dtype| match takes {
            Takes::Values(given) if k >= given => dialect.decode("p.n", 2 * (k - given), dtype),
            Takes::Results => format!("given{}.y{}", k / count, k % count),
            _ => format!("given{k}"),
        };
        let contact = Contact {
            arguments: matches!(takes, Takes::Inputs),
            results: matches!(takes, Takes::Inputs | Takes::Pair(_)),
        };
        let spelled = Spelled::new(program, dialect, &argument, contact);
        let given = |count, ty| (0..count).map(|k| named(&format!("given{k}"), ty)).collect();
        let parameters = match takes {
            Takes::Inputs => vec![named("x", "Inputs")],
            Takes::Values(count) => given(count, dialect.register(program.dtype(0))),
            Takes::Pair(dtype) => given(2, dialect.register(dtype)),
            Takes::Results => given(2, "Results"),
        };
        let ty = match (takes, &spelled.results[..]) {
            (Takes::Results, _) => "Results",
            (_, [only]) => only.ty,
            _ if dialect.is_wgsl() => "vec2u",
            _ => "uint2",
        };
        Spelled { name, parameters, ty, ..spelled }
    }
}

impl Spelled {
    /// A kernel's fused work, which takes its `Inputs` and whatever the kernel hands in.
    pub(super) fn compute(program: &Program, dialect: Dialect, stores_results: bool) -> Self {
        let given = program.steps.iter().filter_map(|step| match step.op {
            Op::Argument(k) => Some(named(&format!("given{k}"), dialect.register(step.dtype))),
            _ => None,
        });
        let parameters = [named("x", "Inputs")].into_iter().chain(given).collect();
        let contact = Contact { arguments: true, results: !stores_results };
        Self {
            name: "compute".into(),
            parameters,
            ty: "Results",
            ..Self::new(program, dialect, &|k, _| format!("given{k}"), contact)
        }
    }

    /// Only the statements and the results.
    fn new(program: &Program, dialect: Dialect, argument: &dyn Fn(usize, DType) -> String, contact: Contact) -> Self {
        // OpenCL C keeps the order of its arithmetic.
        let fences = dialect.is_wgsl().then(|| Fences::of(program, contact));
        let is_fenced =
            |value: usize| fences.as_ref().map_or((false, false), |all| (all.result[value], all.second[value]));
        let variable =
            |value: usize| Variable { name: format!("v{value}"), ty: dialect.register(program.steps[value].dtype) };
        let statements = (program.steps.iter().enumerate())
            .map(|(value, step)| {
                let (fences_result, fences_second) = is_fenced(value);
                let expression = match step.op {
                    Op::Input(k) => format!("x.a{k}"),
                    Op::Lookup(k, address) if dialect == Dialect::Wgsl => format!("read{k}(u32(v{address}))"),
                    Op::Lookup(k, address) => format!("read{k}(BOUND, v{address})"),
                    Op::Constant(k) => dialect.decode("p.constant", k.into(), step.dtype),
                    Op::Argument(k) => argument(k.into(), step.dtype),
                    Op::Apply(form, values) => {
                        let spelling = if dialect == Dialect::Wgsl { form.wgsl } else { form.opencl };
                        let rename = |word: &str| match ["a", "b", "c"].iter().position(|&name| name == word) {
                            Some(1) if fences_second => {
                                format!("disguise_{}(v{})", variable(values[1].into()).ty, values[1])
                            }
                            Some(k) => format!("v{}", values[k]),
                            None => word.to_owned(),
                        };
                        words(&specialise(spelling, Dialect::Wgsl.register(form.dtype))).map(rename).collect()
                    }
                };
                let fenced = || format!("fence_{}({expression})", variable(value).ty);
                (variable(value), if fences_result { fenced() } else { expression })
            })
            .collect();
        let results = program.results.iter().map(|&value| variable(value.into())).collect();
        Self { name: String::new(), parameters: Vec::new(), ty: "", statements, results }
    }
}
