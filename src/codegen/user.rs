//! Scalar functions that users define while the program runs.

use super::{Dialect, Form, Function, Op, Program};
use crate::dtype::DType;

/// As [`Form::rust`], for a closure.
pub(crate) type BlockFunction = dyn Fn(&mut [u8], [&[u8]; 3]) + Send + Sync;

/// What a user's form has in place of the libraries and of its own `rust`. It serves one device.
pub(crate) enum UserCode {
    /// The definition of the function that the form calls.
    Text(String),
    Rust(std::sync::Arc<BlockFunction>),
}

/// A user's function, without its body.
#[derive(Clone, Debug)]
pub(crate) struct Declaration {
    pub name: String,
    /// One to three.
    pub parameters: Vec<String>,
    /// Of the parameters and the result. It is its own register type.
    pub dtype: DType,
}

impl Declaration {
    /// The definition up to its body, with no line break.
    pub fn opening(&self, dialect: Dialect) -> String {
        let (name, ty, wgsl) = (&self.name, dialect.register(self.dtype), dialect.is_wgsl());
        let typed = |parameter| if wgsl { format!("{parameter}: {ty}") } else { format!("{ty} {parameter}") };
        let parameters = self.parameters.iter().map(typed).collect::<Vec<_>>().join(", ");
        if wgsl {
            format!("fn user_{name}({parameters}) -> {ty} {{")
        } else {
            format!("{ty} user_{name}({parameters}) {{")
        }
    }

    /// Makes the function for good, since graphs and the kernel cache know a function by its address.
    pub fn leak(&self, code: UserCode) -> &'static Function {
        let call = format!("user_{}({})", self.name, ["a", "b", "c"][..self.parameters.len()].join(", ")).leak();
        let user = Some(&*Box::leak(Box::new(code)));
        let form = Form { dtype: self.dtype, wgsl: call, opencl: call, rust: |_, _| (), user };
        Box::leak(Box::new(Function { name: self.name.clone().leak(), forms: Box::leak(Box::new([form])) }))
    }
}

impl Form {
    /// Fills a block of results from blocks of arguments.
    pub(super) fn run(&self, out: &mut [u8], arguments: [&[u8]; 3]) {
        match self.user {
            Some(UserCode::Rust(function)) => function(out, arguments),
            _ => (self.rust)(out, arguments),
        }
    }
}

/// The definitions of the users' functions that these programs call.
pub(super) fn definitions<'a>(programs: impl IntoIterator<Item = &'a Program>) -> String {
    let mut texts: Vec<&str> = Vec::new();
    for step in programs.into_iter().flat_map(|program| &program.steps) {
        if let Op::Apply(Form { user: Some(UserCode::Text(text)), .. }, _) = step.op
            && !texts.contains(&&**text)
        {
            texts.push(text);
        }
    }
    texts.concat()
}
