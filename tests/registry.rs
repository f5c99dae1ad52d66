//! Adding operations and algorithms from outside the crate.

use crate::common::fresh_devices;
use gridstride::{Algorithm, Array, Backend, Call, DType, Device, ErrorKind, Implementation, Operation, Output};

/// The winners for `add` in an array's only kernel.
fn adders(array: &Array) -> Vec<String> {
    let explanation = array.explain().unwrap();
    let [kernel] = explanation.kernels() else { panic!("{explanation}") };
    kernel
        .choices()
        .iter()
        .filter(|choice| choice.operation() == "add")
        .map(|choice| choice.algorithm().into())
        .collect()
}

/// A wrong sum, which shows where it ran.
fn marked(name: &str, mark: f64) -> Algorithm {
    Algorithm::with_name(name)
        .implementation(move |call| Ok(Implementation::expression(call.expr(0) + call.expr(1) + mark)))
}

#[test]
fn add_has_an_algorithm_for_each_kind_of_call() {
    for device in fresh_devices() {
        let x = Array::ones(&device, [2, 3], DType::F32);
        assert_eq!(
            adders(&(&x + &x + 1 + Array::ones(&device, [3], DType::F32))),
            ["elementwise", "scalar", "broadcast"]
        );
    }
}

#[test]
fn an_algorithm_outbids_add_for_one_shape_on_one_device() {
    for (device, other) in fresh_devices().into_iter().zip(fresh_devices()) {
        let for_triples = |call: &Call<'_>| if call.outputs()[0].shape() == [3] { 0.95 } else { 0.0 };
        device.add_algorithm("add", marked("triples", 100.0).suitability(for_triples)).unwrap();
        for (device, len, winner, want) in
            [(&device, 3, "triples", 206.0), (&device, 4, "elementwise", 6.0), (&other, 3, "elementwise", 6.0)]
        {
            let x = Array::from_slice(device, [len], &vec![1.0_f32; len]);
            let chain = (&x * 2 + &x) * 2;
            assert_eq!(adders(&chain), [winner]);
            assert_eq!(chain.to_vec::<f32>().unwrap(), vec![want; len]);
        }
    }
}

#[test]
fn the_earliest_of_equals_wins_among_those_that_serve_the_backend() {
    for device in fresh_devices() {
        let sum = |call: &Call<'_>| Ok(Implementation::expression(call.expr(0) + call.expr(1)));
        device.add_algorithm("add", Algorithm::with_name("on_wgpu").implementation_for(Backend::Wgpu, sum)).unwrap();
        device.add_algorithm("add", marked("first", 1.0)).unwrap();
        device.add_algorithm("add", marked("second", 2.0)).unwrap();
        let winner = if device.info().backend() == Backend::Wgpu { "on_wgpu" } else { "first" };
        assert_eq!(adders(&(Array::ones(&device, [2], DType::F32) + 1)), [winner]);
    }
}

#[test]
fn an_operation_may_return_several_arrays() {
    for device in fresh_devices() {
        let operation = Operation::with_name("divmod", |call| {
            let [a, _] = call.exactly()?;
            Ok(vec![Output::new(a.shape(), a.dtype()); 2])
        });
        let composed = Algorithm::with_name("composed").implementation(|call| {
            let [a, b] = call.exactly()?;
            Ok(Implementation::composition([a.floor_divide(b), a % b]))
        });
        device.add_operation(operation.algorithm(composed)).unwrap();
        let x = Array::from_slice(&device, [2], &[7, -7]);
        let results = device.apply_all("divmod", [gridstride::Operand::from(&x), 2.into()]).unwrap();
        assert_eq!(results.iter().map(|part| part.to_vec::<i32>().unwrap()).collect::<Vec<_>>(), [[3, -4], [1, 1]]);
        assert!(device.apply("divmod", [&x, &x]).check().unwrap_err().message().contains("2 results"));
    }
}

#[test]
fn faulty_algorithms_are_errors() {
    let composed = |make: fn(&[Array]) -> Array| {
        Algorithm::with_name("faulty")
            .implementation(move |call| Ok(Implementation::composition([make(call.operands())])))
    };
    for (algorithm, kind, part) in [
        (composed(|operands| &operands[0] + &operands[1]), ErrorKind::Limit, "call itself"),
        (composed(|operands| operands[0].sum(..)), ErrorKind::Shape, "faulty gave"),
        (composed(|_| Array::ones(&Device::cpu(), [2], DType::F32)), ErrorKind::Argument, "separately opened"),
        (marked("faulty", 0.0).suitability(|_| f32::NAN), ErrorKind::Argument, "scored NaN"),
    ] {
        let device = Device::cpu();
        device.add_algorithm("add", algorithm).unwrap();
        let error = (Array::ones(&device, [2], DType::F32) + 1).check().unwrap_err();
        assert!(error.kind() == kind && error.message().contains(part), "{error:?}");
    }
    let device = Device::cpu();
    for (operation, algorithm, part) in [
        ("add", Algorithm::with_name("empty"), "no implementation"),
        ("add", marked("scalar", 0.0), "already has"),
        ("conv2d", marked("mine", 0.0), "could not read its options"),
        ("plus", marked("mine", 0.0), "no operation named plus"),
    ] {
        assert!(device.add_algorithm(operation, algorithm).unwrap_err().message().contains(part));
    }
}
