//! Formulas: grammar, meaning, errors and limits. The expected values in the tables are NumPy's.
#![cfg(all(feature = "formula", feature = "cpu"))]

use gridstride::DType::{Bool, F32, I32, U8, U32};
use gridstride::ErrorKind::{Argument, Index, Limit, Shape, Syntax, Type};
use gridstride::formula::{Formula, FormulaError, Input};
use gridstride::{Array, DType, Device, Error, ErrorKind};
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

fn evaluate(text: &str) -> Result<Array, FormulaError> {
    let device = Device::cpu();
    let inputs = [
        ("x", Array::from_slice(&device, [2, 3], &[1.0_f32, 2.0, 3.0, 4.0, 5.0, 6.0])),
        ("n", Array::from_slice(&device, [3], &[7, -3, 0])),
        ("u", Array::from_slice(&device, [2], &[250_u8, 3])),
    ];
    Formula::parse(text)?.evaluate(&device, inputs)
}

/// Each row is a formula, and the type, shape and values of its result.
#[track_caller]
fn assert_values(rows: &[(&str, DType, &[usize], &[f32])]) {
    for &(text, dtype, shape, wanted) in rows {
        let result = evaluate(text).unwrap_or_else(|error| panic!("{text:.80}: {error}"));
        assert_eq!((result.dtype(), result.shape()), (dtype, shape), "{text:.80}");
        let got = result.astype(F32).to_vec::<f32>().unwrap();
        let close = |(got, want): (&f32, &f32)| (got - want).abs() <= 1e-5 * want.abs().max(1.0);
        assert!(got.len() == wanted.len() && got.iter().zip(wanted).all(close), "{text:.80}: {got:?}, not {wanted:?}");
    }
}

/// Each row is a formula, and the kind of its error, a part of the message and the text that it points at.
#[track_caller]
fn assert_errors(rows: &[(&str, ErrorKind, &str, &str)]) {
    for &(text, kind, cause, culprit) in rows {
        let error = evaluate(text).expect_err(text);
        assert!(error.message().contains(cause), "{text:.80}: {error}");
        assert_eq!((error.kind(), &text[error.span()]), (kind, culprit), "{text:.80}: {error}");
    }
}

#[test]
fn numbers_keep_their_digits_and_signs() {
    assert_values(&[
        ("linspace(100000001, 100000009, 4, dtype=int32) - 100000000", I32, &[4], &[1.0, 3.0, 6.0, 9.0]),
        ("x[0] ** full((), -1)", F32, &[3], &[1.0, 0.5, 1.0 / 3.0]),
        ("astype([1.000488281251], float16) > 1", Bool, &[1], &[1.0]),
        ("1 / (-0.0 // 1) < 0", Bool, &[], &[1.0]),
    ]);
    assert_errors(&[
        ("x * [1e40]", Type, "does not fit in float32", "*"),
        ("uniform((3, 2 ** 32), 1)", Limit, "2147483647", "uniform((3, 2 ** 32), 1)"),
    ]);
    assert_eq!(evaluate("y = zeros((1,) * 32); y[zeros(()) == 0] = [1]; y").unwrap_err().kind(), Limit);
}

#[test]
fn operators_have_pythons_precedence() {
    assert_values(&[
        ("-2 ** 2", I32, &[], &[-4.0]),
        ("2 ** 3 ** 2", I32, &[], &[512.0]),
        ("2 ** -1 * 3", F32, &[], &[1.5]),
        ("-2 ** -2 ** 2", F32, &[], &[-0.0625]),
        ("10 - 4 - 3", I32, &[], &[3.0]),
        ("2 + 3 * 4 % 5", I32, &[], &[4.0]),
        ("1 << 2 + 1", I32, &[], &[8.0]),
        ("6 & 3 | 8 ^ 9", I32, &[], &[3.0]),
        ("1 | 2 == 3", Bool, &[], &[1.0]),
        ("~5 + - - 1", I32, &[], &[-5.0]),
        ("(1 < 2) < 2", Bool, &[], &[1.0]),
        ("1 + 2 * 3 ** 2 - 4 // 3 << 1 & 62", I32, &[], &[36.0]),
        ("-x[0] ** 2 + x[1] * 4 / 2 % 3", F32, &[3], &[1.0, -3.0, -9.0]),
        ("+x @ x.T * 2", F32, &[2, 2], &[28.0, 64.0, 64.0, 154.0]),
        ("~(n > 0) & (n != 0) | (n == 7)", Bool, &[3], &[1.0, 1.0, 0.0]),
        ("n << 1 >> 2 ^ 1", I32, &[3], &[2.0, -1.0, 1.0]),
    ]);
}

