//! Stencils. A part's edges are worked out from windows that reach into its neighbours, and the rest from itself.

use std::ops::Range;
use std::sync::Arc;

use super::mesh::called;
use super::moves::{joined, slab};
use super::partition::{Partition, Split};
use super::transport::Parcel;
use super::{Kind, Sharded};
use crate::error::ensure;
use crate::{Array, Arrays, Outcome, PadMode, Result, concat};

/// A halo is listed position by position.
const MAX_WIDTH: usize = 1 << 16;

impl Sharded {
    /// What `f` gives for this array [padded](Array::pad) by so much at both ends of each axis, where one width serves all
    /// axes. [`PadMode::Wrap`] makes the field periodic.
    ///
    /// `f` must take those widths off again, and do the same at every position, since it gets the array piece by piece.
    /// Only the halos travel, and the work on the rest runs meanwhile.
    ///
    /// ```
    /// # use gridstride::{Array, Device, Mesh, PadMode, Sharded, s};
    /// # let mesh = Mesh::new([Device::best()?])?.subdivided(2)?;
    /// let x = Sharded::split(&mesh, &Array::from_slice(mesh.device(), [4], &[1, 2, 3, 4]), 0)?;
    /// let neighbours = x.stencil([1], PadMode::Wrap, |x| x.slice(s![..-2]) + x.slice(s![2..]))?;
    /// assert_eq!(neighbours.gather()?.to_vec::<i32>()?, [6, 4, 6, 4]);
    /// # Ok::<(), gridstride::Error>(())
    /// ```
    #[track_caller]
    pub fn stencil<Y: Outcome<Arrays = Array>>(
        &self,
        widths: impl AsRef<[usize]>,
        mode: impl Into<PadMode>,
        f: impl Fn(&Array) -> Y,
    ) -> Result<Self> {
        called("stencil", || self.stencil_with(widths, mode, &None::<Array>, |x, _| f(x)))
    }

    /// As [`stencil`](Self::stencil), with arrays that are `shared` as in [`map_with`](Self::map_with).
    #[track_caller]
    pub fn stencil_with<P: Arrays, Y: Outcome<Arrays = Array>>(
        &self,
        widths: impl AsRef<[usize]>,
        mode: impl Into<PadMode>,
        shared: &P,
        f: impl Fn(&Array, &P) -> Y,
    ) -> Result<Self> {
        called("stencil_with", || {
            let (given, mode, rank) = (widths.as_ref(), mode.into(), self.shape().len());
            let widths = given.repeat(if given.len() == 1 { rank } else { 1 });
            ensure!(widths.len() == rank, Shape, "the widths {given:?} do not fit shape {:?}", self.shape());
            ensure!(widths.iter().all(|&width| width <= MAX_WIDTH), Limit, "a width can be {MAX_WIDTH} at most");
            let work = |x: &Array, but: Option<usize>, shared: &P| {
                let pair = |(axis, &width)| if but == Some(axis) { (0, 0) } else { (width, width) };
                let pairs: Vec<_> = widths.iter().enumerate().map(pair).collect();
                let is_bare = pairs.iter().all(|&(width, _)| width == 0);
                f(&if is_bare { x.clone() } else { x.pad(pairs, mode).checked()? }, shared).into_result()?.checked()
            };
            match &self.0 {
                Kind::Split(split) => {
                    let axis = split.partition.axis;
                    split.stencil(widths[axis], mode, shared, &|x, shared| work(x, Some(axis), shared))
                }
                Kind::Replicated(_, x) => self.replicated(work(x, None, shared)?),
            }
        })
    }
}

