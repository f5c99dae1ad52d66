//! Every algorithm in the registry runs, whether it would win or not, and its kernels touch only what they should.

use std::collections::BTreeSet;
use std::sync::{Arc, Mutex};

use super::faulty::Faulty;
use super::oclgrind::{self, Oclgrind};
use super::other_languages::assert_translates;
use super::process;
use super::{backends, has, is_large, is_long, open};
use crate::engine::Probe;
use crate::formula::Formula;
use crate::hal::Hardware;
use crate::runtime::Poison;
use crate::sync::lock;
use crate::{Array, Backend, DType, Device, Operand, ops};

/// Formulas with the shapes of `a` and `b`. Each algorithm must suit one, unless `apply` reaches it by its name.
const CASES: &[(&str, &[usize], &[usize])] = &[
    ("a + b.T", &[33, 35], &[35, 33]),
    ("a[1:, ::2] * arange(3) + ones(3)", &[5, 6], &[]),
    ("astype(a * 8, uint8) + astype(astype(b, float16) * 8, uint8)", &[3, 7], &[3, 7]),
    ("concat([a, b], axis=1)", &[3, 5], &[3, 2]),
    ("roll(a, 2, axis=1) + pad(a, 1)[1:-1, 2:] + pad(a, 1, mode='reflect')[1:-1, 2:]", &[4, 5], &[]),
    ("tile(a, 2) + repeat(a, 2, axis=1) + tril(b) + triu(b)", &[3, 3], &[3, 6]),
    ("uniform(a.shape, 1) + normal(a.shape, 2) + isclose(a, b)", &[11], &[11]),
    ("resize(a, (5, 9))", &[7, 6], &[]),
    (
        "sum(a, 1) + prod(a, 1) + min(a, 1) + max(a, 1) + argmin(a, 1) + argmax(a, 1) + any(a, 1) + all(a, 1)",
        &[5, 3],
        &[],
    ),
    ("sum(a)", &[4999], &[]),
    ("sum(a, axis=0)", &[67, 35], &[]),
    ("mean(a, 1) + var(a, 1) + std(a, 1) + logsumexp(a, 1) + norm(a, axis=1)", &[5, 3], &[]),
    ("var(a, 1) + std(a, 1) + logsumexp(a, 1) + norm(a, axis=1)", &[3, 301], &[]),
    ("softmax(a, axis=1)", &[3, 301], &[]),
    ("log_softmax(a, axis=1) + layer_norm(a)", &[3, 301], &[]),
    ("a @ b", &[37, 19], &[19, 35]),
    ("relu(a.T @ b + 1)", &[515, 13], &[515, 11]),
    ("astype(a, float16) @ astype(b, float16)", &[67, 40], &[40, 69]),
    ("astype(a, bfloat16) @ astype(where(b > 0.9, b * 2.0**-50, b), bfloat16)", &[19, 3], &[3, 9]),
    ("conv2d(astype(a, float16), astype(b, float16), padding=1)", &[1, 8, 6, 6], &[32, 8, 2, 2]),
    ("relu(a @ b.T + 1)", &[3, 128], &[6, 128]),
    ("relu(a @ b + a[:, 0])", &[5, 37], &[37]),
    ("einsum('ij,j', a, b) + dot(a, b) + outer(b, b)[0]", &[3, 3], &[3]),
    ("conv2d(a, b, padding=1)", &[2, 3, 7, 6], &[9, 3, 3, 3]),
    ("conv2d(a, b)", &[1, 65, 7, 7], &[9, 65, 3, 3]),
    ("max_pool2d(a, 3, stride=2, padding=1) + avg_pool2d(a, 3, stride=2, padding=1)", &[1, 2, 7, 9], &[]),
    ("correlate(a, b)", &[19, 21], &[3, 5]),
    ("cumsum(a)", &[4501], &[]),
    ("cumsum(astype(a, float16), axis=1)", &[3, 37], &[]),
    ("cumprod(a, axis=0)", &[5, 37], &[]),
    ("sort(a) + argsort(a) + top_k(a, 37)[0]", &[2, 37], &[]),
    ("median(a, axis=1) + quantile(a, 0.3, axis=1)", &[2, 37], &[]),
    ("searchsorted(sort(a[0]), b) + searchsorted(sort(a[0]), b, side='right')", &[2, 37], &[11]),
    ("i = astype(b * 4, int32); take(a, i[0], axis=1) + take_along_axis(a, i, axis=1)", &[3, 5], &[3, 7]),
    ("i = astype(b * 4, int32); y = index_add(a, i, b); y[i[:1]] = 2; y", &[5], &[37]),
    ("i = astype(b * 64, int32); y = index_add(a, i, b[:, None]); y[i] = 2 * y[i]; y", &[67, 3], &[9]),
    ("prod(a, 1) + norm(a, axis=1) + log_softmax(a.T, axis=0)[0]", &[3, 9], &[]),
    ("histogram(a, 5, (0, 1))[0] + bincount(astype(a * 4, int32), minlength=5)", &[37], &[]),
    ("i = astype(b * 64, int32); index_min(a, i, b[:, None]) + index_max(a, i, b[:, None])", &[67, 3], &[9]),
    ("sort(a, descending=True) + argsort(a, descending=True) + bottom_k(a, 37)[0]", &[2, 37], &[]),
    (
        "k = astype(a * 200 - 100, int8); sort(k * k)[:, ::2] + astype(astype(k, uint16) >> 3, int16)[:, ::2]",
        &[3, 37],
        &[],
    ),
    ("a[a > 0.5]", &[1237], &[]),
    ("top_k(a, 2)[1] + bottom_k(a, 2)[1]", &[2, 131], &[]),
    ("a @ b", &[33, 3, 2], &[33, 2, 5]),
    ("i = argmax(b) % 3; dynamic_slice(set_dynamic_slice(a, i, b[:2, None]), i + 1, 3)", &[7, 3], &[5]),
    ("z = complex(a, b); real(z * conj(z.T)) + imag(z[::-1, ::-1] / 3j) + angle(z)", &[20, 20], &[20, 20]),
    ("irfft(rfft(a) * b) + abs(ifft(fft(a, axis=0) * 1j, axis=0))", &[5, 36], &[19]),
    ("imag(fft(a, 74, norm='forward')) + real(ifft(a, 74)) + irfft(rfft(a, 74)) / 8", &[2, 9], &[]),
    ("m = a + 2 * eye(3)[::-1]; solve(m, b) + det(m / 2) + expm(m / 4) + cholesky(m @ m.T)", &[3, 3], &[3, 3]),
    (
        "m = a + a.T + diag(arange(3) * 3); square(eigh(m)[1]) + square(svd(m + eye(3))[0]) + pinv(m + eye(3))",
        &[3, 3],
        &[],
    ),
    ("square(qr(a + eye(4, 3), 'complete')[0]) + svdvals(a)[0] + sum(abs(eigvals(b)))", &[4, 3], &[2, 2]),
    ("solve_triangular(a / 64 + eye(20), b)", &[20, 20], &[20, 2]),
    ("solve_triangular(a / 64 + eye(67), b, lower=True)", &[67, 67], &[67, 2]),
    ("w, v = eigh((a + a.T) / 16); v * w @ v.T", &[17, 17], &[]),
    ("lstsq(a - 0.5, b)[0]", &[4100, 2], &[4100]),
    ("sparse_matmul(a, arange(300) % 7, [0, 1, 1, 290, 300], b)", &[300], &[7, 2]),
    ("sparse_matmul(a, arange(300) % 7, [0, 1, 1, 290, 300], b)", &[300], &[7, 9]),
    ("attention(a, b, b, mask=b[:, None, :, 0] > 0.3, causal=True, length=argmax(a) + 990)", &[2, 3, 6], &[1, 1030, 6]),
    ("grad(attention(a, b, b * 2, causal=True), b) + grad(attention(b, a, a), b)", &[1, 9, 4], &[1, 11, 4]),
    // Equal scores, so that rounding the weights to halves changes nothing.
    ("h = astype(a, float16); grad(attention(h * 0, h, h), h) + attention(h * 0, h, h)", &[1, 16, 8], &[]),
    ("rms_norm(a) + cross_entropy(a, argmax(a, 1))[:, None]", &[3, 301], &[]),
    ("quantized_matmul(a, astype(b * 1e9, uint32), b[:, ::4] / 8, b[:, 1::4])", &[3, 64], &[5, 8]),
];

