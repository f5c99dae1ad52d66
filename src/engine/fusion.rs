//! Turns a fusion group into one program over stored operands.

use std::sync::Arc;

use smallvec::SmallVec;

use super::evaluate::{evaluate, storage_of};
use super::fusion_group::{FusionGroup, Link, Placement};
use super::schedule::Purpose;
use super::snapshot::prepare;
use super::{Choice, Device, Place, View, Work};
use crate::codegen::{CLAMP_ADDRESS, FROM_PARTS, Op, Program, Value};
use crate::dtype::DType;
use crate::error::Result;
use crate::layout::Dims;
use crate::scalar::Scalar;

/// Elementwise work that is ready for a kernel: a program to run at each position of a shape.
#[derive(Clone)]
pub(crate) struct Fused {
    pub shape: Dims,
    pub program: Program,
    pub inputs: Vec<Place>,
    pub constants: SmallVec<[u32; 8]>,
    /// The choices behind its steps, if the device is recording.
    pub choices: Vec<Choice>,
}

impl Fused {
    /// The program whose results are these views, which have one shape with some elements. Runs whatever it reads.
    pub fn of(device: &Device, views: &[View]) -> Result<Self> {
        prepare(device, views, Purpose::Read)?;
        Self::from_group(device, views[0].layout.shape(), &mut FusionGroup::for_operands(device, views))
    }

    /// The program whose results are these stored operands.
    pub fn loading(shape: &[usize], inputs: Vec<Place>) -> Self {
        let mut program = Program::default();
        program.results = (0..).zip(&inputs).map(|(k, input)| program.push(Op::Input(k), input.dtype)).collect();
        Self { shape: Dims::from_slice(shape), program, inputs, constants: SmallVec::new(), choices: Vec::new() }
    }

    /// The program whose result is what a kernel hands it.
    pub fn storing(shape: &[usize], dtype: DType) -> Self {
        let mut fused = Self::loading(shape, Vec::new());
        fused.program.results = [fused.program.push(Op::Argument(0), dtype)][..].into();
        fused
    }

    pub fn push_constant(&mut self, value: Scalar, dtype: DType) -> Result<Value> {
        if dtype.is_complex() {
            let number = value.to_complex();
            let [re, im] = [number.re, number.im].map(|part| self.push_constant(part.into(), dtype.part()));
            return self.program.apply(&FROM_PARTS, &[re?, im?], dtype);
        }
        let first = self.constants.len() as u16;
        self.constants.extend_from_slice(&value.to_words(dtype)[..dtype.words()]);
        Ok(self.program.push(Op::Constant(first), dtype))
    }

    /// Adds other work of the same shape, whose results come after this one's.
    pub(super) fn append(&mut self, other: Self) {
        let [inputs, constants, steps] =
            [self.inputs.len(), self.constants.len(), self.program.steps.len()].map(|n| n as u16);
        for step in other.program.steps {
            let op = match step.op {
                Op::Input(k) => Op::Input(k + inputs),
                Op::Constant(k) => Op::Constant(k + constants),
                Op::Lookup(k, address) => Op::Lookup(k + inputs, address + steps),
                Op::Apply(form, arguments) => Op::Apply(form, arguments.map(|value| value + steps)),
                argument @ Op::Argument(_) => argument,
            };
            self.program.push(op, step.dtype);
        }
        self.program.results.extend(other.program.results.iter().map(|value| value + steps));
        self.inputs.extend(other.inputs);
        self.constants.extend(other.constants);
        self.choices.extend(other.choices);
    }

    pub(super) fn from_group(device: &Device, shape: &[usize], fusion: &mut FusionGroup) -> Result<Self> {
        evaluate(device, fusion.take_prerequisites())?;
        let (mut fused, positions) = (Self::loading(shape, Vec::new()), shape.iter().product::<usize>());
        // The values of each visit, one for each of its maps.
        let mut values: SmallVec<[SmallVec<[Value; 4]>; 8]> = fusion.visits.iter().map(|_| SmallVec::new()).collect();
        let find = |values: &[SmallVec<[Value; 4]>], &(id, map): &Link| values[fusion.place(id)][map];
        for (place, visit) in fusion.visits.iter().enumerate().rev() {
            let dtype = visit.node.dtype;
            let pending = visit.pending.as_ref().filter(|_| visit.placement == Placement::Inline);
            for (k, map) in visit.maps.iter().enumerate() {
                let value = match pending.map(|pending| (&pending.work, pending.operands.len())) {
                    Some((&Work::Constant(value), _)) => fused.push_constant(value, dtype)?,
                    Some((&Work::Apply(function), arity)) => {
                        let links = &visit.links[k * arity..][..arity];
                        let arguments: SmallVec<[_; 3]> = links.iter().map(|link| find(&values, link)).collect();
                        fused.program.apply(function, &arguments, dtype)?
                    }
                    Some((Work::Lookup, _)) => {
                        let [table, address] = [0, 1].map(|operand| find(&values, &visit.links[2 * k + operand]));
                        // Lanes past the end of an array compute on padding, and any algorithm may have made the addresses.
                        let len = fusion.visits[fusion.place(visit.links[2 * k].0)].node.layout.len();
                        let last = fused.push_constant((len - 1).into(), DType::I32)?;
                        let address = fused.program.apply(&CLAMP_ADDRESS, &[address, last], DType::I32)?;
                        fused.program.look_up(table, address)?
                    }
                    None if visit.placement == Placement::Producer => fused.program.push(Op::Argument(0), dtype),
                    iota_or_stored => {
                        let storage: Option<Arc<_>> =
                            iota_or_stored.is_none().then(|| storage_of(device, &visit.node)).transpose()?;
                        fused.inputs.push(Place { storage, dtype, map: map.clone() });
                        fused.program.push(Op::Input(fused.inputs.len() as u16 - 1), dtype)
                    }
                };
                values[place].push(value);
            }
            if let Some(pending) = pending {
                visit.node.count_computed(positions.saturating_mul(visit.maps.len()).min(visit.node.layout.len()));
                if device.is_recording() || visit.node.script().is_some() {
                    fused.choices.extend(pending.choices.iter().cloned());
                }
            }
        }
        fused.program.results = fusion.results.iter().map(|link| find(&values, link)).collect();
        Ok(fused)
    }
}
