//! Every core function of the Python Array API standard, 2025.12, gives one result in Rust and in a formula.
#![cfg(all(feature = "formula", feature = "cpu"))]

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

use gridstride::DType::{F32, I8, I16, I32, U8};
use gridstride::formula::Formula;
use gridstride::{Array, Device, Indexing, broadcast_arrays, broadcast_shapes, concat, meshgrid, result_type, stack};

use crate::common::{assert_same, download};

/// Another project's files, which lie beside the checkout if anywhere.
const STUBS: &str =
    concat!(env!("CARGO_MANIFEST_DIR"), "/../shared/array-api-tests/array-api/src/array_api_stubs/_2025_12");

const LEFT_OUT: [(&str, &str); 1] = [("from_dlpack", "it takes a Python object")];

/// Formulas, each of which starts with the name that it tests, and the same in Rust.
fn calls(x: &Array, n: &Array) -> Vec<(String, Array)> {
    macro_rules! methods {
        ($text:literal, $arguments:tt: $($name:ident)*) => { [$((format!("{}{}", stringify!($name), $text), x.$name $arguments)),*] };
    }
    let (device, y) = (x.device(), &x.t());
    let list = |numbers: &[i32]| Array::from_slice(device, [numbers.len()], numbers);
    let truth = |holds: bool| Array::scalar(device, holds);
    let others = [
        ("add(x, x.T)", x + y),
        ("subtract(x, x.T)", x - y),
        ("multiply(x, x.T)", x * y),
        ("divide(x, x.T)", x / y),
        ("remainder(x, x.T)", x % y),
        ("negative(x)", -x),
        ("bitwise_and(n, 2)", n & 2),
        ("bitwise_or(n, 2)", n | 2),
        ("bitwise_xor(n, 3)", n ^ 3),
        ("bitwise_invert(n)", !n),
        ("bitwise_left_shift(n, 2)", n << 2),
        ("bitwise_right_shift(n, 1)", n >> 1),
        ("where(x > 0, x, 7)", x.greater(0).select(x, 7)),
        ("clip(x, min=0, max=1)", x.clip(0, 1)),
        ("arange(1, 7, 2)", Array::arange(device, 1, 7, 2, I32)),
        ("asarray([1, 2])", list(&[1, 2])),
        ("empty(2)", Array::zeros(device, [2], F32)),
        ("empty_like(x)", x.zeros_like()),
        ("eye(2, 3, k=1)", Array::eye(device, 2, 3, 1, F32)),
        ("full(2, 5, dtype=int8)", Array::full(device, [2], 5, I8)),
        ("full_like(x, 5)", x.full_like(5)),
        ("linspace(0, 1, num=3)", Array::linspace(device, 0.0, 1.0, 3, F32)),
        ("meshgrid(n, x[0], indexing='ij')[1]", meshgrid([n.clone(), x.at(0)], Indexing::Ij)[1].clone()),
        ("ones(2)", Array::ones(device, [2], F32)),
        ("zeros(2)", Array::zeros(device, [2], F32)),
        ("tril(x, k=-1)", x.tril(-1)),
        ("triu(x, k=1)", x.triu(1)),
        ("astype(x, int16)", x.astype(I16)),
        ("can_cast(uint8, int8)", truth(U8.can_cast(I8))),
        ("finfo(float32).eps", Array::scalar(device, F32.finfo().unwrap().eps as f32)),
        ("iinfo(int16).max", Array::scalar(device, *I16.iinfo().unwrap().end() as i32)),
        ("isdtype(uint8, 'integral')", truth(U8.isdtype("integral").unwrap())),
        ("result_type(int8, uint8) == int16", truth(result_type([I8, U8]).unwrap() == I16)),
        ("take(x, n // 2, axis=1)", x.take(&n.floor_divide(2), 1)),
        ("take_along_axis(x, argsort(x), axis=0)", x.take_along_axis(&x.argsort(-1), 0)),
        ("tensordot(x, x.T, axes=1)", x.tensordot(y, 1, 0)),
        ("vecdot(x, x.T, axis=0)", x.vecdot(y, 0)),
        ("broadcast_arrays(x, x[0])[1]", broadcast_arrays([x.clone(), x.at(0)]).unwrap().remove(1)),
        (
            "broadcast_shapes((3, 1), (2,))[0]",
            Array::scalar(device, broadcast_shapes([&[3, 1][..], &[2]]).unwrap()[0] as i32),
        ),
        ("broadcast_to(x, shape=(3, 2, 2))", x.broadcast_to([3, 2, 2])),
        ("concat([x, x.T], axis=1)", concat([x, y], 1)),
        ("stack([x, x.T], axis=1)", stack([x, y], 1)),
        ("moveaxis(x, 0, 1)", x.moveaxis(0, 1)),
        ("permute_dims(x, axes=(1, 0))", x.permute_dims([1, 0])),
        ("repeat(n, n, axis=0)", n.repeat_each(n, 0).unwrap()),
        ("reshape(x, shape=(1, -1))", x.reshape([1, -1])),
        ("roll(x, shift=1, axis=0)", x.roll(1, 0)),
        ("squeeze(x[:1], axis=0)", x.at(..1).squeeze(0)),
        ("tile(x, (2, 1))", x.tile([2, 1])),
        ("unstack(x, axis=1)[1]", x.unstack(1).unwrap().remove(1)),
        ("nonzero(n)[0]", n.nonzero().unwrap().remove(0)),
        ("searchsorted(sort(n), 1, side='right')", n.sort(0).searchsorted_right(1)),
        ("unique_all(n).indices", n.unique_all().unwrap().indices),
        ("unique_counts(n).counts", n.unique_counts().unwrap().1),
        ("unique_inverse(n).inverse_indices", n.unique_inverse().unwrap().1),
        ("unique_values(n)", n.unique_values().unwrap()),
        ("cumulative_prod(n, include_initial=True)", n.cumulative_prod(0, true)),
        ("cumulative_sum(x, axis=1)", x.cumulative_sum(1, false)),
        ("diff(n, n=2)", n.diff(2, -1)),
    ];
    let mut calls: Vec<_> = others.map(|(text, result)| (text.to_owned(), result)).into();
    calls.extend(methods!("(x)", ():
        conj imag real
        abs acos acosh asin asinh atan atanh ceil cos cosh exp expm1 floor isfinite isinf isnan log log10 log1p log2
        logical_not positive reciprocal round sign signbit sin sinh sqrt square tan tanh trunc matrix_transpose
        ones_like zeros_like));
    calls.extend(methods!("(x, x.T)", (y):
        atan2 copysign equal floor_divide greater greater_equal hypot less less_equal logaddexp logical_and
        logical_or logical_xor maximum minimum nextafter not_equal pow matmul isin));
    calls.extend(methods!("(x, axis=1)", (1):
        all any argmax argmin argsort count_nonzero expand_dims flip max mean min prod sort std sum var));
    calls
}

