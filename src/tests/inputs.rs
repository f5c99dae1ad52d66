//! Formulas and files cost in proportion to their size, up to limits that are found out early.

use std::fs::{self, File};
use std::io::Write;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Instant;

use super::process::{self, HEAP, Scratch};
use super::{assert_says, is_long, sized};
use crate::formula::Formula;
use crate::io::{self, Format, ReadOptions};
use crate::{Array, DType, Device, ErrorKind};

fn npy_header(shape: &str) -> Vec<u8> {
    let text = format!("{{'descr': '|u1', 'fortran_order': False, 'shape': ({shape},)}}");
    [b"\x93NUMPY\x01\x00", &(text.len() as u16).to_le_bytes()[..], text.as_bytes()].concat()
}

fn gzipped(header: &[u8], zeros: usize) -> Vec<u8> {
    let mut packer = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    packer.write_all(&[header, &vec![0; zeros]].concat()).unwrap();
    packer.finish().unwrap()
}

fn zipped(header: &[u8], zeros: usize) -> Vec<u8> {
    let mut packer = zip::ZipWriter::new(std::io::Cursor::new(Vec::new()));
    packer.start_file("x.npy", zip::write::SimpleFileOptions::default().compression_level(Some(1))).unwrap();
    packer.write_all(&[header, &vec![0; zeros]].concat()).unwrap();
    packer.finish().unwrap().into_inner()
}

#[test]
fn what_is_past_a_limit_is_refused_in_little_memory() {
    process::isolated(what_is_past_a_limit_is_refused_in_little_memory, &["alone"], |_| {
        const ROOM: usize = 2 << 20;
        let (device, folder) = (Device::cpu(), Scratch::new("inputs"));
        device.set_memory_limit(Some(1 << 30));
        let tensor = r#"{"x":{"dtype":"U8","shape":[3000000000],"data_offsets":[0,3000000000]}}"#;
        let elements = (ErrorKind::Limit, "limit of 2147483647");
        // Those with a size go on as zeros, which take no room on disk.
        let files = [
            ("a.csv", Vec::new(), 1 << 31, (ErrorKind::Limit, "1073741824 bytes")),
            ("a.png", Vec::new(), 1 << 31, (ErrorKind::Limit, "1073741824 bytes")),
            ("a.npy", npy_header("3000000000"), 1 << 32, elements),
            ("b.npy", npy_header("2000000000"), 1 << 32, (ErrorKind::OutOfMemory, "memory limit of 1073741824")),
            ("c.npy", npy_header("1000000000"), 1 << 32, (ErrorKind::OutOfMemory, "the host has no room")),
            ("a.idx", vec![0, 0, 8, 1, 255, 0, 0, 0], 1 << 32, elements),
            ("a.safetensors", [&(tensor.len() as u64).to_le_bytes(), tensor.as_bytes()].concat(), 1 << 32, elements),
            ("a.idx.gz", gzipped(&[0, 0, 8, 1, 255, 0, 0, 0], 2 * ROOM), 0, elements),
            ("b.idx.gz", gzipped(&[0, 0, 8, 1, 0, 0, 0, 1], 2 * ROOM), 0, (ErrorKind::Io, "holds more")),
            ("a.npz", zipped(&npy_header("3000000000"), 2 * ROOM), 0, elements),
            ("b.npz", zipped(&npy_header("1"), 2 * ROOM), 0, (ErrorKind::Io, "holds more")),
        ];
        let formulas = ["1+".repeat(ROOM), "(".repeat(10_000), "-".repeat(10_000), "[0] * 10 ** 12".into()];

        HEAP.cap.store(HEAP.live.load(Relaxed) + ROOM, Relaxed);
        for (name, start, size, (kind, cause)) in &files {
            let path = folder.0.join(name);
            fs::write(&path, start).unwrap();
            File::options().write(true).open(&path).unwrap().set_len((start.len() as u64).max(*size)).unwrap();
            assert_says(&io::load(&device, path).unwrap_err(), *kind, cause);
        }
        for text in &formulas {
            let result = Formula::parse(text).and_then(|formula| formula.evaluate(&device, [("x", 1)]));
            assert_eq!(result.unwrap_err().kind(), ErrorKind::Limit, "{}", &text[..10]);
        }
        HEAP.cap.store(usize::MAX, Relaxed);
    });
}

