//! Errors that point into a formula's text.

use std::ops::Range;

use crate::{Error, ErrorKind};

/// A range of bytes in the text.
pub(super) type Span = Range<usize>;

/// Why a formula could not be parsed or evaluated, and where in its text.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{message} (line {line}, column {column})")]
pub struct FormulaError {
    kind: ErrorKind,
    message: String,
    span: Span,
    line: usize,
    column: usize,
}

impl FormulaError {
    pub(super) fn new(kind: ErrorKind, message: impl Into<String>, text: &str, span: Span) -> Self {
        let before = text.get(..span.start).unwrap_or(text);
        let line = before.matches('\n').count() + 1;
        let column = before.chars().rev().take_while(|&c| c != '\n').count() + 1;
        Self { kind, message: message.into(), span, line, column }
    }

    /// The class of the error: [`ErrorKind::Syntax`] for malformed text, otherwise that of the operation that failed.
    pub fn kind(&self) -> ErrorKind {
        self.kind
    }

    /// The cause, without its position.
    pub fn message(&self) -> &str {
        &self.message
    }

    /// The bytes of the text at fault: a token, an operator, a subscript or a call. The range is empty at the end of
    /// an unfinished formula, and where the inputs are at fault rather than the text.
    pub fn span(&self) -> Range<usize> {
        self.span.clone()
    }
}

impl From<FormulaError> for Error {
    fn from(error: FormulaError) -> Self {
        Error::new(error.kind, error.to_string())
    }
}

/// Why a parser stopped.
#[derive(Debug)]
pub(super) enum Stop {
    /// Nothing was consumed, so another rule may be tried.
    Mismatch,
    /// Boxed to keep the frames of the recursive rules small.
    Fatal(Box<FormulaError>),
}

impl Stop {
    pub(super) fn syntax(message: impl Into<String>, text: &str, span: Span) -> Self {
        Self::fatal(ErrorKind::Syntax, message, text, span)
    }

    pub(super) fn fatal(kind: ErrorKind, message: impl Into<String>, text: &str, span: Span) -> Self {
        Self::Fatal(Box::new(FormulaError::new(kind, message, text, span)))
    }

    /// The error to report for a parser that stopped at `span`.
    pub(super) fn into_error(self, text: &str, span: Span) -> FormulaError {
        match self {
            Self::Fatal(error) => *error,
            Self::Mismatch => {
                let found = text.get(span.clone()).unwrap_or_default();
                FormulaError::new(ErrorKind::Syntax, format!("unexpected {found:?}"), text, span)
            }
        }
    }
}

impl<I: winnow::stream::Stream> winnow::error::ParserError<I> for Stop {
    type Inner = Self;

    fn from_input(_: &I) -> Self {
        Self::Mismatch
    }

    fn is_backtrack(&self) -> bool {
        matches!(self, Self::Mismatch)
    }

    fn into_inner(self) -> Result<Self, Self> {
        Ok(self)
    }
}
