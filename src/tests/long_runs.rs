//! Nothing grows with the number of steps, sizes or devices.

use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use super::process::{self, HEAP};
use super::{assert_works, backends, open, planner, sized};
use crate::formula::{Formula, Input};
use crate::{Array, DType, Device, s};

/// The bytes of Rust's heap, and those of the whole process, which include the drivers'.
fn host_memory() -> [usize; 2] {
    [HEAP.live.load(Relaxed), process::status_bytes("VmRSS")]
}

fn assert_flat(what: &str, [heap, resident]: [usize; 2], allowed: [usize; 2]) {
    let now = host_memory();
    let growth = [now[0].saturating_sub(heap), now[1].saturating_sub(resident)];
    println!("\n> {what}: the heap grew by {} bytes, and the process by {}", growth[0], growth[1]);
    assert!(growth[0] <= allowed[0] && growth[1] <= allowed[1], "{what}");
}

#[test]
fn steps_hold_memory_flat_with_reads_and_without() {
    process::isolated(steps_hold_memory_flat_with_reads_and_without, backends(), |backend| {
        let (device, steps) = (open(backend), sized(2000, 1_000_000));
        for reads in [false, true] {
            let mut x = Array::from_slice(&device, [4], &[0, 1, 2, 3]);
            let mut advance = |range: std::ops::Range<usize>| {
                for step in range.clone() {
                    x = x.flip(0) + 1;
                    x.eval().unwrap();
                    if step % 16 == 0 {
                        x.set(s![..1], Array::from_slice(&device, [1], &[step as i32 + 4])).unwrap();
                    }
                    if reads && step % 16 == 8 {
                        assert_eq!(x.slice(s![1]).item::<i32>().unwrap(), step as i32 + 3);
                    }
                }
                // Before any wait, which would hide work that has piled up.
                let queued = host_memory();
                assert_eq!(x.to_vec::<i32>().unwrap(), [0, 1, 2, 3].map(|n| n + range.end as i32));
                let counters = device.counters();
                (
                    queued,
                    [counters.kernels_compiled, counters.allocations, counters.bytes_in_use + counters.bytes_pooled],
                )
            };
            let (_, warm) = advance(0..steps / 5);
            let before = host_memory();
            let (queued, end) = advance(steps / 5..steps);
            assert_eq!(warm, end, "kernels, allocations and bytes on the device");
            assert!(queued[0] < before[0] + (4 << 20), "{queued:?} after {before:?}");
            assert_flat(
                &format!("{backend}, {steps} steps, reads {reads}"),
                before,
                [sized(16 << 10, 256 << 10), 16 << 20],
            );
        }
    });
}

#[test]
fn uploads_wait_for_the_device() {
    process::isolated(uploads_wait_for_the_device, backends(), |backend| {
        let (device, values) = (open(backend), vec![1_u8; 1 << 20]);
        let upload =
            |count| (0..count).for_each(|_| Array::from_slice(&device, [values.len()], &values).check().unwrap());
        upload(20);
        let before = host_memory();
        upload(sized(200, 5000));
        assert_flat(&format!("{backend}, uploads"), before, [64 << 10, 32 << 20]);
    });
}

#[test]
fn closed_devices_leave_nothing() {
    process::isolated(closed_devices_leave_nothing, backends(), |backend| {
        let entries = || ["task", "fd"].map(|list| std::fs::read_dir(format!("/proc/self/{list}")).unwrap().count());
        let cycle = |count| {
            for _ in 0..count {
                let device = open(backend);
                assert_works(&device);
                // Enough to show in the size of the process, with work still queued on it.
                (Array::from_slice(&device, [1 << 21], &vec![1; 1 << 21]) * 2).eval().unwrap();
            }
        };
        cycle(sized(3, 10));
        let (before, (warm, count)) = (host_memory(), (entries(), sized(6, 100)));
        cycle(count);
        // A thread takes a moment to end.
        let ended = (0..1000).any(|_| {
            std::thread::sleep(Duration::from_millis(10));
            entries().iter().zip(warm).all(|(&now, warm)| now <= warm)
        });
        assert!(ended, "threads and files: {:?}, from {warm:?}", entries());
        assert_flat(&format!("{backend}, {count} devices"), before, [1024, 64 << 20]);
    });
}

#[test]
fn one_formula_over_many_sizes_needs_few_kernels() {
    let formula = "y = x[k % 7:k % 7 + k, k % 5:k % 5 + 201 - k] * (k / 8); sum(softmax(y, axis=1) @ y.T + k, axis=0)";
    let formula = Formula::parse(formula).unwrap();
    for &backend in backends() {
        let device = planner(&open(backend));
        let x = Array::zeros(&device, [210, 212], DType::F32);
        x.eval().unwrap();
        for k in 1..=200 {
            formula.evaluate(&device, [("x", Input::from(&x)), ("k", Input::from(k))]).unwrap().eval().unwrap();
        }
        let counters = device.counters();
        println!("> {backend}: {} kernels for {} launches", counters.kernels_compiled, counters.launches);
        assert!(counters.kernels_compiled <= 100 && counters.launches >= 600, "{backend}: {counters:?}");
    }
}

#[test]
fn the_kernel_cache_and_the_pool_have_bounds() {
    let device = Device::cpu();
    let x = Array::from_slice(&device, [1], &[1]);
    let compiles = |number: usize| {
        let before = device.counters().kernels_compiled;
        (0..11).fold(x.clone(), |y, bit| if number >> bit & 1 == 0 { y + &x } else { y - &x }).eval().unwrap();
        device.counters().kernels_compiled > before
    };
    assert!((0..1024).all(compiles) && !compiles(0));
    assert!(compiles(1024) && compiles(1) && !compiles(0), "the kernel that was used longest ago makes way");

    drop((0..5000).map(|_| Array::from_slice(&device, [1], &[1])).collect::<Vec<_>>());
    assert_eq!(device.counters().bytes_pooled, 4096 * 256, "4,096 buffers of the smallest size");
    for mebibytes in 1..=40 {
        drop(device.runtime().allocate(&[mebibytes << 20], DType::U8).unwrap());
        assert!(device.counters().bytes_pooled <= (64 + 40) << 20);
    }
}
