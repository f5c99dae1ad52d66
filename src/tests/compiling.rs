//! The kernels of one evaluation, compiled together.

use super::faulty::{Call, Faulty};
use super::process::{self, Scratch};
use super::{backends, has, open};
use crate::sync::lock;
use crate::{Array, DType, Device};

/// Work with kernels of their own, translated ones and functions of the libraries.
fn work(device: &Device) -> Array {
    let x = Array::uniform(device, [9, 40], 1, DType::F32);
    let scores = (x.sort(1).matmul(&x.t()) * 0.125).tanh().softmax(1);
    scores.cumsum(1).astype(DType::F16).max(0).astype(DType::F32)
}

fn assert_right(got: &Array) {
    super::algorithms::assert_agree(got, &work(&Device::cpu()), "kernels that were compiled together");
}

#[test]
fn every_kernel_is_compiled_before_the_first_launch_and_no_other() {
    for backend in &backends()[1..] {
        let real = Faulty::over(open(backend));
        let [apart, together] = [false, true].map(|together| {
            let mut hardware = real.clone();
            (hardware.info.features.compiles_together, hardware.script) = (together, Default::default());
            let result = work(&hardware.device());
            result.eval().unwrap();
            let mut calls = lock(&hardware.script).calls.clone();
            assert_right(&result);
            calls.retain(|call| [Call::Compile, Call::Launch].contains(call));
            calls
        });
        assert!(together.is_sorted() && !apart.is_sorted(), "{backend}: {together:?}");
        assert_eq!(together.len(), apart.len(), "{backend}");
    }
}

#[cfg(feature = "opencl")]
#[test]
fn a_bundle_is_one_program_that_a_later_process_finds() {
    if process::case().is_some() {
        crate::hal::opencl::OPENS_WITH_BUNDLES.set(true);
        return assert_right(&work(&open("opencl")));
    }
    if !has("opencl") {
        return;
    }
    let folder = Scratch::new("bundles");
    let files_after_a_run = || {
        process::run(
            process::child(a_bundle_is_one_program_that_a_later_process_finds, "").env("GRIDSTRIDE_CACHE", &folder.0),
        );
        let mut files: Vec<_> =
            std::fs::read_dir(&folder.0).unwrap().map(|file| std::fs::read(file.unwrap().path()).unwrap()).collect();
        files.sort();
        files
    };
    let files = files_after_a_run();
    // Each ends in the checksum of its binary.
    assert!(files.len() >= 5 && files.iter().all(|file| file.last_chunk::<8>() == files[0].last_chunk()));
    assert!(files_after_a_run() == files);
}
