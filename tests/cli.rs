//! The `gridstride` command, run as a user runs it.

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

/// The texts are NumPy 2.4's, for the same values in the same types.
#[test]
fn eval_prints_as_numpy_does() {
    let cases = [
        ("sum(ones(3))", "3.0"),
        ("sum(full(1, 1e7))", "1e+07"),
        ("any(ones(2) > 0)", "True"),
        ("zeros((3, 0))", "[]"),
        ("-arange(3) * 6", "[  0  -6 -12]"),
        ("arange(3) > 1", "[False False  True]"),
        ("arange(4) / 4", "[0.   0.25 0.5  0.75]"),
        ("arange(1, 3) / 3", "[0.33333334 0.6666667 ]"),
        ("arange(-1, 2) / 0", "[-inf  nan  inf]"),
        ("arange(3) * 1500.0 + 1", "[1.000e+00 1.501e+03 3.001e+03]"),
        ("full(1, 2.0 ** 87)", "[1.5474251e+26]"),
        ("reshape(arange(8), (2, 2, 2))", "[[[0 1]\n  [2 3]]\n\n [[4 5]\n  [6 7]]]"),
        ("arange(26)", "[ 0  1  2  3  4  5  6  7  8  9 10 11 12 13 14 15 16 17 18 19 20 21 22 23\n 24 25]"),
        ("arange(1001)", "[   0    1    2 ...  998  999 1000]"),
        (
            "reshape(arange(1200), (600, 2))",
            "[[   0    1]\n [   2    3]\n [   4    5]\n ...\n [1194 1195]\n [1196 1197]\n [1198 1199]]",
        ),
    ];
    for (formula, text) in cases {
        assert_eq!(run(0, &["eval", formula, "--device", "cpu"]).0, format!("{text}\n"), "{formula}");
    }
}

#[test]
fn eval_takes_inputs_in_order() {
    let (b, a) = (input("b", "order-b.npy", "arange(3) * 10"), input("a", "order-a.npy", "arange(3)"));
    assert_eq!(run(0, &["eval", "I[0] - a", &b, &a]).0, "[ 0  9 18]\n");
}

#[test]
fn eval_reads_archives_and_tables_with_options() {
    let archive = scratch("weights.npz");
    eval(0, &["arange(2) + 0.0", "-o", &format!("{archive}:fc:1")]);
    let (weights, table) = (format!("w={archive}:fc:1"), format!("x={}", file("sales.csv", "2024;2025\n1.250;980\n")));
    let types = ["--as", "w=int32", "--as", "x=int32"];
    let arguments = [&["x + w", &table, &weights, "--skip-rows", "1", "--decimal", ","][..], &types].concat();
    assert_eq!(eval(0, &arguments).0, "[[1250  981]]\n");

    assert_eq!(eval(0, &["x", &table, "--columns", "x=2025"]).0, "[980.]\n");

    assert_has(&eval(1, &["x", &table]).1, "sales.csv: row 2, column 1: `1.250`");
    assert_has(
        &eval(1, &["w", &format!("w={archive}:fc")]).1,
        "weights.npz: there is no array `fc`; the archive holds `fc:1`",
    );
    assert_has(&eval(1, &["w", &weights, "--as", "v=int32"]).1, "`v`, which is not an input");
    assert_has(&eval(2, &["w", &weights, "--as", "w=int7"]).1, "int7");
}

