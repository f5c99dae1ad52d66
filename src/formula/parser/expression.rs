//! Expressions, with Python's precedence.

use winnow::combinator::{self, Infix, Prefix, opt, terminated};
use winnow::{Parser, Result};

use super::derivative::derivative;
use super::{Tokens, expected, name, next_is, next_span, symbol, symbol_as, token};
use crate::ErrorKind;
use crate::formula::error::{Span, Stop};
use crate::formula::lexer::Kind;
use crate::formula::operator::{Binary, Unary};
use crate::formula::program::{Derivative, Step};
use crate::formula::value::Bracket;

/// What the rules above an expression need to know about it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Form {
    Name,
    /// A name with one subscript.
    IndexedName,
    /// A comparison outside brackets.
    Comparison,
    Other,
}

/// One expression, or a tuple without brackets.
pub(super) fn expression_list(tokens: &mut Tokens<'_>) -> Result<Form, Stop> {
    let span = next_span(tokens);
    let form = expression(tokens)?;
    if !next_is(tokens, &[","]) {
        return Ok(form);
    }
    let mut count = 1;
    while opt(symbol(",")).parse_next(tokens)?.is_some() && !at_end_of_statement(tokens) {
        expression(tokens)?;
        count += 1;
    }
    tokens.state.emit(Step::Sequence(Bracket::Tuple, count), span);
    Ok(Form::Other)
}

fn at_end_of_statement(tokens: &Tokens<'_>) -> bool {
    tokens.first().is_none_or(|token| matches!(token.kind, Kind::Newline | Kind::Symbol(";")))
}

pub(super) fn expression(tokens: &mut Tokens<'_>) -> Result<Form, Stop> {
    combinator::expression(operand).prefix(prefix).infix(infix).parse_next(tokens)
}

/// Tried where no operand starts, so anything but a sign is an error.
fn prefix<'t>(tokens: &mut Tokens<'t>) -> Result<Prefix<Tokens<'t>, Form, Stop>, Stop> {
    let sign = opt(symbol_as(Unary::from_symbol)).parse_next(tokens)?;
    let (operator, span) = sign.ok_or_else(|| expected(tokens, "a value"))?;
    tokens.state.check_nesting(&span)?;
    tokens.state.waiting.push((Step::Unary(operator), span));
    Ok(Prefix(Unary::PRECEDENCE, |tokens, _| finish_operator(tokens, Form::Other)))
}

fn infix<'t>(tokens: &mut Tokens<'t>) -> Result<Infix<Tokens<'t>, Form, Stop>, Stop> {
    let (operator, span) = symbol_as(Binary::from_symbol).parse_next(tokens)?;
    // An operator that binds too loosely for the current level is put back, and comes here again from an outer one.
    if tokens.state.waiting.last().is_none_or(|(_, last)| *last != span) {
        tokens.state.check_nesting(&span)?;
        tokens.state.waiting.push((Step::Binary(operator), span));
    }
    let associativity = if operator == Binary::Power { Infix::Right } else { Infix::Left };
    Ok(associativity(operator.precedence(), |tokens, left, _| finish_operator(tokens, left)))
}

/// Emits the innermost waiting operator whose operands are now complete.
fn finish_operator(tokens: &mut Tokens<'_>, left: Form) -> Result<Form, Stop> {
    let next = next_span(tokens);
    let waiting = &mut tokens.state.waiting;
    let put_back = waiting.pop_if(|(_, span)| *span == next);
    let (step, span) = waiting.pop().ok_or(Stop::Mismatch)?;
    waiting.extend(put_back);

    let is_comparison = matches!(step, Step::Binary(operator) if operator.is_comparison());
    if is_comparison && left == Form::Comparison {
        let message = "comparisons cannot be chained: write `(a < b) & (b < c)`, with the brackets";
        return Err(Stop::syntax(message, tokens.state.text, span));
    }
    tokens.state.emit(step, span);
    Ok(if is_comparison { Form::Comparison } else { Form::Other })
}

