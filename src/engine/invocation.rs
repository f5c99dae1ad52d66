//! Binds fused work and its operands to a kernel plan, and launches it.

use std::panic::Location;
use std::sync::Arc;

use smallvec::SmallVec;

use super::call::Traversal;
use super::{Call, Choice, Device, FUSED, Fused, KernelReport};
use crate::codegen::{Access, AnyPlan, BufferSlot, Interface, Kernel, OperandSlot, Plan};
use crate::dtype::DType;
use crate::error::{Error, Result, ensure, error};
use crate::hal::MIN_THREADS;
use crate::layout::{Folded, IndexMap};
use crate::runtime::{Launch, MAX_ELEMENTS, Script, Storage};

/// Where an operand's elements are. Without storage, each element is its own address.
#[derive(Clone)]
pub(crate) struct Place {
    pub storage: Option<Arc<Storage>>,
    pub dtype: DType,
    pub map: IndexMap,
}

/// The instructions for finding and combining an element.
const USUAL_COST: u64 = 8;

/// Runs work with the device's usual workgroups, and again with smaller ones if a driver refuses those to a kernel.
pub(super) fn with_enough_threads<T>(device: &Device, mut run: impl FnMut(usize) -> Result<T>) -> Result<T> {
    let mut threads = device.info().threads();
    loop {
        let error = match run(threads) {
            Err(error) => error,
            done => return done,
        };
        match error.max_threads() {
            Some(most) if (MIN_THREADS..threads).contains(&most) => threads = 1 << most.ilog2(),
            // Work that is waiting for this must not try again.
            Some(_) => return Err(Error::new(error.kind(), error.message())),
            None => return Err(error),
        }
    }
}

/// One run of a kernel, in the making. Its operands are the fused work's inputs, the direct ones, then the outputs.
pub(crate) struct Invocation<'a> {
    pub device: &'a Device,
    pub fused: Fused,
    /// Operands that the kernel reads for itself.
    pub direct: Vec<Place>,
    /// In a workgroup, unless the plan has fewer of its own.
    pub threads: usize,
    /// The instructions that the kernel itself spends on each position of the fused work.
    pub own_cost: u64,
    /// The algorithm that runs fused work on its own, if that is the kernel.
    elementwise: Option<Choice>,
    /// The choices that led to the kernel itself.
    choices: &'a [Choice],
    script: Option<&'a Arc<Script>>,
}

impl<'a> Invocation<'a> {
    pub(super) fn new(
        device: &'a Device,
        fused: Fused,
        choices: &'a [Choice],
        threads: usize,
        script: Option<&'a Arc<Script>>,
    ) -> Self {
        Self { device, fused, direct: Vec::new(), threads, own_cost: USUAL_COST, elementwise: None, choices, script }
    }

    pub fn readable(&self) -> impl Iterator<Item = &Place> {
        self.fused.inputs.iter().chain(&self.direct)
    }

    /// New storage of this shape for each of the program's results.
    pub fn allocate_results(&self, shape: &[usize]) -> Result<Vec<Storage>> {
        self.fused
            .program
            .result_dtypes()
            .map(|dtype| self.device.runtime().allocate_in(self.script, shape, dtype))
            .collect()
    }

    /// As `allocate_results`, for a program with one.
    pub fn allocate_result(&self, shape: &[usize]) -> Result<Storage> {
        self.allocate_results(shape)?.pop().ok_or_else(|| error!(Argument, "the kernel has no result"))
    }

    /// The iteration space, in which every result is stored through `output`.
    pub fn space(&self, output: &IndexMap) -> Folded {
        let outputs = std::iter::repeat_n(output, self.fused.program.results.len());
        Folded::new(&self.fused.shape, self.readable().map(|place| &place.map).chain(outputs).cloned())
    }

    /// How each of the program's inputs gives quads along an axis.
    pub fn input_quads(&self, space: &Folded, axis: usize) -> SmallVec<[Access; 8]> {
        let access = |(operand, place): (usize, &Place)| match place.storage {
            Some(_) => Access::of_quads(space, operand, axis),
            None => Access::Stepped(axis),
        };
        self.fused.inputs.iter().enumerate().map(access).collect()
    }

    /// As `input_quads`, if each quad takes one load at most.
    pub fn input_vectors(&self, space: &Folded, axis: usize) -> Option<SmallVec<[Access; 8]>> {
        let accesses = self.input_quads(space, axis);
        let one_load =
            |(access, place): (&Access, &Place)| place.storage.is_none() || !matches!(access, Access::Stepped(_));
        accesses.iter().zip(&self.fused.inputs).all(one_load).then_some(accesses)
    }

    /// Runs the fused work on its own, by the algorithm that the registry picks. The outputs are `fresh` if they are
    /// written from end to end.
    pub fn run_elementwise(&mut self, outputs: &[&Storage], map: &IndexMap, fresh: bool) -> Result<()> {
        let space = self.space(map);
        let space = space.fold(&[&space.in_memory_order(space.maps().len() - 1, 0..space.extents().len())]);
        let operation = self.device.operation(FUSED)?;
        let traversal = Traversal { invocation: self, space: &space, outputs, fresh };
        let (scores, winner) = operation.score(&Call::traversing(&traversal), Default::default())?;
        let choice = Choice { operation, scores, winner, location: Location::caller() };
        self.elementwise = Some(choice.clone());
        let traversal = Traversal { invocation: self, space: &space, outputs, fresh };
        choice.implement(&Call::traversing(&traversal)).map(drop)
    }

