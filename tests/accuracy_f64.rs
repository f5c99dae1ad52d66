//! Functions of `f64` against the `libm` crate, over the whole range. The GPU backends share no code with it.

use std::f64::consts::{FRAC_PI_2, LN_2, SQRT_2};

use crate::common::{Random, devices};
use gridstride::Array;

/// The bound, in units of the last place, for a function that is not exactly rounded. The reference takes up to one.
const FEW: f64 = 6.0;

type Unary = (&'static str, fn(f64) -> f64);
type Binary = (&'static str, fn(f64, f64) -> f64);

/// Subnormals as zero, since a device may treat them either way.
fn flushed(value: f64) -> f64 {
    if value.is_subnormal() { 0_f64.copysign(value) } else { value }
}

fn between(random: &mut Random, low: f64, high: f64) -> f64 {
    low + (high - low) * (random.bits() as f64 / u64::MAX as f64)
}

fn special_values() -> Vec<f64> {
    let ordinary = [0.0, 1e-20, 0.1, 0.5, 1.0, 1.5, 2.0, 2.5, 3.0, 7.0, 10.0, 120.0, 1e4, 1e22, 1e300];
    let overflow_of_exp_and_cosh = [709.782712893384, 710.4758600739439].map(|x: f64| [x, x.next_up()]).concat();
    let limits = [1_f64.next_down(), 1_f64.next_up(), 2_f64.powi(53) - 1.0, f64::MAX, f64::MIN_POSITIVE];
    let nearly_a_multiple_of_half_pi = [6381956970095103.0 * 2_f64.powi(797)];
    [&ordinary[..], &overflow_of_exp_and_cosh, &limits, &nearly_a_multiple_of_half_pi, &[f64::INFINITY, f64::NAN]]
        .concat()
        .into_iter()
        .flat_map(|value| [value, -value])
        .collect()
}

/// Every binade, then more densely where functions bend, cross zero or change method.
fn sweep() -> Vec<f64> {
    let mut random = Random(1);
    let mut values = special_values();
    for i in 1..6000 {
        values.push(flushed(f64::from_bits(random.bits())));
        values.extend([1.25, 7.0, 40.0, 750.0].map(|end| between(&mut random, -end, end)));
        values.push(between(&mut random, -60.0, 60.0).exp2());
        values.push(1.0 + between(&mut random, -1.0, 1.0) * between(&mut random, -52.0, 0.0).exp2());
        values.push(f64::from(i * i / 16) * FRAC_PI_2);
    }
    values
}

fn pairs() -> [Vec<f64>; 2] {
    let (mut random, special) = (Random(2), special_values());
    let mut pairs: Vec<_> = special.iter().flat_map(|&x| special.iter().map(move |&y| (x, y))).collect();
    for _ in 0..5000 {
        let [x, y] = [(); 2].map(|()| f64::from_bits(random.bits()));
        let mut between = |low, high| between(&mut random, low, high);
        let near_one = between(0.5, 2.0);
        pairs.extend([
            (x, y),
            (x, x * between(-40.0, 40.0)),
            (between(-10.0, 10.0), between(-10.0, 10.0)),
            (between(-50.0, 50.0).round(), between(-40.0, 40.0).round()),
            // Powers that span the range of results.
            (x.abs(), between(-1030.0, 1030.0) / x.abs().log2()),
            (near_one, between(-1030.0, 1030.0) / near_one.log2()),
        ]);
    }
    let (x, y) = pairs.into_iter().map(|(x, y)| (flushed(x), flushed(y))).unzip();
    [x, y]
}

fn error_in_ulp(got: f64, want: f64, slack: f64) -> f64 {
    let underflows = want.abs() < f64::MIN_POSITIVE && got.abs() <= f64::MIN_POSITIVE;
    if underflows || got == want || (got.is_nan() && want.is_nan()) {
        return 0.0;
    }
    if !got.is_finite() || !want.is_finite() {
        return f64::INFINITY;
    }
    ((got - want).abs() - slack).max(0.0) / (want.abs() - want.abs().next_down())
}

/// `reference` gives the value and an absolute slack for a row of `names` at a position of the inputs.
/// Prints the worst error of each function, which `--nocapture` shows.
fn check(names: &[&str], inputs: &[&[f64]], bound: f64, reference: impl Fn(usize, usize) -> (f64, f64)) {
    let mut failures = Vec::new();
    for device in devices() {
        let operands: Vec<_> = inputs.iter().map(|values| Array::from_slice(device, [values.len()], values)).collect();
        let results: Vec<_> = names.iter().map(|name| device.apply(name, &operands)).collect();
        gridstride::eval(&results).unwrap_or_else(|error| panic!("{}: {error}", device.info()));
        for (row, result) in results.iter().enumerate() {
            let errors = result.to_vec::<f64>().unwrap().into_iter().enumerate().map(|(position, got)| {
                let (want, slack) = reference(row, position);
                (error_in_ulp(got, want, slack), position, got, want)
            });
            let (error, position, got, want) = errors.max_by(|a, b| a.0.total_cmp(&b.0)).unwrap();
            let at: Vec<_> = inputs.iter().map(|values| values[position]).collect();
            let report =
                format!("{}: {}{at:?} is {got:e} for {want:e}: {error:.2} ULP", device.info().backend(), names[row]);
            println!("{report}");
            if error > bound {
                failures.push(report);
            }
        }
    }
    assert!(failures.is_empty(), "errors above {bound} ULP:\n{}", failures.join("\n"));
}

fn names<T>(table: &[(&'static str, T)]) -> Vec<&'static str> {
    table.iter().map(|row| row.0).collect()
}

fn check_unary(table: &[Unary], bound: f64) {
    let x = sweep();
    check(&names(table), &[&x], bound, |row, at| (table[row].1(x[at]), 0.0));
}

fn check_binary(table: &[Binary], bound: f64) {
    let [x, y] = pairs();
    check(&names(table), &[&x, &y], bound, |row, at| (table[row].1(x[at], y[at]), 0.0));
}

#[test]
fn roots_exponentials_and_logarithms() {
    let table: [Unary; 9] = [
        ("sqrt", libm::sqrt),
        ("cbrt", libm::cbrt),
        ("exp", libm::exp),
        ("expm1", libm::expm1),
        ("log", libm::log),
        ("log1p", libm::log1p),
        ("log2", libm::log2),
        ("log10", libm::log10),
        ("erf", libm::erf),
    ];
    check_unary(&table, FEW);
}

#[test]
fn circular_and_hyperbolic_functions() {
    let table: [Unary; 12] = [
        ("sin", libm::sin),
        ("cos", libm::cos),
        ("tan", libm::tan),
        ("asin", libm::asin),
        ("acos", libm::acos),
        ("atan", libm::atan),
        ("sinh", libm::sinh),
        ("cosh", libm::cosh),
        ("tanh", libm::tanh),
        ("asinh", libm::asinh),
        ("acosh", |x| if x < 1.0 { f64::NAN } else { libm::acosh(x) }),
        ("atanh", libm::atanh),
    ];
    check_unary(&table, FEW);
}

#[test]
fn exact_functions() {
    let unary: [Unary; 7] = [
        ("abs", libm::fabs),
        ("negative", |x| -x),
        ("sign", |x| if x == 0.0 { 0.0 } else { x.signum() }),
        ("floor", libm::floor),
        ("ceil", libm::ceil),
        ("round", libm::rint),
        ("trunc", libm::trunc),
    ];
    check_unary(&unary, 0.0);
    let binary: [Binary; 8] = [
        ("add", |x, y| x + y),
        ("subtract", |x, y| x - y),
        // A product that is subnormal may flush, even if it would round up to a normal number.
        ("multiply", |x, y| if (2.0 * x * y).abs() < 2.0 * f64::MIN_POSITIVE { 0.0 } else { x * y }),
        ("fmod", libm::fmod),
        ("remainder", |x, y| if x % y != 0.0 && (x < 0.0) != (y < 0.0) { x % y + y } else { x % y }),
        ("copysign", libm::copysign),
        ("maximum", |x, y| if x > y || x.is_nan() { x } else { y }),
        ("minimum", |x, y| if x < y || x.is_nan() { x } else { y }),
    ];
    check_binary(&binary, 0.0);
}

#[test]
fn functions_of_two_floats() {
    fn floor_divide(x: f64, y: f64) -> f64 {
        let rest = x % y;
        if y == 0.0 { x / y } else { ((x - rest) / y).round() - f64::from(rest != 0.0 && (rest < 0.0) != (y < 0.0)) }
    }
    let table: [Binary; 5] = [
        ("divide", |x, y| x / y),
        ("floor_divide", floor_divide),
        ("pow", libm::pow),
        ("atan2", libm::atan2),
        ("hypot", libm::hypot),
    ];
    check_binary(&table, FEW);
}

/// Tails that take the exponential of a rounded product are held to the value at an argument two last places away. A
/// factor of theirs may also flush while the result, up to 1024 times larger, is still normal.
#[test]
fn activations() {
    let table: [Unary; 6] = [
        ("sigmoid", |x| 1.0 / (1.0 + libm::exp(-x))),
        ("gelu", |x| x * (libm::erfc(-x / SQRT_2) / 2.0)),
        ("softplus", |x| if x > 40.0 { x } else { libm::log1p(libm::exp(x)) }),
        ("gaus", |x| libm::exp(-x * x)),
        ("fast_tanh", |x| x / libm::hypot(x, 1.0)),
        ("gasu", |x| if x.abs() > 1e50 && x.is_finite() { x.signum() } else { x.powi(3) / (1.0 + x.powi(3).abs()) }),
    ];
    let x = sweep();
    check(&names(&table), &[&x], FEW, |row, at| {
        let [want, nearby] = [x[at], x[at] * (1.0 - 2.0 * f64::EPSILON)].map(table[row].1);
        (want, (nearby - want).abs() + 1024.0 * f64::MIN_POSITIVE)
    });
}

#[test]
fn representable_results_are_exact() {
    let whole: Vec<_> = (1..=22).map(f64::from).collect();
    let powers_of_ten: Vec<_> = (1..=22).map(|exponent| 10_u128.pow(exponent) as f64).collect();
    let large: Vec<_> = whole.iter().map(|x| x * 2_999_999.0).collect();
    for device in devices() {
        let of = |values: &[f64]| Array::from_slice(device, [values.len()], values);
        let squares = of(&large.iter().map(|x| x * x).collect::<Vec<_>>());
        let cases = [
            ("sqrt", squares.sqrt(), &large),
            ("divide", &squares / of(&large), &large),
            ("pow", of(&[10.0]).pow(of(&whole)), &powers_of_ten),
            ("log10", of(&powers_of_ten).log10(), &whole),
            ("log2", of(&[2.0]).pow(of(&whole)).log2(), &whole),
        ];
        gridstride::eval(cases.iter().map(|case| &case.1)).unwrap();
        for (name, got, want) in cases {
            assert_eq!(&got.to_vec::<f64>().unwrap(), want, "{}: {name}", device.info());
        }
    }
}

#[test]
fn odd_functions_keep_the_sign_of_zero() {
    let names =
        ["sqrt", "cbrt", "expm1", "log1p", "sin", "tan", "asin", "atan", "sinh", "tanh", "asinh", "atanh", "erf"];
    for device in devices() {
        let zeros = Array::from_slice(device, [2], &[0.0, -0.0]);
        let results = names.map(|name| device.apply(name, [&zeros]));
        gridstride::eval(&results).unwrap();
        for (name, result) in names.iter().zip(results) {
            let bits: Vec<_> = result.to_vec::<f64>().unwrap().into_iter().map(f64::to_bits).collect();
            assert_eq!(bits, [0, 1 << 63], "{}: {name}", device.info());
        }
    }
}

/// The CPU takes these functions from `libm` itself, so here they are against values worked out to 400 bits.
#[test]
fn known_values() {
    let x = [0.75, 3.25, 1e22];
    let table = [
        ("sin", [0.6816387600233341, -0.10819513453010837, -0.8522008497671888]),
        ("cos", [0.7316888688738209, -0.9941296760805463, 0.523214785395139]),
        ("tan", [0.9315964599440725, 0.10883402551332971, -1.6287782256068988]),
        ("asinh", [LN_2, 1.894672135423041, 51.35001922642895]),
        ("acosh", [f64::NAN, 1.8472460857138377, 51.35001922642895]),
        ("atanh", [0.9729550745276566, f64::NAN, f64::NAN]),
        ("erf", [0.7111556336535151, 0.9999956972205363, 1.0]),
    ];
    let names = names(&table);
    check(&names, &[&x], FEW, |row, at| (table[row].1[at], 0.0));
}
