//! Profiles on disk.

use std::fs;

use super::process::{self, Scratch};
use super::{has, open};
use crate::hal::Tuning;
use crate::{Array, DType, Device};

/// The bits of sums whose order depends on the profile.
fn bits(device: &Device) -> Vec<u32> {
    let x = Array::normal(device, [40, 9000], 1, DType::F32);
    x.eval().unwrap();
    x.matmul(&x.t()).to_vec::<f32>().unwrap().into_iter().map(f32::to_bits).collect()
}

#[test]
fn a_saved_profile_gives_the_same_bits_and_a_damaged_one_is_ignored() {
    if process::case().is_none() {
        let folder = Scratch::new("profiles");
        let mut child = process::child(a_saved_profile_gives_the_same_bits_and_a_damaged_one_is_ignored, "");
        return drop(has("wgpu").then(|| process::run(child.env("GRIDSTRIDE_CACHE", &folder.0))));
    }
    let device = open("wgpu");
    let (usual, usual_bits) = (device.runtime().tuning(), bits(&device));
    let other = Tuning { units: 1, sum_launch: 1e9, ..usual };
    let path = other.save(device.info()).unwrap().unwrap();

    let [first, second] = [(); 2].map(|()| open("wgpu"));
    assert_eq!(first.runtime().tuning(), other);
    assert!(bits(&first) == bits(&second) && bits(&first) != usual_bits);

    let whole = fs::read(&path).unwrap();
    let mut flipped = whole.clone();
    flipped[whole.len() - 20] ^= 1;
    for damaged in [&flipped[..], &whole[..whole.len() - 9], b"", &[255; 4000]] {
        fs::write(&path, damaged).unwrap();
        assert_eq!(open("wgpu").runtime().tuning(), usual);
    }
    assert!(bits(&open("wgpu")) == usual_bits);
}
