//! Work that reverse mode does again, in place of keeping its intermediate values.

use std::cell::Cell;
use std::panic::Location;
use std::sync::{Arc, OnceLock};

use super::collection::{Arrays, Outcome, skeleton};
use super::tape::{Reverse, Share};
use super::trace::{Differentiable, Level, Mode, Results};
use super::tracer::Tracer;
use crate::engine::{Array, Batch, eval};
use crate::error::{Result, error};

type Function = Arc<dyn Fn(&[Array]) -> Result<Vec<Array>> + Send + Sync>;

/// What `f` gives at `x`. A gradient through it keeps only `x`, and calls `f` again on its way back, so `f` must give
/// the same result each time.
///
/// Pass in `x` whatever the gradient or a [`vmap`](crate::vmap) inside that follows. If `f` holds such an array itself, the
/// result is right, but no memory is saved.
///
/// ```
/// use gridstride::{Array, Device, checkpoint, grad};
///
/// let ten_steps = |x: &Array| (0..10).fold(x.clone(), |x, _| x.sin());
/// let hundred_steps = |x: &Array| (0..10).try_fold(x.clone(), |x, _| checkpoint(ten_steps, &x));
/// assert_eq!(grad(hundred_steps, &Array::scalar(&Device::best()?, 0.0_f32))?.item::<f32>()?, 1.0);
/// # Ok::<(), gridstride::Error>(())
/// ```
#[track_caller]
pub fn checkpoint<X: Arrays + Send + Sync + 'static, Y: Outcome<Arrays: Send + Sync + 'static>>(
    f: impl Fn(&X) -> Y + Send + Sync + 'static,
    x: &X,
) -> Result<Y::Arrays> {
    let (location, empty_x, empty_y) = (Location::caller(), skeleton(x), Arc::new(OnceLock::new()));
    let noted = empty_y.clone();
    let function: Function = Arc::new(move |arrays| {
        let y = f(&empty_x.with_arrays(arrays.iter().cloned())).into_result()?;
        noted.get_or_init(|| skeleton(&y));
        Ok(y.to_arrays())
    });
    let y = run(&function, &x.to_arrays()).and_then(|results| {
        Ok(empty_y.get().ok_or_else(|| error!(Argument, "the function gave no result"))?.with_arrays(results))
    });
    y.map_err(|error| error.or_blame("checkpoint", location))
}

fn run(f: &Function, operands: &[Array]) -> Result<Vec<Array>> {
    let Some(level) = Level::newest(operands).filter(|level| level.mode == Mode::Reverse) else { return f(operands) };
    if let Some(batch) = Batch::newest(operands) {
        return run_on_batch(f, operands, &batch);
    }
    // What the tape keeps must not keep the work behind it.
    eval(operands)?;
    let work = Checkpoint { f, level: &level, holds_traced: Cell::new(false) };
    match level.pass(&work, operands) {
        Err(_) if work.holds_traced.get() => f(operands),
        results => results.map(Results::into_vec),
    }
}

/// The tape is older than the batch, so it records the function on all members as one.
fn run_on_batch(f: &Function, operands: &[Array], batch: &Arc<Batch>) -> Result<Vec<Array>> {
    let are_mapped: Vec<_> = operands.iter().map(|operand| batch.maps(operand)).collect();
    let whole = |operand| if batch.maps(operand) { batch.whole(operand) } else { Ok(operand.clone()) };
    let wholes = operands.iter().map(whole).collect::<Result<Vec<_>>>()?;
    let (each, outer) = (f.clone(), batch.clone());
    let on_all: Function = Arc::new(move |wholes| {
        let inner = outer.reopened();
        each(&inner.members(wholes, &are_mapped)?)?.iter().map(|result| inner.whole(result)).collect()
    });
    let results = run(&on_all, &wholes)?;
    if results.iter().any(|result| is_followed_since(result, batch.id)) {
        return f(operands);
    }
    batch.members(&results, &vec![true; results.len()])
}

/// Whether the batch or the derivative with this id, or a newer one, follows an array.
fn is_followed_since(array: &Array, id: u64) -> bool {
    array.batch().is_some_and(|batch| batch.id >= id) || array.levels().any(|level| level.id >= id)
}

struct Checkpoint<'a> {
    f: &'a Function,
    level: &'a Level,
    /// Whether the function turned out to hold arrays that the derivative depends on.
    holds_traced: Cell<bool>,
}

impl Differentiable for Checkpoint<'_> {
    fn compute(&self, operands: &[Array]) -> Result<Results> {
        let results = run(self.f, operands)?;
        self.holds_traced.set(results.iter().any(|result| is_followed_since(result, self.level.id)));
        match self.holds_traced.get() {
            true => Err(error!(Derivative, "the function holds an array that is being differentiated")),
            false => results.into_iter().map(Array::checked).collect(),
        }
    }

    fn forward(&self, _: &[Array], _: &[Array], _: &[Option<Array>]) -> Result<Results> {
        Err(error!(Derivative, "forward mode needs no checkpoint"))
    }

    fn reverse(&self, operands: &[Array], _: &[Array], varying: Vec<usize>) -> Result<Option<Box<Reverse>>> {
        let (f, operands) = (self.f.clone(), operands.to_vec());
        Ok(Some(Box::new(move |gradients| {
            let (mut tracer, mut inputs) = (Tracer::new(Mode::Reverse), operands.clone());
            varying.iter().try_for_each(|&operand| tracer.watch(&mut inputs[operand], None))?;
            let tape = tracer.into_tape(&mut f(&inputs)?)?;
            let shares = tape.pull_back(&gradients)?;
            // Until they have run, they hold what was computed again.
            eval(&shares)?;
            Ok(varying.iter().zip(shares).map(|(&operand, share)| Share::whole(operand, share)).collect())
        })))
    }
}
