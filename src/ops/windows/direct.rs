//! The kernel in which each thread walks its own windows: pooling, and convolutions with few filters in a group.

use std::sync::Arc;

use super::geometry::{Geometry, params, pin};
use crate::codegen::{Access, Op, Plan, Program, Routine, Takes, Text, cast_to, template};
use crate::dtype::DType;
use crate::engine::{Array, Fused, Job, Work};
use crate::error::Result;
use crate::ops::elementwise::function;
use crate::runtime::Storage;
use crate::scalar::Scalar;

/// The results among which a thread shares its index arithmetic and its weights.
const STRIP: usize = 4;
/// The shortest row that has enough threads when each takes a strip of it.
const LONG_ROW: usize = 1024;

/// What a window's elements come to.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Combiner {
    /// The sum of their products with the weights.
    Products,
    Sum,
    Maximum,
    /// How many of these floats are NaN or equal the window's largest, which the second operand has. For GPUs only.
    Ties,
}

impl Combiner {
    /// What the padding holds, and what any total but a count starts from.
    pub fn identity(self, dtype: DType) -> Scalar {
        match self {
            Self::Maximum | Self::Ties => {
                dtype.integer_range().map_or(f64::NEG_INFINITY.into(), |(low, _)| Scalar::whole(low))
            }
            Self::Products | Self::Sum => Scalar::Int(0),
        }
    }

    /// The next total, from the total, an element and perhaps its weight or the largest.
    pub fn program(self, dtype: DType) -> Result<Program> {
        let mut program = Program::default();
        let [total, mut term] = [0, 1].map(|k| program.push(Op::Argument(k), dtype));
        if self == Self::Products {
            let weight = program.push(Op::Argument(2), dtype);
            term = program.apply(function("multiply")?, &[term, weight], dtype)?;
        }
        if self == Self::Ties {
            let largest = program.push(Op::Argument(2), dtype);
            let is_equal = program.apply(function("equal")?, &[term, largest], DType::Bool)?;
            let is_nan = program.apply(function("isnan")?, &[term], DType::Bool)?;
            let wins = program.apply(function("bitwise_or")?, &[is_equal, is_nan], DType::Bool)?;
            term = program.apply(cast_to(dtype), &[wins], dtype)?;
        }
        let next =
            program.apply(function(if self == Self::Maximum { "maximum" } else { "add" })?, &[total, term], dtype)?;
        program.results.push(next);
        Ok(program)
    }
}

#[derive(Clone, Hash)]
struct Direct {
    combine: Program,
    strip: usize,
    /// Whether a strip's results lie one below the other, rather than `across` apart in a row.
    is_upright: bool,
    is_padded: bool,
    counts_ties: bool,
}

impl Plan for Direct {
    const PARAMS: &[&str] =
        params!["threads", "strips", "across", "all_filters", "filter_step", "tap_step", "identity0", "identity1"];
    const STORES_RESULTS: bool = true;

    fn routines(&self) -> Vec<Routine<'_>> {
        let arguments = self.combine.steps.iter().filter(|step| matches!(step.op, Op::Argument(_))).count();
        vec![Routine::new("combine", &self.combine, Takes::Values(arguments))]
    }

    template!(wgsl: Direct, "windows/windows.wgsl");
}

impl Direct {
    fn identity_text(&self, io: &Text<'_>) -> String {
        io.dialect.decode("p.identity", 0, self.combine.dtype(0))
    }
}

/// A [`Walk`](super::Walk), which reads halves as they are.
pub(super) fn combine(combiner: Combiner, geometry: &Geometry, operands: &[&Array]) -> Result<Array> {
    let geometry = *geometry;
    let work = Work::Producer(Arc::new(move |job, epilogue| run(combiner, &geometry, job, epilogue)));
    super::pending(work, &geometry, 1, operands)
}

fn run(combiner: Combiner, geometry: &Geometry, job: &Job<'_>, epilogue: Fused) -> Result<Vec<Storage>> {
    let (combine, identity) = (combiner.program(job.dtype)?, combiner.identity(job.dtype));
    let mut invocation = job.invocation(epilogue);
    invocation.direct = job.operands.iter().map(|operand| job.stored(operand)).collect::<Result<_>>()?;
    invocation.own_cost *= geometry.taps() as u64 * job.dtype.relative_cost();
    let counts_ties = combiner == Combiner::Ties;
    let steps: Vec<_> =
        invocation.direct.iter_mut().take(if counts_ties { 1 } else { 2 }).map(|place| pin(place, 4)).collect();
    let [filter_step, tap_step] = [0, 1].map(|k| steps.get(1).map_or(0, |weights| weights[k] as usize));
    let space = invocation.space(&job.layout.index_map()).fold(&[&[0], &[1], &[2], &[3]]);

    let results = invocation.allocate_results(job.layout.shape())?;
    let [images, all_filters, height, width] = geometry.result_shape();
    let (is_upright, is_padded) = (height >= STRIP, geometry.padding != [0; 2]);
    let strip = if is_upright || width >= LONG_ROW { STRIP } else { 1 };
    let (strips, across) = if is_upright { (height.div_ceil(strip), width) } else { (height, width.div_ceil(strip)) };
    let threads = images * all_filters * strips * across;
    let [low, high] = identity.to_words(job.dtype).map(|word| word as usize);
    let own = [threads, strips, across, all_filters, filter_step, tap_step, low, high];
    invocation.launch(
        Direct { combine, strip, is_upright, is_padded, counts_ties },
        &space,
        &results.iter().collect::<Vec<_>>(),
        |_| Access::Single,
        &own.into_iter().chain(geometry.params(&steps[0])).collect::<Vec<_>>(),
        threads.div_ceil(job.threads),
    )?;
    Ok(results)
}