#[test]
fn literals_are_computed_on_the_host() {
    assert_values(&[
        ("0xfF + 0o17 + 0b11 + 1_000", I32, &[], &[1273.0]),
        ("1. + .5 + 2.5e1 + 1E-1", F32, &[], &[26.6]),
        ("[7 // -2, -7 // 2, 7 % -2, -7 % 2]", I32, &[4], &[-4.0, -4.0, -1.0, 1.0]),
        ("[1 // 0.1, -7.5 // 2, -7.5 % 2, 7.5 % -2]", F32, &[4], &[9.0, -4.0, 0.5, -0.5]),
        ("7 / 2", F32, &[], &[3.5]),
        ("True + True", I32, &[], &[2.0]),
        ("True & False", Bool, &[], &[0.0]),
        ("2 ** 62 // 2 ** 60", I32, &[], &[4.0]),
        ("(-1) ** 1001", I32, &[], &[-1.0]),
        ("(1e10 + 1) - 1e10", F32, &[], &[1.0]),
        ("(sqrt(1e20) + 1) - 1e10", F32, &[], &[1.0]),
        ("[2 <= 2.0, nan != nan, nan >= 0, inf > pi]", Bool, &[4], &[1.0, 1.0, 0.0, 1.0]),
        ("u + (5 + 5)", U8, &[2], &[4.0, 13.0]),
    ]);
}

#[test]
fn lists_and_tuples() {
    assert_values(&[
        ("x * [1, 0, -1]", F32, &[2, 3], &[1.0, 0.0, -3.0, 4.0, 0.0, -6.0]),
        ("[[1, 2], [3, 4.5]]", F32, &[2, 2], &[1.0, 2.0, 3.0, 4.5]),
        ("[sum(x), 1]", F32, &[2], &[21.0, 1.0]),
        ("[1, 2] + [3] * 2", I32, &[4], &[1.0, 2.0, 3.0, 3.0]),
        ("x.shape[::-1]", I32, &[2], &[3.0, 2.0]),
        ("x.shape[-1] * x.ndim + x.size", I32, &[], &[12.0]),
        ("reshape(x, x.shape[1:] + (1, -1))", F32, &[3, 1, 2], &[1.0, 2.0, 3.0, 4.0, 5.0, 6.0]),
        ("x.shape == (2, 3)", Bool, &[], &[1.0]),
        ("s = 3, 2; reshape(x, s)", F32, &[3, 2], &[1.0, 2.0, 3.0, 4.0, 5.0, 6.0]),
        ("[]", F32, &[0], &[]),
    ]);
}

#[test]
fn subscripts() {
    assert_values(&[
        ("x[1]", F32, &[3], &[4.0, 5.0, 6.0]),
        ("x[-1, -1]", F32, &[], &[6.0]),
        ("x[::-1, ::2]", F32, &[2, 2], &[4.0, 6.0, 1.0, 3.0]),
        ("x[..., 1]", F32, &[2], &[2.0, 5.0]),
        ("x[None, :, 1:99]", F32, &[1, 2, 2], &[2.0, 3.0, 5.0, 6.0]),
        ("x[:, 2:0:-1].T", F32, &[2, 2], &[3.0, 6.0, 2.0, 5.0]),
        ("x[0,]", F32, &[3], &[1.0, 2.0, 3.0]),
        ("x[None:1:None][0][1::]", F32, &[2], &[2.0, 3.0]),
        ("x[()]", F32, &[2, 3], &[1.0, 2.0, 3.0, 4.0, 5.0, 6.0]),
        ("k = (1, 2); x[k]", F32, &[], &[6.0]),
        ("n[3:1]", I32, &[0], &[]),
    ]);
}

