//! One wgpu device and its queue.

use std::sync::{Arc, Mutex};

use super::wgpu::BufferUsages;
use futures_channel::oneshot;

use super::batch::Recorder;
#[cfg(not(target_arch = "wasm32"))]
use super::bulk::{self, Bulk};
use super::objects::{Buffer, Gpu, Kernel};
use super::staging::{self, Mapping, WORD};
use super::submitter::Submitter;
use super::wgpu;
use crate::error::{ErrorKind, Result, error};
use crate::hal::status::StatusSender;
#[cfg(not(target_arch = "wasm32"))]
use crate::hal::waiter::Waiter;
use crate::hal::{Code, DeviceInfo, Dispatch, Handle, Hardware, Sink, Source, Status};
use crate::sync::lock;

pub(super) struct Wgpu {
    /// First, so that the device comes to rest before the rest is dropped.
    #[cfg(not(target_arch = "wasm32"))]
    waiter: Waiter,
    #[cfg(not(target_arch = "wasm32"))]
    bulk: Arc<Bulk>,
    info: DeviceInfo,
    /// Held until a batch that is taken from it has reached the submitter, which keeps batches in order.
    recorder: Mutex<Recorder>,
    pub(super) submitter: Arc<Submitter>,
    pub(super) gpu: Gpu,
}

impl Wgpu {
    pub fn new(gpu: Gpu, info: DeviceInfo) -> Result<Self> {
        let gpu = gpu.with_ledger(&info)?;
        Ok(Self {
            #[cfg(not(target_arch = "wasm32"))]
            waiter: Waiter::start(&info, {
                let gpu = gpu.clone();
                move || _ = gpu.unwinding(|| gpu.poll(gpu.mark()))
            })?,
            #[cfg(not(target_arch = "wasm32"))]
            bulk: Arc::default(),
            recorder: Mutex::default(),
            submitter: Arc::new(Submitter::new(&gpu, info.kind)?),
            info,
            gpu,
        })
    }

    /// The status of a dispatch's objects.
    fn validity(&self, dispatch: &Dispatch<'_>) -> Result<Status> {
        self.gpu.alive()?;
        #[cfg(not(target_arch = "wasm32"))]
        self.waiter.note_user();
        let mut status = dispatch.kernel.get::<Kernel>()?.valid.clone();
        for buffer in dispatch.buffers {
            status.absorb(&buffer.get::<Buffer>()?.valid);
        }
        Ok(status)
    }

    fn submit(&self, recorder: &mut Recorder) {
        self.submitter.queue().submit(recorder.take());
    }

    /// As `submit`, but on the waiter's thread while this one has more to prepare.
    fn submit_soon(&self, recorder: &mut Recorder) {
        #[cfg(not(target_arch = "wasm32"))]
        if recorder.is_on_a_streak() {
            self.submitter.leave(recorder.take());
            let submitter = self.submitter.clone();
            return self.waiter.run(move || drop(submitter.queue()));
        }
        self.submit(recorder);
    }

    /// The status of a shader, whose error has the place of the fault. Firefox gives that only when it is asked.
    fn with_line(&self, valid: Status, module: wgpu::ShaderModule) -> Status {
        let sender = StatusSender::default();
        let (status, report) = (sender.status(), module.get_compilation_info());
        self.spawn(async move {
            let Err(cause) = valid.resolve().await else { return sender.send(Ok(())) };
            let mut messages = report.await.messages.into_iter();
            let fault = messages.find(|message| message.message_type == wgpu::CompilationMessageType::Error);
            let placed = fault.and_then(|fault| Some((fault.location?, fault.message)));
            sender.send(Err(placed.map_or(cause, |(at, message)| {
                error!(Compile, "WGSL:{}:{} error: {}", at.line_number, at.line_position, message.trim())
            })));
        });
        status
    }

    /// Drives a future that natively blocks on the device.
    fn spawn(&self, job: impl Future<Output = ()> + Send + 'static) {
        #[cfg(target_arch = "wasm32")]
        wasm_bindgen_futures::spawn_local(job);
        #[cfg(not(target_arch = "wasm32"))]
        self.waiter.run(|| pollster::block_on(job));
    }
}

/// Lavapipe reports success when the host refuses it memory, and crashes at the first use.
#[cfg(not(target_arch = "wasm32"))]
fn ensure_host_has_room(bytes: usize) -> Result<()> {
    /// wgpu takes memory in blocks of up to this size. Small buffers mostly fit in those that it has.
    const BLOCK: usize = 256 << 20;
    let mut trial = Vec::<u8>::new();
    let outcome = trial.try_reserve_exact(if bytes < BLOCK / 256 { 0 } else { bytes.max(BLOCK) });
    std::hint::black_box(trial);
    outcome.map_err(|_| error!(OutOfMemory, "the host refused the allocation"))
}

