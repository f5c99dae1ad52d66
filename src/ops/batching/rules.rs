//! The batching rules of the built-in operations that have kernels. The others are made of these and of elementwise work.

use smallvec::smallvec;

use crate::dtype::DType;
use crate::engine::{Array, Attributes, BatchRule, Mapped, Results};
use crate::error::{Result, ensure};
use crate::ops::create::indices;
use crate::ops::gather::{pick_along, taken_shape};
use crate::runtime::MAX_ELEMENTS;

/// These work along some axes, of operands of one rank, and keep the others.
const ALONG_AXES: &str = "\
    all any argmax argmin argsort argsort_descending bottom_k concat cumprod cumsum fft ifft irfft layer_norm \
    log_softmax logsumexp max mean min prod rfft rms_norm roll softmax sort sort_descending sort_with_indices std sum sum_apart \
    top_k var vector_norm";
/// The first axis of their operands and results is a batch already.
const OF_STACKS: &str =
    "avg_pool2d checked_matrices cholesky complement det eigh expm lu_factor max_pool2d pinv qr row_order svd";

pub(super) fn built_in(name: &str) -> Option<BatchRule> {
    let has = |list: &str| list.split(' ').any(|listed| listed == name);
    Some(match name {
        _ if has(ALONG_AXES) => along_axes,
        _ if has(OF_STACKS) => |mapped| of_stacks(mapped, &mapped.attributes()),
        "checked_status" => |mapped| of_stacks(mapped, &mapped.attributes().with("is_single", false)),
        "solve" | "solve_triangular" => solve,
        #[cfg(feature = "linalg")]
        "sparse_matmul" => sparse_product,
        "matmul" => product,
        "conv2d" => convolution,
        "attend" | "attend_back" | "row_losses" => |mapped| mapped.run(&mapped.wholes()?, &mapped.attributes()),
        "quantized_matmul" => quantized_product,
        "pad" => pad,
        "take" => take,
        "take_along_axis" => take_along_axis,
        "index_add" | "index_put" | "index_min" | "index_max" => scatter,
        "searchsorted" => |mapped| search(mapped, false),
        "searchsorted_right" => |mapped| search(mapped, true),
        "tally" => tally,
        _ => return None,
    })
}

fn one_axis_later(mapped: &Mapped<'_>) -> Attributes {
    let mut attributes = mapped.attributes();
    attributes.axes = Some(mapped.call.axes().iter().map(|axis| axis + 1).collect());
    attributes
}

fn along_axes(mapped: &Mapped<'_>) -> Result<Results> {
    mapped.run(&mapped.wholes()?, &one_axis_later(mapped))
}

/// The array with an axis and the next as one.
fn merged(x: &Array, axis: usize) -> Array {
    let shape = x.shape();
    let Some(&[outer, inner]) = shape.get(axis..axis + 2) else { return x.clone() };
    x.reshape([&shape[..axis], &[outer.saturating_mul(inner)], &shape[axis + 2..]].concat())
}

/// The results in the shapes that are due, whose elements they have in the same order.
fn reshaped(mapped: &Mapped<'_>, results: Results) -> Results {
    results.iter().zip(mapped.outputs()).map(|(result, output)| result.reshape(output.shape())).collect()
}

fn of_stacks(mapped: &Mapped<'_>, attributes: &Attributes) -> Result<Results> {
    let stacks: Vec<_> = mapped.wholes()?.iter().map(|whole| merged(whole, 0)).collect();
    Ok(reshaped(mapped, mapped.run(&stacks, attributes)?))
}

/// Calls an operation that treats each column of its second operand apart, with all members' columns side by side.
fn by_columns(mapped: &Mapped<'_>) -> Result<Results> {
    let (mut operands, size) = (mapped.call.operands().to_vec(), mapped.batch.size);
    let last = operands[1].ndim() - 1;
    operands[1] = merged(&mapped.whole(1)?.moveaxis(0, last), last);
    let mut results = mapped.run(&operands, &mapped.attributes())?;
    let shape = mapped.call.output()?.shape();
    results[0] = results[0].reshape([&shape[..last], &[size, shape[last]]].concat()).moveaxis(last, 0);
    results[1..].iter_mut().try_for_each(|shared| mapped.batch.whole(shared).map(|whole| *shared = whole))?;
    Ok(results)
}

