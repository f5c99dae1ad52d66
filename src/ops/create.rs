//! Arrays made from nothing. They are expressions, so they take no memory until something needs them stored.

use super::Expr;
use super::composed::short;
use super::convert::literal_type;
use crate::dtype::DType;
use crate::engine::{
    Algorithm, Arguments, Array, Attributes, Call, Device, Implementation, Operation, Output, Value, Work,
};
use crate::error::{Result, ensure, error};
use crate::layout::Layout;
use crate::runtime::MAX_ELEMENTS;
use crate::scalar::Scalar;

pub(super) fn operations() -> Vec<Operation> {
    let expression = |implement: fn(&Call<'_>) -> Result<Implementation>| {
        Algorithm::with_name("expression").suitability(|_| 0.8).implementation(implement)
    };
    let constant = expression(|call| {
        let (output, value) = (call.output()?, call.attribute("fill_value")?);
        Ok(Implementation::composition([Array::repeated(
            call.device(),
            Layout::dense(output.shape())?,
            value,
            output.dtype(),
        )?]))
    });
    let of_shape = |name, entry| {
        Operation::shorthand(name).entry(entry).required_attribute("shape").attribute("dtype", DType::F32)
    };
    let like = |name, entry| Operation::shorthand(name).entry(entry).operand("x|a");
    vec![
        (short("array", array).operand("x|object|obj|a").attribute("dtype", None::<DType>).aliases(&["asarray"]))
            .description("A number or nested lists as an array."),
        of_shape("zeros", |a| Ok(Array::zeros(a.device, a.get::<Vec<usize>>("shape")?, a.get("dtype")?)))
            .aliases(&["empty"])
            .description("Zeros."),
        of_shape("ones", |a| Ok(Array::ones(a.device, a.get::<Vec<usize>>("shape")?, a.get("dtype")?)))
            .description("Ones."),
        Operation::with_name("full", |call| Ok(vec![requested(call)?]))
            .required_attribute("shape")
            .required_attribute("fill_value")
            .attribute("dtype", None::<DType>)
            .description("One value everywhere, by default in that value's type.")
            .entry(full)
            .algorithm(constant),
        like("zeros_like", |a| Ok(model(a)?.zeros_like()))
            .attribute("dtype", None::<DType>)
            .aliases(&["empty_like"])
            .description("Zeros in the shape of `x`."),
        like("ones_like", |a| Ok(model(a)?.ones_like()))
            .attribute("dtype", None::<DType>)
            .description("Ones in the shape of `x`."),
        like("full_like", full_like)
            .required_attribute("fill_value")
            .attribute("dtype", None::<DType>)
            .description("One value in the shape of `x`."),
        // Its algorithms get only `stop`, and count from 0 in `int32`.
        Operation::with_name("arange", |call| Ok(vec![Output::new([call.attribute("stop")?], DType::I32)]))
            .attribute("start", None::<f64>)
            .attribute("stop", None::<f64>)
            .attribute("step", 1)
            .attribute("dtype", None::<DType>)
            .description("Counts from `start` up to but not including `stop`. One number alone is `stop`.")
            .entry(arange)
            .algorithm(expression(|call| call.pending(Work::Iota, []))),
        Operation::shorthand("linspace")
            .required_attribute("start")
            .required_attribute("stop")
            .attribute("num", 50)
            .attribute("endpoint", true)
            .keywords_only()
            .attribute("dtype", DType::F32)
            .description("Evenly spaced numbers. Between two arrays, they run along a new first axis.")
            .entry(|a| a.get("dtype").and_then(|dtype| linspace_in(a, dtype))),
        short("logspace", |a| {
            let (dtype, base) = (a.get::<DType>("dtype")?, a.get("base")?);
            let exponents = linspace_in(a, dtype.float_of_its_register())?;
            Ok(powers(base, &exponents, if exponents.dtype().is_complex() { dtype.to_complex() } else { dtype }))
        })
        .required_attribute("start")
        .required_attribute("stop")
        .attribute("num", 50)
        .attribute("endpoint", true)
        .attribute("base", 10.0)
        .attribute("dtype", DType::F32)
        .description("`base` to the power of each number of `linspace`."),
        short("identity", |a| {
            let extent = a.get("n")?;
            Ok(Array::eye(a.device, extent, extent, 0, a.get("dtype")?))
        })
        .required_attribute("n")
        .attribute("dtype", DType::F32)
        .description("The square matrix with ones on its diagonal."),
        Operation::shorthand("eye")
            .required_attribute("N")
            .attribute("M", None::<usize>)
            .attribute("k", 0)
            .attribute("dtype", DType::F32)
            .description("A matrix with ones on the diagonal `k`. It is square unless `M` is given.")
            .entry(|a| {
                let rows = a.get("N")?;
                Ok(Array::eye(
                    a.device,
                    rows,
                    a.get::<Option<usize>>("M")?.unwrap_or(rows),
                    a.get("k")?,
                    a.get("dtype")?,
                ))
            }),
    ]
}

