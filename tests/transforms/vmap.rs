//! `vmap`, `jacobian` and `hessian`.

use gridstride::ndarray::{Array2, ArrayD};
use gridstride::{
    Algorithm, Array, Conv2d, DType, Device, Implementation, Operation, Output, Result, grad, hessian, jacobian, jvp,
    s, vmap,
};

use super::{assert_agree, launches, looped, random};
use crate::common::{assert_close, devices, download, fresh_devices};

#[test]
fn per_sample_gradients_and_jacobians_take_launches_that_do_not_grow() {
    for device in fresh_devices() {
        let layers = (random(&device, &[24, 16], 1), random(&device, &[16, 10], 2));
        let per_sample = |count: usize| {
            let labels = Array::arange(&device, 0, count, 1, DType::I32) % 10;
            let samples = (random(&device, &[count, 24], 3), labels);
            launches(&device, || {
                let loss = |(a, b): &(Array, Array), (x, label): &(Array, Array)| {
                    -x.matmul(a).tanh().matmul(b).log_softmax(0).take(label, 0)
                };
                let (by_a, by_b) = vmap(|sample| grad(|layers| loss(layers, sample), &layers), &samples).unwrap();
                by_b.eval().map(|()| by_a).unwrap()
            })
        };
        let whole = |size: usize| {
            let (w, x) = (random(&device, &[size, size], 4), random(&device, &[size], 5));
            launches(&device, || jacobian(|x| w.matmul(&x.sin()).tanh(), &x).unwrap())
        };
        // A longer sum or sort may take another pass, and a factor that many rows share may be stored.
        let (samples, wholes) = ([100, 1000].map(per_sample), [20, 200, 400, 800].map(whole));
        assert!(samples[1] <= samples[0] + 8 && samples[1] < 40, "{samples:?}");
        assert!(wholes.iter().all(|&count| count < 8) && wholes[3] <= wholes[2], "{wholes:?}");
    }
}

#[test]
fn jacobians_and_hessians_have_their_closed_forms() -> Result<()> {
    for device in devices() {
        // Each mode is the cheaper one once.
        for (rows, columns) in [(3, 5), (5, 3)] {
            let (w, x) = (random(device, &[rows, columns], 1), random(device, &[columns], 2));
            let (matrix, at) = (download(&w), download(&x));
            let want = Array2::from_shape_fn((rows, columns), |(i, j)| matrix[[i, j]] * at[j].cos()).into_dyn();
            assert_close(&jacobian(|x| w.matmul(&x.sin()), &x)?, &want, 1e-5, "w @ sin(x)");
        }
        let pair = (random(device, &[], 3), random(device, &[2], 4));
        for copies in [1, 3] {
            let (by_scale, by_x) =
                jacobian(|(scale, x): &(Array, Array)| (scale * x).broadcast_to([copies, 2]), &pair)?;
            assert_agree(&by_scale, &pair.1.broadcast_to([copies, 2]), 1e-6, "by a number");
            let scaled = Array::eye(device, 2, 2, 0, DType::F32) * &pair.0;
            assert_agree(&by_x, &scaled.broadcast_to([copies, 2, 2]), 1e-6, "by a vector");
        }
        let rosenbrock =
            |p: &Array| (1.0 - p.slice(s![0])).square() + 100.0 * (p.slice(s![1]) - p.slice(s![0]).square()).square();
        let want = ArrayD::from_shape_vec(vec![2, 2], vec![802.0, -400.0, -400.0, 200.0]).unwrap();
        assert_close(&hessian(rosenbrock, &Array::ones(device, [2], DType::F32))?, &want, 1e-6, "Rosenbrock's");
        assert_eq!(jacobian(|x| x.sum(..), &random(device, &[0, 2], 1))?.shape(), [0, 2]);
    }
    let z = Array::complex(&random(&devices()[0], &[1], 1), 0.5);
    assert_agree(&(jacobian(|z| z * z, &z)? - 2 * &z).abs(), &Array::zeros(z.device(), [1, 1], DType::F32), 1e-6, "z²");
    let error = jacobian(|x| x.argmax(0), &z.real()).unwrap_err();
    assert!(error.message().starts_with("jacobian: ") && error.location().unwrap().file() == file!(), "{error}");
    Ok(())
}