#[test]
fn statements() {
    assert_values(&[
        ("y = x * 2; y[:, 1::2] = 0; y", F32, &[2, 3], &[2.0, 0.0, 6.0, 8.0, 0.0, 12.0]),
        ("y = x; y[0] = 9; x + y", F32, &[2, 3], &[10.0, 11.0, 12.0, 8.0, 10.0, 12.0]),
        ("y = x * 2; x[...] = 0; y + x", F32, &[2, 3], &[2.0, 4.0, 6.0, 8.0, 10.0, 12.0]),
        ("n[1:] = n[:-1]; n", I32, &[3], &[7.0, 7.0, -3.0]),
        ("x[0] = [7, 8, 9]; x", F32, &[2, 3], &[7.0, 8.0, 9.0, 4.0, 5.0, 6.0]),
        ("x[:, 0] += x[:, 2]; x[1] *= -1; x", F32, &[2, 3], &[4.0, 2.0, 3.0, -10.0, -5.0, -6.0]),
        ("n += 3; n -= 1; n *= 5; n //= 2; n %= 7; n **= 2; n", I32, &[3], &[1.0, 16.0, 25.0]),
        ("n <<= 3; n >>= 1; n |= 1; n &= 29; n ^= 6; n", I32, &[3], &[27.0, 19.0, 7.0]),
        ("x /= 2; x @= x.T; x", F32, &[2, 2], &[3.5, 8.0, 8.0, 19.25]),
        ("n /= 2; n", F32, &[3], &[3.5, -1.5, 0.0]),
        ("pi = 3; pi * n", I32, &[3], &[21.0, -9.0, 0.0]),
        ("\n# scale\ny = (x +  # inside brackets\n  1)\r\n\ny = y \\\n * 2; y[\n0];\n", F32, &[3], &[4.0, 6.0, 8.0]),
    ]);
}

#[test]
fn inputs_by_position() {
    assert_values(&[
        ("I[0] * I[1]", F32, &[2, 3], &[7.0, -6.0, 0.0, 28.0, -15.0, 0.0]),
        ("x = x * 0; I[0] + x", F32, &[2, 3], &[1.0, 2.0, 3.0, 4.0, 5.0, 6.0]),
        ("sumJs(sum(I[j]) * j)", F32, &[], &[510.0]),
        ("prodJs(sumJs(j) + j)", I32, &[], &[60.0]),
        ("j = 10; sumJs(j) + j", I32, &[], &[13.0]),
        ("I = eye(2); I[1] @ x", F32, &[3], &[4.0, 5.0, 6.0]),
    ]);
}

