//! How a call of an operation reaches the whole of a batch.

use std::sync::Arc;

use super::Batch;
use crate::engine::caller::Line;
use crate::engine::derivatives::{Modes, Results};
use crate::engine::{Algorithm, Array, Attributes, Call, Implementation, Level, Operation, Output, jvp, vjp};
use crate::error::{Result, ensure};

/// Gives the results for the whole batch, along their first axis.
pub(crate) type BatchRule = fn(&Mapped<'_>) -> Result<Results>;

/// A call whose operands differ over a batch.
pub(crate) struct Mapped<'a> {
    /// The call for one member.
    pub call: &'a Call<'a>,
    pub batch: &'a Arc<Batch>,
    operation: &'a Arc<Operation>,
    location: Line,
    modes: Modes,
}

impl Operation {
    /// Sets the rule for [`vmap`](crate::vmap), which an operation needs only if its algorithm launches a kernel. The
    /// call's operands and outputs have the batch as a further first axis, and so must the results.
    pub fn batching(mut self, rule: impl Fn(&Call<'_>) -> Result<Vec<Array>> + Send + Sync + 'static) -> Self {
        self.batching = Some(Arc::new(rule));
        self
    }
}

impl Batch {
    /// Carries out a call of which this is the newest batch. `None` leaves it to the parts of its algorithm.
    pub(in crate::engine) fn apply_rule(
        self: &Arc<Self>,
        operation: &Arc<Operation>,
        call: &Call<'_>,
        location: Line,
        modes: Modes,
    ) -> Result<Option<Results>> {
        (self.apply)(&Mapped { call, batch: self, operation, location, modes })
    }
}

pub(super) fn apply(mapped: &Mapped<'_>) -> Result<Option<Results>> {
    let &Mapped { call, batch, operation, .. } = mapped;
    let is_built_in = || call.device().operation(operation.name()).is_ok_and(|known| Arc::ptr_eq(&known, operation));
    let wholes = if let Some(rule) = (batch.built_in)(operation.name()).filter(|_| is_built_in()) {
        rule(mapped)?
    } else if Level::newest(call.operands()).is_some_and(|level| operation.derivatives.serve(level.mode)) {
        // The parts of its algorithm or of its batching rule may have another derivative than its rules give.
        mapped.with_its_derivatives()?
    } else if let Some(rule) = &operation.batching {
        rule(&Call { operands: &mapped.wholes()?, outputs: &mapped.outputs(), ..*call })?.into()
    } else {
        return Ok(None);
    };
    let outputs = mapped.outputs();
    let agree =
        wholes.iter().map(|whole| whole.view().map(|_| Output::of(whole))).collect::<Result<Vec<_>>>()? == outputs;
    ensure!(agree, Shape, "the batching rule gave {wholes:?} where {outputs:?} is due");
    wholes.into_iter().map(|whole| batch.member(whole)).collect::<Result<_>>().map(Some)
}

impl Mapped<'_> {
    /// Whether this operand differs from one member to the next.
    pub fn maps(&self, operand: usize) -> bool {
        self.batch.maps(&self.call.operands()[operand])
    }

    pub fn whole(&self, operand: usize) -> Result<Array> {
        self.batch.whole(&self.call.operands()[operand])
    }

    pub fn wholes(&self) -> Result<Vec<Array>> {
        self.call.operands().iter().map(|operand| self.batch.whole(operand)).collect()
    }

    pub fn outputs(&self) -> Vec<Output> {
        let whole = |output: &Output| Output::new([&[self.batch.size], output.shape()].concat(), output.dtype());
        self.call.outputs().iter().map(whole).collect()
    }

    pub fn attributes(&self) -> Attributes {
        self.call.attributes.cloned().unwrap_or_default()
    }

    /// Calls the same operation.
    pub fn run(&self, operands: &[Array], attributes: &Attributes) -> Result<Results> {
        operands.iter().try_for_each(|operand| operand.view().map(drop))?;
        Call::new(self.call.device(), operands, Some(attributes)).run(self.operation.clone(), self.location, self.modes)
    }

