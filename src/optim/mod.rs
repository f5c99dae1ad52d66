//! Optimizers.

#[cfg(feature = "io")]
mod state;

use crate::engine::{Caller, ensure_room, eval_in_place};
use crate::{Array, Arrays, Error, ErrorKind, Result, eval};

/// Moves parameters against their gradients, with one fused kernel for each parameter and step.
///
/// On a GPU it overwrites the parameters, unless something else still holds them, and small ones of one shape share a
/// kernel.
///
/// Below, `g` is the gradient, and `m` and `v` start at 0.
///
/// ```
/// use gridstride::{Array, Device, Optimizer, grad};
///
/// let mut x = Array::from_slice(&Device::best()?, [2], &[0.0_f32, 5.0]);
/// let mut optimizer = Optimizer::adam().learning_rate(0.1);
/// for _ in 0..300 {
///     let gradient = grad(|x| (x - 3.0).square(), &x)?;
///     optimizer.step(&mut x, &gradient)?;
/// }
/// assert!(x.allclose(3.0, 0.0, 1e-3).item::<bool>()?);
/// # Ok::<(), gridstride::Error>(())
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct Optimizer {
    method: Method,
    learning_rate: f64,
    beta1: f64,
    beta2: f64,
    epsilon: f64,
    weight_decay: f64,
    decoupled_weight_decay: f64,
    steps: u32,
    /// For each parameter, the running values that the method names. Empty before the first step.
    state: Vec<Vec<Array>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Method {
    Sgd,
    Momentum,
    AdaGrad,
    RmsProp,
    Adam,
}

impl Method {
    /// Its running values. Saved files use these names.
    fn running(self) -> &'static [&'static str] {
        match self {
            Self::Sgd => &[],
            Self::Momentum => &["m"],
            Self::AdaGrad | Self::RmsProp => &["v"],
            Self::Adam => &["m", "v"],
        }
    }
}

impl Optimizer {
    fn new(method: Method, learning_rate: f64, beta2: f64) -> Self {
        Self {
            method,
            learning_rate,
            beta1: 0.9,
            beta2,
            epsilon: 1e-8,
            weight_decay: 0.0,
            decoupled_weight_decay: 0.0,
            steps: 0,
            state: Vec::new(),
        }
    }

    /// Steps by `-rate * g`, with a rate of 0.01.
    pub fn sgd() -> Self {
        Self::new(Method::Sgd, 0.01, 0.0)
    }

    /// Steps by `-rate * m`, after `m = β1 * m + (1 - β1) * g`, with a rate of 0.01.
    ///
    /// PyTorch's momentum lacks the factor `1 - β1`, so its rate of 0.01 is 0.1 here.
    pub fn momentum() -> Self {
        Self::new(Method::Momentum, 0.01, 0.0)
    }

    /// Steps by `-rate * g / (√v + ε)`, after `v += g²`, with a rate of 0.01.
    pub fn adagrad() -> Self {
        Self::new(Method::AdaGrad, 0.01, 0.0)
    }

    /// Steps by `-rate * g / (√v + ε)`, after `v = β2 * v + (1 - β2) * g²`, with a rate of 0.001 and a `β2` of 0.9.
    pub fn rmsprop() -> Self {
        Self::new(Method::RmsProp, 0.001, 0.9)
    }

    /// Steps by `-rate * m / (√v + ε)`, with `m` and `v` as above but corrected for their start at 0, a rate of 0.001
    /// and a `β2` of 0.999.
    pub fn adam() -> Self {
        Self::new(Method::Adam, 0.001, 0.999)
    }

    /// Sets the rate.
    pub fn learning_rate(self, rate: f64) -> Self {
        Self { learning_rate: rate, ..self }
    }

    /// Changes the rate between steps. That compiles nothing.
    pub fn set_learning_rate(&mut self, rate: f64) {
        self.learning_rate = rate;
    }

    /// Sets how much of `m` a step keeps: 0.9 by default.
    pub fn beta1(self, beta1: f64) -> Self {
        Self { beta1, ..self }
    }

    /// Sets how much of `v` a step keeps.
    pub fn beta2(self, beta2: f64) -> Self {
        Self { beta2, ..self }
    }

    /// Sets `ε`: 1e-8 by default.
    pub fn epsilon(self, epsilon: f64) -> Self {
        Self { epsilon, ..self }
    }

    /// Adds this multiple of each parameter to its gradient, as an L2 penalty would.
    pub fn weight_decay(self, decay: f64) -> Self {
        Self { weight_decay: decay, ..self }
    }

    /// Shrinks each parameter by `rate * decay` of itself in each step, apart from its gradient, as in AdamW.
    pub fn decoupled_weight_decay(self, decay: f64) -> Self {
        Self { decoupled_weight_decay: decay, ..self }
    }

    /// The number of steps so far, those before a saved state included.
    pub fn steps(&self) -> u64 {
        self.steps.into()
    }