/// Past a block of each blocked method, in real and in complex numbers. They are for the long form.
const BLOCKED: &[(&str, &[usize], &[usize])] = &[
    ("m = a / 64 + eye(70)[::-1]; solve(m, b) + cho_solve((cholesky(m @ m.T), True), b)", &[70, 70], &[70, 3]),
    (
        "m = a / 64j + eye(35)[::-1]; imag(solve(m, b) + cho_solve((cholesky(m @ conj(m.T)), True), b))",
        &[35, 35],
        &[35, 3],
    ),
    ("cholesky(a / 512 + eye(70))", &[70, 70], &[]),
    ("q, r = qr(a / 8); q @ r", &[260, 66], &[]),
    ("w, v = eigh(complex(a, b) / 8); imag(v * w @ conj(v.T))", &[35, 35], &[35, 35]),
    ("u, s, v = svd(a / 8, False); u * s @ v", &[21, 18], &[]),
];

/// The cases that are quick enough for an interpreter.
const FEW: [&str; 4] = ["a + b.T", "sum(a)", "softmax(a, axis=1)", "cumsum(astype(a, float16), axis=1)"];

/// Algorithms that suit no call unless the device has matrix units. `GRIDSTRIDE_TEST_LARGE` asks for them too.
const FOR_REAL_GPUS: &[&str] =
    &["matmul: matrix_units", "conv2d: matrix_units", "attend: matrix_units", "attend_back: matrix_units"];