/// The result of an operation that is told its `shape` and `dtype`.
pub(super) fn requested(call: &Call<'_>) -> Result<Output> {
    Ok(Output::new(call.attribute::<Vec<usize>>("shape")?, call.attribute("dtype")?))
}

fn full(a: &mut Arguments<'_>) -> Result<Array> {
    let (shape, dtype) = (a.get::<Vec<usize>>("shape")?, a.get::<Option<DType>>("dtype")?);
    Ok(match a.get("fill_value")? {
        Value::Number(fill) => Array::full(a.device, shape, fill, dtype.unwrap_or(literal_type(&[fill], None))),
        fill => {
            let fill = fill.into_array(a.device, dtype)?;
            fill.assigned_as(dtype.unwrap_or(fill.dtype()))?.broadcast_to(shape)
        }
    })
}

/// The operand, in the type asked for.
fn model(a: &mut Arguments<'_>) -> Result<Array> {
    let x = a.x()?;
    Ok(x.astype(a.get::<Option<DType>>("dtype")?.unwrap_or(x.dtype())))
}

fn full_like(a: &mut Arguments<'_>) -> Result<Array> {
    let x = model(a)?;
    Ok(match a.get("fill_value")? {
        Value::Number(fill) => x.full_like(fill),
        fill => fill.into_array(a.device, Some(x.dtype()))?.assigned_as(x.dtype())?.broadcast_to(x.shape()),
    })
}

fn arange(a: &mut Arguments<'_>) -> Result<Array> {
    let (start, stop) = match (a.get("start")?, a.get("stop")?) {
        (Some(start), Some(stop)) => (start, stop),
        (Some(stop), None) | (None, Some(stop)) => (Scalar::Int(0), stop),
        (None, None) => return Err(error!(Argument, "needs the argument `stop`")),
    };
    let step = a.get("step")?;
    let dtype = a.get::<Option<DType>>("dtype")?.unwrap_or(literal_type(&[start, stop, step], Some(DType::I32)));
    Ok(Array::arange(a.device, start, stop, step, dtype))
}

fn array(a: &mut Arguments<'_>) -> Result<Array> {
    let dtype = a.get::<Option<DType>>("dtype")?;
    let x = a.array("x", dtype)?;
    x.assigned_as(dtype.unwrap_or(x.dtype()))
}

fn powers(base: f64, exponents: &Array, dtype: DType) -> Array {
    exponents.full_like(base).pow(exponents).astype(dtype)
}

