//! Functions that are traced and planned once for each set of shapes.
//!
//! Tracing calls the function on arrays whose storage is a slot of a [`Script`]. Whatever depends on those is planned as
//! usual, but its launches go into the script. All else runs for real, once.

use std::cell::RefCell;
use std::collections::{BTreeMap, VecDeque};
use std::fmt;
use std::panic::Location;
use std::sync::{Arc, Mutex};

use super::derivatives::skeleton;
use super::evaluate::{evaluate, storage_of};
use super::guard::Guards;
use super::node::{Node, State};
use super::{Array, Arrays, Device, KernelReport, Origin, Outcome, View};
use crate::dtype::DType;
use crate::error::Result;
use crate::layout::Layout;
use crate::runtime::{Replay, Script, Storage};
use crate::sync::lock;

/// The sets of shapes that one function remembers.
const MAX_TRACES: usize = 16;
/// What its plans may hold together of work that ran once, such as converted weights. The latest two stay in any case.
const MAX_HELD_BYTES: u64 = 16 << 20;

/// Makes a function of arrays cheap to call again: see [`Compiled::call`].
///
/// ```
/// use gridstride::{Array, Device, compile};
///
/// let device = Device::best()?;
/// let step = compile(|(x, rate): (Array, Array)| (&x - x.mean(..) * &rate, rate * 0.5));
/// let mut state = (Array::from_slice(&device, [2], &[2.0_f32, 6.0]), Array::scalar(&device, 0.5_f32));
/// for _ in 0..2 {
///     state = step.call(state)?;
/// }
/// assert_eq!(state.0.to_vec::<f32>()?, [-0.5, 3.5]);
/// # Ok::<(), gridstride::Error>(())
/// ```
pub fn compile<X: Arrays, R: Outcome, F: Fn(X) -> R>(f: F) -> Compiled<X, R::Arrays, F> {
    Compiled { function: f, traces: Mutex::default() }
}

/// A function `F` from `X` to `Y`, with what [`compile`] has planned for it so far.
#[must_use]
pub struct Compiled<X, Y, F> {
    function: F,
    traces: Mutex<Traces<X, Y>>,
}

/// The latest first.
type Traces<X, Y> = VecDeque<Shared<X, Y>>;
type Shared<X, Y> = Arc<Traced<X, Y>>;

/// A plan, and the collections that it was made for, without their arrays.
struct Traced<X, Y> {
    x: X,
    y: Y,
    plan: Plan,
}

impl<X: Arrays, R: Outcome, F: Fn(X) -> R> Compiled<X, R::Arrays, F> {
    /// Queues the function's work. The first call with these shapes and types runs the closure, and later ones only
    /// launch its kernels. So all but the arrays of `x` stays as it was then: what the closure holds, and any other
    /// fields of `x`, unless [`Arrays::pairs_with`] tells them apart. Pass a number that changes as an array of rank 0.
    ///
    /// A write to an argument that nothing else holds happens in place. Reading a value that depends on an argument is
    /// an error. Inside a derivative, [`vmap`](crate::vmap) or another compiled function, this is a plain call.
    #[track_caller]
    pub fn call(&self, x: X) -> Result<R::Arrays> {
        let location = Location::caller();
        self.run(x).map_err(|error| error.or_blame("compile", location))
    }

    fn run(&self, x: X) -> Result<R::Arrays> {
        let mut arguments = x.to_arrays();
        let is_plain = Tracing::is_on() || arguments.iter().any(Array::is_transformed);
        let Some(device) = arguments.first().filter(|_| !is_plain).map(|first| first.device.clone()) else {
            drop(arguments);
            return (self.function)(x).into_result();
        };
        for argument in &mut arguments {
            argument.view().and_then(|_| device.ensure_holds(argument))?;
            // A slice is copied, so that its place is no part of the plan.
            if !argument.fills_its_node() {
                let once = argument.with_layout(argument.layout().unbroadcast()?)?;
                if once.len() < argument.view()?.node.layout.len() {
                    *argument = once.copy()?.spread_over(argument.shape())?;
                }
            }
        }
        let traced = match self.known(&x, &arguments) {
            Some(traced) => traced,
            None => match self.trace(&x, &arguments)? {
                Some(traced) => traced,
                None => return (self.function)(x).into_result(),
            },
        };
        drop(x);
        Ok(traced.y.with_arrays(traced.plan.run(arguments)?))
    }

