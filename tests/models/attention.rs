//! Attention and its gradients, against loops in `f64`.

use gridstride::ndarray::{Array4, ArrayD, Ix4};
use gridstride::{Array, Attention, Backend, DType, Device, DeviceKind, ErrorKind, compile, grad, jvp, s, vjp};

use super::{assert_refused, cost, sample, stored};
use crate::common::{Random, Storage, assert_close, devices, download, fresh_devices, rounds, upload};

#[derive(Clone, Copy, Debug, PartialEq)]
enum Mask {
    None,
    Truths,
    Floats,
}

#[derive(Clone, Copy, Debug)]
struct Case {
    /// Those of the queries, and those of the keys.
    heads: [usize; 2],
    queries: usize,
    keys: usize,
    /// That of the keys, and that of the values.
    sizes: [usize; 2],
    causal: bool,
    mask: Mask,
    /// For each of the two sequences.
    lengths: Option<[i32; 2]>,
    scale: f64,
}

const PLAIN: Case = Case {
    heads: [2, 2],
    queries: 70,
    keys: 70,
    sizes: [16, 16],
    causal: false,
    mask: Mask::None,
    lengths: None,
    scale: 0.5,
};

impl Case {
    fn length(&self, sequence: usize) -> usize {
        self.lengths.map_or(self.keys, |lengths| lengths[sequence].clamp(0, self.keys as i32) as usize)
    }

    /// The result, and the gradients of the three operands. `bias` is `[queries, keys]`.
    fn expected(&self, [q, k, v, change]: &[Array4<f64>; 4], bias: &ArrayD<f64>) -> [Array4<f64>; 4] {
        let [mut y, mut of_q, mut of_k, mut of_v] = [change, q, k, v].map(|x| Array4::zeros(x.dim()));
        for (b, h, i) in gridstride::ndarray::indices((2, self.heads[0], self.queries)) {
            let (g, length) = (h / (self.heads[0] / self.heads[1]), self.length(b));
            let seen = if self.causal { (length + i + 1).saturating_sub(self.queries) } else { length };
            let (query, slope) = (q.slice(s![b, h, i, ..]), change.slice(s![b, h, i, ..]));
            let scores: Vec<_> =
                (0..seen).map(|j| query.dot(&k.slice(s![b, g, j, ..])) * self.scale + bias[[i, j]]).collect();
            let largest = scores.iter().copied().fold(f64::MIN, f64::max);
            let total = scores.iter().map(|score| (score - largest).exp()).sum::<f64>().max(1.0);
            let weights = scores.iter().map(|score| (score - largest).exp() / total).enumerate();
            weights
                .clone()
                .for_each(|(j, weight)| y.slice_mut(s![b, h, i, ..]).scaled_add(weight, &v.slice(s![b, g, j, ..])));
            let mean = slope.dot(&y.slice(s![b, h, i, ..]));
            for (j, weight) in weights {
                let of_score = weight * (slope.dot(&v.slice(s![b, g, j, ..])) - mean) * self.scale;
                of_q.slice_mut(s![b, h, i, ..]).scaled_add(of_score, &k.slice(s![b, g, j, ..]));
                of_k.slice_mut(s![b, g, j, ..]).scaled_add(of_score, &query);
                of_v.slice_mut(s![b, g, j, ..]).scaled_add(weight, &slope);
            }
        }
        [y, of_q, of_k, of_v]
    }