#[test]
fn eval_warns_where_float32_blurs_a_column() {
    let julian = fixture("julian_dates.csv");
    let (out, err) = eval(0, &["x - 2460310", &julian]);
    assert_eq!(out, "[0.5 0.5 0.5]\n");
    assert!(err.starts_with("warning: ") && err.lines().count() == 1, "{err}");
    for part in ["julian_dates.csv", "column 1 (`jd`)", "--as x=float64"] {
        assert_has(&err, part);
    }
    let kept = eval(0, &["x", &julian, "--as", "x=float64"]);
    assert_eq!(kept, ("[2460310.51 2460310.55 2460310.59]\n".into(), String::new()));
    assert_eq!(eval(0, &["x", &julian, "--as", "x=float32"]).1, "");

    let table = |text: &str| format!("t={}", file("blurred.txt", text));
    let indexed = ",lat,n,lon\n0,48.858371,1,2.294481\n1,48.858372,2,2.294482\n";
    let wide = ["1000.00001 ", "1000.00002 "].map(|cell| cell.repeat(20)).join("\n");
    for (text, columns) in [
        (indexed, "in column 2 (`lat`), column 4 (`lon`); to keep the digits, add --as t=float64"),
        ("# flux jd\n1 2460310.51\n2 2460310.55\n", "in column 2 (`jd`);"),
        ("Title,\n2460310.51,1\n2460310.55,2\n", "in column 1;"),
        (&wide, "column 12 and 8 more;"),
    ] {
        assert_has(&eval(0, &["t", &table(text)]).1, columns);
    }
    assert_eq!(eval(0, &["t", &table(indexed), "--columns", "t=n"]).1, "");
    for text in ["0.1,2460310.51\n0.2,2460310.51\n", "2460310.51\n2470310.55\n", "1700000001\n1700000002\n"] {
        assert_eq!(eval(0, &["t", &table(text)]).1, "", "{text}");
    }
}

#[test]
fn eval_reads_what_savetxt_writes_and_doubts_what_pandas_adds() {
    let sums = eval(0, &["sum(x, axis=1)", &fixture("savetxt_default.txt")]);
    assert_eq!(sums, ("[225.  42. 253.]\n".into(), String::new()));
    assert_has(&eval(1, &["x", &fixture("pandas_default_header.csv")]).1, "could be a header or data");
    assert_has(&eval(1, &["x", &fixture("pandas_filtered.csv")]).1, "could be an index or data");
}

#[test]
fn eval_reads_the_palette_indices_of_the_inputs_that_are_named() {
    let (mask, photo) = (fixture("palette_labels.png"), format!("photo={PHOTO}"));
    assert_eq!(eval(0, &["x[0, :7]", &mask, &photo, "--palette-indices", "x"]).0, "[0 1 2 3 4 0 1]\n");
    assert_eq!(eval(0, &["x[0, 1]", &mask]).0, "[128   0   0]\n");
    assert_has(&eval(1, &["x", &mask, &photo, "--palette-indices", "photo"]).1, "no palette");
    assert_has(&eval(1, &["x", &mask, "--palette-indices", "y"]).1, "`y`, which is not an input");
}

#[test]
fn eval_warns_when_an_image_clamps_integers() {
    let deep = fixture("grey_16_bits.png");
    let warning = |formula, name| eval(0, &[formula, &deep, "-o", &scratch(name)]).1;
    for (formula, name, range) in [
        ("x", "clamped.png", "0 to 65535"),
        ("astype(x, uint32)", "clamped.jpg", "0 to 65535"),
        ("astype(x, int64) // 257 - 1", "clamped.png", "-1 to 254"),
        ("x // 257 + 1", "clamped.png", "1 to 256"),
    ] {
        let err = warning(formula, name);
        assert!(err.starts_with("warning: "), "{err}");
        assert_has(&err, &format!("{name}: integers from {range} were clamped"));
    }
    for (formula, name) in [("x // 257", "fits.png"), ("x > 0", "fits.png"), ("x / 2", "fits.png"), ("x", "fits.npy")] {
        assert_eq!(warning(formula, name), "", "{formula}");
    }
}

#[test]
fn eval_marks_the_place_of_an_error() {
    let (out, err) = run(1, &["eval", "y = ones(3)\ny + width * 2", "--device", "cpu"]);
    assert_eq!(out, "");
    assert!(err.ends_with("\n  y + width * 2\n      ^^^^^\n"), "{err}");
    assert_has(&run(1, &["eval", "ones(3"]).1, "^");
    assert_has(&run(1, &["eval", "x", "x=absent.npy", "--device", "cpu"]).1, "absent.npy");
}

