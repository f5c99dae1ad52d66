//! Arrays that compute their elements on demand, each with the error that single precision may add to it.

use std::cell::RefCell;
use std::collections::HashMap;
use std::ops::Range;
use std::rc::Rc;
use std::time::Instant;

use super::functions::{Function, maximum, minimum};

/// Evaluation recurses, so deeper expressions are refused.
const MAX_DEPTH: usize = 1000;
/// A fold reads its axis in pieces of this length, which stay in the cache.
pub const PIECE: usize = 2048;

#[derive(Clone, Copy)]
pub struct Estimate {
    pub value: f64,
    /// How far a correct result may be from `value`.
    pub slack: f64,
}

impl Estimate {
    pub fn exact(value: f64) -> Self {
        Self { value, slack: 0.0 }
    }
}

/// A running sum. The errors of its terms are independent, so their squares add.
#[derive(Clone, Copy, Default)]
pub struct Total {
    value: f64,
    variance: f64,
}

impl Total {
    pub fn add(&mut self, term: Estimate, limits: &Limits) {
        self.value += term.value;
        self.variance += term.slack * term.slack + (limits.roundoff * term.value).powi(2);
    }

    pub fn estimate(self, limits: &Limits) -> Estimate {
        Estimate { value: self.value, slack: self.variance.sqrt() + limits.roundoff * self.value.abs() }
    }
}

pub struct Limits {
    /// The relative error allowed to each operation.
    pub roundoff: f64,
    pub deadline: Instant,
}

/// An input's element at a row-major index.
pub type Numbers = Box<dyn Fn(usize) -> f32>;

/// Where one step along an axis leads in a source array: `Some((axis, distance))`, or nowhere.
pub type Direction = Option<(usize, isize)>;

#[derive(Clone, Copy)]
pub enum Fold {
    Sum,
    Max,
    Min,
}

#[derive(Clone)]
pub struct Node {
    shape: Vec<usize>,
    depth: usize,
    /// For each input by name: how many of its elements this depends on, and how many it has.
    reads: HashMap<String, (f64, f64)>,
    kind: Rc<Kind>,
}

enum Kind {
    Number(f64),
    Input(Numbers),
    View {
        source: Node,
        origin: Vec<isize>,
        directions: Vec<Direction>,
    },
    Map {
        function: Function,
        operands: Vec<Node>,
    },
    /// Over the source's last axis.
    Fold {
        source: Node,
        fold: Fold,
        known: RefCell<HashMap<Vec<isize>, Estimate>>,
    },
    Computed(Box<Element>),
}

type Element = dyn Fn(&[isize], &Limits) -> Result<Estimate, String>;

impl Node {
    pub fn number(value: f64) -> Self {
        Self { shape: Vec::new(), depth: 0, reads: HashMap::new(), kind: Rc::new(Kind::Number(value)) }
    }

    pub fn input(name: &str, shape: &[usize], numbers: Numbers) -> Self {
        let size = shape.iter().product::<usize>() as f64;
        let reads = HashMap::from([(name.to_owned(), (size, size))]);
        Self { shape: shape.to_vec(), depth: 0, reads, kind: Rc::new(Kind::Input(numbers)) }
    }

    /// A view that starts at the coordinates `origin`, with an extent and a direction for each of its axes.
    pub fn view(&self, origin: Vec<isize>, axes: impl IntoIterator<Item = (usize, Direction)>) -> Self {
        let (shape, directions): (Vec<_>, Vec<_>) = axes.into_iter().unzip();
        let seen: f64 = shape.iter().zip(&directions).map(|(&extent, to)| to.map_or(1.0, |_| extent as f64)).product();
        let mut view = self.derive(shape, Kind::View { source: self.clone(), origin, directions });
        view.reads.values_mut().for_each(|(read, _)| *read *= seen / self.size().max(1.0));
        view
    }

    /// Rearranges whole axes: `None` is a new axis of extent 1.
    pub fn arrange(&self, axes: impl IntoIterator<Item = Option<usize>>) -> Self {
        let axes = axes.into_iter().map(|axis| axis.map_or((1, None), |axis| (self.shape[axis], Some((axis, 1)))));
        self.view(vec![0; self.rank()], axes)
    }

