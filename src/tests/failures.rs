//! Calls that fail, devices that are lost, and drivers that are missing.

use std::collections::BTreeSet;
use std::fs;

use super::faulty::{Call, Fault, Faulty, Script};
use super::process::{self, Scratch};
use super::{assert_says, assert_works, backends, has_all, open, without_hanging};
use crate::hal::DryRun;
use crate::sync::lock;
use crate::{Array, Backend, DType, Device, DeviceInfo, Error, ErrorKind, Inventory, Result, s};

/// The errors of two chains of work that share no array, after checking every value that did arrive. The values depend
/// on `seed`, so that those of an earlier run are wrong.
pub(super) fn mixed_program(device: &Device, seed: usize) -> [Vec<Error>; 2] {
    let mut errors = [Vec::new(), Vec::new()];
    let mut judge = |chain: usize, got: Result<Vec<f32>>, want: &[f32]| match got {
        Ok(got) => assert_eq!(got, want, "{} gave wrong values", device.info()),
        Err(error) => errors[chain].push(error),
    };
    let values: Vec<f32> = (1..=144).map(|n| ((n * 7 + seed) % 23 + 1) as f32).collect();
    let keys: Vec<i32> = (0..9).map(|n| (seed + 1 + n * 4 % 9) as i32).collect();

    let x = Array::from_slice(device, [12, 12], &values);
    let sorted = Array::from_slice(device, [9], &keys).sort(0);
    let mut product = x.matmul(&x) + 1;
    let picked = sorted.take(&Array::from_slice(device, [2], &[8, 2]), 0);
    _ = product.eval();
    _ = picked.eval();

    let entry = |n: usize| (0..12).map(|k| values[n / 12 * 12 + k] * values[k * 12 + n % 12]).sum::<f32>() + 1.0;
    let mut want: Vec<f32> = (0..144).map(entry).collect();
    match product.set(s![1..3], x.slice(s![..2])) {
        Ok(()) => want[12..36].copy_from_slice(&values[..24]),
        Err(error) => judge(0, Err(error), &[]),
    }
    let floats = |got: Result<Vec<i32>>| got.map(|got| got.into_iter().map(|value| value as f32).collect());
    let sums = product.sum(1).to_vec_async();
    judge(1, floats(picked.to_vec()), &[(seed + 9) as f32, (seed + 3) as f32]);
    judge(0, pollster::block_on(sums), &want.chunks(12).map(|row| row.iter().sum()).collect::<Vec<_>>());
    judge(1, floats(sorted.to_vec()), &(1..=9).map(|n| (seed + n) as f32).collect::<Vec<_>>());
    judge(0, product.to_vec(), &want);
    errors
}

fn fail_each_call(backend: &str) {
    let faulty = Faulty::over(open(backend));
    assert!(mixed_program(&faulty.device(), 0).iter().all(Vec::is_empty));
    let calls = std::mem::take(&mut lock(&faulty.script).calls);
    assert_eq!(BTreeSet::from_iter(&calls).len(), 5, "the program makes every kind of call");

    for (number, &call) in calls.iter().enumerate() {
        for (kind, fault) in [Fault::AtOnce, Fault::NoRoom, Fault::Late, Fault::Lost].into_iter().enumerate() {
            *lock(&faulty.script) = Script::default();
            lock(&faulty.script).fault = Some((number, fault));
            let (device, seed) = (faulty.device(), 1 + 4 * number + kind);
            let errors = mixed_program(&device, seed);
            let context = format!("{backend}: call {number}, {call:?}, fails {fault:?}: {errors:?}");
            let cause = if fault == Fault::Lost { "was lost" } else { "injected" };
            assert!(errors.iter().flatten().all(|error| error.message().contains(cause)), "{context}");

            let spoilt = errors.iter().filter(|errors| !errors.is_empty()).count();
            let allowed = match (fault, call) {
                (Fault::Lost, _) => 1..=2,
                (Fault::NoRoom, Call::Allocate | Call::Write | Call::Launch) => 0..=0,
                // Until the failure is known, the pool may lend the buffer again.
                (Fault::Late, Call::Allocate) => 1..=2,
                (Fault::Late, _) | (_, Call::Write | Call::Read) => 1..=1,
                // Pending work that fails at once is tried again by the next read.
                _ => 0..=1,
            };
            assert!(allowed.contains(&spoilt), "{context}");
            assert_eq!(device.counters().bytes_in_use, 0, "{context}");
            if fault != Fault::Lost && (fault, call) != (Fault::Late, Call::Compile) {
                assert!(mixed_program(&device, seed + 1000).iter().all(Vec::is_empty), "no recovery from {context}");
            }
        }
    }
}

#[test]
fn any_call_can_fail() {
    for &backend in backends() {
        without_hanging(move || fail_each_call(backend));
    }
}

/// Three calls of a compiled function that writes in place, each with its values or its error.
fn compiled_program(device: &Device, seed: usize) -> Vec<Error> {
    let weights = Array::from_slice(device, [2, 2], &[1.0_f32, 2.0, 3.0, 4.0]);
    let step = crate::compile(|(mut x, row): (Array, Array)| {
        let product = x.matmul(&weights).cumsum(1);
        x.set_dynamic_slice(row, product.sum(0), 0).map(|()| x)
    });
    let call = |turn: usize| {
        let first = (seed + turn) as f32;
        let x = Array::from_slice(device, [2, 2], &[first, 1.0, 0.0, 1.0]);
        let got = step.call((x, Array::from_slice(device, [], &[1]))).and_then(|y| y.to_vec::<f32>());
        got.map(|got| assert_eq!(got, [first, 1.0, first + 6.0, 3.0 * first + 14.0], "{}", device.info())).err()
    };
    (0..3).filter_map(call).collect()
}

