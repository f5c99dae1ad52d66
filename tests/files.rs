//! `.npy` and PNG files, and the names of files. NumPy, pandas and Pillow wrote those in `data/files`; `make.py` there or
//! the test says what each holds.
#![cfg(all(feature = "io", feature = "cpu"))]

use std::fs;
use std::path::{Path, PathBuf};

use gridstride::io::{self, Format, ReadOptions};
use gridstride::num_complex::{Complex32, Complex64};
use gridstride::{Array, DType, Device, Element, Error, ErrorKind};

fn fixture(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/data/files").join(name)
}

fn load(name: &str) -> Array {
    io::load(&Device::cpu(), fixture(name)).unwrap()
}

fn empty_folder(name: &str) -> PathBuf {
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join("files").join(name);
    let _ = fs::remove_dir_all(&folder);
    fs::create_dir_all(&folder).unwrap();
    folder
}

fn refusal(bytes: &[u8], format: Format) -> Error {
    io::decode(&Device::cpu(), bytes, format).expect_err("the bytes should be refused")
}

fn npy_with_shape(shape: &str) -> Vec<u8> {
    let header = format!("{{'descr': '<f4', 'fortran_order': False, 'shape': {shape}, }}\n");
    [b"\x93NUMPY\x01\x00", &(header.len() as u16).to_le_bytes()[..], header.as_bytes(), &[0; 8]].concat()
}

#[track_caller]
fn assert_holds<T: Element + PartialEq + std::fmt::Debug>(array: &Array, shape: &[usize], values: &[T]) {
    assert_eq!((array.shape(), array.dtype()), (shape, T::DTYPE));
    assert_eq!(array.to_vec::<T>().unwrap(), values);
}

#[test]
fn npy_is_read_in_every_version_and_order() {
    let quarters: Vec<f32> = (0..24).map(|i| i as f32 / 4.0).collect();
    for name in ["float32.npy", "float32_big_endian_fortran.npy", "version_2.npy", "version_3.npy"] {
        assert_holds(&load(name), &[2, 3, 4], &quarters);
    }
}

#[test]
fn npy_keeps_its_type_and_shape() {
    assert_holds(&load("bool.npy"), &[3], &[true, false, true]);
    assert_holds(&load("uint8.npy"), &[3], &[0_u8, 7, 255]);
    assert_holds(&load("uint32.npy"), &[3], &[0, 7, u32::MAX]);
    assert_holds(&load("int32_scalar.npy"), &[], &[-7]);
    assert_holds::<f32>(&load("empty.npy"), &[3, 0], &[]);
}

#[test]
fn narrow_types_are_widened_without_loss() {
    assert_holds(&load("int8.npy"), &[3], &[-128, 0, 127]);
    assert_holds(&load("int16_big_endian.npy"), &[3], &[-32768, 258, 32767]);
    assert_holds(&load("uint16.npy"), &[3], &[0, 258, 65535]);
    let halves = load("float16.npy").astype(gridstride::DType::F32).to_vec::<f32>().unwrap();
    assert_eq!(halves[..5], [1.5, -65504.0, 1.0 / 16_777_216.0, -1.0 / 16384.0, f32::INFINITY]);
    assert!(halves[5].is_nan());
}

#[test]
fn other_types_are_refused_by_name() {
    let error = refusal(&fs::read(fixture("structured.npy")).unwrap(), Format::Npy);
    assert_eq!(error.kind(), ErrorKind::Type);
    assert!(error.message().contains("structured") && error.message().contains("astype"), "{error}");
}

#[test]
fn complex_numbers_go_only_where_both_parts_fit() {
    let (z, device) = (load("complex64.npy"), Device::cpu());
    assert_eq!(z.to_vec::<Complex32>().unwrap(), [Complex32::I]);
    let read_as = |dtype| ReadOptions::new().dtype(dtype).load(&device, fixture("complex64.npy"));
    assert_eq!(read_as(DType::C128).unwrap().to_vec::<Complex64>().unwrap(), [Complex64::I]);
    for dtype in [DType::F32, DType::I32, DType::Bool] {
        assert!(read_as(dtype).unwrap_err().message().contains("does not fit"));
    }
    for format in [Format::Npy, Format::Npz, Format::Safetensors] {
        let back = io::decode(&device, &io::encode(&(&z + 2), format).unwrap(), format).unwrap();
        assert_eq!(back.to_vec::<Complex32>().unwrap(), [Complex32::new(2.0, 1.0)]);
    }
    for format in [Format::Csv, Format::Png, Format::Tiff, Format::Idx] {
        assert_eq!(io::encode(&z.reshape([1, 1]), format).unwrap_err().kind(), ErrorKind::Type);
    }
}