#[test]
fn functions_take_numpys_arguments() {
    assert_values(&[
        ("hypot(x[0], 4)", F32, &[3], &[4.123106, 4.472136, 5.0]),
        ("where(n > 0, n, -1)", I32, &[3], &[7.0, -1.0, -1.0]),
        ("sig(0) + quad(3)", F32, &[], &[9.5]),
        ("leaky_relu(n * 1.0)", F32, &[3], &[7.0, -0.03, 0.0]),
        ("leaky_relu(n * 1.0, slope=0.5)", F32, &[3], &[7.0, -1.5, 0.0]),
        ("clip(n, -1, 5)", I32, &[3], &[5.0, -1.0, 0.0]),
        ("clip(n, min=0)", I32, &[3], &[7.0, 0.0, 0.0]),
        ("clip(n, None, 1)", I32, &[3], &[1.0, -3.0, 0.0]),
        ("round(x[0] / 3, 2)", F32, &[3], &[0.33, 0.67, 1.0]),
        ("round(x[0] * 14, decimals=-1)", F32, &[3], &[10.0, 30.0, 40.0]),
        ("astype(x[0] * 1.5, int32)", I32, &[3], &[1.0, 3.0, 4.0]),
        ("astype(n, 'bool')", Bool, &[3], &[1.0, 1.0, 0.0]),
        ("zeros(2)", F32, &[2], &[0.0, 0.0]),
        ("ones((1, 2), dtype=n.dtype)", I32, &[1, 2], &[1.0, 1.0]),
        ("full([2], 7)", I32, &[2], &[7.0, 7.0]),
        ("full((2, 3), n, float32)", F32, &[2, 3], &[7.0, -3.0, 0.0, 7.0, -3.0, 0.0]),
        ("arange(3)", I32, &[3], &[0.0, 1.0, 2.0]),
        ("arange(1, 2, 0.25)", F32, &[4], &[1.0, 1.25, 1.5, 1.75]),
        ("arange(5, 0, step=-2, dtype=float32)", F32, &[3], &[5.0, 3.0, 1.0]),
        ("linspace(0, 1, 3)", F32, &[3], &[0.0, 0.5, 1.0]),
        ("linspace(0, 1, num=4, endpoint=False)", F32, &[4], &[0.0, 0.25, 0.5, 0.75]),
        ("linspace(min(x), max(x), 3)", F32, &[3], &[1.0, 3.5, 6.0]),
        ("linspace(0, [2, 4], 2, False)", F32, &[2, 2], &[0.0, 0.0, 1.0, 2.0]),
        ("eye(2, 3, k=1)", F32, &[2, 3], &[0.0, 1.0, 0.0, 0.0, 0.0, 1.0]),
        ("reshape(x, -1)", F32, &[6], &[1.0, 2.0, 3.0, 4.0, 5.0, 6.0]),
        ("permute_dims(x, [1, 0])", F32, &[3, 2], &[1.0, 4.0, 2.0, 5.0, 3.0, 6.0]),
        ("flip(x)", F32, &[2, 3], &[6.0, 5.0, 4.0, 3.0, 2.0, 1.0]),
        ("flip(x, axis=0)", F32, &[2, 3], &[4.0, 5.0, 6.0, 1.0, 2.0, 3.0]),
        ("broadcast_to(n, (2, 3))", I32, &[2, 3], &[7.0, -3.0, 0.0, 7.0, -3.0, 0.0]),
        ("expand_dims(n, (0, -1))", I32, &[1, 3, 1], &[7.0, -3.0, 0.0]),
        ("squeeze(x[None, :1])", F32, &[3], &[1.0, 2.0, 3.0]),
        ("squeeze(x[None, :1], axis=1)", F32, &[1, 3], &[1.0, 2.0, 3.0]),
        ("diagonal(x, 1)", F32, &[2], &[2.0, 6.0]),
        ("diagonal(x, offset=-1, axis1=1, axis2=0)", F32, &[2], &[2.0, 6.0]),
        ("concat([x, x[:1]])", F32, &[3, 3], &[1.0, 2.0, 3.0, 4.0, 5.0, 6.0, 1.0, 2.0, 3.0]),
        ("concat((x, x[:, :1]), axis=-1)", F32, &[2, 4], &[1.0, 2.0, 3.0, 1.0, 4.0, 5.0, 6.0, 4.0]),
        ("concat([x, x[0]], axis=None)", F32, &[9], &[1.0, 2.0, 3.0, 4.0, 5.0, 6.0, 1.0, 2.0, 3.0]),
        ("stack([n, n * 2], 1)", I32, &[3, 2], &[7.0, 14.0, -3.0, -6.0, 0.0, 0.0]),
        ("sum(x)", F32, &[], &[21.0]),
        ("sum(x, 0)", F32, &[3], &[5.0, 7.0, 9.0]),
        ("sum(u, dtype=uint8)", U8, &[], &[253.0]),
        ("prod(x, axis=(0, 1), keepdims=True)", F32, &[1, 1], &[720.0]),
        ("mean(x, axis=None)", F32, &[], &[3.5]),
        ("var(x, axis=1, ddof=1)", F32, &[2], &[1.0, 1.0]),
        ("std(x, 0)", F32, &[3], &[1.5, 1.5, 1.5]),
        ("min(x, axis=-1)", F32, &[2], &[1.0, 4.0]),
        ("max(n, keepdims=True)", I32, &[1], &[7.0]),
        ("argmin(n)", I32, &[], &[1.0]),
        ("argmax(x, axis=1)", I32, &[2], &[2.0, 2.0]),
        ("any(x > 5, axis=1)", Bool, &[2], &[0.0, 1.0]),
        ("all(n)", Bool, &[], &[0.0]),
        ("logsumexp(x, axis=1)", F32, &[2], &[3.407606, 6.407606]),
        ("softmax(x)[0]", F32, &[3], &[0.09003057, 0.2447285, 0.665241]),
        ("softmax(x, axis=None)[1]", F32, &[3], &[0.08576079, 0.233122, 0.6336913]),
        ("log_softmax(x, 0)[0]", F32, &[3], &[-3.048587, -3.048587, -3.048587]),
        ("matmul(x, x[0])", F32, &[2], &[14.0, 32.0]),
        ("dot(n, n)", I32, &[], &[58.0]),
    ]);
}

