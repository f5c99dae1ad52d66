//! Random programs, sharded and not. The tests of `gridstride-mpi` use this file too.

use gridstride::{Array, Axes, DType, Index, Mesh, PadMode, Result, Sharded, grad, jvp, value_and_grad};

/// Of the array so far, and of a number that all parts share.
type Step<T, R> = Box<dyn Fn(&T, &Array) -> R>;

struct Both {
    name: String,
    sharded: Step<Sharded, Result<Sharded>>,
    plain: Step<Array, Array>,
}

/// The same expression serves both, apart from the `?` of the one.
macro_rules! both {
    ($name:expr, |$x:ident| $body:expr) => {
        both!($name, |$x, _k| $body, $body)
    };
    ($name:expr, |$x:ident, $k:ident| $sharded:expr, $plain:expr) => {
        Both { name: $name, sharded: Box::new(move |$x, $k| $sharded), plain: Box::new(move |$x, $k| $plain) }
    };
}

struct Dice(u64);

impl Dice {
    fn below(&mut self, limit: usize) -> usize {
        self.0 = self.0.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        (self.0 >> 33) as usize % limit
    }

    /// Any way to lay an array out, as an axis and uneven extents.
    fn layout(&mut self, shape: &[usize], parts: usize) -> Option<(usize, Vec<usize>)> {
        let axis = (!shape.is_empty() && self.below(5) > 0).then(|| self.below(shape.len()))?;
        let mut cuts: Vec<_> = (1..parts).map(|_| self.below(shape[axis] + 1)).chain([0, shape[axis]]).collect();
        cuts.sort_unstable();
        Some((axis, cuts.windows(2).map(|pair| pair[1] - pair[0]).collect()))
    }
}

fn laid(mesh: &Mesh, x: &Array, layout: &Option<(usize, Vec<usize>)>) -> Result<Sharded> {
    let whole = Sharded::replicate(mesh, x)?;
    layout.as_ref().map_or(Ok(whole.clone()), |(axis, extents)| whole.resplit_into(*axis, extents))
}

/// Sums some elements of each window, by weights that differ.
fn smooth(x: &Array, widths: &[usize], k: &Array) -> Array {
    let shifted = |shift: usize| {
        let range = |(&width, &extent): (&usize, &usize)| {
            let start = (shift * width) as isize;
            Index::Range { start: Some(start), stop: Some(start + (extent - 2 * width) as isize), step: 1 }
        };
        x.slice(&widths.iter().zip(x.shape()).map(range).collect::<Vec<_>>()[..])
    };
    shifted(0) * 0.3 + shifted(1).sin() * k - shifted(2) * 0.6
}

