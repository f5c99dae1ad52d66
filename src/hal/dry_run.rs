//! A device that does nothing, on which `explain` runs the real planner.

use super::{DeviceInfo, Dispatch, Handle, Hardware, Sink, Source, Status};
use crate::error::{Result, error};

/// Answers to the description of a real device, and accepts all work.
pub(crate) struct DryRun(pub DeviceInfo);

#[cfg(not(target_arch = "wasm32"))]
impl DryRun {
    /// The source of a kernel, if such a device took it.
    pub fn source_of(kernel: &Handle) -> Option<Source> {
        kernel.get().ok().cloned()
    }
}

impl Hardware for DryRun {
    fn describe(&self) -> &DeviceInfo {
        &self.0
    }

    fn allocate(&self, _: usize) -> Result<Handle> {
        Ok(Handle::new(()))
    }

    fn write(&self, _: &Handle, _: &[u8]) -> Result<Status> {
        Ok(Status::default())
    }

    fn read(&self, _: &Handle, _: usize, sink: Sink) {
        sink.finish(Err(error!(Device, "work that is only explained has no values")));
    }

    fn compile(&self, source: &Source) -> Result<Handle> {
        Ok(Handle::new(source.clone()))
    }

    fn dispatch(&self, _: Dispatch<'_>) -> Result<Status> {
        Ok(Status::default())
    }

    fn flush(&self) {}

    fn wait(&self, sink: Sink) {
        sink.finish(Ok(()));
    }
}
