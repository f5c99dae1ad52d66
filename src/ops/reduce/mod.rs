//! Reductions. An operation's result lacks the reduced axes; its method puts them back if asked.

mod components;
mod covariance;
mod derivatives;
mod folding;
mod host;
mod kernel;
mod missing;
mod norms;
mod pairs;
mod product;
mod reducer;
mod rows;
mod statistics;

use derivatives::weighted;
use kernel::Planner;
pub(super) use kernel::sum_with_epilogue;
use reducer::{Partner, Reducer};

use super::Expr;
use super::composed::short;
use super::create::indices;
use crate::dtype::DType;
use crate::engine::{Algorithm, Array, Attributes, Call, Implementation, Job, Linearity, Operation, Output};
use crate::error::{Result, ensure};
use crate::layout::{Axes, Dims, Index};

/// A reduction over up to this many elements becomes part of the expression around it.
pub(super) const MAX_UNROLLED: usize = 4;

macro_rules! methods {
    ($($(#[$doc:meta])* $name:ident;)*) => {
        /// Reductions, over one axis (`-1`), several (`[0, 2]`) or all (`..`). See [`Axes::kept`] for `keepdims`.
        impl Array {$(
            $(#[$doc])*
            #[track_caller]
            pub fn $name(&self, axes: impl Into<Axes>) -> Array {
                self.reduce(stringify!($name), &axes.into(), Attributes::default())
            }
        )*}
    };
}

methods! {
    /// The sum, added pairwise. That of `bool` is `i32`, and narrow integers widen to 32 bits. Halves add up in `f32`.
    ///
    /// On a GPU, sums of up to 2,048 terms over all pairs of lines of two arrays add in order, as a matrix product does.
    sum;
    /// The product, with the types of [`sum`](Array::sum). That of floats is right whenever it fits, whatever the
    /// partial products come to.
    prod;
    /// The smallest element, or NaN if there is one.
    min;
    /// The largest element, or NaN if there is one.
    max;
    /// The row-major `i32` index, among the reduced axes, of the first NaN or else the first smallest element.
    argmin;
    /// The row-major `i32` index, among the reduced axes, of the first NaN or else the first largest element.
    argmax;
    /// Whether any element is not zero.
    any;
    /// Whether no element is zero.
    all;
    /// The mean.
    mean;
    /// `log(sum(exp(x)))`, without overflow on the way.
    logsumexp;
}

macro_rules! typed_methods {
    ($($name:ident = $plain:ident;)*) => {
        /// NumPy's `dtype=`: the elements are converted to a type, and the result has it too.
        impl Array {$(
            #[doc = concat!("[`", stringify!($plain), "`](Array::", stringify!($plain), ") in this type.")]
            #[track_caller]
            pub fn $name(&self, axes: impl Into<Axes>, dtype: DType) -> Array {
                self.astype(dtype).$plain(axes).astype(dtype)
            }
        )*}
    };
}

typed_methods! {
    sum_as = sum;
    prod_as = prod;
    mean_as = mean;
}

impl Array {
    /// The number of elements that are not zero, as `i32`.
    #[track_caller]
    pub fn count_nonzero(&self, axes: impl Into<Axes>) -> Array {
        self.derive("count_nonzero", || Ok(self.astype(DType::Bool).sum(axes)))
    }

    /// The largest element less the smallest, or NaN if there is one.
    #[track_caller]
    pub fn ptp(&self, axes: impl Into<Axes>) -> Array {
        let axes = axes.into();
        self.derive("ptp", || Ok(self.max(axes.clone()) - self.min(axes)))
    }

    /// Calls an operation along some axes.
    #[track_caller]
    fn reduce(&self, name: &str, axes: &Axes, mut attributes: Attributes) -> Array {
        self.derive(name, || {
            let along = axes.ascending(self.ndim())?;
            attributes.axes = Some(Dims::from_slice(&along));
            let result = self.device().call(name, [self], Some(&attributes));
            Ok(if axes.are_kept() && result.ndim() < self.ndim() { result.expand_dims(&along[..]) } else { result })
        })
    }
}

pub(super) fn operations() -> Vec<Operation> {
    let extreme = |reducer, find: fn(&Array, Axes) -> Array| {
        weighted(declared(operation(reducer)), move |call| derivatives::shares(call, &call.operands()[0], find))
    };
    let sum = with_dtype(operation(&reducer::SUM))
        .linear(Linearity::Joint, |call, _, gradient| Ok(derivatives::spread(call, gradient)));
    let prod = with_dtype(operation(&reducer::PROD))
        .forward(|call, _, tangent| Ok(vec![product::of_others(call, tangent)?.sum(call.axes())]))
        .reverse(|call, _, gradients| product::of_others(call, &gradients[0].expand_dims(call.axes())));
    let by_kernel = vec![
        sum.description("The sum, added pairwise."),
        prod.description("The product."),
        extreme(&reducer::MIN, Array::argmin)
            .aliases(&["amin"])
            .description("The smallest element, or NaN if there is one."),
        extreme(&reducer::MAX, Array::argmax)
            .aliases(&["amax"])
            .description("The largest element, or NaN if there is one."),
        declared(operation(&reducer::ARGMIN))
            .description("The index of the first smallest element, among the reduced axes."),
        declared(operation(&reducer::ARGMAX))
            .description("The index of the first largest element, among the reduced axes."),
        declared(operation(&reducer::ANY)).description("Whether any element is not zero."),
        declared(operation(&reducer::ALL)).description("Whether no element is zero."),
        declared(operation(&reducer::SUM_APART)).internal(),
    ];
    [by_kernel, statistics::operations(), norms::operations()].concat()
}

pub(super) fn statistics_operations() -> Vec<Operation> {
    let counts = vec![
        over_axes(short("count_nonzero", |a| Ok(a.x()?.count_nonzero(a.reduced_axes()?))))
            .description("The number of elements that are not zero."),
        over_axes(short("ptp", |a| Ok(a.x()?.ptp(a.reduced_axes()?))))
            .description("The largest element less the smallest."),
    ];
    [counts, covariance::operations(), missing::operations()].concat()
}

/// Declares NumPy's parameters of a reduction.
fn over_axes(operation: Operation) -> Operation {
    operation.operand("x|a").attribute("axis", None::<isize>).keywords_only().attribute("keepdims", false)
}

/// The same, with the entry of one that has a rule.
fn declared(operation: Operation) -> Operation {
    over_axes(operation).entry(|a| Ok(a.x()?.reduce(a.operation.name(), &a.reduced_axes()?, Attributes::default())))
}

/// The same, for one that takes a `dtype`.
fn with_dtype(operation: Operation) -> Operation {
    let operation = operation.operand("x|a").attribute("axis", None::<isize>).attribute("dtype", None::<DType>);
    operation.keywords_only().attribute("keepdims", false).entry(|a| {
        let (x, axes, name) = (a.x()?, a.reduced_axes()?, a.operation.name());
        a.in_dtype(&x, |x| x.reduce(name, &axes, Attributes::default()))
    })
}

/// Whether a kernel can have this many buffers and words of parameters, beside the zero that every kernel has.
pub(super) fn fits(info: &crate::DeviceInfo, buffers: usize, words: usize) -> bool {
    buffers <= info.max_bindings() && (words + 2) * size_of::<u32>() <= info.max_parameter_bytes()
}

/// The first operand's extents on the reduced axes.
fn reduced_extents<'a>(call: &Call<'a>) -> impl Iterator<Item = usize> + use<'a> {
    let shape = call.operands()[0].shape();
    call.axes().iter().map(|&axis| shape[axis])
}

/// The number of elements behind each result.
fn count(call: &Call<'_>) -> usize {
    reduced_extents(call).product()
}

/// Each element's row-major index among the reduced axes, with extent 1 on the others.
fn places(call: &Call<'_>) -> Result<Array> {
    let along = |(axis, &extent): (usize, &usize)| if call.axes().contains(&axis) { extent } else { 1 };
    let shape: Dims = call.operands()[0].shape().iter().enumerate().map(along).collect();
    Ok(indices(call.device(), count(call))?.0.reshape(&shape[..]))
}

fn kept_shape(call: &Call<'_>) -> Dims {
    without(call.operands()[0].shape(), call.axes())
}

fn without(shape: &[usize], axes: &[usize]) -> Dims {
    shape.iter().enumerate().filter(|(axis, _)| !axes.contains(axis)).map(|(_, &extent)| extent).collect()
}

fn operation(reducer: &'static Reducer) -> Operation {
    let rule = |call: &Call<'_>| {
        let [x] = call.exactly()?;
        let (shape, axes) = (x.shape(), call.axes());
        ensure!(count(call) > 0 || !reducer.is_extreme(), Shape, "shape {shape:?} is empty along axes {axes:?}");
        Ok(vec![Output::new(kept_shape(call), reducer.result_type(x.dtype()))])
    };
    let algorithm = |name, reduce: fn(&'static Reducer, &Call<'_>, &Array, Planner) -> Result<Array>| {
        Algorithm::with_name(name).planned([kernel::divide as Planner, host::divide], move |call, planner| {
            let ([x], dtype) = (call.exactly()?, call.output()?.dtype());
            let result = reduce(reducer, call, &x.cast(reducer.working_type(x.dtype()))?, planner)?;
            Ok(Implementation::composition([result.cast(dtype)?]))
        })
    };
    let unrolled = algorithm("unrolled", |reducer, call, x, _| unroll(reducer, call, x))
        .suitability(|call| if count(call) <= MAX_UNROLLED { 0.9 } else { 0.0 });
    let operation = Operation::with_name(reducer.name, rule);
    if reducer.partner == Partner::Index { operation } else { operation.algorithm(unrolled) }
        .algorithm(algorithm("tree", tree).suitability(|_| 0.8))
}