#[test]
fn eval_refuses_an_unknown_extension_before_it_works() {
    let path = scratch("result.xyz");
    assert_has(&run(1, &["eval", "x", "x=absent.npy", "-o", &path]).1, "xyz");
    assert!(!Path::new(&path).exists());
}

#[test]
fn a_closed_pipe_ends_the_command_quietly() {
    for arguments in [&["devices"][..], &["eval", "arange(9)", "--device", "cpu"]] {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let mut child = command(arguments).stdout(writer).stderr(Stdio::piped()).spawn().unwrap();
        let mut err = String::new();
        child.stderr.take().unwrap().read_to_string(&mut err).unwrap();
        assert_eq!(child.wait().unwrap().code(), Some(1));
        assert!(!err.contains("panic") && !err.contains("pipe"), "{err}");
    }
}

fn kernel_count(explanation: &str) -> usize {
    explanation.lines().filter(|line| line.trim_start().starts_with("kernel ")).count()
}

#[test]
fn slices_and_chains_fuse_into_one_kernel() {
    let workloads: Vec<Value> = serde_json::from_str(include_str!("../benches/workloads.json")).unwrap();
    let [x, y, z] = ["x", "y", "z"].map(|name| input(name, &format!("fuse-{name}.npy"), "ones((64, 64))"));
    for name in ["stencil", "chain", "stepped_add"] {
        let formula = workloads.iter().find(|work| work["name"] == name).unwrap()["formula"].as_str().unwrap();
        for &backend in backends() {
            let (out, _) = run(0, &["eval", formula, &x, &y, &z, "--device", backend, "--explain"]);
            assert_eq!(kernel_count(&out), 1, "{name} on {backend}:\n{out}");
        }
    }
}

#[test]
fn explain_shows_the_algorithm_that_add_chose() {
    let (x, row) = (input("x", "add-x.npy", "ones((4, 8))"), input("row", "add-row.npy", "ones(8)"));
    for (formula, algorithm) in [("x + x", "elementwise"), ("x + 1", "scalar"), ("x + row", "broadcast")] {
        for &backend in backends() {
            let (out, _) = run(0, &["eval", formula, &x, &row, "--device", backend, "--explain"]);
            assert_has(&out, &format!("add: {algorithm}"));
        }
    }
}

#[test]
fn source_shows_each_kernel_in_its_language() {
    for (backend, keyword) in
        [("opencl", "get_local_id"), ("wgpu", "@compute")].into_iter().filter(|(name, _)| has(name))
    {
        assert_has(&run(0, &["eval", "arange(4) + 1", "--device", backend, "--explain", "--source"]).0, keyword);
        assert!(!run(0, &["eval", "arange(4) + 1", "--device", backend, "--explain"]).0.contains(keyword));
    }
}

#[test]
fn every_backend_finds_the_edges_of_the_photograph() {
    let formula = "g = mean(x, axis=2); 4 * hypot(g[1:, 1:] - g[1:, :-1], g[1:, 1:] - g[:-1, 1:])";
    let photo = image::open(PHOTO).unwrap().into_rgb8();
    let grey = |x, y| photo.get_pixel(x, y).0.map(f64::from).iter().sum::<f64>() / 3.0;
    let edge = |x, y| 4.0 * (grey(x + 1, y + 1) - grey(x, y + 1)).hypot(grey(x + 1, y + 1) - grey(x + 1, y));

    let pictures = backends().iter().map(|&backend| {
        let path = scratch(&format!("edges-{backend}.png"));
        let (out, _) = run(0, &["eval", formula, &format!("x={PHOTO}"), "-o", &path, "--device", backend, "--explain"]);
        assert_eq!(kernel_count(&out), 1, "{backend}:\n{out}");
        let picture = image::open(path).unwrap().into_luma8();
        assert_eq!(picture.dimensions(), (450, 299));
        picture
    });
    let pictures: Vec<_> = pictures.collect();
    for (x, y, _) in pictures[0].enumerate_pixels() {
        let mut levels = pictures.iter().map(|picture| picture.get_pixel(x, y).0[0]).collect::<Vec<_>>();
        assert!(levels.iter().all(|&level| (f64::from(level) - edge(x, y).min(255.0)).abs() <= 1.0), "({x}, {y})");
        levels.sort_unstable();
        assert!(levels[levels.len() - 1] - levels[0] <= 1, "({x}, {y}): {levels:?}");
    }
}

