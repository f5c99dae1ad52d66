//! A program that named an operation keeps working when a later release has a built-in one of that name.

use crate::formula::Formula;
use crate::hal::cpu::Cpu;
use crate::{Algorithm, Array, Device, Implementation, Operation, Output, ScalarFunction, ops};

fn adding(name: &str, number: i32) -> Operation {
    let add =
        Algorithm::with_name("add").implementation(move |call| Ok(Implementation::expression(call.expr(0) + number)));
    Operation::with_name(name, |call| Ok(vec![Output::of(&call.operands()[0])])).algorithm(add)
}

/// What a call by name, a formula and a built-in method make of 0.
fn meanings(device: &Device) -> [i32; 3] {
    let x = Array::from_slice(device, [], &[0]);
    let in_formula = Formula::parse("novel(x)").unwrap().evaluate(device, [("x", &x)]).unwrap();
    [device.apply("novel", [&x]), in_formula, device.call("novel", [&x], None)].map(|y| y.item().unwrap())
}

#[test]
fn a_users_operation_wins_but_not_in_built_in_methods() {
    let later_release = || Device::new(Box::new(Cpu::open()), ops::built_in().chain([adding("novel", 1)]));
    let device = later_release();
    assert_eq!(meanings(&device), [1, 1, 1]);
    device.add_operation(adding("novel", 2)).unwrap();
    assert_eq!(meanings(&device), [2, 2, 1]);
    assert!(device.add_operation(adding("novel", 3)).is_err() && device.add_operation(adding("exp", 3)).is_err());

    let device = later_release();
    device.add_function(&ScalarFunction::<i32, 1>::new("novel", ["x"]).rust(|[x]| x + 4)).unwrap();
    assert_eq!(meanings(&device), [4, 4, 1]);
}
