//! One wgpu device and its queue.

use std::ops::Range;
use std::sync::Mutex;

use futures_channel::oneshot;
use wgpu::BufferUsages;

use super::batch::Batch;
use super::objects::{Buffer, Gpu, Kernel};
use crate::error::{ErrorKind, Result, error};
#[cfg(not(target_arch = "wasm32"))]
use crate::hal::waiter::Waiter;
use crate::hal::{Code, DeviceInfo, Dispatch, Handle, Hardware, Sink, Source, Status};
use crate::sync::lock;

/// Copies move whole words.
const WORD: usize = wgpu::COPY_BUFFER_ALIGNMENT as usize;

pub(super) struct Wgpu {
    info: DeviceInfo,
    pub(super) gpu: Gpu,
    batch: Mutex<Batch>,
    #[cfg(not(target_arch = "wasm32"))]
    waiter: Waiter,
}

impl Wgpu {
    pub fn new(device: wgpu::Device, queue: wgpu::Queue, info: DeviceInfo) -> Result<Self> {
        let gpu = Gpu::new(device, queue);
        let batch = Mutex::new(Batch::new(&gpu)?);
        Ok(Self {
            info,
            gpu,
            batch,
            #[cfg(not(target_arch = "wasm32"))]
            waiter: Waiter::start()?,
        })
    }

    /// Drives a future that completes when a submission has finished.
    fn after(&self, submission: wgpu::PollType, finish: impl Future<Output = ()> + Send + 'static) {
        let gpu = self.gpu.clone();
        let job = async move {
            gpu.poll(submission);
            // The callbacks of a lost device may never come. Dropping the future drops its sink, which is an error.
            if gpu.alive().is_ok() {
                finish.await;
            }
        };
        #[cfg(target_arch = "wasm32")]
        wasm_bindgen_futures::spawn_local(job);
        #[cfg(not(target_arch = "wasm32"))]
        self.waiter.run(|| pollster::block_on(job));
    }

    /// Copies whole words to a new buffer and asks for it to be mapped.
    fn stage(
        &self,
        buffer: &Handle,
        words: Range<usize>,
    ) -> Result<(wgpu::PollType, impl Future<Output = Result<Buffer>> + use<>)> {
        let source = &buffer.get::<Buffer>()?.raw;
        let staging = self.gpu.buffer(words.len(), BufferUsages::MAP_READ | BufferUsages::COPY_DST)?;
        let (sender, mapped) = oneshot::channel();
        let (submission, mut copied) = self.gpu.create(|| {
            let mut encoder = self.gpu.device.create_command_encoder(&Default::default());
            encoder.copy_buffer_to_buffer(source, words.start as u64, &staging.raw, 0, words.len() as u64);
            let submission = self.gpu.submit(Some(encoder));
            staging.raw.map_async(wgpu::MapMode::Read, .., move |result| _ = sender.send(result));
            submission
        })?;
        copied.absorb(&staging.valid);
        Ok((submission, async move {
            // After a failed copy the mapping succeeds, with zeros.
            copied.resolve().await?;
            mapped
                .await
                .ok()
                .and_then(Result::ok)
                .ok_or_else(|| error!(Device, "the device was lost during a read"))?;
            Ok(staging)
        }))
    }
}

impl Hardware for Wgpu {
    fn describe(&self) -> &DeviceInfo {
        &self.info
    }

    fn allocate(&self, bytes: usize) -> Result<Handle> {
        self.gpu.buffer(bytes, BufferUsages::STORAGE | BufferUsages::COPY_SRC | BufferUsages::COPY_DST).map(Handle::new)
    }

    fn write(&self, handle: &Handle, data: &[u8]) -> Result<Status> {
        let buffer = handle.get::<Buffer>()?;
        // A write overtakes recorded dispatches, which may still need what this buffer held in its last life.
        let mut batch = lock(&self.batch);
        if batch.uses(handle) {
            batch.submit(&self.gpu);
        }
        drop(batch);
        let (whole, rest) = data.split_at(data.len() / WORD * WORD);
        let ((), mut status) = self.gpu.create(|| {
            self.gpu.queue.write_buffer(&buffer.raw, 0, whole);
            if !rest.is_empty() {
                let mut last = [0; WORD];
                last[..rest.len()].copy_from_slice(rest);
                self.gpu.queue.write_buffer(&buffer.raw, whole.len() as u64, &last);
            }
            // wgpu keeps its copy of the data until a submission.
            self.gpu.submit(None);
        })?;
        status.absorb(&buffer.valid);
        Ok(status)
    }

