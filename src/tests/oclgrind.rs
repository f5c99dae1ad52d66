//! Oclgrind, an OpenCL driver that interprets kernels and reports races and uses of uninitialised memory.

use std::fs;
use std::ops::Range;
use std::process::Command;
use std::sync::Mutex;

use super::process::{self, Scratch};
use crate::Device;
use crate::error::Result;
use crate::hal::{Code, DeviceInfo, Dispatch, Handle, Hardware, Sink, Source, Status};
use crate::sync::lock;

/// It cannot interpret all that the optimiser makes, and its `min` and `max` misread a scalar beside a vector.
const OPTIONS: &str = "-cl-opt-disable -Dalways_inline=noinline \
    -Dmin(a,b)=min(a,(__typeof__(a))(b)) -Dmax(a,b)=max(a,(__typeof__(a))(b))";
const POISON: &str = "kernel void run(global uchar* bytes, const uint2 range) {
    for (uint place = range.x; place < range.y; place++) bytes[place] = 255;
}";

/// Runs a child with Oclgrind as its driver, which must find nothing.
pub fn supervise(mut child: Command) {
    let folder = Scratch::new("oclgrind");
    let log = folder.0.join("log");
    fs::write(folder.0.join("oclgrind.icd"), "/usr/lib/oclgrind/liboclgrind-rt-icd.so\n").unwrap();
    child.env("OCL_ICD_VENDORS", &folder.0).env("OCLGRIND_LOG", &log).envs([
        ("GRIDSTRIDE_CACHE", "off"),
        ("OCLGRIND_DATA_RACES", "1"),
        ("OCLGRIND_UNINITIALIZED", "1"),
        ("OCLGRIND_BUILD_OPTIONS", OPTIONS),
    ]);
    process::run(&mut child);
    let findings = fs::read_to_string(log).unwrap();
    assert!(findings.is_empty(), "{}", findings.chars().take(4000).collect::<String>());
}

/// Works round how it tracks initialised bytes: the record of a buffer is only as long as the host's last write to it,
/// and passes to the next buffer that is given its address.
pub struct Oclgrind {
    device: Device,
    poison: Handle,
    buffers: Mutex<Vec<Handle>>,
}

impl Oclgrind {
    pub fn open() -> Self {
        let device = super::open("opencl:oclgrind");
        let source =
            Source { code: Code::Text(POISON.into()), trusted: true, threads: 1, read_buffers: 0, written_buffers: 1 };
        Self { poison: device.runtime().hardware().compile(&source).unwrap(), device, buffers: Mutex::default() }
    }

    fn real(&self) -> &dyn Hardware {
        self.device.runtime().hardware()
    }
}

impl Hardware for Oclgrind {
    fn describe(&self) -> &DeviceInfo {
        self.device.info()
    }

    fn allocate(&self, bytes: usize) -> Result<Handle> {
        self.real().allocate(bytes).inspect(|buffer| lock(&self.buffers).push(buffer.clone()))
    }

    fn write(&self, buffer: &Handle, data: &[u8]) -> Result<Status> {
        let mut padded = data.to_vec();
        padded.resize(data.len().next_multiple_of(size_of::<[f64; 4]>()), u8::MAX);
        self.real().write(buffer, &padded)
    }

    fn read(&self, buffer: &Handle, start: usize, sink: Sink) {
        self.real().read(buffer, start, sink);
    }

    fn compile(&self, source: &Source) -> Result<Handle> {
        self.real().compile(source)
    }

    fn dispatch(&self, dispatch: Dispatch<'_>) -> Result<Status> {
        // So that no launch is left to a second thread, which it could not take.
        self.real().dispatch(dispatch).inspect(|_| self.flush())
    }

    fn flush(&self) {
        self.real().flush();
    }

    fn wait(&self, sink: Sink) {
        self.real().wait(sink);
    }

    fn poison(&self, buffer: &Handle, bytes: Range<usize>) {
        let params = &[bytes.start as u32, bytes.end as u32];
        self.dispatch(Dispatch { kernel: &self.poison, buffers: &[buffer], params, groups: 1 }).unwrap();
    }
}
