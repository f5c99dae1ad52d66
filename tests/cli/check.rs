//! `gridstride check`.

use super::*;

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

#[test]
fn check_without_a_file_runs_the_built_in_cases_under_a_description_of_the_device() {
    let (out, _) = run(0, &["check", "--device", "cpu"]);
    assert!(out.starts_with("gridstride ") && out.ends_with(" passed, 0 failed\n"), "{out}");
    assert_has(&out, "driver");
    assert!(out.lines().last().unwrap().split(' ').next().unwrap().parse::<usize>().unwrap() > 60, "{out}");
}
