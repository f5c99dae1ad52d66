//! Random programs with loops give the same values lazily as step by step, with about as much memory and a bounded set
//! of kernels.

use super::{backends, is_large, open, planner, sized};
use crate::{Array, Axes, Counters, DType, Device, grad, s};

/// What `docs/limits.md` allows laziness beyond twice the memory of eager work.
const SPARE_BYTES: u64 = 4 << 20;
const VARIABLES: usize = 3;

/// Gets two variables and the number of the step.
type Update = fn(&Array, &Array, usize) -> Array;

/// Their products are exact, so contraction changes nothing. Their sums round and cancel, so any other rewriting does.
const EXACT: &[Update] = &[
    |a, b, _| ((a + 4096.0) - 4096.0) * 0.5 + b * 0.25,
    |a, b, _| ((a * 16384.0 + b) - a * 16384.0) * 0.5 + 0.3,
    |a, b, _| (a - (a - b * 0.000_976_562_5)) * 512.0 + a * 0.25,
    |a, b, _| ((a + b) + 0.1).abs() * 0.25 - (a - a.clone()),
    |a, b, _| a.greater(b).select(a * 0.5, b - 0.7).maximum(-1.0),
    |a, b, _| (a.flip(0) + b.t()) * 0.5,
    |a, b, _| (a - b.max(Axes::kept(1))) * 0.25,
    |a, _, step| (a + Array::uniform(a.device(), a.shape(), step as u64, DType::F32)) * 0.5,
    |a, b, _| {
        let mut a = a.clone();
        a.set(s![1], b.slice(s![2]) * 0.5).map(|()| a).unwrap()
    },
];

/// None of them stretches a difference, so errors only add up.
const ROUNDED: &[Update] = &[
    |a, _, _| (a * 0.9).sin(),
    |a, b, _| a * 0.6 + b * 0.3 + 0.01,
    |a, b, _| a.tanh() * b.cos() * 0.5,
    |a, b, _| (a - b.mean(..)) * 0.45,
    |a, b, _| a * 0.5 + b.softmax(-1) * 0.2,
    |a, b, _| a * 0.5 + (b.matmul(&a.tanh().slice(s![.., ..1])) / b.shape()[0]).sin() * 0.2,
    |a, _, step| a * 0.9 + 0.1 * Array::normal(a.device(), a.shape(), step as u64, DType::F32),
    |a, b, _| a * 0.7 - 0.1 * grad(|a| (a + b).sin(), a).unwrap(),
    |a, b, _| (a.roll(1, 0) + b) * 0.45,
];

#[derive(Clone, Copy, Debug)]
enum Statement {
    /// The variable, the update, and the update's two arguments.
    Assign(usize, usize, [usize; 2]),
    /// Reads a variable's largest element, every so many steps.
    Read(usize, usize),
    /// Keeps its smallest, to be read at the end.
    Keep(usize),
}

#[derive(Debug)]
struct Program {
    is_exact: bool,
    /// For each variable: uploaded, an outer product, or random.
    starts: [usize; VARIABLES],
    body: Vec<Statement>,
    /// Whether its result is the gradient of the whole loop.
    is_differentiated: bool,
}

impl Program {
    fn new(seed: u64) -> Self {
        let mut state = seed.wrapping_mul(0x9e37_79b9_7f4a_7c15) | 1;
        let mut below = move |limit: usize| {
            state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
            (state >> 33) as usize % limit
        };
        let is_exact = seed.is_multiple_of(2);
        let mut body = Vec::new();
        for _ in 0..2 + below(5) {
            let (variable, other) = (below(VARIABLES), below(VARIABLES));
            body.push(match below(6) {
                0 => Statement::Read(variable, [1, 1, 7][below(3)]),
                1 => Statement::Keep(variable),
                _ => Statement::Assign(variable, below(EXACT.len()), [[variable, other], [other, variable]][below(2)]),
            });
        }
        Self {
            is_exact,
            starts: [(); VARIABLES].map(|()| below(3)),
            body,
            is_differentiated: !is_exact && below(3) == 0,
        }
    }

