//! Moving arrays, and one batch on several devices.

use std::sync::{Condvar, Mutex};
use std::time::Duration;

use gridstride::{Array, DType, Device, ErrorKind};

use super::launches::saxpy;
use super::{assert_fails, contexts};
use crate::common::{Random, Storage, assert_same, devices, has_all, upload};

fn rows(count: usize) -> Array {
    Array::arange(&devices()[0], 0, 2 * count, 1, DType::F32).reshape([count, 2])
}

#[test]
fn every_real_type_travels_through_every_backend() {
    for &dtype in DType::ALL.iter().filter(|dtype| !dtype.is_complex()) {
        for shape in [[3, 5], [0, 2]] {
            let values = Random(3).array(&shape, dtype);
            let mut array = Storage::Transposed.view(&devices()[0], &values, dtype);
            for device in [1, 2, 2, 0].map(|place| &devices()[place % devices().len()]) {
                array = array.to_device(device).unwrap();
                assert_eq!((array.device(), array.dtype()), (device, dtype));
            }
            assert_same(&array, &values, dtype.name());
        }
    }
}

#[test]
fn an_arrays_error_does_not_get_lost_on_the_way() {
    let [cpu, _, wgpu] = devices() else { return };
    assert_fails(rows(2).reshape([5]).to_device(wgpu), ErrorKind::Shape, &["reshape"]);
    assert_fails(rows(2).take(&Array::from_slice(cpu, [1], &[7]), 0).to_device(wgpu), ErrorKind::Index, &["take"]);
}

#[test]
fn parts_are_near_equal_and_joined_in_order() {
    if !has_all() {
        return;
    }
    for (count, want) in [(8, &[3, 3, 2][..]), (7, &[3, 2, 2]), (2, &[1, 1]), (1, &[1]), (0, &[0])] {
        let (values, seen) = (Random(4).array(&[count, 2], DType::F32), Mutex::new(Vec::new()));
        let joined = upload(&devices()[2], &values, DType::F32).split_across(devices(), |place, part| {
            assert_eq!(part.device(), &devices()[place]);
            seen.lock().unwrap().push((place, part.shape()[0]));
            Ok(part * 2.0)
        });
        let (joined, mut seen) = (joined.unwrap(), seen.into_inner().unwrap());
        seen.sort_unstable();
        assert_eq!(seen, want.iter().copied().enumerate().collect::<Vec<_>>());
        assert_eq!(joined.device(), &devices()[2]);
        assert_same(&joined, &(values * 2.0), "the joined parts");
    }
}

/// Each part queues a kernel, and reads its result only once the other's is queued too. One after the other, the first
/// would wait in vain.
#[test]
fn the_parts_of_two_devices_overlap_in_time() {
    if !has_all() {
        return;
    }
    let (queued, changed) = (Mutex::new(0), Condvar::new());
    let joined = rows(5).split_across(contexts().iter().map(|context| context.device()), |place, part| {
        let mut y = part.clone();
        saxpy(&contexts()[place], 10.0, &part, &mut y)?;
        let mut count = queued.lock().unwrap();
        *count += 1;
        changed.notify_all();
        let (_count, wait) = changed.wait_timeout_while(count, Duration::from_secs(120), |count| *count < 2).unwrap();
        assert!(!wait.timed_out(), "the other part never started");
        Ok(y)
    });
    assert_eq!(joined.unwrap().to_vec::<f32>().unwrap(), (0..10).map(|k| 11.0 * k as f32).collect::<Vec<_>>());
}

#[test]
fn the_failure_of_one_part_reaches_the_caller() {
    if !has_all() {
        return;
    }
    let failing = |culprit: usize, fault: fn(Array) -> gridstride::Result<Array>| {
        rows(6).split_across(devices(), |place, part| if place == culprit { fault(part) } else { Ok(part) })
    };
    let refusal = |_| Err(gridstride::Error::new(ErrorKind::Limit, "too hot"));
    assert_fails(failing(1, refusal), ErrorKind::Limit, &["split_across: rows 2..4 on opencl:", "too hot"]);
    assert_fails(failing(0, |part| Ok(part.reshape([9]))), ErrorKind::Shape, &["rows 0..2 on cpu:", "reshape"]);
    // Only the device can find this one.
    let late = |part: Array| Ok(part.take(&Array::from_slice(part.device(), [2], &[0, 9]), 0));
    assert_fails(failing(2, late), ErrorKind::Index, &["rows 4..6 on wgpu:", "take"]);
    // A part on the batch's own device is not read on its way, so the result carries this one to its first read.
    assert_fails(failing(0, late).unwrap().to_vec::<f32>(), ErrorKind::Index, &["take"]);
    assert_fails(failing(2, |part| Ok(part.reshape([4]))), ErrorKind::Shape, &["split_across", "[4]"]);

    assert_fails(rows(2).split_across(&[] as &[Device], |_, part| Ok(part)), ErrorKind::Argument, &["one device"]);
    assert_fails(rows(2).sum(..).split_across(devices(), |_, part| Ok(part)), ErrorKind::Shape, &["no first axis"]);
}