    /// Broadcasts up to three operands and applies `function`.
    pub fn map(function: Function, operands: &[&Self]) -> Result<Self, String> {
        if let Some(values) = operands.iter().map(|operand| operand.as_number()).collect::<Option<Vec<_>>>() {
            return Ok(Self::number(function(std::array::from_fn(|k| values.get(k).copied().unwrap_or(0.0)))));
        }
        let mut shape = vec![1; operands.iter().map(|operand| operand.rank()).max().unwrap_or(0)];
        for operand in operands {
            for (common, &extent) in shape.iter_mut().rev().zip(operand.shape.iter().rev()) {
                match (*common, extent) {
                    (1, _) => *common = extent,
                    _ if extent == 1 || extent == *common => {}
                    _ => return Err(format!("the reference cannot broadcast {:?}", operand.shape)),
                }
            }
        }
        let broadcast = operands.iter().map(|operand| operand.broadcast_to(&shape)).collect();
        Self::combine(shape, operands, Kind::Map { function, operands: broadcast })
    }

    /// An array whose `element` at given coordinates comes from all of the `sources`.
    pub fn computed(
        shape: Vec<usize>,
        sources: &[&Self],
        element: impl Fn(&[isize], &Limits) -> Result<Estimate, String> + 'static,
    ) -> Result<Self, String> {
        Self::combine(shape, sources, Kind::Computed(Box::new(element)))
    }

    fn combine(shape: Vec<usize>, sources: &[&Self], kind: Kind) -> Result<Self, String> {
        let mut reads = HashMap::new();
        for (name, &(read, size)) in sources.iter().flat_map(|source| &source.reads) {
            let (total, _) = reads.entry(name.clone()).or_insert((0.0, size));
            *total = size.min(*total + read);
        }
        let depth = 1 + sources.iter().map(|source| source.depth).max().unwrap_or(0);
        if depth > MAX_DEPTH {
            return Err("the formula is too deep for the reference".into());
        }
        Ok(Self { shape, depth, reads, kind: Rc::new(kind) })
    }

    pub fn fold_last_axis(&self, fold: Fold) -> Self {
        let shape = self.shape[..self.rank() - 1].to_vec();
        self.derive(shape, Kind::Fold { source: self.clone(), fold, known: RefCell::default() })
    }

    pub fn broadcast_to(&self, shape: &[usize]) -> Self {
        if self.shape == shape {
            return self.clone();
        }
        let added = shape.len() - self.rank();
        let direction = |axis: usize| axis.checked_sub(added).filter(|&own| self.shape[own] != 1).map(|own| (own, 1));
        self.view(vec![0; self.rank()], shape.iter().enumerate().map(|(axis, &extent)| (extent, direction(axis))))
    }

    fn derive(&self, shape: Vec<usize>, kind: Kind) -> Self {
        Self { shape, depth: self.depth + 1, reads: self.reads.clone(), kind: Rc::new(kind) }
    }

    pub fn shape(&self) -> &[usize] {
        &self.shape
    }

    pub fn rank(&self) -> usize {
        self.shape.len()
    }

    pub fn size(&self) -> f64 {
        self.shape.iter().map(|&extent| extent as f64).product()
    }

    pub fn elements_read(&self) -> f64 {
        self.reads.values().map(|(read, _)| read).sum()
    }

    pub fn as_number(&self) -> Option<f64> {
        if let Kind::Number(value) = *self.kind { Some(value) } else { None }
    }

    /// The element at a row-major `index`.
    pub fn element(&self, mut index: usize, limits: &Limits) -> Result<Estimate, String> {
        let mut at = vec![0; self.rank()];
        for (coordinate, extent) in at.iter_mut().zip(&self.shape).rev() {
            (*coordinate, index) = ((index % extent) as isize, index / extent);
        }
        self.at(&at, limits)
    }

    pub fn at(&self, coordinates: &[isize], limits: &Limits) -> Result<Estimate, String> {
        Ok(self.line(coordinates, None, 1, limits)?[0])
    }

    /// Visits the elements in `range` of the last axis, at the coordinates `at` of the others.
    pub fn walk(
        &self,
        at: &[isize],
        range: Range<usize>,
        limits: &Limits,
        mut visit: impl FnMut(Estimate),
    ) -> Result<(), String> {
        for first in range.clone().step_by(PIECE) {
            let start = [at, &[first as isize]].concat();
            self.line(&start, Some((at.len(), 1)), PIECE.min(range.end - first), limits)?
                .into_iter()
                .for_each(&mut visit);
        }
        Ok(())
    }