    /// Checks the result, and so many of the gradients.
    fn check(&self, device: &Device, dtype: DType, storage: Storage, gradients: usize) {
        let Self { heads: [heads, shared], queries, keys, sizes: [size, value_size], .. } = *self;
        let mut random = Random((queries * 1000 + keys) as u64);
        let shapes =
            [[heads, queries, size], [shared, keys, size], [shared, keys, value_size], [heads, queries, value_size]];
        let mut values =
            shapes.map(|[a, b, c]| sample(&mut random, &[2, a, b, c]).into_dimensionality::<Ix4>().unwrap());
        for (cache, sequence) in [1, 2].into_iter().flat_map(|cache| [(cache, 0), (cache, 1)]) {
            values[cache].slice_mut(s![sequence, .., self.length(sequence).., ..]).fill(f64::NAN);
        }
        // Every fifth row is hidden whole, and so is the first tile of the next.
        let bias = ArrayD::from_shape_fn(&[queries, keys][..], |at| match (self.mask, random.below(4)) {
            (Mask::None, _) => 0.0,
            (_, draw) if draw == 0 || at[0] % 5 == 1 || (at[0] % 5 == 2 && at[1] < 128) => f64::NEG_INFINITY,
            (Mask::Floats, draw) => (draw + at[1] / 16) as f64,
            (Mask::Truths, _) => 0.0,
        });
        let mut options = Attention::new().causal(self.causal).scale(self.scale);
        match self.mask {
            Mask::None => {}
            Mask::Truths => options = options.mask(&upload(device, &bias.mapv(|x| f64::from(x == 0.0)), DType::Bool)),
            Mask::Floats => options = options.mask(&upload(device, &bias, DType::F32)),
        }
        if let Some(lengths) = self.lengths {
            options = options.length(&Array::from_slice(device, [2], &lengths));
        }
        let [q, k, v, change] = values.each_ref().map(|x| storage.view(device, &x.clone().into_dyn(), dtype));
        let (y, pullback) = vjp(|[q, k, v]: &[Array; 3]| q.attention(k, v, options), &[q, k, v]).unwrap();
        let got = [y].into_iter().chain(pullback.apply(&change).unwrap());
        let tolerance = if dtype.size() == 2 { 4.0 * dtype.finfo().unwrap().eps } else { 2e-5 };
        for (number, (got, want)) in got.zip(self.expected(&values, &bias)).enumerate().take(1 + gradients) {
            assert_eq!(got.dtype(), dtype);
            assert_close(
                &got,
                &want.into_dyn(),
                tolerance,
                &format!("result {number} of {self:?} in {dtype}, {storage:?}"),
            );
        }
    }
}

fn is_real_gpu(device: &Device) -> bool {
    matches!(device.info().kind(), DeviceKind::Discrete | DeviceKind::Integrated)
}

/// Halves reach kernels of their own only on a real GPU.
fn types(device: &Device) -> &'static [DType] {
    if is_real_gpu(device) { &[DType::F32, DType::F16, DType::BF16] } else { &[DType::F32] }
}

#[test]
fn ragged_sizes_around_each_tile() {
    let extents = [1, 3, 4, 5, 8, 9, 15, 17, 31, 32, 33, 63, 64, 65, 127, 128, 129, 257, 385];
    for (device, &dtype) in devices().iter().flat_map(|device| types(device).iter().map(move |dtype| (device, dtype))) {
        let mut random = Random(1);
        for (&keys, _) in extents.iter().flat_map(|keys| (0..2 * rounds()).map(move |round| (keys, round))) {
            let (queries, causal) = (extents[random.below(extents.len() - 2)], random.below(2) == 0);
            Case { queries, keys, causal, ..PLAIN }.check(device, dtype, Storage::Dense, 3);
        }
    }
}

#[test]
fn heads_of_any_size() {
    for (device, &dtype) in devices().iter().flat_map(|device| types(device).iter().map(move |dtype| (device, dtype))) {
        for (sizes, queries) in [
            ([1, 1], 9),
            ([7, 13], 2),
            ([64, 64], 66),
            ([80, 40], 19),
            ([128, 128], 3),
            ([20, 260], 9),
            ([260, 132], 1),
        ] {
            let gradients = if is_real_gpu(device) || sizes[0] == 20 { 3 } else { 0 };
            Case { sizes, queries, keys: 37, scale: 0.125, ..PLAIN }.check(device, dtype, Storage::Dense, gradients);
        }
    }
}