/// A matrix that the members share is factored once.
fn solve(mapped: &Mapped<'_>) -> Result<Results> {
    if mapped.maps(0) { of_stacks(mapped, &mapped.attributes()) } else { by_columns(mapped) }
}

#[cfg(feature = "linalg")]
fn sparse_product(mapped: &Mapped<'_>) -> Result<Results> {
    if (0..mapped.call.operands().len()).all(|operand| operand == 1 || !mapped.maps(operand)) {
        return by_columns(mapped);
    }
    Ok(smallvec![mapped.batch.whole(&crate::ops::linalg::sparse_product_by_parts(mapped.call)?)?])
}

fn quantized_product(mapped: &Mapped<'_>) -> Result<Results> {
    let mut operands = mapped.call.operands().to_vec();
    if (1..operands.len()).any(|operand| mapped.maps(operand)) {
        return Ok(smallvec![mapped.batch.whole(&crate::ops::quantized::by_expanding(mapped.call)?)?]);
    }
    operands[0] = mapped.whole(0)?;
    mapped.run(&operands, &mapped.attributes())
}

fn product(mapped: &Mapped<'_>) -> Result<Results> {
    let [a, b] = mapped.call.exactly()?;
    let matrix = |x: &Array, axis: usize| if x.ndim() == 1 { x.expand_dims(axis) } else { x.clone() };
    let rank = a.ndim().max(b.ndim()).max(2);
    let [left, right] = [mapped.batch.aligned(&matrix(a, 0), rank)?, mapped.batch.aligned(&matrix(b, 1), rank)?];
    let multiply = |left: Array, right: Array| Ok(mapped.run(&[left, right], &mapped.attributes())?.swap_remove(0));
    // Matrices that share their right operand count as one tall one.
    let product: Result<Array> = match left.ndim() {
        2 => multiply(right.matrix_transpose(), left.matrix_transpose()).map(|product| product.matrix_transpose()),
        _ => multiply(left, right),
    };
    Ok(reshaped(mapped, smallvec![product?]))
}

/// Members with filters of their own are groups of channels.
fn convolution(mapped: &Mapped<'_>) -> Result<Results> {
    let (images, attributes, size) = (mapped.whole(0)?, mapped.attributes(), mapped.batch.size);
    let output = mapped.call.output()?;
    if !mapped.maps(1) {
        return Ok(reshaped(
            mapped,
            mapped.run(&[merged(&images, 0), mapped.call.operands()[1].clone()], &attributes)?,
        ));
    } else if size == 0 {
        return Ok(smallvec![Array::zeros(mapped.call.device(), [&[0], output.shape()].concat(), output.dtype())]);
    }
    let groups = mapped.call.attribute::<usize>("groups")?.saturating_mul(size);
    let operands = [merged(&images.moveaxis(0, 1), 1), merged(&mapped.whole(1)?, 0)];
    let result = mapped.run(&operands, &attributes.with("groups", groups))?.swap_remove(0);
    Ok(smallvec![result.reshape([&output.shape()[..1], &[size], &output.shape()[1..]].concat()).moveaxis(1, 0)])
}

fn pad(mapped: &Mapped<'_>) -> Result<Results> {
    let widths = [vec![[0, 0]], mapped.call.attribute::<Vec<[usize; 2]>>("pad_width")?].concat();
    mapped.run(&mapped.wholes()?, &mapped.attributes().with("pad_width", widths))
}

