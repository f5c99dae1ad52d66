//! Arrays in parts, past one buffer, one device or one process.
//!
//! Every process runs the same calls. A replicated array is an ordinary one that each process has alike, and so is its
//! gradient. Whatever crosses between parts is one of a few linear [`moves`], each of which knows its transpose.

#[cfg(all(feature = "io", not(target_arch = "wasm32")))]
mod files;
#[cfg(feature = "fft")]
mod fourier;
mod halos;
mod map;
mod mesh;
mod moves;
mod partition;
mod products;
mod random;
mod reduce;
mod sharing;
mod transport;

use std::fmt;
use std::ops::Range;

pub use mesh::{Communicator, Mesh};

use self::mesh::called;
use self::partition::{Partition, Split};
use crate::error::ensure;
use crate::{Array, Arrays, Axes, DType, Device, Result};

/// An array that is split along one axis over the parts of a [`Mesh`], or replicated.
///
/// Every process of the mesh must make the same calls in the same order. Derivatives go through all of them.
///
/// ```
/// use gridstride::{DType, Device, Mesh, Sharded};
///
/// let mesh = Mesh::new([Device::best()?])?.subdivided(4)?;
/// let x = Sharded::uniform(&mesh, [1000, 2], 0, 7, DType::F32)?;
/// let inside = x.map(|x| x.square().sum(1).less(1.0))?;
/// let pi = inside.mean(..)?.gather()?.item::<f32>()? * 4.0;
/// assert!((pi - std::f32::consts::PI).abs() < 0.2);
/// # Ok::<(), gridstride::Error>(())
/// ```
#[derive(Clone)]
#[must_use]
pub struct Sharded(Kind);

#[derive(Clone)]
enum Kind {
    Split(Split),
    /// On the mesh's first device in each process.
    Replicated(Mesh, Array),
}

impl From<Split> for Kind {
    fn from(split: Split) -> Self {
        Self::Split(split)
    }
}

impl Sharded {
    /// Splits an array that every process has alike, as evenly as its extent allows.
    #[track_caller]
    pub fn split(mesh: &Mesh, x: &Array, axis: impl Into<Axes>) -> Result<Self> {
        called("split", || Self::replicate(mesh, x)?.resplit(axis))
    }

    /// Takes an array that every process has alike, on the mesh's [`device`](Mesh::device). It is not copied.
    #[track_caller]
    pub fn replicate(mesh: &Mesh, x: &Array) -> Result<Self> {
        called("replicate", || {
            x.view().and_then(|_| mesh.device().ensure_holds(x))?;
            Ok(Self(Kind::Replicated(mesh.clone(), x.clone())))
        })
    }

    /// Makes each of this process's parts from its device and its positions along the axis, so that the whole never has
    /// to exist in one place.
    #[track_caller]
    pub fn from_fn(
        mesh: &Mesh,
        shape: impl AsRef<[usize]>,
        axis: impl Into<Axes>,
        part: impl Fn(&Device, Range<usize>) -> Array,
    ) -> Result<Self> {
        called("from_fn", || {
            let shape = shape.as_ref();
            let partition = Partition::even(mesh, shape, axis.into().single(shape.len())?)?;
            let lent = mesh.lend(vec![Vec::new(); mesh.own().len()], &None::<Array>)?;
            let parts = mesh.own().map(|place| lent.accept(part(mesh.device_of(place), partition.range(place))));
            let split = partition.holding(partition.axis, parts.collect::<Result<_>>()?)?;
            let made = &split.partition.shape;
            ensure!(made == shape, Shape, "the parts make shape {made:?}, not {shape:?}");
            Ok(Self(split.into()))
        })
    }

    /// The parts that it lies on.
    pub fn mesh(&self) -> &Mesh {
        match &self.0 {
            Kind::Split(split) => &split.partition.mesh,
            Kind::Replicated(mesh, _) => mesh,
        }
    }

    /// That of the whole.
    pub fn shape(&self) -> &[usize] {
        match &self.0 {
            Kind::Split(split) => &split.partition.shape,
            Kind::Replicated(_, x) => x.shape(),
        }
    }

    /// The type of its elements.
    pub fn dtype(&self) -> DType {
        self.parts()[0].dtype()
    }

    /// The axis along which it is split, unless it is replicated.
    pub fn axis(&self) -> Option<usize> {
        self.as_split().map(|split| split.partition.axis)
    }

    /// The extent along that axis of each part of the mesh. A replicated array has none.
    pub fn extents(&self) -> Vec<usize> {
        self.as_split().map_or_else(Vec::new, |split| split.partition.extents())
    }

