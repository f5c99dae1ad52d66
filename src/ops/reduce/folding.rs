//! Sums of `f32` along long rows on the CPU, a few lanes of which stay in registers through a whole block. A step of a
//! program stores each of its results, and cannot keep up with memory.

use bytemuck::cast_slice;

use crate::codegen::{BLOCK, Op, Program, Value, accumulate};
use crate::dtype::DType;
use crate::ops::elementwise::function;

/// The lanes that a block is folded to.
pub(super) const LANES: usize = 32;
/// The terms that a lane adds among themselves first, which keeps rounding errors small.
const RUN: usize = 16;
/// With no totals beside it, the cache has room for a block of this many.
pub(super) const TERMS: usize = 4 * BLOCK;

/// The arguments of a program's last step, if that is this function of `f32` and gives its only result.
fn ends_in(program: &Program, name: &str) -> Option<[Value; 2]> {
    let Op::Apply(form, [a, b, _]) = program.steps.last()?.op else { return None };
    let is_result = program.results[..] == [program.steps.len() as Value - 1];
    (is_result && Some(form) == function(name).ok()?.form(DType::F32)).then_some([a, b])
}

pub(super) fn suits(combine: &Program) -> bool {
    ends_in(combine, "add").is_some()
}

/// The same program, but with the two factors as its results if it ends in a product.
pub(super) fn factors(terms: &Program) -> Program {
    let mut program = terms.clone();
    if let Some(factors) = ends_in(terms, "multiply") {
        program.steps.pop();
        program.results = factors[..].into();
    }
    program
}

/// Adds up the results of [`factors`].
pub(super) fn fold(factors: &[&[u8]]) -> [f32; LANES] {
    let (a, b) = (cast_slice(factors[0]), cast_slice(factors[factors.len() - 1]));
    if factors.len() == 1 { sums(a, b, |a, _| a) } else { sums(a, b, |a, b| a * b) }
}

fn sums(a: &[f32], b: &[f32], term: impl Fn(f32, f32) -> f32) -> [f32; LANES] {
    let ((a, a_rest), (b, b_rest)) = (a.as_chunks::<LANES>(), b.as_chunks::<LANES>());
    let mut totals = [-0.0; LANES];
    totals.iter_mut().zip(a_rest.iter().zip(b_rest)).for_each(|(total, (&a, &b))| *total = term(a, b));
    for (a, b) in a.chunks(RUN).zip(b.chunks(RUN)) {
        let mut sums = [-0.0; LANES];
        a.iter().zip(b).for_each(|(a, b)| accumulate(&mut sums, a, b, &term));
        accumulate(&mut totals, &sums, &sums, |sum, _| sum);
    }
    totals
}
