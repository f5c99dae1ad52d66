//! The memory that CPU kernels work on.

use std::cell::UnsafeCell;
use std::ops::Range;

use bytemuck::Pod;

/// Host memory that several threads write at once, in separate places.
pub(crate) struct HostBuffer(pub(super) Box<[UnsafeCell<u64>]>);

// SAFETY: the contents are reached only through the unsafe methods below, whose callers rule out races.
unsafe impl Sync for HostBuffer {}

impl HostBuffer {
    pub fn as_ptr<T: Pod>(&self) -> *mut T {
        const { assert!(align_of::<T>() <= align_of::<u64>()) };
        UnsafeCell::raw_get(self.0.as_ptr()).cast()
    }

    fn len<T>(&self) -> usize {
        size_of_val(&*self.0) / size_of::<T>()
    }

    /// # Safety
    /// Nothing writes to the buffer while the slice lives.
    pub unsafe fn elements<T: Pod>(&self) -> &[T] {
        // SAFETY: the memory is initialised, aligned and long enough, and the caller excludes writers.
        unsafe { std::slice::from_raw_parts(self.as_ptr(), self.len::<T>()) }
    }

    /// # Safety
    /// Nothing else reads or writes these elements while the slice lives.
    #[allow(clippy::mut_from_ref)]
    pub unsafe fn elements_mut<T: Pod>(&self, range: Range<usize>) -> &mut [T] {
        assert!(range.start <= range.end && range.end <= self.len::<T>());
        // SAFETY: the range is inside the buffer, whose cells allow mutation, and the caller excludes other uses.
        unsafe { std::slice::from_raw_parts_mut(self.as_ptr::<T>().add(range.start), range.len()) }
    }
}
