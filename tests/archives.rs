//! `.npz`, safetensors, IDX and JPEG, loading as another type, and damaged files of each format.
//! `tools/exchange_files.py` checks the same formats against NumPy, Pillow and the safetensors package.
#![cfg(all(feature = "io", feature = "cpu"))]

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;

use crate::common::{Random, assert_same, devices, upload};
use gridstride::io::{self, Archive, Format, ReadOptions};
use gridstride::{Array, DType, Device, Element, Error, ErrorKind};

/// Notes each thread's largest request, to show that no header's claim is allocated.
struct Watchful;

thread_local!(static LARGEST_REQUEST: Cell<usize> = const { Cell::new(0) });

// SAFETY: every call goes on to the system's allocator unchanged.
unsafe impl GlobalAlloc for Watchful {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        LARGEST_REQUEST.set(LARGEST_REQUEST.get().max(layout.size()));
        // SAFETY: the caller keeps the same contract.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        // SAFETY: the caller keeps the same contract.
        unsafe { System.dealloc(pointer, layout) }
    }
}

#[global_allocator]
static ALLOCATOR: Watchful = Watchful;

/// What some work gives, and the most memory that it asked for at once.
pub fn largest_request<T>(work: impl FnOnce() -> T) -> (T, usize) {
    LARGEST_REQUEST.set(0);
    (work(), LARGEST_REQUEST.get())
}

fn encode(array: &Array, format: Format) -> Vec<u8> {
    io::encode(array, format).unwrap()
}

fn vector<T: Element>(values: &[T]) -> Array {
    Array::from_slice(&Device::cpu(), [values.len()], values)
}

fn picture() -> Array {
    Array::from_slice(&Device::cpu(), [4, 6], &(0..24).map(|i| i * 10).collect::<Vec<u8>>())
}

fn safetensors(header: &str, data: &[u8]) -> Vec<u8> {
    [&(header.len() as u64).to_le_bytes(), header.as_bytes(), data].concat()
}

/// Overwrites the bytes at `offset` from the first `marker`.
fn patched(mut bytes: Vec<u8>, marker: &[u8], offset: usize, patch: &[u8]) -> Vec<u8> {
    let start = bytes.windows(marker.len()).position(|window| window == marker).unwrap() + offset;
    bytes[start..start + patch.len()].copy_from_slice(patch);
    bytes
}

#[track_caller]
pub fn assert_says(error: Error, part: &str) {
    assert!(error.message().contains(part), "no {part:?} in: {error}");
}

#[test]
fn archives_keep_every_real_type_on_every_device() {
    for (device, format) in devices().iter().flat_map(|device| [(device, Format::Npz), (device, Format::Safetensors)]) {
        let dtypes: Vec<_> = device.info().dtypes().iter().copied().filter(|dtype| !dtype.is_complex()).collect();
        let values: Vec<_> = dtypes.iter().map(|&dtype| Random(1).array(&[3, 5], dtype)).collect();
        let arrays = dtypes.iter().zip(&values).map(|(&dtype, values)| (dtype.name(), upload(device, values, dtype)));
        let bytes = io::encode_archive(arrays, format).unwrap();

        let mut archive = Archive::from_bytes(bytes, format).unwrap();
        assert_eq!(archive.names().len(), dtypes.len());
        let arrays = archive.load_all(device, &ReadOptions::new().stored_type(true)).unwrap();
        for (&dtype, values) in dtypes.iter().zip(&values) {
            let array = arrays[dtype.name()].clone();
            assert_eq!(array.dtype(), if (dtype, format) == (DType::BF16, Format::Npz) { DType::F32 } else { dtype });
            assert_same(&array, values, dtype.name());
        }
    }
}

#[test]
fn a_missing_or_doubled_name_is_an_error() {
    let (device, x) = (Device::cpu(), picture());
    for format in [Format::Npz, Format::Safetensors] {
        let bytes = io::encode_archive([("a", &x), ("b/c", &x)], format).unwrap();
        assert_says(
            io::decode(&device, &bytes, format).unwrap_err(),
            "name the array to load; the archive holds `a`, `b/c`",
        );
        assert_says(Archive::from_bytes(&bytes, format).unwrap().load(&device, "d").unwrap_err(), "no array `d`");
        assert_says(io::encode_archive([("a", &x), ("a", &x)], format).unwrap_err(), "two arrays");
    }
    assert_says(Archive::from_bytes(b"1,2", Format::Csv).unwrap_err(), "only .npz, .safetensors and .gguf");
}

#[test]
fn an_unsupported_entry_spoils_only_itself() {
    let header = r#"{"small": {"dtype": "F8_E4M3", "shape": [1], "data_offsets": [0, 1]},
        "wide": {"dtype": "U64", "shape": [1], "data_offsets": [1, 9]}}"#;
    let bytes = safetensors(header, &[0, 7, 1, 0, 0, 0, 0, 0, 0]);
    let (device, mut archive) = (Device::cpu(), Archive::from_bytes(bytes, Format::Safetensors).unwrap());
    assert_says(archive.load(&device, "small").unwrap_err(), "array `small`: the type F8_E4M3 is not supported");
    assert_says(archive.load(&device, "wide").unwrap_err(), "uint64 loads only on request");
    assert_eq!(archive.load_as(&device, "wide", DType::I32).unwrap().item::<i32>().unwrap(), 263);
}

