//! Bind groups kept for reuse. A loop binds the same few pooled buffers again and again, and making a group costs more
//! than the rest of a dispatch.

use std::any::Any;
use std::num::NonZero;
use std::sync::{Arc, Weak};

use smallvec::SmallVec;

use super::objects::{Buffer, Gpu, Kernel};
use super::wgpu;
use crate::hal::Handle;
use crate::hash::QuickMap;

/// More than the launches of a large model's step. When there are so many, the half that was used longest ago goes.
const MAX_GROUPS: usize = 4096;

/// The size of the parameters, and the address of each object.
type Key = SmallVec<[usize; 8]>;

#[derive(Default)]
pub(super) struct Groups {
    known: QuickMap<Key, Group>,
    /// Counts the uses.
    clock: u64,
    /// [`Buffer::drops`] at the latest search for dropped ones.
    drops: u64,
}

struct Group {
    /// The buffers, then the kernel. A weak handle keeps its address from being used again.
    objects: SmallVec<[Weak<dyn Any + Send + Sync>; 4]>,
    used: u64,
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
        if self.known.len() >= MAX_GROUPS {
            self.known.retain(|_, group| self.clock - group.used < MAX_GROUPS as u64 / 2);
        }
        let addresses = objects.iter().map(|object| Arc::as_ptr(&object.0).addr());
        let group = self.known.entry([param_bytes].into_iter().chain(addresses).collect()).or_insert_with(|| {
            let window = wgpu::BufferBinding { buffer: &params.raw, offset: 0, size: NonZero::new(param_bytes as u64) };
            let buffers = objects.iter().filter_map(|object| object.0.downcast_ref::<Buffer>());
            let entries: SmallVec<[_; 8]> = (0..)
                .zip(
                    buffers.map(|buffer| buffer.raw.as_entire_binding()).chain([wgpu::BindingResource::Buffer(window)]),
                )
                .map(|(binding, resource)| wgpu::BindGroupEntry { binding, resource })
                .collect();
            let group = wgpu::BindGroupDescriptor { label: None, layout: &kernel.layout, entries: &entries };
            let objects = objects.iter().map(|object| Arc::downgrade(&object.0)).collect();
            Group { objects, used: 0, raw: gpu.device.create_bind_group(&group) }
        });
        self.clock += 1;
        group.used = self.clock;
        &group.raw
    }

    /// A group keeps the memory of its buffers.
    pub fn forget_dropped(&mut self) {
        let drops = Buffer::drops();
        if std::mem::replace(&mut self.drops, drops) != drops {
            self.known.retain(|_, group| group.objects.iter().all(|object| object.strong_count() > 0));
        }
    }

    pub fn clear(&mut self) {
        self.known.clear();
    }
}