/// Reduces an array of the first operand's shape, in the reducer's working type, by a kernel.
fn tree(reducer: &'static Reducer, call: &Call<'_>, x: &Array, planner: Planner) -> Result<Array> {
    let run = move |job: &Job<'_>, fused, axes: &[usize]| kernel::run((reducer, planner), job, fused, axes);
    match reducer.partner(x.dtype()) {
        Partner::None => kernel::pending(std::slice::from_ref(x), x.dtype(), call.axes(), run),
        Partner::Index => {
            kernel::pending(&[x.clone(), places(call)?.broadcast_to(x.shape())], DType::I32, call.axes(), run)
        }
        Partner::Exponent => product::by_kernel((reducer, planner), x, call.axes()),
    }
}

/// The same by combining the slices at each position of the reduced axes.
fn unroll(reducer: &'static Reducer, call: &Call<'_>, x: &Array) -> Result<Array> {
    let term = |mut position: usize| {
        let mut subscript = vec![Index::ALL; x.ndim()];
        for (&axis, extent) in call.axes().iter().zip(reduced_extents(call)) {
            subscript[axis] = Index::At((position % extent) as isize);
            position /= extent;
        }
        x.slice(subscript)
    };
    let terms: Vec<_> = (0..count(call)).map(term).collect();
    let total = match reducer.partner(x.dtype()) {
        Partner::Exponent => product::of_factors(&terms),
        _ => terms
            .into_iter()
            .map(Expr)
            .reduce(|total, term| total.zip_internal(reducer.function, term))
            .map(|all| all.0),
    };
    Ok(total.unwrap_or_else(|| Array::full(call.device(), kept_shape(call), reducer.identity(x.dtype()), x.dtype())))
}
