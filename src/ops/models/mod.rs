//! Functions that language models are made of, beside attention.

mod cross_entropy;
mod rope;
mod sampling;

pub use rope::Rope;
pub use sampling::Sampling;

use super::composed::short;
use super::random::{Generator, generator};
use crate::engine::{Array, Operation};
use crate::error::ensure;

impl Array {
    /// Sets each element to 0 with the probability `rate`, and scales the others up so that the mean stays. It fuses,
    /// and stores no mask.
    ///
    /// The mask is drawn when this is called. So inside [`compile`](crate::compile) it is the same in every call, and
    /// inside [`vmap`](crate::vmap) the same for every member. There, take a mask as an argument instead.
    #[track_caller]
    pub fn dropout(&self, rate: f64, generator: &mut Generator) -> Array {
        self.derive("dropout", || {
            ensure!((0.0..=1.0).contains(&rate), Argument, "the rate {rate} is not from 0 to 1");
            let factor = if rate < 1.0 { (1.0 - rate).recip() } else { 0.0 };
            Ok(generator.bernoulli(self.shape(), rate).select(0, self * factor))
        })
    }
}

pub(super) fn operations() -> Vec<Operation> {
    let dropout = short("dropout", |a| Ok(a.x()?.dropout(a.get("rate")?, &mut generator(a)?)));
    vec![
        cross_entropy::operation(),
        rope::operation(),
        (dropout.operand("x").required_attribute("rate").required_attribute("seed"))
            .description("Zeros with the probability `rate`, and elsewhere `x / (1 - rate)`."),
        sampling::operation(),
        cross_entropy::parts(),
    ]
}
