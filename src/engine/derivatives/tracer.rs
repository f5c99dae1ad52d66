//! One derivative in progress, from marking its inputs to reading its results.

use std::sync::Arc;

use super::tape::{Link, Record, Walk};
use super::trace::{Level, Mark, Mode};
use crate::engine::{Array, Device, Output};
use crate::error::{Result, ensure};
use crate::layout::Layout;

pub(crate) struct Tracer {
    level: Arc<Level>,
    inputs: Vec<(Link, Device)>,
}

/// What a function in reverse mode did.
#[derive(Clone)]
pub(crate) struct Tape {
    inputs: Vec<(Link, Device)>,
    results: Vec<(Option<Link>, Output, Device)>,
    meetings: Vec<Link>,
}

impl Tracer {
    pub fn new(mode: Mode) -> Self {
        Self { level: Level::open(mode), inputs: Vec::new() }
    }

    /// Makes an array an input. In forward mode it needs its tangent.
    pub fn watch(&mut self, input: &mut Array, tangent: Option<&Array>) -> Result<()> {
        let dtype = input.view()?.node.dtype;
        ensure!(dtype.is_inexact(), Type, "derivatives are taken by floats, not by {dtype}");
        let mark = match tangent {
            Some(tangent) => Mark::Tangent(fitting("tangent", tangent, &Output::of(input), &input.device)?),
            None => Mark::Taped(Record::input(input)),
        };
        self.inputs.extend(mark.link().map(|link| (link, input.device.clone())));
        input.mark(&self.level, mark)
    }

    /// Takes a result of forward mode apart, and returns its tangent.
    pub fn tangent(&self, result: &mut Array) -> Result<Array> {
        result.view()?;
        let tangent = result.peel(&self.level).and_then(|mark| mark.tangent());
        tangent.map_or_else(|| Output::of(result).zeros(&result.device), Ok)
    }

    /// Ends reverse mode, and takes its marks off these results.
    pub fn into_tape(mut self, results: &mut [Array]) -> Result<Tape> {
        let end = |result: &mut Array| {
            result.view()?;
            Ok((result.peel(&self.level).and_then(|mark| mark.link()), Output::of(result), result.device.clone()))
        };
        let results = results.iter_mut().map(end).collect::<Result<_>>()?;
        Ok(Tape { inputs: std::mem::take(&mut self.inputs), results, meetings: self.level.take_meetings() })
    }
}

impl Drop for Tracer {
    fn drop(&mut self) {
        self.level.close();
    }
}

impl Tape {
    /// The inputs' gradients, given those of the first results.
    pub fn pull_back(self, gradients: &[Array]) -> Result<Vec<Array>> {
        let mut walk = Walk::default();
        self.meetings.into_iter().for_each(|link| _ = walk.visit(&link));
        for ((link, output, device), gradient) in self.results.into_iter().zip(gradients) {
            let gradient = fitting("cotangent", gradient, &output, &device)?;
            link.map_or(Ok(()), |link| walk.add(&link, gradient, None))?;
        }
        let walk = walk.run()?;
        self.inputs.iter().map(|(link, device)| walk.gradient(link, device)).collect()
    }

    /// The inputs' gradients of the sum of the first result.
    pub fn gradient(self) -> Result<Vec<Array>> {
        let ones = |(_, output, device): &(_, Output, _)| {
            let dtype = output.dtype();
            ensure!(!dtype.is_complex(), Type, "a gradient needs a real result, not {dtype}; take real or abs of it");
            ensure!(dtype.is_float(), Type, "derivatives are taken of floats, not of {dtype}");
            Array::repeated(device, Layout::dense(output.shape())?, 1.into(), output.dtype())
        };
        let seed = self.results.first().map(ones).transpose()?;
        ensure!(seed.is_some(), Argument, "the function gave no array");
        self.pull_back(seed.as_slice())
    }
}

fn fitting(noun: &str, direction: &Array, array: &Output, device: &Device) -> Result<Array> {
    let (given, wanted) = (direction.view()?.layout.shape(), array.shape());
    ensure!(given == wanted, Shape, "a {noun} of shape {given:?} does not fit an array of shape {wanted:?}");
    device.ensure_holds(direction)?;
    direction.ensure_fits_kind(array.dtype())?;
    Ok(direction.clone())
}