/// A case that passes, with each field of `changes` put in. A null takes a field out.
fn case(changes: Value) -> Value {
    let mut case = json!({
        "id": "doubling",
        "formula": "x * 2",
        "inputs": {"x": {"dtype": "float32", "shape": [3], "data": [1.5, "inf", "nan"]}},
        "expect": {"dtype": "float32", "shape": [3], "data": [3, "inf", "nan"]},
        "tolerance": 1e-3,
    });
    let fields = case.as_object_mut().unwrap();
    fields.extend(changes.as_object().unwrap().clone());
    fields.retain(|_, value| !value.is_null());
    case
}

fn expecting(data: Value) -> Value {
    case(json!({"expect": {"shape": [3], "data": data}}))
}

#[test]
fn check_passes_right_cases() {
    let cases = [
        case(json!({})),
        expecting(json!([3.002, "inf", "nan"])),
        case(json!({"formula": "x + ones(4)", "expect": null, "error": ["[3]", "[4]"]})),
        case(json!({"formula": "astype(x, float64) * 2", "expect": {"shape": [3], "data": [3, "inf", "nan"]}})),
    ];
    let path = file("right.jsonl", cases.map(|case| case.to_string()).join("\n\n"));
    for &backend in backends() {
        assert_eq!(run(0, &["check", &path, "--device", backend]).0, "4 passed, 0 failed\n");
    }
}

#[test]
fn check_fails_wrong_and_malformed_cases() {
    let bytes = json!({"x": {"dtype": "uint8", "shape": [1], "data": [256]}});
    let mistakes = [
        (expecting(json!([3.004, "inf", "nan"])), "element 0 is 3.0, expected 3.004"),
        (expecting(json!([3, "-inf", "nan"])), "element 1"),
        (expecting(json!([3, "inf", 0])), "element 2"),
        (expecting(json!(["nan", "inf", "nan"])), "element 0"),
        (expecting(json!([3, "inf"])), "2 values for shape [3]"),
        (expecting(json!([3, "inf", "many"])), "not a number"),
        (case(json!({"formula": "x[None] * 2"})), "got shape [1, 3]"),
        (case(json!({"formula": "x > 0"})), "got bool"),
        (case(json!({"formula": "y = absent; astype(x, float64)"})), "absent"),
        (case(json!({"expect": null, "error": []})), "expected an error"),
        (case(json!({"formula": "x + ones(4)", "expect": null, "error": ["[5]"]})), "does not mention"),
        (case(json!({"inputs": bytes, "expect": null, "error": []})), "256 does not fit uint8"),
        (case(json!({"expect": null})), "malformed"),
        (case(json!({"error": []})), "malformed"),
        (case(json!({"tolerance": null})), "tolerance"),
    ];
    for (mistake, reason) in mistakes {
        let path = file("wrong.jsonl", format!("{}\n{mistake}\n", case(json!({"id": "fine"}))));
        let (out, _) = run(1, &["check", &path, "--device", "cpu"]);
        assert!(out.starts_with("doubling") && out.ends_with("\n1 passed, 1 failed\n"), "{out}");
        assert_has(&out, reason);
    }
    let (out, _) = run(1, &["check", &file("cut.jsonl", "\n{\"id\": \"cut"), "--device", "cpu"]);
    assert_has(&out, "cut.jsonl:2: malformed");
}

