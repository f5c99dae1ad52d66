//! The `gridstride` command, run as a user runs it.

mod bench;
mod check;
mod eval;

use std::fs;
use std::io::Read;
use std::path::Path;
use std::process::{Command, Stdio};

use serde_json::{Value, json};

use crate::common::{backends, has};

const PHOTO: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/examples/data/cat.png");

fn command(arguments: &[&str]) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_gridstride"));
    command.args(arguments).env_remove("GRIDSTRIDE_DEVICE");
    command
}

/// Standard output and standard error, of a run that must end with `status`.
#[track_caller]
fn run(status: i32, arguments: &[&str]) -> (String, String) {
    let output = command(arguments).output().unwrap();
    let (out, err) = (String::from_utf8(output.stdout).unwrap(), String::from_utf8(output.stderr).unwrap());
    assert_eq!(output.status.code(), Some(status), "{arguments:?}\n{out}\n{err}");
    (out, err)
}

#[track_caller]
fn assert_has(text: &str, part: &str) {
    assert!(text.contains(part), "no {part:?} in:\n{text}");
}

/// A path that holds no file yet. Tests run at once, so each uses names of its own.
fn scratch(name: &str) -> String {
    let path = format!("{}/cli-{name}", env!("CARGO_TARGET_TMPDIR"));
    let _ = fs::remove_file(&path);
    path
}

fn file(name: &str, text: impl ToString) -> String {
    let path = scratch(name);
    fs::write(&path, text.to_string()).unwrap();
    path
}

/// `NAME=FILE` for a file that holds the value of `formula`.
fn input(name: &str, file: &str, formula: &str) -> String {
    let path = scratch(file);
    run(0, &["eval", formula, "-o", &path, "--device", "cpu"]);
    format!("{name}={path}")
}

/// `x=FILE` for a file in `data/files`.
fn fixture(name: &str) -> String {
    format!("x={}/tests/data/files/{name}", env!("CARGO_MANIFEST_DIR"))
}

#[track_caller]
fn eval(status: i32, arguments: &[&str]) -> (String, String) {
    run(status, &[&["eval", "--device", "cpu"], arguments].concat())
}

fn kernel_count(explanation: &str) -> usize {
    explanation.lines().filter(|line| line.trim_start().starts_with("kernel ")).count()
}

#[test]
fn wrong_usage_exits_2() {
    let mistakes: [&[&str]; 7] = [
        &[],
        &["frobnicate"],
        &["eval"],
        &["eval", "x", "photo.png"],
        &["tune", "file"],
        &["bench", "--only"],
        &["devices", "--colour"],
    ];
    for arguments in mistakes {
        let (out, err) = run(2, arguments);
        assert!(out.is_empty() && !err.is_empty(), "{arguments:?}");
    }
}

#[test]
fn a_missing_device_is_an_error() {
    let cases = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/cases");
    for device in ["opencl:99", "wgpu:no-such-card", "abacus"] {
        for start in [&["eval", "ones(3)"][..], &["check", cases], &["bench"]] {
            let (out, err) = run(1, &[start, &["--device", device]].concat());
            assert_eq!(out, "");
            assert_has(&err, device.rsplit(':').next().unwrap());
        }
    }
}

#[test]
fn devices_lists_every_backend() {
    let listing: Value = serde_json::from_str(&run(0, &["devices", "--json"]).0).unwrap();
    let (text, _) = run(0, &["devices"]);
    for &backend in backends() {
        let device = listing["devices"].as_array().unwrap().iter().find(|device| device["backend"] == backend);
        let device = device.unwrap_or_else(|| panic!("no {backend} in {listing}"));
        assert!(device["dtypes"].as_array().unwrap().contains(&json!("float32")));
        assert!(device["max_buffer_bytes"].as_u64().unwrap() >= 1 << 27);
        assert_has(&text, &format!("{backend}:{} {}", device["index"], device["name"].as_str().unwrap()));
    }
}

#[test]
fn devices_says_why_a_backend_has_none() {
    let nothing = scratch("no-drivers");
    fs::create_dir_all(&nothing).unwrap();
    let output =
        command(&["devices"]).env("OCL_ICD_VENDORS", &nothing).env_remove("OCL_ICD_FILENAMES").output().unwrap();
    assert!(output.status.success());
    assert_has(&String::from_utf8_lossy(&output.stdout), "opencl has no device: ");
}

#[test]
fn the_cpu_has_nothing_to_tune() {
    assert_has(&run(1, &["tune", "--device", "cpu"]).1, "nothing to tune");
}

#[test]
fn tuning_shows_its_progress_and_keeps_a_profile() {
    if !has("wgpu") {
        return;
    }
    let output = command(&["tune", "--device", "wgpu"]).env("GRIDSTRIDE_CACHE", scratch("cache")).output().unwrap();
    let [out, err] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
    assert_has(&err, "% timing products");
    assert_has(&out, "matmul");
    let (_, place) = out.split_once("The profile is in ").unwrap();
    fs::remove_file(place.split_once(". Delete it").unwrap().0).unwrap();
}