#[test]
fn any_call_of_a_compiled_function_can_fail() {
    for &backend in backends() {
        without_hanging(move || {
            let faulty = Faulty::over(open(backend));
            assert!(compiled_program(&faulty.device(), 0).is_empty());
            let calls = std::mem::take(&mut lock(&faulty.script).calls);
            for (number, &call) in calls.iter().enumerate() {
                for (kind, fault) in [Fault::AtOnce, Fault::NoRoom, Fault::Late, Fault::Lost].into_iter().enumerate() {
                    *lock(&faulty.script) = Script::default();
                    lock(&faulty.script).fault = Some((number, fault));
                    let device = faulty.device();
                    let errors = compiled_program(&device, 3 * (1 + 4 * number + kind));
                    let context = format!("{backend}: call {number}, {call:?}, fails {fault:?}: {errors:?}");
                    let cause = if fault == Fault::Lost { "was lost" } else { "injected" };
                    assert!(errors.iter().all(|error| error.message().contains(cause)), "{context}");
                    // The first two calls make and fill the weights, which every turn needs.
                    let lasts = number < 2 || fault == Fault::Lost || (fault, call) == (Fault::Late, Call::Compile);
                    assert!(errors.len() <= 1 || lasts, "no recovery from {context}");
                    assert_eq!(device.counters().bytes_in_use, 0, "{context}");
                }
            }
        });
    }
}

#[test]
fn a_lost_device_says_so_and_another_can_be_opened() {
    for &backend in &backends()[1..] {
        without_hanging(move || {
            let device = open(backend);
            let x = Array::from_slice(&device, [3], &[1, 2, 3]);
            let large = Array::from_slice(&device, [17 << 20], &vec![1_u8; 17 << 20]);
            let doubled = &x * 2;
            doubled.eval().unwrap();
            device.runtime().hardware().lose();
            // OpenCL learns of the failure when it next waits for a batch.
            let error = (0..1000).find_map(|_| (&x * 2).eval().err()).expect("no launch failed");
            let new = Array::from_slice(&device, [1], &[1]);
            let reads = [&x, &doubled, &(&x * 2), &x.sum(..), &new].map(|array| array.to_vec::<i32>().unwrap_err());
            for error in reads.iter().chain(&[error, large.to_vec::<u8>().unwrap_err(), device.wait().unwrap_err()]) {
                assert_says(error, ErrorKind::Device, "was lost");
            }
            assert_works(&open(backend));
        });
    }
}

#[test]
fn missing_drivers_are_explained() {
    if let Some(reasons) = process::case() {
        assert_works(&Device::best().unwrap());
        let inventory = Inventory::scan();
        assert_eq!(inventory.missing().len(), 2, "{inventory:?}");
        for (backend, reason) in [Backend::OpenCl, Backend::Wgpu].into_iter().zip(reasons.split(',')) {
            assert!(
                inventory.missing().iter().any(|(which, why)| *which == backend && why.contains(reason)),
                "{inventory:?}"
            );
            assert_says(&Device::open(&backend.to_string()).unwrap_err(), ErrorKind::Device, reason);
        }
        return;
    }
    if !has_all() {
        return;
    }
    let folder = Scratch::new("drivers");
    let child = |reasons| {
        let mut child = process::child(missing_drivers_are_explained, reasons);
        for name in ["GRIDSTRIDE_DEVICE", "OCL_ICD_FILENAMES", "OPENCL_DYLIB_PATH", "VK_DRIVER_FILES"] {
            child.env_remove(name);
        }
        child
    };
    let without_drivers = [("OCL_ICD_VENDORS", folder.0.clone()), ("VK_ICD_FILENAMES", folder.0.join("none.json"))];
    process::run(child("found no platform,no Vulkan").envs(without_drivers));
    // The search for a library ends at the first file of its name.
    for name in ["libOpenCL.so", "libOpenCL.so.1", "libvulkan.so", "libvulkan.so.1"] {
        fs::write(folder.0.join(name), "").unwrap();
    }
    process::run(child("no OpenCL loader,no Vulkan").env("LD_LIBRARY_PATH", &folder.0));
}

#[test]
fn missing_types_are_refused_by_name_where_they_would_be_made() {
    let info = DeviceInfo::host().without_wide_types();
    let device = Device::new(Box::new(DryRun(info)), crate::ops::built_in());
    let x = Array::ones(&device, [2], DType::F16);
    x.check().unwrap();
    for (array, call, name) in [
        (x.astype(DType::F64), "astype", "float64"),
        (Array::zeros(&device, [0], DType::I64), "zeros", "int64"),
        (Array::arange(&device, 0, 3, 1, DType::I64), "arange", "int64"),
        (Array::linspace(&device, 0.0, 1.0, 3, DType::F64), "linspace", "float64"),
        (Array::from_slice(&device, [1], &[0.5_f64]), "from_slice", "float64"),
    ] {
        let error = array.check().unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Type);
        assert!(error.message().starts_with(&format!("{call}: the type {name} is not supported")), "{error}");
    }
}