/// An atom with its subscripts and attributes.
fn operand(tokens: &mut Tokens<'_>) -> Result<Form, Stop> {
    let mut form = match tokens.first().map(|token| token.kind) {
        Some(Kind::Name(_)) => named(tokens)?,
        Some(Kind::Symbol("(" | "[")) => bracketed(tokens)?,
        _ => literal(tokens)?,
    };
    loop {
        if next_is(tokens, &["["]) {
            let span = subscript(tokens)?;
            tokens.state.emit(Step::Subscript, span);
            form = if form == Form::Name { Form::IndexedName } else { Form::Other };
        } else if next_is(tokens, &["."]) {
            attribute(tokens)?;
            form = Form::Other;
        } else {
            return Ok(form);
        }
    }
}

fn literal(tokens: &mut Tokens<'_>) -> Result<Form, Stop> {
    let (step, span) = token(|kind| match kind {
        Kind::Number(number) => Some(Step::Number(number)),
        Kind::Text(text) => Some(Step::Text(text.into())),
        Kind::Symbol("None") => Some(Step::None),
        Kind::Symbol("...") => Some(Step::Ellipsis),
        _ => None,
    })
    .parse_next(tokens)?;
    tokens.state.emit(step, span);
    Ok(Form::Other)
}

fn attribute(tokens: &mut Tokens<'_>) -> Result<(), Stop> {
    symbol(".").parse_next(tokens)?;
    let (attribute, span) = opt(name).parse_next(tokens)?.ok_or_else(|| expected(tokens, "a name after `.`"))?;
    if next_is(tokens, &["("]) {
        let message = format!("formulas have no methods or modules: write `{attribute}(x)`");
        return Err(Stop::syntax(message, tokens.state.text, span));
    }
    tokens.state.emit(Step::Attribute(attribute.into()), span);
    Ok(())
}

/// A variable, a call, `I[k]` or `j`.
fn named(tokens: &mut Tokens<'_>) -> Result<Form, Stop> {
    let (name, span) = name(tokens)?;
    if next_is(tokens, &["("]) {
        match name {
            "sumJs" => terms(tokens, Binary::Add, span)?,
            "prodJs" => terms(tokens, Binary::Multiply, span)?,
            "grad" => derivative(tokens, Derivative::Grad, span)?,
            "value_and_grad" => derivative(tokens, Derivative::ValueAndGrad, span)?,
            "vjp" => derivative(tokens, Derivative::Vjp, span)?,
            "jvp" => derivative(tokens, Derivative::Jvp, span)?,
            _ => call(tokens, name, span)?,
        }
        return Ok(Form::Other);
    }
    if name == "j" && tokens.state.term_depth > 0 {
        tokens.state.emit(Step::TermIndex, span);
        return Ok(Form::Other);
    }
    let assigned = tokens.state.assigned.get(name).copied();
    if name == "I" && next_is(tokens, &["["]) && assigned.is_none() {
        let end = subscript(tokens)?.end;
        tokens.state.emit(Step::Input, span.start..end);
        return Ok(Form::Other);
    }
    let slot = assigned.unwrap_or_else(|| tokens.state.program.slot(name));
    tokens.state.emit(Step::Load(slot), span);
    Ok(Form::Name)
}

pub(super) struct Items {
    count: usize,
    has_comma: bool,
    /// From the opening bracket to the closing one.
    pub span: Span,
}

