//! Drawing a language model's next token.

use std::borrow::Borrow;

use crate::engine::{Array, Operation};
use crate::error::{ensure, error};
use crate::ops::composed::short;
use crate::ops::gather::pick_along;
use crate::ops::random::{Generator, generator};

/// The options of [`Generator::sample_logits`]. They apply in this order.
#[derive(Clone, Copy, Debug, PartialEq)]
#[must_use]
pub struct Sampling {
    temperature: f64,
    top_k: Option<usize>,
    top_p: f64,
}

impl Sampling {
    /// Every class is as likely as the softmax says.
    pub const fn new() -> Self {
        Self { temperature: 1.0, top_k: None, top_p: 1.0 }
    }

    /// Divides the logits by this. At 0, the likeliest class is always drawn.
    pub fn temperature(self, temperature: f64) -> Self {
        Self { temperature, ..self }
    }

    /// Keeps only the `k` likeliest classes. That also spares [`top_p`](Sampling::top_p) a sort of them all.
    pub fn top_k(self, k: usize) -> Self {
        Self { top_k: Some(k), ..self }
    }

    /// Keeps the fewest of the likeliest classes whose chances add up to `p`, and always one.
    pub fn top_p(self, p: f64) -> Self {
        Self { top_p: p, ..self }
    }
}

impl Default for Sampling {
    fn default() -> Self {
        Self::new()
    }
}

/// Below this, scaled logits could overflow, and only the likeliest class has a chance anyway.
const MIN_TEMPERATURE: f64 = 1e-20;

impl Generator {
    /// An `i32` class for each row of logits, drawn on the device.
    #[track_caller]
    pub fn sample_logits(&mut self, logits: impl Borrow<Array>, options: Sampling) -> Array {
        let (logits, Sampling { temperature, top_k, top_p }) = (logits.borrow(), options);
        logits.derive("sample_logits", || {
            let (&classes, rows) = (logits.shape().split_last().filter(|(classes, _)| **classes > 0))
                .ok_or_else(|| error!(Shape, "logits of shape {:?} have no classes", logits.shape()))?;
            let is_fine = (0.0..f64::INFINITY).contains(&temperature);
            ensure!(is_fine, Argument, "the temperature must be finite and at least 0, not {temperature}");
            ensure!((0.0..=1.0).contains(&top_p), Argument, "top_p must be from 0 to 1, not {top_p}");
            ensure!(top_k != Some(0), Argument, "top_k must be at least 1");
            if temperature < MIN_TEMPERATURE {
                let failure = |_| error!(Argument, "some logits are NaN");
                return logits.argmax(-1).provided(&!logits.isnan(), "sample_logits", failure);
            }
            let scaled = |x: &Array| x.astype(x.dtype().to_float().unhalved()) / temperature;
            let kept = top_k.unwrap_or(classes).min(classes);
            if kept == classes && top_p == 1.0 {
                return Ok(self.categorical(rows, scaled(logits)));
            }
            let (best, places) = logits.stop_gradient().top_k(kept, -1);
            let mut best = scaled(&best);
            if top_p < 1.0 {
                let chances = best.softmax(-1);
                let is_first = crate::ops::create::indices(logits.device(), kept)?.0.equal(0);
                best = (is_first | (chances.cumsum(-1) - chances).less(top_p)).select(best, f64::NEG_INFINITY);
            }
            Ok(pick_along(&places, &self.categorical(rows, best).expand_dims(-1), rows.len())?.squeeze(-1))
        })
    }
}

pub(super) fn operation() -> Operation {
    let sample = short("sample_logits", |a| {
        let options = Sampling { temperature: a.get("temperature")?, top_k: a.get("top_k")?, top_p: a.get("top_p")? };
        Ok(generator(a)?.sample_logits(a.array("logits", None)?, options))
    });
    (sample.operand("logits").required_attribute("seed").attribute("temperature", 1))
        .attribute("top_k", None::<usize>)
        .attribute("top_p", 1)
        .description(
            "A random class for each row, among the `top_k` likeliest, and the fewest whose chances reach `top_p`.",
        )
}