fn linspace_in(a: &mut Arguments<'_>, dtype: DType) -> Result<Array> {
    let (device, points) = (a.device, a.get::<usize>("num")?);
    let endpoint = a.get::<bool>("endpoint")? || points == 0;
    let between = |start: f64, stop: f64, dtype| match endpoint {
        true => Array::linspace(device, start, stop, points, dtype),
        false => Array::linspace(device, start, stop, points.saturating_add(1), dtype).slice(crate::s![..-1]),
    };
    Ok(match (a.get("start")?, a.get("stop")?) {
        (Value::Number(start), Value::Number(stop)) if !start.is_complex() && !stop.is_complex() => {
            between(start.to_f64(), stop.to_f64(), dtype)
        }
        (start, stop) => {
            let is_wide = |end: &Value| matches!(end, Value::Array(array) if array.dtype().part() == DType::F64);
            let wide = (dtype.part() == DType::F64 || is_wide(&start) || is_wide(&stop)).then_some(DType::F64);
            let (start, stop) = (start.into_array(device, wide)?, stop.into_array(device, wide)?);
            let new_axes: Vec<usize> = (1..=start.ndim().max(stop.ndim())).collect();
            let fraction = between(0.0, 1.0, wide.unwrap_or(DType::F32)).expand_dims(new_axes);
            let values = start * (1.0 - &fraction) + stop * fraction;
            let dtype = if values.dtype().is_complex() { dtype.to_complex() } else { dtype };
            if dtype.is_inexact() { values } else { values.floor() }.astype(dtype)
        }
    })
}

/// 0, 1, 2 and so on, as `i32`.
pub(super) fn indices(device: &Device, count: usize) -> Result<Expr> {
    ensure!(count <= MAX_ELEMENTS, Limit, "{count} elements are more than the limit of {MAX_ELEMENTS}");
    Ok(Expr(device.call("arange", None::<Array>, Some(&Attributes::of("stop", count)))))
}

/// `start + i * step` in a float type.
fn ramp(indices: &Expr, start: f64, step: f64, dtype: DType) -> Expr {
    // Counting from the element nearest zero keeps the small elements from being differences of large numbers.
    let pivot = ((-start / step).round() as i64).clamp(0, indices.0.len() as i64);
    let values = (indices - pivot).astype(dtype) * step + (start + pivot as f64 * step);
    indices.zip("equal", 0).select(start, values)
}

/// `floor(start + i * step)` in an integer type. It is worked out on the host, since a device may have no float that
/// holds every integer.
fn whole_ramp(indices: &Expr, start: f64, step: f64, dtype: DType) -> Result<Expr> {
    let values = (0..indices.0.len()).map(|index| Scalar::Float((index as f64 * step + start).floor()));
    Array::from_scalars(indices.0.device(), indices.0.shape(), values, dtype).map(Expr)
}

impl Array {
    /// An array with `value` everywhere.
    #[track_caller]
    pub fn full(device: &Device, shape: impl AsRef<[usize]>, value: impl Into<Scalar>, dtype: DType) -> Array {
        let attributes = Attributes::of("shape", shape.as_ref()).with("fill_value", value.into()).with("dtype", dtype);
        device.call("full", None::<Array>, Some(&attributes))
    }

    /// An array of zeros.
    #[track_caller]
    pub fn zeros(device: &Device, shape: impl AsRef<[usize]>, dtype: DType) -> Array {
        Array::attempt(device, "zeros", || Ok(Array::full(device, shape, 0, dtype)))
    }

    /// An array of ones.
    #[track_caller]
    pub fn ones(device: &Device, shape: impl AsRef<[usize]>, dtype: DType) -> Array {
        Array::attempt(device, "ones", || Ok(Array::full(device, shape, 1, dtype)))
    }

    /// An array of this one's shape, type and device, with `value` everywhere.
    #[track_caller]
    pub fn full_like(&self, value: impl Into<Scalar>) -> Array {
        self.derive("full_like", || Ok(Array::full(self.device(), self.shape(), value, self.dtype())))
    }

    /// Zeros of this array's shape, type and device.
    #[track_caller]
    pub fn zeros_like(&self) -> Array {
        self.derive("zeros_like", || Ok(self.full_like(0)))
    }

    /// Ones of this array's shape, type and device.
    #[track_caller]
    pub fn ones_like(&self) -> Array {
        self.derive("ones_like", || Ok(self.full_like(1)))
    }

