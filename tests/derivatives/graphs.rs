//! Random expression graphs in `f64`: the modes agree with each other and with finite differences, at two orders.

use gridstride::ndarray::ArrayD;
use gridstride::{Array, Axes, Backend, Conv2d, DType, Device, Interpolation, PadMode, Pool2d};
use gridstride::{concat, einsum, grad, jvp, s, stack, vjp};

use crate::common::{Random, devices, download, upload};

/// Takes two `[4, 6]` arrays and gives one, with values of about the same size.
type Step = fn(&Array, &Array) -> Array;

fn fitted(x: Array) -> Array {
    x.reshape([-1]).tile([24]).slice(s![..24]).reshape([4, 6])
}

fn images(x: &Array) -> Array {
    x.reshape([1, 2, 3, 4])
}

fn positions(like: &Array, shape: &[usize], extent: i32) -> Array {
    let all: Vec<_> = (0..shape.iter().product::<usize>() as i32).map(|k| (k * k + 1) % extent - 1).collect();
    Array::from_slice(like.device(), shape, &all)
}

fn written(mut target: Array, slices: impl gridstride::Slices, value: Array) -> Array {
    target.set(slices, value).unwrap();
    target
}

#[rustfmt::skip]
const STEPS: &[(&str, Step)] = &[
    ("arithmetic", |a, b| (a * b - a) / (b.square() + 1.0)),
    ("circular", |a, b| a.sin() * b.cos() + (a.tanh() * 0.9).asin() - (b.softsign() * 0.9).acos() + a.fast_tanh().tan()),
    ("hyperbolic", |a, b| a.asinh() + (b.square() + 1.5).acosh() + (a.erf() * 0.9).atanh() * b.atan().sinh() - a.gaus().cosh()),
    ("logarithms", |a, b| a.softplus().log() + b.sigmoid().log2() + a.fast_gaus().log10() + b.square().log1p()),
    ("powers", |a, b| (a.square() + 0.5).sqrt().pow(b.sin()) + (b.abs() + 1.0).cbrt() - a.sin().expm1() + b.cos().pow(4)),
    ("pairs", |a, b| a.atan2(b.abs() + 0.5) + a.hypot(b.exp()).sin() - a.logaddexp(b) + a.copysign(b.cos())),
    ("remainders", |a, b| (a + 0.123) % (b.square() + 0.31) + (a * 3.0 + 0.123).fmod(b.exp())),
    ("activations", |a, b| a.gelu() + b.silu() - (a - 0.01).selu() + b.gelu_tanh() * a.gelu_sigmoid().gatu() + b.gasu()),
    ("kinks", |a, b| (a - 0.01).relu() + a.maximum(b - 0.02) - a.minimum(0.3) + b.clip(-0.4, 0.6) + (b + 0.01).leaky_relu(a)),
    ("select", |a, b| a.greater(0.01).select(b.square(), a + (b + 0.123).floor())),
    ("broadcast", |a, b| a.slice(s![2]) * b.slice(s![.., 1..2]) + a.slice(s![1, 1])),
    ("views", |a, b| a.flip(..) + b.t().reshape([4, 6]) * a.slice(s![..;-2, 1..;2]).tile([2, 2])),
    ("diagonal", |a, b| b + a.diagonal(1, 0, 1).expand_dims(1)),
    ("windows", |a, b| fitted(a.sliding_window_view([2, 3], ..).sin().sum(0)) * b),
    ("long windows", |a, b| fitted(concat([a, b, a], 0).reshape([-1]).sliding_window_view([35], 0).cos().mean(1))),
    ("set", |a, b| written(a.clone(), s![1..;2, ..;-2], b.slice(s![..1, ..3]).square())),
    ("set from itself", |a, _| written(a * 2.0, s![1.., ..], a.slice(s![..-1, ..;-1]).sin())),
    ("set into a constant", |a, _| written(a.ones_like().t(), s![2], a.slice(s![.., 0])).t()),
    ("joins", |a, b| fitted(concat([a.slice(s![.., ..2]), b.slice(s![.., 3..])], 1)) + stack([a, b], 1).sin().sum(1)),
    ("split", |a, b| concat(a.split_at([2], 1).unwrap().iter().rev(), 1) * b.roll(2, 1).tril(1) + b.triu(0)),
    ("pads", |a, b| fitted(a.pad([(0, 1), (2, 0)], PadMode::Reflect) * b.pad([(1, 0), (1, 1)], 0.5))),
    ("wide pads", |a, b| fitted(a.pad([(5, 0), (0, 7)], PadMode::Wrap).flip(1)) + fitted(b.pad([(1, 2)], PadMode::Edge))),
    ("sums", |a, b| a.sum(0) * b.mean(Axes::kept(1)) + a.var(..) - (a + b.cos()).std(0) + b.norm(..)),
    ("extremes", |a, b| a.max(0) * b.min(Axes::kept(1)) + (a * b).max(..)),
    ("products", |a, b| a.sin().prod(Axes::kept(1)) + b.slice(s![1.., 1..]).cos().prod(..) + b.tanh().cumprod(1)),
    ("normalisations", |a, b| a.softmax(0) + b.log_softmax(1) + a.logsumexp(0) + (a - b.cos()).layer_norm(-1, 0.1)),
    ("order", |a, b| a.sort(1) * b.cumsum(0).sin() + a.median(0) + fitted(b.top_k(2, 0).0) + b.quantile(0.3, ..)),
    ("take", |a, b| fitted(a.take(&positions(a, &[2, 3], 4), 0)) + b.take_along_axis(&positions(a, &[1, 6], 4), 0)),
    ("scatter", |a, b| a.index_add(&positions(a, &[4], 4), b, 0) * a.index_put(&positions(a, &[6], 6), b.sin(), 1)),
    ("mask", |a, b| fitted(a.masked_select(&positions(a, &[4, 6], 5).greater(0)).unwrap()) * b),
    ("matmul", |a, b| a.matmul(&b.t()).sin().matmul(b) + a.matmul(&b.slice(s![0])).matmul(b).sin()),
    ("stacks", |a, b| fitted(a.reshape([2, 1, 4, 3]).matmul(&b.reshape([4, 3, 2])).sum(1).matmul(&b.slice(s![..2, ..]))).sin()),
    ("einsum", |a, b| einsum("ij,kj,kl->il", [a, b, a]).sin() + a.slice(s![0]).dot(&b.slice(s![1]))),
    ("conv2d", |a, b| fitted(images(a).conv2d(&b.reshape([2, 2, 3, 2]), Conv2d::new().padding([1, 3]).stride([1, 2]))).sin()),
    ("grouped conv2d", |a, b| {
        let options = Conv2d::new().groups(2).stride([3, 1]).dilation([1, 2]).padding([1, 0]);
        fitted(a.reshape([1, 2, 4, 3]).tile([2, 1, 1, 1]).conv2d(&b.reshape([6, 1, 2, 2]), options).flip(1)).sin()
    }),
    ("correlate", |a, b| fitted(a.correlate(&b.t())).sin() + fitted(a.correlate(&b.slice(s![..2, ..3])))),
    ("pooling", |a, b| {
        let overlapping = Pool2d::new(3).stride(2).padding(1);
        fitted(images(a).max_pool2d(overlapping)) * fitted(images(b).avg_pool2d(overlapping)) + fitted(images(b).max_pool2d(2))
    }),
    ("resize", |a, b| fitted(a.resize([3, 9], Interpolation::Cubic)) * fitted(b.resize([5, 2], Interpolation::Nearest))),
];