    fn read(&self, buffer: &Handle, bytes: Range<usize>, sink: Sink) {
        self.flush();
        let words = bytes.start / WORD * WORD..bytes.end.next_multiple_of(WORD);
        let wanted = bytes.start - words.start..bytes.end - words.start;
        match self.stage(buffer, words) {
            Err(error) => sink(Err(error)),
            Ok((submission, mapped)) => self.after(submission, async move {
                match mapped.await {
                    Err(error) => sink(Err(error)),
                    Ok(staging) => match staging.raw.get_mapped_range(..) {
                        Ok(view) => sink(Ok(&view[wanted])),
                        Err(cause) => sink(Err(error!(Device, "{cause}"))),
                    },
                }
            }),
        }
    }

    fn compile(&self, source: &Source) -> Result<Handle> {
        let Code::Text(text) = &source.code else { return Err(error!(Compile, "wgpu runs WGSL only")) };
        let storage = |read_only, count| std::iter::repeat_n(wgpu::BufferBindingType::Storage { read_only }, count);
        let types = storage(true, source.read_buffers).chain(storage(false, source.written_buffers));
        let entry = |(binding, ty)| wgpu::BindGroupLayoutEntry {
            binding,
            visibility: wgpu::ShaderStages::COMPUTE,
            ty: wgpu::BindingType::Buffer { ty, has_dynamic_offset: false, min_binding_size: None },
            count: None,
        };
        let entries: Vec<_> = (0..).zip(types.chain([wgpu::BufferBindingType::Uniform])).map(entry).collect();
        let device = &self.gpu.device;
        let made = self.gpu.create_or(ErrorKind::Compile, || {
            let shader =
                wgpu::ShaderModuleDescriptor { label: None, source: wgpu::ShaderSource::Wgsl((**text).into()) };
            let checks = match self.info.features.plain {
                true => wgpu::ShaderRuntimeChecks::checked(),
                false => wgpu::ShaderRuntimeChecks { int_div_checks: true, ..wgpu::ShaderRuntimeChecks::unchecked() },
            };
            // SAFETY: `Code::Text` comes from our templates, whose loops end and whose addresses come from layouts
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
            (pipeline, layout)
        });
        let ((pipeline, layout), valid) =
            made.map_err(|cause| self.gpu.alive().err().unwrap_or_else(|| error!(Compile, "{cause}")))?;
        Ok(Handle::new(Kernel { pipeline, layout, valid }))
    }

    fn dispatch(&self, dispatch: Dispatch<'_>) -> Result<Status> {
        self.gpu.alive()?;
        let mut status = dispatch.kernel.get::<Kernel>()?.valid.clone();
        for buffer in dispatch.buffers {
            status.absorb(&buffer.get::<Buffer>()?.valid);
        }
        // An invalid object fails its whole submission, so one that a browser has yet to confirm goes alone.
        let doubtful = status.peek().transpose()?.is_none();
        let mut batch = lock(&self.batch);
        if doubtful {
            batch.submit(&self.gpu);
        }
        status.absorb(&batch.record(&dispatch));
        if doubtful || batch.is_due(&self.gpu) {
            batch.submit(&self.gpu);
        }
        Ok(status)
    }

    fn flush(&self) {
        lock(&self.batch).submit(&self.gpu);
    }

    fn wait(&self, sink: Sink) {
        let (sender, done) = oneshot::channel();
        let submitted = self.gpu.unwinding(|| {
            let submission = self.gpu.submit(None);
            self.gpu.queue.on_submitted_work_done(move || _ = sender.send(()));
            submission
        });
        let gpu = self.gpu.clone();
        match submitted {
            Err(error) => sink(Err(error)),
            Ok(submission) => self.after(submission, async move {
                _ = done.await;
                sink(gpu.alive().map(|()| &[][..]));
            }),
        }
    }

    #[cfg(not(target_arch = "wasm32"))]
    fn programs(&self) -> Option<&dyn crate::hal::program::Programs> {
        Some(self)
    }

    #[cfg(all(feature = "web", target_arch = "wasm32"))]
    fn textures(&self) -> Option<&dyn super::textures::Textures> {
        Some(self)
    }
}

impl Drop for Wgpu {
    fn drop(&mut self) {
        // The last handle to the device must not be left to the waiter with work running, as the process may exit.
        if let Ok(submission) = self.gpu.unwinding(|| self.gpu.submit(None)) {
            self.gpu.poll(submission);
        }
    }
}