impl Split {
    /// `work` takes `width` positions off both ends of the split axis.
    fn stencil<P: Arrays>(
        &self,
        width: usize,
        mode: PadMode,
        shared: &P,
        work: &dyn Fn(&Array, &P) -> Result<Array>,
    ) -> Result<Sharded> {
        let Self { partition: partition @ Partition { mesh, axis, .. }, parts } = self;
        if width == 0 {
            return partition.each(std::slice::from_ref(self), shared, *axis, |own, shared| work(&own[0], shared));
        }
        let lent = mesh.lend(parts.iter().map(|part| vec![part.clone()]).collect(), shared)?;
        let narrowed = |window: &Array, shared: &P| {
            let (result, due) = (lent.accept(work(window, shared)?)?, window.shape()[*axis] - 2 * width);
            let (from, to) = (window.shape(), result.shape());
            let fits = to.get(*axis) == Some(&due);
            ensure!(fits, Shape, "the closure must leave {due} positions on axis {axis} of {from:?}, but gave {to:?}");
            Ok(result)
        };
        let inside =
            |(own, shared): &(Vec<Array>, P)| (own[0].shape()[*axis] > 2 * width).then(|| narrowed(&own[0], shared));
        let insides = lent.parts.iter().map(|part| inside(part).transpose()).collect::<Result<Vec<_>>>()?;
        // Where halos travel, the inside goes into its place meanwhile, and the edges are written there later.
        let framed = |inside: &Array| {
            let edge = slab(inside, *axis, 0..1)?.zeros_like().broadcast_to(with_extent(inside, *axis, width));
            concat([&edge, inside, &edge], *axis).checked()
        };
        let travels = !mesh.is_one_device();
        let framed = insides.iter().flatten().filter(|_| travels).map(framed).collect::<Result<Vec<_>>>()?;

        let halos = Arc::new(Halos::new(partition, width, mode));
        let own: Vec<_> = lent.parts.iter().map(|(own, _)| own[0].clone()).collect();
        let windows = mesh.overlapping(&framed, || halos.windows(&own))?;
        let mut windows = halos.own().zip(windows);
        let mut framed = framed.into_iter();
        let mut results = Vec::new();
        for ((part, range), ((_, shared), inside)) in self.ranged().zip(lent.parts.iter().zip(insides)) {
            let edge = |(window, x): (&Window, Array)| {
                let mut pairs = vec![(0, 0); part.ndim()];
                pairs[*axis] = window.beyond;
                let constant = if let PadMode::Constant(_) = mode { mode } else { 0.into() };
                narrowed(&if window.beyond == (0, 0) { x } else { x.pad(pairs, constant).checked()? }, shared)
            };
            let edges =
                windows.by_ref().take(1 + usize::from(inside.is_some())).map(edge).collect::<Result<Vec<_>>>()?;
            results.push(match inside {
                // The closure's slope on those constants may be infinite.
                None if range.is_empty() => slab(&edges[0].stop_gradient(), *axis, 0..0)?,
                None => edges[0].clone(),
                Some(inside) => match framed.next() {
                    None => concat([&edges[0], &inside, &edges[1]], *axis),
                    Some(mut whole) => {
                        for (edge, start) in edges.into_iter().zip([0, range.len() - width]) {
                            whole.write(&|layout| layout.narrow(*axis, start, width).map(Some), edge)?;
                        }
                        whole
                    }
                },
            });
        }
        Ok(Sharded(partition.holding(*axis, results)?.into()))
    }
}

fn with_extent(x: &Array, axis: usize, extent: usize) -> Vec<usize> {
    let mut shape = x.shape().to_vec();
    shape[axis] = extent;
    shape
}

/// Positions of the padded axis that a part needs.
struct Window {
    part: usize,
    /// Its positions in order, each run of them with the part that holds it, and counted from that part's start.
    runs: Vec<(usize, Range<usize>)>,
    /// How many constants come before and after those.
    beyond: (usize, usize),
}

/// The windows of all parts: two for one that has an inside, and otherwise one.
struct Halos {
    partition: Partition,
    windows: Vec<Window>,
}

impl Halos {
    fn new(partition: &Partition, width: usize, mode: PadMode) -> Self {
        let (mut windows, reach) = (Vec::new(), width as isize);
        for part in 0..partition.mesh.parts() {
            let Range { start, end } = partition.range(part);
            let window = |first: usize, count: usize| {
                Window::new(partition, part, first as isize - reach..(first + count) as isize + reach, mode)
            };
            match end - start {
                // The closure still runs, on constants, for the shape and the type of its result.
                0 => windows.push(Window { part, runs: vec![(part, 0..0)], beyond: (2 * width + 1, 0) }),
                count if count <= 2 * width => windows.push(window(start, count)),
                _ => windows.extend([window(start, width), window(end - width, width)]),
            }
        }
        Self { partition: partition.clone(), windows }
    }

    fn own(&self) -> impl Iterator<Item = &Window> {
        self.windows.iter().filter(|window| self.partition.mesh.own().contains(&window.part))
    }

    /// Every run, with its window's number and its place in that.
    fn runs(&self) -> impl Iterator<Item = (usize, usize, &(usize, Range<usize>))> {
        self.windows.iter().enumerate().flat_map(|(number, window)| {
            window.runs.iter().scan(0, move |end, run| Some((number, std::mem::replace(end, *end + run.1.len()), run)))
        })
    }

