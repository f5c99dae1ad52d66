//! The crate's one error type.

use std::fmt;
use std::panic::Location;
use std::sync::Arc;

/// A result whose error is [`Error`] by default.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// What went wrong, for callers that react to a failure.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ErrorKind {
    /// Shapes that do not fit together.
    Shape,
    /// An index or axis out of range.
    Index,
    /// An element type that the operation or the device does not take.
    Type,
    /// Any other invalid argument.
    Argument,
    /// A request past a limit of the library or the device.
    Limit,
    /// The device or the host has no memory left.
    OutOfMemory,
    /// The driver rejected a kernel.
    Compile,
    /// A device is missing, failed or was lost.
    Device,
    /// A malformed formula.
    Syntax,
    /// A file that cannot be read or written.
    Io,
    /// A derivative that an operation has no rule for.
    Derivative,
}

/// A failure, with the operation and the line of the program that caused it. Cheap to clone.
#[derive(Clone)]
pub struct Error(Arc<Details>);

struct Details {
    kind: ErrorKind,
    message: String,
    /// Where the cause starts in `message`, after the operation's name.
    cause: usize,
    location: Option<&'static Location<'static>>,
    /// What a kernel allows, if it was refused for its threads.
    max_threads: Option<usize>,
}

impl Error {
    /// Makes an error, for instance in the shape rule of an [`Operation`](crate::Operation).
    pub fn new(kind: ErrorKind, message: impl Into<String>) -> Self {
        Self(Arc::new(Details { kind, message: message.into(), cause: 0, location: None, max_threads: None }))
    }

    /// The refusal of a kernel, which the engine answers with a plan for fewer threads.
    #[cfg_attr(not(all(feature = "opencl", not(target_arch = "wasm32"))), allow(dead_code))]
    pub(crate) fn too_many_threads(wanted: usize, most: usize) -> Self {
        let message = format!("a kernel needs workgroups of {wanted} threads, and the driver allows it {most}");
        Self(Arc::new(Details { kind: ErrorKind::Limit, message, cause: 0, location: None, max_threads: Some(most) }))
    }

    pub(crate) fn max_threads(&self) -> Option<usize> {
        self.0.max_threads
    }

    /// The kind of failure.
    pub fn kind(&self) -> ErrorKind {
        self.0.kind
    }

    /// The operation and the cause, without the location.
    pub fn message(&self) -> &str {
        &self.0.message
    }

    /// The call that failed, if an array operation did.
    pub fn location(&self) -> Option<&'static Location<'static>> {
        self.0.location
    }

    /// Blames a call, in place of any call inside it.
    pub(crate) fn blame(&self, operation: &str, location: &'static Location<'static>) -> Self {
        let cause = &self.0.message[self.0.cause..];
        // A cause in an argument has a colon of its own.
        let message = format!("{operation}{} {cause}", if cause.starts_with("argument `") { ',' } else { ':' });
        let (cause, location) = (operation.len() + 2, Some(location));
        Self(Arc::new(Details { kind: self.0.kind, message, cause, location, max_threads: None }))
    }

    /// Blames a call, unless an earlier one has the blame.
    pub(crate) fn or_blame(self, operation: &str, location: &'static Location<'static>) -> Self {
        if self.location().is_some() { self } else { self.blame(operation, location) }
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.message())?;
        self.location().map_or(Ok(()), |at| write!(f, " (at {}:{})", at.file(), at.line()))
    }
}

// `unwrap` and a failing `main` print this form, so it reads like the message.
impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?} error: {self}", self.kind())
    }
}

impl std::error::Error for Error {}

/// An [`Error`] of the named kind with a formatted message.
macro_rules! error {
    ($kind:ident, $($message:tt)+) => {
        $crate::error::Error::new($crate::error::ErrorKind::$kind, format!($($message)+))
    };
}

/// Returns such an error unless the condition holds.
macro_rules! ensure {
    ($condition:expr, $($error:tt)+) => {
        let holds: bool = $condition;
        if !holds {
            return Err($crate::error::error!($($error)+));
        }
    };
}

pub(crate) use {ensure, error};
