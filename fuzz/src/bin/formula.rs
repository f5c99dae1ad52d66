//! Parses any text, and builds and plans the work of whatever parses.
#![no_main]

use gridstride::formula::Formula;
use gridstride::{Array, Device};

thread_local!(static DEVICE: Device = Device::cpu());

libfuzzer_sys::fuzz_target!(|text: &str| {
    let device = DEVICE.with(Device::clone);
    // A write or a mask runs at once, and should not take long.
    device.set_memory_limit(Some(1 << 20));
    let inputs = [
        ("a", Array::from_slice(&device, [2, 3], &[0.5_f32, -1.0, 2.0, 0.0, 4.0, 8.0])),
        ("b", Array::from_slice(&device, [3, 3], &[1_u8; 9])),
        ("i", Array::from_slice(&device, [3], &[1, 0, -1])),
    ];
    match Formula::parse(text).and_then(|formula| formula.evaluate(&device, inputs)) {
        Ok(result) => drop(result.explain()),
        Err(error) => assert!(!error.to_string().is_empty()),
    }
});
