//! Compiled OpenCL programs on disk.

use std::fs::{self, File};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use super::process::{self, Scratch};
use super::{assert_works, has, open};
use crate::hal::disk_cache::DiskCache;

fn cache(folder: &Scratch, compiler: &str) -> DiskCache {
    DiskCache { folder: folder.0.clone(), extension: "gridstride-cl", compiler: compiler.into(), max_bytes: 1000 }
}

fn files(folder: &Path) -> Vec<PathBuf> {
    fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()).collect()
}

#[test]
fn only_a_whole_file_of_the_same_driver_is_used() {
    let folder = Scratch::new("damage");
    let ours = cache(&folder, "driver 1");
    ours.store("source", b"binary").unwrap();
    assert_eq!(ours.load("source").unwrap(), b"binary");
    assert_eq!((ours.load("other"), cache(&folder, "driver 2").load("source")), (None, None));

    let path = &files(&folder.0)[0];
    let whole = fs::read(path).unwrap();
    for place in 0..whole.len() {
        let mut changed = whole.clone();
        changed[place] ^= 1;
        for damaged in [&changed[..], &whole[..place]] {
            fs::write(path, damaged).unwrap();
            assert_eq!(ours.load("source"), None, "byte {place}");
        }
    }
}

#[test]
fn the_files_used_longest_ago_make_way() {
    let folder = Scratch::new("bound");
    let ours = cache(&folder, "driver");
    fs::write(folder.0.join("notes.txt"), [0; 2000]).unwrap();
    for source in ["a", "b", "c"] {
        ours.store(source, &[0; 300]).unwrap();
        for file in files(&folder.0).into_iter().map(|path| File::open(path).unwrap()) {
            let written: SystemTime = file.metadata().unwrap().modified().unwrap();
            file.set_modified(written - Duration::from_secs(60)).unwrap();
        }
    }
    ours.load("a").unwrap();
    ours.store("d", &[0; 300]).unwrap();
    assert_eq!(["a", "b", "c", "d"].map(|source| ours.load(source).is_some()), [true, false, true, true]);
    assert!(folder.0.join("notes.txt").exists());
}

#[test]
fn writers_at_once_leave_whole_files() {
    let folder = Scratch::new("writers");
    let ours = &cache(&folder, "driver");
    ours.store("source", &[0; 50]).unwrap();
    std::thread::scope(|scope| {
        for writer in 1..=4 {
            scope.spawn(move || {
                for _ in 0..50 {
                    ours.store("source", &[writer; 50]).unwrap();
                    let binary = ours.load("source").unwrap();
                    assert_eq!(binary, [binary[0]; 50]);
                }
            });
        }
    });
    assert_eq!(files(&folder.0).len(), 1);
}

#[test]
fn a_later_process_uses_the_file_or_replaces_it() {
    if process::case().is_some() {
        return assert_works(&open("opencl"));
    }
    if !has("opencl") {
        return;
    }
    let folder = Scratch::new("programs");
    let run = |place: &Path| {
        process::run(process::child(a_later_process_uses_the_file_or_replaces_it, "").env("GRIDSTRIDE_CACHE", place));
    };
    run(&folder.0);
    let [path] = &files(&folder.0)[..] else { panic!("one kernel makes one file") };
    let is_rewritten = || {
        let old = File::open(path).unwrap();
        run(&folder.0);
        old.metadata().unwrap().ino() != fs::metadata(path).unwrap().ino()
    };
    assert!(!is_rewritten());

    // A whole file with a binary that the driver refuses, as after an update that kept the version.
    let contents = String::from_utf8_lossy(&fs::read(path).unwrap()).into_owned();
    let [lengths, compiler, rest] = contents.splitn(3, '\n').collect::<Vec<_>>()[..] else { panic!("{contents}") };
    let source = &rest[..lengths.split(' ').nth(1).unwrap().parse().unwrap()];
    DiskCache { max_bytes: u64::MAX, ..cache(&folder, compiler) }.store(source, &[b'?'; 100]).unwrap();
    assert!(is_rewritten() && files(&folder.0).len() == 1);
    // A folder that cannot be made.
    run(&path.join("below"));
}