    /// Sends each run from the part that holds it to the part of its window, or `back`.
    fn deliver(&self, like: &Array, back: bool, cut: &dyn Fn(usize) -> Result<Array>) -> Result<Vec<Vec<Array>>> {
        let parcel = |(number, _, (holder, positions)): (usize, usize, &(usize, Range<usize>))| {
            let user = self.windows[number].part;
            let (from, to) = if back { (user, *holder) } else { (*holder, user) };
            Parcel { from, to: vec![to], shape: self.partition.shape_with(positions.len()) }
        };
        let parcels: Vec<_> = self.runs().map(parcel).collect();
        let routes: Vec<_> = self.runs().map(|(_, _, run)| run).collect();
        let step = format!("{} halos of {}, as {routes:?}", if back { "returning" } else { "sending" }, self.partition);
        self.partition.mesh.deliver(&step, like.dtype(), &parcels, cut)
    }

    /// Those of this process, without their constants.
    fn windows(self: &Arc<Self>, parts: &[Array]) -> Result<Vec<Array>> {
        let (axis, first, runs) = (self.partition.axis, self.partition.mesh.own().start, Vec::from_iter(self.runs()));
        let apply = |parts: &[Array]| {
            let cut = |number: usize| {
                let (_, _, (holder, positions)) = runs[number];
                slab(&parts[holder - first], axis, positions.clone())
            };
            let mut pieces = self.deliver(&parts[0], false, &cut)?.into_iter().flatten();
            self.own().map(|window| joined(&Vec::from_iter(pieces.by_ref().take(window.runs.len())), axis)).collect()
        };
        let halos = self.clone();
        self.partition.moved(parts, &apply, move |windows| halos.added_back(windows))
    }

    /// The transpose of that.
    fn added_back(self: &Arc<Self>, windows: &[Array]) -> Result<Vec<Array>> {
        let (Partition { mesh, axis, .. }, runs) = (&self.partition, Vec::from_iter(self.runs()));
        let first = self.windows.partition_point(|window| window.part < mesh.own().start);
        let apply = |windows: &[Array]| {
            let cut = |number: usize| {
                let (window, start, (_, positions)) = runs[number];
                slab(&windows[window - first], *axis, start..start + positions.len())
            };
            let total = |(part, pieces): (usize, Vec<Array>)| {
                let shape = self.partition.shape_with(self.partition.range(part).len());
                let mut sum = Array::zeros(mesh.device_of(part), shape, windows[0].dtype()).checked()?;
                for ((_, _, (_, positions)), piece) in runs.iter().filter(|(_, _, run)| run.0 == part).zip(pieces) {
                    let value = (slab(&sum, *axis, positions.clone())? + piece).checked()?;
                    sum.write(&|layout| layout.narrow(*axis, positions.start, positions.len()).map(Some), value)?;
                }
                Ok(sum)
            };
            mesh.own().zip(self.deliver(&windows[0], true, &cut)?).map(total).collect()
        };
        let halos = self.clone();
        self.partition.moved(windows, &apply, move |parts| halos.windows(parts))
    }
}

impl Window {
    fn new(partition: &Partition, part: usize, positions: Range<isize>, mode: PadMode) -> Self {
        let (extent, mut window) = (partition.extent() as isize, Self { part, runs: Vec::new(), beyond: (0, 0) });
        for wanted in positions {
            let mirrored = |period: isize, turn: isize| wanted.rem_euclid(period).min(turn - wanted.rem_euclid(period));
            let position = match mode {
                PadMode::Constant(_) if !(0..extent).contains(&wanted) => {
                    *(if wanted < 0 { &mut window.beyond.0 } else { &mut window.beyond.1 }) += 1;
                    continue;
                }
                PadMode::Wrap => wanted.rem_euclid(extent),
                PadMode::Reflect if extent > 1 => mirrored(2 * extent - 2, 2 * extent - 2),
                PadMode::Symmetric => mirrored(2 * extent, 2 * extent - 1),
                _ => wanted.clamp(0, extent - 1),
            } as usize;
            let holder = partition.owner(position);
            let place = position - partition.range(holder).start;
            match window.runs.last_mut() {
                Some((last, run)) if (*last, run.end) == (holder, place) => run.end += 1,
                _ => window.runs.push((holder, place..place + 1)),
            }
        }
        window
    }
}