#[test]
fn check_holds_small_values_to_a_relative_tolerance() {
    let check = |status, got: f64, want: f64, tolerance: Option<f64>, relative: Option<f64>| {
        let case = case(json!({
            "formula": "x",
            "inputs": {"x": {"dtype": "float64", "shape": [3], "data": [got, "inf", "nan"]}},
            "expect": {"shape": [3], "data": [want, "inf", "nan"]},
            "tolerance": tolerance,
            "relative_tolerance": relative,
        }));
        run(status, &["check", &file("relative.jsonl", case), "--device", "cpu"]).0
    };
    for (got, want, tolerance, relative) in [
        (0.0, 5e-25, Some(1e-3), None),
        (-5.004e-25, -5e-25, None, Some(1e-3)),
        (5004.0, 5000.0, None, Some(1e-3)),
        (-0.0, 0.0, None, Some(0.0)),
        (0.5004, 0.5, Some(5e-4), Some(1e-3)),
    ] {
        assert_eq!(check(0, got, want, tolerance, relative), "1 passed, 0 failed\n");
    }
    for (got, want, tolerance, relative, reason) in [
        (0.0, 5e-25, None, Some(1e-3), "expected 5e-25 (1 of 3 differ by more than a relative 1e-3)"),
        (5006.0, 5000.0, None, Some(1e-3), "element 0"),
        (1e-300, 0.0, None, Some(1e6), "element 0"),
        (0.5006, 0.5, Some(1e-3), Some(1e-3), "more than 1e-3 or a relative 1e-3"),
        (0.5004, 0.5, Some(3e-4), Some(1e-3), "more than 3e-4 or a relative 1e-3"),
        (1.0, 1.0, Some(1e-3), Some(-1e-3), "malformed"),
        (1.0, 1.0, Some(-1e-3), Some(1e-3), "malformed"),
        (1.0, 1.0, None, None, "`relative_tolerance`"),
    ] {
        assert_has(&check(1, got, want, tolerance, relative), reason);
    }
}

#[test]
fn check_reads_folders_and_refuses_to_check_nothing() {
    let folder = scratch("folder");
    fs::create_dir_all(&folder).unwrap();
    file("folder/notes.txt", "not cases");
    let empty = file("folder/a.jsonl", "");
    scratch("folder/b.jsonl");
    assert_has(&run(1, &["check", &empty]).1, "no cases");
    assert_has(&run(1, &["check", &folder]).1, "no cases");
    assert_has(&run(1, &["check", &scratch("absent.jsonl")]).1, "absent.jsonl");
    file("folder/a.jsonl", case(json!({})));
    file("folder/b.jsonl", case(json!({})));
    assert_eq!(run(0, &["check", &folder, "--device", "cpu"]).0, "2 passed, 0 failed\n");
}

fn workloads(name: &str) -> String {
    let square = json!({"x": [9, 9], "y": [9, 9]});
    let list = json!([
        {"name": "sum", "class": "stream", "formula": "x[::-1] + y.T", "inputs": {"x": [33, 17], "y": [17, 33]}},
        {"name": "rows", "class": "stream", "formula": "g = x - 1; softmax(g * g)", "inputs": {"x": [5, 70]}},
        {"name": "steps", "class": "latency", "formula": "tanh(x @ y)", "feed_back": 5, "inputs": square},
        {"name": "rows_of", "class": "stream", "formula": "z[i]", "inputs": {"x": [9, 4], "i": [50]},
         "prepare": {"z": "x @ x.T", "i": "astype((i + 1) * 4.5, int32)"}},
        {"name": "root", "class": "stream", "formula": "-sqrt(x + 2)", "inputs": square, "residual": "(result**2 - x - 2) / eps"},
        {"name": "no_root", "class": "broken", "formula": "x", "inputs": square, "residual": "(result**2 - x - 2) / eps"},
        {"name": "product", "class": "dense", "formula": "x @ x", "inputs": {"x": [64, 64]}},
        {"name": "exotic", "class": "other", "formula": "frobnicate(x)", "inputs": square},
        {"name": "vast", "class": "other", "formula": "x + 1", "inputs": {"x": [1 << 20, 1 << 20]}},
        {"name": "noise", "class": "other", "formula": "sum(x - mean(x))", "inputs": square},
        {"name": "broken", "class": "broken", "formula": "x + y", "inputs": {"x": [3], "y": [4]}},
    ]);
    file(name, list)
}

