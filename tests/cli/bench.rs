//! `gridstride bench`.

use super::*;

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
