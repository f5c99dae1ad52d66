//! A derivative passes through what has a rule, and is an error anywhere else.

use gridstride::ErrorKind::Derivative;
use gridstride::{Array, Device, Operand, Result, grad, jvp};

use super::functions::huber;
use super::launches::saxpy;
use super::{assert_fails, contexts};
use crate::common::{devices, fresh_devices};

#[test]
fn a_functions_derivative_serves_both_modes_and_nests() {
    let function = huber().derivative(|[b, p]| [b.clip(-p, p), (b.abs() - p).maximum(0.0)]);
    for device in fresh_devices() {
        device.add_function(&function).unwrap();
        let (b, p) =
            (Array::from_slice(&device, [3], &[1.0_f32, -5.0, 3.0]), Array::from_slice(&device, [], &[2.0_f32]));
        let values = |array: Array| array.to_vec::<f32>().unwrap();
        let loss = |(b, p): &(Array, Array)| device.apply("huber", [b, p]).sum(..);
        let (by_b, by_p) = grad(loss, &(b.clone(), p)).unwrap();
        assert_eq!((values(by_b), values(by_p)), (vec![1.0, -2.0, 2.0], vec![4.0]));

        let slope = |b: &Array| grad(|b: &Array| device.apply("huber", [b.into(), Operand::from(2.0)]).sum(..), b);
        assert_eq!(values(jvp(slope, &b, &b.ones_like()).unwrap().1), [1.0, 0.0, 0.0]);
    }
}

/// Expects `work` to refuse an array that is being differentiated, by its own name and that of the mode.
#[track_caller]
fn assert_refuses(device: &Device, name: &str, work: impl Fn(&Array) -> Result<Array>) {
    let x = Array::from_slice(device, [1], &[1.0_f32]);
    assert_fails(grad(&work, &x), Derivative, &[name, "reverse mode"]);
    assert_fails(jvp(&work, &x, &x), Derivative, &[name, "forward mode"]);
    grad(|x: &Array| work(&x.stop_gradient()), &x).map(drop).unwrap();
}

#[test]
fn nothing_drops_a_derivative_in_silence() {
    let cpu = Device::cpu();
    cpu.add_function(&huber()).unwrap();
    assert_refuses(&cpu, "huber", |x| Ok(cpu.apply("huber", [x, x])));
    assert_refuses(&cpu, "to_device", |x| x.to_device(&devices()[0])?.to_device(&cpu));
    assert_refuses(&cpu, "split_across", |x| x.split_across(devices(), |_, part| Ok(part)));
    for context in contexts() {
        let (device, constant) = (context.device(), Array::from_slice(context.device(), [1], &[2.0_f32]));
        let launch = |x: &Array, mut y: Array| saxpy(context, 1.0, x, &mut y).map(|()| y);
        assert_refuses(device, "saxpy", |x| launch(x, constant.clone()));
        assert_refuses(device, "saxpy", |y| launch(&constant, y.clone()));
    }
    #[cfg(feature = "wgpu-31")]
    for wgpu in crate::common::open_each(&["wgpu"]) {
        assert_refuses(&wgpu, "to_buffer", |x| gridstride::interop::wgpu_31::to_buffer(x).map(|_| x.clone()));
    }
}
