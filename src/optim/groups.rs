//! Settings for some of the parameters.

use std::fmt;
use std::sync::Arc;

use crate::Array;

type Test = dyn Fn(&str, &Array) -> bool + Send + Sync;

/// Parameters that an [`Optimizer`](crate::Optimizer) treats apart. What a group does not set is as for the others.
///
/// ```
/// use gridstride::{Optimizer, ParameterGroup};
///
/// let optimizer = Optimizer::adam()
///     .decoupled_weight_decay(0.1)
///     .names(["head.weight", "head.bias", "body.weight"])
///     .group(ParameterGroup::matching(|_, parameter| parameter.ndim() < 2).decoupled_weight_decay(0.0))
///     .group(ParameterGroup::matching(|name, _| name.starts_with("body.")).learning_rate_factor(0.1));
/// ```
#[derive(Clone)]
#[must_use]
pub struct ParameterGroup {
    pub(super) has: Arc<Test>,
    pub(super) learning_rate_factor: f64,
    pub(super) weight_decay: Option<f64>,
    pub(super) decoupled_weight_decay: Option<f64>,
}

impl ParameterGroup {
    /// The parameters that pass a test, which gets each one's [name](crate::Optimizer::names), or else its place as text.
    pub fn matching(test: impl Fn(&str, &Array) -> bool + Send + Sync + 'static) -> Self {
        Self { has: Arc::new(test), learning_rate_factor: 1.0, weight_decay: None, decoupled_weight_decay: None }
    }

    /// Sets their rate to this multiple of the optimizer's, so that it follows a schedule too.
    pub fn learning_rate_factor(self, factor: f64) -> Self {
        Self { learning_rate_factor: factor, ..self }
    }

    /// Sets their [`weight_decay`](crate::Optimizer::weight_decay).
    pub fn weight_decay(self, decay: f64) -> Self {
        Self { weight_decay: Some(decay), ..self }
    }

    /// Sets their [`decoupled_weight_decay`](crate::Optimizer::decoupled_weight_decay).
    pub fn decoupled_weight_decay(self, decay: f64) -> Self {
        Self { decoupled_weight_decay: Some(decay), ..self }
    }
}

impl fmt::Debug for ParameterGroup {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ParameterGroup")
            .field("learning_rate_factor", &self.learning_rate_factor)
            .field("weight_decay", &self.weight_decay)
            .field("decoupled_weight_decay", &self.decoupled_weight_decay)
            .finish_non_exhaustive()
    }
}