#[test]
fn every_core_function_is_in_rust_and_in_formulas() {
    let device = Device::cpu();
    let x = Array::from_slice(&device, [2, 2], &[0.5_f32, -0.25, 1.75, 0.0]);
    let (n, mut found) = (Array::from_slice(&device, [4], &[3, 0, 1, 3]), BTreeSet::new());
    for (text, in_rust) in calls(&x, &n) {
        let in_formula = Formula::parse(&text).unwrap().evaluate(&device, [("x", &x), ("n", &n)]).expect(&text);
        assert_eq!(in_formula.dtype(), in_rust.dtype(), "{text}");
        assert_same(&in_formula, &download(&in_rust), &text);
        found.insert(text.split('(').next().unwrap().to_owned());
    }
    if !Path::new(STUBS).is_dir() {
        return eprintln!("note: {STUBS} is missing, so the names are not compared with the standard's");
    }
    let files = fs::read_dir(STUBS).unwrap().map(|entry| entry.unwrap().path());
    let stubs: String = files
        .filter(|path| path.to_string_lossy().ends_with("_functions.py"))
        .map(|path| fs::read_to_string(path).unwrap())
        .collect();
    let standard: BTreeSet<_> =
        stubs.lines().filter_map(|line| Some(line.strip_prefix("def ")?.split_once('(')?.0.to_owned())).collect();
    assert_eq!(
        standard.difference(&found).collect::<BTreeSet<_>>(),
        LEFT_OUT.map(|(name, _)| name.to_owned()).iter().collect()
    );
}