impl Hardware for Wgpu {
    fn describe(&self) -> &DeviceInfo {
        &self.info
    }

    fn allocate(&self, bytes: usize) -> Result<Handle> {
        // The pool may just have dropped buffers to make way for this one.
        self.submitter.queue().groups.forget_dropped();
        #[cfg(not(target_arch = "wasm32"))]
        if self.info.kind == crate::hal::DeviceKind::Emulated {
            ensure_host_has_room(bytes)?;
        }
        let copied = BufferUsages::COPY_SRC | BufferUsages::COPY_DST;
        // An application may draw from a result.
        let drawn = if cfg!(any(feature = "wgpu-30", feature = "wgpu-31")) {
            BufferUsages::VERTEX | BufferUsages::INDEX
        } else {
            BufferUsages::empty()
        };
        self.gpu.buffer(bytes, BufferUsages::STORAGE | copied | drawn).map(Handle::new)
    }

    fn write(&self, handle: &Handle, data: &[u8]) -> Result<Status> {
        let buffer = handle.get::<Buffer>()?;
        // A write overtakes recorded dispatches, which may still need what this buffer held in its last life.
        let mut recorder = lock(&self.recorder);
        let in_the_way = if recorder.uses(handle) { recorder.take() } else { None };
        self.submitter.queue().submit(in_the_way);
        drop(recorder);
        let (whole, rest) = data.split_at(data.len() / WORD * WORD);
        #[allow(unused_mut, reason = "a browser sends everything at once")]
        let mut unsent = whole;
        #[cfg(not(target_arch = "wasm32"))]
        if whole.len() > bulk::PIECE {
            pollster::block_on(self.bulk.write(&self.gpu, buffer, std::mem::take(&mut unsent)))?;
        }
        let (submission, mut status) = self.gpu.submit(ErrorKind::Device, |commands| {
            self.gpu.queue.write_buffer(&buffer.raw, 0, unsent);
            if !rest.is_empty() {
                let mut last = [0; WORD];
                last[..rest.len()].copy_from_slice(rest);
                self.gpu.queue.write_buffer(&buffer.raw, whole.len() as u64, &last);
            }
            // wgpu keeps its copy of the data until a submission.
            commands.submit()
        })?;
        self.submitter.queue().keep_pace(submission);
        status.absorb(&buffer.valid);
        Ok(status)
    }

    fn read(&self, handle: &Handle, start: usize, mut sink: Sink) {
        self.flush();
        let (gpu, bytes) = (self.gpu.clone(), start..start + sink.space().len());
        #[cfg(not(target_arch = "wasm32"))]
        if bytes.len() > bulk::PIECE {
            let (bulk, handle) = (self.bulk.clone(), handle.clone());
            return self.waiter.run(move || {
                let read = |source| pollster::block_on(bulk.read(&gpu, source, start, sink.space()));
                let outcome = handle.get().and_then(read);
                sink.finish(outcome);
            });
        }
        let mapping = handle
            .get()
            .and_then(|source| Mapping::fetching(&gpu, source, &bytes, staging::readable(&gpu, bytes.len())?));
        match mapping {
            Err(error) => sink.finish(Err(error)),
            #[cfg(target_arch = "wasm32")]
            Ok(mapping) => self.spawn(mapping.deliver(gpu, start, sink)),
            #[cfg(not(target_arch = "wasm32"))]
            Ok(mapping) => self.waiter.run(mapping.offered(gpu, start, sink)),
        }
    }

