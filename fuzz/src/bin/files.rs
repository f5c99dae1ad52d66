//! Reads any bytes as a file. The first byte picks the format and the options, unless the rest starts as GGUF does.
#![no_main]

use gridstride::io::{Archive, Format, ReadOptions};
use gridstride::{DType, Device};

thread_local!(static DEVICE: Device = Device::cpu());

fn read_archive(bytes: &[u8]) {
    let Ok(mut archive) = Archive::from_bytes(bytes, Format::Gguf) else { return };
    for name in archive.names().to_vec() {
        if let Ok(array) = archive.load(&DEVICE.with(Device::clone), &name) {
            assert!(array.check().is_ok() && array.len() <= 2 * bytes.len());
        }
    }
}

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let Some((&choice, bytes)) = input.split_first() else { return };
    if bytes.starts_with(b"GGUF") {
        return read_archive(bytes);
    }
    let mut format = [Format::Npy, Format::Idx, Format::Csv, Format::Tsv][usize::from(choice % 4)];
    let options = match choice / 4 % 8 {
        0 => ReadOptions::new().columns(["b"]),
        1 => ReadOptions::new().columns(["b", "a"]).skip_rows(1),
        2 => ReadOptions::new().skip_rows(1),
        3 => ReadOptions::new().decimal(','),
        4 => ReadOptions::new().dtype(DType::ALL[(usize::from(choice / 32) + bytes.len()) % DType::ALL.len()]),
        5 => {
            format = [format, Format::Wav, Format::Tiff][usize::from(choice / 32 % 3)];
            ReadOptions::new()
        }
        6 => ReadOptions::new().widen(true),
        // Of the reading of images, only this part is the project's own.
        _ => {
            format = Format::Png;
            ReadOptions::new().palette_indices(true)
        }
    };
    // Only compression packs several elements into a byte.
    let is_packed = matches!(format, Format::Png | Format::Tiff) || bytes.starts_with(b"\x1f\x8b");
    match options.decode(&DEVICE.with(Device::clone), bytes, format) {
        Ok(array) => assert!(array.check().is_ok() && (array.len() <= bytes.len() || is_packed)),
        Err(error) => assert!(!error.message().is_empty()),
    }
});
