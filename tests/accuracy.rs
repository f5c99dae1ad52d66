//! Elementwise functions against `f64` and `i128` arithmetic, over the whole range of each type. `src/tests/fast_math`
//! runs this file again.

use std::f64::consts::{FRAC_PI_2, LN_2, PI, SQRT_2};

use super::common::{Random, assert_same, devices, download, upload, wrap};
use gridstride::ndarray::{Array1, ArrayD, Zip};
use gridstride::{Array, DType};

/// The bound, in units of the last place, for a function that is not exactly rounded.
const FEW: f64 = 6.0;
/// The bound for a function that is.
const ROUNDED: f64 = 0.5;
const SMALLEST_NORMAL: f64 = f32::MIN_POSITIVE as f64;

type Reference = fn(f64) -> f64;
type Unary = (&'static str, Reference);
type Binary<T> = (&'static str, fn(T, T) -> T);

fn vector(values: impl IntoIterator<Item = f64>) -> ArrayD<f64> {
    Array1::from_iter(values).into_dyn()
}

/// The nearest `f32`, with subnormals as zero since a device may treat them either way.
fn normal_f32(value: f64) -> f64 {
    if value.abs() < SMALLEST_NORMAL { 0f64.copysign(value) } else { f64::from(value as f32) }
}

fn special_values() -> Vec<f64> {
    let ordinary = [0.0, 1e-10, 0.1, 0.5, 1.0, 1.5, 2.0, 2.5, 3.0, 7.0, 10.0, 120.0, 255.0, 256.0, 1e4, 1e30];
    let neighbours_of_one = [1.0 - 2f64.powi(-24), 1.0 + 2f64.powi(-23)];
    let overflow_of_exp_and_cosh = [88.72283, 88.72284, 89.41598, 89.416];
    let limits = [2f64.powi(24) - 1.0, 2f64.powi(31), 2f64.powi(32), 2f64.powi(127), f32::MAX.into(), SMALLEST_NORMAL];
    let nearly_a_multiple_of_half_pi = [16367173.0 * 2f64.powi(72)];
    let not_finite = [f64::INFINITY, f64::NAN];
    [&ordinary[..], &neighbours_of_one, &overflow_of_exp_and_cosh, &limits, &nearly_a_multiple_of_half_pi, &not_finite]
        .concat()
        .into_iter()
        .flat_map(|value| [value, -value].map(normal_f32))
        .collect()
}

/// Every binade, then more densely where functions bend, cross zero or change method.
fn sweep() -> ArrayD<f64> {
    let binades = (0..=u32::MAX).step_by(100_003).map(|bits| f64::from(f32::from_bits(bits)));
    let evenly = [1.25, 12.0, 110.0].into_iter().flat_map(|end| (-5000..5000).map(move |i| f64::from(i) * end / 5e3));
    let around_one = (-200..200).map(|i| 1.0 + f64::from(i) * 2f64.powi(-24)).flat_map(|x| [x, -x]);
    let quarter_turns = (1..4000).map(|i| f64::from(i) * FRAC_PI_2);
    vector(binades.chain(evenly).chain(around_one).chain(quarter_turns).chain(special_values()).map(normal_f32))
}

fn all_pairs(values: &[f64]) -> Vec<(f64, f64)> {
    values.iter().flat_map(|&x| values.iter().map(move |&y| (x, y))).collect()
}

fn unzipped(pairs: &[(f64, f64)]) -> [ArrayD<f64>; 2] {
    [vector(pairs.iter().map(|pair| pair.0)), vector(pairs.iter().map(|pair| pair.1))]
}

fn float_pairs() -> [ArrayD<f64>; 2] {
    let mut random = Random(1);
    let mut pairs = all_pairs(&special_values());
    for _ in 0..10_000 {
        let [x, y] = [(); 2].map(|()| f64::from(f32::from_bits(random.bits() as u32)));
        let near_one = random.between(0.5, 2.0);
        pairs.extend([
            (x, y),
            (x, x * random.between(-40.0, 40.0)),
            (random.between(-10.0, 10.0), random.between(-10.0, 10.0)),
            (random.between(-50.0, 50.0).round(), random.between(-30.0, 30.0).round()),
            // Powers that span the range of results.
            (x.abs(), random.between(-130.0, 130.0) / x.abs().log2()),
            (near_one, random.between(-130.0, 130.0) / near_one.log2()),
        ]);
    }
    unzipped(&pairs).map(|values| values.mapv(normal_f32))
}

/// The error beyond `slack`, in units of the last place of the `f32` nearest to `want`.
fn error_in_ulp(got: f64, want: f64, slack: f64) -> f64 {
    let flushed = want.abs() < SMALLEST_NORMAL && got.abs() <= SMALLEST_NORMAL;
    if flushed || got == f64::from(want as f32) || (got.is_nan() && want.is_nan()) {
        return 0.0;
    }
    if !got.is_finite() || !want.is_finite() {
        return f64::INFINITY;
    }
    let last_place = (want.abs().max(SMALLEST_NORMAL).log2().floor() - 23.0).exp2();
    ((got - want).abs() - slack).max(0.0) / last_place
}

/// Applies the named operations on each device, together so that they share kernels, and inspects each result.
fn for_each_result(names: &[&str], inputs: &[ArrayD<f64>], dtype: DType, mut inspect: impl FnMut(usize, &Array)) {
    for device in devices() {
        let operands: Vec<Array> = inputs.iter().map(|values| upload(device, values, dtype)).collect();
        let results: Vec<Array> = names.iter().map(|name| device.apply(name, &operands)).collect();
        gridstride::eval(&results).unwrap_or_else(|error| panic!("{}: {error}", device.info()));
        results.iter().enumerate().for_each(|(row, result)| inspect(row, result));
    }
}

/// `reference` gives the value and an absolute slack for a row of `names` and its arguments.
/// Prints the worst error of each function, which `--nocapture` shows.
fn check_floats(names: &[&str], inputs: &[ArrayD<f64>], bound: f64, reference: impl Fn(usize, &[f64]) -> (f64, f64)) {
    let arguments: Vec<Vec<f64>> = (0..inputs[0].len()).map(|i| inputs.iter().map(|x| x[i]).collect()).collect();
    let mut failures = Vec::new();
    for_each_result(names, inputs, DType::F32, |row, result| {
        assert_eq!(result.dtype(), DType::F32, "{}", names[row]);
        let values = download(result);
        assert_eq!(values.len(), arguments.len());
        let errors = values.iter().zip(&arguments).map(|(&got, at)| {
            let (want, slack) = reference(row, at);
            (error_in_ulp(got, want, slack), at, got, want)
        });
        let (error, at, got, want) = errors.max_by(|a, b| a.0.total_cmp(&b.0)).unwrap();
        let (device, name) = (result.device().info().backend(), names[row]);
        let report = format!("{device}: {name}{at:?} is {got:e} for {want:e}: {error:.2} ULP");
        println!("{report}");
        if error > bound {
            failures.push(report);
        }
    });
    assert!(failures.is_empty(), "errors above {bound} ULP:\n{}", failures.join("\n"));
}

fn names<T>(table: &[(&'static str, T)]) -> Vec<&'static str> {
    table.iter().map(|row| row.0).collect()
}

fn check_unary(table: &[Unary], bound: f64) {
    check_floats(&names(table), &[sweep()], bound, |row, at| (table[row].1(at[0]), 0.0));
}

fn check_binary(table: &[Binary<f64>], bound: f64) {
    check_floats(&names(table), &float_pairs(), bound, |row, at| (table[row].1(at[0], at[1]), 0.0));
}

fn sigmoid(x: f64) -> f64 {
    1.0 / (1.0 + (-x).exp())
}

fn logaddexp(x: f64, y: f64) -> f64 {
    if x == y { x + LN_2 } else { x.max(y) + (-(x - y).abs()).exp().ln_1p() }
}

fn python_remainder(x: f64, y: f64) -> f64 {
    let rest = x % y;
    if rest != 0.0 && (rest < 0.0) != (y < 0.0) { rest + y } else { rest }
}

fn python_floor_divide(x: f64, y: f64) -> f64 {
    let rest = x % y;
    if y == 0.0 { x / y } else { ((x - rest) / y).round() - f64::from(rest != 0.0 && (rest < 0.0) != (y < 0.0)) }
}

#[test]
fn roots_exponentials_and_logarithms() {
    let table: [Unary; 10] = [
        ("sqrt", f64::sqrt),
        ("cbrt", f64::cbrt),
        ("exp", f64::exp),
        ("expm1", f64::exp_m1),
        ("log", f64::ln),
        ("ln", f64::ln),
        ("log1p", f64::ln_1p),
        ("log2", f64::log2),
        ("log10", f64::log10),
        ("erf", libm::erf),
    ];
    check_unary(&table, FEW);
}

#[test]
fn circular_and_hyperbolic_functions() {
    let table: [Unary; 12] = [
        ("sin", f64::sin),
        ("cos", f64::cos),
        ("tan", f64::tan),
        ("asin", f64::asin),
        ("acos", f64::acos),
        ("atan", f64::atan),
        ("sinh", f64::sinh),
        ("cosh", f64::cosh),
        ("tanh", f64::tanh),
        ("asinh", libm::asinh),
        ("acosh", |x| if x < 1.0 { f64::NAN } else { libm::acosh(x) }),
        ("atanh", libm::atanh),
    ];
    check_unary(&table, FEW);
}

#[test]
fn exactly_rounded_functions_of_one_float() {
    let table: [Unary; 11] = [
        ("abs", f64::abs),
        ("negative", |x| -x),
        ("sign", |x| if x == 0.0 { 0.0 } else { x.signum() }),
        ("square", |x| x * x),
        ("quad", |x| x * x),
        ("floor", f64::floor),
        ("ceil", f64::ceil),
        ("round", f64::round_ties_even),
        ("trunc", f64::trunc),
        ("relu", |x| if x <= 0.0 { 0.0 } else { x }),
        ("idy", |x| x),
    ];
    check_unary(&table, ROUNDED);
}

#[test]
fn odd_functions_keep_the_sign_of_zero() {
    let names =
        ["sqrt", "cbrt", "expm1", "log1p", "sin", "tan", "asin", "atan", "sinh", "tanh", "asinh", "atanh", "erf"];
    for_each_result(&names, &[vector([0.0, -0.0])], DType::F32, |row, result| {
        let bits: Vec<u32> = result.to_vec::<f32>().unwrap().into_iter().map(f32::to_bits).collect();
        assert_eq!(bits, [0, 1 << 31], "{}: {}", result.device().info(), names[row]);
    });
}

#[test]
fn activations() {
    let table: [Unary; 9] = [
        ("sigmoid", sigmoid),
        ("sig", sigmoid),
        ("selu", |x| 1.0507009873554805 * if x > 0.0 { x } else { 1.6732632423543772 * x.exp_m1() }),
        ("softplus", |x| logaddexp(0.0, x)),
        ("softsign", |x| x / (1.0 + x.abs())),
        ("fast_gaus", |x| 1.0 / (1.0 + x * x)),
        ("fast_tanh", |x| x / (1.0 + x * x).sqrt()),
        ("gatu", |x| x.powi(3).tanh()),
        ("gasu", |x| x.powi(3) / (1.0 + x.powi(3).abs())),
    ];
    check_unary(&table, FEW);
}

/// These take the exponential of a rounded product, so their tails are held to the value at an argument two last
/// places away. A factor of theirs may also flush while the result, up to 128 times larger, is still normal.
#[test]
fn activations_with_exponential_tails() {
    let table: [Unary; 5] = [
        ("silu", |x| x * sigmoid(x)),
        ("gelu", |x| x * libm::erfc(-x / SQRT_2) / 2.0),
        ("gelu_tanh", |x| x * sigmoid(2.0 * (2.0 / PI).sqrt() * (x + 0.044715 * x.powi(3)))),
        ("gelu_sigmoid", |x| x * sigmoid(1.702 * x)),
        ("gaus", |x| (-x * x).exp()),
    ];
    check_floats(&names(&table), &[sweep()], FEW, |row, at| {
        let [want, nearby] = [at[0], at[0] * (1.0 + 2.0 * f64::from(f32::EPSILON))].map(table[row].1);
        (want, (nearby - want).abs() + 128.0 * SMALLEST_NORMAL)
    });
}

#[test]
fn functions_of_two_floats() {
    let table: [Binary<f64>; 5] = [
        ("divide", |x, y| x / y),
        ("floor_divide", python_floor_divide),
        ("pow", f64::powf),
        ("atan2", f64::atan2),
        ("hypot", f64::hypot),
    ];
    check_binary(&table, FEW);
}

#[test]
fn exactly_rounded_functions_of_two_floats() {
    let table: [Binary<f64>; 9] = [
        ("add", |x, y| x + y),
        ("subtract", |x, y| x - y),
        ("multiply", |x, y| x * y),
        ("fmod", |x, y| x % y),
        ("remainder", python_remainder),
        ("copysign", f64::copysign),
        ("maximum", |x, y| if x > y || x.is_nan() { x } else { y }),
        ("minimum", |x, y| if x < y || x.is_nan() { x } else { y }),
        ("leaky_relu", |x, slope| if x >= 0.0 { x } else { slope * x }),
    ];
    check_binary(&table, ROUNDED);
}

/// The result can cancel to nothing, so its error is also measured against the larger argument. The difference of the
/// arguments is rounded before its exponential is taken.
#[test]
fn logaddexp_neither_overflows_nor_loses_the_smaller_term() {
    check_floats(&["logaddexp"], &float_pairs(), FEW, |_, at| {
        let gap = (at[0] - at[1]).abs().min(200.0);
        let scale = FEW * at[0].max(at[1]).abs() + gap * (-gap).exp();
        (logaddexp(at[0], at[1]), f64::from(f32::EPSILON) * scale + SMALLEST_NORMAL)
    });
}

#[test]
fn representable_roots_quotients_and_powers_are_exact() {
    let whole = vector((1..=255).map(f64::from));
    let exponents = vector((0..255).map(|i| f64::from(i % 254 - 126)));
    for device in devices() {
        let of = |values: &ArrayD<f64>| upload(device, values, DType::F32);
        let (x, cubes, powers_of_two) = (of(&whole), whole.powi(3), exponents.exp2());
        let cases = [
            ("sqrt", of(&whole.powi(2)).sqrt(), &whole),
            ("divide", of(&cubes) / of(&whole.powi(2)), &whole),
            ("cube", x.pow(3.0), &cubes),
            ("log2", of(&powers_of_two).log2(), &exponents),
            ("power of two", device.apply("pow", [of(&vector([2.0])), of(&exponents)]), &powers_of_two),
        ];
        gridstride::eval(cases.iter().map(|case| &case.1)).unwrap();
        cases.iter().for_each(|(name, got, want)| assert_same(got, want, name));
    }
}

#[test]
fn classification_clip_and_select() {
    let values = sweep();
    for device in devices() {
        let x = upload(device, &values, DType::F32);
        let cases: [(&str, Array, Reference); 5] = [
            ("isnan", x.isnan(), |x| x.is_nan().into()),
            ("isinf", x.isinf(), |x| x.is_infinite().into()),
            ("isfinite", x.isfinite(), |x| x.is_finite().into()),
            ("clip", x.clip(-1.5, 7.0), |x| x.clamp(-1.5, 7.0)),
            ("where", x.less(2.0).select(f64::INFINITY, &x), |x| if x < 2.0 { f64::INFINITY } else { x }),
        ];
        gridstride::eval(cases.iter().map(|case| &case.1)).unwrap();
        cases.iter().for_each(|(name, got, reference)| assert_same(got, &values.mapv(reference), name));
    }
}

/// Values of `dtype` at its limits, around zero and around the widths that shifts care about.
fn edge_values(dtype: DType) -> Vec<f64> {
    if dtype.is_float() {
        return special_values();
    }
    let magnitudes = [0, 1, 2, 3, 7, 8, 9, 31, 32, 33, 127, 128, 256, 46_341, (1 << 24) + 1, (1 << 31) - 1, 1 << 31];
    magnitudes.into_iter().flat_map(|value: i128| [wrap(value, dtype), wrap(-value, dtype)]).collect()
}

#[test]
fn comparisons_in_every_type() {
    type Comparison = (&'static str, fn(&f64, &f64) -> bool);
    let table: [Comparison; 6] = [
        ("equal", f64::eq),
        ("not_equal", f64::ne),
        ("less", f64::lt),
        ("less_equal", f64::le),
        ("greater", f64::gt),
        ("greater_equal", f64::ge),
    ];
    for dtype in [DType::F32, DType::I32, DType::U32, DType::U8, DType::Bool] {
        let inputs = unzipped(&all_pairs(&edge_values(dtype)));
        for_each_result(&names(&table), &inputs, dtype, |row, result| {
            let want = Zip::from(&inputs[0]).and(&inputs[1]).map_collect(|x, y| f64::from(table[row].1(x, y)));
            assert_same(result, &want, &format!("{} of {dtype}", table[row].0));
            assert_eq!(result.dtype(), DType::Bool);
        });
    }
}

fn check_integers(table: &[Binary<i128>], dtype: DType) {
    let inputs = unzipped(&all_pairs(&edge_values(dtype)));
    for_each_result(&names(table), &inputs, dtype, |row, result| {
        let (name, reference) = table[row];
        let want = Zip::from(&inputs[0]).and(&inputs[1]).map_collect(|&x, &y| reference(x as i128, y as i128));
        assert_same(result, &want.mapv(|value| wrap(value, dtype)), &format!("{name} of {dtype}"));
        assert_eq!(result.dtype(), dtype, "{name}");
    });
}

const BITWISE_AND_ORDER: [Binary<i128>; 5] = [
    ("bitwise_and", |x, y| x & y),
    ("bitwise_or", |x, y| x | y),
    ("bitwise_xor", |x, y| x ^ y),
    ("maximum", i128::max),
    ("minimum", i128::min),
];

#[test]
fn integers_wrap_and_round_down() {
    fn floored(x: i128, y: i128) -> i128 {
        (x * y.signum()).div_euclid(y.abs())
    }
    let arithmetic: [Binary<i128>; 9] = [
        ("add", |x, y| x + y),
        ("subtract", |x, y| x - y),
        ("multiply", |x, y| x * y),
        ("floor_divide", |x, y| if y == 0 { 0 } else { floored(x, y) }),
        ("remainder", |x, y| if y == 0 { 0 } else { x - y * floored(x, y) }),
        ("fmod", |x, y| x.checked_rem(y).unwrap_or(0)),
        ("pow", |x, y| if y < 0 && x.abs() != 1 { 0 } else { x.wrapping_pow(y.unsigned_abs() as u32) }),
        ("left_shift", |x, y| if (0..64).contains(&y) { x << y } else { 0 }),
        ("right_shift", |x, y| x >> if (0..64).contains(&y) { y } else { 64 }),
    ];
    for dtype in [DType::I32, DType::U32, DType::U8] {
        check_integers(&[&arithmetic[..], &BITWISE_AND_ORDER].concat(), dtype);
    }
}

#[test]
fn functions_of_one_integer_wrap() {
    type Row = (&'static str, fn(i128) -> i128);
    let table: [Row; 5] =
        [("negative", |x| -x), ("invert", |x| !x), ("abs", i128::abs), ("sign", i128::signum), ("square", |x| x * x)];
    for dtype in [DType::I32, DType::U32, DType::U8] {
        let inputs = [vector(edge_values(dtype))];
        for_each_result(&names(&table), &inputs, dtype, |row, result| {
            let want = inputs[0].mapv(|x| wrap(table[row].1(x as i128), dtype));
            assert_same(result, &want, &format!("{} of {dtype}", table[row].0));
        });
    }
}

#[test]
fn bytes_wrap_between_fused_operations() {
    let values = vector((0..=255).map(f64::from));
    for device in devices() {
        let x = upload(device, &values, DType::U8);
        let want = values.mapv(|x| f64::from((x as u8).wrapping_add(200) / 3 + (!(x as u8) >> 1)));
        assert_same(&((&x + 200).floor_divide(3) + (!&x >> 1)), &want, "(x + 200) // 3 + (~x >> 1)");
    }
}

#[test]
fn logic_on_bool() {
    check_integers(&BITWISE_AND_ORDER, DType::Bool);
    for device in devices() {
        assert_same(&!upload(device, &vector([0.0, 1.0]), DType::Bool), &vector([1.0, 0.0]), "invert");
    }
}

#[test]
fn casts_saturate_from_floats_and_wrap_from_integers() {
    let dtypes = [DType::F32, DType::I32, DType::U32, DType::U8, DType::Bool];
    for (device, from) in devices().iter().flat_map(|device| dtypes.map(|from| (device, from))) {
        let values = if from.is_float() { sweep() } else { vector(edge_values(from)) };
        let source = upload(device, &values, from);
        let results = dtypes.map(|to| source.astype(to));
        gridstride::eval(&results).unwrap();
        for (result, to) in results.iter().zip(dtypes) {
            // Rust's own casts from floats saturate, and give 0 for NaN.
            let want = values.mapv(|x| match to {
                _ if !from.is_float() => wrap(x as i128, to),
                DType::Bool => f64::from(x != 0.0),
                DType::U8 => f64::from(x as u8),
                DType::I32 => f64::from(x as i32),
                DType::U32 => f64::from(x as u32),
                _ => x,
            });
            assert_same(result, &want, &format!("{from} to {to}"));
            assert_eq!(result.dtype(), to);
        }
    }
}