    fn known(&self, x: &X, arguments: &[Array]) -> Option<Shared<X, R::Arrays>> {
        let mut traces = lock(&self.traces);
        let place = traces.iter().position(|traced| traced.plan.takes(arguments) && traced.x.pairs_with(x))?;
        let traced = traces.remove(place)?;
        Self::put_first(&mut traces, &traced, place > 0);
        Some(traced)
    }

    /// Only the plan in use keeps its arena.
    fn put_first(traces: &mut Traces<X, R::Arrays>, traced: &Shared<X, R::Arrays>, is_new: bool) {
        traces.front().filter(|_| is_new).inspect(|previous| previous.plan.replay.rest());
        traces.push_front(traced.clone());
        if is_new {
            let held = traces.iter().scan(0, |bytes, traced| {
                *bytes += traced.plan.replay.own_bytes();
                Some(*bytes)
            });
            traces.truncate(held.take_while(|&bytes| bytes <= MAX_HELD_BYTES).count().clamp(2, MAX_TRACES));
        }
    }

    /// `None` if the closure holds arrays that a derivative or a `vmap` follows, which a plan would lose.
    fn trace(&self, x: &X, arguments: &[Array]) -> Result<Option<Shared<X, R::Arrays>>> {
        let (script, tracing) = (Arc::default(), Tracing::start());
        let stand_ins = arguments.iter().map(|argument| stand_in(&script, argument)).collect::<Result<Vec<_>>>()?;
        let y = (self.function)(x.with_arrays(stand_ins)).into_result()?;
        let (results, empty) = (y.to_arrays(), skeleton(&y));
        drop(y);
        if results.iter().any(Array::is_transformed) {
            return Ok(None);
        }
        let traced =
            Arc::new(Traced { x: skeleton(x), y: empty, plan: Plan::of(&script, tracing, arguments, results)? });
        Self::put_first(&mut lock(&self.traces), &traced, true);
        Ok(Some(traced))
    }
}

impl<X, Y, F> fmt::Debug for Compiled<X, Y, F> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Compiled").field("traces", &lock(&self.traces).len()).finish_non_exhaustive()
    }
}

fn stored_len(array: &Array) -> usize {
    array.view.as_ref().map_or(0, |view| view.node.layout.len())
}

impl Array {
    /// Whether it has values only for a run of a compiled function, or for each member of a batch.
    pub(crate) fn is_stand_in(&self) -> bool {
        self.batch().is_some() || self.view.as_ref().is_ok_and(|view| view.node.script().is_some())
    }
}

fn stand_in(script: &Arc<Script>, argument: &Array) -> Result<Array> {
    let (device, node) = (&argument.device, &argument.view()?.node);
    let storage = device.runtime().allocate_in(Some(script), node.layout.shape(), node.dtype)?;
    Array::stored(device, node.layout.clone(), node.dtype, storage).with_layout(argument.layout().clone())
}

thread_local!(static REPORTS: RefCell<Option<Vec<KernelReport>>> = const { RefCell::new(None) });

/// Says that this thread is tracing a function while it lives.
pub(crate) struct Tracing(());

impl Tracing {
    fn start() -> Self {
        REPORTS.set(Some(Vec::new()));
        Self(())
    }

    pub fn is_on() -> bool {
        REPORTS.try_with(|reports| reports.borrow().is_some()).unwrap_or(false)
    }

    /// Keeps the report of a launch that has gone into a script.
    pub fn note(report: KernelReport) {
        _ = REPORTS.try_with(|reports| reports.borrow_mut().as_mut().map(|reports| reports.push(report)));
    }
}

impl Drop for Tracing {
    fn drop(&mut self) {
        REPORTS.set(None);
    }
}

struct Plan {
    device: Device,
    /// Each with the elements of its node.
    arguments: Vec<(Layout, DType, usize)>,
    replay: Replay,
    /// What the replay stores: the flags, and then the nodes behind the results.
    values: Vec<Value>,
    /// Each is a view of one of the values.
    results: Vec<(usize, Layout)>,
    reports: Vec<KernelReport>,
}

struct Value {
    layout: Layout,
    dtype: DType,
    /// For a flag, what it stands for.
    origin: Option<Origin>,
    /// For any other, the places of its flags.
    flags: Vec<usize>,
}