/// Each node is a step and two earlier nodes. The first two nodes are the inputs, and the last is the result.
struct Graph(Vec<(usize, usize, usize)>);

impl Graph {
    fn evaluate(&self, inputs: &[Array; 2]) -> Array {
        let mut nodes = inputs.to_vec();
        for &(step, a, b) in &self.0 {
            nodes.push(STEPS[step].1(&nodes[a], &nodes[b]).asinh());
        }
        nodes.pop().unwrap()
    }

    fn check(&self, device: &Device, random: &mut Random) {
        let mut draw =
            || upload(device, &ArrayD::from_shape_simple_fn(&[4, 6][..], || random.between(-1.0, 1.0)), DType::F64);
        let (x, u, v) = ([draw(), draw()], [draw(), draw()], draw());
        let f = |x: &[Array; 2]| self.evaluate(x);
        let moved = |step: f64| [0, 1].map(|k| &x[k] + step * &u[k]);
        let along_u = |g: &[Array; 2]| dot(&g[0], &u[0]) + dot(&g[1], &u[1]);
        let assert_near = |got: f64, want: f64, tolerance: f64, what: &str| {
            let steps: Vec<_> = self.0.iter().map(|&(step, a, b)| (STEPS[step].0, a, b)).collect();
            let near = (got - want).abs() <= tolerance * want.abs().max(1.0);
            assert!(near, "{}: {what} of {steps:?} is {got}, not {want}", device.info());
        };
        const H: f64 = 1e-7;

        let forward = dot(&jvp(f, &x, &u).unwrap().1, &v);
        assert_near(along_u(&vjp(f, &x).unwrap().1.apply(&v).unwrap()), forward, 1e-11, "⟨Jᵀv, u⟩");
        assert_near(forward, (dot(&f(&moved(H)), &v) - dot(&f(&moved(-H)), &v)) / (2.0 * H), 1e-6, "⟨v, Ju⟩");
        if device.info().backend() != Backend::Cpu {
            return;
        }
        let gradient = |x: &[Array; 2]| grad(|x| f(x) * &v, x).unwrap();
        let slope = |x: &[Array; 2]| (jvp(f, x, &u).unwrap().1 * &v).sum(..);
        let curvature = along_u(&jvp(gradient, &x, &u).unwrap().1);
        let differenced = (along_u(&gradient(&moved(H))) - along_u(&gradient(&moved(-H)))) / (2.0 * H);
        assert_near(curvature, differenced, 1e-5, "forward over reverse");
        assert_near(along_u(&vjp(gradient, &x).unwrap().1.apply(&u).unwrap()), curvature, 1e-9, "reverse over reverse");
        assert_near(along_u(&grad(slope, &x).unwrap()), curvature, 1e-9, "reverse over forward");
        assert_near(jvp(slope, &x, &u).unwrap().1.item().unwrap(), curvature, 1e-9, "forward over forward");
    }
}

