//! GGUF files that are written by hand. `tools/exchange_files.py` checks every type against the `gguf` package.
#![cfg(all(feature = "io", feature = "cpu"))]

use gridstride::io::{self, Archive, Format, Metadata};
use gridstride::{Array, DType, Device};

use crate::archives::{assert_says, largest_request};
use crate::common::devices;

fn text(text: &str) -> Vec<u8> {
    [&(text.len() as u64).to_le_bytes(), text.as_bytes()].concat()
}

fn start(arrays: u64, settings: u64) -> Vec<u8> {
    [&b"GGUF\x03\0\0\0"[..], &arrays.to_le_bytes(), &settings.to_le_bytes()].concat()
}

fn list(kind: u8, count: u64) -> Vec<u8> {
    [&[kind, 0, 0, 0][..], &count.to_le_bytes()].concat()
}

fn matrix(name: &str, [rows, columns]: [u64; 2], kind: u8, offset: u64) -> Vec<u8> {
    [
        &text(name)[..],
        &[2, 0, 0, 0],
        &columns.to_le_bytes(),
        &rows.to_le_bytes(),
        &[kind, 0, 0, 0],
        &offset.to_le_bytes(),
    ]
    .concat()
}

/// One block of Q4_0, two floats, and an array of a type that is not supported.
fn file() -> Vec<u8> {
    let settings =
        [text("names"), vec![9, 0, 0, 0], list(8, 2), text("a"), text("é"), text("depth"), vec![1, 0, 0, 0, 0xfe]];
    let arrays = [matrix("small", [1, 32], 2, 0), matrix("plain", [2, 1], 0, 32), matrix("other", [1, 256], 13, 0)];
    let mut bytes = [start(3, 2), settings.concat(), arrays.concat()].concat();
    for part in [
        [vec![0x00, 0x38], (0..16).map(|code| code | (15 - code) << 4).collect()].concat(),
        [1.5_f32, -2.0].map(f32::to_le_bytes).concat(),
    ] {
        bytes.resize(bytes.len().next_multiple_of(32), 0);
        bytes.extend(part);
    }
    bytes
}

#[test]
fn settings_and_arrays_are_read() {
    let mut archive = Archive::from_bytes(file(), Format::Gguf).unwrap();
    assert_eq!(archive.names(), ["small", "plain", "other"]);
    assert_eq!(
        archive.metadata("names"),
        Some(&Metadata::List(["a", "é"].map(|name| Metadata::Text(name.into())).into()))
    );
    assert_eq!((archive.metadata("depth"), archive.metadata("width")), (Some(&Metadata::Integer(-2)), None));
    assert!(archive.is_quantized("small") && !archive.is_quantized("plain") && !archive.is_quantized("other"));
    let want: Vec<_> = (0..16).chain((0..16).rev()).map(|code| (code - 8) as f32 / 2.0).collect();
    for device in devices() {
        assert_eq!(archive.load(device, "small").unwrap().to_vec::<f32>().unwrap(), want);
        assert_eq!(archive.load(device, "plain").unwrap().to_vec::<f32>().unwrap(), [1.5, -2.0]);
        let total =
            Array::ones(device, [32], DType::F32).quantized_matmul(&archive.load_quantized(device, "small").unwrap());
        assert_eq!(total.to_vec::<f32>().unwrap(), [-8.0]);
    }
    let device = &devices()[0];
    assert_says(archive.load(device, "other").unwrap_err(), "array `other`: the type Q5_K is not supported");
    assert_says(archive.load_quantized(device, "plain").unwrap_err(), "it is not quantized");
    assert_says(archive.load_as(device, "small", DType::I32).unwrap_err(), "load as floats");
    assert_says(io::encode(&Array::scalar(device, 1), Format::Gguf).unwrap_err(), "only read");
}

#[test]
fn a_header_that_lies_allocates_nothing() {
    let setting = |value: Vec<u8>| [start(0, 1), text("key"), vec![9, 0, 0, 0], value].concat();
    let array = |shape, kind, offset| [start(1, 0), matrix("w", shape, kind, offset), vec![0; 99]].concat();
    for (bytes, cause) in [
        (start(1 << 40, 0), "claims 1099511627776 arrays"),
        (start(0, u64::MAX), "settings"),
        ([start(0, 1), (1_u64 << 30).to_le_bytes().into()].concat(), "a text of 1073741824 bytes"),
        (setting(list(0, 1 << 21)), "claims 2097152 items"),
        ([setting(list(12, 1 << 14)), vec![0; 1 << 14]].concat(), "cut short"),
        ([start(0, 1), (1_u64 << 19).to_le_bytes().into(), vec![0xff; 1 << 20]].concat(), "unknown type"),
        ([setting(list(12, 1 << 17)), vec![0; 1 << 19]].concat(), "cut short"),
        (array([1, 1], 0, 1), "multiple of 32 bytes"),
        (
            [start(2, 0), matrix("a", [1, 9], 0, 0), matrix("b", [1, 1], 0, 32), vec![0; 99]].concat(),
            "`a` and `b` overlap",
        ),
        (setting(list(9, 1).repeat(99)), "8 levels of lists"),
        (array([1 << 14, 1 << 14], 0, 0), "`w` needs 1073741920 bytes"),
        (array([1 << 62, 32], 8, 0), "does not fit its type"),
        (array([1, 33], 2, 0), "does not fit its type"),
        (array([1, 1], 0, u64::MAX), "cut short"),
        (b"GGUF\0\0\0\x03".into(), "big-endian"),
        (b"GGUF\x01\0\0\0".into(), "not 1"),
    ] {
        let (outcome, largest) = largest_request(|| Archive::from_bytes(bytes, Format::Gguf));
        assert_says(outcome.unwrap_err(), cause);
        assert!(largest <= 1 << 17, "{largest} bytes for {cause:?}");
    }
}

#[test]
fn no_cut_or_changed_byte_panics() {
    let (whole, device) = (file(), Device::cpu());
    for place in 0..whole.len() {
        assert_says(Archive::from_bytes(&whole[..place], Format::Gguf).unwrap_err(), "cut short");
        for byte in [0, 1, 12, 0x80, 0xff] {
            let changed = [&whole[..place], &[byte], &whole[place + 1..]].concat();
            let Ok(mut archive) = Archive::from_bytes(changed, Format::Gguf) else { continue };
            for name in archive.names().to_vec() {
                assert!(archive.load(&device, &name).map_or(true, |array| array.len() <= 2 * whole.len()));
            }
        }
    }
}
