//! Arrays made from nothing. They are expressions, so they take no memory until something needs them stored.

use super::Expr;
use crate::dtype::DType;
use crate::engine::{Algorithm, Array, Call, Device, Implementation, Operation, Options, Work};
use crate::error::{Result, ensure, error};
use crate::runtime::MAX_ELEMENTS;
use crate::scalar::Scalar;

pub(super) fn operations() -> [Operation; 2] {
    let operation = |name, implement: fn(&Call<'_>) -> Result<Implementation>| {
        let algorithm = Algorithm::with_name("expression").suitability(|_| 0.8).implementation(implement);
        Operation::with_name(name, |call| Ok(vec![call.output()?.clone()])).with_options().algorithm(algorithm)
    };
    [
        operation("full", |call| {
            let value = call.literal(0).ok_or_else(|| error!(Argument, "takes a literal"))?;
            call.pending(Work::Constant(value), [])
        }),
        operation("arange", |call| call.pending(Work::Iota, [])),
    ]
}

/// 0, 1, 2 and so on, as `i32`.
pub(super) fn indices(device: &Device, count: usize) -> Result<Expr> {
    ensure!(count <= MAX_ELEMENTS, Limit, "{count} elements are more than the limit of {MAX_ELEMENTS}");
    Ok(Expr(device.call("arange", None::<Array>, Some(&Options::requesting(&[count], DType::I32)))))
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
        Array::attempt(device, "full", || {
            Ok(device.call(
                "full",
                [Array::literal(device, value.into(), dtype)?],
                Some(&Options::requesting(shape.as_ref(), dtype)),
            ))
        })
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
            let [start, stop, step] = given.map(Scalar::to_f64);
            let count = ((stop - start) / step).ceil();
            ensure!(count.is_finite(), Argument, "cannot count from {start} to {stop} with step {step}");
            if dtype.is_float() {
                return Ok(ramp(&indices(device, count as usize)?, start, step, dtype.unhalved()).astype(dtype).0);
            }
            let (first, step, count) = match given {
                // Not all of these are exact as floats.
                [Scalar::Int(start), Scalar::Int(stop), Scalar::Int(step)] => {
                    let distance = if (start < stop) == (step > 0) { start.abs_diff(stop) } else { 0 };
                    (start, step, distance.div_ceil(step.unsigned_abs()).try_into().unwrap_or(usize::MAX))
                }
                // As in NumPy, the first two elements are converted, and their difference is the step.
                _ => (start as i64, ((start + step) as i64).saturating_sub(start as i64), count as usize),
            };
            let indices = indices(device, count)?;
            if count > 0 {
                let last = i128::from(first) + i128::from(step) * (count as i128 - 1);
                Scalar::Int(first).convert(dtype)?;
                Scalar::Int(last.try_into().map_err(|_| error!(Type, "{last} does not fit in {dtype}"))?)
                    .convert(dtype)?;
            }
            // All elements fit, so arithmetic that wraps gets them right.
            Ok(match dtype {
                DType::I64 => indices.astype(dtype) * step + first,
                _ => (indices * step as i32 + first as i32).astype(dtype),
            }
            .0)
        })
    }

    /// `count` evenly spaced numbers from `start` to `stop`, both included. Integer types round down, and are
    /// worked out on the host and stored at once.
    #[track_caller]
    pub fn linspace(device: &Device, start: f64, stop: f64, count: usize, dtype: DType) -> Array {
        Array::attempt(device, "linspace", || {
            let (indices, last) = (indices(device, count)?, count.saturating_sub(1).max(1));
            let (step, whole) = ((stop - start) / last as f64, !dtype.is_float() && dtype != DType::Bool);
            let values = match whole {
                true => whole_ramp(&indices, start, step, dtype)?,
                false => ramp(&indices, start, step, dtype.to_float().unhalved()).astype(dtype),
            };
            let end = |value: f64| Array::full(device, [0_usize; 0], if whole { value.floor() } else { value }, dtype);
            Ok(indices.zip("equal", 0).select(end(start), indices.zip("equal", last).select(end(stop), values)).0)
        })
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
