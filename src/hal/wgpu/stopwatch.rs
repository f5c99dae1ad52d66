//! Two timestamps, for the start and the end of a pass.

use std::time::Duration;

use super::objects::Gpu;
use super::staging::{self, Mapping};
use super::wgpu;
use crate::error::Result;

const BYTES: usize = 2 * size_of::<u64>();

/// `None` if the device has no timestamps.
pub(super) fn queries(gpu: &Gpu) -> Result<Option<wgpu::QuerySet>> {
    let descriptor = wgpu::QuerySetDescriptor { label: None, ty: wgpu::QueryType::Timestamp, count: 2 };
    let create = || gpu.create(|| gpu.device.create_query_set(&descriptor)).map(|(queries, _)| queries);
    gpu.device.features().contains(wgpu::Features::TIMESTAMP_QUERY).then(create).transpose()
}

/// Waits for a pass that has been submitted, and gives its time.
pub(super) fn elapsed(gpu: &Gpu, queries: &wgpu::QuerySet) -> Result<Duration> {
    let resolved = gpu.buffer(BYTES, wgpu::BufferUsages::QUERY_RESOLVE | wgpu::BufferUsages::COPY_SRC)?;
    gpu.poll(gpu.mark());
    let mapping = Mapping::after(gpu, staging::readable(gpu, BYTES)?, wgpu::MapMode::Read, |encoder, staging| {
        encoder.resolve_query_set(queries, 0..2, &resolved.raw, 0);
        encoder.copy_buffer_to_buffer(&resolved.raw, 0, staging, 0, BYTES as u64);
    })?;
    let staging = pollster::block_on(mapping.ready(gpu))?;
    let view = staging.raw.get_mapped_range(..).map_err(staging::unmappable)?;
    let [start, end]: [u64; 2] = bytemuck::pod_read_unaligned(&view[..BYTES]);
    Ok(Duration::from_nanos((end.saturating_sub(start) as f64 * f64::from(gpu.queue.get_timestamp_period())) as u64))
}
