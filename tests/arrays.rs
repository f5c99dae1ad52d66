//! Errors as values, reads, threads and the choice of a device.

use std::time::Duration;

use crate::common::devices;
use gridstride::ndarray::{Array1, Array2, array};
use gridstride::{Array, DType, Device, DeviceKind, Error, ErrorKind, Inventory, Read, concat, s};

#[test]
fn an_error_keeps_its_operation_shapes_and_line_until_it_is_read() {
    for device in devices() {
        let (a, b) = (Array::ones(device, [2, 3], DType::F32), Array::ones(device, [4], DType::F32));
        let (failed, line) = (&a + &b, line!());
        let later = concat([&a, &failed.slice(s![0]).exp().mean(0).matmul(&a).astype(DType::U8)], 0);
        let mut target = a.clone();
        let errors = [later.check(), later.eval(), later.to_vec::<f32>().map(drop), target.set(s![0], &later)];
        for error in errors.map(Result::unwrap_err) {
            assert_eq!(
                error.to_string(),
                format!("add: shapes [2, 3] and [4] do not broadcast (at {}:{line})", file!())
            );
        }
        assert_eq!(target.sum(..).item::<f32>().unwrap(), 6.0);
    }
}

#[test]
fn bad_arguments_name_their_cause() {
    let device = &devices()[0];
    let x = Array::ones(device, [2, 3], DType::F32);
    let mut bytes = x.astype(DType::U8);
    let updated = |mut target: Array, other| {
        target += other;
        target.check()
    };
    for (result, part) in [
        (x.slice(s![0..5]).check(), "slice: the bound 5"),
        (x.slice(s![0, 0, 0]).check(), "3 indices are too many"),
        (x.reshape([4, -1]).check(), "cannot reshape [2, 3] to [4, -1]"),
        (x.mean([0, -2]).check(), "mean: axis -2 is repeated"),
        ((&x & &x).check(), "does not take float32"),
        (bytes.pow(-1).check(), "-1"),
        (bytes.set(s![0], 256), "256 does not fit in uint8"),
        (bytes.set(s![0], &x), "cannot broadcast [2, 3] to [3]"),
        (Array::from_slice(device, [3], &[1]).check(), "shape [3] does not have 1 elements"),
        (Array::arange(device, 0, 1, 0, DType::I32).check(), "step 0"),
        (concat([] as [Array; 0], 0).check(), "at least one array"),
        ((&x + Array::ones(&Device::cpu(), [3], DType::F32)).check(), "separately opened devices"),
        (updated(x.slice(s![0]), &x), "shape [2, 3] cannot update [3]"),
        (updated(bytes.clone(), &x), "float32 cannot update uint8"),
        (x.to_vec::<i32>().map(drop), "holds float32, not int32"),
        (x.item::<f32>().map(drop), "exactly one element"),
        (x.to_ndarray().map(|_: Array1<f32>| ()), "rank 1"),
    ] {
        let error = result.unwrap_err();
        assert!(error.message().contains(part) && error.location().unwrap().file() == file!(), "{error}");
    }
}

#[test]
fn an_array_past_the_limit_is_refused_and_the_device_goes_on() {
    for device in devices() {
        let huge = Array::ones(device, [1 << 20, 1 << 20], DType::F32) * 2;
        for error in [huge.eval(), huge.sum(..).eval()].map(Result::unwrap_err) {
            assert!(error.kind() == ErrorKind::Limit && error.message().contains("1048576, 1048576"), "{error}");
        }
        assert_eq!(huge.slice(s![5, ..2]).to_vec::<f32>().unwrap(), [2.0, 2.0]);
    }
}

#[test]
fn a_read_starts_at_once_and_needs_no_executor() {
    for device in devices() {
        let mut x = Array::from_ndarray(device, &array![[1, 2], [3, 4]]);
        let mut read: Read<Array2<i32>> = x.to_ndarray_async();
        drop(x.to_vec_async::<i32>());
        x.set(s![0], 0).unwrap();
        let taken = std::thread::spawn(move || {
            loop {
                match read.try_take() {
                    Some(result) => return (result, read.try_take().is_none()),
                    None => std::thread::sleep(Duration::from_millis(1)),
                }
            }
        });
        let (before, once) = taken.join().unwrap();
        assert_eq!((before.unwrap(), once), (array![[1, 2], [3, 4]], true));
        assert_eq!(pollster::block_on(x.sum(..).item_async::<i32>()).unwrap(), 7);
    }
}

#[test]
fn threads_share_a_device_and_pending_work() {
    fn shareable<T: Send + Sync + Clone>() {}
    shareable::<(Array, Device, Error)>();
    for device in devices() {
        let shared = Array::arange(device, 0, 1000, 1, DType::I32) * 3;
        std::thread::scope(|scope| {
            for k in 0..8 {
                let mut mine = shared.clone();
                scope.spawn(move || {
                    for round in 0..20 {
                        mine.set(s![round], k).unwrap();
                        let want: i32 = (0..1000).map(|i| if i <= round { k } else { 3 * i }).sum();
                        assert_eq!(mine.sum(..).item::<i32>().unwrap(), want);
                    }
                });
            }
        });
        assert_eq!(shared.sum(..).item::<i32>().unwrap(), 3 * 999 * 500);
    }
}

#[test]
fn devices_are_ranked_by_kind_and_found_by_index_or_name() {
    let inventory = Inventory::scan();
    let ranking = [DeviceKind::Discrete, DeviceKind::Integrated, DeviceKind::Cpu, DeviceKind::Emulated];
    let ranks: Vec<_> = inventory.devices().map(|info| ranking.iter().position(|&kind| kind == info.kind())).collect();
    assert!(ranks.is_sorted() && ranks.contains(&Some(2)));
    for info in inventory.devices() {
        for part in [info.index().to_string(), info.name().to_uppercase()] {
            assert_eq!(Device::open(&format!("{}:{part}", info.backend())).unwrap().info().name(), info.name());
        }
    }
    assert_eq!(Device::open("cpu:7").unwrap_err().kind(), ErrorKind::Device);
    assert_eq!(Device::open("cuda").unwrap_err().kind(), ErrorKind::Argument);
}
