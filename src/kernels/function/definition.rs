//! A scalar function of any type and arity, and the operation that it becomes.

use std::sync::Arc;

use super::trial;
use crate::codegen::{BlockFunction, Declaration, Dialect, UserCode};
use crate::dtype::DType;
use crate::engine::{Algorithm, Array, Call, Device, Literals, Operation, Output, Work};
use crate::error::{Result, ensure, error};
use crate::hal::Backend;
use crate::kernels::ensure_identifier;
use crate::layout::broadcast_shapes;

/// Gets the operands and the number of one.
type Partial = dyn Fn(&[Array], usize) -> Array + Send + Sync;

#[derive(Clone)]
pub(crate) struct Definition {
    pub(super) declaration: Declaration,
    pub wgsl: Option<String>,
    pub(super) opencl: Option<String>,
    pub(super) rust: Option<Arc<BlockFunction>>,
    pub partial: Option<Arc<Partial>>,
}

impl Definition {
    pub fn new(name: String, parameters: Vec<String>, dtype: DType) -> Self {
        Self {
            declaration: Declaration { name, parameters, dtype },
            wgsl: None,
            opencl: None,
            rust: None,
            partial: None,
        }
    }

    pub async fn install(&self, device: &Device) -> Result<()> {
        let Declaration { name, parameters, dtype } = &self.declaration;
        let (info, dtype, arity) = (device.info(), *dtype, parameters.len());
        std::iter::once(name).chain(parameters).try_for_each(|name| ensure_identifier(name))?;
        ensure!((1..=3).contains(&arity), Argument, "{name} has {arity} parameters, and must have one to three");
        device.ensure_free(name)?;
        info.ensure_takes(dtype)?;

        let lacking = |language| error!(Argument, "{name} has no body in {language}, which {info} needs");
        let (declaration, ended) = (&self.declaration, |body: &String| format!("{body}\n}}\n"));
        let code = match (info.backend(), self.opencl.as_ref().map(ended), self.wgsl.as_ref().map(ended)) {
            (Backend::Cpu, ..) => UserCode::Rust(self.rust.clone().ok_or_else(|| lacking("Rust"))?),
            #[cfg(all(feature = "opencl", not(target_arch = "wasm32")))]
            (Backend::OpenCl, None, Some(rest)) => UserCode::Text(trial::translate(device, declaration, &rest)?),
            (Backend::OpenCl, rest, _) => {
                let rest = rest.ok_or_else(|| lacking("OpenCL C or WGSL"))?;
                UserCode::Text(trial::compile(device, declaration, Dialect::OpenCl, &rest).await?)
            }
            (Backend::Wgpu, _, rest) => UserCode::Text(
                trial::compile(device, declaration, Dialect::Wgsl, &rest.ok_or_else(|| lacking("WGSL"))?).await?,
            ),
        };

        let function = self.declaration.leak(code);
        let elementwise = Algorithm::with_name("elementwise").suitability(|_| 0.8).implementation(move |call| {
            let mut operands = converted(call, dtype)?;
            for operand in &mut operands {
                *operand = operand.broadcast_to(call.output()?.shape());
            }
            call.pending(Work::Apply(function), &operands)
        });
        let mut operation = Operation::with_name(name, move |call| rule(call, arity, dtype))
            .literals(if dtype.is_float() { Literals::Float } else { Literals::Arithmetic })
            .algorithm(elementwise);
        if let Some(partial) = self.partial.clone() {
            operation = operation.partial(move |call, operand| Ok(partial(&converted(call, dtype)?, operand)));
        }
        device.add_operation(operation)
    }
}

fn rule(call: &Call<'_>, arity: usize, dtype: DType) -> Result<Vec<Output>> {
    let operands = call.operands();
    ensure!(operands.len() == arity, Argument, "the number of operands must be {arity}, not {}", operands.len());
    for (place, operand) in operands.iter().enumerate() {
        let common = match call.literal(place) {
            Some(literal) => literal.dtype_beside(dtype),
            None => DType::common([operand.dtype(), dtype].into_iter())?,
        };
        ensure!(common == dtype, Type, "takes {dtype}, not {}; convert it with astype", operand.dtype());
    }
    Ok(vec![Output::new(broadcast_shapes(operands.iter().map(Array::shape))?, dtype)])
}

/// The operands in the function's type. A literal goes there directly, so that it loses no digits on the way.
fn converted(call: &Call<'_>, dtype: DType) -> Result<Vec<Array>> {
    let convert = |(place, operand): (usize, &Array)| match call.literal(place) {
        Some(literal) => Array::literal(call.device(), literal, dtype),
        None => operand.cast(dtype),
    };
    call.operands().iter().enumerate().map(convert).collect()
}