#[test]
fn number_rules_that_differ_from_pythons() {
    assert_values(&[
        ("[7 // 0, 7 % 0]", I32, &[2], &[0.0, 0.0]),
        ("1 / 0 == inf", Bool, &[], &[1.0]),
        ("u + [10, 1]", U8, &[2], &[4.0, 4.0]),
        ("astype(u, uint32) + [1, 2]", U32, &[2], &[251.0, 5.0]),
        ("I[-1]", U8, &[2], &[250.0, 3.0]),
    ]);
}

#[test]
fn numbers_as_inputs_act_as_literals() {
    let device = Device::cpu();
    let formula = Formula::parse("where(on, sum(u + k, axis=axis, dtype=uint8), 0) * scale").unwrap();
    let u = Array::from_slice(&device, [2, 1], &[250_u8, 3]);
    for (k, wanted) in [(1_i64, [125.5, 2.0]), (10, [2.0, 6.5])] {
        let inputs: [(&str, Input); 5] =
            [("u", (&u).into()), ("k", k.into()), ("axis", 1.into()), ("scale", 0.5.into()), ("on", true.into())];
        assert_eq!(formula.evaluate(&device, inputs).unwrap().to_vec::<f32>().unwrap(), wanted);
    }
    let twice = formula.evaluate(&device, [("k", 1), ("k", 2)]).unwrap_err();
    assert!(twice.message().contains("two inputs are named `k`"), "{twice}");
}

#[test]
fn the_result_is_pending_and_the_future_is_send() {
    fn send<T: Send>(future: T) -> T {
        future
    }
    let device = Device::open("cpu").unwrap();
    let x = Array::from_slice(&device, [2], &[1.0_f32, 2.0]);
    let formula = Formula::parse("y = x * 2; square(y) + x").unwrap();
    let result = pollster::block_on(send(formula.evaluate_async(&device, [("x", &x)]))).unwrap();
    assert_eq!(result.explain().unwrap().kernels().len(), 1);
    assert_eq!(result.to_vec::<f32>().unwrap(), [5.0, 18.0]);
}