#[test]
fn operations_that_no_stored_case_maps_agree_with_a_loop() -> Result<()> {
    let device = &devices()[0];
    let (images, filters) = (random(device, &[3, 2, 4, 5, 5], 1), random(device, &[3, 6, 2, 3, 3], 2));
    let options = Conv2d::new().groups(2).padding(1).stride(2);
    let (vectors, keys) = (random(device, &[3, 300], 3), random(device, &[7], 4));
    type Function<'a> = &'a dyn Fn(&Array) -> Result<Array>;
    let functions: [(&Array, Function<'_>); 7] = [
        (&filters, &|w| Ok(images.slice(s![0]).conv2d(w, options))),
        (&images, &|x| grad(|w| x.conv2d(w, options).square(), &filters.slice(s![1]))),
        (&vectors, &|x| Ok(x.sort(0).searchsorted(&keys) + keys.sort(0).searchsorted_right(x).sum(0))),
        (&vectors, &|x| Ok(x.histogram(9, None).0)),
        (&vectors, &|x| Ok(x.median(0) + x.top_k(2, 0).0)),
        (&vectors, &|x| vmap(|a| vmap(|b| (a * b).sin() + x.sum(0), &keys), &x.slice(s![..4]))),
        (&vectors, &|_| Ok(keys.clone())),
    ];
    for (number, (x, f)) in functions.into_iter().enumerate() {
        let want = looped(x, f)?;
        assert_agree(&vmap(f, x)?, &want, 1e-4, &format!("function {number}"));
        let none = vmap(f, &x.slice(s![..0]))?;
        assert_eq!(download(&none).shape(), [&[0], &want.shape()[1..]].concat(), "function {number}");
    }
    Ok(())
}

#[test]
fn the_gradient_of_a_shared_table_takes_its_memory_once() -> Result<()> {
    let device = Device::cpu();
    let (table, starts) = (random(&device, &[20_000], 1), Array::arange(&device, 0, 1000, 1, DType::I32));
    let gradient = grad(|table| vmap(|start| table.dynamic_slice(start, 4, 0), &starts), &table)?;
    assert_eq!(gradient.slice(s![..5]).to_vec::<f32>()?, [1.0, 2.0, 3.0, 4.0, 4.0]);
    assert!(device.counters().peak_bytes_in_use < 1 << 20);
    Ok(())
}

#[test]
fn a_write_inside_vmap_costs_its_slice() -> Result<()> {
    let device = Device::cpu();
    let fill = |x: &Array| {
        let mut rows = Array::zeros(&device, [100, 50], DType::F32);
        (0..100).try_for_each(|row: usize| rows.set(s![row], x * row)).map(|()| rows)
    };
    let x = random(&device, &[4, 50], 1);
    let before = device.counters().bytes_written;
    let got = vmap(fill, &x)?;
    assert!(device.counters().bytes_written - before < 3 * 4 * got.len() as u64);
    assert_agree(&got, &looped(&x, fill)?, 0.0, "rows");
    Ok(())
}

#[test]
fn an_operation_keeps_its_own_derivative_inside_vmap() -> Result<()> {
    let device = Device::cpu();
    let rounding = Algorithm::with_name("rounding")
        .implementation(|call| Ok(Implementation::expression(call.expr(0).map("round") * call.expr(1))));
    let operation =
        Operation::with_name("round_through", |call| Ok(vec![Output::new([2], call.operands()[0].dtype())]));
    device.add_operation(operation.algorithm(rounding).partial(|call, k| Ok(call.operands()[1 - k].clone())))?;
    let both = (random(&device, &[3, 4, 2], 1), random(&device, &[2], 2));
    let f = |(x, w): &(Array, Array)| vmap(|x| vmap(|x| device.apply("round_through", [x, w]), x), x);
    let (by_x, by_w) = grad(f, &both)?;
    assert_agree(&by_x, &both.1.broadcast_to([3, 4, 2]), 1e-6, "by the mapped operand");
    assert_agree(&by_w, &both.0.sum([0, 1]), 1e-6, "by the shared one");
    assert_agree(&jvp(f, &both, &both)?.1, &(2 * &both.0 * &both.1), 1e-6, "forward");
    Ok(())
}

#[test]
fn mistakes_inside_vmap_are_named() {
    for device in devices() {
        let x = random(device, &[3, 2], 1);
        let says = |result: Result<Array>, part: &str| {
            let error = result.and_then(|y| y.to_vec::<f32>()).unwrap_err();
            assert!(error.message().contains(part) && error.location().unwrap().file() == file!(), "{error}");
        };
        says(vmap(|x| x.sum(0).item::<f32>().map(|total| x * total), &x), "item: an array inside vmap");
        says(vmap(|x| x.masked_select(&x.greater(0)), &x), "inside vmap");
        says(vmap(|(a, b): &(Array, Array)| a + b, &(x.clone(), x.t())), "[3, 2] and [2, 3]");
        says(vmap(|x| x * 2, &x.sum(..)), "rank 0");
        says(vmap(|x| x.reshape([3]), &x), "reshape");
        says(vmap(|i| x.take(i, 0), &Array::from_slice(device, [2], &[0, 3])), "out of range");
    }
}