#[test]
fn bench_times_what_it_can_verify_on_every_backend() {
    let (out, _) = run(0, &["bench", "--workloads", &workloads("all.json"), "--only", "stream,steps,other", "--json"]);
    let lines: Vec<Value> = out.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    for &backend in backends() {
        let lines: Vec<_> = lines.iter().filter(|line| line["peer"] == format!("gridstride-{backend}")).collect();
        let statuses: Vec<_> = lines.iter().map(|line| &line["status"]).collect();
        assert_eq!(
            statuses,
            ["ok", "ok", "ok", "ok", "ok", "unsupported", "exceeds limits", "cannot be verified"],
            "{out}"
        );
        assert!(lines[..5].iter().all(|line| line["ms"].as_f64().unwrap() > 0.0 && line["device"].is_string()));
        assert!(lines[5..].iter().all(|line| line["ms"].is_null() && line["reason"].is_string()));
        assert_eq!([&lines[0]["kernels"], &lines[3]["input_bytes"]], [1, 4 * (81 + 50)]);
        assert!(lines[2]["kernels"].as_f64().unwrap() >= 5.0);
    }
}

#[test]
fn bench_prints_tables_explanations_and_errors() {
    let path = workloads("some.json");
    let bench =
        |status, rest: &[&str]| run(status, &[&["bench", "--device", "cpu", "--workloads", &path], rest].concat());
    assert_has(&bench(0, &["--only", "sum"]).0, "GB/s");
    assert_eq!(kernel_count(&bench(0, &["--only", "sum", "--explain"]).0), 1);
    assert_has(&bench(0, &["--only", "product"]).0, "TFLOP/s");
    let (broken, _) = bench(1, &["--only", "broken"]);
    assert!(broken.matches("failed: ").count() == 2 && broken.contains("the residual is"), "{broken}");
    assert_has(&bench(1, &["--only", "sum,typo"]).1, "typo");
    assert_has(&run(1, &["bench", "--workloads", &file("none.json", "[{}]")]).1, "none.json");
}

#[test]
fn check_without_a_file_runs_the_built_in_cases_under_a_description_of_the_device() {
    let (out, _) = run(0, &["check", "--device", "cpu"]);
    assert!(out.starts_with("gridstride ") && out.ends_with(" passed, 0 failed\n"), "{out}");
    assert_has(&out, "driver");
    assert!(out.lines().last().unwrap().split(' ').next().unwrap().parse::<usize>().unwrap() > 60, "{out}");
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

#[test]
fn eval_gives_several_results_apart() {
    let (formula, archive) = ("histogram([0.0, 1.0, 4.0], 2)", scratch("several.npz"));
    assert_eq!(run(0, &["eval", formula, "--all", "--device", "cpu"]).0, "[2 1]\n[0. 2. 4.]\n");
    run(0, &["eval", formula, "--all", "--device", "cpu", "-o", &format!("{archive}:counts,edges")]);
    assert_eq!(run(0, &["eval", "x", &format!("x={archive}:edges"), "--device", "cpu"]).0, "[0. 2. 4.]\n");
    assert_has(&run(1, &["eval", formula, "--all", "--device", "cpu", "-o", &scratch("several.npy")]).1, "only .npz");
    assert_has(&run(1, &["eval", "ones(3)", "--device", "cpu", "-o", &scratch("sound.wav")]).1, "--rate");
    assert_has(&run(1, &["eval", formula, "--device", "cpu"]).1, "--all");
    let loud = ["eval", "[0.5, -3]", "--device", "cpu", "--rate", "8000", "-o", &scratch("sound.wav")];
    assert_has(&run(0, &loud).1, "floats reach 3.0, but full scale is 1");
}
