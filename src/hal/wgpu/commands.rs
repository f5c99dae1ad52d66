//! One submission in the making: buffered writes, and then either copies or a pass.

use super::ledger::{Ledger, Receipt};
use super::objects::Gpu;
use super::wgpu;

pub(super) struct Commands<'a> {
    gpu: &'a Gpu,
    ledger: Option<&'a mut Ledger>,
    encoder: Option<wgpu::CommandEncoder>,
}

impl<'a> Commands<'a> {
    pub fn new(gpu: &'a Gpu, mut ledger: Option<&'a mut Ledger>) -> Self {
        ledger.iter_mut().for_each(|ledger| ledger.issue(&gpu.queue));
        Self { gpu, ledger, encoder: None }
    }

    /// For copies.
    pub fn encoder(&mut self) -> &mut wgpu::CommandEncoder {
        self.encoder.get_or_insert_with(|| self.gpu.device.create_command_encoder(&Default::default()))
    }

    /// Has the last word of `staging` show whether all earlier work has run, if the device keeps a ledger.
    pub fn ask_for_receipt(&mut self, staging: &wgpu::Buffer) -> Option<Receipt> {
        let ledger = self.ledger.take()?;
        let receipt = ledger.fetch(self.encoder(), staging);
        self.ledger = Some(ledger);
        Some(receipt)
    }

    /// Submits the writes and the copies, and returns the way to wait for them.
    pub fn submit(mut self) -> wgpu::PollType {
        if let Some(ledger) = self.ledger.take() {
            ledger.sign_copies(self.encoder());
            self.ledger = Some(ledger);
        }
        self.finish()
    }

    /// As `submit`, for the writes and one pass.
    pub fn submit_pass(
        mut self,
        timestamps: Option<&wgpu::QuerySet>,
        record: impl FnOnce(&mut wgpu::ComputePass<'_>),
    ) -> wgpu::PollType {
        let mut encoder = self.gpu.device.create_command_encoder(&Default::default());
        let mut pass = encoder.begin_compute_pass(&wgpu::ComputePassDescriptor {
            label: None,
            timestamp_writes: timestamps.map(|query_set| wgpu::ComputePassTimestampWrites {
                query_set,
                beginning_of_pass_write_index: Some(0),
                end_of_pass_write_index: Some(1),
            }),
        });
        record(&mut pass);
        self.ledger.iter().for_each(|ledger| ledger.sign_pass(&mut pass));
        drop(pass);
        self.encoder = Some(encoder);
        self.finish()
    }

    fn finish(self) -> wgpu::PollType {
        let commands = self.encoder.map(wgpu::CommandEncoder::finish);
        #[cfg(test)]
        let commands = commands.filter(|_| !self.ledger.is_some_and(|ledger| std::mem::take(&mut ledger.drops_next)));
        wgpu::PollType::Wait { submission_index: super::submit(&self.gpu.queue, commands), timeout: None }
    }
}
