//! Transforms from Rust: their kernels, their memory and their derivatives. `tools/compare_fft.py` compares their
//! values with SciPy's.

use std::f64::consts::TAU;

use gridstride::num_complex::{Complex32, Complex64};
use gridstride::{Array, Backend, ConvolveMethod, ConvolveMode, DType, DctType, Device, ErrorKind, Fft, FftNorm};
use gridstride::{s, vjp};

use crate::common::{Random, devices, fresh_devices, upload};

fn noise(device: &Device, shape: &[usize], seed: u64) -> Array {
    upload(device, &Random(seed).array(shape, DType::F32), DType::F32)
}

fn assert_near(got: &Array, want: &Array, context: &str) {
    let error = ((got - want).norm(..) / want.norm(..)).item::<f32>().unwrap();
    assert!(error < 2e-6, "{context} on {} is off by {error:e}", got.device().info());
}

#[test]
fn a_transform_is_the_sum_that_defines_it() {
    for device in devices() {
        let z = Array::complex(&noise(device, &[9, 2], 1), noise(device, &[9, 2], 2));
        let given = z.to_vec::<Complex32>().unwrap();
        let term = |k: usize, n: usize| {
            let value = given[2 * n + k % 2];
            Complex64::new(value.re.into(), value.im.into()) * Complex64::cis(-TAU * (k / 2 * n) as f64 / 24.0) / 24.0
        };
        let want: Vec<Complex64> = (0..48).map(|k| (0..9).map(|n| term(k, n)).sum()).collect();
        let want: Vec<_> = want.iter().map(|sum| Complex32::new(sum.re as f32, sum.im as f32)).collect();
        let got = z.fft(Fft::along(0).lengths([24]).norm(FftNorm::Forward));
        assert_near(&got, &Array::from_slice(device, [24, 2], &want), "fft");
    }
}

#[test]
fn a_window_and_a_filter_take_no_kernel_of_their_own() {
    for device in devices() {
        let [sound, window, gains] = [8192, 1024, 2049].map(|len| noise(device, &[len], 3));
        let power = (sound.sliding_window_view([1024], 0).slice(s![..;256, ..]) * window).rfft(-1).abs().square();
        assert_eq!(power.explain().unwrap().kernels().len(), 1);
        drop(power);
        let filtered = (sound.reshape([2, 4096]).rfft(-1) * gains).irfft(-1);
        assert_eq!(filtered.explain().unwrap().kernels().len(), 2);
    }
}

#[test]
fn scratch_is_the_size_of_the_data_or_three_padded_lengths() {
    for device in fresh_devices().iter().filter(|device| device.info().backend() != Backend::OpenCl) {
        for (shape, allowed) in [([4, 1 << 13], 4 << 13), ([1, 8191], 3 << 14)] {
            let z = noise(device, &shape, 4).astype(DType::C64);
            z.eval().unwrap();
            device.reset_peak_memory();
            let spectrum = z.fft(..);
            spectrum.eval().unwrap();
            let counters = device.counters();
            let scratch = counters.peak_bytes_in_use - counters.bytes_in_use;
            assert!(scratch <= 8 * allowed, "{shape:?} takes {scratch} bytes on {}", device.info());
        }
    }
}

#[test]
fn the_batch_the_direction_and_the_scale_compile_nothing() {
    for device in fresh_devices() {
        let z = Array::from_slice(&device, [9, 48], &[Complex32::I; 9 * 48]);
        z.fft(-1).eval().unwrap();
        z.slice(s![2.., ..]).ifft(Fft::along(-1).norm(FftNorm::Ortho)).eval().unwrap();
        assert_eq!(device.counters().kernels_compiled, 1 + u64::from(device.info().backend() == Backend::Cpu));
    }
}

#[test]
fn each_gradient_is_the_adjoint() {
    type Linear = fn(&Array, Fft) -> Array;
    let transforms: [(&str, Linear, bool); 7] = [
        ("fft", Array::fft, true),
        ("ifft", Array::ifft, false),
        ("rfft", Array::rfft, false),
        ("irfft", Array::irfft, true),
        ("hfft", Array::hfft, true),
        ("ihfft", Array::ihfft, false),
        ("dct", |x, options| x.dct(DctType::Three, options), true),
    ];
    let device = &devices()[0];
    let like = |shape: &[usize], is_complex: bool, seed| {
        let re = noise(device, shape, seed);
        if is_complex { Array::complex(&re, noise(device, shape, seed + 1)) } else { re }
    };
    for (name, transform, is_complex) in transforms {
        for (length, norm) in [(4, FftNorm::Backward), (7, FftNorm::Ortho), (14, FftNorm::Forward)] {
            let x = like(&[3, 6], is_complex, 5);
            let options = || Fft::along([0, 1]).lengths([4, length]).norm(norm);
            let (y, pullback) = vjp(|x| Ok(transform(x, options())), &x).unwrap();
            let cotangent = like(y.shape(), y.dtype().is_complex(), 7);
            let gradient = pullback.apply(&cotangent).unwrap();
            assert_eq!(gradient.dtype(), x.dtype());
            let inner = |a: &Array, b: &Array| (a.conj() * b).real().sum(..);
            let error = (inner(&y, &cotangent) - inner(&x, &gradient)) / (y.norm(..) * cotangent.norm(..));
            assert!(error.item::<f32>().unwrap().abs() < 1e-6, "{name} of length {length}");
        }
    }
}

#[test]
fn convolution_takes_transforms_only_on_request_and_for_long_filters() {
    let device = &devices()[0];
    let (signal, filter) = (noise(device, &[20_000], 8), noise(device, &[3000], 9));
    let transforms = |y: &Array| y.explain().unwrap().to_string().contains("rfft");
    let direct = signal.convolve(&filter, ConvolveMode::Same);
    let auto = signal.convolve_with(&filter, ConvolveMode::Same, ConvolveMethod::Auto);
    assert!(transforms(&auto) && !transforms(&direct));
    assert_near(&auto, &direct, "convolve");
    assert!(!transforms(&signal.correlate_with(filter.slice(s![..5]), ConvolveMethod::Auto)));
    let [a, b] = [signal, filter].map(|x| x.astype(DType::I32));
    assert!(!transforms(&a.correlate_with(&b, ConvolveMethod::Auto)));
    assert_eq!(a.correlate_with(&b, ConvolveMethod::Fft).check().unwrap_err().kind(), ErrorKind::Type);
}

#[test]
fn mistakes_are_named() {
    for device in devices() {
        let x = Array::ones(device, [2, 1], DType::F32);
        let mistakes = [
            (x.fft(2), "axis"),
            (x.fft(Fft::along(0).lengths([0])), "length 0"),
            (x.irfft(-1), "length 0"),
            (x.fft(Fft::along(0).lengths([2, 2])), "2 lengths"),
            (x.fft(Fft::along(0).lengths([usize::MAX])), "limit"),
            (x.dct(DctType::Two, Fft::along(0).lengths([usize::MAX])), "limit"),
            (x.astype(DType::C64).rfft(0), "needs real numbers"),
            (x.sum(..).rfft(..), "needs an axis"),
            (Array::fftfreq(device, 0, 1.0, DType::F32), "cannot be 0"),
        ];
        for (result, cause) in mistakes {
            let error = result.check().unwrap_err();
            assert!(error.message().contains(cause), "{error}");
        }
    }
}
