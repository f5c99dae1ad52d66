//! What tuning found.

use std::fmt;
use std::path::{Path, PathBuf};

/// The outcome of [`Device::tune`](crate::Device::tune). It prints as a table of times.
#[derive(Clone, Debug)]
pub struct TuningReport {
    pub(super) comparisons: Vec<Comparison>,
    pub(super) path: Option<PathBuf>,
}

/// A workload's seconds with the default profile and with another.
#[derive(Clone, Debug)]
pub(super) struct Comparison {
    pub name: String,
    pub before: f64,
    pub after: f64,
}

impl Comparison {
    pub fn ratio(&self) -> f64 {
        self.after / self.before
    }
}

impl TuningReport {
    /// The file that holds the profile, unless `GRIDSTRIDE_CACHE` is `off`. To delete it is to return to the default.
    pub fn path(&self) -> Option<&Path> {
        self.path.as_deref()
    }
}

impl fmt::Display for TuningReport {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let width = self.comparisons.iter().map(|comparison| comparison.name.len()).max().unwrap_or(0);
        write!(f, "{:width$}  default ms    tuned ms", "workload")?;
        self.comparisons.iter().try_for_each(|Comparison { name, before, after }| {
            write!(f, "\n{name:width$}  {:10.3}  {:10.3}", before * 1e3, after * 1e3)
        })
    }
}
