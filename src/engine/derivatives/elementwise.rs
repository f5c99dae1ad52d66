//! The derivative of work that is done element by element: one factor for each operand serves both modes.
//!
//! Where a complex change meets a real array, its real part counts.

use smallvec::smallvec;

use super::tape::{Reverse, Share};
use super::trace::{Differentiable, Results};
use crate::dtype::DType;
use crate::engine::array::OperandKind;
use crate::engine::{Array, Operand};
use crate::error::Result;
use crate::scalar::Scalar;

type Partial<'a> = dyn Fn(&[Array], &[Array], usize) -> Result<Operand> + 'a;

pub(crate) struct Elementwise<'a> {
    pub compute: &'a dyn Fn(&[Array]) -> Result<Results>,
    /// Gets the operands and the results, and gives the first result's derivative by one operand.
    pub partial: &'a Partial<'a>,
}

impl Elementwise<'_> {
    /// The factors that are not zero. They are pending work, which holds only the arrays that it reads.
    fn factors(&self, operands: &[Array], results: &[Array], varying: Vec<usize>) -> Result<Vec<(usize, Operand)>> {
        let mut factors = Vec::new();
        for operand in varying {
            let factor = (self.partial)(operands, results, operand)?;
            factor.array().map(Array::view).transpose()?;
            if !is_literal(&factor, 0.0) {
                factors.push((operand, factor));
            }
        }
        Ok(factors)
    }
}

impl Differentiable for Elementwise<'_> {
    fn compute(&self, operands: &[Array]) -> Result<Results> {
        (self.compute)(operands)
    }

    fn forward(&self, operands: &[Array], results: &[Array], tangents: &[Option<Array>]) -> Result<Results> {
        let varying = (0..tangents.len()).filter(|&operand| tangents[operand].is_some()).collect();
        let mut total = None;
        for (operand, factor) in self.factors(operands, results, varying)? {
            total = tangents[operand].as_ref().map(|tangent| scaled(tangent, &factor).added_to(total)).transpose()?;
        }
        Ok(total.map_or_else(Results::new, |total| smallvec![total]))
    }

    fn reverse(&self, operands: &[Array], results: &[Array], varying: Vec<usize>) -> Result<Option<Box<Reverse>>> {
        let mut factors = self.factors(operands, results, varying)?;
        if factors.is_empty() {
            return Ok(None);
        }
        factors.iter_mut().for_each(|(_, factor)| conjugate(factor));
        Ok(Some(Box::new(move |gradients| {
            Ok(factors.iter().map(|(operand, factor)| Share::whole(*operand, scaled(&gradients[0], factor))).collect())
        })))
    }
}

fn is_literal(factor: &Operand, value: f64) -> bool {
    matches!(factor.0, OperandKind::Literal(literal) if literal.to_complex() == value.into())
}

/// So that the gradient by a complex array is ∂/∂re + i ∂/∂im.
fn conjugate(factor: &mut Operand) {
    match &mut factor.0 {
        OperandKind::Literal(Scalar::Complex(number)) => *number = number.conj(),
        OperandKind::Array(array) if array.dtype().is_complex() => *array = array.device.call("conj", [&*array], None),
        _ => {}
    }
}

fn scaled(change: &Array, factor: &Operand) -> Array {
    match factor.array() {
        None if is_literal(factor, 1.0) => change.clone(),
        // A mask selects, so that a NaN or an infinity on the other side stays there.
        Some(mask) if mask.dtype() == DType::Bool => {
            change.device.call("select", [factor.clone(), change.into(), 0.into()], None)
        }
        _ => change.device.call("multiply", [change.into(), factor.clone()], None),
    }
}