    /// All that it reads. A device that only plans gives nothing.
    fn run(&self, device: &Device, side: usize, steps: usize, is_eager: bool) -> Vec<f32> {
        let settled = |array: Array| {
            if is_eager {
                array.eval().unwrap();
            }
            array
        };
        let start = |kind: usize| match kind {
            0 => Array::from_slice(
                device,
                [side, side],
                &(0..side * side).map(|k| (k % 37) as f32 / 41.0).collect::<Vec<_>>(),
            ),
            1 => {
                Array::arange(device, 0, side, 1, DType::F32).outer(&Array::ones(device, [side], DType::F32))
                    * 0.000_976_562_5
            }
            _ => Array::uniform(device, [side, side], 9, DType::F32),
        };
        let (mut read, mut kept, starts) = (Vec::new(), Vec::new(), self.starts.map(start).map(settled));
        let mut run = |mut variables: [Array; VARIABLES]| {
            for (step, statement) in
                (0..steps).flat_map(|step| self.body.iter().map(move |statement| (step, statement)))
            {
                match *statement {
                    Statement::Assign(target, update, [a, b]) => {
                        let update = if self.is_exact { EXACT } else { ROUNDED }[update];
                        variables[target] = settled(update(&variables[a], &variables[b], step));
                    }
                    Statement::Read(source, every) if step % every == 0 => {
                        read.extend(variables[source].max(..).item::<f32>())
                    }
                    Statement::Read(..) => {}
                    Statement::Keep(source) => kept.push(settled(variables[source].stop_gradient().min(..))),
                }
            }
            variables
        };
        let results = match self.is_differentiated {
            true => grad(|starts| run(starts.clone()).into_iter().reduce(|a, b| a + b).unwrap(), &starts).unwrap(),
            false => run(starts),
        };
        // A device that only plans is spared the host's memory for the values.
        let results = results.map(settled).map(|result| if side > 64 { result.max(..) } else { result });
        read.into_iter()
            .chain(kept.iter().rev().chain(&results).flat_map(|array| array.to_vec().unwrap_or_default()))
            .collect()
    }
}

#[test]
fn lazy_and_eager_runs_agree() {
    for &backend in backends() {
        // Compiling is slow on emulated GPUs.
        let programs = if backend == "cpu" {
            sized(200, 2000)
        } else if is_large() {
            40
        } else {
            sized(4, 24)
        };
        let device = open(backend);
        for program in (0..programs as u64).map(Program::new) {
            let [lazy, eager] = [false, true].map(|is_eager| program.run(&device, 12, 25, is_eager));
            assert!(lazy.len() == eager.len() && lazy.len() >= VARIABLES * 12 * 12);
            for (lazy, eager) in lazy.into_iter().zip(eager) {
                let allowed = if program.is_exact { 0.0 } else { 4e-6 * eager.abs().max(1.0) };
                assert!((lazy - eager).abs() <= allowed, "{backend}: {lazy} is not {eager} in {program:?}");
            }
        }
    }
}

#[test]
fn lazy_runs_need_few_kernels_and_little_memory() {
    for (first, backend) in backends().iter().copied().enumerate() {
        let like = open(backend);
        for program in (first as u64..sized(48, 1000) as u64).step_by(backends().len()).map(Program::new) {
            let cost = |steps, is_eager| -> Counters {
                let device = planner(&like);
                program.run(&device, 1024, steps, is_eager);
                device.counters()
            };
            let (short, long, eager) = (cost(100, false), cost(1000, false), cost(1000, true));
            let limits = [
                // A loop's last steps are a kernel that depends on where the loop ends.
                ("kernels beside the short loop's", long.kernels_compiled, short.kernels_compiled * 5 / 4 + 2),
                ("kernels", long.kernels_compiled, 4 * eager.kernels_compiled),
                ("bytes in use", long.peak_bytes_in_use, 2 * eager.peak_bytes_in_use + SPARE_BYTES),
                ("bytes written", long.bytes_written, 2 * eager.bytes_written),
                ("launches", long.launches, 2 * eager.launches),
            ];
            for (name, count, limit) in limits {
                assert!(count <= limit, "{backend}: {count} {name} are over {limit} in {program:?}");
            }
        }
    }
}
