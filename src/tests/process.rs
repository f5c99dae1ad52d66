//! Tests that need a process to themselves, and what a process holds.

use std::alloc::{GlobalAlloc, Layout, System};
use std::fs;
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

const CASE: &str = "GRIDSTRIDE_TEST_CASE";

/// What the parent asked of this process, if it is a child.
pub fn case() -> Option<String> {
    std::env::var(CASE).ok()
}

/// A process that runs only this test, on its main thread, with this [`case`].
pub fn child(test: impl Fn(), case: &str) -> Command {
    let name = std::any::type_name_of_val(&test).trim_start_matches("gridstride::");
    let mut command = Command::new(std::env::current_exe().unwrap());
    command.args([name, "--exact", "--nocapture", "--test-threads=1"]).env(CASE, case).stdin(Stdio::null());
    command
}

/// Gives the output of a child, which must succeed. Its lines that start with `> ` are measurements, and are shown.
#[track_caller]
pub fn run(child: &mut Command) -> String {
    let label = format!("{child:?}");
    let running = child.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    let output = super::without_hanging(|| running.wait_with_output().unwrap());
    let text = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
    assert!(output.status.success() && text.contains("running 1 test"), "{label}: {}\n{text}", output.status);
    text.lines().filter(|line| line.starts_with("> ")).for_each(|line| println!("{line}"));
    text
}

/// Runs `body` for each case, in a child of its own.
pub fn isolated(test: impl Fn() + Copy + Send, cases: &[&str], body: impl Fn(&str)) {
    match case() {
        Some(case) => body(&case),
        None => std::thread::scope(|scope| {
            cases.iter().for_each(|case| _ = scope.spawn(move || run(&mut child(test, case))))
        }),
    }
}

/// An empty folder, which goes when this does.
pub struct Scratch(pub PathBuf);

impl Scratch {
    pub fn new(name: &str) -> Self {
        let path = std::env::temp_dir().join(format!("gridstride-{name}-{}", std::process::id()));
        fs::create_dir(&path).unwrap();
        Self(path)
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        _ = fs::remove_dir_all(&self.0);
    }
}

/// A line of `/proc/self/status`, such as `VmRSS`, in bytes.
pub fn status_bytes(name: &str) -> usize {
    let status = fs::read_to_string("/proc/self/status").unwrap();
    let line = status.lines().find_map(|line| line.strip_prefix(name)).unwrap();
    line.trim_matches(|c: char| !c.is_ascii_digit()).parse::<usize>().unwrap() * 1024
}

/// Counts the memory of Rust code, ours and wgpu's, and can refuse more.
pub struct Heap {
    pub live: AtomicUsize,
    pub peak: AtomicUsize,
    pub cap: AtomicUsize,
}

#[global_allocator]
pub static HEAP: Heap =
    Heap { live: AtomicUsize::new(0), peak: AtomicUsize::new(0), cap: AtomicUsize::new(usize::MAX) };

impl Heap {
    fn counted(&self, bytes: usize, allocate: impl FnOnce() -> *mut u8) -> *mut u8 {
        let fits = self.live.load(Relaxed).saturating_add(bytes) <= self.cap.load(Relaxed);
        let memory = if fits { allocate() } else { std::ptr::null_mut() };
        if !memory.is_null() {
            self.peak.fetch_max(self.live.fetch_add(bytes, Relaxed) + bytes, Relaxed);
        }
        memory
    }
}

// SAFETY: each call goes to the system's allocator unchanged, or fails.
unsafe impl GlobalAlloc for Heap {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the caller's promise is the same.
        self.counted(layout.size(), || unsafe { System.alloc(layout) })
    }

    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the caller's promise is the same.
        self.counted(layout.size(), || unsafe { System.alloc_zeroed(layout) })
    }

    unsafe fn dealloc(&self, memory: *mut u8, layout: Layout) {
        self.live.fetch_sub(layout.size(), Relaxed);
        // SAFETY: the caller's promise is the same.
        unsafe { System.dealloc(memory, layout) }
    }
}
