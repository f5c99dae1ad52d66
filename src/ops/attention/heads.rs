//! The form in which every algorithm gets attention's operands.

use crate::dtype::DType;
use crate::engine::{Array, Call, Output};
use crate::error::{Result, error};
use crate::layout::Dims;

/// The numbers that sum up a row of scores. `attend` gives the score from which the exponentials are measured, and
/// their sum. `attend_back` takes that score, the sum's reciprocal, and the row's result times its gradient.
pub(super) const SUMMARY: usize = 4;

/// What is computed: the result, or the gradient of one operand.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Pass {
    Forward,
    Queries,
    Keys,
    Values,
    Mask,
}

/// Arrays of one rank, whose axes are `[..., shared heads, group, positions, size]`. The keys and the values have a
/// group of 1, and at least one position. The mask and the length have an extent of 1 wherever they do not vary.
#[derive(Clone)]
pub(super) struct Heads {
    pub pass: Pass,
    /// The queries, the keys and the values. For a gradient, that of the result and the summary follow.
    pub arrays: Vec<Array>,
    pub mask: Option<Array>,
    pub length: Option<Array>,
    pub causal: bool,
    pub scale: f64,
}

/// The extents of [`Heads`].
#[derive(Clone)]
pub(super) struct Extents {
    /// The axes before the group.
    pub leading: Dims,
    pub group: usize,
    pub queries: usize,
    pub keys: usize,
    pub size: usize,
    pub value_size: usize,
}

impl Heads {
    pub fn of(call: &Call<'_>) -> Result<Self> {
        let pass = match call.given("operand").map(|operand| operand.read()).transpose()? {
            None => Pass::Forward,
            Some(0_usize) => Pass::Queries,
            Some(1) => Pass::Keys,
            Some(2) => Pass::Values,
            Some(_) => Pass::Mask,
        };
        let split = call.operands().split_at_checked(if pass == Pass::Forward { 3 } else { 5 });
        let (arrays, others) = split
            .filter(|(arrays, _)| arrays.iter().all(|x| x.ndim() > 3))
            .ok_or_else(|| error!(Argument, "only `attention` can call it"))?;
        let find = |is_length| others.iter().find(|x| (x.dtype() == DType::I32) == is_length).cloned();
        let (causal, scale) = (call.attribute("causal")?, call.attribute("scale")?);
        Ok(Self { pass, arrays: arrays.into(), mask: find(false), length: find(true), causal, scale })
    }

    pub fn extents(&self) -> Extents {
        let [q, k, v] = [0, 1, 2].map(|operand| self.arrays[operand].shape());
        let last = q.len() - 1;
        Extents {
            leading: q[..last - 2].into(),
            group: q[last - 2],
            queries: q[last - 1],
            keys: k[last - 1],
            size: q[last],
            value_size: v[last],
        }
    }

    /// The type of attention's result.
    pub fn dtype(&self) -> DType {
        DType::common_float(self.arrays[..3].iter().map(Array::dtype))
    }

    /// The operand that the first result is laid out like.
    pub fn model(&self) -> &Array {
        match (self.pass, &self.mask) {
            (Pass::Keys, _) => &self.arrays[1],
            (Pass::Values, _) => &self.arrays[2],
            (Pass::Mask, Some(mask)) => mask,
            _ => &self.arrays[0],
        }
    }

    pub fn outputs(&self) -> Vec<Output> {
        if self.pass != Pass::Forward {
            return vec![Output::of(self.model())];
        }
        let (rows, dtype) = (&self.model().shape()[..self.model().ndim() - 1], self.dtype());
        let of_width = |width, dtype| Output::new([rows, &[width]].concat(), dtype);
        vec![of_width(self.extents().value_size, dtype), of_width(SUMMARY, dtype.unhalved())]
    }
}

impl Extents {
    /// The heads of keys in the whole batch.
    pub fn matrices(&self) -> usize {
        self.leading.iter().product()
    }

    /// The queries that share those keys. Kernels count them with the group innermost.
    pub fn rows(&self) -> usize {
        self.queries * self.group
    }
}