fn next_step(dice: &mut Dice, shape: &[usize], parts: usize) -> Both {
    let (rank, seed) = (shape.len(), dice.below(1000) as u64);
    let axis = dice.below(rank.max(1));
    let chosen: u8 = (0..rank).map(|other| u8::from(other == axis || dice.below(3) == 0) << other).sum();
    let listed = move || (0..rank).filter(|other| chosen >> other & 1 == 1).collect::<Vec<_>>();
    let keeps = dice.below(2) == 0;
    let axes = move || if keeps { Axes::kept(listed()) } else { listed().into() };
    let over = |name: &str| format!("{name} {:?} (kept: {keeps})", listed());
    let other = move |k: &Array, shape: &[usize]| Array::uniform(k.device(), shape, seed, DType::F32) + k;
    match dice.below(if rank == 0 { 2 } else { 20 }) {
        0 => both!("tanh".into(), |x, k| Sharded::map_with([x], k, |[x], k| (x * k).tanh()), (x * k).tanh()),
        1 | 2 => {
            let extent =
                |&extent: &usize| if extent == 1 { 1 + dice.below(3) } else { [1, extent, extent][dice.below(3)] };
            let mut partner: Vec<_> = [1].iter().chain(shape).map(extent).collect();
            partner.drain(..(dice.below(rank + 1) + usize::from(rank > 2)).min(rank + 1));
            let (layout, copy) = (dice.layout(&partner, parts), partner.clone());
            let name = format!("zip with {partner:?} as {layout:?}");
            both!(
                name,
                |x, k| x.zip(&laid(x.mesh(), &other(k, &partner), &layout)?, |a, b| a * b - b),
                x * other(k, &copy) - other(k, &copy)
            )
        }
        3 => {
            let layout = dice.layout(shape, parts);
            let name = format!("resplit as {layout:?}");
            both!(
                name,
                |x, _k| layout.as_ref().map_or_else(
                    || laid(x.mesh(), &x.gather()?, &None),
                    |(axis, extents)| x.resplit_into(*axis, extents)
                ),
                x.clone()
            )
        }
        4 => both!(over("sum"), |x| x.sum(axes())),
        5 => both!(over("mean"), |x| x.mean(axes())),
        6 => match dice.below(3) {
            0 => both!(over("var"), |x| x.var(axes())),
            1 => both!(over("logsumexp"), |x| x.logsumexp(axes())),
            _ => both!(
                over("prod"),
                |x, _k| x.map(|x| x.sin() * 0.3 + 1.0)?.prod(axes()),
                (x.sin() * 0.3 + 1.0).prod(axes())
            ),
        },
        // With ties, whose elements have derivatives of their own.
        7 => {
            let tied = |x: &Array| x - x.stop_gradient() + x.stop_gradient().greater(0.123).astype(DType::F32);
            match dice.below(4) {
                0 => both!(over("max"), |x, _k| x.map(tied)?.max(axes()), tied(x).max(axes())),
                1 => both!(over("min"), |x, _k| x.map(tied)?.min(axes()), tied(x).min(axes())),
                2 => both!(
                    over("argmax"),
                    |x, _k| x.map(tied)?.argmax(axes())?.map(|x| x * 0.1),
                    tied(x).argmax(axes()) * 0.1
                ),
                _ => both!(
                    over("argmin"),
                    |x, _k| x.map(tied)?.argmin(axes())?.map(|x| x * 0.1),
                    tied(x).argmin(axes()) * 0.1
                ),
            }
        }
        8 => both!(format!("cumsum {axis}"), |x| x.cumsum(axis)),
        9 => both!(format!("cumprod {axis}"), |x, _k| x.map(Array::cos)?.cumprod(axis), x.cos().cumprod(axis)),
        10 => both!("transpose".into(), |x| x.t()),
        11..=13 => {
            let is_left = dice.below(2) == 0;
            let (inner, free) =
                (if is_left { shape[rank - 1] } else { shape[rank.saturating_sub(2)] }, 1 + dice.below(5));
            let mut partner = if is_left { vec![inner, free] } else { vec![free, inner] };
            match dice.below(4) {
                0 => partner = vec![inner],
                1 => partner.insert(0, if rank > 2 { shape[rank - 3] } else { 3 }),
                2 => partner.insert(0, 1),
                _ => {}
            }
            let (layout, copy) = (dice.layout(&partner, parts), partner.clone());
            let name = format!("matmul (left: {is_left}) with {partner:?} as {layout:?}");
            let sharded = move |x: &Sharded, y: Sharded| if is_left { x.matmul(&y) } else { y.matmul(x) };
            let plain = move |x: &Array, y: Array| if is_left { x.matmul(&y) } else { y.matmul(x) };
            both!(
                name,
                |x, k| sharded(x, laid(x.mesh(), &other(k, &partner), &layout)?)?.map(|x| x * 0.3),
                plain(x, other(k, &copy)) * 0.3
            )
        }
        14 | 15 => {
            let (extent, form) = (shape[axis] as f64, dice.below(if rank > 2 { 2 } else { 3 }));
            let indices = move |k: &Array| {
                let draws = Array::uniform(k.device(), &[4, 2][..form], seed, DType::F32);
                (draws * (2.0 * extent) - extent).floor().astype(DType::I32)
            };
            both!(format!("take {axis}, by rank {form}"), |x, k| x.take(&indices(k), axis), x.take(&indices(k), axis))
        }
        16..=18 => {
            let mode = [0.5.into(), PadMode::Edge, PadMode::Reflect, PadMode::Symmetric, PadMode::Wrap][dice.below(5)];
            let widths: Vec<_> = (0..rank).map(|_| [0, 1, 1, 2, 4][dice.below(5)]).collect();
            let (copy, pairs) = (widths.clone(), widths.iter().map(|&width| (width, width)).collect::<Vec<_>>());
            let name = format!("stencil {widths:?} {mode:?}");
            both!(
                name,
                |x, k| x.stencil_with(&widths, mode, k, |x, k| smooth(x, &widths, k)),
                smooth(&x.pad(&pairs, mode), &copy, k)
            )
        }
        _ if keeps => {
            let mixed = |z: &Array| (z.real() + z.imag() * 0.5) * 0.2;
            both!(over("fft"), |x, _k| x.fft(listed())?.ifft(axis)?.map(mixed), mixed(&x.fft(listed()).ifft(axis)))
        }
        _ => {
            let length = listed().last().map_or(1, |&last| shape[last]);
            let lengths: Vec<_> = listed().iter().map(|&axis| shape[axis]).collect();
            let sharded = move |x: &Sharded| x.rfft(listed())?.map(Array::conj)?.irfft(listed(), length);
            both!(
                over("rfft"),
                |x, _k| sharded(x),
                x.rfft(listed()).conj().irfft(gridstride::Fft::along(listed()).lengths(&lengths))
            )
        }
    }
}