#[test]
fn masks_shared_heads_and_caches() {
    let shared = Case { heads: [6, 2], queries: 23, keys: 300, causal: true, ..PLAIN };
    let cases = [
        Case { mask: Mask::Floats, lengths: Some([590, 20]), keys: 600, ..shared },
        Case { mask: Mask::Truths, causal: false, ..shared },
        Case { mask: Mask::Truths, lengths: Some([-1, 999]), queries: 2, ..shared },
        // So many keys are split among workgroups.
        Case { mask: Mask::Floats, lengths: Some([129, 1100]), queries: 2, keys: 1100, causal: false, ..shared },
        Case { lengths: Some([0, 1025]), queries: 1, keys: 1100, ..shared },
    ];
    for (device, &dtype) in devices().iter().flat_map(|device| types(device).iter().map(move |dtype| (device, dtype))) {
        for (number, case) in cases.iter().enumerate() {
            let is_quick = device.info().backend() == Backend::Cpu || is_real_gpu(device);
            case.check(device, dtype, Storage::Dense, if is_quick || number == 0 { 3 } else { 0 });
        }
    }
}

#[test]
fn views_and_types() {
    for device in devices() {
        for (storage, queries) in
            [(Storage::Transposed, 9), (Storage::Reversed, 2), (Storage::Offset, 9), (Storage::ColumnMajor, 1)]
        {
            let gradients = if is_real_gpu(device) { 3 } else { 0 };
            Case { queries, keys: 21, causal: true, ..PLAIN }.check(device, DType::F16, storage, gradients);
        }
    }
    Case { mask: Mask::Floats, lengths: Some([9, 60]), ..PLAIN }.check(&devices()[0], DType::F64, Storage::Stepped, 3);
}

/// On the CPU that is several blocks of queries, and on a real GPU the tallest tiles.
#[test]
fn many_heads() {
    for device in devices().iter().filter(|device| device.info().kind() != DeviceKind::Emulated) {
        let case = Case { heads: [96, 48], queries: 200, keys: 230, sizes: [8, 8], causal: true, ..PLAIN };
        case.check(device, if is_real_gpu(device) { DType::F16 } else { DType::F32 }, Storage::Dense, 3);
    }
}

#[test]
fn a_row_that_a_finite_mask_hides_has_equal_weights() {
    for device in devices() {
        let [q, k, v] = [1, 2, 3].map(|seed| stored(device, &[1, 16, 16], seed, DType::F32));
        let options = Attention::new().mask(&Array::full(device, [16], f32::MIN, DType::F32));
        let of_values = grad(|v| q.attention(&k, v, options), &v).unwrap();
        assert_close(&of_values, &ArrayD::ones(v.shape()), 1e-6, "the weights of each key");
    }
}

#[test]
fn no_scores_are_stored() {
    for device in fresh_devices() {
        let is_cpu = device.info().backend() == Backend::Cpu;
        let positions = if is_cpu || is_real_gpu(&device) || rounds() > 1 { 16_384 } else { 2048 };
        // With equal scores, each result is the mean of the values up to its own. Their sums are exact.
        let same = Array::ones(&device, [1, positions, 4], DType::F32);
        let counts = Array::arange(&device, 0, positions, 1, DType::F32).reshape([1, positions, 1]);
        let mut y = same.clone();
        let (_, scratch) = cost(&device, || {
            y = same.attention(&same, &(&counts % 500), Attention::new().causal(true));
            y.clone()
        });
        let mut means = download(&counts) % 500.0;
        means.accumulate_axis_inplace(ndarray::Axis(1), |sum, next| *next += sum);
        assert_close(&y, &(means / (download(&counts) + 1.0)), 1e-5, "running means");
        // A real GPU has partial results for each of its units, where the scores would take 1 GiB.
        let most = if is_real_gpu(&device) { 16 << 20 } else { 1 << 20 };
        assert!(scratch <= if is_cpu { 128 << 20 } else { most }, "{scratch} bytes on {}", device.info());
        if !is_cpu {
            let (_, scratch) = cost(&device, || grad(|k| same.attention(k, &counts, Attention::new()), &same).unwrap());
            assert!(scratch <= 4 << 20, "{scratch} bytes for the gradient on {}", device.info());
        }
    }
}