#[test]
fn assignment_writes_in_place_unless_the_caller_holds_the_array() {
    let device = Device::open("cpu").unwrap();
    let formula = Formula::parse("y = x; row = y[0] + 1; y[1] = row; y[2] += 5; y").unwrap();
    let x = Array::from_slice(&device, [1000, 100], &vec![1.0_f32; 100_000]);
    let first_column = |array: &Array| array.slice(gridstride::s![..4, 0]).to_vec::<f32>().unwrap();

    let copy = formula.evaluate(&device, [("x", &x)]).unwrap();
    assert_eq!(first_column(&copy), [1.0, 2.0, 6.0, 1.0]);
    assert_eq!(first_column(&x), [1.0; 4]);

    let before = device.counters().bytes_written;
    let updated = formula.evaluate(&device, [("x", x)]).unwrap();
    updated.eval().unwrap();
    assert!(device.counters().bytes_written - before <= 4 * 400, "two rows, each through a temporary");
    assert_eq!(first_column(&updated), [1.0, 2.0, 6.0, 1.0]);
}

#[test]
fn syntax_errors_point_at_their_cause() {
    assert_errors(&[
        ("", Syntax, "expected a value, found the end of the formula", ""),
        ("x +\n1", Syntax, "the end of the line", "\n"),
        ("(x + 1", Syntax, "expected `,` or `)`", ""),
        ("x + 1)", Syntax, "expected an operator", ")"),
        ("x * * 2", Syntax, "expected a value", "*"),
        ("2x", Syntax, "not a number", "2x"),
        ("99999999999999999999", Syntax, "64 bits", "99999999999999999999"),
        ("x × 2", Syntax, "unexpected character", "×"),
        ("astype(x, 'int32)", Syntax, "never closed", "'int32)"),
        ("0 < x + 1 <= 5", Syntax, "chained", "<="),
        ("x > 1 & x < 5", Syntax, "chained", "<"),
        ("x and x", Syntax, "use `&`", "and"),
        ("x.sum()", Syntax, "sum(x)", "sum"),
        ("x[]", Syntax, "needs an index", "[]"),
        ("x[1:2:3:4]", Syntax, "expected `,` or `]`", ":"),
        ("y = x", Syntax, "last statement", "y"),
        ("x\n+ 1", Syntax, "never used", "x"),
        ("x + 1 = 2; x", Syntax, "can be assigned", "x + 1"),
        ("x[0][1] = 2; x", Syntax, "one subscript", "x[0][1]"),
        ("a = b = x; a", Syntax, "only one `=`", "="),
        ("sum(axis=0, x)", Syntax, "keyword", "x"),
        ("sumJs(1, 2)", Syntax, "one argument", "sumJs(1, 2)"),
    ]);
}

