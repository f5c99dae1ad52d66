//! Adding operations and algorithms from outside the crate.

use crate::common::fresh_devices;
use gridstride::{
    Algorithm, Array, Backend, Call, Conv2d, DType, Device, ErrorKind, Implementation, Operation, Output, grad,
};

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
        ("reshape", marked("mine", 0.0), "is a view"),
        ("plus", marked("mine", 0.0), "no operation named plus"),
    ] {
        assert!(device.add_algorithm(operation, algorithm).unwrap_err().message().contains(part));
    }
}

#[test]
fn an_algorithm_for_conv2d_reads_its_attributes() {
    // One filter of one weight is a scaled slice.
    let sliced = Algorithm::with_name("sliced")
        .suitability(|call| {
            let is_unpadded = call.attribute::<Vec<usize>>("padding").is_ok_and(|padding| padding == [0, 0]);
            f32::from(u8::from(call.operands()[1].len() == 1 && is_unpadded))
        })
        .implementation(|call| {
            let ([x, weight], stride) = (call.exactly()?, call.attribute::<Vec<isize>>("stride")?);
            Ok(Implementation::composition([x.slice(gridstride::s![.., .., ..;stride[0], ..;stride[1]]) * weight]))
        });
    for device in fresh_devices() {
        device.add_algorithm("conv2d", sliced.clone()).unwrap();
        let x = Array::arange(&device, 0, 12, 1, DType::F32).reshape([1, 1, 3, 4]);
        let weight = Array::full(&device, [1, 1, 1, 1], 2, DType::F32);
        let y = x.conv2d(&weight, Conv2d::new().stride([2, 3]));
        assert!(y.explain().unwrap().to_string().contains("conv2d: sliced"));
        assert_eq!(y.to_vec::<f32>().unwrap(), [0.0, 6.0, 16.0, 22.0]);
        assert!(!x.conv2d(&weight, Conv2d::new().padding(1)).explain().unwrap().to_string().contains("conv2d: sliced"));
    }
}

/// `x * gain + offset`, whose rule for the derivative reads an attribute too.
fn affine(name: &str) -> Operation {
    let fused = Algorithm::with_name("fused").implementation(|call| {
        Ok(Implementation::expression(call.expr(0) * call.attribute::<f64>("gain")? + call.attribute::<f64>("offset")?))
    });
    Operation::with_name(name, |call| Ok(vec![Output::new(call.exactly::<1>()?[0].shape(), DType::F32)]))
        .operand("x")
        .required_attribute("gain")
        .attribute("offset", 1.0)
        .algorithm(fused)
        .partial(|call, _| Ok(call.operands()[0].ones_like() * call.attribute::<f64>("gain")?))
}

#[test]
fn an_operation_has_attributes_with_defaults() {
    let device = Device::cpu();
    device.add_operation(affine("affine")).unwrap();
    let x = Array::from_slice(&device, [2], &[1.0_f32, 2.0]);
    let tripled = |x: &Array| device.apply_with("affine", [x], [("gain", 3.into())]);
    assert_eq!(tripled(&x).to_vec::<f32>().unwrap(), [4.0, 7.0]);
    assert_eq!(grad(tripled, &x).unwrap().to_vec::<f32>().unwrap(), [3.0, 3.0]);
    for (attributes, part) in [
        (vec![], "needs the argument `gain`"),
        (vec![("gain", "loud".into())], "argument `gain`"),
        (vec![("gain", 1.into()), ("gain", 2.into())], "`gain` twice"),
        (vec![("bias", 1.into())], "no argument `bias`; it takes (x, gain, offset=1.0)"),
    ] {
        let error = device.apply_with("affine", [&x], attributes).check().unwrap_err();
        assert!(error.message().starts_with("affine") && error.message().contains(part), "{error}");
    }
    assert!(device.add_operation(affine("twice").attribute("x", 0)).unwrap_err().message().contains("two parameters"));

    #[cfg(feature = "formula")]
    for text in ["affine(x, 3, 0)", "affine(offset=0, x=[1.0, 2.0], gain=3)"] {
        let y = gridstride::formula::Formula::parse(text).unwrap().evaluate(&device, [("x", &x)]).unwrap();
        assert_eq!(y.to_vec::<f32>().unwrap(), [3.0, 6.0]);
    }
}

#[test]
fn options_of_formulas_reach_rust() {
    let device = Device::cpu();
    let x = Array::from_slice(&device, [2, 2], &[1.26_f32, -2.0, 3.0, 4.0]);
    let values = |array: Array| array.to_vec::<f32>().unwrap();
    assert_eq!(values(x.round_to(1)), [1.3, -2.0, 3.0, 4.0]);
    assert_eq!(values(device.apply_with("norm", [&x], [("ord", 1.into())])), [6.0]);
    assert_eq!(values(device.apply_with("clip", [&x], [("max", 1.into())])), [1.0, -2.0, 1.0, 1.0]);
    let total =
        device.apply_with("sum", [&x], [("axis", 0.into()), ("dtype", DType::I32.into()), ("keepdims", true.into())]);
    assert_eq!((total.shape(), total.to_vec::<i32>().unwrap()), (&[1, 2][..], vec![4, 2]));
    let ramp = device.apply_with(
        "linspace",
        [] as [Array; 0],
        [("start", 0.into()), ("stop", 1.into()), ("num", 4.into()), ("endpoint", false.into())],
    );
    assert_eq!(values(ramp), [0.0, 0.25, 0.5, 0.75]);
}

#[test]
fn one_kernel_gives_several_results() {
    for device in fresh_devices() {
        let [values, indices] = <[Array; 2]>::from(Array::from_slice(&device, [4], &[3, 9, 1, 7]).top_k(3, 0));
        let planned = values.explain().unwrap().kernels().len();
        assert_eq!(values.to_vec::<i32>().unwrap(), [9, 7, 3]);
        let (indices, second) = device.record(|| indices.to_vec::<i32>().unwrap());
        assert_eq!(indices, [1, 3, 0]);
        assert!(planned > 0 && second.kernels().iter().all(|kernel| kernel.operation() == "fused"), "{second}");
    }
}