/// Sixteenths between 0 and 1, whose sums and products are exact.
pub(super) fn sample(device: &Device, shape: &[usize], seed: usize) -> Array {
    let values = (0..shape.iter().product()).map(|n: usize| ((n + seed) * (n + 5) % 251 % 15 + 1) as f32 / 16.0);
    Array::from_slice(device, shape, &values.collect::<Vec<_>>())
}

pub(super) fn assert_agree(got: &Array, want: &Array, context: &str) {
    let values = |array: &Array| {
        let read = array.eval().and_then(|()| array.astype(DType::F32).to_vec::<f32>());
        read.unwrap_or_else(|error| panic!("{context} on {}: {error}", array.device().info()))
    };
    assert_eq!((got.shape(), got.dtype()), (want.shape(), want.dtype()), "{context}");
    for (place, (value, want)) in values(got).into_iter().zip(values(want)).enumerate() {
        let agree =
            (value - want).abs() <= 1e-5 * want.abs().max(1.0) || value == want || (value.is_nan() && want.is_nan());
        assert!(agree, "{context} on {}: element {place} is {value}, not {want}", got.device().info());
    }
}

/// Each kind of operands that a function of elements may take.
fn operand_lists(device: &Device) -> Vec<Vec<Operand>> {
    let floats = [sample(device, &[3, 5], 1), sample(device, &[3, 5], 2), sample(device, &[5], 3)];
    let integers = floats.clone().map(|x| (x * 16).astype(DType::I32));
    let lists = |[a, b, row]: [Array; 3]| {
        let lasts = [b.into(), 2.into(), 9.into(), row.into()];
        let firsts = [
            vec![Operand::from(&a)],
            vec![a.clone().into(), 0.into()],
            vec![Operand::from(&a); 2],
            vec![a.greater(0.5).into(), a.clone().into()],
        ];
        let longer = firsts.into_iter().flat_map(move |first| lasts.clone().map(|last| [&first[..], &[last]].concat()));
        longer.chain([vec![a.into()]])
    };
    lists(floats).chain(lists(integers)).collect()
}

