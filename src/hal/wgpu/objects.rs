//! wgpu objects together with whether they are valid, which wgpu reports only through error scopes.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, OnceLock};

use super::commands::Commands;
use super::ledger::Ledger;
use super::wgpu;
use crate::error::{Error, ErrorKind, Result, error};
use crate::hal::status::StatusSender;
use crate::hal::{DeviceInfo, Status};
use crate::sync::lock;

pub(super) struct Buffer {
    pub raw: wgpu::Buffer,
    pub valid: Status,
    /// Whether it is ours, and not an application's.
    pub owned: bool,
}

static DROPS: AtomicU64 = AtomicU64::new(0);

impl Buffer {
    /// How many have been dropped, on any device.
    pub fn drops() -> u64 {
        DROPS.load(Ordering::Acquire)
    }
}

impl Drop for Buffer {
    fn drop(&mut self) {
        DROPS.fetch_add(1, Ordering::Release);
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
    /// Held for the whole of a submission.
    pub ledger: Option<Arc<Mutex<Ledger>>>,
    /// Whether it is ours, and not an application's.
    #[cfg_attr(target_arch = "wasm32", allow(dead_code, reason = "a browser is never polled"))]
    pub owned: bool,
}

impl Gpu {
    pub fn new(device: wgpu::Device, queue: wgpu::Queue) -> Self {
        let lost = Arc::new(OnceLock::new());
        let report = lost.clone();
        device.set_device_lost_callback(move |_, why| _ = report.set(error!(Device, "the device was lost: {why}")));
        // Every call that matters is made in a scope. Natively, the default handler would panic.
        device.on_uncaptured_error(Arc::new(|_| ()));
        Self { device, queue, lost, ledger: None, owned: true }
    }

    /// As `new`, for a device whose handlers are an application's.
    #[cfg(any(feature = "wgpu-30", feature = "wgpu-31"))]
    pub fn shared(device: wgpu::Device, queue: wgpu::Queue) -> Self {
        Self { device, queue, lost: Arc::default(), ledger: None, owned: false }
    }

    /// The same, with a ledger if its driver needs one.
    pub fn with_ledger(self, info: &DeviceInfo) -> Result<Self> {
        let is_metal = info.platform().name() == "metal";
        #[cfg(test)]
        let is_metal = is_metal || crate::hal::OPENS_AS_METAL.get();
        if cfg!(target_arch = "wasm32") || !is_metal {
            return Ok(self);
        }
        let (ledger, _) = self.create(|| Ledger::new(&self.device))?;
        Ok(Self { ledger: Some(Arc::new(ledger.into())), ..self })
    }

    pub fn alive(&self) -> Result<()> {
        #[cfg(not(target_arch = "wasm32"))]
        if self.lost.get().is_none() && super::is_lost(&self.device) {
            return Err(error!(Device, "the device was lost"));
        }
        self.lost.get().cloned().map_or(Ok(()), Err)
    }

    /// Trusts nothing on the device from now on.
    pub fn give_up(&self, cause: &str) -> Error {
        self.lost.get_or_init(|| error!(Device, "the device was lost{cause}")).clone()
    }

    /// Makes a call that panics if the driver loses the device during it.
    pub fn unwinding<T>(&self, call: impl FnOnce() -> T) -> Result<T> {
        catch_unwind(AssertUnwindSafe(call)).map_err(|_| self.give_up(""))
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
        with_status(|sender| self.scoped(sender, kind, calls))
    }

    /// As `scoped`, for calls that make one submission.
    pub fn submit_to<T>(
        &self,
        sender: StatusSender,
        kind: ErrorKind,
        calls: impl FnOnce(Commands<'_>) -> T,
    ) -> Result<T> {
        let (mut ledger, status) = (self.ledger.as_deref().map(lock), sender.status());
        let made = self.scoped(sender, kind, || calls(Commands::new(self, ledger.as_deref_mut())));
        if let Some(ledger) = &mut ledger
            && matches!(status.peek(), Some(Ok(())))
        {
            ledger.accept();
        }
        made
    }

    /// As `create_or`, for calls that make one submission.
    pub fn submit<T>(&self, kind: ErrorKind, calls: impl FnOnce(Commands<'_>) -> T) -> Result<(T, Status)> {
        with_status(|sender| self.submit_to(sender, kind, calls))
    }

    pub fn buffer(&self, size: usize, usage: wgpu::BufferUsages) -> Result<Buffer> {
        let descriptor = wgpu::BufferDescriptor { label: None, size: size as u64, usage, mapped_at_creation: false };
        self.create(|| self.device.create_buffer(&descriptor)).map(|(raw, valid)| Buffer { raw, valid, owned: true })
    }

    /// The way to wait for all that has been submitted.
    pub fn mark(&self) -> wgpu::PollType {
        // It would take another thread's buffered writes away from their number.
        let _between_submissions = self.ledger.as_deref().map(lock);
        wgpu::PollType::Wait { submission_index: super::submit(&self.queue, None), timeout: None }
    }

    /// Waits for a [`mark`](Self::mark). Version 30 shows the loss of an application's device only by refusing one.
    pub fn reach(&self, mark: wgpu::PollType) -> Result<()> {
        let is_refused = cfg!(not(target_arch = "wasm32"))
            && matches!(self.unwinding(|| self.device.poll(mark))?, Err(wgpu::PollError::WrongSubmissionIndex(..)));
        if is_refused { Err(self.give_up("")) } else { self.alive() }
    }

    /// Runs the callbacks of finished work, perhaps after a wait. Browsers do that by themselves, and cannot wait.
    pub fn poll(&self, how: wgpu::PollType) {
        if cfg!(not(target_arch = "wasm32")) {
            // A failure reaches the callbacks, or drops them.
            _ = self.unwinding(|| self.device.poll(how));
        }
    }
}

fn with_status<T>(make: impl FnOnce(StatusSender) -> Result<T>) -> Result<(T, Status)> {
    let sender = StatusSender::default();
    let status = sender.status();
    let made = make(sender)?;
    match status.peek() {
        Some(result) => result.map(|()| (made, Status::default())),
        None => Ok((made, status)),
    }
}