/// Reads inputs of a size and of ten times that. Growth by doubling can make a tenfold cost look twentyfold.
fn assert_proportional<T>(name: &str, size: usize, make: impl Fn(usize) -> T, read: impl Fn(&T)) {
    let [(small_bytes, small_time), (bytes, time)] = [size, 10 * size].map(|size| {
        let (input, base) = (make(size), HEAP.live.load(Relaxed));
        HEAP.peak.store(base, Relaxed);
        let times = (0..sized(1, 3)).map(|_| {
            let start = Instant::now();
            read(&input);
            start.elapsed()
        });
        let time = times.min().unwrap();
        (HEAP.peak.load(Relaxed).saturating_sub(base), time)
    });
    let (memory, time) = (bytes as f64 / small_bytes as f64, time.div_duration_f64(small_time));
    println!("\n> {name}: ten times {size} takes {memory:.1} times the memory and {time:.1} times the time");
    assert!(memory <= 21.0 && (time <= 40.0 || !is_long()), "{name}");
}

#[test]
fn cost_grows_in_proportion_to_size() {
    process::isolated(cost_grows_in_proportion_to_size, &["alone"], |_| {
        let device = Device::cpu();
        let x = Array::ones(&device, [3], DType::F32);
        let evaluate =
            |text: &String| Formula::parse(text).unwrap().evaluate(&device, [("x", &x)]).unwrap().eval().unwrap();
        let terms = sized(200, 4000);
        assert_proportional("a sum", terms, |n| "x + ".repeat(n) + "x", evaluate);
        assert_proportional(
            "names",
            terms,
            |n| (0..n).map(|k| format!("v{k} = {k}\n")).collect::<String>() + "x",
            evaluate,
        );
        assert_proportional("a list", terms, |n| format!("sum([{}])", "1.5, ".repeat(n)), evaluate);

        let rows = sized(300, 20_000);
        let table = |options: ReadOptions, works: bool| {
            let device = device.clone();
            move |text: &String| assert_eq!(options.decode(&device, text.as_bytes(), Format::Csv).is_ok(), works)
        };
        let (plain, named) = (ReadOptions::new, || ReadOptions::new().columns(["b"]));
        assert_proportional("a tall table", rows, |n| "1.5,2,3\n".repeat(n), table(plain(), true));
        assert_proportional("a column", rows, |n| "1.5\n".repeat(n), table(plain(), true));
        assert_proportional("a wide table", rows, |n| ("7,".repeat(n) + "1\n").repeat(2), table(plain(), true));
        assert_proportional("a ragged table", rows, |n| "7,".repeat(n) + &"1\n".repeat(n), table(plain(), false));
        assert_proportional("notes", rows, |n| "a,b\n".to_owned() + &"\"x\ny\",1\n".repeat(n), table(named(), true));
        assert_proportional("spaces", rows, |n| "  1.5   2\n".repeat(n), table(plain(), true));
        let comments = |n| "# b\n".repeat(n) + "# a b" + &" c".repeat(n) + "\n1 2" + &" 3".repeat(n);
        assert_proportional("comments", rows, comments, table(named(), true));
        let dates = |n| "2460310.51,".repeat(n) + "1\n" + &"2460310.55,".repeat(n) + "1";
        assert_proportional("blurred columns", rows, dates, table(plain(), true));
        // Both sizes are past the processor's caches and the memory that the allocator keeps.
        let rows = sized(300, 600_000);
        for format in [Format::Npy, Format::Npz, Format::Safetensors, Format::GzippedIdx, Format::Png] {
            let make = |n| io::encode(&Array::ones(&device, [n, 64], DType::U8), format).unwrap();
            let read = |bytes: &Vec<u8>| drop(io::decode(&Device::cpu(), bytes, format).unwrap());
            assert_proportional(&format!("{format:?}"), rows, make, read);
        }
    });
}