#[test]
fn npy_is_written_as_numpy_writes_it() {
    // The writers may differ in spaces, in trailing commas and so in the length of the header.
    let parts = |bytes: &[u8]| {
        let (header, data) = bytes[10..].split_at(usize::from(u16::from_le_bytes([bytes[8], bytes[9]])));
        let header = String::from_utf8_lossy(header).replace([' ', '\n'], "").replace(",)", ")").replace(",}", "}");
        (bytes[..8].to_vec(), header, data.to_vec())
    };
    let same = ["float32", "bool", "uint8", "uint32", "int32_scalar", "empty"].map(|name| (name, name));
    for (source, wanted) in same.into_iter().chain([("float32_big_endian_fortran", "float32")]) {
        let ours = io::encode(&load(&format!("{source}.npy")), Format::Npy).unwrap();
        assert_eq!(parts(&ours), parts(&fs::read(fixture(&format!("{wanted}.npy"))).unwrap()), "{source}");
    }
}

#[test]
fn a_header_cannot_claim_more_than_the_file_holds() {
    assert_holds(&io::decode(&Device::cpu(), &npy_with_shape("(2,)"), Format::Npy).unwrap(), &[2], &[0.0_f32; 2]);
    for (shape, cause) in [
        ("(3,)", "needs 12 bytes"),
        ("(1000000, 1000000)", "cut short"),
        ("(4294967296, 4294967296)", "too large"),
        ("(4294967296, 4294967296, 4294967296, 0)", "too large"),
        ("(0xffffffffff, 0xffffffffff)", "too large"),
        ("(-1,)", "negative"),
        (&format!("{}1{}", "(".repeat(2000), ")".repeat(2000)), "no decimal number"),
    ] {
        let error = refusal(&npy_with_shape(shape), Format::Npy);
        assert!(error.message().contains(cause), "{error}");
    }
    assert_eq!(refusal(b"\x93NUMPY\x02\x00\xff\xff\xff\xff{", Format::Npy).kind(), ErrorKind::Limit);
}

#[test]
fn damaged_files_never_panic() {
    for (name, format, trailer) in [("float32.npy", Format::Npy, 0), ("rgb.png", Format::Png, 20)] {
        let bytes = fs::read(fixture(name)).unwrap();
        // A PNG's pixels are complete before its checksums and its last chunk.
        for length in 0..bytes.len() - trailer {
            assert_eq!(refusal(&bytes[..length], format).kind(), ErrorKind::Io, "{name} cut to {length} bytes");
        }
        for (position, byte) in (0..bytes.len()).flat_map(|position| b"\x009(\xff".map(|byte| (position, byte))) {
            let mut damaged = bytes.clone();
            damaged[position] = byte;
            if let Ok(array) = io::decode(&Device::cpu(), &damaged, format) {
                assert!(array.len() <= 24, "{name} grew with byte {position} changed");
            }
        }
    }
}

#[test]
fn png_is_read_and_written_with_each_number_of_channels() {
    let shapes: [&[usize]; 4] = [&[2, 3], &[2, 3, 2], &[2, 3, 3], &[2, 3, 4]];
    for (name, shape) in ["grey.png", "grey_alpha.png", "rgb.png", "rgba.png"].into_iter().zip(shapes) {
        let samples: Vec<u8> = (0..shape.iter().product::<usize>() as u8).map(|i| i * 10).collect();
        assert_holds(&load(name), shape, &samples);
        let written = io::encode(&load(name), Format::Png).unwrap();
        assert_holds(&io::decode(&Device::cpu(), &written, Format::Png).unwrap(), shape, &samples);
    }
}

#[test]
fn palettes_and_other_bit_depths_are_expanded() {
    assert_holds(&load("palette.png"), &[1, 2, 3], &[40_u8, 50, 60, 10, 20, 30]);
    assert_holds(&load("grey_1_bit.png"), &[1, 3], &[255_u8, 0, 255]);
    assert_holds(&load("grey_16_bits.png"), &[1, 3], &[0, 258, 65535]);
}

#[test]
fn an_option_gives_the_indices_of_a_palette() {
    let (device, options) = (Device::cpu(), ReadOptions::new().palette_indices(true));
    let indices = |name| options.load(&device, fixture(name));
    let labels: Vec<u8> = (0..37).flat_map(|_| (0..53).map(|column| column % 5)).collect();
    assert_holds(&indices("palette_labels.png").unwrap(), &[37, 53], &labels);
    assert_holds(&indices("palette.png").unwrap(), &[1, 2], &[1_u8, 0]);
    assert_holds(&options.clone().dtype(DType::I32).load(&device, fixture("palette.png")).unwrap(), &[1, 2], &[1, 0]);
    assert_holds(&indices("grey_16_bits.png").unwrap(), &[1, 3], &[0, 258, 65535]);
    assert!(indices("rgb.png").unwrap_err().message().contains("3 channels and no palette"));

    let bytes = fs::read(fixture("palette_labels.png")).unwrap();
    for position in 0..bytes.len() {
        let mut damaged = bytes.clone();
        damaged[position] ^= 1;
        for bytes in [&damaged, &bytes[..position]] {
            match options.decode(&device, bytes, Format::Png) {
                Ok(array) => assert_holds(&array, &[37, 53], &labels),
                Err(error) => assert_eq!(error.kind(), ErrorKind::Io, "byte {position}"),
            }
        }
    }
}