    fn compile(&self, source: &Source) -> Result<Handle> {
        let Code::Text(text) = &source.code else { return Err(error!(Compile, "wgpu runs WGSL only")) };
        let storage = |read_only, count| std::iter::repeat_n(wgpu::BufferBindingType::Storage { read_only }, count);
        let types = storage(true, source.read_buffers).chain(storage(false, source.written_buffers));
        let entry = |(binding, ty)| wgpu::BindGroupLayoutEntry {
            binding,
            visibility: wgpu::ShaderStages::COMPUTE,
            ty: wgpu::BindingType::Buffer {
                ty,
                has_dynamic_offset: ty == wgpu::BufferBindingType::Uniform,
                min_binding_size: None,
            },
            count: None,
        };
        let entries: Vec<_> = (0..).zip(types.chain([wgpu::BufferBindingType::Uniform])).map(entry).collect();
        let device = &self.gpu.device;
        let made = self.gpu.create_or(ErrorKind::Compile, || {
            let shader =
                wgpu::ShaderModuleDescriptor { label: None, source: wgpu::ShaderSource::Wgsl(super::wgsl(text)) };
            let checks = match self.info.features.plain || !source.trusted {
                true => wgpu::ShaderRuntimeChecks::checked(),
                false => wgpu::ShaderRuntimeChecks { int_div_checks: true, ..wgpu::ShaderRuntimeChecks::unchecked() },
            };
            // SAFETY: trusted code comes from our templates, whose loops end and whose addresses come from layouts
            // that lie inside their buffers.
            let module = unsafe { device.create_shader_module_trusted(shader, checks) };
            let layout =
                device.create_bind_group_layout(&wgpu::BindGroupLayoutDescriptor { label: None, entries: &entries });
            let groups = wgpu::PipelineLayoutDescriptor { bind_group_layouts: &[Some(&layout)], ..Default::default() };
            let pipeline = device.create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
                label: None,
                layout: Some(&device.create_pipeline_layout(&groups)),
                module: &module,
                entry_point: Some("run"),
                compilation_options: wgpu::PipelineCompilationOptions {
                    constants: &[],
                    zero_initialize_workgroup_memory: self.info.features.plain,
                },
                cache: None,
            });
            (pipeline, layout, module)
        });
        let ((pipeline, layout, module), valid) =
            made.map_err(|cause| self.gpu.alive().err().unwrap_or_else(|| error!(Compile, "{cause}")))?;
        let valid = if source.trusted || valid.peek().is_some() { valid } else { self.with_line(valid, module) };
        Ok(Handle::new(Kernel { pipeline, layout, valid }))
    }

    fn dispatch(&self, dispatch: Dispatch<'_>) -> Result<Status> {
        let mut status = self.validity(&dispatch)?;
        // An invalid object fails its whole submission, so one that a browser has yet to confirm goes alone.
        let doubtful = status.peek().transpose()?.is_none();
        let mut recorder = lock(&self.recorder);
        if doubtful {
            self.submit(&mut recorder);
        }
        status.absorb(&recorder.record(&dispatch));
        if doubtful || recorder.is_due(&self.submitter) {
            self.submit_soon(&mut recorder);
        }
        Ok(status)
    }

    #[cfg(not(target_arch = "wasm32"))]
    fn dispatch_timed(&self, dispatch: Dispatch<'_>) -> Result<crate::hal::Queued> {
        let (mut status, queries) = (self.validity(&dispatch)?, super::stopwatch::queries(&self.gpu)?);
        let mut recorder = lock(&self.recorder);
        self.submit(&mut recorder);
        status.absorb(&recorder.record(&dispatch));
        let mut batch = recorder.take();
        batch.iter_mut().for_each(|batch| batch.timestamps = queries.clone());
        self.submitter.queue().submit(batch);
        drop(recorder);
        // The kernel has run, so a failure to time it must not undo that.
        Ok(crate::hal::Queued {
            status,
            time: queries.and_then(|queries| super::stopwatch::elapsed(&self.gpu, &queries).ok()),
        })
    }

    fn flush(&self) {
        let mut recorder = lock(&self.recorder);
        recorder.end_streak();
        self.submit(&mut recorder);
    }

    fn wait(&self, sink: Sink) {
        if self.gpu.ledger.is_some() {
            let gpu = self.gpu.clone();
            let empty = staging::readable(&gpu, 0);
            let receipt = empty.and_then(|empty| Mapping::after(&gpu, empty, wgpu::MapMode::Read, |_, _| ()));
            return self.spawn(async move { sink.finish(async { receipt?.ready(&gpu).await.map(drop) }.await) });
        }
        let (sender, done) = oneshot::channel();
        let submitted = self.gpu.unwinding(|| {
            let submission = self.gpu.mark();
            self.gpu.queue.on_submitted_work_done(move || _ = sender.send(()));
            submission
        });
        let gpu = self.gpu.clone();
        self.spawn(async move {
            // The callbacks of a lost device may never come.
            if submitted.and_then(|mark| gpu.reach(mark)).is_ok() {
                _ = done.await;
            }
            sink.finish(gpu.alive());
        });
    }

    fn release_memory(&self) {
        self.submitter.queue().groups.clear();
        #[cfg(not(target_arch = "wasm32"))]
        self.bulk.release();
    }

    #[cfg(test)]
    fn lose(&self) {
        self.gpu.device.destroy();
    }

    #[cfg(test)]
    fn drop_next_submission(&self) {
        self.gpu.ledger.iter().for_each(|ledger| lock(ledger).drops_next = true);
    }

    #[cfg(not(target_arch = "wasm32"))]
    fn programs(&self) -> Option<&dyn crate::hal::program::Programs> {
        Some(self)
    }

    #[cfg(all(feature = "web", target_arch = "wasm32"))]
    fn textures(&self) -> Option<&dyn crate::hal::textures::Textures> {
        Some(self)
    }
}
