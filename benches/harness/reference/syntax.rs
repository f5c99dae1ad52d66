//! The part of the formula language that the reference reads. The library has accepted the text already.

use winnow::ascii::float;
use winnow::combinator::{
    Infix, Postfix, Prefix, alt, delimited, expression, not, opt, preceded, separated, terminated,
};
use winnow::token::{one_of, take_while};
use winnow::{Parser, Result};

#[derive(Clone)]
pub enum Term {
    Number(f64),
    Name(String),
    /// A tuple or a list.
    Items(Vec<Term>),
    /// Operators are calls too, of the functions that NumPy has for them.
    Call(String, Vec<Named>),
    Subscript(Box<Term>, Vec<Term>),
    /// `start:stop:step`.
    Range(Box<[Option<Term>; 3]>),
}

/// A statement or an argument: a term, perhaps after `name=`.
pub type Named = (Option<String>, Term);

pub fn parse(formula: &str) -> Result<Vec<Named>, String> {
    let text = formula.replace([' ', '\t', '\r'], "");
    let statements = text.split([';', '\n']).filter(|statement| !statement.is_empty());
    statements.map(|text| named.parse(text).map_err(|_| format!("the reference cannot read `{text}`"))).collect()
}

fn named(input: &mut &str) -> Result<Named> {
    (opt(terminated(name, ('=', not('=')))), term).parse_next(input)
}

fn term(input: &mut &str) -> Result<Term> {
    fn call<const N: usize>(function: &str, operands: [Term; N]) -> Result<Term> {
        Ok(Term::Call(function.into(), operands.map(|operand| (None, operand)).into()))
    }
    macro_rules! infix {
        ($symbol:literal, $side:ident $power:literal, $function:literal) => {
            $symbol.value(Infix::$side($power, |_, a, b| call($function, [a, b])))
        };
    }
    let comparison = alt((
        infix!("<=", Neither 1, "less_equal"),
        infix!(">=", Neither 1, "greater_equal"),
        infix!("<", Neither 1, "less"),
        infix!(">", Neither 1, "greater"),
    ));
    let arithmetic = alt((
        infix!("**", Right 9, "pow"),
        infix!("*", Left 5, "multiply"),
        infix!("/", Left 5, "divide"),
        infix!("@", Left 5, "matmul"),
        infix!("+", Left 3, "add"),
        infix!("-", Left 3, "subtract"),
    ));
    let subscript = |input: &mut &str, target| {
        Ok(Term::Subscript(Box::new(target), terminated(list(index), ']').parse_next(input)?))
    };
    expression(operand)
        .prefix('-'.value(Prefix(7, |_, a| call("negative", [a]))))
        .infix(alt((comparison, arithmetic)))
        .postfix(alt((".T".value(Postfix(11, |_, a| call("permute_dims", [a]))), '['.value(Postfix(11, subscript)))))
        .parse_next(input)
}

fn operand(input: &mut &str) -> Result<Term> {
    alt((
        (name, opt(delimited('(', list(named), ')'))).map(|(name, arguments)| match arguments {
            Some(arguments) => Term::Call(name, arguments),
            None => Term::Name(name),
        }),
        preceded(not(one_of(['+', '-'])), float).map(Term::Number),
        // Wherever a tuple is allowed, one of a single item means the same as that item.
        delimited('(', list(term), ')')
            .map(|mut items| if items.len() == 1 { items.remove(0) } else { Term::Items(items) }),
        delimited('[', list(term), ']').map(Term::Items),
    ))
    .parse_next(input)
}

fn index(input: &mut &str) -> Result<Term> {
    let rest = opt((':', opt(term), opt(preceded(':', opt(term)))));
    let entry = (opt(term), rest).verify_map(|(start, rest)| match rest {
        Some((_, stop, step)) => Some(Term::Range(Box::new([start, stop, step.flatten()]))),
        None => start,
    });
    alt(("...".map(|dots: &str| Term::Name(dots.into())), entry)).parse_next(input)
}

fn list<T>(item: fn(&mut &str) -> Result<T>) -> impl FnMut(&mut &str) -> Result<Vec<T>> {
    move |input| terminated(separated(0.., item, ','), opt(',')).parse_next(input)
}

fn name(input: &mut &str) -> Result<String> {
    let word = take_while(1.., |c: char| c.is_alphanumeric() || c == '_');
    preceded(not(one_of('0'..='9')), word).map(str::to_owned).parse_next(input)
}
