//! Running out of memory, on the device and on the host.

use std::process::Command;
use std::sync::atomic::Ordering::Relaxed;

use super::process::{self, HEAP};
use super::{assert_says, assert_works, backends, is_large, open, open_each};
use crate::{Array, DType, Device, Error, ErrorKind, s};

/// Stores arrays of this many `i32`s until one fails, and checks those that did not.
fn fill(device: &Device, len: usize) -> (Vec<Array>, Error) {
    let mut held = Vec::new();
    loop {
        let array = Array::full(device, [len], held.len() as i32, DType::I32);
        if let Err(error) = array.eval() {
            return (held, error);
        }
        held.push(array);
    }
}

fn assert_intact(held: &[Array]) {
    for (number, array) in (0..).zip(held) {
        assert_eq!(array.slice(s![-2..]).to_vec::<i32>().unwrap(), [number; 2], "{}", array.device().info());
    }
}

#[test]
fn a_limit_frees_the_pool_and_then_reports_the_bytes() {
    const LIMIT: u64 = 1 << 20;
    for device in open_each(backends()) {
        device.set_memory_limit(Some(LIMIT));
        let one = Array::full(&device, [1 << 19], 1, DType::I32);
        assert_says(&one.eval().unwrap_err(), ErrorKind::OutOfMemory, "2097152 bytes beside the 0 in use");
        let ramp = Array::linspace(&device, 0.0, 9.0, 1 << 24, DType::I32);
        assert_says(&ramp.check().unwrap_err(), ErrorKind::OutOfMemory, "the memory limit is 1048576");
        let uploaded = Array::from_slice(&device, [1 << 21], &vec![0_u8; 1 << 21]);
        assert_says(&uploaded.check().unwrap_err(), ErrorKind::OutOfMemory, "the memory limit is 1048576");

        // The second round fits only if the first one's buffers leave the pool.
        for (len, count) in [(48 << 10, 5), (80 << 10, 3)] {
            let (held, error) = fill(&device, len);
            assert_eq!(held.len(), count);
            assert_says(
                &error,
                ErrorKind::OutOfMemory,
                format!("{} bytes beside the {} in use", 4 * len, 4 * len * count),
            );
            assert_intact(&held);
            assert_works(&device);
            let counters = device.counters();
            assert!(counters.bytes_in_use + counters.bytes_pooled <= LIMIT && counters.peak_bytes_in_use <= LIMIT);
        }
        device.set_memory_limit(None);
        assert_eq!(one.to_vec::<i32>().unwrap()[(1 << 19) - 1], 1, "the array that failed is still pending");
    }
}

#[test]
#[ignore = "needs a real GPU to itself"]
fn a_full_gpu_reports_the_bytes_and_goes_on() {
    for device in &open_each(&backends()[1..]) {
        assert_eq!(device.info().kind(), crate::DeviceKind::Discrete);
        let (mut held, error) = fill(device, 1 << 28);
        assert_says(
            &error,
            ErrorKind::OutOfMemory,
            format!("{} bytes beside the {} in use", 1 << 30, held.len() << 30),
        );
        println!("> {}: {error}", device.info());
        held.pop();
        assert_intact(&held);
        assert_works(device);
        drop(held);
        device.release_memory();
        device.wait().unwrap();
    }
}

#[test]
fn the_processor_is_limited_to_the_memory_of_its_host() {
    let limit = Device::cpu().memory_limit().unwrap();
    assert!((process::status_bytes("VmRSS") as u64..1 << 50).contains(&limit), "{limit}");
}

#[test]
fn a_host_without_memory_aborts_nothing() {
    // A real GPU's memory is not the host's, and its driver reserves addresses of its own.
    let backends = if is_large() { &backends()[..1] } else { backends() };
    process::isolated(a_host_without_memory_aborts_nothing, backends, |backend| {
        let device = open(backend);
        assert_works(&device);
        let small = Array::full(&device, [1 << 20], 0, DType::I32);
        assert_eq!(small.to_vec::<i32>().unwrap().len(), 1 << 20);

        HEAP.cap.store(HEAP.live.load(Relaxed) + (1 << 20), Relaxed);
        assert_says(&small.to_vec::<i32>().unwrap_err(), ErrorKind::OutOfMemory, "the host has no room");
        HEAP.cap.store(usize::MAX, Relaxed);

        let room = format!("--as={}", process::status_bytes("VmSize") + (400 << 20));
        assert!(
            Command::new("prlimit").arg(format!("--pid={}", std::process::id())).arg(room).status().unwrap().success()
        );
        let (held, error) = fill(&device, 24 << 20);
        assert_says(&error, ErrorKind::OutOfMemory, "100663296 bytes");
        assert!(!held.is_empty());
        assert_intact(&held);
        assert_works(&device);
    });
}

#[test]
fn a_loop_of_unlike_steps_finds_its_buffers_in_the_pool() {
    let device = Device::cpu();
    let round = || {
        let large = [72 << 20, 96 << 20].map(|bytes| device.runtime().allocate(&[bytes], DType::U8).unwrap());
        drop(large);
        drop(device.runtime().allocate(&[1 << 20], DType::U8).unwrap());
        device.counters().allocations
    };
    assert_eq!([round(), round(), round()], [3; 3]);
}