    /// Calls an operation on the whole batch whose derivatives are those of each member.
    fn with_its_derivatives(&self) -> Result<Results> {
        let count = self.call.operands().len();
        let operand = |k| if self.maps(k) { self.whole(k) } else { Ok(self.call.operands()[k].clone()) };
        let operands = (0..count).map(operand).collect::<Result<Vec<_>>>()?;
        let each = Arc::new(Each {
            batch: self.batch.clone(),
            are_mapped: (0..count).map(|k| self.maps(k)).collect(),
            operation: self.operation.clone(),
            attributes: self.attributes(),
            location: self.location,
            modes: self.modes,
        });
        let (outputs, [computing, forward, reverse]) = (self.outputs(), [(); 3].map(|()| each.clone()));
        let algorithm = Algorithm::with_name("vmap").implementation(move |call| {
            let (batch, members) = computing.members(call)?;
            computing.run(&members)?.iter().map(|result| batch.whole(result)).collect::<Result<_>>().map(Implementation)
        });
        let whole = Operation::with_name(self.operation.name(), move |_| Ok(outputs.clone()))
            .algorithm(algorithm)
            .forward(move |call, operand, tangent| forward.tangents(call, operand, tangent))
            .reverse(move |call, operand, gradients| reverse.gradient(call, operand, gradients));
        Call::new(self.call.device(), &operands, None).run(Arc::new(whole), self.location, self.modes)
    }
}

/// An operation on each member of a batch.
struct Each {
    batch: Arc<Batch>,
    are_mapped: Vec<bool>,
    operation: Arc<Operation>,
    attributes: Attributes,
    location: Line,
    modes: Modes,
}

impl Each {
    fn members(&self, call: &Call<'_>) -> Result<(Arc<Batch>, Vec<Array>)> {
        let batch = self.batch.reopened();
        batch.members(call.operands(), &self.are_mapped).map(|members| (batch, members))
    }

    fn run(&self, members: &[Array]) -> Result<Vec<Array>> {
        let call = Call::new(&members[0].device, members, Some(&self.attributes));
        Ok(call.run(self.operation.clone(), self.location, self.modes)?.into_vec())
    }

    fn run_with(&self, members: &[Array], operand: usize, changed: &Array) -> Result<Vec<Array>> {
        let mut members = members.to_vec();
        members[operand] = changed.clone();
        self.run(&members)
    }

    fn tangents(&self, call: &Call<'_>, operand: usize, tangent: &Array) -> Result<Vec<Array>> {
        let (batch, members) = self.members(call)?;
        let tangent = if self.are_mapped[operand] { batch.member(tangent.clone())? } else { tangent.clone() };
        let (_, tangents) = jvp(|x| self.run_with(&members, operand, x), &members[operand], &tangent)?;
        tangents.iter().map(|tangent| batch.whole(tangent)).collect()
    }

    /// For an operand that the members share, the caller sums it over the batch.
    fn gradient(&self, call: &Call<'_>, operand: usize, gradients: &[Array]) -> Result<Array> {
        let (batch, members) = self.members(call)?;
        let (_, pullback) = vjp(|x| self.run_with(&members, operand, x), &members[operand])?;
        batch.whole(&pullback.apply(&batch.members(gradients, &vec![true; gradients.len()])?)?)
    }
}

impl Batch {
    /// The stand-ins of those arrays that are mapped, and the others as they are.
    pub(in crate::engine) fn members(self: &Arc<Self>, arrays: &[Array], are_mapped: &[bool]) -> Result<Vec<Array>> {
        let member =
            |(array, &maps): (&Array, &bool)| if maps { self.member(array.clone()) } else { Ok(array.clone()) };
        arrays.iter().zip(are_mapped).map(member).collect()
    }
}