#[test]
fn loading_as_another_type_rounds_floats_and_nothing_else() {
    let load = |array: Array, dtype| {
        ReadOptions::new().dtype(dtype).decode(&Device::cpu(), &encode(&array, Format::Npy), Format::Npy)
    };
    let singles = load(vector(&[0.1_f64, f64::NEG_INFINITY]), DType::F32).unwrap();
    assert_eq!(singles.to_vec::<f32>().unwrap(), [0.1, f32::NEG_INFINITY]);
    assert_eq!(load(vector(&[-5_i64, 9]), DType::I32).unwrap().to_vec::<i32>().unwrap(), [-5, 9]);
    assert_eq!(load(vector(&[0.0_f32, 1.0]), DType::Bool).unwrap().to_vec::<bool>().unwrap(), [false, true]);
    assert_says(
        load(vector(&[1, 1_i64 << 31]), DType::I32).unwrap_err(),
        "element 1: 2147483648 does not fit in int32",
    );
    assert_says(load(vector(&[0.5_f32]), DType::U8).unwrap_err(), "0.5 does not fit in uint8");
    assert_says(load(vector(&[1e5_f32]), DType::F16).unwrap_err(), "does not fit in float16");
    assert_says(load(vector(&[2_f64.powi(63)]), DType::I64).unwrap_err(), "does not fit in int64");
}

#[test]
fn idx_is_big_endian() {
    let bytes = [0, 0, 0x0c, 2, 0, 0, 0, 1, 0, 0, 0, 2, 0, 0, 1, 2, 0xff, 0xff, 0xff, 0xfe];
    let array = io::decode(&Device::cpu(), &bytes, Format::Idx).unwrap();
    assert_eq!((array.shape(), array.to_vec::<i32>().unwrap()), (&[1, 2][..], vec![258, -2]));
    assert_eq!(encode(&array, Format::Idx), bytes);
    assert_says(io::encode(&vector(&[true]), Format::Idx).unwrap_err(), "IDX has no bool");
    for (name, format) in [
        ("train-images-idx3-ubyte", Format::Idx),
        ("t10k-labels.idx1-ubyte", Format::Idx),
        ("train-labels-idx1-ubyte.gz", Format::GzippedIdx),
        ("x.IDX.gz", Format::GzippedIdx),
    ] {
        assert_eq!(Format::from_path(name).unwrap(), format);
    }
}

#[test]
fn a_picture_is_read_whatever_its_extension_says() {
    let png = io::decode(&Device::cpu(), &encode(&picture(), Format::Png), Format::Jpeg).unwrap();
    assert_eq!(png.to_vec::<u8>().unwrap(), picture().to_vec::<u8>().unwrap());
    assert_says(io::decode(&Device::cpu(), b"GIF89a", Format::Png).unwrap_err(), "image/gif");
    let with_alpha = Array::zeros(&Device::cpu(), [2, 2, 4], DType::U8);
    assert_says(io::encode(&with_alpha, Format::Jpeg).unwrap_err(), "[2, 2, 4]");
}

#[test]
fn truncated_files_are_refused_and_damaged_ones_never_panic() {
    let device = Device::cpu();
    for format in [Format::Npz, Format::Safetensors, Format::Idx, Format::GzippedIdx, Format::Jpeg] {
        let bytes = encode(&picture(), format);
        assert_eq!(io::decode(&device, &bytes, format).unwrap().shape(), [4, 6]);
        for length in 0..bytes.len() {
            let kind = io::decode(&device, &bytes[..length], format).map(drop).map_err(|error| error.kind());
            assert_eq!(kind, Err(ErrorKind::Io), "{format:?} cut to {length} bytes");
        }
        for (position, byte) in (0..bytes.len()).flat_map(|position| b"\x009\xff".map(|byte| (position, byte))) {
            let mut damaged = bytes.clone();
            damaged[position] = byte;
            LARGEST_REQUEST.set(0);
            drop(io::decode(&device, &damaged, format));
            assert!(LARGEST_REQUEST.get() < 1 << 23, "{format:?} with byte {position} set to {byte}");
        }
    }
}

#[test]
fn what_a_header_claims_is_not_allocated() {
    let npy = patched(encode(&picture(), Format::Npy), b"(4, 6), }", 0, b"(30000, 30000), }");
    let tensor = r#"{"x": {"dtype": "U8", "shape": [900000000], "data_offsets": [0, 900000000]}}"#;
    let side = 30_000_u32.to_be_bytes();
    let mut png = patched(encode(&picture(), Format::Png), b"IHDR", 4, &[side, side].concat());
    let mut checksum = flate2::Crc::new();
    checksum.update(&png[12..29]);
    png[29..33].copy_from_slice(&checksum.sum().to_be_bytes());

    let device = Device::cpu();
    for (bytes, format) in [
        (npy, Format::Npy),
        (patched(encode(&picture(), Format::Npz), b"PK\x01\x02", 20, &[0x30; 8]), Format::Npz),
        (safetensors(tensor, &[0; 8]), Format::Safetensors),
        (90_000_000_u64.to_le_bytes().into(), Format::Safetensors),
        ([[0, 0, 8, 2], side, side].concat(), Format::Idx),
        (png, Format::Png),
        (patched(encode(&picture(), Format::Jpeg), b"\xff\xc0", 5, &[0x75, 0x30, 0x75, 0x30]), Format::Jpeg),
    ] {
        LARGEST_REQUEST.set(0);
        let error = io::decode(&device, &bytes, format).unwrap_err();
        assert!(LARGEST_REQUEST.get() < 1 << 20, "{format:?}: {} bytes", LARGEST_REQUEST.get());
        assert_says(error, if format == Format::Npz { "not a valid .npz file" } else { "cut short" });
    }
}