fn assert_close(got: &Array, want: &Array, context: &str) -> Result<()> {
    assert_eq!((got.shape(), got.dtype()), (want.shape(), want.dtype()), "{context}");
    let (got, want) = (got.to_vec::<f32>()?, want.to_vec::<f32>()?);
    let scale = want.iter().fold(1.0_f32, |scale, value| scale.max(value.abs()));
    assert!(
        got.iter().zip(&want).all(|(got, want)| (got - want).abs() <= 5e-4 * scale),
        "{context}: {got:?} is not {want:?}"
    );
    Ok(())
}

/// Compares the values, and derivatives of the first and the second order, with those of plain arrays on the mesh's device.
pub fn check(mesh: &Mesh, seed: u64) -> Result<()> {
    let (mut dice, device) = (Dice(seed.wrapping_mul(0x9e37_79b9_7f4a_7c15)), mesh.device());
    let shape: Vec<_> = (0..1 + dice.below(3)).map(|_| [1, 2, 3, 5, 8, 13][dice.below(6)]).collect();
    let (axis, layout) = (dice.below(shape.len()), dice.layout(&shape, mesh.parts()));
    let drawn = Sharded::normal(mesh, &shape, axis, seed, DType::F32)?;
    let (x, k) = (Array::normal(device, &shape, seed, DType::F32), Array::scalar(device, 0.7_f32));
    let mut context = format!("seed {seed} on {mesh:?}: {shape:?} as {layout:?}");
    assert_close(&drawn.gather()?, &x, &context)?;
    let start = layout.as_ref().map_or(Ok(drawn.clone()), |(axis, extents)| drawn.resplit_into(*axis, extents))?;

    let (mut steps, mut plain, mut sharded) = (Vec::new(), x.clone(), start.clone());
    for _ in 0..1 + dice.below(4) {
        let step = next_step(&mut dice, plain.shape(), mesh.parts());
        context += &format!(", {}", step.name);
        plain = (step.plain)(&plain, &k);
        sharded = (step.sharded)(&sharded, &k).unwrap_or_else(|error| panic!("{context}: {error}"));
        assert_close(&sharded.gather()?, &plain, &context)?;
        steps.push(step);
    }

    let weights = Array::normal(device, plain.shape(), seed + 1, DType::F32);
    let of_plain = |(x, k): &(Array, Array)| steps.iter().fold(x.clone(), |x, step| (step.plain)(&x, k)) * &weights;
    let of_sharded = |(x, k): &(Sharded, Array)| {
        Ok(steps.iter().try_fold(x.clone(), |x, step| (step.sharded)(&x, k))?.gather()? * &weights)
    };
    let (point, split) = ((x.clone(), k.clone()), (start.clone(), k.clone()));
    let (direction, split_direction) = ((x.cos(), k.clone()), (start.map(Array::cos)?, k));
    let (got, want) = match seed % 3 {
        0 => (grad(of_sharded, &split)?, grad(of_plain, &point)?),
        1 => {
            let (got, want) = (jvp(of_sharded, &split, &split_direction)?.1, jvp(of_plain, &point, &direction)?.1);
            assert_close(&got, &want, &format!("the tangent of {context}"))?;
            let got = jvp(|split| grad(of_sharded, split), &split, &split_direction)?.1;
            (got, jvp(|point| grad(of_plain, point), &point, &direction)?.1)
        }
        _ => {
            let size = |split: &(Sharded, Array)| {
                let (x, k) = grad(of_sharded, split)?;
                Ok(x.map(Array::square)?.sum(..)?.gather()? + k.square())
            };
            let plain_size =
                |point: &(Array, Array)| grad(of_plain, point).map(|(x, k)| x.square().sum(..) + k.square());
            (value_and_grad(size, &split)?.1, value_and_grad(plain_size, &point)?.1)
        }
    };
    assert_close(&got.0.gather()?, &want.0, &format!("the gradient of {context}"))?;
    assert_close(&got.1, &want.1, &format!("the shared gradient of {context}"))
}
