//! Conjugate gradients.

use std::fmt;
use std::panic::Location;

use super::SparseMatrix;
use super::stack::{epsilon, working_type};
use crate::dtype::DType;
use crate::engine::{Array, Arrays, Caller, compile, eval};
use crate::error::{Result, ensure, error};
use crate::layout::Axes;
use crate::ops::Expr;
use crate::ops::scaled::{exponent, power_of_two};

/// The steps between two reads. Once a system has converged, the rest of them leave it alone.
const STEPS_PER_READ: usize = 16;

/// What can multiply an array: a matrix, a [`SparseMatrix`], or a closure from `&Array` to `Array`.
///
/// It must be the same map each time, since a solver may [`compile`] it and stop calling it.
pub trait LinearMap {
    /// The product.
    fn apply(&self, x: &Array) -> Array;

    /// Whether the columns of a matrix `x` are apart, so that each is a system of its own.
    fn keeps_columns_apart(&self) -> bool {
        false
    }
}

impl LinearMap for &Array {
    fn apply(&self, x: &Array) -> Array {
        self.matmul(x)
    }

    fn keeps_columns_apart(&self) -> bool {
        true
    }
}

impl LinearMap for &SparseMatrix {
    fn apply(&self, x: &Array) -> Array {
        self.matmul(x)
    }

    fn keeps_columns_apart(&self) -> bool {
        true
    }
}

impl<F: Fn(&Array) -> Array> LinearMap for F {
    fn apply(&self, x: &Array) -> Array {
        self(x)
    }
}

/// Solves `a x = b` for a Hermitian positive definite `a`, which it only multiplies by.
///
/// With a closure, `b` may have any shape, such as a grid's. With a matrix, each column of `b` is a system.
///
/// ```
/// use gridstride::{Array, ConjugateGradients, DType, Device};
///
/// let b = Array::ones(&Device::best()?, [100], DType::F32);
/// let smooth = |x: &Array| 3.0 * x - x.roll(1, 0) - x.roll(-1, 0);
/// let found = ConjugateGradients::new().tolerance(1e-6).solve(smooth, &b)?;
/// assert!((smooth(&found.solution) - b).norm(..).item::<f32>()? < 1e-4);
/// # Ok::<(), gridstride::Error>(())
/// ```
#[derive(Default)]
#[must_use]
pub struct ConjugateGradients<'a> {
    tolerance: Option<f64>,
    max_steps: Option<usize>,
    start: Option<Array>,
    preconditioner: Option<Box<dyn LinearMap + 'a>>,
}

/// What [`ConjugateGradients`] found.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Converged {
    /// It has the shape of `b`.
    pub solution: Array,
    /// The steps that the slowest system took.
    pub steps: usize,
}

impl<'a> ConjugateGradients<'a> {
    /// With the default of each option.
    pub fn new() -> Self {
        Self::default()
    }

    /// It stops when the norm of the residual that it keeps is at most this times that of `b`. The default is 1e-5, as
    /// in SciPy.
    pub fn tolerance(self, tolerance: f64) -> Self {
        Self { tolerance: Some(tolerance), ..self }
    }

    /// A system that has not converged after so many steps is an error. The default is ten for each unknown.
    pub fn max_steps(self, steps: usize) -> Self {
        Self { max_steps: Some(steps), ..self }
    }

    /// The first guess, which is zero by default.
    pub fn start(self, guess: &Array) -> Self {
        Self { start: Some(guess.clone()), ..self }
    }

    /// Something like the inverse of `a`, and Hermitian positive definite too.
    pub fn preconditioner(self, inverse: impl LinearMap + 'a) -> Self {
        Self { preconditioner: Some(Box::new(inverse)), ..self }
    }

    /// Runs the steps, and reads a few numbers after every 16 of them.
    #[track_caller]
    pub fn solve_async(&self, a: impl LinearMap, b: &Array) -> impl Future<Output = Result<Converged>> {
        let location = Location::caller();
        async move { self.run(&a, b, location).await.map_err(|error| error.or_blame("conjugate_gradients", location)) }
    }

    /// The blocking twin of [`solve_async`](Self::solve_async).
    #[cfg(not(target_arch = "wasm32"))]
    #[track_caller]
    pub fn solve(&self, a: impl LinearMap, b: &Array) -> Result<Converged> {
        crate::sync::block_on(self.solve_async(a, b))
    }

    async fn run(&self, a: &dyn LinearMap, b: &Array, location: &'static Location<'static>) -> Result<Converged> {
        let (system, mut state) = {
            let _caller = Caller::enter(location);
            System::new(self, a, b)?
        };
        let compiled = compile(|state| system.step(state));
        // The first step shows whether a map reads values, which a compiled one cannot.
        let (mut may_compile, read) = (None, || b.device().counters().bytes_downloaded);
        let unknowns: usize = system.axes.iter().map(|&axis| b.shape()[axis]).product();
        let mut left = self.max_steps.unwrap_or(unknowns.saturating_mul(10));
        loop {
            let [is_open, is_broken, steps] = system.progress(&state).await?;
            ensure!(is_broken == 0, Argument, "the matrix is not positive definite, or a number is not finite");
            if is_open == 0 {
                return Ok(Converged { solution: (state.x * &system.unit).checked()?, steps: steps as usize });
            }
            if left == 0 {
                return Err(error!(Argument, "the system did not converge in {steps} steps"));
            }
            let _caller = Caller::enter(location);
            for _ in 0..left.min(STEPS_PER_READ) {
                let before = read();
                state = if may_compile == Some(true) { compiled.call(state)? } else { system.step(state)? };
                may_compile.get_or_insert(read() == before);
                eval(state.to_arrays())?;
            }
            left = left.saturating_sub(STEPS_PER_READ);
        }
    }
}

