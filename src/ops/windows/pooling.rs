//! The maximum and the mean of each window.

use super::derivatives;
use super::direct::Combiner;
use super::geometry::{Geometry, image_shape};
use super::{Conv2d, Pool2d, WALKS, for_kernel, has_few_long_windows, reduction_score};
use crate::dtype::DType;
use crate::engine::{Algorithm, Array, Attributes, Call, Implementation, Mode, Operation, Output};
use crate::error::Result;
use crate::ops::integers;
use crate::ops::reduce::MAX_UNROLLED;

impl Array {
    /// The largest element of each window of `[images, channels, height, width]`, or NaN if it has one.
    ///
    /// Padding counts as the type's lowest value. Rows and columns that fill no whole window are left out.
    ///
    /// ```
    /// # use gridstride::{Array, Device, Pool2d};
    /// let x = Array::from_slice(&Device::best()?, [1, 1, 2, 4], &[1, 8, 2, 3, 5, 4, 7, 6]);
    /// assert_eq!(x.max_pool2d(2).to_vec::<i32>()?, [8, 7]);
    /// assert_eq!(x.max_pool2d(Pool2d::new([2, 3]).stride(2).padding([0, 1])).to_vec::<i32>()?, [8, 8]);
    /// # Ok::<(), gridstride::Error>(())
    /// ```
    #[track_caller]
    pub fn max_pool2d(&self, options: impl Into<Pool2d>) -> Array {
        self.device().call("max_pool2d", [self], Some(&attributes(options.into())))
    }

    /// The mean of each window of `[images, channels, height, width]`.
    ///
    /// Padding counts as zeros, in the divisor too. Rows and columns that fill no whole window are left out.
    #[track_caller]
    pub fn avg_pool2d(&self, options: impl Into<Pool2d>) -> Array {
        self.device().call("avg_pool2d", [self], Some(&attributes(options.into())))
    }
}

fn attributes(Pool2d { size, stride, padding }: Pool2d) -> Attributes {
    Attributes::of("size", size).with("stride", stride).with("padding", padding)
}

pub(super) fn operations() -> [Operation; 2] {
    [
        operation("max_pool2d", Combiner::Maximum)
            .description("The largest element of each window. The stride is by default the size."),
        operation("avg_pool2d", Combiner::Sum)
            .description("The mean of each window, in which padding counts as zeros."),
    ]
}

fn geometry(call: &Call<'_>) -> Result<Geometry> {
    let ([x], size @ [height, width]) = (call.exactly()?, call.attribute::<[usize; 2]>("size")?);
    let stride = call.attribute::<Option<[usize; 2]>>("stride")?.unwrap_or(size);
    let padding = call.attribute::<[usize; 2]>("padding")?;
    let shape = image_shape(x)?;
    Geometry::new(shape, [1, 1, height, width], &Conv2d::new().stride(stride).padding(padding).groups(shape[1]))
}

fn operation(name: &str, combiner: Combiner) -> Operation {
    let is_mean = combiner == Combiner::Sum;
    let rule = move |call: &Call<'_>| {
        let (shape, dtype) = (geometry(call)?.result_shape(), call.operands()[0].dtype());
        Ok(vec![Output::new(shape, if is_mean { DType::to_float(dtype) } else { dtype })])
    };
    let direct = Algorithm::with_name("direct").suitability(|_| 0.5).planned(WALKS, move |call, walk| {
        let (geometry, dtype) = (geometry(call)?, call.output()?.dtype());
        // As `i32`, a window of padding alone would have the lowest number, which is true.
        let images = for_kernel(&call.operands()[0], if dtype == DType::Bool { DType::U8 } else { dtype })?;
        let combined = walk(combiner, &geometry, &[&images])?;
        Ok(Implementation::composition([if is_mean { combined / geometry.taps() } else { combined }.cast(dtype)?]))
    });
    let score = move |call: &Call<'_>, geometry: Geometry| {
        // Such a reduction needs no kernel of its own.
        let unrolls = geometry.taps() <= MAX_UNROLLED && geometry.padding == [0, 0];
        // The kernel would round each integer first.
        let is_exact = is_mean && integers::is_wide(call.operands()[0].dtype());
        if unrolls || is_exact || has_few_long_windows(&geometry) {
            0.85
        } else {
            reduction_score(&call.operands()[0], &geometry)
        }
    };
    let reduction = Algorithm::with_name("reduction")
        .suitability(move |call| geometry(call).map_or(0.0, |geometry| score(call, geometry)))
        .implementation(move |call| {
            let x = &call.operands()[0];
            let windows = geometry(call)?.windows(x, combiner.identity(x.dtype()));
            Ok(Implementation::composition([if is_mean { windows.mean([4, 5]) } else { windows.max([4, 5]) }]))
        });
    let operation = Operation::with_name(name, rule)
        .operand("x")
        .required_attribute("size")
        .attribute("stride", None::<usize>)
        .attribute("padding", 0)
        .algorithm(direct.modes((!is_mean).then_some(Mode::Reverse)))
        .algorithm(reduction);
    if is_mean {
        operation
    } else {
        operation.reverse(|call, _, gradients| derivatives::of_maxima(call, &geometry(call)?, &gradients[0]))
    }
}
