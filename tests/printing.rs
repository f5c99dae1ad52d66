//! Arrays as text. The expected texts are NumPy 2.4's; `tools/compare_printing.py` tries many more against it.

use crate::common::fresh_devices;
use gridstride::half::f16;
use gridstride::{Array, Device, Element, ErrorKind, s};

fn vector<T: Element>(values: &[T]) -> Array {
    Array::from_slice(&Device::cpu(), [values.len()], values)
}

#[test]
fn each_type_shows_the_digits_that_it_has() {
    assert_eq!(vector(&[true, false]).to_string(), "[ True False]");
    assert_eq!(vector(&[i64::MIN, 1]).to_string(), "[-9223372036854775808                    1]");
    assert_eq!(vector(&[0.1, 1.0 / 3.0].map(f16::from_f32)).to_string(), "[0.1    0.3333]");
    assert_eq!(vector(&[0.1, 1.0_f32 / 3.0]).to_string(), "[0.1        0.33333334]");
    assert_eq!(vector(&[0.1, 1.0_f64 / 3.0]).to_string(), "[0.1        0.33333333]");
    assert_eq!(vector(&[1.0_f64 / 3.0]).slice(s![0]).to_string(), "0.3333333333333333");
}

#[test]
fn a_precision_limits_the_decimals() {
    assert_eq!(format!("{:.2}", vector(&[0.5_f32, 2.0 / 3.0, 10.0])), "[ 0.5   0.67 10.  ]");
    assert_eq!(format!("{:.2}", vector(&[1e-6_f32, 2.0 / 3.0])), "[1.00e-06 6.67e-01]");
}

#[test]
fn only_what_is_shown_is_downloaded() {
    let rows = [
        "[[     0      1      2 ...    497    498    499]",
        " [   500    501    502 ...    997    998    999]",
        " [  1000   1001   1002 ...   1497   1498   1499]",
        " ...",
        " [148500 148501 148502 ... 148997 148998 148999]",
        " [149000 149001 149002 ... 149497 149498 149499]",
        " [149500 149501 149502 ... 149997 149998 149999]]",
    ];
    for device in &fresh_devices() {
        let x = Array::from_slice(device, [300, 500], &(0..150_000).collect::<Vec<i32>>());
        let before = device.counters().bytes_downloaded;
        assert_eq!(pollster::block_on(x.to_string_async()).unwrap(), rows.join("\n"));
        assert_eq!(device.counters().bytes_downloaded - before, 6 * 6 * 4, "{}", device.info());
        assert_eq!(x.to_string(), rows.join("\n"));
    }
}

#[test]
fn a_failed_array_shows_its_error() {
    let failed = vector(&[1, 2]).reshape([3]);
    assert_eq!(failed.to_string(), format!("<error: {}>", failed.check().unwrap_err()));
    assert_eq!(pollster::block_on(failed.to_string_async()).unwrap_err().kind(), ErrorKind::Shape);
}
