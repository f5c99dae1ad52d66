//! Optimizers.

mod checks;
mod groups;
#[cfg(feature = "io")]
mod state;

pub use groups::ParameterGroup;

use crate::engine::{Caller, ensure_room, eval_in_place};
use crate::{Array, Arrays, Result, eval};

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
    max_norm: Option<f64>,
    keeps_masters: bool,
    groups: Vec<ParameterGroup>,
    names: Vec<String>,
    steps: u32,
    /// For each parameter, the running values that the method names, and then any master weight. Empty before the first
    /// step.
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
            max_norm: None,
            keeps_masters: false,
            groups: Vec::new(),
            names: Vec::new(),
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

    /// Scales all the gradients of a step down by one factor where their norm, taken together, would be over this. That
    /// happens on the device, and before any weight decay.
    pub fn clip_norm(self, max_norm: f64) -> Self {
        Self { max_norm: Some(max_norm), ..self }
    }

    /// Sets whether each parameter of `f16` or `bf16` has a copy in `f32` in the state, so that steps too small for its
    /// digits still add up. An element that you change between steps takes its copy's place.
    pub fn master_weights(self, keeps_masters: bool) -> Self {
        Self { keeps_masters, ..self }
    }

    /// Adds a group of parameters with settings of their own. A parameter belongs to the first group that it matches.
    pub fn group(mut self, group: ParameterGroup) -> Self {
        self.groups.push(group);
        self
    }

    /// Names the parameters in their order, as the keys of a map do. Groups, errors and a saved state then go by these
    /// names, and not by places. A name must not be a number.
    pub fn names(self, names: impl IntoIterator<Item: AsRef<str>>) -> Self {
        Self { names: names.into_iter().map(|name| name.as_ref().into()).collect(), ..self }
    }

    fn name(&self, place: usize) -> String {
        self.names.get(place).cloned().unwrap_or_else(|| place.to_string())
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
        let state: Vec<_> = old.iter().enumerate().map(|(place, parameter)| self.state_of(place, parameter)).collect();
        // Each has a holder here, and one that the step replaces.
        let sets = old.iter().zip(&state).map(|(parameter, running)| running.iter().chain([parameter]).collect());
        ensure_room(&sets.collect::<Vec<_>>(), 2).map_err(|error| error.or_blame("step", location))?;
        let (mut results, shrinking) = (Vec::new(), self.shrinking(&gradients)?);
        for (place, ((parameter, gradient), mut running)) in old.iter().zip(&gradients).zip(state).enumerate() {
            let master = running.split_off(self.method.running().len()).pop();
            let is_current = |master: &Array| master.astype(parameter.dtype()).equal(parameter);
            let start =
                master.as_ref().map_or_else(|| widened(parameter), |x| is_current(x).select(x, widened(parameter)));
            let gradient =
                shrinking.iter().fold(widened(gradient), |gradient, factor| factor.astype(gradient.dtype()) * gradient);
            let group = self.groups.iter().find(|group| (group.has)(&self.name(place), parameter));
            let moved = self.moved(&start, gradient, &mut running, group);
            running.insert(0, moved.astype(parameter.dtype()));
            running.extend(master.map(|_| moved));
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

    /// A parameter's state as this step needs it.
    fn state_of(&self, place: usize, parameter: &Array) -> Vec<Array> {
        let (known, count) = (self.state.get(place), self.method.running().len());
        let fresh = |k| if k < count { widened(parameter).zeros_like() } else { widened(parameter) };
        let value = |k| known.and_then(|known| known.get(k).cloned()).unwrap_or_else(|| fresh(k));
        (0..count + usize::from(self.keeps_masters && parameter.dtype().is_half())).map(value).collect()
    }

    /// The factor that brings the gradients' norm within its limit, if there is one.
    fn shrinking(&self, gradients: &[Array]) -> Result<Option<Array>> {
        let Some(max_norm) = self.max_norm.filter(|_| !gradients.is_empty()) else { return Ok(None) };
        let squares = gradients.iter().map(|gradient| widened(gradient).magnitudes().square().sum(..));
        let norm = crate::stack(squares.collect::<Vec<_>>(), 0).sum(0).sqrt();
        let factor = norm.less_equal(max_norm).select(1, max_norm / &norm);
        factor.eval().map(|()| Some(factor))
    }

    fn moved(&self, parameter: &Array, mut g: Array, running: &mut [Array], group: Option<&ParameterGroup>) -> Array {
        let Self { beta1, beta2, epsilon, .. } = *self;
        let learning_rate = self.learning_rate * group.map_or(1.0, |group| group.learning_rate_factor);
        let weight_decay = group.and_then(|group| group.weight_decay).unwrap_or(self.weight_decay);
        if weight_decay != 0.0 {
            g += weight_decay * parameter;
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
        match group.and_then(|group| group.decoupled_weight_decay).unwrap_or(self.decoupled_weight_decay) {
            0.0 => parameter - learning_rate * direction,
            decay => parameter - learning_rate * (direction + decay * parameter),
        }
    }
}

/// Halves have too few digits for running values.
fn widened(array: &Array) -> Array {
    array.astype(array.dtype().to_float().unhalved())
}