#[test]
fn evaluation_errors_point_at_their_cause() {
    assert_errors(&[
        ("x + yy", Argument, "unknown name `yy`", "yy"),
        ("yy[0] = 1; x", Argument, "unknown name `yy`", "yy[0]"),
        ("1 + foo(x, k=1)", Argument, "unknown function `foo`", "foo(x, k=1)"),
        ("exp(x - u) * 2", Shape, "[2, 3] and [2]", "-"),
        ("x[0] = u; x", Shape, "[2]", "x[0]"),
        ("[[1, 2], [3]]", Shape, "[1]", "[[1, 2], [3]]"),
        ("x[2] + 1", Index, "2", "[2]"),
        ("x.shape[2]", Index, "out of range", "[2]"),
        ("I[3]", Index, "number of inputs is 3", "I[3]"),
        ("x[[0, 1], [1, 2, 0]]", Shape, "[2] and [3]", "[[0, 1], [1, 2, 0]]"),
        ("sqr(x)", Argument, "did you mean `sqrt`?", "sqr(x)"),
        ("nan_mean(x)", Argument, "did you mean `nanmean`?", "nan_mean(x)"),
        ("gard(x, x)", Argument, "did you mean `grad`?", "gard(x, x)"),
        ("total = x; totl", Argument, "did you mean `total`?", "totl"),
        ("flaot32", Argument, "did you mean `float32`?", "flaot32"),
        ("finfo(x).esp", Argument, "did you mean `eps`?", "esp"),
        ("a, b = n; a", Shape, "cannot assign 3 items to 2 names", "a, b"),
        ("a, b = 1; a", Type, "has no items", "a, b"),
        ("len(2)", Shape, "no length", "len(2)"),
        ("int(nan)", Argument, "does not fit", "int(nan)"),
        ("int(x)", Shape, "exactly one element", "int(x)"),
        ("grad(x * float(x[0, 0]), x)", ErrorKind::Derivative, "stop_gradient", "float(x[0, 0])"),
        ("x[0.5]", Type, "the float 0.5", "[0.5]"),
        ("x.real", Type, "no attribute", "real"),
        ("u + [1, 300]", Type, "300", "+"),
        ("1.5 & 1", Type, "floats", "&"),
        ("[1] - [2]", Type, "a list and a list", "-"),
        ("float32", Type, "expected an array", "float32"),
        ("2 ** 64", Limit, "overflows", "**"),
        ("1 << 9999", Limit, "overflows", "<<"),
        ("1 >> -1", Argument, "negative", ">>"),
        ("sum(x, axes=0)", Argument, "no argument `axes`", "sum(x, axes=0)"),
        ("sum(x, 0, axis=0)", Argument, "twice", "sum(x, 0, axis=0)"),
        ("max(x, 0, 1)", Argument, "by position", "max(x, 0, 1)"),
        ("sum(x, axis=0.5)", Type, "sum, argument `axis`", "sum(x, axis=0.5)"),
        ("var(x, dtype=int32)", Type, "float type", "var(x, dtype=int32)"),
        ("reshape(x)", Argument, "needs the argument `shape`", "reshape(x)"),
        ("zeros(-1)", Argument, "negative", "zeros(-1)"),
        ("exp(x, out=x)", Argument, "no keyword", "exp(x, out=x)"),
    ]);
    for (text, cause) in [("u + 300", "300"), ("x[::0]", "step"), ("x.shape[::0]", "step"), ("exp(x, x)", "exp")] {
        assert!(evaluate(text).unwrap_err().message().contains(cause), "{text}");
    }
}

#[test]
fn errors_name_the_line_and_column() {
    let error = evaluate("é = 1\nü = é + oops; ü").unwrap_err();
    assert_eq!(error.to_string(), "unknown name `oops` (line 2, column 9)");
    assert_eq!(Error::from(error.clone()).message(), error.to_string());
}

#[test]
fn long_flat_formulas_work() {
    assert_values(&[
        (&format!("n{}", " + n".repeat(9_999)), I32, &[3], &[70_000.0, -30_000.0, 0.0]),
        (&format!("{}n", "n += 1\n".repeat(10_000)), I32, &[3], &[10_007.0, 9_997.0, 10_000.0]),
        (&format!("n{}", "[::-1].T".repeat(10_001)), I32, &[3], &[0.0, -3.0, 7.0]),
        (&format!("sum([{}])", "1,".repeat(50_000)), I32, &[], &[50_000.0]),
    ]);
}

#[test]
fn nesting_works_up_to_its_limit() {
    let nested = |open: &str, close: &str, depth| format!("{}1{}", open.repeat(depth), close.repeat(depth));
    for (open, close, deepest) in
        [("(", ")", 256), ("-", "", 256), ("1 ** ", "", 256), ("abs(", ")", 256), ("0 + 1 * (", ")", 85)]
    {
        let one = evaluate(&nested(open, close, deepest)).unwrap();
        assert_eq!(one.astype(F32).item::<f32>().unwrap(), 1.0, "{open}");
        for depth in [deepest + 1, 20_000] {
            assert_eq!(evaluate(&nested(open, close, depth)).unwrap_err().kind(), Limit, "{open}");
        }
    }
}

