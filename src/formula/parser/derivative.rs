//! `grad` and its kin, whose first argument is evaluated last.

use winnow::Result;

use super::Tokens;
use super::expression::{expression, items};
use crate::formula::error::{Span, Stop};
use crate::formula::program::{Derivative, Step};

pub(super) fn derivative(tokens: &mut Tokens<'_>, derivative: Derivative, name_span: Span) -> Result<(), Stop> {
    let mut arguments = Vec::new();
    let brackets = items(tokens, ["(", ")"], &mut |tokens| {
        let first_step = tokens.state.program.steps.len();
        expression(tokens)?;
        arguments.push(tokens.state.program.steps.split_off(first_step));
        Ok(())
    })?;
    let (state, span) = (&mut tokens.state, name_span.start..brackets.span.end);
    let (body, variable, number, direction) = match &arguments[..] {
        [body, by, direction @ ..] if direction.len() == usize::from(derivative.takes_direction()) => match &by[..] {
            [(Step::Load(slot), _)] => (body, Some(*slot), &[][..], direction),
            [number @ .., (Step::Input, _)] => (body, None, number, direction),
            _ => return Err(Stop::syntax("a derivative is taken by a name, or by `I[k]`", state.text, span)),
        },
        _ => {
            let rest = if derivative.takes_direction() { ", a name and a direction" } else { " and a name" };
            let message = format!("{} takes an expression{rest}", &state.text[name_span]);
            return Err(Stop::syntax(message, state.text, span));
        }
    };
    state.program.steps.extend_from_slice(number);
    direction.iter().for_each(|steps| state.program.steps.extend_from_slice(steps));
    state.emit(Step::BeginDerivative { derivative, variable, length: body.len() }, span.clone());
    state.program.steps.extend_from_slice(body);
    state.emit(Step::EndDerivative, span);
    Ok(())
}