    /// `start`, `start + step` and so on, up to but not including `stop`.
    #[track_caller]
    pub fn arange(
        device: &Device,
        start: impl Into<Scalar>,
        stop: impl Into<Scalar>,
        step: impl Into<Scalar>,
        dtype: DType,
    ) -> Array {
        Array::attempt(device, "arange", || {
            let given = [start.into(), stop.into(), step.into()];
            given.iter().try_for_each(|number| number.real().map(drop))?;
            let [start, stop, step] = given.map(Scalar::to_f64);
            let count = ((stop - start) / step).ceil();
            ensure!(count.is_finite(), Argument, "cannot count from {start} to {stop} with step {step}");
            if dtype.is_inexact() {
                return Ok(ramp(&indices(device, count as usize)?, start, step, dtype.part().unhalved())
                    .astype(dtype)
                    .0);
            }
            let (first, step, count) = match given.map(Scalar::integer) {
                // Not all of these are exact as floats.
                [Some(start), Some(stop), Some(step)] => {
                    let distance = if (start < stop) == (step > 0) { start.abs_diff(stop) } else { 0 };
                    (start, step, distance.div_ceil(step.unsigned_abs()).try_into().unwrap_or(usize::MAX))
                }
                // As in NumPy, the first two elements are converted, and their difference is the step.
                _ => (start as i128, ((start + step) as i128).saturating_sub(start as i128), count as usize),
            };
            let (indices, (low, high)) = (indices(device, count)?, dtype.integer_range().unwrap_or_default());
            let last = first.saturating_add(step.saturating_mul(count as i128 - 1));
            for end in [first, last].into_iter().filter(|_| count > 0 && dtype != DType::Bool) {
                ensure!((low..=high).contains(&end), Type, "the literal {end} does not fit in {dtype}");
            }
            // All elements fit, so arithmetic that wraps gets them right.
            let values = match dtype.words() {
                1 => indices * step as i32 + first as i32,
                _ => indices.astype(DType::I64) * step as i64 + first as i64,
            };
            Ok(values.astype(dtype).0)
        })
    }

    /// `count` evenly spaced numbers from `start` to `stop`, both included. Integer types round down, and are
    /// worked out on the host and stored at once.
    #[track_caller]
    pub fn linspace(device: &Device, start: f64, stop: f64, count: usize, dtype: DType) -> Array {
        Array::attempt(device, "linspace", || {
            let (indices, last) = (indices(device, count)?, count.saturating_sub(1).max(1));
            let (step, whole) = ((stop - start) / last as f64, !dtype.is_inexact() && dtype != DType::Bool);
            let values = match whole {
                true => whole_ramp(&indices, start, step, dtype)?,
                false => ramp(&indices, start, step, dtype.part().to_float().unhalved()).astype(dtype),
            };
            let end = |value: f64| Array::full(device, [0_usize; 0], if whole { value.floor() } else { value }, dtype);
            Ok(indices.zip("equal", 0).select(end(start), indices.zip("equal", last).select(end(stop), values)).0)
        })
    }

    /// `count` powers of ten, whose exponents are evenly spaced from `start` to `stop`.
    #[track_caller]
    pub fn logspace(device: &Device, start: f64, stop: f64, count: usize, dtype: DType) -> Array {
        let exponents = || Array::linspace(device, start, stop, count, dtype.float_of_its_register());
        Array::attempt(device, "logspace", || Ok(powers(10.0, &exponents(), dtype)))
    }

    /// A matrix with ones at `[i, i + diagonal]` and zeros elsewhere.
    #[track_caller]
    pub fn eye(device: &Device, rows: usize, columns: usize, diagonal: isize, dtype: DType) -> Array {
        Array::attempt(device, "eye", || {
            let distance = indices(device, columns)? - indices(device, rows)?.0.expand_dims(1);
            Ok(distance.zip("equal", (diagonal as i64).clamp(i32::MIN.into(), i32::MAX.into())).astype(dtype).0)
        })
    }
}
