//! `gridstride eval`.

use super::*;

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

#[test]
fn slices_and_chains_fuse_into_one_kernel() {
    let workloads: Vec<Value> = serde_json::from_str(include_str!("../../benches/workloads.json")).unwrap();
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
