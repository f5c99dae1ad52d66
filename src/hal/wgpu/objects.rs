//! wgpu objects together with whether they are valid, which wgpu reports only through error scopes.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, OnceLock};

use crate::error::{Error, ErrorKind, Result, error};
use crate::hal::Status;
use crate::hal::status::StatusSender;

pub(super) struct Buffer {
    pub raw: wgpu::Buffer,
    pub valid: Status,
    /// Whether it is ours, and not an application's.
    pub owned: bool,
}

impl Drop for Buffer {
    fn drop(&mut self) {
        // A browser would otherwise keep the memory until it collects garbage.
        if cfg!(target_arch = "wasm32") && self.owned {
            self.raw.destroy();
        }
    }
}

pub(super) struct Kernel {
    pub pipeline: wgpu::ComputePipeline,
    pub layout: wgpu::BindGroupLayout,
    pub valid: Status,
}

/// A device and its queue, used so that no failure panics or passes unseen.
#[derive(Clone)]
pub(super) struct Gpu {
    pub device: wgpu::Device,
    pub queue: wgpu::Queue,
    lost: Arc<OnceLock<Error>>,
}

impl Gpu {
    pub fn new(device: wgpu::Device, queue: wgpu::Queue) -> Self {
        let lost = Arc::new(OnceLock::new());
        let report = lost.clone();
        device.set_device_lost_callback(move |_, why| _ = report.set(error!(Device, "the device was lost: {why}")));
        // Every call that matters is made in a scope. Natively, the default handler would panic.
        device.on_uncaptured_error(Arc::new(|_| ()));
        Self { device, queue, lost }
    }

    /// As `new`, for a device whose handlers are an application's.
    #[cfg(feature = "wgpu-31")]
    pub fn shared(device: wgpu::Device, queue: wgpu::Queue) -> Self {
        Self { device, queue, lost: Arc::default() }
    }

    pub fn alive(&self) -> Result<()> {
        // An application's device reports its loss to the application.
        #[cfg(all(feature = "wgpu-31", not(target_arch = "wasm32")))]
        if self.lost.get().is_none() && self.device.as_core().is_some_and(|device| !device.is_valid()) {
            return Err(error!(Device, "the device was lost"));
        }
        self.lost.get().cloned().map_or(Ok(()), Err)
    }

    /// Makes a call that panics if the driver loses the device during it.
    pub fn unwinding<T>(&self, call: impl FnOnce() -> T) -> Result<T> {
        catch_unwind(AssertUnwindSafe(call))
            .map_err(|_| self.lost.get_or_init(|| error!(Device, "the device was lost")).clone())
    }

    /// Makes wgpu calls, and gives `sender` the first error among them: at once natively, and later in a browser.
    /// A lack of memory keeps its own kind.
    pub fn scoped<T>(&self, sender: StatusSender, kind: ErrorKind, calls: impl FnOnce() -> T) -> Result<T> {
        let filters = [wgpu::ErrorFilter::Validation, wgpu::ErrorFilter::Internal, wgpu::ErrorFilter::OutOfMemory];
        let [validation, internal, memory] = filters.map(|filter| self.device.push_error_scope(filter));
        let made = self.unwinding(calls);
        let errors = [memory.pop(), internal.pop(), validation.pop()];
        let gpu = self.clone();
        let judge = async move {
            let mut result = gpu.alive();
            for error in errors {
                result = result.and(match error.await {
                    Some(wgpu::Error::OutOfMemory { .. }) => Err(error!(OutOfMemory, "wgpu is out of memory")),
                    Some(error) => Err(Error::new(kind, error.to_string().trim_end())),
                    None => Ok(()),
                });
            }
            sender.send(result);
        };
        #[cfg(target_arch = "wasm32")]
        wasm_bindgen_futures::spawn_local(judge);
        #[cfg(not(target_arch = "wasm32"))]
        pollster::block_on(judge);
        made
    }

    /// Makes an object. It fails if that is known at once, and otherwise comes with its status.
    pub fn create<T>(&self, calls: impl FnOnce() -> T) -> Result<(T, Status)> {
        self.create_or(ErrorKind::Device, calls)
    }

    /// As `create`, with errors of this kind.
    pub fn create_or<T>(&self, kind: ErrorKind, calls: impl FnOnce() -> T) -> Result<(T, Status)> {
        let sender = StatusSender::default();
        let status = sender.status();
        let made = self.scoped(sender, kind, calls)?;
        match status.peek() {
            Some(result) => result.map(|()| (made, Status::default())),
            None => Ok((made, status)),
        }
    }

    pub fn buffer(&self, size: usize, usage: wgpu::BufferUsages) -> Result<Buffer> {
        let descriptor = wgpu::BufferDescriptor { label: None, size: size as u64, usage, mapped_at_creation: false };
        self.create(|| self.device.create_buffer(&descriptor)).map(|(raw, valid)| Buffer { raw, valid, owned: true })
    }

    /// Submits commands and any buffered writes, and returns the way to wait for them.
    pub fn submit(&self, commands: Option<wgpu::CommandEncoder>) -> wgpu::PollType {
        wgpu::PollType::Wait {
            submission_index: self.queue.submit(commands.map(wgpu::CommandEncoder::finish)),
            timeout: None,
        }
    }

    /// Runs the callbacks of finished work, perhaps after a wait. Browsers do that by themselves, and cannot wait.
    pub fn poll(&self, how: wgpu::PollType) {
        if cfg!(not(target_arch = "wasm32")) {
            // A failure reaches the callbacks, or drops them.
            _ = self.unwinding(|| self.device.poll(how));
        }
    }
}