    /// `len` elements, from the coordinates `start` on. Whole lines spread the cost of walking the expression.
    fn line(
        &self,
        start: &[isize],
        direction: Direction,
        len: usize,
        limits: &Limits,
    ) -> Result<Vec<Estimate>, String> {
        if direction.is_none() && len > 1 {
            return Ok(self.line(start, None, 1, limits)?.repeat(len));
        }
        if Instant::now() > limits.deadline {
            return Err("the reference takes too long".into());
        }
        let exact = Estimate::exact;
        match &*self.kind {
            Kind::Number(value) => Ok(vec![exact(*value)]),
            Kind::Input(numbers) => {
                let stride = |axis: usize| self.shape[axis + 1..].iter().product::<usize>() as isize;
                let first: isize = start.iter().enumerate().map(|(axis, at)| at * stride(axis)).sum();
                let step = direction.map_or(0, |(axis, distance)| distance * stride(axis));
                Ok((0..len as isize).map(|i| exact(numbers((first + i * step) as usize).into())).collect())
            }
            Kind::View { source, origin, directions } => {
                let mut at = origin.clone();
                for (count, direction) in start.iter().zip(directions) {
                    advance(&mut at, *direction, *count);
                }
                let along = direction.and_then(|(axis, steps)| directions[axis].map(|(to, each)| (to, steps * each)));
                source.line(&at, along, len, limits)
            }
            Kind::Map { function, operands } => {
                let lines = operands.iter().map(|operand| operand.line(start, direction, len, limits));
                let lines = lines.collect::<Result<Vec<_>, _>>()?;
                let operands_at = |i: usize| std::array::from_fn(|k| lines.get(k).map_or(exact(0.0), |line| line[i]));
                Ok((0..len).map(|i| apply(*function, operands_at(i), limits.roundoff)).collect())
            }
            Kind::Fold { source, fold, known } => one_by_one(start, direction, len, |at| {
                if !known.borrow().contains_key(at) {
                    known.borrow_mut().insert(at.to_vec(), source.fold_at(at, *fold, limits)?);
                }
                Ok(known.borrow()[at])
            }),
            Kind::Computed(element) => one_by_one(start, direction, len, |at| element(at, limits)),
        }
    }

    fn fold_at(&self, at: &[isize], fold: Fold, limits: &Limits) -> Result<Estimate, String> {
        let whole = 0..self.shape[at.len()];
        let (start, pick): (f64, fn(f64, f64) -> f64) = match fold {
            Fold::Max => (f64::NEG_INFINITY, maximum),
            Fold::Min => (f64::INFINITY, minimum),
            Fold::Sum => {
                let mut total = Total::default();
                self.walk(at, whole, limits, |term| total.add(term, limits))?;
                return Ok(total.estimate(limits));
            }
        };
        // An extreme is as good as its worst term.
        let mut best = Estimate::exact(start);
        self.walk(at, whole, limits, |term| {
            best = Estimate { value: pick(best.value, term.value), slack: best.slack.max(term.slack) };
        })?;
        Ok(best)
    }
}

fn one_by_one(
    start: &[isize],
    direction: Direction,
    len: usize,
    element: impl Fn(&[isize]) -> Result<Estimate, String>,
) -> Result<Vec<Estimate>, String> {
    let (mut at, mut line) = (start.to_vec(), Vec::new());
    for _ in 0..len {
        line.push(element(&at)?);
        advance(&mut at, direction, 1);
    }
    Ok(line)
}

fn advance(at: &mut [isize], direction: Direction, count: isize) {
    if let Some((axis, distance)) = direction {
        at[axis] += count * distance;
    }
}

/// The slack is the function's own rounding, and how far it moves when each operand moves by its slack.
fn apply(function: Function, operands: [Estimate; 3], roundoff: f64) -> Estimate {
    let values = operands.map(|operand| operand.value);
    let value = function(values);
    let mut slack = if value.is_finite() { roundoff * value.abs() } else { 0.0 };
    for (k, operand) in operands.iter().enumerate().filter(|(_, operand)| operand.slack > 0.0) {
        let change = |nudge: f64| {
            let mut moved = values;
            moved[k] += nudge;
            (function(moved) - value).abs()
        };
        // `max` drops the NaN of a nudge that leaves the function's domain.
        slack += change(operand.slack).max(change(-operand.slack)).max(0.0);
    }
    Estimate { value, slack }
}