#[test]
fn short_text_cannot_ask_for_unbounded_work_on_the_host() {
    for text in [
        format!("{}1", " ".repeat(1 << 20)),
        format!("{}j{}", "sumJs(".repeat(100), ")".repeat(100)),
        format!("a = 1; {}1", "a = [a]; ".repeat(100)),
        format!("a = 1; {}1", "a = [a, a, a, a]; ".repeat(20)),
        format!("a = [1]; {}1", "a += a; ".repeat(100)),
        format!("a = [0] * 100000; {}1", "b = a[::-1]; ".repeat(100)),
        "[0] * 2 ** 60".into(),
    ] {
        assert_eq!(evaluate(&text).unwrap_err().kind(), Limit, "{:.40}", text.trim());
    }
}

fn any_expression() -> impl Strategy<Value = String> {
    let words = |text: &'static str| prop::sample::select(text.split(' ').collect::<Vec<_>>());
    let atoms = words("x n u j I[0] 0 1 -1 2 0.5 nan 2**62 -2**62*2 True None ... 'a' () [] int32 x.shape");
    let operators = words("+ - * / // % ** @ & | ^ << >> == < , = ; : .T é");
    let functions = words(
        " - ~ sumJs exp where dot clip round astype zeros full arange linspace eye reshape permute_dims flip \
         broadcast_to expand_dims squeeze diagonal concat stack sum var max argmax softmax",
    );
    atoms.prop_map(String::from).prop_recursive(3, 12, 3, move |inner| {
        let list = prop::collection::vec(inner.clone(), 0..4).prop_map(|items| items.join(", "));
        prop_oneof![
            (inner.clone(), operators.clone(), inner.clone()).prop_map(|(a, op, b)| format!("{a} {op} {b}")),
            (functions.clone(), list.clone()).prop_map(|(function, list)| format!("{function}({list})")),
            (inner.clone(), inner, list.clone()).prop_map(|(a, b, list)| format!("{a}[{b}:{list}]")),
            list.prop_map(|list| format!("[{list}]")),
        ]
    })
}

proptest! {
    #![proptest_config(Config {
        cases: 3000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default()
    })]

    #[test]
    fn any_text_gives_a_sound_array_or_an_error_within_the_text(text in any_expression()) {
        match evaluate(&text) {
            Ok(array) => prop_assert!(array.check().is_ok()),
            Err(error) => prop_assert!(text.get(error.span()).is_some() && !error.message().is_empty()),
        }
    }
}

#[test]
fn several_names_take_a_value_apart() {
    assert_values(&[
        ("a, b = x; a * b", F32, &[3], &[4.0, 10.0, 18.0]),
        ("a = 1; b = 2; a, b = b, a + b; (a, b)", I32, &[2], &[2.0, 3.0]),
        ("(rows, columns) = x.shape; rows * 10 + columns + len(x.mT)", I32, &[], &[26.0]),
        ("v, i = top_k(x * x, 1); grad(v * i, x)", F32, &[2, 3], &[0.0, 0.0, 12.0, 0.0, 0.0, 24.0]),
        ("x[int(n[0] / 4), :int(-1.5)]", F32, &[2], &[4.0, 5.0]),
    ]);
}

#[test]
fn a_final_tuple_can_be_several_results() {
    let (device, formula) = (Device::cpu(), Formula::parse("histogram(x, 2) + (len(x), [1.5])").unwrap());
    let results =
        formula.evaluate_all(&device, [("x", Array::from_slice(&device, [3], &[0.0_f32, 1.0, 4.0]))]).unwrap();
    let kinds: Vec<_> = results.iter().map(|result| (result.dtype(), result.shape())).collect();
    assert_eq!(kinds, [(I32, &[2][..]), (F32, &[3]), (I32, &[]), (F32, &[1])]);
    assert_eq!(results[0].to_vec::<i32>().unwrap(), [2, 1]);
    assert_eq!(Formula::parse("[k, k]").unwrap().evaluate_all(&device, [("k", 1)]).unwrap()[0].shape(), [2]);
}
