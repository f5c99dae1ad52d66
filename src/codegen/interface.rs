//! A kernel's operands, and the block of parameters that places them.

use smallvec::SmallVec;

use super::Program;
use crate::dtype::DType;
use crate::layout::{Dims, Folded};

/// Everything about a kernel's operands that its code depends on.
#[derive(Clone, Hash)]
pub(crate) struct Interface {
    pub program: Program,
    /// The written ones come last.
    pub buffers: SmallVec<[BufferSlot; 8]>,
    /// The program's inputs, then any that the kernel reads for itself, then one for each of the program's results.
    pub operands: SmallVec<[OperandSlot; 8]>,
    /// The number of the program's inputs.
    pub inputs: usize,
    /// The number of axes in each group of the iteration space.
    pub ranks: Dims,
    /// In a workgroup on a GPU.
    pub threads: usize,
}

#[derive(Clone, Copy, Hash)]
pub(crate) struct BufferSlot {
    pub dtype: DType,
    pub written: bool,
}

#[derive(Clone, Copy, Hash)]
pub(crate) struct OperandSlot {
    /// An operand without a buffer counts: each element is its own address.
    pub buffer: Option<usize>,
    pub dtype: DType,
    pub access: Access,
}

/// How a kernel reaches an operand: one element at a time, or a quad of four neighbours along some axis.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Access {
    Single,
    /// Single elements, which the kernel passes through workgroup memory.
    Staged,
    /// A quad is one aligned vector.
    Vector,
    /// A quad is one aligned vector, backwards.
    Reversed,
    /// A quad is one element, four times.
    Uniform,
    /// A quad is four separate elements along this axis.
    Stepped(usize),
}

impl Access {
    /// The best way to quads along an axis, which start at multiples of 4 on it.
    pub fn of_quads(space: &Folded, operand: usize, axis: usize) -> Self {
        let map = &space.maps()[operand];
        let rows_aligned = map.strides.iter().enumerate().all(|(other, stride)| other == axis || stride % 4 == 0);
        match (map.strides[axis], map.base % 4) {
            (0, _) => Self::Uniform,
            (1, 0) if rows_aligned => Self::Vector,
            (-1, 3) if rows_aligned => Self::Reversed,
            _ => Self::Stepped(axis),
        }
    }

    /// Whether the results' lines along an axis are aligned vectors from end to end.
    pub fn has_whole_quads(space: &Folded, axis: usize) -> bool {
        space.extents()[axis].is_multiple_of(4) && Self::of_quads(space, space.maps().len() - 1, axis) == Self::Vector
    }

    pub fn is_vector(self) -> bool {
        matches!(self, Self::Vector | Self::Reversed)
    }
}

impl Interface {
    pub fn first_output(&self) -> usize {
        self.operands.len() - self.program.results.len()
    }

    pub fn rank(&self) -> usize {
        self.ranks.iter().sum()
    }

    /// The parameter block. Addresses are 32-bit and wrap, which makes negative strides work.
    pub fn pack(own: &[usize], space: &Folded, constants: &[u32]) -> SmallVec<[u32; 64]> {
        let mut words = SmallVec::new();
        words.extend(own.iter().map(|&word| word as u32));
        words.extend(space.extents().iter().map(|&word| word as u32));
        for map in space.maps() {
            words.push(map.base as u32);
            words.extend(map.strides.iter().map(|&stride| stride as u32));
        }
        words.extend_from_slice(constants);
        // A zero for fences, and the first group, which the runtime sets.
        words.extend([0, 0]);
        words
    }

    /// The names of the words that `pack` gives.
    pub(super) fn parameter_names(&self, own: &[&str]) -> Vec<String> {
        let mut names: Vec<_> = own.iter().map(|&name| name.to_owned()).collect();
        names.extend((0..self.rank()).map(|axis| format!("extent{axis}")));
        for operand in 0..self.operands.len() {
            names.push(format!("a{operand}_base"));
            names.extend((0..self.rank()).map(|axis| format!("a{operand}_stride{axis}")));
        }
        names.extend((0..self.program.constants()).map(|constant| format!("constant{constant}")));
        names.extend(["zero".into(), "first_group".into()]);
        names
    }
}
