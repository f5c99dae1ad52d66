//! Users' scalar functions, which become elementwise operations.

mod definition;
mod trial;

use std::fmt;
use std::marker::PhantomData;
use std::sync::Arc;

use bytemuck::{cast_slice, cast_slice_mut};

pub(crate) use definition::Definition;

use crate::dtype::Element;
use crate::engine::{Array, Device};
use crate::error::Result;

/// A type that WGSL, OpenCL C and Rust all compute in: `f32`, `f64`, `i32`, `u32` or `i64`. Sealed.
pub trait NativeElement: Element + sealed::Lane {}

mod sealed {
    pub trait Lane: bytemuck::Pod {}
}

macro_rules! native {
    ($($rust:ty),*) => {$(
        impl NativeElement for $rust {}
        impl sealed::Lane for $rust {}
    )*};
}

native!(f32, f64, i32, u32, i64);

/// A function of one to three numbers of the type `T`, which gives another.
///
/// [Added](Device::add_function_async) to a device, it is an elementwise operation for [`Device::apply`] and for
/// formulas, which broadcasts, takes views and fuses like any other. Its operands are converted to `T`, and one of a
/// wider type is an error. A device needs only one body: Rust on the CPU, and WGSL on a GPU. OpenCL prefers one in
/// OpenCL C. Kernels may call that with any values,
/// beyond those in the arrays.
///
/// ```
/// use gridstride::{Array, Device, ScalarFunction};
///
/// let ramp = ScalarFunction::<f32, 2>::new("ramp", ["x", "top"])
///     .wgsl("return min(max(x, 0.0), top);")
///     .rust(|[x, top]| x.max(0.0).min(top));
/// // SAFETY: the body does nothing but arithmetic on floats.
/// let ramp = unsafe { ramp.opencl("return fmin(fmax(x, 0.0f), top);") };
///
/// let device = Device::best()?;
/// device.add_function(&ramp)?;
/// let x = Array::from_slice(&device, [3], &[-1.0_f32, 2.0, 9.0]);
/// let total = device.apply("ramp", [(x * 2.0).into(), gridstride::Operand::from(6.0)]).sum(..); // one kernel
/// assert_eq!(total.item::<f32>()?, 10.0);
/// # Ok::<(), gridstride::Error>(())
/// ```
#[derive(Clone)]
#[must_use]
pub struct ScalarFunction<T, const N: usize>(Definition, PhantomData<T>);

impl<T: NativeElement, const N: usize> ScalarFunction<T, N> {
    /// Starts a function, with the names by which its bodies know its parameters.
    pub fn new(name: &str, parameters: [&str; N]) -> Self {
        const { assert!(matches!(N, 1..=3), "a scalar function has one to three parameters") };
        Self(Definition::new(name.into(), parameters.map(String::from).into(), T::DTYPE), PhantomData)
    }

    /// Sets the statements of its body in WGSL, which end in a `return`. Kernels that call it keep all their checks.
    pub fn wgsl(mut self, body: impl Into<String>) -> Self {
        self.0.wgsl = Some(body.into());
        self
    }

    /// Sets the statements of its body in OpenCL C, which end in a `return`.
    ///
    /// # Safety
    /// The body must have no undefined behaviour, whatever its arguments are.
    pub unsafe fn opencl(mut self, body: impl Into<String>) -> Self {
        self.0.opencl = Some(body.into());
        self
    }

    /// Sets its body on the CPU backend.
    pub fn rust(mut self, body: impl Fn([T; N]) -> T + Send + Sync + 'static) -> Self {
        self.0.rust = Some(Arc::new(move |out, arguments| {
            let out: &mut [T] = cast_slice_mut(out);
            let arguments: [&[T]; N] = std::array::from_fn(|k| &cast_slice(arguments[k])[..out.len()]);
            for (lane, out) in out.iter_mut().enumerate() {
                *out = body(std::array::from_fn(|k| arguments[k][lane]));
            }
        }));
        self
    }

    /// Sets its derivative by each parameter, in array operations on its operands. That serves every mode and order.
    /// Without it, a derivative through the function is an error.
    pub fn derivative(mut self, partials: impl Fn(&[Array; N]) -> [Array; N] + Send + Sync + 'static) -> Self {
        self.0.partial = Some(Arc::new(move |operands, parameter| {
            partials(&std::array::from_fn(|k| operands[k].clone()))[parameter].clone()
        }));
        self
    }
}

impl<T, const N: usize> fmt::Debug for ScalarFunction<T, N> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("ScalarFunction").field(&self.0.declaration).finish()
    }
}

impl Device {
    /// Compiles a scalar function and adds it, under a name that is free, to this device alone.
    ///
    /// Like the built-in functions, its code then stays in the host's memory until the program ends.
    pub async fn add_function_async<T: NativeElement, const N: usize>(
        &self,
        function: &ScalarFunction<T, N>,
    ) -> Result<()> {
        function.0.install(self).await
    }

    /// The blocking twin of [`add_function_async`](Device::add_function_async).
    #[cfg(not(target_arch = "wasm32"))]
    pub fn add_function<T: NativeElement, const N: usize>(&self, function: &ScalarFunction<T, N>) -> Result<()> {
        crate::sync::block_on(self.add_function_async(function))
    }
}