/// Items between brackets, separated by commas and perhaps followed by one.
pub(super) fn items<'t>(
    tokens: &mut Tokens<'t>,
    [open, close]: [&'static str; 2],
    item: &mut dyn FnMut(&mut Tokens<'t>) -> Result<(), Stop>,
) -> Result<Items, Stop> {
    let opening = symbol(open).parse_next(tokens)?;
    tokens.state.check_nesting(&opening)?;
    tokens.state.open_brackets += 1;
    let (mut count, mut has_comma) = (0, false);
    while !next_is(tokens, &[close]) {
        item(tokens)?;
        count += 1;
        if opt(symbol(",")).parse_next(tokens)?.is_none() {
            break;
        }
        has_comma = true;
    }
    tokens.state.open_brackets -= 1;
    let closing = symbol(close).parse_next(tokens).map_err(|_| expected(tokens, &format!("`,` or `{close}`")))?;
    Ok(Items { count, has_comma, span: opening.start..closing.end })
}

/// A list, a tuple or an expression in brackets.
fn bracketed(tokens: &mut Tokens<'_>) -> Result<Form, Stop> {
    let (bracket, symbols) =
        if next_is(tokens, &["["]) { (Bracket::List, ["[", "]"]) } else { (Bracket::Tuple, ["(", ")"]) };
    let Items { count, has_comma, span } = items(tokens, symbols, &mut |tokens| expression(tokens).map(drop))?;
    if bracket == Bracket::List || count != 1 || has_comma {
        tokens.state.emit(Step::Sequence(bracket, count), span);
    }
    Ok(Form::Other)
}

/// Leaves one index on the stack: as in Python, several make a tuple.
fn subscript(tokens: &mut Tokens<'_>) -> Result<Span, Stop> {
    let Items { count, has_comma, span } = items(tokens, ["[", "]"], &mut index)?;
    if count == 0 {
        return Err(Stop::syntax("a subscript needs an index", tokens.state.text, span));
    }
    if has_comma {
        tokens.state.emit(Step::Sequence(Bracket::Tuple, count), span.clone());
    }
    Ok(span)
}

fn index(tokens: &mut Tokens<'_>) -> Result<(), Stop> {
    let start = next_span(tokens);
    if next_is(tokens, &[":"]) {
        tokens.state.emit(Step::None, start.clone());
    } else {
        expression(tokens)?;
        if !next_is(tokens, &[":"]) {
            return Ok(());
        }
    }
    for _stop_then_step in 0..2 {
        if opt(symbol(":")).parse_next(tokens)?.is_none() || next_is(tokens, &[":", ",", "]"]) {
            tokens.state.emit(Step::None, start.clone());
        } else {
            expression(tokens)?;
        }
    }
    let end = next_span(tokens).start;
    tokens.state.emit(Step::Slice, start.start..end);
    Ok(())
}

fn call<'t>(tokens: &mut Tokens<'t>, function: &str, name_span: Span) -> Result<(), Stop> {
    let mut keywords = Vec::new();
    let Items { count, span, .. } = items(tokens, ["(", ")"], &mut |tokens: &mut Tokens<'t>| {
        keywords.extend(keyword(tokens, keywords.is_empty())?);
        expression(tokens).map(drop)
    })?;
    let span = name_span.start..span.end;
    let keywords: Box<[_]> = keywords.into_iter().map(Box::from).collect();
    if let Err(error) = crate::formula::call::check(function, count, &keywords) {
        return Err(Stop::fatal(ErrorKind::Argument, error.message(), tokens.state.text, span));
    }
    tokens.state.emit(Step::Call { name: function.into(), count, keywords }, span);
    Ok(())
}

/// The `name=` before an argument.
fn keyword<'t>(tokens: &mut Tokens<'t>, is_optional: bool) -> Result<Option<&'t str>, Stop> {
    match opt(terminated(name, symbol("="))).parse_next(tokens)? {
        None if !is_optional => Err(expected(tokens, "a keyword, since the argument before has one")),
        keyword => Ok(keyword.map(|(name, _)| name)),
    }
}

/// The argument of `sumJs` or `prodJs`.
fn terms(tokens: &mut Tokens<'_>, operator: Binary, name_span: Span) -> Result<(), Stop> {
    tokens.state.emit(Step::BeginTerms, name_span.clone());
    tokens.state.term_depth += 1;
    let Items { count, span, .. } = items(tokens, ["(", ")"], &mut |tokens| expression(tokens).map(drop))?;
    tokens.state.term_depth -= 1;
    let span = name_span.start..span.end;
    if count != 1 {
        return Err(Stop::syntax("sumJs and prodJs take one argument", tokens.state.text, span));
    }
    tokens.state.emit(Step::EndTerms(operator), span);
    Ok(())
}
