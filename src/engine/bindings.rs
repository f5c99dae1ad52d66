//! Arrays' storage in the hands of a user's kernel, which runs at once and outside the graph.

use std::panic::Location;
use std::sync::Arc;

use smallvec::smallvec;

use super::evaluate::{evaluate, storage_of};
use super::guard::Guards;
use super::node::Node;
use super::{Algorithm, Array, Choice, Device, KernelReport, Operation};
use crate::error::Result;
use crate::hal::program::{Binding, UserKernel};
use crate::layout::Layout;
use crate::runtime::{Script, Storage, UserLaunch};

/// The arrays of one launch.
pub(crate) struct Bindings<'a> {
    device: &'a Device,
    read: Vec<Arc<Node>>,
    written: Vec<Arc<Node>>,
    inputs: Vec<Arc<Storage>>,
    outputs: Vec<Arc<Storage>>,
    /// Inputs whose buffer can have no second binding.
    exclusive: Vec<Arc<Storage>>,
    script: Option<Arc<Script>>,
}

impl<'a> Bindings<'a> {
    pub fn new<'b>(device: &'a Device, mut arrays: impl Iterator<Item = &'b Array>) -> Self {
        let script = arrays.find_map(|array| array.view.as_ref().ok()?.node.script()).cloned();
        let (read, written, inputs, outputs, exclusive) = Default::default();
        Self { device, read, written, inputs, outputs, exclusive, script }
    }

    /// Stores an array, and says where its elements lie: in row-major order and alone, unless `as_it_lies`.
    pub fn read(&mut self, array: &Array, as_it_lies: bool, exclusive: bool) -> Result<(Binding, Layout)> {
        let mut array = if as_it_lies { array.worth_storing()? } else { array.clone() };
        // The first rows of an array need no copy either.
        let leads =
            array.layout().is_contiguous() && array.layout().first() == 0 && !array.view()?.is_corner_of_pending_work();
        if !(as_it_lies || leads) {
            array = array.copy()?;
        }
        let mut storage = storage_of(self.device, &array.view()?.node)?;
        let others = if exclusive { &self.inputs } else { &self.exclusive };
        // In a later run of a script, any two arrays may be one.
        if (exclusive && self.script.is_some()) || others.iter().any(|other| Arc::ptr_eq(other, &storage)) {
            array = array.copy()?;
            storage = storage_of(self.device, &array.view()?.node)?;
        }
        let node = &array.view()?.node;
        let len = if as_it_lies { node.layout.len() } else { array.len() };
        let binding = storage.binding(len * node.dtype.size());
        self.read.push(node.clone());
        self.exclusive.extend(exclusive.then(|| storage.clone()));
        self.inputs.push(storage);
        Ok((binding, array.layout().clone()))
    }

    /// Gives an array dense storage that nothing else holds, and keeps its values.
    pub fn write(&mut self, array: &mut Array) -> Result<(Binding, Layout)> {
        if let Some(copy) = array.copy_to_write(self.script.as_ref(), true)? {
            copy.eval()?;
            *array = copy;
        }
        let node = &array.view()?.node;
        let storage = storage_of(self.device, node)?;
        let binding = storage.binding(node.bytes() as usize);
        self.written.push(node.clone());
        self.outputs.push(storage);
        Ok((binding, array.layout().clone()))
    }

    /// Queues the kernel. What it writes inherits the open checks of all that it is given.
    ///
    /// # Safety
    /// As for [`Programs::launch`](crate::hal::program::Programs::launch).
    pub unsafe fn launch(
        self,
        kernel: &UserKernel,
        bindings: &[Binding],
        threads: &[usize],
        workgroup: Option<[usize; 3]>,
        location: &'static Location<'static>,
    ) -> Result<()> {
        let Self { device, read, written, inputs, outputs, .. } = &self;
        let guards = Guards::of(device, read.iter().chain(written))?;
        evaluate(device, guards.due_flags().collect())?;
        let bytes_written = written.iter().map(|node| node.bytes() as usize).sum();
        let launch = UserLaunch { kernel, bindings, inputs, outputs, bytes_written, threads, workgroup };
        // SAFETY: the caller's promise is the same.
        unsafe { device.runtime().launch_user_kernel(&launch) }?;
        written.iter().for_each(|node| node.set_guards(guards.clone()));
        device.log(self.script.is_some(), || {
            let operation = Operation::with_name(kernel.info.name(), |_| Ok(Vec::new()));
            let operation = Arc::new(operation.algorithm(Algorithm::with_name("launch")));
            KernelReport {
                choices: vec![Choice { operation, scores: smallvec![1.0], winner: 0, location }],
                shape: threads.into(),
                inputs: inputs.len(),
                outputs: outputs.len(),
                source: None,
                time: None,
                bytes: read.iter().chain(written).map(|node| node.bytes()).sum(),
            }
        });
        Ok(())
    }
}