impl Plan {
    fn of(script: &Script, _tracing: Tracing, arguments: &[Array], results: Vec<Array>) -> Result<Self> {
        let device = arguments[0].device.clone();
        let view = |result: Array| {
            result.view().and_then(|_| device.ensure_holds(&result))?;
            result.worth_storing()?.into_view()
        };
        let views = results.into_iter().map(view).collect::<Result<Vec<_>>>()?;
        // Flags sort first.
        let mut nodes = BTreeMap::new();
        for View { node, .. } in &views {
            nodes.insert((true, node.id), (node.clone(), None));
            let guards = node.guards();
            nodes.extend(guards.origins().map(|(flag, origin)| ((false, flag.id), (flag.clone(), Some(origin)))));
        }
        evaluate(&device, nodes.values().map(|(node, _)| node.clone()).collect())?;

        let keys: Vec<_> = nodes.keys().copied().collect();
        let place = |key| keys.partition_point(|&other| other < key);
        let value = |(node, origin): &(Arc<Node>, _)| {
            let flags = node.guards().flags().map(|flag| place((false, flag.id))).collect();
            Value { layout: node.layout.clone(), dtype: node.dtype, origin: *origin, flags }
        };
        let slots = nodes.values().map(|(node, _)| script.slot_of(&storage_of(&device, node)?));
        Ok(Self {
            arguments: arguments
                .iter()
                .map(|argument| (argument.layout().clone(), argument.dtype(), stored_len(argument)))
                .collect(),
            replay: script.finish(arguments.len(), slots.collect::<Result<_>>()?),
            values: nodes.values().map(value).collect(),
            results: views.iter().map(|view| (place((true, view.node.id)), view.layout.clone())).collect(),
            reports: REPORTS.take().unwrap_or_default(),
            device,
        })
    }

    fn takes(&self, arguments: &[Array]) -> bool {
        let fits = |((layout, dtype, len), given): (&(Layout, DType, usize), &Array)| {
            let lies_alike = (layout.is_dense() && given.layout().is_dense()) || layout == given.layout();
            (*dtype, *len) == (given.dtype(), stored_len(given)) && layout.shape() == given.shape() && lies_alike
        };
        arguments.len() == self.arguments.len()
            && arguments[0].device == self.device
            && self.arguments.iter().zip(arguments).all(fits)
    }

    fn run(&self, arguments: Vec<Array>) -> Result<Vec<Array>> {
        let device = &self.device;
        let given = || arguments.iter().filter_map(|argument| Some(&argument.view.as_ref().ok()?.node));
        evaluate(device, given().filter(|node| node.storage().is_none()).cloned().collect())?;
        let inherited = Guards::of(device, given())?;
        let storages = arguments.into_iter().enumerate().map(|(place, argument)| self.storage(place, argument));
        let note = |step: usize, time| {
            self.reports.get(step).inspect(|&report| device.log(false, || KernelReport { time, ..report.clone() }));
        };
        let stored = self.replay.run(device.runtime(), storages.collect::<Result<_>>()?, &note)?;

        let (mut nodes, mut of_flags, mut joins) = (Vec::with_capacity(stored.len()), Vec::new(), Vec::new());
        for (Value { layout, dtype, origin, flags }, storage) in self.values.iter().zip(stored) {
            let mut guards = if origin.is_some() { Guards::default() } else { inherited.clone() };
            flags.iter().try_for_each(|&flag| guards.absorb(device, &of_flags[flag]))?;
            joins.extend(guards.due_flags());
            let node = Node::new(layout.clone(), *dtype, State::Stored(storage), guards);
            of_flags.extend(origin.map(|origin| Guards::of_flag(node.clone(), origin)));
            nodes.push(node);
        }
        evaluate(device, joins)?;
        let result = |(value, layout): &(usize, Layout)| {
            let view = View { node: nodes[*value].clone(), layout: layout.clone(), trace: None };
            Array { view: Ok(view), device: device.clone() }
        };
        Ok(self.results.iter().map(result).collect())
    }

    /// An argument's storage, or a copy of it if the plan's writes would show through another array.
    fn storage(&self, place: usize, mut argument: Array) -> Result<Arc<Storage>> {
        if self.replay.writes(place) && !argument.may_write_in_place()? {
            argument = Array::of_node(&self.device, argument.into_view()?.node).copy()?;
        }
        let storage = storage_of(&self.device, &argument.view()?.node)?;
        storage.ensure_real().map(|()| storage)
    }
}
