//! A workload's formula, with its inputs on one device.

use gridstride::formula::Formula;
use gridstride::{Array, Device};

use super::inputs::Named;
use super::setback::Setback;
use super::workload::{STATE, Workload};

pub struct Call {
    pub device: Device,
    formula: Formula,
    inputs: Named,
}

impl Call {
    /// Copies those of the inputs that the formula reads to the device.
    pub fn new(workload: &Workload, device: &Device, inputs: &Named) -> Result<Self, Setback> {
        let formula = Formula::parse(&workload.formula)?;
        let mut copies = Named::new();
        for (name, input) in inputs.iter().filter(|(name, _)| workload.reads(name)) {
            let copy = input.to_device(device)?;
            copy.eval()?;
            copies.push((name.clone(), copy));
        }
        Ok(Self { device: device.clone(), formula, inputs: copies })
    }

    /// Builds the expression afresh and queues all its work, into a dense result.
    pub fn run(&self, steps: usize) -> Result<Array, Setback> {
        let step = |state: Option<&Array>| {
            let inputs = self.inputs.iter();
            let inputs = inputs.map(|(name, input)| (name, state.filter(|_| name == STATE).unwrap_or(input)));
            self.formula.evaluate(&self.device, inputs)
        };
        let result = (1..steps).try_fold(step(None)?, |state, _| step(Some(&state)))?.contiguous();
        result.eval()?;
        Ok(result)
    }

    pub fn input_bytes(&self) -> usize {
        self.inputs.iter().map(|(_, input)| bytes(input)).sum()
    }
}

pub fn bytes(array: &Array) -> usize {
    array.len() * array.dtype().size()
}
