//! TIFF and WAV files that are damaged or unusual, and the headers of tables. `tools/exchange_files.py` has the usual ones.
#![cfg(all(feature = "io", feature = "cpu"))]

use gridstride::io::{self, Format, ReadOptions, WriteOptions};
use gridstride::{Array, DType, Device, Result};

fn counting() -> Array {
    Array::arange(&Device::cpu(), -40, 40, 1, DType::I16).reshape([2, 8, 5])
}

fn sound() -> Vec<u8> {
    WriteOptions::new().sample_rate(8000).encode(&counting().reshape([-1, 2]), Format::Wav).unwrap()
}

#[track_caller]
fn assert_says<T: std::fmt::Debug>(outcome: Result<T>, cause: &str) {
    let error = outcome.unwrap_err();
    assert!(error.message().contains(cause), "{error}");
}

#[test]
fn a_file_that_is_cut_anywhere_is_refused() {
    let device = Device::cpu();
    for (bytes, format) in [(sound(), Format::Wav), (io::encode(&counting(), Format::Tiff).unwrap(), Format::Tiff)] {
        assert_eq!(io::decode(&device, &bytes, format).unwrap().len(), 80);
        for end in 0..bytes.len() {
            assert!(io::decode(&device, &bytes[..end], format).is_err(), "{format:?} cut at {end}");
        }
    }
}

#[test]
fn a_header_that_lies_is_refused_as_cut_short() {
    let (device, mut wav) = (Device::cpu(), sound());
    wav[40..44].copy_from_slice(&0x7000_0000_u32.to_le_bytes());
    assert_says(io::decode(&device, &wav, Format::Wav), "cut short");

    let tiff = io::encode(&counting(), Format::Tiff).unwrap();
    // An entry is a tag, the type LONG, the count 1 and the value.
    let set = |bytes: &mut [u8], tag: u16, value: u32| {
        let start = [&tag.to_le_bytes()[..], &[4, 0, 1, 0, 0, 0]].concat();
        let entry = bytes.windows(8).position(|window| window == start).unwrap();
        bytes[entry + 8..entry + 12].copy_from_slice(&value.to_le_bytes());
    };
    let (width, strip_start, strip_length) = (256, 273, 279);
    for lies in [
        &[(width, 6)][..],
        &[(width, 60_000_000)],
        &[(width, 60_000_000), (strip_length, 960_000_000)],
        &[(strip_start, 9999)],
    ] {
        let mut bytes = tiff.clone();
        lies.iter().for_each(|&(tag, value)| set(&mut bytes, tag, value));
        assert_says(io::decode(&device, &bytes, Format::Tiff), "cut short");
    }
    assert_eq!(device.counters().bytes_uploaded, 0);
}

#[test]
fn wav_takes_titles_and_the_lengths_of_a_pipe() {
    let (device, plain) = (Device::cpu(), sound());
    let titled = [&plain[..36], b"LIST\x03\0\0\0abc\0", &plain[36..]].concat();
    let piped = [&plain[..4], &[255; 4], &plain[8..40], &[255; 4], &plain[44..]].concat();
    for bytes in [titled, piped] {
        let (samples, rate) = ReadOptions::new().decode_audio(&device, &bytes).unwrap();
        assert_eq!(
            (samples.to_vec::<i16>().unwrap(), samples.shape(), rate),
            ((-40..40).collect(), &[40, 2][..], 8000)
        );
    }
    assert_says(
        io::decode(&device, &[&plain[..4], &[0; 4], &plain[8..40], &[0; 4], &plain[44..]].concat(), Format::Wav),
        "never finished",
    );
    assert_says(io::encode(&counting().ravel(), Format::Wav), "needs a sample rate");
}

#[test]
fn spaced_integers_do_not_read_back_as_thousands() {
    let table = Array::from_slice(&Device::cpu(), [2, 2], &[1, 250, 2, 500]);
    let read = io::decode(&Device::cpu(), &io::encode(&table, Format::Text).unwrap(), Format::Text).unwrap();
    assert_eq!(read.to_vec::<f32>().unwrap(), [1.0, 250.0, 2.0, 500.0]);
}

#[test]
fn names_in_a_header_stay_text() {
    let row = counting().ravel().slice(gridstride::s![..3]).expand_dims(0);
    let header = |names: &[&str], format| WriteOptions::new().header(names.iter().copied()).encode(&row, format);
    assert_eq!(
        header(&["=1+1", "a,\"b\"", "# c"], Format::Csv).unwrap(),
        b"'=1+1,\"a,\"\"b\"\"\",\"# c\"\n-40,-39,-38\n"
    );
    assert_says(header(&["a", "b"], Format::Csv), "a name for each column: 3, not 2");
    assert_says(header(&["a", "b c", "d"], Format::Text), "has a space");
    assert_says(header(&["a", "b", "c"], Format::Npy), "only a table");
}
