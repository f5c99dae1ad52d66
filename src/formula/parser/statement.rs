//! Statements: assignments, and then the result.

use winnow::combinator::{opt, peek, repeat};
use winnow::{Parser, Result};

use super::expression::{Form, expression_list};
use super::{State, Tokens, expected, name, next_is, next_span, symbol, symbol_as, token};
use crate::formula::error::{Span, Stop};
use crate::formula::lexer::Kind;
use crate::formula::operator::Binary;
use crate::formula::program::Step;

pub(super) fn statements(tokens: &mut Tokens<'_>) -> Result<(), Stop> {
    separators(tokens)?;
    loop {
        let start = next_span(tokens);
        let is_assignment = statement(tokens)?;
        if separators(tokens)? == 0 && !tokens.is_empty() {
            return Err(expected(tokens, "an operator or the end of the statement"));
        }
        let message = match (is_assignment, tokens.is_empty()) {
            (true, false) => continue,
            (false, true) => return Ok(()),
            (true, true) => "the last statement is the result, so it must be an expression, as in `y = x * 2; y`",
            (false, false) => "this value is never used: every statement but the last must be an assignment",
        };
        return Err(Stop::syntax(message, tokens.state.text, start));
    }
}

fn separators(tokens: &mut Tokens<'_>) -> Result<usize, Stop> {
    repeat(0.., token(|kind| matches!(kind, Kind::Newline | Kind::Symbol(";")).then_some(()))).parse_next(tokens)
}

/// Parses one statement, and tells whether it is an assignment. A target is parsed as the expression that reads it.
fn statement(tokens: &mut Tokens<'_>) -> Result<bool, Stop> {
    let first_step = tokens.state.program.steps.len();
    let start = next_span(tokens).start;
    let name = opt(peek(name)).parse_next(tokens)?.map(|(name, _)| name);
    let target = expression_list(tokens)?;
    let Some((operator, operator_span)) = opt(assigning_operator).parse_next(tokens)? else {
        return Ok(false);
    };
    let target_span = start..start + tokens.state.text[start..operator_span.start].trim_end().len();

    let steps = &mut tokens.state.program.steps;
    let read = steps.split_off(first_step);
    if let ([names @ .., (Step::Sequence(_, count), _)], None) = (read.as_slice(), operator)
        && names.len() == *count
        && names.iter().all(|(step, _)| matches!(step, Step::Load(_)))
        && !names.is_empty()
    {
        value(tokens)?;
        unpack(&mut tokens.state, first_step, names.iter().map(|(_, span)| span.clone()), &target_span);
        return Ok(true);
    }
    let indexed = match (target, read.as_slice()) {
        (Form::Name, [(Step::Load(_), _)]) => None,
        (Form::IndexedName, [(Step::Load(slot), _), index @ .., (Step::Subscript, _)]) => {
            steps.extend_from_slice(index);
            Some(*slot)
        }
        _ => {
            let message = "only a name, several names, or a name with one subscript, can be assigned to";
            return Err(Stop::syntax(message, tokens.state.text, target_span));
        }
    };
    if operator.is_some() {
        steps.extend(read);
    }
    value(tokens)?;
    if let Some(operator) = operator {
        tokens.state.emit(Step::Binary(operator), operator_span);
    }
    let state = &mut tokens.state;
    let slot = state.program.statements.len();
    if let Some(old) = indexed {
        state.emit(Step::Load(old), target_span.clone());
    }
    state.emit(if indexed.is_some() { Step::StoreAt(slot) } else { Step::Store(slot) }, target_span);
    state.program.statements.push(first_step..state.program.steps.len());
    state.assigned.extend(name.map(|name| (name, slot)));
    Ok(true)
}

/// What stands after the `=`.
fn value(tokens: &mut Tokens<'_>) -> Result<(), Stop> {
    expression_list(tokens)?;
    if next_is(tokens, &["="]) {
        return Err(Stop::syntax("a statement has only one `=`", tokens.state.text, next_span(tokens)));
    }
    Ok(())
}

/// Ends `a, b = value` as a statement that stores the value under no name, and one that takes each name from that.
fn unpack(state: &mut State<'_>, first_step: usize, names: impl ExactSizeIterator<Item = Span>, target: &Span) {
    let store = |state: &mut State<'_>, first_step: usize, span: Span| {
        let slot = state.program.statements.len();
        state.emit(Step::Store(slot), span);
        state.program.statements.push(first_step..state.program.steps.len());
        slot
    };
    let (whole, count) = (store(state, first_step, target.start..target.start), names.len());
    for (place, name) in names.enumerate() {
        let first_step = state.program.steps.len();
        state.emit(Step::Load(whole), target.clone());
        state.emit(Step::Unpack { place, count }, target.clone());
        let slot = store(state, first_step, name.clone());
        state.assigned.insert(&state.text[name], slot);
    }
}

/// `=`, or `+=` and its kin with their operator.
fn assigning_operator(tokens: &mut Tokens<'_>) -> Result<(Option<Binary>, Span), Stop> {
    if let Some(span) = opt(symbol("=")).parse_next(tokens)? {
        return Ok((None, span));
    }
    // `<=` and `>=` never get here: the expression before would have taken them.
    symbol_as(|symbol| symbol.strip_suffix('=').and_then(Binary::from_symbol).map(Some)).parse_next(tokens)
}