fn take(mapped: &Mapped<'_>) -> Result<Results> {
    let ([x, positions], axis) = (mapped.call.exactly()?, mapped.call.axes()[0]);
    if !mapped.maps(1) {
        return mapped.run(&[mapped.whole(0)?, positions.clone()], &one_axis_later(mapped));
    } else if !mapped.maps(0) {
        return Ok(smallvec![mapped.run(&[x.clone(), mapped.whole(1)?], &mapped.attributes())?[0].moveaxis(axis, 0)]);
    }
    let mut lines = vec![1; x.ndim() + 1];
    (lines[0], lines[axis + 1]) = (mapped.batch.size, positions.len());
    let picked = pick_along(&mapped.whole(0)?, &mapped.whole(1)?.reshape(lines).checked()?, axis + 1)?;
    Ok(reshaped(mapped, smallvec![picked]))
}

/// An array that the members share stays one, so that its gradient does too.
fn take_along_axis(mapped: &Mapped<'_>) -> Result<Results> {
    let x = if mapped.maps(0) { mapped.whole(0)? } else { mapped.call.operands()[0].expand_dims(0) };
    mapped.run(&[x, mapped.whole(1)?], &one_axis_later(mapped))
}

/// Each member's positions on an axis of this extent, where the members' axes lie end to end.
fn end_to_end(mapped: &Mapped<'_>, operand: usize, extent: usize) -> Result<Array> {
    let (positions, size) = (mapped.whole(operand)?, mapped.batch.size);
    ensure!(size.saturating_mul(extent) < MAX_ELEMENTS, Limit, "{size} axes of extent {extent} are too many to index");
    let starts = indices(positions.device(), size)?.0.expand_dims((1..positions.ndim()).collect::<Vec<_>>());
    (starts * extent + positions).checked()
}

fn scatter(mapped: &Mapped<'_>) -> Result<Results> {
    let ([x, positions, values], axis) = (mapped.call.exactly()?, mapped.call.axes()[0]);
    let values = mapped.batch.whole(&values.broadcast_to(taken_shape(x, positions, axis)))?;
    if !mapped.maps(1) {
        return mapped.run(&[mapped.whole(0)?, positions.clone(), values], &one_axis_later(mapped));
    }
    let apart = mapped.whole(0)?.moveaxis(0, axis);
    let operands = [merged(&apart, axis), end_to_end(mapped, 1, x.shape()[axis])?, values.moveaxis(0, axis)];
    Ok(smallvec![mapped.run(&operands, &mapped.attributes())?[0].reshape(apart.shape()).moveaxis(axis, 0)])
}

/// Where each member has a sorted array of its own, every halving is a gather.
fn search(mapped: &Mapped<'_>, right: bool) -> Result<Results> {
    let [sorted, values] = mapped.call.exactly()?;
    if !mapped.maps(0) {
        return mapped.run(&[sorted.clone(), mapped.whole(1)?], &mapped.attributes());
    }
    let (length, mut places) = (sorted.len(), Array::zeros(sorted.device(), values.shape(), DType::I32));
    for step in (0..length.checked_ilog2().map_or(0, |level| level + 1)).rev().map(|level| 1_usize << level) {
        let further = &places + step;
        let element = crate::ops::gather::pick(sorted, &(further.minimum(length) - 1).checked()?, 0)?;
        // NaN is last.
        let is_before = match right {
            true => element.less_equal(values) | values.isnan(),
            false => element.less(values) | (values.isnan() & !element.isnan()),
        };
        places = (is_before & further.less_equal(length)).select(further, places);
    }
    Ok(smallvec![mapped.batch.whole(&places)?])
}

fn tally(mapped: &Mapped<'_>) -> Result<Results> {
    let (bins, size) = (mapped.call.output()?.shape()[0], mapped.batch.size);
    // Each member keeps its bin for what is not counted.
    let counts = merged(&end_to_end(mapped, 0, bins + 1)?, 0).tally(size * (bins + 1));
    Ok(smallvec![counts.reshape([size, bins + 1]).checked()?.part(1, 0, bins)?])
}
