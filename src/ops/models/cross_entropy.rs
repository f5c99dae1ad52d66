//! The loss of a classifier.

use crate::dtype::DType;
use crate::engine::{Algorithm, Array, Attributes, Call, Caller, Implementation, Operation, Origin, Output};
use crate::error::{Result, ensure, error};
use crate::ops::composed::short;
use crate::ops::create::indices;
use crate::ops::gather::pick_along;

impl Array {
    /// `-log_softmax(logits)[label]` for each row, where the last axis holds the logits of the classes. The integer
    /// labels have the shape of the other axes. A row whose label is `ignore` has a loss and a gradient of 0, and any other
    /// label that is no class is an error at the next read.
    ///
    /// ```
    /// # use gridstride::{Array, DType, Device};
    /// # let device = Device::best()?;
    /// let labels = Array::from_slice(&device, [2], &[3, -100]);
    /// let losses = Array::zeros(&device, [2, 5], DType::F32).cross_entropy(&labels, Some(-100));
    /// assert_eq!(losses.exp().round().to_vec::<f32>()?, [5.0, 1.0]);
    /// # Ok::<(), gridstride::Error>(())
    /// ```
    #[track_caller]
    pub fn cross_entropy(&self, labels: &Array, ignore: Option<i64>) -> Array {
        self.derive_with("cross_entropy", [labels], || {
            let (own, given, dtype) = (self.shape(), labels.shape(), labels.dtype());
            let fits = |&(&classes, rows): &(&usize, &[usize])| classes > 0 && rows == given;
            let misfit = || error!(Shape, "logits of shape {own:?} are not those of labels {given:?} and some classes");
            let (&classes, _) = own.split_last().filter(fits).ok_or_else(misfit)?;
            let range =
                dtype.integer_range().ok_or_else(|| error!(Type, "the labels must be integers, not {dtype}"))?;
            ensure!(!self.dtype().is_complex(), Type, "does not take {}", self.dtype());
            if labels.is_empty() {
                return Ok(Array::zeros(self.device(), given, self.dtype().to_float()));
            }
            let labels = labels.cast(dtype.register())?;
            let (mut places, mut is_fine) = (labels.cast(DType::I32)?, labels.greater_equal(0) & labels.less(classes));
            let mut ignored = -1;
            if let Some(ignore) = ignore.filter(|&ignore| (range.0..=range.1).contains(&ignore.into())) {
                is_fine |= labels.equal(ignore);
                match i32::try_from(ignore) {
                    Ok(ignore) => ignored = ignore,
                    Err(_) => places = labels.equal(ignore).select(ignored, places),
                }
            }
            let failure = |classes| error!(Index, "a label is not one of the {classes} classes, nor the one to ignore");
            let origin = Origin { operation: "cross_entropy", location: Caller::line(), failure };
            let places = places.guarded(is_fine.select(-1, classes).max(..), origin)?;
            let results =
                self.device().call_all("row_losses", [self, &places], Some(&Attributes::of("ignore", ignored)))?;
            results[0].cast(self.dtype().to_float())
        })
    }
}

pub(super) fn operation() -> Operation {
    short("cross_entropy", |a| Ok(a.array("logits", None)?.cross_entropy(&a.array("labels", None)?, a.get("ignore")?)))
        .operand("logits")
        .operand("labels")
        .attribute("ignore", None::<i64>)
        .description("`-log_softmax(logits)[label]` for each row, or 0 where the label is `ignore`.")
}

/// The losses for labels that have been checked.
pub(super) fn parts() -> Operation {
    let rule = |call: &Call<'_>| {
        let [logits, labels] = call.exactly()?;
        Ok(vec![Output::new(labels.shape(), logits.dtype().to_float().unhalved())])
    };
    let composed = Algorithm::with_name("composed").suitability(|_| 0.5).implementation(|call| {
        let ([logits, labels], dtype) = (call.exactly()?, call.output()?.dtype());
        let last = logits.ndim() - 1;
        let own = pick_along(logits, &labels.clip(0, logits.shape()[last] - 1).expand_dims(-1), last)?.cast(dtype)?;
        // Measured from the label's logit, and apart from its term, a loss keeps its digits however large the logits are.
        let others = is_label(call)?.select(f64::NEG_INFINITY, logits.cast(dtype)? - &own).logsumexp(-1);
        let losses = own.squeeze(-1).equal(f64::NEG_INFINITY).select(f64::INFINITY, others.softplus());
        Ok(Implementation::composition([labels.equal(call.attribute::<i64>("ignore")?).select(0, losses)]))
    });
    Operation::with_name("row_losses", rule).internal().algorithm(composed).reverse(|call, _, gradients| {
        let ([logits, labels], losses) = (call.exactly()?, call.results()[0].expand_dims(-1));
        let slopes = is_label(call)?.select((-&losses).expm1(), logits.cast(losses.dtype())?.softmax(-1));
        let is_ignored = labels.expand_dims(-1).equal(call.attribute::<i64>("ignore")?);
        Ok(is_ignored.select(0, slopes * gradients[0].expand_dims(-1)))
    })
}

fn is_label(call: &Call<'_>) -> Result<Array> {
    let [logits, labels] = call.exactly()?;
    Ok(indices(call.device(), logits.shape()[logits.ndim() - 1])?.0.equal(labels.expand_dims(-1)))
}
