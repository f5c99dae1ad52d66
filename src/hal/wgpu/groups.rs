//! Bind groups kept for reuse. A loop binds the same few pooled buffers again and again, and making a group costs more
//! than the rest of a dispatch.

use std::any::Any;
use std::collections::VecDeque;
use std::num::NonZero;
use std::sync::{Arc, Weak};

use smallvec::SmallVec;

use super::objects::{Buffer, Gpu, Kernel};
use super::wgpu;
use crate::hal::Handle;

const MAX_GROUPS: usize = 256;

/// Oldest first.
#[derive(Default)]
pub(super) struct Groups(VecDeque<Group>);

struct Group {
    /// The buffers, then the kernel. A weak handle keeps its address from being used again.
    objects: SmallVec<[Weak<dyn Any + Send + Sync>; 4]>,
    param_bytes: usize,
    raw: wgpu::BindGroup,
}

impl Groups {
    /// The group of these buffers and a window of `params`, which a dynamic offset moves. `objects` ends with `kernel`.
    pub fn get(
        &mut self,
        gpu: &Gpu,
        kernel: &Kernel,
        objects: &[Handle],
        params: &Buffer,
        param_bytes: usize,
    ) -> &wgpu::BindGroup {
        let addresses = || objects.iter().map(|object| Arc::as_ptr(&object.0).cast::<()>());
        let known = self.0.iter().rposition(|group| {
            group.objects.iter().map(|object| object.as_ptr().cast()).eq(addresses())
                && group.param_bytes == param_bytes
        });
        let place = known.unwrap_or_else(|| {
            let window = wgpu::BufferBinding { buffer: &params.raw, offset: 0, size: NonZero::new(param_bytes as u64) };
            let buffers = objects.iter().filter_map(|object| object.0.downcast_ref::<Buffer>());
            let entries: SmallVec<[_; 8]> = (0..)
                .zip(
                    buffers.map(|buffer| buffer.raw.as_entire_binding()).chain([wgpu::BindingResource::Buffer(window)]),
                )
                .map(|(binding, resource)| wgpu::BindGroupEntry { binding, resource })
                .collect();
            let group = wgpu::BindGroupDescriptor { label: None, layout: &kernel.layout, entries: &entries };
            if self.0.len() == MAX_GROUPS {
                self.0.pop_front();
            }
            let objects = objects.iter().map(|object| Arc::downgrade(&object.0)).collect();
            self.0.push_back(Group { objects, param_bytes, raw: gpu.device.create_bind_group(&group) });
            self.0.len() - 1
        });
        &self.0[place].raw
    }

    /// A group keeps the memory of its buffers.
    pub fn forget_dropped(&mut self) {
        self.0.retain(|group| group.objects.iter().all(|object| object.strong_count() > 0));
    }

    pub fn clear(&mut self) {
        self.0.clear();
    }
}
