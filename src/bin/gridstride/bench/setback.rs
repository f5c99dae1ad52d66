//! Why a workload has no time.

use gridstride::ErrorKind;
use gridstride::formula::FormulaError;

#[derive(Clone)]
pub struct Setback {
    pub status: Status,
    pub reason: String,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Status {
    /// It needs a function or a type that the library or the device lacks.
    Unsupported,
    OverLimit,
    /// The reference cannot tell what the result should be.
    Unverified,
    /// An error, or a wrong result.
    Failed,
}

impl Status {
    pub fn because(self, reason: impl Into<String>) -> Setback {
        Setback { status: self, reason: reason.into() }
    }

    fn of(kind: ErrorKind) -> Self {
        if matches!(kind, ErrorKind::Limit | ErrorKind::OutOfMemory) { Self::OverLimit } else { Self::Failed }
    }
}

impl From<gridstride::Error> for Setback {
    fn from(error: gridstride::Error) -> Self {
        Status::of(error.kind()).because(error.message())
    }
}

impl From<FormulaError> for Setback {
    fn from(error: FormulaError) -> Self {
        let lacking = error.message().starts_with("unknown function");
        if lacking { Status::Unsupported } else { Status::of(error.kind()) }.because(error.message())
    }
}