    /// Queues one step. The gradients must [pair](Arrays::pairs_with) with the parameters, which must have the same
    /// shapes each time. On an error, such as too little memory, nothing changes. If the device fails later in the
    /// step, the next read of a parameter says so.
    #[track_caller]
    pub fn step<P: Arrays>(&mut self, parameters: &mut P, gradients: &P) -> Result<()> {
        let (pair, location) = (parameters.pairs_with(gradients), std::panic::Location::caller());
        let (old, gradients, _caller) = (parameters.to_arrays(), gradients.to_arrays(), Caller::enter(location));
        self.validate(&old, &gradients, pair).map_err(|error| error.or_blame("step", location))?;
        // Until then they hold the old parameters.
        eval(&gradients)?;
        let fresh = |parameter| vec![widened(parameter).zeros_like(); self.method.running().len()];
        let state = if self.state.is_empty() { old.iter().map(fresh).collect() } else { self.state.clone() };
        // Each has a holder here, and one that the step replaces.
        let sets = old.iter().zip(&state).map(|(parameter, running)| running.iter().chain([parameter]).collect());
        ensure_room(&sets.collect::<Vec<_>>(), 2).map_err(|error| error.or_blame("step", location))?;
        let mut results = Vec::new();
        for ((parameter, gradient), mut running) in old.iter().zip(&gradients).zip(state) {
            let moved = self.moved(&widened(parameter), widened(gradient), &mut running).astype(parameter.dtype());
            running.insert(0, moved);
            running.iter().try_for_each(Array::check)?;
            results.push(running);
        }
        *parameters = parameters.with_arrays(results.iter().map(|all| all[0].clone()).collect::<Vec<_>>());
        (self.state, self.steps) =
            (results.iter().map(|all| all[1..].to_vec()).collect(), self.steps.saturating_add(1));
        drop((old, gradients));
        eval_in_place(&results);
        Ok(())
    }

    fn moved(&self, parameter: &Array, mut g: Array, running: &mut [Array]) -> Array {
        let Self { beta1, beta2, epsilon, learning_rate, .. } = *self;
        if self.weight_decay != 0.0 {
            g += self.weight_decay * parameter;
        }
        let blend = |mean: &mut Array, beta: f64, new: &Array| {
            *mean = beta * &*mean + (1.0 - beta) * new;
            mean.clone()
        };
        let direction = match (self.method, running) {
            (Method::Momentum, [m]) => blend(m, beta1, &g),
            (Method::AdaGrad, [v]) => {
                *v += g.magnitudes().square();
                g / (v.sqrt() + epsilon)
            }
            (Method::RmsProp, [v]) => &g / (blend(v, beta2, &g.magnitudes().square()).sqrt() + epsilon),
            (Method::Adam, [m, v]) => {
                let unbiased = |mean: Array, beta: f64| mean * (1.0 - beta.powf(f64::from(self.steps) + 1.0)).recip();
                unbiased(blend(m, beta1, &g), beta1)
                    / (unbiased(blend(v, beta2, &g.magnitudes().square()), beta2).sqrt() + epsilon)
            }
            _ => g,
        };
        match self.decoupled_weight_decay {
            0.0 => parameter - learning_rate * direction,
            decay => parameter - learning_rate * (direction + decay * parameter),
        }
    }

    fn validate(&self, parameters: &[Array], gradients: &[Array], pair: bool) -> Result<()> {
        let refuse = |kind, cause: String| Err(Error::new(kind, cause));
        let settings = [
            ("learning rate", self.learning_rate, f64::INFINITY),
            ("beta1", self.beta1, 1.0),
            ("beta2", self.beta2, 1.0),
            ("epsilon", self.epsilon, f64::INFINITY),
            ("weight decay", self.weight_decay, f64::INFINITY),
            ("decoupled weight decay", self.decoupled_weight_decay, f64::INFINITY),
        ];
        if let Some((name, value, limit)) = settings.iter().find(|(_, value, limit)| !(0.0..*limit).contains(value)) {
            return refuse(
                ErrorKind::Argument,
                format!("the {name} must be at least 0 and below {limit}, not {value}"),
            );
        }
        let (count, known) = (parameters.len(), self.state.len());
        if gradients.len() != count {
            return refuse(
                ErrorKind::Argument,
                format!("there are {} gradients for {count} parameters", gradients.len()),
            );
        }
        if !pair {
            return refuse(ErrorKind::Argument, "the gradients have other keys or places than the parameters".into());
        }
        if known != 0 && known != count {
            return refuse(ErrorKind::Argument, format!("the state is for {known} parameters, not {count}"));
        }
        for (place, (parameter, gradient)) in parameters.iter().zip(gradients).enumerate() {
            parameter.check().and(gradient.check())?;
            if parameter.is_stand_in() || gradient.is_stand_in() {
                let cause =
                    "an optimizer holds its own state, so it cannot step inside compile or vmap; return the gradients";
                return refuse(ErrorKind::Argument, cause.into());
            }
            if !parameter.dtype().is_inexact() {
                return refuse(ErrorKind::Type, format!("parameter {place} is {}, not a float", parameter.dtype()));
            }
            if gradient.dtype().is_complex() && !parameter.dtype().is_complex() {
                return refuse(ErrorKind::Type, format!("parameter {place} is real, and its gradient complex"));
            }
            let running = self.state.get(place).into_iter().flatten().map(|running| ("state", running));
            let mut others = [("gradient", gradient)].into_iter().chain(running);
            if let Some((noun, other)) = others.find(|(_, other)| other.shape() != parameter.shape()) {
                let cause =
                    format!("parameter {place} has shape {:?}, and its {noun} {:?}", parameter.shape(), other.shape());
                return refuse(ErrorKind::Shape, cause);
            }
        }
        Ok(())
    }
}

/// Halves have too few digits for running values.
fn widened(array: &Array) -> Array {
    array.astype(array.dtype().to_float().unhalved())
}
