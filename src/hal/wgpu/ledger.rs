//! Shows whether the GPU has run every submission. Metal aborts work after a time-out or when memory runs out, wgpu does
//! not look (gfx-rs/wgpu#9545), and a read then succeeds with old contents.
//!
//! Metal aborts one command buffer at a time, and a submission has up to three: the buffered writes, the copies and the
//! pass. So its number takes the same way. It is written, perhaps copied, and then stored by the pass's last dispatch, if
//! the number before it is there. Once one is missing, none arrives again. Each read fetches the latest with its data.

use super::wgpu::{self, BufferUsages};

/// The submissions in a row that may have run although wgpu reported an error in them. Numbers wrap.
const SLACK: u32 = 1 << 16;
const TOKEN_BYTES: u64 = 8;

pub(super) struct Ledger {
    /// The latest submission's number, and that of the latest which wgpu accepted.
    issued: u32,
    accepted: u32,
    written: Token,
    copied: Token,
    reached: wgpu::Buffer,
    pipeline: wgpu::ComputePipeline,
    #[cfg(test)]
    pub drops_next: bool,
}

struct Token {
    buffer: wgpu::Buffer,
    group: wgpu::BindGroup,
}

/// What a read must find in its last word.
#[derive(Clone, Copy)]
pub(super) struct Receipt(u32);

impl Receipt {
    pub fn is_met_by(self, reached: u32) -> bool {
        reached.wrapping_sub(self.0) < SLACK
    }
}

impl Ledger {
    pub fn new(device: &wgpu::Device) -> Self {
        let source = wgpu::ShaderSource::Wgsl(include_str!("../../../shaders/ledger.wgsl").into());
        let constants = &[("SLACK", SLACK.into())];
        let pipeline = device.create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
            label: None,
            layout: None,
            module: &device.create_shader_module(wgpu::ShaderModuleDescriptor { label: None, source }),
            entry_point: None,
            compilation_options: wgpu::PipelineCompilationOptions { constants, ..Default::default() },
            cache: None,
        });
        let usage = BufferUsages::STORAGE | BufferUsages::COPY_SRC | BufferUsages::COPY_DST;
        let descriptor = wgpu::BufferDescriptor { label: None, size: TOKEN_BYTES, usage, mapped_at_creation: false };
        let (reached, layout) = (device.create_buffer(&descriptor), &pipeline.get_bind_group_layout(0));
        let token = || {
            let buffer = device.create_buffer(&descriptor);
            let entries = &[(0, &buffer), (1, &reached)]
                .map(|(binding, bound)| wgpu::BindGroupEntry { binding, resource: bound.as_entire_binding() });
            let group = device.create_bind_group(&wgpu::BindGroupDescriptor { label: None, layout, entries });
            Token { buffer, group }
        };
        Self {
            issued: 0,
            accepted: 0,
            written: token(),
            copied: token(),
            reached,
            pipeline,
            #[cfg(test)]
            drops_next: false,
        }
    }

    /// Starts a submission.
    pub fn issue(&mut self, queue: &wgpu::Queue) {
        self.issued = self.issued.wrapping_add(1);
        queue.write_buffer(&self.written.buffer, 0, bytemuck::cast_slice(&[self.accepted, self.issued]));
    }

    /// Ends a submission's pass.
    pub fn sign_pass(&self, pass: &mut wgpu::ComputePass<'_>) {
        self.sign(pass, &self.written);
    }

    /// Ends a submission that has no pass.
    pub fn sign_copies(&self, encoder: &mut wgpu::CommandEncoder) {
        encoder.copy_buffer_to_buffer(&self.written.buffer, 0, &self.copied.buffer, 0, TOKEN_BYTES);
        self.sign(&mut encoder.begin_compute_pass(&Default::default()), &self.copied);
    }

    fn sign(&self, pass: &mut wgpu::ComputePass<'_>, token: &Token) {
        pass.set_pipeline(&self.pipeline);
        pass.set_bind_group(0, &token.group, &[]);
        pass.dispatch_workgroups(1, 1, 1);
    }

    /// Notes that wgpu took the latest submission. One that it refuses never runs, and has an error of its own.
    pub fn accept(&mut self) {
        self.accepted = self.issued;
    }

    /// Copies the number that has been reached to the last word of `staging`.
    pub fn fetch(&self, encoder: &mut wgpu::CommandEncoder, staging: &wgpu::Buffer) -> Receipt {
        let word = wgpu::COPY_BUFFER_ALIGNMENT;
        encoder.copy_buffer_to_buffer(&self.reached, 0, staging, staging.size() - word, word);
        Receipt(self.accepted)
    }
}