#[test]
fn text_is_a_table_under_any_name() {
    let (device, folder) = (Device::cpu(), empty_folder("names"));
    let load = |name, bytes: &[u8]| {
        fs::write(folder.join(name), bytes).unwrap();
        io::load(&device, folder.join(name))
    };
    let text = fs::read_to_string(fixture("savetxt_default.txt")).unwrap();
    let values = [85.0_f32, 63.0, 51.0, 26.0, 30.0, 4.0, 7.0, 1.0, 17.0, 81.0, 64.0, 91.0];
    for name in ["x.txt", "x.csv", "x.tsv", "x.DAT", "x.out", "x"] {
        assert_holds(&load(name, text.as_bytes()).unwrap(), &[3, 4], &values);
    }
    let utf16: Vec<u8> = format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    assert_holds(&load("wide.txt", &utf16).unwrap(), &[3, 4], &values);

    let binary = load("binary.dat", b"\0\0\x80?\n1\n").unwrap_err();
    assert!(binary.kind() == ErrorKind::Argument && binary.message().contains(".npy, .npz"), "{binary}");
}

#[test]
fn png_samples_are_rounded_and_clamped() {
    fn written<T: Element>(values: &[T]) -> Vec<u8> {
        let bytes = io::encode(&Array::from_slice(&Device::cpu(), [1, values.len(), 1], values), Format::Png).unwrap();
        io::decode(&Device::cpu(), &bytes, Format::Png).unwrap().to_vec().unwrap()
    }
    assert_eq!(written(&[-3.0, 0.4, 0.6, 254.7, 300.0, f32::NAN, f32::INFINITY]), [0, 0, 1, 255, 255, 0, 255]);
    assert_eq!(written(&[-1, 7, 256]), [0, 7, 255]);
    assert_eq!(written(&[7, u32::MAX]), [7, 255]);
    assert_eq!(written(&[true, false]), [255, 0]);
}

#[test]
fn png_refuses_shapes_that_are_no_picture() {
    for shape in [&[4][..], &[2, 2, 5], &[0, 3], &[1, 2, 2, 3]] {
        let error = io::encode(&Array::zeros(&Device::cpu(), shape, DType::U8), Format::Png).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Shape);
        assert!(error.message().contains(&format!("{shape:?}")), "{error}");
    }
}

#[test]
fn the_extension_names_the_format() {
    assert_eq!(Format::from_path("a.b/photo.PNG").unwrap(), Format::Png);
    assert_eq!(Format::from_path("x.npy").unwrap(), Format::Npy);
    for path in ["x.doc", "npy", ""] {
        assert!(Format::from_path(path).unwrap_err().message().contains(".npy, .npz"));
    }
    let missing = io::load(&Device::cpu(), fixture("missing.npy")).unwrap_err();
    assert_eq!(missing.kind(), ErrorKind::Io);
    assert!(missing.message().contains("missing.npy"), "{missing}");
}

#[test]
fn a_failed_save_leaves_the_old_file_and_nothing_else() {
    let folder = empty_folder("failed_save");
    let path = folder.join("picture.png");
    io::save(&path, &load("rgb.png")).unwrap();
    io::save(&path, &load("grey.png")).unwrap();

    assert!(io::save(&path, &load("uint8.npy")).is_err());
    assert!(io::save(&path, &(load("rgb.png") + load("rgba.png"))).is_err());
    fs::create_dir(folder.join("folder.npy")).unwrap();
    assert_eq!(io::save(folder.join("folder.npy"), &load("uint8.npy")).unwrap_err().kind(), ErrorKind::Io);

    assert_holds(&io::load(&Device::cpu(), &path).unwrap(), &[2, 3], &[0_u8, 10, 20, 30, 40, 50]);
    assert_eq!(fs::read_dir(&folder).unwrap().count(), 2);
}

#[cfg(unix)]
#[test]
fn saving_follows_a_link_and_keeps_permissions() {
    use std::os::unix::fs::{PermissionsExt, symlink};

    let folder = empty_folder("link");
    let (file, link) = (folder.join("file.npy"), folder.join("link.npy"));
    fs::write(&file, "old").unwrap();
    fs::set_permissions(&file, fs::Permissions::from_mode(0o600)).unwrap();
    symlink(&file, &link).unwrap();

    io::save(&link, &load("uint8.npy")).unwrap();
    assert_holds(&io::load(&Device::cpu(), &file).unwrap(), &[3], &[0_u8, 7, 255]);
    assert_eq!(fs::metadata(&file).unwrap().permissions().mode() & 0o777, 0o600);
}
