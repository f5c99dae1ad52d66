//! Extends a device from outside: a new operation with its derivative, and a new algorithm for `matmul`.
//!
//! `cargo run --release --features io --example extending`

#[path = "../common/mod.rs"]
mod common;

use common::check;
use gridstride::{Algorithm, Array, Backend, Call, DType, Device, Error, ErrorKind, ExecutionContext, Implementation};
use gridstride::{Operand, Operation, Output, Program, Result, grad, jvp};

/// `round(x / step) * step`. Its true derivative is 0, so training through it pretends that it is the identity.
fn quantise() -> Operation {
    let rule = |call: &Call<'_>| match call.exactly()? {
        [x, step] if x.dtype() == step.dtype() && step.ndim() == 0 => Ok(vec![Output::new(x.shape(), x.dtype())]),
        _ => Err(Error::new(ErrorKind::Argument, "the step must be one number of the array's type")),
    };
    let rounding = Algorithm::with_name("rounding").implementation(|call| {
        let (x, step) = (call.expr(0), call.expr(1));
        Ok(Implementation::expression((x / &step).map("round") * step))
    });
    Operation::with_name("quantise", rule).algorithm(rounding).partial(|call, operand| {
        let [x, step] = call.exactly()?;
        Ok(if operand == 0 { x.ones_like() } else { (&call.results()[0] - x) / step })
    })
}

/// Products of stacks of 3 × 3 matrices, by a kernel of our own. It needs no derivative: `matmul` has the rule.
fn rotations() -> Algorithm {
    let suitability = |call: &Call<'_>| {
        let fits = |x: &Array| x.dtype() == DType::F32 && x.shape() == call.outputs()[0].shape();
        let is_stack = matches!(call.outputs()[0].shape(), [1..=1_000_000, 3, 3]);
        if is_stack && call.operands().iter().all(fits) { 0.95 } else { 0.0 }
    };
    // A device compiles a program and its clones once.
    let program = Program::new().wgsl(include_str!("rotations.wgsl")).opencl(include_str!("rotations.cl"));
    let launch = move |call: &Call<'_>| {
        let [a, b] = call.exactly()?;
        let context = ExecutionContext::builder(program.clone()).device(call.device()).build()?;
        let (mut c, count) = (a.zeros_like(), a.shape()[0]);
        let launch = context.launch("multiply").arg("a", a).arg("b", b).arg("c", &mut c).arg("count", count);
        // SAFETY: each array has `count` matrices, and each thread writes only its own matrix of `c`.
        unsafe { launch.run_trusted([count]) }?;
        Ok(Implementation::composition([c]))
    };
    Algorithm::with_name("rotations")
        .suitability(suitability)
        .implementation_for(Backend::Wgpu, launch.clone())
        .implementation_for(Backend::OpenCl, launch)
}

fn use_quantise(device: &Device) -> Result<()> {
    let f = |x: &Array| device.apply("quantise", [x.into(), Operand::from(0.5)]).square();
    let x = Array::from_slice(device, [2], &[0.3_f32, 1.6]);
    let kernels = f(&(&x * 1.0)).explain()?.kernels().len();
    check(kernels == 1, format!("quantise and its neighbours run in {kernels} kernel"))?;
    let (value, tangent) = jvp(f, &x, &x.ones_like())?;
    let found =
        [value, tangent, grad(f, &x)?].map(|array| array.to_vec::<f32>()).into_iter().collect::<Result<Vec<_>>>()?;
    check(found == [[0.25, 2.25], [1.0, 3.0], [1.0, 3.0]], format!("its square, tangent and gradient are {found:?}"))
}

fn use_rotations(device: &Device) -> Result<()> {
    for side in [3, 4] {
        let [a, b] = [1, 2].map(|seed| Array::normal(device, [100, side, side], seed, DType::F32));
        let by_broadcasting = |a: &Array| (a.expand_dims(-1) * b.expand_dims(1)).sum(2);
        let (product, explanation) = device.record(|| a.matmul(&b));
        // Built-in algorithms leave their work pending, where ours launches at once.
        let (won, should_win) =
            (!explanation.kernels().is_empty(), side == 3 && device.info().backend() != Backend::Cpu);
        check(won == should_win, format!("for {side} x {side}, our algorithm {}", if won { "wins" } else { "loses" }))?;
        let gradients = [grad(|a| a.matmul(&b).sin(), &a)?, grad(|a| by_broadcasting(a).sin(), &a)?];
        let right =
            product.allclose(by_broadcasting(&a), 1e-5, 1e-5) & gradients[0].allclose(&gradients[1], 1e-4, 1e-4);
        check(right.item()?, "the product and its gradient agree with broadcasting".into())?;
    }
    Ok(())
}

fn main() -> Result<()> {
    let device = common::device()?;
    device.add_operation(quantise())?;
    device.add_algorithm("matmul", rotations())?;
    use_quantise(&device)?;
    use_rotations(&device)
}
