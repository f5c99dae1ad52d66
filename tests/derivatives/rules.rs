//! Derivative rules and modes from outside the crate.

use gridstride::{
    Algorithm, Array, Call, Device, ErrorKind, Implementation, Mode, Operation, Output, Result, grad, jvp,
};

use super::{values, vector};
use crate::common::fresh_devices;

/// `a * b`, in a way that hides its parts from derivatives.
fn opaque_product(name: &str) -> Operation {
    let rule = |call: &Call<'_>| Ok(vec![Output::new(call.operands()[0].shape(), call.operands()[0].dtype())]);
    Operation::with_name(name, rule).algorithm(opaque())
}

fn opaque() -> Algorithm {
    Algorithm::with_name("opaque").implementation(|call| {
        let [a, b] = call.exactly()?;
        Ok(Implementation::composition([a.stop_gradient() * b.stop_gradient()]))
    })
}

fn other(call: &Call<'_>, operand: usize) -> Array {
    call.operands()[1 - operand].clone()
}

fn both_modes(f: impl Fn(&Array) -> Array, x: &Array) -> [Result<Vec<f32>>; 2] {
    [jvp(&f, x, &x.ones_like()).map(|(_, tangent)| tangent), grad(&f, x)].map(|result| result?.to_vec())
}

#[test]
fn rules_serve_their_modes_at_any_order() {
    for device in fresh_devices() {
        let by_modes = opaque_product("by_modes")
            .forward(|call, operand, tangent| Ok(vec![tangent * other(call, operand)]))
            .reverse(|call, operand, gradients| Ok(&gradients[0] * other(call, operand)));
        device.add_operation(by_modes).unwrap();
        device.add_operation(opaque_product("by_partial").partial(|call, operand| Ok(other(call, operand)))).unwrap();
        let x = vector(&device, &[2.0, 3.0]);
        for name in ["by_modes", "by_partial"] {
            let cube = |x: &Array| device.apply(name, [device.apply(name, [x, x]), x.clone()]);
            assert_eq!(both_modes(cube, &x).map(Result::unwrap), [[12.0, 27.0]; 2]);
            assert_eq!(both_modes(|x| grad(cube, x).unwrap(), &x).map(Result::unwrap), [[12.0, 18.0]; 2]);
        }
    }
}

#[test]
fn an_algorithm_is_passed_over_in_the_modes_that_it_lacks() {
    for device in fresh_devices() {
        let wrong = Algorithm::with_name("forward_only")
            .modes([Mode::Forward])
            .implementation(|call| Ok(Implementation::expression(call.expr(0) * 100.0)));
        device.add_algorithm("square", wrong).unwrap();
        let x = vector(&device, &[3.0]);
        assert_eq!(values(&x.square()), [300.0]);
        assert_eq!(both_modes(Array::square, &x).map(Result::unwrap), [[100.0], [6.0]]);
        assert_eq!(both_modes(|x| grad(Array::square, x).unwrap(), &x).map(Result::unwrap), [[2.0]; 2]);
    }
}

#[test]
fn a_new_algorithm_inherits_its_operation_s_rules() {
    let device = Device::cpu();
    let hidden = Algorithm::with_name("hidden").implementation(|call| {
        let [a, b] = call.exactly()?;
        Ok(Implementation::composition([(a.expand_dims(-1) * b).sum(1).stop_gradient()]))
    });
    device.add_algorithm("matmul", hidden).unwrap();
    let x = Array::from_slice(&device, [2, 2], &[1.0_f32, 2.0, 3.0, 4.0]);
    assert_eq!(values(&grad(|x| x.matmul(x), &x).unwrap()), [7.0, 11.0, 9.0, 13.0]);
}

#[test]
fn a_missing_or_faulty_rule_names_the_operation_and_the_mode() {
    let device = Device::cpu();
    let same = |call: &Call<'_>| Ok(vec![Output::new(call.operands()[0].shape(), call.operands()[0].dtype())]);
    device.add_operation(Operation::with_name("mystery", same).algorithm(opaque().modes([]))).unwrap();
    let faulty = opaque_product("faulty").forward(|_, _, _| Ok(Vec::new())).reverse(|_, _, g| Ok(g[0].tile([2])));
    device.add_operation(faulty).unwrap();
    let x = vector(&device, &[1.0, 2.0]);

    for (result, mode) in
        both_modes(|x| device.apply("mystery", [x, x]).sin(), &x).into_iter().zip(["forward", "reverse"])
    {
        let error = result.unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Derivative);
        assert!(error.message().starts_with("mystery:") && error.message().contains(mode), "{error}");
    }
    assert_eq!(values(&grad(|y| y * device.apply("mystery", [&x, &x]), &x).unwrap()), [1.0, 4.0]);
    let [forward, reverse] = both_modes(|x| device.apply("faulty", [x, x]), &x).map(Result::unwrap_err);
    assert_eq!(forward.message(), "faulty: the forward rule gave 0 tangents for 1 results");
    assert_eq!(reverse.message(), "faulty: a derivative rule gave shape [4] for an array of shape [2]");
}