    /// The parts that this process holds, or the whole of a replicated array.
    pub fn parts(&self) -> &[Array] {
        match &self.0 {
            Kind::Split(split) => &split.parts,
            Kind::Replicated(_, x) => std::slice::from_ref(x),
        }
    }

    /// Queues the work of this process's parts, without waiting for it.
    pub fn eval(&self) -> Result<()> {
        crate::eval(self.parts())
    }

    /// The whole as one array, in every process. That of a replicated array costs nothing.
    #[track_caller]
    pub fn gather(&self) -> Result<Array> {
        called("gather", || match &self.0 {
            Kind::Split(split) => split.gather(),
            Kind::Replicated(_, x) => Ok(x.clone()),
        })
    }

    /// The same array, split evenly along this axis.
    #[track_caller]
    pub fn resplit(&self, axis: impl Into<Axes>) -> Result<Self> {
        called("resplit", || {
            let axis = axis.into().single(self.shape().len())?;
            Ok(Self(self.laid_as(&Partition::even(self.mesh(), self.shape(), axis)?)?.into()))
        })
    }

    /// The same with this extent for each part of the mesh, such as more for a faster device. Some may be 0.
    #[track_caller]
    pub fn resplit_into(&self, axis: impl Into<Axes>, extents: impl AsRef<[usize]>) -> Result<Self> {
        called("resplit_into", || {
            let axis = axis.into().single(self.shape().len())?;
            Ok(Self(self.laid_as(&Partition::new(self.mesh(), self.shape(), axis, extents.as_ref())?)?.into()))
        })
    }

    /// The axes in another order. The split follows its axis, and nothing is copied.
    #[track_caller]
    pub fn permute_dims(&self, axes: impl Into<Axes>) -> Result<Self> {
        called("permute_dims", || {
            let order = axes.into().resolve(self.shape().len())?;
            let place = |axis| order.iter().position(|&own| own == axis).unwrap_or(0);
            self.locally(place, |x| x.permute_dims(&order[..]))
        })
    }

    /// The axes in reverse order.
    #[track_caller]
    pub fn t(&self) -> Result<Self> {
        self.permute_dims((0..self.shape().len()).rev().collect::<Vec<_>>())
    }

    fn as_split(&self) -> Option<&Split> {
        if let Kind::Split(split) = &self.0 { Some(split) } else { None }
    }

    fn replicated(&self, x: Array) -> Result<Self> {
        Ok(Self(Kind::Replicated(self.mesh().clone(), x.checked()?)))
    }

    fn laid_as(&self, partition: &Partition) -> Result<Split> {
        ensure!(*self.mesh() == partition.mesh, Argument, "the arrays are on separately made meshes");
        match &self.0 {
            Kind::Split(split) => split.regroup(partition),
            Kind::Replicated(_, x) => partition.split(x),
        }
    }

    /// Work that needs nothing of other parts, and takes the split axis to a `place`.
    fn locally(&self, place: impl FnOnce(usize) -> usize, work: impl Fn(&Array) -> Array) -> Result<Self> {
        match &self.0 {
            Kind::Split(Split { partition, parts }) => {
                Ok(Self(partition.holding(place(partition.axis), parts.iter().map(work).collect())?.into()))
            }
            Kind::Replicated(_, x) => self.replicated(work(x)),
        }
    }
}

/// Its arrays are its [`parts`](Sharded::parts), so derivatives and optimizers take it. It becomes a failed array if
/// they change their shapes, as the arguments and results of `vmap` do.
impl Arrays for Sharded {
    fn map_arrays(&self, f: &mut dyn FnMut(&Array) -> Array) -> Self {
        Self(match &self.0 {
            Kind::Split(Split { partition, parts }) => {
                let split = Split { partition: partition.clone(), parts: parts.map_arrays(f) };
                match split.ensure_fitting() {
                    Ok(()) => split.into(),
                    Err(error) => Kind::Replicated(partition.mesh.clone(), Array::failed(self.mesh().device(), error)),
                }
            }
            Kind::Replicated(mesh, x) => Kind::Replicated(mesh.clone(), f(x)),
        })
    }

    fn pairs_with(&self, other: &Self) -> bool {
        self.as_split().map(|split| &split.partition) == other.as_split().map(|split| &split.partition)
    }
}

impl fmt::Debug for Sharded {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.0 {
            Kind::Split(split) => write!(f, "{} {}", self.dtype(), split.partition),
            Kind::Replicated(..) => write!(f, "{} {:?}, replicated", self.dtype(), self.shape()),
        }
    }
}
