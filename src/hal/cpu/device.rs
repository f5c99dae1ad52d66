//! Runs each call to completion on the caller's thread and Rayon's.

use smallvec::SmallVec;

use crate::error::{Result, error};
use crate::hal::{Code, DeviceInfo, Dispatch, Handle, Hardware, HostBuffer, NativeKernel, Sink, Source, Status};

pub(crate) struct Cpu(DeviceInfo);

impl Cpu {
    pub fn open() -> Self {
        Self(DeviceInfo::host())
    }
}

/// They spare most page faults and misses in the page table. Many systems give them only on request.
#[cfg(target_os = "linux")]
fn ask_for_huge_pages(buffer: &HostBuffer, bytes: usize) {
    const HUGE_PAGE: usize = 2 << 20;
    const MADV_HUGEPAGE: std::ffi::c_int = 14;
    unsafe extern "C" {
        fn madvise(start: *mut u8, bytes: usize, advice: std::ffi::c_int) -> std::ffi::c_int;
    }
    let start = buffer.as_ptr::<u8>();
    let skipped = start.align_offset(HUGE_PAGE);
    if let Some(whole @ 1..) = bytes.checked_sub(skipped).map(|rest| rest / HUGE_PAGE) {
        // SAFETY: the range is inside the buffer, and this advice changes no contents.
        unsafe { madvise(start.add(skipped), whole * HUGE_PAGE, MADV_HUGEPAGE) };
    }
}

impl Hardware for Cpu {
    fn describe(&self) -> &DeviceInfo {
        &self.0
    }

    fn allocate(&self, bytes: usize) -> Result<Handle> {
        let words = bytemuck::try_zeroed_slice_box(bytes / size_of::<u64>());
        let buffer = HostBuffer(words.map_err(|()| error!(OutOfMemory, "the host refused the allocation"))?);
        #[cfg(target_os = "linux")]
        ask_for_huge_pages(&buffer, bytes);
        Ok(Handle::new(buffer))
    }

    fn write(&self, buffer: &Handle, data: &[u8]) -> Result<Status> {
        // SAFETY: the runtime writes only to storage that it has just allocated and not yet shared.
        unsafe { buffer.get::<HostBuffer>()?.elements_mut(0..data.len()) }.copy_from_slice(data);
        Ok(Status::default())
    }

    fn read(&self, buffer: &Handle, start: usize, mut sink: Sink) {
        let space = sink.space();
        let outcome = buffer.get::<HostBuffer>().map(|buffer| {
            // SAFETY: the caller holds the storage, and kernels write only to storage that nothing else holds.
            space.copy_from_slice(&unsafe { buffer.elements::<u8>() }[start..][..space.len()]);
        });
        sink.finish(outcome);
    }

    fn compile(&self, source: &Source) -> Result<Handle> {
        match &source.code {
            Code::Native(kernel) => Ok(Handle::new(kernel.clone())),
            Code::Text(_) => Err(error!(Compile, "the CPU runs Rust kernels only")),
        }
    }

    fn dispatch(&self, dispatch: Dispatch<'_>) -> Result<Status> {
        let kernel = dispatch.kernel.get::<NativeKernel>()?;
        let buffers: SmallVec<[&HostBuffer; 8]> = dispatch.buffers.iter().map(|b| b.get()).collect::<Result<_>>()?;
        #[cfg(not(target_arch = "wasm32"))]
        if dispatch.groups > 1 && rayon::current_num_threads() > 1 {
            let handles: Vec<_> = dispatch.buffers.iter().copied().cloned().collect();
            let (kernel, params) = (kernel.clone(), dispatch.params.to_vec());
            super::crew::share(dispatch.groups as usize, move |group| {
                let buffers: SmallVec<[&HostBuffer; 8]> = handles.iter().flat_map(Handle::get).collect();
                kernel(&buffers, &params, group);
            });
            return Ok(Status::default());
        }
        (0..dispatch.groups as usize).for_each(|group| kernel(&buffers, dispatch.params, group));
        Ok(Status::default())
    }

    #[cfg(not(target_arch = "wasm32"))]
    fn dispatch_timed(&self, dispatch: Dispatch<'_>) -> Result<crate::hal::Queued> {
        let start = std::time::Instant::now();
        self.dispatch(dispatch).map(|status| crate::hal::Queued { status, time: Some(start.elapsed()) })
    }

    fn flush(&self) {}

    fn wait(&self, sink: Sink) {
        sink.finish(Ok(()));
    }
}