/// Compares the device with the CPU's usual choices, which other tests compare with NumPy and ndarray.
/// Unless `whole`, it runs only a few of the cases.
fn run_algorithms(hardware: impl Hardware + 'static, poison: Poison, whole: bool) {
    let (backend, reference, probe) = (hardware.describe().backend(), Device::cpu(), Arc::<Mutex<Probe>>::default());
    let device = Device::new(Box::new(hardware), ops::built_in().map(|op| op.probed(backend, &probe)));
    // Otherwise an algorithm is forced only in the first case that it suits. Oclgrind would take an hour.
    let forces_everywhere = is_long() && matches!(poison, Poison::All);
    device.runtime().poison.get_or_init(|| poison);

    let cases = CASES.iter().filter(|(text, ..)| whole || FEW.contains(text));
    // `GRIDSTRIDE_TEST_CASE=PART` runs only the formulas with that part, in this process.
    let part = process::case().unwrap_or_default();
    for &(text, a, b) in cases.chain(BLOCKED.iter().filter(|_| is_long())).filter(|(text, ..)| text.contains(&part)) {
        // For a reader of a driver's messages, to tell which case they belong to.
        println!("{text}");
        let formula = Formula::parse(text).unwrap();
        let on = |device: &Device| {
            let result = formula.evaluate(device, [("a", sample(device, a, 1)), ("b", sample(device, b, 2))]);
            result.unwrap_or_else(|error| panic!("{text} on {}: {error}", device.info()))
        };
        let (want, earlier) = (on(&reference), std::mem::take(&mut lock(&probe).ran));
        lock(&probe).suited.clear();
        assert_agree(&on(&device), &want, text);
        let mut tried = if forces_everywhere { BTreeSet::new() } else { earlier.clone() };
        loop {
            let mut watched = lock(&probe);
            watched.forced = watched.suited.difference(&watched.ran).find(|&name| !tried.contains(name)).cloned();
            let Some(name) = watched.forced.clone() else { break };
            drop(watched);
            assert_agree(&on(&device), &want, &format!("{text}, forcing {name}"));
            tried.insert(name);
        }
        lock(&probe).ran.extend(earlier);
    }

    if !whole || !part.is_empty() {
        return;
    }

    let (callable, mut calls) = (lock(&probe).callable.clone(), Vec::new());
    let lists: Vec<_> = operand_lists(&device).into_iter().zip(operand_lists(&reference)).collect();
    for name in &callable {
        for (operands, twins) in &lists {
            let (before, want) = (lock(&probe).ran.len(), reference.apply(name, twins.clone()));
            let got = want.check().is_ok().then(|| device.apply(name, operands.clone()));
            calls.extend(got.filter(|_| lock(&probe).ran.len() > before).map(|got| (name, got, want)));
        }
    }
    // Together, so that they share kernels.
    crate::eval(calls.iter().map(|(_, got, _)| got)).unwrap();
    calls.iter().for_each(|(name, got, want)| assert_agree(got, want, name));

    let probe = lock(&probe);
    let excused =
        |name: &str| FOR_REAL_GPUS.contains(&name) && !(is_large() && device.info().features.matrix_units.is_some());
    let missed: Vec<_> = probe.known.difference(&probe.ran).filter(|name| !excused(name)).collect();
    assert!(missed.is_empty(), "no case in {} runs these on {backend}: {missed:#?}", file!());
    println!("\n> {}: {} algorithms in {} kernels", device.info(), probe.ran.len(), device.counters().kernels_compiled);
}

#[test]
fn every_algorithm_is_right_in_memory_full_of_nan() {
    // OpenCL takes minutes to compile them all.
    for backend in backends().iter().filter(|&&backend| backend != "opencl" || is_long() || is_large()) {
        let hardware = Faulty::over(open(backend));
        run_algorithms(hardware.clone(), Poison::All, true);
        if hardware.info.backend() == Backend::Wgpu {
            hardware.sources().iter().for_each(|source| assert_translates(source, false));
        }
    }
}

#[test]
fn so_it_is_with_kernels_of_64_threads() {
    for backend in backends()[1..].iter().filter(|&&backend| backend != "opencl" || is_long() || is_large()) {
        let mut hardware = Faulty::over(open(backend));
        // They have one size of workgroup, which their drivers allow.
        hardware.info.features.matrix_units = None;
        lock(&hardware.script).max_threads = Some(64);
        run_algorithms(hardware, Poison::All, is_long() || is_large());
    }
}

#[test]
fn so_it_is_with_bounds_checks() {
    match process::case() {
        Some(_) => {
            let hardware = Faulty::over(open("wgpu"));
            run_algorithms(hardware.clone(), Poison::All, is_long());
            hardware.sources().iter().for_each(|source| assert_translates(source, true));
        }
        None if !has("wgpu") => {}
        None => _ = process::run(process::child(so_it_is_with_bounds_checks, "").env("GRIDSTRIDE_PLAIN_WEBGPU", "1")),
    }
}

#[test]
fn oclgrind_finds_nothing_in_any_algorithm() {
    match process::case() {
        Some(_) => run_algorithms(Oclgrind::open(), Poison::Padding, is_long()),
        None => oclgrind::supervise(process::child(oclgrind_finds_nothing_in_any_algorithm, "")),
    }
}
