//! Counts the multiplications and additions of a workload's matrix products and convolutions.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use gridstride::formula::Formula;
use gridstride::{Algorithm, Array, Call, Device, Implementation};

use super::inputs::Named;
use super::workload::Workload;

/// Builds one step on a device of its own, where both operations only count, and inputs take no memory.
pub fn count(workload: &Workload, inputs: &Named) -> Option<usize> {
    let (device, total) = (Device::cpu(), Arc::new(AtomicUsize::new(0)));
    let counting = |terms: fn(&Call<'_>) -> usize| {
        let total = total.clone();
        Algorithm::with_name("counting").implementation(move |call| {
            let (shape, dtype) = (call.outputs()[0].shape(), call.outputs()[0].dtype());
            total.fetch_add(2 * shape.iter().product::<usize>() * terms(call), Ordering::Relaxed);
            Ok(Implementation::composition([Array::zeros(call.device(), shape, dtype)]))
        })
    };
    device.add_algorithm("matmul", counting(|call| call.operands()[0].shape().last().copied().unwrap_or(1))).ok()?;
    device.add_algorithm("conv2d", counting(|call| call.operands()[1].shape().iter().skip(1).product())).ok()?;
    let zeros = inputs.iter().map(|(name, input)| (name, Array::zeros(&device, input.shape(), input.dtype())));
    drop(Formula::parse(&workload.formula).ok()?.evaluate(&device, zeros).ok()?);
    Some(total.load(Ordering::Relaxed))
}
