//! What functions make of arguments that they cannot take.
#![cfg(all(feature = "formula", feature = "cpu"))]

use gridstride::formula::Formula;
use gridstride::{Array, DType, Device, Result};

fn evaluate(device: &Device, text: &str) -> Result<Vec<Array>> {
    let results = Formula::parse(text)?
        .evaluate_all(device, [("x", Array::from_slice(device, [2, 2], &[1.0_f32, 2.0, 4.0, 3.0]))])?;
    results.iter().try_for_each(|result| result.astype(DType::F32).to_vec::<f32>().map(drop))?;
    Ok(results)
}

#[test]
fn errors_name_the_function_and_the_cause() {
    for (text, message) in [
        ("nanargmin(where(x > 2, nan, x), 1)", "nanargmin: all the elements of a slice are NaN"),
        ("percentile(x, 101)", "percentile: q must be from 0 to 100"),
        ("average(x, 0, [1, 2, 3])", "average: weights of shape [3]"),
        ("interp(x, [1, 0], [1, 2])", "interp: `xp` is not ascending"),
        ("digitize(x, [0, 2, 1])", "digitize: the edges neither"),
        ("gradient(x, edge_order=2)", "needs over 2 elements"),
        ("repeat(x, [1, -1], 0)", "repeat: a count is negative"),
        ("repeat(x, [2**30, 2**30], 0)", "sum is too large"),
        ("trapezoid(x, dx=[1, 2])", "`dx` is one distance"),
        ("nanmean(x, dtype=int32)", "nanmean: `dtype` must be a float type"),
        ("cross(x, x)", "cross: needs vectors of 3"),
        ("vecdot(x, x[:, :1])", "vecdot: the vectors"),
        ("partition(x, 2)", "kth 2 is out of range"),
        ("bitcast(x, int16)", "bitcast: float32 and int16 differ in size"),
        ("astype(x, int16) + astype(x, uint32)", "no common type"),
        ("astype(x, int8) + 128", "128 does not fit in int8"),
        ("map_coordinates(x, [[0.5]])", "map_coordinates: shape [2, 2] needs coordinates for 2 axes"),
        ("integers(0, 257, 1, 0, uint8)", "integers: the integers from 0 to 256 do not fit"),
        ("bernoulli(1.5, 1, 0)", "bernoulli: the probability 1.5"),
        ("categorical([0, nan], 0)", "categorical: the largest"),
        ("choice(3, 2, 0, False, [1, 0, 0])", "choice: a weight is negative or not finite, or too few"),
        ("choice(3, 4, 0, False)", "choice: cannot draw 4"),
    ] {
        let error = evaluate(&Device::cpu(), text).expect_err(text);
        assert!(error.message().contains(message), "{text}: {error}");
    }
}

/// Each gives a result or an error. A panic fails the test.
#[test]
fn no_function_panics_on_odd_arguments() {
    let (device, manual) = (Device::cpu(), include_str!("../docs/functions.md"));
    let odd = [
        "x",
        "x[:0]",
        "x[0, 0]",
        "x[0] > 1",
        "astype(x[0], int8)",
        "0",
        "-2**63",
        "0xffffffffffffffff",
        "nan",
        "[]",
        "(1, -1)",
    ];
    let (mut calls, mut results) = (0, 0);
    for name in manual.lines().filter_map(|line| Some(line.strip_prefix("| `")?.split_once('(')?.0)) {
        let pairs = odd.iter().flat_map(|a| odd.map(|b| format!("{a}, {b}")));
        let longer = pairs.flat_map(|pair| ["", ", 1", ", x[0]", ", x[:0], 0"].map(|rest| format!("{pair}{rest}")));
        for arguments in odd.map(String::from).into_iter().chain(longer) {
            let text = format!("{name}({arguments})");
            let outcome = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| evaluate(&device, &text)));
            (calls, results) = (calls + 1, results + usize::from(outcome.unwrap_or_else(|_| panic!("{text}")).is_ok()));
        }
    }
    assert!(results > calls / 50, "only {results} of {calls} calls reached a result");
}