    /// Queues the kernel. `access` is asked about each operand, and `params` are the plan's own.
    pub fn launch<P: Plan>(
        &self,
        plan: P,
        space: &Folded,
        outputs: &[&Storage],
        access: impl Fn(usize) -> Access,
        params: &[usize],
        groups: usize,
    ) -> Result<()> {
        self.bind((&plan, plan.own_threads()), space, outputs, &access, params, groups)
    }

    /// Each input's bytes that the kernel's space reaches, which leaves out what it only looks up.
    fn bytes_read(&self, space: &Folded, inputs: &[&Arc<Storage>]) -> u64 {
        let reached = |(operand, place): (usize, &Place)| {
            let moves = space.extents().iter().zip(&space.maps()[operand].strides).filter(|&(_, &stride)| stride != 0);
            moves.fold(place.dtype.size() as u64, |bytes, (&extent, _)| bytes.saturating_mul(extent as u64))
        };
        let of_input = |input: &&Arc<Storage>| {
            let is_its =
                |(_, place): &(usize, &Place)| place.storage.as_ref().is_some_and(|own| Arc::ptr_eq(own, input));
            self.readable()
                .enumerate()
                .filter(is_its)
                .map(reached)
                .fold(0, u64::saturating_add)
                .min(input.capacity() as u64)
        };
        inputs.iter().map(of_input).sum()
    }

    /// All of a launch that is the same for every plan, so that a binary holds it once.
    fn bind(
        &self,
        (plan, own_threads): (&dyn AnyPlan, Option<usize>),
        space: &Folded,
        outputs: &[&Storage],
        access: &dyn Fn(usize) -> Access,
        params: &[usize],
        groups: usize,
    ) -> Result<()> {
        let walkable = (0..space.ranks().len()).all(|group| space.len(group) <= MAX_ELEMENTS);
        ensure!(walkable, Limit, "shape {:?} needs an index past the limit of {MAX_ELEMENTS}", self.fused.shape);

        let mut inputs = SmallVec::<[&Arc<Storage>; 8]>::new();
        let mut interface = Interface {
            program: self.fused.program.clone(),
            buffers: SmallVec::new(),
            operands: SmallVec::new(),
            inputs: self.fused.inputs.len(),
            ranks: SmallVec::from_slice(space.ranks()),
            threads: own_threads.unwrap_or(self.threads),
        };
        let as_output = |storage: &Storage| outputs.iter().position(|&output| std::ptr::eq(output, storage));
        for &Place { ref storage, dtype, .. } in self.readable() {
            // Views of one array share a binding, unless one reads it as another type.
            let buffer = storage.as_ref().filter(|storage| as_output(storage).is_none()).map(|storage| {
                let same =
                    |(&known, slot): (&&Arc<Storage>, &BufferSlot)| Arc::ptr_eq(known, storage) && slot.dtype == dtype;
                inputs.iter().zip(&interface.buffers).position(same).unwrap_or_else(|| {
                    interface.buffers.push(BufferSlot { dtype, written: false });
                    inputs.push(storage);
                    inputs.len() - 1
                })
            });
            interface.operands.push(OperandSlot { buffer, dtype, access: access(interface.operands.len()) });
        }
        // A kernel that works in place reads through its output's binding, since that can have no second one.
        for (slot, place) in interface.operands.iter_mut().zip(self.readable()) {
            slot.buffer = slot.buffer.or_else(|| Some(inputs.len() + as_output(place.storage.as_deref()?)?));
        }
        let mut bytes_written = 0;
        for dtype in self.fused.program.result_dtypes() {
            let operand = interface.operands.len();
            let moves = space.extents().iter().zip(&space.maps()[operand].strides).filter(|&(_, &stride)| stride != 0);
            bytes_written += moves.map(|(extent, _)| extent).product::<usize>() * dtype.size();
            interface.operands.push(OperandSlot {
                buffer: Some(interface.buffers.len()),
                dtype,
                access: access(operand),
            });
            interface.buffers.push(BufferSlot { dtype, written: true });
        }

        let params = &Interface::pack(params, space, &self.fused.constants);
        let each = self.own_cost.saturating_add(self.fused.program.instructions());
        let cost = self.fused.shape.iter().fold(each, |cost, &extent| cost.saturating_mul(extent as u64));
        let launch = Launch { inputs: &inputs, outputs, params, groups, cost, bytes_written };
        let (source, time) = self.device.runtime().launch(&Kernel { plan, interface }, launch)?;
        self.device.log(self.script.is_some(), || {
            let choices = self.elementwise.iter().chain(self.choices).chain(&self.fused.choices).cloned().collect();
            KernelReport {
                choices,
                shape: self.fused.shape.to_vec(),
                inputs: inputs.len(),
                outputs: outputs.len(),
                source,
                time,
                bytes: self.bytes_read(space, &inputs).saturating_add(bytes_written as u64),
            }
        });
        Ok(())
    }
}