impl fmt::Debug for ConjugateGradients<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut fields = f.debug_struct("ConjugateGradients");
        fields.field("tolerance", &self.tolerance).field("max_steps", &self.max_steps).finish_non_exhaustive()
    }
}

/// What stays the same from step to step.
struct System<'a> {
    a: &'a dyn LinearMap,
    preconditioner: Option<&'a dyn LinearMap>,
    /// Those of one system.
    axes: Vec<usize>,
    unit: Array,
    /// What the square of the residual's norm must come down to.
    goal: Array,
}

/// The vectors, in units that keep their squares in range, and some numbers for each system.
#[derive(Clone)]
struct State {
    x: Array,
    residual: Array,
    direction: Array,
    /// The residual's product with its preconditioned self, in the step before.
    energy: Array,
    /// The square of the residual's norm.
    squares: Array,
    is_broken: Array,
    steps: Array,
}

impl Arrays for State {
    fn map_arrays(&self, f: &mut dyn FnMut(&Array) -> Array) -> Self {
        let Self { x, residual, direction, energy, squares, is_broken, steps } = self;
        let [x, residual, direction, energy, squares, is_broken, steps] =
            [x, residual, direction, energy, squares, is_broken, steps].map(f);
        Self { x, residual, direction, energy, squares, is_broken, steps }
    }
}

fn applied(map: &dyn LinearMap, x: &Array) -> Result<Array> {
    let y = map.apply(x).checked()?;
    ensure!(
        y.shape() == x.shape(),
        Shape,
        "the map turns shape {:?} into {:?}, so it is not square",
        x.shape(),
        y.shape()
    );
    Ok(y)
}

impl<'a> System<'a> {
    fn new(options: &'a ConjugateGradients<'_>, a: &'a dyn LinearMap, b: &Array) -> Result<(Self, State)> {
        let tolerance = options.tolerance.unwrap_or(1e-5);
        ensure!(tolerance >= 0.0, Argument, "the tolerance must be 0 or more, not {tolerance}");
        let b = b.cast(working_type(&[b]))?;
        let axes: Vec<_> =
            if a.keeps_columns_apart() && b.ndim() > 1 { vec![b.ndim() - 2] } else { (0..b.ndim()).collect() };
        let (kept, dtype) = (Axes::kept(&axes[..]), b.dtype().part());
        let size = exponent(&Expr(b.stop_gradient().vector_norm(f64::INFINITY, kept.clone())));
        let scale = power_of_two(&-&size, dtype).0;
        let (b, x) = (
            &b * &scale,
            options.start.as_ref().map_or_else(|| b.zeros_like(), |x| x.broadcast_to(b.shape()) * &scale),
        );
        // Below a rounding of a rounding, the residual's squares would underflow.
        let goal =
            b.stop_gradient().squared_magnitudes().sum(kept.clone()) * tolerance.max(epsilon(dtype).powi(2)).powi(2);
        let x = goal.equal(0).select(0, x);
        let residual = b - applied(a, &x)?;
        let squares = residual.squared_magnitudes().sum(kept);
        let preconditioner = options.preconditioner.as_deref().map(|inverse| inverse as &dyn LinearMap);
        let state = State {
            x,
            direction: residual.zeros_like(),
            residual,
            energy: squares.ones_like(),
            is_broken: !squares.isfinite(),
            steps: Array::zeros(squares.device(), squares.shape(), DType::I32),
            squares,
        };
        Ok((Self { a, preconditioner, axes, unit: power_of_two(&size, dtype).0, goal }, state))
    }

    fn inner_product(&self, x: &Array, y: &Array) -> Array {
        (x.conjugated() * y).real().sum(Axes::kept(&self.axes[..]))
    }

    fn is_open(&self, state: &State) -> Array {
        state.squares.greater(&self.goal) & !&state.is_broken
    }

    fn step(&self, mut state: State) -> Result<State> {
        let is_open = self.is_open(&state);
        let ratio = |over: &Array, under: &Array| is_open.select(over / is_open.select(under, 1), 0);
        let (guide, energy) = match self.preconditioner.map(|inverse| applied(inverse, &state.residual)).transpose()? {
            Some(guide) => (guide.clone(), self.inner_product(&state.residual, &guide)),
            None => (state.residual.clone(), state.squares.clone()),
        };
        state.direction = guide + ratio(&energy, &state.energy) * &state.direction;
        let image = applied(self.a, &state.direction)?;
        let curvature = self.inner_product(&state.direction, &image);
        let length = ratio(&energy, &curvature);
        state.x = &state.x + &length * &state.direction;
        state.residual = &state.residual - length * image;
        state.squares = self.inner_product(&state.residual, &state.residual);
        let is_sound = curvature.greater(0) & energy.greater(0) & state.squares.isfinite();
        state.is_broken = &state.is_broken | (&is_open & !is_sound);
        state.steps += is_open.astype(DType::I32);
        state.energy = energy;
        Ok(state)
    }

    /// Whether any system is still open, whether any has broken down, and the most steps.
    async fn progress(&self, state: &State) -> Result<[i32; 3]> {
        if state.steps.is_empty() {
            return state.residual.check().map(|()| [0; 3]);
        }
        let most =
            [self.is_open(state), state.is_broken.clone(), state.steps.clone()].map(|x| x.astype(DType::I32).max(..));
        let numbers = crate::ops::stack(most, 0).to_vec_async::<i32>().await?;
        Ok(std::array::from_fn(|k| numbers[k]))
    }
}
