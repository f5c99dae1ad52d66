//! What an optimizer refuses before a step changes anything.

use std::collections::HashSet;

use super::Optimizer;
use crate::{Array, Error, ErrorKind, Result};

fn refuse(kind: ErrorKind, cause: String) -> Result<()> {
    Err(Error::new(kind, cause))
}

impl Optimizer {
    fn validate_settings(&self) -> Result<()> {
        let of_groups = self.groups.iter().flat_map(|group| {
            let [decay, decoupled] = [group.weight_decay, group.decoupled_weight_decay].map(Option::unwrap_or_default);
            [
                ("rate's factor", group.learning_rate_factor),
                ("weight decay", decay),
                ("decoupled weight decay", decoupled),
            ]
        });
        let unbounded = [
            ("learning rate", self.learning_rate),
            ("epsilon", self.epsilon),
            ("weight decay", self.weight_decay),
            ("decoupled weight decay", self.decoupled_weight_decay),
            ("largest norm", self.max_norm.unwrap_or_default()),
        ];
        let mut settings = (unbounded.into_iter().chain(of_groups).map(|(name, value)| (name, value, f64::INFINITY)))
            .chain([("beta1", self.beta1, 1.0), ("beta2", self.beta2, 1.0)]);
        if let Some((name, value, limit)) = settings.find(|(_, value, limit)| !(0.0..*limit).contains(value)) {
            return refuse(
                ErrorKind::Argument,
                format!("the {name} must be at least 0 and below {limit}, not {value}"),
            );
        }
        if let Some(name) = self.names.iter().find(|name| name.parse::<usize>().is_ok()) {
            return refuse(
                ErrorKind::Argument,
                format!("the name `{name}` is a number, which a state takes for a place"),
            );
        }
        let mut seen = HashSet::new();
        match self.names.iter().find(|&name| !seen.insert(name.as_str())) {
            Some(name) => refuse(ErrorKind::Argument, format!("two parameters have the name `{name}`")),
            None => Ok(()),
        }
    }

    pub(super) fn validate(&self, parameters: &[Array], gradients: &[Array], pair: bool) -> Result<()> {
        self.validate_settings()?;
        let (count, known) = (parameters.len(), self.state.len());
        if gradients.len() != count {
            return refuse(
                ErrorKind::Argument,
                format!("there are {} gradients for {count} parameters", gradients.len()),
            );
        }
        if !pair {
            return refuse(ErrorKind::Argument, "the gradients have other keys or places than the parameters".into());
        }
        if !self.names.is_empty() && self.names.len() != count {
            return refuse(ErrorKind::Argument, format!("there are {} names for {count} parameters", self.names.len()));
        }
        // Without running values, a saved state ends with the last master weight.
        if known != 0 && known != count && !(self.method.running().is_empty() && known < count) {
            return refuse(ErrorKind::Argument, format!("the state is for {known} parameters, not {count}"));
        }
        for (place, (parameter, gradient)) in parameters.iter().zip(gradients).enumerate() {
            parameter.check().and(gradient.check())?;
            let name = self.name(place);
            if parameter.is_stand_in() || gradient.is_stand_in() {
                let cause =
                    "an optimizer holds its own state, so it cannot step inside compile or vmap; return the gradients";
                return refuse(ErrorKind::Argument, cause.into());
            }
            if !parameter.dtype().is_inexact() {
                return refuse(ErrorKind::Type, format!("parameter {name} is {}, not a float", parameter.dtype()));
            }
            if gradient.dtype().is_complex() && !parameter.dtype().is_complex() {
                return refuse(ErrorKind::Type, format!("parameter {name} is real, and its gradient complex"));
            }
            let running = self.state.get(place).into_iter().flatten().map(|running| ("state", running));
            let mut others = [("gradient", gradient)].into_iter().chain(running);
            if let Some((noun, other)) = others.find(|(_, other)| other.shape() != parameter.shape()) {
                let cause =
                    format!("parameter {name} has shape {:?}, and its {noun} {:?}", parameter.shape(), other.shape());
                return refuse(ErrorKind::Shape, cause);
            }
        }
        Ok(())
    }
}