#[test]
fn a_growing_cache_compiles_nothing() {
    for device in fresh_devices() {
        let [q, k] = [[2, 1, 16], [2, 300, 16]].map(|shape| stored(&device, &shape, 1, DType::F32));
        let step = compile(|length: Array| q.attention(&k, &k, Attention::new().length(&length)));
        let run = |length: i32| step.call(Array::from_slice(&device, [], &[length])).unwrap();
        run(1).eval().unwrap();
        let compiled = device.counters().kernels_compiled;
        let got = [2, 130, 300].map(|length| (length, download(&run(length))));
        assert_eq!(device.counters().kernels_compiled, compiled);
        for (length, got) in got {
            let seen = k.slice(s![.., ..length]);
            assert_close(&(q.matmul(&seen.matrix_transpose()) * 0.25).softmax(-1).matmul(&seen), &got, 1e-5, "a cache");
        }
    }
}

#[test]
fn second_derivatives_are_those_of_the_parts() {
    for device in devices().iter().filter(|device| device.info().backend() != Backend::OpenCl) {
        let [x, v] = [1, 2].map(|seed| stored(device, &[2, 9, 4], seed, DType::F32));
        let fused = |x: &Array| x.attention(x, &v, Attention::new()).square();
        let parts = |x: &Array| (x.matmul(&x.matrix_transpose()) * 0.5).softmax(-1).matmul(&v).square();
        let want = download(&jvp(|x| grad(parts, x), &x, &v).unwrap().1);
        assert_close(&jvp(|x| grad(fused, x), &x, &v).unwrap().1, &want, 1e-4, "forward over reverse");
        assert_close(
            &grad(|x| grad(fused, x).map(|slope| slope * &v), &x).unwrap(),
            &want,
            1e-4,
            "reverse over reverse",
        );
    }
}

#[test]
fn empty_shapes_and_mistakes() {
    let ones = |shape: &[usize]| Array::ones(&devices()[0], shape, DType::F32);
    let attend = |q: &[usize], k: &[usize], v: &[usize], options| ones(q).attention(&ones(k), &ones(v), options);
    assert_close(
        &attend(&[2, 3, 4], &[1, 0, 4], &[1, 0, 5], Attention::new()),
        &ArrayD::zeros(vec![2, 3, 5]),
        0.0,
        "no keys",
    );
    assert_close(&attend(&[3, 0], &[2, 0], &[2, 5], Attention::new()), &ArrayD::ones(vec![3, 5]), 0.0, "no components");
    assert_eq!(attend(&[0, 2, 3, 4], &[1, 6, 4], &[1, 6, 5], Attention::new()).shape(), [0, 2, 3, 5]);
    let x = [4, 3, 8];
    for (array, kind, cause) in [
        (attend(&[8], &x, &x, Attention::new()), ErrorKind::Shape, "an axis of positions"),
        (attend(&[4, 3, 7], &x, &x, Attention::new()), ErrorKind::Shape, "differ in size"),
        (attend(&x, &x, &[4, 2, 8], Attention::new()), ErrorKind::Shape, "each key needs one value"),
        (attend(&[6, 3, 8], &x, &x, Attention::new()), ErrorKind::Shape, "must divide"),
        (
            attend(&x, &x, &x, Attention::new().mask(&ones(&[2, 3]))),
            ErrorKind::Shape,
            "does not broadcast to [4, 3, 3]",
        ),
        (attend(&x, &x, &x, Attention::new().mask(&ones(&[3]).astype(DType::I32))), ErrorKind::Type, "bool or a float"),
        (attend(&x, &x, &x, Attention::new().length(&ones(&[]))), ErrorKind::Type, "must be an integer"),
    ] {
        assert_refused(&array, kind, cause);
    }
}