fn dot(a: &Array, b: &Array) -> f64 {
    (download(a) * download(b)).sum()
}

#[test]
fn each_step_alone() {
    (0..STEPS.len()).for_each(|step| Graph(vec![(step, 0, 1)]).check(&Device::cpu(), &mut Random(step as u64)));
}

#[test]
fn random_graphs() {
    for device in devices() {
        let random = &mut Random(7);
        // The GPU dialects compile some dozens of kernels for each graph.
        let (graphs, nodes) = if device.info().backend() == Backend::Cpu { (60, 4) } else { (1, 2) };
        for _ in 0..graphs * crate::common::rounds() {
            let node = |earlier| (random.below(STEPS.len()), earlier - 1, random.below(earlier));
            Graph((2..2 + nodes).map(node).collect()).check(device, random);
        }
    }
}

/// A linear function's gradient is its transpose: ⟨f(x), v⟩ = ⟨x, fᵀ(v)⟩. Whole numbers make that exact.
fn assert_transposes(device: &Device, shape: &[usize], f: impl Fn(&Array) -> Array, context: &str) {
    let random = &mut Random(3);
    let x = upload(device, &random.array(shape, DType::F32), DType::F32);
    let (y, pullback) = vjp(f, &x).unwrap();
    let v = upload(device, &random.array(y.shape(), DType::F32), DType::F32);
    assert_eq!(dot(&y, &v), dot(&x, &pullback.apply(&v).unwrap()), "{}: {context}", device.info());
}

#[test]
fn convolutions_transpose_with_any_stride_dilation_and_padding() {
    for device in devices() {
        let random = &mut Random(5);
        for _ in 0..if device.info().backend() == Backend::Cpu { 1500 } else { 4 } {
            let mut pair = |low, high| [(); 2].map(|()| low + random.below(high - low));
            let (window, stride, dilation, padding, spare) =
                (pair(1, 6), pair(1, 8), pair(1, 5), pair(0, 7), pair(0, 9));
            let [height, width] =
                [0, 1].map(|k| ((window[k] - 1) * dilation[k] + spare[k]).saturating_sub(2 * padding[k]) + 1);
            let (groups, shape) = (1 + random.below(2), [6, 2, window[0], window[1]]);
            let weights = upload(device, &random.array(&shape, DType::F32), DType::F32);
            let options = Conv2d::new().stride(stride).dilation(dilation).padding(padding).groups(groups);
            let context = format!("{window:?} over {height} × {width} with {options:?}");
            assert_transposes(device, &[2, 2 * groups, height, width], |x| x.conv2d(&weights, options), &context);
        }
    }
}

#[test]
fn overlapping_windows_transpose_however_they_are_cut() {
    for device in devices() {
        for (length, window, step) in [(40, 7, 1), (40, 38, 1), (2000, 512, 128), (700, 300, 1), (1500, 600, -1)] {
            let windows = |x: &Array| x.sliding_window_view([window], 0).slice(s![..;step, ..]);
            assert_transposes(device, &[length], windows, &format!("windows of {window} in {length}"));
        }
        assert_transposes(device, &[13, 11], |x| x.t().sliding_window_view([5, 3], ..).flip(2), "a plane");
    }
}

#[test]
fn writes_by_a_few_indices_transpose() {
    for device in devices() {
        let places = Array::from_slice(device, [2, 2], &[7, -1, 7, 0]);
        for axis in [0, 1] {
            let values = |x: &Array| x.take(&(&places / 2).astype(DType::I32), axis) * 3.0;
            assert_transposes(device, &[17, 20], |x| x.index_put(&places, values(x), axis), "index_put");
            assert_transposes(device, &[17, 20], |x| x.index_add(&places, values(x), axis), "index_add");
        }
    }
}
