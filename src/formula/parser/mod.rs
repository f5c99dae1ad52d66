//! Tokens to a [`Program`]. Each rule appends its steps as it goes, and none backtracks once it has consumed a token.

mod derivative;
mod expression;
mod statement;

use std::collections::HashMap;

use winnow::stream::{Stateful, TokenSlice};
use winnow::token::any;
use winnow::{Parser, Result};

use super::error::{FormulaError, Span, Stop};
use super::lexer::{self, Kind, Token};
use super::limits::{MAX_LENGTH, MAX_NESTING};
use super::program::{Program, Slot, Step};
use crate::ErrorKind;

type Tokens<'t> = Stateful<TokenSlice<'t, Token<'t>>, State<'t>>;

#[derive(Debug, Default)]
struct State<'t> {
    text: &'t str,
    program: Program,
    /// Operators whose right operand is still being parsed.
    waiting: Vec<(Step, Span)>,
    open_brackets: usize,
    /// How many `sumJs` and `prodJs` enclose this point; inside one, `j` is its index.
    term_depth: usize,
    /// The latest assignment to each name.
    assigned: HashMap<&'t str, Slot>,
}

pub(super) fn parse(text: &str) -> Result<Program, FormulaError> {
    if text.len() > MAX_LENGTH {
        let message = format!("the formula has {} bytes, and the limit is {MAX_LENGTH}", text.len());
        return Err(FormulaError::new(ErrorKind::Limit, message, text, 0..0));
    }
    let lexed = lexer::tokenize(text)?;
    let mut tokens = Stateful { input: TokenSlice::new(&lexed), state: State { text, ..State::default() } };
    match statement::statements(&mut tokens) {
        Ok(()) => Ok(tokens.state.program.analysed()),
        Err(stop) => Err(stop.into_error(text, next_span(&tokens))),
    }
}

impl State<'_> {
    fn emit(&mut self, step: Step, span: Span) {
        self.program.steps.push((step, span));
    }

    /// Refuses to go one level deeper at the token `span`, if that would pass the limit.
    fn check_nesting(&self, span: &Span) -> Result<(), Stop> {
        if self.open_brackets + self.waiting.len() >= MAX_NESTING {
            let message = format!("the formula is nested too deeply: the limit is {MAX_NESTING} levels");
            return Err(Stop::fatal(ErrorKind::Limit, message, self.text, span.clone()));
        }
        Ok(())
    }
}

/// Takes the next token if `accept` makes something of it.
fn token<'t, T>(accept: impl Fn(Kind<'t>) -> Option<T>) -> impl Parser<Tokens<'t>, (T, Span), Stop> {
    any.verify_map(move |token: &Token<'t>| Some((accept(token.kind)?, token.span.clone())))
}

/// Takes the next token if it is a symbol that `accept` makes something of.
fn symbol_as<'t, T>(accept: impl Fn(&'static str) -> Option<T>) -> impl Parser<Tokens<'t>, (T, Span), Stop> {
    token(move |kind| if let Kind::Symbol(symbol) = kind { accept(symbol) } else { None })
}

fn symbol<'t>(wanted: &'static str) -> impl Parser<Tokens<'t>, Span, Stop> {
    symbol_as(move |symbol| (symbol == wanted).then_some(())).map(|((), span)| span)
}

fn name<'t>(tokens: &mut Tokens<'t>) -> Result<(&'t str, Span), Stop> {
    token(|kind| if let Kind::Name(name) = kind { Some(name) } else { None }).parse_next(tokens)
}

fn next_is(tokens: &Tokens<'_>, symbols: &[&str]) -> bool {
    matches!(tokens.first(), Some(Token { kind: Kind::Symbol(symbol), .. }) if symbols.contains(symbol))
}

fn next_span(tokens: &Tokens<'_>) -> Span {
    let end = tokens.state.text.len();
    tokens.first().map_or(end..end, |token| token.span.clone())
}

/// The error for a next token that is not `wanted`.
fn expected(tokens: &Tokens<'_>, wanted: &str) -> Stop {
    let (text, span) = (tokens.state.text, next_span(tokens));
    let found = match tokens.first().map(|token| token.kind) {
        None => "the end of the formula".into(),
        Some(Kind::Newline) => "the end of the line".into(),
        Some(_) => format!("`{}`", &text[span.clone()]),
    };
    Stop::syntax(format!("expected {wanted}, found {found}"), text, span)
}
