//! Conversion between element types, and copies.

use smallvec::smallvec;

use super::{Algorithm, Array, Attributes, Batch, Call, Elementwise, Implementation, Level, Operation, Output, Work};
use crate::codegen::{COPY, FROM_REAL, Function, REAL_PART, cast_to};
use crate::dtype::DType;
use crate::error::{Result, ensure};
use crate::layout::Layout;

pub(crate) fn astype() -> Operation {
    let elementwise = Algorithm::with_name("elementwise").suitability(|_| 0.8).implementation(|call| {
        let [x] = call.exactly()?;
        Ok(Implementation::composition([x.converted(call.output()?.dtype())?]))
    });
    let rule = |call: &Call<'_>| Ok(vec![Output::new(call.exactly::<1>()?[0].shape(), call.attribute("dtype")?)]);
    Operation::with_name("astype", rule).operand("x").required_attribute("dtype").algorithm(elementwise)
}

impl Array {
    /// Converts to another type. Floats round to the nearest float, and overflow to infinity; as integers they round
    /// toward zero and saturate, with NaN as 0. Integers wrap. As in NumPy, a complex number becomes a real one
    /// by losing its imaginary part.
    #[track_caller]
    pub fn astype(&self, dtype: DType) -> Array {
        if dtype == self.dtype() {
            return self.clone();
        }
        self.device.call("astype", [self], Some(&Attributes::of("dtype", dtype)))
    }

    /// As `astype`, inside an algorithm, which must not lose an imaginary part.
    pub(crate) fn cast(&self, dtype: DType) -> Result<Array> {
        self.ensure_fits_kind(dtype)?;
        self.converted(dtype)
    }

    /// As `astype`, for a value that goes into an array of this type, and must not lose an imaginary part.
    #[track_caller]
    pub(crate) fn assigned_as(&self, dtype: DType) -> Result<Array> {
        self.ensure_fits_kind(dtype).map(|()| self.astype(dtype))
    }

    pub(super) fn ensure_fits_kind(&self, dtype: DType) -> Result<()> {
        let own = self.dtype();
        let fits = !own.is_complex() || dtype.is_complex() || dtype == DType::Bool;
        ensure!(fits, Type, "{own} does not fit in {dtype}; take its real part or its magnitude first");
        Ok(())
    }

    /// As `astype`, without the registry.
    pub(super) fn converted(&self, dtype: DType) -> Result<Array> {
        let own = self.dtype();
        if dtype == own {
            return self.clone().checked();
        }
        if let Some(batch) = Batch::newest([self]) {
            return batch.lift(self, |whole| whole.converted(dtype));
        }
        match Level::newest([self]).filter(|_| dtype.is_inexact()) {
            None if dtype.is_complex() && !own.is_complex() => self.converted(dtype.part())?.map(&FROM_REAL, dtype),
            None if own.is_complex() && !dtype.is_complex() && dtype != DType::Bool => {
                self.map(&REAL_PART, own.part())?.converted(dtype)
            }
            None => self.map(cast_to(dtype), dtype),
            Some(level) => {
                let compute = |operands: &[Array]| Ok(smallvec![operands[0].converted(dtype)?]);
                let conversion = Elementwise { compute: &compute, partial: &|_, _, _| Ok(1.into()) };
                Ok(level.pass(&conversion, std::slice::from_ref(self))?.swap_remove(0))
            }
        }
    }

    /// Halves as `f32`, and any other type as it is.
    pub(crate) fn unhalved(&self) -> Result<Array> {
        self.cast(self.dtype().unhalved())
    }

    /// The same elements as a new pending node, which is dense and shares no storage once it has run.
    pub(crate) fn copy(&self) -> Result<Array> {
        Ok(self.pass_marks_to(match self.batch() {
            Some(batch) => batch.lift(self, |whole| whole.copy())?,
            None => self.unmarked().map(&COPY, self.dtype())?,
        }))
    }

    fn map(&self, function: &'static Function, dtype: DType) -> Result<Array> {
        Array::pending(
            &self.device,
            Work::Apply(function),
            smallvec![self.view()?.clone()],
            Layout::dense(self.shape())?,
            dtype,
        )
    }
}
