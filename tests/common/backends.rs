//! The backends that the tests run on. The tests in `src/tests` use this file too.

use std::io::{self, Write};
use std::sync::OnceLock;

use super::Device;

const ALL: [&str; 3] = ["cpu", "opencl", "wgpu"];

/// Those that have a device here, with the CPU first. With `GRIDSTRIDE_TEST_ALL_BACKENDS` it is all, so that the tests
/// of a missing one fail.
pub fn backends() -> &'static [&'static str] {
    static FOUND: OnceLock<Vec<&str>> = OnceLock::new();
    if std::env::var_os("GRIDSTRIDE_TEST_ALL_BACKENDS").is_some() {
        return &ALL;
    }
    let opens = |name: &&str| {
        // Unlike `eprintln!`, this shows when the test passes.
        let report = |error: &_| _ = writeln!(io::stderr(), "\nnote: the tests leave out {name}: {error}");
        Device::open(name).inspect_err(report).is_ok()
    };
    FOUND.get_or_init(|| ALL.into_iter().filter(opens).collect())
}

pub fn has(backend: &str) -> bool {
    backends().contains(&backend)
}

/// For a test of several backends together.
pub fn has_all() -> bool {
    backends() == ALL
}

/// Newly opens the backend's best device.
pub fn open(backend: &str) -> Device {
    Device::open(backend).unwrap_or_else(|error| panic!("the tests need a {backend} device: {error}"))
}

/// The same for each of these backends that is here.
pub fn open_each(names: &[&str]) -> Vec<Device> {
    names.iter().filter(|name| has(name)).map(|name| open(name)).collect()
}
